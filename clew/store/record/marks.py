"""What people had decided about passages that have left their documents, kept in case the text turns up again.

A row holds a digest of the text, never the text.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from clew.store.sql import IN_LIST, Table, listed


class MarksRecord(NamedTuple):
    namespace: str
    project: str
    digest: str
    marks: dict[str, Any]
    """`pinned`, `archived`, `disputed` and `dispute_reason`, and in `successors` the memories that superseded it."""


def digest_of(text: str) -> str:
    return hashlib.blake2b(" ".join(text.split()).encode(), digest_size=16).hexdigest()


class MarksTable(Table):
    def put(self, record: MarksRecord) -> None:
        query = """INSERT INTO passage_marks (namespace, project, digest, marks) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (namespace, project, digest) DO UPDATE SET marks = ?4"""
        self._sql.run(query, *record[:3], json.dumps(record.marks, ensure_ascii=False))

    def add(self, record: MarksRecord) -> bool:
        """Whether it was new. Marks that are stored already stay."""
        query = (
            "INSERT INTO passage_marks (namespace, project, digest, marks) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        )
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

    def namespaces(self) -> list[str]:
        return self._sql.column("SELECT DISTINCT namespace FROM passage_marks")

    def delete_namespace(self, namespace: str) -> int:
        return self._sql.run("DELETE FROM passage_marks WHERE namespace = ?", namespace)
