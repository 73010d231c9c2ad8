"""What a user's prompt asks, without its pasted traces, and whether it is about one repository's own routines."""

import re
from typing import Literal

from clew.model import injection
from clew.model.memories import StoredMemory
from clew.text import terms
from clew.text.blocks import fences
from clew.text.lexicon import any_of, words
from clew.text.sentences import sentences
from clew.text.words import STOP_WORDS

QUERY_CHARACTERS = 600
"""The small models read little more than this, and every further word dilutes the ones that matter."""

STEERING = STOP_WORDS | words("english.interjections", "prompts.steering")
CHORES = words("prompts.chores")
QUESTIONING, LOOKING = words("prompts.questioning"), words("prompts.looking")
_LEAD_IN = re.compile(
    rf"(?:(?:{any_of(words('prompts.lead_ins'))}|ok|please|(?P<request>(?:can|could|would|will) you))\b\W*)+", re.I
)
_WRAPPED = re.compile(
    rf"{injection.OPEN}.*?(?:{injection.CLOSE}|\Z)|<system-reminder>.*?(?:</system-reminder>|\Z)", re.S
)
_FRAME = re.compile(r'\s+(?:at |from \S+:\d|File ")|\s*(?:#\d+ |Traceback \(|\.\.\. \d+ more)|\s*\S+:\d+(?: \S+)?\s*$')
_FAILURE = re.compile(r"error|exception|fatal|panic|fail|denied|refused|timed? ?out|cannot|warning", re.IGNORECASE)
_NOISE = re.compile(r"\b(?:0x[0-9a-f]+|[0-9a-f-]{20,}|\d{4}-\d\d-\d\d[T ]\d\d:[\d:.,]+Z?)", re.IGNORECASE)
SHARED_WORDS = 3
"""A prompt that shares this many other words with a memory, as a pasted error does, is about that very memory."""
_ROUTINE = re.compile(
    r"\b(?:tests?|tested|testing|specs|(?:re)?deploy\w*|releas\w+|ship(?:s|ped)?|publish\w*|builds?|built"
    r"|building|compil\w+|lint\w*|format(?:ted|ter)|type.?check\w*|install\w*|set.?up|migrat\w+|coverage"
    r"|dev server|locally)\b",
    re.IGNORECASE,
)
_PROGRAM = any_of(words("prompts.programs"))
_BLOCK = "\0"
"""Marks the start of a block of code."""
# A command, as against a name in code; a program that runs chores; or the words that tell a way.
_WAY = re.compile(
    rf"""(?<![^\s(])`[\w.-]+[ /][^`\n]*` | \b(?:run|with|use)\s`(?-i:[a-z-]+)` | {_BLOCK}
    | (?<![\w.])\./\w | \w\.sh\b | \b{_PROGRAM}\b
    | \bdocker[ -](?:compose|build|run)
    | \b(?:make|just|task|go|mix|swift)\s(?:test|build|deploy|release|lint|fmt|format|install|check|up|run|dev|ci|e2e)
    | ^(?:to|before|for)\s.*\b(?:run|push|merge|tag)\b
    | \b(?:runs?|deploy(?:s|ed|ments?)?|releas(?:e|es|ed)|ship(?:s|ped)?|publish(?:es|ed)?|buil[dt]s?|tested)\b
      .{{0,50}}\b(?:with|via|using|through|by\s\w+ing|on\s(?:every\s|each\s)?(?:merge|push))\b""",
    re.IGNORECASE | re.VERBOSE,
)
_GENERAL = CHORES | words("prompts.routines")


def without_injected(text: str) -> str:
    """Without the blocks that Clew or the agent's own program added."""
    return _WRAPPED.sub(" ", text).strip()


def telling_words(text: str) -> set[str]:
    return set(filter(_is_word, terms.parts(text))) - STEERING


def _is_word(part: str) -> bool:
    return not part.isdigit() and (len(part) > 1 or not part.isascii())


