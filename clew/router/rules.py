"""The router that needs no model. It goes by the shape of an English question, and by what its names stand for."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from clew.model.kinds import Kind
from clew.router.chained import hops_for
from clew.router.decision import Decision
from clew.router.timing import LONGEST_QUESTION, read_time

WIDE_LIMIT = 20
SOMEONE = "SOMEONE"
"""Stands in for a person's name, so that one pattern serves names and pronouns."""


class Name(NamedTuple):
    """An entity that the query names."""

    span: tuple[int, int]
    type: str


def _any_of(*cues: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(cues)})(?!\w)", re.I)


# Words that ask about a thing without saying what about it.
FRAME = frozenset(
    """what who s is are does do did can could would you we i me us please tell show give remind describe explain look
    up know known have has got there stored remember a an the our all any everything anything more about on of for with
    regarding need want info information details facts notes background context overview summary profile deal story
    again exactly so this that
    service system tool project app team person thing""".split()
)

PERSON = rf"(?:{SOMEONE}|i|we|he|she|they|you|people|(?:the |our )?(?:\w+ )?(?:team|reviewers?))"
OWNER = rf"(?:my|his|her|their|our|(?:{SOMEONE}|team)['’]s)"
ONE_PERSON = rf"(?:{SOMEONE}|he|she)"
PREFERENCE = _any_of(
    r"preferences?|preferred|favou?rites?|pet peeves?|go-to",
    # An attitude needs someone to hold it: a linter that "prefers" or a gateway that "expects" states a fact.
    rf"{PERSON} (?:\w+ ){{0,2}}(?:prefers?|favou?rs?|dislikes?|likes|loves?|hates?|rather|leans? towards?)",
    rf"(?:do|does|would) {PERSON} (?!look)(?:\w+ )?like",
    rf"{ONE_PERSON} (?:\w+ )?(?:wants?|expects?|minds?|insists?|objects?|tolerates?|complains?|cares? about|looks? for"
    r"|push\w* back|(?:feels?|thinks?) (?:about|of)|(?:ok|okay|fine|happy|comfortable) with"
    r"|fan of|keen|picky|strict)",
    rf"(?:annoy|irritate|bother|bug|please|satisfy|matter)s? (?:to )?(?:{SOMEONE}|me|him|her)",
    rf"{OWNER} (?:\w+ ){{0,2}}(?:style|habits?|tastes?|opinions?|take|stance|views? on|usual)",
)
# Advice on how to deal with a person is a question about what that person likes.
ADVICE = _any_of(r"should (?:i|we)|(?:best|good|right|better) (?:way|time|day)|how (?:do|can) i|how to|or")

