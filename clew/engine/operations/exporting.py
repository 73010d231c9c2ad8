"""A store as JSON Lines."""

from collections.abc import Iterator
from sqlite3 import Row
from typing import Any

from clew.engine.registry import operation
from clew.engine.workspace import Workspace
from clew.graph.corrections import export_corrections
from clew.model.access import Caller
from clew.model.exports import STATE, ExportLine
from clew.model.memories import Export
from clew.store import memories
from clew.store.lists import IN_LIST, listed
from clew.store.record import Connection
from clew.store.writer import CONTENT, readable

EXPORTED = ("id", "ref", "namespace", *CONTENT, "created_at", "updated_at", *STATE, "headings", "links")
MEANT_WHEN_EMPTY = ("position", "document_project")


@operation("export", "read")
def export(workspace: Workspace, caller: Caller, request: Export) -> Iterator[ExportLine]:
    """Everything needed to restore the store, except its tokens, as JSON Lines."""
    for name in request.namespaces or ():
        caller.require_read(name)
    return map(ExportLine.model_construct, _lines(workspace, caller, request.namespaces))


def _lines(workspace: Workspace, caller: Caller, chosen: list[str] | None) -> Iterator[dict[str, Any]]:
    with workspace.record.reading() as db:
        db.execute("BEGIN")  # one snapshot, however long the reader takes
        try:
            query = "SELECT namespace FROM documents UNION SELECT namespace FROM corrections"
            known = {*memories.namespaces(db), *(name for (name,) in db.execute(query))}
            names = sorted(name for name in known if caller.can_read(name) and (chosen is None or name in chosen))
            among = f"WHERE +namespace {IN_LIST}"
            for document in db.execute(f"SELECT * FROM documents {among} ORDER BY number", (listed(names),)):
                line = readable(dict(document), ("namespace", "path", "title", "fingerprint", "updated_at"))
                yield {"record": "document", **line, "project": document["project"] or None}
            for memory in db.execute(f"SELECT * FROM memories {among} ORDER BY row", (listed(names),)):
                yield _memory_line(db, memory, names)
            yield from export_corrections(db, names)
        finally:
            db.execute("ROLLBACK")


def _memory_line(db: Connection, memory: Row, namespaces: list[str]) -> dict[str, Any]:
    line = readable(dict(memory), EXPORTED)
    line["supersedes"] = memories.predecessors(db, memory["id"])
    line["versions"] = [version.model_dump(mode="json") for version in memories.versions(db, memory["row"])]
    original = memory["shared_from"] and memories.by_id(db, memory["shared_from"])
    if original and original["namespace"] in namespaces:
        line["shared_from"] = original["id"]
    elif original and memory["superseded_by"] and not _replaced_here(db, memory["id"]):
        line["archived"] = True  # its successor stays behind, and it must not come back as current
    if memory["document"]:
        query = "SELECT path, project, fingerprint FROM documents WHERE number = ?"
        line["document"], project, fingerprint = db.execute(query, (memory["document"],)).fetchone()
        line["document_project"] = project if project != (memory["project"] or "") else None
        line["document_fingerprint"] = fingerprint if memory["type"] == "chunk" else None
        line["lines"] = memory["first_line"] and [memory["first_line"], memory["last_line"]]
    line["record"] = "chunk" if memory["type"] == "chunk" else None
    return {name: value for name, value in line.items() if value or (value is not None and name in MEANT_WHEN_EMPTY)}


def _replaced_here(db: Connection, id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM supersessions WHERE predecessor = ?", (id,)).fetchone())
