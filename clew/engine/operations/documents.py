"""Operations on ingested documents."""

import hashlib
import json
from typing import Any

from clew.engine.operations.lifecycle import finish_forgetting
from clew.engine.registry import operation
from clew.engine.saving import Cleaner
from clew.engine.workspace import Workspace
from clew.ingest.outline import outline
from clew.model import limits
from clew.model.access import Caller
from clew.model.base import Page
from clew.model.documents import Chunk, Document, ForgetDocument, ListDocuments, NewDocument, SavedDocument
from clew.model.errors import LimitExceeded, NotFound
from clew.model.memories import Forgotten, Outcome
from clew.model.moments import from_micros
from clew.store.record.documents import DocumentRecord
from clew.store.record.memories import CONTENT, Columns, encoded
from clew.store.tables import Tables


@operation("save_document", "write")
def save_document(workspace: Workspace, caller: Caller, request: NewDocument) -> SavedDocument:
    """Cut a document into chunks and index them. Sending it again changes only the chunks that differ."""
    namespace = workspace.namespace(request.namespace)
    caller.require_write(namespace)
    pdf = request.format == "pdf" or (request.format is None and request.path.lower().endswith(".pdf"))
    if (len(request.content) * 3 // 4 - 2 if pdf else len(request.content.encode())) > limits.DOCUMENT_BYTES:
        raise LimitExceeded("A document holds 20 MB at most. Split it into smaller files.")
    clean = Cleaner(workspace)
    path, project = clean.key(request.path, "path"), request.project and clean.key(request.project, "project")
    cut = outline(request, clean)
    common: Columns = dict.fromkeys(CONTENT) | {
        "namespace": namespace,
        "project": project,
        "source": request.source and clean(request.source),
        "tags": clean.labels(request.tags),
        "title": clean(cut.title),
        "type": "chunk",
        "kind": "reference",
        "files": [],
        "pinned": False,
        "metadata": {},
    }
    chunks = [common | _chunk_columns(chunk, position) for position, chunk in enumerate(cut.chunks)]
    # Of the redacted chunks, so that it tells nothing of a secret and changes when the rules for cutting do.
    fingerprint = hashlib.sha256(json.dumps(list(map(encoded, chunks))).encode()).hexdigest()
    with workspace.database.changing(caller) as writer:
        before = writer.db.documents.find(namespace, project, path)
        outcome: Outcome = "updated" if before else "created"
        # Chunks are missing when one was forgotten, or when the import of an export was cut short.
        whole = before and writer.db.documents.count_chunks(before.number) == len(chunks)
        if before and whole and before.fingerprint == fingerprint:
            outcome = "unchanged"
        at = before.updated_at if before and outcome == "unchanged" else writer.now
        document = writer.db.documents.put(namespace, project, path, clean(cut.title), fingerprint, at)
        if outcome != "unchanged":
            writer.replace_chunks(document.number, [chunk | {"document": document.number} for chunk in chunks])
        described = _describe(writer.db, document)
    notices, extracted = clean.notices() + workspace.index(), 0
    if request.extract:
        from clew.engine.extraction import extract

        extracted, more = extract(workspace, caller, document)
        notices += more
    return SavedDocument(**described, outcome=outcome, extracted=extracted, notices=notices)


@operation("documents", "read")
def list_documents(workspace: Workspace, caller: Caller, request: ListDocuments) -> Page[Document]:
    """The ingested documents, by project and path."""
    namespace = workspace.namespace(request.namespace)
    caller.require_read(namespace)
    start = int(request.cursor or 0)
    end = start + request.limit
    with workspace.database.reading() as db:
        found, total = db.documents.page(namespace, request.project, start, request.limit)
        items = [Document(**_describe(db, document)) for document in found]
    return Page(items=items, next=str(end) if end < total else None, total=total)


@operation("forget_document", "write")
def forget_document(workspace: Workspace, caller: Caller, request: ForgetDocument) -> Forgotten:
    """Delete a document, its chunks and the facts extracted from it."""
    namespace = workspace.namespace(request.namespace)
    caller.require_write(namespace)
    with workspace.database.changing(caller) as writer:
        document = writer.db.documents.find(namespace, request.project, request.path)
        if document is None:
            place = f"project {request.project!r}" if request.project else "no project"
            raise NotFound(f"There is no document {request.path!r} with {place}. Check both in the list of documents.")
        parts = writer.db.memories.of_document(document.number)
        for part in parts:
            writer.delete(part)
        writer.db.documents.delete(document.number)
    return finish_forgetting(workspace, caller, len(parts), request.purge)


def _chunk_columns(chunk: Chunk, position: int) -> Columns:
    return {
        "text": chunk.text,
        "headings": list(chunk.headings),
        "links": list(chunk.links),
        "position": position,
        "first_line": chunk.lines[0],
        "last_line": chunk.lines[1],
    }


def _describe(db: Tables, document: DocumentRecord) -> dict[str, Any]:
    return {
        "path": document.path,
        "namespace": document.namespace,
        "project": document.project or None,
        "title": document.title,
        "chunks": db.documents.count_chunks(document.number),
        "updated_at": from_micros(document.updated_at),
    }