BROAD = _any_of(
    # A survey is asked for by name,
    r"overview|rundown|recap|primer|big picture|lay of the land|pros and cons|trade-?offs",
    r"(?:summary|background|context|intro(?:duction)?|tour|story|state|architecture) (?:of|on|to|with|behind|around)",
    r"our (?:\w+ ){0,2}(?:approach|strategy|setup|stack|architecture|story|practices)(?= (?:to|for|on|around)\b|$)",
    # or as a lesson,
    r"(?:walk|take|talk|run|guide) me through|(?:catch|fill|brief|teach) me|up to speed|help me understand",
    r"(?:tell|talk to) me (?:more )?about|(?:going on|the deal) with|involved in",
    r"^(?:explain|describe|summari[sz]e|outline)(?! why| when| wh?o)",
    r"(?:i['’]m|i am) (?:new|taking over|joining)|new to|onboarding (?:to|on)|getting started",
    # or by asking for all that there is,
    r"everything|anything (?:about|on|i|we)|^things|(?:^|me |what are |list )all|^list (?:the|our|every)|related to",
    r"what (?:do|have) (?:we|you|i) (?:know|have|got) (?:about|on)",
    r"(?:should|need to) (?:i |we )?(?:know|understand)",
    r"where (?:do|are) we us(?:e|ing)|across|end[ -]to[ -]end|in general|overall",
    # or for a plural, of things or of what may go wrong,
    r"^(?:what|which) (?:\w+ ){0,3}\w+[^\Wsu]s (?:are there|are (?:still )?open|exist"
    r"|(?:do|does|have|has) .{0,30}(?:have|had|use|run|(?:rely|depend) on|seen|hit))",
    r"what are (?:our|the (?:main|key|known|common|biggest|different|various))",
    r"pitfalls|gotchas|risks|conventions|lessons|known (?:issues|problems)",
    r"(?:can|could|might) go wrong|has (?:gone wrong|broken)",
    r"(?:watch|look) out|be (?:aware|careful|wary|worried)|worry about|keep in mind",
    # or as the workings of a whole.
    r"^how (?:do|does) (?:[\w'’-]+ ){1,5}(?:work|flow|fit together|interact)",
    r"how (?:is|are) (?:[\w'’-]+ ){1,4}(?:set up|organi[sz]ed|structured|handled|managed|done)",
    r"how (?:do|are) we (?:handl|manag|approach|deal|organi[sz])\w*",
    # With more detail than this, it is one fact that is wanted.
    r"^how do we(?: \S+){1,3}$",
)
# Tickets, constants, paths, versions and symbols are looked up, not explored.
IDENTIFIER = re.compile(r"\S*(?:[\d_/.#:(=]|[a-z][A-Z].*[a-z][A-Z])\S*|[a-z]+[A-Z]\w*")
KIND_CUES: tuple[tuple[re.Pattern[str], tuple[Kind, ...]], ...] = (
    (_any_of(r"decid\w+|decisions?|why did we (?:choose|pick|go with)"), ("decision",)),
    (_any_of(r"incidents?|outages?|post-?mortems?|broke|went wrong|happened"), ("episode", "bug")),
    (_any_of(r"gotchas|pitfalls|traps|watch out|go wrong"), ("gotcha", "bug")),
    (_any_of(r"conventions|guidelines|standards"), ("convention", "pattern")),
    (_any_of(r"lessons|learn(?:ed|t)"), ("learning",)),
    (_any_of(r"open questions|undecided|unresolved|still open|to-?dos"), ("open-question", "task")),
)


def decide(query: str, now: datetime, find_names: Callable[[str], Sequence[Name]]) -> Decision:
    """`find_names` gives the entities of the caller's memories that a text names."""
    if len(query) > LONGEST_QUESTION:
        return Decision("factual", graph=True)
    text = " ".join(query.split()).rstrip("?!. ")
    if IDENTIFIER.fullmatch(text):
        return Decision("factual", graph=False)
    names = find_names(text)
    if subject := _only_subject(text, names):
        return Decision("entity", graph=True, limit=WIDE_LIMIT, entities=(subject,))
    kinds = tuple(dict.fromkeys(kind for cue, kinds in KIND_CUES if cue.search(text) for kind in kinds))
    if time := read_time(query, now, [text[slice(*name.span)] for name in names]):
        return Decision("temporal", graph=True, kinds=kinds, time=time)
    general = _without_people(text, names)
    if PREFERENCE.search(general) or (general != text and ADVICE.search(general)):
        return Decision("preference", kinds=("preference",))
    if BROAD.search(text):
        return Decision("exploratory", graph=True, limit=WIDE_LIMIT, kinds=kinds)
    # The answer to a plain question is often one link away from the memory that resembles it.
    return Decision("factual", graph=True, hops=hops_for(text, [name.span for name in names]), kinds=kinds)


def _only_subject(text: str, names: Sequence[Name]) -> str | None:
    """The name, if the rest of the query says nothing more."""
    for (start, end), _ in names:
        if FRAME.issuperset(re.findall(r"\w+", f"{text[:start]} {text[end:]}".lower())):
            return text[start:end]
    return None


def _without_people(text: str, names: Sequence[Name]) -> str:
    for start, end in sorted({name.span for name in names if name.type == "person"}, reverse=True):
        text = text[:start] + SOMEONE + text[end:]
    return text
