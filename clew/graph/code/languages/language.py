"""What the reader and the resolver need to know of a language, besides its query."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tree_sitter import Node

from clew.graph.code.facts import Facts
from clew.text.paths import folders_above

Ask = Callable[[str, str], list[tuple[str, str]]]
"""From a table and a name to the files that left a note there, each with its text."""


class Import(NamedTuple):
    node: Node
    alias: str
    """The name that it binds. `*` for all, and empty for none."""
    module: str
    """As `locate` takes it. If it is empty, `names` start in the scope of the import."""
    names: tuple[str, ...] = ()
    """The way from the module to what is imported."""
    exported: bool = False
    """It is handed on, and not bound here."""


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    family: str
    """Languages of one family can call each other."""
    grammar: str
    """The dialect that it is parsed as."""
    queries: tuple[str, ...]

    module: Callable[[str, Node, Facts], str] | None = None
    """The table of a file's top level, if that is not the family's root. It may leave notes for `locate`."""
    imports: Callable[[Node], Iterable[Import]] = lambda node: ()
    locate: Callable[[str, str, Ask], str | None] = lambda module, path, ask: None
    """The table of a module that the file at a path imports, or None if it is not the project's."""
    anchor: Callable[[str, str, str], str | None] = lambda word, table, path: None
    """The table that a path such as `super::a` starts from, given its first word and the module that it stands in."""
    prepare: Callable[[str], str] = lambda source: source
    """Rewrites what the grammar would not read. Lines keep their numbers."""
    separator: str = ""
    """Between a module's table and the name of one within it, if that needs no declaration."""
    selves: dict[str, Literal["instance", "class", "type", "super"]] = field(default_factory=dict)
    constructor: str = ""
    getter: re.Pattern[str] | None = None
    """Found before the name of a method that is read like a field."""

    typed: bool = True
    """Whether its calls can be certain."""
    dynamic: bool = False
    """A value may have more methods than its type says, and a function's result need not be declared."""
    packages: bool = False
    """Files share a module, and each keeps its imports to itself."""
    qualifies: bool = False
    """A module can be named without being imported."""
    exports: bool = False
    """Only what is marked can be imported."""
    reopens: bool = False
    """Several files may add to one class, and a module sees what those around it hold."""
    extends: bool = False
    """Methods may be defined outside their type."""
    structural: bool = False
    """A type implements each interface whose methods it has."""
    blankets: bool = False
    """An interface may be implemented for every type at once."""
    overloads: bool = False
    implicit_self: bool = False
    methods_apart: bool = False
    """A method and a field may have one name."""
    assignment_declares: bool = False
    lenient: bool = False
    """A call may show fewer arguments than the definition asks for."""


def joined(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def nearest(paths: Sequence[str], to: str) -> list[str]:
    """Those that share the most folders with a path."""
    for folder in folders_above(to):
        if within := [it for it in paths if it.startswith(f"{folder}/")]:
            return within
    return list(paths)
