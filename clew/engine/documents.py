"""Turns a file's content into a stored document: its chunks, its date, author and status, and its place if it moved."""

import hashlib
import json
import re
from collections import Counter
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple

from clew.engine.chunks import ChunkKeeper, NewChunk, likeness, words_of
from clew.engine.saving import Cleaner
from clew.ingest.formats import reader_of
from clew.ingest.languages import is_test
from clew.ingest.outline import outline, tags_of
from clew.ingest.provenance import Provenance, provenance, resolve
from clew.model import limits
from clew.model.documents import Chunk, DocumentKey, NewDocument, Outline
from clew.model.errors import LimitExceeded
from clew.model.memories import Outcome
from clew.model.moments import from_micros, to_micros, zone
from clew.store.record.documents import DocumentRecord
from clew.store.record.memories import CONTENT, Columns, encoded
from clew.store.record.removals import document_keys, line_keys, paragraph_keys, passage_key
from clew.store.writer import Writer

MOVED_LIKENESS = 0.5
"""How much of its wording a new file must share with one that is gone, to be that file."""
OUTDATED = ("superseded", "deprecated")
FROM_THE_CLIENT = (None, "git", "given")
"""The values of `dated_by` for a document that states no date itself."""


class Cut(NamedTuple):
    """A document that is read and redacted, and not stored yet."""

    request: NewDocument
    document: DocumentRecord
    chunks: list[NewChunk]


class Stored(NamedTuple):
    document: DocumentRecord
    outcome: Outcome
    moved_from: DocumentKey | None


def cut_document(request: NewDocument, namespace: str, clean: Cleaner) -> Cut:
    """The slow part, which needs no transaction."""
    reader = request.format or reader_of(request.path)
    size = len(request.content) * 3 // 4 - 2 if reader == "pdf" else len(request.content.encode())
    if size > limits.DOCUMENT_BYTES:
        raise LimitExceeded("A document holds 20 MB at most. Split it into smaller files.")
    path, project = clean.key(request.path, "path"), request.project and clean.key(request.project, "project")
    cut = outline(request, clean)
    within = path.removeprefix(request.origin.root) if request.origin else path
    said = Provenance() if reader in ("code", "owners") else provenance(within, cut.title, cut.fields, cut.chunks)
    told: dict[str, Any] = {"status": said.status, "authors": said.authors if len(said.authors) > 1 else None}
    metadata = {name: value for name, value in told.items() if value} | clean.metadata(request.metadata) | cut.fields
    author = said.authors[0] if said.authors else request.author and clean(request.author)
    date = said.date or request.created_at

    def micros(moment: datetime) -> int:
        return to_micros(moment if moment.tzinfo else moment.replace(tzinfo=zone(request.timezone)))

    document = DocumentRecord(
        number=0,
        namespace=namespace,
        project=project or "",
        path=path,
        title=clean(cut.title),
        fingerprint="",
        updated_at=0,
        format=reader or "text",
        dated_at=micros(date) if date else None,
        dated_by=said.dated_by or (("git" if request.origin else "given") if date else None),
        author=author,
        status=said.status,
        successor=None,
        metadata=metadata,
        origin=clean.deep(request.origin.model_dump()) if request.origin else None,
        replaced_by=said.replaced_by,
        replaces=said.replaces,
    )
    code = ("test" if is_test(within) else "source") if reader == "code" else None
    common = _common_columns(request, document, cut, clean)
    chunks, credits = [], _Credits(request, clean)
    for position, chunk in enumerate(cut.chunks):
        # A changelog's unreleased section has no date of its own.
        own = said.section_dates[position] if said.dated_by == "changelog" else said.date
        extras = {"title": chunk.title or document.title, "code": code, "metadata": metadata | chunk.metadata}
        columns = common | _chunk_columns(chunk, position, [path] if code else []) | extras
        if_new: Columns = {}
        writer, written_at = credits.of(chunk)
        when = own or written_at
        (columns if own else if_new).update({"undated": not when} | ({"created_at": micros(when)} if when else {}))
        (columns if said.authors else if_new).update(author=author if said.authors else writer)
        chunks.append(NewChunk(columns, if_new, credits.is_sure(chunk)))
    return Cut(request, document, chunks)


