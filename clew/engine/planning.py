"""A search request to its plan. This is the one place that fills in defaults, checks access and redacts the query."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.graph import links
from clew.graph.linking.names import LONGEST_NAME
from clew.index.catalog import Scope
from clew.model.access import Caller
from clew.model.moments import zone
from clew.model.search import Defaults, SearchRequest
from clew.retrieval.plan import Plan
from clew.router.question import Decision, Question, bare

FEW_WORDS = 3
RESULTS_FOR_MODEL = 20
"""A model can cite only results, and the note that it needs is often just past the first page."""


def planned(workspace: Workspace, caller: Caller, request: SearchRequest) -> Plan:
    options = _options(workspace, request)
    filters = request.model_copy(update={"chunks": options.pop("chunks") or options["synthesize"]})
    if request.mode == "keyword" or workspace.reranker is None:
        options["rerank"] = bool(request.rerank)
    if options["synthesize"] and workspace.settings.llm.model and not _is_limited(workspace, request):
        options["limit"] = RESULTS_FOR_MODEL
    hops = request.hops or 1
    options["graph"] = options["graph"] or hops > 1
    hub, notices = request.boost_namespace, []
    if hub and not caller.can_read(hub):
        notices.append(f"This token may not read {hub!r}, so that namespace was skipped.")
    if options["synthesize"] and request.chunks is False:
        notices.append("An answer draws on documents too, so chunks were searched.")
    scope = visible(workspace, caller, filters, also=hub)
    now = (request.now or datetime.now(UTC)).astimezone(zone(request.timezone))
    hybrid = request.mode == "hybrid"
    relations = request.graph is not False and (options["graph"] or hybrid)
    query = workspace.redacted(request.query)
    names = hybrid or options["graph"] or options["route"] or _may_be_a_name(workspace, query, scope)
    plan = Plan(
        question=_read(workspace, query, scope, now if hybrid else None, names, relations),
        scope=scope,
        now=now,
        mode=request.mode,
        hops=hops,
        relations=relations,
        explain=request.explain,
        max_tokens=request.max_tokens,
        min_relevance=request.min_relevance or 0.0,
        boost_namespace=hub,
        boost_project=request.boost_project,
        notices=tuple(notices),
        **options,
    )
    others = dict.fromkeys(workspace.redacted(it) for it in request.queries or ())
    rephrasings = tuple(question_of(workspace, plan, it) for it in others if it != query)
    return replace(plan, question=replace(plan.question, rephrasings=rephrasings)) if rephrasings else plan


def question_of(workspace: Workspace, plan: Plan, query: str) -> Question:
    """Another query for the same plan. It must be redacted already."""
    question = _read(workspace, query, plan.scope, plan.now if plan.mode == "hybrid" else None, True, plan.relations)
    return replace(question, reader=plan.question.reader)


def steered(workspace: Workspace, plan: Plan, question: Question, decision: Decision) -> Question:
    """With a router's hints, whose names are looked up within the plan's scope."""
    return replace(
        question,
        hinted=tuple(named for name in decision.entities for named in question_of(workspace, plan, name).names),
        kinds=decision.kinds,
        rephrasings=tuple(replace(question_of(workspace, plan, it), kinds=decision.kinds) for it in decision.queries),
        told=decision,
    )


def _read(
    workspace: Workspace, query: str, scope: Scope, now: datetime | None, names: bool, relations: bool
) -> Question:
    @cache
    def find_names(text: str) -> list[links.Named]:
        return links.named(workspace.graph, text, scope.namespaces, scope.mask) if names else []

    return Question(query, now, find_names, tuple(workspace.graph.verbs) if relations else ())


def _may_be_a_name(workspace: Workspace, query: str, scope: Scope) -> bool:
    """A search by one leg needs a name only if it is the whole query, and this is far quicker than finding them all."""
    name = bare(query)
    if len(name.split()) <= FEW_WORDS:
        return True
    with workspace.database.reading() as db:
        return len(name) <= LONGEST_NAME and any(workspace.graph.entity_named(db, it, name) for it in scope.namespaces)


def _is_limited(workspace: Workspace, request: SearchRequest) -> bool:
    asked = request.limit or (request.defaults and request.defaults.limit)
    return bool(asked) or "limit" in workspace.settings.search.model_fields_set


def _options(workspace: Workspace, request: SearchRequest) -> dict[str, Any]:
    """For each `search.*` setting: what the caller asked for; else the client's own setting; else the server's."""
    sources = (request, request.defaults, workspace.settings.search)
    return {
        name: next(value for source in sources if (value := getattr(source, name, None)) is not None)
        for name in Defaults.model_fields
    }
