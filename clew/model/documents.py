"""An ingested file and its chunks."""

from datetime import datetime
from operator import not_
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from clew.model import limits
from clew.model.base import CommitHash, FilePath, Label, Moment, Namespace, Paged, Request, Response, Zone
from clew.model.memories import Metadata, NewMetadata, Outcome

DocumentFormat = Literal["markdown", "text", "html", "pdf", "notebook", "code", "owners"]
LinesBy = tuple[Annotated[int, Field(ge=1, le=limits.DOCUMENT_BYTES)], Label | None, int | None]


class DocumentKey(Request):
    path: FilePath
    project: Label | None = None


class Origin(Response):
    """Where a client read a file, so that it can later tell whether that has changed or gone."""

    version: Label
    """Differs whenever the file, or the way that it is read, does."""
    host: Label
    root: Label
    """The top of the repository, or the folder."""
    commit: CommitHash | None = None
    """The commit that it was read at."""
    branch: Label | None = None
    uncommitted: bool = False
    unmerged: bool = False
    """A sync took it from someone's checkout, where it differs from the default branch."""
    private: bool = False
    """That was only because the store was their own, so it goes when the store becomes shared."""
    shallow: bool = False
    """The clone lacked some of its history."""
    by_line: bool = False
    """Its chunks have the dates and authors of their own lines. Release 0.2 gave them those of the file's last edit."""
    walked: bool = False
    """An ingest found it in a folder, so it goes once it is ignored."""
    synced: bool = False
    """It was chosen by a sync, and not named to an ingest."""


class NewDocument(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"path": "docs/mail.md", "content": "# Mail\n\nherald sends the receipts."}]}
    )

    path: FilePath
    """Its path within the project. With namespace and project, this identifies it."""
    content: str
    """The text; for a PDF, the file in base64."""
    format: DocumentFormat | None = None
    """Default: by the path's ending."""
    namespace: Namespace | None = None
    project: Label | None = None
    source: Label | None = None
    tags: list[Label] = Field([], max_length=100)
    extract: bool = False
    """Also distil facts and relations from each chunk with the configured language model."""
    author: Label | None = None
    created_at: Moment | None = None
    """Like `author`, this counts only where the document does not say."""
    lines_by: list[LinesBy] | None = None
    """From the top, runs of lines: how many, their author, and their time in Unix seconds. Null for what is not known.
    Each chunk then has the author and date of its own lines, in place of the two above."""
    metadata: NewMetadata = Field(default_factory=dict)
    """For every chunk, under what the document's own front matter says."""
    timezone: Zone | None = None
    """Where the dates that the document states are read. Default: UTC."""
    origin: Origin | None = None
    moved_from: list[DocumentKey] = Field(default_factory=list, max_length=limits.EARLIER_NAMES)
    """Documents whose files are gone. If this one is new and much like one of them, that one is renamed to it."""
    unless_forgotten: bool = False
    """Leave it out if someone has forgotten it, and likewise each passage. Otherwise saving it asks for them again."""


class DocumentBatch(Request):
    items: list[NewDocument] = Field(default_factory=list, max_length=limits.BATCH_ITEMS)
    drop: list[DocumentKey] = Field(default_factory=list, max_length=limits.BATCH_ITEMS)
    """Documents whose files were deleted. Unlike forgetting, this keeps marks and the facts that a person touched."""
    namespace: Namespace | None = None
    """For those that name none."""
    head: CommitHash | None = None
    """Refuse the batch unless its project's history is still at this commit."""
    embed_later: bool = False
    """Return once keywords and the graph have them. Their vectors follow, and `embed` waits for those."""


