"""Which indexes a store has and in what order they run, and what a reindex and a purge ask of each."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from clew.changes.index import PairIndex
from clew.engine.interpreter import give_back_memory, in_bulk
from clew.graph.code.index import CodeIndex
from clew.graph.index import GraphIndex
from clew.index.catalog import Catalog
from clew.index.runner import STEP, Feed, Runner
from clew.index.vectors.index import VectorIndex
from clew.model.access import owner
from clew.model.errors import StorageFailure, Unavailable
from clew.model.moments import now_micros
from clew.store.database import Database
from clew.store.files import writing_to


class Indexer:
    def __init__(
        self,
        database: Database,
        catalog: Catalog,
        code: CodeIndex,
        graph: GraphIndex,
        vectors: VectorIndex | None,
        noticing: PairIndex,
        serving: bool = False,
    ) -> None:
        """When `serving`, large indexes are loaded in the background. Any other process may end before they are."""
        self.database, self.catalog, self.graph, self.vectors = database, catalog, graph, vectors
        self.code, self.noticing = code, noticing
        self._linking = graph.feed.lock
        self._next_supersession: int | None = None
        self._looking_ahead = threading.Lock()
        """Or a thread that had read it before a write could put its older answer in the place of that write's."""
        self._settle_supersessions()
        # Linking and embedding go side by side. Linking needs the symbols, and pairing the vectors.
        lanes = [[code.feed, graph.feed], [vectors.feed, noticing.feed] if vectors else [noticing.feed]]
        self._runner = Runner(catalog.feed, lanes, serving, in_bulk)
        if not self._runner.hurried:
            with suppress(StorageFailure):  # the first write reports the cause
                noticing.work_off(STEP)
        self._resets = 0
        self._runner.start(self._do_chores)

    def index(self) -> list[str]:
        """Bring every index up to date. Returns notices."""
        with self._looking_ahead, self.database.reading() as db:
            self._next_supersession = db.memories.next_supersession()
        return self._runner.run()

    def keep_time(self) -> None:
        """Let a successor that was dated in the future take effect, if its time has come."""
        if self._next_supersession is not None and self._next_supersession <= now_micros():
            self._settle_supersessions()
            self.index()

    def reindex(self) -> Iterator[tuple[str, int, int]]:
        """Rebuild everything that is derived, yielding (stage, done, total). Searches and writes go on meanwhile."""
        with self.database.reading() as db:
            rows = db.facets.rows()
        yield "keywords", 0, len(rows)
        for done in self.database.rebuild_search_tables():
            yield "keywords", done, len(rows)
        self.catalog.postings.clear()
        # Before the vectors, so that an embedder that is down does not keep the graph from being repaired.
        yield "graph", 0, len(rows)
        self.code.feed.rebuild()
        self.code.settle()
        self.graph.relink()
        for feed in self._plain_feeds():
            feed.rebuild()
        if self.vectors:
            for done in self.vectors.embed_all(rows):
                yield "embeddings", done, len(rows)
            yield "vectors", 0, len(rows)
            if problems := self.vectors.rebuild(self.vectors.embeddings.adopt):
                raise Unavailable(problems[0])
        self.noticing.start_again()
        while self.noticing.work_off():
            yield "pairs", max(len(rows) - len(self.noticing.backlog), 0), len(rows)

    def purge(self) -> list[str]:
        """Wipe what is deleted from the record and the indexes. Returns notices, or raises if some may be left."""
        self.code.feed.follow()
        with self._linking:
            self.graph.link()  # its tables hold text, so a notice would not do
            notices = self.graph.feed.rebuild()
        for feed in self._plain_feeds():
            feed.follow()
        if self.vectors:
            with writing_to(self.database.folder):
                notices += self.vectors.wipe()
        self.database.wipe_deleted()
        return notices

    def close(self) -> None:
        self._runner.close()

    def _plain_feeds(self) -> list[Feed]:
        """Those whose indexes keep everything, with their cursors, among the derived tables."""
        return [feed for feed in self._runner.feeds if feed.resume is None]

    def _do_chores(self) -> None:
        before, self._resets = self._resets, sum(feed.resets for feed in self._runner.feeds)
        if self._resets > before:
            give_back_memory()
        self.keep_time()

    def _settle_supersessions(self) -> None:
        with self.database.changing(owner()) as writer:
            writer.settle(writer.db.memories.unsettled(writer.now))
            self._next_supersession = writer.db.memories.next_supersession()
