"""A query that holds a commit's hash, whole or short, has that commit as its first result."""

from dataclasses import replace

import numpy as np

from clew.encoders.linear import Linear
from clew.model.tags import SHORT_HASH
from clew.retrieval.candidates import Matches
from clew.retrieval.ranking import Ranking, Scored

MOST_HASHES = 3
"""A query with more is a pasted log, and is about something else."""


def with_named_commits(ranking: Ranking, matches: Matches) -> Ranking:
    if not 0 < len(starts := dict.fromkeys(SHORT_HASH.findall(matches.question.text))) <= MOST_HASHES:
        return ranking
    with matches.indexes.database.reading() as db:
        found = dict.fromkeys(row for start in starts for row in db.facets.commits_starting(start))
    scope, before = matches.scope, dict(ranking.top())
    if not (named := [row for row in found if scope.allows(row) and scope.columns["commit"][row]]):
        return ranking
    lowest = min(before.values(), default=0.0)
    gains = np.array([-before.get(row, lowest) for row in named], np.float32)
    scores = dict.fromkeys(named, 0.0) | {row: score for row, score in before.items() if row not in named}
    return replace(
        ranking.after(Scored.of("constraints", np.array(named, np.int64), {"hash": gains}, Linear({"hash": 1.0}))),
        rows=np.array(list(scores), np.int64),
        scores=np.array(list(scores.values()), np.float32),
        paths={row: path for row, path in ranking.paths.items() if row not in named},
        vouched={**ranking.vouched, **dict.fromkeys(named, 1.0)},
    )
