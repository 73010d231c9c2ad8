"""Finding the standing instructions in what a user typed, by rules for English.

A wrong one would be put before every later session, and a missed one only has to be said again. So a sentence counts
only when it says that it lasts, and orders the agent rather than describes a program.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clew.text import AFTER_STOP, STOP_WORDS

LONGEST = 300
MOST = 8


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_VERB = _any_of(
    """add address annotate answer apply ask assume avoid base be branch build bump call catch change check choose cite
    clean comment commit compare confirm convert create declare default define delete deploy describe disable document
    drop edit end escape explain export favou?r fix flag follow force(?:-push)? format generate give go group handle
    hard-?code import include indent install keep label leave let limit link lint list log lowercase make mark mention
    merge mock modify name note open order paste pass pick pin point prefer prefix print propose pull push put quote
    raise read rebase refer regenerate remove rename reply report respond reuse review run say send separate set show
    sign skip sort spell split squash start state stay stick stop store suggest summari[sz]e tag take target tell test
    touch treat type update use validate verify wait warn work wrap write"""
)
_FILLER = _pattern(
    r"^(?:(?:ok(?:ay)?|no(?=[,.!])|nope|yes|yeah|also|and|but|so|oh|hey|btw|by the way|actually|good|great|nice"
    r"|cool|ugh|thanks|thank you|again|one more thing|note|important|ps|claude|codex|seriously|then)"
    r"\b[\s,.:;!–—-]*|[-*•] |\d+[.)] )+"
)
_POLITE = r"(?:(?:please|pls|just|only|do|try to|make sure (?:to|you|that you)|be sure to|remember to),? )*"
_LASTING = (
    r"(?:from (?:now|here|today|this point) on(?:wards?| out)?|(?:going|moving) forwards?|in (?:the )?future|henceforth"
    r"|(?:in|for) (?:all |any |every )?future \w+|as a (?:general |standing )?rule|in general|from this point forward"
    r"|(?:(?:new|house|team|general|standing|ground|project) )?(?:rules?|conventions?|policy|instructions?)"
    r"(?: (?:for|in|of) (?:this|the|our) \w+| here)?(?= ?:)|remember(?: this)?(?= ?:)|next time and every time)"
)
_HERE = (
    r"(?:(?:in|for|across|on|throughout) (?:this|our|the whole|all(?: of)?(?: my| our)?|every|any) "
    r"(?:repo(?:sitory|sitories|s)?|projects?|code ?bases?|monorepo|team)|around here)"
)
_EVERYWHERE = _pattern(
    r"\b(?:all(?: of)?(?: my| our)?|every|any) (?:repo(?:sitory|sitories|s)?|projects?|code ?bases?)\b"
)
_YOU = (
    r"(?:(?:you|we) (?:should|must|need to|have to|are to|will)|I(?: want|['’]d like| would like| need| expect) you to)"
)
_ORDER = rf"{_POLITE}(?:{_YOU} )?(?:(?:always|never|don['’]?t(?: ever)?|do not(?: ever)?|not|only) )?{_POLITE}{_VERB}\b"
_ABSOLUTE = (
    rf"{_POLITE}(?:{_YOU} |we )?(?:always|never(?: ever)?|don['’]?t ever|do not ever|under no circumstances)"
    rf",? (?:always |ever )?{_POLITE}{_VERB}\b"
)
_CONDITION = r"(?:when(?:ever)?|before|after|if|for|in|on|every time|each time|any ?time)\b[^,]{3,80}, "
_NORM = (
    r"(?:no (?:more )?\w|we(?:['’]ll|['’]re| will| are)?(?: only| always| never)? (?:use|using|don['’]?t|do not|"
    rf"{_VERB})\b|I (?:want|prefer|expect)\b"
    r"|(?:all|every|any|new)\b[^,]{{0,50}}\b(?:must|should|needs?|ha(?:s|ve) to|go(?:es)?|"
    r"gets?|uses?)\b|(?:commits?|commit messages|branch(?:es| names)|PRs?|pull requests|tests|comments|docstrings|"
    r"migrations|imports|answers|replies)\b[^,]{0,30}\b(?:must|should|needs?|go(?:es)?|are|uses?|lives?)\b)"
)
# Sentences that say for themselves that they last.
_DECLARED = _pattern(
    rf"{_POLITE}(?:(?:{_LASTING}|{_HERE})[\s,:–—-]+)+(?:{_HERE},? )?(?:{_CONDITION})?(?:{_ABSOLUTE}|{_NORM})"
    rf"|{_POLITE}(?:{_HERE},? )?{_LASTING}[\s,:–—-]+(?:{_HERE},? )?(?:{_CONDITION})?(?:(?:can|could) you )?{_ORDER}"
    rf"|(?:(?:can|could) you )?(?:{_ORDER}|{_NORM}).*\b{_LASTING}(?:\W*$|,| please)"
    rf"|{_ABSOLUTE}.*\b{_HERE}|we (?:only )?(?:use|don['’]?t use)\b.*\b(?:{_HERE}|here, not)"
    rf"|(?:whenever|every time|each time|any ?time) you \w+[^,]{{0,80}}, {_ORDER}"
    rf"|{_POLITE}remember(?: that)?,? (?:{_ABSOLUTE}|we (?:only )?(?:use|don['’]?t)\b|I prefer\b)"
    rf"|(?:make it a (?:habit|rule)|get in(?:to)? the habit) (?:to|of) |I (?:always|generally) (?:prefer|want you to)\b"
)
# Sentences that last unless they specify something that the same prompt orders.
_IMPLIED = _pattern(rf"(?:{_CONDITION})?{_ABSOLUTE}|{_POLITE}(?:don['’]?t|do not) {_VERB}\b.*\bever again\b")
_TASK = _pattern(
    rf"{_POLITE}(?:(?:can|could) you |I (?:need|want) (?:you to |an? )|let['’]?s |now )?{_POLITE}"
    r"(?:write|implement|create|add|make|build|generate|design|draft|change|update|modify|refactor|rewrite|fix|extend|port"
    r"|convert|translate|migrate|go through|set up|act as|pretend|you are|you['’]re|(?:the|this|it)\b.{0,50}\bshould)\b"
)
_FOR_A_WHILE = _pattern(
    r"\b(?:for now|right now|today(?! on)|tonight|tomorrow|this time|this once|temporarily"
    r"|for the (?:moment|time being|rest|next|demo)|until|till|while (?:I|we)\b"
    r"|(?:this|the current) (?:one|session|chat|conversation|task|PR|pull request"
    r"|ticket|branch|change|commit|run|week|sprint|file|function|method|script|test|component|endpoint|class|loop|case"
    r"|refactor\w*|migration|review|module|page|form|query|handler|doc\w*))\b"
)
_UNSURE = _pattern(r"\b(?:maybe|might|perhaps|probably|not sure|kidding|jk|lol|someday|eventually)\b")
# Without the conversation, "never do that again" says nothing.
_LEANS_ON_CONTEXT = _pattern(
    rf"^(?:(?!\b{_VERB}\b).)*\b(?:{_VERB}|do) (?:it|that|this|them|these|those)\b"
    r"(?! (?:repo|project|code ?base|short|brief))"
    r"|\b(?:like|as) (?:this|that|above)\W*$|\b(?:this|that|the same) (?:way|format|style|approach|pattern)\b"
)
_QUOTED = _pattern(r"\"[^\"]*\"|“[^”]*”|`[^`]*`|(?<!\w)'[^']*'(?!\w)")
_AFTERTHOUGHT = _pattern(r"(?:not|never|no)\b(?! mind)(?: \S+){1,3}$")
_ITEM = _pattern(r"\s*(?:[-*•]|\d+[.)]) ")
_MARKER = _pattern(rf"{_LASTING}|{_HERE}|\b(?:always|never|please|again|ever|remember|do|don['’]?t)\b")


class Instruction(NamedTuple):
    text: str
    everywhere: bool
    """It says that it holds in every project."""


def standing_instructions(typed: str) -> list[Instruction]:
    """In the user's own words. `typed` must be without what they pasted."""
    if typed.lstrip().startswith("/"):  # a command's arguments are for that command
        return []
    said = list(_sentences(typed))
    found: list[str] = []
    specifying = limited = follows = False
    for sentence in said:
        plain = _QUOTED.sub("X", sentence)
        lasting = _DECLARED.match(plain) or (not specifying and not limited and _IMPLIED.match(plain))
        if follows and _AFTERTHOUGHT.match(plain):
            found[-1] += f" {sentence}"
        elif follows := bool(lasting and _stands_alone(sentence, plain)):
            found.append(sentence)
        specifying |= not lasting and bool(_TASK.match(plain))
        limited |= bool(_FOR_A_WHILE.search(plain))
    return [Instruction(text, bool(_EVERYWHERE.search(text))) for text in dict.fromkeys(found)][:MOST]


