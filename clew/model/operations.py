"""The table of operations. The routes, the Python methods, their types and the reference pages follow from it.

To add one, write its request and response models, a row here and a handler in `engine/operations/`, and run
`python -m tests.support.generated`. Models are named and not imported, so that thin clients need no pydantic.
"""

from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple

JSON, EVENTS, LINES, FILE = "application/json", "text/event-stream", "application/x-ndjson", "application/octet-stream"
QUERY_METHODS = ("GET", "DELETE")
KEY_HEADER, KEYED = "Idempotency-Key", ("remember", "remember_many")
"""The header, and the operations whose `idempotency_key` it fills."""


class Operation(NamedTuple):
    name: str
    route: str
    """A `{field}` is that field of the request. The others are in the query string of GET and DELETE, else the body."""
    access: Literal["anyone", "read", "write", "owner"]
    """`owner` is enforced before the handler runs. Handlers check namespaces themselves."""
    request_model: str
    response_model: str
    """For a stream, the model of each item. A file has none."""
    description: str
    arguments: str | None = ""
    """The fields that the Python method takes by position; `name=id` renames one. None makes no method."""
    fills: str = ""
    """What a client adds from its settings and surroundings, where the caller gave none."""
    lane: Literal["bulk", "model", "long", "upkeep"] | None = None
    """The server's queue for it. Default: that of the reads, or of the writes."""
    stream: str | None = None
    """The media type of a response that is sent as it is made. Its handler returns an iterator."""

    @property
    def method(self) -> str:
        return self.route.partition(" ")[0]

    @property
    def path(self) -> str:
        return self.route.partition(" ")[2]

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @property
    def request(self) -> Any:
        return _model(self.request_model)

    @property
    def response(self) -> Any:
        return _model(self.response_model) if self.response_model else bytes


@cache
def _model(name: str) -> Any:
    if name.startswith("Page["):
        return _model("base.Page")[_model(name.removeprefix("Page[").removesuffix("]"))]
    module, _, model = name.partition(".")
    return getattr(import_module(f"clew.model.{module}"), model)


