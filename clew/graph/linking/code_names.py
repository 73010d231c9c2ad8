"""Names that are written as code, and the definitions, files, folders and tags that they may mean.

Definitions come from the code index. Paths and tags are lessons, under keys that no word has.
"""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from clew.graph.code.reach import TYPES
from clew.graph.linking.names import AMBIGUOUS, TECHNOLOGIES, key_of
from clew.store.derived.code import Defined
from clew.store.derived.lessons import Lesson
from clew.store.derived.links import Thing
from clew.store.tables import Tables
from clew.text.paths import ends_in, folders_above
from clew.text.vocabulary import FUNCTION_WORDS

FEW = 3
"""A name that fits more than this means none of them."""
PLACE = "/"
"""Starts the key of a path's or a tag's lesson."""
TOKEN = re.compile(
    r"(?<![\w$/.\\-])(?=[\w$-]*?(?:[_/(`]|[.#][^\W\d]|::|[a-z\d][A-Z]|[A-Z]{2}[a-z])|\.\.?/|v\d+\.\d)"
    r"(?:\.\.?(?=/))?/?\.?[\w$]++(?:(?:[./#-]|::|/[.@]|->)[\w$]++)*+/?"
)
SHAPED = re.compile(r"[_/]|[.#]\w|::|->|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
CALLED = re.compile(r"\((?!e?s\))")
LABELLED = re.compile(r"(?<=\b[Tt]he )[A-Za-z]+(?= (?:function|method)\b)")
IN_FILE = re.compile(r"([^:]*[./][^:]*)::?([^\W\d].*)")
BETWEEN_PARTS = re.compile(r"::|->|[.#]")


class Form(IntEnum):
    """How surely a name is written as code."""

    CAPITALISED = 0
    """A word such as `Cart`, which can only be a type."""
    SHAPED = 1
    """By its own spelling: `merge_lines`, `CartService`, `shop/cart.py`."""
    MARKED = 2
    """By backticks, by a call's brackets, or as in "the checkout function"."""


class Written(NamedTuple):
    text: str
    form: Form
    start: int = 0


def written_as_code(text: str, code: bytearray | None = None) -> Iterator[Written]:
    """`code` marks fenced blocks, in which every second word is called or quoted."""
    for token in TOKEN.finditer(text):
        name, (start, end) = token[0], token.span()
        if "-" in name and not ("/" in name or "." in name) and SHAPED.search(head := name.partition("-")[0]):
            name, end = head, start + len(head)  # as in `CartService-based`
        quoted = text[start - 1 : start] == "`" and text[end : end + 1] in ("`", "(", "=")
        if (quoted or CALLED.match(text, end)) and not (code and code[start] and name.islower()):
            yield Written(name, Form.MARKED, start)
        elif SHAPED.search(name):
            yield Written(name, Form.SHAPED, start)
    for word in LABELLED.finditer(text):
        if not (SHAPED.search(word[0]) or word[0] in FUNCTION_WORDS):
            yield Written(word[0], Form.MARKED, word.start())


def file_at(project: str, path: str) -> Thing:
    return Thing("file", project, path, path)


def folder_at(project: str, path: str) -> Thing:
    return Thing("directory", project, path, path)


@lru_cache(20_000)
def key_for(thing: Thing) -> str:
    """It begins as its name's key would, so that a search by the start of a name finds it."""
    return f"{key_of(thing.name)} {json.dumps(thing, ensure_ascii=False, separators=(',', ':'))}"


@lru_cache(8_192)
def lesson_of(thing: Thing, present: bool) -> Lesson:
    """A file that only commits name may be gone, or be of a sort that is not stored."""
    return Lesson(_place_word(thing.name), key_for(thing), 0, present)


def top_of(project: str) -> str:
    """The name that a project has once it holds files."""
    return f"{project}/"


@lru_cache(20_000)
def words_for(name: str) -> tuple[str, ...]:
    """Those under which anything that it may mean is filed."""
    if within := IN_FILE.fullmatch(name):
        return (*words_for(within[1]), *words_for(within[2]))
    if "/" in name:
        return (_place_word(name),)
    last = BETWEEN_PARTS.split(name)[-1]
    return tuple({last.casefold(), _place_word(name), _place_word(last)})


def _place_word(path: str) -> str:
    name = path.rstrip("/").rpartition("/")[2]
    return PLACE + name[:1] + name[1:].partition(".")[0]


class Context(NamedTuple):
    """Where a name is written."""

    project: str | None = None
    near: Collection[str] = ()
    """The files and folders that the same text is in, changes or names."""
    far: bool = True
    """Whether a name that is not an everyday one may mean something in another project."""

    def is_foreign(self, project: str) -> bool:
        return bool(self.project and project) and project != self.project

    def is_near(self, path: str) -> bool:
        return bool(self.near) and (path in self.near or any(it in self.near for it in folders_above(path)))


class CodeNames:
    """What one namespace has under some names, as of one moment."""

    def __init__(self, db: Tables, namespace: str, names: Iterable[str]) -> None:
        words = {word for name in names for word in words_for(name)}
        self._definitions: dict[str, list[Defined]] = defaultdict(list)
        for it in db.symbols.defined(namespace, [word for word in words if word[:1] != PLACE]) if words else ():
            self._definitions[it.name.rpartition(".")[2].casefold()].append(it)
        self._places: dict[str, dict[Thing, bool]] = defaultdict(dict)
        for word, lessons in db.lessons.known(namespace, [word for word in words if word[:1] == PLACE]).items():
            for lesson in sorted(lessons, key=lambda lesson: lesson.titled):
                self._places[word][Thing.parse(lesson.spelling)] = lesson.titled

    def knows(self, name: str) -> bool:
        """False if it can mean nothing, as most names do."""
        return any(word in self._definitions or word in self._places for word in words_for(name))

    def has_files(self, project: str) -> bool:
        return Thing("project", project, "", top_of(project)) in self._places.get(_place_word(top_of(project)), ())

    def meant(self, name: str, form: Form, context: Context, any_case: bool = False) -> list[Thing]:
        """All that fit it equally well."""
        if not self.knows(name):
            return []
        if form < Form.MARKED and "/" not in name and key_of(name) in TECHNOLOGIES:
            # `Node` is the type in a commit to the file that defines it.
            types = self._symbols(name, Form.CAPITALISED, context, any_case) if key_of(name) in AMBIGUOUS else []
            return [it for it in types if it.path in context.near and not context.is_foreign(it.project)]
        if within := IN_FILE.fullmatch(name):
            files = {it[1:3] for it in self.places(within[1], context)}
            inside = Context(None, {path for _, path in files})
            return self._symbols(within[2], Form.MARKED, inside, any_case, files)
        if "/" in name:
            return self.places(name, context)
        so_called = [it for it in self.places(name, context) if it.type != "directory"] if form else []
        found = so_called if so_called and "." in name else self._symbols(name, form, context, any_case) or so_called
        return found or (self._modules(name, context) if form else [])

    def places(self, name: str, context: Context) -> list[Thing]:
        """The files and folders whose paths end so, or with which this longer one ends; or the tag."""
        ending = re.sub(r"^(?:\.\.?/)+", "", name).rstrip("/")
        fits = []
        for thing, present in self._places.get(_place_word(ending), {}).items():
            path, full = thing.name, f"{thing.project}/{thing.name}"
            if thing.type == "project":
                continue
            if ending in (path, full):
                fit = float(ending != path)
            elif thing.type == "release":
                continue
            elif ends_in(full, ending):
                fit = 2
            elif ending.endswith(f"/{path if '/' in path else full}"):
                fit = 3 + 1 / len(path)
            else:
                continue
            foreign = context.is_foreign(thing.project)
            if (thing.type == "directory" or name[-1] != "/") and (not foreign or (context.far and "/" in ending)):
                fits.append(((foreign, not (context.is_near(path) or ending == path), not present, fit), thing))
        return _best(fits)

    def _modules(self, name: str, context: Context) -> list[Thing]:
        """`shop.cart` for shop/cart.py, and a folder by its name alone."""
        ending = f"/{name.replace('.', '/')}"
        fits = []
        for thing, present in self._places.get(_place_word(ending), {}).items():
            stem = posixpath.splitext(thing.path)[0] if thing.type == "file" else thing.path
            foreign = context.is_foreign(thing.project)
            plain = not SHAPED.search(name)
            if present and f"/{stem}".endswith(ending) and not (plain and (foreign or thing.type == "file")):
                fits.append(((foreign, not context.is_near(thing.path), f"/{stem}" != ending), thing))
        return [it for it in _best(fits) if context.far or not context.is_foreign(it.project)]

    def _symbols(
        self, name: str, form: Form, context: Context, any_case: bool, files: Collection[tuple[str, str]] | None = None
    ) -> list[Thing]:
        *before, own = BETWEEN_PARTS.split(name)
        distinct = bool(SHAPED.search(own))
        fits = []
        for it in self._definitions.get(own.casefold(), ()):
            if files is not None and (it.project, it.path) not in files:
                continue
            *owners, called = it.name.split(".")
            fit = _qualifies(before, owners, it, distinct) if before else 0
            foreign, near = context.is_foreign(it.project), context.is_near(it.path)
            if fit is None or (called != own and not any_case) or (not form and it.kind not in TYPES):
                continue
            if (foreign and not context.far) or ((foreign or (it.test and not near)) and not (before or distinct)):
                continue
            lesser = own[:1].isupper() and it.kind not in TYPES
            # Among the many methods called `start`, a function of that name is likelier only in a named file.
            member = bool(owners) and not before and (distinct or near or own[:1].isupper())
            rank = (foreign, called != own, fit, bool(it.test), not near, lesser, member)
            fits.append((rank, Thing("identifier", it.project, it.path, it.name)))
        return _best(fits)


def _qualifies(before: list[str], owners: list[str], definition: Defined, distinct: bool) -> int | None:
    """How well the parts before a name fit, 0 being best. They may be its type, its module, or any variable."""
    modules = re.split(r"[/.]", f"{definition.project}/{definition.path}".replace("-", "_").casefold())
    shared = min(len(before), len(owners))
    left = [part.casefold() for part in before[: len(before) - shared]]
    if not shared:
        folder_or_file = posixpath.splitext(definition.path)[0].casefold().split("/")[-2:]
        return int(left[-1] not in folder_or_file) if set(left).issubset(modules) else None
    if before[-shared:] == owners[-shared:]:
        return 0 if set(left).issubset(modules) else 2
    variable = before[-1].replace("_", "")
    if variable == owners[-1].lower():
        return 2
    if distinct and variable[:1].islower() and not definition.test:
        return 3 if variable in owners[-1].lower() or variable in modules else 4
    return None


def _best(fits: Sequence[tuple[tuple[float, ...], Thing]]) -> list[Thing]:
    best = min((rank for rank, _ in fits), default=None)
    return sorted({thing for rank, thing in fits if rank == best})


def fitting(db: Tables, namespace: str, spellings: Iterable[str]) -> dict[str, list[Thing]]:
    """All that each name in a correction fits, where it is spelt as code."""
    shaped = {name for name in spellings if SHAPED.search(name)}
    known = CodeNames(db, namespace, shaped)
    return {name: known.meant(name, Form.SHAPED, Context()) for name in shaped}


def corrected(db: Tables, namespace: str, spellings: Iterable[str]) -> dict[str, Thing]:
    """What each stands for, where it fits one thing."""
    return {name: things[0] for name, things in fitting(db, namespace, spellings).items() if len(things) == 1}
