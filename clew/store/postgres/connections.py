"""The pool of connections, and knowing soon when PostgreSQL is away and when it is back."""

import logging
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from clew.model.errors import DatabaseAway, InvalidInput, StorageFailure
from clew.store.postgres import failures

Connection = psycopg.Connection[Any]
MOST_CONNECTIONS = 12
WATCH_SECONDS = 0.2
SUSPICIOUS_SECONDS = 1.0
"""After a wait this long, a new connection is tried, to tell a slow statement from a silent server."""
DEFAULTS = {
    "connect_timeout": 3,
    "target_session_attrs": "read-write",
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
"""The address may set these otherwise."""
SESSION = """
SET search_path = clew;
SET default_transaction_isolation = 'read committed';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
-- A replica that hangs or is cut off must not keep its locks.
SET idle_in_transaction_session_timeout = '2min';
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
-- Each statement is written to go from index to index, in its own order. Planning one anew costs more than running
-- it, and a plan that was made while the tables were small must still serve when they are large.
SET plan_cache_mode = force_generic_plan; SET join_collapse_limit = 1; SET jit = off;
SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off;
"""

log = logging.getLogger(__name__)
logging.getLogger("psycopg").setLevel(logging.ERROR)  # it would log each retry, with the address


class ConnectionLost(DatabaseAway):
    """The server answers again, so what was only read can be asked for once more."""


class Connections:
    def __init__(self, url: str, name: str) -> None:
        """`name` is how PostgreSQL lists them. Raises DatabaseAway."""
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            raise InvalidInput(
                "PostgreSQL's address cannot be read. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with any @, / or % in the password as %40, %2F or %25."
            ) from None
        self._options: dict[str, Any] = DEFAULTS | given | {"application_name": name, "client_encoding": "UTF8"}
        self._lock = threading.Lock()
        self._pool: ConnectionPool[Connection] | None = None
        self._up = threading.Event()
        self._closing = threading.Event()
        self._waits: dict[object, float] = {}
        """Since when each connection has owed an answer, or each thread has waited for a connection."""
        self._lent: set[Connection] = set()
        self.outage = self._probe()
        """Why PostgreSQL is away."""
        if self.outage:
            raise DatabaseAway(self.outage)
        self._renew(None)
        self._watcher = threading.Thread(target=self._watch, name="clew-postgres", daemon=True)
        self._watcher.start()

    @contextmanager
    def borrowed(self) -> Iterator[Connection]:
        self._up.wait(2 * WATCH_SECONDS)
        pool, connection = self._take()
        self._lent.add(connection)
        try:
            yield connection
        except ConnectionLost:
            self._after_loss(pool)
            if self.outage:
                raise DatabaseAway(self.outage) from None
            raise
        finally:
            self._lent.discard(connection)
            pool.putconn(connection)

    @contextmanager
    def awaiting(self, connection: Connection) -> Iterator[None]:
        """Around each statement."""
        self._waits[connection] = time.monotonic()
        try:
            yield
        except psycopg.Error as error:
            if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                connection.close()  # after a failover, the address leads to the new primary
            if connection.closed:
                raise ConnectionLost(failures.LOST) from error
            raise failures.explained(error) or error from error
        finally:
            del self._waits[connection]

    def close(self) -> None:
        self._closing.set()
        with self._lock:
            pool, self._pool, self.outage = self._pool, None, "The store is closed. Open it again."
        _cut(self._lent.copy())  # a job that waits for its model still holds a lock
        if pool:
            pool.close()

    def _take(self) -> tuple[ConnectionPool[Connection], Connection]:
        thread = threading.get_ident()
        self._waits[thread] = time.monotonic()
        try:
            while pool := self._pool:
                with suppress(PoolClosed):  # it has been replaced meanwhile
                    return pool, pool.getconn()
            raise DatabaseAway(self.outage or failures.LOST)
        except PoolTimeout:
            raise DatabaseAway(self._probe() or "All connections to PostgreSQL are busy. Try again.") from None
        finally:
            del self._waits[thread]

    def _after_loss(self, pool: ConnectionPool[Connection]) -> None:
        """Its other connections are probably dead too."""
        if self._pool is pool:
            self._renew(pool, self._probe())

    def _renew(self, old: ConnectionPool[Connection] | None, problem: str | None = None) -> None:
        """Put a new pool in the place of `old`; or, with a `problem`, none."""
        with self._lock:
            if self._pool is not old or self._closing.is_set():
                return
            if bool(problem) != bool(self.outage):
                log.warning(problem or "PostgreSQL is back.")
            self.outage = problem
            self._pool = None if problem else self._new_pool()
            (self._up.clear if problem else self._up.set)()
        if old:
            threading.Thread(target=old.close, name="clew-postgres-closing", daemon=True).start()

    def _new_pool(self) -> ConnectionPool[Connection]:
        options = self._options | {"autocommit": True, "cursor_factory": psycopg.RawCursor, "prepare_threshold": 1}
        return ConnectionPool(
            kwargs=options, min_size=1, max_size=MOST_CONNECTIONS, configure=_configure, num_workers=1, open=True
        )

    def _probe(self) -> str | None:
        """Why a new connection fails."""
        try:
            with psycopg.connect(**self._options) as connection:
                if connection.info.parameter_status("server_encoding") != "UTF8":
                    raise StorageFailure("The database is not in UTF-8. Make one with `createdb -E UTF8 -T template0`.")
        except psycopg.Error as error:
            return failures.not_connected(error)
        return None

    def _watch(self) -> None:
        probed = 0.0
        while not self._closing.wait(WATCH_SECONDS):
            pool, now = self._pool, time.monotonic()
            waiting_since = max(min(self._waits.copy().values(), default=now), probed)
            if pool and now - waiting_since < SUSPICIOUS_SECONDS:
                continue
            try:
                problem = self._probe()
            except StorageFailure as error:
                problem = str(error)
            probed = time.monotonic()
            if not pool or problem not in (None, failures.FULL):
                self._renew(pool, problem)
            if problem == failures.SILENT:
                # A server that hangs leaves its connections open, and their statements would wait for ever.
                _cut(it for it in self._waits.copy() if isinstance(it, psycopg.Connection))


def _cut(connections: Iterable[Connection]) -> None:
    """Unlike closing one, this is safe while another thread uses it."""
    for connection in connections:
        with suppress(OSError, psycopg.Error), socket.socket(fileno=socket.dup(connection.fileno())) as line:
            line.shutdown(socket.SHUT_RDWR)


def _configure(connection: Connection) -> None:
    connection.execute(SESSION)
