"""The graph in Kùzu or Ladybug; no other module knows either.

It holds numbers only: memories and entities, and who mentions whom. So no user's text reaches Cypher or these files.
"""

import csv
import importlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clew.model.errors import StorageFailure, Unavailable
from clew.store import seal

Edge = tuple[int, int, int, int]
"""A memory's row, an entity's number, the role, and 1 if the memory is live."""

SCHEMA = (
    "CREATE NODE TABLE Memory(id INT64 PRIMARY KEY)",
    "CREATE NODE TABLE Entity(id INT64 PRIMARY KEY)",
    "CREATE REL TABLE Mentions(FROM Memory TO Entity, memory INT64, role INT64, live INT64)",
)
ADD_ONE = """MATCH (m:Memory {id: $memory}), (e:Entity {id: $entity})
    CREATE (m)-[:Mentions {memory: $memory, role: $role, live: $live}]->(e)"""
ADD_MANY = """UNWIND $edges AS edge WITH edge[1] AS a, edge[2] AS b, edge[3] AS role, edge[4] AS live
    MATCH (m:Memory {id: a}) WITH m, a, b, role, live MATCH (e:Entity {id: b})
    CREATE (m)-[:Mentions {memory: a, role: role, live: live}]->(e)"""
DROP_ONE = "MATCH (m:Memory {id: $row})-[r:Mentions]->(:Entity) DELETE r"
DROP_MANY = "UNWIND $rows AS row MATCH (m:Memory {id: row}) WITH m MATCH (m)-[r:Mentions]->(:Entity) DELETE r"
# A statement for one key uses the primary index. One for many scans a table, which pays only past these counts.
FEW = 12
SCAN_EACH = 64
BUFFER_BYTES = 192 << 20
FILE_BYTES = 1 << 35
# Each statement with parameters leaks until its connection closes.
CONNECTION_USES = 100


