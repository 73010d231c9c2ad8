"""Noting what each operation did, reading those notes back, and summing up the agents' searches."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from typing import Any

import numpy as np
from pydantic import BaseModel

from clew.engine.registry import Call, operation
from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.index.catalog import Scope
from clew.model.access import EVERY_NAMESPACE, Caller
from clew.model.agents import HookRequest, PrimeRequest
from clew.model.base import Page
from clew.model.errors import ClewError, Forbidden
from clew.model.injection import flat
from clew.model.memories import (
    Dispute,
    Edit,
    Export,
    Forgotten,
    Import,
    MemoryDetails,
    NewMemory,
    Share,
    StoredMemory,
    Unshare,
)
from clew.model.moments import from_micros, now_micros, to_micros, zone
from clew.model.reviews import Confirm, Decide, DecideAndList, Review
from clew.model.search import Filters
from clew.model.service import Activity, Insights, ListActivity, Miss, Period, Recalled, Searcher, ShowInsights
from clew.store.activity import TICK_MICROS, ActivityEntry

UNNOTED = ("status", "doctor", "activity", "insights", "histories", "releases", "embed", "watched")
"""Watching a store is not using it, and would crowd out the entries that are being watched."""
QUERY_CHARACTERS = 300
SUBJECT_CHARACTERS = 100
RESULT_IDS = 10
STRENGTHS = ("strong", "medium", "weak")
SEARCHES = ("search", "answer", "hook")


def note(workspace: Workspace, call: Call) -> None:
    # An agent makes hundreds of tool calls, and few of them bring a note.
    idle = isinstance(call.request, HookRequest) and call.request.is_tool_call and not call.error
    if call.operation in UNNOTED or (idle and not call.response.items):
        return
    response = getattr(call.response, "response", call.response)  # a streamed answer ends with the whole of it
    shared = _original(workspace, response) if isinstance(call.request, Share) else None
    response = shared or (response.earlier if isinstance(response, Review) else response)
    returned = getattr(response, "results", None) or getattr(response, "items", None) or [response]
    memories = [item for item in returned if isinstance(item, StoredMemory)]
    forgotten = [response.id] if isinstance(response, Forgotten) and response.id else []
    strengths = {getattr(memory, "strength", None) for memory in memories}
    # A response's query has been redacted. A request's is redacted before it is cut, or half a secret would get by.
    query = getattr(response, "query", None) or workspace.redacted(getattr(call.request, "query", None) or "")
    asked = _asked_for(workspace, call)
    if isinstance(call.error, Forbidden):
        query = None  # a namespace's readers see the attempt, but no outsider may put words before them
    else:
        asked = set(filter(call.caller.can_read, asked))
    entry = ActivityEntry(
        user=call.caller.user,
        client=call.caller.client,
        operation=call.operation,
        namespaces=sorted(asked | {memory.namespace for memory in memories}),
        query=query[:QUERY_CHARACTERS] if query else None,
        took_ms=round(call.took_ms, 2),
        results=[memory.id for memory in memories[:RESULT_IDS]] or forgotten,
        strength=next((strength for strength in STRENGTHS if strength in strengths), None),
        error=None if call.error is None else getattr(call.error, "code", ClewError.code),
        change=None if call.error else _change(call.request),
    )
    workspace.activity.add(entry)


@operation("activity")
def activity(workspace: Workspace, caller: Caller, request: ListActivity) -> Page[Activity]:
    if request.namespace:
        caller.require_read(request.namespace)
    found = workspace.activity.newest(
        caller,
        request.limit + 1,
        before=int(request.cursor) if request.cursor else None,
        since=to_micros(request.since) if request.since else None,
        **request.model_dump(include={"namespace", "user", "client", "operation", "browsing"}),
    )
    page = found[: request.limit]
    with workspace.database.reading() as db:
        rows = db.memories.rows_by_id(entry.results[0] for _, entry in page if len(entry.results) == 1)
        readable = [it for it in db.memories.stored(rows.values()).values() if caller.can_read(it.namespace)]
    subjects: dict[tuple[str, ...], str] = {
        (memory.id,): flat(memory.title or memory.text, SUBJECT_CHARACTERS) for memory in readable
    }
    items = [
        Activity(
            at=from_micros(tick * TICK_MICROS),
            subject=subjects.get(tuple(entry.results)),
            **entry._replace(query=entry.query if _may_see_query(caller, entry) else None)._asdict(),
        )
        for tick, entry in page
    ]
    return Page[Activity](items=items, next=str(page[-1][0]) if len(found) > len(page) else None)


def _original(workspace: Workspace, copy: MemoryDetails | None) -> StoredMemory | None:
    """Sharing is logged as done to the original, which outlasts the copy."""
    with workspace.database.reading() as db:
        rows = db.memories.rows_by_id([copy.original] if copy and copy.original else [])
    return next(iter(workspace.read(rows.values())), None)


def _may_see_query(caller: Caller, entry: ActivityEntry) -> bool:
    """A query may be the start of someone's prompt to their agent, which they never shared with the namespace."""
    return caller.owner or entry.user == caller.user


