"""Reading what a model wrote, which is seldom quite what was asked for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic_core import from_json

Message = dict[str, str]

THOUGHT_OPEN, THOUGHT_CLOSE = "<think>", "</think>"
THOUGHT_TAG = re.compile(f"{THOUGHT_OPEN}|{THOUGHT_CLOSE}")
DELIBERATION = re.compile(
    r"\s*(?:ok(?:ay)?,|alright|hmm|so,|first,? I|let(?: me|['’]s)|(?:we|I) (?:need|have) to|the (?:user|question) "
    r"|thinking)",
    re.I,
)
OBJECTS_TRIED = 20


def object_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON schema of an object with exactly these fields, which is the form that providers enforce."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def without_thoughts(pieces: Iterable[str]) -> Iterator[str]:
    """Drop `<think>...</think>`, also when a tag is split between pieces or never closed.

    A `</think>` that closes nothing is yielded as a piece of its own.
    """
    held, thinking = "", False
    for piece in pieces:
        held += piece
        while tag := THOUGHT_TAG.search(held):
            if not thinking:
                yield from filter(None, [held[: tag.start()], tag[0] if tag[0] == THOUGHT_CLOSE else ""])
            held, thinking = held[tag.end() :], tag[0] == THOUGHT_OPEN
        tail = held[held.rfind("<") :]
        begun = tail if THOUGHT_OPEN.startswith(tail) or THOUGHT_CLOSE.startswith(tail) else ""
        if (ready := held.removesuffix(begun)) and not thinking:
            yield ready
        held = begun
    if held and not thinking:
        yield held


def spoken(reply: str, *, within_thought: bool = False) -> str:
    """A whole reply without its reasoning. Some chat templates open the thought, so that only its end is there."""
    return "".join(without_thoughts([THOUGHT_OPEN * within_thought, reply])).rpartition(THOUGHT_CLOSE)[2].strip()


def deliberates(opening: str) -> bool:
    """Whether a reply opens as reasoning does."""
    return DELIBERATION.match(opening) is not None


def objects(reply: str) -> Iterator[dict[str, Any]]:
    """The JSON objects in a reply, outermost first. Of one that was cut off, the values that are whole."""
    text = spoken(reply)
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
