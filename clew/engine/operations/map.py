"""One place on the map of the code, or the nearest to one that is gone."""

import posixpath
from collections.abc import Sequence

from clew.answers.descriptions import unmarked
from clew.engine.code import experts, projects_of, to_defined
from clew.engine.describing import changes_to, owners_of
from clew.engine.map.folders import folder_of, notes_within
from clew.engine.map.source import coloured, stored_source
from clew.engine.registry import operation
from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.graph.code import lookup
from clew.graph.code.lookup import Subject
from clew.graph.code.reach import Reach
from clew.graph.code_relations import things_for
from clew.graph.commits import Change
from clew.graph.linking.code_names import file_at, folder_at
from clew.graph.notes import notes_naming
from clew.index.catalog import Scope
from clew.model.access import Caller
from clew.model.map import AskMap, Commit, MapPlace, NoteOn
from clew.model.moments import from_micros
from clew.model.search import Filters
from clew.store.tables import Tables
from clew.text.paths import folders_above

MOST_REFERENCES, MOST_PEOPLE, MOST_ELSEWHERE = 500, 10, 8
IN_PART = "Some passages of this file are archived, forgotten or not yet synced. Their lines are shown empty."


@operation("code_map")
def code_map(workspace: Workspace, caller: Caller, request: AskMap) -> MapPlace:
    scope = visible(workspace, caller, Filters(namespaces=[workspace.namespace(request.namespace)]))
    with workspace.code.asked() as (db, notices):
        namespace, projects = projects_of(workspace, db, caller, request)
        path = f"{request.path or ''}/".removeprefix("./").rstrip("/")
        project = next((it for it in projects if _at(db, namespace, it, path)), projects[0])
        subjects, missing = _nearest(workspace, db, scope, Subject(namespace, project, path), request)
        subject = subjects[0]
        found = MapPlace(
            namespace=namespace,
            project=project,
            projects=db.symbols.projects(namespace),
            of=list(map(to_defined, subjects)),
            missing=missing,
            notices=notices,
        )
        if missing:
            alike = lookup.find(db, namespace, [project], request.symbol or posixpath.basename(path))
            found.elsewhere = [to_defined(it) for it in alike if it not in subjects][:MOST_ELSEWHERE]
        if missing and subject.folder:
            named = workspace.graph.entities_for(db, namespace, [file_at(project, path)]).values()
            found.missing_entity = next((it.id for it in named if it.shown), None)
        file = subject.symbol and db.symbols.file(subject.symbol.file)
        if subject.folder:
            found.about, found.folder = folder_of(workspace, db, scope, subject, request)
        elif file:
            _add_code(workspace, db, scope, subjects, found)
            found.notices += [IN_PART] * (file.lack == "partial")
        else:
            found.of[0].kind = "document"
        entries = found.folder.entries if found.folder and request.own_files else []
        own = [it.path for it in entries if it.kind != "folder"]
        _add_history(workspace, db, scope, subjects, own, request.places, found)
        notes = _notes(workspace, db, scope, subject, own)
    memories = workspace.fields(list(notes)[request.places])
    found.notes = [NoteOn.model_validate({"names": notes[row], "memory": it}) for row, it in memories.items()]
    found.totals["notes"] = len(notes)
    found.people = experts(workspace, scope, [Subject(namespace, project, it) for it in own] or [subject], MOST_PEOPLE)
    if file and found.source:
        found.source = coloured(found.source, file.path, file.language)
    return found


def _at(db: Tables, namespace: str, project: str, path: str) -> Subject | None:
    if not path:
        return Subject(namespace, project, "", folder=True)
    files = db.symbols.files(namespace, project, path)
    if own := [it.number for it in files if it.path == path]:
        return Subject.of(db.symbols.in_files(own, whole=True)[0])
    if files or db.documents.count_formats(namespace, project, path):
        return Subject(namespace, project, path, folder=True)
    return Subject(namespace, project, path) if db.documents.find(namespace, project, path) else None


