"""Browser sessions, and the one-time codes that start them. They live in memory, so a restart ends them."""

import hmac
import secrets
import time
from dataclasses import dataclass, field

CSRF_HEADER = "X-Clew-CSRF"
LINK_SECONDS = 5 * 60
SESSION_SECONDS = 7 * 24 * 3600
PER_TOKEN = 50


@dataclass(frozen=True)
class Session:
    """It keeps the token and not its rights, so that each request finds out whether the token still holds."""

    token: str = field(repr=False)
    namespace: str | None
    """The active namespace of the client that asked for the link."""
    expires_at: float
    csrf: str = field(default_factory=secrets.token_urlsafe, repr=False)

    def is_proved_by(self, csrf: str) -> bool:
        return hmac.compare_digest(csrf.encode(errors="replace"), self.csrf.encode())


class Sessions:
    """Used from the event loop only, so it needs no lock."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds
        self._open: dict[str, Session] = {}

    def start(self, token: str, namespace: str | None) -> tuple[str, Session]:
        """Past its share, a token loses its own oldest, and never another's."""
        now, key = time.time(), secrets.token_urlsafe()
        own = [other for other, session in self._open.items() if session.token == token]
        for stale in [other for other, session in self._open.items() if session.expires_at <= now] + own[
            : 1 - PER_TOKEN
        ]:
            self._open.pop(stale, None)
        self._open[key] = Session(token, namespace, now + self.seconds)
        return key, self._open[key]

    def find(self, key: str) -> Session | None:
        session = self._open.get(key)
        return session if session and session.expires_at > time.time() else None

    def end(self, key: str) -> Session | None:
        session = self.find(key)
        self._open.pop(key, None)
        return session
