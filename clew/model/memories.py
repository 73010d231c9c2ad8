"""A memory, and the requests that write and read one."""

import json
import math
from datetime import datetime
from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    model_validator,
)
from pydantic_core import PydanticCustomError

from clew.model import limits
from clew.model.base import Label, Moment, Namespace, Request, Response, Zone
from clew.model.drift import Confirmed, Drift
from clew.model.kinds import Kind
from clew.model.moments import dated_in, zone


def _check_text(text: str) -> str:
    if not text.replace("\0", "").strip():
        raise ValueError("it is empty; write what should be remembered")
    return text


Text = Annotated[str, AfterValidator(_check_text)]
Scalar = StrictBool | StrictInt | Annotated[StrictFloat, Field(allow_inf_nan=False)] | StrictStr
Metadata = dict[str, Scalar | list[Scalar]]


def _check_metadata(metadata: object) -> object:
    """One plain message, where pydantic would give one for each type that a value might have had."""
    for key, held in metadata.items() if isinstance(metadata, dict) else ():
        if not isinstance(key, str) or not 0 < len(key.strip()) <= limits.LABEL_CHARACTERS:
            raise ValueError(f"a key is text of 1 to {limits.LABEL_CHARACTERS:,} characters")
        for value in held if isinstance(held, list | tuple) else [held]:
            if not isinstance(value, str | int | float) or (isinstance(value, float) and not math.isfinite(value)):
                raise ValueError("a value is a string, a number, a boolean or a list of those; flatten the others")
    return metadata


NewMetadata = Annotated[Metadata, Field(max_length=limits.METADATA_KEYS), BeforeValidator(_check_metadata)]
Outcome = Literal["created", "updated", "unchanged"]
Verdict = Literal["replaces", "may-replace", "repeats"]
"""What Clew noticed of a later memory. It hides nothing."""
Decision = Literal["replace", "same", "both"]
"""The later memory supersedes the earlier; they are one fact, so the later one stands for it; or both are true."""


class InZone(Request):
    timezone: Zone | None = Field(None, exclude=True)
    """Where a `created_at` with no offset is read, such as a bare date. Default: UTC."""

    @model_validator(mode="before")
    @classmethod
    def _read_dates(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or not isinstance(fields.get("timezone"), str):
            return fields
        local = zone(fields["timezone"][:64])
        if isinstance(items := fields.get("items"), list):
            return fields | {"items": [dated_in(item, local) if isinstance(item, dict) else item for item in items]}
        return dated_in(fields, local)


class NewMemory(InZone):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "herald sends the receipts", "kind": "fact", "tags": ["email"]}]}
    )

    text: Text
    ref: Label | None = None
    """The writer's own key, unique in its namespace. Writing it again updates that memory."""
    title: str | None = None
    why: str | None = None
    impact: str | None = None
    details: str | None = None
    """Searchable, but left out of result lists."""
    kind: Kind = "fact"
    tags: list[Label] = Field(default_factory=list)
    files: list[Label] = Field(default_factory=list)
    """The paths and symbols that it is about."""
    namespace: Namespace | None = None
    """Default: the active namespace."""
    project: Label | None = None
    session: Label | None = None
    source: Label | None = None
    """Which tool wrote it."""
    author: Label | None = None
    """Default: the name of the token, if it has one."""
    thread: Label | None = None
    """Memories with one thread are consecutive parts of a conversation."""
    created_at: Moment | None = None
    supersedes: list[Label] = Field(default_factory=list)
    """Ids or refs that this memory replaces. They leave normal search and stay in history."""
    if_current: bool = False
    """Refuse the save if another memory already supersedes one of `supersedes`. Without it, a notice says so."""
    if_updated_at: Moment | None = None
    """The latest `updated_at` that you saw on what this replaces, by `ref` or `supersedes`. Refused if it differs."""
    pinned: bool = False
    metadata: NewMetadata = Field(default_factory=dict)
    """Your own fields: strings, numbers, booleans and lists of those. `where` filters by them."""
    idempotency_key: Label | None = None
    """Any text that is new for this save. Sent again with it, the save is not made twice."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        parts = [self.text, self.title, self.why, self.impact, self.details, *self.tags, *self.files, *self.supersedes]
        parts.append(json.dumps(self.metadata, ensure_ascii=False) if self.metadata else None)
        if sum(len(part.encode()) for part in parts if part) > limits.MEMORY_BYTES:
            raise PydanticCustomError("limit_exceeded", "A memory holds 256 KB at most; ingest it as a document")
        return self


class Mention(Response):
    id: str
    name: str
    type: str
    mention: str
    """The name as this memory writes it."""
    path: str | None = Field(None, exclude_if=not_)
    """A definition's file."""


