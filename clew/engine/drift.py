"""Keeping the notes' trails: what a sync is to follow, what it found, and what the stored commits tell."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

from clew.changes import drift
from clew.engine.checkouts import PRIVATE
from clew.engine.workspace import Workspace
from clew.graph.departures import Departures
from clew.graph.linking.code_names import IN_FILE
from clew.graph.notes import Naming, code_named
from clew.index.catalog import Criteria
from clew.model.access import Caller
from clew.model.drift import Followed, Watched
from clew.model.drift import Trail as TrailModel
from clew.model.limits import LABEL_CHARACTERS, LAST_SECOND, NOTE_TRAILS
from clew.model.tags import HASH
from clew.store.record.memories import MemoryRecord, Trail
from clew.store.record.removals import document_key
from clew.store.tables import Tables
from clew.store.writer import Writer


def watched(workspace: Workspace, db: Tables, namespace: str, project: str, paths: Sequence[str]) -> Iterator[Watched]:
    """The names whose code is at these paths, and those that have a trail already."""
    entities = {it.number for path in paths for it in db.entities.within(namespace, project, path)}
    columns = workspace.catalog.scope(Criteria((namespace,))).columns
    named = {row for row, *_ in db.mentions.naming(entities) if row < len(columns["chunk"])}
    rows = {row for row in named if not (columns["chunk"][row] or columns["commit"][row])}
    notes = db.memories.stored(rows) | {it.row: it for it in db.memories.with_trails([namespace])}
    namings, synced = code_named(db, notes), db.repositories.projects(namespace)
    for row, note in sorted(notes.items()):
        stored = {_key(it): it for it in note.trails if it["project"] == project}
        taken = {(it["name"], it.get("now_path") or it["path"]) for it in stored.values()}
        fresh = _named(note, project, namings[row], synced) if drift.can_drift(note) else ()
        trails = {_key(it): it for it in fresh if (it["name"], it["path"]) not in taken} | stored
        since, last = drift.written_at(db, note), drift.last_confirmation(note.trails)
        for key, trail in trails.items():
            yield Watched(
                id=note.id,
                written_at=since,
                confirmed_at=last["at"] if last else None,
                edits_count=drift.is_open(note) and _is_the_subject(trail, trails.values()),
                stored=key in stored,
                trail=TrailModel(**trail),
            )


def keep(writer: Writer, namespace: str, found: Iterable[Followed], clean: Callable[[Trail], Trail]) -> list[str]:
    """Returns the ids of the notes that show something new."""
    by_note = defaultdict(list)
    for it in found:
        by_note[it.id].append(it)
    outrun = []
    for id, followed in by_note.items():
        note = writer.db.memories.by_id(id)
        if not note or note.namespace != namespace or followed[0].written_at != drift.written_at(writer.db, note):
            continue
        trails, last = {_key(it): it for it in note.trails}, drift.last_confirmation(note.trails)
        for it in followed:
            trail = clean(it.trail.model_dump(exclude={"confirmed"}, exclude_none=True))
            before = trails.pop(_key(trail), {})
            if it.lifted or (it.trail.change and drift.records(note, trail)):
                continue
            is_same = all(before.get(name) == trail.get(name) for name in ("commit", "change"))
            confirmation = before.get("confirmed") if is_same else last if it.quiet else None
            trails[_key(trail)] = trail | ({"confirmed": confirmation} if confirmation else {})
        outrun += [id] * set_trails(writer, note, trails.values())
    return outrun


def set_trails(writer: Writer, note: MemoryRecord, trails: Iterable[Trail]) -> bool:
    """Whether the note shows something new. Nothing of a forgotten document is kept."""

    def is_forgotten(trail: Trail) -> bool:
        keys = [document_key(trail["project"], path) for path in _paths(trail)]
        return bool(writer.db.removals.among(note.namespace, keys))

    def showing(note: MemoryRecord) -> set[tuple[str, str]]:
        return {(it["name"], it["commit"]) for it in drift.standing(note) if not it.get("confirmed")}

    kept = [it for it in trails if not is_forgotten(it)][:NOTE_TRAILS]
    writer.set_trails(note, kept)
    return bool(showing(note._replace(trails=kept)) - showing(note))


def drop(writer: Writer, namespace: str, project: str, path: str, text: str | None = None) -> None:
    """For a file or folder that is forgotten; empty for the project. With `text`, for the definitions in that."""

    def goes(trail: Trail) -> bool:
        inside = any(not path or f"{it}/".startswith(f"{path}/") for it in _paths(trail))
        symbol = trail.get("now_symbol", "").rpartition(".")[2]
        return trail["project"] == project and inside and (text is None or bool(symbol and symbol in text))

    for note in writer.db.memories.with_trails([namespace]):
        writer.set_trails(note, [it for it in note.trails if not goes(it)])


def from_history(workspace: Workspace, caller: Caller, rows: Collection[int], project: str | None = None) -> list[str]:
    """For notes that are older than commits which no sync has followed for them. History knows only files."""
    with workspace.database.reading() as db:
        if not (rows and db.histories.namespaces()):
            return []
        projects = cache(lambda namespace: _synced(db, namespace, project))
        synced = cache(db.repositories.projects)
        departures = cache(lambda namespace, project: _departures(workspace, db, namespace, project))
        found = defaultdict(list)
        for note in filter(drift.can_drift, db.memories.stored(rows).values()):
            later = [name for name, at in projects(note.namespace).items() if at >= note.created_at // drift.MICROS]
            names = drift.code_names(note) - {it["name"] for it in note.trails} if later else set()
            for name in sorted(it for it in names if ("/" in it or "." in it) and len(it) <= LABEL_CHARACTERS):
                since = drift.written_at(db, note)
                fates = {
                    it: departures(note.namespace, it).of(name, since * drift.MICROS)
                    for it in later
                    if drift.is_about(note, it, name, synced(note.namespace))
                    and ("/" in name or note.project in (None, it))
                }
                for own, left in fates.items():
                    if left and not _is_there(db, note, own, name, left.path):
                        at = min(max(left.commit.created_at // drift.MICROS, 0), LAST_SECOND)
                        trail: Trail = {"name": name, "project": own, "kind": left.kind, "path": left.path}
                        trail |= {"now_path": left.to, "change": "renamed" if left.to else "removed"}
                        trail |= {"commit": left.commit.commit, "landed_at": at, "authored_at": at}
                        found[note.namespace].append(Followed(id=note.id, written_at=since, trail=TrailModel(**trail)))
    if not found:
        return []
    with workspace.database.changing(caller, found) as writer:
        return [id for namespace, followed in found.items() for id in keep(writer, namespace, followed, dict)]


def _synced(db: Tables, namespace: str, project: str | None) -> dict[str, int]:
    """The time of each project's latest commit. An unfinished history may lack the one that brought a file back."""
    finished = {it.project for it in db.repositories.of_namespaces([namespace]) if it.finished}
    histories = (it for it in db.histories.of_namespaces([namespace]) if project in (None, it.project))
    return {it.project: it.committed_at for it in histories if it.project in finished}


