"""Export, and the import that restores one or takes in plain memories."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from sqlite3 import Row
from typing import Any

from pydantic import ValidationError

from clew.engine.registry import operation
from clew.engine.saving import Cleaner, Outcome, predecessor_ids, put, to_columns
from clew.engine.workspace import Workspace
from clew.graph.corrections import add_correction, export_corrections
from clew.model.access import Caller
from clew.model.base import refusal
from clew.model.errors import ClewError, Conflict, InvalidInput, StorageFailure
from clew.model.exports import DocumentLine, ExportLine, MemoryLine
from clew.model.memories import Export, Import, Imported, Rejected
from clew.model.moments import to_micros
from clew.store import documents, memories
from clew.store.record import Connection
from clew.store.writer import CONTENT, MIRRORED, Columns, Writer, changing, encode, readable

STATE = ("archived", "disputed", "dispute_reason", "captured", "extracted_from", "extracted_by", "position")
EXPORTED = ("id", "ref", "namespace", *CONTENT, "created_at", "updated_at", *STATE, "headings", "links")
MARKS = ("pinned", "archived", "disputed", "dispute_reason")
MEANT_WHEN_EMPTY = ("position", "document_project")
WHOLE_ID = re.compile("[0-9a-f]{32}")


@operation("export", "read")
def export(workspace: Workspace, caller: Caller, request: Export) -> Iterator[ExportLine]:
    """Everything needed to restore the store, except its tokens, as JSON Lines."""
    for name in request.namespaces or ():
        caller.require_read(name)
    return map(ExportLine.model_construct, _lines(workspace, caller, request.namespaces))


@operation("import", "write")
def import_items(workspace: Workspace, caller: Caller, request: Import) -> Imported:
    """Save memories or restore an export's lines. Bad items are reported, and the good ones are kept."""
    clean = Cleaner(workspace)
    outcomes: Counter[str] = Counter()
    rejected = []
    with changing(workspace.record) as writer:
        restorer = Restorer(writer, caller, clean, workspace.namespace(request.namespace))
        for index, item in enumerate(request.items):
            try:
                with workspace.record.writing():
                    outcomes[restorer.take(item)] += 1
            except StorageFailure:
                raise
            except (ClewError, ValidationError) as error:
                cause = refusal(error) if isinstance(error, ValidationError) else error
                rejected.append(Rejected(index=index, code=cause.code, message=str(cause)))
    return Imported(**outcomes, rejected=rejected, notices=clean.notices() + workspace.index())


def _lines(workspace: Workspace, caller: Caller, chosen: list[str] | None) -> Iterator[dict[str, Any]]:
    with workspace.record.reading() as db:
        db.execute("BEGIN")  # one snapshot, however long the reader takes
        try:
            query = "SELECT namespace FROM documents UNION SELECT namespace FROM corrections"
            known = {*memories.namespaces(db), *(name for (name,) in db.execute(query))}
            names = sorted(name for name in known if caller.can_read(name) and (chosen is None or name in chosen))
            among = "WHERE +namespace IN (SELECT value FROM json_each(?))"
            for document in db.execute(f"SELECT * FROM documents {among} ORDER BY number", (json.dumps(names),)):
                line = readable(dict(document), ("namespace", "path", "title", "fingerprint", "updated_at"))
                yield {"record": "document", **line, "project": document["project"] or None}
            for memory in db.execute(f"SELECT * FROM memories {among} ORDER BY row", (json.dumps(names),)):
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


