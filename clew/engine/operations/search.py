"""Searching, with routing before it and an answer after it when they are asked for."""

from collections.abc import Iterator

from clew.answers.listed import listed_events
from clew.engine.answering import answer_events
from clew.engine.listing import advice
from clew.engine.planning import planned
from clew.engine.registry import operation
from clew.engine.retrieve import retrieve
from clew.engine.routing import routed
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.errors import InvalidInput
from clew.model.search import AnswerEvent, SearchRequest, SearchResponse
from clew.retrieval.explain import with_reasons
from clew.retrieval.plan import Plan


@operation("search")
def search(workspace: Workspace, caller: Caller, request: SearchRequest) -> SearchResponse:
    plan = planned(workspace, caller, request)
    if not plan.synthesize:
        return _found(workspace, plan, request)
    *_, done = _answered(workspace, caller, plan, request)
    assert done.response
    return done.response


@operation("answer")
def answer(workspace: Workspace, caller: Caller, request: SearchRequest) -> Iterator[AnswerEvent]:
    # No generator itself, so that a refusal is raised before the stream begins.
    if request.synthesize is False:
        raise InvalidInput("synthesize: an answer is always synthesized. Leave it out, or search instead.")
    request = request.model_copy(update={"synthesize": True})
    return _answered(workspace, caller, planned(workspace, caller, request), request)


def _answered(workspace: Workspace, caller: Caller, plan: Plan, request: SearchRequest) -> Iterator[AnswerEvent]:
    found = _found(workspace, plan, request)
    return listed_events(found, found.listing) if found.listing else answer_events(workspace, caller, found, plan)


def _found(workspace: Workspace, plan: Plan, request: SearchRequest) -> SearchResponse:
    found = routed(workspace, plan, request) if plan.route else retrieve(workspace, plan)
    if not plan.route and request.route is None and (advised := advice(workspace, plan)):
        found.notices, found.listable = [*found.notices, advised], True
    if not found.explain:
        return found
    with workspace.database.reading() as db:
        rows = db.memories.rows_by_id(via.seed for hit in found.results for via in hit.via)
        seeds = db.memories.stored(rows.values()).values()
    return with_reasons(found, found.explain, {seed.id: seed.text for seed in seeds})
