"""The router that needs no language model: what a question's dates, its names and its reading mean for a search."""

import re
from datetime import datetime

from clew.model import limits
from clew.router.question import Decision, Question
from clew.router.timing import LONGEST_QUESTION, read_time

WIDE_LIMIT = 20
# Tickets, constants, paths, versions and symbols are looked up, not explored.
IDENTIFIER = re.compile(r"\S*(?:[\d_/.#:(=]|[a-z][A-Z].*[a-z][A-Z])\S*|[a-z]+[A-Z]\w*")
_NOUN = r"(?:[\w-]+ ){1,3}?"
_NO_THING = r"name|names|kind|type|sort|list|number|rest|most|some|any|all|one|part|point|case|end|time|way|reason|use"
ASKS_FOR_A_THING = re.compile(
    r"\W*(?:\w+ ){0,2}(?:who|whom|whose|what|which|where|when|how (?:many|much|long))\b", re.I
)
DESCRIPTION = re.compile(
    "|".join(
        (
            rf"\b(?:the|an?|our) (?!(?:{_NO_THING}) ){_NOUN}(?:of|behind)\b",  # the owner of
            rf"\b(?:the|an?|our) (?!(?:{_NO_THING}) ){_NOUN}(?:\w+ )?(?:that|which|who|whom|whose|where)\b",
            r"\b(?:the|an?) [\w-]+ (?:\w+ed|run|built|written|made) (?:by|for|in|with)\b",  # the queue used by
            r"(?<!\bwhat)(?<!\bwho)(?<!\bit)(?<!\bthat)(?<!\bhere)(?<!\bthere)(?<!\bwhere)(?<!\bhow)['’]s\b",
            r"\bwho(?:ever|mever)\b",
        )
    ),
    re.I,
)


def decide(question: Question, now: datetime) -> Decision:
    query = question.text
    if len(query) > LONGEST_QUESTION:
        return Decision("factual", graph=True)
    if IDENTIFIER.fullmatch(query.strip().rstrip("?!. ")):
        return Decision("factual", graph=False)
    intent, kinds = question.reading.intent, question.reading.kinds
    if time := read_time(query, now, [query[slice(*named.span)] for named in question.names]):
        return Decision("temporal", graph=True, kinds=kinds, time=time)
    if question.subject and question.form not in ("why", "how") and "address" not in question.cues:
        return Decision("entity", graph=True, limit=WIDE_LIMIT, entities=(query[slice(*question.subject.span)],))
    if intent == "preference":
        return Decision(intent, kinds=("preference",))
    if intent == "exploratory":
        return Decision(intent, graph=True, limit=WIDE_LIMIT, kinds=kinds)
    for start, end in sorted({named.span for named in question.names}, reverse=True):
        query = f"{query[:start]}NAME{query[end:]}"
    # The answer to a plain question is often one link away from the memory that resembles it.
    return Decision("factual", graph=True, hops=hops_for(" ".join(query.split())), kinds=kinds)


def hops_for(text: str) -> int:
    """How many links a question chains, by how often it describes a thing through another and does not name it.

    One description is one link, which the graph follows anyway. A question often leaves one more link unsaid.
    """
    descriptions = len(DESCRIPTION.findall(text)) if ASKS_FOR_A_THING.match(text) else 0
    return min(descriptions + 1, limits.TRAVERSAL_DEPTH) if descriptions > 1 else 1
