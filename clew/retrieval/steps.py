"""One hop: which of the steps out of some chains are worth scoring, and the signals of each.

A step is worth more the more specific its link is, and the more it adds of the query to what its chain has said.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clew.encoders.transformer import Floats
from clew.graph.index import HUB_DEGREE
from clew.index.catalog import Mask, Rows
from clew.retrieval.candidates import Matches
from clew.retrieval.edges import Way
from clew.retrieval.ranking import RESULT, Path, Signals, floats
from clew.store.derived.links import SUBJECT, TITLE

WEIGHED, SCORED = 2_000, 60
"""The most steps at each hop whose words are compared with their chain's, and that are scored in full."""
ALREADY_NAMED = 0.3
NOTE_TERMS = 80
"""A memory with more terms than this is long."""
MOST_NAMESAKES = 20


@dataclass(frozen=True, slots=True)
class Chain:
    """A hit, and the memories that have been reached from it, one after another."""

    rows: tuple[int, ...]
    score: float
    terms: Floats
    """The best score that any of its memories has for each term of the query."""
    path: Path | None = None
    """How its last row was reached."""
    through: frozenset[int | str] = frozenset()
    parts: tuple[tuple[Signals, int], ...] = ()
    """What its score is the sum of: the signals of some steps, and which of those was its own."""


class Steps(NamedTuple):
    """The ways to lengthen some chains, as parallel arrays."""

    chains: list[Chain]
    ways: list[Way]
    rows: Rows
    roles: Rows
    terms: Floats
    """A column for each step: the terms of its chain with it."""
    signals: Signals


def next_steps(beam: list[Chain], onward: dict[int, list[Way]], matches: Matches) -> Steps | None:
    """By the most specific link from each chain to each memory."""
    ways = [(at, way) for at, it in enumerate(beam) for way in onward[it.rows[-1]] if way.key not in it.through]
    if not ways:
        return None
    named = {each.number for each in matches.question.names}
    way_of = np.repeat(np.arange(len(ways)), [len(way.reach.rows) for _, way in ways])
    rows = np.concatenate([way.reach.rows for _, way in ways])
    roles = np.concatenate([way.reach.roles for _, way in ways])
    chain_of, degree, in_query = np.array([(at, way.reach.degree, way.key in named) for at, way in ways])[way_of].T
    fresh = np.flatnonzero((np.array([chain.rows for chain in beam])[chain_of] != rows[:, None]).all(axis=1))
    if not len(fresh):
        return None
    namesakes = np.where(roles == TITLE, np.bincount(way_of[fresh], roles[fresh] == TITLE, len(ways))[way_of], 1)
    specificity = _specificity(roles, degree, namesakes) * np.where(in_query, ALREADY_NAMED, 1)
    promise = specificity + 0.05 * np.array([chain.score for chain in beam])[chain_of]
    if len(fresh) > WEIGHED:
        fresh = fresh[np.argpartition(-matches.promise[rows[fresh]] - promise[fresh], WEIGHED)[:WEIGHED]]

    pairs = rows * len(beam) + chain_of
    order = fresh[np.lexsort((-specificity[fresh], pairs[fresh]))]
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    best = order[starts]
    others = np.add.reduceat(specificity[order], starts) - specificity[best]

    keywords, left = matches.keywords, np.array([chain.rows[-1] for chain in beam])[chain_of[best]]
    terms, held = keywords.by_term(rows[best]), np.array([chain.terms for chain in beam]).T[:, chain_of[best]]
    within = _within_document(rows[best], left, matches)
    # A project's own name is in the title of most of its documents.
    by_hub = matches.scope.columns["chunk"][rows[best]] & (degree[best] > HUB_DEGREE)
    kept = np.lexsort((best, 0.5 * (by_hub | within) - promise[best] - 2 * keywords.beyond(terms, held)))[:SCORED]

    best, terms, held = best[kept], terms[:, kept], held[:, kept]
    chosen = [ways[way][1] for way in way_of[best].tolist()]
    signals = {
        "link_within_document": within[kept],
        "link_degree": np.log(degree[best]),
        "link_namesakes": np.log(namesakes[best]),
        "other_links": np.minimum(others[kept], 1.5),
    }
    signals |= _kind_signals(chosen, rows[best], roles[best], matches)
    signals |= _gain_signals(way_of[best], rows[best], terms, held, matches)
    if matches.materials:
        odds = RESULT.score(matches.materials.prior(np.concatenate([rows[best], left[kept]]), matches.wants))
        signals["link_material"] = np.minimum(odds[: len(best)] - odds[len(best) :], 0)
    chains = [beam[at] for at in chain_of[best].tolist()]
    return Steps(chains, chosen, rows[best], roles[best], np.maximum(terms, held), floats(signals))


def _specificity(roles: Rows, degree: Rows, namesakes: Floats) -> Floats:
    """A rough order of links. It picks the one that a path names, and the ones worth scoring in full."""
    mentioned = np.where(roles == SUBJECT, 0.7, 0.5) * np.maximum(degree - 1, 1) ** -0.4
    return np.where(roles == TITLE, np.maximum(namesakes, 1) ** -0.3 * degree**-0.1, mentioned)


def _within_document(rows: Rows, left: Rows, matches: Matches) -> Mask:
    columns = matches.scope.columns
    within: Mask = columns["chunk"][rows] & (columns["sequence"][rows] == columns["sequence"][left])
    return within


def _kind_signals(ways: list[Way], rows: Rows, roles: Rows, matches: Matches) -> Signals:
    """What kind of link it is, and between what kinds of memory."""
    titled = (named.rows[named.roles == TITLE][:MOST_NAMESAKES].tolist() for named in matches.question.names)
    asked_for, columns = {row for rows in titled for row in rows}, matches.scope.columns
    from_title, by_document, from_asked = np.array(
        [(way.role == TITLE, way.path.link == "document", way.path.seed in asked_for) for way in ways]
    ).T
    to_title, chunk = roles == TITLE, columns["chunk"][rows]
    length = np.log(np.maximum(columns["length"][rows] / NOTE_TERMS, 1))
    return floats(
        {
            "link": np.ones(len(rows)),
            "link_to_title": to_title,
            "link_to_subject": roles == SUBJECT,
            "link_from_title": from_title & ~to_title,
            "link_to_chunk": chunk & ~by_document,
            "link_to_long": length * ~(chunk | to_title | from_title),
            "link_by_document": by_document,
            "link_aside": from_asked & ~to_title,
        }
    )


def _gain_signals(way_of: Rows, rows: Rows, terms: Floats, held: Floats, matches: Matches) -> Signals:
    """What the memory adds for this query."""
    keywords = matches.keywords
    meaning, added = matches.meaning.relative(rows), keywords.beyond(terms, held)
    gain = meaning + 2 * added
    return {
        "link_meaning": meaning,
        "added_coverage": keywords.coverage(np.maximum(terms, held)) - keywords.coverage(held),
        "added_words": added,
        "repeated_words": np.minimum(terms, held).sum(axis=0) / keywords.attainable,
        "link_rivals": np.log1p(((way_of[:, None] == way_of) & (gain > gain[:, None])).sum(axis=1)),
    }
