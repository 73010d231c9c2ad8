"""Operations on what waits for a decision: pairs of memories about one thing, and notes that the code has outrun."""

import math
from collections import Counter
from collections.abc import Sequence

from clew.changes import drift
from clew.engine import auto_review, deciding
from clew.engine.operations.activity import SEARCHES
from clew.engine.operations.drift import confirm, undo_confirmation
from clew.engine.operations.memories import archive, edit, restore
from clew.engine.registry import operation
from clew.engine.retrieve import STILL_COMPARING
from clew.engine.saving import Cleaner, caveats
from clew.engine.scope import find_memory, look_up, visible
from clew.engine.workspace import Workspace
from clew.index.catalog import Scope
from clew.model.access import Caller
from clew.model.errors import InvalidInput, NotFound
from clew.model.ids import is_pair
from clew.model.memories import AsSeen, Edit, Outrun, StoredMemory
from clew.model.reviews import (
    AutoReview,
    Confirm,
    Decide,
    DecideAndList,
    ListReviews,
    Queued,
    Review,
    ReviewFilters,
    ReviewId,
    Reviews,
    Supersede,
    UndoConfirmation,
    UndoDecision,
)
from clew.model.search import Filters
from clew.retrieval.later import is_done, later_pairs
from clew.store.derived.pairs import PairRecord
from clew.store.record.jobs import JobRecord

RECENT_SEARCHES = 2_000
RECALLED_PLACES = 3
"""A memory counts as recalled when it was among so many first results."""


@operation("reviews")
def reviews(workspace: Workspace, caller: Caller, request: ListReviews) -> Reviews:
    scope, recalled = _scope(workspace, caller, request, request.decided), _recalled(workspace, caller)
    if request.decided:
        rows, noticed = _decided(workspace, scope), []
    else:
        noticed = _queue(workspace, scope, recalled)
        rows = [(pair.earlier, pair.later) for pair in noticed]
    outrun, outrun_total = _outrun(workspace, scope, request, recalled)
    return Reviews(
        items=_described(workspace, rows[request.places], noticed[request.places], recalled),
        next=request.next_cursor(max(len(rows), outrun_total)),
        total=len(rows),
        outrun=outrun,
        outrun_total=outrun_total,
        notices=[STILL_COMPARING] if workspace.noticing.backlog else [],
    )


@operation("review")
def review(workspace: Workspace, caller: Caller, request: ReviewId) -> Review:
    with workspace.database.reading() as db:
        earlier, later = deciding.find_pair(db, caller, request.id)
    return _one(workspace, caller, earlier.row, later.row, earlier.namespace)


@operation("decide")
def decide(workspace: Workspace, caller: Caller, request: Decide) -> Review:
    clean = Cleaner(workspace)
    with workspace.database.changing(caller) as writer:
        earlier, later = deciding.find_pair(writer.db, caller, request.id)
        why = clean(request.why or "").strip() or None
        deciding.decide(writer, earlier, later, request.decision, deciding.decider(caller), why, request.if_updated_at)
        notices = clean.notices() + writer.notices
        notices += [] if request.decision == "both" else caveats(writer.db, caller, later)
    return _one(workspace, caller, earlier.row, later.row, earlier.namespace, notices + workspace.index())


@operation("supersede")
def supersede(workspace: Workspace, caller: Caller, request: Supersede) -> Review:
    with workspace.database.reading() as db:
        old, new = (
            look_up(db, caller, key, workspace.namespace(request.namespace)) for key in (request.old, request.new)
        )
    return decide(workspace, caller, Decide(id=deciding.review_id(old, new), decision="replace", why=request.why))


@operation("undo_decision")
def undo_decision(workspace: Workspace, caller: Caller, request: UndoDecision) -> Review:
    with workspace.database.changing(caller) as writer:
        earlier, later = deciding.find_pair(writer.db, caller, request.id)
        deciding.undo(writer, earlier, later, request)
    return _one(workspace, caller, earlier.row, later.row, earlier.namespace, writer.notices + workspace.index())