class Restorer:
    def __init__(self, writer: Writer, caller: Caller, clean: Cleaner, namespace: str) -> None:
        self.writer, self.db, self.caller, self.clean, self.namespace = writer, writer.db, caller, clean, namespace

    def take(self, item: dict[str, Any]) -> Outcome:
        if item.get("record") == "correction":
            return self._correction(self.clean.deep(item), self._writable(item.get("namespace")))
        if item.get("record") == "document":
            return self._document(DocumentLine.model_validate(item))
        line = MemoryLine.model_validate(item)
        namespace = self._writable(line.namespace)
        columns = to_columns(line, namespace, self.clean) | self._state(line, namespace)
        if line.id is None:
            return put(self.writer, self.caller, line, columns, importing=True)[1]
        id = self._id(line.id, namespace)
        if line.record == "chunk":
            query = "SELECT 1 FROM memories WHERE document = ? AND position = ? AND id != ?"
            if self.db.execute(query, (columns["document"], line.position, id)).fetchone():
                return "unchanged"  # the same version of the document was ingested here too
        return self._restore(line, id, columns)

    def _writable(self, namespace: object) -> str:
        name = str(namespace or self.namespace)
        self.caller.require_write(name)
        return name

    def _correction(self, line: dict[str, Any], namespace: str) -> Outcome:
        if isinstance(line.get("memory"), str) and WHOLE_ID.fullmatch(line["memory"]):
            line["memory"] = self._id(line["memory"], namespace)
        return "created" if add_correction(self.db, line | {"namespace": namespace}) else "unchanged"

    def _document(self, line: DocumentLine) -> Outcome:
        project = line.project and self.clean.key(line.project, "project")
        key = self._writable(line.namespace), project, self.clean.key(line.path, "path")
        fingerprint = self.clean.key(line.fingerprint, "fingerprint")
        if before := documents.find(self.db, *key):
            _require_version(before, fingerprint)
            return "unchanged"
        documents.put(self.db, *key, self.clean(line.title), fingerprint, to_micros(line.updated_at))
        return "created"

    def _state(self, line: MemoryLine, namespace: str) -> Columns:
        """Only what the line states, so that importing a plain memory again resets no mark."""
        state = {name: self.clean.deep(getattr(line, name)) for name in STATE if name in line.model_fields_set}
        if line.extracted_from:
            state["extracted_from"] = self._id(line.extracted_from, namespace)
        if line.record == "chunk" and None in (line.id, line.document, line.position):
            raise InvalidInput("A chunk needs its `id`, `document` and `position`. Import the whole export.")
        if line.record is None and line.position is not None:
            raise InvalidInput("position: only a document's chunk has one. Remove it.")
        if line.document:
            project = line.project if line.document_project is None else line.document_project
            document = documents.find(self.db, namespace, project, line.document)
            if document is None:
                raise InvalidInput(f"The document {line.document!r} is not stored. Import the whole export.")
            if line.record == "chunk":
                _require_version(document, line.document_fingerprint)
            first, last = line.lines or (None, None)
            state |= {"document": document["number"], "first_line": first, "last_line": last}
            state |= {name: encode(map(self.clean, getattr(line, name))) for name in ("headings", "links")}
            state["type"] = "chunk" if line.record else "fact"
        return state

    def _link(self, line: MemoryLine, namespace: str) -> Columns:
        """What makes a new memory the shared copy that it was. Without its original it stands alone."""
        original = memories.by_id(self.db, line.shared_from) if line.shared_from else None
        if original is None or original["shared_from"] or original["type"] == "chunk":
            return {}
        holders = {memory["namespace"] for memory in (original, *memories.copies_of(self.db, original["id"]))}
        if namespace in holders or not self.caller.can_write(original["namespace"]):
            return {}
        return {name: original[name] for name in MIRRORED} | {"shared_from": original["id"]}

    def _predecessor(self, key: str, namespace: str) -> str:
        """A whole id may be that of a later line."""
        if WHOLE_ID.fullmatch(key) and not memories.by_ref(self.db, namespace, key):
            return self._id(key, namespace)
        return predecessor_ids(self.writer, self.caller, namespace, [key])[0]

    def _id(self, id: str, namespace: str) -> str:
        """The same id, unless another namespace holds it; then one derived from it, the same at each import."""
        holder = memories.by_id(self.db, id)
        taken = holder is not None and holder["namespace"] != namespace
        return hashlib.sha256(f"{namespace} {id}".encode()).hexdigest()[:32] if taken else id

    def _restore(self, line: MemoryLine, id: str, columns: Columns) -> Outcome:
        namespace = columns["namespace"]
        existing = memories.by_id(self.db, id)
        holder = memories.by_ref(self.db, namespace, line.ref) if line.ref else None
        if holder and holder["id"] != id:
            raise Conflict(f"The ref {line.ref!r} belongs to memory {holder['id'][:8]}. Forget it, or change the ref.")
        if existing:
            if existing["shared_from"] or existing["type"] == "chunk":
                # Its content comes from the original or the file; only its marks are its own.
                columns = {name: columns[name] for name in MARKS if name in columns}
            elif line.record == "chunk":
                raise Conflict(f"The id of this chunk belongs to memory {id[:8]}. Forget that memory first.")
            changed = self.writer.update(existing, columns, "imported")
        else:
            when = {"updated_at": to_micros(line.updated_at)} if line.updated_at else {}
            row = self.writer.insert({**columns, **when, **self._link(line, namespace), "id": id})
            for version in line.versions:
                was = json.dumps(self.clean.deep(version.fields), ensure_ascii=False)
                values = (row, to_micros(version.replaced_at), self.clean(version.change), was)
                self.db.execute("INSERT INTO versions VALUES (?, ?, ?, ?)", values)
            changed = False
            # An earlier line may have named this id as its predecessor before it was here.
            elsewhere = "SELECT id FROM memories WHERE id = successor AND namespace != ?"
            self.db.execute(
                f"DELETE FROM supersessions WHERE predecessor = ? AND EXISTS ({elsewhere})", (id, namespace)
            )
            self.writer.settle([id, *(memories.predecessors(self.db, line.shared_from) if line.shared_from else ())])
        if replaced := [self._predecessor(key, namespace) for key in line.supersedes]:
            changed |= self.writer.supersede(id, [*memories.predecessors(self.db, id), *replaced])
        return "created" if not existing else "updated" if changed else "unchanged"


def _require_version(document: Row, fingerprint: str | None) -> None:
    if document["fingerprint"] != fingerprint:
        raise Conflict(f"Another version of {document['path']!r} is stored. Forget that document to restore this one.")
