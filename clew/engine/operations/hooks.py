"""What a hook adds to an agent's context. The hook keeps its session's state, so nothing here depends on the past."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, count
from typing import TypeVar

import numpy as np

from clew.engine.actions import cues, files_in
from clew.engine.briefing import Briefing
from clew.engine.operations.context import snapshot
from clew.engine.planning import planned
from clew.engine.prompts import belongs_elsewhere, query_of, telling_words
from clew.engine.registry import operation
from clew.engine.routing import routed
from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.ingest.languages import language_of
from clew.model import injection, limits
from clew.model.access import Caller
from clew.model.agents import HookRequest, Injection, PrimeRequest
from clew.model.memories import StoredMemory
from clew.model.moments import zone
from clew.model.search import Filters, Hit, SearchRequest
from clew.router.question import Question
from clew.router.reading import LIKELY

RELEVANT = 0.45
"""The relevance that the best memory must reach for a prompt to get any."""
RELEVANT_IF_SHORT = 0.7
"""A few words resemble some memory by chance, and mostly refer to what is on the screen."""
SHORT_WORDS, FULL_WORDS = 3, 8
"""Between these numbers of telling words, the threshold falls from the one to the other."""
SHARE_OF_BEST = 0.5
"""How much of the best memory's relevance the others need."""
MOST_MEMORIES = 3
CANDIDATES = 10
CUED_CHARACTERS, SUBJECT_CHARACTERS = 480, 200
Memory = TypeVar("Memory", bound=StoredMemory)


@operation("hook")
def hook(workspace: Workspace, caller: Caller, request: HookRequest) -> Injection:
    namespaces = [workspace.namespace(request.namespace)]
    caller.require_read(namespaces[0])
    namespaces += filter(caller.can_read, request.also_read)
    notices = [f"also_read: this token may not read {it!r}." for it in request.also_read if it not in namespaces]
    if request.is_tool_call:
        return _before_tool(workspace, caller, request, namespaces).model_copy(update={"notices": notices})
    if request.prompt is None:
        asked = PrimeRequest(namespaces=namespaces, **request.model_dump(include={"project", "session", "timezone"}))
        primed = snapshot(workspace, caller, asked, without=set(request.injected))
        return Injection(text=primed.text, items=[*primed.items], notices=notices + primed.notices)

    # Redacted before it is cut, since half of a secret would no longer be recognised.
    query = query_of(workspace.redactor.redact(request.prompt)[0])
    if query is None:
        return Injection(text="", items=[], notices=notices)
    search = search_for(query, namespaces, request)
    plan = planned(workspace, caller, search)
    found = routed(workspace, plan, search)
    hits = [hit for hit in found.results if not belongs_elsewhere(hit, request.project, query)]
    hits = relevant(_once_each(hits, namespaces), plan.question)
    briefing = Briefing(workspace, plan.scope, hits, zone(request.timezone), request.project)
    new = briefing.arranged(hits, without=request.injected)
    lines = map(briefing.line, new)
    return Injection(
        text=injection.block(lines), items=[*new], query=query if new else None, notices=notices + found.notices
    )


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
    for note in _once_each(list(notes.values()), namespaces):
        if room > 0 and (new := [it for it in briefing.arranged([note], without=given) if it.id not in given]):
            sections[cue_of[note.id].subject] += new
            given |= {it.id for it in new}
            room -= len(new)
    lines = []
    for subject, new in sections.items():
        lines.append(f"About {injection.flat(subject, SUBJECT_CHARACTERS)}:")
        lines += [briefing.line(it, CUED_CHARACTERS, cue_of[it.id].written if it.id in cue_of else None) for it in new]
    query = workspace.redactor.redact(", ".join(sections))[0]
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


def relevant(hits: list[Hit], question: Question) -> list[Hit]:
    hits = [hit for hit in hits if not hit.superseded_by]  # a question about the past brings them in
    # Among thousands of commits, one resembles any chore: "sort the imports", "fix the typo".
    if question.wants["commits"] < LIKELY:
        hits = [hit for hit in hits if not (hit.source == "git" and "commit" in hit.metadata)]
    # Source files that were ingested as plain text do not say that they are code.
    hits = [hit for hit in hits if not (hit.type == "chunk" and language_of(hit.document or ""))]
    best = max((hit.relevance for hit in hits), default=0.0)
    if best < np.interp(len(telling_words(question.text)), (SHORT_WORDS, FULL_WORDS), (RELEVANT_IF_SHORT, RELEVANT)):
        return []
    return [hit for hit in hits if hit.relevance >= SHARE_OF_BEST * best][:MOST_MEMORIES]


def _once_each(hits: list[Memory], namespaces: list[str]) -> list[Memory]:
    """Of a shared memory and its copy, the one in the first namespace, in the place of the better."""
    best: dict[object, Memory] = {}
    for hit in hits:
        key = (hit.title, hit.text) if hit.shared else hit.id
        best[key] = min(best.get(key, hit), hit, key=lambda it: namespaces.index(it.namespace))
    return list(best.values())
