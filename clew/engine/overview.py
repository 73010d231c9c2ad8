"""The map of a project or a folder, within a budget."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from clew.answers.descriptions import Descriptions
from clew.engine.code import to_defined
from clew.engine.workspace import Workspace
from clew.graph.code.layout import Layout, Part
from clew.graph.code.lookup import Subject
from clew.graph.code.reach import TYPES
from clew.index.catalog import Scope
from clew.ingest.languages import topic_of
from clew.model import limits
from clew.model.code import Overview, ProjectPart
from clew.model.injection import flat, size
from clew.store.tables import Tables

MOST_PARTS, ENOUGH_PARTS, FEW_PARTS = 40, 12, 4
TELLING_WORDS = 8
SHOWN_DEPENDENCIES, SHOWN_PEOPLE, SHOWN_OTHERS = 4, 2, 6


class Detail(NamedTuple):
    characters: int
    """Of what a part is about."""
    symbols: int
    links: bool
    """Its dependencies and people."""


DETAILS = (Detail(200, 12, True), Detail(140, 5, True), Detail(90, 3, False), Detail(70, 0, False), Detail(0, 2, False))
"""The first is used with which enough of the parts fit, and the fullest only where those are few."""


def overview_of(workspace: Workspace, db: Tables, scope: Scope, place: Subject, tokens: int) -> Overview:
    layout = workspace.code.layout(db, place.namespace, place.project)
    words = Descriptions(db, scope, place.namespace, place.project)
    parts = layout.parts(place.path)
    about = _about_whole(words, layout, place, parts)
    room = tokens * limits.CHARACTERS_PER_TOKEN
    lines = [flat(f"{place.name}: {about}" if about else place.name, room // 3), _size(layout, place.path)]
    described = [_described(db, layout, words, part, parts) for part in parts[: min(MOST_PARTS, tokens // 10)]]
    room_left, enough = room - sum(size(line) + 1 for line in lines), min(len(parts), ENOUGH_PARTS, tokens // 45)
    for detail in DETAILS[len(parts) > FEW_PARTS :]:
        shown = _fitting(described, parts, detail, room_left)
        if sum(line.startswith("- ") for line in shown) >= enough:
            break
    if detail.links:
        _add_people(workspace, scope, place, described, parts)
        shown = _fitting(described, parts, detail, room_left)
    text = "\n".join([*lines, *shown]).encode()[:room].decode(errors="ignore")
    count = sum(line.startswith("- ") for line in shown)
    return Overview(project=place.project or None, path=place.path, about=about, text=text, parts=described[:count])


def in_brief(workspace: Workspace, scope: Scope, project: str, tokens: int) -> list[str]:
    """For the start of a session, which must not wait for files to be resolved. Nothing if the project has no code."""
    with workspace.database.reading(snapshot=True) as db:
        for namespace in scope.namespaces:
            if db.symbols.files(namespace, project):
                return overview_of(
                    workspace, db, scope, Subject(namespace, project, "", folder=True), tokens
                ).text.split("\n")
    return []


def _about_whole(words: Descriptions, layout: Layout, place: Subject, parts: list[Part]) -> str:
    """A project of many packages often describes itself in the one that has its name, or that joins the others."""
    if place.symbol:
        return place.symbol.about
    folders = {folder for file in layout.files if (folder := posixpath.dirname(file.path))}
    folders |= set(map(posixpath.dirname, folders))
    namesakes = sorted((it for it in folders if not place.path and posixpath.basename(it) == place.project), key=len)
    said = (words.of_folder(folder, layout.files) for folder in [place.path, *namesakes[:1]])
    if about := next(filter(None, said), ""):
        return about
    if len((opening := words.opening(place.path)).split()) >= TELLING_WORDS or place.path:
        return opening
    ranked = sorted(parts, key=lambda part: (-len(layout.depends_on(part, parts)), len(part.path)))
    return next((f"{it.path}: {own}" for it in ranked[:3] if (own := words.of_folder(it.path, it.files))), opening)


def _size(layout: Layout, path: str) -> str:
    source, tests = layout.within(path, tests=False), layout.within(path, tests=True)
    languages: Counter[str] = Counter()
    for file in source or tests:
        languages[layout.languages[file.file]] += file.last
    main = [flat(name) for name, lines in languages.most_common(3) if lines > languages.total() / 10]
    said = [f"{len(source):,} source file(s), {languages.total():,} lines of {', '.join(main)}"] * bool(source)
    said += [f"{len(tests):,} file(s) of tests"] * bool(tests)
    return "; ".join(said or ["It holds no code"]) + "."


def _described(db: Tables, layout: Layout, words: Descriptions, part: Part, parts: list[Part]) -> ProjectPart:
    symbols = layout.key_symbols(db, part, DETAILS[0].symbols)
    if part.path == part.files[0].path:
        about = part.files[0].about
    else:
        # A package keeps its README and its manifest above its code.
        folder = posixpath.dirname(part.path) if posixpath.basename(part.path) in ("src", "lib") else part.path
        about = (folder and words.of_folder(folder, part.files)) or ""
    # Failing that, the type that it is built around says most: above all one in the file that has the part's name.
    topics = (topic_of(f"{part.path}.x"), topic_of(part.path))
    types = [it for it in symbols if it.kind in TYPES and it.about]
    central = [it for it in types if topic_of(it.path) in topics and it.name.casefold() in topics]
    central += [it for it in types if topic_of(it.path) in topics] + [it for it in types if it in symbols[:2]]
    if not about and (main := next(iter(central), None)):
        about = main.about if main.name in main.about else f"{main.name}: {main.about}"
    return ProjectPart(
        path=part.path or ".",
        about=about,
        files=len(part.files),
        lines=part.lines,
        symbols=[to_defined(Subject.of(it)) for it in symbols],
        depends_on=[it or "." for it in layout.depends_on(part, parts)[:SHOWN_DEPENDENCIES]],
    )


def _add_people(
    workspace: Workspace, scope: Scope, place: Subject, described: list[ProjectPart], parts: list[Part]
) -> None:
    history = workspace.histories.of(place.namespace, place.project)
    for shown, part in zip(described, parts, strict=False):
        shown.people = [it.name for it in history.experts(scope, [file.path for file in part.files], SHOWN_PEOPLE)]


def _fitting(described: list[ProjectPart], parts: list[Part], detail: Detail, room: int) -> list[str]:
    """An entry for each part that fits, and a line for the rest."""
    entries = ["\n  ".join(_entry(part, detail)) for part in described]
    for count in reversed(range(len(entries) + 1)):
        rest = [_name(part.path) for part in parts[count : count + (SHOWN_OTHERS if detail.characters else 0)]]
        more = [f"And {len(parts) - count:,} smaller: {', '.join(rest)}".rstrip(": ")] * (count < len(parts))
        if sum(size(line) + 1 for line in entries[:count] + more) <= room:
            return entries[:count] + more
    return []


def _name(path: str) -> str:
    return "(top level)" if path in ("", ".") else flat(path)


def _entry(part: ProjectPart, detail: Detail) -> Iterator[str]:
    size = f"{part.files:,} files" if part.files > 1 else f"{part.lines:,} lines"
    about = [flat(part.about, detail.characters)] * bool(part.about and detail.characters)
    symbols = flat(", ".join(it.name for it in part.symbols[: detail.symbols]))
    if not detail.links:
        yield " ".join([f"- {_name(part.path)}:", *about, *[f"({symbols})"] * bool(symbols)]).rstrip(":")
        return
    yield ": ".join([f"- {_name(part.path)} ({size})", *about])
    lists = {"Defines": symbols, "Uses": ", ".join(map(_name, part.depends_on)), "Ask": flat(", ".join(part.people))}
    if any(lists.values()):
        yield " ".join(f"{title} {names.rstrip('.')}." for title, names in lists.items() if names)
