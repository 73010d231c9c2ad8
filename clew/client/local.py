"""Finding the daemon of a local store. This is all that a warm call needs; starting one is in lifecycle.py."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from clew.client.address import ADDRESS_FILE, Address, read_address, stamp, variable_marks
from clew.client.connection import Connection, greet
from clew.client.upgrades import is_outdated
from clew.model.config_toml import CONFIG_FILE
from clew.model.errors import Unavailable

START_SECONDS = 120.0
GREETING_SECONDS = 2.0
QUIET_SECONDS = 5.0


class LocalDaemon:
    def __init__(
        self,
        home: Path,
        *,
        start: bool = True,
        start_timeout: float = START_SECONDS,
        on_notice: Callable[[str], None] | None = None,
    ) -> None:
        """Without `start`, a daemon is neither started nor replaced. One that misses `start_timeout` starts anyway."""
        self.home = home
        self._start, self._start_timeout, self._on_notice = start, start_timeout, on_notice
        self._told: set[str] = set()

    def connect(self) -> Connection:
        deadline = time.monotonic() + self._start_timeout
        connection = self._reach(deadline)
        if connection:
            return connection
        if not self._start:
            raise Unavailable(f"No daemon answers for the store in {self.home}. `clew status` starts one.")
        from clew.client.lifecycle import ensure_running

        patience = time.monotonic() + QUIET_SECONDS

        def reach() -> Connection | None:
            if time.monotonic() > patience and sys.stderr and sys.stderr.isatty():
                self._tell(
                    "Waiting for the daemon to start. After a crash or an upgrade it first rebuilds its indexes."
                )
            return self._reach(deadline)

        return ensure_running(self.home, reach, deadline)

    def revision(self) -> object:
        return stamp(self.home / ADDRESS_FILE), stamp(self.home / CONFIG_FILE)

    def _reach(self, deadline: float) -> Connection | None:
        address = read_address(self.home)
        if address is None or not address.url or (self._start and is_outdated(self.home, address)):
            return None
        greeted = greet(address, max(0.05, min(GREETING_SECONDS, deadline - time.monotonic())))
        if greeted is None:
            return None
        connection, health = greeted
        for notice in (*health.get("notices", ()), *_unseen_variables(address)):
            self._tell(notice)
        return connection

    def _tell(self, notice: str) -> None:
        if self._on_notice and notice not in self._told:
            self._told.add(notice)
            self._on_notice(notice)


def _unseen_variables(address: Address) -> list[str]:
    """A client's environment never replaces a daemon, so the user has to be told that it changed nothing."""
    names = sorted(name for name, mark in variable_marks().items() if mark not in address.variables)
    if not names:
        return []
    return [
        f"{', '.join(names)}: not in effect, since the daemon was started with other settings. "
        "Run `clew stop` and try again, or use `clew config set`."
    ]
