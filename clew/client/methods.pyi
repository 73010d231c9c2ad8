# Do not edit: `python -m tests.support.generated` writes this from the table of operations.

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict, Unpack

from clew.model import agents as _agents
from clew.model import code as _code
from clew.model import documents as _documents
from clew.model import entities as _entities
from clew.model import memories as _memories
from clew.model import repositories as _repositories
from clew.model import reviews as _reviews
from clew.model import search as _search
from clew.model import service as _service
from clew.model.base import Page
from clew.model.kinds import Kind
from clew.model.operations import Operation

def positional_fields(operation: Operation) -> dict[str, str]: ...

class FilterFields(TypedDict, total=False):
    namespaces: Sequence[str] | None
    also_read: Sequence[str]
    all_namespaces: bool
    projects: Sequence[str] | None
    pods: Sequence[str] | None
    kinds: Sequence[Kind] | None
    sources: Sequence[str] | None
    tags: Sequence[str] | None
    all_tags: Sequence[str] | None
    authors: Sequence[str] | None
    paths: Sequence[str] | None
    where: Mapping[str, Any] | None
    since: str | None
    until: str | None
    as_of: date | str | None
    timezone: str | None
    history: bool
    include_archived: bool
    include_captured: bool
    chunks: bool | None
    code: bool | None

class SearchFields(FilterFields, total=False):
    queries: Sequence[str] | None
    limit: int | None
    boost_namespace: str | None
    boost_project: str | None
    now: date | str | None
    mode: Literal["hybrid", "keyword", "semantic"]
    graph: bool | None
    hops: int | None
    route: bool | None
    route_by: Literal["auto", "rules"]
    synthesize: bool | None
    rerank: bool | None
    max_tokens: int | None
    min_relevance: float | None
    explain: bool
    defaults: Mapping[str, Any] | None

class RememberFields(TypedDict, total=False):
    timezone: str | None
    ref: str | None
    title: str | None
    why: str | None
    impact: str | None
    details: str | None
    kind: Kind
    tags: Sequence[str]
    files: Sequence[str]
    namespace: str | None
    project: str | None
    session: str | None
    source: str | None
    author: str | None
    thread: str | None
    created_at: date | str | None
    supersedes: Sequence[str]
    if_current: bool
    if_updated_at: date | str | None
    pinned: bool
    metadata: Mapping[str, Any]
    idempotency_key: str | None

class ListFields(FilterFields, total=False):
    limit: int
    cursor: str | None
    pinned: bool | None
    commits: bool | None

class EditFields(TypedDict, total=False):
    timezone: str | None
    namespace: str | None
    if_updated_at: date | str | None
    ref: str | None
    text: str | None
    title: str | None
    why: str | None
    impact: str | None
    details: str | None
    kind: Kind | None
    tags: Sequence[str] | None
    files: Sequence[str] | None
    project: str | None
    session: str | None
    source: str | None
    author: str | None
    thread: str | None
    created_at: date | str | None
    supersedes: Sequence[str] | None
    pinned: bool | None
    metadata: Mapping[str, Any] | None

class ReviewsFields(TypedDict, total=False):
    limit: int
    cursor: str | None
    namespaces: Sequence[str] | None
    all_namespaces: bool
    projects: Sequence[str] | None
    decided: bool

class ConfirmFields(TypedDict, total=False):
    namespace: str | None
    if_updated_at: date | str | None
    why: str | None
    if_drift: Sequence[str] | None

class AutoReviewFields(TypedDict, total=False):
    namespaces: Sequence[str] | None
    all_namespaces: bool
    projects: Sequence[str] | None
    limit: int | None

class SaveDocumentFields(TypedDict, total=False):
    namespace: str | None
    project: str | None
    source: str | None
    tags: Sequence[str]
    extract: bool
    author: str | None
    created_at: date | str | None
    lines_by: Sequence[Mapping[str, Any]] | None
    metadata: Mapping[str, Any]
    timezone: str | None
    origin: Mapping[str, Any] | None
    moved_from: Sequence[Mapping[str, Any]]
    unless_forgotten: bool