def names_a_subject(text: str) -> bool:
    """False for `yes go on` and for `fix that bug`. A question may well be about such things in general."""
    return bool(telling_words(text) - (frozenset() if "?" in text else CHORES))


def mood_of(prompt: str) -> Literal["question", "look", "order"]:
    """A look changes nothing, as in `show me the diff`. Whatever is no question and no look counts as an order."""
    lead_in = _LEAD_IN.match(prompt)
    first = "".join(terms.parts(prompt[lead_in.end() if lead_in else 0 :][:40])[:1])
    if first in QUESTIONING or (prompt.rstrip().endswith("?") and not (lead_in and lead_in["request"])):
        return "question"
    return "look" if first in LOOKING else "order"


def query_of(prompt: str) -> str | None:
    """None when the prompt has nothing to search for."""
    lines = without_injected(prompt).splitlines()
    said = [line for line in lines if not _FRAME.match(line[:400])] or lines
    parts = [part for line in said for part in sentences(_NOISE.sub("", line), typed=True)]
    # A log repeats one line with other numbers.
    distinct = list({re.sub(r"\d+", "", part): part for part in parts if any(map(str.isalpha, part))}.values())
    query = " ".join(_most_telling(distinct))
    return query if names_a_subject(query) else None


def _most_telling(parts: list[str]) -> list[str]:
    """People ask at the start or the end, and paste in between. Of what they paste, the failures say most."""
    if sum(len(part) + 1 for part in parts) <= QUERY_CHARACTERS:
        return parts

    def rank(place: int) -> tuple[bool, bool, int]:
        from_an_end = min(place, len(parts) - 1 - place)
        return from_an_end > 0, not (parts[place].endswith("?") or _FAILURE.search(parts[place])), from_an_end

    room, kept = QUERY_CHARACTERS, {}
    for place in sorted(range(len(parts)), key=rank):
        part = _both_ends(parts[place], QUERY_CHARACTERS // 2 - 1)
        if len(part) < room:
            kept[place] = part
            room -= len(part) + 1
    return [kept[place] for place in sorted(kept)]


def _both_ends(text: str, width: int) -> str:
    half = (width - 1) // 2
    return text if len(text) <= width else f"{text[:half]} {text[-half:]}"


def belongs_elsewhere(memory: StoredMemory, project: str | None, prompt: str) -> bool:
    """Whether it is another project's routine, which the prompt does not ask for by name."""
    if not project or memory.project in (None, project) or memory.pinned:
        return False
    # A prompt that only asks for a chore, such as "run the tests", is about this repository whatever the memory says.
    if not is_routine(memory) and (_particular(prompt) or not _ROUTINE.search(prompt)):
        return False
    names = [str(memory.project), *(it.mention for it in memory.entities if it.type not in ("technology", "file"))]
    if any(_particular(name) and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", prompt, re.I) for name in names):
        return False
    return len(_particular(prompt) & _particular(f"{memory.title or ''} {memory.text}")) < SHARED_WORDS


def is_routine(memory: StoredMemory) -> bool:
    """A sentence names the chore and the way to do it; or a heading names the chore, and its text a way."""
    text = memory.text
    for (start, end), code, _, _ in reversed(fences(text)):
        text = f"{text[:start]}{_BLOCK}{text[slice(*code)]}{text[end:]}"
    said = sentences(text)
    if _ROUTINE.search(" ".join(memory.headings[-1:] or [memory.title or ""])):
        return any(map(_WAY.search, said))
    # A command often stands below the line that introduces it.
    joined = (f"{it} {after}" if it.endswith(":") else it for it, after in zip(said, [*said[1:], ""], strict=False))
    return any(_ROUTINE.search(it) and _WAY.search(it) for it in joined)


def _particular(text: str) -> set[str]:
    return {word for word in telling_words(text) - _GENERAL if not _ROUTINE.fullmatch(word)}
