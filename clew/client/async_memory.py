"""The Python API for asyncio. Do not edit: `python -m tests.support.async_memory` generates it."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from typing import Any, Literal, Unpack

from clew.client import arguments
from clew.client.async_base import AsyncBase, in_threads
from clew.client.local import START_SECONDS
from clew.client.memory import AnyPath, open
from clew.client.report import Progress
from clew.client.transport import Json
from clew.model import entities as graph
from clew.model import memories, service
from clew.model.agents import Context, Pod, Primed
from clew.model.answers import AnswerEvent
from clew.model.base import Page
from clew.model.documents import Document, DocumentFormat, SavedDocument, WholeDocument
from clew.model.evaluation import Evaluation
from clew.model.insights import Insights
from clew.model.redaction import Redacted
from clew.model.repositories import Repository, SyncReport
from clew.model.reviews import Queued, Review, Reviews
from clew.model.search import SearchResponse


def open_async(
    path: AnyPath | None = None,
    *,
    embedded: bool = False,
    settings: dict[str, Any] | None = None,
    url: str | None = None,
    token: str | None = None,
    timeout: float | None = None,
    start: bool = True,
    start_timeout: float = START_SECONDS,
) -> "AsyncMemory":
    """As `clew.open`. Nothing is sent until the first call, but an embedded store is opened here and now."""
    return AsyncMemory(
        open(
            path,
            embedded=embedded,
            settings=settings,
            url=url,
            token=token,
            timeout=timeout,
            start=start,
            start_timeout=start_timeout,
        )
    )


class AsyncMemory(AsyncBase):
    """A store, with the methods of `Memory`, for one event loop."""

    async def call(self, operation: str, /, **fields: Any) -> Json:
        """Any operation by name, with its response as plain JSON."""
        return await self._call(operation, fields)

    async def remember(self, text: str, **fields: Unpack[arguments.RememberFields]) -> memories.Saved:
        """Save a memory. It belongs to the current project unless `project` is given, or is None."""
        return await self._typed(memories.Saved, "remember", text=text, **fields)

    async def remember_many(self, items: Iterable[str | Mapping[str, Any]]) -> memories.BatchSaved:
        """Save up to 1,000 memories, all or none. Each is a text, or the arguments of `remember`."""
        batch = [{"text": item} if isinstance(item, str) else dict(item) for item in items]
        return await self._typed(memories.BatchSaved, "remember_many", items=batch)

    async def edit(self, id: str, **fields: Unpack[arguments.EditFields]) -> memories.Saved:
        """Change the given fields. None clears one."""
        return await self._typed(memories.Saved, "edit", id=id, **fields)

    async def supersede(self, old: str, new: str, *, why: str | None = None, namespace: str | None = None) -> Review:
        """Say that the stored memory `new` replaces `old`, which leaves search and stays in history."""
        return await self._typed(Review, "supersede", old=old, new=new, why=why, namespace=namespace)

    async def reviews(self, **options: Unpack[arguments.ReviewListFields]) -> Reviews:
        """The pairs of memories about the same thing that nobody has decided on."""
        return await self._typed(Reviews, "reviews", **options)

    async def review(self, id: str) -> Review:
        return await self._typed(Review, "review", id=id)

    async def decide(self, id: str, decision: memories.Decision, *, why: str | None = None) -> Review:
        """Decide a pair: `replace`, `same` or `both`."""
        return await self._typed(Review, "decide", id=id, decision=decision, why=why)

    async def undo_decision(self, id: str) -> Review:
        return await self._typed(Review, "undo_decision", id=id)

    async def auto_review(self, **options: Unpack[arguments.ReviewFields]) -> Queued:
        """Have the configured language model decide the queue. It returns at once; `review` tells how a pair stands."""
        return await self._typed(Queued, "auto_review", **options)

    async def archive(self, id: str, *, namespace: str | None = None) -> memories.MemoryDetails:
        return await self._typed(memories.MemoryDetails, "archive", id=id, namespace=namespace)

    async def restore(self, id: str, *, namespace: str | None = None) -> memories.MemoryDetails:
        return await self._typed(memories.MemoryDetails, "restore", id=id, namespace=namespace)

    async def dispute(
        self, id: str, reason: str | None = None, *, clear: bool = False, namespace: str | None = None
    ) -> memories.MemoryDetails:
        return await self._typed(
            memories.MemoryDetails, "dispute", id=id, reason=reason, clear=clear, namespace=namespace
        )

    async def share(self, id: str, to: str, *, namespace: str | None = None) -> memories.MemoryDetails:
        """Put a linked copy into the namespace `to`, and return the copy."""
        return await self._typed(memories.MemoryDetails, "share", id=id, to=to, namespace=namespace)

    async def unshare(self, id: str, to: str | None = None, *, namespace: str | None = None) -> memories.Forgotten:
        return await self._typed(memories.Forgotten, "unshare", id=id, to=to, namespace=namespace)

    async def forget(self, id: str, *, purge: bool = False, namespace: str | None = None) -> memories.Forgotten:
        """Delete a memory. `purge` also wipes its text from the store's files."""
        return await self._typed(memories.Forgotten, "forget", id=id, purge=purge, namespace=namespace)

    async def forget_document(
        self, path: str, *, project: str | None = None, purge: bool = False, namespace: str | None = None
    ) -> memories.Forgotten:
        """`path` and `project` are as `documents` lists them."""
        fields = {"path": path, "project": project, "purge": purge, "namespace": namespace}
        return await self._typed(memories.Forgotten, "forget_document", **fields)

    async def forget_namespace(self, namespace: str, *, purge: bool = False) -> memories.Forgotten:
        return await self._typed(memories.Forgotten, "forget_namespace", namespace=namespace, purge=purge)

    async def purge(self) -> memories.Forgotten:
        """Wipe from the store's files everything that was forgotten earlier."""
        return await self._typed(memories.Forgotten, "purge")

    async def redact(self, *, dry_run: bool = False) -> Redacted:
        """Apply today's redaction rules to everything that is stored, and wipe the old text from the files."""
        return await self._typed(Redacted, "redact", dry_run=dry_run)

    async def search(self, query: str, **options: Unpack[arguments.SearchFields]) -> SearchResponse:
        return await self._typed(SearchResponse, "search", query=query, **options)

    async def why(self, query: str, **options: Unpack[arguments.SearchFields]) -> SearchResponse:
        """The same search, with `explain` and each result's `evidence` filled in."""
        return await self._typed(SearchResponse, "search", **{**options, "query": query, "explain": True})

    def answer(self, query: str, **options: Unpack[arguments.SearchFields]) -> AsyncIterator[AnswerEvent]:
        """Stream a cited answer. For the whole of it at once, use `search(query, synthesize=True).answer`."""
        return (AnswerEvent.model_validate(item) async for item in self._stream("answer", {"query": query, **options}))

    async def evaluate(
        self,
        questions: AnyPath | Iterable[Mapping[str, Any]],
        *,
        k: Sequence[int] | None = None,
        encoding: str | None = None,
        **options: Unpack[arguments.SearchFields],
    ) -> Evaluation:
        """Score searches with these options at the depths `k`. `questions` is a file, or has `text` and `gold` each."""
        return await asyncio.to_thread(self._blocking.evaluate, questions, k=k, encoding=encoding, **options)

    async def details(self, id: str, *, namespace: str | None = None) -> memories.MemoryDetails:
        return await self._typed(memories.MemoryDetails, "details", id=id, namespace=namespace)

    async def history(self, id: str, *, namespace: str | None = None) -> memories.History:
        return await self._typed(memories.History, "history", id=id, namespace=namespace)

    async def list(self, **options: Unpack[arguments.ListFields]) -> Page[memories.StoredMemory]:
        """Newest first. Pass a page's `next` as `cursor` for the one after it."""
        return await self._typed(Page[memories.StoredMemory], "list", **options)

    async def context(self, query: str | None = None, **options: Unpack[arguments.ContextFields]) -> Context:
        """The current project's memories in brief, with `text` for a prompt. `project=None` covers all projects."""
        return await self._typed(Context, "context", query=query, **options)

    async def prime(self, **options: Unpack[arguments.PrimeFields]) -> Primed:
        """What an agent should know at the start of a session in the current project, within `max_tokens`."""
        return await self._typed(Primed, "prime", **options)

    async def pods(self, **options: Unpack[arguments.PodFields]) -> Page[Pod]:
        return await self._typed(Page[Pod], "pods", **options)

    async def import_file(
        self, path: AnyPath, *, on_progress: Progress | None = None, **options: Unpack[arguments.ImportFields]
    ) -> service.FileReport:
        """Import JSON Lines, JSON, CSV or an export. Bad rows are listed in `problems`, and the others are kept."""
        return await asyncio.to_thread(self._blocking.import_file, path, on_progress=on_progress, **options)

    async def ingest(
        self, *paths: AnyPath, on_progress: Progress | None = None, **options: Unpack[arguments.DocumentFields]
    ) -> service.FileReport:
        """Store files, folders and globs as documents."""
        return await asyncio.to_thread(self._blocking.ingest, *paths, on_progress=on_progress, **options)

    async def sync(
        self,
        path: AnyPath | None = None,
        *,
        on_progress: Progress | None = None,
        **options: Unpack[arguments.SyncFields],
    ) -> SyncReport:
        """Bring a repository or folder in, or up to date. Default: the repository that holds the working directory."""
        return await asyncio.to_thread(self._blocking.sync, path, on_progress=on_progress, **options)

    def watch(
        self,
        path: AnyPath | None = None,
        *,
        stop: threading.Event | None = None,
        **options: Unpack[arguments.SyncFields],
    ) -> AsyncIterator[SyncReport]:
        """Sync now and after each change, until `stop` is set. It yields the reports that have something to tell."""
        return in_threads(self._blocking.watch(path, stop=stop, **options))

    async def repositories(
        self, *, namespace: str | None = None, project: str | None = None, **page: Unpack[arguments.PageFields]
    ) -> Page[Repository]:
        """What has been synced, when, and at which commit."""
        return await self._typed(Page[Repository], "repositories", namespace=namespace, project=project, **page)

    async def forget_repository(
        self, path: AnyPath | None = None, *, project: str | None = None, namespace: str | None = None
    ) -> memories.Forgotten:
        """Delete the files and commits that were synced from `path`, and stop following it."""
        return await asyncio.to_thread(self._blocking.forget_repository, path, project=project, namespace=namespace)

    async def save_document(
        self,
        path: str,
        content: str,
        format: DocumentFormat | None = None,
        **fields: Unpack[arguments.SaveDocumentFields],
    ) -> SavedDocument:
        """Store text as the document called `path`, without reading any file."""
        return await self._typed(SavedDocument, "save_document", path=path, content=content, format=format, **fields)

    async def documents(
        self, *, namespace: str | None = None, project: str | None = None, **page: Unpack[arguments.ListDocumentFields]
    ) -> Page[Document]:
        return await self._typed(Page[Document], "documents", namespace=namespace, project=project, **page)

    async def document(self, path: str | None = None, **fields: Unpack[arguments.ReadDocumentFields]) -> WholeDocument:
        """A document's passages in order. Give its `path` and `project`, or the `id` of a hit in it."""
        return await self._typed(WholeDocument, "document", path=path, **fields)

    def export(self, namespaces: Sequence[str] | None = None) -> AsyncIterator[Json]:
        """The lines that `import_file` restores a store from."""
        return self._stream("export", {"namespaces": namespaces})

    async def entities(
        self, name: str | None = None, *, type: str | None = None, **options: Unpack[arguments.GraphPageFields]
    ) -> graph.Entities:
        """Find entities by name, alias, prefix or type."""
        return await self._typed(graph.Entities, "entities", name=name, type=type, **options)

    async def entity(self, name: str, **options: Unpack[arguments.LookUpFields]) -> graph.EntityContext:
        """An entity's aliases, relations, memories and place in the graph. `name` may also be its id."""
        return await self._typed(graph.EntityContext, "entity", id=name, **options)

    async def entity_relations(
        self, name: str, *, namespace: str | None = None, **page: Unpack[arguments.PageFields]
    ) -> Page[graph.Relation]:
        """All of an entity's relations and co-mentions, a page at a time."""
        return await self._typed(Page[graph.Relation], "entity_relations", id=name, namespace=namespace, **page)

    async def entity_memories(
        self, name: str, other: str | None = None, *, namespace: str | None = None, **page: Unpack[arguments.PageFields]
    ) -> Page[memories.StoredMemory]:
        """The memories that name an entity, or both of two, newest first."""
        return await self._typed(
            Page[memories.StoredMemory], "entity_memories", id=name, other=other, namespace=namespace, **page
        )

    async def traverse(self, name: str, **options: Unpack[arguments.WalkFields]) -> graph.Graph:
        return await self._typed(graph.Graph, "traverse", id=name, **options)

    async def paths(self, start: str, end: str, **options: Unpack[arguments.WalkFields]) -> graph.Paths:
        return await self._typed(graph.Paths, "paths", start=start, end=end, **options)

    async def export_graph(
        self, format: Literal["json", "graphml"] = "json", *, namespace: str | None = None, all_namespaces: bool = False
    ) -> graph.ExportedGraph:
        fields = {"format": format, "namespace": namespace, "all_namespaces": all_namespaces}
        return await self._typed(graph.ExportedGraph, "export_graph", **fields)

    async def correct(
        self, action: graph.Action, name: str, other: str | None = None, **fields: Unpack[arguments.CorrectFields]
    ) -> graph.Corrected:
        """Correct the graph: `alias`, `merge`, `split`, `ignore`, `declare` or `relate`."""
        return await self._typed(graph.Corrected, "correct", action=action, name=name, other=other, **fields)

    async def relate(self, name: str, verb: str, other: str, *, namespace: str | None = None) -> graph.Corrected:
        return await self.correct("relate", name, other, verb=verb, namespace=namespace)

    async def corrections(self, **options: Unpack[arguments.GraphPageFields]) -> Page[graph.Correction]:
        return await self._typed(Page[graph.Correction], "corrections", **options)

    async def undo_correction(self, id: str) -> graph.Corrected:
        return await self._typed(graph.Corrected, "undo_correction", id=id)

    async def status(self) -> service.Status:
        return await self._typed(service.Status, "status")

    async def doctor(self) -> service.Diagnosis:
        return await asyncio.to_thread(self._blocking.doctor)

    async def activity(self, **options: Unpack[arguments.ActivityFields]) -> Page[service.Activity]:
        return await self._typed(Page[service.Activity], "activity", **options)

    async def insights(self, **options: Unpack[arguments.InsightsFields]) -> Insights:
        """How agents' searches are going: their number, latency and misses, and what they recall."""
        return await self._typed(Insights, "insights", **options)

    async def reindex(self) -> service.Reindexed:
        return await self._typed(service.Reindexed, "reindex")

    async def backup(self, path: AnyPath) -> int:
        """Write a copy of the record to a new file on this machine, and return its size."""
        return await asyncio.to_thread(self._blocking.backup, path)

    async def config(self) -> service.Config:
        return await self._typed(service.Config, "config")

    async def set_config(self, settings: Mapping[str, Any]) -> service.Config:
        """Change settings by their dotted names. None returns one to its default."""
        return await self._typed(service.Config, "set_config", settings=dict(settings))

    async def create_token(
        self, name: str, *, read: Sequence[str] = (), write: Sequence[str] = (), expires_at: arguments.When = None
    ) -> service.CreatedToken:
        expiry = {"expires_at": expires_at} if expires_at else {}
        return await self._typed(service.CreatedToken, "create_token", name=name, read=read, write=write, **expiry)

    async def tokens(self) -> Page[service.Token]:
        return await self._typed(Page[service.Token], "tokens")

    async def revoke_token(self, name: str) -> service.Token:
        return await self._typed(service.Token, "revoke_token", name=name)
