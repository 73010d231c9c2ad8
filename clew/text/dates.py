"""English names for stretches of the calendar: `March`, `last week`, `Q2 2026`, `3 days ago`.

A name stands for a whole stretch, not a point, and one without a year for its latest occurrence.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from clew.text.lexicon import any_of, in_order, table, words
from clew.text.words import STOP_WORDS

MONTHS, WEEKDAYS = in_order("english.months"), in_order("english.weekdays")
MONTH_NAMES = {*MONTHS, "sept", *(name[:3] for name in MONTHS)}
COUNTS: dict[str, int] = {word: value for word, value in table("english")["numbers"].items() if 0 < value < 100}
COUNTS |= {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 5}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
DAYS_IN = {"day": 1, "week": 7}
PARTS = {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}
RECENT_DAYS = 30
# By their first month, in the northern hemisphere.
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}

MONTH = rf"(?P<month>{any_of(MONTH_NAMES)})"
YEAR = r"(?P<year>(?:19|20)\d\d)"
OF_YEAR = rf"(?:,? (?:of )?(?:{YEAR}|(?P<which>last|this|next) year))?"
DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{any_of(COUNTS)})(?: of)?"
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


def read_date(written: str, now: datetime) -> Span | None:
    """Of words that are known to be a date, such as a flag's value."""
    text = f"on {written}"  # A weekday is a date only after a preposition.
    matches = ((pattern.fullmatch(text, len("on ")), read) for pattern, read in READERS)
    return next((_span(_fields(match), read, now) for match, read in matches if match), None)


def month_number(written: str) -> int:
    """From its figures, or its name or the start of that."""
    return int(written) if written.isdigit() else [name[:3] for name in MONTHS].index(written[:3].lower()) + 1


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
    return int(word) if word.isdigit() else COUNTS[word]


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
    month = month_number(fields.get("month", "1"))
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


def any_word(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})\b", re.I)


PAST = any_word(
    r"(?:was|were|did|had)(?:n['’]?t)?|used to"
    rf"|(?:who|what|which|we|i|they)(?: (?!is|are|do|does|gets?|to\b|be\b)\w+){{0,2}}"
    rf" (?:\w+[^e\W]ed|agreed|{any_of(words('english.irregular_pasts'))})"
    r"|(?:has|have|what['’]s)(?! to )(?: \w+){0,2} (?:\w+ed|been|done|gone|broken|made)"
)
PRESENT = any_word(r"(?:is|are|do|does|can|could|should|must|would)(?:n['’]?t)?|how to|can['’]t")
# A present-tense verb after the question word: "what runs on Friday".
HABIT = re.compile(
    r"\b(?:who|what|which(?: \w+)?) (?:may|(?!was|has)\w+[^\Ws]s)\b(?! \w+ed\b)|\b(?:every|each)\b", re.I
)

PEOPLE = frozenset({"jan", "april", "may", "june", "august", "jun", "mar", "summer", "autumn", "winter"})
VERBS = frozenset({"may", "march", "mar", "spring", "fall"})
PRODUCTS = frozenset({"spring", "fall", "h1", "h2"})
PLAIN_MONTHS = frozenset(MONTHS) - PEOPLE - VERBS
# What happens on a date, so that a date may stand right beside it: "June incidents".
DATED = r"(?:incident|outage|release|deploy|decision|change|meeting|retro|report|audit|note|bug|invoice|freeze)s?"
WITHIN = r"in|during|throughout|as of|as at"
EDGE = r"since|until|till|before|after|prior to|around|through|up to|between|from"
RANGE_END = r"(?:between \S+(?: \S+){0,2} and|from \S+(?: \S+){0,2} (?:to|until|through))"
# After a verb, a name or a number these go on with it. Any other small word starts something new.
CONTINUES = frozenset("be been have not never no also only all any my our your his her their".split())
PARTICLES = words("english.particles")
SUBJECTS = words("english.pronouns", "english.determiners")
NEAR_YEARS = range(-40, 11)


def looks_back(text: str) -> bool:
    """Whether the first verb that shows a tense is in the past."""
    past, present = PAST.search(text), PRESENT.search(text)
    return past is not None and (present is None or past.start() < present.start())