class StoredMemory(Response):
    """A memory or a document's chunk, as it is read back."""

    id: str
    ref: str | None = None
    type: Literal["fact", "chunk"] = "fact"
    text: str
    title: str | None = None
    why: str | None = None
    impact: str | None = None
    details: str | None = None
    has_details: bool = False
    kind: Kind = "fact"
    tags: list[str] = Field(default_factory=list)
    files: list[str] = Field(default_factory=list)
    namespace: str
    project: str | None = None
    session: str | None = None
    source: str | None = None
    author: str | None = None
    thread: str | None = None
    metadata: Metadata = Field(default_factory=dict)
    saved_by: str | None = None
    """The name of the token that saved it, or `owner`. Null where that is not known."""
    created_at: datetime
    updated_at: datetime
    supersedes: list[str] = Field(default_factory=list)
    superseded_by: str | None = None
    """The successor's id; `unshared` on a shared copy whose successor was not shared."""
    superseded_at: datetime | None = None
    pinned: bool = False
    disputed: bool = False
    dispute_reason: str | None = None
    archived: bool = False
    shared: bool = False
    """It has a copy in another namespace, or is such a copy."""
    captured: bool = False
    """An exchange saved by a hook: searchable, but never injected or primed."""
    document: str | None = None
    """The path of the document that a chunk belongs to, or that a fact was extracted from."""
    headings: list[str] = Field(default_factory=list)
    lines: tuple[int, int] | None = None
    undated: bool = False
    """`created_at` is only the time of ingest or import, since its file gave no date."""
    code: Literal["source", "test"] | None = None
    """Set on a chunk of source code or configuration, which is never injected or primed."""
    outdated: Literal["superseded", "deprecated"] | None = None
    """What has become of its document. It is still found, under any successor."""
    successor: str | None = None
    """The path of the document that supersedes its document."""
    entities: list[Mention] = Field(default_factory=list)
    drift: list[Drift] = Field(default_factory=list)
    """For a note: the code that it names, and that has been removed, renamed or changed since."""


class Note(Response):
    """Enough of a memory to show it beside another."""

    id: str
    ref: str | None = None
    title: str | None = None
    text: str
    created_at: datetime
    drift: list[Drift] = Field(default_factory=list)


class Later(Note):
    """A later memory about the same thing, which nobody has decided on."""

    verdict: Verdict
    reason: str = ""
    """Why Clew thinks so, such as "it gives a new value for the same thing"."""
    disputed: bool = False


class Decided(Response):
    earlier: str
    later: str
    decision: Decision
    by: str
    """The token's name, with the client that it used; or the language model."""
    why: str | None = None
    at: datetime


class CopyDispute(Response):
    namespace: str
    reason: str | None = None


class Outrun(StoredMemory):
    confirmed: Confirmed | None = None


class MemoryDetails(Outrun):
    later: list[Later] = Field(default_factory=list)
    shared_with: list[str] = Field(default_factory=list)
    """The namespaces, among those that the caller may read, that hold a copy."""
    copy_disputes: list[CopyDispute] = Field(default_factory=list)
    """The disputes that readers have put on those copies."""
    is_copy: bool = False
    original: str | None = None
    """On a shared copy, the id of its original, if the caller may read that."""
    notices: list[str] = Field(default_factory=list)


class Similar(StoredMemory):
    similarity: float | None = None
    verdict: Verdict | None = None
    """What the later of the two memories is to the earlier."""
    reason: str | None = None


class Saved(StoredMemory):
    outcome: Outcome
    similar: list[Similar] = Field(default_factory=list)
    """Live memories about the same thing, in case one should supersede the other."""
    nearby: list[Note] = Field(default_factory=list)
    """The nearest other earlier notes, shortened. Most still hold, but a change in new words shows only here."""
    notices: list[str] = Field(default_factory=list)


class Batch(Request):
    items: list[NewMemory] = Field(max_length=limits.BATCH_ITEMS)
    idempotency_key: Label | None = None
    """For the items that have none of their own, in this order."""


class BatchSaved(Response):
    items: list[Saved]
    notices: list[str] = Field(default_factory=list)


class ById(Request):
    id: Label
    """An id, a prefix of one (8 characters or more), or a ref."""
    namespace: Namespace | None = None
    """Where a ref is looked up. Default: the active namespace."""