def _departures(workspace: Workspace, db: Tables, namespace: str, project: str) -> Departures:
    scope = workspace.catalog.scope(Criteria((namespace,)))
    commits = workspace.histories.of(namespace, project).changes(scope, limit=None).items
    private = set(db.repositories.commits_marked(PRIVATE))
    return Departures([it for it in commits if it.row not in private and HASH.fullmatch(it.commit)])


def _is_there(db: Tables, note: MemoryRecord, project: str, name: str, path: str) -> bool:
    """A merge or a bot may have brought it back, and the name may fit a definition or another project's file."""
    if db.documents.find(note.namespace, project, path) or db.documents.count_formats(note.namespace, project, path):
        return True
    meant = (it for it in code_named(db, [note.row])[note.row] if it.written == name)
    return any(it.symbol or it.project != project for it in meant)


def _named(note: MemoryRecord, project: str, namings: list[Naming], synced: Collection[str]) -> Iterator[Trail]:
    """Not a name that may as well mean another file, or something in another project."""
    sure, meanings = drift.code_names(note), defaultdict(list)
    for it in namings:
        meanings[it.written].append(it)
    for name, meant in meanings.items():
        is_code = name in sure or meant[0].kind == "file"
        is_clear = all(it.project == project and (it.symbol or len(meant) == 1) for it in meant)
        for it in meant if is_code and is_clear and drift.is_about(note, project, name, synced) else ():
            trail = {"name": name, "project": project, "kind": it.kind, "path": it.path}
            if max(len(name), len(it.path), len(it.symbol or "")) <= LABEL_CHARACTERS:
                yield trail | ({"symbol": it.symbol} if it.symbol else {})
                if it.symbol and (within := IN_FILE.fullmatch(name)):
                    yield trail | {"name": within[1], "kind": "file"}


def _is_the_subject(trail: Trail, named: Iterable[Trail]) -> bool:
    """A definition that is the name's only meaning, or a file of which the note names no definition."""
    others = [it for it in named if it is not trail and it.get("symbol")]
    if trail.get("symbol"):
        return all(it["name"] != trail["name"] for it in others)
    return trail["kind"] == "file" and all(_paths(it).isdisjoint(_paths(trail)) for it in others)


def _paths(trail: Trail) -> set[str]:
    return {trail["path"], trail.get("now_path") or trail["path"]}


def _key(trail: Trail) -> tuple[str, ...]:
    return trail["name"], trail["project"], trail["path"], trail.get("symbol", "")
