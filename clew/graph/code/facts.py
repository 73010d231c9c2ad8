"""What a source file says by itself, and the references that follow from it within its project."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

Verb = Literal["calls", "implements", "imports"]


class Definition(NamedTuple):
    name: str
    """With those that it stands in, as in `Cart.total`. Overloads share one."""
    kind: str
    """`function`, `method`, `constructor`, `class`, `interface`, `type` or `constant`."""
    line: int
    """That of its name."""
    first: int
    last: int
    signature: str = ""
    about: str = ""
    """The first sentence of its docstring or comment."""
    test: bool = False
    """It is a test, or stands in a module of tests, in a file that may be no test."""
    local: bool = False
    """It stands in a function."""


@dataclass
class Facts:
    language: str
    about: str = ""
    definitions: list[Definition] = field(default_factory=list)
    damaged: bool = False
    """A part of it did not parse."""
    typed: bool = True
    """False in a language whose calls are matched by name alone."""

    def offers(self) -> dict[str, str]:
        """By key, a digest of what other files may learn from it. Moving a definition changes none."""
        return {it.name: "" for it in self.definitions}

    def dumps(self) -> bytes:
        raise NotImplementedError

    @classmethod
    def loads(cls, data: bytes) -> "Facts":
        raise NotImplementedError


class Place(NamedTuple):
    path: str
    definition: int | None
    """Its place among the file's definitions. None for the file itself."""


class Reference(NamedTuple):
    verb: Verb
    source: Place
    line: int
    """In the source's file: that of the called name, of the import, or of the implementer's name."""
    target: Place
    certain: bool


class Resolved(NamedTuple):
    references: list[Reference]
    needs: set[str]
    """The file must be resolved again when any file starts or stops offering one of these keys, or its digest moves."""


class Project(Protocol):
    """The source files of one project. Both methods keep their answers."""

    def offering(self, key: str) -> Sequence[str]:
        """The paths of the files that offer it, in order."""

    def facts(self, path: str) -> Facts | None: ...