class DocumentsFields(TypedDict, total=False):
    limit: int
    cursor: str | None
    namespace: str | None
    project: str | None
    code: bool | None
    name: str | None

class DocumentFields(TypedDict, total=False):
    id: str | None
    project: str | None
    namespace: str | None
    start: int | None
    limit: int

class ForgetDocumentFields(TypedDict, total=False):
    namespace: str | None
    project: str | None
    purge: bool
    earlier: bool

class RepositoriesFields(TypedDict, total=False):
    limit: int
    cursor: str | None
    namespace: str | None
    project: str | None

class ImpactFields(TypedDict, total=False):
    project: str | None
    prefer_project: str | None
    namespace: str | None
    depth: int
    limit: int
    lenient: bool

class LocateFields(TypedDict, total=False):
    project: str | None
    prefer_project: str | None
    namespace: str | None
    limit: int

class OverviewFields(TypedDict, total=False):
    project: str | None
    prefer_project: str | None
    namespace: str | None
    max_tokens: int

class EntitiesFields(TypedDict, total=False):
    limit: int
    cursor: str | None
    type: str | None
    namespace: str | None
    all_namespaces: bool

class EntityFields(TypedDict, total=False):
    namespace: str | None
    project: str | None
    prefer_project: str | None
    limit: int | None

class EntityRelationsFields(TypedDict, total=False):
    limit: int
    cursor: str | None
    namespace: str | None
    project: str | None
    prefer_project: str | None

class EntityMemoriesFields(TypedDict, total=False):
    limit: int
    cursor: str | None
    namespace: str | None
    project: str | None
    prefer_project: str | None

class TraverseFields(TypedDict, total=False):
    namespace: str | None
    project: str | None
    prefer_project: str | None
    depth: int
    limit: int

class PathsFields(TypedDict, total=False):
    namespace: str | None
    project: str | None
    prefer_project: str | None
    depth: int
    limit: int

class CorrectionsFields(TypedDict, total=False):
    limit: int
    cursor: str | None
    namespace: str | None
    all_namespaces: bool

class ContextFields(FilterFields, total=False):
    project: str | None
    mode: Literal["hybrid", "keyword", "semantic"]
    limit: int

class PrimeFields(TypedDict, total=False):
    namespaces: Sequence[str] | None
    also_read: Sequence[str]
    all_namespaces: bool
    project: str | None
    session: str | None
    max_tokens: int
    timezone: str | None

class PodsFields(FilterFields, total=False):
    limit: int
    cursor: str | None

class ActivityFields(TypedDict, total=False):
    limit: int
    cursor: str | None
    client: str | None
    user: str | None
    operation: str | None
    namespace: str | None
    since: date | str | None
    browsing: bool

class InsightsFields(TypedDict, total=False):
    days: int
    namespace: str | None
    timezone: str | None
    limit: int
    missed_from: int

