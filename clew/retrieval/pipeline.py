"""A search, from its legs to its page."""

import os

from clew.retrieval.context import add_context
from clew.retrieval.evidence import Evidence
from clew.retrieval.expansion import expand
from clew.retrieval.fusion import candidates, fuse
from clew.retrieval.named import find_names
from clew.retrieval.ranking import Ranking
from clew.retrieval.rerank import rerank
from clew.retrieval.trace import Trace


def search(evidence: Evidence, trace: Trace) -> Ranking:
    """All candidates, best first."""
    plan = evidence.plan
    trace.note("keyword")
    nearest = evidence.search_vectors()
    trace.note("vector")
    find_names(evidence)
    ranking = trace.stage("fuse", fuse(evidence, candidates(evidence, nearest)))
    if plan.graph:
        ranking = trace.stage("context", add_context(evidence, ranking))
    if plan.rerank:
        ranking = trace.stage("rerank", rerank(evidence, ranking))
    if plan.graph:
        ranking = trace.stage("expand", expand(evidence, ranking))
        if os.environ.get("HOP2"):
            ranking = expand(evidence, ranking, "hop2")
    return ranking
