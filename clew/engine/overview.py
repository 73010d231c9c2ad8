"""The map of a project or a folder, within a budget."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, chain
from typing import NamedTuple

from clew.answers.descriptions import Descriptions, unmarked
from clew.engine.code import to_defined
from clew.engine.workspace import Workspace
from clew.graph.code.layout import Layout, Part, is_private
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
from clew.text.paths import is_within

MOST_PARTS, ENOUGH_PARTS, FEW_PARTS = 40, 12, 4
TELLING_WORDS = 8
SPELLINGS = {it.lower(): it for it in ("JavaScript", "TypeScript", "PHP", "SQL", "GraphQL", "OCaml", "PowerShell")}
SHOWN_DEPENDENCIES, SHOWN_PEOPLE, SHOWN_OTHERS, SHOWN_FILES, SHOWN_DEFINITIONS = 4, 2, 6, 8, 4
MAIN_SHARE, IN_MAIN_FILE_SHARE, NAMESAKE_SHARE = 0.5, 0.25, 0.1
"""How much of a part a definition must be to speak for it. Less will do if its file, or it, has the part's name."""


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
    about = about_whole(words, layout, place, parts)
    room = tokens * limits.CHARACTERS_PER_TOKEN
    lines = [
        flat(f"{place.name}: {about}" if about else place.name, room // 3),
        size_of(layout, [it for it in layout.files if is_within(it.path, place.path)]),
    ]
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


def about_whole(words: Descriptions, layout: Layout, place: Subject, parts: list[Part]) -> str:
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


def size_of(layout: Layout, files: list[Symbol]) -> str:
    source, tests = [it for it in files if not it.test], [it for it in files if it.test]
    languages: Counter[str] = Counter()
    for file in source or tests:
        languages[layout.languages[file.file]] += file.last
    main = [
        flat(SPELLINGS.get(name, name.title()))
        for name, lines in languages.most_common(3)
        if lines > languages.total() / 10
    ]
    lines = f"{languages.total():,} lines{', mostly' if len(main) < len(languages) else ' of'} {', '.join(main)}"
    said = [f"{counted(len(source), 'source file')}, {lines}"] * bool(source)
    said += [f"{counted(len(tests), 'file')} of tests"] * bool(tests)
    return "; ".join(said or ["It holds no code"]) + "."


def about_part(db: Tables, words: Descriptions, part: Part) -> str:
    """What is said of it; or else of the definition that it is built around; or else what it holds."""
    is_file = part.path == part.files[0].path
    # A package keeps its README and its manifest above its code.
    folder = posixpath.dirname(part.path) if posixpath.basename(part.path) in ("src", "lib") else part.path
    if about := not is_file and folder and words.of_folder(folder, part.files):
        return about
    if about := len(part.files) == 1 and unmarked(part.files[0].about):
        return about
    # What lies in a subfolder says nothing of the rest.
    own = [it for it in part.files if is_file or not _stem(it.path, part.path).endswith("/")]
    speaks = 2 * sum(it.last for it in own) >= part.lines
    symbols = db.symbols.in_files((it.file for it in own if speaks), whole=False)
    outer = [it for it in symbols if "." not in it.name and not it.local and it.test == part.files[0].test]
    if main := _built_around(Part(part.path, own), topic_of(part.path if is_file else f"{folder}.x"), symbols, outer):
        return unmarked(main.about if main.about.startswith(main.name) else f"{main.name}: {main.about}")
    if len(part.files) == 1 and (outer or is_file):
        ranked = sorted(outer, key=lambda it: (is_private(it), it.kind not in TYPES, it.first - it.last))
        return _listed("Defines", [it.name for it in ranked], SHOWN_DEFINITIONS)
    names = (_stem(file.path, part.path) for file in sorted(part.files, key=lambda it: -it.last))
    return _listed("Holds", [it for it in names if it != "__init__"], SHOWN_FILES)


def _built_around(part: Part, topic: str, symbols: list[Symbol], outer: list[Symbol]) -> Symbol | None:
    """The commented definition that, with its methods, is enough of its code. One with its name comes first."""
    lines, ends = Counter[str](), Counter[int]()
    for it in symbols:  # in Go and Rust a method stands outside its type, and elsewhere within it
        if it.last > ends[it.file]:
            lines[it.name.partition(".")[0]] += it.last - it.first + 1
            ends[it.file] = it.last

    def is_namesake(it: Symbol) -> bool:
        named = len(it.name) > 2 and topic.endswith(it.name.casefold().replace("_", ""))
        return named and not is_private(it) and lines[it.name] >= NAMESAKE_SHARE * part.lines

    def is_main(it: Symbol) -> bool:
        in_main_file = len(part.files) > 1 and it.kind in TYPES and topic_of(it.path) == topic
        return lines[it.name] >= (IN_MAIN_FILE_SHARE if in_main_file else MAIN_SHARE) * part.lines

    said = sorted((it for it in outer if unmarked(it.about) and not it.test), key=lambda it: -lines[it.name])
    return next(chain(filter(is_namesake, said), filter(is_main, said)), None)


def _listed(verb: str, names: list[str], most: int) -> str:
    names = [*dict.fromkeys(names)]
    return f"{verb} {', '.join(names[:most])}{', …' if names[most:] else '.'}" if names else ""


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
        about=about_part(db, words, part),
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
