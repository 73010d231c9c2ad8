"""Looking entities up, walking the graph and correcting it. An archived or superseded memory is no evidence or link."""

import re
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TypeVar

from clew.engine import describing
from clew.engine.forgotten import correction_key
from clew.engine.registry import in_blocks, operation
from clew.engine.saving import Cleaner
from clew.engine.scope import commits_called, readable_namespaces
from clew.engine.workspace import Workspace
from clew.graph import exploring, export, finding, walks
from clew.graph.corrections import save_correction, to_correction
from clew.graph.finding import Meanings
from clew.graph.linking import linker
from clew.model import limits
from clew.model.access import Caller
from clew.model.base import Page, Paged
from clew.model.entities import (
    ByName,
    Correct,
    Corrected,
    Correction,
    Entities,
    EntityContext,
    ExportedGraph,
    ExportGraph,
    FindEntities,
    FindPaths,
    Graph,
    ListCorrections,
    ListMentions,
    ListRelations,
    Paths,
    Relation,
    ShowEntity,
    Traverse,
    UndoCorrection,
)
from clew.model.errors import Conflict, NotFound
from clew.model.ids import short
from clew.model.memories import StoredMemory
from clew.model.moments import now_micros
from clew.store.derived.links import EntityRecord
from clew.store.record.memories import MemoryRecord
from clew.store.tables import Tables

ENTITY_ID = re.compile(r"[0-9a-f]{16}")
LIST_THEM = "`clew entity list` shows what there is."
Q = TypeVar("Q")
A = TypeVar("A")


def _within_one_numbering(handler: Callable[[Workspace, Caller, Q], A]) -> Callable[[Workspace, Caller, Q], A]:
    """A reindex numbers the entities afresh, so a number from before it may now be another namespace's entity."""

    def generation(workspace: Workspace) -> int:
        with workspace.database.reading() as db:
            return linker.generation(db)

    @wraps(handler)
    def repeated(workspace: Workspace, caller: Caller, request: Q) -> A:
        while True:
            before = generation(workspace)
            try:
                answer = handler(workspace, caller, request)
            except Exception:
                if generation(workspace) == before:
                    raise
            else:
                if generation(workspace) == before:
                    return answer

    return repeated


@operation("entities")
@_within_one_numbering
def entities(workspace: Workspace, caller: Caller, request: FindEntities) -> Entities:
    with workspace.database.reading() as db:
        namespaces = chosen_namespaces(workspace, db, caller, request.namespace, request.all_namespaces)
        return finding.find(workspace.graph, db, namespaces, request.name, request.type, _page(request))


@operation("entity")
@_within_one_numbering
def entity(workspace: Workspace, caller: Caller, request: ShowEntity) -> EntityContext:
    with workspace.database.reading() as db:
        try:
            meant = _meanings(workspace, db, caller, request.id, request)
        except NotFound:
            if not (commit := _commit(workspace, db, caller, request)):
                raise
            return describing.of_commit(workspace, db, commit, request.limit)
    return describing.of_entity(workspace, caller, meant, request.limit)


@operation("entity_relations")
@_within_one_numbering
def entity_relations(workspace: Workspace, caller: Caller, request: ListRelations) -> Page[Relation]:
    with workspace.database.reading() as db:
        named = _meanings(workspace, db, caller, request.id, request).best[0]
        found, total = exploring.relation_page(workspace.graph, db, named, _page(request))
    return Page(items=found, total=total, next=request.next_cursor(total))


@operation("entity_memories")
@_within_one_numbering
def entity_memories(workspace: Workspace, caller: Caller, request: ListMentions) -> Page[StoredMemory]:
    page = _page(request)
    with workspace.database.reading() as db:
        named = _meanings(workspace, db, caller, request.id, request).best[:1]
        if request.other:
            named += _meanings(workspace, db, caller, request.other, request, named[0]).best[:1]
        rows = exploring.rows_by_date(db, named)
    items = workspace.read(rows[page.start : page.stop])
    return Page(items=items, total=len(rows), next=request.next_cursor(len(rows)))


@operation("traverse")
@_within_one_numbering
def traverse(workspace: Workspace, caller: Caller, request: Traverse) -> Graph:
    with workspace.database.reading() as db:
        start = _meanings(workspace, db, caller, request.id, request)
        found = walks.around(workspace.graph, db, start.best[0], request.depth, request.limit)
    found.notices += describing.ambiguity(start)
    return found


@operation("paths")
@_within_one_numbering
def paths(workspace: Workspace, caller: Caller, request: FindPaths) -> Paths:
    with workspace.database.reading() as db:
        start = _meanings(workspace, db, caller, request.start, request)
        end = _meanings(workspace, db, caller, request.end, request, start.best[0])
        found = walks.between(workspace.graph, db, start.best[0], end.best[0], request.depth, request.limit)
    found.notices += describing.ambiguity(start) + describing.ambiguity(end)
    return found


