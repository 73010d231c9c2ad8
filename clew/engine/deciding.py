"""Deciding about two memories, and undoing that. Every decision, whoever makes it, goes through here."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import ValidationError

from clew.engine.saving import require_as_seen
from clew.engine.scope import look_up
from clew.model.access import Caller
from clew.model.base import refusal
from clew.model.drift import Confirmed
from clew.model.errors import Conflict, InvalidInput, NotFound
from clew.model.ids import short
from clew.model.memories import Decided, Decision, NewMemory
from clew.model.moments import from_micros
from clew.model.reviews import Undo
from clew.store.record.decisions import DecisionRecord
from clew.store.record.memories import CONTENT, Columns, MemoryRecord
from clew.store.tables import Tables
from clew.store.writer import Writer

TOOK_IN, GAVE_BACK = "took in an earlier memory", "gave back what it took in"


def review_id(earlier: MemoryRecord, later: MemoryRecord) -> str:
    return f"{earlier.id}-{later.id}"


def find_pair(db: Tables, caller: Caller, id: str) -> tuple[MemoryRecord, MemoryRecord]:
    halves = id.split("-")
    if len(halves) != 2:
        raise NotFound(
            f"No pair has the id {id!r}. It is two memories' ids joined by a dash, as `clew review` shows it."
        )
    earlier, later = (look_up(db, caller, half, namespace="") for half in halves)
    return earlier, later


def decider(caller: Caller) -> str:
    return f"{caller.user} (agent)" if caller.client == "mcp" else caller.user


def updated_at(earlier: MemoryRecord, later: MemoryRecord, decision: DecisionRecord | None) -> datetime:
    return from_micros(max(earlier.updated_at, later.updated_at, decision.decided_at if decision else 0))


def decide(
    writer: Writer,
    earlier: MemoryRecord,
    later: MemoryRecord,
    decision: Decision,
    by: str,
    why: str | None,
    seen: datetime | None = None,
) -> None:
    """It may take the place of the same decider's earlier decision, and never of another's.

    Making the same one again changes nothing. `seen` is the pair's `updated_at` as the decider read it.
    """
    require_pair(writer.caller, earlier, later)
    before = writer.db.decisions.between(earlier.id, later.id)
    if before:
        agrees, is_own = (before.earlier, before.decision) == (earlier.id, decision), before.decided_by == by
        said = f"{before.decided_by} has already decided this pair: {before.decision}."
        if agrees and is_own and why in (None, before.why):
            return
        if seen not in (None, updated_at(earlier, later, before)) or not (is_own or agrees):
            undoing = f"clew review undo {short(earlier.id)}-{short(later.id)}"
            raise Conflict(f"{said} That stands. To decide otherwise, undo it first: `{undoing}`.")
        if not is_own:
            writer.notify(f"{said} Nothing was changed.")
            return
        if not agrees:
            writer.notify(f"{said} This takes its place.")
        _take_back(writer, earlier, later, before)
        earlier, later = _read_again(writer, earlier, later)
    else:
        require_as_seen(seen, earlier, later)
        # A supersession that was declared with a save is someone's decision too, though it has no record.
        for old, new in ((later, earlier), (earlier, later)):
            repeats = old is earlier and decision != "both" and not seen
            if old.id in writer.db.memories.predecessors(new.id) and not repeats:
                raise _superseded(old.id, new.id)
        _part(writer, earlier, later)
    if decision != "both":
        _require_current(writer.db, earlier, later)
        writer.supersede(later.id, [*writer.db.memories.predecessors(later.id), earlier.id])
    if decision == "same":
        _take_in(writer, earlier, later)
    elif decision == "replace" and earlier.pinned and not later.pinned:
        writer.notify(f"{short(earlier.id)} was pinned. To pin this: `clew edit {short(later.id)} --pinned`.")
    keep(writer, DecisionRecord(earlier.id, later.id, earlier.namespace, decision, by, why, writer.now), earlier, later)


def keep(writer: Writer, decision: DecisionRecord, *memories: MemoryRecord) -> None:
    writer.db.decisions.put(decision)
    writer.written += len(decision.why or "")
    writer.touched |= dict.fromkeys(memory.row for memory in memories)


def undo(writer: Writer, earlier: MemoryRecord, later: MemoryRecord, request: Undo) -> None:
    require_pair(writer.caller, earlier, later)
    decision = writer.db.decisions.between(earlier.id, later.id)
    if not decision and earlier.id not in writer.db.memories.predecessors(later.id):
        raise NotFound("Nothing has been decided about these two. `clew review --decided` lists the decisions.")
    check_undo(writer, request, described(decision) if decision else None)
    _take_back(writer, earlier, later, decision)
    writer.touched |= dict.fromkeys((earlier.row, later.row))


def check_undo(writer: Writer, request: Undo, found: Decided | Confirmed | None) -> None:
    """Refuse to take back what the caller did not mean, and say so if what they do take back is another's."""
    by, at = (found.by, found.at) if found else (None, None)
    if request.if_decided_by not in (None, by) or request.if_decided_at not in (None, at):
        raise Conflict(f"{by or 'Someone'} has decided this since, and that stands. `clew review --decided` shows it.")
    if by not in (None, decider(writer.caller)):
        writer.notify(f"That was decided by {by}.")


def require_pair(caller: Caller, earlier: MemoryRecord, later: MemoryRecord) -> None:
    if earlier.id == later.id:
        raise InvalidInput("That is one memory twice. Name two different ones.")
    if earlier.namespace != later.namespace:
        raise InvalidInput("These memories are in different namespaces. Share one into the other's first.")
    caller.require_write(earlier.namespace)


