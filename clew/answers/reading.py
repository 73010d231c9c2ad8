"""What a model's answer says of itself: its bare answer, or that the sources have none."""

import re
from collections.abc import Collection

from clew.answers.citations import CODE_OR_MARK
from clew.text.blocks import CODE_SPAN

UNANSWERED = "Nothing stored answers this."
LONGEST_SHORT = 120
BOLD_LINE = re.compile(
    r"(?P<mark>\*\*|__)(?P<short>(?:`[^`\n]+`|(?!(?P=mark)).)++)(?P=mark)[ .]*(?:\[\d+\])*\s*(?:\n|$)"
)
# What follows one of these only qualifies the answer before it.
CLAUSE_END = re.compile(r"[.;!](?:\s|$)|\n|\[\d| (?:but|though|although|while) ")
_SOURCES = r"(?:sources?|notes|memories)"
_TOLD = r"(?:stated|specified|mentioned|documented|recorded|stored|given|provided|covered|found|known|answered)"
NO_VALUE = re.compile(
    rf"not (?:\w+ly )?(?:{_TOLD}|available)|unknown|unclear|unspecified|undocumented|n/a|none {_TOLD}"
    rf"|no (?:answer|information|data|record|mention)(?: {_TOLD}| available)?",
    re.I,
)
DECLINES = re.compile(
    r"^nothing (?:relevant|stored)|\bI (?:do not|don't|cannot|can't|could not|couldn't) (?:know|find|tell|answer|say)"
    rf"|\b{_SOURCES}(?: \w+ed| given)? (?:do not|don't|does not|doesn't|never) (?:\w+ly )?"
    r"(?:say|state|specify|mention|answer|contain|give|provide|cover|include|name|address|record|explain|indicate|list)"
    rf"|\b(?:none of|nothing in|not(?: {_TOLD})? (?:in|by)(?: any of)?) (?:the|these) (?:\w+ )?{_SOURCES}\b"
    rf"|^no {_SOURCES} (?:says|states|mentions|answers)|\b(?:no|not enough|insufficient) information\b(?! is)"
    r"|^(?:cannot|can't) (?:be )?(?:determine|answer)",
    re.I,
)


def short_form(answer: str) -> str | None:
    """The bold line that opens it, as plain text."""
    if not (bold := BOLD_LINE.match(answer)):
        return None
    uncited = CODE_OR_MARK.sub(lambda found: "" if found["numbers"] else found[0], bold["short"])
    short = re.sub(CODE_SPAN, lambda code: code[0].strip("`").strip(), uncited).strip()
    return short if 0 < len(short) <= LONGEST_SHORT else None


def is_refusal(answer: str, cited: Collection[str]) -> bool:
    """Models reword the sentence that they are given for this. `cited` tells a refusal from the answer `Not Found`."""
    opening = CLAUSE_END.split(answer, maxsplit=1)[0].replace("’", "'").strip("*_#>:.— ")
    if opening and any(opening.lower() in text.lower() for text in cited):
        return False
    return bool(NO_VALUE.fullmatch(opening) or DECLINES.search(opening) or (UNANSWERED in answer and not cited))
