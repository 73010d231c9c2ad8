"""What a caller may see. Every operation that reads memories starts here."""

from collections.abc import Sequence
from itertools import groupby
from typing import TypeVar

import numpy as np

from clew.engine.workspace import Workspace
from clew.graph.tags import Tags, nearest_tags
from clew.index.catalog import Criteria, Rows, Scope, Tagged
from clew.model import limits
from clew.model.access import Caller
from clew.model.errors import Conflict, InvalidInput, NotFound
from clew.model.ids import short
from clew.model.memories import ById
from clew.model.moments import parse_moment, to_micros, zone
from clew.model.search import Filters
from clew.model.tags import NO_BOUND, SHORT_HASH, is_tag
from clew.store.derived.facets import comparable
from clew.store.record.memories import MemoryRecord
from clew.store.tables import Tables

T = TypeVar("T")


def readable_namespaces(workspace: Workspace, caller: Caller) -> list[str]:
    return [name for name in workspace.catalog.namespaces if caller.can_read(name)]


def visible(workspace: Workspace, caller: Caller, filters: Filters, also: str | None = None) -> Scope:
    """`also` adds a namespace if the caller may read it. Asking for any other unreadable one is refused."""
    if filters.all_namespaces:
        names = readable_namespaces(workspace, caller)
    else:
        names = [workspace.namespace(None)] if filters.namespaces is None else filters.namespaces
        names = [*names, *filters.also_read]
        for name in names:
            caller.require_read(name)
    if also and caller.can_read(also):
        names = [*names, also]

    def bound(text: str | None, day_end: bool) -> tuple[int | None, Tagged | None]:
        if text and is_tag(text):
            at, release = _release(workspace, names, filters.projects, text)
            return at if day_end else at + 1, release
        return None if text is None else to_micros(parse_moment(text, zone(filters.timezone), day_end=day_end)), None

    (since, since_tag), (until, until_tag) = bound(filters.since, day_end=False), bound(filters.until, day_end=True)
    criteria = Criteria(
        namespaces=tuple(dict.fromkeys(names)),
        projects=_frozen(filters.projects),
        pods=_frozen(filters.pods),
        kinds=_frozen(filters.kinds),
        sources=_frozen(filters.sources),
        tags=_frozen(filters.tags),
        all_tags=_frozen(filters.all_tags),
        authors=None if filters.authors is None else _with_other_names(workspace, names, filters.authors),
        paths=_frozen(filters.paths),
        where=tuple(
            (key, tuple(map(comparable, value if isinstance(value, list) else [value])))
            for key, value in (filters.where or {}).items()
        ),
        since=since,
        until=until,
        since_tag=since_tag,
        until_tag=until_tag,
        as_of=bound(filters.as_of, day_end=True)[0],
        history=filters.history,
        archived=filters.include_archived,
        captured=filters.include_captured,
        chunks=filters.chunks is not False or bool(filters.code),
        code=filters.code,
    )
    return workspace.catalog.scope(criteria)


def newest_first(scope: Scope, rows: Rows) -> Rows:
    return rows[np.argsort(scope.columns["created_at"][rows], kind="stable")[::-1]]


def find_memory(workspace: Workspace, caller: Caller, request: ById, write: bool = False) -> MemoryRecord:
    with workspace.database.reading() as db:
        memory = look_up(db, caller, request.id, workspace.namespace(request.namespace))
    if write:
        caller.require_write(memory.namespace)
    return memory


def look_up(db: Tables, caller: Caller, key: str, namespace: str) -> MemoryRecord:
    """By id or its start, or by a ref or a commit's hash in `namespace`. An unreadable memory counts as missing."""
    exact = [db.memories.by_id(key), db.memories.by_ref(namespace, key)]
    found = [memory for memory in exact if memory and caller.can_read(memory.namespace)][:1]
    if not found and len(key) >= limits.ID_PREFIX:
        found = [memory for memory in db.memories.by_prefix(key.lower()) if caller.can_read(memory.namespace)]
    if not found:
        found = commits_called(db, caller, key, namespace)
        found = [it for it in found if not it.archived] or found
        if len({str(it.metadata["commit"]) for it in found}) == 1 < len(found):
            ids = ", ".join(f"{short(it.id)} in {it.project}" for it in found)
            raise Conflict(f"Several projects have the commit {key}. Give one of these ids: {ids}.")
    if len(found) > 1:
        raise Conflict(f"{len(found)} memories have an id or hash that starts with {key!r}. Give more of it.")
    if not found:
        raise NotFound(
            f"No memory has the id or ref {key!r}. Give a ref, a commit's hash, or at least {limits.ID_PREFIX} "
            "characters of an id; `clew list` and `clew search` show them."
        )
    return found[0]


def commits_called(db: Tables, caller: Caller, key: str, namespace: str) -> list[MemoryRecord]:
    """Those whose hash starts with `key`."""
    if not (SHORT_HASH.fullmatch(key) and caller.can_read(namespace)):
        return []
    named = db.memories.stored(db.facets.commits_starting(key), [namespace]).values()
    return [it for it in named if it.source == "git"]


def _release(workspace: Workspace, namespaces: list[str], projects: list[str] | None, name: str) -> tuple[int, Tagged]:
    """The time of a tag's commit, and what the tag holds."""
    with workspace.database.reading() as db:
        known = [it for it in db.releases.of_namespaces(namespaces) if it.commit]
    known = [it for it in known if projects is None or it.project in projects]
    each = (Tags(own) for _, own in groupby(known, key=lambda it: it[:2]))
    found = {tags: tag for tags in each if (tag := tags.find(name))}
    if not found:
        raise InvalidInput(f"{name[:60]!r} {NO_BOUND} {nearest_tags(name, known)}")
    holders = tuple(sorted({tag.project for tag in found.values()}))
    if len({tag.commit for tag in found.values()}) > 1:
        raise InvalidInput(f"Several repositories have the tag {name}: {', '.join(holders)}. Name one project.")
    within = {it for tags, tag in found.items() for it in tags.within(tag)}
    return next(iter(found.values())).committed_at * 1_000_000, Tagged(holders, tuple(sorted(within)))


def _with_other_names(workspace: Workspace, namespaces: list[str], authors: list[str]) -> tuple[str, ...]:
    with workspace.database.reading() as db:
        projects = {it[:2] for it in db.repositories.of_namespaces(namespaces)}
    histories = [workspace.histories.of(*project) for project in projects]
    return tuple(
        sorted({*authors, *(it for history in histories for name in authors for it in history.names_of(name))})
    )


def _frozen(values: Sequence[T] | None) -> tuple[T, ...] | None:
    return None if values is None else tuple(values)
