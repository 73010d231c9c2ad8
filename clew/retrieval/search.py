"""A search, whole. Each stage takes a ranking and returns a new one."""

from dataclasses import replace

from clew.retrieval.candidates import Matches, candidates
from clew.retrieval.constraints import constrain
from clew.retrieval.hashes import with_named_commits
from clew.retrieval.plan import Indexes, Plan
from clew.retrieval.ranking import Ranking, Stopwatch
from clew.retrieval.rerank import rerank
from clew.retrieval.score import score, score_alone
from clew.retrieval.strength import ON_TOPIC, relevances
from clew.retrieval.walk import walk
from clew.router.question import Question

FROM_REPHRASING, REPHRASING_RANGE = 10, 8.0
"""How many of a rephrasing's hits gain by it, and how far below its best one they may score."""


def search(plan: Plan, indexes: Indexes, watch: Stopwatch) -> tuple[Ranking, Matches]:
    """All candidates, best first, and what the legs found."""
    matches = candidates(plan, indexes, watch)
    vouched: dict[int, float] = {}
    if plan.question.rephrasings:
        others = watch.lap("other queries", [_rephrased(it, matches) for it in plan.question.rephrasings])
        matches = replace(matches, rephrased=tuple(lifts for lifts, _ in others))
        vouched = dict(sorted((pair for _, relevant in others for pair in relevant.items()), key=lambda it: it[1]))
    ranking = watch.lap("score", replace(score(matches), vouched=vouched))
    if plan.rerank:
        ranking = watch.lap("rerank", rerank(ranking, matches))
    if plan.graph or plan.question.relations:
        ranking = watch.lap("walk", walk(ranking, matches))
    return watch.lap("constraints", with_named_commits(constrain(ranking, matches), matches)), matches


def _rephrased(question: Question, matches: Matches) -> tuple[dict[int, float], dict[int, float]]:
    """How much a rephrasing makes of its best rows, and how relevant they are to it.

    It only adds to a row's own score, so a wrong one lifts rows that were too far behind to matter. It can show that
    a row is on the topic, but not that it answers what was asked.
    """
    found = candidates(replace(matches.plan, question=question), matches.indexes, Stopwatch())
    best = score_alone(found := replace(found, wants=matches.wants))
    lifts = {row: lift for row, score in best.top(FROM_REPHRASING) if (lift := 1 + score / REPHRASING_RANGE) > 0}
    return lifts, {row: min(it, ON_TOPIC) for row, it in zip(lifts, relevances(best, found, len(lifts)), strict=True)}
