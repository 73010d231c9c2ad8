"""Bounded queues in front of the engine. Each kind of work has its own threads, so that none starves another."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from clew.api.problems import Busy
from clew.engine.registry import Operation

T = TypeVar("T")
LONG_OPERATIONS = ("reindex", "doctor", "eval", "export_graph")


class Lane:
    """Used from the event loop only, so its count needs no lock."""

    def __init__(self, name: str, threads: int, capacity: int) -> None:
        self.name, self.capacity, self.admitted = name, capacity, 0
        self._threads = ThreadPoolExecutor(threads, f"clew-{name}")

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
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)


class Lanes:
    def __init__(self) -> None:
        self.read = Lane("read", threads=16, capacity=256)
        self.write = Lane("write", threads=4, capacity=64)
        self.long = Lane("long", threads=16, capacity=32)

    def __iter__(self) -> Iterator[Lane]:
        return iter((self.read, self.write, self.long))

    def of(self, operation: Operation) -> Lane:
        if operation.streams or operation.name in LONG_OPERATIONS:
            return self.long
        return self.write if operation.access == "write" else self.read
