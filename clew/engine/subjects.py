"""Checks what a question names against the graph of the code and the history, and reads the question again."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from clew.engine.workspace import Workspace
from clew.graph.code import lookup
from clew.graph.code.lookup import Subject
from clew.graph.history import History, Release
from clew.index.catalog import Scope
from clew.ingest.languages import has_references, language_of
from clew.router import examples
from clew.router.masks import Name, Place, Sort
from clew.router.question import Question
from clew.store.derived import facets
from clew.store.tables import Tables
from clew.text import terms

MOST_NAMES = 8
SPELT_AS_CODE = ("symbol", "file", "folder")
OF_DEFINITIONS = ("callers", "implementers")
"""For these a plain word is first taken for a definition, and for the others first for a folder or a file."""


@dataclass
class Subjects:
    """What one question names in the repositories that a search may see."""

    question: Question
    """As it reads, now that these are known."""
    code: list[Subject] = field(default_factory=list)
    written: str = ""
    """The words that name `code`."""
    person: str | None = None
    releases: list[tuple[Place, Release]] = field(default_factory=list)
    unknown: list[Name] = field(default_factory=list)
    """Names, and unusual words, that stand for nothing there."""


class Repositories:
    """Those that a search may see."""

    def __init__(self, workspace: Workspace, db: Tables, scope: Scope, preferred: str | None) -> None:
        self._workspace, self._db, self._scope = workspace, db, scope
        found = [(namespace, it) for namespace in scope.namespaces for it in db.symbols.projects(namespace)]
        found += [it[:2] for it in db.histories.of_namespaces(scope.namespaces)]
        seen = [it for it in dict.fromkeys(found) if facets.code(it[1]) in scope.synced_projects]
        self.projects = sorted(seen, key=lambda it: it[1] != preferred)
        self._preferred = preferred

    @cached_property
    def histories(self) -> dict[tuple[str, str], History]:
        return {project: self._workspace.histories.of(*project) for project in self.projects}

    def read(self, question: Question) -> Subjects:
        found, sorts = Subjects(question), dict[Place, Sort]()
        likeliest = question.asks or max(question.reading.chances, key=question.reading.chances.__getitem__)
        named: list[tuple[Name, list[Subject]]] = []
        for name in question.subjects[:MOST_NAMES]:
            if any(start < name.span[1] and name.span[0] < end for start, end in sorts):
                continue
            is_word = name.sort is None and name.text.lower() in examples.model().common
            if release := self._release(name) if name.sort else None:
                found.releases.append((name.span, release))
                sorts[name.span] = "release"
            elif project := [it for it in self.projects if it[1].casefold() == name.text.casefold() and not named]:
                self.projects = project if likeliest not in OF_DEFINITIONS else self.projects
            elif is_word and (named or found.unknown or likeliest not in OF_DEFINITIONS):
                continue
            elif fits := _relevant(name, self._code(name, likeliest in OF_DEFINITIONS), named):
                named.append((name, fits))
                sorts[name.span] = "symbol" if fits[0].definition else "folder" if fits[0].folder else "file"
            elif not name.sort and terms.stem(name.text.lower()) in examples.model().features and name.text.islower():
                continue
            elif likeliest == "changes" and not found.person and (person := self._person(name)):
                found.person, sorts[name.span] = person, "person"
            elif name.sort or (" " not in name.text and name.span[0] > 0):
                found.unknown.append(name)
        if named:
            found.code, found.written = _narrowed(named)
        found.question = question.knowing(sorts) if sorts else question
        return found

    def _release(self, name: Name) -> Release | None:
        bare = name.text.casefold().removeprefix("v")
        releases = (it for history in self.histories.values() for it in history.releases(self._scope))
        wanted = (bare, f"{bare}.0") if any(map(str.isdigit, bare)) else ()
        alike = [it for it in releases if it.tag.casefold().removeprefix("v") in wanted] if wanted else []
        return min(alike, key=lambda it: len(it.tag), default=None)

    def _person(self, name: Name) -> str | None:
        people = (history.person(self._scope, name.text) for history in self.histories.values())
        return next((person.name for person in people if person), None)

    def _code(self, name: Name, definition_first: bool) -> list[Subject]:
        if name.sort == "person" and not definition_first and self._person(name):
            return []
        for spelling in _spellings(name, definition_first):
            found = [it for project in self.projects for it in self._called(*project, spelling)]
            found = [it for it in found if name.sort in SPELT_AS_CODE or _is_prominent(it)]
            if found := [it for it in found if it.project == self._preferred] or found:
                return found
        return []

    def _called(self, namespace: str, project: str, spelling: str) -> list[Subject]:
        if spelling.endswith(".*"):
            files = self._db.symbols.on_topic(namespace, project, spelling.removesuffix(".*").casefold())
            return [Subject.of(file) for file in files if has_references(language_of(file.path) or "")]
        found = lookup.find(self._db, namespace, [project], spelling)
        if not found and (path := self.histories[namespace, project].present_path(self._scope, spelling)):
            return lookup.find(self._db, namespace, [project], path)
        return found


def _spellings(name: Name, definition_first: bool) -> Iterator[str]:
    """`reverse proxy` may be `reverseproxy/`, `reverse_proxy.go` or `ReverseProxy`."""
    if name.sort in SPELT_AS_CODE and " " not in name.text:
        yield name.text
        return
    joined = list(dict.fromkeys(glue.join(name.text.split()) for glue in ("", "_", "-")))
    places = [*(f"{it}/" for it in joined), *(f"{it.lower()}/" for it in joined), f"{joined[0].replace('-', '')}.*"]
    capitalised = name.text[:1].isupper() and " " not in name.text
    yield from dict.fromkeys([*joined, *places] if definition_first or capitalised else [*places, *joined])


def _is_prominent(subject: Subject) -> bool:
    """A plain word does not mean a helper within a function or a test."""
    return not (subject.symbol and (subject.symbol.test or subject.symbol.local))


def _relevant(name: Name, fits: list[Subject], named: list[tuple[Name, list[Subject]]]) -> list[Subject]:
    """Nearly any word is some function's name, so beside a subject a plain word only picks among namesakes."""
    if name.sort or not named:
        return fits
    others = [it for _, each in named for it in each]
    return [
        it
        for it in fits
        if any((_holds(other, it) and it.definition) or (_holds(it, other) and other.definition) for other in others)
    ]


def _narrowed(named: list[tuple[Name, list[Subject]]]) -> tuple[list[Subject], str]:
    """In "Run in caddy.go" and "Provision on Rewrite" one name says which of the other's namesakes is meant."""
    for name, fits in named:
        others = [it for other, subjects in named if other is not name for it in subjects]
        if inside := [it for it in fits if any(_holds(other, it) for other in others)]:
            return inside, name.text
    return list(dict.fromkeys(it for _, fits in named for it in fits)), ", ".join(name.text for name, _ in named)


def _holds(outer: Subject, inner: Subject) -> bool:
    if outer.definition:
        return inner.name.startswith(f"{outer.name}.") and inner.project == outer.project
    return outer != inner and f"{inner.path}/".startswith(f"{outer.path}/") and inner.project == outer.project
