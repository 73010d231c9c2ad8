"""Turning what a writer sent into a row: redaction, copies, refs and supersession."""

import hmac
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from clew.encoders.embedder import LocalEmbedder
from clew.engine.forgotten import id_key
from clew.engine.scope import find_memory, look_up
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.errors import Conflict, InvalidInput
from clew.model.ids import short
from clew.model.memories import AsSeen, Metadata, NewMemory, Outcome
from clew.model.moments import from_micros, to_micros
from clew.store.derived import passages
from clew.store.record.memories import CONTENT, Columns, MemoryRecord, fingerprint
from clew.store.tables import Tables
from clew.store.writer import UNSHARED, Writer

HOUR = 3_600_000_000
MOST_PASSAGES_AHEAD = 4_000


class Cleaner:
    """Redacts the texts of one request, and remembers what it removed."""

    def __init__(self, workspace: Workspace) -> None:
        self._redactor = workspace.redactor
        self._redact = lru_cache(1024)(self._redactor.redact)  # a batch repeats its paths and names
        self._removed: dict[str, None] = {}

    def __call__(self, text: str) -> str:
        # SQLite's text functions stop at a NUL.
        clean, kinds = self._redact(text.replace("\0", " "))
        self._removed.update(dict.fromkeys(kinds))
        return clean

    def labels(self, labels: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, (self(label).strip() for label in labels))))

    def metadata(self, metadata: Metadata) -> Metadata:
        return {key.strip(): held for key, held in self.deep(metadata).items()}

    def deep(self, value: Any, key: str = "") -> Any:
        """A value is judged with its key, since `{"password": ...}` may be all that gives a secret away."""
        if isinstance(value, dict):
            return {self(name): self.deep(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.deep(inner, key) for inner in value]
        if not isinstance(value, str):
            return value
        # A memory's `session`, which its versions hold under that name, is an agent's id and opens nothing.
        clean, kinds = self._redactor.redact_field("" if key == "session" else key, value.replace("\0", " "))
        self._removed.update(dict.fromkeys(kinds))
        return clean

    @property
    def kinds(self) -> list[str]:
        return list(self._removed)

    def finds_secret(self, text: str) -> bool:
        return self._redactor.redact(text)[0] != text

    def key(self, text: str, field: str) -> str:
        """A key that held a secret is refused, since two redacted keys could become one."""
        if self._redactor.redact(text)[1]:
            raise InvalidInput(f"{field}: it looks like a secret, which Clew does not store. Choose another.")
        return text

    def notices(self) -> list[str]:
        return [f"Secrets were redacted before saving: {', '.join(self._removed)}."] if self._removed else []


def to_columns(memory: NewMemory, namespace: str, clean: Cleaner) -> Columns:
    columns: Columns = {"namespace": namespace, "ref": memory.ref and clean.key(memory.ref, "ref")}
    for name in CONTENT:
        value = getattr(memory, name)
        if isinstance(value, list):
            value = clean.labels(value)
        elif isinstance(value, dict):
            value = clean.metadata(value)
        elif isinstance(value, str) and name != "kind":
            value = clean(value)
            value = value if value.strip() else None
        columns[name] = value
    if memory.created_at:
        columns["created_at"] = to_micros(memory.created_at)
    return columns


def embedded_ahead(workspace: Workspace, notes: list[Columns]) -> AbstractContextManager[None]:
    """Embed a batch before it is saved. The indexes take writes in order, so afterwards it would hold up later ones.

    A single note is embedded while it is being linked. A provider is not asked ahead: a write lands without it.
    """
    model = workspace.vectors.embeddings.model if workspace.vectors and len(notes) > 1 else None
    if not (model and model.state == "ready" and isinstance(embedder := model.get(), LocalEmbedder)):
        return nullcontext()
    with workspace.database.reading() as db:
        texts = (text for note in notes if not db.memories.with_content(note) for text in passages.of_unsaved(note))
        wanted = list(islice(texts, MOST_PASSAGES_AHEAD))
    return embedder.ahead(wanted)


def put(
    writer: Writer,
    caller: Caller,
    memory: NewMemory,
    columns: Columns,
    *,
    importing: bool = False,
    outdated: Callable[[MemoryRecord], bool] | None = None,
) -> tuple[int, Outcome]:
    """Save one memory. A ref updates its memory; without one, an identical live memory is not copied."""
    keyed = {"id": _id_for(writer, columns["namespace"], memory.idempotency_key)} if memory.idempotency_key else {}
    if keyed and (first := _saved_before(writer, keyed["id"], columns)):
        return first.row, "unchanged"
    db, replaced = writer.db, predecessor_ids(writer, caller, columns["namespace"], memory.supersedes)
    existing = (
        db.memories.by_ref(columns["namespace"], columns["ref"])
        if columns.get("ref")
        else _twin(writer, columns, importing, outdated)
    )
    if existing is None and importing and columns["metadata"] and not columns.get("ref"):
        # An earlier release left this row's other columns out.
        existing = _twin(writer, columns | {"metadata": {}}, importing, outdated)
        if existing and writer.update(existing, {"metadata": columns["metadata"]}, "imported"):
            return existing.row, "updated"
    if memory.if_updated_at:
        targets = [existing if columns.get("ref") else None, *map(db.memories.by_id, replaced)]
        require_as_seen(memory.if_updated_at, *filter(None, targets))
    for id in replaced if memory.if_current else ():
        if rivals := [other for other in db.memories.successors(id) if not existing or other != existing.id]:
            raise Conflict(
                f"Memory {short(rivals[0])} already supersedes {short(id)}. Read it, and supersede that one."
            )
    if existing is None or (existing.id in replaced and not columns.get("ref")):
        row = writer.insert({"undated": importing and "created_at" not in columns} | columns | keyed)
        if replaced:
            writer.supersede(db.memories.stored([row])[row].id, replaced)
        return row, "created"
    if "pinned" not in memory.model_fields_set:
        columns = {**columns, "pinned": existing.pinned}
    changed = bool(columns.get("ref")) and writer.update(require_editable(existing), columns, "edited")
    if replaced:
        changed |= writer.supersede(existing.id, [*db.memories.predecessors(existing.id), *replaced])
    return existing.row, "updated" if changed else "unchanged"


def _id_for(writer: Writer, namespace: str, key: str) -> str:
    """The key decides the id, so it needs no table, never expires, and holds on every replica."""
    said = f"save\0{writer.caller.user}\0{namespace}\0{key}"
    return hmac.digest(writer.db.meta.get("store_id").encode(), said.encode(), "sha256").hex()[:32]


def _saved_before(writer: Writer, id: str, columns: Columns) -> MemoryRecord | None:
    first = writer.db.memories.by_id(id)
    if first is None:
        if writer.db.removals.when(columns["namespace"], id_key(id)):
            raise Conflict("What was saved with this idempotency key has been forgotten. To save it anew, use another.")
        return None
    edits = writer.db.memories.versions(first.row)
    was = first._asdict() | (edits[0].fields if edits else {})
    if (fingerprint(was), was["ref"]) != (fingerprint(columns), columns["ref"]):
        raise Conflict(f"Memory {short(id)} was saved with this idempotency key and other fields. Use a new key.")
    return first


def predecessor_ids(writer: Writer, caller: Caller, namespace: str, keys: Iterable[str]) -> list[str]:
    ids = []
    for key in keys:
        old = look_up(writer.db, caller, key, namespace)
        if old.namespace != namespace:
            raise InvalidInput(f"supersedes: {key!r} is in another namespace. Save the new memory there.")
        ids.append(old.id)
    return ids


def caveats(db: Tables, caller: Caller, memory: MemoryRecord) -> list[str]:
    """What the writer of this memory may not expect: that search leaves it out, or that a namespace lost a fact."""
    shown, notices = short(memory.id), []
    if memory.archived:
        notices.append(f"Memory {shown} is archived, so search leaves it out. `clew restore {shown}` brings it back.")
    if memory.superseded_by:
        notices.append(f"Memory {shown} is superseded, so search leaves it out. See `clew history {shown}`.")
    elif memory.superseded_at:
        notices.append(f"Memory {shown} holds until its successor's date, {_day(memory.superseded_at)}.")
    for id in db.memories.predecessors(memory.id):
        if (earlier := db.memories.by_id(id)) and earlier.superseded_at and not earlier.superseded_by:
            notices.append(
                f"Memory {short(id)} stays current until its successor's date, {_day(earlier.superseded_at)}."
            )
        for rival in sorted(set(db.memories.successors(id)) - {memory.id}):
            notices.append(
                f"Memory {short(id)} is also superseded by {short(rival)}. If this replaces that one too, "
                f"run `clew edit {shown} --supersedes {short(id)},{short(rival)}`."
            )
    copies = (copy for id in db.memories.predecessors(memory.id) for copy in db.memories.copies_of(id))
    for name in sorted({copy.namespace for copy in copies if copy.superseded_by == UNSHARED}):
        if caller.can_read(name):
            notices.append(f"What this replaces is shared with {name}. To share this too: `clew share {shown} {name}`.")
    return notices


def require_as_seen(seen: datetime | None, *memories: MemoryRecord) -> None:
    """`seen` is the latest `updated_at` among them that the writer read. Call it inside the transaction."""
    if seen is None:
        return
    if not memories:
        raise Conflict("if_updated_at: this save replaces no stored memory. Check its `ref`, or leave this field out.")
    latest = max(memories, key=lambda it: it.updated_at)
    if latest.updated_at != to_micros(seen):
        raise Conflict(f"Memory {short(latest.id)} has changed since you read it. Read it again, then try again.")


def to_change(workspace: Workspace, caller: Caller, request: AsSeen) -> MemoryRecord:
    memory = find_memory(workspace, caller, request, write=True)
    require_as_seen(request.if_updated_at, memory)
    return memory


def require_editable(memory: MemoryRecord) -> MemoryRecord:
    if memory.type == "chunk":
        raise Conflict("This is a chunk of a document. Change the file and ingest it again.")
    if memory.shared_from:
        raise Conflict("This is a shared copy. Change the original, or save a memory that supersedes the copy.")
    return memory


def _twin(
    writer: Writer, columns: Columns, importing: bool, outdated: Callable[[MemoryRecord], bool] | None
) -> MemoryRecord | None:
    """The memory that this one merely repeats. The same words at another time may say that a fact changed back."""
    created_at = columns.get("created_at")
    for memory in writer.db.memories.with_content(columns):
        if memory.type != "fact" or memory.shared_from or memory.document != columns.get("document"):
            continue
        same_time = created_at is not None and _dated(memory, created_at)
        if importing and same_time:
            return memory  # whatever became of it, so that a rerun makes no copies
        alike = memory.is_live or (memory.archived and columns.get("archived"))
        if not alike or (columns["thread"] and not same_time):
            continue
        if created_at is None and outdated and outdated(memory):
            continue
        if created_at is None or same_time:
            return memory
        if not importing and not writer.db.memories.any_between(memory.namespace, memory.created_at, created_at):
            return memory
    return None


def _dated(memory: MemoryRecord, time: int) -> bool:
    """Format 1, which has no `saved_by`, took a bare date as midnight in UTC. It is now midnight at the client."""
    bare = memory.saved_by is None and memory.created_at % (24 * HOUR) == 0
    return memory.created_at == time or (bare and -14 * HOUR <= time - memory.created_at <= 12 * HOUR)


def _day(micros: int) -> str:
    return from_micros(micros).date().isoformat()
