"""Documents in the record, their links, and the marks on their passages.

A row of marks holds a digest of the text, never the text.
"""

import hashlib
import json
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from clew.model.memories import Metadata
from clew.store.record.memories import MemoryRecord
from clew.store.sql import IN_LIST, Namespaced, inserting, listed
from clew.text.words import fold

ENDINGS = (
    "",
    ".md",
    ".markdown",
    ".html",
    ".htm",
    ".txt",
    ".pdf",
    ".rst",
    ".adoc",
    ".mdx",
    ".org",
    "/index.md",
    "/README.md",
    "/index.html",
    "/index.mdx",
    "/_index.md",
    "/index.rst",
)
_AS_JSON = 4
"""How many of the last fields are held as JSON."""


class DocumentRecord(NamedTuple):
    number: int
    namespace: str
    project: str
    """Empty for none."""
    path: str
    title: str
    fingerprint: str
    updated_at: int
    format: str | None
    dated_at: int | None
    dated_by: str | None
    author: str | None
    status: str | None
    """As the document itself gives it."""
    successor: str | None
    """The path of the stored document that supersedes it."""
    metadata: Metadata
    origin: dict[str, Any] | None
    replaced_by: list[str]
    """Like `replaces`, other documents as this one names them."""
    replaces: list[str]


_COLUMNS = ", ".join(DocumentRecord._fields)


