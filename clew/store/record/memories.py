"""Memories and chunks as the record holds them, and reading them."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from clew.model.kinds import Kind
from clew.model.memories import Metadata, StoredMemory, Version
from clew.model.moments import from_micros
from clew.store.sql import IN_LIST, Table, Values, among, listed

Trail = dict[str, Any]
"""The fields of a `model.drift.Trail` that are not null."""


class MemoryRecord(NamedTuple):
    """A memory or a chunk. Times are UTC microseconds."""

    row: int
    """Its key in every index. Never reused."""
    id: str
    namespace: str
    ref: str | None
    type: Literal["fact", "chunk"]
    kind: Kind
    text: str
    title: str | None
    why: str | None
    impact: str | None
    details: str | None
    project: str | None
    session: str | None
    source: str | None
    author: str | None
    thread: str | None
    created_at: int
    updated_at: int
    superseded_by: str | None
    superseded_at: int | None
    pinned: bool
    disputed: bool
    dispute_reason: str | None
    archived: bool
    captured: bool
    shared_from: str | None
    """On a shared copy, the original's id."""
    document: int | None
    position: int | None
    """A chunk's place in its document. The earlier text of a passage that has changed has none."""
    extracted_from: str | None
    """On a fact that a language model distilled, the chunk's id."""
    extracted_by: str | None
    """On a chunk, the language model that has read it."""
    first_line: int | None
    last_line: int | None
    tags: list[str]
    files: list[str]
    headings: list[str]
    links: list[str]
    """The paths of the documents that a chunk links to."""
    undated: bool
    code: Literal["source", "test"] | None
    outdated: Literal["superseded", "deprecated"] | None
    metadata: Metadata
    saved_by: str | None
    """The name of the token that saved it, or `owner`."""
    shared_at: int | None
    own_marks: list[str]
    """On a shared copy, the marks that were set on the copy itself, which its original cannot lift."""
    above: str | None
    """On a chunk of code, the lines just before it that no chunk holds, such as imports. They are not searched."""
    below: str | None
    """The same for the lines after a file's last chunk, which always has this. Release 0.2 kept neither."""
    trails: list[Trail]

    @property
    def is_live(self) -> bool:
        return not (self.archived or self.superseded_by)

    def columns(self, names: Iterable[str]) -> "Columns":
        return {name: getattr(self, name) for name in names}


class MemoryCounts(NamedTuple):
    memories: int = 0
    superseded: int = 0
    archived: int = 0
    chunks: int = 0


Columns = dict[str, Any]
"""Some of a MemoryRecord's fields, to be written."""
# Two saves are one memory when all of these agree.
CONTENT = (
    *("text", "title", "why", "impact", "details", "kind", "tags", "files"),
    *("project", "session", "source", "author", "thread", "pinned", "metadata"),
)
AS_JSON = ("tags", "files", "headings", "links", "metadata", "own_marks", "trails")
WORDING = ("text", "title", "why", "impact", "details", "files", "project")
"""Whoever changes one of these has looked at the note again."""
FLAGS = ("pinned", "disputed", "archived", "captured", "undated")
MARKED = ("pinned", "archived", "disputed", "dispute_reason")
"""What people may set on a chunk or a shared copy, whose content is not theirs to change."""
SIZED = ("text", "title", "why", "impact", "details", "above", "below", *AS_JSON)
SHARE_EVENTS = ("shared", "unshared")
TIMES = ("created_at", "updated_at", "superseded_at")

_SELECT = f"SELECT {', '.join(MemoryRecord._fields)} FROM memories"
_JSON_PLACES = [MemoryRecord._fields.index(name) for name in AS_JSON]
_FLAG_PLACES = [MemoryRecord._fields.index(name) for name in FLAGS]
_SHOWN = [name for name in MemoryRecord._fields if name in StoredMemory.model_fields]
_LINKS = f"""
SELECT m.row,
    CASE WHEN m.shared_from IS NULL THEN predecessor ELSE copy.id END,
    m.shared_from IS NOT NULL OR EXISTS (SELECT 1 FROM memories WHERE shared_from = m.id),
    path,
    CASE WHEN m.outdated IS NOT NULL THEN documents.successor END
FROM memories AS m
LEFT JOIN documents ON number = m.document
LEFT JOIN supersessions ON supersessions.successor = coalesce(m.shared_from, m.id)
LEFT JOIN memories AS copy
    ON m.shared_from IS NOT NULL AND copy.shared_from = predecessor AND +copy.namespace = m.namespace
WHERE m.row {IN_LIST} ORDER BY predecessor
"""
"""A row for each memory that one supersedes, or else one."""


