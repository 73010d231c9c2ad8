"""Chooses among functions of one name by the number and types of a call's arguments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from clew.graph.code import library
from clew.graph.code.values import Foreign, Function, Space, Type, Value, Values, Variable, concrete, unnamed

# What passing an argument costs. A step up to a supertype costs 1.
AS_OBJECT = 80
BOXED = 100
PERHAPS = 300
"""Between two types of other projects, whose relation is not known."""
SPREAD = 5000
NEVER = 100_000


@dataclass
class Overloads:
    parameters: Callable[[Function], list[Values]]
    lineage: Callable[[Type], Values]
    callables: Callable[[Value], list[Function]]

    def choose(self, functions: list[Function], count: int, arguments: Sequence[Values]) -> list[Function]:
        """The best, or several if what is known does not tell them apart."""
        fitting = [it for it in functions if count < 0 or it.least <= count <= it.most] or functions
        if len(fitting) == 1 or not arguments:
            return [it for it in fitting if it.most == count] or fitting
        costs = [self._cost_of_call(it, count, arguments) for it in fitting]
        possible = [(it, cost) for it, cost in zip(fitting, costs, strict=True) if cost < NEVER]
        if not possible:
            return fitting
        best, least = min(possible, key=lambda it: it[1])
        # An argument of unknown type may rule the cheapest out.
        unknown = [at for at, it in enumerate(arguments) if not _known(it)]
        rivals = [it for it, cost in possible if cost == least or (cost < SPREAD and self._differ(it, best, unknown))]
        if unknown:
            return rivals
        return [it for it in rivals if all(self._is_as_specific(it, other) for other in rivals)] or rivals

    def hides(self, found: Sequence[Value], inherited: Function) -> bool:
        return any(isinstance(it, Function) and it != inherited and self.same(it, inherited) for it in found)

    def same(self, one: Function, other: Function) -> bool:
        """Whether they take the same types."""
        if len(one.parameters) != len(other.parameters):
            return False
        return all(alike(*both) for both in zip(self.parameters(one), self.parameters(other), strict=True))

    def _differ(self, one: Function, other: Function, positions: list[int]) -> bool:
        first, second = self.parameters(one), self.parameters(other)
        return any(not alike(first[at], second[at]) for at in positions if at < min(len(first), len(second)))

    def _is_as_specific(self, one: Function, other: Function) -> bool:
        pairs = zip(self.parameters(one), self.parameters(other), strict=False)
        return all(self._cost(*both) < PERHAPS for both in pairs)

    def _cost_of_call(self, function: Function, count: int, arguments: Sequence[Values]) -> int:
        wanted = self.parameters(function)
        if function.most <= len(wanted) or not wanted:
            return sum(self._cost(*both) for both in zip(arguments, wanted, strict=False))
        spread = SPREAD + sum(self._cost(it, wanted[min(at, len(wanted) - 1)]) for at, it in enumerate(arguments))
        if count != len(wanted) or not _known(arguments[-1]):
            return spread
        as_array = [*wanted[:-1], library.container("array", wanted[-1])]
        return min(spread, sum(self._cost(*both) for both in zip(arguments, as_array, strict=False)))

    def _cost(self, argument: Values, parameter: Values) -> int:
        wanted = concrete(parameter) or [Foreign("Object")]
        if not (given := _known(argument)):
            outside = argument and all(isinstance(it, Foreign | Space) for it in argument)
            return NEVER if outside and all(isinstance(it, Type) for it in wanted) else 0
        return max(min(self._step(it, to) for to in wanted) for it in given)

    def _step(self, given: Value, wanted: Value) -> int:
        primitive = _is_primitive(wanted)
        if given == Foreign("null"):
            return NEVER if primitive else 0
        if isinstance(given, Function) or given == Foreign("lambda"):
            if isinstance(wanted, Foreign):
                return NEVER if wanted.name in library.FINAL or wanted.name == "Object" else 1
            fits = (not isinstance(given, Function) or it.most == given.most for it in self.callables(wanted))
            return 1 if any(fits) else NEVER
        if isinstance(given, Type):
            if wanted == Foreign("Object"):
                return AS_OBJECT
            line = self.lineage(given)
            if isinstance(wanted, Type):
                return next((at for at, it in enumerate(line) if alike((it,), (wanted,))), NEVER)
            steps = (at + self._step(it, wanted) for at, it in enumerate(line) if isinstance(it, Foreign))
            return min(steps, default=NEVER)
        if not isinstance(given, Foreign) or not isinstance(wanted, Foreign):
            return NEVER
        if given.name == wanted.name:
            return self._cost(given.arguments[0], wanted.arguments[0]) if given.name == "array" else 0
        boxed = BOXED * (primitive != _is_primitive(given))
        if wanted.name == "Object":
            return boxed + AS_OBJECT
        if wanted.name in (wider := library.wider(given.name)):
            return boxed + 1 + wider.index(wanted.name)
        if given.name in library.FINAL or wanted.name in library.FINAL:
            return NEVER
        return 1 if given.name.endswith(wanted.name) else PERHAPS


def alike(one: Values, other: Values) -> bool:
    """Whether two declared types may be the same."""
    first, second = unnamed(one), unnamed(other)
    if not first or not second:
        return not first and not second
    a, b = first[0], second[0]
    if isinstance(a, Variable) or isinstance(b, Variable):
        return all(isinstance(it, Variable) or it == Foreign("Object") for it in (a, b))
    if isinstance(a, Type) and isinstance(b, Type):
        return a.table == b.table or a.role == b.role == "shape"
    if isinstance(a, Foreign) and isinstance(b, Foreign):
        return a.name == b.name and (a.name[:1].isupper() or all(map(alike, a.arguments, b.arguments)))
    return isinstance(a, Function) and isinstance(b, Function) and a.most == b.most


def _is_primitive(value: Value) -> bool:
    return isinstance(value, Foreign) and value.name in library.FINAL and value.name.islower() and value.name != "array"


def _known(values: Values) -> list[Value]:
    """Its values, if they say what type it has. A nameless or inherited member of another project's does not."""
    found = [it for it in concrete(values) if isinstance(it, Type | Function | Foreign)]
    return [] if any(isinstance(it, Foreign) and (it.of or not it.name) for it in found) else list(found)