class _Credits:
    """Who wrote a chunk and when, as far as the request says."""

    def __init__(self, request: NewDocument, clean: Cleaner) -> None:
        self._request, self._clean = request, clean
        self._lines: list[tuple[int, str | None, int | None]] = []
        """The length, author and time of each."""
        texts = request.content.removesuffix("\n").split("\n") if request.lines_by else []
        # Git counts otherwise for a file in LFS, or one whose lines end in a bare carriage return.
        if sum(run[0] for run in request.lines_by or ()) == len(texts) and not re.search("\r(?!\n)", request.content):
            writers = ((name, time) for count, name, time in request.lines_by or () for _ in range(count))
            self._lines = [(len(text.strip()), *writer) for text, writer in zip(texts, writers, strict=True)]

    def of(self, chunk: Chunk) -> tuple[str | None, datetime | None]:
        """Whoever wrote most of it, and when one of its lines last changed. A bot's upkeep counts for neither."""
        if self._request.lines_by is None:
            return self._request.author and self._clean(self._request.author), self._request.created_at
        own, shares = self._own(chunk), Counter[str]()
        for length, name, _ in own:
            shares.update({name: length} if name else {})
        unknown = sum(length for length, _, time in own if time is None)
        (name, most), (_, second), *_ = [*shares.most_common(2), (None, 0), (None, 0)]
        times = [time for _, name, time in own if name and time] or [time for *_, time in own if time]
        latest = max((time for time in times if 0 < time <= limits.LAST_SECOND), default=None)
        author = self._clean(name) if name and most >= second + unknown else None
        return author, None if latest is None else from_micros(latest * 1_000_000)

    def is_sure(self, chunk: Chunk) -> bool:
        """Whether that is to replace what a stored chunk has. A shallow clone may know less than the store."""
        origin, own = self._request.origin, self._own(chunk)
        if self._request.lines_by is None or not (origin and origin.shallow):
            return self._request.lines_by is not None
        return bool(own) and all(time is not None for *_, time in own)

    def _own(self, chunk: Chunk) -> list[tuple[int, str | None, int | None]]:
        return [line for line in self._lines[chunk.lines[0] - 1 : chunk.lines[1]] if line[0]]


