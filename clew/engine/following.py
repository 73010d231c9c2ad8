"""Keeping a replica's indexes up with what all replicas write, and carrying a purge to each."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from clew.engine.indexer import Indexer
from clew.model.errors import ClewError
from clew.store.activity import ActivityLog

if TYPE_CHECKING:  # the postgres extra may not be installed
    from clew.store.postgres.replica import Replica
    from clew.store.postgres.roll import Mark

POLL_SECONDS = 0.25
REPORT_SECONDS = 30.0
PURGE_SECONDS = 30.0
"""How long a purge waits for the other replicas that are running."""
NAMED = 5
BYTES_STAY = (
    "PostgreSQL may still have the deleted text in its free space, its write-ahead log and its backups. "
    "Run VACUUM FULL there to clear the first."
)

log = logging.getLogger(__name__)


class Follower:
    def __init__(self, replica: "Replica", indexer: Indexer, activity: ActivityLog) -> None:
        self.replica, self._indexer, self._activity = replica, indexer, activity
        self._indexed: Mark | None = None
        self._wiping = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="clew-following", daemon=True)
        self._thread.start()

    def catch_up(self) -> None:
        """Return once every write that any replica has acknowledged can be found here."""
        if self.replica.head() != self._indexed:
            self.index()

    def index(self) -> list[str]:
        mark = self.replica.follow()
        notices = self._indexer.index()
        self._indexed = mark
        return notices

    def purge(self, wipe_shared: Callable[[], None]) -> list[str]:
        """Returns notices. `wipe_shared` runs once the others have written the queries that they were holding."""
        with self._wiping:
            purge = self.replica.announce_purge()
            self.index()
            notices = self._wipe()
        deadline = time.monotonic() + PURGE_SECONDS
        while True:
            behind = [other for other in self.replica.replicas() if other.wiped < purge]
            if not any(other.running for other in behind) or time.monotonic() > deadline:
                break
            time.sleep(POLL_SECONDS / 2)
        wipe_shared()
        self.replica.vacuum()
        if behind:
            names = ", ".join(other.name for other in behind[:NAMED]) + (", ..." if behind[NAMED:] else "")
            notices.append(
                f"These replicas are busy or stopped, and have not wiped their folders yet: {names}. "
                "Each does so as soon as it runs. Delete the folder of one that will not run again."
            )
        return [*notices, BYTES_STAY]

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _wipe(self) -> list[str]:
        if (purge := self.replica.purge) <= self.replica.wiped:
            return []
        self.index()
        self._activity.flush()
        notices = self._indexer.purge()
        self.replica.note_wiped(purge)
        self.replica.report()
        return notices

    def _run(self) -> None:
        """Without this, a replica that nobody asks would fall behind, and its next request would wait."""
        reported, pause, said = time.monotonic(), POLL_SECONDS, ""
        while not self._closing.wait(pause):
            try:
                self.catch_up()
                with self._wiping:
                    self._wipe()
                if time.monotonic() > reported + REPORT_SECONDS:
                    reported = time.monotonic()
                    self.replica.report()
                    self.replica.prune()
                pause, said = POLL_SECONDS, ""
            except ClewError as error:
                if str(error) != said:
                    log.warning("This replica cannot follow the others. %s", error)
                pause, said = 4 * POLL_SECONDS, str(error)
            except Exception:  # it must go on, or a purge would never arrive
                log.exception("Following the change log failed")
                pause = REPORT_SECONDS
