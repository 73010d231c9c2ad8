"""The one set of operations. Every surface finds them here and only translates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import getdoc
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel

from clew.model.access import Caller

Access = Literal["read", "write", "owner"]
Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operation:
    name: str
    access: Access
    """`owner` is enforced before the handler runs. Handlers check namespaces themselves."""
    description: str
    request: type[BaseModel]
    response: Any
    """The type of the response or, for a stream, of each of its items."""
    streams: bool
    handler: Callable[..., Any]


@dataclass(frozen=True)
class Call:
    """A finished operation. For a stream, `response` is its last item."""

    operation: str
    caller: Caller
    request: BaseModel
    response: Any
    error: Exception | None
    took_ms: float


OPERATIONS: dict[str, Operation] = {}
IN_BLOCKS: dict[str, Callable[..., Iterator[bytes]]] = {}


def operation(name: str, access: Access) -> Callable[[Handler], Handler]:
    """Register `handler(workspace, caller, request)`. One that returns an Iterator is a stream."""

    def register(handler: Handler) -> Handler:
        hints = get_type_hints(handler)
        streams = get_origin(hints["return"]) is Iterator
        response = get_args(hints["return"])[0] if streams else hints["return"]
        OPERATIONS[name] = Operation(name, access, getdoc(handler) or "", hints["request"], response, streams, handler)
        return handler

    return register


def in_blocks(name: str) -> Callable[[Handler], Handler]:
    """Register a second handler for an operation whose response may be huge. It yields the JSON in blocks."""

    def register(handler: Handler) -> Handler:
        IN_BLOCKS[name] = handler
        return handler

    return register