class AsSeen(ById):
    if_updated_at: Moment | None = None
    """The `updated_at` that you saw. If the memory has changed since, nothing is written."""


class Edit(AsSeen, InZone):
    """Only the fields that are given change. Null clears one."""

    ref: Label | None = None
    text: Text | None = None
    title: str | None = None
    why: str | None = None
    impact: str | None = None
    details: str | None = None
    kind: Kind | None = None
    tags: list[Label] | None = None
    files: list[Label] | None = None
    project: Label | None = None
    session: Label | None = None
    source: Label | None = None
    author: Label | None = None
    thread: Label | None = None
    created_at: Moment | None = None
    supersedes: list[Label] | None = None
    pinned: bool | None = None
    metadata: NewMetadata | None = None
    """Replaces all of it."""

    @property
    def change(self) -> str:
        """What history and the activity log call it."""
        given = self.model_fields_set - {"id", "namespace", "if_updated_at", "timezone"}
        return ("pinned" if self.pinned else "unpinned") if given == {"pinned"} else "edited"


class Dispute(AsSeen):
    reason: Annotated[str, Field(max_length=4096)] | None = None
    clear: bool = False
    """Withdraw the dispute."""


class Share(AsSeen):
    to: Namespace


class Unshare(AsSeen):
    to: Namespace | None = None
    """Default: every namespace that it was shared with."""


class Forget(AsSeen):
    purge: bool = False
    """Also wipe it from the store's files."""


class ForgetNamespace(Request):
    namespace: Namespace
    purge: bool = False


class Forgotten(Response):
    forgotten: int
    """How many memories and chunks were removed."""
    id: str | None = None
    """When one memory was forgotten or unshared, its id."""
    namespace: str | None = None
    """That memory's namespace."""
    purged: bool = False
    """Whether the store's files were wiped. When that was asked for and could not be finished, a notice says why."""
    notices: list[str] = Field(default_factory=list)


class Version(Response):
    """What a memory said until it was changed."""

    replaced_at: Moment
    change: str
    fields: dict[str, Any]
    by: str | None = None
    """The name of the token that changed it, or `owner`."""


class Sharing(Response):
    namespace: str
    at: datetime | None = None
    by: str | None = None


class ShareEvent(Sharing):
    change: Literal["shared", "unshared"]


class History(Response):
    id: str
    chain: list[StoredMemory]
    """This memory with all that it replaced and all that replaced it, oldest first."""
    versions: list[Version]
    """This memory's earlier states, oldest first."""
    shares: list[Sharing] = Field(default_factory=list)
    """Its copies that the caller may read; or, on a copy, its own sharing."""
    past_shares: list[ShareEvent] = Field(default_factory=list)
    """For each such copy that was removed: who shared it and when, and who unshared it."""
    decisions: list[Decided] = Field(default_factory=list)
    """Who decided what about the memories of the chain, and why, oldest first."""


class Import(InZone):
    items: list[dict[str, Any]] = Field(max_length=limits.BATCH_ITEMS)
    """Memories, or any lines of an export. A bad item is reported and the others are kept."""
    namespace: Namespace | None = None
    """For items that name none."""
    include_forgotten: bool = False
    """Also bring back what someone has forgotten."""
    overwrite: bool = False
    """Take an item's values even where newer ones are stored."""


class Rejected(Response):
    index: int
    code: str
    """The error's code. `not-found` means that something it supersedes is not stored yet."""
    message: str


class Imported(Response):
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    rejected: list[Rejected] = Field(default_factory=list)
    notices: list[str] = Field(default_factory=list)


class Export(Request):
    namespaces: list[Namespace] | None = None
    """Default: all that the caller may read."""


class Redact(Request):
    dry_run: bool = False
    """Only say what would change."""


class RedactedMemory(Response):
    id: str
    namespace: str
    fields: list[str]
    """Those that held a secret."""
    excerpt: str
    """The words around the first secret, without it."""


class Redacted(Response):
    memories: int
    """How many memories and chunks held a secret."""
    others: int
    """How many earlier versions, documents' own fields, corrections and other records did."""
    items: list[RedactedMemory] = Field(default_factory=list)
    """The first 100 of those memories and chunks."""
    kinds: list[str] = Field(default_factory=list)
    dry_run: bool = False
    purged: bool = False
    """Whether the old text was wiped from the store's files. If that could not be finished, a notice says why."""
    notices: list[str] = Field(default_factory=list)
