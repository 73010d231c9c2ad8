"""The interpreter's settings while a batch is being stored and indexed. Only the daemon has them changed."""

import ctypes
import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

TURN_SECONDS = 0.0003
_first = threading.Lock()
_allowed = threading.Event()


def allow_tuning() -> None:
    """For a process that does nothing but serve a store. A program that embeds Clew keeps its own settings."""
    _allowed.set()


def give_back_memory() -> None:
    """glibc keeps what a thread has freed, which after loading a large index is hundreds of megabytes."""
    if _allowed.is_set() and sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@contextmanager
def in_bulk() -> Iterator[None]:
    """No garbage collection, and short turns at the GIL.

    A batch makes many objects and no cycles, so collecting frees nothing. And the threads that embed or search need
    the GIL between their steps: beside busy Python code they would wait 5 ms for it, longer than a step takes.
    """
    if not _allowed.is_set() or not _first.acquire(blocking=False):
        yield
        return
    collecting, turn = gc.isenabled(), sys.getswitchinterval()
    gc.disable()
    sys.setswitchinterval(min(turn, TURN_SECONDS))
    try:
        yield
    finally:
        sys.setswitchinterval(turn)
        if collecting:
            gc.enable()
        _first.release()
