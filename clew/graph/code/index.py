"""Keeping the symbols and references in step with the stored source files.

A changed file is read at once. It and the files that depend on what it changed are then stale, and are resolved when
the writes pause or someone asks, so that a sync resolves each file once and not after every batch.
"""

import hashlib
import json
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import groupby, islice
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from clew.graph.code import reading
from clew.graph.code.edges import CodeEdges
from clew.graph.code.facts import Definition, Facts, Place
from clew.graph.code.layout import Layout
from clew.graph.code.resolving import Resolver
from clew.index.runner import SPARE_CHANGES, Feed
from clew.ingest.code.cutting import source_of
from clew.ingest.languages import topic_of
from clew.store.database import Database
from clew.store.derived.code import CALLS, FILE, IMPLEMENTS, IMPORTS, Defined, Site, SourceFile, Symbol
from clew.store.derived.facets import code
from clew.store.record.documents import DocumentRecord
from clew.store.record.memories import MemoryRecord
from clew.store.tables import Tables

VERSION = f"1:{reading.VERSION}"
VERBS = {"calls": CALLS, "implements": IMPLEMENTS, "imports": IMPORTS}
DROPPED = "\n"
"""Starts the key under which a file notes a name whose likely calls it left out."""
FILES_AT_ONCE, FEW_FILES = 100, 10
MANY_CHUNKS = 10_000
"""Nobody waits while more are read again."""
QUIET_SECONDS, PATIENCE_SECONDS = 3.0, 0.3
CHANGING = "The code is being synced, so some references may be missing until that is done."
REBUILDING = "The graph of the code is being rebuilt, so some of it is missing until that is done."


class _Read(NamedTuple):
    file: SourceFile
    facts: Facts | None
    rows: list[int]
    symbols: list[Symbol]
    moved: bool


