"""A search: its filters, its results and the evidence behind them."""

import json
from datetime import datetime
from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, field_validator, model_validator

from clew.model import limits
from clew.model.base import Bound, BoundOrTag, Label, Moment, Namespace, Paged, Request, Response, Zone
from clew.model.code import Listing
from clew.model.kinds import Kind
from clew.model.memories import Later, NewMetadata, StoredMemory
from clew.model.moments import YEARS

Intent = Literal["factual", "exploratory", "entity", "temporal", "preference"]
Mode = Literal["hybrid", "keyword", "semantic"]
Strength = Literal["strong", "medium", "weak"]
Pod = Annotated[str, StringConstraints(pattern=r"^(project|session):.+$", max_length=1100)]


def _read_where(where: object) -> object:
    if not isinstance(where, str):
        return where
    if "=" in where and not where.lstrip().startswith("{"):
        key, _, value = where.partition("=")
        return {key: value}
    try:
        return json.loads(where)
    except (ValueError, RecursionError):
        raise ValueError('write it as status=open, or as JSON: {"status": ["open", "blocked"]}') from None


class Filters(Request):
    """Which memories count. An unset list does not filter; an empty one matches nothing."""

    namespaces: list[Namespace] | None = None
    """Default: the active namespace."""
    also_read: list[Namespace] = Field(default_factory=list, max_length=100)
    """Beside those."""
    all_namespaces: bool = False
    projects: list[Label] | None = None
    pods: list[Pod] | None = None
    """A memory in any of these, written `project:NAME` or `session:ID`."""
    kinds: list[Kind] | None = None
    sources: list[Label] | None = None
    tags: list[Label] | None = None
    """A memory with any of these."""
    all_tags: list[Label] | None = None
    """A memory with all of these."""
    authors: list[Label] | None = None
    paths: list[Label] | None = None
    """Globs or folders. A memory whose document, or one of whose `files`, matches any of these."""
    where: Annotated[NewMetadata, BeforeValidator(_read_where)] | None = None
    """Each of these keys of `metadata` has this value, or one of this list. In a query string, write it as JSON."""
    since: BoundOrTag | None = None
    """An ISO 8601 date or time, or a release's tag: then what came after that release."""
    until: BoundOrTag | None = None
    as_of: Bound | None = None
    """What was true at this time, including what has been superseded since."""
    timezone: Zone | None = None
    history: bool = False
    """Also superseded memories."""
    include_archived: bool = False
    include_captured: bool = True
    """Also the exchanges that a hook saved."""
    chunks: bool | None = None
    """Also the chunks of documents."""
    code: bool | None = None
    """True for source code alone, false for all but that."""


class ListMemories(Filters, Paged):
    """Newest first. Chunks are left out unless `chunks` is true."""

    pinned: bool | None = None
    commits: bool | None = None
    """True for a repository's commits alone, false for all but those."""
    cursor: Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}-[0-9a-f]{32}$")] | None = None
    """The `next` of the page before."""


class Defaults(Request):
    """A client's own `search.*` settings. They stand in for the server's, below the router's decision."""

    limit: int | None = Field(None, ge=1, le=limits.RESULTS)
    graph: bool | None = None
    route: bool | None = None
    synthesize: bool | None = None
    rerank: bool | None = None
    chunks: bool | None = None
    snippet_tokens: int | None = Field(None, ge=4, le=512)


class SearchRequest(Filters):
    model_config = ConfigDict(json_schema_extra={"examples": [{"query": "who mails buyers?", "graph": True}]})

    query: str = Field(min_length=1, max_length=limits.QUERY_CHARACTERS)
    queries: list[Label] | None = Field(None, max_length=limits.REPHRASINGS)
    """Other wordings of the query, which are searched too. Use the words that the answer would."""
    limit: int | None = Field(None, ge=1, le=limits.RESULTS)
    boost_namespace: Namespace | None = None
    """Also search this namespace, if readable, and rank it higher."""
    boost_project: Label | None = None
    """Rank this project's memories higher."""
    now: Moment | None = None
    mode: Mode = "hybrid"
    graph: bool | None = None
    hops: int | None = Field(None, ge=1, le=limits.TRAVERSAL_DEPTH)
    """How many links in a row the graph follows. Default: 1. More turns the graph on."""
    route: bool | None = None
    route_by: Literal["auto", "rules"] = "auto"
    """`rules` keeps a configured language model out of the routing."""
    synthesize: bool | None = None
    rerank: bool | None = None
    max_tokens: int | None = Field(None, ge=1, le=1_000_000)
    """A budget for the results' text."""
    min_relevance: float | None = Field(None, ge=0, le=1)
    """Leave out the results whose `relevance` is lower."""
    explain: bool = False
    defaults: Defaults | None = None

    @field_validator("now")
    @classmethod
    def _check_now(cls, now: datetime | None) -> datetime | None:
        if now and now.year not in YEARS:
            raise ValueError(f"use a year from {YEARS[0]} to {YEARS[-1]}")
        return now

    @model_validator(mode="after")
    def _check_hops(self) -> Self:
        if self.graph is False and (self.hops or 1) > 1:
            raise ValueError("more than one hop needs the graph; leave out `hops`, or leave the graph on")
        return self


