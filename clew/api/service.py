"""What one running server's routes share. They find it as `request.app.state.service`."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from clew.api.lanes import Lanes
from clew.api.metrics import Metrics
from clew.api.sessions import LINK_SECONDS, SESSION_SECONDS, Sessions
from clew.api.throttle import Throttle
from clew.client.address import Address
from clew.engine.engine import Engine
from clew.store.record.tokens import token_digest

T = TypeVar("T")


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
