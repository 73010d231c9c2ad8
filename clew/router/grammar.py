"""The little English grammar that time needs: a text's tense, and whether a word is used as a date.

"May" is also a verb, "Spring" a framework, "Jan" a person and "2048" a size. The words around one say which it is.
"""

import re
from collections.abc import Collection, Mapping

from clew.text import STOP_WORDS


def any_word(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})\b", re.I)


IRREGULAR = "broke|went|ran|came|got|made|took|said|sent|paid|built|wrote|led|held|kept|chose|left|found|began|did"
PAST = any_word(
    r"(?:was|were|did|had)(?:n['’]?t)?|used to"
    rf"|(?:who|what|which|we|i|they)(?: (?!is|are|do|does|gets?|to\b|be\b)\w+){{0,2}}"
    rf" (?:\w+[^e\W]ed|agreed|{IRREGULAR})"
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
PLAIN_MONTHS = frozenset({"january", "february", "july", "september", "october", "november", "december"})
# What happens on a date, so that a date may stand right beside it: "June incidents".
DATED = r"(?:incident|outage|release|deploy|decision|change|meeting|retro|report|audit|note|bug|invoice|freeze)s?"
WITHIN = r"in|during|throughout|as of|as at"
EDGE = r"since|until|till|before|after|prior to|around|through|up to|between|from"
RANGE_END = r"(?:between \S+(?: \S+){0,2} and|from \S+(?: \S+){0,2} (?:to|until|through))"
# After a verb, a name or a number these go on with it. Any other small word starts something new.
CONTINUES = frozenset("be been have not never no also only all any my our your his her their".split())
PARTICLES = frozenset("back over through under into within behind off out outside apart short up down to on in".split())
SUBJECTS = frozenset("i we you he she it they a an the this that these those".split())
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

    def follows(words: str) -> bool:
        return re.search(rf"\b(?:{words}) +$", before, re.I) is not None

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
