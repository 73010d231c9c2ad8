"""Direct hits that belong beside the best ones, though no entity links them."""

import numpy as np

from clew.encoders.transformer import Floats
from clew.retrieval.evidence import Evidence
from clew.retrieval.named import titled_rows
from clew.retrieval.ranking import JUST_BELOW, Ranking

LEADERS, FOLLOWERS = 3, 30


def lift_companions(evidence: Evidence, ranking: Ranking) -> Ranking:
    """None of them takes the lead."""
    if len(ranking.rows) < 2:
        return ranking
    signals = {"other_side": _other_sides(evidence, ranking), "same_tag": _shared_tags(evidence, ranking)}
    lift = evidence.score("companions", ranking.rows, signals)
    if not lift.any():
        return ranking
    below = np.maximum(ranking.scores, -JUST_BELOW)
    return Ranking.of(ranking.rows, np.minimum(ranking.scores + lift, below), ranking.paths)


def _other_sides(evidence: Evidence, ranking: Ranking) -> Floats:
    """A query that names two things needs what each is the title of, though only one of them can lead."""
    titled = [(titled_rows(named), len(named.rows)) for named in evidence.named]
    lifts = {row: uses**-0.5 for rows, uses in titled if ranking.rows[0] not in rows for row in rows}
    return np.array([lifts.get(row, 0) for row in ranking.rows.tolist()], np.float32)


def _shared_tags(evidence: Evidence, ranking: Ranking) -> Floats:
    """The share of the leaders, by score, that a row has a tag in common with."""
    shares = np.zeros(len(ranking.rows), np.float32)
    rows = ranking.rows[:FOLLOWERS].tolist()
    if not any(memory.tags for memory in evidence.memories(rows[:LEADERS]).values()):
        return shares
    tags = {row: {tag.casefold() for tag in memory.tags} for row, memory in evidence.memories(rows).items()}
    votes = np.exp(ranking.scores[:LEADERS] / 2)
    for place, row in enumerate(rows[1:], 1):
        own = tags.get(row, set())
        shares[place] = votes @ [
            leader != row and not own.isdisjoint(tags.get(leader, ())) for leader in rows[:LEADERS]
        ]
    return shares / np.float32(votes.sum())
