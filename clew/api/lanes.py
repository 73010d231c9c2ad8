"""Bounded queues in front of the engine. Each kind of work has its own threads, so that none starves another."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from clew.api.problems import Busy
from clew.encoders.transformer import CORES
from clew.engine.registry import Operation
from clew.llm.embedder import REMOTE
from clew.model.settings import Settings

T = TypeVar("T")
LONG_OPERATIONS = ("reindex", "doctor", "eval", "export_graph", "purge", "redact")
BULK_OPERATIONS = ("remember_many", "import", "save_document")
MAY_ASK_MODEL = ("search", "hook")
TURN_SECONDS = 0.25


class Lane:
    """Used from the event loop only, so its count needs no lock."""

    def __init__(self, name: str, threads: int, capacity: int, turns: int | None = None) -> None:
        """With `turns`, only so many requests compute at once. One that takes long gives up its turn and runs on."""
        self.name, self.capacity, self.admitted = name, capacity, 0
        self._threads = ThreadPoolExecutor(threads, f"clew-{name}")
        self._turns = asyncio.Semaphore(turns) if turns else None

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.admitted >= self.capacity:
            raise Busy(f"The server's {self.name} queue is full. Nothing was done; try again in a second.")
        self.admitted += 1
        try:
            yield
        finally:
            self.admitted -= 1

    async def run(self, work: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        if self._turns is None:
            return await loop.run_in_executor(self._threads, work)
        async with self._turns:
            result = loop.run_in_executor(self._threads, work)
            with suppress(TimeoutError):
                return await asyncio.wait_for(asyncio.shield(result), TURN_SECONDS)
        return await result


class Lanes:
    def __init__(self, settings: Settings) -> None:
        # More searches at once than there are cores get no more done. They only fight over the GIL, and a save,
        # which must win it thousands of times, falls behind. Searches that wait for another host need no turns.
        waiting = settings.embedding.model.startswith(REMOTE) or settings.qdrant.url
        self.read = Lane("read", threads=16, capacity=256, turns=None if waiting else CORES + 1)
        # Most of these wait for one run of the indexing, and the more that share it, the less each costs.
        self.write = Lane("write", threads=32, capacity=64)
        self.bulk = Lane("bulk", threads=4, capacity=64)
        self.model = Lane("model", threads=32, capacity=128)
        self.long = Lane("long", threads=16, capacity=32)
        # Apart, so that no number of exports keeps the owner from a backup or a repair.
        self.upkeep = Lane("upkeep", threads=4, capacity=16)

    def __iter__(self) -> Iterator[Lane]:
        return iter((self.read, self.write, self.bulk, self.model, self.long, self.upkeep))

    def of(self, operation: Operation) -> Lane:
        if operation.name == "answer":
            return self.model
        if operation.streams or operation.name in LONG_OPERATIONS:
            return self.upkeep if operation.access == "owner" else self.long
        if operation.name in BULK_OPERATIONS:
            return self.bulk
        return self.write if operation.access == "write" else self.read

    def of_request(self, operation: Operation, fields: Mapping[str, Any], settings: Settings) -> Lane:
        """A search that waits for a language model must not hold a thread that plain searches need."""
        if operation.name not in MAY_ASK_MODEL or not settings.llm.model:
            return self.of(operation)
        if operation.name == "hook":
            return self.model if fields.get("route_by") == "auto" else self.read
        defaults = fields.get("defaults")
        sources = (fields, defaults if isinstance(defaults, dict) else {}, dict(settings.search))
        route, synthesize = (next(it[n] for it in sources if it.get(n) is not None) for n in ("route", "synthesize"))
        return self.model if synthesize or (route and fields.get("route_by") != "rules") else self.read