def _nearest(
    workspace: Workspace, db: Tables, scope: Scope, asked: Subject, request: AskMap
) -> tuple[list[Subject], str | None]:
    """With a sentence on what is missing, if it is not what was asked for."""
    namespace, project, path = asked[:3]
    if place := _at(db, namespace, project, path):
        return _within(db, place, request.symbol, request.line)
    history = workspace.histories.of(namespace, project)
    if (now := history.present_path(scope, path)) and (place := _at(db, namespace, project, now)):
        return _within(db, place, request.symbol, None)[0], f"`{path}` has been renamed to `{now}`."
    was_there = not now and history.changes(scope, [path], limit=0).total
    above = (_at(db, namespace, project, it) for it in (*folders_above(path), ""))
    why = "has been deleted or moved" if was_there else "is not among the files that Clew has stored"
    return [next(filter(None, above))], f"`{path}` {why}."


def _within(db: Tables, place: Subject, name: str | None, line: int | None) -> tuple[list[Subject], str | None]:
    symbols = db.symbols.in_files([place.symbol.file], whole=False) if place.symbol else []
    around = [it for it in symbols if line and it.first <= line <= it.last]
    if name:
        named = [it for it in around if it.name == name] or [it for it in symbols if it.name == name]
        return [*map(Subject.of, named)] or [place], None if named else f"`{place.name}` does not define `{name}`."
    inner = min((it for it in around if not it.local), key=lambda it: it.last - it.first, default=None)
    return [Subject.of(inner) if inner else place], None


def _add_code(workspace: Workspace, db: Tables, scope: Scope, subjects: list[Subject], found: MapPlace) -> None:
    edges, symbols = workspace.code.edges, [it.symbol for it in subjects if it.symbol]
    found.about = next((unmarked(it.about) for it in symbols if it.about), "")
    found.source = stored_source(db, edges, scope, symbols)
    reach = Reach(edges, db, subjects, MOST_REFERENCES)
    if own := subjects[0].definition:
        inner = [Subject.of(it) for it in db.symbols.named_in([own.file], own.name) if it.local]
        callees = Reach(edges, db, subjects + inner, MOST_REFERENCES).callees()
        found.callees, found.totals["callees"] = callees
        found.implements, found.totals["implements"] = reach.implemented()
    else:
        found.imports, found.totals["imports"] = reach.imported()


def _add_history(
    workspace: Workspace,
    db: Tables,
    scope: Scope,
    subjects: Sequence[Subject],
    own: list[str],
    places: slice,
    found: MapPlace,
) -> None:
    """`own` has a folder's own files, where its subfolders are left out."""
    namespace, project, path, symbol, is_folder = subjects[0]
    thing = things_for(symbol)[0] if symbol else (folder_at if is_folder else file_at)(project, path)
    entity = workspace.graph.entities_for(db, namespace, [thing]).get(thing)
    definitions = [it.definition for it in subjects if it.definition]
    history = workspace.histories.of(namespace, project)
    commits = history.changes(scope, own or ([path] if path else None), limit=None if definitions else places.stop)
    changes: Sequence[tuple[Change, str | None]] = [(it, None) for it in commits.items]
    if definitions:
        changes = changes_to(db, entity, definitions, commits.items)
    found.totals["changes"] = len(changes) if definitions else commits.total
    ids = db.memories.ids(it.row for it, _ in changes[places])
    found.changes = [
        Commit(
            id=ids[it.row],
            commit=it.commit,
            subject=it.subject,
            author=history.names_of(it.author)[0],
            date=from_micros(it.created_at),
            about=about,
        )
        for it, about in changes[places]
        if it.row in ids
    ]
    if entity and entity.shown:
        found.entity, found.owners = entity.id, owners_of(workspace, db, entity, thing)


def _notes(workspace: Workspace, db: Tables, scope: Scope, subject: Subject, own: list[str]) -> dict[int, str]:
    """What each names, by its row. The most specific come first."""
    if subject.folder:
        kept = {subject.path, *own}
        named = [(row, name) for row, path, name in notes_within(db, scope, subject) if not own or path in kept]
    else:
        place = (subject.project, subject.path, subject.definition and subject.definition.name)
        named = [(it.row, it.symbol or it.path) for it in notes_naming(workspace.graph, db, scope, *place)]
    notes: dict[int, str] = {}
    for row, name in named:
        notes.setdefault(row, name)
    return notes
