"""An open store: the record, its indexes and its models, kept in step."""

import shutil
import threading
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from clew.changes.index import PairIndex
from clew.encoders.embedder import LocalEmbedder
from clew.engine import assembly
from clew.engine.indexer import Indexer
from clew.engine.jobs import Jobs
from clew.graph.code.index import CodeIndex
from clew.graph.history import Histories
from clew.graph.index import GraphIndex
from clew.index.catalog import Catalog
from clew.ingest.redaction import Redactor
from clew.model.access import Caller
from clew.model.errors import StorageFailure, Unavailable
from clew.model.memories import StoredMemory
from clew.model.settings import Settings
from clew.retrieval.later import drift_of
from clew.retrieval.plan import Indexes
from clew.router import examples
from clew.store import copies
from clew.store.record.memories import MemoryRecord

FIRST_SEARCH_SECONDS = 0.5


class Workspace:
    def __init__(self, home: Path, settings: Settings, serving: bool = False) -> None:
        self.home, self.settings = home, settings
        self._closing = threading.Event()
        self.warming = False
        with ExitStack() as opened:
            self.database = opened.enter_context(closing(assembly.database(home, settings)))
            copies.remove_drafts(home)
            self.redactor = Redactor(settings.redact.patterns)
            self.activity = opened.enter_context(closing(self.database.activity_log(home)))
            self.catalog = Catalog(self.database)
            self.histories = Histories(self.database)
            self.vectors = assembly.vector_index(self.database, settings)
            """None when `embedding.model` is none."""
            if self.vectors:
                opened.callback(self.vectors.close)
            elif (self.database.folder / "vectors").exists():
                # It would go stale unseen, and no purge would reach it. The record keeps the embeddings.
                shutil.rmtree(self.database.folder / "vectors")
            self.reranker = assembly.reranker(settings)
            self.code = CodeIndex(self.database, settings.graph.engine)
            opened.callback(self.code.close)
            self.graph = GraphIndex(self.database.folder / "graph", self.database, self.code, settings)
            opened.callback(self.graph.close)
            self.noticing = PairIndex(self.database, self.vectors)
            self.indexes = Indexes(self.database, self.catalog, self.graph, self.vectors, self.reranker, self.noticing)
            self.indexer = opened.enter_context(
                closing(
                    Indexer(self.database, self.catalog, self.code, self.graph, self.vectors, self.noticing, serving)
                )
            )
            self.follower = assembly.follower(self.database, self.indexer, self.activity, self.old_copies)
            """None with SQLite, where no other process writes."""
            if self.follower:
                opened.callback(self.follower.close)
            self.jobs = opened.enter_context(closing(Jobs(self)))
            self.jobs.start()
            self._parts = opened.pop_all()

    def namespace(self, given: str | None) -> str:
        return given or self.settings.namespace

    def readable(self, caller: Caller, given: str | None) -> str:
        """The namespace that a request means. Raises unless the caller may read it."""
        caller.require_read(namespace := self.namespace(given))
        return namespace

    def writable(self, caller: Caller, given: str | None) -> str:
        caller.require_write(namespace := self.namespace(given))
        return namespace

    def redacted(self, text: str) -> str:
        """For a text that is not saved as a memory, but that a model or a log may see."""
        return self.redactor.redact(text.replace("\0", " "))[0]

    def fields(self, rows: Iterable[int], details: bool = False) -> dict[int, dict[str, Any]]:
        """The fields of a StoredMemory for each of these rows that still exists, in their order."""
        wanted = [int(row) for row in rows]
        with self.database.reading() as db:
            stored = db.memories.stored(wanted)
        return self.fields_of([stored[row] for row in wanted if row in stored], details)

    def fields_of(self, memories: Iterable[MemoryRecord], details: bool = False) -> dict[int, dict[str, Any]]:
        """The same, for memories that have been read already."""
        memories = list(memories)
        with self.database.reading() as db:
            found = db.memories.fields_of(memories, details)
        for note in (it for it in memories if it.trails and it.row in found):
            found[note.row]["drift"] = drift_of(self.indexes, note)
        entities = self.graph.entities_of(found)
        return {row: fields | {"entities": entities.get(row, [])} for row, fields in found.items()}

    def read(self, rows: Iterable[int], details: bool = False) -> list[StoredMemory]:
        return [StoredMemory(**memory) for memory in self.fields(rows, details).values()]

    def index(self) -> list[str]:
        """Bring every index up to date. Returns notices."""
        return (self.follower or self.indexer).index()

    def catch_up(self) -> list[str]:
        """Before an operation: take in what time and other replicas have changed. Returns notices."""
        self.indexer.keep_time()
        return self.follower.catch_up() if self.follower else []

    def pending_downloads(self) -> list[str]:
        """The configured models that are not on this machine yet."""
        return assembly.pending_downloads(self.settings)

    def local_embedder(self) -> LocalEmbedder | None:
        """For work that nobody asked for, and that a provider would charge for."""
        with suppress(Unavailable):  # the search that needs the model says why it is missing
            if self.vectors and isinstance(embedder := self.vectors.embeddings.model.get(), LocalEmbedder):
                return embedder
        return None

    def warm(self) -> None:
        """Load what a search needs, so that the first one does not wait."""
        self.warming = True
        try:
            self._warm()
        finally:
            self.warming = False

    def _warm(self) -> None:
        embedder = self.local_embedder()
        examples.model()
        if self.vectors:
            self.vectors.feed.catch_up()
        with suppress(Unavailable):
            # Loading holds the GIL, so a first search that does not rerank goes first. One that does loads it itself.
            if self.reranker and self.settings.search.rerank and not self._closing.wait(FIRST_SEARCH_SECONDS):
                self.reranker.get()
        if not self._closing.is_set():
            examples.model(embedder)

    def purge(self, caller: Caller) -> list[str]:
        """Wipe what has been deleted from every file of the store. Returns notices, or raises if some may be left."""

        def wipe_record() -> None:
            self.activity.wipe_queries(caller)
            with self.database.writing(()) as db:
                db.embeddings.drop_unused()

        if self.follower:
            notices, left = self.follower.purge(wipe_record)
        else:
            wipe_record()
            notices, left = self.indexer.purge(), self.old_copies()
        if left:
            places = "; ".join(left) if caller.owner else f"{len(left)} other place(s), which the owner's purge names"
            remedy = "The owner should delete each copy that is no longer needed."
            raise StorageFailure(" ".join([f"It has left the store in use, but may be in {places}.", *notices, remedy]))
        return notices

    def old_copies(self) -> list[str]:
        """What a restore, a move or a change of settings has left of the store, as far as this folder knows."""
        return copies.left_behind(
            self.home, self.database.shared, self.vectors.collection.note if self.vectors else None
        )

    def close(self) -> None:
        self._closing.set()
        self._parts.close()
