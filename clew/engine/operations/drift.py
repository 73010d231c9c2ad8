"""Operations on notes that the code has outrun: a sync's two, and confirming that such a note still holds."""

from clew.changes.drift import MICROS, confirmed, last_confirmation, standing
from clew.engine import drift
from clew.engine.deciding import check_undo, decider
from clew.engine.operations.memories import details_of
from clew.engine.operations.repositories import require_head
from clew.engine.registry import operation
from clew.engine.saving import Cleaner, to_change
from clew.engine.scope import find_memory
from clew.engine.workspace import Workspace
from clew.index.catalog import Criteria
from clew.model.access import Caller
from clew.model.drift import DriftBatch, DriftSaved, FindWatched, WatchList
from clew.model.errors import Conflict, InvalidInput, NotFound
from clew.model.ids import short
from clew.model.memories import MemoryDetails
from clew.model.outrun import told
from clew.model.reviews import Confirm, UndoConfirmation
from clew.retrieval.later import drift_of

INCOMPLETE = "The graph is incomplete at the moment, so this sync may miss notes that the code has outrun."


@operation("watched")
def list_watched(workspace: Workspace, caller: Caller, request: FindWatched) -> WatchList:
    namespace = workspace.readable(caller, request.namespace)
    if request.paths:
        workspace.graph.link()  # a name that is not linked now is never followed through these commits
    with workspace.database.reading() as db:
        items = list(drift.watched(workspace, db, namespace, request.project, request.paths))
    return WatchList(items=items, notices=[INCOMPLETE] if request.paths and workspace.code.notices else [])


@operation("save_drift")
def save_drift(workspace: Workspace, caller: Caller, request: DriftBatch) -> DriftSaved:
    namespace = workspace.writable(caller, request.namespace)
    if any(it.trail.project != request.project for it in request.items):
        raise InvalidInput("items: each trail must be of the batch's project. Send one batch for each project.")
    with workspace.database.changing(caller, [namespace]) as writer:
        require_head(writer.db, namespace, [request.project] if request.head else [], request.head)
        outrun = drift.keep(writer, namespace, request.items, Cleaner(workspace).deep)
    if request.from_history:
        scope = workspace.catalog.scope(Criteria((namespace,)))
        rows = scope.rows[~(scope.columns["chunk"][scope.rows] | scope.columns["commit"][scope.rows])]
        outrun += drift.from_history(workspace, caller, rows.tolist(), request.project)
    return DriftSaved(outrun=outrun)


@operation("confirm")
def confirm(workspace: Workspace, caller: Caller, request: Confirm) -> MemoryDetails:
    clean = Cleaner(workspace)
    with workspace.database.changing(caller) as writer:
        note = to_change(workspace, caller, request)
        if not standing(note):
            raise Conflict(f"The code has not outrun {short(note.id)}. `clew review` lists the notes that it has.")
        shown, last = drift_of(workspace.indexes, note), last_confirmation(note.trails)
        if request.if_drift is not None and (unseen := [it for it in shown if it.commit not in request.if_drift]):
            raise Conflict(
                f"The code has changed again: {told(dict(unseen[0]))}. Read the note again, then confirm it."
            )
        if not shown and last and last["by"] != decider(caller):
            raise Conflict(f"{last['by']} has already confirmed {short(note.id)}. `clew review --decided` shows it.")
        why = clean(request.why or "").strip()
        said = {"by": decider(caller), "at": writer.now // MICROS} | ({"why": why} if why else {})
        writer.set_trails(note, [{"confirmed": said} | it if it.get("change") else it for it in note.trails])
    return details_of(workspace, caller, note.row, clean.notices())


@operation("undo_confirmation")
def undo_confirmation(workspace: Workspace, caller: Caller, request: UndoConfirmation) -> MemoryDetails:
    with workspace.database.changing(caller) as writer:
        note = find_memory(workspace, caller, request, write=True)
        if not (last := last_confirmation(note.trails)):
            raise NotFound(f"Nobody has confirmed {short(note.id)}. `clew review --decided` lists the confirmed notes.")
        check_undo(writer, request, confirmed(writer.db, note))
        writer.set_trails(note, [{name: held for name, held in it.items() if held != last} for it in note.trails])
    return details_of(workspace, caller, note.row, writer.notices)
