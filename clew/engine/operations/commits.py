"""Operations on a repository's commits and tags."""

import hashlib
from collections import Counter

from clew.engine.checkouts import PRIVATE, require_unshared
from clew.engine.forgotten import words_key
from clew.engine.interpreter import in_bulk
from clew.engine.operations.repositories import embed_later, require_head
from clew.engine.registry import operation
from clew.engine.saving import Cleaner, to_columns
from clew.engine.workspace import Workspace
from clew.graph.commits import texts_in
from clew.index.catalog import Criteria
from clew.model.access import Caller
from clew.model.base import Page
from clew.model.memories import Imported, Metadata, NewMemory, Outcome
from clew.model.moments import from_micros, to_micros
from clew.model.repositories import (
    RENAMED_TO,
    CommitBatch,
    ListCommits,
    NewCommit,
    StoredCommit,
    TagBatch,
    TagState,
)
from clew.store.record.memories import MemoryRecord
from clew.store.record.removals import memory_key, removal_key
from clew.store.record.repositories import ABANDONED, ReleaseRecord, commit_refs
from clew.store.writer import Writer

OF_FILES, OF_TAGS = ("added", "deleted", "renamed"), ("release", "first_tags")
FROM_GIT = (*OF_FILES, *OF_TAGS, "coauthors", "also_known_as")
"""The keys in a commit's `metadata` that each sync of it replaces."""
STAY_FORGOTTEN = "Commits that someone forgot stay out. `clew sync --include-forgotten` brings them back."


@operation("commits")
def list_commits(workspace: Workspace, caller: Caller, request: ListCommits) -> Page[StoredCommit]:
    namespace = workspace.readable(caller, request.namespace)
    with workspace.database.reading(snapshot=True) as db:
        found = db.repositories.commit_page(namespace, request.project, request.places.start, request.limit)
        total = db.repositories.count_commits(namespace, request.project)
    items = [
        StoredCommit(
            commit=str(metadata["commit"]),
            created_at=from_micros(at),
            author=author,
            also_known_as=texts_in(metadata, "also_known_as"),
            release=next(iter(texts_in(metadata, "release")), None),
            first_tags=texts_in(metadata, "first_tags") or texts_in(metadata, "release"),
        )
        for metadata, at, author in found
        if "commit" in metadata and ABANDONED not in metadata
    ]
    return Page(items=items, next=request.next_cursor(total))


@operation("save_commits")
def save_commits(workspace: Workspace, caller: Caller, request: CommitBatch) -> Imported:
    namespace = workspace.writable(caller, request.namespace)
    clean = Cleaner(workspace)
    project = clean.key(request.project, "project")
    with in_bulk(), workspace.database.changing(caller, [namespace]) as writer:
        require_head(writer.db, namespace, [project] if request.head else [], request.head)
        embed_later(workspace, writer, request.embed_later)
        if request.private:
            require_unshared(workspace, writer.db)
        saved = [_save_commit(writer, namespace, project, it, clean, request) for it in request.items]
        for commit, each in zip(request.items, saved, strict=True):
            if each and each[1] == "created" and request.rewritten:
                new = writer.db.memories.stored([each[0]])[each[0]]
                _supersede_earlier_form(writer, new, commit, set(request.rewritten))
    outcomes: Counter[str] = Counter(each[1] for each in saved if each)
    notices = clean.notices() + ([STAY_FORGOTTEN] if None in saved else []) + workspace.index()
    if request.abandoned:
        notices += _archive_abandoned(workspace, caller, namespace, project, request)
    return Imported(**outcomes, notices=notices)


@operation("releases")
def list_releases(workspace: Workspace, caller: Caller, request: ListCommits) -> Page[TagState]:
    namespace = workspace.readable(caller, request.namespace)
    with workspace.database.reading() as db:
        found = db.releases.of_project(namespace, request.project)
    items = [TagState(**{name: getattr(it, name) for name in TagState.model_fields}) for it in found[request.places]]
    return Page(items=items, next=request.next_cursor(len(found)), total=len(found))


@operation("save_releases")
def save_releases(workspace: Workspace, caller: Caller, request: TagBatch) -> Imported:
    namespace = workspace.writable(caller, request.namespace)
    clean = Cleaner(workspace)
    tags = [as_release(it, namespace, request.project, clean) for it in request.items if clean(it.tag) == it.tag]
    with workspace.database.writing([namespace]) as db:
        require_head(db, namespace, [request.project] if request.head else [], request.head)
        created = sum(map(db.releases.put, tags))
    return Imported(created=created, updated=len(tags) - created, notices=clean.notices())


def as_release(state: TagState, namespace: str, project: str, clean: Cleaner) -> ReleaseRecord:
    fields = state.model_dump(include=set(TagState.model_fields) - {"tag"})
    return ReleaseRecord(namespace, clean.key(project, "project"), clean.key(state.tag, "tag"), **fields)


