"""Checks what a question names against one repository's code and history, and reads the question again."""

import re
from collections.abc import Iterator
from dataclasses import replace

from clew.graph.code import lookup
from clew.graph.code.lookup import Subject
from clew.graph.history import History, Release
from clew.index.catalog import Scope
from clew.ingest.languages import has_references, language_of
from clew.router import examples
from clew.router.masks import Name, Place, Sort
from clew.router.question import Question
from clew.router.reading import Listing
from clew.store.tables import Tables
from clew.text import terms

MOST_NAMES = 8
SPELT_AS_CODE = ("symbol", "file", "folder")
OF_DEFINITIONS = ("callers", "implementers")
"""For these a plain word is first taken for a definition, and for the others first for a folder or a file."""
OF_CODE = (*OF_DEFINITIONS, "tests")
"""The others may be of a whole project."""
SURE = 0.8
"""The chance that a listing needs if the question has words that it does not account for."""
SLACK = 0.05
_CLAUSE = re.compile(r"(?:[^,;.?!]|[,;.?!](?=\S))+")


class Subjects:
    """What one question names in one repository."""

    def __init__(self, db: Tables, scope: Scope, project: tuple[str, str], history: History, asked: Question) -> None:
        self._db, self._scope, self.project, self.history = db, scope, project, history
        self.question = asked
        """As it reads, now that these are known."""
        self.person: str | None = None
        self.releases: list[tuple[Place, Release]] = []
        self.unknown: list[Name] = []
        """Names, and words that are no way of asking, that stand for nothing here."""
        self.names_project = False
        self._named: list[tuple[Name, list[Subject]]] = []
        self._taken: list[Place] = []
        chances = asked.by_words.chances
        self._likeliest = asked.told.asks or max(chances, key=chances.__getitem__)
        for name in sorted(asked.subjects, key=self._is_wording)[:MOST_NAMES]:
            if all(name.span[1] <= start or end <= name.span[0] for start, end in self._taken):
                self._read(name)
        self.code, self.written = _narrowed(self._named)
        """The definitions, files or folders, and the words that name them."""

    @property
    def asks(self) -> Listing | None:
        """Nearly any word is some function's name, so the words that are left over count against a weak reading."""
        question = self.question
        doubtful = question.asks != "files" and self._strays() and question.asks_chance < SURE
        return None if doubtful else question.asks

    @property
    def missing(self) -> list[Name]:
        """What it may be about, though that is not stored. It must not then be answered for the whole project."""
        if self.code:
            return [it for it in self._strays() if it.sort and self.question.asks == "changes"]
        start, end = self._asking_clause()
        return [it for it in self._strays() if it.sort or start <= it.span[0] < end]

    @property
    def is_answerable(self) -> bool:
        asks = self.asks
        return asks == "files" or bool(asks and not self.missing and (self.code or asks not in OF_CODE))

    def _read(self, name: Name) -> None:
        wording = self._is_wording(name)
        if name.text.casefold() == self.project[1].casefold() and name.sort not in SPELT_AS_CODE:
            self.names_project = True
            self._taken.append(name.span)
            if self._reads_as_well(name, "folder"):
                self._know(name, "folder")
        elif name.sort and (release := release_named(self.history, self._scope, name.text)):
            self.releases.append((name.span, release))
            self._know(name, "release")
        elif wording and (self._named or self._strays() or self._likeliest == "overview"):
            return
        elif fits := _relevant(name, self._code(name), self._named):
            sort: Sort = "symbol" if fits[0].definition else "folder" if fits[0].folder else "file"
            if not wording or self._reads_as_well(name, sort):
                self._named.append((name, fits))
                self._know(name, sort)
        elif not (wording or self.person) and (person := self._person(name)):
            self.person = person
            self._know(name, "person")
        elif name.sort or not (wording or " " in name.text):
            self.unknown.append(name)

    def _know(self, name: Name, sort: Sort) -> None:
        self.question = self.question.knowing({name.span: sort})
        self._taken.append(name.span)

    def _strays(self) -> list[Name]:
        """A first word is mostly a verb or a slip."""
        return [it for it in self.unknown if it.sort or it.span[0] > 0]

    def _is_wording(self, name: Name) -> bool:
        """Whether the examples ask with this word. It is tried last, since `extend` may be a method's name too."""
        word, model = name.text.lower(), examples.model()
        return not name.sort and (word in model.common or terms.stem(word) in model.wording[self._likeliest])

    def _reads_as_well(self, name: Name, sort: Sort) -> bool:
        if name.text.lower() in examples.model().common and self._likeliest not in OF_DEFINITIONS:
            return False
        before, after = (it.by_words.chances for it in (self.question, self.question.knowing({name.span: sort})))
        return max(after.values()) >= max(before.values()) - SLACK

    def _asking_clause(self) -> Place:
        """People say why they want an overview: "show me around, I just joined". Elsewhere that names a subject."""
        asks, text = self.question.asks, self.question.text
        clauses = [it.span() for it in _CLAUSE.finditer(text)][:MOST_NAMES]
        if not (asks == "overview" and self.unknown and clauses[1:]):
            return 0, len(text)
        alone = {it: replace(self.question, text=text[slice(*it)], known=()).by_words.chances[asks] for it in clauses}
        best = max(clauses, key=alone.__getitem__)
        return best if alone[best] >= SURE else (0, len(text))

    def _person(self, name: Name) -> str | None:
        found = self._likeliest not in OF_CODE and self.history.person(self._scope, name.text)
        return found.name if found else None

    def _code(self, name: Name) -> list[Subject]:
        if name.sort == "person" and self._person(name):
            return []
        for spelling in _spellings(name, self._likeliest in OF_DEFINITIONS):
            if found := [it for it in self._called(spelling) if name.sort in SPELT_AS_CODE or _is_prominent(it)]:
                return found
        return []

    def _called(self, spelling: str) -> list[Subject]:
        namespace, project = self.project
        if spelling.endswith(".*"):
            files = self._db.symbols.on_topic(namespace, project, spelling.removesuffix(".*").casefold())
            return [Subject.of(file) for file in files if has_references(language_of(file.path) or "")]
        found = lookup.find(self._db, namespace, [project], spelling)
        if not found and "." in spelling and (path := self.history.present_path(self._scope, spelling)):
            return lookup.find(self._db, namespace, [project], path)
        return found


def release_named(history: History, scope: Scope, text: str) -> Release | None:
    bare = text.casefold().removeprefix("v")
    releases = history.releases(scope) if any(map(str.isdigit, bare)) else []
    alike = [it for it in releases if it.tag.casefold().removeprefix("v") in (bare, f"{bare}.0")]
    return min(alike, key=lambda it: len(it.tag), default=None)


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
    """Beside a subject, a plain word only picks among namesakes."""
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
        return inner.name.startswith(f"{outer.name}.")
    return outer != inner and f"{inner.path}/".startswith(f"{outer.path}/")
