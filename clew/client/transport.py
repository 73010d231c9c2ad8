"""What carries an operation to a store: plain JSON in, plain JSON out, Clew's errors on failure."""

import json
import os
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import islice
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote, urlencode

from clew.model import limits
from clew.model.errors import ClewError, InvalidInput, LimitExceeded, TooManyRequests, Unavailable, from_code
from clew.model.operations import EVENTS, KEY_HEADER, KEYED, OPERATIONS, QUERY_METHODS
from clew.version import __version__

Json = dict[str, Any]
Call = Callable[[str, Json], Json]
"""Runs an operation by name."""


class Transport(Protocol):
    def call(self, name: str, payload: Json) -> Json: ...

    def fetch(self, name: str, payload: Json) -> Any:
        """Like `call`, but it may skip the JSON and give the response's own model."""

    def stream(self, name: str, payload: Json) -> Iterator[Json]:
        """The items of an operation that answers bit by bit."""

    def download(self, name: str, payload: Json) -> Iterator[bytes]:
        """The blocks of an operation that answers with a file."""

    def close(self) -> None: ...


CLIENT_HEADER, VERSION_HEADER = "X-Clew-Client", "X-Clew-Version"
BUSY_SECONDS = 30.0
REUSE_SECONDS = 4
"""Below the shortest keep-alive in common use, so that a write is not sent just as a proxy hangs up."""
ATTEMPTS = 3
PROBLEM_BLOCKS = 16
Tell = Callable[[str], None]


class Broken(Exception):
    """A connection failed. Unless `sent`, the server has not seen the request."""

    def __init__(self, url: str, cause: BaseException, sent: bool) -> None:
        self.url, self.cause, self.sent = url, cause, sent


class Reply(NamedTuple):
    status: int
    headers: Any
    blocks: Iterator[bytes]
    """Raises if the body is cut short."""


class Exchange:
    """One request, and whether to send it again. Of the writes that may have landed, only a save with a key is."""

    def __init__(self, name: str, payload: Json, client: str, timeout: float | None, tell: Tell) -> None:
        self.method, self.target, self.body = encode_request(name, payload)
        self.timeout, self._client, self._tell = timeout, client, tell
        self._is_read = self.method == "GET" or OPERATIONS[name].access == "read"
        self._key = os.urandom(16).hex() if name in KEYED else None
        self._named_key = payload.get("idempotency_key") or self._key
        self._in_doubt = False
        self._patience = time.monotonic() + min(BUSY_SECONDS, timeout or BUSY_SECONDS)
        self._failures = self._status = 0
        self._pause = self._mismatch = ""

    def headers(self, token: str) -> dict[str, str]:
        headers = {CLIENT_HEADER: self._client, "Content-Type": "application/json"}
        headers |= {KEY_HEADER: self._key} if self._key else {}
        return headers | {"Authorization": f"Bearer {token}"} if token else headers

    def accepts(self, status: int, headers: Any) -> bool:
        self._status, self._pause, self._mismatch = status, headers.get("Retry-After", ""), ""
        if (theirs := headers.get(VERSION_HEADER, "0.2 or earlier")) != __version__:
            self._mismatch = f"The server runs Clew {theirs}, and this client {__version__}. Upgrade the older one."
            if status == 200:
                self._tell(self._mismatch)
        return status == 200

    def after_failure(self, failure: Broken) -> None:
        """Raises unless the request should be sent again."""
        self._failures += 1
        given_up = self._status == 200 or self._failures == ATTEMPTS or isinstance(failure.cause, TimeoutError)
        self._in_doubt |= failure.sent and not self._is_read
        if given_up or (self._in_doubt and not self._key):
            cause = f"The server at {failure.url} stopped answering ({failure.cause})."
            raise Unavailable(cause if self._in_doubt else f"{cause} Try again.") from None

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """However a later attempt fails, an earlier one may have landed."""
        try:
            yield
        except Unavailable as error:
            if not self._in_doubt:
                raise
            step = (
                f"repeat it with the idempotency key {self._named_key}" if self._key else "check before you repeat it"
            )
            raise Unavailable(f"{error} The change may have been made; {step}.") from None

    def after_refusal(self, body: bytes) -> int:
        """The seconds to wait, or it raises. Clew sends Retry-After only with a request that it has not begun."""
        # Another version may lack the route or a field.
        refusal = _refusal(self._status, body, self._mismatch if self._status in (404, 405, 422) else "")
        unbegun = isinstance(refusal, Unavailable | TooManyRequests) and self._status in (429, 503)
        if not (unbegun and self._pause.isdecimal()) or time.monotonic() + int(self._pause) > self._patience:
            raise refusal
        return int(self._pause)


