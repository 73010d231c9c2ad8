"""A search's results to the events of its answer."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC
from functools import cache, partial
from time import perf_counter

from clew.answers.quoting.passages import Stretch
from clew.answers.quoting.writing import Means
from clew.answers.synthesis import Inquiry, synthesize
from clew.encoders.cross_encoders import Reranker
from clew.encoders.embedder import LocalEmbedder
from clew.engine.retrieve import NOTHING_GOOD
from clew.engine.saving import Cleaner
from clew.engine.workspace import Workspace
from clew.index.vectors.embeddings import Embeddings
from clew.model.access import Caller
from clew.model.memories import StoredMemory
from clew.model.search import AnswerEvent, Hit, SearchResponse
from clew.retrieval.plan import Plan

STRETCH_CHUNKS = 24
TRY_A_MODEL = (
    "A language model answers far more questions than quoting does. To use your coding agent as one, run "
    "`clew config set llm.model agent:claude-code` (or agent:codex). Each answer then spends some of your quota."
)


def answer_events(workspace: Workspace, caller: Caller, found: SearchResponse, plan: Plan) -> Iterator[AnswerEvent]:
    started, settings = perf_counter(), workspace.settings
    # The answer says for itself how sure it is, and may well be among weak results.
    found = found.model_copy(update={"notices": [notice for notice in found.notices if notice != NOTHING_GOOD]})
    yield AnswerEvent(event="results", response=found)
    asked = Inquiry(
        plan.question,
        [_with_details(workspace, hit) if hit.has_details else hit for hit in found.results],
        plan.now,
        plan.now.tzinfo or UTC,
        declared=[relation for relation in found.relations if relation.declared],
        intent=found.route.intent if found.route else "entity" if found.entity else None,
        when=found.route.time.phrase if found.route and found.route.time else "",
    )
    means = partial(_means, workspace, plan, found.results)
    with closing(synthesize(settings.llm, asked, Cleaner(workspace), means)) as writing:
        try:
            while True:
                yield AnswerEvent(event="delta", text=next(writing))
        except StopIteration as end:
            answer, notices = end.value
    if answer.citations and not answer.found and not settings.llm.model:
        notices += _advice(workspace, caller)
    took_ms = round(found.took_ms + (perf_counter() - started) * 1000, 2)
    done = found.model_copy(update={"answer": answer, "notices": found.notices + notices, "took_ms": took_ms})
    yield AnswerEvent(event="done", response=done)


def _advice(workspace: Workspace, caller: Caller) -> list[str]:
    """Once for a store, to someone who can change its settings. An agent is such a model itself."""
    if not caller.owner or caller.client in ("mcp", "hook"):
        return []
    try:
        (workspace.home / "advised-a-model").touch(exist_ok=False)
    except OSError:  # It has been said, or it would be said every time.
        return []
    return [TRY_A_MODEL]


def _means(workspace: Workspace, plan: Plan, hits: list[Hit]) -> Means:
    judge: Reranker | None = None
    # If the cross-encoder could not be loaded, the search has said so.
    if plan.rerank and plan.mode != "keyword" and workspace.reranker and workspace.reranker.state == "ready":
        judge = workspace.reranker.get()
    if judge and not judge.literacy.understands(plan.question.text):
        judge = None
    embedder = workspace.local_embedder() if judge else None
    likeness = partial(_likeness, embedder, workspace.vectors.embeddings) if embedder and workspace.vectors else None
    with workspace.database.reading() as db:
        rows = db.memories.rows_by_id(later.id for hit in hits for later in hit.later)
    later = workspace.read(rows.values(), details=True)
    stretch = cache(partial(_stretch, workspace, plan))
    return Means(plan.now.tzinfo or UTC, judge, likeness, later, lambda chunk: stretch(chunk.id))


def _likeness(embedder: LocalEmbedder, embeddings: Embeddings, query: str, text: str) -> float:
    return float(embeddings.closeness(embedder.embed_passages([text]) @ embedder.embed_query(query))[0])


def _stretch(workspace: Workspace, plan: Plan, id: str) -> Stretch:
    """A chunk with those before and after it, within the caller's filters."""
    before, after = workspace.catalog.adjacent()
    with workspace.database.reading() as db:
        chunk = db.memories.by_id(id)
        if chunk is None or chunk.row >= len(before):
            return []
        rows = [chunk.row]
        for _ in range(STRETCH_CHUNKS):
            rows = [*filter(None, [int(before[rows[0]])]), *rows, *filter(None, [int(after[rows[-1]])])]
        shown = db.memories.stored([row for row in rows if row == chunk.row or plan.scope.allows(row)])
        fields = db.memories.fields_of(shown.values(), False)
    chunks = [StoredMemory(**fields[row]) if row in fields else None for row in rows]
    return [*[None] * bool(before[rows[0]]), *chunks, *[None] * bool(after[rows[-1]])]


def _with_details(workspace: Workspace, hit: Hit) -> Hit:
    """Results leave `details` out, but the answer may be in them."""
    with workspace.database.reading() as db:
        memory = db.memories.by_id(hit.id)
    return hit.model_copy(update={"details": memory.details}) if memory else hit
