"""Operations on synced repositories: which one each project holds, and the folders that are synced."""

from collections.abc import Iterable
from pathlib import PurePosixPath, PureWindowsPath

from clew.engine import drift
from clew.engine.checkouts import is_shared
from clew.engine.documents import settle_successors
from clew.engine.interpreter import in_bulk
from clew.engine.operations.memories import finish_forgetting
from clew.engine.registry import operation
from clew.engine.saving import Cleaner
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.base import Page
from clew.model.errors import Conflict, NotFound
from clew.model.memories import Forgotten
from clew.model.moments import from_micros, now_micros
from clew.model.repositories import (
    Embed,
    Embedded,
    Histories,
    HistoryState,
    ListHistories,
    ListRepositories,
    MoveHistory,
    Repository,
    RepositoryHistory,
    RepositoryKey,
    SyncState,
)
from clew.store.record.documents import DocumentRecord
from clew.store.record.repositories import HistoryRecord, RepositoryRecord
from clew.store.tables import Tables
from clew.store.writer import Writer

REACHES = 50
"""How many are remembered. One that is forgotten only makes a sync send some commits again."""
SIGNS = 100
"""Past this, the clones that have not synced for longest are recognised by their history alone."""
MOVED = "Another clone has moved {project!r} on meanwhile. Run the command again."


