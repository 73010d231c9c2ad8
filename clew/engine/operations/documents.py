"""Operations on ingested documents."""

from typing import Any

from clew.engine import drift
from clew.engine.checkouts import require_unshared
from clew.engine.documents import Shelver, cut_document, settle_successors
from clew.engine.interpreter import in_bulk
from clew.engine.operations.memories import finish_forgetting
from clew.engine.operations.repositories import embed_later, require_head
from clew.engine.registry import operation
from clew.engine.saving import Cleaner
from clew.engine.scope import look_up
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.base import Page
from clew.model.documents import (
    Document,
    DocumentBatch,
    DocumentKey,
    DocumentsSaved,
    FindForgotten,
    ForgetDocument,
    ListDocuments,
    NewDocument,
    Passage,
    ReadDocument,
    SavedDocument,
    WholeDocument,
)
from clew.model.errors import Conflict, NotFound
from clew.model.memories import Forgotten
from clew.model.moments import from_micros
from clew.store.record.documents import DocumentRecord
from clew.store.record.memories import MemoryRecord
from clew.store.record.removals import document_key, document_keys, line_keys
from clew.store.tables import Tables


@operation("save_document")
def save_document(workspace: Workspace, caller: Caller, request: NewDocument) -> SavedDocument:
    saved = _save(workspace, caller, workspace.namespace(request.namespace), DocumentBatch(items=[request]))
    if not saved.items:
        raise Conflict(f"Someone has forgotten {request.path!r}. Send it without `unless_forgotten` to store it again.")
    return saved.items[0].model_copy(update={"notices": saved.notices + saved.items[0].notices})


@operation("save_documents")
def save_documents(workspace: Workspace, caller: Caller, request: DocumentBatch) -> DocumentsSaved:
    with in_bulk():
        namespace = workspace.namespace(request.namespace)
        return _save(workspace, caller, namespace, request)


@operation("forgotten_documents")
def forgotten_documents(workspace: Workspace, caller: Caller, request: FindForgotten) -> Page[DocumentKey]:
    namespace = workspace.readable(caller, request.namespace)
    paths = {document_key(request.project, path): path for path in request.paths}
    with workspace.database.reading() as db:
        found = sorted(paths[key] for key in db.removals.among(namespace, paths))
    return Page(items=[DocumentKey(project=request.project, path=path) for path in found])


@operation("documents")
def list_documents(workspace: Workspace, caller: Caller, request: ListDocuments) -> Page[Document]:
    namespace = workspace.readable(caller, request.namespace)
    start = request.places.start
    with workspace.database.reading() as db:
        found, total = db.documents.page(namespace, request.project, start, request.limit, request.code, request.name)
        items = [Document(**_describe(db, document)) for document in found]
    return Page(items=items, next=request.next_cursor(total), total=total)


