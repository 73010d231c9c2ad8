"""Changing memories, inside one transaction. It keeps versions, supersession and shared copies in step.

Every write to a memory passes through here, and so here is the one check that its namespace may be written.
"""

import json
import uuid
from collections.abc import Iterable
from typing import Any

from clew.model.access import Caller
from clew.model.errors import Conflict, LimitExceeded
from clew.model.moments import now_micros
from clew.store.record.memories import (
    CONTENT,
    SIZED,
    WORDING,
    Columns,
    MemoryRecord,
    Trail,
    encoded,
    fingerprint,
    readable,
)
from clew.store.sql import inserting
from clew.store.tables import Tables

VERSIONED = (*CONTENT, "ref", "created_at", "archived", "disputed", "dispute_reason")
# What a shared copy always has in common with its original, and all that it takes from it.
MIRRORED = (*(name for name in CONTENT if name != "pinned"), "created_at", "undated")
MARKS = {"archived": ("archived",), "disputed": ("disputed", "dispute_reason")}
SHARED = (*MIRRORED, "archived", "disputed", "dispute_reason")
# Stands for a successor that the readers of a shared copy may not see.
UNSHARED = "unshared"
UNLINKED = "unlinked from its original"
COPY_STAYS = "A shared copy is in a namespace that this token may not write to. It stays as it was, and is unlinked."


def namespace_locks(namespaces: Iterable[str]) -> list[str]:
    return [f"namespace:{name}" for name in namespaces]