class Server(Protocol):
    """The local daemon or a remote server. It keeps its connections alive, and is safe to share between threads."""

    def send(self, exchange: Exchange) -> AbstractContextManager[Reply]:
        """Raises `Broken` when the connection fails."""

    def close(self) -> None: ...


class HttpTransport:
    def __init__(self, server: Server, client: str, timeout: float | None, tell: Tell) -> None:
        """`timeout` bounds each wait for the server. None waits, since a large import takes as long as it takes."""
        self.server = server
        self._client, self._timeout, self._tell = client, timeout, tell

    def exchange(self, name: str, payload: Json) -> Exchange:
        return Exchange(name, payload, self._client, self._timeout, self._tell)

    def call(self, name: str, payload: Json) -> Json:
        return decoded(b"".join(self.download(name, payload)))

    fetch = call

    def stream(self, name: str, payload: Json) -> Iterator[Json]:
        items = StreamReader(name)
        with closing(self.download(name, payload)) as blocks:
            for block in blocks:
                yield from items.read(block)
        yield from items.read(b"\n")

    def download(self, name: str, payload: Json) -> Generator[bytes, None, None]:
        exchange = self.exchange(name, payload)
        with exchange.explaining():
            yield from self._attempts(exchange)

    def _attempts(self, exchange: Exchange) -> Iterator[bytes]:
        while True:
            try:
                with self.server.send(exchange) as reply:
                    if exchange.accepts(reply.status, reply.headers):
                        yield from reply.blocks
                        return
                    problem = b"".join(islice(reply.blocks, PROBLEM_BLOCKS))
            except Broken as failure:
                exchange.after_failure(failure)
            else:
                time.sleep(exchange.after_refusal(problem))

    def close(self) -> None:
        self.server.close()


class StreamReader:
    """Turns the blocks of an operation's JSON Lines or server-sent events into their items."""

    def __init__(self, name: str) -> None:
        self._events = OPERATIONS[name].stream == EVENTS
        self._rest, self._failed = b"", False

    def read(self, block: bytes) -> Iterator[Json]:
        *lines, self._rest = (self._rest + block).split(b"\n")
        for line in filter(None, lines):
            self._failed = self._failed or line == b"event: error"
            if not self._events:
                yield decoded(line)
            elif line.startswith(b"data:"):
                if self._failed:
                    raise _refusal(500, line[5:])
                yield decoded(line[5:])


def encode_request(name: str, payload: Json) -> tuple[str, str, bytes | None]:
    """The method, target and body of an operation's request."""
    method, template = OPERATIONS[name].route.split()
    fields = dict(payload)
    path = "/".join(_segment(part[1:-1], fields) if part.startswith("{") else part for part in template.split("/"))
    if method in QUERY_METHODS:
        pairs = [(key, text) for key, value in fields.items() for text in _query_values(value)]
        return method, f"{path}?{urlencode(pairs, errors='replace')}" if pairs else path, None
    # A lone surrogate becomes its JSON escape, which the server refuses by name.
    body = json.dumps(fields, ensure_ascii=False, default=_plain).encode(errors="backslashreplace")
    if len(body) > limits.BODY_BYTES:
        raise LimitExceeded(f"A request holds {limits.BODY_BYTES >> 20} MB at most. Send it in smaller parts.")
    return method, path, body


def _segment(field: str, fields: Json) -> str:
    value = fields.pop(field, None)
    if value is None or value == "":
        raise InvalidInput(f"{field}: it is empty; give one")
    return quote(str(value), safe="", errors="replace")


def _query_values(value: object) -> list[str]:
    """`kinds=` is the empty list, which matches nothing, where no `kinds` at all would match everything."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [json.dumps(value, default=_plain)]
    if isinstance(value, list | tuple | set | frozenset):
        return [str(item) for item in value] or [""]
    return [str(value).lower() if isinstance(value, bool) else str(value)]


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise InvalidInput(f"A {type(value).__name__} cannot be sent. Use text, numbers, dates and lists.")


def decoded(body: bytes) -> Json:
    try:
        found: Json = json.loads(body)
    except ValueError:
        raise Unavailable("The server's reply is not JSON. Check that the url setting names a Clew server.") from None
    return found


def _refusal(status: int, body: bytes, remark: str = "") -> ClewError:
    try:
        problem = json.loads(body)
        return from_code(problem["code"], f"{problem['detail']} {remark}".strip())
    except (ValueError, KeyError, TypeError):
        return ClewError(f"The server answered {status}, and not as Clew does. Check the url setting and any proxy.")
