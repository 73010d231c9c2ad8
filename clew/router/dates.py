"""English names for stretches of the calendar: `March`, `last week`, `Q2 2026`, `3 days ago`.

A name stands for a whole stretch, not a point, and one without a year for its latest occurrence.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from clew.router.grammar import used_as_date

MONTHS = "january february march april may june july august september october november december".split()
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
COUNTS = "one two three four five six seven eight nine ten eleven twelve".split()
VAGUE_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 5}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
DAYS_IN = {"day": 1, "week": 7}
PARTS = {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}
RECENT_DAYS = 30
# By their first month, in the northern hemisphere.
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}

MONTH = rf"(?P<month>{'|'.join(MONTHS)}|sept|{'|'.join(name[:3] for name in MONTHS)})"
YEAR = r"(?P<year>(?:19|20)\d\d)"
OF_YEAR = rf"(?:,? (?:of )?(?:{YEAR}|(?P<which>last|this|next) year))?"
DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{'|'.join([*COUNTS, *VAGUE_COUNTS])})(?: of)?"
WEEK_OF = r"(?P<week>the week of )?"
UNIT = r"(?P<unit>day|week|month|quarter|year)"
PART = rf"(?:(?:the )?(?P<part>{'|'.join(PARTS)})(?: of |[ -]))?"

Days = tuple[date, date]
"""The first day, and the day after the last."""
Fields = dict[str, str]


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime
    """The first moment after it."""

    @classmethod
    def of(cls, days: Days, local: tzinfo | None) -> "Span":
        return cls(datetime.combine(days[0], time.min, local), datetime.combine(days[1], time.min, local))


@dataclass(frozen=True)
class Dated:
    span: Span
    start: int
    end: int
    relative: bool
    """Counted from today, as `last week` is. Such words are a time even with no preposition before them."""


def find_dates(text: str, now: datetime, names: Collection[str] = ()) -> Iterator[Dated]:
    """The words of a text that are used as dates, in order, read in the time zone of `now`.

    `names` are those of the people and things that the text is known to name, such as Jan.
    """
    if not ANY_DATE.search(text):
        return
    found = [(match, read) for pattern, read in READERS for match in pattern.finditer(text)]
    reached, names = 0, {name.lower() for name in names}
    for match, read in sorted(found, key=lambda each: (each[0].start(), -each[0].end())):
        if match.start() < reached:
            continue
        reached, fields = match.end(), _fields(match)
        if used_as_date(match, fields, names, now.year) and (span := _span(fields, read, now)):
            relative = read not in (_calendar, _quarter, _half, _season) or "last" in fields or "week" in fields
            yield Dated(span, match.start(), match.end(), relative)


def read_date(words: str, now: datetime) -> Span | None:
    """Of words that are known to be a date, such as a flag's value."""
    text = f"on {words}"  # A weekday is a date only after a preposition.
    matches = ((pattern.fullmatch(text, len("on ")), read) for pattern, read in READERS)
    return next((_span(_fields(match), read, now) for match, read in matches if match), None)


def _fields(match: re.Match[str]) -> Fields:
    return {name: value.lower() for name, value in match.groupdict().items() if value}


def _span(fields: Fields, read: Callable[[Fields, date], Days], now: datetime) -> Span | None:
    try:
        return Span.of(_part(read(fields, now.date()), fields.get("part")), now.tzinfo)
    except (ValueError, OverflowError):  # 31 February is no date.
        return None


def _shifted(day: date, unit: str, count: int) -> date:
    if unit in DAYS_IN:
        return day + timedelta(days=DAYS_IN[unit] * count)
    year, month = divmod(day.year * 12 + day.month - 1 + MONTHS_IN[unit] * count, 12)
    return date(year, month + 1, min(day.day, 28))


def _around(day: date, unit: str) -> Days:
    """The calendar day, week (from Monday), month, quarter or year that holds `day`."""
    if unit in MONTHS_IN:
        day = date(day.year, day.month - (day.month - 1) % MONTHS_IN[unit], 1)
    elif unit == "week":
        day -= timedelta(days=day.weekday())
    return day, _shifted(day, unit, 1)


def _part(days: Days, part: str | None) -> Days:
    if part is None:
        return days
    third = (days[1] - days[0]) / 3
    return days[0] + third * PARTS[part], days[1] - third * (2 - PARTS[part])


def _count(fields: Fields) -> int:
    word = fields.get("count", "one")
    return int(word) if word.isdigit() else VAGUE_COUNTS.get(word) or COUNTS.index(word) + 1


def _in_year(fields: Fields, today: date, month: int, day: int, unit: str) -> Days:
    if "year" in fields:
        year = int(fields["year"])
    elif "which" in fields:
        year = today.year + {"last": -1, "this": 0, "next": 1}[fields["which"]]
    else:
        ahead = (month, day) > (today.month, today.day) or ("last" in fields and month == today.month)
        year = today.year - ahead
    return _around(date(year, month, day), unit)


