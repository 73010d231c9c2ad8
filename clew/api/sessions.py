"""Browser sessions, and the one-time codes that start them.

With SQLite they live in memory, so a restart ends them. Replicas share theirs through PostgreSQL.
"""

import hmac
import secrets
import time

from clew.store.record.tokens import token_digest
from clew.store.sessions import SessionRecord, SessionTable

CSRF_HEADER = "X-Clew-CSRF"
LINK_SECONDS = 5 * 60
SESSION_SECONDS = 7 * 24 * 3600
PER_TOKEN = 50


class Sessions:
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
