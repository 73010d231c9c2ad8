"""The limits on how hard one named token may use the server. The owner has none."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from clew.model.access import Caller
from clew.model.errors import TooManyRequests

BURST_SECONDS = 20
"""A token that has been quiet may use this many seconds' worth of its requests at once."""
LONG_REQUESTS = 4


class Throttle:
    """Used from the event loop only, so it needs no lock."""

    def __init__(self, requests_per_minute: int) -> None:
        self._per_minute = requests_per_minute
        self._paid_until: dict[str, float] = {}
        self._long: Counter[str] = Counter()

    def admit(self, caller: Caller) -> None:
        if caller.owner or not self._per_minute:
            return
        now = time.monotonic()
        paid_until = max(self._paid_until.get(caller.user, now), now)
        if (early := paid_until - now - BURST_SECONDS) > 0:
            raise TooManyRequests(
                f"A token may send {self._per_minute:,} requests a minute. Nothing was done. "
                "Slow down, send memories in batches, or ask the owner to raise server.token_requests_per_minute.",
                math.ceil(early),
            )
        self._paid_until[caller.user] = paid_until + 60 / self._per_minute

    @contextmanager
    def long_request(self, caller: Caller) -> Iterator[None]:
        """So that one token's exports cannot take every place from the others'."""
        if not caller.owner and self._long[caller.user] >= LONG_REQUESTS:
            raise TooManyRequests(
                f"A token may run {LONG_REQUESTS} exports or other long requests at once. Let one finish first."
            )
        self._long[caller.user] += 1
        try:
            yield
        finally:
            self._long[caller.user] -= 1
