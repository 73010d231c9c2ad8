"""A store as JSON Lines: the export, and the import, which restores one or takes in plain memories."""

import hashlib
import hmac
import json
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from clew.engine import deciding, drift
from clew.engine.forgotten import LEFT_OUT, correction_key, id_key, stays_out
from clew.engine.interpreter import in_bulk
from clew.engine.merging import Merger
from clew.engine.operations.commits import as_release
from clew.engine.operations.repositories import as_history, as_record
from clew.engine.registry import operation
from clew.engine.saving import Cleaner, predecessor_ids, require_as_seen, to_columns
from clew.engine.workspace import Workspace
from clew.graph.corrections import add_correction, export_corrections
from clew.model.access import EVERY_NAMESPACE, Caller
from clew.model.base import Request, refusal
from clew.model.errors import ClewError, Conflict, InvalidInput, StorageFailure
from clew.model.exports import (
    STATE,
    DocumentLine,
    ExportLine,
    HistoryLine,
    MarksLine,
    MemoryLine,
    ReleaseLine,
    RemovalLine,
    RepositoryLine,
)
from clew.model.ids import short
from clew.model.memories import Export, Import, Imported, Outcome, Rejected
from clew.model.moments import to_micros
from clew.model.reviews import DecisionLine
from clew.store.files import writing_to
from clew.store.record.decisions import DecisionRecord
from clew.store.record.documents import DocumentRecord, MarksRecord
from clew.store.record.memories import CONTENT, MARKED, Columns, MemoryRecord, readable
from clew.store.tables import Tables
from clew.store.writer import MARKS, MIRRORED, Writer

EXPORTED = ("id", "ref", "namespace", *CONTENT, "created_at", "updated_at", *STATE, "headings", "links", "saved_by")
SPOOLED_IN_MEMORY = 4 << 20
MEANT_WHEN_EMPTY = ("position", "document_project")
WHOLE_ID = re.compile("[0-9a-f]{32}")


@operation("export")
def export(workspace: Workspace, caller: Caller, request: Export) -> Iterator[ExportLine]:
    caller = caller.anywhere()
    for name in request.namespaces or ():
        caller.require_read(name)
    return map(ExportLine.model_construct, _spooled(workspace.home, _lines(workspace, caller, request.namespaces)))