@operation("document")
def read_document(workspace: Workspace, caller: Caller, request: ReadDocument) -> WholeDocument:
    namespace = workspace.namespace(request.namespace)
    with workspace.database.reading(snapshot=True) as db:
        if request.id:
            cited = look_up(db, caller, request.id, namespace)
            document = db.documents.by_number(cited.document or 0)
            if document is None:
                raise NotFound(f"Memory {request.id!r} is no part of a document. `clew details` shows it.")
            passage = _present_form(db, cited)
        else:
            caller.require_read(namespace)
            document, passage = _find(db, namespace, request.project, request.path or ""), None
        described = _describe(db, document)
        around = max((passage.position or 0) - request.limit // 2, 0) if passage else 0
        start = request.start if request.start is not None else around if described["chunks"] > request.limit else 0
        chunks = db.memories.chunks_from(document.number, start, request.limit + 1)
        described["replaces"] = db.documents.superseded_by(document)
    return WholeDocument(
        **described,
        passages=[_passage(chunk) for chunk in chunks[: request.limit]],
        cited=passage and passage.id,
        start=start,
        next=chunks[-1].position if len(chunks) > request.limit else None,
    )


@operation("forget_document")
def forget_document(workspace: Workspace, caller: Caller, request: ForgetDocument) -> Forgotten:
    namespace = workspace.writable(caller, request.namespace)
    with workspace.database.changing(caller, [namespace]) as writer:
        document = _find(writer.db, namespace, request.project, request.path)
        parts = writer.db.memories.of_document(document.number)
        if request.earlier:
            parts = [part for part in parts if part.type == "chunk" and part.position is None]
        for part in parts:
            writer.delete(part)
        if not request.earlier:
            texts = [part.text for part in parts if part.position is not None]
            keys = document_keys(document.project, document.path, texts) + line_keys(document.project, texts)
            writer.db.removals.add(namespace, keys, writer.now)
            writer.db.documents.delete(document.number)
            drift.drop(writer, namespace, document.project, document.path)
            settle_successors(writer, namespace, document.project)
    return finish_forgetting(workspace, caller, len(parts), request.purge)


def _save(workspace: Workspace, caller: Caller, namespace: str, batch: DocumentBatch) -> DocumentsSaved:
    items, drop, head = batch.items, batch.drop, batch.head
    namespaces = {namespace, *(item.namespace or namespace for item in items)}
    for name in namespaces:
        caller.require_write(name)
    clean = Cleaner(workspace)
    cuts = [cut_document(item, item.namespace or namespace, clean) for item in items]
    with workspace.database.changing(caller, namespaces) as writer:
        embed_later(workspace, writer, batch.embed_later)
        synced = [it for it in items if it.origin and it.origin.synced and it.origin.commit]
        projects = {it.project or "" for it in synced} | {key.project or "" for key in drop if head}
        require_head(writer.db, namespace, projects, head)
        if any(it.origin and it.origin.private for it in items):
            require_unshared(workspace, writer.db)
        shelver = Shelver(writer, clean)
        results = [(cut.request, shelver.store(cut)) for cut in cuts]
        items, stored = [item for item, each in results if each], [each for _, each in results if each]
        removed = sum(shelver.drop(namespace, key) for key in drop)
        notices = shelver.finish()
        # Read again, since one document of the batch may have superseded another.
        documents = [writer.db.documents.by_number(each.document.number) or each.document for each in stored]
        saved = [
            SavedDocument(**_describe(writer.db, document), outcome=each.outcome, moved_from=each.moved_from)
            for document, each in zip(documents, stored, strict=True)
        ]
    notices = clean.notices() + notices + workspace.index()
    for item, document, answer in zip(items, documents, saved, strict=True):
        if item.extract:
            from clew.engine.extraction import extract

            answer.extracted, answer.notices = extract(workspace, caller, document)
    forgotten = [DocumentKey(project=item.project, path=item.path) for item, each in results if not each]
    return DocumentsSaved(items=saved, removed=removed, forgotten=forgotten, notices=notices)


def _find(db: Tables, namespace: str, project: str | None, path: str) -> DocumentRecord:
    document = db.documents.find(namespace, project, path)
    if document is None:
        place = f"project {project!r}" if project else "no project"
        raise NotFound(f"There is no document {path!r} with {place}. Check both in the list of documents.")
    return document


def _present_form(db: Tables, cited: MemoryRecord) -> MemoryRecord | None:
    """The passage that stands where an earlier text did, or that a fact was extracted from."""
    current: MemoryRecord | None = cited
    while current and current.position is None:
        ids = [current.extracted_from] if current.type == "fact" else db.memories.successors(current.id)
        following = (db.memories.by_id(id) for id in ids if id)
        current = next((it for it in following if it and it.type == "chunk" and it.document == cited.document), None)
    return current


def _passage(chunk: MemoryRecord) -> Passage:
    shown = chunk.columns(name for name in Passage.model_fields if name not in ("lines", "created_at"))
    lines = (chunk.first_line, chunk.last_line) if chunk.first_line and chunk.last_line else None
    return Passage(**shown, lines=lines, created_at=from_micros(chunk.created_at))


def _describe(db: Tables, document: DocumentRecord) -> dict[str, Any]:
    return document._asdict() | {
        "project": document.project or None,
        "chunks": db.documents.count_chunks(document.number),
        "updated_at": from_micros(document.updated_at),
        "date": None if document.dated_at is None else from_micros(document.dated_at),
        "status": "superseded" if document.successor else document.status,
    }
