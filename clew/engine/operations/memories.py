"""Operations that save, edit and read memories, and that archive, dispute, share and forget them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from clew.changes.drift import confirmed
from clew.engine import auto_review, drift
from clew.engine.deciding import described, tell_of_heirs
from clew.engine.forgotten import keep_removed
from clew.engine.redacting import StoredSecrets
from clew.engine.registry import operation
from clew.engine.saving import (
    Cleaner,
    caveats,
    embedded_ahead,
    predecessor_ids,
    put,
    require_editable,
    to_change,
    to_columns,
)
from clew.engine.scope import find_memory, newest_first, visible
from clew.engine.workspace import Workspace
from clew.index.catalog import Criteria, Rows, Scope
from clew.model.access import Caller
from clew.model.base import Empty, Page, validated
from clew.model.errors import Conflict, Forbidden, InvalidInput, NotFound, StorageFailure, Unavailable
from clew.model.ids import short
from clew.model.injection import excerpt
from clew.model.memories import (
    AsSeen,
    Batch,
    BatchSaved,
    ById,
    CopyDispute,
    Dispute,
    Edit,
    Forget,
    ForgetNamespace,
    Forgotten,
    History,
    MemoryDetails,
    NewMemory,
    Note,
    Outcome,
    Redact,
    Redacted,
    Saved,
    Share,
    ShareEvent,
    Sharing,
    Similar,
    StoredMemory,
    Unshare,
)
from clew.model.moments import from_micros, to_micros
from clew.model.search import ListMemories
from clew.retrieval.later import drift_of, later_notes, later_pairs
from clew.retrieval.plan import Reader
from clew.store.record.memories import CONTENT, Columns, MemoryRecord, readable
from clew.store.writer import SHARED

MOST_SIMILAR = 3
NEARBY_CHARACTERS = 240
RESEND_MICROS = 2 * 60 * 1_000_000
"""The same save within this time is taken for one whose answer was lost, and not for a fact that has changed back."""
EARLIEST = to_micros(datetime.min.replace(tzinfo=UTC))


@operation("remember")
def remember(workspace: Workspace, caller: Caller, request: NewMemory) -> Saved:
    [(row, outcome)], notices = _save(workspace, caller, [request])
    fields = fields_of(workspace, row)
    scope = workspace.catalog.scope(Criteria((fields["namespace"],)))
    similar = _similar(workspace, row, scope)
    others = workspace.noticing.nearby(row, scope.allows, auto_review.NEARBY)
    auto_review.after_save(workspace, row, [it.row for it in others])
    nearby = [
        Note(
            **it.columns(("id", "ref", "title")),
            text=excerpt(it.text, NEARBY_CHARACTERS),
            created_at=from_micros(it.created_at),
            drift=drift_of(workspace.indexes, it),
        )
        for it in others
        if all(it.id != each.id for each in similar)
    ]
    notices += _caveats(workspace, caller, row)
    return Saved(**fields, outcome=outcome, similar=similar, nearby=nearby, notices=notices)


@operation("remember_many")
def remember_many(workspace: Workspace, caller: Caller, request: Batch) -> BatchSaved:
    for place, item in enumerate(request.items if request.idempotency_key else ()):
        item.idempotency_key = item.idempotency_key or f"{request.idempotency_key} {place}"
    saved, notices = _save(workspace, caller, request.items)
    found = workspace.fields([row for row, _ in saved], details=True)
    items = [Saved(**found[row], outcome=outcome) for row, outcome in saved if row in found]
    return BatchSaved(items=items, notices=notices)


@operation("edit")
def edit(workspace: Workspace, caller: Caller, request: Edit) -> Saved:
    given = request.model_dump(exclude_unset=True, exclude={"id", "namespace", "if_updated_at"})
    clean = Cleaner(workspace)
    with workspace.database.changing(caller) as writer:
        memory = to_change(workspace, caller, request)
        if set(given) != {"pinned"}:
            require_editable(memory)
        if given.get("text", "") is None:
            raise InvalidInput("text: it cannot be cleared. Give a new text, or forget the memory.")
        merged = readable(memory.columns((*CONTENT, "ref", "created_at"))) | given
        wanted = validated(NewMemory, {name: value for name, value in merged.items() if value is not None})
        holder = writer.db.memories.by_ref(memory.namespace, wanted.ref) if wanted.ref else None
        if holder and holder.id != memory.id:
            raise Conflict(f"The ref {wanted.ref!r} belongs to memory {short(holder.id)}. Choose another.")
        changed = writer.update(memory, to_columns(wanted, memory.namespace, clean), request.change)
        if "supersedes" in given:
            replaced = predecessor_ids(writer, caller, memory.namespace, wanted.supersedes)
            changed |= writer.supersede(memory.id, replaced)
    notices = clean.notices() + writer.notices + workspace.index() + _caveats(workspace, caller, memory.row)
    if not given:
        notices.append("No field was given to change. `namespace` only says where a ref is; `share` copies to another.")
    return Saved(**fields_of(workspace, memory.row), outcome="updated" if changed else "unchanged", notices=notices)


@operation("details")
def details(workspace: Workspace, caller: Caller, request: ById) -> MemoryDetails:
    return details_of(workspace, caller, find_memory(workspace, caller, request).row)


@operation("history")
def history(workspace: Workspace, caller: Caller, request: ById) -> History:
    memory = find_memory(workspace, caller, request)
    with workspace.database.reading() as db:
        rows, versions = db.memories.lineage(memory.id, memory.namespace), db.memories.versions(memory.row)
        copies = [memory] if memory.shared_from else db.memories.copies_of(memory.id)
        decisions = db.decisions.about(each.id for each in db.memories.stored(rows).values())
        past = db.memories.past_shares(memory.row, caller.can_read)
    shares = [
        Sharing(namespace=it.namespace, at=from_micros(it.shared_at) if it.shared_at else None, by=it.saved_by)
        for it in copies
        if caller.can_read(it.namespace)
    ]
    return History(
        id=memory.id,
        chain=workspace.read(rows),
        versions=versions,
        shares=shares,
        past_shares=[
            ShareEvent(change=it.change, namespace=it.fields["namespace"], at=it.replaced_at, by=it.by) for it in past
        ],
        decisions=[*map(described, decisions)],
    )


@operation("list")
def list_memories(workspace: Workspace, caller: Caller, request: ListMemories) -> Page[StoredMemory]:
    scope = visible(workspace, caller, request.model_copy(update={"chunks": bool(request.chunks)}))
    rows = scope.rows
    if request.pinned is not None:
        rows = rows[scope.columns["pinned"][rows] == request.pinned]
    if request.commits is not None:
        rows = rows[scope.columns["commit"][rows] == request.commits]
    total = len(rows)
    if request.cursor:
        rows = _resumed(workspace, scope, rows, request.cursor)
    rows = newest_first(scope, rows)
    # A few more than it takes, in case another client forgets some at this moment.
    found = workspace.read(rows[: request.limit + 4].tolist())
    following = [f"{to_micros(memory.created_at) - EARLIEST}-{memory.id}" for memory in found[request.limit :]]
    return Page(items=found[: request.limit], next=following[0] if following else None, total=total)


def fields_of(workspace: Workspace, row: int) -> dict[str, Any]:
    found = workspace.fields([row], details=True)
    if not found:
        raise NotFound("That memory was forgotten a moment ago by another client.")
    return found[row]


def details_of(workspace: Workspace, caller: Caller, row: int, notices: Iterable[str] = ()) -> MemoryDetails:
    fields = fields_of(workspace, row)
    with workspace.database.reading() as db:
        copies = [copy for copy in db.memories.copies_of(fields["id"]) if caller.can_read(copy.namespace)]
        memory = db.memories.stored([row]).get(row)
        source, confirmation = (memory.shared_from, confirmed(db, memory)) if memory else (None, None)
        original = db.memories.by_id(source) if source else None
    scope = workspace.catalog.scope(Criteria((fields["namespace"],)))
    return MemoryDetails(
        **fields,
        later=later_notes(workspace.indexes, scope, [row], Reader(workspace.database)).get(row, []),
        confirmed=confirmation,
        shared_with=[copy.namespace for copy in copies],
        copy_disputes=[
            CopyDispute(namespace=it.namespace, reason=it.dispute_reason) for it in copies if "disputed" in it.own_marks
        ],
        is_copy=original is not None,
        original=original.id if original and caller.can_read(original.namespace) else None,
        notices=[*notices],
    )


def _save(workspace: Workspace, caller: Caller, items: list[NewMemory]) -> tuple[list[tuple[int, Outcome]], list[str]]:
    clean = Cleaner(workspace)
    prepared = [to_columns(item, workspace.namespace(item.namespace), clean) for item in items]
    for columns in prepared:
        caller.require_write(columns["namespace"])
        columns["author"] = columns["author"] or (None if caller.owner else caller.user)

    def changed_since(twin: MemoryRecord) -> bool:
        """A batch is exempt, since it may hold that later note itself, and sending it again must make no copies."""
        scope = workspace.catalog.scope(Criteria((twin.namespace,)))
        later = later_pairs(workspace.indexes, scope, [twin.row] if len(items) == 1 else ())
        changed = any(pair.verdict != "repeats" for pair in later.get(twin.row, ()))
        if changed and abs(writer.now - twin.created_at) < RESEND_MICROS:
            writer.notices.append(
                "This was saved a moment ago, so it was not saved again. "
                "If the fact has changed back since, send it with `supersedes` and the id of the memory in between."
            )
            return False
        return changed

    with embedded_ahead(workspace, prepared):
        with workspace.database.changing(caller, {columns["namespace"] for columns in prepared}) as writer:
            saved = [
                put(writer, caller, item, columns, outdated=changed_since)
                for item, columns in zip(items, prepared, strict=True)
            ]
        notices = clean.notices() + writer.notices + workspace.index()
    dated = [row for (row, _), item in zip(saved, items, strict=True) if item.created_at]
    drift.from_history(workspace, caller, dated)
    return saved, notices


def _similar(workspace: Workspace, row: int, scope: Scope) -> list[Similar]:
    """The other halves of its undecided pairs, the likeliest first."""
    pairs = workspace.noticing.pairs
    if not pairs.involves(row):
        return []
    times = scope.columns["created_at"]
    found = [*pairs.earlier(row, scope.allows, times), *pairs.later(row, scope.allows, times)]
    found.sort(key=lambda pair: (-pair.score, -pair.earlier))
    others = {pair.later if pair.earlier == row else pair.earlier: pair for pair in found[:MOST_SIMILAR]}
    cosines = workspace.noticing.cosines(row, others)
    return [
        Similar(**fields, similarity=cosines.get(other), verdict=others[other].verdict, reason=others[other].reason)
        for other, fields in workspace.fields(others).items()
    ]


def _caveats(workspace: Workspace, caller: Caller, row: int) -> list[str]:
    with workspace.database.reading() as db:
        return [notice for memory in db.memories.stored([row]).values() for notice in caveats(db, caller, memory)]


def _resumed(workspace: Workspace, scope: Scope, rows: Rows, cursor: str) -> Rows:
    """A cursor is the time and id of the first memory on its page, so it holds while others are saved or forgotten."""
    shifted, _, id = cursor.partition("-")
    time, times = int(shifted) + EARLIEST, scope.columns["created_at"][rows]
    with workspace.database.reading() as db:
        first = db.memories.by_id(id)
    # Without that memory, those of the very same time are listed again rather than skipped.
    ties = rows <= first.row if first and first.namespace in scope.namespaces else True
    return rows[np.flatnonzero((times < time) | ((times == time) & ties))]


@operation("archive")
def archive(workspace: Workspace, caller: Caller, request: AsSeen) -> MemoryDetails:
    return _mark(workspace, caller, request, {"archived": True}, "archived")


@operation("restore")
def restore(workspace: Workspace, caller: Caller, request: AsSeen) -> MemoryDetails:
    return _mark(workspace, caller, request, {"archived": False}, "restored")


@operation("dispute")
def dispute(workspace: Workspace, caller: Caller, request: Dispute) -> MemoryDetails:
    clean = Cleaner(workspace)
    reason = clean(request.reason) if request.reason and not request.clear else None
    marks = {"disputed": not request.clear, "dispute_reason": reason}
    return _mark(
        workspace, caller, request, marks, "dispute withdrawn" if request.clear else "disputed", clean.notices()
    )


@operation("share")
def share(workspace: Workspace, caller: Caller, request: Share) -> MemoryDetails:
    caller.require_write(request.to)
    with workspace.database.changing(caller) as writer:
        memory = to_change(workspace, caller, request)
        if memory.shared_from or memory.type == "chunk":
            raise Conflict("Only an original memory can be shared. Share that, or ingest the document there.")
        if memory.namespace == request.to:
            raise Conflict(f"That memory is already in {request.to!r}. Name another namespace.")
        rows = [copy.row for copy in writer.db.memories.copies_of(memory.id) if copy.namespace == request.to]
        if not rows:
            copy = memory.columns((*SHARED, "captured"))
            rows = [
                writer.insert(
                    {
                        **copy,
                        "namespace": request.to,
                        "pinned": False,
                        "shared_from": memory.id,
                        "shared_at": writer.now,
                    }
                )
            ]
            writer.settle([memory.id, *writer.db.memories.predecessors(memory.id)])
    return details_of(workspace, caller, rows[0], workspace.index())


@operation("unshare")
def unshare(workspace: Workspace, caller: Caller, request: Unshare) -> Forgotten:
    with workspace.database.changing(caller) as writer:
        memory = to_change(workspace, caller, request)
        copies = [memory] if memory.shared_from else writer.db.memories.copies_of(memory.id)
        if request.to:
            caller.require_read(request.to)
            copies = [copy for copy in copies if copy.namespace == request.to]
        if not copies:
            raise NotFound("That memory has no such copy. `clew details` shows where it is shared.")
        within = [copy for copy in copies if caller.can_write(copy.namespace)]
        if not within:
            raise Forbidden("This token may not write where that copy is. Ask the owner to unshare it.")
        tell_of_heirs(writer, within)
        for copy in within:
            writer.record_unsharing(copy)
            writer.delete(copy)
    notices = [] if within == copies else ["A copy stays in a namespace that this token may not write to."]
    return _naming(memory, finish_forgetting(workspace, caller, len(within), False, notices + writer.notices))


@operation("forget")
def forget(workspace: Workspace, caller: Caller, request: Forget) -> Forgotten:
    with workspace.database.changing(caller) as writer:
        memory = to_change(workspace, caller, request)
        earlier = writer.db.memories.predecessors(memory.id)
        keep_removed(writer, memory)
        if memory.code and (document := writer.db.documents.by_number(memory.document or 0)):
            drift.drop(writer, memory.namespace, document.project, document.path, memory.text)
        tell_of_heirs(writer, [memory, *writer.db.memories.copies_of(memory.id)])
        writer.record_unsharing(memory)
        count = writer.delete(memory)
        revived = [short(id) for id in earlier if (it := writer.db.memories.by_id(id)) and it.is_live]
    notices = [f"What it replaced is current again: {', '.join(revived)}."] if revived else []
    return _naming(memory, finish_forgetting(workspace, caller, count, request.purge, notices + writer.notices))


@operation("forget_namespace")
def forget_namespace(workspace: Workspace, caller: Caller, request: ForgetNamespace) -> Forgotten:
    caller.require_write(request.namespace)
    with workspace.database.changing(caller) as writer:
        doomed = list(writer.db.memories.of_namespaces([request.namespace]))
        for memory in doomed:
            writer.delete(memory)
        held = len(doomed) + sum(table.delete_namespace(request.namespace) for table in writer.db.namespaced)
        writer.db.jobs.delete_namespace(request.namespace)
    notices = [] if held else [f"Namespace {request.namespace!r} held nothing. `clew status` lists the namespaces."]
    return finish_forgetting(workspace, caller, len(doomed), request.purge, notices + writer.notices)


@operation("purge")
def purge_forgotten(workspace: Workspace, caller: Caller, request: Empty) -> Forgotten:
    with workspace.database.changing(caller) as writer:
        earlier = sum(map(writer.delete, writer.db.memories.all_earlier_texts()))
        for namespace in writer.db.marks.namespaces():
            writer.db.marks.delete_namespace(namespace)
    notices = [f"The {earlier:,} earlier text(s) of changed passages were deleted too."] if earlier else []
    left = StoredSecrets(workspace)
    if count := len(left.memories) + left.others:
        notices.append(f"Today's redaction rules match {count:,} stored record(s), which stay. Run `clew redact`.")
    return finish_forgetting(workspace, caller, 0, purge=True, notices=notices)


@operation("redact")
def redact(workspace: Workspace, caller: Caller, request: Redact) -> Redacted:
    found = StoredSecrets(workspace)
    items = list(found.memories.values())
    result = Redacted(memories=len(items), others=found.others, items=items[:100], kinds=found.clean.kinds)
    if request.dry_run:
        return result.model_copy(update={"dry_run": True})
    found.remove(caller)
    # Even if nothing matched: the secret may be in a query, or in what was forgotten earlier.
    wiped = finish_forgetting(workspace, caller, 0, purge=True)
    return result.model_copy(update={"purged": wiped.purged, "notices": wiped.notices})


def finish_forgetting(
    workspace: Workspace, caller: Caller, count: int, purge: bool, notices: Sequence[str] = ()
) -> Forgotten:
    notices = [*notices, *workspace.index()]
    if purge:
        try:
            notices += workspace.purge(caller)
        except (StorageFailure, Unavailable) as error:
            purge = False
            notices.append(f"Forgotten, but not wiped from the files. {error} Then run `clew forget --purge`.")
    return Forgotten(forgotten=count, purged=purge, notices=list(dict.fromkeys(notices)))


def _naming(memory: MemoryRecord, forgotten: Forgotten) -> Forgotten:
    return forgotten.model_copy(update={"id": memory.id, "namespace": memory.namespace})


def _mark(
    workspace: Workspace, caller: Caller, request: AsSeen, marks: Columns, change: str, notices: Sequence[str] = ()
) -> MemoryDetails:
    with workspace.database.changing(caller) as writer:
        memory = to_change(workspace, caller, request)
        writer.update(memory, marks, change)
    return details_of(workspace, caller, memory.row, [*notices, *writer.notices, *workspace.index()])