class Shelver:
    """Stores documents, within one transaction."""

    def __init__(self, writer: Writer, clean: Cleaner) -> None:
        self._writer, self._db = writer, writer.db
        self._keeper = ChunkKeeper(writer, clean)
        self._projects: set[tuple[str, str]] = set()
        self._notices: list[str] = []
        self._wordings: dict[int, set[str]] = {}

    def store(self, cut: Cut) -> Stored | None:
        """None if it stays forgotten."""
        new = cut.document
        before = self._db.documents.find(new.namespace, new.project, new.path)
        if not before and self._stays_forgotten(cut, before := self._moved(cut)):
            return None
        cut = self._without_forgotten(cut, before)
        if before and new.origin and new.origin["synced"]:
            cut = self._with_labels_of(before, cut)
        new = new._replace(fingerprint=_fingerprint(cut.chunks))
        moved = bool(before and (before.project, before.path) != (new.project, new.path))
        # Chunks are missing when one was forgotten, or when the import of an export was cut short.
        whole = before and self._db.documents.count_chunks(before.number) == len(cut.chunks)
        same = before and whole and not moved and before.fingerprint == new.fingerprint
        new = new._replace(updated_at=before.updated_at if before and same else self._writer.now)
        restate = False
        if before:
            new = new._replace(
                number=before.number, origin=new.origin or (before.origin if same else None), successor=before.successor
            )
            restate = new.dated_by == "given" or (
                before.dated_by not in FROM_THE_CLIENT and before.dated_by != new.dated_by
            )
            if same and new.dated_at is None:
                new = new._replace(
                    dated_at=before.dated_at, dated_by=before.dated_by, author=new.author or before.author
                )
        document = self._db.documents.put(new)
        outdated = {"outdated": _outdated(document)}
        was_draft = bool(before and _is_unmerged(before))
        chunks = [it._replace(columns=it.columns | outdated) for it in cut.chunks]
        if before and new.origin and new.origin.get("by_line"):
            self._withdraw_credit(before)
        self._keeper.replace(document, chunks, restate, was_draft)
        if before and moved:
            self._projects.add((before.namespace, before.project))
            for part in self._db.memories.of_document(document.number):
                self._writer.touched[part.row] = None  # the graph knows it by its path
                if part.type == "chunk" and part.position is None:
                    self._writer.update(part, {"project": document.project or None}, None)
        if not same and document.format != "code":
            self._projects.add((document.namespace, document.project))
        outcome: Outcome = "unchanged" if same else "updated" if before else "created"
        return Stored(
            document,
            outcome,
            DocumentKey(project=before.project or None, path=before.path) if before and moved else None,
        )

    def drop(self, namespace: str, key: DocumentKey) -> bool:
        """Whether there was such a document."""
        if document := self._db.documents.find(namespace, key.project, key.path):
            self._keeper.drop(document)
            self._projects.add((namespace, document.project))
        return document is not None

    def finish(self) -> list[str]:
        """Returns notices."""
        for namespace, project in self._projects:
            settle_successors(self._writer, namespace, project)
        return self._keeper.notices() + self._notices

    def _withdraw_credit(self, before: DocumentRecord) -> None:
        """Release 0.2 credited each chunk to whoever had last edited its file."""
        if before.origin and not before.origin.get("by_line") and not before.metadata.keys() & {"author", "authors"}:
            for part in self._db.memories.of_document(before.number):
                if part.type == "chunk":
                    undated = before.dated_by == "git" and part.position is not None
                    self._writer.update(part, {"author": None, "undated": part.undated or undated}, None)

    def _stays_forgotten(self, cut: Cut, moved: DocumentRecord | None) -> bool:
        """A document that is only moving is not taken for a forgotten one that it resembles."""
        namespace, project, path = cut.document.namespace, cut.document.project, cut.document.path
        texts = [chunk.columns["text"] for chunk in cut.chunks]
        keys, lines = document_keys(project, path, texts), line_keys(project, texts)
        if not cut.request.unless_forgotten:
            self._db.removals.lift(namespace, keys + lines)
            return False
        found = self._db.removals.among(namespace, keys + lines)
        alike = found & {*keys} or len(found) >= max(len(lines) * MOVED_LIKENESS, 1)
        if alike and not moved and keys[0] not in found:
            self._db.removals.add(namespace, keys[:1], self._writer.now)
        return keys[0] in found or bool(alike and not moved)

    def _without_forgotten(self, cut: Cut, before: DocumentRecord | None) -> Cut:
        """What the document has now stays, even if a passage with the same words was forgotten elsewhere."""
        namespace, project, path = cut.document.namespace, cut.document.project, cut.document.path
        texts = [chunk.columns["text"] for chunk in cut.chunks]
        keys = {passage_key(project, text): text for text in texts}
        for name in {path, before.path if before else path}:
            keys |= {key: part for text in texts for part, key in paragraph_keys(project, name, text).items()}
        if not (found := self._db.removals.among(namespace, keys)):
            return cut
        if not cut.request.unless_forgotten:
            self._db.removals.lift(namespace, found)
            return cut
        stored = [chunk.text for chunk in self._db.memories.chunks_of(before.number)] if before else []
        forgotten = {keys[key] for key in found} - {*stored, *(part for text in stored for part in text.split("\n\n"))}
        chunks = []
        for chunk, text in zip(cut.chunks, texts, strict=True):
            parts = text.split("\n\n")
            if chunk.columns["code"]:  # its other lines keep their numbers
                parts = ["\n" * part.count("\n") if part in forgotten else part for part in parts]
            rest = "\n\n".join(part for part in parts if part not in forgotten or not part.strip())
            if rest.strip() and text not in forgotten:
                chunks.append(chunk._replace(columns=chunk.columns | {"text": rest}))
        if forgotten:
            self._notices.append(
                f"A passage of {path} that someone forgot stays out. `clew ingest` that file to store it."
            )
        return cut._replace(chunks=chunks)

    def _with_labels_of(self, before: DocumentRecord, cut: Cut) -> Cut:
        """A sync gives no tags or source, and leaves those that an ingest gave."""
        first = next(iter(self._db.memories.chunks_from(before.number, 0, 1)), None)
        if first is None or not cut.chunks:
            return cut
        given = [tag for tag in first.tags if tag not in tags_of(before.metadata)]
        labels = {"source": first.source, "tags": list(dict.fromkeys(given + cut.chunks[0].columns["tags"]))}
        return cut._replace(chunks=[chunk._replace(columns=chunk.columns | labels) for chunk in cut.chunks])

    def _moved(self, cut: Cut) -> DocumentRecord | None:
        """Among the documents whose files the client found gone, the one that this file most resembles."""
        keys = cut.request.moved_from
        gone = [it for key in keys if (it := self._db.documents.find(cut.document.namespace, key.project, key.path))]
        if not gone:
            return None
        wording = _wording([chunk.columns["text"] for chunk in cut.chunks])
        for document in gone:
            if document.number not in self._wordings:
                texts = [chunk.text for chunk in self._db.memories.chunks_of(document.number)]
                self._wordings[document.number] = _wording(texts)
        best = max(gone, key=lambda document: likeness(wording, self._wordings[document.number]))
        return best if likeness(wording, self._wordings[best.number]) >= MOVED_LIKENESS else None


