"""A folder's parts, the arrows between them, and all that is in it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from clew.answers.descriptions import Descriptions
from clew.engine.overview import about_part, about_whole, size_of
from clew.engine.workspace import Workspace
from clew.graph.code.layout import Layout, Part, is_aside
from clew.graph.code.lookup import Subject
from clew.graph.history import History
from clew.index.catalog import Scope
from clew.model.map import RECENT_DAYS, Arrow, AskMap, Folder, Tile
from clew.model.moments import DAY_MICROS, from_micros
from clew.store.derived.code import Symbol
from clew.store.tables import Tables
from clew.text.paths import is_within

Held = tuple[Tile, list[str]]
"""A tile, and the paths of all the files that it stands for."""


def folder_of(workspace: Workspace, db: Tables, scope: Scope, place: Subject, request: AskMap) -> tuple[str, Folder]:
    """With what it is for."""
    layout = workspace.code.layout(db, place.namespace, place.project)
    words = Descriptions(db, scope, place.namespace, place.project)
    code = db.symbols.in_files((it.number for it in db.symbols.files(*place[:3])), whole=True)
    titles = {path: it for path, it in db.documents.titles(*place[:2]).items() if is_within(path, place.path)}
    paths = [*(it.path for it in code), *titles]
    whole = layout.parts(place.path)
    parts = layout.own_files(place.path) if request.own_files else whole
    shown = [_part(db, words, layout, place, part, paths) for part in parts]
    entries = list(_entries(db, words, layout, place.path, code, titles))
    uses, used_by = layout.outside(parts)
    measured = [it for it in code if not request.own_files or posixpath.dirname(it.path) == place.path]
    folder = Folder(
        size=size_of(layout, [it for it in measured if it.file in layout.languages]),
        parts=[tile for tile, _ in shown],
        arrows=[Arrow(source=it[0], target=it[1], weight=weight) for it, weight in layout.between(parts).most_common()],
        uses=[Arrow(source=place.path, target=path, weight=weight) for path, weight in uses.most_common()],
        used_by=[Arrow(source=path, target=place.path, weight=weight) for path, weight in used_by.most_common()],
        entries=[tile for tile, _ in entries],
    )
    history = workspace.histories.of(*place[:2])
    if request.measure == "changes":
        _count_changes(history, scope, folder, shown + entries)
    elif request.measure == "people":
        _find_experts(history, scope, shown + entries)
    elif request.measure == "notes":
        _count_notes(notes_within(db, scope, place), shown + entries)
    about, files = about_whole(words, layout, place, whole), [file for part in parts for file in part.files]
    return about or (about_part(db, words, Part(place.path, files)) if files else ""), folder


def notes_within(db: Tables, scope: Scope, folder: Subject) -> list[tuple[int, str, str]]:
    """The row of a note, and the path and name of what it names there. The folder's own first, then the newest."""
    columns = scope.columns
    found = [
        it
        for it in db.mentions.naming_within(*folder[:3])
        if scope.allows(it[0]) and not (columns["chunk"][it[0]] or columns["commit"][it[0]])
    ]
    return sorted(found, key=lambda it: (it[1] != folder.path, -columns["created_at"][it[0]], it))


def _part(db: Tables, words: Descriptions, layout: Layout, place: Subject, part: Part, paths: list[str]) -> Held:
    tile = _tile(db, words, part)
    tile.aside = is_aside(part.path, place.path)
    if tile.kind == "file":
        return tile, [part.path]
    if layout.is_whole(part):
        return tile, [it for it in paths if is_within(it, part.path)]
    tile.kind = "files"
    return tile, [it for it in paths if posixpath.dirname(it) == part.path]


def _tile(db: Tables, words: Descriptions, part: Part) -> Tile:
    return Tile(
        path=part.path,
        kind="file" if part.path == part.files[0].path else "folder",
        about=about_part(db, words, part),
        files=len(part.files),
        lines=part.lines,
        test=all(it.test for it in part.files),
    )


def _entries(
    db: Tables, words: Descriptions, layout: Layout, folder: str, code: list[Symbol], titles: dict[str, str]
) -> Iterator[Held]:
    """Folders first, then by name."""
    start, by_path = len(folder) + bool(folder), {it.path: it for it in code}
    children = defaultdict(list)
    for path in (*by_path, *titles):
        end = path.find("/", start + 1)
        children[end < 0, path if end < 0 else path[:end]].append(path)
    for (is_file, path), held in sorted(children.items(), key=lambda it: (it[0][0], it[0][1].casefold())):
        files = [by_path[it] for it in held if it in by_path]
        source = [it for it in files if it.file in layout.languages]
        if counted := [it for it in source if not it.test] or source or files:
            yield _tile(db, words, Part(path, counted)), held
        elif is_file:
            yield Tile(path=path, kind="document", about=titles[path], files=1, lines=0), held
        else:
            yield Tile(path=path, kind="folder", about="", files=len(held), lines=0), held


def _count_changes(history: History, scope: Scope, folder: Folder, tiles: Sequence[Held]) -> None:
    """Without sweeps, or one reformatting would light up everything."""
    rows, files, paths = history.touches(scope)
    if not len(rows):
        return
    times = scope.columns["created_at"][rows]
    latest = int(times.max())
    folder.latest, last, recent = from_micros(latest), dict[str, int](), defaultdict[str, set[int]](set)
    for row, file, at in zip(rows.tolist(), files.tolist(), times.tolist(), strict=True):
        last[paths[file]] = max(at, last.get(paths[file], at))
        if at > latest - RECENT_DAYS * DAY_MICROS:
            recent[paths[file]].add(row)
    for tile, held in tiles:
        tile.count = len({row for path in held for row in recent[path]})
        tile.changed = max((from_micros(last[it]) for it in held if it in last), default=None)


def _find_experts(history: History, scope: Scope, tiles: Sequence[Held]) -> None:
    for tile, held in tiles:
        for person in history.experts(scope, held if tile.kind == "files" else [tile.path], 1):
            tile.expert, tile.count = person.name, person.commits


def _count_notes(notes: list[tuple[int, str, str]], tiles: Sequence[Held]) -> None:
    for tile, held in tiles:
        own = {tile.path, *held}
        rows = (row for row, path, _ in notes if path in own or (tile.kind == "folder" and is_within(path, tile.path)))
        tile.count = len(set(rows))
