"""Users' words in the record's other tables, for when new rules of redaction must reach what is stored.

Memories and chunks are changed through the Writer. A new table or column that holds users' words is listed here.
"""

import json
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from clew.store.sql import Table

Clean = Callable[[Any], Any]
"""Takes text or a JSON value, and returns it without its secrets."""


class _Holder(NamedTuple):
    key: tuple[str, ...]
    """Picks out a row."""
    texts: tuple[str, ...] = ()
    as_json: tuple[str, ...] = ()
    dropped_for: tuple[str, ...] = ()
    """A row with a secret in one of these means nothing without it, and is deleted."""


_HOLDERS = {
    "versions": _Holder(("row", "replaced_at", "change", "fields"), ("change",), ("fields",)),
    "documents": _Holder(
        ("number",),
        ("project", "path", "title", "author", "status", "successor"),
        ("metadata", "origin", "replaced_by", "replaces"),
    ),
    "decisions": _Holder(("earlier", "later"), ("why",)),
    "jobs": _Holder(("number",), ("outcome",), ("payload",)),
    "passage_marks": _Holder(("namespace", "project", "digest"), as_json=("marks",), dropped_for=("project",)),
    "repositories": _Holder(
        ("namespace", "project", "folder"), ("host", "root"), dropped_for=("project", "folder", "branch")
    ),
    "histories": _Holder(("namespace", "project"), ("branch",), dropped_for=("project",)),
    "unembedded": _Holder(("row",), ("project",)),
    "releases": _Holder(("namespace", "project", "tag"), dropped_for=("project", "tag")),
}


class Rewrite(NamedTuple):
    table: str
    key: dict[str, Any]
    values: dict[str, Any] | None
    """None deletes the row."""


class Texts(Table):
    def rewrites(self, clean: Clean) -> list[Rewrite]:
        """What `clean` would change."""
        found = []
        for table, holder in _HOLDERS.items():
            columns = list(dict.fromkeys(name for names in holder for name in names))
            for values in self._sql.each(f"SELECT {', '.join(columns)} FROM {table}"):
                row = dict(zip(columns, values, strict=True))
                key = {name: row[name] for name in holder.key}
                if any(clean(row[name]) != row[name] for name in holder.dropped_for):
                    found.append(Rewrite(table, key, None))
                elif changed := _cleaned(row, holder, clean):
                    found.append(Rewrite(table, key, changed))
        return found

    def apply(self, rewrite: Rewrite) -> None:
        table, key, values = rewrite
        chosen = " AND ".join(f"{name} = ?" for name in key)
        if values is None:
            self._sql.run(f"DELETE FROM {table} WHERE {chosen}", *key.values())
            return
        assignments = ", ".join(f"{name} = ?" for name in values)
        self._sql.run(f"UPDATE {table} SET {assignments} WHERE {chosen}", *values.values(), *key.values())

    def forget_fingerprint(self, document: int) -> None:
        """It is a hash of the chunks as they were, against which a short secret could be guessed."""
        self._sql.run("UPDATE documents SET fingerprint = ? WHERE number = ?", uuid.uuid4().hex * 2, document)


def _cleaned(row: dict[str, Any], holder: _Holder, clean: Clean) -> dict[str, Any]:
    changed = {name: after for name in holder.texts if (after := clean(row[name])) != row[name]}
    for name in holder.as_json:
        before = json.loads(row[name])
        if (after := clean(before)) != before:
            changed[name] = json.dumps(after, ensure_ascii=False)
    if "path" in row and changed.keys() & {"project", "path"}:
        # Two documents must not become one.
        changed["path"] = f"{changed.get('path', row['path'])} ({row['number']})"
    return changed
