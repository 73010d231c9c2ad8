"""Distilling a document's chunks into facts and relations with the configured language model."""

import json
from sqlite3 import Row

from clew.engine.workspace import Workspace
from clew.graph.corrections import add_correction
from clew.model.access import Caller
from clew.model.errors import InvalidInput, Unavailable
from clew.router.distilling import Fact, Unreadable, distil
from clew.store import memories
from clew.store.writer import Writer, changing

# A fact points to its source by taking these from its chunk.
INHERITED = ("namespace", "project", "source", "tags", "document", "headings", "first_line", "last_line", "created_at")
UNSET = {"files": "[]", "pinned": False} | dict.fromkeys(
    ("title", "why", "impact", "details", "session", "author", "thread")
)
PENDING = """SELECT memories.*, path FROM memories JOIN documents ON number = document
WHERE document = ? AND type = 'chunk' AND extracted_by IS NULL ORDER BY position"""


def extract(workspace: Workspace, caller: Caller, document_number: int) -> tuple[int, list[str]]:
    """How many facts were saved, and notices. Each chunk is committed on its own, so a rerun resumes."""
    settings = workspace.settings.llm
    if not settings.model:
        return 0, ["No facts were extracted, since no language model is configured. Set llm.model and ingest again."]
    with workspace.record.reading() as db:
        chunks = db.execute(PENDING, (document_number,)).fetchall()
    saved, left, problem = 0, len(chunks), None
    for chunk in chunks:
        caller.require_write(chunk["namespace"])
        where = " > ".join([chunk["path"], *json.loads(chunk["headings"])])
        try:
            facts = distil(settings, _clean(workspace, where), _clean(workspace, chunk["text"]))
        except Unreadable as failure:
            problem = failure
            continue
        except Unavailable as failure:
            problem = failure
            break
        with changing(workspace.record) as writer:
            saved += _save(workspace, writer, chunk, facts)
        left -= 1
    notices = workspace.index() if saved else []
    if problem:
        notices.append(f"{problem} {left} of {len(chunks)} chunks still await extraction; ingest again to resume.")
    return saved, notices


def _save(workspace: Workspace, writer: Writer, asked: Row, facts: list[Fact]) -> int:
    chunk = memories.by_id(writer.db, asked["id"])
    # While the model was reading, the chunk may have been changed, forgotten or done by another ingest.
    if chunk is None or chunk["text"] != asked["text"] or chunk["extracted_by"]:
        return 0
    writer.db.execute("UPDATE memories SET extracted_by = ? WHERE id = ?", (workspace.settings.llm.model, chunk["id"]))
    inherited = {name: chunk[name] for name in INHERITED} | UNSET | {"extracted_from": chunk["id"]}
    ids: dict[str, str] = {}
    for fact in facts:
        text = _clean(workspace, fact.text)
        if text not in ids:
            row = writer.insert({**inherited, "text": text, "kind": fact.kind})
            ids[text] = memories.stored(writer.db, [row])[row]["id"]
        if fact.relation:
            relation = dict(zip(("name", "verb", "other"), fact.relation, strict=True))
            relation |= {"action": "relate", "namespace": chunk["namespace"], "memory": ids[text]}
            try:
                add_correction(writer.db, relation)
            except InvalidInput:
                continue  # The graph cannot take these as two names. The fact still says it in words.
    return len(ids)


def _clean(workspace: Workspace, text: str) -> str:
    return workspace.redactor.redact(text)[0]
