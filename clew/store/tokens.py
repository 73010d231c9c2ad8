"""Named tokens. Only a digest is kept; a token is 256 random bits, so it needs no slow hash."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from sqlite3 import Row

from clew.model.access import Caller
from clew.model.moments import now_micros
from clew.store.record import Connection


def new_token() -> str:
    return f"clew_{secrets.token_hex(32)}"


def add(db: Connection, name: str, read: Iterable[str], write: Iterable[str]) -> str | None:
    """The new token, or None if the name is taken."""
    token = new_token()
    values = (name, _digest(token), json.dumps(sorted(set(read))), json.dumps(sorted(set(write))), now_micros())
    return token if db.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?)", values).rowcount else None


def remove(db: Connection, name: str) -> None:
    db.execute("DELETE FROM tokens WHERE name = ?", (name,))


def grants(db: Connection) -> dict[str, Row]:
    return {row["name"]: row for row in db.execute("SELECT name, read, write, created_at FROM tokens ORDER BY name")}


def holder(db: Connection, token: str, client: str) -> Caller | None:
    found = db.execute("SELECT name, read, write FROM tokens WHERE digest = ?", (_digest(token),)).fetchone()
    if found is None:
        return None
    return Caller(found["name"], client, frozenset(json.loads(found["read"])), frozenset(json.loads(found["write"])))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