def _spooled(home: Path, lines: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Through a nameless file, so that a slow reader holds no snapshot: the log would grow, and a purge wait."""
    with writing_to(home), tempfile.SpooledTemporaryFile(SPOOLED_IN_MEMORY, "w+", dir=str(home)) as file:
        for line in lines:
            file.write(json.dumps(line) + "\n")
        file.seek(0)
        yield from map(json.loads, file)


def _lines(workspace: Workspace, caller: Caller, chosen: list[str] | None) -> Iterator[dict[str, Any]]:
    with workspace.database.reading(snapshot=True) as db:
        known = {name for table in (db.memories, *db.namespaced) for name in table.namespaces()}
        names = sorted(name for name in known if caller.can_read(name) and (chosen is None or name in chosen))
        for document in db.documents.of_namespaces(names):
            yield _document_line(document)
        for memory in db.memories.of_namespaces(names):
            yield _memory_line(db, memory, names, caller.can_read)
        yield from export_corrections(db, names)
        for decision in db.decisions.of_namespaces(names):
            yield {"record": "decision", **readable(decision._asdict())}
        for namespace, project, digest, marks in db.marks.of_namespaces(names):
            yield {"record": "marks", "namespace": namespace, "project": project or None, "digest": digest, **marks}
        for namespace, digest, at in db.removals.of_namespaces(names):
            yield {"record": "removal", "namespace": namespace, "digest": digest, **readable({"removed_at": at})}
        for history in db.histories.of_namespaces(names):
            yield {"record": "history", **history._asdict()}
        for release in db.releases.of_namespaces(names):
            yield {"record": "release", **release._asdict()}
        # Last, so that an import that is cut short does not claim commits that it has not restored.
        for repository in db.repositories.of_namespaces(names):
            line = readable(repository._asdict())
            yield {"record": "repository", "commit": line.pop("head"), **line}


def _document_line(document: DocumentRecord) -> dict[str, Any]:
    always = ("namespace", "path", "title", "fingerprint", "updated_at")
    fields = {
        name: value for name, value in document._asdict().items() if value not in (None, [], {}) or name in always
    }
    del fields["number"]
    return {"record": "document", **readable(fields), "project": document.project or None}


def _memory_line(
    db: Tables, memory: MemoryRecord, namespaces: list[str], may_read: Callable[[str], bool]
) -> dict[str, Any]:
    line = readable(memory.columns(EXPORTED))
    line["supersedes"] = db.memories.predecessors(memory.id)
    past = [*db.memories.versions(memory.row), *db.memories.past_shares(memory.row, may_read)]
    line["versions"] = [version.model_dump(mode="json", exclude_defaults=True) for version in past]
    line["trails"] = memory.trails
    line["stamps"] = memory.ref and json.loads(db.memories.stamps(memory.row) or "null")
    original = memory.shared_from and db.memories.by_id(memory.shared_from)
    if original and original.namespace in namespaces:
        line |= {"shared_from": original.id, "own_marks": memory.own_marks}
        line |= readable(memory.columns(["shared_at"] if memory.shared_at else []))
    elif original and memory.superseded_by and not db.memories.successors(memory.id):
        line["archived"] = True  # its successor stays behind, and it must not come back as current
    if memory.document and (document := db.documents.by_number(memory.document)):
        line["document"] = document.path
        line["document_project"] = document.project if document.project != (memory.project or "") else None
        line["document_fingerprint"] = document.fingerprint if memory.type == "chunk" else None
        line["lines"] = memory.first_line and [memory.first_line, memory.last_line]
    line["earlier"] = memory.type == "chunk" and memory.position is None
    line["record"] = "chunk" if memory.type == "chunk" else None
    return {name: value for name, value in line.items() if value or (value is not None and name in MEANT_WHEN_EMPTY)}


@operation("import")
def import_items(workspace: Workspace, caller: Caller, request: Import) -> Imported:
    clean = Cleaner(workspace)
    outcomes: Counter[str] = Counter()
    rejected = []
    namespace = workspace.namespace(request.namespace)
    with in_bulk(), workspace.database.changing(caller, _reach(request.items, namespace)) as writer:
        restorer = Restorer(writer, caller, clean, namespace, workspace.database.store_id, request)
        for index, item in enumerate(request.items):
            try:
                with workspace.database.writing():
                    outcomes[restorer.take(item)] += 1
            except StorageFailure:
                raise
            except (ClewError, ValidationError) as error:
                cause = refusal(error) if isinstance(error, ValidationError) else error
                rejected.append(Rejected(index=index, code=cause.code, message=str(cause)))
    with in_bulk():
        notices = clean.notices() + writer.notices + workspace.index()
        if all(item.get("record") != "repository" for item in request.items):  # else the notes came with their drift
            drift.from_history(workspace, caller, writer.touched)
    return Imported(**outcomes, rejected=rejected, notices=notices)


def _reach(items: list[dict[str, Any]], default: str) -> set[str] | None:
    """The namespaces that these may change. None for all: ids and shared copies reach across them."""
    if any(item.keys() & {"id", "shared_from"} for item in items):
        return None
    return {str(item.get("namespace") or default) for item in items}


class Restorer:
    def __init__(
        self, writer: Writer, caller: Caller, clean: Cleaner, namespace: str, secret: str, request: Import
    ) -> None:
        self.writer, self.db, self.caller = writer, writer.db, caller
        self.clean, self.namespace, self._secret = clean, namespace, secret.encode()
        self._merger, self._include_forgotten = Merger(writer, clean, request), request.include_forgotten
        self._refs: dict[tuple[str, str], Columns] = {}
        self._trusted = self.caller.can_write(EVERY_NAMESPACE)
        """Only such a caller chooses ids, or says who saved a memory. Nothing is hidden from it."""

    def take(self, item: dict[str, Any]) -> Outcome:
        if item.get("record") == "correction":
            return self._correction(self.clean.deep(item), self._writable(item.get("namespace")))
        if kind := _OTHER_LINES.get(str(item.get("record"))):
            model, restore = kind
            return restore(self, model.model_validate(item))
        line = MemoryLine.model_validate(item)
        namespace = self._writable(line.namespace)
        columns = to_columns(line, namespace, self.clean) | self._state(line, namespace)
        if line.ref and line.id is None and self._refs.setdefault((namespace, line.ref), columns) != columns:
            raise Conflict(f"An earlier item has the ref {line.ref!r} too, and was kept. Give this one another.")
        if line.id is None:
            return self._merger.take(line, columns)
        id = self._id(line.id, namespace)
        held_back = not self._include_forgotten and stays_out(self.writer, namespace, [id_key(id)], None)
        if held_back and not self.db.memories.by_id(id):
            self.writer.notify(LEFT_OUT)
            return "unchanged"
        rivals = self.db.memories.chunks_at(columns["document"], line.position) if line.record == "chunk" else []
        if twin := next((rival for rival in rivals if rival.id != id), None):
            # The same version of the document was ingested here too. Its earlier texts were not.
            earlier = [self._predecessor(key, namespace) for key in line.supersedes]
            self.writer.supersede(twin.id, [*self.db.memories.predecessors(twin.id), *earlier])
            return "unchanged"
        return self._restore(line, id, columns)

    def _writable(self, namespace: object) -> str:
        name = str(namespace or self.namespace)
        self.caller.require_write(name)
        return name

    def _correction(self, line: dict[str, Any], namespace: str) -> Outcome:
        key = correction_key(*map(line.get, ("action", "name", "verb", "other")))
        # One with an id is Clew's own, and a line of its export may be one that was made again.
        if "id" not in line and not self._include_forgotten and stays_out(self.writer, namespace, [key], None):
            self.writer.notify(LEFT_OUT)
            return "unchanged"
        if isinstance(line.get("memory"), str) and WHOLE_ID.fullmatch(line["memory"]):
            line["memory"] = self._id(line["memory"], namespace)
        if isinstance(line.get("id"), str) and line["id"].strip():
            line["id"] = self._free_id(line["id"], namespace, self._correction_holder)
        return "created" if add_correction(self.db, line | {"namespace": namespace}) else "unchanged"

    def _decision(self, line: DecisionLine) -> Outcome:
        """The memories' own lines carry any supersession. This restores who decided, and why."""
        namespace = self._writable(line.namespace)
        ids = [self._id(id, namespace) for id in (line.earlier, line.later)]
        earlier, later = map(self.db.memories.by_id, ids)
        if not (earlier and later):
            if stays_out(self.writer, namespace, map(id_key, ids), None):
                return "unchanged"  # the memory's own line has said that it was left out
            raise InvalidInput("A memory of this decision is not stored. Import the whole export.")
        deciding.require_pair(self.caller, earlier, later)
        if self.db.decisions.between(earlier.id, later.id):
            return "unchanged"
        if (earlier.id in self.db.memories.predecessors(later.id)) == (line.decision == "both"):
            raise Conflict("This decision no longer fits its memories. Decide again with `clew review`.")
        by = self.clean(line.decided_by) if self._trusted else self.caller.user
        said = (line.decision, by, line.why and self.clean(line.why), to_micros(line.decided_at))
        deciding.keep(self.writer, DecisionRecord(earlier.id, later.id, namespace, *said), earlier, later)
        return "created"

    def _document(self, line: DocumentLine) -> Outcome:
        project = line.project and self.clean.key(line.project, "project")
        key = self._writable(line.namespace), project, self.clean.key(line.path, "path")
        fingerprint = self.clean.key(line.fingerprint, "fingerprint")
        if before := self.db.documents.find(*key):
            _require_version(before, fingerprint)
            return "unchanged"
        texts = {"title", "format", "dated_by", "author", "status", "successor", "origin", "replaced_by", "replaces"}
        self.db.documents.put(
            DocumentRecord(
                number=0,
                namespace=key[0],
                project=project or "",
                path=key[2],
                fingerprint=fingerprint,
                updated_at=to_micros(line.updated_at),
                dated_at=to_micros(line.dated_at) if line.dated_at else None,
                metadata=self.clean.metadata(line.metadata),
                **self.clean.deep(line.model_dump(include=texts)),
            )
        )
        return "created"

    def _repository(self, line: RepositoryLine) -> Outcome:
        repository = as_record(line, self._writable(line.namespace), to_micros(line.synced_at), self.clean)
        if self.db.repositories.find(*repository[:3]):
            return "unchanged"
        self.db.repositories.put(repository)
        return "created"

    def _history(self, line: HistoryLine) -> Outcome:
        history = as_history(line, self._writable(line.namespace), self.clean)
        if self.db.histories.find(history.namespace, history.project):
            return "unchanged"
        self.db.histories.put(history)
        return "created"

    def _release(self, line: ReleaseLine) -> Outcome:
        release = as_release(line, self._writable(line.namespace), line.project, self.clean)
        return "created" if self.db.releases.add(release) else "unchanged"

    def _removal(self, line: RemovalLine) -> Outcome:
        added = self.db.removals.add(self._writable(line.namespace), [line.digest], to_micros(line.removed_at))
        return "created" if added else "unchanged"

    def _marks(self, line: MarksLine) -> Outcome:
        namespace, project = self._writable(line.namespace), self.clean.key(line.project or "", "project")
        marks = self.clean.deep(line.model_dump(include=set(MARKED)))
        marks["successors"] = [self._id(id, namespace) for id in line.successors]
        record = MarksRecord(namespace, project, line.digest, {name: value for name, value in marks.items() if value})
        return "created" if self.db.marks.add(record) else "unchanged"

    def _state(self, line: MemoryLine, namespace: str) -> Columns:
        """Only what the line states, so that importing a plain memory again resets no mark."""
        state = {name: self.clean.deep(getattr(line, name)) for name in STATE if name in line.model_fields_set}
        if line.extracted_from:
            state["extracted_from"] = self._id(line.extracted_from, namespace)
        if line.record == "chunk" and None in (line.id, line.document, line.earlier or line.position):
            raise InvalidInput("A chunk needs its `id`, `document` and `position`. Import the whole export.")
        if line.record is None and line.position is not None:
            raise InvalidInput("position: only a document's chunk has one. Remove it.")
        if line.document:
            project = line.project if line.document_project is None else line.document_project
            document = self.db.documents.find(namespace, project, line.document)
            if document is None:
                raise InvalidInput(f"The document {line.document!r} is not stored. Import the whole export.")
            if line.record == "chunk":
                _require_version(document, line.document_fingerprint)
            first, last = line.lines or (None, None)
            state |= {"document": document.number, "first_line": first, "last_line": last}
            state |= {name: list(map(self.clean, getattr(line, name))) for name in ("headings", "links")}
            # An export of format 1 has no dates for its documents.
            state.setdefault("undated", document.format is None)
            state["type"] = "chunk" if line.record else "fact"
        return state

    def _link(self, line: MemoryLine, namespace: str) -> Columns:
        """What makes a new memory the shared copy that it was. Without its original it stands alone."""
        ids = [line.shared_from] if line.shared_from else []
        if ids and not self._trusted:
            ids = [self._id(ids[0], name) for name in sorted(self.caller.write - {namespace})]
        original = next(filter(None, map(self.db.memories.by_id, ids)), None)
        if original is None or original.shared_from or original.type == "chunk":
            return {}
        holders = {memory.namespace for memory in (original, *self.db.memories.copies_of(original.id))}
        if namespace in holders or not self.caller.can_write(original.namespace):
            return {}
        marked = [mark for mark in MARKS if getattr(line, mark) and not getattr(original, mark)]
        at = to_micros(line.shared_at) if line.shared_at else None
        return original.columns(MIRRORED) | {
            "shared_from": original.id,
            "shared_at": at,
            "own_marks": line.own_marks or marked,
        }

    def _predecessor(self, key: str, namespace: str) -> str:
        """A whole id may be that of a later line."""
        if WHOLE_ID.fullmatch(key) and not self.db.memories.by_ref(namespace, key):
            return self._id(key, namespace)
        return predecessor_ids(self.writer, self.caller, namespace, [key])[0]

    def _id(self, id: str, namespace: str) -> str:
        return self._free_id(id, namespace, lambda id: getattr(self.db.memories.by_id(id), "namespace", None))

    def _correction_holder(self, id: str) -> str | None:
        return next((correction.namespace for correction in self.db.corrections.by_id(id)), None)

    def _free_id(self, id: str, namespace: str, holder: Callable[[str], str | None]) -> str:
        """What a line's id stands for in this namespace: the same at each import, and never one that another holds.

        A token with limited grants always gets a derived id for something new. If it kept a free one, a swap would
        show that an id is hidden elsewhere, and it could choose ids that make others' short ids ambiguous.
        """
        swapped = hashlib.sha256(f"{namespace} {id}".encode()).hexdigest()[:32]
        derived = (hmac.digest(self._secret, f"{namespace} {id} {it}".encode(), "sha256").hex()[:32] for it in count())
        unforeseeable = next(it for it in derived if holder(it) in (None, namespace))
        holders = {it: holder(it) for it in (id, swapped, unforeseeable)}
        here = [it for it, held_by in holders.items() if held_by == namespace]
        free = [it for it, held_by in holders.items() if held_by is None and self._trusted]
        return [*here, *free, unforeseeable][0]

    def _restore(self, line: MemoryLine, id: str, columns: Columns) -> Outcome:
        namespace = columns["namespace"]
        existing = self.db.memories.by_id(id)
        require_as_seen(line.if_updated_at, *filter(None, [existing]))
        holder = self.db.memories.by_ref(namespace, line.ref) if line.ref else None
        if holder and holder.id != id:
            raise Conflict(f"The ref {line.ref!r} belongs to memory {short(holder.id)}. Forget it, or change the ref.")
        if existing:
            if existing.shared_from or existing.type == "chunk":
                # Its content comes from the original or the file; only its marks are its own.
                columns = {name: columns[name] for name in MARKED if name in columns}
                columns["own_marks"] = (line.own_marks or existing.own_marks) if existing.shared_from else []
            elif line.record == "chunk":
                raise Conflict(f"The id of this chunk belongs to memory {short(id)}. Forget that memory first.")
            changed = self.writer.update(existing, columns, "imported")
        else:
            when = {"updated_at": to_micros(line.updated_at)} if line.updated_at else {}
            who = {"saved_by": line.saved_by and self.clean(line.saved_by)} if self._trusted else {}
            link = self._link(line, namespace)
            row = self.writer.insert({**columns, **when, **who, **link, "id": id})
            for version in line.versions:
                at = to_micros(version.replaced_at)
                by = self.clean.deep(version.by) if self._trusted else self.caller.user
                self.writer.add_version(row, at, self.clean(version.change), self.clean.deep(version.fields), by)
            if line.stamps:
                self.writer.set_stamps(row, json.dumps(line.stamps))
            changed = False
            self.writer.drop_foreign_successors(id, namespace)
            self.writer.settle([id, *(self.db.memories.predecessors(link["shared_from"]) if link else ())])
        if line.trails and (note := self.db.memories.by_id(id)) and not note.trails:
            trails = [self.clean.deep(it.model_dump(exclude_none=True)) for it in line.trails]
            for confirmation in (it["confirmed"] for it in trails if "confirmed" in it and not self._trusted):
                confirmation["by"] = self.caller.user
            drift.set_trails(self.writer, note, trails)
        if replaced := [self._predecessor(key, namespace) for key in line.supersedes]:
            changed |= self.writer.supersede(id, [*self.db.memories.predecessors(id), *replaced])
        return "created" if not existing else "updated" if changed else "unchanged"


_OTHER_LINES: dict[str, tuple[type[Request], Callable[[Restorer, Any], Outcome]]] = {
    "decision": (DecisionLine, Restorer._decision),
    "document": (DocumentLine, Restorer._document),
    "repository": (RepositoryLine, Restorer._repository),
    "marks": (MarksLine, Restorer._marks),
    "history": (HistoryLine, Restorer._history),
    "release": (ReleaseLine, Restorer._release),
    "removal": (RemovalLine, Restorer._removal),
}


def _require_version(document: DocumentRecord, fingerprint: str | None) -> None:
    if document.fingerprint != fingerprint:
        raise Conflict(f"Another version of {document.path!r} is stored. Forget that document to restore this one.")
