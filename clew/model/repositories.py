"""A synced repository, its commits and tags, and what a sync reports."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from clew.model import limits
from clew.model.base import CommitHash, Label, Moment, Namespace, Paged, Request, Response, Seconds
from clew.model.memories import Text
from clew.model.service import FileReport

Reach = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}(:[0-9a-f]{1,64})?$")]
"""A commit whose whole history is stored. After a colon: the edition of what is kept of a commit, the shallow
clone for which that is true, and a final 0 for a branch other than the default."""
Folder = Annotated[str, StringConstraints(max_length=1024)]
Sign = Annotated[str, StringConstraints(pattern=r"^[a-z]{1,16}:[0-9a-f]{1,64}$")]
RENAMED_TO = " => "
"""Between the two paths of a rename, in a commit's `metadata.renamed`."""


class NewCommit(Request):
    commit: CommitHash
    message: Annotated[Text, StringConstraints(max_length=limits.COMMIT_CHARACTERS)]
    author: Label
    created_at: Moment
    files: list[Label] = Field(default_factory=list, max_length=limits.COMMIT_FILES)
    coauthors: list[Label] = Field(default_factory=list, max_length=100)
    added: list[Label] = Field(default_factory=list, max_length=limits.COMMIT_FILES)
    deleted: list[Label] = Field(default_factory=list, max_length=limits.COMMIT_FILES)
    renamed: dict[Label, Label] = Field(default_factory=dict, max_length=limits.COMMIT_FILES)
    """Of `files`: the earlier path, by the new one."""
    also_known_as: list[Label] = Field(default_factory=list, max_length=limits.OTHER_NAMES)
    """The author's other names and handles."""
    release: Label | None = None
    """The first that held it."""
    first_tags: list[Label] = Field(default_factory=list, max_length=2 * limits.FIRST_TAGS)
    """The tags that hold it and follow no other that does. Default: `release`."""


class CommitBatch(Request):
    items: list[NewCommit] = Field(max_length=limits.BATCH_ITEMS)
    project: Label
    namespace: Namespace | None = None
    rewritten: list[CommitHash] = Field(default_factory=list, max_length=limits.BATCH_ITEMS)
    """Stored commits that an amend or a rebase has replaced. A new form with another message supersedes its old one."""
    abandoned: list[CommitHash] = Field(default_factory=list, max_length=limits.BATCH_ITEMS)
    """Commits that are no part of the history any more. Those that are stored under these hashes are archived."""
    private: bool = False
    """They are of a branch in a person's own store, and go when the store becomes shared."""
    include_forgotten: bool = False
    """Also store those that someone has forgotten."""
    partial: bool = False
    """The clone lacks some history, so what is stored of a commit's files and names counts for more."""
    embed_later: bool = False
    retag: bool = False
    """Their tags replace those that are stored, which otherwise stay: the clone may lack some."""
    head: CommitHash | None = None
    """Refuse the batch unless the project's history is still at this commit."""


class ListCommits(Paged):
    project: Label
    namespace: Namespace | None = None


class StoredCommit(Response):
    commit: str
    created_at: datetime
    author: str | None = None
    also_known_as: list[str] = Field(default_factory=list)
    release: str | None = None
    first_tags: list[str] = Field(default_factory=list)


class TagState(Request):
    tag: Label
    commit: CommitHash | None = None
    """Null once the tag is deleted."""
    committed_at: Seconds = 0
    """The time of its commit, in Unix seconds."""
    follows: list[CommitHash] = Field(default_factory=list)
    """The nearest tagged commits in its history."""
    elsewhere: int = Field(0, ge=0, lt=2**31)
    """How many of the commits that it was the first to hold are not on the default branch."""
    clones: list[Sign] = Field(default_factory=list, max_length=limits.TAG_CLONES)
    """Those that had it like this. One of them that has it no more has moved or deleted it."""
    earlier: list[CommitHash] = Field(default_factory=list, max_length=limits.TAG_CLONES)
    """Where it was before. A clone that still has it there is out of date."""