class Methods:
    def search(self, query: str, **fields: Unpack[SearchFields]) -> _search.SearchResponse:
        """Find the memories and document chunks that best answer a query."""
    def answer(self, query: str, **fields: Unpack[SearchFields]) -> Iterator[_search.AnswerEvent]:
        """Search, and stream a short answer with numbered citations."""
    def remember(self, text: str, **fields: Unpack[RememberFields]) -> _memories.Saved:
        """Save a memory. The answer lists the live ones about the same thing, in case one should supersede the
        other."""
    def remember_many(
        self, items: Iterable[str | Mapping[str, Any]], *, idempotency_key: str | None = ...
    ) -> _memories.BatchSaved:
        """Save up to 1,000 memories, all or none. It lists no `similar` or `nearby`."""
    def list(self, **fields: Unpack[ListFields]) -> Page[_memories.StoredMemory]:
        """Memories, newest first."""
    def details(self, id: str, *, namespace: str | None = ...) -> _memories.MemoryDetails:
        """One memory, with all its fields."""
    def edit(self, id: str, **fields: Unpack[EditFields]) -> _memories.Saved:
        """Change some fields of a memory. What it said before stays in its history."""
    def history(self, id: str, *, namespace: str | None = ...) -> _memories.History:
        """What a memory replaced, what replaced it, and what it said before each edit."""
    def archive(
        self, id: str, *, namespace: str | None = ..., if_updated_at: date | str | None = ...
    ) -> _memories.MemoryDetails:
        """Take a memory out of search, and keep it."""
    def restore(
        self, id: str, *, namespace: str | None = ..., if_updated_at: date | str | None = ...
    ) -> _memories.MemoryDetails:
        """Bring an archived memory back."""
    def dispute(
        self,
        id: str,
        reason: str | None = ...,
        *,
        namespace: str | None = ...,
        if_updated_at: date | str | None = ...,
        clear: bool = ...,
    ) -> _memories.MemoryDetails:
        """Mark a memory as doubted, or withdraw the mark. It stays in search, marked."""
    def share(
        self, id: str, to: str, *, namespace: str | None = ..., if_updated_at: date | str | None = ...
    ) -> _memories.MemoryDetails:
        """Put a linked copy in another namespace, and return it. Edits, supersession and forgetting reach the copy."""
    def unshare(
        self, id: str, to: str | None = ..., *, namespace: str | None = ..., if_updated_at: date | str | None = ...
    ) -> _memories.Forgotten:
        """Remove a memory's linked copies."""
    def forget(
        self, id: str, *, namespace: str | None = ..., if_updated_at: date | str | None = ..., purge: bool = ...
    ) -> _memories.Forgotten:
        """Delete a memory with its history and its shared copies. This cannot be undone."""
    def forget_namespace(self, namespace: str, *, purge: bool = ...) -> _memories.Forgotten:
        """Delete everything in a namespace. This cannot be undone."""
    def supersede(self, old: str, new: str, *, why: str | None = ..., namespace: str | None = ...) -> _reviews.Review:
        """Say that one stored memory replaces another. The old one leaves search and stays in history."""
    def reviews(self, **fields: Unpack[ReviewsFields]) -> _reviews.Reviews:
        """The pairs that nobody has decided on, the likeliest and most recalled first, and the notes that the code has
        outrun."""
    def review(self, id: str) -> _reviews.Review:
        """One pair, with what Clew noticed or what was decided."""
    def decide(
        self,
        id: str,
        decision: Literal["replace", "same", "both"],
        *,
        why: str | None = ...,
        if_updated_at: date | str | None = ...,
    ) -> _reviews.Review:
        """Say that the later memory replaces the earlier, that they are one fact, or that both are true."""
    def undo_decision(
        self, id: str, *, if_decided_by: str | None = ..., if_decided_at: date | str | None = ...
    ) -> _reviews.Review:
        """Take a decision back. A superseded memory is current again, and the pair returns to the queue."""
    def confirm(self, id: str, **fields: Unpack[ConfirmFields]) -> _memories.MemoryDetails:
        """Say that a note with `drift` still holds. It then shows none until the next change."""
    def undo_confirmation(
        self,
        id: str,
        *,
        namespace: str | None = ...,
        if_decided_by: str | None = ...,
        if_decided_at: date | str | None = ...,
    ) -> _memories.MemoryDetails:
        """Take the last confirmation back."""
    def auto_review(self, **fields: Unpack[AutoReviewFields]) -> _reviews.Queued:
        """Have the configured language model decide the queue, in the background. An unsure reply decides nothing."""
    def save_document(
        self,
        path: str,
        content: str,
        format: Literal["markdown", "text", "html", "pdf", "notebook", "code", "owners"] | None = ...,
        **fields: Unpack[SaveDocumentFields],
    ) -> _documents.SavedDocument:
        """Cut a document into chunks and index them. Sending it again changes only the chunks that differ."""
    def documents(self, **fields: Unpack[DocumentsFields]) -> Page[_documents.Document]:
        """The stored documents, by project and path, with the date, author and status of each."""
    def document(self, path: str | None = ..., **fields: Unpack[DocumentFields]) -> _documents.WholeDocument:
        """A document's passages in order. Name it by its path, or by the id of a passage to open it there."""
    def forget_document(self, path: str, **fields: Unpack[ForgetDocumentFields]) -> _memories.Forgotten:
        """Delete a document, its chunks with their earlier texts, and the facts extracted from it."""
    def repositories(self, **fields: Unpack[RepositoriesFields]) -> Page[_repositories.Repository]:
        """The synced repositories and folders, with when and at which commit each was last synced."""
    def export(self, namespaces: Sequence[str] | None = ...) -> Iterator[dict[str, Any]]:
        """Everything needed to restore the store, except its tokens, as JSON Lines."""
    def impact(self, name: Sequence[str], **fields: Unpack[ImpactFields]) -> _code.Impact:
        """What a change to some definitions, files or folders reaches: callers, implementers, importers, tests, files
        that change with it, notes and people."""
    def locate(self, query: str, **fields: Unpack[LocateFields]) -> _code.Located:
        """The files to change for a task or a pasted issue, each with its symbols, tests and reasons, and the notes on
        them."""
    def overview(self, path: str | None = ..., **fields: Unpack[OverviewFields]) -> _code.Overview:
        """What a project or folder is, and its main parts: what each is for, defines and depends on, and who knows
        it."""
    def entities(self, name: str | None = ..., **fields: Unpack[EntitiesFields]) -> _entities.Entities:
        """Find entities by name, alias, prefix or type. An exact match comes first; a near miss gets suggestions."""
    def entity(self, name: str, **fields: Unpack[EntityFields]) -> _entities.EntityContext:
        """An entity's aliases, relations, memories and place in the graph. Code also has its callers, tests, changes
        and people. A commit's hash gives that commit."""
    def entity_relations(self, name: str, **fields: Unpack[EntityRelationsFields]) -> Page[_entities.Relation]:
        """All of an entity's relations and co-mentions, a page at a time."""
    def entity_memories(
        self, name: str, other: str | None = ..., **fields: Unpack[EntityMemoriesFields]
    ) -> Page[_memories.StoredMemory]:
        """All live memories that name an entity, or that name two, newest first."""
    def traverse(self, name: str, **fields: Unpack[TraverseFields]) -> _entities.Graph:
        """The entities within some links of one, and the edges between them. `truncated` says when it was cut."""
    def paths(self, start: str, end: str, **fields: Unpack[PathsFields]) -> _entities.Paths:
        """The shortest paths between two entities, with the memories behind each link."""
    def export_graph(
        self, format: Literal["json", "graphml"] = ..., *, namespace: str | None = ..., all_namespaces: bool = ...
    ) -> _entities.ExportedGraph:
        """All entities and the edges between them, as JSON or GraphML."""
    def correct(
        self,
        action: Literal["alias", "merge", "split", "ignore", "relate", "declare"],
        name: str,
        other: str | None = ...,
        *,
        verb: str | None = ...,
        type: str | None = ...,
        namespace: str | None = ...,
    ) -> _entities.Corrected:
        """Alias, merge, split, ignore, relate or declare entities. It can be undone, and survives reindex and
        export."""
    def corrections(self, **fields: Unpack[CorrectionsFields]) -> Page[_entities.Correction]:
        """The corrections made to the graph, newest first."""
    def undo_correction(self, id: str) -> _entities.Corrected:
        """Withdraw a correction. The graph becomes what it would have been without it."""
    def context(self, query: str | None = ..., **fields: Unpack[ContextFields]) -> _agents.Context:
        """A project's memories in brief: the pinned and the newest, or those that best match a query."""
    def prime(self, **fields: Unpack[PrimeFields]) -> _agents.Primed:
        """What an agent should know at the start of a session, within a budget of tokens."""
    def pods(self, **fields: Unpack[PodsFields]) -> Page[_agents.Pod]:
        """The projects and sessions that hold memories, with the tools that wrote to each."""
    def status(
        self,
    ) -> _service.Status:
        """Count what is stored in the namespaces that the caller may read, and name the models in use."""
    def activity(self, **fields: Unpack[ActivityFields]) -> Page[_service.Activity]:
        """List recent reads and writes, newest first."""
    def insights(self, **fields: Unpack[InsightsFields]) -> _service.Insights:
        """Count the agents' searches, their latency and their misses, and name the most and least recalled memories."""
    def create_token(
        self, name: str, *, read: Sequence[str] = ..., write: Sequence[str] = ..., expires_at: date | str | None = ...
    ) -> _service.CreatedToken:
        """Make a token that may read or write some namespaces. It is shown only this once."""
    def tokens(
        self,
    ) -> Page[_service.Token]:
        """List the named tokens and what each may do."""
    def revoke_token(self, name: str) -> _service.Token:
        """Withdraw a token. Its next request is refused."""
    def config(
        self,
    ) -> _service.Config:
        """Show the settings, with secrets masked."""
    def set_config(self, settings: Mapping[str, Any]) -> _service.Config:
        """Change settings in config.toml. A daemon restarts to use them; `clew serve` must be restarted by hand."""
    def reindex(
        self,
    ) -> _service.Reindexed:
        """Rebuild every index from the record. Searches and writes go on meanwhile; `status` shows the progress."""
    def purge(
        self,
    ) -> _memories.Forgotten:
        """Wipe from the store's files everything that was forgotten earlier, or taken out of a document."""
    def redact(self, *, dry_run: bool = ...) -> _memories.Redacted:
        """Apply today's redaction rules to all that is stored, then purge. This cannot be undone."""

