"""What a hook adds to an agent's context. The hook keeps its session's state, so nothing here depends on the past."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, count

from clew.engine.actions import cues, files_in
from clew.engine.briefing import Briefing, once_each
from clew.engine.operations.context import snapshot
from clew.engine.planning import planned
from clew.engine.prompts import query_of
from clew.engine.registry import operation
from clew.engine.scope import visible
from clew.engine.usefulness import CANDIDATES, MOST_MEMORIES, useful
from clew.engine.workspace import Workspace
from clew.model import injection, limits
from clew.model.access import Caller
from clew.model.agents import HookRequest, Injection, PrimeRequest
from clew.model.memories import StoredMemory
from clew.model.moments import zone
from clew.model.search import Filters, SearchRequest

CUED_CHARACTERS, SUBJECT_CHARACTERS = 480, 200


@operation("hook")
def hook(workspace: Workspace, caller: Caller, request: HookRequest) -> Injection:
    namespaces = [workspace.readable(caller, request.namespace), *filter(caller.can_read, request.also_read)]
    notices = [f"also_read: this token may not read {it!r}." for it in request.also_read if it not in namespaces]
    if request.is_tool_call:
        notices += workspace.graph.notices
        return _before_tool(workspace, caller, request, namespaces).model_copy(update={"notices": notices})
    if request.prompt is None:
        asked = PrimeRequest(namespaces=namespaces, **request.model_dump(include={"project", "session", "timezone"}))
        primed = snapshot(workspace, caller, asked, without=set(request.injected))
        return Injection(text=primed.text, items=[*primed.items], notices=notices + primed.notices)

    # Redacted before it is cut, since half of a secret would no longer be recognised.
    query = query_of(workspace.redacted(request.prompt))
    if query is None:
        return Injection(text="", items=[], notices=notices)
    search = search_for(query, namespaces, request)
    plan = planned(workspace, caller, search)
    hits, said = useful(workspace, plan, search)
    briefing = Briefing(workspace, plan.scope, hits, zone(request.timezone), request.project)
    new = briefing.arranged(hits, without=request.injected)
    lines = map(briefing.line, new)
    return Injection(text=injection.block(lines), items=[*new], query=query if new else None, notices=notices + said)


def _before_tool(workspace: Workspace, caller: Caller, request: HookRequest, namespaces: list[str]) -> Injection:
    scope = visible(workspace, caller, Filters(namespaces=namespaces, include_captured=False, chunks=False))
    command = request.command or ""
    files = files_in(command)[: limits.HOOK_FILES] if request.files is None else request.files
    # Only the nearest few of each ever come, or every edit of a file would dig up more.
    places: dict[str, Iterator[int]] = defaultdict(count)
    found = cues(workspace, scope, request.project, files, command)
    by_row = {it.row: it for it in found if next(places[it.subject]) < 2 * MOST_MEMORIES}
    notes = {row: StoredMemory(**fields) for row, fields in workspace.fields(by_row).items()}
    cue_of = {note.id: by_row[row] for row, note in notes.items()}
    briefing = Briefing(workspace, scope, notes.values(), zone(request.timezone), request.project)
    sections: dict[str, list[StoredMemory]] = defaultdict(list)
    given, room = set(request.injected), MOST_MEMORIES
    for note in once_each(list(notes.values()), namespaces):
        if room > 0 and (new := [it for it in briefing.arranged([note], without=given) if it.id not in given]):
            sections[cue_of[note.id].subject] += new
            given |= {it.id for it in new}
            room -= len(new)
    lines = []
    for subject, new in sections.items():
        lines.append(f"About {injection.flat(subject, SUBJECT_CHARACTERS)}:")
        lines += [briefing.line(it, CUED_CHARACTERS, cue_of[it.id].written if it.id in cue_of else None) for it in new]
    query = workspace.redacted(", ".join(sections))
    return Injection(text=injection.block(lines), items=[*chain(*sections.values())], query=query or None)


def search_for(query: str, namespaces: list[str], request: HookRequest) -> SearchRequest:
    return SearchRequest(
        query=query,
        namespaces=namespaces,
        boost_project=request.project,
        include_captured=False,
        code=False,
        limit=CANDIDATES,
        graph=True,
        route_by=request.route_by,
        timezone=request.timezone,
    )
