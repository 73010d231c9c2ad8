"""A store's database on a replica: the record in PostgreSQL, and the derived tables in a file that follows its log."""

import hashlib
import json
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from clew.model.errors import StorageFailure
from clew.model.limits import batches
from clew.store import upkeep
from clew.store.activity import ActivityLog
from clew.store.database import Database
from clew.store.files import folder_id
from clew.store.postgres import moving, schema
from clew.store.postgres.connections import Connections
from clew.store.postgres.roll import LogEntry, ReplicaRecord, Roll, connection_name, mark_in, open_index, replica_name
from clew.store.postgres.transactions import OnConnection, Postgres
from clew.store.sessions import SessionTable
from clew.store.sql import Sql
from clew.store.tables import Tables
from clew.store.writer import namespace_locks

ID_FILE = "replica.id"
STEP = 1_000
MOST_LOCKS = 32
"""PostgreSQL's table of locks is small, so a write to more namespaces takes the whole store."""
TURNSTILES = 4
"""Writes queue here by namespace, so that those that wait for one lock take one connection between them."""


class Replica(Database):
    def __init__(self, home: Path, url: str, served: Collection[str] = (), token_characters: int = 0) -> None:
        self.served = tuple(sorted(set(served))) or None
        self.id = replica_id(home)
        self._name = replica_name(home)
        self._steps = 0
        self._following = threading.Lock()
        self._turnstiles = [threading.Lock() for _ in range(TURNSTILES)]
        self._own = threading.local()
        self.connections = Connections(url, connection_name(self.id))
        self._postgres = Postgres(self.connections)
        self._roll = Roll(self._postgres)
        with ExitStack() as failed:
            failed.callback(self.connections.close)
            self.store_id = schema.prepare(self._postgres)
            identity = json.dumps([self.store_id, self.served, upkeep.VERSION])
            super().__init__(home, open_index(home, identity, self._roll), self._postgres, token_characters)
            failed.callback(self._file.close)
            self._take_up(identity)
            failed.pop_all()

    @contextmanager
    def reading(self, snapshot: bool = False) -> Iterator[Tables]:
        with self._file.reading(snapshot) as derived:
            if snapshot:
                with self._postgres.snapshot() as record:
                    yield Tables(record, derived)
            else:
                yield self._over(derived)

    @contextmanager
    def writing(self, namespaces: Collection[str] | None = None) -> Iterator[Tables]:
        outer: tuple[OnConnection, Tables] | None = getattr(self._own, "transaction", None)
        if outer:
            with outer[0].savepoint():
                yield outer[1]
            return
        turnstile = self._turnstiles[hash(min(namespaces or (), default="")) % TURNSTILES]
        locks = None if namespaces is None or len(namespaces) > MOST_LOCKS else namespace_locks(namespaces)
        with turnstile, self._file.reading() as derived, self._postgres.transaction(locks) as record:
            self._own.transaction = record, Tables(record, derived)
            try:
                yield self._own.transaction[1]
            finally:
                self._own.transaction = None

    def claim(self, names: Collection[str], seconds: float) -> AbstractContextManager[bool]:
        return self._postgres.claim(sorted(names)[:MOST_LOCKS], seconds)

    def confirm_claims(self) -> None:
        self._postgres.confirm_claims()

    def activity_log(self, home: Path) -> ActivityLog:
        return SharedActivityLog(home, self._postgres)

    def session_table(self) -> SessionTable:
        return SessionTable(self._postgres)

    def outage(self) -> str | None:
        return self.connections.outage

    def follow(self) -> int:
        """Bring the keywords, the facets and this replica's own log up to the head of the shared one.

        Returns a number that grows whenever there was something to take in.
        """
        if self._roll.head() == self.mark:
            return self._steps
        with self._following:
            while True:
                entries = self._roll.after(self.mark, STEP)
                if entries is None:
                    self._start_over()
                    continue
                if entries:
                    self._apply(entries)
                if len(entries) < STEP:
                    return self._steps

    def announce_purge(self) -> int:
        """Ask every replica to wipe its folder. Returns the number that `wiped` will reach on each."""
        with self.writing(()) as db:
            db.record_changes.log("purge", [0])
            return db.record_changes.head("purge")

    def note_wiped(self, purge: int) -> None:
        with self.indexing() as db:
            db.index_meta.set("wiped", purge)
        self.wiped = purge

    def report(self, needed: int | None = None) -> None:
        """Tell the others how far this replica is. With `needed`, the log is kept from there on too."""
        self._roll.report(self.id, self._name, min(self.mark.seq, needed or self.mark.seq), self.wiped)

    def report_copies(self, copies: Sequence[str]) -> None:
        """Tell the others which old copies of the store this folder has."""
        self._roll.report_copies(self.id, self.home, copies)

    def copies(self) -> list[str]:
        """Those that any folder has reported."""
        return self._roll.copies()

    def copy_id(self) -> bytes:
        """The same on replicas that serve the same namespaces, and another in a database restored from a dump."""
        query = "SELECT oid, CAST(to_regclass('memories') AS oid) FROM pg_database WHERE datname = current_database()"
        return json.dumps([self._postgres.one(query), self.served]).encode()

    def replicas(self) -> list[ReplicaRecord]:
        return self._roll.replicas()

    def prune(self) -> None:
        with self.claim(["pruning"], 0) as claimed:
            if claimed:
                with self._postgres.transaction() as sql:
                    Roll(sql).prune()

    def vacuum(self) -> None:
        """Free the deleted rows' space, and renew the planner's statistics, which quote rows."""
        self._postgres.script(f"VACUUM (ANALYZE) {', '.join(moving.TABLES)}, activity")
        # ANALYZE leaves those of an empty table as they were. They go when a column is given its type again.
        sampled = """SELECT attname FROM pg_stats JOIN pg_attribute USING (attname) WHERE schemaname = 'clew'
        AND tablename = ? AND attrelid = to_regclass(?) AND atttypid = to_regtype('text')"""
        for table in (it for it in moving.TABLES if not self._postgres.one(f"SELECT 1 FROM {it} LIMIT 1")):
            if columns := self._postgres.column(sampled, table, table):
                again = ", ".join(f'ALTER "{name}" TYPE text COLLATE "C"' for name in columns)
                with self._postgres.transaction(None) as sql:
                    sql.script(f"SET LOCAL lock_timeout = '2s'; ALTER TABLE {table} {again}")

    def server_version(self) -> str:
        return str(self._postgres.value("SHOW server_version")).split()[0]

    def copy_to(self, path: Path) -> None:
        moving.to_file(self._postgres, path)

    def close(self) -> None:
        super().close()
        self.connections.close()

    def _take_up(self, identity: str) -> None:
        """Go on from the folder's place in the log, or build the folder first."""
        with self.indexing() as db:
            if db.index_meta.get("identity") != identity:
                self._roll.report(self.id, self._name, 0, 0)  # so that the log is kept while it loads
                head = self._roll.head()
                upkeep.build(db, self.served)
                db.index_meta.set("corrections", max(db.corrections.numbers(), default=0))
                db.index_meta.set("wiped", head.seq)
                db.index_meta.set("identity", identity)
                db.index_meta.set("mark", json.dumps(head))
            self.mark = mark_in(db.index_meta)
            """The last entry of the shared log that has been applied."""
            self.wiped = int(db.index_meta.get("wiped"))
            """The last purge that has been carried out here."""
            self.purge = int(db.index_meta.get("purge", self.wiped))
            """The last that has been seen."""
        self.follow()
        self.revoke()
        self.report()

    def _describe(self, db: Tables, rows: Sequence[int]) -> None:
        db.embeddings.replace_passages(rows, db.memories.stored(rows).values())

    def _redraft(self, rows: Sequence[int]) -> None:
        with self.indexing() as db:
            upkeep.refresh(db, db.keywords.draft(), rows, db.memories.stored(rows, self.served))

    def _apply(self, entries: list[LogEntry]) -> None:
        def of(topic: str) -> list[int]:
            return list(dict.fromkeys(entry.row for entry in entries if entry.topic == topic))

        if of("format"):
            schema.stored_format(self._postgres)
        if of("revoked"):
            self.revoke()
        purge = max((entry.mark.seq for entry in entries if entry.topic == "purge"), default=self.purge)
        with self.indexing() as db:
            self._take_corrections(db, of("correction"))
            self._take_memories(db, of("memory"))
            db.index_meta.set("purge", purge)
            db.index_meta.set("mark", json.dumps(entries[-1].mark))
        self._steps += 1
        self.purge, self.mark = purge, entries[-1].mark

    def _start_over(self) -> None:
        """Without its place in the log, a running replica takes everything for changed, and a purge for missed."""
        if schema.prepare(self._postgres) != self.store_id:
            raise StorageFailure("The database now holds another store. Restart this replica, which will rebuild.")
        self.revoke()
        self.session_table().end_all()  # those that were signed out of may be back
        self.announce_purge()  # a collection that replicas share followed the other history too
        head = self._roll.head()
        with self.reading() as db:
            rows = sorted({*db.facets.rows(), *db.memories.rows(self.served)})
            highest = max(int(db.index_meta.get("corrections")), *db.corrections.numbers(), 0)
        for batch in batches(rows, STEP):
            with self.indexing() as db:
                self._take_memories(db, batch)
        with self.indexing() as db:
            self._take_corrections(db, range(1, highest + 1))
            db.index_meta.set("wiped", 0)
            db.index_meta.set("purge", head.seq)
            db.index_meta.set("mark", json.dumps(head))
        self._steps += 1
        self.purge, self.wiped, self.mark = head.seq, 0, head

    def _take_memories(self, db: Tables, rows: Sequence[int]) -> None:
        memories = db.memories.stored(rows, self.served)
        known = set(db.facets.load(rows)["row"].tolist())
        if rows := [row for row in rows if row in memories or row in known]:
            upkeep.refresh(db, db.keywords, rows, memories)
            db.vector_copies.remove(rows)
            self._note_change(rows)
            db.changes.log("memory", rows)

    def _take_corrections(self, db: Tables, numbers: Sequence[int]) -> None:
        if not numbers:
            return
        found = db.corrections.by_numbers(numbers) if self.served else []
        foreign = {it.number for it in found if it.namespace not in (self.served or ())}
        db.changes.log("correction", [number for number in numbers if number not in foreign])
        db.index_meta.set("corrections", max(int(db.index_meta.get("corrections")), *numbers))


class SharedActivityLog(ActivityLog):
    def __init__(self, home: Path, postgres: Postgres) -> None:
        self._postgres = postgres
        super().__init__(home)

    def _open(self) -> AbstractContextManager[Sql]:
        return self._postgres.apart()

    def _compact(self) -> None:
        """That is left to the purge's vacuum."""


def replica_id(home: Path) -> str:
    return hashlib.blake2b(folder_id(home / ID_FILE), digest_size=8).hexdigest()
