"""A search, whole. Each stage takes a ranking and returns a new one."""

from collections.abc import Iterator
from dataclasses import replace

from clew.retrieval.candidates import Matches, candidates
from clew.retrieval.constraints import constrain
from clew.retrieval.hashes import with_named_commits
from clew.retrieval.plan import Indexes, Plan
from clew.retrieval.ranking import Ranking, Stopwatch
from clew.retrieval.rerank import rerank
from clew.retrieval.score import score, score_alone
from clew.retrieval.walk import walk

FROM_REPHRASING, REPHRASING_RANGE = 10, 8.0
"""How many of a rephrasing's hits gain by it, and how far below its best one they may score."""


def search(plan: Plan, indexes: Indexes, watch: Stopwatch) -> tuple[Ranking, Matches]:
    """All candidates, best first, and what the legs found."""
    matches = candidates(plan, indexes, watch)
    if plan.question.rephrasings:
        matches = watch.lap("other queries", replace(matches, rephrased=tuple(_rephrased(matches))))
    ranking = watch.lap("score", score(matches))
    if plan.rerank:
        ranking = watch.lap("rerank", rerank(ranking, matches))
    if plan.graph or plan.question.relations:
        ranking = watch.lap("walk", walk(ranking, matches))
    return watch.lap("constraints", with_named_commits(constrain(ranking, matches), matches)), matches


def _rephrased(matches: Matches) -> Iterator[dict[int, float]]:
    """A rephrasing only adds to a row's own score, so a wrong one lifts rows that were too far behind to matter."""
    for question in matches.question.rephrasings:
        found = candidates(replace(matches.plan, question=question), matches.indexes, Stopwatch())
        best = score_alone(replace(found, wants=matches.wants))
        yield {
            row: 1 + score / REPHRASING_RANGE for row, score in best.top(FROM_REPHRASING) if score > -REPHRASING_RANGE
        }
