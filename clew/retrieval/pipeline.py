"""A search, from its legs to its page."""

from clew.retrieval.evidence import Candidate, Evidence
from clew.retrieval.fusion import fuse
from clew.retrieval.named import find_names
from clew.retrieval.trace import Trace


def search(evidence: Evidence, trace: Trace) -> list[Candidate]:
    """All candidates, best first."""
    nearest = evidence.search_vectors()
    find_names(evidence)
    return trace.stage("fuse", fuse(evidence, nearest))
