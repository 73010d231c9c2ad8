"""What a change to some definitions or files reaches: callers, implementers, importers and tests."""

import posixpath
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from clew.graph.code.edges import CodeEdges
from clew.graph.code.lookup import Subject
from clew.ingest.languages import topic_of
from clew.model.code import Reference
from clew.store.derived.code import CALLS, IMPORTS, CodeEdge, Symbol
from clew.store.tables import Tables

TYPES = ("class", "interface", "type")
TEST_DEPTH = 4
"""How far tests are looked for when none is nearer."""
MOST_SUBJECTS = 5_000
"""In definitions. Of a larger folder, only the importers are found."""
_TEST_AFFIX = re.compile(r"^(?:test|benchmark|example|fuzz)|(?:tests?|testcase|spec)$")
_Item = TypeVar("_Item")


class Listed(NamedTuple):
    items: list[Reference]
    total: int
    """At least this many, where the walk was cut."""

    def each_once(self) -> "Listed":
        """A definition with several sites at its first. Those at the top of a file all stay."""
        first = firsts(self.items, lambda it: (it.path, it.line if it.name == it.path else it.name))
        return Listed(first, self.total - len(self.items) + len(first))


class Calls(NamedTuple):
    callers: Listed
    tests: Listed
    cut_at: int | None
    """The depth at which there were too many to go on."""


