"""Work that many threads ask for at once, and that one run does for them all."""

import threading
from collections.abc import Callable


class Rounds:
    """A caller returns as soon as a run that began after its call has ended, whoever ran it.

    Behind a plain lock it would also wait for the runs of later callers, and then for its own.
    """

    def __init__(self, work: Callable[[], list[str]]) -> None:
        self._work = work
        self._changed = threading.Condition()
        self._running = False
        self._begun = self._ended = 0
        self._notices: list[str] = []

    def join(self) -> list[str]:
        """That run's notices. A failure is raised to the caller who ran it, and the next one tries again."""
        with self._changed:
            wanted = self._begun + 1
            self._changed.wait_for(lambda: self._ended >= wanted or not self._running)
            if self._ended >= wanted:
                return list(self._notices)
            self._running, self._begun = True, self._begun + 1
        notices = None
        try:
            notices = self._work()
            return list(notices)
        finally:
            with self._changed:
                if notices is not None:
                    self._ended, self._notices = self._begun, notices
                self._running = False
                self._changed.notify_all()
