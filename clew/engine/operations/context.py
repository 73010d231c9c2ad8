"""What a store holds for one project or session: as lists, and as the snapshot that starts a session."""

from collections import Counter
from collections.abc import Collection
from itertools import chain, zip_longest
from math import ceil

import numpy as np

from clew.engine.briefing import Briefing, Group
from clew.engine.overview import in_brief
from clew.engine.planning import planned
from clew.engine.registry import operation
from clew.engine.retrieve import retrieve
from clew.engine.scope import newest_first, visible
from clew.engine.workspace import Workspace
from clew.index.catalog import Rows, Scope
from clew.model import injection, limits
from clew.model.access import Caller
from clew.model.agents import Context, ContextRequest, ListPods, Pod, Primed, PrimeRequest
from clew.model.base import Page
from clew.model.errors import InvalidInput
from clew.model.kinds import KINDS, Kind
from clew.model.memories import StoredMemory
from clew.model.moments import from_micros, zone
from clew.model.search import Filters, SearchRequest
from clew.store.derived import facets

NO_PROJECT = ""
"""No request can name it, and it has the facet code of a memory without a project."""
ENTRY_CHARACTERS = 240
PINNED, THIS_SESSION = "Pinned:", "Saved in this session:"
BY_KIND: dict[str, tuple[Kind, ...]] = {
    "Conventions and preferences:": ("convention", "preference"),
    "Gotchas:": ("gotcha",),
    "Recent decisions:": ("decision",),
    "Open tasks and questions:": ("task", "open-question"),
}
PRIMED_CHARACTERS = 360
SHORTEST_PINNED = 90
OVERVIEW_SHARE, OVERVIEW_TOKENS = 6, 300
"""The map of the project takes a sixth of the budget, up to this."""
COMPARED = 500
"""How many of each section's newest memories are checked for copies, and for their subjects."""
MORE_SHARE, MORE_TOKENS, MORE_SUBJECTS = 8, 60, 10
"""The line on what did not fit takes an eighth of the budget, up to this, and names this many subjects at most."""


@operation("context")
def context(workspace: Workspace, caller: Caller, request: ContextRequest) -> Context:
    if request.mode != "hybrid" and not request.query:
        raise InvalidInput("mode: it says how a query is matched, so give a query too.")
    filters = {name: getattr(request, name) for name in Filters.model_fields}
    # A raw exchange is never put into a prompt unasked.
    captured = "include_captured" in request.model_fields_set and request.include_captured
    filters |= {"chunks": bool(request.chunks), "include_captured": captured}
    scope, notices = visible(workspace, caller, Filters.model_construct(**filters)), []
    if request.project and request.projects is None and request.pods is None:
        everything = visible(workspace, caller, Filters(namespaces=scope.namespaces))
        if (everything.columns["project"][everything.rows] == facets.code(request.project)).any():
            filters["projects"] = [request.project, NO_PROJECT]
            scope = visible(workspace, caller, Filters.model_construct(**filters))
        elif scope.columns["project"][scope.rows].any():
            notices.append(f"Project {request.project!r} has no memories yet, so these are from all projects.")

    items: list[StoredMemory]
    if request.query:
        search = SearchRequest(query=request.query, mode=request.mode, limit=request.limit)
        found = retrieve(workspace, planned(workspace, caller, search.model_copy(update=filters)))
        items, notices = [*found.results], notices + found.notices
    else:
        rows = newest_first(scope, scope.rows)
        # A day's commits would push out every note, and `git log` shows them anyway.
        order = np.lexsort((scope.columns["commit"][rows], ~scope.columns["pinned"][rows]))
        items = workspace.read(rows[order][: request.limit])
    briefing = Briefing(workspace, scope, items, zone(request.timezone), request.project)
    items = briefing.arranged(items)
    lines = [briefing.line(item, ENTRY_CHARACTERS) for item in items]
    text = injection.block([f"{len(scope.rows)} total, showing {len(items)}:", *lines] if items else [])
    return Context(total=len(scope.rows), items=items, text=text, notices=notices)


@operation("pods")
def pods(workspace: Workspace, caller: Caller, request: ListPods) -> Page[Pod]:
    scope = visible(workspace, caller, request)
    rows, columns = newest_first(scope, scope.rows), scope.columns
    found = [(sort, row) for sort in ("project", "session") for row in _one_of_each(scope, sort, rows)]
    items = []
    with workspace.database.reading() as db:
        for sort, newest in found[request.places]:
            members = rows[columns[sort][rows] == columns[sort][newest]]
            writers = _one_of_each(scope, "source", members)
            stored = db.memories.stored([newest, *writers])
            if newest in stored and (name := getattr(stored[newest], sort)):
                pod = Pod(
                    pod=f"{sort}:{name}",
                    type=sort,
                    name=name,
                    memories=len(members),
                    sources=sorted({memory.source for memory in stored.values() if memory.source}),
                    written_at=from_micros(stored[newest].created_at),
                )
                items.append(pod)
    return Page(items=items, next=request.next_cursor(len(found)), total=len(found))


def _one_of_each(scope: Scope, label: str, rows: Rows) -> list[int]:
    """The first of `rows` with each value of a label. The catalog knows labels only as codes."""
    codes, places = np.unique(scope.columns[label][rows], return_index=True)
    return [int(row) for row in rows[np.sort(places[codes != 0])]]


@operation("prime")
def prime(workspace: Workspace, caller: Caller, request: PrimeRequest) -> Primed:
    return snapshot(workspace, caller, request)