def encoded(columns: Mapping[str, Any]) -> Columns:
    """As the table holds them."""
    return {name: _as_json(value) if name in AS_JSON else value for name, value in columns.items()}


def readable(columns: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON values."""
    return {
        name: from_micros(value).isoformat().replace("+00:00", "Z") if name.endswith("_at") else value
        for name, value in columns.items()
    }


def fingerprint(columns: Mapping[str, Any]) -> bytes:
    """Stores hold these, so a later field counts only where it is set."""
    content = encoded({name: columns[name] for name in ("namespace", *CONTENT)}) | {"pinned": int(columns["pinned"])}
    del content["metadata"]
    if columns["metadata"]:
        content["metadata"] = sorted(columns["metadata"].items())
    return hashlib.blake2b(json.dumps([*content.values()]).encode(), digest_size=16).digest()


class MemoryTable(Table):
    def fields_of(self, memories: Iterable[MemoryRecord], details: bool = True) -> dict[int, dict[str, Any]]:
        """The fields of a StoredMemory, without its entities, for each of these that still exists, in their order."""
        given, found = {memory.row: memory for memory in memories}, {}
        links: dict[int, tuple[Any, ...]] = {}
        for row, earlier, *rest in self._sql.all(_LINKS, listed(given)) if given else ():
            links.setdefault(row, ([], *rest))[0].extend([earlier] if earlier else [])
        for memory in (memory for row, memory in given.items() if row in links):
            supersedes, shared, path, successor = links[memory.row]
            found[memory.row] = memory.columns(_SHOWN) | {
                **{name: from_micros(at) for name, at in memory.columns(TIMES).items() if at is not None},
                "details": memory.details if details else None,
                "has_details": memory.details is not None,
                "supersedes": supersedes,
                "shared": bool(shared),
                "document": path,
                "successor": successor,
                "lines": None if memory.first_line is None else (memory.first_line, memory.last_line),
            }
        return found

    def stored(self, rows: Iterable[int], namespaces: Collection[str] | None = None) -> dict[int, MemoryRecord]:
        """With `namespaces`, only those that are in one of them."""
        condition, values = among(namespaces, "+namespace")
        wanted = list(map(int, rows))
        found = self._select(f"row {IN_LIST} AND {condition}", listed(wanted), *values) if wanted else ()
        return {memory.row: memory for memory in found}

    def texts(self, rows: Iterable[int]) -> dict[int, str]:
        return dict(self._sql.all(f"SELECT row, text FROM memories WHERE row {IN_LIST}", listed(rows)))

    def rows(self, namespaces: Collection[str] | None = None) -> list[int]:
        condition, values = among(namespaces)
        return self._sql.column(f"SELECT row FROM memories WHERE {condition} ORDER BY row", *values)

    def ids(self, rows: Iterable[int]) -> dict[int, str]:
        return dict(self._sql.all(f"SELECT row, id FROM memories WHERE row {IN_LIST}", listed(rows)))

    def rows_by_id(self, ids: Iterable[str]) -> dict[str, int]:
        return dict(self._sql.all(f"SELECT id, row FROM memories WHERE id {IN_LIST}", listed(ids)))

    def by_id(self, id: str) -> MemoryRecord | None:
        return next(iter(self._select("id = ?", id)), None)

    def by_ref(self, namespace: str, ref: str) -> MemoryRecord | None:
        return next(iter(self._select("namespace = ? AND ref = ?", namespace, ref)), None)

    def by_prefix(self, prefix: str) -> list[MemoryRecord]:
        return self._select("id >= ?1 AND id < ?1 || '~'", prefix)

    def refs_from(self, namespace: str, start: str) -> list[MemoryRecord]:
        """Those whose ref starts so. `start` ends in a sign of ASCII."""
        return self._select(
            "namespace = ? AND ref >= ? AND ref < ?", namespace, start, start[:-1] + chr(ord(start[-1]) + 1)
        )

    def created_at(self, namespace: str, time: int) -> list[MemoryRecord]:
        return self._select("captured = 0 AND created_at = ? AND +namespace = ? AND type = 'fact'", time, namespace)

    def episodes_saying(self, namespace: str, text: str) -> list[MemoryRecord]:
        condition = "substr(text, 1, 200) = ? AND captured = 1 AND text = ? AND +namespace = ?"
        return self._select(condition, text[:200], text, namespace)

    def stamps(self, row: int) -> str | None:
        """On a memory that was imported, how recent its values are."""
        stamps: str | None = self._sql.value("SELECT stamps FROM memories WHERE row = ?", row)
        return stamps

    def with_content(self, columns: Columns) -> list[MemoryRecord]:
        """Those of the same namespace that agree in all of CONTENT."""
        return self._select("fingerprint = ?", fingerprint(columns))

    def of_namespaces(self, namespaces: Iterable[str]) -> Iterator[MemoryRecord]:
        """In the order of saving."""
        return map(_decoded, self._sql.each(f"{_SELECT} WHERE +namespace {IN_LIST} ORDER BY row", listed(namespaces)))

    def with_trails(self, namespaces: Iterable[str]) -> list[MemoryRecord]:
        return self._select(f"trails != '[]' AND namespace {IN_LIST}", listed(namespaces))

    def of_document(self, number: int) -> list[MemoryRecord]:
        """Its chunks, and the facts that were extracted from them."""
        return self._select("document = ? ORDER BY position NULLS FIRST, row", number)

    def chunks_of(self, number: int) -> list[MemoryRecord]:
        return self._select("document = ? AND position IS NOT NULL ORDER BY position", number)

    def chunks_from(self, number: int, position: int, limit: int) -> list[MemoryRecord]:
        return self._select("document = ? AND position >= ? ORDER BY position LIMIT ?", number, position, limit)

    def chunks_saying(self, chunk: MemoryRecord) -> list[MemoryRecord]:
        """Those with the same text in the other documents of its project."""
        others = "SELECT number FROM documents WHERE namespace = ? AND project = ? AND number != ?"
        condition = f"document IN ({others}) AND position IS NOT NULL AND text = ? ORDER BY row"
        return self._select(condition, chunk.namespace, chunk.project or "", chunk.document, chunk.text)

    def all_earlier_texts(self) -> list[MemoryRecord]:
        return self._select("document IS NOT NULL AND type = 'chunk' AND position IS NULL")

    def earlier_texts(self, id: str) -> list[MemoryRecord]:
        """What this chunk said before its last change."""
        earlier = "SELECT predecessor FROM supersessions WHERE successor = ?"
        return self._select(f"id IN ({earlier}) AND type = 'chunk' AND position IS NULL", id)

    def chunks_at(self, number: int, position: int | None) -> list[MemoryRecord]:
        return self._select("document = ? AND position = ?", number, position)

    def copies_of(self, id: str) -> list[MemoryRecord]:
        return self._select("shared_from = ? ORDER BY namespace", id)

    def extracted_from(self, chunk: MemoryRecord) -> list[MemoryRecord]:
        return self._select("extracted_from = ? AND +namespace = ?", chunk.id, chunk.namespace)

    def predecessors(self, id: str) -> list[str]:
        return self._sql.column("SELECT predecessor FROM supersessions WHERE successor = ? ORDER BY 1", id)

    def successors(self, id: str) -> list[str]:
        return self._sql.column("SELECT successor FROM supersessions WHERE predecessor = ? ORDER BY 1", id)

    def lineage(self, id: str, namespace: str) -> list[int]:
        """This memory and those of its namespace that supersession joins it to, oldest first.

        Shared copies are joined as their originals are.
        """
        query = """
        WITH RECURSIVE line(id) AS (
            SELECT id FROM memories WHERE id = ?1
            UNION SELECT coalesce(earlier.predecessor, later.successor, own.shared_from, copy.id)
            FROM line CROSS JOIN (SELECT 1 AS way UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4) AS ways
            LEFT JOIN supersessions AS earlier ON way = 1 AND earlier.successor = line.id
            LEFT JOIN supersessions AS later ON way = 2 AND later.predecessor = line.id
            LEFT JOIN memories AS own ON way = 3 AND own.id = line.id
            LEFT JOIN memories AS copy ON way = 4 AND copy.shared_from = line.id AND +copy.namespace = ?2
            WHERE line.id IS NOT NULL
        ) SELECT row FROM line CROSS JOIN memories USING (id) WHERE +namespace = ?2 ORDER BY created_at, row"""
        return self._sql.column(query, id, namespace)

    def versions(self, row: int) -> list[Version]:
        return [it for it in self._past(row) if it.change not in SHARE_EVENTS]

    def past_shares(self, row: int, may_tell: Callable[[str], bool]) -> list[Version]:
        """Kept among the versions, with the copy's `namespace` as their one field. Not every reader may know of it."""
        events = (it for it in self._past(row) if it.change in SHARE_EVENTS)
        return [it for it in events if isinstance(name := it.fields.get("namespace"), str) and may_tell(name)]

    def _past(self, row: int) -> list[Version]:
        query = "SELECT replaced_at, change, fields, changed_by FROM versions WHERE row = ? ORDER BY rowid"
        return [
            Version(replaced_at=from_micros(at), change=change, fields=json.loads(was), by=by)
            for at, change, was, by in self._sql.all(query, row)
        ]

    def unsettled(self, now: int) -> list[str]:
        """The ids of those whose successor's date has come, or that were marked before it came."""
        query = """SELECT id FROM memories WHERE superseded_by IS NULL AND superseded_at <= ?1
        UNION ALL SELECT id FROM memories WHERE superseded_by IS NOT NULL AND superseded_at > ?1"""
        return self._sql.column(query, now)

    def next_supersession(self) -> int | None:
        """The earliest date of a successor that has not taken effect."""
        query = "SELECT min(superseded_at) FROM memories WHERE superseded_by IS NULL AND superseded_at IS NOT NULL"
        due: int | None = self._sql.value(query)
        return due

    def any_between(self, namespace: str, one: int, other: int) -> bool:
        """Whether a memory of this namespace, other than an episode, is dated between these two times."""
        query = (
            "SELECT 1 FROM memories WHERE +namespace = ? AND captured = 0 AND created_at > ? AND created_at < ? LIMIT 1"
        )
        return self._sql.one(query, namespace, *sorted((one, other))) is not None

    def characters_saved_by(self, user: str) -> int:
        """The size of what this token has saved and is still stored, with the versions that its changes left."""
        size = " + ".join(f"coalesce(length({name}), 0)" for name in (*SIZED, "stamps"))
        memories = self._sql.value(f"SELECT sum({size}) FROM memories WHERE saved_by = ?", user)
        versions = self._sql.value("SELECT sum(length(fields)) FROM versions WHERE changed_by = ?", user)
        return int((memories or 0) + (versions or 0))

    def rows_of_documents(self, numbers: Iterable[int]) -> list[int]:
        return self._sql.column(f"SELECT row FROM memories WHERE document {IN_LIST}", listed(numbers))

    def namespaces(self) -> list[str]:
        """Every namespace that holds a memory. It hops along the index instead of reading it."""
        query = """
        WITH RECURSIVE seen(name) AS (
            SELECT min(namespace) FROM memories
            UNION ALL SELECT (SELECT min(namespace) FROM memories WHERE namespace > name) FROM seen
            WHERE name IS NOT NULL
        ) SELECT name FROM seen WHERE name IS NOT NULL"""
        return self._sql.column(query)

    def counts(self) -> dict[str, MemoryCounts]:
        """By namespace."""
        query = """SELECT +namespace, count(*) FILTER (WHERE type = 'fact'), count(superseded_by), sum(archived),
        count(position) FROM memories GROUP BY 1"""
        return {namespace: MemoryCounts(*counts) for namespace, *counts in self._sql.all(query)}

    def _select(self, condition: str, *values: Any) -> list[MemoryRecord]:
        """In the order of saving, unless the condition ends with another."""
        found = self._sql.all(f"{_SELECT} WHERE {condition}", *values)
        return list(map(_decoded, found if "ORDER BY" in condition else sorted(found)))


def _decoded(values: Values | list[Any]) -> MemoryRecord:
    fields = list(values)
    for place in _JSON_PLACES:
        fields[place] = _from_json(fields[place])
    for place in _FLAG_PLACES:
        fields[place] = bool(fields[place])
    return MemoryRecord._make(fields)


def _as_json(value: Any) -> str:
    return "[]" if value == [] else json.dumps(value, ensure_ascii=False)


def _from_json(text: str) -> Any:
    return [] if text == "[]" else {} if text == "{}" else json.loads(text)