class CodeIndex:
    """Thread-safe."""

    def __init__(self, database: Database, engine: str) -> None:
        self._database = database
        self.edges = CodeEdges(database, engine)
        self._written_at = time.monotonic()
        self._unsettled = True
        self._layouts: dict[tuple[str, str], Layout] = {}
        with database.reading() as db:
            version, self._noted = json.loads(db.index_meta.get("code", "[null, null]"))
        if version != VERSION:
            self._empty()
        self.feed = Feed(
            database,
            self,
            "the graph of the code",
            resume=lambda: self._noted,
            needs=lambda: {"memory": self._noted or 0},
            large=lambda db: len(_code_rows(db)) > MANY_CHUNKS,
            work_off=self._settle_when_quiet,
        )

    @property
    def notices(self) -> list[str]:
        if self.feed.state == "rebuilding":
            return [REBUILDING]
        return [f"The graph of the code is out of date. {cause}"] if (cause := self.feed.cause) else []

    def reset(self) -> list[int]:
        self._empty()
        with self._database.reading() as db:
            head, rows = db.changes.head("memory"), _code_rows(db)
        if not rows:
            self.apply([], head)
        return rows

    def apply(self, rows: list[int], cursor: int | None) -> None:
        with self._database.reading() as db:
            now = db.facets.load(rows)
            numbers = {*now["sequence"][now["code"]].tolist(), *db.code.files_with(rows)} - {0}
            changed = {number: it for number in sorted(numbers) if (it := _read(db, number)) is not False}
        # A save of a note should not pay for a commit here, and it does no harm to be given a row again.
        if not changed and self._noted is not None and (cursor or 0) - self._noted < SPARE_CHANGES:
            return
        with self.edges.lock:
            if changed:
                self._unsettled = True
            with self._database.indexing() as db:
                gone = [number for number, read in changed.items() if not read]
                lost = set(db.code.edges(gone)) if self.edges.loaded else set()
                before = db.symbols.defined_in(changed)
                for number, read in changed.items():
                    _store(db, number, read)
                _tell_linker(db, before, db.symbols.defined_in(changed))
                db.index_meta.set("code", json.dumps([VERSION, cursor]))
            self.edges.change(lost, set())
        self._noted = cursor
        if changed:
            self._written_at, self._layouts = time.monotonic(), {}

    def settle(self) -> list[str]:
        """Resolve the stale files. Returns notices."""
        if self._unsettled and self.feed.state != "rebuilding":
            with self.feed.lock:
                with self._database.reading() as db:
                    stale = db.code.stale()
                for project, files in groupby(stale, lambda file: (file.namespace, file.project)):
                    self._resolve(_Project(self._database, *project), files)
                self._unsettled, self._layouts = False, {}
        return self.notices

    def is_busy(self, syncing: bool) -> bool:
        """Whether `settle` would take long, because many files are being written or resolved."""
        if not self._unsettled:
            return False
        if not self.feed.lock.acquire(timeout=PATIENCE_SECONDS):
            return True
        self.feed.lock.release()
        writing = syncing or time.monotonic() - self._written_at < QUIET_SECONDS
        with self._database.reading() as db:
            return writing and len(db.code.stale()) > FEW_FILES

    @contextmanager
    def asked(self) -> Iterator[tuple[Tables, list[str]]]:
        """The settled graph, with notices. It holds still meanwhile: a reindex would give its numbers to others."""
        for last in (False, False, True):
            notices = self.settle()
            with self.edges.lock, self._database.reading() as db:
                # A write may have come between settling and taking the lock.
                if not self._unsettled or notices or last:
                    yield db, notices or [CHANGING] * self._unsettled
                    return

    def layout(self, db: Tables, namespace: str, project: str) -> Layout:
        # Held in a local, so that a reader who loses a race with a write fills only the discarded cache.
        layouts = self._layouts
        if (namespace, project) not in layouts:
            layouts[namespace, project] = Layout(db, namespace, project)
        return layouts[namespace, project]

    def close(self) -> None:
        self.feed.close()
        self.edges.unload()

    def _settle_when_quiet(self) -> bool:
        if time.monotonic() - self._written_at > QUIET_SECONDS:
            self.settle()
        return False

    def _resolve(self, project: "_Project", files: Iterator[SourceFile]) -> None:
        resolver = Resolver(project)
        while batch := list(islice(files, FILES_AT_ONCE)):
            self.feed.stop_if_closing()
            resolved = {file.number: project.resolved(resolver, file.path) for file in batch}
            with self.edges.lock:
                with self._database.indexing() as db:
                    before = set(db.code.edges(resolved)) if self.edges.loaded else set()
                    for number, (sites, needs) in resolved.items():
                        db.code.settle(number, sites, needs)
                    after = set(db.code.edges(resolved)) if self.edges.loaded else set()
                self.edges.change(before - after, after - before)

    def _empty(self) -> None:
        with self.edges.lock:
            self._unsettled = True
            self.edges.unload()
            with self._database.indexing() as db:
                db.code.reset()
                db.index_meta.set("code", json.dumps([VERSION, None]))
        self._noted, self._layouts = None, {}


class _Project:
    """One project's files, for one round of resolving. Each is read when it is first needed."""

    def __init__(self, database: Database, namespace: str, name: str) -> None:
        self._database, self._namespace, self._name = database, namespace, name
        with database.reading() as db:
            self._files = {file.path: file.number for file in db.symbols.files(namespace, name)}
        self._offering: dict[str, list[str]] = {}
        self._facts: dict[str, Facts | None] = {}
        self._numbers: dict[str, list[tuple[int, bool]]] = {}
        self._key = cache(lambda key: _key(namespace, name, key))

    def offering(self, key: str) -> Sequence[str]:
        if key not in self._offering:
            with self._database.reading() as db:
                self._offering[key] = db.code.offering(self._key(key))
        return self._offering[key]

    def facts(self, path: str) -> Facts | None:
        if path not in self._facts:
            with self._database.reading() as db:
                data = db.code.facts(self._files.get(path, 0))
            self._facts[path] = Facts.loads(data) if data else None
        return self._facts[path]

    def resolved(self, resolver: Resolver, path: str) -> tuple[list[Site], list[int]]:
        if not self.facts(path):
            return [], []
        references, needs, dropped = resolver.resolve(path)
        sites = []
        for it in references:
            source, test = self._symbol(it.source)
            sites.append(Site(source, self._symbol(it.target)[0], VERBS[it.verb], it.line, it.certain, test))
        return sites, [*map(self._key, needs), *(self._key(DROPPED + name) for name in dropped)]

    def _symbol(self, place: Place) -> tuple[int, bool]:
        if place.path not in self._numbers:
            with self._database.reading() as db:
                self._numbers[place.path] = db.code.numbers(self._files[place.path])
        return self._numbers[place.path][0 if place.definition is None else place.definition + 1]


