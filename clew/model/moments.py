"""Points in time: as users write them, and as the record keeps them (microseconds since 1970, UTC)."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

DAY_MICROS = 86_400_000_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
YEARS = range(1900, 9000)
"""Within these, calendar arithmetic cannot overflow."""


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def from_micros(micros: int) -> datetime:
    return EPOCH + micros * MICROSECOND


def now_micros() -> int:
    return to_micros(datetime.now(UTC))


def zone(name: str | None) -> tzinfo:
    """An IANA zone such as `Europe/Berlin`, or an offset such as `+02:00`. None is UTC."""
    if not name:
        return UTC
    try:
        if name[0] in "+-":
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Berlin, or +02:00") from None


def parse_moment(text: str, local: tzinfo = UTC, *, day_end: bool = False) -> datetime:
    """Read ISO 8601. A bare date stands for the start of that day in `local`, or its end with `day_end`."""
    text = text.strip()
    try:
        if len(text) <= len("2026-01-31"):
            moment = datetime.combine(date.fromisoformat(text), time.max if day_end else time.min)
        else:
            moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=local)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:60]!r} is not an ISO 8601 time; write 2026-03-14 or 2026-03-14T09:30:00Z") from None


def dated_in(fields: dict[str, Any], local: tzinfo) -> dict[str, Any]:
    """A memory's fields, with a `created_at` that names no zone read in `local`. What is no date is left as it is."""
    written = fields.get("created_at")
    if isinstance(written, str | date):
        with suppress(ValueError):
            return fields | {"created_at": parse_moment(str(written), local).isoformat()}
    return fields
