"""Memories for an agent's prompt. None is given without its later notes, and a repeated fact is given once."""

from collections.abc import Collection, Iterable
from datetime import tzinfo
from typing import TypeVar

from clew.engine.workspace import Workspace
from clew.index.catalog import Scope
from clew.model import injection
from clew.model.memories import StoredMemory
from clew.retrieval.later import later_pairs
from clew.store.derived.pairs import PairRecord

Memory = TypeVar("Memory", bound=StoredMemory)
Group = list[StoredMemory]
"""A memory with its later notes, the latest first."""


class Briefing:
    def __init__(
        self, workspace: Workspace, scope: Scope, memories: Iterable[StoredMemory], zone: tzinfo, project: str | None
    ) -> None:
        """`memories` are all that may be asked about."""
        self._zone, self._project, self._workspace = zone, project, workspace
        given = {memory.id: memory for memory in memories}
        with workspace.database.reading() as db:
            rows = db.memories.rows_by_id(given)
        self._memories = {rows[id]: memory for id, memory in given.items() if id in rows}
        self._later: dict[int, list[PairRecord]] = later_pairs(workspace.indexes, scope, self._memories)
        self._later = later_pairs(workspace.indexes, scope, self._later_rows()) | self._later
        missing = workspace.fields(self._later_rows() - self._memories.keys())
        self._memories |= {row: StoredMemory(**fields) for row, fields in missing.items()}
        self._rows = {memory.id: row for row, memory in self._memories.items()}

    def group(self, memory: StoredMemory) -> Group:
        """A memory that a later one repeats gives its place to that one."""
        if (row := self._rows.get(memory.id)) is None:
            return [memory]
        rows = {row, *self._after(row)}
        rows |= {each for later in rows for each in self._after(later)}
        repeated = {each for each in rows if rows.intersection(self._after(each, "repeats"))}
        latest = sorted(rows - repeated, key=lambda each: (self._memories[each].created_at, each), reverse=True)
        return [self._memories[each] for each in latest]

    def was_given(self, memory: StoredMemory, ids: Collection[str]) -> bool:
        """Itself, or in the words of an earlier memory that it repeats."""
        if memory.id in ids or not ids or memory.id not in self._rows:
            return memory.id in ids
        earlier = self._workspace.noticing.pairs.noticed_before(self._rows[memory.id])
        if any(pair.verdict != "repeats" for pair in earlier):
            return False
        with self._workspace.database.reading() as db:
            return any(each.id in ids for each in db.memories.stored(pair.earlier for pair in earlier).values())

    def arranged(self, memories: Iterable[StoredMemory], without: Collection[str] = ()) -> list[StoredMemory]:
        """Each once, beside its later notes. A group is left out only if all of it is in `without`."""
        placed: list[StoredMemory] = []
        for group in map(self.group, memories):
            if not all(self.was_given(memory, without) for memory in group):
                join(placed, group)
        return placed

    def line(self, memory: StoredMemory, width: int = injection.ENTRY_CHARACTERS, around: str | None = None) -> str:
        """A long text is cut to the sentences around the words `around`."""
        pairs = self._later.get(self._rows.get(memory.id, 0), ())
        later = [
            {"id": self._memories[it.later].id, "verdict": it.verdict} for it in pairs if it.later in self._memories
        ]
        fields = dict(memory) | {"later": later} | ({"snippet": around} if around else {})
        return injection.entry(fields, width, zone=self._zone, project=self._project)

    def _after(self, row: int, verdict: str | None = None) -> list[int]:
        pairs = self._later.get(row, ())
        return [pair.later for pair in pairs if pair.later in self._memories and verdict in (None, pair.verdict)]

    def _later_rows(self) -> set[int]:
        return {pair.later for pairs in self._later.values() for pair in pairs}


def once_each(memories: list[Memory], namespaces: list[str]) -> list[Memory]:
    """Of a shared memory and its copy, the one in the first namespace, in the place of the better."""
    best: dict[object, Memory] = {}
    for memory in memories:
        key = (memory.title, memory.text) if memory.shared else memory.id
        best[key] = min(best.get(key, memory), memory, key=lambda it: namespaces.index(it.namespace))
    return list(best.values())


def join(placed: list[StoredMemory], group: Group) -> None:
    """Add the members that are not there yet, right after one that is."""
    ids = [memory.id for memory in placed]
    place = max((ids.index(memory.id) + 1 for memory in group if memory.id in ids), default=len(placed))
    placed[place:place] = [memory for memory in group if memory.id not in ids]
