"""A search after its defaults have been filled in."""

from collections.abc import Sequence
from dataclasses import dataclass

from clew.model.search import Mode
from clew.retrieval.catalog import Scope


@dataclass(frozen=True)
class Steer:
    """A router's hints. They change the order and never what is visible, so a wrong one empties nothing."""

    kinds: Sequence[str] = ()
    """Kinds to favour."""
    entities: Sequence[str] = ()
    """Names that the query means."""
    queries: Sequence[str] = ()
    """Rephrasings and sub-questions, searched and fused with the query."""
    window: tuple[int, int] | None = None
    """Favour what was written between these times, in UTC microseconds."""


@dataclass(frozen=True)
class Plan:
    query: str
    scope: Scope
    limit: int
    mode: Mode = "hybrid"
    graph: bool = False
    rerank: bool = False
    boost_namespace: str | None = None
    boost_project: str | None = None
    steer: Steer = Steer()
