"""Documents in the record, and the links between them."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from clew.store.record.memories import MemoryRecord
from clew.store.sql import IN_LIST, Table, listed

ENDINGS = ("", ".md", ".markdown", ".html", ".htm", ".txt", ".pdf", "/index.md", "/README.md", "/index.html")


class DocumentRecord(NamedTuple):
    number: int
    namespace: str
    project: str
    """Empty for none."""
    path: str
    title: str
    fingerprint: str
    updated_at: int


_COLUMNS = ", ".join(DocumentRecord._fields)


class DocumentTable(Table):
    def find(self, namespace: str, project: str | None, path: str) -> DocumentRecord | None:
        return next(
            iter(self._select("namespace = ? AND project = ? AND path = ?", namespace, project or "", path)), None
        )

    def by_number(self, number: int) -> DocumentRecord | None:
        return next(iter(self._select("number = ?", number)), None)

    def of_namespaces(self, namespaces: Iterable[str]) -> list[DocumentRecord]:
        return self._select(f"namespace {IN_LIST} ORDER BY number", listed(namespaces))

    def page(self, namespace: str, project: str | None, start: int, limit: int) -> tuple[list[DocumentRecord], int]:
        """By project and path, and how many there are in all."""
        chosen = "namespace = ? AND project = coalesce(?, project)"
        found = self._select(f"{chosen} ORDER BY project, path LIMIT ? OFFSET ?", namespace, project, limit, start)
        return found, self._sql.value(f"SELECT count(*) FROM documents WHERE {chosen}", namespace, project)

    def counts(self) -> dict[str, int]:
        """By namespace."""
        return dict(self._sql.all("SELECT namespace, count(*) FROM documents GROUP BY namespace"))

    def count_chunks(self, number: int) -> int:
        return int(self._sql.value("SELECT count(position) FROM memories WHERE document = ?", number))

    def put(
        self, namespace: str, project: str | None, path: str, title: str, fingerprint: str, at: int
    ) -> DocumentRecord:
        query = """INSERT INTO documents (namespace, project, path, title, fingerprint, updated_at)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6)
        ON CONFLICT (namespace, project, path) DO UPDATE SET title = ?4, fingerprint = ?5, updated_at = ?6
        RETURNING number"""
        values = (namespace, project or "", path, title, fingerprint, at)
        return DocumentRecord(self._sql.value(query, *values), *values)

    def delete(self, number: int) -> None:
        self._sql.run("DELETE FROM documents WHERE number = ?", number)

    def delete_namespace(self, namespace: str) -> int:
        return self._sql.run("DELETE FROM documents WHERE namespace = ?", namespace)

    def linked_chunks(self, chunk: MemoryRecord) -> list[int]:
        """The opening chunks of the documents that this one links to."""
        own = self.by_number(chunk.document or 0)
        targets = {self._target(own, link) for link in chunk.links[:10]} - {None, own.number} if own else set()
        return self._sql.column(f"SELECT row FROM memories WHERE document {IN_LIST} AND position < 30", listed(targets))

    def _target(self, source: DocumentRecord, link: str) -> int | None:
        """A link may name a page as it is published: with another ending, and from a site's root in a subfolder."""
        bare = link.removesuffix(PurePosixPath(link).suffix).rstrip("/")
        query = f"SELECT path, number FROM documents WHERE namespace = ? AND project = ? AND path {IN_LIST}"
        for folder in (PurePosixPath(), *PurePosixPath(source.path).parents):
            paths = [str(PurePosixPath(folder, name)) for name in (link, *(bare + ending for ending in ENDINGS))]
            if found := self._sql.all(query, source.namespace, source.project, listed(paths)):
                return int(min(found, key=lambda pair: paths.index(pair[0]))[1])
        return None

    def _select(self, condition: str, *values: Any) -> list[DocumentRecord]:
        found = self._sql.all(f"SELECT {_COLUMNS} FROM documents WHERE {condition}", *values)
        return list(map(DocumentRecord._make, found))
