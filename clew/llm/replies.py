"""What comes back from a model: a reply, seldom quite what was asked for, or a failure and what to do about it.

No failure's message repeats what a provider, litellm or an agent said, since any of them may quote the key.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from clew.model.errors import Unavailable

Message = dict[str, str]

THOUGHT_OPEN, THOUGHT_CLOSE = "<think>", "</think>"
THOUGHT_TAG = re.compile(f"{THOUGHT_OPEN}|{THOUGHT_CLOSE}")
DELIBERATION = re.compile(
    r"\s*(?:ok(?:ay)?,|alright|hmm|so,|first,? I|let(?: me|['’]s)|(?:we|I) (?:need|have) to|the (?:user|question) "
    r"|thinking)",
    re.I,
)
OBJECTS_TRIED = 20


def about(instructions: str, quoted: Mapping[str, Any]) -> list[Message]:
    """Users' text goes as JSON in a message of its own, so that it stays data."""
    return [
        {"role": "system", "content": instructions},
        {"role": "user", "content": json.dumps(quoted, ensure_ascii=False)},
    ]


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


def listed(reply: str, field: str) -> Iterator[list[Any]]:
    """The lists under this field. An empty one counts only if it was closed: a reply cut off early reads as one too."""
    for items in (fields.get(field) for fields in objects(reply)):
        if isinstance(items, list) and (items or re.search(rf'"{field}"\s*:\s*\[\s*\]', reply)):
            yield items


def phrase(value: object, longest: int) -> str:
    """A string on one line, or nothing if it is no string or too long to be what was asked for."""
    text = " ".join(value.split()) if isinstance(value, str) else ""
    return text if len(text) <= longest and text.isprintable() and text.lower() not in ("none", "null") else ""


def phrases(value: object, most: int, longest: int) -> tuple[str, ...]:
    found = (phrase(item, longest) for item in (value if isinstance(value, list) else [value]))
    return tuple(dict.fromkeys(filter(None, found)))[:most]


OVERLOADED = 529
PROBLEMS = {
    400: "refused the request. Check {0}.model, which is written provider/name, and the size of its context",
    401: "refused the key. Check {0}.api_key or the provider's own variable",
    402: "has used up its quota or credit. Check the plan, limits and billing of the account behind {0}.api_key",
    403: "refused access. Check that {0}.api_key may use this model",
    404: "is not known to its server. Check {0}.model and {0}.api_base",
    429: "is rate-limited. Try again later",
    OVERLOADED: "is overloaded. Try again later",
}
# OpenAI reports a spent account as 429, and Anthropic as 400. Gemini has the same words for a limit by the minute,
# and tells them apart only by the quota's name.
SPENT = re.compile(
    r"insufficient[_ ](?:quota|balance|credits)|credit[_ ]balance|billing_(?:error|hard_limit|not_active)"
    r"|usage[_ ]limit|spend(?:ing)?[_ ]limit|RequestsPerDay|TokensPerDay"
    r"|^(?!.*(?:RESOURCE_EXHAUSTED|gemini|vertex)).*exceeded your current quota",
    re.I | re.S,
)
FILTERED = "was stopped by its provider's content filter. Reword the question, or use another model"
TOO_LONG = "ran past the length allowed for an answer. Try a narrower question"
THOUGHT_TOO_LONG = (
    "spent all its tokens on reasoning and wrote nothing. Set llm.reasoning_effort to low or none, or use another model"
)


class ProviderFailure(Unavailable):
    def __init__(self, message: str, http_status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.http_status = http_status
        self.retry_after = retry_after


@dataclass(frozen=True)
class Callee:
    """A model, as the errors name it."""

    section: str
    """The settings that configure it."""
    model: str
    timeout: float

    def failure(self, problem: str, http_status: int | None = None, retry_after: float = 0.0) -> ProviderFailure:
        return ProviderFailure(f"The model {self.model} {problem}.", http_status, retry_after)

    def late(self) -> ProviderFailure:
        advice = "Raise llm.timeout or use a faster model" if self.section == "llm" else "Check its server"
        return self.failure(f"did not finish within {self.timeout:g} s. {advice}")

    def explained(self, error: Exception) -> ProviderFailure:
        if isinstance(error, ProviderFailure):
            return error
        status = status_of(error)
        if status == 408:
            return self.late()
        if type(error).__name__ == "ContentPolicyViolationError":
            return self.failure(FILTERED)
        problem = PROBLEMS.get(status or 0, "failed or cannot be reached. Check its server, {0}.api_base and the key")
        return self.failure(problem.format(self.section), status, _retry_after(error))


def status_of(error: Exception) -> int | None:
    """The HTTP status that says best what happened: 402 for any spent account, 529 for any overload."""
    # litellm turns Anthropic's 529 into a 500, and keeps the provider's own status beside it.
    status = getattr(error, "litellm_provider_origin_status", None) or getattr(error, "status_code", None)
    said = f"{error} {getattr(error, 'body', '')}"
    if status in (400, 403, 429) and SPENT.search(said):
        return 402
    if status == OVERLOADED or (status and status >= 500 and re.search(r"overloaded|Error code: 529", said, re.I)):
        return OVERLOADED
    return status


def _retry_after(error: Exception) -> float:
    headers = getattr(error, "litellm_response_headers", None) or {}
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', str(error))  # Gemini sends no header.
    try:
        return float(headers.get("retry-after") or (in_body[1] if in_body else 0))
    except ValueError:  # It may be a date, and then our own pauses serve.
        return 0.0
