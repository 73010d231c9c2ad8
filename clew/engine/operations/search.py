"""Searching, with routing before it and an answer after it when they are asked for."""

from collections.abc import Iterator
from time import perf_counter

from clew.engine.answering import answer_events, with_chunks
from clew.engine.registry import operation
from clew.engine.retrieve import retrieve, setting
from clew.engine.routing import local_now, routed
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.answers import AnswerEvent
from clew.model.errors import InvalidInput
from clew.model.search import SearchRequest, SearchResponse


@operation("search", "read")
def search(workspace: Workspace, caller: Caller, request: SearchRequest) -> SearchResponse:
    """Find the memories and document chunks that best answer a query."""
    if not setting(workspace, request, "synthesize"):
        return _found(workspace, caller, request)
    *_, done = answer(workspace, caller, request)
    assert done.response
    return done.response


@operation("answer", "read")
def answer(workspace: Workspace, caller: Caller, request: SearchRequest) -> Iterator[AnswerEvent]:
    """Search, and stream a short answer with numbered citations."""
    # No generator itself, so that a refusal is raised before the stream begins.
    if request.synthesize is False:
        raise InvalidInput("synthesize: an answer is always synthesized. Leave it out, or search instead.")
    request, notices = with_chunks(request)
    found = _found(workspace, caller, request)
    found.notices += notices
    rerank = setting(workspace, request, "rerank") and request.mode != "keyword"
    return answer_events(workspace, found, local_now(request).date(), rerank=rerank)


def _found(workspace: Workspace, caller: Caller, request: SearchRequest) -> SearchResponse:
    if not setting(workspace, request, "route"):
        return retrieve(workspace, caller, request)
    started = perf_counter()
    found = routed(workspace, caller, request)
    found.took_ms = round((perf_counter() - started) * 1000, 2)
    return found
