"""What someone decided about two memories that speak of the same thing."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from clew.model.memories import Decision
from clew.store.sql import IN_LIST, Table, listed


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
        self._sql.run(f"INSERT INTO decisions ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", *decision)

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
