"""The router that needs no model: general English cues for what a query wants."""

import re
from collections.abc import Callable
from datetime import datetime

from clew.model.kinds import Kind
from clew.router.decision import Decision
from clew.router.timing import LONGEST_QUESTION, read_time

WIDE_LIMIT = 20
NAME_WORDS = 4

PREFERENCE = re.compile(
    r"\b(?:prefer\w*|favou?r(?:s|ed|ites?)?|dislikes?|likes|hates?|pet peeves?|tastes?"
    r"|(?:does|do|would) (?!it\b|this\b|that\b)(?:\w+ ){1,2}(?:(?<!look )like|want|expect)"
    r"|(?:my|his|her|their|our|\w+['’]s) (?:\w+ )?(?:style|habits?|opinions?)"
    r"|(?:best (?:time|way) to|how should i) .{0,60}\b(?:with|for|to|reach|contact) (?-i:[A-Z][a-z]+)\W*$)",
    re.I,
)
BROAD = re.compile(
    r"\b(?:overview|rundown|summar(?:y|i[sz]e)|everything|big picture|architecture|end[ -]to[ -]end"
    r"|onboarding to|new to|known (?:issues|problems)"
    r"|(?:walk|take) me through|catch me up|brief me|up to speed|tell me about|related to|anything (?:about|on|i)"
    r"|(?:should|need to|do) (?:i |we )?(?:know|be aware|watch|look out|worry|be worried|keep in mind)"
    r"|(?:can|could|might) go wrong|why (?:might|could)|pitfalls|gotchas|risks|conventions|lessons"
    r"|how (?:do|does) .{1,60} work|how (?:is|are) .{1,40} (?:set up|organi[sz]ed|structured|handled|managed)"
    r"|(?:what|which) (?:\w+ ){0,3}\w+s (?:do we (?:have|use|run)|have we|are there|are (?:still )?open|exist)"
    r"|what are (?:all|our)|our (?:\w+ ){1,2}(?:strategy|setup|stack)$)\b"
    r"|^(?:list|explain|describe)\b"
    # A practice asked about in a few words; with more detail it is one fact that is wanted.
    r"|^how do we(?: \S+){1,4}$",
    re.I,
)
ABOUT = re.compile(
    r"(?:(?:tell me|what do (?:we|you|i) know|everything|anything|info|information) (?:about|on)"
    r"|(?:who|what)(?: is|['’]s)|describe|explain) (?:the )?(?P<name>.+)",
    re.I,
)
# Tickets, constants, paths, versions and symbols are looked up, not explored.
IDENTIFIER = re.compile(r"\S*(?:[\d_/.#:(=]|[a-z][A-Z].*[a-z][A-Z])\S*|[a-z]+[A-Z]\w*")
KIND_CUES: tuple[tuple[re.Pattern[str], tuple[Kind, ...]], ...] = (
    (re.compile(r"\b(?:decid\w+|decisions?|why did we (?:choose|pick|go with))\b", re.I), ("decision",)),
    (re.compile(r"\b(?:incidents?|outages?|post-?mortems?|broke|went wrong|happened)\b", re.I), ("episode", "bug")),
    (re.compile(r"\b(?:gotchas|pitfalls|traps|watch out|go wrong)\b", re.I), ("gotcha", "bug")),
    (re.compile(r"\b(?:conventions|guidelines|standards)\b", re.I), ("convention", "pattern")),
    (re.compile(r"\b(?:lessons|learn(?:ed|t))\b", re.I), ("learning",)),
    (re.compile(r"\b(?:open questions|undecided|unresolved|still open|to-?dos)\b", re.I), ("open-question", "task")),
)


def decide(query: str, now: datetime, is_name: Callable[[str], bool]) -> Decision:
    """`is_name` says whether the caller's memories know these words, as a whole, as an entity."""
    if len(query) > LONGEST_QUESTION:
        return Decision("factual", graph=True)
    text = " ".join(query.split()).rstrip("?!. ")
    if IDENTIFIER.fullmatch(text):
        return Decision("factual", graph=False)
    about = ABOUT.fullmatch(text)
    name = about["name"] if about else text
    if 0 < len(name.split()) <= NAME_WORDS and is_name(name):
        return Decision("entity", graph=True, limit=WIDE_LIMIT, entities=(name,))
    kinds = tuple(dict.fromkeys(kind for cue, kinds in KIND_CUES if cue.search(text) for kind in kinds))
    if time := read_time(query, now):
        return Decision("temporal", graph=True, kinds=kinds, time=time)
    if PREFERENCE.search(text):
        return Decision("preference", kinds=("preference",))
    if BROAD.search(text):
        return Decision("exploratory", graph=True, limit=WIDE_LIMIT, kinds=kinds)
    # The answer to a plain question is often one link away from the memory that resembles it.
    return Decision("factual", graph=True, kinds=kinds)