def settle_successors(writer: Writer, namespace: str, project: str) -> None:
    """Work out again which document replaces which. Either of the two may say so, and either may arrive first."""
    involved = writer.db.documents.in_succession(namespace, project)
    if not involved:
        return
    titles = writer.db.documents.titles(namespace, project)
    successors: dict[str, str | None] = dict.fromkeys(document.path for document in involved)
    for document in involved:
        replaced = (resolve(reference, document.path, titles) for reference in document.replaces)
        successors |= dict.fromkeys(filter(None, replaced), document.path)
    for document in involved:
        named = (resolve(reference, document.path, titles) for reference in document.replaced_by)
        successors[document.path] = next(filter(None, named), successors[document.path])
    for path, successor in successors.items():
        found = writer.db.documents.find(namespace, project, path)
        if found and found.successor != successor:
            found = writer.db.documents.put(found._replace(successor=successor))
            for part in writer.db.memories.of_document(found.number):
                writer.update(part, {"outdated": _outdated(found)}, None)


def _is_unmerged(document: DocumentRecord) -> bool:
    """Release 0.2 noted only what was uncommitted."""
    origin = document.origin or {}
    return bool(origin.get("synced") and (origin.get("unmerged") or origin.get("uncommitted")))


def _outdated(document: DocumentRecord) -> str | None:
    return "superseded" if document.successor else document.status if document.status in OUTDATED else None


def _common_columns(request: NewDocument, document: DocumentRecord, cut: Outline, clean: Cleaner) -> Columns:
    return {
        **{name: None for name in CONTENT if name != "author"},
        "namespace": document.namespace,
        "project": document.project or None,
        "source": request.source and clean(request.source),
        "tags": clean.labels([*request.tags, *cut.tags]),
        "title": document.title,
        "type": "chunk",
        "kind": "reference",
        "pinned": False,
    }


def _chunk_columns(chunk: Chunk, position: int, files: list[str]) -> Columns:
    return {
        "text": chunk.text,
        "details": chunk.details,
        "files": chunk.files or files,
        "headings": list(chunk.headings),
        "links": list(chunk.links),
        "position": position,
        "first_line": chunk.lines[0],
        "last_line": chunk.lines[1],
        "above": chunk.above,
        "below": chunk.below,
    }


def _fingerprint(chunks: list[NewChunk]) -> str:
    """Of the redacted chunks, so that it tells nothing of a secret and changes when the rules for cutting do."""
    return hashlib.sha256(json.dumps([encoded(chunk.columns) for chunk in chunks]).encode()).hexdigest()


def _wording(texts: list[str]) -> set[str]:
    """Pairs of words, since two pages made from one template share most single ones."""
    return {f"{first} {second}" for text in texts for first, second in pairwise(["", *words_of(text)])}
