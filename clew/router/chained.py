"""How many links a question chains, by how often it describes a thing through another and does not name it."""

import re
from collections.abc import Sequence

from clew.model import limits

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


def hops_for(question: str, names: Sequence[tuple[int, int]]) -> int:
    """One description is one link, which the graph follows anyway. A question often leaves one more link unsaid."""
    if not ASKS_FOR_A_THING.match(question):
        return 1
    for start, end in names:
        question = question[:start] + "N" * (end - start) + question[end:]
    descriptions = len(DESCRIPTION.findall(question))
    return min(descriptions + 1, limits.TRAVERSAL_DEPTH) if descriptions > 1 else 1
