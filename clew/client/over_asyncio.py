"""The HTTP transport for asyncio. Like the blocking one, it never repeats a write that may have landed."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import h11

from clew.client import over_http
from clew.client.connection import REUSE_SECONDS, Endpoint, RemoteServer
from clew.client.transport import Json

NETWORK_ERRORS = (OSError, h11.ProtocolError)


class AsyncConnection:
    def __init__(
        self,
        url: str,
        token: str | None,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        timeout: float | None,
    ) -> None:
        self.url, self.token = url, token
        self.revision: object = None
        self._reader, self._writer = streams
        self._timeout = timeout
        self._http = h11.Connection(h11.CLIENT)
        self._used_at = time.monotonic()

    @classmethod
    async def to(cls, endpoint: Endpoint, timeout: float | None) -> "AsyncConnection":
        if isinstance(endpoint, RemoteServer):
            parts = urlsplit(endpoint.url)
            secure = parts.scheme == "https"
            try:
                async with asyncio.timeout(endpoint.timeout):
                    streams = await asyncio.open_connection(
                        parts.hostname, parts.port or (443 if secure else 80), ssl=secure
                    )
            except (OSError, UnicodeError) as error:
                raise endpoint.unreachable(error) from None
            return cls(endpoint.url, endpoint.token, streams, timeout)
        # Starting a daemon takes file locks, so a thread does it, and hands over the socket that passed the challenge.
        proved = await asyncio.to_thread(endpoint.connect)
        return cls(proved.url, proved.token, await asyncio.open_connection(sock=proved.http.sock), timeout)

    async def send(self, method: str, target: str, body: bytes, headers: dict[str, str]) -> None:
        parts = urlsplit(self.url)
        framing = {"Host": parts.netloc.encode("idna").decode(), "Content-Length": str(len(body))}
        request = h11.Request(
            method=method, target=parts.path.rstrip("/") + target, headers=[*(framing | headers).items()]
        )
        self._writer.writelines(self._http.send(it) or b"" for it in (request, h11.Data(body), h11.EndOfMessage()))
        await asyncio.wait_for(self._writer.drain(), self._timeout)

    async def response(self) -> tuple[int, dict[str, str]]:
        """The status, and the headers by their names in lower case."""
        while not isinstance(event := await self._next(), h11.Response):
            pass
        return event.status_code, {name.decode(): value.decode("latin-1") for name, value in event.headers}

    async def blocks(self) -> AsyncIterator[bytes]:
        """Raises if the body is cut short."""
        while isinstance(event := await self._next(), h11.Data):
            yield bytes(event.data)
        if self._http.our_state is self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
        self._used_at = time.monotonic()

    async def body(self) -> bytes:
        return b"".join([block async for block in self.blocks()])

    def is_reusable(self) -> bool:
        fresh = time.monotonic() - self._used_at < REUSE_SECONDS
        return fresh and self._http.our_state is h11.IDLE and not (self._reader.at_eof() or self._writer.is_closing())

    def close(self) -> None:
        self._writer.transport.abort()

    async def _next(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await asyncio.wait_for(self._reader.read(over_http.BLOCK_BYTES), self._timeout))
        return event


class AsyncHttpTransport:
    """For one event loop. Calls that overlap each take a connection of their own."""

    def __init__(self, endpoint: Endpoint, client: str, timeout: float | None) -> None:
        self._endpoint, self._client, self._timeout = endpoint, client, timeout
        self._idle: list[AsyncConnection] = []

    async def call(self, name: str, payload: Json) -> Json:
        async with self._exchange(name, payload) as (connection, _):
            return over_http.decoded(await connection.body())

    async def stream(self, name: str, payload: Json) -> AsyncIterator[Json]:
        async with self._exchange(name, payload) as (connection, headers):
            items = over_http.StreamReader(headers.get("content-type", ""))
            async for block in connection.blocks():
                for item in items.read(block):
                    yield item
            for item in items.read(b"\n"):
                yield item

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @asynccontextmanager
    async def _exchange(self, name: str, payload: Json) -> AsyncIterator[tuple[AsyncConnection, dict[str, str]]]:
        connection, headers = await self._send(name, payload)
        try:
            yield connection, headers
        except BaseException as error:
            connection.close()
            if isinstance(error, NETWORK_ERRORS):
                raise over_http.cut_off(name, connection.url, error) from None
            raise
        self._idle.append(connection)

    async def _send(self, name: str, payload: Json) -> tuple[AsyncConnection, dict[str, str]]:
        method, target, body = over_http.encode_request(name, payload)
        attempts = over_http.Attempts(name, self._timeout)
        while True:
            connection, sent = await self._connection(), False
            try:
                await connection.send(method, target, body or b"", over_http.headers_of(self._client, connection.token))
                sent = True
                status, headers = await connection.response()
                if status == 200:
                    return connection, headers
                problem = await connection.body()
            except BaseException as error:  # also a cancellation, after which the connection is of no use
                connection.close()
                if not isinstance(error, NETWORK_ERRORS):
                    raise
                attempts.after_failure(error, connection.url, sent)
                continue
            connection.close()
            await asyncio.sleep(attempts.after_refusal(status, problem, headers.get("retry-after", "")))

    async def _connection(self) -> AsyncConnection:
        revision = self._endpoint.revision()
        while self._idle:
            if (connection := self._idle.pop()).revision == revision and connection.is_reusable():
                return connection
            connection.close()
        connection = await AsyncConnection.to(self._endpoint, self._timeout)
        connection.revision = revision
        return connection
