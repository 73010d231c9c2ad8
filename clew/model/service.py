"""Running a store: tokens and browser sessions, the activity log and its insights, health and settings."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from clew.model.base import Label, Moment, Namespace, Paged, Request, Response, Zone
from clew.model.memories import StoredMemory
from clew.model.search import Strength

TokenName = Annotated[str, StringConstraints(pattern=r"^\w[\w.@-]*$", max_length=64)]
Grant = Annotated[str, StringConstraints(pattern=r"^(\*|\w[\w.:@/+-]*)$", max_length=128)]


class NewToken(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "ana", "read": ["team"], "write": ["ana"]}]})

    name: TokenName
    """Who holds it. The activity log shows this as the user."""
    read: list[Grant] = Field([], max_length=1000)
    """Namespaces; `*` is all of them."""
    write: list[Grant] = Field([], max_length=1000)
    """Namespaces; `*` is all of them. Writing includes reading."""
    expires_at: Moment | None = None
    """Default: never."""

    @model_validator(mode="after")
    def _check_grants(self) -> Self:
        if self.name.lower() == "owner":
            raise ValueError("the name owner is reserved; choose another")
        if not self.read and not self.write:
            raise ValueError("this token could do nothing; give it a namespace to read or write")
        return self


class TokenByName(Request):
    name: Label


class Token(Response):
    name: str
    read: list[str]
    write: list[str]
    created_at: datetime
    expires_at: datetime | None = None


class CreatedToken(Token):
    token: str
    """Shown this once: the store keeps only a digest."""
    notices: list[str] = Field(default_factory=list)


class ListActivity(Paged):
    """Newest first. A token sees an entry only if it may read every namespace that the entry touched."""

    client: Label | None = None
    """`cli`, `http`, `mcp`, `hook`, `web` or `python`."""
    user: Label | None = None
    operation: Label | None = None
    namespace: Namespace | None = None
    since: Moment | None = None
    browsing: bool = True
    """Also what was only looked at in the dashboard. Its searches and changes are always listed."""


class Activity(Response):
    at: datetime
    user: str
    client: str
    operation: str
    namespaces: list[str]
    """`*` stands for all of them."""
    query: str | None = None
    """Redacted and shortened. Null after any purge, and for all but its user and the owner."""
    took_ms: float
    results: list[str] = Field(default_factory=list)
    """The ids of the first memories that were returned or written."""
    strength: Strength | None = None
    """That of a search's best result; null if it found nothing."""
    error: str | None = None
    """The error's code, if it failed."""
    change: str | None = None
    """What a write did, where its operation does not say: `pinned`, `shared with team`."""
    subject: str | None = None
    """The present opening words of the one memory that it was about, unless that has been forgotten."""


class NamespaceCounts(Response):
    namespace: str
    memories: int
    """Including the superseded and archived ones."""
    superseded: int
    archived: int
    documents: int
    chunks: int


class Progress(Response):
    stage: str
    done: int
    total: int


class Installation(Response):
    home: str
    pid: int
    bytes: int
    """The size of the store's files."""
    lag: dict[str, int]
    """How many changed memories each index has yet to take in."""
    reindexing: Progress | None = None


class Status(Response):
    """The counts cover the namespaces that the caller may read."""

    version: str
    user: str
    memories: int
    documents: int
    chunks: int
    namespaces: list[NamespaceCounts]
    models: dict[str, str | None]
    installation: Installation | None = None
    """For the owner only."""


class Check(Response):
    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    fix: str | None = None


class Diagnosis(Response):
    ok: bool
    """No check found a problem. Warnings do not count."""
    checks: list[Check]


class Reindexed(Response):
    indexed: int
    """How many memories and chunks the indexes now cover."""
    took_ms: float
    notices: list[str] = Field(default_factory=list)


class SetConfig(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"settings": {"search.limit": 5, "llm.model": None}}]})

    settings: dict[str, Any] = Field(min_length=1, max_length=100)
    """Dotted names and their new values. Null returns one to its default."""


class Config(Response):
    settings: dict[str, Any]
    """Every setting by its dotted name, with secrets masked."""
    notices: list[str] = Field(default_factory=list)


class Health(Response):
    status: Literal["ok"]


class Stopped(Response):
    stopped: bool


class Problem(Response):
    """An error, as RFC 9457 describes."""

    type: str
    title: str
    status: int
    detail: str
    """The cause and the next step."""
    code: str
    """Stable, for programs: `invalid-input`, `limit-exceeded`, `not-found` and the like."""


class FileProblem(Response):
    path: str
    line: int | None = None
    message: str


class FileReport(Response):
    """What an import did with a file's rows, or an ingest with its documents."""

    created: int
    updated: int
    unchanged: int
    removed: int = 0
    extracted: int = 0
    """How many facts `extract` distilled."""
    learned: int = 0
    """How many standing instructions were found in agents' transcripts."""
    problems: list[FileProblem]
    notices: list[str]


class NewLink(Request):
    namespace: Namespace | None = None
    """Where the dashboard starts. Default: the server's active namespace."""


class Link(Response):
    path: str
    """Follows the server's address. The code is in the fragment, which no proxy logs."""
    expires_in: int
    """Seconds."""


class SignIn(Request):
    token: Label | None = None
    code: Label | None = None

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if (self.token is None) == (self.code is None):
            raise ValueError("give either a token or a link's code")
        return self


class SignedIn(Response):
    csrf: str
    """Send it as `X-Clew-CSRF`, beside the cookie, with each request of the session."""


class SignedOut(Response):
    signed_out: bool
    """False if there was no session to end."""


class Viewer(Response):
    user: str
    namespace: str
    read: list[str]
    write: list[str]
    search: dict[str, bool | int]
    """The server's `search.*` settings."""


class ShowInsights(Request):
    days: int = Field(7, ge=1, le=366)
    """Today and the days before it. 1 gives the last 24 hours, by the hour."""
    namespace: Namespace | None = None
    """Default: all that the caller may read."""
    timezone: Zone | None = None
    """Where a day begins."""
    limit: int = Field(10, ge=1, le=100)
    """The length of each list of queries and memories."""
    missed_from: int = Field(0, ge=0, le=1_000_000)
    """How many of `missed` to pass over."""


class Figures(Response):
    searches: int
    misses: int
    """Searches that found nothing, or only weak results."""
    errors: int
    """Searches that failed. They are neither misses nor part of the latency."""
    median_ms: float | None
    p95_ms: float | None


class Period(Figures):
    start: datetime


class Searcher(Figures):
    name: str


class Miss(Response):
    query: str
    count: int
    last_at: datetime


class Recalled(Response):
    memory: StoredMemory
    count: int
    """How many searches, misses apart, had it among their first ten results."""


class Insights(Figures):
    """Every figure leaves out searches made from the dashboard."""

    step: Literal["hour", "day"]
    periods: list[Period]
    clients: list[Searcher]
    users: list[Searcher]
    missed: list[Miss]
    """The queries that most often found nothing good."""
    missed_queries: int = 0
    """How many there are in all."""
    wiped_misses: int = 0
    """The misses whose query a purge has wiped."""
    most_recalled: list[Recalled]
    least_recalled: list[Recalled]
    """Live memories, the oldest first among equals."""
    memories: int
    """How many live memories there are, chunks and commits apart."""
    unrecalled: int
    """How many of them no search recalled."""
    web_searches: int
    """How many searches from the dashboard were left out."""
