"""Which notes name a piece of code, and which code a note names. A note is a memory that is no chunk and no commit."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from clew.graph.code.reach import firsts
from clew.graph.index import GraphIndex
from clew.graph.linking.code_names import file_at, folder_at
from clew.graph.linking.names import key_of
from clew.index.catalog import Scope
from clew.store.derived.facets import code
from clew.store.derived.links import MENTION, EntityRecord, Thing
from clew.store.tables import Tables
from clew.text.paths import folders_above, is_within

ITSELF, INSIDE, ITS_TYPE, ITS_FILE, ITS_FOLDER = range(5)
"""How far what a note names is from what was asked about. Each further folder adds one."""
KINDS = {"identifier": "symbol", "file": "file", "directory": "folder"}


class Naming(NamedTuple):
    row: int
    """The note's."""
    written: str
    kind: str
    """`symbol`, `file` or `folder`."""
    project: str
    path: str
    """As it is now, if the file has been renamed."""
    symbol: str | None
    """Qualified, as in `Cart.total`."""
    distance: int = ITSELF


def notes_naming(
    graph: GraphIndex, db: Tables, scope: Scope, project: str | None, path: str, symbol: str | None = None
) -> list[Naming]:
    """The live notes on a definition, a file or a folder, on what is in it, and on what it is in.

    Each comes once, with the nearest thing that it names; the nearest come first, and of those the newest.
    The path is from the project's top. If it is not synced, notes are found by the paths that they spell out.
    """
    found: list[Naming] = []
    for namespace in scope.namespaces:
        near: dict[int, tuple[int, Thing]] = {}
        for entity, distance, thing in _around(graph, db, namespace, project or "", path, symbol):
            near[entity.number] = min((distance, thing), near.get(entity.number, (distance, thing)))
        unsynced = {it[0].number: it[1:] for it in _spelt(graph, db, namespace, project or "", path, symbol)}
        mentions = db.mentions.naming([*near, *unsynced])
        rows, columns = np.array([row for row, *_ in mentions], np.int64), scope.columns
        rows = rows[scope.allowed(rows)]
        notes = set(rows[~(columns["chunk"][rows] | columns["commit"][rows])].tolist())
        for row, number, written in mentions:
            if row in notes and (number in near or columns["project"][row] in (0, code(project))):
                distance, thing = near.get(number) or unsynced[number]
                found.append(_naming(row, written, thing, distance))
        found += (it for it in _outrun(db, namespace, project, path, symbol) if scope.allows(it.row))
    found.sort(key=lambda it: (it.distance, -scope.columns["created_at"][it.row], -it.row, it))
    return firsts(found, lambda it: it.row)


def code_named(db: Tables, rows: Iterable[int]) -> dict[int, list[Naming]]:
    """For each of these notes, in the order of its text. A name that may mean several things gives each.

    A definition that has left the code is named no more. A deleted file still is, if a commit changed it.
    """
    found: dict[int, list[Naming]] = {row: [] for row in rows}
    for row, role, written, entity in db.mentions.in_rows(found):
        if role <= MENTION and (thing := entity.thing) and thing.type in KINDS:
            found[row].append(_naming(row, written, thing))
    return found


def _around(
    graph: GraphIndex, db: Tables, namespace: str, project: str, path: str, symbol: str | None
) -> Iterator[tuple[EntityRecord, int, Thing]]:
    # What a correction has joined to something else is no entity under its own path.
    corrected = filter(None, map(Thing.of, graph.linker.identities(db, namespace).corrected))
    above = {folder_at(project, it): ITS_FOLDER + steps for steps, it in enumerate(folders_above(path))}
    elsewhere = graph.entities_for(db, namespace, [file_at(project, path), *above, *corrected])
    inside = [(thing, it) for it in db.entities.within(namespace, project, path) if (thing := it.thing)]
    for thing, entity in (*inside, *elsewhere.items()):
        if thing in above:
            yield entity, above[thing], thing
        elif thing.project != project or not is_within(thing.path, path):
            continue
        elif symbol is None:
            yield entity, ITSELF if thing.path == path and thing.type != "identifier" else INSIDE, thing
        elif thing.type != "identifier":
            yield entity, ITS_FILE, thing
        elif f"{thing.name}.".startswith(f"{symbol}."):
            yield entity, ITSELF if thing.name == symbol else INSIDE, thing
        elif symbol.startswith(f"{thing.name}."):
            yield entity, ITS_TYPE, thing


def _spelt(
    graph: GraphIndex, db: Tables, namespace: str, project: str, path: str, symbol: str | None
) -> Iterator[tuple[EntityRecord, int, Thing]]:
    """The names that were taken for no code, and that spell this path or a folder above it.

    Where the path is synced, its end alone was left unlinked because too many paths end so.
    """
    file, parts = file_at(project, path), path.split("/")
    is_known = bool(graph.entities_for(db, namespace, [file, folder_at(project, path)]))
    endings = ["/".join(parts[start:]) for start in range(1 if is_known else len(parts))]
    spellings = {key_of(it): (ITS_FOLDER + at, folder_at(project, it)) for at, it in enumerate(folders_above(path))}
    spellings |= {key_of(ending): (ITS_FILE if symbol else ITSELF, file) for ending in endings}
    for key, entity in db.entities.by_keys(namespace, spellings).items():
        if entity.type == "file":
            yield entity, *spellings[key]


def _outrun(db: Tables, namespace: str, project: str | None, path: str, symbol: str | None) -> Iterator[Naming]:
    """The notes on a definition that has this name now, or that was removed from here or renamed."""
    for note in db.memories.with_trails([namespace]):
        for it in (it for it in note.trails if it.get("symbol") and it.get("change") and it["project"] == project):
            file, name = it.get("now_path") or it["path"], it.get("now_symbol") or it["symbol"]
            if is_within(file, path) and (not symbol or f"{name}.".startswith(f"{symbol}.")):
                yield Naming(
                    note.row, it["name"], "symbol", it["project"], file, name, ITSELF if name == symbol else INSIDE
                )


def _naming(row: int, written: str, thing: Thing, distance: int = ITSELF) -> Naming:
    symbol = thing.name if thing.type == "identifier" else None
    return Naming(row, written, KINDS[thing.type], thing.project, thing.path, symbol, distance)