@operation("export_graph")
def export_graph(workspace: Workspace, caller: Caller, request: ExportGraph) -> ExportedGraph:
    return export.as_response(_whole_graph(workspace, caller, request), request.format == "graphml")


@in_blocks("export_graph")
def write_graph(workspace: Workspace, caller: Caller, request: ExportGraph) -> Iterator[bytes]:
    return map(str.encode, export.as_json(_whole_graph(workspace, caller, request), request.format == "graphml"))


@_within_one_numbering
def _whole_graph(workspace: Workspace, caller: Caller, request: ExportGraph) -> export.WholeGraph:
    workspace.code.settle()
    with workspace.database.reading(snapshot=True) as db:
        namespaces = chosen_namespaces(workspace, db, caller, request.namespace, request.all_namespaces)
        return export.WholeGraph(workspace.graph, db, namespaces)


def chosen_namespaces(workspace: Workspace, db: Tables, caller: Caller, given: str | None, every: bool) -> list[str]:
    if not every:
        return [workspace.readable(caller, given)]
    corrected = [name for name in db.corrections.namespaces() if caller.can_read(name)]
    return sorted({*readable_namespaces(workspace, caller), *corrected})


def _meanings(
    workspace: Workspace, db: Tables, caller: Caller, key: str, where: ByName, beside: EntityRecord | None = None
) -> Meanings:
    """By id in any readable namespace, or by name in one. An unreadable entity is as absent as a missing one.

    A second name is looked up `beside` the first one's entity.
    """
    if (found := db.entities.by_id(key)) and caller.can_read(found.namespace):
        return Meanings([found], [])
    if ENTITY_ID.fullmatch(key):
        for readable in chosen_namespaces(workspace, db, caller, None, every=True):
            if successors := finding.successors(workspace.graph, db, readable, key):
                return Meanings(successors, [])
            if found := finding.bare_tag(workspace.graph, db, readable, key, None):
                return Meanings([found], [])
    if where.namespace:
        caller.require_read(where.namespace)
    namespace = beside.namespace if beside else workspace.namespace(where.namespace)
    if not caller.can_read(namespace):
        raise _no_entity(key, namespace, LIST_THEM)
    preferred = beside.thing.project if beside and beside.thing else where.prefer_project
    if (meant := finding.meanings(workspace.graph, db, namespace, key, where.project, preferred)).best:
        return meant
    if found := finding.bare_tag(workspace.graph, db, namespace, key, where.project):
        return Meanings([found], [])
    if where.project and (elsewhere := finding.meanings(workspace.graph, db, namespace, key).best):
        projects = ", ".join(sorted({it.thing.project for it in elsewhere if it.thing}))
        raise NotFound(f"The project {where.project!r} has nothing that is called {key!r}. It is in {projects}.")
    raise no_entity(workspace, db, namespace, key)


def _commit(workspace: Workspace, db: Tables, caller: Caller, request: ShowEntity) -> MemoryRecord | None:
    namespace = workspace.namespace(request.namespace)
    found = [it for it in commits_called(db, caller, request.id, namespace) if request.project in (None, it.project)]
    if len({str(it.metadata["commit"]) for it in found}) > 1:
        raise Conflict(f"{len(found)} commits have a hash that starts with {request.id!r}. Give more of it.")
    return min(found, key=lambda it: (it.archived, it.project != request.prefer_project), default=None)


def no_entity(workspace: Workspace, db: Tables, namespace: str, name: str) -> NotFound:
    """With the likeliest cause. For a caller who may read the namespace."""
    if correction := workspace.graph.ignored_by(db, namespace, name):
        advice = f"It is ignored; `clew entity undo {short(correction)}` brings it back."
    elif workspace.graph.entity_named(db, namespace, name):
        advice = "Only archived or superseded memories name it; search with --history or --include-archived."
    else:
        advice = " ".join(workspace.graph.notices) or did_you_mean(workspace, db, namespace, name) or LIST_THEM
    return _no_entity(name, namespace, advice)


def did_you_mean(workspace: Workspace, db: Tables, namespace: str, name: str) -> str:
    names = dict.fromkeys(entity.name for entity in finding.similar(workspace.graph, db, [namespace], name))
    suggestions = list(names)[: finding.SUGGESTIONS]
    return f"Did you mean {' or '.join(suggestions)}?" if suggestions else ""


def _page(request: Paged) -> range:
    return range(request.places.start, request.places.stop)


def _no_entity(name: str, namespace: str, advice: str) -> NotFound:
    return NotFound(f"No entity is called {name!r} in namespace {namespace!r}. {advice}")