def _change(request: BaseModel) -> str | None:
    match request:
        case Edit():
            return request.change
        case Share():
            return f"shared with {request.to}"
        case Unshare() if request.to:
            return f"unshared from {request.to}"
        case Decide():
            return f"decided: {request.decision}"
        case DecideAndList() if request.id:
            return f"decided: {request.decision or 'edit'}"
        case Confirm():
            return "confirmed"
        case Dispute() if request.clear:
            return "dispute withdrawn"
        case NewMemory() if request.supersedes:
            return "saved as a successor"
    return None


def _asked_for(workspace: Workspace, call: Call) -> set[str]:
    """Every namespace that a request names or may reach. Naming too many only hides the entry from more tokens."""
    request, caller = call.request, call.caller
    named = {getattr(request, field, None) for field in ("namespace", "to", "boost_namespace")}
    named |= {name for field in ("namespaces", "also_read") for name in getattr(request, field, None) or ()}
    named.add(getattr(call.response, "namespace", None))
    reach = {EVERY_NAMESPACE} if caller.owner else caller.read | caller.write
    if getattr(request, "all_namespaces", False) or (isinstance(request, Export) and request.namespaces is None):
        named |= reach
    elif isinstance(request, Import):
        # An item's namespace is unchecked text; one that may not be written was rejected, and touched nothing.
        wanted = {str(item.get("namespace") or workspace.namespace(request.namespace))[:128] for item in request.items}
        named |= {name for name in wanted if name.isprintable() and caller.can_write(name)}
    elif isinstance(request, Filters | PrimeRequest):
        named |= {workspace.namespace(None)} if request.namespaces is None else set()
    elif hasattr(request, "id"):
        # An id reaches any namespace, and only some responses say which it was.
        named |= set() if getattr(call.response, "namespace", None) else reach
    elif hasattr(request, "namespace"):
        named.add(workspace.namespace(request.namespace))
    return {name for name in named if name}


@operation("insights")
def insights(workspace: Workspace, caller: Caller, request: ShowInsights) -> Insights:
    where = Filters(namespaces=[request.namespace]) if request.namespace else Filters(all_namespaces=True)
    scope = visible(workspace, caller, where)
    starts = _period_starts(request)
    edges = [to_micros(start) for start in starts]
    logged = sorted(
        (tick * TICK_MICROS, entry)
        for name in SEARCHES
        for tick, entry in workspace.activity.newest(
            caller, since=edges[0], namespace=request.namespace, operation=name
        )
        # Most prompts need no memory, so a hook counts only when it injected results.
        if name != "hook" or entry.strength
    )
    timed = [(at, entry) for at, entry in logged if entry.client != "web"]
    entries = [entry for _, entry in timed]
    periods: list[list[ActivityEntry]] = [[] for _ in starts]
    for at, entry in timed:
        periods[bisect_right(edges, at) - 1].append(entry)
    own = [(at, entry) for at, entry in timed if _may_see_query(caller, entry)]
    missed = _missed(own)
    return Insights(
        **_figures(entries),
        **_recall(workspace, scope, entries, request.limit),
        step="hour" if request.days == 1 else "day",
        periods=[Period(start=start, **_figures(within)) for start, within in zip(starts, periods, strict=True)],
        clients=_searchers(entries, lambda entry: entry.client),
        users=_searchers(entries, lambda entry: entry.user),
        missed=missed[request.missed_from :][: request.limit],
        missed_queries=len(missed),
        wiped_misses=sum(_is_miss(entry) and not entry.query for _, entry in own),
        web_searches=len(logged) - len(timed),
    )


