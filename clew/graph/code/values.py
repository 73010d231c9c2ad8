"""What an expression may turn out to be."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from clew.graph.code.facts import Facts
from clew.graph.code.languages.language import Language

MOST_CHOICES = 24
MOST_WEIGHT = 48
"""Of the values within one value, since `b = (a, a)` doubles them."""
_SAY_NOTHING = {"any", "Any", "unknown", "object", "never", "dynamic", "mixed", "void", "_"}


@dataclass(slots=True, eq=False)
class File:
    path: str
    facts: Facts
    language: Language
    test: bool


class Space(NamedTuple):
    """A module, package or namespace. It may be another project's, and so have nothing in its table."""

    table: str


class Type(NamedTuple):
    """One of the project's, or a value of it."""

    file: File
    table: str
    name: str
    role: str
    generics: tuple[str, ...]
    definition: int
    arguments: tuple["Values", ...] = ()
    seen_as: Literal["class", "instance", "super", "embedded"] = "class"


class Function(NamedTuple):
    file: File
    definition: int
    result: int
    parameters: tuple[int, ...]
    least: int
    most: int
    name: str
    getter: bool
    given: "Given" = ()


class Foreign(NamedTuple):
    """A builtin, or something of another project."""

    name: str
    arguments: tuple["Values", ...] = ()
    of: "Values" = ()
    """What it is a member of."""


class Variable(NamedTuple):
    """A type parameter."""

    name: str
    bound: "Values"


class Named(NamedTuple):
    """Stands beside the values of a module's variable or alias, to say where that is defined."""

    file: File
    definition: int
    generics: tuple[str, ...]
    callable: bool


Value = Space | Type | Function | Foreign | Variable | Named
Values = tuple[Value, ...]
"""Any one of these. Empty if nothing is known."""
Given = tuple[tuple[str, Values], ...]
"""What type parameters stand for."""


def union(values: Iterable[Value]) -> Values:
    found = tuple(values)
    return found if len(found) < 2 else tuple(dict.fromkeys(found))[: 4 * MOST_CHOICES]


def instances(values: Values) -> Values:
    found: list[Value] = []
    for it in values:
        if isinstance(it, Type):
            found.append(it if it.seen_as == "instance" else it._replace(seen_as="instance"))
        elif isinstance(it, Space | Foreign):
            if (outside := as_foreign(it)).name not in _SAY_NOTHING:
                found.append(Foreign(outside.name, outside.arguments))
        elif not isinstance(it, Named):
            found.append(it)
    return union(found[:MOST_CHOICES])


def as_foreign(value: Space | Foreign) -> Foreign:
    if isinstance(value, Foreign):
        return value
    return Foreign(value.table[max(map(value.table.rfind, ":/.")) + 1 :])


def unnamed(values: Values) -> Values:
    return tuple(it for it in values if not isinstance(it, Named))


def concrete(values: Values) -> list[Value]:
    """With each type parameter's bound in its place."""
    return [inner for it in values for inner in (concrete(it.bound) if isinstance(it, Variable) else (it,))]


def light(arguments: Iterable[Values]) -> tuple[Values, ...]:
    return tuple(it if _weight(it) <= MOST_WEIGHT else () for it in arguments)


def substitute(values: Values, given: Given) -> Values:
    if not given:
        return values
    found: list[Value] = []
    for it in values:
        if isinstance(it, Variable):
            found += next((known for name, known in given if name == it.name and known), (it,))
        elif isinstance(it, Type | Foreign) and it.arguments:
            found.append(it._replace(arguments=light(substitute(inner, given) for inner in it.arguments)))
        elif isinstance(it, Function):
            names = [name for name, _ in it.given]
            inner = zip(names, light(substitute(known, given) for _, known in it.given), strict=True)
            found.append(it._replace(given=(*inner, *(pair for pair in given if pair[0] not in names))))
        else:
            found.append(it)
    return union(found)


def infer(declared: Values, actual: Values) -> Given:
    """What the type parameters in a parameter's type must be for an argument to fit it."""
    found: list[tuple[str, Values]] = []
    for it in declared:
        if isinstance(it, Variable):
            found.append((it.name, light([unnamed(actual)])[0]))
        elif isinstance(it, Type | Foreign) and it.arguments:
            for value in actual:
                if isinstance(value, Type) and value.seen_as == "class" and it.name in ("type", "Type"):
                    found += infer(it.arguments[0], instances((value,)))
                elif isinstance(value, Type | Foreign) and len(value.arguments) == len(it.arguments):
                    found += [pair for both in zip(it.arguments, value.arguments, strict=True) for pair in infer(*both)]
    return tuple(pair for pair in found if pair[1])


def _weight(values: Values) -> int:
    weight = len(values)
    for it in values:
        if isinstance(it, Type | Foreign):
            weight += sum(map(_weight, it.arguments)) + (_weight(it.of) if isinstance(it, Foreign) else 0)
        elif isinstance(it, Function):
            weight += sum(_weight(known) for _, known in it.given)
        elif isinstance(it, Variable):
            weight += _weight(it.bound)
    return weight