class TagBatch(Request):
    items: list[TagState] = Field(max_length=limits.BATCH_ITEMS)
    project: Label
    namespace: Namespace | None = None
    head: CommitHash | None = None
    """Refuse the batch unless the project's history is still at this commit."""


class HistoryState(Request):
    project: Label
    namespace: Namespace | None = None
    signs: list[Sign] = Field(default_factory=list, max_length=100)
    """Digests that the repository is known by, such as that of its first commit."""
    remote: Sign | None = None
    """A digest of the address that it is cloned from."""
    head: CommitHash | None = None
    branch: Label | None = None
    committed_at: int = Field(0, ge=0, lt=2**63)
    """The time of its latest commit, in Unix seconds."""


class MoveHistory(HistoryState):
    clone: Sign
    """A digest of where the clone is. From now on that clone belongs to this project."""
    after: CommitHash | None = None
    """The `head` that the client saw. The move is refused if that has changed."""
    new: bool = False
    """The client saw no history. The move is refused if there is one."""
    relatives: int = Field(0, ge=0)
    """How many projects it saw with this first commit or this remote. A new one is refused if there are more."""


class ListHistories(Request):
    namespace: Namespace | None = None
    all_namespaces: bool = False


class RepositoryHistory(Response):
    namespace: str
    project: str
    signs: list[str]
    """Digests that the repository and its clones are known by. Empty for one that only release 0.2 has synced."""
    remote: str | None = None
    head: str | None = None
    branch: str | None = None
    committed_at: int
    folders: list[str] = Field(default_factory=list)
    """The parts that are synced."""


class Histories(Response):
    items: list[RepositoryHistory]
    shared: bool
    """Whether others may read this store: it has named tokens, or is in PostgreSQL."""


class RepositoryKey(Request):
    project: Label
    folder: Folder = ""
    """The part that is synced, from the repository's top, and empty for all of it. For a plain folder, its path."""
    namespace: Namespace | None = None


class SyncState(RepositoryKey):
    host: Label
    root: Label
    commit: CommitHash | None = None
    branch: Label | None = None
    finished: bool = True
    reaches: list[Reach] = Field(default_factory=list, max_length=100)
    """Added to those that are known."""
    head: CommitHash | None = None
    """Refuse this unless the project's history is still at this commit."""


class Embed(Request):
    project: Label | None = None
    namespace: Namespace | None = None


class Embedded(Response):
    done: int = 0
    waiting: int = 0
    """How many memories still lack their vectors."""
    notices: list[str] = Field(default_factory=list)
    """Why none could be made. Clew tries again by itself."""


class Repository(Response):
    namespace: str
    project: str
    folder: str = ""
    """The part that is synced, from the repository's top, and empty for all of it. For a plain folder, its path."""
    host: str
    root: str
    """The machine and the folder that it was last synced from."""
    commit: str | None = None
    branch: str | None = None
    synced_at: datetime
    finished: bool = True
    """False while a sync runs, and after one that was interrupted."""
    reaches: list[str] = Field(default_factory=list)
    """Commits whose history is stored, so that the next sync starts after them."""
    documents: int = 0
    source_files: int = 0
    commits: int = 0


class ListRepositories(Paged):
    namespace: Namespace | None = None
    project: Label | None = None
    """Default: all projects."""


class SourceCounts(Response):
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    moved: int = 0
    """Of those that were updated."""


class SyncReport(FileReport):
    """The counts are the sums over `sources`."""

    project: str
    root: str
    commit: str | None = None
    branch: str | None = None
    behind: bool = False
    """The store has a commit that this clone's default branch lacks, and stays there."""
    moved: int = 0
    outrun: int = 0
    """How many notes have new `drift`."""
    sources: dict[str, SourceCounts]
    """By name: documents, owners, code and commits."""
    left_out: dict[str, str] = Field(default_factory=dict)
    """Why each file that is not stored was left out, by its path."""