# fmt: off
SECTIONS = {
    "Search": (
        Operation("search", "POST /v1/search", "read", "search.SearchRequest", "search.SearchResponse",
            "Find the memories and document chunks that best answer a query.",
            arguments="query", fills="namespaces also_read timezone defaults"),
        Operation("answer", "POST /v1/answer", "read", "search.SearchRequest", "search.AnswerEvent",
            "Search, and stream a short answer with numbered citations.",
            arguments="query", fills="namespaces also_read timezone defaults", lane="model", stream=EVENTS),
        Operation("eval", "POST /v1/eval", "read", "evaluation.Evaluate", "evaluation.Evaluation",
            "Ask questions whose answers are known, and report recall and hit rate.", arguments=None, lane="long"),
    ),
    "Memories": (
        Operation("remember", "POST /v1/memories", "write", "memories.NewMemory", "memories.Saved",
            "Save a memory. The answer lists the live ones about the same thing, in case one should supersede the "
            "other.", arguments="text", fills="namespace project session timezone"),
        Operation("remember_many", "POST /v1/memories/batch", "write", "memories.Batch", "memories.BatchSaved",
            "Save up to 1,000 memories, all or none. It lists no `similar` or `nearby`.", arguments="items",
            lane="bulk"),
        Operation("list", "GET /v1/memories", "read", "search.ListMemories", "Page[memories.StoredMemory]",
            "Memories, newest first.", fills="namespaces timezone"),
        Operation("details", "GET /v1/memories/{id}", "read", "memories.ById", "memories.MemoryDetails",
            "One memory, with all its fields.", arguments="id", fills="namespace"),
        Operation("edit", "PATCH /v1/memories/{id}", "write", "memories.Edit", "memories.Saved",
            "Change some fields of a memory. What it said before stays in its history.",
            arguments="id", fills="namespace timezone"),
        Operation("history", "GET /v1/memories/{id}/history", "read", "memories.ById", "memories.History",
            "What a memory replaced, what replaced it, and what it said before each edit.",
            arguments="id", fills="namespace"),
        Operation("archive", "POST /v1/memories/{id}/archive", "write", "memories.AsSeen", "memories.MemoryDetails",
            "Take a memory out of search, and keep it.", arguments="id", fills="namespace"),
        Operation("restore", "POST /v1/memories/{id}/restore", "write", "memories.AsSeen", "memories.MemoryDetails",
            "Bring an archived memory back.", arguments="id", fills="namespace"),
        Operation("dispute", "POST /v1/memories/{id}/dispute", "write", "memories.Dispute", "memories.MemoryDetails",
            "Mark a memory as doubted, or withdraw the mark. It stays in search, marked.",
            arguments="id reason", fills="namespace"),
        Operation("share", "POST /v1/memories/{id}/share", "write", "memories.Share", "memories.MemoryDetails",
            "Put a linked copy in another namespace, and return it. Edits, supersession and forgetting reach the "
            "copy.", arguments="id to", fills="namespace"),
        Operation("unshare", "POST /v1/memories/{id}/unshare", "write", "memories.Unshare", "memories.Forgotten",
            "Remove a memory's linked copies.", arguments="id to", fills="namespace"),
        Operation("forget", "DELETE /v1/memories/{id}", "write", "memories.Forget", "memories.Forgotten",
            "Delete a memory with its history and its shared copies. This cannot be undone.",
            arguments="id", fills="namespace"),
        Operation("forget_namespace", "DELETE /v1/namespaces/{namespace}", "write", "memories.ForgetNamespace",
            "memories.Forgotten",
            "Delete everything in a namespace. This cannot be undone.", arguments="namespace"),
    ),
    "Changed facts": (
        Operation("supersede", "POST /v1/supersede", "write", "reviews.Supersede", "reviews.Review",
            "Say that one stored memory replaces another. The old one leaves search and stays in history.",
            arguments="old new", fills="namespace"),
        Operation("reviews", "GET /v1/reviews", "read", "reviews.ListReviews", "reviews.Reviews",
            "The pairs that nobody has decided on, the likeliest and most recalled first, and the notes that the code "
            "has outrun.", fills="namespaces"),
        Operation("review", "GET /v1/reviews/{id}", "read", "reviews.ReviewId", "reviews.Review",
            "One pair, with what Clew noticed or what was decided.", arguments="id"),
        Operation("decide", "POST /v1/reviews/{id}", "write", "reviews.Decide", "reviews.Review",
            "Say that the later memory replaces the earlier, that they are one fact, or that both are true.",
            arguments="id decision"),
        Operation("undo_decision", "DELETE /v1/reviews/{id}", "write", "reviews.UndoDecision", "reviews.Review",
            "Take a decision back. A superseded memory is current again, and the pair returns to the queue.",
            arguments="id"),
        Operation("confirm", "POST /v1/memories/{id}/confirm", "write", "reviews.Confirm", "memories.MemoryDetails",
            "Say that a note with `drift` still holds. It then shows none until the next change.",
            arguments="id", fills="namespace"),
        Operation("undo_confirmation", "DELETE /v1/memories/{id}/confirm", "write", "reviews.UndoConfirmation",
            "memories.MemoryDetails", "Take the last confirmation back.", arguments="id", fills="namespace"),
        Operation("decide_and_list", "POST /v1/reviews", "write", "reviews.DecideAndList", "reviews.Reviews",
            "Decide about one pair or note, or undo that, if an `id` is given, and list what is left.",
            arguments=None, fills="namespaces"),
        Operation("auto_review", "POST /v1/auto-review", "write", "reviews.AutoReview", "reviews.Queued",
            "Have the configured language model decide the queue, in the background. An unsure reply decides "
            "nothing.", fills="namespaces"),
    ),
    "Documents and files": (
        Operation("save_document", "POST /v1/documents", "write", "documents.NewDocument", "documents.SavedDocument",
            "Cut a document into chunks and index them. Sending it again changes only the chunks that differ.",
            arguments="path content format", fills="namespace", lane="bulk"),
        Operation("save_documents", "POST /v1/documents/batch", "write", "documents.DocumentBatch",
            "documents.DocumentsSaved",
            "Save several documents and drop those whose files are gone, all or none.",
            arguments=None, fills="namespace"),
        Operation("documents", "GET /v1/documents", "read", "documents.ListDocuments", "Page[documents.Document]",
            "The stored documents, by project and path, with the date, author and status of each.", fills="namespace"),
        Operation("document", "GET /v1/document", "read", "documents.ReadDocument", "documents.WholeDocument",
            "A document's passages in order. Name it by its path, or by the id of a passage to open it there.",
            arguments="path", fills="namespace"),
        Operation("forget_document", "DELETE /v1/documents", "write", "documents.ForgetDocument", "memories.Forgotten",
            "Delete a document, its chunks with their earlier texts, and the facts extracted from it.",
            arguments="path", fills="namespace"),
        Operation("forgotten_documents", "POST /v1/documents/forgotten", "read", "documents.FindForgotten",
            "Page[documents.DocumentKey]",
            "Which of these paths someone has forgotten, so that a sync need not send them.",
            arguments=None, fills="namespace"),
        Operation("commits", "GET /v1/commits", "read", "repositories.ListCommits", "Page[repositories.StoredCommit]",
            "The hash and date of each commit of a project's history.", arguments=None, fills="namespace"),
        Operation("histories", "GET /v1/histories", "read", "repositories.ListHistories", "repositories.Histories",
            "Which repository each project holds, and how far along its default branch.",
            arguments=None, fills="namespace"),
        Operation("save_history", "POST /v1/histories", "write", "repositories.MoveHistory",
            "repositories.RepositoryHistory",
            "Move a project to a commit, unless another client has moved it meanwhile.",
            arguments=None, fills="namespace"),
        Operation("save_commits", "POST /v1/commits", "write", "repositories.CommitBatch", "memories.Imported",
            "Store commits as memories. One that was rebased or cherry-picked stays one memory, with its latest "
            "hash.", arguments=None, fills="namespace"),
        Operation("releases", "GET /v1/releases", "read", "repositories.ListCommits", "Page[repositories.TagState]",
            "The tags of a project's repository.", arguments=None, fills="namespace"),
        Operation("save_releases", "POST /v1/releases", "write", "repositories.TagBatch", "memories.Imported",
            "Store tags that were added, moved or deleted.", arguments=None, fills="namespace"),
        Operation("watched", "POST /v1/drift/watched", "read", "drift.FindWatched", "drift.WatchList",
            "The code that notes name, for a sync to follow through its commits.", arguments=None, fills="namespace"),
        Operation("save_drift", "POST /v1/drift", "write", "drift.DriftBatch", "drift.DriftSaved",
            "Store what became of that code.", arguments=None, fills="namespace"),
        Operation("save_repository", "POST /v1/repositories", "write", "repositories.SyncState",
            "repositories.Repository",
            "Record that a sync has started or finished.", arguments=None, fills="namespace"),
        Operation("embed", "POST /v1/embed", "write", "repositories.Embed", "repositories.Embedded",
            "Make some of the vectors that a sync has left for later, and say how many are waiting.",
            arguments=None, fills="namespace", lane="bulk"),
        Operation("repositories", "GET /v1/repositories", "read", "repositories.ListRepositories",
            "Page[repositories.Repository]",
            "The synced repositories and folders, with when and at which commit each was last synced.",
            fills="namespace"),
        Operation("forget_repository", "DELETE /v1/repositories", "write", "repositories.RepositoryKey",
            "memories.Forgotten",
            "Delete a synced repository's files and commits. The notes that were saved in its project stay.",
            arguments=None, fills="namespace"),
        Operation("import", "POST /v1/import", "write", "memories.Import", "memories.Imported",
            "Save memories or restore an export's lines. Bad items are reported, and the good ones are kept.",
            arguments=None, fills="namespace timezone", lane="bulk"),
        Operation("export", "GET /v1/export", "read", "memories.Export", "exports.ExportLine",
            "Everything needed to restore the store, except its tokens, as JSON Lines.",
            arguments="namespaces", lane="long", stream=LINES),
    ),
    "Code": (
        Operation("impact", "GET /v1/impact", "read", "code.AskImpact", "code.Impact",
            "What a change to some definitions, files or folders reaches: callers, implementers, importers, tests, "
            "files that change with it, notes and people.", arguments="name", fills="namespace prefer_project"),
        Operation("locate", "POST /v1/locate", "read", "code.AskLocate", "code.Located",
            "The files to change for a task or a pasted issue, each with its symbols, tests and reasons, and the "
            "notes on them.", arguments="query", fills="namespace prefer_project"),
        Operation("overview", "GET /v1/overview", "read", "code.AskOverview", "code.Overview",
            "What a project or folder is, and its main parts: what each is for, defines and depends on, and who "
            "knows it.", arguments="path", fills="namespace prefer_project"),
        Operation("code_map", "GET /v1/map", "read", "map.AskMap", "map.MapPlace",
            "A place on the dashboard's map: a folder's parts and files, or a file's or a definition's source; with "
            "its changes, people and notes.", arguments=None, fills="namespace"),
    ),
    "Entities": (
        Operation("entities", "GET /v1/entities", "read", "entities.FindEntities", "entities.Entities",
            "Find entities by name, alias, prefix or type. An exact match comes first; a near miss gets "
            "suggestions.", arguments="name", fills="namespace"),
        Operation("entity", "GET /v1/entities/{id}", "read", "entities.ShowEntity", "entities.EntityContext",
            "An entity's aliases, relations, memories and place in the graph. Code also has its callers, tests, "
            "changes and people. A commit's hash gives that commit.",
            arguments="name=id", fills="namespace prefer_project"),
        Operation("entity_relations", "GET /v1/entities/{id}/relations", "read", "entities.ListRelations",
            "Page[entities.Relation]",
            "All of an entity's relations and co-mentions, a page at a time.",
            arguments="name=id", fills="namespace prefer_project"),
        Operation("entity_memories", "GET /v1/entities/{id}/memories", "read", "entities.ListMentions",
            "Page[memories.StoredMemory]",
            "All live memories that name an entity, or that name two, newest first.",
            arguments="name=id other", fills="namespace prefer_project"),
        Operation("traverse", "GET /v1/entities/{id}/graph", "read", "entities.Traverse", "entities.Graph",
            "The entities within some links of one, and the edges between them. `truncated` says when it was cut.",
            arguments="name=id", fills="namespace prefer_project"),
        Operation("paths", "GET /v1/paths", "read", "entities.FindPaths", "entities.Paths",
            "The shortest paths between two entities, with the memories behind each link.",
            arguments="start end", fills="namespace prefer_project"),
        Operation("export_graph", "GET /v1/graph", "read", "entities.ExportGraph", "entities.ExportedGraph",
            "All entities and the edges between them, as JSON or GraphML.",
            arguments="format", fills="namespace", lane="long"),
        Operation("correct", "POST /v1/corrections", "write", "entities.Correct", "entities.Corrected",
            "Alias, merge, split, ignore, relate or declare entities. It can be undone, and survives reindex and "
            "export.", arguments="action name other", fills="namespace"),
        Operation("corrections", "GET /v1/corrections", "read", "entities.ListCorrections", "Page[entities.Correction]",
            "The corrections made to the graph, newest first.", fills="namespace"),
        Operation("undo_correction", "DELETE /v1/corrections/{id}", "write", "entities.UndoCorrection",
            "entities.Corrected",
            "Withdraw a correction. The graph becomes what it would have been without it.", arguments="id"),
    ),
    "Agents": (
        Operation("context", "GET /v1/context", "read", "agents.ContextRequest", "agents.Context",
            "A project's memories in brief: the pinned and the newest, or those that best match a query.",
            arguments="query", fills="namespaces also_read project timezone"),
        Operation("prime", "GET /v1/prime", "read", "agents.PrimeRequest", "agents.Primed",
            "What an agent should know at the start of a session, within a budget of tokens.\n\n"
            "Pinned memories come first. Conventions and preferences, gotchas, recent decisions, open tasks and the "
            "session's own notes share what is left. Nothing superseded, archived or captured is included.",
            fills="namespaces also_read project session timezone"),
        Operation("pods", "GET /v1/pods", "read", "agents.ListPods", "Page[agents.Pod]",
            "The projects and sessions that hold memories, with the tools that wrote to each.",
            fills="namespaces timezone"),
        Operation("hook", "POST /v1/hook", "read", "agents.HookRequest", "agents.Injection",
            "The few memories that bear on a prompt, or that name some files or a command, as text to inject. With "
            "none of these, the priming snapshot.", arguments=None, fills="namespace also_read"),
        Operation("capture", "POST /v1/capture", "write", "agents.Exchange", "agents.Captured",
            "Save a prompt and its reply in brief, as an episode that can be searched but is never injected or "
            "primed.\n\n"
            "A standing instruction in the prompt becomes a convention, and a configured language model later "
            "distils the session. Whatever repeats an injected memory is left out, so that a corrected or "
            "forgotten one lives on in no copy.", arguments=None, fills="namespace"),
        Operation("capture_many", "POST /v1/capture/batch", "write", "agents.Exchanges", "agents.CapturedMany",
            "Capture the exchanges of past sessions. Sending them again makes no copies.",
            arguments=None, fills="namespace"),
    ),
    "Watching a store": (
        Operation("status", "GET /v1/status", "read", "base.Empty", "service.Status",
            "Count what is stored in the namespaces that the caller may read, and name the models in use."),
        Operation("doctor", "GET /v1/doctor", "read", "base.Empty", "service.Diagnosis",
            "Check the store, its indexes and its models, and give the fix for each problem.\n\n"
            "A token is told about its own namespaces and the embedder. The rest is for the owner, and calls the "
            "providers.", arguments=None, lane="long"),
        Operation("activity", "GET /v1/activity", "read", "service.ListActivity", "Page[service.Activity]",
            "List recent reads and writes, newest first."),
        Operation("insights", "GET /v1/insights", "read", "service.ShowInsights", "service.Insights",
            "Count the agents' searches, their latency and their misses, and name the most and least recalled "
            "memories.", fills="timezone"),
    ),
    "For the owner": (
        Operation("create_token", "POST /v1/tokens", "owner", "service.NewToken", "service.CreatedToken",
            "Make a token that may read or write some namespaces. It is shown only this once.", arguments="name"),
        Operation("tokens", "GET /v1/tokens", "owner", "base.Empty", "Page[service.Token]",
            "List the named tokens and what each may do."),
        Operation("revoke_token", "DELETE /v1/tokens/{name}", "owner", "service.TokenByName", "service.Token",
            "Withdraw a token. Its next request is refused.", arguments="name"),
        Operation("config", "GET /v1/config", "owner", "base.Empty", "service.Config",
            "Show the settings, with secrets masked."),
        Operation("set_config", "PATCH /v1/config", "owner", "service.SetConfig", "service.Config",
            "Change settings in config.toml. A daemon restarts to use them; `clew serve` must be restarted by "
            "hand.", arguments="settings"),
        Operation("backup", "GET /v1/backup", "owner", "base.Empty", "",
            "A consistent copy of the record, as an SQLite file. `clew restore-backup` puts it in place.",
            arguments=None, lane="upkeep", stream=FILE),
        Operation("reindex", "POST /v1/reindex", "owner", "base.Empty", "service.Reindexed",
            "Rebuild every index from the record. Searches and writes go on meanwhile; `status` shows the "
            "progress.", lane="upkeep"),
        Operation("purge", "POST /v1/purge", "owner", "base.Empty", "memories.Forgotten",
            "Wipe from the store's files everything that was forgotten earlier, or taken out of a document.",
            lane="upkeep"),
        Operation("redact", "POST /v1/redact", "owner", "memories.Redact", "memories.Redacted",
            "Apply today's redaction rules to all that is stored, then purge. This cannot be undone.", lane="upkeep"),
        Operation("stop", "POST /v1/stop", "owner", "base.Empty", "service.Stopped",
            "Shut the server down.", arguments=None),
    ),
    "The dashboard's session": (
        Operation("sign_in_link", "POST /v1/session/links", "write", "service.NewLink", "service.Link",
            "Make a one-time path that signs a browser in.", arguments=None),
        Operation("sign_in", "POST /sign-in", "anyone", "service.SignIn", "service.SignedIn",
            "Trade a token or a link's code for a session cookie.", arguments=None),
        Operation("session", "GET /v1/session", "read", "base.Empty", "service.Viewer",
            "Who is calling, and what they may read and write.", arguments=None),
        Operation("sign_out", "DELETE /v1/session", "write", "base.Empty", "service.SignedOut",
            "End the browser's session.", arguments=None),
    ),
}
# fmt: on
OPERATIONS = {row.name: row for rows in SECTIONS.values() for row in rows}