@operation("decide_and_list")
def decide_and_list(workspace: Workspace, caller: Caller, request: DecideAndList) -> Reviews:
    notices = []
    if (request.id is None) != (request.decision is None and request.text is None):
        raise InvalidInput("Give both `id` and `decision` to decide a pair or a note, or neither to list them.")
    is_of_note = request.decision in ("confirm", "archive") or request.text is not None
    if request.id and (is_of_note or (request.decision == "undo" and not is_pair(request.id))):
        notices = _settle_note(workspace, caller, request.id, request)
    elif request.id and request.decision == "undo":
        notices = ["Undone.", *undo_decision(workspace, caller, UndoDecision(id=request.id)).notices]
    elif request.id:
        choice = Decide(**request.model_dump(include={"id", "decision", "why"}))
        notices = [f"Decided: {request.decision}.", *decide(workspace, caller, choice).notices]
    left = reviews(workspace, caller, request)
    return left.model_copy(update={"notices": notices + left.notices})


@operation("auto_review")
def start_auto_review(workspace: Workspace, caller: Caller, request: AutoReview) -> Queued:
    if request.all_namespaces:
        writable = [name for name in workspace.catalog.namespaces if caller.can_write(name)]
        request = request.model_copy(update={"all_namespaces": False, "namespaces": writable})
    scope = _scope(workspace, caller, request)
    for name in scope.namespaces:
        caller.require_write(name)
    if not (model := workspace.settings.llm.model):
        raise InvalidInput(auto_review.NO_MODEL)
    pairs = [(it.earlier, it.later) for it in _queue(workspace, scope, _recalled(workspace, caller))]
    if request.limit is None or len(pairs) < request.limit:
        pairs += auto_review.nearby_of_latest(workspace, scope)
    pairs = list(dict.fromkeys(pairs))[: request.limit]
    with workspace.database.writing() as db:
        return Queued(reviews=auto_review.queue(workspace, db, pairs, caller, asked=True), model=model)


def _settle_note(workspace: Workspace, caller: Caller, id: str, request: DecideAndList) -> list[str]:
    key = AsSeen(id=id, namespace=next(iter(request.namespaces or ()), None))
    if request.text is not None:
        if request.decision:
            raise InvalidInput("Give `text` or `decision`, and not both. An edit needs no confirmation.")
        return ["Edited.", *edit(workspace, caller, Edit(**key.model_dump(), text=request.text)).notices]
    if request.decision == "confirm":
        return ["Confirmed.", *confirm(workspace, caller, Confirm(**key.model_dump(), why=request.why)).notices]
    if request.decision == "archive":
        return ["Archived.", *archive(workspace, caller, key).notices]
    if find_memory(workspace, caller, key).archived:
        return ["Undone.", *restore(workspace, caller, key).notices]
    return ["Undone.", *undo_confirmation(workspace, caller, UndoConfirmation(id=id, namespace=key.namespace)).notices]


def _outrun(
    workspace: Workspace, scope: Scope, request: ListReviews, recalled: Counter[int]
) -> tuple[list[Outrun], int]:
    """One page, and the total. What is gone comes before what has changed, and then the most recalled."""
    places = {}
    with workspace.database.reading() as db:
        notes = {it.row: it for it in db.memories.with_trails(scope.namespaces) if scope.allows(it.row)}
        for row, note in notes.items():
            standing = drift.standing(note, is_done(workspace.indexes, note))
            changes = {it["change"] for it in standing if "confirmed" not in it}
            if request.decided and (last := drift.last_confirmation(note.trails)):
                places[row] = (0, -last["at"], -row)
            elif changes and not request.decided:
                places[row] = (changes == {"changed"}, -recalled[row], -row)
        page = [notes[row] for row in sorted(places, key=places.__getitem__)[request.places]]
        confirmed = {note.row: drift.confirmed(db, note) for note in page}
    return [Outrun(**it, confirmed=confirmed[row]) for row, it in workspace.fields_of(page).items()], len(places)


