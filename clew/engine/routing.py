"""A routed search: decide what the query wants, then fill in only what the caller left unset."""

from dataclasses import replace
from time import perf_counter
from typing import Any

from clew.engine.listing import listing_for
from clew.engine.planning import steered
from clew.engine.retrieve import NOTHING_GOOD, retrieve
from clew.engine.timeline import Timeline
from clew.engine.workspace import Workspace
from clew.model.errors import Unavailable
from clew.model.moments import zone
from clew.model.search import Route, SearchRequest, SearchResponse, Stage
from clew.retrieval.plan import Plan
from clew.router import examples, rules
from clew.router.classifier import classify
from clew.router.question import Decision
from clew.router.reading import Reader

STILL_LEARNING = "Clew is still embedding the router's examples, so this query was routed by its words alone."


def routed(workspace: Workspace, plan: Plan, request: SearchRequest, lists: bool = True) -> SearchResponse:
    """`request` only tells what the caller left unset."""
    started = perf_counter()
    embedder = None if plan.mode == "keyword" else workspace.local_embedder()
    learning = embedder is not None and workspace.warming and not examples.is_fitted(embedder)
    plan = replace(plan, question=replace(plan.question, reader=Reader(None if learning else embedder)))
    decision, notices = _decide(workspace, plan, request)
    notices += [STILL_LEARNING] if learning and decision.by == "rules" else []
    stage = Stage(name="route", took_ms=round((perf_counter() - started) * 1000, 2))

    chosen: dict[str, Any] = {}
    if request.hops is None and request.graph is not False and decision.hops > 1:
        chosen["hops"] = decision.hops
    if request.graph is None and plan.hops == 1 and decision.graph is not None:
        chosen["graph"] = decision.graph
    if request.limit is None and decision.limit and decision.limit > plan.limit:
        chosen["limit"] = decision.limit
    if request.kinds is not None:
        decision = replace(decision, kinds=())
    if request.queries:
        decision = replace(decision, queries=tuple(it.text for it in plan.question.rephrasings))
    plan = replace(plan, question=steered(workspace, plan, plan.question, decision), **chosen)
    hints = ("kinds", "entities") if request.queries else ("kinds", "entities", "queries")
    chosen |= {name: list(values) for name in hints if (values := getattr(decision, name))}

    listing, said = listing_for(workspace, plan) if lists else (None, [])
    notices += said
    if listing and listing.items:
        # The results now only stand beside the answer, and are not worth the wait for the slow stages.
        if request.rerank is None and plan.rerank:
            plan, chosen["rerank"] = replace(plan, rerank=False), False
        if request.graph is None and request.hops is None and plan.graph:
            plan, chosen["graph"] = replace(plan, graph=False, hops=1), False
            chosen.pop("hops", None)

    time = None
    if decision.time and not (request.since or request.until or request.as_of):
        found, time, filters = Timeline(workspace, plan, decision).search(decision.time)
        chosen |= {name: value for name, value in filters.items() if not getattr(request, name)}
    else:
        found = retrieve(workspace, plan)
    found.listing = listing
    found.notices = [notice for notice in found.notices if not listing or notice != NOTHING_GOOD]
    found.route = Route(intent=decision.intent, by=decision.by, set=chosen, time=time)
    found.notices[:0] = notices
    found.took_ms = round((perf_counter() - started) * 1000, 2)
    if found.explain:
        found.explain.stages.insert(0, stage)
    return found


def _decide(workspace: Workspace, plan: Plan, request: SearchRequest) -> tuple[Decision, list[str]]:
    by_rules = rules.decide(plan.question, plan.now)
    if request.route_by == "rules" or not workspace.settings.llm.model:
        return by_rules, []
    try:
        decision = classify(workspace.settings.llm, plan.question.text, plan.now.date(), zone(request.timezone))
    except Unavailable as failure:
        return by_rules, [f"{failure} Rules routed the query instead."]
    # Models slip at calendar arithmetic, so a date that the rules can read is taken from them.
    by_calendar = by_rules.time and by_rules.time.span and not by_rules.time.event
    if decision.time and by_rules.time and by_calendar:
        return replace(decision, time=replace(by_rules.time, sense=decision.time.sense)), []
    if decision.intent == "temporal" and not decision.time:
        return replace(decision, time=by_rules.time), []
    return decision, []
