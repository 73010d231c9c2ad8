"""How `AsyncMemory` makes its calls. Its methods are generated from `Memory`'s, in async_memory.py."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from clew.client.memory import Memory
from clew.client.over_asyncio import AsyncHttpTransport
from clew.client.over_http import HttpTransport
from clew.client.transport import Json

R = TypeVar("R", bound=BaseModel)
T = TypeVar("T")


class AsyncBase:
    def __init__(self, blocking: Memory) -> None:
        """`blocking` does, in threads, what reads files on this machine, and all the work of an embedded store."""
        self._blocking, self._client = blocking, blocking.client
        carrier = blocking.client.transport
        self._transport = None
        if isinstance(carrier, HttpTransport):
            self._transport = AsyncHttpTransport(carrier.endpoint, carrier.client, carrier.timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Release the connections, or an embedded store. A daemon keeps running."""
        if self._transport:
            self._transport.close()
        await asyncio.to_thread(self._blocking.close)

    async def _call(self, operation: str, fields: Json) -> Json:
        if self._transport is None:
            return await asyncio.to_thread(self._client.call, operation, fields)
        return await self._transport.call(operation, self._client.completed(operation, fields))

    async def _typed(self, response: type[R], operation: str, /, **fields: Any) -> R:
        return response.model_validate(await self._call(operation, fields))

    def _stream(self, operation: str, fields: Json) -> AsyncIterator[Json]:
        if self._transport is None:
            return in_threads(self._client.stream(operation, fields))
        return self._transport.stream(operation, self._client.completed(operation, fields))


async def in_threads(items: Iterator[T]) -> AsyncIterator[T]:
    while found := await asyncio.to_thread(lambda: list(islice(items, 1))):
        yield found[0]
