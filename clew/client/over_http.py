"""The HTTP transport. It is thread-safe, keeps connections alive, and never repeats a write that may have landed."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPResponse
from urllib.parse import quote, urlencode

from clew.client.connection import NETWORK_ERRORS, Connection, Endpoint
from clew.client.transport import Json
from clew.model import limits
from clew.model.errors import ClewError, InvalidInput, LimitExceeded, TooManyRequests, Unavailable, from_code
from clew.model.routes import QUERY_METHODS, ROUTES

CLIENT_HEADER = "X-Clew-Client"
READS_BY_POST = ("search", "answer", "eval", "hook")
BUSY_SECONDS = 30.0
ATTEMPTS = 3
BLOCK_BYTES = 1 << 16


class HttpTransport:
    def __init__(self, endpoint: Endpoint, client: str, timeout: float | None = None) -> None:
        """`timeout` bounds each wait for the server. None waits, since a large import takes as long as it takes."""
        self.endpoint = endpoint
        self._client, self._timeout = client, timeout
        self._idle: list[Connection] = []
        self._process = os.getpid()

    def call(self, name: str, payload: Json) -> Json:
        with self._exchange(name, payload) as response:
            return _decoded(response.read())

    fetch = call

    def stream(self, name: str, payload: Json) -> Iterator[Json]:
        with self._exchange(name, payload) as response:
            if not response.getheader("Content-Type", "").startswith("text/event-stream"):
                yield from map(_decoded, _lines(response))
                return
            failed = False
            for line in _lines(response):
                failed = failed or line == b"event: error"
                if line.startswith(b"data:"):
                    if failed:
                        raise _refusal(500, line[5:])
                    yield _decoded(line[5:])

    def download(self, name: str, payload: Json) -> Iterator[bytes]:
        with self._exchange(name, payload) as response:
            yield from iter(lambda: response.read(BLOCK_BYTES), b"")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _exchange(self, name: str, payload: Json) -> Iterator[HTTPResponse]:
        connection, response = self._send(name, payload)
        try:
            yield response
        except BaseException as error:
            connection.close()
            if isinstance(error, NETWORK_ERRORS):
                raise _cut_off(name, connection, error) from None
            raise
        connection.used_at = time.monotonic()
        self._idle.append(connection)

    def _send(self, name: str, payload: Json) -> tuple[Connection, HTTPResponse]:
        method, target, body = encode_request(name, payload)
        patience = time.monotonic() + min(BUSY_SECONDS, self._timeout or BUSY_SECONDS)
        failures = 0
        while True:
            connection, sent = self._connection(), False
            try:
                connection.http.request(method, connection.prefix + target, body, self._headers(connection))
                sent = True
                response = connection.http.getresponse()
                if response.status == 200:
                    return connection, response
                refusal = _refusal(response.status, response.read(BLOCK_BYTES))
            except NETWORK_ERRORS as error:
                connection.close()
                failures += 1
                if failures == ATTEMPTS or isinstance(error, TimeoutError) or (sent and not _is_read(name)):
                    raise _cut_off(name, connection, error) from None
                continue
            connection.close()
            # Clew sends Retry-After only with a request that it has not begun.
            pause = response.getheader("Retry-After", "")
            unbegun = (
                isinstance(refusal, Unavailable | TooManyRequests)
                and response.status in (429, 503)
                and pause.isdecimal()
            )
            if not unbegun or time.monotonic() + int(pause) > patience:
                raise refusal
            time.sleep(int(pause))

    def _connection(self) -> Connection:
        if self._process != os.getpid():  # after a fork, the sockets are the parent's
            self._idle, self._process = [], os.getpid()
        revision = self.endpoint.revision()
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            if connection.revision == revision and connection.is_reusable():
                return connection
            connection.close()
        connection = self.endpoint.connect()
        connection.revision = revision
        if connection.http.sock:
            connection.http.sock.settimeout(self._timeout)
        return connection

    def _headers(self, connection: Connection) -> dict[str, str]:
        headers = {CLIENT_HEADER: self._client, "Content-Type": "application/json"}
        return headers | {"Authorization": f"Bearer {connection.token}"} if connection.token else headers


def encode_request(name: str, payload: Json) -> tuple[str, str, bytes | None]:
    """The method, target and body of an operation's request."""
    if name not in ROUTES:
        raise InvalidInput(f"There is no operation {name!r}. The operations are: {', '.join(ROUTES)}.")
    method, template = ROUTES[name]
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
    if isinstance(value, dict):
        return [json.dumps(value, default=_plain)]
    if isinstance(value, list | tuple | set | frozenset):
        return [str(item) for item in value] or [""]
    return [str(value).lower() if isinstance(value, bool) else str(value)]


def _plain(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise InvalidInput(f"A {type(value).__name__} cannot be sent. Use text, numbers, dates and lists.")


def _lines(response: HTTPResponse) -> Iterator[bytes]:
    """Lines as they arrive. `readline` would take a stream that was cut short for one that ended."""
    rest = b""
    while block := response.read1(BLOCK_BYTES):
        *lines, rest = (rest + block).split(b"\n")
        yield from filter(None, lines)
    if rest:
        yield rest


def _is_read(name: str) -> bool:
    return ROUTES[name][0] == "GET" or name in READS_BY_POST


def _decoded(body: bytes) -> Json:
    try:
        decoded: Json = json.loads(body)
    except ValueError:
        raise Unavailable("The server's reply is not JSON. Check that the url setting names a Clew server.") from None
    return decoded


def _refusal(status: int, body: bytes) -> ClewError:
    try:
        problem = json.loads(body)
        return from_code(problem["code"], problem["detail"])
    except (ValueError, KeyError, TypeError):
        return ClewError(f"The server answered {status}, and not as Clew does. Check the url setting and any proxy.")


def _cut_off(name: str, connection: Connection, error: BaseException) -> Unavailable:
    advice = "Try again." if _is_read(name) else "The change may have been made; check before you repeat it."
    return Unavailable(f"The server at {connection.url} stopped answering ({error}). {advice}")