class DocumentTable(Namespaced):
    name = "documents"

    def find(self, namespace: str, project: str | None, path: str) -> DocumentRecord | None:
        return next(
            iter(self._select("namespace = ? AND project = ? AND path = ?", namespace, project or "", path)), None
        )

    def by_number(self, number: int) -> DocumentRecord | None:
        return next(iter(self._select("number = ?", number)), None)

    def of_namespaces(self, namespaces: Iterable[str]) -> list[DocumentRecord]:
        return self._select(f"namespace {IN_LIST} ORDER BY number", listed(namespaces))

    def of_project(self, namespace: str, project: str) -> list[DocumentRecord]:
        return self._select("namespace = ? AND project = ? ORDER BY path", namespace, project)

    def with_origin(self, flag: str) -> list[DocumentRecord]:
        """Those in whose origin this is true."""
        return self._select("origin LIKE ? ORDER BY number", f'%"{flag}": true%')

    def page(
        self, namespace: str, project: str | None, start: int, limit: int, code: bool | None, name: str | None
    ) -> tuple[list[DocumentRecord], int]:
        """By project and path, and how many there are in all."""
        chosen, values = "namespace = ?", [namespace]
        if project is not None:
            chosen, values = f"{chosen} AND project = ?", [*values, project]
        if code is not None:
            chosen += f" AND coalesce(format, '') {'=' if code else '!='} 'code'"
        if name is not None:
            # Not in SQL, where only PostgreSQL knows the case of letters outside ASCII.
            words = [fold(word) for word in re.split(r"[\s_-]+", name) if word] or [name]
            named = self._sql.all(f"SELECT number, path || ' ' || title FROM documents WHERE {chosen}", *values)
            folded = ((number, " ".join(map(fold, text.split()))) for number, text in named)
            matching = [number for number, text in folded if all(word in text for word in words)]
            chosen, values = f"number {IN_LIST}", [listed(matching)]
        found = self._select(f"{chosen} ORDER BY project, path LIMIT ? OFFSET ?", *values, limit, start)
        return found, self._sql.value(f"SELECT count(*) FROM documents WHERE {chosen}", *values)

    def count_formats(self, namespace: str, project: str, folder: str) -> dict[str | None, int]:
        query = """SELECT format, count(*) FROM documents
        WHERE namespace = ?1 AND project = ?2 AND substr(path, 1, ?3) = ?4 GROUP BY format"""
        start = f"{folder}/" if folder else ""
        return dict(self._sql.all(query, namespace, project, len(start), start))

    def titles(self, namespace: str, project: str) -> dict[str, str]:
        """By path, without source files."""
        query = """SELECT path, title FROM documents
        WHERE namespace = ? AND project = ? AND coalesce(format, '') != 'code' ORDER BY path"""
        return dict(self._sql.all(query, namespace, project))

    def in_succession(self, namespace: str, project: str) -> list[DocumentRecord]:
        """Those that have a successor, or that name a successor or a predecessor."""
        said = "successor IS NOT NULL OR replaced_by != '[]' OR replaces != '[]'"
        return self._select(f"namespace = ? AND project = ? AND ({said}) ORDER BY path", namespace, project)

    def superseded_by(self, document: DocumentRecord) -> list[str]:
        query = "SELECT path FROM documents WHERE namespace = ? AND project = ? AND successor = ? ORDER BY path"
        return self._sql.column(query, document.namespace, document.project, document.path)

    def successions(self, number: int) -> Iterator[list[int]]:
        """The rows of its successor's chunks in order, then those of that one's successor, and so on."""
        document, seen = self.by_number(number), {number}
        while document and document.successor:
            document = self.find(document.namespace, document.project, document.successor)
            if document is None or document.number in seen:
                return
            seen.add(document.number)
            query = "SELECT row FROM memories WHERE document = ? AND position IS NOT NULL ORDER BY position"
            yield self._sql.column(query, document.number)

    def counts(self) -> dict[str, int]:
        """By namespace."""
        return dict(self._sql.all("SELECT namespace, count(*) FROM documents GROUP BY namespace"))

    def count_chunks(self, number: int) -> int:
        return int(self._sql.value("SELECT count(position) FROM memories WHERE document = ?", number))

    def put(self, document: DocumentRecord) -> DocumentRecord:
        """One whose number is 0 is new, and is returned with its own."""
        names = DocumentRecord._fields[1:]
        values = (*document[1:-_AS_JSON], *(json.dumps(it, ensure_ascii=False) for it in document[-_AS_JSON:]))
        if document.number:
            assignments = ", ".join(f"{name} = ?" for name in names)
            self._sql.run(f"UPDATE documents SET {assignments} WHERE number = ?", *values, document.number)
            return document
        return document._replace(number=self._sql.value(f"{inserting(self.name, names)} RETURNING number", *values))

    def delete(self, number: int) -> None:
        self._sql.run("DELETE FROM documents WHERE number = ?", number)

    def linked_chunks(self, chunk: MemoryRecord) -> list[int]:
        """The opening chunks of the documents that this one links to."""
        own = self.by_number(chunk.document or 0)
        targets = self._targets(own, chunk.links[:10]) - {own.number} if own else set()
        query = f"SELECT row FROM memories WHERE document {IN_LIST} AND position < 30 ORDER BY document, position"
        return self._sql.column(query, listed(targets)) if targets else []

    def _targets(self, source: DocumentRecord, links: list[str]) -> set[int]:
        meanings = [_paths_for(source.path, link) for link in links if not link.startswith("[[")]
        query = f"SELECT path, number FROM documents WHERE namespace = ? AND project = ? AND path {IN_LIST}"
        paths = listed({path for each in meanings for path in each})
        numbers: dict[str, int] = dict(
            self._sql.all(query, source.namespace, source.project, paths) if meanings else []
        )
        found = [next((numbers[path] for path in each if path in numbers), None) for each in meanings]
        found += [self._note(source, link[2:-2]) for link in links if link.startswith("[[")]
        return {number for number in found if number is not None}

    def _note(self, source: DocumentRecord, name: str) -> int | None:
        """A wiki link names a note in any folder, by its file or else by its title. The nearest one is meant."""
        folder = posixpath.dirname(source.path)
        wanted = _as_name(posixpath.normpath(posixpath.join(folder, name)) if name.startswith(("./", "../")) else name)
        query = "SELECT path, title, number FROM documents WHERE namespace = ? AND project = ?"
        found = []
        for path, title, number in self._sql.all(query, source.namespace, source.project):
            by_file = _as_name(path).endswith(wanted) or _as_name(posixpath.splitext(path)[0]).endswith(wanted)
            if by_file or _as_name(title) == wanted:
                shared = posixpath.commonprefix([f"/{folder}".split("/"), f"/{path}".split("/")[:-1]])
                found.append((not by_file, -len(shared), path.count("/"), path, number))
        return min(found)[-1] if found else None

    def _select(self, condition: str, *values: Any) -> list[DocumentRecord]:
        found = self._sql.all(f"SELECT {_COLUMNS} FROM documents WHERE {condition}", *values)
        return [DocumentRecord._make((*it[:-_AS_JSON], *map(json.loads, it[-_AS_JSON:]))) for it in found]


