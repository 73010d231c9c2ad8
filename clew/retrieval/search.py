"""A search, whole. Each stage takes a ranking and returns a new one."""

from dataclasses import replace

import numpy as np

from clew.retrieval.candidates import Matches, candidates
from clew.retrieval.constraints import constrain
from clew.retrieval.hashes import with_named_commits
from clew.retrieval.plan import Indexes, Plan
from clew.retrieval.ranking import Ranking, Scored, Stopwatch
from clew.retrieval.rerank import rerank
from clew.retrieval.score import score, score_alone
from clew.retrieval.walk import walk

FROM_REPHRASING = 3


def search(plan: Plan, indexes: Indexes, watch: Stopwatch) -> tuple[Ranking, Matches]:
    """All candidates, best first, and what the legs found."""
    matches = candidates(plan, indexes, watch)
    ranking = watch.lap("score", score(matches))
    if plan.rerank:
        ranking = watch.lap("rerank", rerank(ranking, matches))
    if plan.question.rephrasings:
        ranking = watch.lap("other queries", _with_rephrasings(ranking, plan, indexes))
    if plan.graph or plan.question.relations:
        ranking = watch.lap("walk", walk(ranking, matches))
    return watch.lap("constraints", with_named_commits(constrain(ranking, matches), matches)), matches


def _with_rephrasings(ranking: Ranking, plan: Plan, indexes: Indexes) -> Ranking:
    """The best hits of each rephrasing or sub-question join in just below the best hit of the query itself."""
    for question in plan.question.rephrasings:
        best = score_alone(candidates(replace(plan, question=question), indexes, Stopwatch()))
        rows, scores = best.rows[:FROM_REPHRASING], best.scores[:FROM_REPHRASING]
        scored = Scored.of("other queries", rows, {"other_query": np.ones_like(scores), "in_other_query": scores})
        ranking = ranking.after(scored).joined(rows, scored.total)
    return ranking