def _sentences(typed: str) -> Iterator[str]:
    """Without the words that lead into one. A list's items each take the line that declares them rules."""
    heading = ""
    # A line that breaks off before a lower-case word was wrapped.
    for line in re.sub(r"(?<=[^\n]{50}[\w,])\n(?=[a-z])", " ", typed).splitlines():
        if heading and _ITEM.match(line):
            yield f"{heading} {_ITEM.sub('', line, count=1).strip()}"
            continue
        parts = [part for it in AFTER_STOP.split(line) if (part := _FILLER.sub("", " ".join(it.split())))]
        yield from (clause for part in _rejoined(parts) for clause in _clauses(part))
        if parts:
            heading = parts[-1] if parts[-1].endswith(":") and re.search(_LASTING, parts[-1], re.I) else ""


def _rejoined(parts: list[str]) -> Iterator[str]:
    held = ""
    for part in parts:
        held = f"{held} {part}".strip()
        if not re.search(r"\b(?:e\.g|i\.e|vs|etc)\.$", held):
            yield held
            held = ""
    yield from filter(None, [held])


def _clauses(sentence: str) -> list[str]:
    """ "Fix the import, and from now on run the linter first" holds an order for now and one that lasts."""
    joint = re.search(
        rf"(?:[,;] (?:and |but |so )?| and | but | [–—-]+ )(?=(?:please )?{_LASTING},? \w+ \w)", sentence, re.I
    )
    if joint is None or _QUOTED.search(sentence[: joint.start()] + '"') or _DECLARED.match(sentence):
        return [sentence]
    reported = re.search(r"\b(?:says?|said|told|wrote|wants?|asked|thinks?|so that)\b", sentence[: joint.start()], re.I)
    return [sentence] if reported else [sentence[: joint.start()], sentence[joint.end() :]]


def _stands_alone(sentence: str, plain: str) -> bool:
    asks = sentence.endswith("?") and not re.search(r"\b(?:can|could) you\b", plain, re.IGNORECASE)
    if asks or sentence.endswith(":") or len(sentence) > LONGEST or _FOR_A_WHILE.search(plain) or _UNSURE.search(plain):
        return False
    subject = set(re.findall(r"\w+", _MARKER.sub(" ", sentence).casefold())) - STOP_WORDS
    return len(subject) >= 2 and not _LEANS_ON_CONTEXT.search(plain)