def used_as_date(match: re.Match[str], fields: Mapping[str, str], names: Collection[str], this_year: int) -> bool:
    """`match` has the form of a date, whose parts are `fields`. `names` are those of known things, in lower case."""
    text, written = match.string, match[0]
    before, after = text[max(0, match.start() - 60) : match.start()], text[match.end() : match.end() + 60]
    following = next(iter(re.findall(r"^ ([^\W_]+)", after)), "")

    def follows(cues: str) -> bool:
        return re.search(rf"\b(?:{cues}) +$", before, re.I) is not None

    # Nothing follows that the word could be the verb, the first name or the count of.
    closed = not following or (following.lower() in STOP_WORDS and following.lower() not in CONTINUES)
    within, led = follows(WITHIN), follows(f"{WITHIN}|{EDGE}|{RANGE_END}")
    name_follows = following.istitle() or (following.isupper() and not (led or follows("the|our")))
    in_a_name = name_follows and following.lower() not in STOP_WORDS and not (text.istitle() or text.isupper())
    labels = bool(re.match(rf" {DATED}\b", after, re.I))
    half = f"h{fields['number']}" if written.lower().startswith("h") and "number" in fields else ""
    word = fields.get("month") or fields.get("season") or half

    if word.isdigit():
        return True
    if after.startswith(("(", "=")) or text.count("`", 0, match.start()) % 2:  # It is code.
        return False
    if written.lower().startswith("the ") and re.match(
        r" of (?:the|an?) (?!year)", after
    ):  # "the fall of the monolith"
        return False
    if not word and "year" not in fields:
        return _is_calendar_phrase(match, fields, before, after) and (led or written.lower() not in names)
    if "year" in fields and written.isdigit():
        near = int(written) - this_year in NEAR_YEARS
        if follows(WITHIN) or follows(f"{EDGE}|{RANGE_END}|by|of|for"):
            return near and (closed or labels or not re.match(r"[a-z]*s$|ms$|bit|byte|[kmgt]i?b$", following, re.I))
        return near and (labels or follows(DATED)) and not follows("release|version|bug")
    if not word:
        return True
    as_written = match["month"] if "month" in fields else match["season"] if "season" in fields else written
    capital = as_written[0].isupper() and bool(before.strip() or not written.startswith(as_written))
    if word in VERBS and word != "may" and following.lower() in PARTICLES and not (led or capital):
        return False
    if fields.keys() & {"year", "which", "day"}:
        # "Python 3 may fail", "may 2000 users connect", "the 2 fall back".
        ordinal = re.search(r"\d(?:st|nd|rd|th)\b|\d.*\d{4}", written)
        verb = word in VERBS and not capital and not (ordinal or led or follows("on|by|of|for"))
        return not verb or labels or (closed and following.lower() not in SUBJECTS and not follows(r"v|version"))
    if in_a_name and not labels:
        return False
    if word in PLAIN_MONTHS:
        return within or word not in names
    if "season" in fields or half:
        framework = word in PRODUCTS and (as_written == "Spring" or word in names)
        if written.lower() != word:  # "the summer", "last fall", "late spring"
            this = written.lower().startswith(("the ", "this ")) and "part" not in fields
            if written.lower() in ("the spring", "the fall") and not (led or labels or follows("over")):
                return False
            return closed or labels if this and (word in PRODUCTS or capital) else closed or not framework
        if word in PRODUCTS:
            return led and closed and not framework and not _is_habitual(text)
    if written.lower() != word:  # "late May", "last March"; but "how early may I deploy"
        return capital or word not in VERBS or (closed and (led or following.lower() not in SUBJECTS))
    if within or follows(RANGE_END):
        return capital or closed or labels or word not in VERBS
    if word in names:
        return False
    if follows(EDGE):
        # "After Jan left" and "a note from Jan" speak of a person; "from Jan to March" does not.
        ranged = re.match(
            r" ?(?:to|and|until|through|[-–]) ?(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)", after, re.I
        )
        return bool(ranged) or labels or (closed and not (word == "jan" and follows("from|between|through")))
    if follows("the|our"):
        return labels or (capital and not closed)
    if follows("by|for|of"):
        return closed and word not in PEOPLE and (capital or word not in VERBS)
    return word != "may" and (labels or (closed and follows(DATED)))


def _is_calendar_phrase(match: re.Match[str], fields: Mapping[str, str], before: str, after: str) -> bool:
    """Of `last week`, `on Friday`, `today` and `Q2`."""
    if "unit" in fields and "count" not in fields:
        # "The last day of the month", "Ana's last day" and "the next day" are not counted from today.
        if re.match(r" of (?:the|an?|each|every|\w+)\b", after) or re.search(
            r"(?:['’]s|\b(?:my|his|her|their)) $", before
        ):
            return False
        if fields.get("step") in ("next", "previous") and before.lower().endswith("the "):
            return False
    recurring = ("weekday" in fields and "last" not in fields) or ("part" in fields and "step" not in fields)
    if recurring and "number" not in fields and "ordinal" not in fields:
        return not _is_habitual(match.string)
    named = match[0].istitle() and re.search(r"(?:[A-Z]\w*|the) $", before)  # "USA Today", "the Today view"
    return not named or match.string.istitle()


def _is_habitual(text: str) -> bool:
    """ "Can we deploy on Friday" asks about every Friday, and not about the last."""
    return not looks_back(text) and bool(PRESENT.search(text) or HABIT.search(text) or text.lower().startswith("may "))
