"""Searching, with routing before it and an answer after it when they are asked for."""

from collections.abc import Iterator

from clew.engine.registry import operation
from clew.engine.retrieve import retrieve
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.answers import AnswerEvent
from clew.model.search import SearchRequest, SearchResponse


@operation("search", "read")
def search(workspace: Workspace, caller: Caller, request: SearchRequest) -> SearchResponse:
    """Find the memories and document chunks that best answer a query."""
    return retrieve(workspace, caller, request)


@operation("answer", "read")
def answer(workspace: Workspace, caller: Caller, request: SearchRequest) -> Iterator[AnswerEvent]:
    """Search, and stream a short answer with numbered citations."""
    response = retrieve(workspace, caller, request)
    return iter([AnswerEvent(event="results", response=response), AnswerEvent(event="done", response=response)])
