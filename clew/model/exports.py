"""The lines of an export. A memory's line is the import format with its stored state added."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, RootModel, StringConstraints

from clew.model import limits
from clew.model.base import FilePath, Label, Moment, Namespace, Request
from clew.model.documents import Origin
from clew.model.drift import Trail
from clew.model.memories import Metadata, NewMemory, NewMetadata
from clew.model.moments import parse_moment
from clew.model.repositories import HistoryState, SyncState, TagState

Id = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Frame = Annotated[str, Field(max_length=limits.DOCUMENT_BYTES)]
LocalTime = Annotated[str, AfterValidator(lambda text: parse_moment(text) and text)]
"""In ISO 8601. It stays text until the request's time zone is known."""
_EMPTIABLE = (
    r"^(?:text|title|why|impact|details|kind|tags|files|project|session|source|author|thread|metadata\.(?s:.+))$"
)
STATE = (
    *("archived", "disputed", "dispute_reason", "captured", "extracted_from", "extracted_by", "position"),
    *("undated", "code", "outdated", "above", "below"),
)
"""What a line carries unchanged from its row, beyond the fields of a new memory."""


class ExportLine(RootModel[dict[str, Any]]):
    """A memory, or a line whose `record` is `document`, `chunk`, `correction`, `repository`, `removal` and so on."""


class VersionLine(Request):
    replaced_at: Moment
    change: Label
    fields: dict[Label, str | bool | list[str] | Metadata | None]
    by: Label | None = None


class Subject(Request):
    """The issue or message that an imported row is, or is a comment on, as far as its export tells."""

    ref: Label
    """A comment's ref starts with it."""
    name: Annotated[str, Field(max_length=limits.NAME_CHARACTERS)]
    """The start of its title, or else of its text."""
    ids: dict[Label, str] = Field(default_factory=dict)
    """Keys of `metadata`. A memory with another value for one is another thing."""
    hints: dict[Label, str] = Field(default_factory=dict)
    """Keys of `metadata`, or `author`, that seldom change."""
    found_by: str = ""
    """One of `ids`, or `created_at`: what finds it when its ref has changed."""
    unique: bool = False
    """Nothing else can have its ref."""


class Snapshot(Request):
    """What an imported row says beside its values. A field that it neither gives nor empties keeps its value."""

    emptied: list[Annotated[str, StringConstraints(pattern=_EMPTIABLE)]] = Field(default_factory=list)
    """Fields, and keys such as `metadata.status`. An emptied `text` gives way to the title."""
    guessed: list[Label] = Field(default_factory=list)
    """Fields whose values only stand in for a column that the export lacks."""
    changed_at: LocalTime | None = None
    """When the row last changed in its tool."""
    opened_at: LocalTime | None = None
    """When its subject was made."""
    written_at: Moment | None = None
    """When its file was written. Default: now."""
    subject: Subject | None = None


class MemoryLine(NewMemory):
    record: Literal["chunk"] | None = None
    id: Id | None = None
    updated_at: Moment | None = None
    archived: bool = False
    disputed: bool = False
    dispute_reason: Annotated[str, Field(max_length=8192)] | None = None
    captured: bool = False
    saved_by: Label | None = None
    shared_from: Id | None = None
    shared_at: Moment | None = None
    own_marks: list[Literal["archived", "disputed"]] | None = None
    document: FilePath | None = None
    document_project: str | None = None
    """Only where it differs from `project`. Empty for none."""
    document_fingerprint: str | None = None
    """On a chunk, the version of the document that it was cut from."""
    position: Count | None = None
    earlier: bool = False
    """On a chunk with no position: this is what a passage said before it changed."""
    undated: bool = False
    code: Literal["source", "test"] | None = None
    outdated: Literal["superseded", "deprecated"] | None = None
    lines: tuple[Count, Count] | None = None
    above: Frame | None = None
    below: Frame | None = None
    """On a chunk of code, the lines around it that no chunk holds."""
    headings: list[str] = Field(default_factory=list)
    links: list[str] = Field(default_factory=list)
    extracted_from: Id | None = None
    extracted_by: Label | None = None
    versions: list[VersionLine] = Field(default_factory=list)
    trails: list[Trail] = Field(default_factory=list, max_length=limits.NOTE_TRAILS)
    snapshot: Snapshot | None = None
    stamps: list[tuple[int, bool, int, Annotated[str, StringConstraints(pattern=r"^[0-9a-f ]*$")]]] | None = None
    """On a memory that was imported, how recent its values are."""


class DocumentLine(Request):
    model_config = ConfigDict(str_max_length=8192)

    record: Literal["document"]
    namespace: Namespace | None = None
    project: Label | None = None
    path: FilePath
    title: str
    fingerprint: str
    updated_at: Moment
    format: Label | None = None
    dated_at: Moment | None = None
    dated_by: Label | None = None
    author: Label | None = None
    status: Label | None = None
    successor: FilePath | None = None
    metadata: NewMetadata = Field(default_factory=dict)
    origin: Origin | None = None
    replaced_by: list[str] = Field(default_factory=list, max_length=100)
    replaces: list[str] = Field(default_factory=list, max_length=100)


class RepositoryLine(SyncState):
    record: Literal["repository"]
    synced_at: Moment


class HistoryLine(HistoryState):
    record: Literal["history"]


class ReleaseLine(TagState):
    record: Literal["release"]
    namespace: Namespace | None = None
    project: Label


class RemovalLine(Request):
    """Something that was forgotten on purpose, by a digest."""

    record: Literal["removal"]
    namespace: Namespace | None = None
    digest: Id
    removed_at: Moment


class MarksLine(Request):
    """The marks of a passage that has left its document, by a digest of its text."""

    record: Literal["marks"]
    namespace: Namespace | None = None
    project: Label | None = None
    digest: Id
    pinned: bool = False
    archived: bool = False
    disputed: bool = False
    dispute_reason: Annotated[str, Field(max_length=8192)] | None = None
    successors: list[Id] = Field(default_factory=list, max_length=1000)
