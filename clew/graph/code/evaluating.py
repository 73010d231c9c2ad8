"""Works out what an expression is, across the files of a project."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from clew.graph.code import library
from clew.graph.code.facts import (
    BASES,
    CALLED,
    CONSTRUCTORS,
    FILES,
    UNDERLYING,
    WILDCARDS,
    extensions_of,
    path_of,
)
from clew.graph.code.languages.language import Language, nearest
from clew.graph.code.overloads import Overloads
from clew.graph.code.tables import Held, Tables
from clew.graph.code.values import (
    File,
    Foreign,
    Function,
    Given,
    Named,
    Space,
    Type,
    Value,
    Values,
    Variable,
    as_foreign,
    concrete,
    infer,
    instances,
    light,
    substitute,
    union,
    unnamed,
)

MOST_ANCESTORS = 64
MOST_WILDCARDS = 1000
_WIDEST = ("String", "double", "float", "long", "int")


class Evaluator:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._once = tables, tables.once
        self.overloads = Overloads(self.parameters, self.lineage, lambda it: self.callables((it,)))

    def value(self, file: File, at: int) -> Values:
        return self._once(self._evaluate, file, at) if at else ()

    def _evaluate(self, file: File, at: int) -> Values:
        operation, constant, definition, operands = file.facts.expressions[at]
        language = file.language
        match operation:
            case "member":
                return _closest(self.member(self.value(file, operands[0]), constant[0], constant[1], language), file)
            case "held":
                return union(it for held in self._tables.held_in(file, *constant) for it in self.value(file, held))
            case "lookup":
                for place in operands[1:]:
                    if found := self.declared(self.value(file, place), constant[0], constant[1], language):
                        return _closest(found, file)
                return self.value(file, operands[0])
            case "global" | "module":
                return self._module(file, *((constant, None) if operation == "global" else constant))
            case "foreign":
                return (Foreign(constant),)
            case "space":
                return (Space(*constant),)
            case "class":
                return (Type(file, *constant, definition),)  # type: ignore[call-arg]
            case "function":
                return (Function(file, definition, operands[0], operands[1:], *constant),)
            case "first":
                return next(filter(None, (self.value(file, it) for it in operands)), ())
            case "all":
                known = list(takewhile(bool, (self.value(file, it) for it in operands)))
                return union(it for choice in known for it in choice) if len(known) == len(operands) else ()
            case "call" | "new":
                return self._result(file, operation == "new", constant, operands)
        values = [self.value(file, it) for it in operands]
        match operation:
            case "either":
                return union(it for choice in values for it in choice)
            case "named" | "alias":
                own = Named(file, definition, constant or (), operation == "named")
                return (own, *unnamed(values[0]))
            case "instance":
                return instances(values[0])
            case "variable":
                return (Variable(constant, *light(values)),)
            case "super" | "embedded":
                return tuple(it._replace(seen_as=operation) if isinstance(it, Type) else it for it in values[0])
            case "apply":
                return _apply(values[0], values[1:])
            case "arithmetic":
                names = {it.name for choice in values for it in choice if isinstance(it, Foreign)}
                ranked = _WIDEST if all(values) and names <= library.FINAL.keys() else _WIDEST[:1]
                return next((library.container(it) for it in ranked if it in names), ())
        return union(found for it in concrete(values[0]) for found in self._step(operation, it, constant, language))

    def _module(self, file: File, module: str, name: str | None) -> Values:
        """What an import names, or else a name that nothing in the file binds."""
        language = file.language
        if name is None and not language.qualifies:
            return (Foreign(module),)
        if found := self._once(self._locate, language, module, file.path):
            return _closest(self.member(found, name, None, language), file) if name else found
        if name and language.separator and (found := self._once(self._locate, language, f"{module}.{name}", file.path)):
            return found
        return () if module.startswith(".") else (Foreign(name or module),)

    def _locate(self, language: Language, module: str, path: str) -> Values:
        table = language.locate(module, path, self._tables.notes)
        return (Space(table),) if table else ()

    # Members

    def member(self, of: Values, name: str, called: bool | None, language: Language) -> Values:
        """`called` is None where a method and a field are both welcome."""
        if len(of) == 1:
            return self._once(self._member, of[0], name, called, language)
        return union(found for it in of for found in self._once(self._member, it, name, called, language))

    def _member(self, of: Value, name: str, called: bool | None, language: Language) -> Values:
        if isinstance(of, Variable):
            return self.member(of.bound, name, called, language)
        if isinstance(of, Foreign) and of.name in ("type", "Type") and of.arguments:
            return self.member(of.arguments[0], name, called, language)
        if isinstance(of, Function | Named):
            return () if isinstance(of, Named) or name not in ("call", "apply") else (of,)
        if found := self.declared((of,), name, called, language):
            return found
        if isinstance(of, Space):
            if language.separator and not called:
                return (Space(of.table + language.separator * (of.table[-1] != ":") + name),)
            return (Foreign(name, (), (as_foreign(of),)),) if language.packages else ()
        if isinstance(of, Type):
            lineage = self.lineage(of)
            if any(isinstance(it, Type) and self._own(it, name, called) for it in lineage[of.seen_as == "super" :]):
                return ()
            outside = [it for it in lineage if isinstance(it, Foreign)]
            if outside or not language.dynamic:
                return (Foreign(name, (), tuple(outside[:1]) or instances((of,))),)
            return ()
        if of.name == "null":
            return ()
        if of.arguments and not called:
            return library.item(of, int(name)) if name.isdecimal() else library.container("int") * (name == "length")
        return (Foreign(name, (), (Foreign(of.name, of.arguments),)),)

    def declared(self, places: Values, name: str, called: bool | None, language: Language) -> Values:
        """Only what the project's own code puts there."""
        for it in places:
            if isinstance(it, Space):
                found = self._once(self._in_module, it, name, language)
            elif isinstance(it, Type):
                found = self._once(self._in_type, it, name, called)
            elif isinstance(it, Foreign) and language.extends and called and it.name and not language.structural:
                found = self._values(self._extensions(it, name, language))
            else:
                continue
            if found:
                return found
        return ()

    def _in_module(self, space: Space, name: str, language: Language) -> Values:
        if held := self._tables.held(space.table, name):
            if any(file.facts.expressions[at][0] != "module" for file, at in held):
                return self._values(held)
            # In a package's own file, `from . import a` is the module below it, and not itself.
            below = Space(f"{space.table}{language.separator}{name}")
            own = [it for it in held if self.module_of(*it) == (space,)]
            return self._values([it for it in held if it not in own]) or (below,) * bool(own)
        if language.packages and not (language.reopens and space.table.endswith(":")):
            return ()
        for it in self._once(self._wildcards, space):
            if isinstance(it, Type):
                found = self._once(self._in_type, it, name, None)
            else:
                has = isinstance(it, Space) and self._tables.held(it.table, name)
                found = self._once(self._in_module, it, name, language) if has else ()
            if found:
                return found
        return ()

    def module_of(self, file: File, at: int) -> Values:
        module, name = file.facts.expressions[at][1]
        return self._once(self._locate, file.language, module, file.path) if name else ()

    def _wildcards(self, space: Space) -> Values:
        """Everything whose members a module hands on."""
        found: list[Value] = [space]
        for it in found:
            if isinstance(it, Space) and len(found) < MOST_WILDCARDS:
                found += [new for new in self._values(self._tables.held(it.table, WILDCARDS)) if new not in found]
        return tuple(found[1:])

    def _in_type(self, of: Type, name: str, called: bool | None) -> Values:
        gathers = of.file.language.overloads and called is not False
        found: list[Value] = []
        for it in self._lineage_lazily(of):
            if not isinstance(it, Type) or not (own := self._values(self._own(it, name, called))):
                continue
            given = (*self._given(it), ("Self", instances((of,))))
            nearer = list(found)
            for value in substitute(own, given):
                if isinstance(value, Function) and value.getter:
                    found += self._returns(value)
                elif not (gathers and isinstance(value, Function) and self.overloads.hides(nearer, value)):
                    found.append(value)
            if found and not gathers:
                break
        return union(found)

    def _lineage_lazily(self, of: Type) -> Iterator[Value]:
        """A base may name a member of its heir, which must then be found without the bases."""
        if of.seen_as != "super":
            yield of
        yield from self.lineage(of)[1:]

    def _own(self, of: Type, name: str, called: bool | None) -> list[Held]:
        language = of.file.language
        held = self._tables.held(of.table, name)
        if language.extends and of.definition >= 0:
            held += self._extensions(of, name, language)
        if language.methods_apart and called is not None:
            return [(file, at) for file, at in held if (file.facts.expressions[at][0] == "function") == called]
        return held

    def _extensions(self, of: Type | Foreign, name: str, language: Language) -> list[Held]:
        found = []
        for file, at in self._tables.held(extensions_of(language.family, of.name), name):
            target, value = file.facts.expressions[at][3]
            ours = [it.table for it in self.value(file, target) if isinstance(it, Type)]
            if of.table in ours if isinstance(of, Type) else not ours:
                found.append((file, value))
        return found

    def own(self, of: Type, name: str) -> Values:
        """Without what it inherits."""
        return substitute(self._values(self._own(of, name, None)), self._given(of))

    def _values(self, held: Sequence[Held]) -> Values:
        return union(it for file, at in held for it in self.value(file, at))

    def _given(self, of: Type) -> Given:
        if not of.arguments:
            return ()
        names = of.generics
        if not names and of.file.language.assignment_declares:
            # Python's are those that its bases name.
            bases = [it for it in self._values(self._own(of, BASES, None)) if isinstance(it, Type | Foreign)]
            variables = (it for base in bases for inner in base.arguments for it in inner if isinstance(it, Variable))
            names = tuple(dict.fromkeys(it.name for it in variables))
        return tuple(zip(names, of.arguments, strict=False))

    def lineage(self, of: Type) -> Values:
        """The type, and then what it inherits from, with each before its own bases."""
        return self._once(self._lineage, of._replace(seen_as="instance"))

    def _lineage(self, of: Type) -> Values:
        line: dict[object, Value] = {}
        bases = self.own(of, BASES) + (self.own(of, UNDERLYING) if of.role == "named" else ())
        for base in concrete(bases):
            if isinstance(base, Type) and base.table != of.table:
                for it in self.lineage(base):
                    key = it.table if isinstance(it, Type) else it
                    line[key] = line.pop(key, it)
            elif isinstance(base, Function) or (isinstance(base, Foreign) and library.TYPES.get(base.name) != "empty"):
                line[base] = base
        line.pop(of.table, None)
        return (of, *line.values())[:MOST_ANCESTORS]

    # Calls

    def parameters(self, function: Function) -> list[Values]:
        return [substitute(self.value(function.file, it), function.given) for it in function.parameters]

    def callables(self, values: Values) -> list[Function]:
        """The functions that run when one of these is called, constructors aside."""
        found: list[Value] = []
        for it in concrete(values):
            if isinstance(it, Type) and (it.seen_as != "class" or it.role == "shape"):
                found += self._once(self._in_type, it, CALLED, None) or self.lineage(it)
            elif isinstance(it, Space) and not it.table.endswith(":"):
                found += self._values(self._tables.held(it.table, "default")) if it.table[0] == "/" else ()
            else:
                found.append(it)
        return [it for it in found if isinstance(it, Function)]

    def constructors(self, of: Type) -> list[Function]:
        for it in self._lineage_lazily(of):
            if isinstance(it, Type):
                found = [own for own in self.own(it, CONSTRUCTORS) if isinstance(own, Function)]
                if found or of.file.language.overloads:
                    return found
        return []

    def _result(self, file: File, new: bool, count: int, operands: tuple[int, ...]) -> Values:
        callees, language = self.value(file, operands[0]), file.language

        def arguments() -> list[Values]:
            return [self.value(file, it) for it in operands[1:]]

        functions = [] if new else self.callables(callees)
        # A file stands beside what it exports, and is no library.
        callees = tuple(it for it in callees if not (isinstance(it, Space) and path_of(it.table)))
        if new:
            return instances(tuple(it for it in callees if not isinstance(it, Function)))
        found: list[Value] = []
        if len(functions) > 1:
            functions = self.overloads.choose(functions, count, arguments() if language.overloads else [])
        for function in functions[:8]:
            result = self._returns(function)
            if any(map(_is_open, result)):
                pairs = zip(self.parameters(function), arguments(), strict=False)
                result = substitute(result, tuple(it for both in pairs for it in infer(*both)))
            found += result
        for it in () if functions else concrete(callees):
            if isinstance(it, Type) and it.role != "shape" and (it.seen_as == "class" or not language.dynamic):
                found += instances((it,))
            elif isinstance(it, Foreign | Space):
                # Go's libraries give our types back only as `any`, unless they are generic.
                outside = as_foreign(it)
                plain = (
                    language.structural and outside.of and not any(map(library.holds_ours, [outside.of, *arguments()]))
                )
                found += library.SOMETHING if plain else library.returned(outside, arguments(), language.dynamic)
        return union(found)

    def _returns(self, function: Function) -> Values:
        return substitute(unnamed(self.value(function.file, function.result)), function.given)

    # Operations on one value

    def _step(self, operation: str, of: Value, constant: Any, language: Language) -> Values:
        match operation:
            case "index" | "each" if of == library.SOMETHING[0] and not language.dynamic:
                return (of,)
            case "index":
                return self._index(of, language)
            case "each":
                return self._each(of, language)
            case "item" if isinstance(of, Type):
                return self.declared((of,), str(constant), False, language)
            case "item":
                return library.item(of, constant) if isinstance(of, Foreign) else ()
            case "entered" if isinstance(of, Foreign) and of.arguments:
                return of.arguments[0]
            case "entered":
                return self._by_method(of, "__enter__", language) or (of,)
            case "await" if isinstance(of, Foreign) and library.TYPES.get(of.name) == "awaited":
                return of.arguments[-1] if of.arguments else ()
            case "await":
                return (of,)
            case "argument":
                return self._argument(of, *constant)
            case "parameter":
                return self._parameter(of, constant)
        raise ValueError(f"No expression has the operation {operation!r}.")

    def _containers(self, of: Value) -> list[Foreign]:
        return [it for it in (self.lineage(of) if isinstance(of, Type) else (of,)) if isinstance(it, Foreign)]

    def _by_method(self, of: Value, name: str, language: Language) -> Values:
        methods = self.declared((of,), name, True, language) if isinstance(of, Type) else ()
        return union(it for method in self.callables(methods) for it in self._returns(method))

    def _index(self, of: Value, language: Language) -> Values:
        if isinstance(of, Function) or (isinstance(of, Type) and of.seen_as == "class" and of.role != "shape"):
            return (of,)
        found = self._by_method(of, "__getitem__", language) if language.assignment_declares else ()
        return found or union(it for holder in self._containers(of) for it in library.element(holder))

    def _each(self, of: Value, language: Language) -> Values:
        found = self._by_method(of, "__iter__", language) if language.assignment_declares else ()
        holders = [holder for it in found or (of,) for holder in self._containers(it)]
        return union(it for holder in holders for it in library.each(holder))

    def _argument(self, callee: Value, position: int, count: int) -> Values:
        """The type that a callee asks for. A container's methods hand their elements to a function."""
        if isinstance(callee, Foreign):
            held = [library.element(it) for it in callee.of if isinstance(it, Foreign) and it.arguments]
            return library.container("Consumer", *held) if held and position == 0 and callee.name != "reduce" else ()
        is_class = isinstance(callee, Type) and callee.seen_as == "class"
        functions = self.constructors(callee) if isinstance(callee, Type) and is_class else self.callables((callee,))
        fitting = [it for it in functions if position < len(it.parameters) and (count < 0 or count <= it.most)]
        return union(found for it in fitting for found in self.parameters(it)[position])

    def _parameter(self, expected: Value, position: int) -> Values:
        if isinstance(expected, Foreign):
            listed = () if expected.name == "Callable" else expected.arguments
            return listed[position] if 0 <= position < len(listed) else ()
        functions = [it for it in self.callables((expected,)) if 0 <= position < len(it.parameters)]
        return union(found for it in functions for found in self.parameters(it)[position])

    def files_of(self, space: Space) -> list[str]:
        return [path for path, _ in self._tables.notes(space.table, FILES)]


