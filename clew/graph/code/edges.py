"""The references between symbols in Kùzu, as numbers.

They are in memory only, and are loaded from the tables when they are first asked for. An edge has no line, so an edit
that only moves code changes none.
"""

import threading
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from clew.graph.cypher import COPY_EDGES, copy, engine_named, explained, match, open_database
from clew.store.database import Database
from clew.store.derived.code import IMPLEMENTS, CodeEdge

TABLES = ("Calls", "Implements", "Imports")
"""By verb."""
SCHEMA = (
    "CREATE NODE TABLE Symbol(id INT64 PRIMARY KEY)",
    *(f"CREATE REL TABLE {it}(FROM Symbol TO Symbol, certain INT8, test INT8, sites INT32)" for it in TABLES),
)
OF_SOURCES = [("s", f"(s:Symbol)-[r:{it}]->(t:Symbol)", "(s JOIN r) JOIN t") for it in TABLES]
OF_TARGETS = [("t", f"(t:Symbol)<-[r:{it}]-(s:Symbol)", "(t JOIN r) JOIN s") for it in TABLES]
PAIR = "MATCH (s:Symbol {{id: {0.source:d}}}), (t:Symbol {{id: {0.target:d}}})"
ADD = PAIR + " CREATE (s)-[:{1} {{certain: {0.certain:d}, test: {0.test:d}, sites: {0.sites:d}}}]->(t)"
DELETE = "MATCH (s:Symbol {{id: {0.source:d}}})-[r:{1}]->(t:Symbol) WHERE t.id = {0.target:d} DELETE r"
LONGEST_LINEAGE = 30


class CodeEdges:
    """Thread-safe."""

    def __init__(self, database: Database, engine: str) -> None:
        self._database, self._engine = database, engine
        self.lock = threading.RLock()
        """Held while the tables' sites change, so that a load sees no half of that."""
        self._graph: Any = None
        self._connection: Any = None
        self._highest = 0

    @property
    def loaded(self) -> bool:
        return self._graph is not None

    def into(self, symbols: Collection[int], verb: int, most: int | None = None) -> list[CodeEdge]:
        """With `most`: no more than that many from tests and that many from the rest, the certain ones first."""
        pattern = OF_TARGETS[verb]
        if most is None:
            return self._edges(pattern, symbols, verb)
        order = f"ORDER BY r.certain DESC, s.id, t.id LIMIT {most:d}"
        return [edge for test in (0, 1) for edge in self._edges(pattern, symbols, verb, f"r.test = {test}", order)]

    def out_of(self, symbols: Collection[int], verb: int) -> list[CodeEdge]:
        return self._edges(OF_SOURCES[verb], symbols, verb)

    def sites_into(self, symbols: Collection[int], verb: int, test: bool) -> int:
        query = f"{match(*OF_TARGETS[verb], sorted(symbols), f'r.test = {test:d}')} RETURN sum(r.sites)"
        return int(self._query(query)[0][0] or 0) if symbols else 0

    def lineage(self, symbols: Collection[int], upward: bool) -> dict[int, int]:
        """What implements these, or what they do, directly or not: each with the number of steps to it."""
        found: dict[int, int] = {}
        frontier = set(symbols)
        for steps in range(1, LONGEST_LINEAGE):
            edges = self.out_of(frontier, IMPLEMENTS) if upward else self.into(frontier, IMPLEMENTS)
            frontier = {edge.target if upward else edge.source for edge in edges} - found.keys()
            found |= dict.fromkeys(frontier, steps)
        return found

    def change(self, gone: set[CodeEdge], new: set[CodeEdge]) -> None:
        """Past a few hundred edges, loading them all again is quicker."""
        with self.lock:
            if not self.loaded or len(gone) + len(new) > 2 * COPY_EDGES:
                self.unload()
                return
            highest = max([self._highest, *(end for edge in new for end in edge[:2])])
            nodes = f"UNWIND range({self._highest + 1:d}, {highest:d}) AS id CREATE (:Symbol {{id: id}})"
            statements = [nodes] * (highest > self._highest)
            statements += [DELETE.format(edge, TABLES[edge.verb]) for edge in gone]
            statements += [ADD.format(edge, TABLES[edge.verb]) for edge in new]
            try:
                for statement in statements:
                    self._connection.execute(statement).close()
            except RuntimeError:  # the next question loads it from the tables, or says why it cannot
                self.unload()
            self._highest = highest

    def unload(self) -> None:
        with self.lock:
            for part in filter(None, (self._connection, self._graph)):
                part.close()
            self._graph = self._connection = None

    def _edges(
        self, pattern: tuple[str, str, str], symbols: Collection[int], verb: int, condition: str = "", order: str = ""
    ) -> list[CodeEdge]:
        if not symbols:
            return []
        query = f"{match(*pattern, sorted(symbols), condition)} RETURN s.id, t.id, r.certain, r.test, r.sites {order}"
        return [CodeEdge(source, target, verb, *rest) for source, target, *rest in self._query(query)]

    def _query(self, text: str) -> list[Any]:
        with self.lock, explained():
            if not self.loaded:
                try:
                    self._load()
                except BaseException:
                    self.unload()
                    raise
            with self._connection.execute(text) as result:
                return list(result.get_all())

    def _load(self) -> None:
        engine = engine_named(self._engine)
        self._graph = open_database(engine)
        self._connection = engine.Connection(self._graph)
        for statement in SCHEMA:
            self._connection.execute(statement)
        lines: list[list[Sequence[int]]] = [[] for _ in TABLES]
        with self._database.reading() as db:
            for source, target, verb, *rest in db.code.edges():
                lines[verb].append((source, target, *rest))
            self._highest = db.code.highest_number()
        tables: list[Iterable[Sequence[int]]] = [((number,) for number in range(self._highest + 1)), *lines]
        with TemporaryDirectory() as folder:
            for name, table in zip(("Symbol", *TABLES), tables, strict=True):
                copy(self._connection, name, table, Path(folder))
