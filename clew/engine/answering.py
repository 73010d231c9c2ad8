"""A search's results to the events of its answer."""

from collections.abc import Iterator
from contextlib import closing
from time import perf_counter

from clew.engine.routing import local_now
from clew.engine.workspace import Workspace
from clew.model.answers import AnswerEvent
from clew.model.search import SearchRequest, SearchResponse
from clew.router.synthesis import synthesize


def with_chunks(request: SearchRequest) -> tuple[SearchRequest, list[str]]:
    """The request with chunks on, and a notice if that goes against it."""
    notices = ["An answer draws on documents too, so chunks were searched."] if request.chunks is False else []
    return request.model_copy(update={"chunks": True}), notices


def answer_events(workspace: Workspace, request: SearchRequest, found: SearchResponse) -> Iterator[AnswerEvent]:
    started = perf_counter()
    yield AnswerEvent(event="results", response=found)

    def clean(text: str) -> str:
        return workspace.redactor.redact(text)[0]

    today = local_now(request).date()
    with closing(synthesize(workspace.settings.llm, found.query, found.results, today, clean)) as writing:
        try:
            while True:
                yield AnswerEvent(event="delta", text=next(writing))
        except StopIteration as end:
            answer, notices = end.value
    took_ms = round(found.took_ms + (perf_counter() - started) * 1000, 2)
    done = found.model_copy(update={"answer": answer, "notices": found.notices + notices, "took_ms": took_ms})
    yield AnswerEvent(event="done", response=done)
