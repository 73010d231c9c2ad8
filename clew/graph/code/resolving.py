"""Finds what one file calls, implements and imports within its project."""

from collections.abc import Iterator

from clew.graph.code.evaluating import Evaluator
from clew.graph.code.facts import BASES, METHODS, Heir, Place, Project, Reference, Resolved, Use, by_name
from clew.graph.code.overloads import alike
from clew.graph.code.tables import Tables
from clew.graph.code.values import (
    File,
    Foreign,
    Function,
    Named,
    Space,
    Type,
    Value,
    Values,
    concrete,
    instances,
    unnamed,
)

MOST_LIKELY = 20
"""Definitions that one call may go to by its name alone."""

_Target = tuple[File, int, bool]
"""A definition, and whether it is certain."""


class Resolver:
    """Serves one round: it keeps what it has worked out, so the project must not change meanwhile."""

    def __init__(self, project: Project) -> None:
        self._tables = Tables(project)
        self._evaluator = Evaluator(self._tables)
        self._value = self._evaluator.value

    def resolve(self, path: str) -> Resolved:
        if not (file := self._tables.file(path)):
            return Resolved([], set())
        facts, dropped = file.facts, set()
        found: dict[tuple[object, ...], Reference] = {}

        def add(reference: Reference) -> None:
            if reference.certain or reference[:4] not in found:
                found[reference[:4]] = reference

        for call in facts.calls:
            test = _in_tests(file, call.source)
            source = Place(path, call.source if call.source >= 0 else None)
            for it in self._tables.once(self._called, file, call.callee, call.given, call.arguments, call.form, test):
                if isinstance(it, str):
                    dropped.add(it)
                elif (certain := it[2] and facts.typed) or test or not _in_tests(it[0], it[1]):
                    add(Reference("calls", source, call.line, Place(it[0].path, it[1]), certain))
        for heir in facts.heirs:
            source, line = Place(path, heir.definition), facts.definitions[heir.definition].line
            for other, definition, certain in self._implemented(file, heir):
                if definition >= 0 and (target := Place(other.path, definition)) != source:
                    add(Reference("implements", source, line, target, certain))
        imported = {path}
        for use in facts.uses:
            for other_path in self._imported(file, use):
                if other_path not in imported:
                    imported.add(other_path)
                    add(Reference("imports", Place(path, None), use.line, Place(other_path, None), True))
        return Resolved(list(found.values()), self._tables.needs(path), frozenset(dropped))

    # Calls

    def _called(
        self, file: File, callee: int, count: int, arguments: tuple[int, ...], form: str, test: bool
    ) -> tuple[_Target | str, ...]:
        """The targets of a call, or its name if they are too many."""
        language, evaluator = file.language, self._evaluator
        values = self._value(file, callee)
        if form == "new" or language.dynamic:
            values = tuple(concrete(values))
        functions = [] if form == "new" and not language.dynamic else evaluator.callables(values)
        if not language.overloads and (own := [it for it in values if isinstance(it, Named) and it.callable]):
            # What a variable's type says of the function in it is no definition of that function.
            functions = [it for it in functions if it in values]
        else:
            own = []
        classes = [it for it in values if isinstance(it, Type) and (form == "new" or it.seen_as == "class")]
        classes = [it for it in classes if it.definition >= 0 and (it.role != "interface" or language.overloads)]
        constructors = [it for each in classes for it in evaluator.constructors(each)]
        functions += [it for it in constructors if language.typed or count < 0 or it.least <= count <= it.most]
        functions = [it for it in functions if it.definition >= 0]
        if language.overloads and len(functions) > 1:
            functions = evaluator.overloads.choose(functions, count, [self._value(file, it) for it in arguments])
        targets: list[_Target] = []
        # `this(...)` and `super(...)` make no new object.
        made = [it for it in classes if it.seen_as == "class" or (it.seen_as == "instance" and not language.overloads)]
        for group in (functions, made):
            places = list(dict.fromkeys((it.file, it.definition) for it in group))
            # Those of one name are one function's variants, for other platforms or as stubs.
            names = {it.facts.definitions[at].name for it, at in places}
            single = len(places) == 1 or (len(names) == 1 and not (language.overloads and group is functions))
            targets += [(it, at, single and form != "mention") for it, at in places[: 2 * MOST_LIKELY]]
        if targets := targets or [(it.file, it.definition, len(own) == 1) for it in own if it.definition >= 0]:
            return tuple(targets)
        unbound = language.exports and file.facts.expressions[callee][0] == "global"
        return self._by_name(file, callee, values, count, test) if unbound or form != "new" else ()

    def _by_name(self, file: File, callee: int, values: Values, count: int, test: bool) -> tuple[_Target | str, ...]:
        language = file.language
        operation, constant, _, operands = file.facts.expressions[callee]
        if operation == "member" and not values:
            # After `add = names.append`, only the call shows that the member is a method.
            values = self._evaluator.member(self._value(file, operands[0]), constant[0], True, language)
        known = unnamed(values)
        lacks = operation == "member" and bool(known)
        """The value's type is known, and has no such method of its own."""
        if operation == "member":
            if lacks and language.typed and not (language.blankets and any(map(_is_missing, known))):
                return ()
            tables = [by_name(language.family, "methods", it) for it in {False, test}]
        elif operation == "lookup" and not language.typed and all(isinstance(it, Foreign | Space) for it in known):
            tables = [by_name(language.family, "functions", it) for it in {False, test}]
            tables += [by_name(language.family, "methods", it) for it in {False, test} if language.dynamic]
        elif operation == "global" and language.exports:
            tables = [by_name(language.family, "functions", it) for it in {False, test}]
        else:
            return ()
        name = constant if operation == "global" else constant[0]
        found: list[_Target] = []
        for table in tables:
            if not lacks and len(self._tables.offering(table, name)) > 5 * MOST_LIKELY:
                return (*found, name)  # without loading them all
            fitting = self._tables.once(self._fitting, table, name, count, lacks)
            if len(found) + len(fitting) > MOST_LIKELY:
                return (*found, name)
            found += fitting
        return tuple(found)

    def _fitting(self, table: str, name: str, count: int, lacks: bool) -> tuple[_Target, ...]:
        found = []
        for file, at in self._tables.held(table, name):
            _, (least, most, anywhere), definition, _ = file.facts.expressions[at]
            if (count < 0 or least <= count <= most) and (anywhere or not lacks):
                found.append((file, definition, False))
        return tuple(dict.fromkeys(found))

    # Implementations

    def _implemented(self, file: File, heir: Heir) -> Iterator[_Target]:
        evaluator = self._evaluator
        types = [it for it in instances(self._value(file, heir.of)) if isinstance(it, Type)]
        parents = [(it, True) for it in types]
        if not heir.direct:
            test = _in_tests(file, heir.definition)
            parents = [parent for it in types for parent in self._tables.once(self._parents, it, test)]
        if not heir.method:
            yield from ((it.file, it.definition, certain) for it, certain in parents)
            return
        for method in evaluator.callables(self._value(file, heir.method)):
            for parent, certain in parents:
                for it in evaluator.member((parent,), method.name, True, file.language):
                    if isinstance(it, Function) and (
                        not file.language.overloads or evaluator.overloads.same(method, it)
                    ):
                        yield it.file, it.definition, certain

    def _parents(self, of: Type, test: bool) -> tuple[tuple[Type, bool], ...]:
        bases = self._evaluator.own(of, BASES)
        found = {it.table: (it, True) for it in bases if isinstance(it, Type) and it.seen_as != "embedded"}
        if of.file.language.structural and of.role != "interface":
            methods = self._methods(of)
            # An interface is listed under each of its methods, and under each interface that it embeds.
            names, tried = list(methods), set()
            for name in names:
                for table in (by_name(of.file.language.family, "interfaces", it) for it in {False, test}):
                    for file, at in self._tables.held(table, name):
                        for wanted in instances(self._value(file, at)):
                            if isinstance(wanted, Type) and wanted.table not in tried:
                                tried.add(wanted.table)
                                if self._fulfils(methods, wanted):
                                    names.append(wanted.name)
                                    found[wanted.table] = wanted, self._is_whole(wanted)
        return tuple(found.values())

    def _methods(self, of: Type) -> dict[str, Function]:
        found: dict[str, Function] = {}
        pending, seen = [of], {of.table}
        for it in pending:
            for method in self._evaluator.own(it, METHODS):
                if isinstance(method, Function):
                    found.setdefault(method.name, method)
            for base in self._evaluator.own(it, BASES):
                if isinstance(base, Type) and base.table not in seen:
                    seen.add(base.table)
                    pending.append(base)
        return found

    def _fulfils(self, methods: dict[str, Function], interface: Type) -> bool:
        wanted = self._methods(interface)
        if not wanted or not wanted.keys() <= methods.keys():
            return False
        for name, asked in wanted.items():
            own = methods[name]
            if name[0].islower() and own.file.path.rpartition("/")[0] != asked.file.path.rpartition("/")[0]:
                return False
            if own.most != asked.most or len(own.parameters) != len(asked.parameters):
                return False
            for mine, theirs in zip((own.result, *own.parameters), (asked.result, *asked.parameters), strict=True):
                expected = self._value(asked.file, theirs)
                if not alike(self._value(own.file, mine), expected) and not (interface.generics and expected):
                    return False
        return True

    def _is_whole(self, interface: Type) -> bool:
        """False if it embeds another project's interface, whose methods are not known."""
        return not any(isinstance(it, Foreign) for it in self._evaluator.lineage(interface))

    # Imports

    def _imported(self, file: File, use: Use) -> Iterator[str]:
        evaluator = self._evaluator
        operation, constant, _, _ = file.facts.expressions[use.imported]
        values = self._value(file, use.imported)
        if operation == "module" and constant[1]:
            # What is taken from a module makes that module run, wherever it is defined.
            for module in evaluator.module_of(file, use.imported):
                yield from evaluator.files_of(module) if isinstance(module, Space) else ()
        yield from _homes(values)
        for it in values:
            if isinstance(it, Space):
                taken = [
                    path for name in use.names for path in _homes(evaluator.declared((it,), name, None, file.language))
                ]
                yield from () if taken and file.language.packages else evaluator.files_of(it)
                yield from taken


def _homes(values: Values) -> list[str]:
    """The files that define these."""
    named = [it.file.path for it in values if isinstance(it, Named)]
    return named or [it.file.path for it in values if isinstance(it, Type | Function)]


def _is_missing(member: Value) -> bool:
    return isinstance(member, Foreign) and any(isinstance(it, Type) for it in member.of)


def _in_tests(file: File, definition: int) -> bool:
    return file.test or (definition >= 0 and file.facts.definitions[definition].test)