def snapshot(workspace: Workspace, caller: Caller, request: PrimeRequest, without: Collection[str] = ()) -> Primed:
    """The ids in `without` leave gaps that nothing fills, or each resumed session would dig up older memories."""
    where = request.model_dump(include={"namespaces", "also_read", "all_namespaces"})
    scope = visible(workspace, caller, Filters(**where, include_captured=False, chunks=False))
    sections = _sections(scope, request)
    if len(scope.namespaces) > 1:
        sections = _without_copies(workspace, sections)
    most = injection.room_in(request.max_tokens) // injection.SHORTEST_ENTRY + 1
    memories = {heading: workspace.read(rows[:most]) for heading, rows in sections.items()}
    briefing = Briefing(workspace, scope, chain(*memories.values()), zone(request.timezone), request.project)
    # A resumed session has had the map.
    tokens = min(request.max_tokens // OVERVIEW_SHARE, OVERVIEW_TOKENS) if request.project and not without else 0
    everything = visible(workspace, caller, Filters(namespaces=scope.namespaces))
    lines = in_brief(workspace, everything, request.project or "", tokens) if tokens >= limits.LEAST_TOKENS else []
    left = request.max_tokens - ceil(sum(map(injection.size, lines), len(lines)) / limits.CHARACTERS_PER_TOKEN)
    qualified, page = sum(map(len, sections.values())), _Briefing(briefing, left)
    page.fill(memories)
    if page.covered.total() < qualified:
        page = _Briefing(briefing, left)
        page.fill(memories, spare=min(request.max_tokens // MORE_SHARE, MORE_TOKENS))
    notices = []
    if left_out := len(sections[PINNED]) - page.covered[PINNED]:
        notices.append(f"{left_out} pinned memories did not fit in {request.max_tokens} tokens. Unpin some.")
    items = []
    for heading, groups in page.groups.items():
        if new := [memory for group in groups if any(it.id not in without for it in group) for memory in group]:
            lines += [heading, *(page.lines[memory.id] for memory in new)]
            items += new
    if (omitted := qualified - page.covered.total()) and not without:
        rows = [int(row) for rows in sections.values() for row in rows[:COMPARED]]
        lines += _more(workspace, rows, page.lines, omitted, page.room)
    return Primed(text=injection.block(lines), items=items, omitted=omitted, notices=notices)


def _more(workspace: Workspace, rows: list[int], shown: Collection[str], omitted: int, room: int) -> list[str]:
    """A line with the tags and names that most of the other notes have, if there is room for one."""
    with workspace.database.reading() as db:
        others = {row: memory for row, memory in db.memories.stored(rows).items() if memory.id not in shown}
    counts, spellings = Counter[str](), dict[str, str]()
    for row, named in workspace.graph.entities_of(others).items():
        names = [it["name"] for it in named if it["type"] != "person" and it["name"] != others[row].project]
        own = {name.casefold(): name for name in (*others[row].tags, *names)}
        counts.update(own.keys())
        spellings = own | spellings
    subjects = [f"{injection.flat(spellings[key], 60)} ({count})" for key, count in counts.most_common(MORE_SUBJECTS)]
    start = f"{omitted:,} more did not fit. Search Clew for them"
    lines = (f"{start}; some are about {', '.join(subjects[:end])}." for end in range(len(subjects), 0, -1))
    return [line for line in (*lines, f"{start}.") if injection.size(line) < room][:1]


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


class _Briefing:
    """What fits the budget. A memory comes with its later notes or not at all, and each stands once."""

    def __init__(self, briefing: Briefing, tokens: int) -> None:
        self._briefing, self.room = briefing, injection.room_in(tokens)
        self.groups: dict[str, list[Group]] = {}
        self.lines: dict[str, str] = {}
        self.covered = Counter[str]()
        """For each section, how many of its memories are on the page, or are repeated by one that is."""

    def fill(self, sections: dict[str, list[StoredMemory]], spare: int = 0) -> None:
        """Pinned memories are shortened until all fit. The other sections take turns, and leave `spare` tokens."""
        self.groups = {heading: [] for heading in sections}
        width = self._width_for(self._briefing.arranged(sections[PINNED]))
        for memory in sections[PINNED]:
            self._add(PINNED, memory, width)
        queues = [[(heading, it) for it in memories] for heading, memories in sections.items() if heading != PINNED]
        for turn in zip_longest(*queues):
            for heading, memory in filter(None, turn):
                self._add(heading, memory, PRIMED_CHARACTERS, spare * limits.CHARACTERS_PER_TOKEN)

    def _width_for(self, pinned: list[StoredMemory]) -> int:
        lines = [self._briefing.line(memory, 2 * injection.ENTRY_CHARACTERS) for memory in pinned]
        free = self.room - len(PINNED) - 1 - len(pinned)
        widths = range(2 * injection.ENTRY_CHARACTERS, SHORTEST_PINNED, -10)
        # Two bytes more for each line, since the `…` that ends a shortened one takes three.
        fitting = (it for it in widths if sum(injection.size(line[:it]) + 2 for line in lines) <= free)
        return next(fitting, SHORTEST_PINNED)

    def _add(self, heading: str, memory: StoredMemory, width: int, spare: int = 0) -> None:
        group = self._briefing.group(memory)
        lines = {each.id: self._briefing.line(each, width) for each in group if each.id not in self.lines}
        ids = {each.id for each in group}
        beside = next((it for it in chain(*self.groups.values()) if any(each.id in ids for each in it)), None)
        opens_section = beside is None and not self.groups[heading]
        cost = sum(injection.size(line) + 1 for line in lines.values()) + (len(heading) + 1) * opens_section
        if cost and cost > self.room - spare:
            return
        self.room -= cost
        self.lines |= lines
        self.covered[heading] += 1
        if beside is None:
            self.groups[heading].append(group)
        else:
            beside += [each for each in group if each.id in lines]
