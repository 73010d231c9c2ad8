"""The later notes of a search's hits. Each is shown beside its hit, and one that plainly replaces it ranks above it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from clew.model.memories import Later
from clew.model.moments import from_micros, now_micros, to_micros
from clew.noticing.candidates import read
from clew.noticing.judging import asks_for_earlier
from clew.retrieval.catalog import Criteria, Scope
from clew.retrieval.plan import Indexes, Plan
from clew.retrieval.ranking import JUST_BELOW, Ranking, Scored
from clew.retrieval.reader import Reader
from clew.store.derived.pairs import PairRecord

LONGEST_CHAIN = 8


def later_pairs(indexes: Indexes, scope: Scope, rows: Iterable[int]) -> dict[int, list[PairRecord]]:
    """Of those rows that have any. Only access and time limit them: a filter by kind or tag hides no change."""
    pairs = indexes.noticing.pairs
    if not (involved := [row for row in rows if pairs.involves(row)]):
        return {}
    criteria = scope.criteria
    current = indexes.catalog.scope(Criteria(criteria.namespaces, until=criteria.until, as_of=criteria.as_of))
    return {
        row: found for row in involved if (found := pairs.later(row, current.allows, current.columns["created_at"]))
    }


def later_notes(indexes: Indexes, scope: Scope, rows: Iterable[int], reader: Reader) -> dict[int, list[Later]]:
    found = later_pairs(indexes, scope, rows)
    notes = reader.memories(pair.later for pairs in found.values() for pair in pairs)
    return {
        row: [
            Later(
                **note.columns(("id", "ref", "title", "text", "disputed")),
                created_at=from_micros(note.created_at),
                verdict=pair.verdict,
                reason=pair.reason,
            )
            for pair in pairs
            if (note := notes.get(pair.later))
        ]
        for row, pairs in found.items()
    }


def lift_replacements(ranking: Ranking, plan: Plan, indexes: Indexes, reader: Reader) -> Ranking:
    """A note that plainly replaces a hit takes the place just above it, even if the search had not found it."""
    page = dict(ranking.top(plan.limit))
    lifted: dict[int, PairRecord] = {}
    scores, rising = dict(page), list(page)
    for _ in range(LONGEST_CHAIN):
        replacements = _replacements(rising, plan, indexes, reader)
        rising = []
        for pair in replacements:
            if scores.get(pair.later, -np.inf) <= scores[pair.earlier]:
                scores[pair.later], lifted[pair.later] = scores[pair.earlier] + JUST_BELOW / 2, pair
                rising.append(pair.later)
    if not lifted:
        return ranking
    rows = np.array(list(lifted), np.int64)
    raised = np.array([scores[row] for row in lifted], np.float32)
    before = dict(ranking.top(len(ranking.rows)))
    gained = raised - np.array([before.get(row, ranking.scores[-1]) for row in lifted], np.float32)
    paths = {row: path for row, pair in lifted.items() if (path := ranking.paths.get(pair.earlier))}
    ranking = replace(ranking, lifted=lifted, paths={**ranking.paths, **paths})
    return ranking.after(Scored.of("changes", rows, {"replaces": gained}, plan.weights)).joined(rows, raised)


def _replacements(rows: list[int], plan: Plan, indexes: Indexes, reader: Reader) -> list[PairRecord]:
    found = (pairs[0] for pairs in later_pairs(indexes, plan.scope, rows).values())
    plain = [pair for pair in found if pair.verdict == "replaces" and plan.scope.allows(pair.later)]
    notes = reader.memories(row for pair in plain for row in pair[:2])
    return [
        pair
        for pair in plain
        if (earlier := notes.get(pair.earlier))
        and (later := notes.get(pair.later))
        and not later.disputed
        and later.created_at <= max(to_micros(plan.now), now_micros())
        and not (plan.window and plan.window[0] <= earlier.created_at <= plan.window[1] < later.created_at)
        and not asks_for_earlier(plan.query, read(earlier), read(later))
    ]
