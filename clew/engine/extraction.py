"""Distilling a document's chunks into facts and relations with the configured language model."""

from clew.engine.saving import Cleaner, to_columns
from clew.engine.workspace import Workspace
from clew.graph.corrections import add_correction
from clew.llm.extraction import DistilledFact, Unreadable, distil
from clew.model.access import Caller
from clew.model.errors import InvalidInput, Unavailable
from clew.model.memories import NewMemory
from clew.store.record.documents import DocumentRecord
from clew.store.record.memories import MemoryRecord
from clew.store.record.writer import Writer

# A fact points to its source by taking these from its chunk.
INHERITED = (
    *("project", "source", "tags", "document", "headings", "first_line", "last_line"),
    *("created_at", "undated", "outdated"),
)


def extract(workspace: Workspace, caller: Caller, document: DocumentRecord) -> tuple[int, list[str]]:
    """How many facts were saved, and notices. Each chunk is committed on its own, so a rerun resumes."""
    settings = workspace.settings.llm
    if not settings.model:
        return 0, ["No facts were extracted, since no language model is configured. Set llm.model and ingest again."]
    with workspace.database.reading() as db:
        chunks = [chunk for chunk in db.memories.chunks_of(document.number) if not chunk.extracted_by]
    clean = Cleaner(workspace)
    saved, left = 0, len(chunks)
    problem: Unavailable | None = None
    for chunk in chunks:
        caller.require_write(chunk.namespace)
        where = " > ".join([document.path, *chunk.headings])
        try:
            facts = distil(settings, clean(where), clean(chunk.text))
        except Unreadable as failure:
            problem = failure
            continue
        except Unavailable as failure:
            problem = failure
            break
        with workspace.database.changing(caller) as writer:
            saved += _save(writer, chunk, facts, settings.model, clean)
        left -= 1
    notices = clean.notices() + (workspace.index() if saved else [])
    if problem:
        notices.append(f"{problem} {left} of {len(chunks)} chunks still await extraction; ingest again to resume.")
    return saved, notices


def _save(writer: Writer, asked: MemoryRecord, facts: list[DistilledFact], model: str, clean: Cleaner) -> int:
    chunk = writer.db.memories.by_id(asked.id)
    # While the model was reading, the chunk may have been changed, forgotten or done by another ingest.
    if chunk is None or chunk.text != asked.text or chunk.extracted_by:
        return 0
    writer.mark_extracted(chunk, model)
    inherited = chunk.columns(INHERITED) | {"extracted_from": chunk.id}
    ids: dict[str, str] = {}
    # What a person edited or archived, before the passage changed, must not come back as it was.
    kept = writer.db.memories.extracted_from(chunk)
    known = {it.text for it in kept} | {
        was.fields["text"] for it in kept for was in writer.db.memories.versions(it.row)
    }
    for fact in (fact for fact in facts if fact.text not in known):
        if fact.text not in ids:
            columns = to_columns(NewMemory(text=fact.text, kind=fact.kind), chunk.namespace, clean)
            row = writer.insert(columns | inherited)
            ids[fact.text] = writer.db.memories.stored([row])[row].id
        if fact.relation:
            relation = dict(zip(("name", "verb", "other"), map(clean, fact.relation), strict=True))
            relation |= {"action": "relate", "namespace": chunk.namespace, "memory": ids[fact.text]}
            try:
                add_correction(writer.db, relation)
            except InvalidInput:
                continue  # The graph cannot take these as two names. The fact still says it in words.
    return len(ids)
