"""What users decided: about two memories that speak of the same thing, and about the graph."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from clew.model.memories import Decision
from clew.store.record.changes import ChangeLog
from clew.store.sql import IN_LIST, Namespaced, Table, among, inserting, listed


class DecisionRecord(NamedTuple):
    earlier: str
    later: str
    """Both are ids. Forgetting either memory deletes the decision."""
    namespace: str
    decision: Decision
    decided_by: str
    why: str | None
    decided_at: int


_COLUMNS = ", ".join(DecisionRecord._fields)


class DecisionTable(Table):
    def put(self, decision: DecisionRecord) -> None:
        """Two memories have one decision, whichever of them it calls the later."""
        self.delete(decision.earlier, decision.later)
        self._sql.run(inserting("decisions", decision._fields), *decision)

    def delete(self, one: str, other: str) -> None:
        for earlier, later in ((one, other), (other, one)):
            self._sql.run("DELETE FROM decisions WHERE earlier = ? AND later = ?", earlier, later)

    def between(self, one: str, other: str) -> DecisionRecord | None:
        found = self._select("(earlier = ? AND later = ?) OR (earlier = ? AND later = ?)", one, other, other, one)
        return found[0] if found else None

    def about(self, ids: Iterable[str]) -> list[DecisionRecord]:
        """Oldest first."""
        wanted = listed(ids)
        return self._select(f"earlier {IN_LIST} OR later {IN_LIST} ORDER BY decided_at, earlier", wanted, wanted)

    def of_namespaces(self, namespaces: Iterable[str]) -> list[DecisionRecord]:
        """Oldest first."""
        return self._select(f"namespace {IN_LIST} ORDER BY decided_at, earlier, later", listed(namespaces))

    def _select(self, condition: str, *values: Any) -> list[DecisionRecord]:
        found = self._sql.all(f"SELECT {_COLUMNS} FROM decisions WHERE {condition}", *values)
        return list(map(DecisionRecord._make, found))


class CorrectionRecord(NamedTuple):
    number: int
    """It gives their order, since a clock can be set back."""
    id: str
    namespace: str
    action: str
    name: str
    other: str | None
    verb: str | None
    type: str | None
    memory: str | None
    """The id of the memory that states it, if any."""
    created_at: int


_CORRECTION_COLUMNS = ", ".join(CorrectionRecord._fields)


class CorrectionTable(Namespaced):
    """Entities are named by spelling, so that a correction outlives any relinking."""

    name = "corrections"

    def add(self, correction: CorrectionRecord) -> CorrectionRecord:
        """Returns it with the number that it was given."""
        number = self._sql.value(f"{inserting(self.name, correction._fields[1:])} RETURNING number", *correction[1:])
        ChangeLog(self._sql).log("correction", [number])
        return correction._replace(number=number)

    def delete(self, number: int) -> None:
        self._delete("number = ?", number)

    def delete_namespace(self, namespace: str) -> int:
        return self._delete("namespace = ?", namespace)

    def delete_stated_by(self, memory_id: str) -> None:
        self._delete("memory = ?", memory_id)

    def numbers(self, namespaces: Iterable[str] | None = None) -> list[int]:
        condition, values = among(namespaces)
        return self._sql.column(f"SELECT number FROM corrections WHERE {condition} ORDER BY number", *values)

    def by_id(self, id: str, prefix: bool = False) -> list[CorrectionRecord]:
        return self._select("substr(id, 1, length(?1)) = ?1" if prefix else "id = ?", id)

    def by_numbers(self, numbers: Iterable[int]) -> list[CorrectionRecord]:
        return self._select(f"number {IN_LIST} ORDER BY number", listed(numbers))

    def stated_by(self, memory_ids: Iterable[str]) -> list[CorrectionRecord]:
        return self._select(f"memory {IN_LIST} ORDER BY number", listed(memory_ids))

    def naming(self, namespace: str, action: str, name: str) -> list[CorrectionRecord]:
        """The latest first."""
        return self._select("namespace = ? AND action = ? AND name = ? ORDER BY number DESC", namespace, action, name)

    def of_actions(self, namespace: str, actions: Iterable[str]) -> list[CorrectionRecord]:
        """In the order in which they were made."""
        return self._select(f"namespace = ? AND action {IN_LIST} ORDER BY number", namespace, listed(actions))

    def of_namespaces(self, namespaces: Iterable[str]) -> list[CorrectionRecord]:
        """In the order in which they were made."""
        return self._select(f"namespace {IN_LIST} ORDER BY number", listed(namespaces))

    def page(self, namespaces: Iterable[str], start: int, limit: int) -> tuple[list[CorrectionRecord], int]:
        """Newest first, and how many there are in all."""
        names = listed(namespaces)
        found = self._select(f"namespace {IN_LIST} ORDER BY number DESC LIMIT ? OFFSET ?", names, limit, start)
        return found, self._sql.value(f"SELECT count(*) FROM corrections WHERE namespace {IN_LIST}", names)

    def _delete(self, condition: str, value: Any) -> int:
        if numbers := self._sql.column(f"DELETE FROM corrections WHERE {condition} RETURNING number", value):
            ChangeLog(self._sql).log("correction", numbers)
        return len(numbers)

    def _select(self, condition: str, *values: Any) -> list[CorrectionRecord]:
        found = self._sql.all(f"SELECT {_CORRECTION_COLUMNS} FROM corrections WHERE {condition}", *values)
        return list(map(CorrectionRecord._make, found))