def described(decision: DecisionRecord) -> Decided:
    earlier, later, _, chosen, by, why, at = decision
    return Decided(earlier=earlier, later=later, decision=chosen, by=by, why=why, at=from_micros(at))


def _merged(later: MemoryRecord, earlier: MemoryRecord) -> Columns:
    """The later memory stands for both, so search must find in it what only the earlier one had beside its text."""

    def joined(own: str | None, *others: str | None) -> str | None:
        return "\n\n".join(filter(None, (own, *(it for it in others if it and it not in (own or ""))))) or None

    title = later.title or earlier.title
    return {
        "title": title,
        "why": joined(later.why, earlier.why),
        "impact": joined(later.impact, earlier.impact),
        "details": joined(later.details, earlier.title if earlier.title != title else None, earlier.details),
        "tags": list(dict.fromkeys([*later.tags, *earlier.tags])),
        "files": list(dict.fromkeys([*later.files, *earlier.files])),
        "metadata": later.metadata | {key: it for key, it in earlier.metadata.items() if key not in later.metadata},
        "pinned": later.pinned or earlier.pinned,
    }


def _take_in(writer: Writer, earlier: MemoryRecord, later: MemoryRecord) -> None:
    merged = _merged(later, earlier)
    if not (added := [name for name, value in merged.items() if value != getattr(later, name)]):
        return
    if added != ["pinned"] and (obstacle := _obstacle(writer.db, earlier, later, merged)):
        raise Conflict(
            f"{short(later.id)} would have to take in the earlier memory's {', '.join(added)}, but {obstacle}. "
            "Decide `replace` to do without them, or `both`."
        )
    _amend(writer, later, merged, TOOK_IN)
    writer.notify(f"From the earlier memory, the later one took in: {', '.join(added)}.")


def _obstacle(db: Tables, earlier: MemoryRecord, later: MemoryRecord, merged: Columns) -> str | None:
    if later.shared_from:
        return "it is a shared copy"
    if {it.namespace for it in db.memories.copies_of(later.id)} - {
        it.namespace for it in db.memories.copies_of(earlier.id)
    }:
        return "it is shared where the earlier one is not"
    try:
        NewMemory(text=later.text, **merged)
    except ValidationError as error:
        return f"that would pass a limit ({refusal(error)})"
    return None


def _take_back(writer: Writer, one: MemoryRecord, other: MemoryRecord, decision: DecisionRecord | None) -> None:
    """What the later memory took in goes again, except from a field that has been changed since.

    What a third memory has too stays, if the later one still stands for that.
    """
    _part(writer, one, other)
    later = one if decision and one.id == decision.later else other
    if decision and (was := _before_taking_in(writer.db, later, decision)):
        for it in writer.db.decisions.about([later.id]):
            if (it.later, it.decision) == (later.id, "same") and (third := writer.db.memories.by_id(it.earlier)):
                needed = _merged(later._replace(**was), third)
                was = {name: needed.get(name, value) for name, value in was.items()}
        _amend(writer, later, was, GAVE_BACK)


def tell_of_heirs(writer: Writer, leaving: Iterable[MemoryRecord]) -> None:
    """Name the memories that took in fields of these, and so keep them."""
    db, ids = writer.db, {it.id for it in leaving}
    for decision in (it for it in db.decisions.about(ids) if it.earlier in ids):
        later = db.memories.by_id(decision.later)
        if later and writer.caller.can_read(later.namespace) and _before_taking_in(db, later, decision) is not None:
            writer.notify(
                f"Memory {short(later.id)} took in some of its fields, which stay there. "
                "Forget that too if they must go."
            )


def _before_taking_in(db: Tables, later: MemoryRecord, decision: DecisionRecord) -> Columns | None:
    """Of the fields that nobody has changed since. None if this decision added nothing to it."""
    versions, now = db.memories.versions(later.row), later.columns(CONTENT)
    for version, after in zip(versions, [*(it.fields for it in versions[1:]), now], strict=False):
        if (version.change, version.replaced_at) == (TOOK_IN, from_micros(decision.decided_at)):
            return {name: version.fields.get(name, held) for name, held in now.items() if after.get(name) == held}
    return None


def _amend(writer: Writer, note: MemoryRecord, columns: Columns, change: str) -> None:
    """Unlike an edit, it does not say that anyone has checked the note against the code, so its drift stays."""
    writer.update(note, columns, change)
    writer.set_trails(_read_again(writer, note)[0], note.trails)


def _read_again(writer: Writer, *memories: MemoryRecord) -> list[MemoryRecord]:
    found = writer.db.memories.stored(it.row for it in memories)
    return [found[it.row] for it in memories]


def _superseded(old: str, new: str) -> Conflict:
    return Conflict(f"{short(old)} is already superseded by {short(new)}. See `clew history {short(old)}`.")


def _part(writer: Writer, one: MemoryRecord, other: MemoryRecord) -> None:
    """Leave neither a decision nor a supersession between the two."""
    writer.db.decisions.delete(one.id, other.id)
    for successor, predecessor in ((one, other), (other, one)):
        writer.supersede(successor.id, set(writer.db.memories.predecessors(successor.id)) - {predecessor.id})


def _require_current(db: Tables, earlier: MemoryRecord, later: MemoryRecord) -> None:
    if later.type == "chunk":
        raise Conflict(
            "A document's chunk cannot supersede a memory, since the next ingest may replace it. Save a memory."
        )
    if later.archived:
        raise Conflict(f"{short(later.id)} is archived, so search would show neither. Restore it first.")
    for memory in db.memories.stored([earlier.row, later.row]).values():
        if memory.superseded_by:
            raise _superseded(memory.id, memory.superseded_by)
