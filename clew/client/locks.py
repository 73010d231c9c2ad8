"""The two locks on a store's folder. The system frees both when their holder dies."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from clew.client.address import ADDRESS_FILE, Address, read_address
from clew.model.errors import Conflict
from clew.store.private_files import make_home, writing_to

OWNER_LOCK = "daemon.lock"
"""Held for as long as a process has the store open."""
START_LOCK = "start.lock"
"""Held by the one client that is starting or stopping the daemon."""


def try_lock(home: Path, name: str, seconds: float = 0) -> BaseFileLock | None:
    make_home(home)
    lock = FileLock(home / name, mode=0o600, thread_local=False)
    with writing_to(home):
        try:
            lock.acquire(timeout=seconds, poll_interval=0.02)
        except Timeout:
            return None
    return lock


def is_owned(home: Path) -> bool:
    if not home.is_dir():
        return False
    lock = try_lock(home, OWNER_LOCK)
    if lock:
        lock.release()
    return lock is None


def take_ownership(home: Path) -> BaseFileLock:
    """Become the store's one process. The short wait outlasts a client's `is_owned`."""
    lock = try_lock(home, OWNER_LOCK, seconds=1)
    if lock is None:
        raise in_use(home, read_address(home))
    with writing_to(home):
        (home / ADDRESS_FILE).unlink(missing_ok=True)
    return lock


def in_use(home: Path, address: Address | None) -> Conflict:
    if address is None:
        return Conflict(f"Another process is opening or closing the store in {home}. Try again in a moment.")
    if address.mode == "embedded":
        return Conflict(
            f"Process {address.pid} has the store in {home} open with embedded=True, which shuts others out. "
            "Close it there, or open it without embedded=True so that it can be shared."
        )
    return Conflict(
        f"The store in {home} is being served at {address.url} by process {address.pid}. "
        "Use it through that server, or end it with `clew stop`."
    )
