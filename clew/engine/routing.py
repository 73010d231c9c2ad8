"""A routed search: decide what the query wants, then fill in only what the caller left unset."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from time import perf_counter
from typing import Any

from clew.engine.retrieve import retrieve, setting
from clew.engine.scope import visible
from clew.engine.timeline import Timeline
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.errors import Unavailable
from clew.model.moments import zone
from clew.model.search import Route, SearchRequest, SearchResponse, Stage
from clew.retrieval.catalog import Scope
from clew.retrieval.plan import Steer
from clew.router import rules
from clew.router.classifier import classify
from clew.router.decision import Decision


def local_now(request: SearchRequest) -> datetime:
    return (request.now or datetime.now(UTC)).astimezone(zone(request.timezone))


def routed(workspace: Workspace, caller: Caller, request: SearchRequest) -> SearchResponse:
    started = perf_counter()
    # Before any model is paid to read a request that will be refused.
    scope = visible(workspace, caller, request, also=request.boost_namespace)
    request = request.model_copy(update={"query": workspace.redactor.redact(request.query)[0]})
    now = local_now(request)
    decision, notices = _decide(workspace, request, scope, now)
    stage = Stage(name="route", took_ms=round((perf_counter() - started) * 1000, 2))

    chosen: dict[str, Any] = {}
    if request.graph is None and decision.graph is not None:
        chosen["graph"] = decision.graph
    if request.limit is None and decision.limit and decision.limit > setting(workspace, request, "limit"):
        chosen["limit"] = decision.limit
    request = request.model_copy(update=chosen)
    steer = Steer(decision.kinds if request.kinds is None else (), decision.entities, decision.queries)
    chosen |= {name: list(hints) for name in ("kinds", "entities", "queries") if (hints := getattr(steer, name))}

    time = None
    if decision.time and not (request.since or request.until or request.as_of):
        found, time, bounds = Timeline(workspace, caller, request, steer, now).search(decision.time)
        chosen |= bounds
    else:
        found = retrieve(workspace, caller, request, steer)
    found.route = Route(intent=decision.intent, by=decision.by, set=chosen, time=time)
    found.notices[:0] = notices
    if found.explain:
        found.explain.stages.insert(0, stage)
    return found


def _decide(workspace: Workspace, request: SearchRequest, scope: Scope, now: datetime) -> tuple[Decision, list[str]]:
    by_rules = rules.decide(request.query, now, partial(_names, workspace, scope))
    if request.route_by == "rules" or not workspace.settings.llm.model:
        return by_rules, []
    try:
        decision = classify(workspace.settings.llm, request.query, now.date(), zone(request.timezone))
    except Unavailable as failure:
        return by_rules, [f"{failure} Rules routed the query instead."]
    # Models slip at calendar arithmetic, so a date that the rules can read is taken from them.
    by_calendar = by_rules.time and by_rules.time.span and not by_rules.time.event
    if decision.time and by_rules.time and by_calendar:
        return replace(decision, time=replace(by_rules.time, sense=decision.time.sense)), []
    if decision.intent == "temporal" and not decision.time:
        return replace(decision, time=by_rules.time), []
    return decision, []


def _names(workspace: Workspace, scope: Scope, text: str) -> list[rules.Name]:
    return [
        rules.Name(named.span, named.entity.type)
        for named in workspace.graph.named(text, scope.namespaces)
        if any(scope.allows(row) for row, _ in named.rows)
    ]