def _calendar(fields: Fields, today: date) -> Days:
    name = fields.get("month", "1")
    month = int(name) if name.isdigit() else [each[:3] for each in MONTHS].index(name[:3]) + 1
    unit = "day" if "day" in fields else "month" if "month" in fields else "year"
    return _in_year(fields, today, month, int(fields.get("day", 1)), "week" if "week" in fields else unit)


def _quarter(fields: Fields, today: date) -> Days:
    number = fields.get("number") or ("first", "second", "third", "fourth").index(fields["ordinal"]) + 1
    return _in_year(fields, today, int(number) * 3 - 2, 1, "quarter")


def _half(fields: Fields, today: date) -> Days:
    second = fields.get("number") == "2" or fields.get("ordinal") == "second"
    start, _ = _in_year(fields, today, 7 if second else 1, 1, "month")
    return start, _shifted(start, "month", 6)


def _season(fields: Fields, today: date) -> Days:
    start, _ = _in_year(fields, today, SEASONS[fields["season"]], 1, "month")
    return start, _shifted(start, "month", 3)


def _adjacent(fields: Fields, today: date) -> Days:
    return _around(
        _shifted(today, fields["unit"], {"last": -1, "previous": -1, "next": 1}.get(fields.get("step", ""), 0)),
        fields["unit"],
    )


def _ago(fields: Fields, today: date) -> Days:
    return _around(_shifted(today, fields["unit"], -_count(fields)), fields["unit"])


def _running(fields: Fields, today: date) -> Days:
    start = _shifted(today, fields["unit"], -_count(fields)) if fields else today - timedelta(days=RECENT_DAYS)
    return start, today + timedelta(days=1)


def _hours(fields: Fields, today: date) -> Days:
    """Whole days, enough of them to hold those hours at any time of day."""
    return today - timedelta(days=math.ceil(_count(fields) / 24)), today + timedelta(days=1)


def _near_day(fields: Fields, today: date) -> Days:
    return _around(today - timedelta(days=2 if "two" in fields else 1 if "one" in fields else 0), "day")


def _weekday(fields: Fields, today: date) -> Days:
    name = fields["weekday"]
    back = (today.weekday() - (5 if name == "weekend" else WEEKDAYS.index(name))) % 7
    start = today - timedelta(days=back or (7 if "last" in fields else 0))
    return start, start + timedelta(days=2 if name == "weekend" else 1)


_FORMS: list[tuple[str, Callable[[Fields, date], Days]]] = [
    (rf"{YEAR}[-/](?P<month>[01]\d)(?:[-/](?P<day>[0-3]\d))?", _calendar),
    (rf"{WEEK_OF}(?:the )?{DAY} (?:of )?{MONTH}{OF_YEAR}", _calendar),
    (rf"{WEEK_OF}{MONTH}\.? (?:the )?{DAY}{OF_YEAR}", _calendar),
    (rf"{PART}(?P<last>last )?{MONTH}{OF_YEAR}", _calendar),
    (rf"{PART}{YEAR}", _calendar),
    (rf"{PART}(?:q(?P<number>[1-4])|the (?P<ordinal>first|second|third|fourth) quarter){OF_YEAR}", _quarter),
    (
        rf"(?:h(?P<number>[12])|the (?P<ordinal>first|second) half(?: of the year|(?= of (?:\d|\w+ year)))){OF_YEAR}",
        _half,
    ),
    (rf"{PART}(?:earlier )?(?P<step>this|last|previous|next) {UNIT}", _adjacent),
    (rf"(?:the )?(?P<part>{'|'.join(PARTS)}) (?:of|in) the {UNIT}", _adjacent),
    (rf"{PART}(?:the |this |(?P<last>last ))?(?P<season>{'|'.join(SEASONS)}){OF_YEAR}", _season),
    (rf"{COUNT} {UNIT}s? (?:ago|back)", _ago),
    (rf"(?:the )?(?:last|past) {COUNT} {UNIT}s?", _running),
    (rf"(?:the )?(?:last|past) (?:{COUNT} hours|hour)", _hours),
    (rf"(?:the last|the past|this past) {UNIT}", _running),
    (r"recently|lately|(?<!most )recent(?= \w+s\b)", _running),
    (r"(?P<two>the day before yesterday)|(?P<one>yesterday|last night)|today|this (?:morning|afternoon)", _near_day),
    (rf"(?:(?P<last>last)|(?<=on )|(?<=since )) ?(?P<weekday>{'|'.join(WEEKDAYS)}|weekend)", _weekday),
]
# The guards keep the digits of a version, a path or a ticket from being read as a date.
READERS = [(re.compile(rf"(?<![\w./#:-])(?:{form})(?![\w/-]|[.'’]\w)", re.I), read) for form, read in _FORMS]
ANY_DATE = re.compile(
    rf"hour|day|week|month|quarter|year|night|morning|noon|recent|lately|\b(?:{MONTH}|{'|'.join(SEASONS)}|[qh]\d|19\d\d|20\d\d)\b",
    re.I,
)
