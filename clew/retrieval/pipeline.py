"""A search, from its legs to its page."""

from dataclasses import replace

import numpy as np

from clew.retrieval.borrowing import add_context
from clew.retrieval.companions import lift_companions
from clew.retrieval.crowding import spread
from clew.retrieval.evidence import Evidence
from clew.retrieval.expansion import expand
from clew.retrieval.fusion import candidates, fuse
from clew.retrieval.named import find_names, in_first_person
from clew.retrieval.ranking import Ranking
from clew.retrieval.rerank import rerank
from clew.retrieval.trace import Trace

FROM_OTHER_QUERY = 3


def search(evidence: Evidence, trace: Trace) -> Ranking:
    """All candidates, best first."""
    plan = evidence.plan
    ranking = _direct_hits(evidence, trace)
    if plan.graph:
        ranking = trace.stage("context", add_context(evidence, ranking))
    if plan.rerank:
        ranking = trace.stage("rerank", rerank(evidence, ranking))
    if plan.steer.queries:
        ranking = trace.stage("other queries", _with_other_queries(evidence, ranking))
    if plan.graph:
        ranking = trace.stage("expand", expand(evidence, lift_companions(evidence, ranking)))
    return trace.stage("spread", spread(evidence, ranking))


def _direct_hits(evidence: Evidence, trace: Trace) -> Ranking:
    trace.note("keyword")
    find_names(evidence)
    trace.note("names")
    nearest = evidence.search_vectors(in_first_person(evidence))
    trace.note("vector")
    return trace.stage("fuse", fuse(evidence, candidates(evidence, nearest)))


def _with_other_queries(evidence: Evidence, ranking: Ranking) -> Ranking:
    """The best hits of each rephrasing or sub-question join in just below the best hit of the query itself."""
    for query in evidence.plan.steer.queries:
        best = _direct_hits(Evidence(replace(evidence.plan, query=query), evidence.indexes), Trace())
        rows, scores = best.rows[:FROM_OTHER_QUERY], best.scores[:FROM_OTHER_QUERY]
        scores = evidence.score("other queries", rows, {"other_query": np.ones_like(scores), "in_other_query": scores})
        ranking = ranking.joined(rows, scores)
    evidence.closeness(ranking.rows)
    return ranking