class Writer:
    def __init__(self, db: Tables, caller: Caller) -> None:
        self.db = db
        self._sql = db.record
        self.caller = caller.anywhere()
        """A change must reach its shared copies, also in namespaces that other replicas serve."""
        self.now = now_micros()
        self.touched: dict[int, None] = {}
        self.written = 0
        """How many characters this has added to the record, at most."""
        self.embed_later = False
        """Whether the indexes may take this write in before it has its vectors."""
        self.notices: list[str] = []

    def notify(self, notice: str) -> None:
        self.notices += [notice] * (notice not in self.notices)

    def insert(self, columns: Columns) -> int:
        """`columns` holds `namespace` and all of CONTENT; the rest have defaults."""
        self.caller.require_write(columns["namespace"])
        defaults = {"id": uuid.uuid4().hex, "type": "fact", "created_at": self.now, "updated_at": self.now}
        values = {**defaults, "saved_by": self.caller.user, **encoded(columns), "fingerprint": fingerprint(columns)}
        row: int = self._sql.value(f"{inserting('memories', values)} RETURNING row", *values.values())
        self._touch(row, values)
        return row

    def update(self, memory: MemoryRecord, columns: Columns, change: str | None) -> bool:
        """Whether anything differed. A named `change` keeps the earlier state as a version."""
        self.caller.require_write(memory.namespace)
        if columns.get("namespace", memory.namespace) != memory.namespace:
            raise Conflict("A memory cannot change its namespace. Share it, or save it again there.")
        if memory.shared_from and "own_marks" not in columns:
            own = [mark for mark in MARKS if columns.get(mark, mark in memory.own_marks)]
            columns = columns | {"own_marks": own}
        if "created_at" in columns and columns["created_at"] != memory.created_at:
            columns = {"undated": False} | columns
        changed = self._differing(memory, columns)
        if not changed:
            return False
        self._change(memory, changed, change)
        for copy in self._copies(memory.id):
            # Only what changed, and never over a mark that the copy's readers put on it.
            kept = {name for mark in copy.own_marks for name in MARKS[mark]}
            passed = self._differing(copy, {name: changed[name] for name in changed.keys() & set(SHARED) - kept})
            if passed and self._reaches(copy):
                self._change(copy, passed, change)
        return True

    def add_version(self, row: int, replaced_at: int, change: str, fields: dict[str, Any], by: str | None) -> None:
        was = json.dumps(fields, ensure_ascii=False)
        self._sql.run("INSERT INTO versions VALUES (?, ?, ?, ?, ?)", row, replaced_at, change, was, by)
        self.written += len(was)

    def record_unsharing(self, copy: MemoryRecord) -> None:
        """A copy is the only record of its sharing, so before it goes its original's history takes that over."""
        original = self.db.memories.by_id(copy.shared_from) if copy.shared_from else None
        if original and self.caller.can_write(original.namespace):
            where, written = {"namespace": copy.namespace}, self.written
            if copy.shared_at:
                self.add_version(original.row, copy.shared_at, "shared", where, copy.saved_by)
            self.add_version(original.row, self.now, "unshared", where, self.caller.user)
            self.written = written  # a token that is over its allowance may still remove things

    def mark_extracted(self, chunk: MemoryRecord, model: str) -> None:
        """No index needs to know."""
        self.caller.require_write(chunk.namespace)
        self._sql.run("UPDATE memories SET extracted_by = ? WHERE row = ?", model, chunk.row)

    def set_stamps(self, row: int, stamps: str) -> None:
        """Of a memory that this has just saved. No index needs to know."""
        self._sql.run("UPDATE memories SET stamps = ? WHERE row = ?", stamps, row)
        self.written += len(stamps)

    def set_trails(self, note: MemoryRecord, trails: list[Trail]) -> None:
        """No index needs to know."""
        self.caller.require_write(note.namespace)
        if trails != note.trails:
            was, now = (encoded({"trails": it})["trails"] for it in (note.trails, trails))
            self._sql.run("UPDATE memories SET trails = ? WHERE row = ?", now, note.row)
            self.written += max(len(now) - len(was), 0)

    def drop_foreign_successors(self, id: str, namespace: str) -> None:
        """An import may have named this id as a predecessor, in another namespace, before the memory was here."""
        elsewhere = "SELECT id FROM memories WHERE id = successor AND namespace != ?"
        self._sql.run(f"DELETE FROM supersessions WHERE predecessor = ? AND EXISTS ({elsewhere})", id, namespace)

    def supersede(self, successor: str, predecessors: Iterable[str]) -> bool:
        """Declare exactly these as replaced by `successor`. Whether that changed anything."""
        before, after = set(self.db.memories.predecessors(successor)), set(predecessors)
        if before == after:
            return False
        for id in (successor, *(before ^ after)):
            if memory := self.db.memories.by_id(id):
                self.caller.require_write(memory.namespace)
        if any(self._leads_to(successor, id) for id in after - before):
            raise Conflict("A memory cannot supersede itself, or one that replaced it. Remove that from `supersedes`.")
        self._sql.run("DELETE FROM supersessions WHERE successor = ?", successor)
        self._sql.run_many("INSERT INTO supersessions VALUES (?, ?)", [(successor, id) for id in after])
        for id in before ^ after:
            self.db.decisions.delete(id, successor)  # it no longer describes the two
        self.settle(before ^ after)
        return True

    def settle(self, ids: Iterable[str]) -> None:
        """Work out again what replaced these memories and their shared copies."""
        for id in ids:
            if memory := self.db.memories.by_id(id):
                for each in (memory, *self._copies(id)):
                    by, at = self._successor(each)
                    if (by, at) != (each.superseded_by, each.superseded_at) and self._reaches(each):
                        self._set(each.row, {"superseded_by": by, "superseded_at": at})

    def delete(self, memory: MemoryRecord, *, keep_earlier: bool = False) -> int:
        """Remove it with its copies and extracted facts, and count them. What it alone replaced is current again.

        A chunk's earlier texts go with it, unless `keep_earlier` passes them on to what replaced it.
        """
        id = memory.id
        self.caller.require_write(memory.namespace)
        copies = list(filter(self._reaches, self._copies(id)))
        self.db.corrections.delete_stated_by(id)
        if memory.type != "chunk":  # A model's remark on a pair may quote either note.
            self._sql.run("DELETE FROM jobs WHERE kind = 'review' AND key LIKE ?", f"%{id}%")
        if not self._sql.run("DELETE FROM memories WHERE row = ?", memory.row):
            return 0
        self.touched[memory.row] = None
        count = 1 + sum(map(self.delete, copies + self.db.memories.extracted_from(memory)))
        if memory.type == "chunk" and not keep_earlier:
            count += sum(map(self.delete, self.db.memories.earlier_texts(id)))
        earlier = self.db.memories.predecessors(id)
        # The chain closes over the gap: whatever replaced this one now replaces what this one did.
        self._sql.run(
            """INSERT INTO supersessions SELECT later.successor, earlier.predecessor
            FROM supersessions AS later, supersessions AS earlier
            WHERE later.predecessor = ?1 AND earlier.successor = ?1 ON CONFLICT DO NOTHING""",
            id,
        )
        self._sql.run("DELETE FROM supersessions WHERE successor = ?1 OR predecessor = ?1", id)
        self.settle(earlier)
        if memory.shared_from:
            self.settle(self.db.memories.predecessors(memory.shared_from))
        return count

    def _copies(self, id: str) -> list[MemoryRecord]:
        """To be changed. They are in other namespaces, which this transaction may not hold yet."""
        if copies := self.db.memories.copies_of(id):
            self._sql.hold(namespace_locks(copy.namespace for copy in copies))
            return self.db.memories.copies_of(id)
        return copies

    def _differing(self, memory: MemoryRecord, columns: Columns) -> Columns:
        was = encoded(memory.columns(columns))
        return {name: columns[name] for name, value in encoded(columns).items() if was[name] != value}

    def _change(self, memory: MemoryRecord, changed: Columns, change: str | None) -> None:
        if change and memory.trails and changed.keys() & {*WORDING, "created_at"}:
            text = json.dumps([(memory._asdict() | changed)[name] for name in WORDING], ensure_ascii=False)
            changed = changed | {"trails": [it for it in memory.trails if "change" not in it and it["name"] in text]}
        if change:
            self.add_version(memory.row, self.now, change, readable(memory.columns(VERSIONED)), self.caller.user)
            # Always later than before, even if the clock is not, since editors compare it.
            changed = changed | {"updated_at": max(self.now, memory.updated_at + 1)}
        self._set(memory.row, changed | {"fingerprint": fingerprint(memory._asdict() | changed)})
        if "created_at" in changed:
            self.settle(self.db.memories.predecessors(memory.id))

    def _reaches(self, memory: MemoryRecord) -> bool:
        """Whether a change elsewhere may be passed on to it. A shared copy that is out of reach is unlinked instead."""
        if self.caller.can_write(memory.namespace):
            return True
        if memory.shared_from:
            self._unlink(memory, memory.shared_from)
        return False

    def _unlink(self, copy: MemoryRecord, original: str) -> None:
        """Make a copy an ordinary memory. What it had of supersession through its original becomes its own."""
        earlier = (it for id in self.db.memories.predecessors(original) for it in self.db.memories.copies_of(id))
        links = [(copy.id, it.id) for it in earlier if it.superseded_by == copy.id]
        alone: Columns = {"shared_from": None, "own_marks": []}
        if copy.superseded_by == UNSHARED:
            alone |= {"archived": True, "superseded_by": None, "superseded_at": None}
        elif copy.superseded_by:
            links.append((copy.superseded_by, copy.id))
        else:
            alone["superseded_at"] = None
        self._sql.run_many("INSERT INTO supersessions VALUES (?, ?) ON CONFLICT DO NOTHING", links)
        written = self.written  # this is not the token's to pay for
        # Without the caller's name, which this namespace's readers need not know.
        self.add_version(copy.row, self.now, UNLINKED, readable(copy.columns(VERSIONED)), None)
        self._set(copy.row, alone)
        self.written = written
        self.notify(COPY_STAYS)

    def _touch(self, row: int, values: Columns) -> None:
        self.touched[row] = None
        self.written += sum(len(values.get(name) or "") for name in SIZED)

    def _set(self, row: int, values: Columns) -> None:
        values = encoded(values)
        assignments = ", ".join(f"{name} = ?" for name in values)
        self._sql.run(f"UPDATE memories SET {assignments} WHERE row = ?", *values.values(), row)
        self._touch(row, values)

    def _leads_to(self, earlier: str, later: str) -> bool:
        """Whether a chain of successors joins them. Walked from both ends, so that the shorter side sets the cost."""
        steps = (self.db.memories.successors, self.db.memories.predecessors)
        seen, fronts = ({earlier}, {later}), [{earlier}, {later}]
        while all(fronts):
            if fronts[0] & seen[1] or fronts[1] & seen[0]:
                return True
            for side, step in enumerate(steps):
                fronts[side] = {found for id in fronts[side] for found in step(id)} - seen[side]
                seen[side].update(fronts[side])
        return False

    def _successor(self, memory: MemoryRecord) -> tuple[str | None, int | None]:
        query = """SELECT id, namespace, created_at FROM supersessions CROSS JOIN memories ON id = successor
        WHERE predecessor IN (?, ?) ORDER BY created_at, row LIMIT 1"""
        first = self._sql.one(query, memory.id, memory.shared_from)
        if first is None:
            return None, None
        id, namespace, created_at = first
        if memory.type == "chunk" and memory.position is None:
            created_at = min(created_at, self.now)  # its file no longer says this, whatever date the file gives
        if created_at > self.now:
            return None, created_at  # it holds until then
        copies = (copy.id for copy in self.db.memories.copies_of(id) if copy.namespace == memory.namespace)
        return id if namespace == memory.namespace else next(copies, UNSHARED), created_at


class StorageAllowance:
    """The limit on what each named token may store. Adding that up is slow, so it is only done once it may be over."""

    def __init__(self, characters: int) -> None:
        self._limit = characters
        self._counted: set[str] = set()
        """An estimate from before this start may have missed what was saved without a limit."""

    def charge(self, writer: Writer) -> None:
        """Call it before the commit, which a refusal then undoes. Forgetting is always allowed."""
        user = writer.caller.user
        if writer.caller.owner or not self._limit or not writer.written:
            return
        key = f"held:{user}"
        writer.db.record.hold([key])
        held = writer.written + (int(writer.db.meta.get(key, self._limit)) if user in self._counted else self._limit)
        if held > self._limit:
            held = writer.db.memories.characters_saved_by(user)
        if held > self._limit:
            raise LimitExceeded(
                f"A token may store {self._limit / 1e6:g} MB of text, and this would pass that. Nothing was saved. "
                "Forget some of its memories, or ask the owner to raise server.token_megabytes."
            )
        writer.db.meta.set(key, held)
        self._counted.add(user)
