"""Which repository each project holds, its tags, and the folders that have been synced, and how far."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from clew.store.sql import IN_LIST, Namespaced, inserting, listed


class RepositoryRecord(NamedTuple):
    namespace: str
    project: str
    folder: str
    host: str
    root: str
    head: str | None
    branch: str | None
    synced_at: int
    finished: bool
    reaches: list[str]


class HistoryRecord(NamedTuple):
    namespace: str
    project: str
    signs: list[str]
    remote: str | None
    head: str | None
    branch: str | None
    committed_at: int
    """In Unix seconds, as git has it."""


class ReleaseRecord(NamedTuple):
    """A tag. `TagState` explains the fields."""

    namespace: str
    project: str
    tag: str
    commit: str | None
    committed_at: int
    elsewhere: int
    follows: list[str]
    clones: list[str]
    earlier: list[str]


ABANDONED = "abandoned"
"""The key in `metadata` that tells a commit which a sync archived from one that a person did."""
_COLUMNS = ", ".join(RepositoryRecord._fields)


def commit_refs(project: str) -> str:
    """How the ref of each of a project's commits starts."""
    return f"commit:{project}:"


class RepositoryTable(Namespaced):
    name = "repositories"

    def find(self, namespace: str, project: str, folder: str) -> RepositoryRecord | None:
        return next(
            iter(self._select("namespace = ? AND project = ? AND folder = ?", namespace, project, folder)), None
        )

    def of_namespaces(self, namespaces: Iterable[str]) -> list[RepositoryRecord]:
        return self._select(f"namespace {IN_LIST} ORDER BY namespace, project, folder", listed(namespaces))

    def of_project(self, namespace: str, project: str) -> list[RepositoryRecord]:
        return self._select("namespace = ? AND project = ? ORDER BY folder", namespace, project)

    def projects(self, namespace: str) -> list[str]:
        return self._sql.column("SELECT DISTINCT project FROM repositories WHERE namespace = ? ORDER BY 1", namespace)

    def put(self, repository: RepositoryRecord) -> None:
        self.delete(repository)
        values = (*repository[:-2], int(repository.finished), json.dumps(repository.reaches))
        self._sql.run(inserting(self.name, repository._fields), *values)

    def delete(self, repository: RepositoryRecord) -> None:
        self._sql.run("DELETE FROM repositories WHERE namespace = ? AND project = ? AND folder = ?", *repository[:3])

    def commit_rows(self, namespace: str, project: str, start: str = "") -> list[int]:
        """The memories that are this project's commits. `start` narrows them by what follows in their ref."""
        query = f"SELECT row FROM memories WHERE {_REF_STARTS}"
        return self._sql.column(query, namespace, commit_refs(project) + start)

    def rows_with_hash(self, namespace: str, project: str, hash: str, created_at: int) -> list[int]:
        """The date is for the index."""
        query = """SELECT row FROM memories WHERE captured = 0 AND created_at = ?
        AND +namespace = ? AND project = ? AND source = 'git' AND metadata LIKE ?"""
        return self._sql.column(query, created_at, namespace, project, f'%"commit": "{hash}"%')

    def commits_marked(self, flag: str) -> list[int]:
        """The commits of any repository in whose metadata this is true."""
        query = f"SELECT row FROM memories WHERE {_REF_STARTS} AND metadata LIKE ?3"
        projects = self._sql.all("SELECT DISTINCT namespace, project FROM repositories")
        marked = f'%"{flag}": true%'
        return [
            row for name, project in projects for row in self._sql.column(query, name, commit_refs(project), marked)
        ]

    def commit_page(self, namespace: str, project: str, start: int, limit: int) -> list[tuple[Any, int, str | None]]:
        """The metadata, date and author of each, in the order of saving."""
        rows = f"SELECT row FROM memories WHERE {_REF_STARTS} ORDER BY row LIMIT ?3 OFFSET ?4"
        query = f"SELECT metadata, created_at, author FROM memories WHERE row IN ({rows}) ORDER BY row"
        found = self._sql.all(query, namespace, commit_refs(project), limit, start)
        return [(json.loads(metadata), at, author) for metadata, at, author in found]

    def count_commits(self, namespace: str, project: str) -> int:
        return int(
            self._sql.value(f"SELECT count(*) FROM memories WHERE {_REF_STARTS}", namespace, commit_refs(project))
        )

    def _select(self, condition: str, *values: Any) -> list[RepositoryRecord]:
        found = self._sql.all(f"SELECT {_COLUMNS} FROM repositories WHERE {condition}", *values)
        return [RepositoryRecord._make((*rest, bool(done), json.loads(reaches))) for *rest, done, reaches in found]


class HistoryTable(Namespaced):
    name = "histories"

    def find(self, namespace: str, project: str) -> HistoryRecord | None:
        return next(iter(self._select("namespace = ? AND project = ?", namespace, project)), None)

    def of_namespaces(self, namespaces: Iterable[str]) -> list[HistoryRecord]:
        return self._select(f"namespace {IN_LIST} ORDER BY namespace, project", listed(namespaces))

    def put(self, history: HistoryRecord) -> None:
        self.delete(history.namespace, history.project)
        self._sql.run(inserting(self.name, history._fields), *history[:2], json.dumps(history.signs), *history[3:])

    def delete(self, namespace: str, project: str) -> None:
        self._sql.run("DELETE FROM histories WHERE namespace = ? AND project = ?", namespace, project)

    def _select(self, condition: str, *values: Any) -> list[HistoryRecord]:
        found = self._sql.all(f"SELECT {', '.join(HistoryRecord._fields)} FROM histories WHERE {condition}", *values)
        return [HistoryRecord._make((*it[:2], json.loads(it[2]), *it[3:])) for it in found]


class ReleaseTable(Namespaced):
    name = "releases"

    def of_project(self, namespace: str, project: str) -> list[ReleaseRecord]:
        return self._select("namespace = ? AND project = ?", namespace, project)

    def of_namespaces(self, namespaces: Iterable[str]) -> list[ReleaseRecord]:
        return self._select(f"namespace {IN_LIST}", listed(namespaces))

    def add(self, release: ReleaseRecord) -> bool:
        """Whether there was no such tag."""
        query = f"INSERT INTO releases VALUES ({', '.join('?' * len(release))}) ON CONFLICT DO NOTHING"
        return bool(self._sql.run(query, *release[:6], *map(json.dumps, release[6:])))

    def put(self, release: ReleaseRecord) -> bool:
        """The same, and it replaces one that there was."""
        was = self._sql.run("DELETE FROM releases WHERE namespace = ? AND project = ? AND tag = ?", *release[:3])
        return self.add(release) and not was

    def delete(self, namespace: str, project: str) -> None:
        self._sql.run("DELETE FROM releases WHERE namespace = ? AND project = ?", namespace, project)

    def _select(self, condition: str, *values: Any) -> list[ReleaseRecord]:
        found = self._sql.all(f"SELECT * FROM releases WHERE {condition} ORDER BY namespace, project, tag", *values)
        return [ReleaseRecord._make((*it[:6], *map(json.loads, it[6:]))) for it in found]


_REF_STARTS = "namespace = ?1 AND ref >= ?2 AND ref < ?2 || 'z' AND substr(ref, length(?2) + 1) NOT LIKE '%:%'"
"""A further colon belongs to the name of another project, such as `shop:eu` beside `shop`."""
