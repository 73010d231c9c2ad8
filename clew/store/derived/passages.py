"""The pieces of a memory that are embedded."""

import hashlib
import re
from collections.abc import Iterator

from clew.store.record.memories import Columns, MemoryRecord

# A passage's point is `row * PER_ROW + its number`.
PER_ROW = 4096
BODY = ("text", "why", "impact", "details")
HEADING_CHARACTERS = 300
OPENING_CHARACTERS = 1100
SHORTEST_WINDOW, LONGEST_WINDOW = 50, 450
MOST_WINDOWS = 1_500
_WINDOW_END = re.compile(r"[.!?]\s|[。！？\n]")
"""Not the sentence splitter: a change to this would have every store embed its long memories again."""
_MACHINE_LINE = re.compile(
    r"""^[^\w\n]{0,12}+(?: at[ ][\w$.<>/]++[ ]?\( | File[ ]".*",[ ]line | \d++[ ]++0x[0-9a-f]{4} | \d++[ ]more$
    | \d{2,4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d | \d\d:\d\d:\d\d[.,]\d
    | (?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR)\] ).*+""",
    re.MULTILINE | re.VERBOSE,
)
"""A frame of a stack trace, or a line of a log."""


def heading(memory: MemoryRecord) -> str:
    """The title and heading trail, which say what each passage is about."""
    title = memory.files[:1] if memory.code else [memory.title]
    return " > ".join(dict.fromkeys(filter(None, [*title, *memory.headings])))[:HEADING_CHARACTERS]


def body(memory: MemoryRecord) -> str:
    return "\n".join(filter(None, memory.columns(BODY).values()))


def passages(memory: MemoryRecord) -> list[str]:
    return _passages(heading(memory), body(memory))


def of_unsaved(note: Columns) -> list[str]:
    """The passages that a note will have."""
    return _passages((note["title"] or "")[:HEADING_CHARACTERS], "\n".join(filter(None, map(note.get, BODY))))


def _passages(lead: str, text: str) -> list[str]:
    return [f"{lead}. {window}" if lead else window for window in windows(text)][:PER_ROW]


def windows(text: str) -> Iterator[str]:
    """The opening, as much as a small model reads; then sentence by sentence, so that a late one is not drowned.

    Past the opening, a pasted log or stack trace is left to keywords. Its hundreds of lines mean little to the model.
    """
    start, shortest = 0, max(SHORTEST_WINDOW, len(text.encode()) // MOST_WINDOWS)
    spoken = _MACHINE_LINE.sub(lambda line: " " * len(line[0]), text) if len(text) > LONGEST_WINDOW else text
    while start < len(text):
        width = max(LONGEST_WINDOW, 2 * shortest) if start else OPENING_CHARACTERS
        sample = text[start : start + width]
        # Bytes track tokens better than characters do, outside the Latin script.
        density = len(sample) / len(sample.encode())
        end = start + int(width * density)
        if start or end < len(text):
            earliest = start + int(shortest * density) if start else end // 2
            breaks = [match.end() for match in _WINDOW_END.finditer(text, earliest, end)]
            if breaks:
                end = breaks[0 if start else -1]
            elif end < len(text):
                end = text.rfind(" ", (start + end) // 2, end) + 1 or end
        if (window := text[start:end].strip()) and (not start or spoken[start:end].strip()):
            yield window
        start = end


def digest(passage: str) -> bytes:
    return hashlib.blake2b(passage.encode(), digest_size=16).digest()
