"""What one running server's routes share: sessions, token limits and metrics. It is `request.app.state.service`."""

import asyncio
import hmac
import math
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from clew.api.lanes import Lanes
from clew.client.address import Address
from clew.engine.engine import Engine
from clew.model.access import Caller
from clew.model.errors import TooManyRequests
from clew.store.record.tokens import token_digest
from clew.store.sessions import SessionRecord, SessionTable

CSRF_HEADER = "X-Clew-CSRF"
LINK_SECONDS = 5 * 60
SESSION_SECONDS = 7 * 24 * 3600
PER_TOKEN = 50
BURST_SECONDS = 20
"""A token that has been quiet may use this many seconds' worth of its requests at once."""
LONG_REQUESTS = 4
BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
T = TypeVar("T")


class Sessions:
    """Browser sessions, or their one-time codes. A restart ends them, unless replicas share them in PostgreSQL."""

    def __init__(self, table: SessionTable, purpose: str, seconds: int) -> None:
        self._table, self._purpose, self.seconds = table, purpose, seconds

    def start(self, token: str, namespace: str | None) -> tuple[str, SessionRecord]:
        """`token` is a digest. Returns the session's key too."""
        now, key = _now(), secrets.token_urlsafe()
        session = SessionRecord(token, namespace, secrets.token_urlsafe(), now + self.seconds * 1_000_000)
        self._table.add(self._purpose, token_digest(key), session, now, PER_TOKEN)
        return key, session

    def find(self, key: str) -> SessionRecord | None:
        return self._table.find(self._purpose, token_digest(key), _now())

    def end(self, key: str) -> SessionRecord | None:
        return self._table.take(self._purpose, token_digest(key), _now())


def is_proved(session: SessionRecord, csrf: str) -> bool:
    return hmac.compare_digest(csrf.encode(errors="replace"), session.csrf.encode())


def _now() -> int:
    return int(time.time() * 1_000_000)


class Throttle:
    """How hard one named token may use the server. Used from the event loop only, so it needs no lock."""

    def __init__(self, requests_per_minute: int) -> None:
        self._per_minute = requests_per_minute
        self._paid_until: dict[str, float] = {}
        self._long = defaultdict[str, int](int)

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


class Metrics:
    """For Prometheus. No label holds anything that a user wrote, not even a namespace."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter("clew_requests", "Requests", ["operation", "client", "status"], registry=registry)
        self._seconds = Histogram("clew_request_seconds", "Latency", ["operation"], buckets=BUCKETS, registry=registry)
        self._queued = Gauge("clew_queued_requests", "Requests waiting or running", ["lane"], registry=registry)
        self._lag = Gauge("clew_index_lag", "Changes that an index has yet to take in", ["index"], registry=registry)
        ProcessCollector(registry=registry)

    def observe(self, operation: str, client: str, status: int, seconds: float) -> None:
        self._requests.labels(operation, client, status).inc()
        self._seconds.labels(operation).observe(seconds)

    def render(self, lanes: Lanes, lag: dict[str, int]) -> bytes:
        for lane in lanes:
            self._queued.labels(lane.name).set(lane.admitted)
        for index, count in lag.items():
            self._lag.labels(index).set(count)
        return generate_latest(self._registry)


@dataclass
class Service:
    engine: Engine
    address: Address
    stop: Callable[[], None]
    public: bool = False
    """It listens on more than loopback."""
    metrics: Metrics = field(default_factory=Metrics)
    stopping: bool = False
    in_flight: int = 0
    used_at: float = field(default_factory=time.monotonic)

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(self.engine.workspace.settings)

    def __post_init__(self) -> None:
        table = self.engine.workspace.database.session_table()
        self.sessions, self.links = Sessions(table, "session", SESSION_SECONDS), Sessions(table, "link", LINK_SECONDS)

    async def look_up(self, work: Callable[[], T]) -> T:
        """For tokens and sessions. SQLite answers sooner than a thread would start, but a network may take long."""
        return await asyncio.to_thread(work) if self.engine.workspace.follower else work()

    @cached_property
    def throttle(self) -> Throttle:
        return Throttle(self.engine.workspace.settings.server.token_requests_per_minute)

    @property
    def cookie_name(self) -> str:
        """Cookies ignore ports, so two stores on one host would overwrite each other's. Replicas are one."""
        if self.engine.workspace.follower:
            return f"clew_session_{token_digest(self.engine.workspace.database.store_id)[:8]}"
        return f"clew_session_{self.address.url.rpartition(':')[2]}"

    def idle_seconds(self) -> float:
        return 0.0 if self.in_flight else time.monotonic() - self.used_at