class Via(Response):
    """One step from a memory to the next."""

    seed: str
    """The id of the memory that the step starts at. Empty if it starts at a name in the query."""
    link: Literal["entity", "thread", "document"]
    entity: str | None = None
    relation: str | None = Field(None, exclude_if=not_)
    """The declared relation that led to `entity`, such as `Marta owns cart-svc`."""
    words: bool = Field(False, exclude_if=not_)
    """`entity` is no entity, but words that one memory ends on and the next opens with."""
    seed_text: str | None = Field(None, exclude_if=not_)
    """With `explain`: the opening words of `seed`."""


class Hit(StoredMemory):
    snippet: str
    score: float
    """Relative: it orders the results of one search."""
    similarity: float | None = None
    """The cosine with the query; null when no embedder took part."""
    relevance: float = 0.0
    """Absolute, from 0 to 1: how likely this is to answer the query. `strength` names its band."""
    strength: Strength
    text_match: bool
    via: list[Via] = Field(default_factory=list)
    """Every step from a direct hit to this one, in order. Empty for a direct hit."""
    later: list[Later] = Field(default_factory=list)
    """Up to two later memories about the same thing, which nobody has decided on. The likeliest to hold is first."""
    evidence: dict[str, float] | None = None
    """With `explain`: what each stage gave this result."""
    reason: str | None = Field(None, exclude_if=not_)
    """With `explain`: why it is here, in words."""


class EntityRef(Response):
    id: str
    name: str
    type: str
    namespace: str
    project: str | None = Field(None, exclude_if=not_)
    """Only on a definition, a file, a folder or a release."""
    path: str | None = Field(None, exclude_if=not_)
    lines: tuple[int, int] | None = Field(None, exclude_if=not_)
    """A definition's first and last."""


class FoundRelation(Response):
    """A typed relation that the query asks about."""

    source: EntityRef
    verb: str
    target: EntityRef
    answer: str | None
    """The name that the query asks for. Null if the relation only bears on the query, or is a step on the way."""
    declared: bool
    """A user stated it with `relate`."""
    memories: list[str]
    """The ids of the latest memories that state it."""


class TimeUsed(Response):
    phrase: str
    """The words of the query that it was read from."""
    since: datetime | None = None
    until: datetime | None = None
    as_of: datetime | None = None
    event: str | None = None
    """The id of the memory whose date was taken."""
    event_text: str | None = None
    """A snippet of that memory, which need not be among the results."""


class Route(Response):
    intent: Intent
    by: Literal["llm", "rules"]
    set: dict[str, Any] = Field(default_factory=dict)
    """The parameters that the router set. What the caller set is never among them."""
    time: TimeUsed | None = None


class Answer(Response):
    text: str
    """Markdown. `[n]` outside code cites the nth result."""
    short: str | None = None
    """The bare answer, such as `12 minutes`, where there is one."""
    found: bool = True
    """False when Clew is not sure that what is stored answers the question."""
    citations: list[str]
    by: Literal["llm", "extractive"]


class Stage(Response):
    name: str
    took_ms: float
    top: list[tuple[str, float]] = Field(default_factory=list)
    """The best ids after this stage, with their scores."""


class LinkFollowed(Via):
    id: str
    strength: float
    score: float


class Dropped(Response):
    id: str
    text: str
    score: float
    reason: str


class Reordered(Response):
    """A result that was put above an earlier memory, since it plainly replaces that one."""

    id: str
    above: str
    reason: str


class Explanation(Response):
    terms: list[str]
    entities: list[str]
    stages: list[Stage]
    seeds: list[str]
    links: list[LinkFollowed]
    dropped: list[Dropped]
    reordered: list[Reordered] = Field(default_factory=list)


class SearchResponse(Response):
    query: str
    took_ms: float = 0.0
    notices: list[str] = Field(default_factory=list)
    listing: Listing | None = None
    """On a routed search, for a question about callers, tests, changes and the like."""
    listable: bool = Field(False, exclude_if=not_)
    """It was not routed, and with `route` it would have had a listing."""
    results: list[Hit]
    entity: EntityRef | None = None
    relations: list[FoundRelation] = Field(default_factory=list)
    route: Route | None = None
    answer: Answer | None = None
    explain: Explanation | None = None


class AnswerEvent(Response):
    """A stream is one `results`, any number of `delta`, and one `done`."""

    event: Literal["results", "delta", "done"]
    text: str | None = None
    """On `delta`: the next piece of the answer, its citations already checked."""
    response: SearchResponse | None = None
    """On `results`: what was found. On `done`: the same, with the answer and every notice.

    The answer on `done` is the one to keep. It differs from the joined pieces only if the model failed
    after it had begun, and then a notice says so.
    """