class AsyncMethods:
    async def search(self, query: str, **fields: Unpack[SearchFields]) -> _search.SearchResponse:
        """Find the memories and document chunks that best answer a query."""
    def answer(self, query: str, **fields: Unpack[SearchFields]) -> AsyncIterator[_search.AnswerEvent]:
        """Search, and stream a short answer with numbered citations."""
    async def remember(self, text: str, **fields: Unpack[RememberFields]) -> _memories.Saved:
        """Save a memory. The answer lists the live ones about the same thing, in case one should supersede the
        other."""
    async def remember_many(
        self, items: Iterable[str | Mapping[str, Any]], *, idempotency_key: str | None = ...
    ) -> _memories.BatchSaved:
        """Save up to 1,000 memories, all or none. It lists no `similar` or `nearby`."""
    async def list(self, **fields: Unpack[ListFields]) -> Page[_memories.StoredMemory]:
        """Memories, newest first."""
    async def details(self, id: str, *, namespace: str | None = ...) -> _memories.MemoryDetails:
        """One memory, with all its fields."""
    async def edit(self, id: str, **fields: Unpack[EditFields]) -> _memories.Saved:
        """Change some fields of a memory. What it said before stays in its history."""
    async def history(self, id: str, *, namespace: str | None = ...) -> _memories.History:
        """What a memory replaced, what replaced it, and what it said before each edit."""
    async def archive(
        self, id: str, *, namespace: str | None = ..., if_updated_at: date | str | None = ...
    ) -> _memories.MemoryDetails:
        """Take a memory out of search, and keep it."""
    async def restore(
        self, id: str, *, namespace: str | None = ..., if_updated_at: date | str | None = ...
    ) -> _memories.MemoryDetails:
        """Bring an archived memory back."""
    async def dispute(
        self,
        id: str,
        reason: str | None = ...,
        *,
        namespace: str | None = ...,
        if_updated_at: date | str | None = ...,
        clear: bool = ...,
    ) -> _memories.MemoryDetails:
        """Mark a memory as doubted, or withdraw the mark. It stays in search, marked."""
    async def share(
        self, id: str, to: str, *, namespace: str | None = ..., if_updated_at: date | str | None = ...
    ) -> _memories.MemoryDetails:
        """Put a linked copy in another namespace, and return it. Edits, supersession and forgetting reach the copy."""
    async def unshare(
        self, id: str, to: str | None = ..., *, namespace: str | None = ..., if_updated_at: date | str | None = ...
    ) -> _memories.Forgotten:
        """Remove a memory's linked copies."""
    async def forget(
        self, id: str, *, namespace: str | None = ..., if_updated_at: date | str | None = ..., purge: bool = ...
    ) -> _memories.Forgotten:
        """Delete a memory with its history and its shared copies. This cannot be undone."""
    async def forget_namespace(self, namespace: str, *, purge: bool = ...) -> _memories.Forgotten:
        """Delete everything in a namespace. This cannot be undone."""
    async def supersede(
        self, old: str, new: str, *, why: str | None = ..., namespace: str | None = ...
    ) -> _reviews.Review:
        """Say that one stored memory replaces another. The old one leaves search and stays in history."""
    async def reviews(self, **fields: Unpack[ReviewsFields]) -> _reviews.Reviews:
        """The pairs that nobody has decided on, the likeliest and most recalled first, and the notes that the code has
        outrun."""
    async def review(self, id: str) -> _reviews.Review:
        """One pair, with what Clew noticed or what was decided."""
    async def decide(
        self,
        id: str,
        decision: Literal["replace", "same", "both"],
        *,
        why: str | None = ...,
        if_updated_at: date | str | None = ...,
    ) -> _reviews.Review:
        """Say that the later memory replaces the earlier, that they are one fact, or that both are true."""
    async def undo_decision(
        self, id: str, *, if_decided_by: str | None = ..., if_decided_at: date | str | None = ...
    ) -> _reviews.Review:
        """Take a decision back. A superseded memory is current again, and the pair returns to the queue."""
    async def confirm(self, id: str, **fields: Unpack[ConfirmFields]) -> _memories.MemoryDetails:
        """Say that a note with `drift` still holds. It then shows none until the next change."""
    async def undo_confirmation(
        self,
        id: str,
        *,
        namespace: str | None = ...,
        if_decided_by: str | None = ...,
        if_decided_at: date | str | None = ...,
    ) -> _memories.MemoryDetails:
        """Take the last confirmation back."""
    async def auto_review(self, **fields: Unpack[AutoReviewFields]) -> _reviews.Queued:
        """Have the configured language model decide the queue, in the background. An unsure reply decides nothing."""
    async def save_document(
        self,
        path: str,
        content: str,
        format: Literal["markdown", "text", "html", "pdf", "notebook", "code", "owners"] | None = ...,
        **fields: Unpack[SaveDocumentFields],
    ) -> _documents.SavedDocument:
        """Cut a document into chunks and index them. Sending it again changes only the chunks that differ."""
    async def documents(self, **fields: Unpack[DocumentsFields]) -> Page[_documents.Document]:
        """The stored documents, by project and path, with the date, author and status of each."""
    async def document(self, path: str | None = ..., **fields: Unpack[DocumentFields]) -> _documents.WholeDocument:
        """A document's passages in order. Name it by its path, or by the id of a passage to open it there."""
    async def forget_document(self, path: str, **fields: Unpack[ForgetDocumentFields]) -> _memories.Forgotten:
        """Delete a document, its chunks with their earlier texts, and the facts extracted from it."""
    async def repositories(self, **fields: Unpack[RepositoriesFields]) -> Page[_repositories.Repository]:
        """The synced repositories and folders, with when and at which commit each was last synced."""
    def export(self, namespaces: Sequence[str] | None = ...) -> AsyncIterator[dict[str, Any]]:
        """Everything needed to restore the store, except its tokens, as JSON Lines."""
    async def impact(self, name: Sequence[str], **fields: Unpack[ImpactFields]) -> _code.Impact:
        """What a change to some definitions, files or folders reaches: callers, implementers, importers, tests, files
        that change with it, notes and people."""
    async def locate(self, query: str, **fields: Unpack[LocateFields]) -> _code.Located:
        """The files to change for a task or a pasted issue, each with its symbols, tests and reasons, and the notes on
        them."""
    async def overview(self, path: str | None = ..., **fields: Unpack[OverviewFields]) -> _code.Overview:
        """What a project or folder is, and its main parts: what each is for, defines and depends on, and who knows
        it."""
    async def entities(self, name: str | None = ..., **fields: Unpack[EntitiesFields]) -> _entities.Entities:
        """Find entities by name, alias, prefix or type. An exact match comes first; a near miss gets suggestions."""
    async def entity(self, name: str, **fields: Unpack[EntityFields]) -> _entities.EntityContext:
        """An entity's aliases, relations, memories and place in the graph. Code also has its callers, tests, changes
        and people. A commit's hash gives that commit."""
    async def entity_relations(self, name: str, **fields: Unpack[EntityRelationsFields]) -> Page[_entities.Relation]:
        """All of an entity's relations and co-mentions, a page at a time."""
    async def entity_memories(
        self, name: str, other: str | None = ..., **fields: Unpack[EntityMemoriesFields]
    ) -> Page[_memories.StoredMemory]:
        """All live memories that name an entity, or that name two, newest first."""
    async def traverse(self, name: str, **fields: Unpack[TraverseFields]) -> _entities.Graph:
        """The entities within some links of one, and the edges between them. `truncated` says when it was cut."""
    async def paths(self, start: str, end: str, **fields: Unpack[PathsFields]) -> _entities.Paths:
        """The shortest paths between two entities, with the memories behind each link."""
    async def export_graph(
        self, format: Literal["json", "graphml"] = ..., *, namespace: str | None = ..., all_namespaces: bool = ...
    ) -> _entities.ExportedGraph:
        """All entities and the edges between them, as JSON or GraphML."""
    async def correct(
        self,
        action: Literal["alias", "merge", "split", "ignore", "relate", "declare"],
        name: str,
        other: str | None = ...,
        *,
        verb: str | None = ...,
        type: str | None = ...,
        namespace: str | None = ...,
    ) -> _entities.Corrected:
        """Alias, merge, split, ignore, relate or declare entities. It can be undone, and survives reindex and
        export."""
    async def corrections(self, **fields: Unpack[CorrectionsFields]) -> Page[_entities.Correction]:
        """The corrections made to the graph, newest first."""
    async def undo_correction(self, id: str) -> _entities.Corrected:
        """Withdraw a correction. The graph becomes what it would have been without it."""
    async def context(self, query: str | None = ..., **fields: Unpack[ContextFields]) -> _agents.Context:
        """A project's memories in brief: the pinned and the newest, or those that best match a query."""
    async def prime(self, **fields: Unpack[PrimeFields]) -> _agents.Primed:
        """What an agent should know at the start of a session, within a budget of tokens."""
    async def pods(self, **fields: Unpack[PodsFields]) -> Page[_agents.Pod]:
        """The projects and sessions that hold memories, with the tools that wrote to each."""
    async def status(
        self,
    ) -> _service.Status:
        """Count what is stored in the namespaces that the caller may read, and name the models in use."""
    async def activity(self, **fields: Unpack[ActivityFields]) -> Page[_service.Activity]:
        """List recent reads and writes, newest first."""
    async def insights(self, **fields: Unpack[InsightsFields]) -> _service.Insights:
        """Count the agents' searches, their latency and their misses, and name the most and least recalled memories."""
    async def create_token(
        self, name: str, *, read: Sequence[str] = ..., write: Sequence[str] = ..., expires_at: date | str | None = ...
    ) -> _service.CreatedToken:
        """Make a token that may read or write some namespaces. It is shown only this once."""
    async def tokens(
        self,
    ) -> Page[_service.Token]:
        """List the named tokens and what each may do."""
    async def revoke_token(self, name: str) -> _service.Token:
        """Withdraw a token. Its next request is refused."""
    async def config(
        self,
    ) -> _service.Config:
        """Show the settings, with secrets masked."""
    async def set_config(self, settings: Mapping[str, Any]) -> _service.Config:
        """Change settings in config.toml. A daemon restarts to use them; `clew serve` must be restarted by hand."""
    async def reindex(
        self,
    ) -> _service.Reindexed:
        """Rebuild every index from the record. Searches and writes go on meanwhile; `status` shows the progress."""
    async def purge(
        self,
    ) -> _memories.Forgotten:
        """Wipe from the store's files everything that was forgotten earlier, or taken out of a document."""
    async def redact(self, *, dry_run: bool = ...) -> _memories.Redacted:
        """Apply today's redaction rules to all that is stored, then purge. This cannot be undone."""
