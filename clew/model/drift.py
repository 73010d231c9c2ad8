"""Code that a note names, and that has been removed, renamed or changed since. A sync follows it through git."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clew.model import limits
from clew.model.base import CommitHash, FilePath, Label, Namespace, Request, Response, Seconds

Change = Literal["removed", "renamed", "changed"]
Why = Annotated[str, Field(max_length=4096)]


class Drift(Response):
    name: str
    """As the note writes it."""
    commit: str
    change: Change
    """Only an open task or bug has `changed`."""
    to: str | None = None
    """Its new name or path."""
    date: datetime
    """When the commit reached the default branch."""
    subject: str | None = None
    """The first line of the commit's message, if that is stored."""


class Confirmed(Response):
    """Someone has said that the note still holds, in spite of `drift`."""

    by: str
    at: datetime
    why: str | None = None
    drift: list[Drift]


class Confirmation(Request):
    by: Label
    at: Seconds
    why: Why | None = None


class Trail(Request):
    """What the record keeps of one name in a note. Times are Unix seconds."""

    name: FilePath
    project: Label
    kind: Literal["symbol", "file", "folder"]
    path: FilePath
    symbol: FilePath | None = None
    """With `path`: what the name meant."""
    now_path: FilePath | None = None
    now_symbol: FilePath | None = None
    """Where that went, if it has moved."""
    change: Change | None = None
    """Null while only someone's checkout has touched it, which may take it out of the store before any commit does."""
    commit: CommitHash | None = None
    landed_at: Seconds = 0
    authored_at: Seconds = 0
    before: CommitHash | None = None
    """A commit that has it as the note knew it."""
    confirmed: Confirmation | None = None

    @model_validator(mode="after")
    def _check_commit(self) -> Self:
        if bool(self.change) != bool(self.commit) or (self.confirmed and not self.change):
            raise ValueError("give both `change` and `commit`, or neither and no `confirmed`")
        return self


class FindWatched(Request):
    project: Label
    namespace: Namespace | None = None
    paths: list[FilePath] = Field(default_factory=list, max_length=limits.BATCH_ITEMS)
    """Files and folders. What has drifted already is listed whatever its path."""


class Watched(Response):
    id: str
    """The note's."""
    written_at: int
    """Or last edited."""
    confirmed_at: int | None = None
    edits_count: bool
    """Whether a change to the code's text is drift."""
    stored: bool
    trail: Trail


class WatchList(Response):
    items: list[Watched]
    notices: list[str] = Field(default_factory=list)


class Followed(Request):
    id: Label
    written_at: int
    """As it was listed. A note that has been edited since is left alone."""
    trail: Trail
    lifted: bool = False
    quiet: bool = False
    """The note's last confirmation came after this change."""


class DriftBatch(Request):
    project: Label
    namespace: Namespace | None = None
    items: list[Followed] = Field(default_factory=list, max_length=limits.BATCH_ITEMS)
    from_history: bool = False
    """Also look in the stored commits for the files and folders that notes name."""
    head: CommitHash | None = None
    """Refuse the batch unless the project's history is still at this commit."""


class DriftSaved(Response):
    outrun: list[str]
    """The ids of the notes that now show a change which they did not before."""
