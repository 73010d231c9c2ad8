"""Which process owns a store: the locks, and starting, replacing and stopping its daemon when many clients try at once.

The system frees both locks when their holder dies.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from clew.client.address import (
    ADDRESS_FILE,
    LOG_FILE,
    NETWORK_ERRORS,
    Address,
    Connection,
    daemon_value,
    greet,
    is_outdated,
    read_address,
)
from clew.client.profile import is_client_variable
from clew.model.errors import ClewError, Conflict, Unavailable, from_code
from clew.model.operations import OPERATIONS
from clew.store.files import make_home, writing_to

OWNER_LOCK = "daemon.lock"
"""Held for as long as a process has the store open."""
START_LOCK = "start.lock"
"""Held by the one client that is starting or stopping the daemon."""
POLL_SECONDS = 0.03
ASKING_SECONDS = 2.0
STOP_SECONDS = 90.0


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


def ensure_running(home: Path, reach: Callable[[], Connection | None], deadline: float) -> Connection:
    """The client that holds the start lock does the work; the others only watch for its result."""
    lock = child = None
    try:
        while True:
            lock = lock or try_lock(home, START_LOCK)
            if lock and child is None:
                child = _advance(home)
            if connection := reach():
                return connection
            if child and child.poll() is not None:
                failure = _failure(home, child)
                child = None
                if not isinstance(failure, Conflict):  # a conflict means that another daemon won
                    raise failure
            if time.monotonic() > deadline:
                raise _late(home)
            time.sleep(POLL_SECONDS)
    finally:
        if lock:
            lock.release()
        if child:
            # Reaped here, so that a long-lived client collects no zombies.
            threading.Thread(target=child.communicate, daemon=True).start()


def stop_daemon(home: Path, seconds: float = STOP_SECONDS) -> bool:
    """Return once it has exited. False if none was running."""
    deadline = time.monotonic() + seconds
    stopping: Address | None = None
    was_running = False
    while is_owned(home):
        was_running = True
        address = read_address(home)
        if address and address.mode == "embedded":
            raise in_use(home, address)
        if stopping and address and address.secret != stopping.secret:
            break  # it has gone, and another client has already started the next
        if address and not stopping and _ask_to_stop(address):
            stopping = address
        if time.monotonic() > deadline:
            raise _late(home)
        time.sleep(POLL_SECONDS)
    return was_running


@contextmanager
def none_starting(home: Path) -> Iterator[None]:
    """Keep clients from starting a daemon until the block ends."""
    starting = try_lock(home, START_LOCK, STOP_SECONDS)
    try:
        yield
    finally:
        if starting:
            starting.release()


def take_over(home: Path) -> BaseFileLock:
    """Stop a daemon that was started on demand, and own the store in its place. Call it within `none_starting`."""
    address = read_address(home)
    if address and address.mode != "daemon" and is_owned(home):
        raise in_use(home, address)
    stop_daemon(home)
    return take_ownership(home)


@contextmanager
def held_alone(home: Path) -> Iterator[None]:
    with none_starting(home), ExitStack() as locks:
        locks.callback(take_over(home).release)
        yield


def _advance(home: Path) -> "subprocess.Popen[bytes] | None":
    """One step towards a current daemon. A process that is starting or stopping is waited for."""
    if not is_owned(home):
        return _spawn(home)
    address = read_address(home)
    if address and address.mode == "embedded":
        raise in_use(home, address)
    if address and is_outdated(home, address):
        _ask_to_stop(address)
    return None


def _ask_to_stop(address: Address) -> bool:
    greeted = greet(address, ASKING_SECONDS)
    if greeted:
        with closing(greeted[0]) as connection, suppress(*NETWORK_ERRORS):  # the caller asks again
            stop = OPERATIONS["stop"]
            connection.http.request(stop.method, stop.path, headers={"Authorization": f"Bearer {address.token}"})
            return connection.http.getresponse().status == 200
    return False


def _spawn(home: Path) -> "subprocess.Popen[bytes]":
    # The daemon serves every client, so the namespace or defaults of whoever came first must not stick to it.
    environment = {name: daemon_value(name) for name in os.environ if not is_client_variable(name)}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "clew.api.daemon", str(home)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,  # not a file: the cause of a failed start may be a full disk
        cwd=home,
        env=environment,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )


def _failure(home: Path, child: "subprocess.Popen[bytes]") -> ClewError:
    last = (child.communicate()[1].decode(errors="replace").strip().splitlines() or [""])[-1]
    try:
        problem = json.loads(last)
        return from_code(problem["code"], problem["detail"])
    except (ValueError, KeyError, TypeError):
        cause = last or f"it ended with status {child.returncode}"
        return Unavailable(f"The daemon could not start: {cause}. `clew serve` shows more, as may {home / LOG_FILE}.")


def _late(home: Path) -> Unavailable:
    address = read_address(home)
    if address and address.url and is_owned(home):
        return Unavailable(
            f"The daemon (process {address.pid}) does not answer. See {home / LOG_FILE}; if it is stuck, "
            "end that process and try again: nothing that it acknowledged is lost."
        )
    return Unavailable(f"The daemon is still starting or stopping. Try again in a moment, or see {home / LOG_FILE}.")
