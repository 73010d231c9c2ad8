"""What the operations on a repository's code share: which project is meant, what a name is, and what may be missing."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from clew.engine.workspace import Workspace
from clew.graph.code import lookup
from clew.graph.code.index import is_too_common
from clew.graph.code.lookup import Subject
from clew.graph.commits import Change
from clew.graph.history import History
from clew.graph.notes import notes_naming
from clew.index.catalog import Scope
from clew.ingest.languages import has_references
from clew.model.access import Caller
from clew.model.code import Companion, Defined, Expert, InRepository, ListingItem
from clew.model.errors import NotFound
from clew.model.memories import StoredMemory
from clew.model.moments import from_micros
from clew.model.sections import some
from clew.store.derived.code import SourceFile
from clew.store.tables import Tables

SHOWN_PATHS = 3


def projects_of(workspace: Workspace, db: Tables, caller: Caller, request: InRepository) -> tuple[str, list[str]]:
    """The namespace, and the projects in it that may be meant, the preferred one first."""
    namespace = workspace.readable(caller, request.namespace)
    projects = db.symbols.projects(namespace)
    if not projects:
        advice = " ".join(workspace.code.notices) or "Run `clew sync` in a repository."
        raise NotFound(f"Namespace {namespace!r} holds no code. {advice}")
    if request.project and request.project not in projects:
        known = ", ".join(filter(None, projects[:20]))
        raise NotFound(
            f"The project {request.project!r} holds no code. Run `clew sync` there, or name one of: {known}."
        )
    return namespace, [request.project] if request.project else sorted(
        projects, key=lambda it: it != request.prefer_project
    )


def subjects_called(db: Tables, namespace: str, projects: list[str], preferred: str | None, name: str) -> list[Subject]:
    if preferred in projects and (found := lookup.find(db, namespace, projects[:1], name)):
        return found
    return lookup.find(db, namespace, [it for it in projects if it != preferred], name)


def unknown_name(db: Tables, namespace: str, projects: list[str], name: str) -> NotFound:
    near = lookup.nearest(db, namespace, projects, name)
    advice = f"The nearest are {', '.join(near)}." if near else "If it is new, run `clew sync`."
    return NotFound(f"No definition, file or folder is called {name!r}. {advice}")


def changes_with(workspace: Workspace, scope: Scope, subjects: Sequence[Subject], limit: int) -> list[Companion]:
    found = [
        it for history, paths in _histories(workspace, subjects) for it in history.changes_with(scope, paths, limit)
    ]
    return [Companion(path=it.path, commits=it.together) for it in found[:limit]]


def experts(workspace: Workspace, scope: Scope, subjects: Sequence[Subject], limit: int) -> list[Expert]:
    """History knows files, so a definition's are those of its file."""
    found = [it for history, paths in _histories(workspace, subjects) for it in history.experts(scope, paths, limit)]
    return [Expert(name=it.name, commits=it.commits, last=from_micros(it.last_at)) for it in found[:limit]]


def notes_on(workspace: Workspace, scope: Scope, subjects: Sequence[Subject], limit: int) -> list[StoredMemory]:
    """The most specific first."""
    with workspace.database.reading() as db:
        places = ((it.project, it.path, it.definition and it.definition.name) for it in subjects)
        found = [it for place in dict.fromkeys(places) for it in notes_naming(workspace.graph, db, scope, *place)]
    found.sort(key=lambda it: it.distance)
    return workspace.read(list(dict.fromkeys(it.row for it in found))[:limit])


def _histories(workspace: Workspace, subjects: Sequence[Subject]) -> Iterator[tuple[History, set[str]]]:
    for project in dict.fromkeys(it[:2] for it in subjects):
        yield workspace.histories.of(*project), {it.path for it in subjects if it[:2] == project}


def to_defined(subject: Subject) -> Defined:
    it = subject.definition
    place = {"line": it.line, "lines": (it.first, it.last), "signature": it.signature} if it else {}
    fields = {"name": subject.name, "path": subject.path, "kind": subject.kind, "project": subject.project or None}
    return Defined.model_validate(fields | place)


def gaps(db: Tables, subjects: Sequence[Subject]) -> list[str]:
    """Why references to these may be missing. Only files in their own languages count."""
    notices = []
    methods = (it.symbol for it in subjects if it.symbol and it.kind == "method")
    if common := sorted({it.own_name for it in methods if is_too_common(db, it)}):
        notices.append(f"So many methods are called {', '.join(common)} that calls on an unknown type are left out.")
    for namespace, project in dict.fromkeys(it[:2] for it in subjects):
        own = [file for it in subjects if it[:2] == (namespace, project) for file in db.symbols.files(*it[:3])]
        if unread := sorted({it.language for it in own if it.lack == "unread" and has_references(it.language)}):
            notices.append(f"Clew reads no references in {', '.join(unread)} here. Search for the name as well.")
        if untyped := sorted({it.language for it in own if it.lack == "untyped"}):
            notices.append(f"In {', '.join(untyped)}, calls are matched by name and number of arguments alone.")
        languages = {it.language for it in own}
        lacking = [it for it in db.symbols.lacking(namespace, project) if it.language in languages]
        names = {it.symbol.own_name if it.definition and it.symbol else PurePosixPath(it.path).stem for it in subjects}
        lacking = [it for it in lacking if it.lack != "damaged" or _may_name(db, it, names)]
        for lack, said in (
            ("damaged", "did not parse whole, so calls from there may be missing: {}."),
            ("partial", "are stored only in part: {}. Unless a passage was archived or forgotten, run `clew sync`."),
        ):
            if paths := [it.path for it in lacking if it.lack == lack]:
                notices.append(f"{len(paths):,} file(s) {said.format(some(paths, SHOWN_PATHS))}")
    return notices


def _may_name(db: Tables, file: SourceFile, names: set[str]) -> bool:
    texts = (text for chunk in db.memories.chunks_of(file.number) for text in (chunk.text, chunk.above or ""))
    return any(name in text for text in texts for name in names)


def commit_item(change: Change, about: str | None = None) -> ListingItem:
    date = from_micros(change.created_at)
    return ListingItem(name=change.subject, commit=change.commit, author=change.author, date=date, about=about)
