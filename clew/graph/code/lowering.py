"""The second pass over a file: turns its outline into expressions that are the same in every language.

A local variable is replaced by what it holds, so only the names of modules and types are left for the resolver.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any

from tree_sitter import Node

from clew.graph.code.facts import (
    BASES,
    CALLED,
    HIDDEN,
    METHODS,
    RESULT,
    UNDERLYING,
    UNKNOWN,
    WHOLE,
    WILDCARDS,
    Call,
    Expression,
    Heir,
    Use,
    by_name,
)
from clew.graph.code.languages.language import Import
from clew.graph.code.scopes import TYPES, Binding, Outline, Scope, children, part
from clew.graph.code.syntax import Mark, Parts
from clew.ingest.languages import is_test

DEEPEST = 60
TALLEST = 48
"""Of an expression, which stays within what the resolver follows."""
MOST_CHOICES = 6
"""Of the values that one name may have."""
MOST_OPERANDS = 16
ANY_NUMBER = 999
_NO_TYPES = ("var", "auto", "Final", "ClassVar", "TypeAlias")
_INHERITS = {"type", "inner"}


class Lowering:
    def __init__(self, outline: Outline) -> None:
        self._outline, self._language, self._facts = outline, outline.language, outline.facts
        self._text = outline.text
        self._places: dict[Expression, int] = {}
        self._heights = {UNKNOWN: 0}
        self._done: dict[object, int] = {}
        self._depth = 0
        self._pending = [it for it in outline.scopes if it.role in ("module", "extension")]
        """Scopes whose tables are wanted. Most object literals' are not."""
        self._inheriting: Scope | None = None
        """The type whose bases are being read, which cannot be among what it inherits."""
        self._free: dict[str, None] = {}
        self._in_tests = is_test(outline.path)
        self._types = {it.name for it in outline.scopes if it.role in ("class", "named")}
        exported = (not it.hidden for bound in outline.top.members.values() for it in bound)
        self._plain = self._language.name == "javascript" and not outline.imports and not any(exported)
        """A script that is no module shares its names with those that are loaded beside it."""

    def run(self) -> None:
        for found, source in self._outline.calls:
            self._site(found, source)
        for scope in self._outline.scopes:
            if scope.definition >= 0:
                self._list(scope)
        while self._pending:
            self._fill(self._pending.pop())
        self._uses()

    # What the file holds

    def _site(self, found: Mark, source: int) -> None:
        callee, parts = self._callee(found), found.parts
        if callee == UNKNOWN or ("bare" in parts and self._facts.expressions[callee][0] != "lookup"):
            return
        named = part(parts, "name") or parts["callee"][0]
        named = part(self._outline.role(named)[1], "name") or named
        given, arguments = self._arguments(found)
        typed = tuple(map(self._value, arguments)) if self._language.overloads else ()
        self._facts.calls.append(Call(callee, given, typed, named.start_point[0] + 1, source, found.role))

    def _list(self, scope: Scope) -> None:
        """Lets a definition be found by its name alone, and by what it implements."""
        language, around, facts = self._language, scope.parent or scope, self._facts
        kind, test = facts.definitions[scope.definition].kind, self._in_tests or scope.test
        if kind in ("class", "interface", "type") and scope.role != "alias":
            facts.heirs.append(Heir(scope.definition, self._scope(scope), UNKNOWN, False))
            if language.structural and kind == "interface":
                wanted = [*scope.members, *(self._outline.words(it.node)[-1] for it in scope.marks)]
                for name in wanted:
                    self._put(by_name(language.family, "interfaces", test), name, [self._scope(scope)])
        anywhere = "anywhere" in scope.parts or (language.blankets and around.role == "interface")
        fit = self._add("fit", (*self._arity(scope), anywhere), definition=scope.definition)
        if (kind == "method" or anywhere) and not (scope.local and test) and not scope.getter:
            self._put(by_name(language.family, "methods", test), scope.name, [fit])
        shared = self._plain and around is self._outline.top
        if shared or (kind == "function" and not (language.typed or scope.local or "private" in scope.parts)):
            self._put(by_name(language.family, "functions", test), scope.name, [fit])
        if kind != "method":
            return
        if around.role == "shape":
            of = UNKNOWN if scope.local and test else self._expected(around.node)
        elif "owner" in around.parts:
            of = self._either(self._bases(around))
            if of and around.name not in self._types and scope is around.last:
                # A trait is implemented for a type that this file does not define. The last method stands for it.
                facts.heirs.append(Heir(scope.definition, of, UNKNOWN, True))
        else:
            of = self._scope(around)
        if of:
            direct = around.role == "shape" or "owner" in around.parts
            facts.heirs.append(Heir(scope.definition, of, self._scope(scope), direct))

    def _fill(self, scope: Scope) -> None:
        if scope.role == "function":
            results = [self._returned(it) for it in scope.returns[-MOST_OPERANDS:] if it.type != "none"]
            if self._language.assignment_declares and len(results) > 1:
                # No compiler holds the others to the type of the one that is known.
                results = [self._add("all", None, *results)]
            self._put(scope.table, RESULT, results)
            return
        entries: dict[str, list[int]] = {}
        for name, bindings in scope.members.items():
            for hidden in {it.hidden for it in bindings}:
                chosen = _strongest([it for it in bindings if it.hidden == hidden])
                entries[HIDDEN * hidden + name] = [self._entry(it, scope) for it in chosen]
        if scope.role in TYPES:
            entries[BASES] = self._bases(scope)
            entries[UNDERLYING] = [self._type(it) for it in scope.parts.get("underlying", ())]
            methods = [it.scope for bound in scope.members.values() for it in bound if it.scope.role == "function"]
            methods = [it for it in methods if it.parent is scope and it.definition >= 0]
            if self._language.structural:
                entries[METHODS] = [self._scope(it) for it in methods]
                for found in scope.marks:
                    entries.setdefault(self._outline.words(found.node)[-1], [self._type(found.node)])
            elif scope.role == "interface" and self._language.overloads:
                abstract = [it for it in methods if not it.node.child_by_field_name("body")]
                entries[CALLED] = [self._scope(it) for it in abstract if len(abstract) == 1]
            elif any(self._text(it.node).endswith("NamedTuple") for it in scope.marks):
                fields = [name for name, bound in scope.members.items() if bound[0].type]
                entries |= {str(at): entries[name] for at, name in enumerate(fields)}
        else:
            handed_on = [it for it in scope.wildcards if not self._language.packages or it.detail.exported]
            entries[WILDCARDS] = [self._binding(it) for it in handed_on]
        for name, held in entries.items():
            if scope.role == "extension":
                held = [self._add("extension", None, self._scope(scope), it) for it in held if it]
            self._put(scope.table, name, held or [UNKNOWN] * (name in scope.members), keep=name in scope.members)

    def _returned(self, node: Node) -> int:
        """A method that returns its object returns an heir's too."""
        value = self._value(node)
        if self._language.selves.get(self._text(node)) == "instance":
            return self._of("variable", value, "Self")
        return value

    def _entry(self, binding: Binding, scope: Scope) -> int:
        value = self._binding(binding)
        if binding.role == "value" and (binding.definition >= 0 or (scope.role == "module" and binding.detail)):
            return self._add("named", None, value, definition=binding.definition)
        return value

    def _put(self, table: str, name: str, held: Iterable[int], keep: bool = False) -> None:
        if kept := [it for it in dict.fromkeys(held) if it or keep]:
            self._facts.tables.setdefault(table, {}).setdefault(name, []).extend(kept)

    def _bases(self, scope: Scope) -> list[int]:
        before, self._inheriting = self._inheriting, scope
        bases = [self._type(it) for it in scope.parts.get("type", ())]
        if "inner" in scope.parts and scope.parent and scope.parent.role in TYPES:
            bases.append(self._scope(scope.parent))
        for _, node, parts in scope.marks[: MOST_OPERANDS * 4]:
            base = self._type(node)
            if "arguments" in parts:
                base = self._add("apply", None, base, *map(self._type, children(parts["arguments"][0])))
            bases.append(self._add("embedded", None, base) if "embedded" in parts else base)
        self._inheriting = before
        return bases

    def _uses(self) -> None:
        outline = self._outline
        taken: dict[str, dict[str, None]] = {it.detail.alias: {} for it in outline.imports}
        for role, _, parts in outline.values.values():
            if role == "member" and "of" in parts and (of := self._text(parts["of"][0])) in taken:
                taken[of][self._text(parts["name"][0])] = None
        for binding in outline.imports:
            imported: Import = binding.detail
            names = self._free if imported.alias == "*" and not imported.exported else taken[imported.alias]
            self._facts.uses.append(Use(imported.node.start_point[0] + 1, self._binding(binding), tuple(names)))
        while self._pending:
            self._fill(self._pending.pop())

    # Expressions

    def _add(self, operation: str, constant: Any = None, *operands: int, definition: int = -1) -> int:
        expression = operation, constant, definition, operands
        if (place := self._places.get(expression)) is None:
            height = max((self._heights[it] for it in operands), default=0)
            if height >= TALLEST and definition < 0:
                return UNKNOWN
            place = self._places[expression] = len(self._facts.expressions)
            self._heights[place] = height + 1
            self._facts.expressions.append(expression)
        return place

    def _of(self, operation: str, operand: int, constant: Any = None) -> int:
        return self._add(operation, constant, operand) if operand else UNKNOWN

    def _either(self, choices: Iterable[int], operation: str = "either") -> int:
        known = [it for it in dict.fromkeys(choices) if it]
        return self._add(operation, None, *known) if len(known) > 1 else known[0] if known else UNKNOWN

    def _builtin(self, name: str, *arguments: int) -> int:
        return self._add("apply", None, self._add("foreign", name), *arguments[:MOST_OPERANDS])

    def _type(self, node: Node) -> int:
        """A value of the type that the node names."""
        return self._of("instance", self._value(node, typed=True))

    def _value(self, node: Node, typed: bool = False, called: bool | None = False) -> int:
        role, parts = self._outline.role(node)
        if role == "word":
            return self._name(self._text(node), self._outline.scope_at(node.start_byte), node.start_byte, called, typed)
        key = node.id, typed, called
        if key not in self._done:
            if not role or self._depth > DEEPEST:
                return UNKNOWN
            self._depth += 1
            self._done[key] = self._compound(role, node, parts, typed, called)
            self._depth -= 1
        return self._done[key]

    def _compound(self, role: str, node: Node, parts: Parts, typed: bool, called: bool | None) -> int:
        outline = self._outline
        role, _, name = role.partition(".")
        match role:
            case "member" if typed and self._language.selves.get(self._text(parts["name"][0])) == "type":
                return self._self("type", outline.scope_at(node.start_byte))
            case "member" if self._language.exports and self._text(parts["name"][0]) == "prototype":
                return self._value(parts["of"][0])
            case "member":
                of = self._value(parts["of"][0], typed) if "of" in parts else UNKNOWN
                return self._add("member", (self._last_word(parts["name"][0]), None if typed else called), of)
            case "call" | "new":
                found = outline.values[node.id]
                if "bare" in parts:
                    return self._name(self._text(node), outline.scope_at(node.start_byte), node.start_byte, False)
                given, arguments = self._arguments(found)
                callee = self._callee(found)
                if role == "new" and "type" in parts:
                    callee = self._add("apply", None, callee, *map(self._type, children(parts["type"][0])))
                elif (told := node.child_by_field_name("type_arguments")) and not self._language.overloads:
                    # What another project's function is told of our types, it may give back.
                    arguments += children(told)[:1]
                return self._add(role, given, callee, *map(self._value, arguments)) if callee else UNKNOWN
            case "path":
                return self._path(outline.words(node), outline.scope_at(node.start_byte), node.start_byte, called)
            case "quoted" if typed:
                return self._spelled(re.findall(r"[\w.]+|[][,|]", self._text(node))[::-1], node.start_byte)
            case "literal" | "quoted":
                return self._add("foreign", name)
            case "function" | "class" | "shape" | "named":
                return self._scope(outline.opened[node.id]) if node.id in outline.opened else UNKNOWN
            case "mention":
                return self._add("foreign", "lambda")
            case "cast":
                return self._type(parts["type"][0])
            case "require":
                module = self._add("module", (self._text(parts["name"][0]).strip("'\""), ""))
                return self._either([module, self._add("lookup", (WHOLE, None), UNKNOWN, module)])
            case "super":
                return self._self("super", outline.scope_at(node.start_byte))
            case "index" | "apply":
                of = self._value(parts["of"][0], typed or role == "apply", called)
                generic = self._text(parts["of"][0]).rpartition(".")[2]
                if role == "apply" or typed or generic in ("Union", "Optional"):
                    listed = children(parts["arguments"][0]) if "arguments" in parts else children(node)[1:]
                    listed = [it for it in listed[:MOST_OPERANDS] if it.type != "lifetime"]
                    if generic == "ReturnType" and listed:
                        return self._of("call", self._value(listed[0]), -1)
                    return self._add("apply", None, of, *map(self._type, listed))
                return self._of("index", of)
        within = (parts.get("value") or children(node))[:MOST_OPERANDS]
        match role:
            case "through":
                inner = outline.inner(node)
                return self._value(inner, typed, called) if inner != node else UNKNOWN
            case "either" | "arithmetic":
                return self._either((self._value(it, typed) for it in within), role)
            case "await" if within:
                return self._of("await", self._value(within[0]))
            case "list" if "type" in parts:
                return self._builtin(name or "list", *map(self._type, parts["type"]))
            case "list":
                return self._builtin(name or "list", *map(self._type if typed else self._value, within[:1]))
            case "tuple":
                items = []
                for item in within:
                    # Go's `(a, b T)` is two results.
                    repeats = len(item.children_by_field_name("name")) if typed else 1
                    items += [self._type(item) if typed else self._value(item)] * max(repeats, 1)
                return items[0] if len(items) == 1 and self._language.structural else self._builtin("tuple", *items)
        return UNKNOWN

    def _spelled(self, tokens: list[str], byte: int) -> int:
        """A type that is written in a string. Its tokens are taken from the end of the list."""
        choices: list[int] = []
        while tokens and tokens[-1] not in ",]":
            token = tokens.pop()
            if token == "[":
                arguments = [self._spelled(tokens, byte)]
                while tokens and tokens.pop() == ",":
                    arguments.append(self._spelled(tokens, byte))
                choices[-1:] = [self._add("apply", None, it, *arguments) for it in choices[-1:]]
            elif token not in ("|", "None"):
                words = ["Self"] if token.endswith(".Self") else token.split(".")
                choices.append(self._path(words, self._outline.scope_at(byte), byte))
        return self._of("instance", self._either(choices))

    def _last_word(self, node: Node) -> str:
        name = self._text(node)
        return name if name.rstrip("?!").isidentifier() else self._outline.words(node)[-1]

    def _callee(self, found: Mark) -> int:
        parts = found.parts
        if "callee" in parts:
            callee = parts["callee"][0]
            return self._value(callee, called=found.role != "new")
        named = parts["name"][0]
        name, scope = self._last_word(named), self._outline.scope_at(named.start_byte)
        if "of" not in parts:
            return self._name(name, scope, named.start_byte, True)
        return self._add("member", (name, True), self._value(parts["of"][0]))

    def _arguments(self, found: Mark) -> tuple[int, list[Node]]:
        if "arguments" not in found.parts:
            return (0 if "name" in found.parts and found.role != "mention" else -1), []
        listed = found.parts["arguments"][0]
        if self._outline.role(listed)[0]:
            return 1, [listed]
        arguments = children(listed)
        spread = any(self._outline.role(it)[0] == "spread" for it in arguments)
        return -1 if spread else len(arguments), arguments[:MOST_OPERANDS]

    # Names

    def _path(self, words: list[str], scope: Scope, byte: int, called: bool | None = False) -> int:
        table = (scope.around("module") or scope).table
        anchored = 0
        while anchored < len(words) and (found := self._language.anchor(words[anchored], table, self._outline.path)):
            table, anchored = found, anchored + 1
        if anchored:
            value = self._add("space", (table,))
        else:
            value = self._name(words[0], scope, byte, called if len(words) == 1 else False) if words[0] else UNKNOWN
        for position, word in enumerate(words[anchored or 1 :], (anchored or 1) + 1):
            last = position == len(words) and not self._language.methods_apart
            value = self._add("member", (word, called or None if last else None), value)
        return value

    def _name(self, name: str, start: Scope, byte: int, called: bool | None, typed: bool = False) -> int:
        language = self._language
        if language.selves.get(name) == "type":
            return self._self("type", start)
        places: list[int] = []
        """Those on the way out that may hold the name, which only the resolver can tell."""
        scope: Scope | None = start
        value, crossed = None, False
        while scope:
            if bound := scope.names.get(name):
                skipped = called and language.methods_apart and language.implicit_self and scope.role != "module"
                if not skipped and (value := self._choose(name, bound, scope, byte, crossed)) is not None:
                    break
            if scope.role == "function":
                crossed = True
            elif scope.role == "module" or scope.wildcards:
                places += self._open_places(scope)
            elif scope.role in TYPES and name not in language.selves:
                # C#'s `Color Color { get; }` is not of its own type.
                namesake = typed and any(
                    it.role == "value" or it.scope.role == "function" for it in scope.members.get(name, ())
                )
                if language.implicit_self and scope is not self._inheriting and not namesake:
                    if scope.marks or name in scope.members or language.reopens or scope.parts.keys() & _INHERITS:
                        places.append(self._of("instance", self._scope(scope)))
                elif scope is start and scope.role == "class" and language.assignment_declares:
                    earlier = [it for it in scope.members.get(name, ()) if it.role == "scope"]
                    if earlier and earlier[0].scope.end <= byte:
                        return self._add("held", (scope.table, name))
            scope = scope.parent
        if value is None:
            if name in language.selves:
                return self._self(language.selves[name], start)
            if name in ("undefined", "nil", "_"):
                return UNKNOWN
            self._free[name] = None
            # Where the scopes are read only roughly, such a name is more likely a variable than a builtin.
            vague = language.dynamic and not language.typed and not name[:1].isupper()
            value = UNKNOWN if vague else self._add("global", name)
        return self._add("lookup", (name, called), value, *places) if places else value

    def _open_places(self, scope: Scope) -> list[int]:
        language = self._language
        if language.exports:
            return []
        shared = language.packages and scope.role == "module"
        places = [self._add("space", (scope.table,))] if shared else []
        return places + [it for it in map(self._binding, reversed(scope.wildcards[: 4 * MOST_OPERANDS])) if it]

    def _choose(self, name: str, bound: list[Binding], scope: Scope, byte: int, crossed: bool) -> int | None:
        """What a name holds at a byte. None if it is not bound yet."""
        language = self._language
        # A module's own statements see the latest of several assignments, and its functions any.
        latest = language.assignment_declares and not crossed and len(bound) > 1 and 0 <= bound[0].start <= byte
        members = [it for it in bound[:MOST_CHOICES] if it.role != "import"] if scope.role == "module" else []
        if members and not latest:
            return self._add("held", (scope.table, HIDDEN * members[0].hidden + name))
        if len(bound) == 1 and bound[0].start <= byte:
            return self._binding(bound[0])
        if bound[0].start < 0 and bound[-1].start < 0:
            return self._either(map(self._binding, bound[:MOST_OPERANDS]))
        end = len(bound) if crossed and language.dynamic else bisect_right(bound, byte, key=lambda it: it.start)
        if not end:
            return None
        if not language.assignment_declares:
            return self._binding(bound[end - 1])
        reaching, declared = [], self._binding(bound[0]) if bound[0].type else UNKNOWN
        for binding in reversed(bound[max(end - MOST_CHOICES, 0) : end]):
            reaching.append(self._binding(binding))
            statement = binding.detail.parent if binding.role == "value" and binding.detail else None
            if statement and (block := statement.parent) and block.end_byte >= byte and not crossed:
                return self._either([self._either(reaching), declared], "first")
        return self._either([declared, self._either(reaching)], "first")

    def _self(self, sort: str, start: Scope) -> int:
        for scope in start.outwards():
            if scope.role == "shape" and (sort == "type" or scope is start):
                continue
            if scope.role in TYPES:
                value = self._scope(scope)
                if sort == "class":
                    return value
                if scope.role == "shape":
                    return self._either([self._expected(scope.node), value], "first")
                value = self._of("instance", value)
                return value if sort == "instance" else self._of("variable" if sort == "type" else sort, value, "Self")
            if "detached" in scope.parts and not (scope.parent and scope.parent.role in TYPES):
                maker = scope.parent and scope.parent.binding(scope.name)
                return self._of("instance", self._scope(maker.added)) if maker and maker.added else UNKNOWN
        return UNKNOWN

    def _binding(self, binding: Binding) -> int:
        if binding not in self._done:
            if self._depth > DEEPEST:
                return UNKNOWN
            self._done[binding] = UNKNOWN
            self._depth += 1
            added = self._scope(binding.added) if binding.added else UNKNOWN
            self._done[binding] = self._either([self._bound(binding), added])
            self._depth -= 1
        return self._done[binding]

    def _bound(self, binding: Binding) -> int:
        if binding.role == "scope":
            return self._scope(binding.scope)
        if binding.role == "import":
            return self._import(binding.detail, binding.scope)
        if binding.role == "generic":
            return self._add("variable", binding.detail, self._either(map(self._type, binding.later)))
        steps = binding.steps
        if binding.type and self._text(binding.type).rpartition(".")[2] not in _NO_TYPES:
            value = self._type(binding.type)
            steps = tuple(it for it in steps if it[0] != "each")
        elif binding.role == "parameter":
            value = self._of("parameter", self._expected(binding.scope.node), binding.detail)
        else:
            value = self._value(binding.value, called=None) if binding.value else UNKNOWN
            if binding.value and steps[:1] == (("item", 0),) and self._language.structural:
                # Go's `v, ok := m[k]` has one value for two names.
                role = self._outline.role(self._outline.inner(binding.value))[0]
                steps = steps if role in ("call", "tuple") else steps[1:]
        for operation, constant in steps:
            if operation == "rest":
                value = value if self._language.exports else self._builtin("array", value)
            elif operation == "member":
                value = self._add(operation, constant, value)
            else:
                value = UNKNOWN if operation == "nothing" else self._of(operation, value, constant)
        if binding.later and not binding.type:
            return self._either([value, *map(self._value, binding.later[:MOST_CHOICES])])
        return value

    def _import(self, imported: Import, scope: Scope) -> int:
        names = list(imported.names)
        if not (imported.module or names):
            return UNKNOWN
        if not imported.module:
            bound = any(it.detail != imported for around in scope.outwards() for it in around.names.get(names[0], ()))
            if bound or self._language.anchor(names[0], scope.table, self._outline.path):
                return self._path(names, scope, imported.node.start_byte)
            # Looking through other wildcards for where a path starts would go round in circles.
            imported = imported._replace(module=names.pop(0))
        value = self._add("module", (imported.module, names.pop(0) if names else ""))
        for name in names:
            value = self._add("member", (name, None), value)
        return value

    # Functions and types

    def _scope(self, scope: Scope) -> int:
        if scope not in self._done:
            self._done[scope] = UNKNOWN
            self._done[scope] = self._defined(scope)
        return self._done[scope]

    def _defined(self, scope: Scope) -> int:
        parts, generics = scope.parts, tuple(scope.generics)
        if scope.role == "module":
            return self._add("space", (scope.table,))
        if scope.role == "extension":
            around = scope if "owner" in scope.parts else scope.parent or scope
            return self._path(scope.extended, around, scope.node.start_byte)
        if scope.role == "alias":
            return self._add("alias", generics, self._type(parts["type"][0]), definition=scope.definition)
        if scope.role != "function":
            self._pending.append(scope)
            return self._add("class", (scope.table, scope.name, scope.role, generics), definition=scope.definition)
        result = self._type(parts["result"][0]) if "result" in parts else UNKNOWN
        if "result" not in parts and (self._language.dynamic or scope.definition < 0):
            self._pending.append(scope)
            result = self._add("held", (scope.table, RESULT))
        types = [self._type(it.parts["type"][0]) if "type" in it.parts else UNKNOWN for it in scope.marks]
        constant = *self._arity(scope), scope.name, scope.getter
        return self._add("function", constant, result, *types[:MOST_OPERANDS], definition=scope.definition)

    def _arity(self, function: Scope) -> tuple[int, int]:
        if function.role != "function":
            return 0, ANY_NUMBER
        listed = [it.parts for it in function.marks]
        needed = sum("optional" not in it and "rest" not in it for it in listed)
        least = 0 if self._language.lenient else max(needed - ("anywhere" in function.parts), 0)
        unlisted = (
            self._language.name == "javascript"
            and self._outline.source.find(b"arguments", *function.node.byte_range) >= 0
        )
        return least, ANY_NUMBER if unlisted or any("rest" in it for it in listed) else len(listed)

    def _expected(self, node: Node) -> int:
        """The type that its place asks of a lambda or an object literal."""
        reason, detail = self._outline.expected.get(node.id, ("", None))
        if not reason or self._depth > DEEPEST:
            return UNKNOWN
        self._depth += 1
        if reason == "type":
            value = self._type(detail)
        elif reason == "member":
            value = self._of("member", self._expected(detail[0].node), (detail[1], None))
        elif reason == "argument":
            value = self._of("argument", self._callee(detail[0]), (detail[1], self._arguments(detail[0])[0]))
        elif "result" in detail.parts:
            value = self._type(detail.parts["result"][0])
        else:
            value = self._of("call", self._expected(detail.node), -1)
        self._depth -= 1
        return value


def _strongest(bindings: list[Binding]) -> list[Binding]:
    """Of those for one name in a table: what is defined or declared, rather than what is assigned."""
    defined = [it for it in bindings if it.role != "value"]
    declared = [it for it in bindings if it.role == "value" and it.type][:1]
    if any(it.role == "scope" and it.scope.role not in ("alias", "interface") for it in defined):
        return defined[: 8 * MOST_OPERANDS] + declared
    return defined + (declared or [it for it in bindings if it.role == "value"][:MOST_CHOICES])