def _period_starts(request: ShowInsights) -> list[datetime]:
    now = from_micros(now_micros()).astimezone(zone(request.timezone))
    if request.days == 1:
        # In UTC, since the clock's own hours skip and repeat.
        hour = now.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        return [(hour - timedelta(hours=ago)).astimezone(now.tzinfo) for ago in reversed(range(24))]
    days = (now.date() - timedelta(days=ago) for ago in reversed(range(request.days)))
    return [datetime.combine(day, time(), now.tzinfo) for day in days]


def _is_miss(entry: ActivityEntry) -> bool:
    return entry.error is None and entry.operation != "hook" and entry.strength in (None, "weak")


def _figures(entries: list[ActivityEntry]) -> dict[str, Any]:
    times = [entry.took_ms for entry in entries if entry.error is None]
    median, p95 = np.percentile(times, (50, 95)).round(1).tolist() if times else (None, None)
    counts = {"searches": len(entries), "misses": sum(map(_is_miss, entries)), "errors": len(entries) - len(times)}
    return counts | {"median_ms": median, "p95_ms": p95}


def _searchers(entries: list[ActivityEntry], name_of: Callable[[ActivityEntry], str]) -> list[Searcher]:
    groups: dict[str, list[ActivityEntry]] = defaultdict(list)
    for entry in entries:
        groups[name_of(entry)].append(entry)
    found = [Searcher(name=name, **_figures(group)) for name, group in groups.items()]
    return sorted(found, key=lambda searcher: (-searcher.searches, searcher.name))


def _missed(timed: list[tuple[int, ActivityEntry]]) -> list[Miss]:
    misses = [(entry.query, at) for at, entry in timed if entry.query and _is_miss(entry)]
    counts, last = Counter(query for query, _ in misses), dict(misses)
    worst = sorted(counts, key=lambda query: (-counts[query], -last[query]))
    return [Miss(query=query, count=counts[query], last_at=from_micros(last[query])) for query in worst]


def _recall(workspace: Workspace, scope: Scope, entries: list[ActivityEntry], limit: int) -> dict[str, Any]:
    """Only what is in `scope` is named, since the log also holds ids that were forgotten or archived since."""
    by_id = Counter(found for entry in entries if not _is_miss(entry) for found in entry.results)
    counts = np.zeros(len(scope.mask), np.int64)
    with workspace.database.reading() as db:
        for found, row in db.memories.rows_by_id(by_id).items():
            if scope.allows(row):
                counts[row] = by_id[found]
    recalled = np.flatnonzero(counts)
    facts = scope.rows[~(scope.columns["chunk"][scope.rows] | scope.columns["commit"][scope.rows])]

    def counted(rows: Any) -> list[Recalled]:
        fields = workspace.fields(rows[:limit].tolist())
        return [Recalled(memory=StoredMemory(**memory), count=int(counts[row])) for row, memory in fields.items()]

    return {
        "most_recalled": counted(recalled[np.argsort(-counts[recalled], kind="stable")]),
        "least_recalled": counted(facts[np.lexsort((scope.columns["created_at"][facts], counts[facts]))]),
        "memories": len(facts),
        "unrecalled": int(np.count_nonzero(counts[facts] == 0)),
    }
