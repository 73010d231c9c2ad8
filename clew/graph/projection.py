"""The mentions and relations, in Kùzu or Ladybug.

It holds numbers only: memories and entities, who mentions whom, and the relations between entities, with a code for
each verb. So no user's text reaches Cypher or these files.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from clew.graph.cypher import (
    COPY_EDGES,
    ON_DISK,
    blank_memory,
    copy,
    engine_named,
    explained,
    match,
    numbers,
    open_database,
    transact,
)
from clew.model.errors import StorageFailure
from clew.store.derived.links import MentionEdge
from clew.store.files import empty, seal, unseal

RelationEdge = tuple[int, int, int, int]
"""The row that states it, the source's number, the verb's code and the target's number."""

SCHEMA = (
    "CREATE NODE TABLE Memory(id INT64 PRIMARY KEY)",
    "CREATE NODE TABLE Entity(id INT64 PRIMARY KEY)",
    "CREATE REL TABLE Mentions(FROM Memory TO Entity, memory INT64, role INT8, live INT8)",
    "CREATE REL TABLE Related(FROM Entity TO Entity, memory INT64, verb INT64)",
)
ADD = """MATCH (m:Memory {{id: {0:d}}}), (e:Entity {{id: {1:d}}})
    CREATE (m)-[:Mentions {{memory: {0:d}, role: {2:d}, live: {3:d}}}]->(e)"""
RELATE = """MATCH (s:Entity {{id: {1:d}}}), (t:Entity {{id: {3:d}}})
    CREATE (s)-[:Related {{memory: {0:d}, verb: {2:d}}}]->(t)"""
OF_SOURCES = ("s", "(s:Entity)-[r:Related]->(t:Entity)", "(s JOIN r) JOIN t")
OF_TARGETS = ("t", "(t:Entity)<-[r:Related]-(s:Entity)", "(t JOIN r) JOIN s")
OF_ENTITIES = ("e", "(e:Entity)<-[r:Mentions]-(m:Memory)", "(e JOIN r) JOIN m")
OF_ROWS = ("m", "(m:Memory)-[r:Mentions]->(e:Entity)", "(m JOIN r) JOIN e")
# The buffer pool is a ceiling that fills with use, so it starts small and grows with the graph.
BUFFER_BYTES = 96 << 20
BUFFER_BYTES_PER_EDGE = 250


