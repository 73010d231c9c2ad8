"""A synced repository or folder, its commits, and what a sync reports."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from clew.model import limits
from clew.model.base import Label, Moment, Namespace, Paged, Request, Response
from clew.model.documents import CommitHash
from clew.model.memories import Text
from clew.model.service import FileReport

Reach = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}(:[0-9a-f]{1,64})?$")]
"""A commit whose whole history is stored. After a colon, the shallow clone for which that is true."""
Folder = Annotated[str, StringConstraints(max_length=1024)]


class NewCommit(Request):
    commit: CommitHash
    message: Annotated[Text, StringConstraints(max_length=limits.COMMIT_CHARACTERS)]
    author: Label
    created_at: Moment
    files: list[Label] = Field(default_factory=list, max_length=limits.COMMIT_FILES)
    coauthors: list[Label] = Field(default_factory=list, max_length=100)


class CommitBatch(Request):
    items: list[NewCommit] = Field(max_length=limits.BATCH_ITEMS)
    project: Label
    namespace: Namespace | None = None
    rewritten: list[CommitHash] = Field(default_factory=list, max_length=limits.BATCH_ITEMS)
    """Stored commits that an amend or a rebase has replaced. A new form with another message supersedes its old one."""
    abandoned: list[CommitHash] = Field(default_factory=list, max_length=limits.BATCH_ITEMS)
    """Commits that no branch or tag leads to any more. Those that are stored under these hashes are archived."""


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
    moved: int = 0
    sources: dict[str, SourceCounts]
    """By name: documents, owners, code and commits."""
