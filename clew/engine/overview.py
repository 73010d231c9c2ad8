"""The map of a project or a folder, within a budget."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from clew.answers.descriptions import Descriptions, unmarked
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
from clew.model.sections import counted
from clew.store.derived.code import Symbol
from clew.store.tables import Tables

MOST_PARTS, ENOUGH_PARTS, FEW_PARTS = 40, 12, 4
TELLING_WORDS, FEW_FILES = 8, 5
SHOWN_DEPENDENCIES, SHOWN_PEOPLE, SHOWN_OTHERS, SHOWN_FILES = 4, 2, 6, 8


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
    count = sum(line.startswith("- ") for line in shown)
    if place.symbol and parts:
        shown += _definitions(db, parts[0], room_left - sum(size(line) + 1 for line in shown))
    text = "\n".join([*lines, *shown]).encode()[:room].decode(errors="ignore")
    about = unmarked(place.symbol.about) if place.symbol else about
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
        return ""
    folders = {folder for file in layout.files if (folder := posixpath.dirname(file.path))}
    folders |= set(map(posixpath.dirname, folders))
    namesakes = sorted((it for it in folders if not place.path and posixpath.basename(it) == place.project), key=len)
    said = (words.of_folder(folder, layout.files) for folder in [place.path, *namesakes[:1]])
    if about := next(filter(None, said), ""):
        return about
    if len((opening := words.opening(place.path)).split()) >= TELLING_WORDS or place.path:
        return opening
    ranked = sorted(parts, key=lambda part: (-layout.joins(part, parts), len(part.path)))
    return next((f"{it.path}: {own}" for it in ranked[:3] if (own := words.of_folder(it.path, it.files))), opening)


def _size(layout: Layout, path: str) -> str:
    source, tests = layout.within(path, tests=False), layout.within(path, tests=True)
    languages: Counter[str] = Counter()
    for file in source or tests:
        languages[layout.languages[file.file]] += file.last
    main = [flat(name) for name, lines in languages.most_common(3) if lines > languages.total() / 10]
    said = [f"{counted(len(source), 'source file')}, {languages.total():,} lines of {', '.join(main)}"] * bool(source)
    said += [f"{counted(len(tests), 'file')} of tests"] * bool(tests)
    return "; ".join(said or ["It holds no code"]) + "."


def _about_part(db: Tables, words: Descriptions, part: Part, key: list[Symbol]) -> str:
    """What is said of it; or else of the definition that it is built around; or else what its files are called."""
    is_file = part.path == part.files[0].path
    # A package keeps its README and its manifest above its code.
    folder = posixpath.dirname(part.path) if posixpath.basename(part.path) in ("src", "lib") else part.path
    if about := unmarked(part.files[0].about) if is_file else folder and words.of_folder(folder, part.files):
        return about
    topic = topic_of(part.path if is_file else f"{folder}.x")
    own = [it for it in db.symbols.outermost(file.file for file in part.files) if not it.test and unmarked(it.about)]
    largest = sorted(part.files, key=lambda it: -it.last)
    central = [it for it in own if len(it.name) > 2 and topic.endswith(it.name.casefold())]
    central.sort(key=lambda it: (it.name.casefold() != topic, it.first - it.last))
    if len(part.files) <= FEW_FILES:  # in a larger part, no one type speaks for the rest
        main_file = next((it for it in largest if topic_of(it.path) == topic), largest[0])
        central += [it for it in own if it.kind in TYPES and it.file == main_file.file and it in key[:2]]
    if main := next(iter(central), None):
        return unmarked(main.about if main.name in main.about else f"{main.name}: {main.about}")
    names = [*dict.fromkeys(_stem(file.path, part.path) for file in largest)]
    return "" if is_file else f"Holds {', '.join(names[:SHOWN_FILES])}{', …' if names[SHOWN_FILES:] else '.'}"


def _stem(path: str, folder: str) -> str:
    """The name of the file, or of the subfolder that it is in."""
    steps = [it for it in path.removeprefix(folder).split("/") if it not in ("", "src", "lib")] or [path]
    return f"{steps[0]}/" if steps[1:] else posixpath.splitext(steps[0])[0]


def _definitions(db: Tables, file: Part, room: int) -> list[str]:
    """A file's, in their order. Where not all fit, the outer ones and the longest."""
    symbols = [it for it in db.symbols.in_files([file.files[0].file], whole=False) if not it.local]
    lines = {
        it: flat(f"{it.line} {it.name}: {unmarked(it.about)}".rstrip(": "), DETAILS[1].characters) for it in symbols
    }
    ranked = sorted(symbols, key=lambda it: ("." in it.name, it.first - it.last))
    room -= len(f"And {len(symbols):,} more.\n")
    kept = {
        it for it, used in zip(ranked, accumulate(size(lines[it]) + 3 for it in ranked), strict=True) if used <= room
    }
    more = [f"And {len(symbols) - len(kept):,} more."] * (0 < len(kept) < len(symbols))
    return [f"  {lines[it]}" for it in symbols if it in kept] + more


def _described(db: Tables, layout: Layout, words: Descriptions, part: Part, parts: list[Part]) -> ProjectPart:
    symbols = layout.key_symbols(db, part, DETAILS[0].symbols)
    return ProjectPart(
        path=part.path or ".",
        about=_about_part(db, words, part, symbols),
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
    ends = Counter(posixpath.basename(part.path) for part in parts)
    short = {it.path: end for it in parts if it.path.count("/") > 1 and ends[end := posixpath.basename(it.path)] == 1}
    entries = ["\n  ".join(_entry(part, detail, short)) for part in described]
    for count in reversed(range(len(entries) + 1)):
        rest = [
            _name(short.get(part.path, part.path))
            for part in parts[count : count + (SHOWN_OTHERS if detail.characters else 0)]
        ]
        more = [f"And {len(parts) - count:,} more: {', '.join(rest)}".rstrip(": ")] * (count < len(parts))
        if sum(size(line) + 1 for line in entries[:count] + more) <= room:
            return entries[:count] + more
    return []


def _name(path: str) -> str:
    return "(top level)" if path in ("", ".") else flat(path)


def _entry(part: ProjectPart, detail: Detail, short: dict[str, str]) -> Iterator[str]:
    """`short` has the names by which other parts are referred to."""
    size = f"{part.files:,} files" if part.files > 1 else f"{part.lines:,} lines"
    about = [flat(part.about, detail.characters)] * bool(part.about and detail.characters)
    symbols = flat(", ".join(it.name for it in part.symbols[: detail.symbols]))
    if not detail.links:
        yield " ".join([f"- {_name(part.path)}:", *about, *[f"({symbols})"] * bool(symbols)]).rstrip(":")
        return
    yield ": ".join([f"- {_name(part.path)} ({size})", *about])
    uses = ", ".join(_name(short.get(it, it)) for it in part.depends_on)
    lists = {"Defines": symbols, "Uses": uses, "Ask": flat(", ".join(part.people))}
    if any(lists.values()):
        yield " ".join(f"{title} {names.rstrip('.')}." for title, names in lists.items() if names)
