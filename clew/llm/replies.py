"""Reading what a model wrote, which is seldom quite what was asked for."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import from_json

THOUGHT_OPEN, THOUGHT_CLOSE = "<think>", "</think>"
OBJECTS_TRIED = 20


def without_thoughts(pieces: Iterable[str]) -> Iterator[str]:
    """Drop `<think>...</think>`, also when a tag is split between pieces or never closed."""
    held, thinking = "", False
    for piece in pieces:
        held += piece
        while True:
            tag = THOUGHT_CLOSE if thinking else THOUGHT_OPEN
            before, found, after = held.partition(tag)
            if not found:
                begun = next((size for size in range(len(tag) - 1, 0, -1) if held.endswith(tag[:size])), 0)
                before, after = held[: len(held) - begun], held[len(held) - begun :]
            if before and not thinking:
                yield before
            held = after
            if not found:
                break
            thinking = not thinking
    if held and not thinking:
        yield held


def objects(reply: str) -> Iterator[dict[str, Any]]:
    """The JSON objects in a reply, outermost first. Of one that was cut off, the values that are whole."""
    # Some chat templates open the thought themselves, so that only its end is in the reply.
    text = "".join(without_thoughts([reply])).rpartition(THOUGHT_CLOSE)[2]
    for start in [found.start() for found in re.finditer(r"\{", text)][:OBJECTS_TRIED]:
        try:
            yield from_json(text[start:].encode(errors="replace"), allow_partial=True, allow_inf_nan=False)
        except ValueError:
            continue


def phrase(value: object, longest: int) -> str:
    """A string on one line, or nothing if it is no string or too long to be what was asked for."""
    text = " ".join(value.split()) if isinstance(value, str) else ""
    return text if len(text) <= longest and text.isprintable() and text.lower() not in ("none", "null") else ""


def phrases(value: object, most: int, longest: int) -> tuple[str, ...]:
    found = (phrase(item, longest) for item in (value if isinstance(value, list) else [value]))
    return tuple(dict.fromkeys(filter(None, found)))[:most]