class Projection:
    """Any number of readers, and one writer at a time."""

    def __init__(self, folder: Path, engine: str) -> None:
        self._engine = engine_named(engine)
        self._folder = folder
        self._database: Any = None
        self._idle: list[Any] = []
        self._gate = threading.Condition()
        self._users = 0
        self._closing = self._absent = False
        self._lowest_row = self._highest_row = self._highest_entity = self._size = self._room = 0

    def open(self, identity: str, size: int) -> int | None:
        """The cursor that it was closed with; None if its files cannot be trusted, and it must be loaded.

        `size` is about how many edges it has.
        """
        cursor = unseal(self._folder, self._identity(identity))
        if cursor is None or not ON_DISK:
            return None
        try:
            self._start(size)
            [[self._lowest_row, self._highest_row]] = self._query("MATCH (m:Memory) RETURN min(m.id), max(m.id)")
            [[self._highest_entity]] = self._query("MATCH (e:Entity) RETURN max(e.id)")
        except StorageFailure:
            return None
        return cursor

    def load(
        self,
        rows: tuple[int, int],
        entities: int,
        size: int,
        edges: Iterable[MentionEdge],
        relations: Iterable[RelationEdge] = (),
    ) -> None:
        """Replace everything. There is a node for each row in the range and each number up to `entities`."""
        with explained(), nullcontext() if self._absent else self._alone():
            try:
                self._stop()
                empty(self._folder)
                self._start(size)
                self._lowest_row, self._highest_row, self._highest_entity = *rows, entities
                with self._connect() as connection:
                    for statement in SCHEMA:
                        connection.execute(statement)
                    copy(connection, "Memory", ((row,) for row in range(rows[0], rows[1] + 1)), self._folder)
                    copy(connection, "Entity", ((number,) for number in range(entities + 1)), self._folder)
                    self._copy_edges(connection, edges, relations)
                # Loading filled the pool, and reading needs far less.
                if ON_DISK and size * BUFFER_BYTES_PER_EDGE > BUFFER_BYTES:
                    self._stop()
                    self._start(size)
            finally:
                self._absent = False

    def withdraw(self) -> None:
        """Until the next `load` has ended, readers find nothing instead of waiting for it."""
        with self._alone():
            self._absent = True

    def replace(
        self, rows: Sequence[int], edges: Sequence[MentionEdge], relations: Sequence[RelationEdge] = ()
    ) -> set[int]:
        """Give these rows these edges, and return the entities that they mention or mentioned.

        No reader sees it half done. After a failure, the graph must be loaded again.
        """
        before = self.mentions_in([row for row in rows if self._lowest_row <= row <= self._highest_row])
        mentioned = sorted({entity for entity, *_ in before})
        touched = {*mentioned, *(edge[1] for edge in edges)}
        # A row mentions both ends of each relation that it states.
        in_rows = f"r.memory IN {numbers(rows)}"
        stated = set(self._relations(OF_SOURCES, mentioned, in_rows))
        withdrawn = stated.difference(relations)
        relations = [relation for relation in relations if withdrawn or relation not in stated]
        kept = {(row, entity, role, live) for entity, row, role, live in before}
        # Deleting is slow, and a row that is linked again has usually only gained an edge.
        emptied = {edge[0] for edge in kept.difference(edges)}
        edges = [edge for edge in edges if edge[0] in emptied or edge not in kept]
        self._size += len(edges) - sum(edge[0] in emptied for edge in kept)
        if ON_DISK and self._size > self._room:
            with self._alone():
                self._stop()
                self._start(self._size)
        lowest, highest = min(self._lowest_row, *rows), max(self._highest_row, *rows)
        entities = max([self._highest_entity, *touched])
        statements = [
            f"UNWIND range({first:d}, {last:d}) AS id CREATE (:{table} {{id: id}})"
            for table, first, last in (
                ("Memory", lowest, self._lowest_row - 1),
                ("Memory", self._highest_row + 1, highest),
                ("Entity", self._highest_entity + 1, entities),
            )
            if first <= last
        ]
        statements += [f"{match(*OF_ROWS, sorted(emptied))} DELETE r"] if emptied else []
        statements += [f"{match(*OF_SOURCES, mentioned, in_rows)} DELETE r"] if withdrawn else []
        if len(edges) + len(relations) <= COPY_EDGES:
            statements += [*(ADD.format(*edge) for edge in edges), *(RELATE.format(*edge) for edge in relations)]
            with self._connection() as connection:
                transact(connection, statements)
        else:
            # COPY checkpoints, which no reader may overlap.
            with self._alone(), explained(), self._connect() as connection:
                transact(connection, statements)
                self._copy_edges(connection, edges, relations)
        self._lowest_row, self._highest_row, self._highest_entity = lowest, highest, entities
        return touched

    def mentions_of(self, entities: Sequence[int]) -> list[list[int]]:
        """[entity, row, role, live] for each mention of these entities."""
        return self._edges(OF_ENTITIES, entities)

    def mentions_in(self, rows: Sequence[int]) -> list[list[int]]:
        """[entity, row, role, live] for each mention in these rows."""
        return self._edges(OF_ROWS, rows)

    def relations_of(self, entities: Sequence[int], outward: bool, verbs: Sequence[int]) -> list[RelationEdge]:
        """The relations with one of these verbs that start at these entities, or else that end at them."""
        return self._relations(OF_SOURCES if outward else OF_TARGETS, entities, f"r.verb IN {numbers(verbs)}")

    def close(self, identity: str, cursor: int | None) -> None:
        """Without a cursor the files are left unsealed, to be rebuilt."""
        with self._alone():
            if self._database is not None:
                self._stop()
                if ON_DISK and cursor is not None and self._folder.is_dir():
                    seal(self._folder, self._identity(identity), cursor)

    def _edges(self, side: tuple[str, str, str], keys: Sequence[int]) -> list[list[int]]:
        return self._query(f"{match(*side, keys)} RETURN e.id, r.memory, r.role, r.live") if keys else []

    def _relations(self, side: tuple[str, str, str], entities: Sequence[int], condition: str) -> list[RelationEdge]:
        if not entities:
            return []
        return list(map(tuple, self._query(f"{match(*side, entities, condition)} RETURN r.memory, s.id, r.verb, t.id")))

    def _query(self, text: str) -> list[Any]:
        with self._connection() as connection:
            if connection is None:
                return []
            with connection.execute(text) as result:
                return list(result.get_all())

    def _connect(self) -> Any:
        if self._database is None:
            raise StorageFailure("The graph is not open. Run `clew reindex` to rebuild it.")
        return self._engine.Connection(self._database)

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        """None while the graph is withdrawn."""
        connection = None
        with self._gate:
            self._gate.wait_for(lambda: not self._closing)
            if not self._absent:
                connection = self._idle.pop() if self._idle else self._connect()
                self._users += 1
        if connection is None:
            yield None
            return
        reusable = False
        try:
            with explained():
                yield connection
            reusable = True
        finally:
            if not reusable:
                connection.close()
            with self._gate:
                if reusable:
                    self._idle.append(connection)
                self._users -= 1
                self._gate.notify_all()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with self._gate:
            self._closing = True
            try:
                self._gate.wait_for(lambda: not self._users)
                yield
            finally:
                self._closing = False
                self._gate.notify_all()

    def _start(self, size: int) -> None:
        buffer = max(BUFFER_BYTES, size * BUFFER_BYTES_PER_EDGE)
        self._size, self._room = size, buffer * 3 // 2 // BUFFER_BYTES_PER_EDGE
        on_disk = (self._folder / "graph.db", buffer) if ON_DISK else ()
        with explained():
            self._database = open_database(self._engine, *on_disk)

    def _stop(self) -> None:
        while self._idle:
            self._idle.pop().close()
        if self._database is not None:
            with blank_memory():
                self._database.close()
            self._database = None

    def _copy_edges(self, connection: Any, edges: Iterable[MentionEdge], relations: Iterable[RelationEdge]) -> None:
        mentions = ((row, entity, row, role, live) for row, entity, role, live in edges)
        related = ((source, target, row, verb) for row, source, verb, target in relations)
        copy(connection, "Mentions", mentions, self._folder)
        copy(connection, "Related", related, self._folder)

    def _identity(self, identity: str) -> str:
        return f"{identity} {self._engine.__name__} {self._engine.__version__} {SCHEMA}"
