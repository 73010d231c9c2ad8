"""The Python API: one class over either transport."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, Unpack

from pydantic import BaseModel

from clew.client import arguments
from clew.client.client import Client, connect
from clew.client.local import START_SECONDS
from clew.client.profile import CLIENT_SETTINGS, find_home, load_profile
from clew.client.report import Progress
from clew.client.transport import Json
from clew.model import entities as graph
from clew.model import memories, service
from clew.model.agents import Context, Pod, Primed
from clew.model.answers import AnswerEvent
from clew.model.base import Page
from clew.model.documents import Document, DocumentFormat, SavedDocument, WholeDocument
from clew.model.errors import InvalidInput
from clew.model.evaluation import Evaluation
from clew.model.insights import Insights
from clew.model.redaction import Redacted
from clew.model.repositories import Repository, SyncReport
from clew.model.reviews import Queued, Review, Reviews
from clew.model.search import SearchResponse

R = TypeVar("R", bound=BaseModel)
AnyPath = str | os.PathLike[str]


def open(
    path: AnyPath | None = None,
    *,
    embedded: bool = False,
    settings: dict[str, Any] | None = None,
    url: str | None = None,
    token: str | None = None,
    timeout: float | None = None,
    start: bool = True,
    start_timeout: float = START_SECONDS,
) -> "Memory":
    """Open the store in `path` (default: CLEW_HOME) through its daemon, or the server that `url` names.

    With `embedded`, the store runs in this process, which then has it to itself. `settings` nests as config.toml
    does; a shared daemon takes only a client's own from it: url, token, namespace, session and search.
    """
    overrides = (settings or {}) | {name: value for name, value in (("url", url), ("token", token)) if value}
    if embedded:
        from clew.client.in_process import InProcessTransport

        if overrides.get("url"):
            raise InvalidInput("A store is embedded or at a url, not both. Leave one out.")
        home = find_home(path)
        profile = load_profile(home, overrides)
        return Memory(Client(InProcessTransport(home, "python", overrides), profile))
    if foreign := sorted(overrides.keys() - set(CLIENT_SETTINGS)):
        raise InvalidInput(
            f"A shared daemon cannot take {', '.join(foreign)} from one client. Use config.toml, or embedded=True."
        )
    waiting: dict[str, Any] = {"timeout": timeout, "start": start, "start_timeout": start_timeout}
    return Memory(connect("python", path, overrides=overrides, on_notice=logging.getLogger("clew").warning, **waiting))


class Memory:
    """A store. It is safe to share between threads, and every failure is a `ClewError`.

    An `id` may also be a prefix of one, or a ref; `namespace` then says where the ref is looked up.
    """

    def __init__(self, client: Client) -> None:
        self.client = client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connections, or an embedded store. A daemon keeps running."""
        self.client.transport.close()

    def call(self, operation: str, /, **fields: Any) -> Json:
        """Any operation by name, with its response as plain JSON."""
        return self.client.call(operation, fields)

    def remember(self, text: str, **fields: Unpack[arguments.RememberFields]) -> memories.Saved:
        """Save a memory. It belongs to the current project unless `project` is given, or is None."""
        return self._typed(memories.Saved, "remember", text=text, **fields)

    def remember_many(self, items: Iterable[str | Mapping[str, Any]]) -> memories.BatchSaved:
        """Save up to 1,000 memories, all or none. Each is a text, or the arguments of `remember`."""
        batch = [{"text": item} if isinstance(item, str) else dict(item) for item in items]
        return self._typed(memories.BatchSaved, "remember_many", items=batch)

    def edit(self, id: str, **fields: Unpack[arguments.EditFields]) -> memories.Saved:
        """Change the given fields. None clears one."""
        return self._typed(memories.Saved, "edit", id=id, **fields)

    def supersede(self, old: str, new: str, *, why: str | None = None, namespace: str | None = None) -> Review:
        """Say that the stored memory `new` replaces `old`, which leaves search and stays in history."""
        return self._typed(Review, "supersede", old=old, new=new, why=why, namespace=namespace)

    def reviews(self, **options: Unpack[arguments.ReviewListFields]) -> Reviews:
        """The pairs of memories about the same thing that nobody has decided on."""
        return self._typed(Reviews, "reviews", **options)

    def review(self, id: str) -> Review:
        return self._typed(Review, "review", id=id)

    def decide(self, id: str, decision: memories.Decision, *, why: str | None = None) -> Review:
        """Decide a pair: `replace`, `same` or `both`."""
        return self._typed(Review, "decide", id=id, decision=decision, why=why)

    def undo_decision(self, id: str) -> Review:
        return self._typed(Review, "undo_decision", id=id)

    def auto_review(self, **options: Unpack[arguments.ReviewFields]) -> Queued:
        """Have the configured language model decide the queue. It returns at once; `review` tells how a pair stands."""
        return self._typed(Queued, "auto_review", **options)

    def archive(self, id: str, *, namespace: str | None = None) -> memories.MemoryDetails:
        return self._typed(memories.MemoryDetails, "archive", id=id, namespace=namespace)

    def restore(self, id: str, *, namespace: str | None = None) -> memories.MemoryDetails:
        return self._typed(memories.MemoryDetails, "restore", id=id, namespace=namespace)

    def dispute(
        self, id: str, reason: str | None = None, *, clear: bool = False, namespace: str | None = None
    ) -> memories.MemoryDetails:
        return self._typed(memories.MemoryDetails, "dispute", id=id, reason=reason, clear=clear, namespace=namespace)

    def share(self, id: str, to: str, *, namespace: str | None = None) -> memories.MemoryDetails:
        """Put a linked copy into the namespace `to`, and return the copy."""
        return self._typed(memories.MemoryDetails, "share", id=id, to=to, namespace=namespace)

    def unshare(self, id: str, to: str | None = None, *, namespace: str | None = None) -> memories.Forgotten:
        return self._typed(memories.Forgotten, "unshare", id=id, to=to, namespace=namespace)

    def forget(self, id: str, *, purge: bool = False, namespace: str | None = None) -> memories.Forgotten:
        """Delete a memory. `purge` also wipes its text from the store's files."""
        return self._typed(memories.Forgotten, "forget", id=id, purge=purge, namespace=namespace)

    def forget_document(
        self, path: str, *, project: str | None = None, purge: bool = False, namespace: str | None = None
    ) -> memories.Forgotten:
        """`path` and `project` are as `documents` lists them."""
        fields = {"path": path, "project": project, "purge": purge, "namespace": namespace}
        return self._typed(memories.Forgotten, "forget_document", **fields)

    def forget_namespace(self, namespace: str, *, purge: bool = False) -> memories.Forgotten:
        return self._typed(memories.Forgotten, "forget_namespace", namespace=namespace, purge=purge)

    def purge(self) -> memories.Forgotten:
        """Wipe from the store's files everything that was forgotten earlier."""
        return self._typed(memories.Forgotten, "purge")

    def redact(self, *, dry_run: bool = False) -> Redacted:
        """Apply today's redaction rules to everything that is stored, and wipe the old text from the files."""
        return self._typed(Redacted, "redact", dry_run=dry_run)

    def search(self, query: str, **options: Unpack[arguments.SearchFields]) -> SearchResponse:
        return self._typed(SearchResponse, "search", query=query, **options)

    def why(self, query: str, **options: Unpack[arguments.SearchFields]) -> SearchResponse:
        """The same search, with `explain` and each result's `evidence` filled in."""
        return self._typed(SearchResponse, "search", **{**options, "query": query, "explain": True})

    def answer(self, query: str, **options: Unpack[arguments.SearchFields]) -> Iterator[AnswerEvent]:
        """Stream a cited answer. For the whole of it at once, use `search(query, synthesize=True).answer`."""
        return map(AnswerEvent.model_validate, self.client.stream("answer", {"query": query, **options}))

    def evaluate(
        self,
        questions: AnyPath | Iterable[Mapping[str, Any]],
        *,
        k: Sequence[int] | None = None,
        encoding: str | None = None,
        **options: Unpack[arguments.SearchFields],
    ) -> Evaluation:
        """Score searches with these options at the depths `k`. `questions` is a file, or has `text` and `gold` each."""
        from clew.client.evaluating import evaluate

        return Evaluation(**evaluate(self.client, questions, k, dict(options), encoding))

    def details(self, id: str, *, namespace: str | None = None) -> memories.MemoryDetails:
        return self._typed(memories.MemoryDetails, "details", id=id, namespace=namespace)

    def history(self, id: str, *, namespace: str | None = None) -> memories.History:
        return self._typed(memories.History, "history", id=id, namespace=namespace)

    def list(self, **options: Unpack[arguments.ListFields]) -> Page[memories.StoredMemory]:
        """Newest first. Pass a page's `next` as `cursor` for the one after it."""
        return self._typed(Page[memories.StoredMemory], "list", **options)

    def context(self, query: str | None = None, **options: Unpack[arguments.ContextFields]) -> Context:
        """The current project's memories in brief, with `text` for a prompt. `project=None` covers all projects."""
        return self._typed(Context, "context", query=query, **options)

    def prime(self, **options: Unpack[arguments.PrimeFields]) -> Primed:
        """What an agent should know at the start of a session in the current project, within `max_tokens`."""
        return self._typed(Primed, "prime", **options)

    def pods(self, **options: Unpack[arguments.PodFields]) -> Page[Pod]:
        return self._typed(Page[Pod], "pods", **options)

    def import_file(
        self, path: AnyPath, *, on_progress: Progress | None = None, **options: Unpack[arguments.ImportFields]
    ) -> service.FileReport:
        """Import JSON Lines, JSON, CSV or an export. Bad rows are listed in `problems`, and the others are kept."""
        from clew.client.importing import import_file

        return service.FileReport(**import_file(self.client.call, path, on_progress=on_progress, **options))

    def ingest(
        self, *paths: AnyPath, on_progress: Progress | None = None, **options: Unpack[arguments.DocumentFields]
    ) -> service.FileReport:
        """Store files, folders and globs as documents."""
        from clew.client.ingesting import ingest_paths

        return service.FileReport(**ingest_paths(self.client.call, paths, on_progress=on_progress, **options))

    def sync(
        self,
        path: AnyPath | None = None,
        *,
        on_progress: Progress | None = None,
        **options: Unpack[arguments.SyncFields],
    ) -> SyncReport:
        """Bring a repository or folder in, or up to date. Default: the repository that holds the working directory."""
        from clew.client.sync.syncing import sync

        step = (lambda _, done, total: on_progress(done, total)) if on_progress else None
        return SyncReport(**sync(self.client, path, on_step=step, **options))

    def watch(
        self,
        path: AnyPath | None = None,
        *,
        stop: threading.Event | None = None,
        **options: Unpack[arguments.SyncFields],
    ) -> Iterator[SyncReport]:
        """Sync now and after each change, until `stop` is set. It yields the reports that have something to tell."""
        from clew.client.sync.syncing import watch

        for report in watch(self.client, path, stop=stop, **options):
            if isinstance(report, Exception):
                logging.getLogger("clew").warning("%s Trying again until it works.", report)
            else:
                yield SyncReport(**report)

    def repositories(
        self, *, namespace: str | None = None, project: str | None = None, **page: Unpack[arguments.PageFields]
    ) -> Page[Repository]:
        """What has been synced, when, and at which commit."""
        return self._typed(Page[Repository], "repositories", namespace=namespace, project=project, **page)

    def forget_repository(
        self, path: AnyPath | None = None, *, project: str | None = None, namespace: str | None = None
    ) -> memories.Forgotten:
        """Delete the files and commits that were synced from `path`, and stop following it."""
        from clew.client.sync.syncing import forget

        return memories.Forgotten(**forget(self.client, path, namespace=namespace, project=project))

    def save_document(
        self,
        path: str,
        content: str,
        format: DocumentFormat | None = None,
        **fields: Unpack[arguments.SaveDocumentFields],
    ) -> SavedDocument:
        """Store text as the document called `path`, without reading any file."""
        return self._typed(SavedDocument, "save_document", path=path, content=content, format=format, **fields)

    def documents(
        self, *, namespace: str | None = None, project: str | None = None, **page: Unpack[arguments.ListDocumentFields]
    ) -> Page[Document]:
        return self._typed(Page[Document], "documents", namespace=namespace, project=project, **page)

    def document(self, path: str | None = None, **fields: Unpack[arguments.ReadDocumentFields]) -> WholeDocument:
        """A document's passages in order. Give its `path` and `project`, or the `id` of a hit in it."""
        return self._typed(WholeDocument, "document", path=path, **fields)

    def export(self, namespaces: Sequence[str] | None = None) -> Iterator[Json]:
        """The lines that `import_file` restores a store from."""
        return self.client.stream("export", {"namespaces": namespaces})

    def entities(
        self, name: str | None = None, *, type: str | None = None, **options: Unpack[arguments.GraphPageFields]
    ) -> graph.Entities:
        """Find entities by name, alias, prefix or type."""
        return self._typed(graph.Entities, "entities", name=name, type=type, **options)

    def entity(self, name: str, **options: Unpack[arguments.LookUpFields]) -> graph.EntityContext:
        """An entity's aliases, relations, memories and place in the graph. `name` may also be its id."""
        return self._typed(graph.EntityContext, "entity", id=name, **options)

    def entity_relations(
        self, name: str, *, namespace: str | None = None, **page: Unpack[arguments.PageFields]
    ) -> Page[graph.Relation]:
        """All of an entity's relations and co-mentions, a page at a time."""
        return self._typed(Page[graph.Relation], "entity_relations", id=name, namespace=namespace, **page)

    def entity_memories(
        self, name: str, other: str | None = None, *, namespace: str | None = None, **page: Unpack[arguments.PageFields]
    ) -> Page[memories.StoredMemory]:
        """The memories that name an entity, or both of two, newest first."""
        return self._typed(
            Page[memories.StoredMemory], "entity_memories", id=name, other=other, namespace=namespace, **page
        )

    def traverse(self, name: str, **options: Unpack[arguments.WalkFields]) -> graph.Graph:
        return self._typed(graph.Graph, "traverse", id=name, **options)

    def paths(self, start: str, end: str, **options: Unpack[arguments.WalkFields]) -> graph.Paths:
        return self._typed(graph.Paths, "paths", start=start, end=end, **options)

    def export_graph(
        self, format: Literal["json", "graphml"] = "json", *, namespace: str | None = None, all_namespaces: bool = False
    ) -> graph.ExportedGraph:
        fields = {"format": format, "namespace": namespace, "all_namespaces": all_namespaces}
        return self._typed(graph.ExportedGraph, "export_graph", **fields)

    def correct(
        self, action: graph.Action, name: str, other: str | None = None, **fields: Unpack[arguments.CorrectFields]
    ) -> graph.Corrected:
        """Correct the graph: `alias`, `merge`, `split`, `ignore`, `declare` or `relate`."""
        return self._typed(graph.Corrected, "correct", action=action, name=name, other=other, **fields)

    def relate(self, name: str, verb: str, other: str, *, namespace: str | None = None) -> graph.Corrected:
        return self.correct("relate", name, other, verb=verb, namespace=namespace)

    def corrections(self, **options: Unpack[arguments.GraphPageFields]) -> Page[graph.Correction]:
        return self._typed(Page[graph.Correction], "corrections", **options)

    def undo_correction(self, id: str) -> graph.Corrected:
        return self._typed(graph.Corrected, "undo_correction", id=id)

    def status(self) -> service.Status:
        return self._typed(service.Status, "status")

    def doctor(self) -> service.Diagnosis:
        from clew.client.sync.syncing import checks

        diagnosis = self._typed(service.Diagnosis, "doctor")
        diagnosis.checks += map(service.Check.model_validate, checks(self.client))
        return diagnosis

    def activity(self, **options: Unpack[arguments.ActivityFields]) -> Page[service.Activity]:
        return self._typed(Page[service.Activity], "activity", **options)

    def insights(self, **options: Unpack[arguments.InsightsFields]) -> Insights:
        """How agents' searches are going: their number, latency and misses, and what they recall."""
        return self._typed(Insights, "insights", **options)

    def reindex(self) -> service.Reindexed:
        return self._typed(service.Reindexed, "reindex")

    def backup(self, path: AnyPath) -> int:
        """Write a copy of the record to a new file on this machine, and return its size."""
        return self.client.backup(Path(path))

    def config(self) -> service.Config:
        return self._typed(service.Config, "config")

    def set_config(self, settings: Mapping[str, Any]) -> service.Config:
        """Change settings by their dotted names. None returns one to its default."""
        return self._typed(service.Config, "set_config", settings=dict(settings))

    def create_token(
        self, name: str, *, read: Sequence[str] = (), write: Sequence[str] = (), expires_at: arguments.When = None
    ) -> service.CreatedToken:
        expiry = {"expires_at": expires_at} if expires_at else {}
        return self._typed(service.CreatedToken, "create_token", name=name, read=read, write=write, **expiry)

    def tokens(self) -> Page[service.Token]:
        return self._typed(Page[service.Token], "tokens")

    def revoke_token(self, name: str) -> service.Token:
        return self._typed(service.Token, "revoke_token", name=name)

    def _typed(self, response: type[R], operation: str, /, **fields: Any) -> R:
        answer = self.client.transport.fetch(operation, self.client.completed(operation, fields))
        return response.model_validate(answer, from_attributes=True)
