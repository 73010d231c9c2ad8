"""A time hint as the bounds of a search, and which memories from outside them still belong to it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from clew.model.memories import StoredMemory
from clew.model.moments import MICROSECOND, YEARS
from clew.router.dates import Span, find_dates
from clew.router.decision import TimeHint

AROUND_AN_EVENT = timedelta(days=3)
CHARACTERS_READ = 2_000


@dataclass(frozen=True)
class Period:
    since: datetime | None = None
    until: datetime | None = None
    as_of: datetime | None = None
    span: Span | None = None
    """The stretch asked about, when the question is about the inside of one and not an edge."""

    def filters(self) -> dict[str, str | bool]:
        bounds = {"since": self.since, "until": self.until, "as_of": self.as_of}
        written: dict[str, str | bool] = {name: bound.isoformat() for name, bound in bounds.items() if bound}
        # What happened in a window still happened, even if it has been superseded since.
        return written if self.as_of else written | {"history": True}

    def held(self, memory: StoredMemory) -> bool:
        """Whether it was true at any point of the time asked about."""
        if self.as_of is None or memory.created_at > self.as_of:
            return False
        return memory.superseded_at is None or memory.superseded_at > (self.span.start if self.span else self.as_of)

    def named_by(self, memory: StoredMemory) -> bool:
        """Whether its text tells of this stretch. Things are often written down after they happen."""
        if self.span is None or memory.created_at.year not in YEARS:
            return False
        dates = find_dates(memory.text[:CHARACTERS_READ], memory.created_at.astimezone(self.span.start.tzinfo))
        return any(self.span.start <= each.span.start and each.span.end <= self.span.end for each in dates)


def period_of(hint: TimeHint, span: Span, now: datetime) -> Period:
    """`span` is the hint's own, or the moment of its event."""
    if hint.relation == "after":
        return Period(since=span.end)
    if hint.relation == "before":
        edge = span.start - MICROSECOND
        return Period(as_of=edge) if hint.sense == "true" else Period(until=edge)
    if span.start == span.end:
        if hint.sense == "true":
            return Period(as_of=span.start)
        return Period(since=span.start - AROUND_AN_EVENT, until=span.end + AROUND_AN_EVENT)
    if hint.sense == "true":
        return Period(as_of=min(span.end - MICROSECOND, now), span=span)
    return Period(since=span.start, until=span.end - MICROSECOND, span=span)