def is_too_common(db: Tables, method: Symbol) -> bool:
    """Whether some calls of this name were given to none of the many methods that have it."""
    return db.code.is_needed(_key(method.namespace, method.project, DROPPED + method.own_name))


def _key(namespace: str, project: str, key: str) -> int:
    return code.__wrapped__(f"{namespace}\n{project}\n{key}")


def _code_rows(db: Tables) -> list[int]:
    return sorted(row for block in db.facets.blocks() for row in block["row"][block["code"]].tolist())


def _read(db: Tables, number: int) -> _Read | Literal[False] | None:
    """False if the file is as it was, and None if it is gone. An archived or superseded passage is no part of it."""
    before, document = db.symbols.file(number), db.documents.by_number(number)
    stored = [it for it in db.memories.chunks_of(number) if it.code]
    chunks = [it for it in stored if not (it.archived or it.superseded_by)]
    if not (document and chunks):
        return None if before else False
    rows = [chunk.row for chunk in chunks]
    source = source_of([it._replace(text="") if it.archived or it.superseded_by else it for it in stored])
    place = (document.namespace, document.project, document.path)
    digest = hashlib.blake2b(json.dumps([place, rows, chunks[-1].below, source]).encode(), digest_size=16).digest()
    if before and before.digest == digest:
        return False
    facts = reading.read(document.path, source)
    language = str(chunks[0].metadata.get("language", ""))
    file = SourceFile(number, *place, topic_of(document.path), language, _lack(facts, chunks), digest)
    known = {(it.name, it.ordinal, it.kind == FILE): it.number for it in db.symbols.in_files([number])}
    symbols = list(_symbols(document, facts, chunks, known))
    return _Read(file, facts, rows, symbols, bool(before and before[1:4] != place))


def _lack(facts: Facts | None, chunks: list[MemoryRecord]) -> str | None:
    if facts is None:
        return "unread"
    if chunks[-1].below is None or chunks[-1].position != len(chunks) - 1:
        return "partial"
    return "damaged" if facts.damaged else None if facts.typed else "untyped"


def _symbols(
    document: DocumentRecord, facts: Facts | None, chunks: list[MemoryRecord], known: dict[tuple[str, int, bool], int]
) -> Iterator[Symbol]:
    name, about = PurePosixPath(document.path).name, facts.about if facts else ""
    whole = Definition(name, FILE, 1, 1, chunks[-1].last_line or 1, about=about)
    starts, seen = [chunk.first_line or 1 for chunk in chunks], Counter[tuple[str, bool]]()
    for place, it in enumerate([whole, *(facts.definitions if facts else ())], -1):
        ordinal = seen[it.name, place < 0]
        seen[it.name, place < 0] += 1
        yield Symbol(
            known.get((it.name, ordinal, place < 0), 0),
            document.number,
            place,
            chunks[max(bisect_right(starts, it.line) - 1, 0)].row,
            *(it.name, ordinal, it.kind, it.line, it.first, it.last, it.signature, it.about),
            it.test or chunks[0].code == "test",
            it.local,
            *(document.namespace, document.project, document.path),
        )


def _tell_linker(db: Tables, before: dict[int, list[Defined]], after: dict[int, list[Defined]]) -> None:
    """It must read the chunks again whose definitions have changed, and the texts that may name those."""
    db.lessons.add_pending(row for row in before.keys() | after.keys() if before.get(row) != after.get(row))
    old, new = ({it for each in side.values() for it in each} for side in (before, after))
    for namespace, own in groupby(sorted(old ^ new), lambda it: it.namespace):
        words = {it.name.rpartition(".")[2].casefold() for it in own}
        db.lessons.add_pending(db.lessons.rows_needing(namespace, words))


def _store(db: Tables, number: int, read: _Read | None) -> None:
    if read is None:
        db.code.offer(number, {}, afresh=True)
        db.code.settle(number, [], [])
        db.code.remove(number)
        return
    file, facts = read.file, read.facts
    db.code.put(file, facts.dumps() if facts else None, read.rows, read.symbols)
    offers = {_key(file.namespace, file.project, key): it for key, it in (facts.offers() if facts else {}).items()}
    db.code.offer(number, offers, read.moved)