class Projection:
    """Any number of readers, and one writer at a time."""

    def __init__(self, folder: Path, engine: str) -> None:
        try:
            self._engine = importlib.import_module(engine)
        except ImportError:
            raise Unavailable(
                f"graph.engine is {engine!r}, which is not installed. Install clew[{engine}], or change the setting."
            ) from None
        self._folder = folder
        self._database: Any = None
        self._idle: list[tuple[Any, int]] = []
        self._gate = threading.Condition()
        self._users = 0
        self._closing = False
        self._lowest_row = self._highest_row = self._highest_entity = 0

    def open(self, identity: str) -> int | None:
        """The cursor that it was closed with; None if its files cannot be trusted, and it must be loaded."""
        cursor = seal.unseal(self._folder, self._identity(identity))
        if cursor is None:
            return None
        try:
            self._start()
            [[self._lowest_row, self._highest_row]] = self._query("MATCH (m:Memory) RETURN min(m.id), max(m.id)")
            [[self._highest_entity]] = self._query("MATCH (e:Entity) RETURN max(e.id)")
        except StorageFailure:
            return None
        return cursor

    def load(self, rows: tuple[int, int], entities: int, edges: Iterable[Edge]) -> None:
        """Replace everything. There is a node for each row in the range and each number up to `entities`."""
        with self._alone(), _explained():
            self._stop()
            seal.empty(self._folder)
            self._start()
            self._lowest_row, self._highest_row, self._highest_entity = *rows, entities
            with self._engine.Connection(self._database) as connection:
                for statement in SCHEMA:
                    connection.execute(statement)
                self._copy(connection, "Memory", ((row,) for row in range(rows[0], rows[1] + 1)))
                self._copy(connection, "Entity", ((number,) for number in range(entities + 1)))
                self._copy(
                    connection, "Mentions", ((row, entity, row, role, live) for row, entity, role, live in edges)
                )

    def replace(self, rows: Sequence[int], edges: Sequence[Edge]) -> None:
        """Give these rows these edges, in one transaction. After a failure, the graph must be loaded again."""
        known = [row for row in rows if self._lowest_row <= row <= self._highest_row]
        lowest, highest = min(self._lowest_row, *rows), max(self._highest_row, *rows)
        entities = max([self._highest_entity, *(edge[1] for edge in edges)])
        statements: list[tuple[str, dict[str, Any]]] = [
            (f"UNWIND range({first}, {last}) AS id CREATE (:{table} {{id: id}})", {})
            for table, first, last in (
                ("Memory", lowest, self._lowest_row - 1),
                ("Memory", self._highest_row + 1, highest),
                ("Entity", self._highest_entity + 1, entities),
            )
            if first <= last
        ]
        statements += [(DROP_MANY, {"rows": known})] if len(known) > FEW else [(DROP_ONE, {"row": r}) for r in known]
        if len(edges) > FEW:
            statements.append((ADD_MANY, {"edges": [list(edge) for edge in edges]}))
        else:
            statements += [(ADD_ONE, dict(zip(("memory", "entity", "role", "live"), e, strict=True))) for e in edges]
        with self._connection(len(statements) + len(edges) // 100) as connection:
            for text, parameters in [("BEGIN TRANSACTION", {}), *statements, ("COMMIT", {})]:
                connection.execute(text, parameters).close()
        self._lowest_row, self._highest_row, self._highest_entity = lowest, highest, entities

    def mentions_of(self, entities: Sequence[int]) -> list[list[int]]:
        """[entity, row, role, live] for each mention of these entities."""
        return self._edges("e", "(e:Entity)<-[r:Mentions]-(m:Memory)", "(e JOIN r) JOIN m", entities)

    def mentions_in(self, rows: Sequence[int]) -> list[list[int]]:
        """[entity, row, role, live] for each mention in these rows."""
        return self._edges("m", "(m:Memory)-[r:Mentions]->(e:Entity)", "(m JOIN r) JOIN e", rows)

    def shortest_paths(self, start: int, end: int, depth: int, limit: int) -> list[list[int]]:
        """Through live memories. A path is the rows and entities between its ends, alternating, a row first."""
        found = self._query(
            f"""MATCH (a:Entity {{id: $start}})-[p:Mentions* ALL SHORTEST 1..{2 * depth} (r, n | WHERE r.live = 1)]-
            (b:Entity {{id: $finish}}) RETURN properties(nodes(p), 'id') LIMIT {limit}""",
            {"start": start, "finish": end},
        )
        return [path for (path,) in found]

    def close(self, identity: str, cursor: int | None) -> None:
        """Without a cursor the files are left unsealed, to be rebuilt."""
        with self._alone():
            if self._database is not None:
                self._stop()
                if cursor is not None and self._folder.is_dir():
                    seal.seal(self._folder, self._identity(identity), cursor)

    def _edges(self, node: str, pattern: str, order: str, keys: Sequence[int]) -> list[list[int]]:
        columns = "RETURN e.id, r.memory, r.role, r.live"
        if len(keys) <= 2:
            one = f"MATCH {pattern} WHERE {node}.id = $key {columns}"
            return [edge for key in keys for edge in self._query(one, {"key": key})]
        if len(keys) <= SCAN_EACH:
            return self._query(f"MATCH {pattern} WHERE {node}.id IN $keys HINT {order} {columns}", {"keys": list(keys)})
        return self._query(f"UNWIND $keys AS k MATCH {pattern} WHERE {node}.id = k {columns}", {"keys": list(keys)})

    def _query(self, text: str, parameters: dict[str, Any] | None = None) -> list[Any]:
        with self._connection(1) as connection, connection.execute(text, parameters) as result:
            return list(result.get_all())

    @contextmanager
    def _connection(self, cost: int) -> Iterator[Any]:
        with self._gate:
            self._gate.wait_for(lambda: not self._closing)
            if self._database is None:
                raise StorageFailure("The graph is not open. Run `clew reindex` to rebuild it.")
            connection, uses = self._idle.pop() if self._idle else (self._engine.Connection(self._database), 0)
            self._users += 1
        reusable = False
        try:
            with _explained():
                yield connection
            reusable = uses + cost < CONNECTION_USES
        finally:
            if not reusable:
                connection.close()
            with self._gate:
                if reusable:
                    self._idle.append((connection, uses + cost))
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

    def _start(self) -> None:
        with _explained():
            # Without both sizes the engine reserves terabytes of address space.
            self._database = self._engine.Database(
                self._folder / "graph.db", buffer_pool_size=BUFFER_BYTES, max_db_size=FILE_BYTES, max_num_threads=1
            )

    def _stop(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()
        if self._database is not None:
            self._database.close()
            self._database = None

    def _copy(self, connection: Any, table: str, lines: Iterable[Sequence[int]]) -> None:
        path = self._folder / "load.csv"
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(lines)
        if path.stat().st_size:
            quoted = path.as_posix().replace("\\", "\\\\").replace("'", "\\'")
            connection.execute(f"COPY {table} FROM '{quoted}' (header = false, auto_detect = false)")
        path.unlink()

    def _identity(self, identity: str) -> str:
        return f"{identity} {self._engine.__name__} {self._engine.__version__} {SCHEMA}"


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, OSError) as error:
        raise StorageFailure(f"The graph failed: {error}. Check the disk, then run `clew reindex`.") from error
