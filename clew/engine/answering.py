"""A search's results to the events of its answer."""

from collections.abc import Iterator
from contextlib import closing
from datetime import date
from time import perf_counter

from clew.engine.saving import Cleaner
from clew.engine.workspace import Workspace
from clew.llm.sources import Judge
from clew.llm.synthesis import synthesize
from clew.model.answers import AnswerEvent
from clew.model.search import Hit, SearchResponse


def answer_events(workspace: Workspace, found: SearchResponse, today: date, *, rerank: bool) -> Iterator[AnswerEvent]:
    started = perf_counter()
    yield AnswerEvent(event="results", response=found)
    hits = [_with_details(workspace, hit) if hit.has_details else hit for hit in found.results]
    judge = _judge(workspace) if rerank else None
    with closing(synthesize(workspace.settings.llm, found.query, hits, today, Cleaner(workspace), judge)) as writing:
        try:
            while True:
                yield AnswerEvent(event="delta", text=next(writing))
        except StopIteration as end:
            answer, notices = end.value
    took_ms = round(found.took_ms + (perf_counter() - started) * 1000, 2)
    done = found.model_copy(update={"answer": answer, "notices": found.notices + notices, "took_ms": took_ms})
    yield AnswerEvent(event="done", response=done)


def _judge(workspace: Workspace) -> Judge | None:
    """If the cross-encoder could not be loaded, the search has said so."""
    if not workspace.reranker or workspace.reranker.state != "ready":
        return None
    model = workspace.reranker.get()
    return lambda query, sentences: model.logits(query, sentences).tolist()


def _with_details(workspace: Workspace, hit: Hit) -> Hit:
    """Results leave `details` out, but the answer may be in them."""
    with workspace.database.reading() as db:
        memory = db.memories.by_id(hit.id)
    return hit.model_copy(update={"details": memory.details}) if memory else hit
