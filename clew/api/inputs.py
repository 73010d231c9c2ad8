"""From an HTTP request to an operation's fields, refusing what is past a limit before it costs much."""

import asyncio
import json
from functools import cache
from itertools import accumulate
from typing import Any, NoReturn

from pydantic import BaseModel
from starlette.datastructures import QueryParams
from starlette.requests import Request

from clew.model import limits
from clew.model.errors import InvalidInput, LimitExceeded

JSON_VALUES = 1_000_000
"""Parsed, a small value takes twenty times its bytes, so the body's size alone does not bound memory."""
BODY_SECONDS = 300
STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in STEPS)


async def read_body(request: Request) -> bytes:
    too_large = LimitExceeded(f"A request body holds {limits.BODY_BYTES >> 20} MB at most. Send it in smaller parts.")
    if int(request.headers.get("content-length", 0)) > limits.BODY_BYTES:
        raise too_large
    blocks, size = [], 0
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for block in request.stream():
                size += len(block)
                if size > limits.BODY_BYTES:
                    raise too_large
                blocks.append(block)
    except TimeoutError:
        raise InvalidInput(f"The body did not arrive within {BODY_SECONDS} seconds. Send it again.") from None
    return b"".join(blocks)


def body_fields(body: bytes) -> dict[str, Any]:
    if not body:
        return {}
    _check_shape(body)
    try:
        fields = json.loads(body.decode("utf-8-sig"), parse_constant=_refuse_constant)
    except ValueError as error:
        raise InvalidInput(f"The body is not JSON in UTF-8: {error}.") from None
    if not isinstance(fields, dict):
        raise InvalidInput('The body must be a JSON object, such as {"query": "who mails buyers?"}.')
    return fields


def query_fields(query: QueryParams, model: type[BaseModel]) -> dict[str, Any]:
    """A list repeats its key. A key with no value is the empty list, or for any other field the same as unset."""
    fields: dict[str, Any] = {}
    for key in query:
        values = [value for value in query.getlist(key) if value]
        if key in _list_fields(model):
            fields[key] = values
        elif len(values) > 1:
            raise InvalidInput(f"{key}: it takes one value, and was given {len(values)}")
        elif values or key not in model.model_fields:
            fields[key] = values[0] if values else ""
    return fields


@cache
def _list_fields(model: type[BaseModel]) -> set[str]:
    properties = model.model_json_schema().get("properties", {})
    return {
        name
        for name, schema in properties.items()
        if any(choice.get("type") == "array" for choice in schema.get("anyOf", [schema]))
    }


def _check_shape(body: bytes) -> None:
    """Count and measure without parsing, in time linear in the body."""
    too_many = LimitExceeded(f"A request holds {JSON_VALUES:,} JSON values at most. Send it in smaller parts.")
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * JSON_VALUES:
        raise too_many
    structure = b"".join(unescaped.split(b'"')[::2])
    brackets = structure.translate(None, NOT_BRACKETS)
    if max(accumulate(map(STEPS.__getitem__, brackets[: 2 * JSON_VALUES])), default=0) > limits.JSON_DEPTH:
        raise LimitExceeded(f"JSON may nest {limits.JSON_DEPTH} levels at most. Flatten it.")
    if structure.count(b",") > JSON_VALUES or len(brackets) > 2 * JSON_VALUES:
        raise too_many


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
