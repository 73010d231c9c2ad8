"""Keeping old contents of this process's memory out of the graph's file.

The graph holds only numbers. But Kùzu writes some pages whole without clearing them first, so whatever text had been
in that memory, even a purged one, would reach the disk. glibc can hand out cleared memory; elsewhere this does nothing.
"""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

M_PERTURB = -6
ZEROS = 0xFF
"""New memory is filled with this byte's complement."""

_mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
_lock = threading.Lock()
_blocks = 0


@contextmanager
def blank_memory() -> Iterator[None]:
    """It slows every thread a little, so it is only for the calls that write the file."""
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
