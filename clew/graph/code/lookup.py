"""What a name stands for in a repository: a definition, a file or a folder."""

import difflib
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from clew.store.derived.code import FILE, Symbol
from clew.store.tables import Tables

SUGGESTIONS = 5
_IN_FILE = re.compile(r"(?P<path>(?:[A-Za-z]:[/\\])?[^:]+?)(?::(?P<line>\d{1,9})(?:[-:]\d+)?|::?(?P<name>\D.*))")
_AT_LINE = re.compile(r"(?P<path>.+?):(?P<line>\d{1,9})(?:[-:]\d+)?")
"""Before a line's number, a path may have colons of its own."""
_BETWEEN_PARTS = re.compile(r"::|->|[.#\\/]")


class Subject(NamedTuple):
    namespace: str
    project: str
    path: str
    """Empty for the whole project."""
    symbol: Symbol | None = None
    """None for a folder, and for a file that is no code."""
    folder: bool = False

    @classmethod
    def of(cls, symbol: Symbol) -> "Subject":
        return cls(symbol.namespace, symbol.project, symbol.path, symbol)

    @property
    def definition(self) -> Symbol | None:
        return self.symbol if self.symbol and self.symbol.kind != FILE else None

    @property
    def name(self) -> str:
        return self.definition.name if self.definition else self.path or self.project

    @property
    def kind(self) -> str:
        return "folder" if self.folder else self.symbol.kind if self.symbol else FILE

    @property
    def address(self) -> str:
        """A name that fits nothing else in its project."""
        return f"{self.path}:{self.definition.line}" if self.definition else self.path or "."


def find(db: Tables, namespace: str, projects: Sequence[str], name: str) -> list[Subject]:
    """All that fit it equally well."""
    name = name.strip().strip("`").removesuffix("()")
    fits = [fit for project in projects for fit in _fits(db, namespace, project, name)]
    best = min((rank for rank, _ in fits), default=None)
    return [subject for rank, subject in fits if rank == best]


def definitions(db: Tables, namespace: str, project: str | None, name: str) -> list[tuple[tuple[bool, ...], Symbol]]:
    """Those that `Cart.total`, `total` or `shop.cart.Cart.total` may mean, each with a rank. The lowest fits best."""
    parts = [part for part in _BETWEEN_PARTS.split(re.sub(r"[()*]", "", name)) if part]
    found: list[tuple[tuple[bool, ...], Symbol]] = []
    for symbol in db.symbols.called(namespace, parts[-1:], project):
        own = symbol.name.split(".")
        shared = min(len(parts), len(own))
        modules = {it.casefold() for it in re.split(r"[/.]", f"{symbol.project}/{symbol.path}".replace("-", "_"))}
        in_module = all(part.casefold() in modules for part in parts[: len(parts) - shared])
        named, written = ".".join(own[-shared:]), ".".join(parts[-shared:])
        if symbol.kind != FILE and in_module and named.casefold() == written.casefold():
            # A constructor that is named after its class is not what that name means.
            lesser = symbol.test or symbol.local or (symbol.kind == "constructor" and shared < len(own))
            # `http.Handler` is the one in that package, before those in the packages below it.
            nearest = {
                it.casefold() for it in (PurePosixPath(symbol.path).stem, PurePosixPath(symbol.path).parent.name)
            }
            further = len(parts) > shared and parts[-shared - 1].casefold() not in nearest
            found.append(((named != written, bool(lesser), shared < len(own), further), symbol))
    return found


def nearest(db: Tables, namespace: str, projects: Sequence[str], name: str) -> list[str]:
    """The names that are spelt most like one that fits nothing."""
    path = found["path"] if (found := _IN_FILE.fullmatch(name)) else name
    words = dict.fromkeys(it.casefold() for it in (posixpath.basename(path), _BETWEEN_PARTS.split(name)[-1]))
    near = []
    for word in words:
        like = db.symbols.words_like(namespace, word)
        near += difflib.get_close_matches(word, like, 2 * SUGGESTIONS, cutoff=0.7)
        near += sorted((it for it in like if word in it), key=len)[:SUGGESTIONS]
    names = {Subject.of(it).name: it.test for it in db.symbols.called(namespace, near) if it.project in projects}

    def distance(other: str) -> tuple[float, str]:
        forms = (other, posixpath.basename(other), other.rpartition(".")[2])
        likeness = max(difflib.SequenceMatcher(None, name.casefold(), it.casefold()).ratio() for it in forms)
        return names[other] / 10 - likeness, other

    return sorted(names, key=distance)[:SUGGESTIONS]


def _fits(db: Tables, namespace: str, project: str, name: str) -> Iterator[tuple[tuple[int, ...], Subject]]:
    """A whole path fits best, then a definition, then the end of a path."""
    for whole, subject in _paths(db, namespace, project, name):
        yield (0,) if whole and (not subject.folder or "/" in name or name == ".") else (1, 0, 1, 2 - whole), subject
    for rank, symbol in definitions(db, namespace, project, name):
        yield (1, *rank), Subject.of(symbol)
    if not (within := _AT_LINE.fullmatch(name) or _IN_FILE.fullmatch(name)):
        return
    for whole, file in _paths(db, namespace, project, within["path"]):
        if file.symbol and within["line"]:
            yield from (((2 - 2 * whole,), it) for it in _at_line(db, file, file.symbol.file, int(within["line"])))
        elif file.symbol:
            named = definitions(db, namespace, project, within["name"])
            yield from (((2 - 2 * whole, *rank), Subject.of(it)) for rank, it in named if it.path == file.path)


def _paths(db: Tables, namespace: str, project: str, name: str) -> Iterator[tuple[bool, Subject]]:
    """The files and folders whose paths end so, each with whether that is all of its path."""
    ending = posixpath.normpath(name.replace("\\", "/"))
    if ending == ".":
        yield True, Subject(namespace, project, "", folder=True)
        return
    ends = {}
    for path in db.symbols.paths_ending(namespace, project, ending.strip("/")):
        end = path[: f"/{path}/".rindex(f"/{ending.strip('/')}/") + len(ending.strip("/"))]
        ends[end] = end != path
    for path, folder in sorted(ends.items()):
        files = [] if folder else db.symbols.files(namespace, project, path)
        symbols = db.symbols.in_files((file.number for file in files), whole=True)
        yield path == ending, Subject(namespace, project, path, next(iter(symbols), None), folder)
    if ending not in ends:
        if db.documents.find(namespace, project, ending):
            yield True, Subject(namespace, project, ending)
        elif db.documents.count_formats(namespace, project, ending):
            yield True, Subject(namespace, project, ending, folder=True)


def _at_line(db: Tables, whole: Subject, file: int, line: int) -> list[Subject]:
    """The definition that is named on that line, or else the innermost around it, or else the file."""
    symbols = db.symbols.in_files([file], whole=False)
    named = [it for it in symbols if it.line == line][:1]
    around = sorted((it for it in symbols if it.first <= line <= it.last and not it.local), key=lambda it: -it.first)
    inside = [whole] if whole.symbol and 0 < line <= whole.symbol.last else []
    return [*map(Subject.of, named or around[:1])] or inside
