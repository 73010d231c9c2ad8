"""What a source file says by itself, and the references that follow from it within its project."""

import marshal
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, Protocol

Verb = Literal["calls", "implements", "imports"]

Expression = tuple[str, Any, int, tuple[int, ...]]
"""An operation of `Evaluator`, its constant, a definition or -1, and its operands as places of earlier expressions."""
UNKNOWN = 0
"""The place of the expression that nothing is known of."""

# Entries of a table under names that no program can use.
BASES = "<bases>"
UNDERLYING = "<underlying>"
WILDCARDS = "*"
CONSTRUCTORS = "<new>"
CALLED = "()"
RESULT = "<result>"
METHODS = "<methods>"
FILES = "<files>"
WHOLE = "<whole>"
"""What `module.exports` is set to."""
HIDDEN = "-"
"""Stands before a name that other files cannot import."""


def own_table(path: str, name: str = "") -> str:
    """A table that only this file fills. Any other, such as a package's, is the sum of what all files put in it."""
    return f"/{path}//{name}"


def path_of(table: str) -> str | None:
    return table[1 : table.index("//")] if table.startswith("/") else None


def extensions_of(family: str, name: str) -> str:
    """The table of what is added, from outside their bodies, to the types of this name."""
    return f"{family}+{name}"


def by_name(family: str, sort: Literal["methods", "functions", "interfaces"], test: bool) -> str:
    return f"{family}?{sort}{' in tests' * test}"


def key_of(table: str, name: str) -> str:
    return f"{table} {name}"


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


class Call(NamedTuple):
    callee: int
    given: int
    """How many arguments. -1 if that cannot be told."""
    arguments: tuple[int, ...]
    """Only in a language with overloads."""
    line: int
    source: int
    """A definition, or -1."""
    form: str
    """`call`, `new`, or `mention` for a method that is handed on to be called, or a call in a macro."""


class Use(NamedTuple):
    """An import."""

    line: int
    imported: int
    names: tuple[str, ...]
    """Those that the file may take from it, if it is a module."""


class Heir(NamedTuple):
    """A type or method that may implement another."""

    definition: int
    of: int
    """The type."""
    method: int
    direct: bool
    """`of` is what is implemented, rather than a type whose parents are."""


@dataclass
class Facts:
    language: str
    about: str = ""
    definitions: list[Definition] = field(default_factory=list)
    damaged: bool = False
    """A part of it did not parse."""
    typed: bool = True
    """False in a language whose calls are matched by name alone."""
    expressions: list[Expression] = field(default_factory=lambda: [("either", None, -1, ())])
    tables: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    """What each name stands for in a module or type."""
    calls: list[Call] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    heirs: list[Heir] = field(default_factory=list)

    def note(self, table: str, name: str, text: str = "") -> None:
        """Leaves a text for `Language.locate` to find."""
        self.expressions.append(("text", text, -1, ()))
        self.tables.setdefault(table, {}).setdefault(name, []).append(len(self.expressions) - 1)

    def offers(self) -> dict[str, str]:
        """By key, a digest of what other files may learn from it. Moving a definition changes none."""
        seen: Counter[str] = Counter()
        identities = []
        for it in self.definitions:
            identities.append((it.name, seen[it.name], it.kind, it.test))
            seen[it.name] += 1
        entries, reached = self._visible()
        digests: dict[int, bytes] = {}
        for at in sorted(reached):
            operation, constant, definition, operands = self.expressions[at]
            said = operation, constant, definition >= 0 and identities[definition], [digests[it] for it in operands]
            # Later versions of the format write equal values differently if they are one object.
            digests[at] = blake2b(marshal.dumps(said, 2), digest_size=8).digest()
        return {
            key: blake2b(b"".join(digests[it] for it in held), digest_size=8).hexdigest()
            for key, held in entries.items()
        }

    def _visible(self) -> tuple[dict[str, list[int]], set[int]]:
        """The entries that another file can come to, and their expressions."""

        def public(table: str) -> Iterator[tuple[str, str]]:
            return ((table, name) for name in self.tables.get(table, ()) if not name.startswith(HIDDEN))

        pending = [entry for it in self.tables if not path_of(it) or it.endswith("//") for entry in public(it)]
        entries: dict[str, list[int]] = {}
        reached: set[int] = set()
        while pending:
            table, name = pending.pop()
            if key_of(table, name) in entries or not (held := self.tables.get(table, {}).get(name)):
                continue
            entries[key_of(table, name)] = held
            inner = list(held)
            while inner:
                if (at := inner.pop()) not in reached:
                    reached.add(at)
                    operation, constant, _, operands = self.expressions[at]
                    inner += operands
                    if operation == "held":
                        pending.append(constant)
                    elif operation in ("class", "space"):
                        pending += public(constant[0])
        return entries, reached

    def dumps(self) -> bytes:
        rows = {name: [tuple(it) for it in getattr(self, name)] for name in _ROWS}
        return marshal.dumps(vars(self) | rows, 4)

    @classmethod
    def loads(cls, data: bytes) -> "Facts":
        fields = marshal.loads(data)
        return cls(**fields | {name: list(map(row._make, fields[name])) for name, row in _ROWS.items()})


_ROWS: dict[str, Any] = {"definitions": Definition, "calls": Call, "uses": Use, "heirs": Heir}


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
    dropped: frozenset[str] = frozenset()
    """Names that it calls on a value of unknown type, and that too many definitions have for any to be likely."""


class Project(Protocol):
    """The source files of one project. Both methods keep their answers."""

    def offering(self, key: str) -> Sequence[str]:
        """The paths of the files that offer it, in order."""

    def facts(self, path: str) -> Facts | None: ...
