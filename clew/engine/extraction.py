"""Distilling a document's chunks into facts and relations with the configured language model."""

import json
from sqlite3 import Row

from clew.engine.saving import Cleaner, to_columns
from clew.engine.workspace import Workspace
from clew.graph.corrections import add_correction
from clew.llm.extraction import Fact, Unreadable, distil
from clew.model.access import Caller
from clew.model.errors import InvalidInput, Unavailable
from clew.model.memories import NewMemory
from clew.store import memories
from clew.store.writer import Writer, changing

# A fact points to its source by taking these from its chunk.
INHERITED = ("project", "source", "tags", "document", "headings", "first_line", "last_line", "created_at")
PENDING = """SELECT memories.*, path FROM memories JOIN documents ON number = document
WHERE document = ? AND type = 'chunk' AND extracted_by IS NULL ORDER BY position"""


def extract(workspace: Workspace, caller: Caller, document_number: int) -> tuple[int, list[str]]:
    """How many facts were saved, and notices. Each chunk is committed on its own, so a rerun resumes."""
    settings = workspace.settings.llm
    if not settings.model:
        return 0, ["No facts were extracted, since no language model is configured. Set llm.model and ingest again."]
    with workspace.record.reading() as db:
        chunks = db.execute(PENDING, (document_number,)).fetchall()
    clean = Cleaner(workspace)
    saved, left = 0, len(chunks)
    problem: Unavailable | None = None
    for chunk in chunks:
        caller.require_write(chunk["namespace"])
        where = " > ".join([chunk["path"], *json.loads(chunk["headings"])])
        try:
            facts = distil(settings, clean(where), clean(chunk["text"]))
        except Unreadable as failure:
            problem = failure
            continue
        except Unavailable as failure:
            problem = failure
            break
        with changing(workspace.record) as writer:
            saved += _save(writer, chunk, facts, settings.model, clean)
        left -= 1
    notices = clean.notices() + (workspace.index() if saved else [])
    if problem:
        notices.append(f"{problem} {left} of {len(chunks)} chunks still await extraction; ingest again to resume.")
    return saved, notices


def _save(writer: Writer, asked: Row, facts: list[Fact], model: str, clean: Cleaner) -> int:
    chunk = memories.by_id(writer.db, asked["id"])
    # While the model was reading, the chunk may have been changed, forgotten or done by another ingest.
    if chunk is None or chunk["text"] != asked["text"] or chunk["extracted_by"]:
        return 0
    writer.db.execute("UPDATE memories SET extracted_by = ? WHERE id = ?", (model, chunk["id"]))
    inherited = {name: chunk[name] for name in INHERITED} | {"extracted_from": chunk["id"]}
    ids: dict[str, str] = {}
    for fact in facts:
        if fact.text not in ids:
            columns = to_columns(NewMemory(text=fact.text, kind=fact.kind), chunk["namespace"], clean)
            row = writer.insert(columns | inherited)
            ids[fact.text] = memories.stored(writer.db, [row])[row]["id"]
        if fact.relation:
            relation = dict(zip(("name", "verb", "other"), map(clean, fact.relation), strict=True))
            relation |= {"action": "relate", "namespace": chunk["namespace"], "memory": ids[fact.text]}
            try:
                add_correction(writer.db, relation)
            except InvalidInput:
                continue  # The graph cannot take these as two names. The fact still says it in words.
    return len(ids)
