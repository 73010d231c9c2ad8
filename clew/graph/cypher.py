"""What both graphs need of Kùzu or Ladybug: opening it, loading tables, writing statements and clearing memory.

Numbers are written into the statements, because Kùzu leaks memory for each statement that has parameters.
"""

import csv
import ctypes
import importlib
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clew.model.errors import StorageFailure, Unavailable

# A statement for each edge costs less than a COPY up to here. UNWIND would scan a table for each edge.
COPY_EDGES = 200
FILE_BYTES = 1 << 35
ENGINES = ("kuzu", "ladybug")


def engine_named(engine: str) -> Any:
    if loaded := [other for other in ENGINES if other != engine and other in sys.modules]:
        # Their native modules register the same types, and the second import crashes the process.
        raise Unavailable(f"{engine} cannot run in a process that has loaded {loaded[0]}. Start a new process.")
    try:
        return importlib.import_module(engine)
    except ImportError:
        raise Unavailable(
            f"graph.engine is {engine!r}, which is not installed. Install clew[{engine}], or change the setting."
        ) from None


def open_database(engine: Any, path: Path | str = ":memory:", buffer: int = FILE_BYTES) -> Any:
    # Without both sizes the engine reserves terabytes of address space.
    return engine.Database(path, buffer_pool_size=buffer, max_db_size=FILE_BYTES, max_num_threads=1)


def copy(connection: Any, table: str, lines: Iterable[Sequence[int]], folder: Path) -> None:
    path = folder / "load.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(lines)
    if path.stat().st_size:
        quoted = path.as_posix().replace("\\", "\\\\").replace("'", "\\'")
        with blank_memory():
            connection.execute(f"COPY {table} FROM '{quoted}' (header = false, auto_detect = false)")
    path.unlink()


def match(node: str, pattern: str, order: str, keys: Sequence[int], condition: str = "") -> str:
    """One key uses the primary index. For several, the hint keeps the planner from scanning every edge."""
    also = condition and f" AND {condition}"
    if len(keys) == 1:
        return f"MATCH {pattern} WHERE {node}.id = {keys[0]:d}{also}"
    return f"MATCH {pattern} WHERE {node}.id IN {numbers(keys)}{also} HINT {order}"


def numbers(values: Iterable[int]) -> str:
    return str([int(value) for value in values])


def transact(connection: Any, statements: list[str]) -> None:
    for statement in ("BEGIN TRANSACTION", *statements):
        connection.execute(statement).close()
    with blank_memory():  # a commit may write a checkpoint
        connection.execute("COMMIT").close()


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, OSError) as error:
        raise StorageFailure(
            f"The graph failed: {str(error).rstrip('.')}. Check the disk, then run `clew reindex`."
        ) from error


M_PERTURB = -6
ZEROS = 0xFF
"""New memory is filled with this byte's complement."""

_mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
ON_DISK = bool(_mallopt and _mallopt(M_PERTURB, 0))
"""Where memory cannot be handed out cleared, the graph has no file, and is loaded at each start."""
_lock = threading.Lock()
_blocks = 0


@contextmanager
def blank_memory() -> Iterator[None]:
    """Keeps old contents of this process's memory out of the graph's file.

    Kùzu writes some pages whole without clearing them first, so whatever text had been in that memory, even a purged
    one, would reach the disk. glibc can hand out cleared memory.
    It slows every thread a little, so it is only for the calls that write the file.
    """
    _count(1)
    try:
        yield
    finally:
        _count(-1)


def _count(step: int) -> None:
    global _blocks
    with _lock:
        _blocks += step
        if _mallopt:
            _mallopt(M_PERTURB, ZEROS if _blocks else 0)
