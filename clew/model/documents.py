"""An ingested file and its chunks; a synced repository, its commits, and what a sync reports."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from clew.model import limits
from clew.model.base import Label, Moment, Namespace, Paged, Request, Response, Zone
from clew.model.memories import Metadata, NewMetadata, Outcome, Text
from clew.model.service import FileReport

DocumentFormat = Literal["markdown", "text", "html", "pdf", "notebook", "code", "owners"]
CommitHash = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}$")]
Reach = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}(:[0-9a-f]{1,64})?$")]
"""A commit whose whole history is stored. After a colon: the edition of what is kept of a commit, the shallow
clone for which that is true, and a final 0 for a branch other than the default."""
Folder = Annotated[str, StringConstraints(max_length=1024)]
FilePath = Annotated[str, StringConstraints(pattern=r"\S", max_length=1024)]
"""A space at either end is part of a file's name."""
Sign = Annotated[str, StringConstraints(pattern=r"^[a-z]{1,16}:[0-9a-f]{1,64}$")]
LinesBy = tuple[Annotated[int, Field(ge=1, le=limits.DOCUMENT_BYTES)], Label | None, int | None]
RENAMED_TO = " => "
"""Between the two paths of a rename, in a commit's `metadata.renamed`."""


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
    """Only those whose path or title holds this text."""


class ForgetDocument(Request):
    path: FilePath
    namespace: Namespace | None = None
    project: Label | None = None
    purge: bool = False
    earlier: bool = False
    """Only what its passages said before they changed. The document stays."""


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
    committed_at: int = Field(0, ge=0, lt=2**37)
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
