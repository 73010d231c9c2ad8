"""One authenticated HTTP connection, and the two kinds of place that it can lead to."""

import http.client
import json
import os
import select
import time
from typing import Any, Protocol
from urllib.parse import urlsplit

from clew.client.address import Address
from clew.model.errors import InvalidInput, Unavailable

CONNECT_SECONDS = 10
REUSE_SECONDS = 4
"""Below the shortest keep-alive in common use, so that a write is not sent just as a proxy hangs up."""
NETWORK_ERRORS = (OSError, http.client.HTTPException)


class Connection:
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        self.url, self.token, self.prefix = url, token, parts.path.rstrip("/")
        self.revision: object = None
        self.used_at = time.monotonic()
        self.http = kind(parts.hostname or "", parts.port or kind.default_port, timeout=timeout)
        # A silent reconnection would skip the challenge, and might reach another program.
        self.http.auto_open = 0
        self.http.connect()

    def is_reusable(self) -> bool:
        """An idle socket is readable only when the server has closed it."""
        if self.http.sock is None or time.monotonic() - self.used_at > REUSE_SECONDS:
            return False
        if not hasattr(select, "poll"):
            return not select.select([self.http.sock], [], [], 0)[0]
        watch = select.poll()
        watch.register(self.http.sock, select.POLLIN)
        return not watch.poll(0)

    def close(self) -> None:
        self.http.close()


class Endpoint(Protocol):
    def connect(self) -> Connection: ...

    def revision(self) -> object:
        """A connection is reused only while this stays the same."""


class RemoteServer:
    """A server named by the `url` setting."""

    def __init__(self, url: str, token: str | None, timeout: float | None = None) -> None:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
        except ValueError:
            valid = False
        if not valid:
            raise InvalidInput("The url setting is not a server's address. Write it as https://clew.example.com.")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidInput("The token setting holds characters that no token has. Copy it again.")
        self.url, self.token, self.timeout = url, token, timeout or CONNECT_SECONDS

    def connect(self) -> Connection:
        try:
            return Connection(self.url, self.token, self.timeout)
        except (*NETWORK_ERRORS, UnicodeError) as error:
            raise self.unreachable(error) from None

    def unreachable(self, error: Exception) -> Unavailable:
        return Unavailable(
            f"Cannot reach the server at {self.url}: {error}. Check that it runs, "
            "or unset the url setting (CLEW_URL) to use the local store."
        )

    def revision(self) -> None:
        return None


def greet(address: Address, timeout: float) -> tuple[Connection, dict[str, Any]] | None:
    """A connection and the daemon's health, if the listener proves that it wrote `address`.

    After a crash any program may have the port, so the token travels only on a connection that passed.
    """
    challenge = os.urandom(16).hex()
    connection = None
    try:
        connection = Connection(address.url, address.token, timeout)
        connection.http.request("GET", f"/healthz?challenge={challenge}")
        health = json.loads(connection.http.getresponse().read(4096))
        if isinstance(health, dict) and health.get("proof") == address.proof(challenge):
            return connection, health
    except (*NETWORK_ERRORS, ValueError, RecursionError):
        pass  # nobody there, or not Clew: the same as no daemon
    if connection:
        connection.close()
    return None
