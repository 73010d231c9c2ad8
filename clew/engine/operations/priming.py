"""The snapshot that starts an agent's session warm. It reads the record and needs no model."""

from collections.abc import Collection
from itertools import zip_longest

import numpy as np

from clew.engine.registry import operation
from clew.engine.scope import newest_first, visible
from clew.engine.workspace import Workspace
from clew.model import injection
from clew.model.access import Caller
from clew.model.agents import Primed, PrimeRequest
from clew.model.kinds import KINDS, Kind
from clew.model.memories import StoredMemory
from clew.model.moments import zone
from clew.model.search import Filters
from clew.retrieval.catalog import Rows, Scope
from clew.store.derived import facets

PINNED, THIS_SESSION = "Pinned:", "Saved in this session:"
BY_KIND: dict[str, tuple[Kind, ...]] = {
    "Conventions and preferences:": ("convention", "preference"),
    "Recent decisions:": ("decision",),
    "Open tasks and questions:": ("task", "open-question"),
}
ENTRY_CHARACTERS = 360
SHORTEST_PINNED = 90
COMPARED = 500
"""How many of each section's newest memories are checked for copies."""


@operation("prime", "read")
def prime(workspace: Workspace, caller: Caller, request: PrimeRequest) -> Primed:
    """What an agent should know at the start of a session, within a budget of tokens.

    Pinned memories come first. Conventions and preferences, recent decisions, open tasks and the session's own
    notes share what is left. Nothing superseded, archived or captured is included.
    """
    return snapshot(workspace, caller, request)


def snapshot(workspace: Workspace, caller: Caller, request: PrimeRequest, without: Collection[str] = ()) -> Primed:
    """The ids in `without` leave gaps that nothing fills, or each resumed session would dig up older memories."""
    filters = Filters(
        namespaces=request.namespaces, all_namespaces=request.all_namespaces, include_captured=False, chunks=False
    )
    scope = visible(workspace, caller, filters)
    sections = _sections(scope, request)
    if len(scope.namespaces) > 1:
        sections = _without_copies(workspace, sections)
    chosen = _fit(workspace, request, sections)
    notices = []
    if left_out := len(sections[PINNED]) - len(chosen[PINNED]):
        notices.append(f"{left_out} pinned memories did not fit in {request.max_tokens} tokens. Unpin some.")
    lines, items = [], []
    for heading, entries in chosen.items():
        if new := [(memory, line) for memory, line in entries if memory.id not in without]:
            lines += [heading, *(line for _, line in new)]
            items += [memory for memory, _ in new]
    omitted = sum(map(len, sections.values())) - sum(map(len, chosen.values()))
    return Primed(text=injection.block(lines), items=items, omitted=omitted, notices=notices)


def _without_copies(workspace: Workspace, sections: dict[str, Rows]) -> dict[str, Rows]:
    """A shared memory stands once, though its original and its copy are both in sight."""
    with workspace.database.reading() as db:
        stored = db.memories.stored(row for rows in sections.values() for row in rows[:COMPARED]).values()
    ids = {memory.id for memory in stored}
    copies = [memory.row for memory in stored if memory.shared_from in ids]
    return {heading: rows[~np.isin(rows, copies)] for heading, rows in sections.items()}


def _sections(scope: Scope, request: PrimeRequest) -> dict[str, Rows]:
    """Each memory stands in one section, newest first."""
    rows = newest_first(scope, scope.rows)
    pinned, kind, project, session = (scope.columns[name][rows] for name in ("pinned", "kind", "project", "session"))
    noted = ~pinned & (session != 0) & (session == facets.code(request.session))
    others = ~pinned & ~noted
    if request.project:
        others &= np.isin(project, [facets.code(request.project), facets.code(None)])
    by_kind = {
        heading: rows[others & np.isin(kind, [KINDS.index(name) for name in kinds])]
        for heading, kinds in BY_KIND.items()
    }
    return {PINNED: rows[pinned], **by_kind, THIS_SESSION: rows[noted]}


def _fit(
    workspace: Workspace, request: PrimeRequest, sections: dict[str, Rows]
) -> dict[str, list[tuple[StoredMemory, str]]]:
    """Pinned memories are shortened until all fit. The other sections take turns, so that none starves the rest."""
    room, local = injection.room_in(request.max_tokens), zone(request.timezone)
    most = room // injection.SHORTEST_ENTRY + 1
    chosen: dict[str, list[tuple[StoredMemory, str]]] = {heading: [] for heading in sections}

    def line_of(memory: StoredMemory, width: int) -> str:
        return injection.entry(dict(memory), width, zone=local, project=request.project)

    def add(heading: str, memory: StoredMemory, line: str) -> None:
        nonlocal room
        cost = injection.size(line) + 1 + (0 if chosen[heading] else len(heading) + 1)
        if cost <= room:
            chosen[heading].append((memory, line))
            room -= cost

    pinned = workspace.read(sections[PINNED][:most])
    lines = [line_of(memory, 2 * injection.ENTRY_CHARACTERS) for memory in pinned]
    free = room - len(PINNED) - 1 - len(pinned)
    widths = range(2 * injection.ENTRY_CHARACTERS, SHORTEST_PINNED, -10)
    # Two bytes more for each line, since the `…` that ends a shortened one takes three.
    fitting = (it for it in widths if sum(injection.size(line[:it]) + 2 for line in lines) <= free)
    width = next(fitting, SHORTEST_PINNED)
    for memory in pinned:
        add(PINNED, memory, line_of(memory, width))

    queues = [
        [(heading, memory) for memory in workspace.read(rows[:most])]
        for heading, rows in sections.items()
        if heading != PINNED
    ]
    for turn in zip_longest(*queues):
        for heading, memory in filter(None, turn):
            add(heading, memory, line_of(memory, ENTRY_CHARACTERS))
    return chosen