@operation("histories")
def list_histories(workspace: Workspace, caller: Caller, request: ListHistories) -> Histories:
    with workspace.database.reading(snapshot=True) as db:
        if request.all_namespaces:
            names = list(filter(caller.can_read, {*db.histories.namespaces(), *db.repositories.namespaces()}))
        else:
            names = [workspace.readable(caller, request.namespace)]
        parts = [it for it in db.repositories.of_namespaces(names) if not _is_absolute(it.folder)]
        # Release 0.2 kept only what each sync had checked out. No commit of that is later than the sync.
        found = {
            it[:2]: HistoryRecord(it.namespace, it.project, [], None, it.head, it.branch, it.synced_at // 1_000_000)
            for it in sorted(parts, key=lambda it: it.synced_at)
        }
        found |= {it[:2]: it for it in db.histories.of_namespaces(names)}
        shared = not caller.owner or is_shared(workspace, db)
    items = [
        RepositoryHistory(**history._asdict(), folders=[it.folder for it in parts if it[:2] == key])
        for key, history in sorted(found.items())
    ]
    return Histories(items=items, shared=shared)


@operation("save_history")
def save_history(workspace: Workspace, caller: Caller, request: MoveHistory) -> RepositoryHistory:
    namespace = workspace.writable(caller, request.namespace)
    history = as_history(request, namespace, Cleaner(workspace))
    with workspace.database.writing([namespace]) as db:
        before = db.histories.find(namespace, history.project)
        known = before.signs if before else []
        others = db.histories.of_namespaces([namespace])
        own = {*(it for it in request.signs if it.startswith("first:")), request.remote} - {None}
        if before and known:
            is_as_seen = not request.new and before.head == request.after
        else:  # Two clones may each begin the repository's project at once, under their own folders' names.
            is_as_seen = request.new and sum(bool(own & {*it.signs, it.remote}) for it in others) <= request.relatives
        if not is_as_seen:
            raise Conflict(MOVED.format(project=history.project))
        for other in others:
            if request.clone in other.signs:
                db.histories.put(other._replace(signs=[it for it in other.signs if it != request.clone]))
        signs = dict.fromkeys([*request.signs, request.clone, *known])
        history = history._replace(signs=sorted(signs, key=lambda it: not it.startswith("first:"))[:SIGNS])
        db.histories.put(history)
    return RepositoryHistory(**history._asdict())


def require_head(db: Tables, namespace: str, projects: Iterable[str], head: str | None) -> None:
    """Of two clones that sync at one moment, the one that is overtaken must write no more."""
    for project in projects:
        if (history := db.histories.find(namespace, project)) and history.head and history.head != head:
            outdated = f"A later Clew syncs {project!r}, and keeps it from going back. Upgrade Clew on this machine."
            raise Conflict(MOVED.format(project=project) if head else outdated)


def embed_later(workspace: Workspace, writer: Writer, wanted: bool) -> None:
    if wanted and workspace.vectors:
        writer.embed_later = True
        workspace.vectors.leave_backlog()


@operation("save_repository")
def save_repository(workspace: Workspace, caller: Caller, request: SyncState) -> Repository:
    namespace = workspace.writable(caller, request.namespace)
    with workspace.database.writing([namespace]) as db:
        repository = as_record(request, namespace, now_micros(), Cleaner(workspace))
        require_head(db, namespace, [repository.project] if request.commit else [], request.head)
        before = db.repositories.find(*repository[:3])
        reaches = [*dict.fromkeys(repository.reaches + (before.reaches if before else []))]
        db.repositories.put(repository := repository._replace(reaches=reaches[:REACHES]))
        described = _described(db, repository)
    if request.finished:
        workspace.code.settle()
    return described


@operation("embed")
def embed(workspace: Workspace, caller: Caller, request: Embed) -> Embedded:
    namespace, vectors = workspace.writable(caller, request.namespace), workspace.vectors
    if not (vectors and (before := vectors.waiting([namespace], request.project))):
        return Embedded()
    vectors.leave_backlog()
    with in_bulk():
        notices = vectors.embed_waiting([namespace], request.project)
        workspace.index()
    waiting = vectors.waiting([namespace], request.project)
    return Embedded(done=max(before - waiting, 0), waiting=waiting, notices=notices)


@operation("repositories")
def list_repositories(workspace: Workspace, caller: Caller, request: ListRepositories) -> Page[Repository]:
    namespace = workspace.readable(caller, request.namespace)
    with workspace.database.reading() as db:
        found = [it for it in db.repositories.of_namespaces([namespace]) if request.project in (None, it.project)]
        items = [_described(db, repository) for repository in found[request.places]]
    return Page(items=items, next=request.next_cursor(len(found)), total=len(found))


@operation("forget_repository")
def forget_repository(workspace: Workspace, caller: Caller, request: RepositoryKey) -> Forgotten:
    namespace = workspace.writable(caller, request.namespace)
    with workspace.database.changing(caller, [namespace]) as writer:
        db = writer.db
        repository = db.repositories.find(namespace, request.project, request.folder)
        if repository is None:
            raise NotFound(f"No such folder of the project {request.project!r} is synced. See `clew sync --list`.")
        db.repositories.delete(repository)
        others = db.repositories.of_project(namespace, request.project)
        was_last = not _is_absolute(repository.folder) and all(_is_absolute(it.folder) for it in others)
        commits = db.repositories.commit_rows(namespace, request.project) if was_last else []
        count = sum(map(writer.delete, db.memories.stored(commits).values()))
        if was_last:
            db.releases.delete(namespace, request.project)
        if not any(it.folder == "" for it in others):
            drift.drop(writer, namespace, request.project, "" if was_last else repository.folder)
        for document in db.documents.of_project(namespace, request.project):
            if _holds(repository, document) and not any(_holds(other, document) for other in others):
                count += sum(map(writer.delete, db.memories.of_document(document.number)))
                db.documents.delete(document.number)
        settle_successors(writer, namespace, request.project)
        if was_last and not any(it.origin for it in db.documents.of_project(namespace, request.project)):
            db.histories.delete(namespace, request.project)
    return finish_forgetting(workspace, caller, count, purge=False)


def as_history(state: HistoryState, namespace: str, clean: Cleaner) -> HistoryRecord:
    project, branch = clean.key(state.project, "project"), state.branch and clean(state.branch)
    return HistoryRecord(namespace, project, state.signs, state.remote, state.head, branch, state.committed_at)


def as_record(state: SyncState, namespace: str, at: int, clean: Cleaner) -> RepositoryRecord:
    return RepositoryRecord(
        namespace=namespace,
        project=clean.key(state.project, "project"),
        folder=clean.key(state.folder, "folder"),
        host=clean(state.host),
        root=clean(state.root),
        head=state.commit,
        branch=state.branch and clean(state.branch),
        synced_at=at,
        finished=state.finished,
        reaches=state.reaches,
    )


def _holds(repository: RepositoryRecord, document: DocumentRecord) -> bool:
    inside = document.path.startswith(f"{repository.folder}/") if repository.folder else not _is_absolute(document.path)
    return inside and bool(document.origin and document.origin.get("synced"))


def _is_absolute(path: str) -> bool:
    """As those of a folder that is no repository are, on whichever system its client runs."""
    return PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()


def _described(db: Tables, repository: RepositoryRecord) -> Repository:
    formats = db.documents.count_formats(repository.namespace, repository.project, repository.folder)
    return Repository(
        **repository._asdict() | {"commit": repository.head, "synced_at": from_micros(repository.synced_at)},
        source_files=formats.pop("code", 0),
        documents=sum(formats.values()),
        commits=db.repositories.count_commits(repository.namespace, repository.project),
    )
