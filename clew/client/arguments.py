"""The keyword arguments of `Memory`'s methods, for editors and type checkers. They are the requests' fields."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Literal, TypedDict

from clew.model.kinds import Kind
from clew.model.memories import Metadata
from clew.model.search import Mode

When = date | str | None


class MemoryFields(TypedDict, total=False):
    ref: str | None
    title: str | None
    why: str | None
    impact: str | None
    details: str | None
    kind: Kind
    tags: Sequence[str]
    files: Sequence[str]
    namespace: str | None
    project: str | None
    session: str | None
    source: str | None
    author: str | None
    thread: str | None
    created_at: When
    timezone: str | None
    supersedes: Sequence[str]
    pinned: bool
    metadata: Metadata | None


class RememberFields(MemoryFields, total=False):
    if_current: bool


class EditFields(MemoryFields, total=False):
    text: str
    if_updated_at: When


class FilterFields(TypedDict, total=False):
    namespaces: Sequence[str] | None
    all_namespaces: bool
    projects: Sequence[str] | None
    pods: Sequence[str] | None
    kinds: Sequence[Kind] | None
    sources: Sequence[str] | None
    tags: Sequence[str] | None
    all_tags: Sequence[str] | None
    authors: Sequence[str] | None
    paths: Sequence[str] | None
    where: Metadata | None
    since: When
    until: When
    as_of: When
    timezone: str | None
    history: bool
    include_archived: bool
    include_captured: bool
    chunks: bool | None
    code: bool | None


class PageFields(TypedDict, total=False):
    limit: int
    cursor: str | None


class ListFields(FilterFields, PageFields, total=False):
    pinned: bool | None


class SearchFields(FilterFields, total=False):
    limit: int | None
    boost_namespace: str | None
    boost_project: str | None
    now: When
    mode: Mode
    graph: bool | None
    hops: int | None
    route: bool | None
    route_by: Literal["auto", "rules"]
    synthesize: bool | None
    rerank: bool | None
    max_tokens: int | None
    min_relevance: float | None
    explain: bool


class ContextFields(FilterFields, total=False):
    project: str | None
    mode: Mode
    limit: int


class PrimeFields(TypedDict, total=False):
    namespaces: Sequence[str] | None
    all_namespaces: bool
    project: str | None
    session: str | None
    max_tokens: int
    timezone: str | None


class PodFields(FilterFields, PageFields, total=False):
    pass


class DocumentFields(TypedDict, total=False):
    namespace: str | None
    project: str | None
    source: str | None
    tags: Sequence[str]
    extract: bool


class SaveDocumentFields(DocumentFields, total=False):
    author: str | None
    created_at: When
    metadata: Metadata


class ListDocumentFields(PageFields, total=False):
    code: bool | None
    name: str | None


class ReadDocumentFields(TypedDict, total=False):
    id: str | None
    project: str | None
    namespace: str | None
    start: int | None
    limit: int


class SyncFields(TypedDict, total=False):
    namespace: str | None
    project: str | None
    force: bool


class GraphPageFields(PageFields, total=False):
    namespace: str | None
    all_namespaces: bool


class ActivityFields(PageFields, total=False):
    client: str | None
    user: str | None
    operation: str | None
    namespace: str | None
    since: When
    browsing: bool


class InsightsFields(TypedDict, total=False):
    days: int
    namespace: str | None
    timezone: str | None
    limit: int
    missed_from: int


class ImportFields(TypedDict, total=False):
    namespace: str | None
    project: str | None
    source: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    encoding: str | None
    map: Mapping[str, str] | None


class LookUpFields(TypedDict, total=False):
    namespace: str | None
    limit: int


class WalkFields(LookUpFields, total=False):
    depth: int


class CorrectFields(TypedDict, total=False):
    verb: str | None
    type: str | None
    namespace: str | None


class ReviewFields(TypedDict, total=False):
    namespaces: list[str] | None
    all_namespaces: bool
    projects: list[str] | None
    limit: int


class ReviewListFields(ReviewFields, total=False):
    decided: bool
    cursor: str | None