def _apply(generics: Values, arguments: list[Values]) -> Values:
    alias = next((it for it in generics if isinstance(it, Named) and it.generics), None)
    if alias:
        return substitute(instances(generics), tuple(zip(alias.generics, light(arguments), strict=False)))
    found: list[Value] = []
    for it in generics:
        if isinstance(it, Type):
            found.append(it._replace(arguments=light(arguments)))
        elif isinstance(it, Foreign | Space):
            found += library.applied(as_foreign(it), arguments)
        else:
            found.append(it)
    return union(found)


def _is_open(value: Value) -> bool:
    if isinstance(value, Type | Foreign):
        return any(_is_open(it) for inner in value.arguments for it in inner)
    return isinstance(value, Variable)


def _closest(values: Values, file: File) -> Values:
    """Where parts of a project each define a class of one full name, a file means that of its own part."""
    if len(values) < 2 or not file.language.packages:
        return values
    types = [it for it in values if isinstance(it, Type) and it.seen_as == "class"]
    if len(types) < len(values):
        return values
    kept = nearest([it.file.path for it in types], file.path)
    # Of a class that is opened again and again, the part in the file that is named after it stands for all.
    ordered = sorted(types, key=lambda it: it.name.lower() + "." in it.file.path.lower().replace("_", ""))
    return tuple({it.table: it for it in ordered if it.file.path in kept or file.language.reopens}.values())