class Reach:
    """For one request, after `CodeIndex.settle`. No list is longer than `limit`."""

    def __init__(self, edges: CodeEdges, db: Tables, subjects: Sequence[Subject], limit: int) -> None:
        self._edges, self._db, self._subjects, self._limit = edges, db, subjects, limit
        self._definitions = [it.definition for it in subjects if it.definition]

    @cached_property
    def files(self) -> list[Symbol]:
        """Those that are subjects whole."""
        paths = (it[:3] for it in self._subjects if not it.definition)
        numbers = {file.number for path in paths for file in self._db.symbols.files(*path)}
        return self._db.symbols.in_files(numbers, whole=True)

    @cached_property
    def too_large(self) -> bool:
        return len(self._in_files) > MOST_SUBJECTS

    def calls(self, depth: int) -> Calls:
        """Each call site once, at the least depth. What lies behind a likely call is no more than likely."""
        sure = dict.fromkeys(self._inside, True)
        # What a type or a file calls of itself is no caller. A function that calls itself, or another subject, is.
        functions = {it.number for it in self._definitions if it.kind not in TYPES}
        inner = self._inside - functions
        frontier, cut_at = set(sure), None
        found: dict[bool, list[Reference]] = {False: [], True: []}
        totals = {False: 0, True: 0}
        for level in range(1, max(depth, TEST_DEPTH) + 1):
            if not frontier or cut_at or (level > depth and found[True]):
                break
            most = None if inner and level == 1 else self._limit + 1
            fetched = self._edges.into(frontier, CALLS, most)
            edges = []
            for test in (False, True):
                own = [it for it in fetched if it.test == test]
                is_cut = len(own) == most
                own = [it for it in own if it.source not in inner or it.target in functions]
                own.sort(key=lambda edge: (not (edge.certain and sure[edge.target]), edge))
                edges += own[: self._limit]
                if test or level <= depth:
                    sites = self._edges.sites_into(frontier, CALLS, test) if is_cut else sum(it.sites for it in own)
                    shown = self._references(own[: max(self._limit - len(found[test]), 0)], level, sure)
                    # One line may call two of them, and is listed once.
                    totals[test] += sites if len(found[test]) + sites > self._limit else len(shown)
                    found[test] += shown
            if level < depth and totals[False] > self._limit:
                cut_at = level
            reached: dict[int, bool] = {}
            for edge in (edge for edge in edges if edge.source not in sure):
                reached[edge.source] = reached.get(edge.source) or bool(edge.certain and sure[edge.target])
            # Whoever calls an interface's method may be calling this one.
            above = self._edges.lineage(frontier if level == 1 else (), upward=True)
            above |= self._edges.lineage(reached if level < depth else (), upward=True)
            reached = {number: False for number in above if number not in sure} | reached
            frontier, sure = set(reached), sure | reached
        others = self._other_tests(found[True])
        topics = {topic_of(it.path) for it in self._subjects}
        own_first = sorted(found[True] + others, key=lambda it: topic_of(it.path) not in topics)
        tests = Listed(own_first[: self._limit], totals[True] + len(others))
        return Calls(Listed(found[False][: self._limit], totals[False]), tests, cut_at)

    def through(self) -> Listed:
        """The calls of what these methods implement or override, any of which may reach them."""
        methods = [it.number for it in self._definitions if it.kind not in TYPES]
        above = self._edges.lineage(methods, upward=True)
        edges = [edge for edge in self._edges.into(above, CALLS, self._limit) if edge.certain and not edge.test]
        sites = self._references([it for it in edges if it.source not in methods], 1, dict.fromkeys(above, False))
        return Listed(sites[: self._limit], len(sites))

    def callees(self) -> Listed:
        """What these call, each at its definition, in the order of the calls."""
        edges = [it for it in self._edges.out_of(self._inside, CALLS) if it.target not in self._inside]
        certain: dict[int, bool] = {}
        for site in sorted(self._db.symbols.sites(edges), key=lambda site: (not site.certain, site.source, site.line)):
            certain.setdefault(site.target, bool(site.certain))
        called = self._db.symbols.by_numbers(list(certain)[: self._limit])
        return Listed([_at(called[it], certain=certain[it]) for it in certain if it in called], len(certain))

    def implementers(self) -> Listed:
        """Direct ones first. Those in tests are among the tests."""
        found = [it for test, it in self._heirs if not test]
        return Listed(found[: self._limit], len(found))

    def implemented(self) -> Listed:
        found = [it for _, it in self._lineage(self._definitions, upward=True)]
        return Listed(found[: self._limit], len(found))

    def importers(self) -> Listed:
        """Of the files. One that imports several of them is listed once."""
        edges = {edge.source: edge for edge in self._importing if not edge.test}
        sites = self._references(list(edges.values())[: self._limit], 1, {})
        return Listed(firsts(sites, lambda it: it.path), len(edges))

    def uncalled(self) -> Iterator[tuple[Symbol, set[int]]]:
        """The definitions that nothing outside tests calls or may reach, each with the files that can see it."""
        for it in self._definitions:
            own = [it.number, *self._edges.lineage([it.number], upward=True)]
            if not it.test and it.kind != "constructor" and not self._edges.sites_into(own, CALLS, test=False):
                whole = [file.number for file in self._db.symbols.in_files([it.file], whole=True)]
                importers = self._db.symbols.by_numbers(edge.source for edge in self._edges.into(whole, IMPORTS))
                yield it, self._in_folder_of(it) | {file.file for file in importers.values()}

    def imported(self) -> Listed:
        own = {file.number for file in self.files}
        files = self._db.symbols.by_numbers({edge.target for edge in self._edges.out_of(own, IMPORTS)} - own)
        return Listed([_at(file) for file in files.values()][: self._limit], len(files))

    @cached_property
    def _heirs(self) -> list[tuple[bool, Reference]]:
        types = [it for it in self._db.symbols.by_numbers(self._whole).values() if it.kind in TYPES]
        return self._lineage([*self._definitions, *types], upward=False)

    @cached_property
    def _in_files(self) -> list[int]:
        return self._db.symbols.numbers_in(file.file for file in self.files)

    @cached_property
    def _whole(self) -> set[int]:
        return set() if self.too_large else set(self._in_files)

    @cached_property
    def _inside(self) -> set[int]:
        """A type stands for its members too, and a constructor is called by its type's name."""
        inside = self._whole | {it.number for it in self._definitions}
        for it in self._definitions:
            if it.kind in TYPES:
                inside.update(member.number for member in self.members(it))
            elif it.kind == "constructor":
                beside = self._db.symbols.in_files([it.file], whole=False)
                inside.update(other.number for other in beside if other.name == it.name.rpartition(".")[0])
        return inside

    def members(self, owner: Symbol) -> list[Symbol]:
        """In Go and some others, a method may stand in another file of the folder."""
        beside = self._db.symbols.named_in(self._in_folder_of(owner), owner.name)
        rivals = {it.file for it in beside if it.name == owner.name} - {owner.file}
        return [it for it in beside if it.name != owner.name and it.file not in rivals]

    def _in_folder_of(self, symbol: Symbol) -> set[int]:
        """The files, without those of subfolders."""
        folder = posixpath.dirname(symbol.path)
        files = self._db.symbols.files(symbol.namespace, symbol.project, folder)
        return {it.number for it in files if posixpath.dirname(it.path) == folder}

    @cached_property
    def _importing(self) -> list[CodeEdge]:
        own = {file.number for file in self.files}
        return [edge for edge in self._edges.into(own, IMPORTS) if edge.source not in own]

    def _references(self, edges: list[CodeEdge], depth: int, sure: dict[int, bool]) -> list[Reference]:
        symbols = self._db.symbols.by_numbers({end for edge in edges for end in edge[:2]})
        found: dict[tuple[int, int], Reference] = {}
        for site in sorted(self._db.symbols.sites(edges), key=lambda site: not site.certain):
            if (source := symbols.get(site.source)) and (target := symbols.get(site.target)):
                certain = bool(site.certain) and sure.get(site.target, True)
                reference = _at(source, line=site.line, certain=certain, depth=depth, to=Subject.of(target).name)
                found.setdefault((site.source, site.line), reference)
        return sorted(found.values(), key=lambda it: (not it.certain, it.path, it.line))

    def _lineage(self, symbols: Iterable[Symbol], upward: bool) -> list[tuple[bool, Reference]]:
        """Each with whether it stands in a test."""
        steps = self._edges.lineage({it.number for it in symbols}, upward)
        found = sorted(self._db.symbols.by_numbers(steps).values(), key=lambda it: steps[it.number])
        return [(it.test, _at(it, depth=steps[it.number])) for it in found]

    def _other_tests(self, calling: list[Reference]) -> list[Reference]:
        """Those that implement a subject or are named after one, and the files of tests that import one."""
        known = {(it.path, it.name) for it in calling}
        files = self._db.symbols.in_files({it.file for it in self._definitions}, whole=True) + self.files[: self._limit]
        named_after = {file.file: tests_named_after(self._edges, self._db, file) for file in files}
        found = [_at(it) for it in self._definitions if it.test] + [it for test, it in self._heirs if test]
        for subject in self._definitions:
            names = {_plain(subject.name), _plain(subject.own_name)}
            for test in self._db.symbols.in_files((it.file for it in named_after[subject.file]), whole=False):
                if _TEST_AFFIX.sub("", _plain(test.own_name)) in names - {_plain(test.own_name)}:
                    found.append(_at(test, certain=False, to=subject.name))
        found = [it for it in found if (it.path, it.name) not in known]
        whole = [_at(it) for it in self.files if it.test]
        whole += self._references([edge for edge in self._importing if edge.test][: self._limit], 1, {})
        whole += [_at(test, certain=False, to=file.path) for file in files for test in named_after[file.file]]
        listed = {it.path for it in calling + found}
        return found + firsts((it for it in whole if it.path not in listed), lambda it: it.path)


def firsts(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[_Item]:
    """The first with each key, in their order."""
    found: dict[Hashable, _Item] = {}
    for it in items:
        found.setdefault(key(it), it)
    return list(found.values())


def tests_named_after(edges: CodeEdges, db: Tables, file: Symbol) -> list[Symbol]:
    """Files. Where it has namesakes, they must also import it or lie beside it."""
    stored = db.symbols.file(file.file)
    alike = db.symbols.on_topic(file.namespace, file.project, stored.topic) if stored and not file.test else []
    tests = [it for it in alike if it.test]
    if tests and len(alike) - len(tests) > 1:
        importing = {edge.source for edge in edges.into([file.number], IMPORTS)}
        folder = posixpath.dirname(file.path)
        return [it for it in tests if it.number in importing or posixpath.dirname(it.path) == folder]
    return tests


def _at(symbol: Symbol, **fields: object) -> Reference:
    name = Subject.of(symbol).name
    return Reference.model_validate({"name": name, "path": symbol.path, "line": symbol.line} | fields)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