@operation("correct")
def correct(workspace: Workspace, caller: Caller, request: Correct) -> Corrected:
    namespace = workspace.writable(caller, request.namespace)
    fields, clean = request.model_dump(exclude_none=True) | {"namespace": namespace}, Cleaner(workspace)
    with workspace.database.reading() as before:
        for field in fields.keys() & {"name", "other", "verb", "type"}:
            # An alias or a declared word is a spelling, whatever code may be called so too.
            names_one = request.action in ("merge", "relate") or (field == "name" and request.action != "declare")
            spelling = fields[field]
            if field in ("name", "other"):
                spelling = _spelling(workspace, before, namespace, spelling, names_one)
            fields[field] = clean(spelling)
        with workspace.database.writing() as db:
            correction, created = save_correction(db, fields)
            notices = _check_fits(workspace, before, correction) if created else []
    notices += clean.notices()
    outcome = "created" if created else "unchanged"
    return Corrected.model_validate({**dict(correction), "outcome": outcome, "notices": notices + workspace.index()})


def _spelling(workspace: Workspace, db: Tables, namespace: str, given: str, names_one: bool) -> str:
    """A correction holds names, so that it outlives the graph. Code gets one that fits nothing else."""
    entity = db.entities.by_id(given)
    if entity and entity.namespace == namespace:
        given = entity.name
    elif names_one:
        meant = finding.meanings(workspace.graph, db, namespace, given)
        if len(meant.best) > 1:
            some = ", ".join(map(describing.address, meant.best[: finding.SUGGESTIONS]))
            raise Conflict(f"{given!r} fits {len(meant.best):,} things. Give one's id or its place, such as {some}.")
        entity = next(iter(meant.best), None)
    else:
        return given
    if not (entity and entity.thing) or workspace.graph.entity_named(db, namespace, given) == entity:
        return given
    return finding.spelling_for(db, namespace, entity.thing) or given


@operation("corrections")
def corrections(workspace: Workspace, caller: Caller, request: ListCorrections) -> Page[Correction]:
    with workspace.database.reading() as db:
        names = chosen_namespaces(workspace, db, caller, request.namespace, request.all_namespaces)
        found, total = db.corrections.page(names, request.places.start, request.limit)
    return Page(items=list(map(to_correction, found)), total=total, next=request.next_cursor(total))


@operation("undo_correction")
def undo_correction(workspace: Workspace, caller: Caller, request: UndoCorrection) -> Corrected:
    with workspace.database.writing() as db:
        matching = db.corrections.by_id(request.id, prefix=len(request.id) >= limits.ID_PREFIX)
        found = [one for one in matching if caller.can_read(one.namespace)]
        if not found:
            raise NotFound(f"No correction has the id {request.id!r}. `clew entity corrections` lists them.")
        if len(found) > 1:
            raise Conflict(f"{len(found)} corrections have an id that starts with {request.id!r}. Give more of it.")
        caller.require_write(found[0].namespace)
        db.corrections.delete(found[0].number)
        key = correction_key(found[0].action, found[0].name, found[0].verb, found[0].other)
        db.removals.add(found[0].namespace, [key], now_micros())
    return Corrected(**dict(to_correction(found[0])), outcome="undone", notices=workspace.index())


def _check_fits(workspace: Workspace, db: Tables, correction: Correction) -> list[str]:
    """Refuse one that would do nothing, since that is nearly always a slip, and say what may surprise.

    `db` does not see it yet.
    """
    action, namespace, name, other = correction.action, correction.namespace, correction.name, correction.other
    first = workspace.graph.entity_named(db, namespace, name)
    second = workspace.graph.entity_named(db, namespace, other) if other else None
    for spelling in filter(None, (name, other)):
        if workspace.graph.ignored_by(db, namespace, spelling):
            raise no_entity(workspace, db, namespace, spelling)
    if not first and (action in ("merge", "split", "ignore") or (action == "alias" and not second)):
        raise no_entity(workspace, db, namespace, name)
    if other and not second and action == "merge":
        raise no_entity(workspace, db, namespace, other)
    same = bool(first and second and first.id == second.id)
    if same and action in ("merge", "relate"):
        raise Conflict(f"{name!r} and {other!r} are already one entity. `clew entity split` parts them.")
    if action == "split" and other and not same:
        raise Conflict(f"{name!r} and {other!r} are not one entity. `clew entity show` lists an entity's aliases.")
    if action == "split" and not other and first and first.name == name:
        raise Conflict(f"{name!r} is the entity's own name. Also give the alias or spelling to split from it.")
    if action == "alias" and first and second and not same:
        return [f"{second.name} was an entity of its own, and is now merged into {first.name}."]
    new = [spelling for spelling, known in ((name, first), (other, second)) if spelling and not known]
    return [
        f"{one} is a new entity. {did_you_mean(workspace, db, namespace, one)}".strip()
        for one in new
        if action == "relate"
    ]