class Chunk(Response):
    text: str
    headings: list[str] = Field(default_factory=list)
    lines: tuple[int, int]
    """The first and last line, counted from 1."""
    links: list[str] = Field(default_factory=list)
    """The documents that it links to, as paths within the project, or as `[[name]]`."""
    details: str | None = None
    """On a document's first chunk: the file's name and fields, by which it is found too."""
    title: str | None = None
    """In code, the declarations that it stands under. Default: the document's title."""
    files: list[str] = Field(default_factory=list)
    metadata: Metadata = Field(default_factory=dict)
    """What holds for this chunk alone, such as the symbols that it defines."""
    above: str | None = None
    below: str | None = None
    """In code, the lines around it that no chunk holds, such as imports and closing braces."""


class Outline(Response):
    title: str
    chunks: list[Chunk]
    fields: dict[str, str | int | float | bool | list[str | int | float | bool]] = Field(default_factory=dict)
    """What the file says of itself, as in front matter."""
    tags: list[str] = Field(default_factory=list)


class Document(Response):
    path: str
    namespace: str
    project: str | None = None
    title: str
    chunks: int
    updated_at: datetime
    """When its stored text last changed."""
    format: str | None = None
    date: datetime | None = None
    """When it was written or last edited. Null when neither it nor git says."""
    dated_by: str | None = None
    """`front matter`, `table`, `changelog`, `file name`, `git` or `given`."""
    author: str | None = None
    status: str | None = None
    """In lower case, such as `accepted`, `superseded` or `deprecated`."""
    successor: str | None = None
    """The path of the document that supersedes it."""
    metadata: Metadata = Field(default_factory=dict)
    origin: Origin | None = None


class SavedDocument(Document):
    outcome: Outcome
    extracted: int = 0
    moved_from: DocumentKey | None = None
    notices: list[str] = Field(default_factory=list)


class DocumentsSaved(Response):
    items: list[SavedDocument]
    removed: int = 0
    forgotten: list[DocumentKey] = Field(default_factory=list)
    """Those that were left out for `unless_forgotten`. They are not in `items`."""
    notices: list[str] = Field(default_factory=list)


class FindForgotten(Request):
    paths: list[FilePath] = Field(max_length=limits.BATCH_ITEMS)
    project: Label | None = None
    namespace: Namespace | None = None


class ReadDocument(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"path": "docs/mail.md"}]})

    id: Label | None = None
    """A chunk, an earlier text of one, or a fact that was extracted from one."""
    path: FilePath | None = None
    project: Label | None = None
    namespace: Namespace | None = None
    start: int | None = Field(None, ge=0, lt=2**31)
    """The position of the first passage. Default: 0, or around the cited one in a document that exceeds `limit`."""
    limit: int = Field(limits.PAGE_ITEMS, ge=1, le=limits.PAGE_ITEMS)

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if bool(self.id) == bool(self.path):
            raise ValueError("give a document's `path` or a passage's `id`, and not both")
        return self


class Passage(Response):
    """A chunk in its place in a document."""

    id: str
    position: int
    text: str
    headings: list[str]
    lines: tuple[int, int] | None = None
    created_at: datetime
    undated: bool = False
    author: str | None = None
    pinned: bool = False
    archived: bool = False
    disputed: bool = False
    dispute_reason: str | None = None
    superseded_by: str | None = None
    above: str | None = Field(None, exclude_if=not_)
    below: str | None = Field(None, exclude_if=not_)
    """In code, the lines around it that no passage holds, such as imports and closing braces."""


class WholeDocument(Document):
    passages: list[Passage]
    cited: str | None = None
    """The passage that the request's `id` leads to."""
    start: int = 0
    next: int | None = None
    """The `start` of the next part; null on the last."""
    replaces: list[str] = Field(default_factory=list)
    """The paths of the documents that it supersedes."""


class ListDocuments(Paged):
    namespace: Namespace | None = None
    project: Label | None = None
    """Default: all projects."""
    code: bool | None = None
    """True for source files alone, false for all but those."""
    name: Label | None = None
    """Only those whose path or title holds each of these words, in any order."""


class ForgetDocument(Request):
    path: FilePath
    namespace: Namespace | None = None
    project: Label | None = None
    purge: bool = False
    earlier: bool = False
    """Only what its passages said before they changed. The document stays."""