def _scope(workspace: Workspace, caller: Caller, request: ReviewFilters, everything: bool = False) -> Scope:
    where = request.model_dump(include=set(ReviewFilters.model_fields))
    return visible(workspace, caller, Filters(**where, history=everything, include_archived=everything))


def _queue(workspace: Workspace, scope: Scope, recalled: Counter[int]) -> list[PairRecord]:
    def worth(pair: PairRecord) -> tuple[float, int, int]:
        likely = 1.0 if pair.verdict == "replaces" else 0.5 + min(max(pair.score, 0.0), 1.0) / 2.5
        return likely * (1 + math.log1p(recalled[pair.earlier]) / 2), pair.later, pair.earlier

    found = later_pairs(workspace.indexes, scope, filter(scope.allows, workspace.noticing.pairs.involved()))
    return sorted((pair for pairs in found.values() for pair in pairs), key=worth, reverse=True)


def _decided(workspace: Workspace, scope: Scope) -> list[tuple[int, int]]:
    with workspace.database.reading(snapshot=True) as db:
        decisions = db.decisions.of_namespaces(scope.namespaces)[::-1]
        rows = db.memories.rows_by_id(id for decision in decisions for id in decision[:2])
    return [(rows[it.earlier], rows[it.later]) for it in decisions if scope.allows(rows[it.earlier])]


def _recalled(workspace: Workspace, caller: Caller) -> Counter[int]:
    logged = (workspace.activity.newest(caller, RECENT_SEARCHES, operation=name) for name in SEARCHES)
    counts = Counter(id for entries in logged for _, entry in entries for id in entry.results[:RECALLED_PLACES])
    with workspace.database.reading() as db:
        return Counter({row: counts[id] for id, row in db.memories.rows_by_id(counts).items()})


def _one(
    workspace: Workspace, caller: Caller, earlier: int, later: int, namespace: str, notices: Sequence[str] = ()
) -> Review:
    scope = visible(workspace, caller, Filters(namespaces=[namespace]))
    noticed = later_pairs(workspace.indexes, scope, [earlier]).get(earlier, [])
    for found in _described(workspace, [(earlier, later)], noticed, _recalled(workspace, caller), details=True):
        return found.model_copy(update={"notices": list(dict.fromkeys(notices))})
    raise NotFound("One of these memories was forgotten a moment ago by another client.")


def _described(
    workspace: Workspace,
    rows: list[tuple[int, int]],
    noticed: list[PairRecord],
    recalled: Counter[int],
    details: bool = False,
) -> list[Review]:
    findings = {(pair.earlier, pair.later): {"verdict": pair.verdict, "reason": pair.reason} for pair in noticed}
    with workspace.database.reading() as db:
        stored = db.memories.stored(row for pair in rows for row in pair)
        pairs = [(stored[earlier], stored[later]) for earlier, later in rows if stored.keys() >= {earlier, later}]
        decisions = [db.decisions.between(earlier.id, later.id) for earlier, later in pairs]
        keys = [auto_review.job_key(*pair) for pair in pairs]
        jobs = db.jobs.by_keys(auto_review.ONE_PAIR, keys)
    memories = {row: StoredMemory(**fields) for row, fields in workspace.fields_of(stored.values(), details).items()}
    return [
        Review(
            **findings.get((earlier.row, later.row), {})
            | {"earlier": memories[earlier.row], "later": memories[later.row]},
            id=deciding.review_id(earlier, later),
            updated_at=deciding.updated_at(earlier, later, decision),
            recalled=recalled[earlier.row],
            decided=decision and deciding.described(decision),
            **_progress(None if decision else jobs.get(key)),
        )
        for (earlier, later), decision, key in zip(pairs, decisions, keys, strict=True)
    ]


def _progress(job: JobRecord | None) -> dict[str, str | None]:
    if job is None:
        return {}
    if job.state == "done":
        outcome, _, why = (job.outcome or "").partition(": ")
        return {"model": outcome, "model_why": why or None} if outcome in ("unsure", "malformed") else {}
    return {"model": "waiting" if job.state == "running" or not job.attempts else job.outcome}