def _save_commit(
    writer: Writer, namespace: str, project: str, commit: NewCommit, clean: Cleaner, batch: CommitBatch
) -> tuple[int, Outcome] | None:
    """A commit is known by what a rebase keeps: its author, its date and its message. None for a forgotten one."""
    metadata = _metadata(commit)
    fields = commit.model_dump(include={"author", "created_at", "files"})
    memory = NewMemory(text=commit.message, kind="episode", source="git", project=project, metadata=metadata, **fields)
    columns = to_columns(memory, namespace, clean)
    ref = commit_refs(project) + _written(commit) + _digest(columns["text"])
    stored = writer.db.memories.by_ref(namespace, ref)
    if stored and stored.files and columns["files"] and set(stored.files).isdisjoint(columns["files"]):
        ref += _digest(*columns["files"])  # a script made both within one second
        stored = writer.db.memories.by_ref(namespace, ref)
    if stored is None:  # .mailmap may have given its author another name
        rows = writer.db.repositories.rows_with_hash(namespace, project, commit.commit, columns["created_at"])
        if stored := next(iter(writer.db.memories.stored(rows).values()), None):
            writer.update(stored, {"ref": ref, "author": columns["author"]}, None)
    if stored is None:
        key, without_author = (
            memory_key({"ref": ref}),
            {words_key(columns["text"]), removal_key("time", "git", str(columns["created_at"]))},
        )
        found = writer.db.removals.among(namespace, [key, *without_author])
        if batch.include_forgotten:
            writer.db.removals.lift(namespace, [key])
        elif key in found or without_author <= found:
            return None
        metadata = columns["metadata"] | ({PRIVATE: True} if batch.private else {})
        return writer.insert(columns | {"ref": ref, "metadata": metadata}), "created"
    lifted = (ABANDONED,) if batch.private else (ABANDONED, PRIVATE)
    kept = {key: value for key, value in stored.metadata.items() if key not in lifted}
    is_same = stored.metadata.get("commit") == commit.commit
    settled = [*OF_TAGS] if is_same and "release" in kept and not batch.retag else []
    if batch.partial and is_same:
        settled += ["also_known_as"] * ("also_known_as" in kept) + [*OF_FILES] * bool(kept.keys() & OF_FILES)
    # The oldest commit of a shallow clone comes without its files.
    files = stored.files if not columns["files"] or OF_FILES[0] in settled else columns["files"]
    metadata = {key: value for key, value in kept.items() if key not in FROM_GIT or key in settled}
    metadata |= {key: value for key, value in columns["metadata"].items() if key not in settled}
    latest = {"metadata": kept if metadata == kept else metadata, "files": files}
    latest["archived"] = stored.archived and ABANDONED not in stored.metadata
    return stored.row, "updated" if writer.update(stored, latest, None) else "unchanged"


def _metadata(commit: NewCommit) -> Metadata:
    said = commit.model_dump(include={"commit", *FROM_GIT})
    said["renamed"] = [f"{old}{RENAMED_TO}{new}" for new, old in commit.renamed.items()]
    said["first_tags"] = commit.first_tags != [commit.release] and commit.first_tags
    return {key: value for key, value in said.items() if value}


def _archive_abandoned(
    workspace: Workspace, caller: Caller, namespace: str, project: str, request: CommitBatch
) -> list[str]:
    """Their history no longer counts as stored, so a sync that finds one again brings it back."""
    hashes = set(request.abandoned)
    criteria = Criteria((namespace,), projects=(project,), sources=("git",), where=(("commit", tuple(hashes)),))
    rows = workspace.catalog.scope(criteria).rows.tolist()
    with workspace.database.changing(caller) as writer:
        db = writer.db
        require_head(db, namespace, [project] if request.head else [], request.head)
        stored = db.memories.stored(rows).values()
        commits = [it for it in stored if (it.ref or "").startswith(commit_refs(project)) and not it.pinned]
        for commit in commits:
            writer.update(commit, {"archived": True, "metadata": commit.metadata | {ABANDONED: True}}, "archived")
        for repository in db.repositories.of_project(namespace, project):
            reaches = [it for it in repository.reaches if it.partition(":")[0] not in hashes]
            db.repositories.put(repository._replace(reaches=reaches))
    said = (
        f"Archived {len(commits)} commit(s) that are no part of the history any more. `--include-archived` shows them."
    )
    return [said, *workspace.index()] if commits else []


def _supersede_earlier_form(writer: Writer, new: MemoryRecord, commit: NewCommit, rewritten: set[str]) -> None:
    """An amended message replaces the one that it corrects."""
    rows = writer.db.repositories.commit_rows(new.namespace, new.project or "", _written(commit))
    earlier = [
        old.id
        for old in writer.db.memories.stored(rows).values()
        if old.row < new.row and not old.superseded_by and str(old.metadata.get("commit")) in rewritten
        if old.files == new.files or set(old.files) & set(new.files)
    ]
    writer.supersede(new.id, earlier)


def _written(commit: NewCommit) -> str:
    return _digest(commit.author, str(to_micros(commit.created_at)))


def _digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=5).hexdigest()
