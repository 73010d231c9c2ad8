"""How agents' searches are going, summed up from the activity log."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from clew.model.base import Namespace, Request, Response, Zone
from clew.model.memories import StoredMemory


class ShowInsights(Request):
    days: int = Field(7, ge=1, le=366)
    """Today and the days before it. 1 gives the last 24 hours, by the hour."""
    namespace: Namespace | None = None
    """Default: all that the caller may read."""
    timezone: Zone | None = None
    """Where a day begins."""
    limit: int = Field(10, ge=1, le=100)
    """The length of each list of queries and memories."""
    missed_from: int = Field(0, ge=0, le=1_000_000)
    """How many of `missed` to pass over."""


class Figures(Response):
    searches: int
    misses: int
    """Searches that found nothing, or only weak results."""
    errors: int
    """Searches that failed. They are neither misses nor part of the latency."""
    median_ms: float | None
    p95_ms: float | None


class Period(Figures):
    start: datetime


class Searcher(Figures):
    name: str


class Miss(Response):
    query: str
    count: int
    last_at: datetime


class Recalled(Response):
    memory: StoredMemory
    count: int
    """How many searches, misses apart, had it among their first ten results."""


class Insights(Figures):
    """Every figure leaves out searches made from the dashboard."""

    step: Literal["hour", "day"]
    periods: list[Period]
    clients: list[Searcher]
    users: list[Searcher]
    missed: list[Miss]
    """The queries that most often found nothing good."""
    missed_queries: int = 0
    """How many there are in all."""
    wiped_misses: int = 0
    """The misses whose query a purge has wiped."""
    most_recalled: list[Recalled]
    least_recalled: list[Recalled]
    """Live memories, the oldest first among equals."""
    memories: int
    """How many live memories there are, chunks apart."""
    unrecalled: int
    """How many of them no search recalled."""
    web_searches: int
    """How many searches from the dashboard were left out."""