@lru_cache(maxsize=1_000)
def _paths_for(source: str, link: str) -> list[str]:
    """The likeliest first. A link may name a page as it is published: with another ending, and from a site's root."""
    bare = link.removesuffix(PurePosixPath(link).suffix).rstrip("/")
    folders = (PurePosixPath(), *PurePosixPath(source).parents)
    # What follows a dot may be part of the name, as in `release-1.2`.
    names = dict.fromkeys(stem + ending for stem in (link.rstrip("/"), bare) for ending in ENDINGS)
    return [str(PurePosixPath(folder, name)) for folder in folders for name in names]


@lru_cache(maxsize=50_000)
def _as_name(path: str) -> str:
    """`[[Pool tuning]]` may be `pool-tuning.md`, and macOS decomposes the accents in a file's name."""
    return "/" + unicodedata.normalize("NFC", path).casefold().replace("-", " ").replace("_", " ").strip("/")


class MarksRecord(NamedTuple):
    namespace: str
    project: str
    digest: str
    marks: dict[str, Any]
    """`pinned`, `archived`, `disputed` and `dispute_reason`, and in `successors` the memories that superseded it."""


def digest_of(text: str) -> str:
    return hashlib.blake2b(" ".join(text.split()).encode(), digest_size=16).hexdigest()


class MarksTable(Namespaced):
    """What people had decided about passages that have left their documents, in case the text turns up again."""

    name = "passage_marks"

    def put(self, record: MarksRecord) -> None:
        query = """INSERT INTO passage_marks (namespace, project, digest, marks) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (namespace, project, digest) DO UPDATE SET marks = ?4"""
        self._sql.run(query, *record[:3], json.dumps(record.marks, ensure_ascii=False))

    def add(self, record: MarksRecord) -> bool:
        """Whether it was new. Marks that are stored already stay."""
        query = f"{inserting(self.name, record._fields)} ON CONFLICT DO NOTHING"
        return bool(self._sql.run(query, *record[:3], json.dumps(record.marks, ensure_ascii=False)))

    def take(self, namespace: str, project: str, digest: str) -> dict[str, Any]:
        """Removes them too."""
        query = "DELETE FROM passage_marks WHERE namespace = ? AND project = ? AND digest = ? RETURNING marks"
        marks: dict[str, Any] = json.loads(self._sql.value(query, namespace, project, digest) or "{}")
        return marks

    def digests(self, namespace: str, project: str) -> set[str]:
        query = "SELECT digest FROM passage_marks WHERE namespace = ? AND project = ?"
        return set(self._sql.column(query, namespace, project))

    def of_namespaces(self, namespaces: Iterable[str]) -> list[MarksRecord]:
        query = (
            f"SELECT namespace, project, digest, marks FROM passage_marks WHERE namespace {IN_LIST} ORDER BY 1, 2, 3"
        )
        return [
            MarksRecord._make((*key, json.loads(marks))) for *key, marks in self._sql.all(query, listed(namespaces))
        ]
