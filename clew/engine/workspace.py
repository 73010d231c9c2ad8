"""An open store: the record, its indexes and its models, kept in step."""

import shutil
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from clew.engine import assembly
from clew.engine.interpreter import in_bulk
from clew.engine.jobs import Jobs
from clew.engine.rounds import Rounds
from clew.graph.index import GraphIndex
from clew.ingest.redaction import Redactor
from clew.model.access import Caller
from clew.model.errors import StorageFailure, Unavailable
from clew.model.memories import StoredMemory
from clew.model.settings import Settings
from clew.noticing.index import STEP, PairIndex
from clew.retrieval.catalog import Catalog
from clew.retrieval.plan import Indexes
from clew.store.activity import ActivityLog
from clew.store.database import Database
from clew.store.private_files import writing_to
from clew.store.record.memories import MemoryRecord

RETRY_SECONDS = 5.0
FIRST_SEARCH_SECONDS = 0.5
PATIENCE_SECONDS = 1.0
"""How long a write waits for a graph that is being rebuilt."""
RELINKING = "The write is safe. The graph is being rebuilt, and will take it in."


class Workspace:
    def __init__(self, home: Path, settings: Settings) -> None:
        self.home, self.settings = home, settings
        self._linking = threading.Lock()
        self._closing = threading.Event()
        self._graph_behind = self._relinking = False
        self._indexing = Rounds(self._catch_up)
        with ExitStack() as opened:
            self.database = opened.enter_context(closing(Database(home)))
            self.redactor = Redactor(settings.redact.patterns)
            self.activity = opened.enter_context(closing(ActivityLog(home)))
            self.catalog = Catalog(self.database)
            self.vectors = assembly.vector_index(home, self.database, settings)
            """None when `embedding.model` is none."""
            if self.vectors:
                opened.callback(self.vectors.close)
            elif (home / "vectors").exists():
                # It would go stale unseen, and no purge would reach it. The record keeps the embeddings.
                shutil.rmtree(home / "vectors")
            self.reranker = assembly.reranker(settings)
            self.graph = GraphIndex(home / "graph", self.database, settings)
            opened.callback(self.graph.close)
            embeddings = self.vectors.embeddings if self.vectors else None
            self.noticing = PairIndex(self.database, embeddings, embeddings.model.name if embeddings else None)
            self.indexes = Indexes(self.database, self.catalog, self.graph, self.vectors, self.reranker, self.noticing)
            self._embedding = opened.enter_context(ThreadPoolExecutor(1, "clew-vectors"))
            self._link()
            self.jobs = Jobs(self)
            with suppress(StorageFailure):  # the first write reports the cause
                self.noticing.work_off(STEP)
                self.jobs.start()
            self._parts = opened.pop_all()
        self._retrying = threading.Thread(target=self._retry, name="clew-retry", daemon=True)
        self._retrying.start()

    def namespace(self, given: str | None) -> str:
        return given or self.settings.namespace

    def fields(self, rows: Iterable[int], details: bool = False) -> dict[int, dict[str, Any]]:
        """The fields of a StoredMemory for each of these rows that still exists, in their order."""
        wanted = [int(row) for row in rows]
        with self.database.reading() as db:
            stored = db.memories.stored(wanted)
        return self.fields_of([stored[row] for row in wanted if row in stored], details)

    def fields_of(self, memories: Iterable[MemoryRecord], details: bool = False) -> dict[int, dict[str, Any]]:
        """The same, for memories that have been read already."""
        with self.database.reading() as db:
            found = db.memories.fields_of(memories, details)
        entities = self.graph.entities_of(found)
        return {row: fields | {"entities": entities.get(row, [])} for row, fields in found.items()}

    def read(self, rows: Iterable[int], details: bool = False) -> list[StoredMemory]:
        return [StoredMemory(**memory) for memory in self.fields(rows, details).values()]

    def index(self) -> list[str]:
        """Bring every index up to date. Concurrent writes share the work. Returns notices."""
        self.catalog.catch_up()
        return self._indexing.join()

    def pending_downloads(self) -> list[str]:
        """The configured models that are not on this machine yet."""
        return assembly.pending_downloads(self.settings)

    def warm(self) -> None:
        """Load what a search needs, so that the first one does not wait."""
        with suppress(Unavailable):  # the search that needs the model says why it is missing
            if self.vectors:
                self.vectors.embeddings.model.get()
        if self.vectors:
            self.vectors.catch_up()
        with suppress(Unavailable):
            # Loading holds the GIL, so a first search that does not rerank goes first. One that does loads it itself.
            if self.reranker and self.settings.search.rerank and not self._closing.wait(FIRST_SEARCH_SECONDS):
                self.reranker.get()

    def reindex(self) -> Iterator[tuple[str, int, int]]:
        """Rebuild everything that is derived, yielding (stage, done, total). Searches and writes go on meanwhile."""
        with self.database.reading() as db:
            rows = db.memories.rows()
        yield "keywords", 0, len(rows)
        self.database.rebuild_search_tables()
        # Before the vectors, so that an embedder that is down does not keep the graph from being repaired.
        yield "graph", 0, len(rows)
        with self._linking:
            self._relinking = True
            try:
                self.graph.rebuild(relink=True)
            finally:
                self._relinking = False
        self._link()  # for a write that stopped waiting at the last moment
        if self.vectors:
            for done in self.vectors.embed_all(rows):
                yield "embeddings", done, len(rows)
            yield "vectors", 0, len(rows)
            if problems := self.vectors.rebuild(self.vectors.embeddings.adopt):
                raise Unavailable(problems[0])
        self.noticing.start_again()
        while self.noticing.work_off():
            yield "pairs", max(len(rows) - len(self.noticing.backlog), 0), len(rows)

    def purge(self, caller: Caller) -> list[str]:
        """Wipe what has been deleted from every file of the store. Returns notices, or raises if some may be left."""
        with self._linking:
            notices = self.graph.rebuild(relink=False)
        if self.vectors:
            with writing_to(self.home):
                notices += self.vectors.rebuild()
        self.activity.wipe_queries(caller)
        self.database.wipe_deleted()
        return notices

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        self.jobs.close()
        self._retrying.join()
        with self._linking, self._parts:
            self._prune()

    def _catch_up(self) -> list[str]:
        """Embed and link side by side. Pairing needs the vectors."""
        embedded = self._embedding.submit(self._embed_and_pair)
        return self._link() + embedded.result()

    def _embed_and_pair(self) -> list[str]:
        notices = self.vectors.catch_up() if self.vectors else []
        try:
            self.noticing.catch_up(embedder_works=bool(self.vectors and not notices))
        except StorageFailure as error:
            notices.append(f"The write is safe, but it has not been compared with other memories yet. {error}")
        return notices

    def _link(self) -> list[str]:
        while not self._linking.acquire(timeout=PATIENCE_SECONDS):
            if self._relinking:
                self._graph_behind = True
                return [RELINKING]
        try:
            with in_bulk():
                notices = self.graph.catch_up()
            self._graph_behind = False
        except (StorageFailure, Unavailable) as error:
            notices = [f"The write is safe, but the graph is behind. {error}"]
            self._graph_behind = True
        finally:
            self._linking.release()
        return notices

    def _retry(self) -> None:
        while True:
            with suppress(StorageFailure):  # the next write reports the cause
                self.noticing.catch_up(embedder_works=False)
                # The pause lets a save that is waiting go first.
                while not self._closing.wait(0.005) and self.noticing.work_off():
                    pass
            if self._closing.wait(RETRY_SECONDS):
                return
            if self.vectors and self.vectors.outage:
                self._embed_and_pair()
            if self._graph_behind:
                self._link()
            self._prune()

    def _prune(self) -> None:
        """Shorten the change log. An index that is switched off misses the changes, and is rebuilt when it returns."""
        with suppress(StorageFailure):  # a longer log does no harm, and the next write reports the cause
            cursors = self.graph.cursors()
            cursors["memory"] = min(cursors["memory"], self.catalog.cursor, self.noticing.kept)
            if self.vectors and not self.vectors.embeddings.changed:
                cursors["memory"] = min(cursors["memory"], self.vectors.cursor or 0)
            with self.database.reading() as db:
                due = {topic: cursor for topic, cursor in cursors.items() if cursor > db.changes.floor(topic) + 1000}
            for topic, cursor in due.items():
                with self.database.writing() as db:
                    db.changes.prune(topic, cursor)
