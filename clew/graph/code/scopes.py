"""The first pass over a file: its definitions, its scopes, and the nodes that each name is bound to."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tree_sitter import Node

from clew.graph.code import describing
from clew.graph.code.facts import CALLED, CONSTRUCTORS, WHOLE, Definition, Facts, extensions_of, own_table
from clew.graph.code.languages.language import Import, Language
from clew.graph.code.syntax import SCOPES, Mark, Parts, mark
from clew.ingest.code.trees import last_row

NAME_BYTES = 200
DEEPEST_PATTERN = 8
TYPES = ("class", "interface", "named", "shape", "extension")
"""The scopes whose names are members."""
_KINDS = {"class": "class", "interface": "interface", "named": "type", "alias": "type"}
_BRACKETS = re.compile(r"<[^<>]*>|\[[^][]*\]|@\w+\s+")
_TAKEN = {"each": "each", "indexed": "index", "entered": "entered", "rest": "rest", "array": "rest"}

Steps = tuple[tuple[str, Any], ...]
"""Operations, each with its constant, that lead from a value to a part of it."""


@dataclass(slots=True, eq=False)
class Scope:
    role: str
    node: Node
    parts: Parts
    parent: "Scope | None"
    end: int
    table: str = ""
    trail: str = ""
    """What the names of its definitions start with."""
    name: str = ""
    definition: int = -1
    source: int = -1
    """The innermost definition that it is or stands in."""
    local: bool = False
    test: bool = False
    getter: bool = False
    names: dict[str, list["Binding"]] = field(default_factory=dict)
    members: dict[str, list["Binding"]] = field(default_factory=dict)
    """What goes into its table."""
    wildcards: list["Binding"] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    """A type's bases, or a function's parameters."""
    returns: list[Node] = field(default_factory=list)
    generics: list[str] = field(default_factory=list)
    extended: list[str] = field(default_factory=list)
    """The path of the type that an extension is for."""
    last: "Scope | None" = None
    """The latest definition in it."""

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def around(self, *roles: str) -> "Scope | None":
        return next((it for it in self.outwards() if it.role in roles), None)

    def binding(self, name: str) -> "Binding | None":
        return next((it.names[name][-1] for it in self.outwards() if name in it.names), None)


@dataclass(slots=True, eq=False)
class Binding:
    role: str
    """`value`, `parameter`, `generic`, `import`, or `scope` for a function, type or module."""
    scope: Scope
    start: int = -1
    """The byte from which it is seen."""
    type: Node | None = None
    value: Node | None = None
    steps: Steps = ()
    detail: Any = None
    """A parameter's position, a generic's name, or an `Import`."""
    definition: int = -1
    hidden: bool = False
    later: list[Node] = field(default_factory=list)
    """What else is assigned to it."""
    added: Scope | None = None
    """Holds what is assigned to its members, or to those of its prototype."""


def part(parts: Parts, name: str) -> Node | None:
    return parts[name][0] if name in parts else None


def _steps(parts: Parts) -> Steps:
    return tuple((operation, None) for flag, operation in _TAKEN.items() if flag in parts)


def children(node: Node) -> list[Node]:
    return [it for it in node.named_children if not it.is_extra]


class Outline:
    def __init__(self, language: Language, path: str, source: bytes, facts: Facts) -> None:
        self.language, self.path, self.source, self.facts = language, path, source, facts
        root, statements, self.values, self._by_type, facts.damaged = mark(language, source)
        facts.about = describing.docstring(root) if language.name == "python" else describing.opening_comment(root)
        table = language.module(path, root, facts) if language.module else f"{language.family}:"
        self.top = Scope("module", root, {}, None, len(source) + 1, table)
        self.scopes = [self.top]
        self.opened: dict[int, Scope] = {}
        """The scope of a function or type, by its node's id."""
        self.calls: list[tuple[Mark, int]] = []
        """Each with the definition that it stands in."""
        self.imports: list[Binding] = []
        self.expected: dict[int, tuple[str, Any]] = {}
        """What says which type a lambda or object literal has: a `type`, a `member`, an `argument` or a `result`."""
        self._lines = source.split(b"\n")
        self._described = -1, -1
        """The last two rows on which definitions began. No comment reaches past the earlier."""
        self._scope = self.top
        self._starts, self._current = [0], [self.top]
        self._lent: dict[int, tuple[Node, Node, Scope | None]] = {}
        """For a function or class that takes the name it is bound to: that name, the statement and the scope."""
        self._claimed: set[int] = set()
        self._public_until = 0
        self._constant = 0, -1
        """Where the latest constant ends, and its definition."""
        self._tables: Counter[str] = Counter()
        self._assigned: list[tuple[Scope, list[str], Node]] = []
        readers: dict[str, Callable[[Mark], None]] = {
            **dict.fromkeys(SCOPES, self._open),
            **dict.fromkeys(("call", "new", "mention"), self._call),
            "import": self._import,
            "require": self._require,
            "export": self._export,
            "public": self._public,
            "bind": self._bind,
            "field": self._field,
            "assign": self._assign,
            "parameter": self._parameter,
            "generic": self._generic,
            "base": self._base,
            "return": self._return,
            "tokens": self._tokens,
        }
        for statement in statements:
            self._leave(statement.node.start_byte)
            readers[statement.role](statement)
        self._leave(len(source))
        for scope, (name, *members), value in self._assigned:
            if (binding := scope.binding(name)) and members:
                self._add_to(binding, members, value)
            elif binding:
                binding.later.append(value)

    def scope_at(self, byte: int) -> Scope:
        return self._current[bisect_right(self._starts, byte) - 1]

    def text(self, node: Node) -> str:
        start = node.start_byte
        return self.source[start : min(node.end_byte, start + NAME_BYTES)].decode(errors="ignore")

    def words(self, node: Node) -> list[str]:
        """`a`, `B` and `c` in `a::B<T>::c`. The first is empty if the path starts at the root."""
        said, found = self.text(node), 1
        while found:
            said, found = _BRACKETS.subn("", said)
        said = re.sub(r"^(?:[&*\s]|mut\b|dyn\b|'\w+ )+", "", said)
        return [it.strip("?'\" \t\r\n") for it in re.split(r"(?:::|[.\\])+", said)]

    def role(self, node: Node) -> tuple[str, Parts]:
        found = self.values.get(node.id)
        return (found.role, found.parts) if found else (self._by_type.get(node.type, ""), {})

    def inner(self, node: Node) -> Node:
        """Without brackets and the like around it."""
        for _ in range(DEEPEST_PATTERN):
            role, parts = self.role(node)
            lone = role == "tuple" and self.language.structural and node.named_child_count == 1
            if not ((role == "through" or lone) and (within := parts.get("value") or children(node))):
                break
            node = node.child_by_field_name("declarator") or within[0]
        return node

    def _leave(self, byte: int) -> None:
        while self._scope.end <= byte and self._scope.parent:
            self._starts.append(self._scope.end)
            self._scope = self._scope.parent
            self._current.append(self._scope)

    def _enter(self, role: str, node: Node, parts: Parts, name: str = "") -> Scope:
        around = self._scope
        end = around.end if role == "module" and "rest" in parts else min(node.end_byte, around.end)
        scope = Scope(role, node, parts, around, end, around.table, around.trail, name, source=around.source)
        scope.local, scope.test = around.local or around.role == "function", around.test
        if name and role != "module":
            scope.trail = f"{around.trail}{name}."[-4 * NAME_BYTES :]
        if role == "extension":
            scope.table = extensions_of(self.language.family, name)
        elif role == "module" or (self.language.reopens and name and role in _KINDS and not scope.local):
            scope.table = around.table + (self.language.separator or ".") * (around.table[-1] != ":") + name
        elif role not in ("scope", "narrow"):
            self._tables[scope.trail] += 1
            scope.table = own_table(self.path, f"{scope.trail}{self._tables[scope.trail]}")
        self._starts.append(node.start_byte)
        self._current.append(scope)
        self.scopes.append(scope)
        self._scope = scope
        return scope

    def _open(self, found: Mark) -> None:
        role, node, parts = found
        if role == "scope":
            self._enter(role, node, parts)
        elif role == "narrow":
            scope = self._enter(role, node, parts)
            narrowed = [Binding("value", scope, type=it) for it in parts["type"]]
            scope.names[self.text(parts["name"][0])] = narrowed
        elif role == "module":
            self._open_module(node, parts)
        elif role == "extension":
            words = self.words(parts["owner"][0])
            scope = self._enter(role, node, parts, " ".join(words[-1].split()))
            scope.extended, scope.test = words, scope.test or self._is_test(node, node)
        elif "declared" in parts and (self._scope.local or self._scope.role == "function"):
            return  # `Lock lock(mutex);` looks like a function's declaration
        elif role == "shape" and self._scope.role in _KINDS and self._is_body(node):
            self.opened[node.id] = self._scope
        else:
            self._open_definition(role, node, parts)

    def _is_body(self, shape: Node) -> bool:
        return shape == self._scope.node.child_by_field_name("type")

    def _open_module(self, node: Node, parts: Parts) -> None:
        language = self.language
        if "rest" in parts and self._scope.parent and "rest" in self._scope.parts:
            self._scope = self.top
        words = self.words(parts["name"][0])
        for name in words if language.reopens or not language.packages else [".".join(words)]:
            around, scope = self._scope, self._enter("module", node, parts, name)
            if language.reopens or not language.packages:
                self._declare(around, name, Binding("scope", scope))
            if not language.packages:
                scope.trail = f"{around.trail}{name}."
                scope.test |= self._is_test(node, parts["name"][0])

    def _open_definition(self, role: str, node: Node, parts: Parts) -> None:
        language = self.language
        if role == "alias" and self._only_repeats(parts):
            return
        if role in _KINDS and self._scope.role == "alias":
            self._scope = self._scope.parent or self.top
        named, whole, home = self._lent.get(node.id) or (part(parts, "name"), node, self._scope)
        if named and named.id in self._claimed:
            named = None
        words = [self.text(named).strip("'\"")] if named else [""]
        if named and self.role(named)[0] in ("path", "member"):
            words = [it for it in self.words(named) if it != "prototype"] or [""]
        name = words[-1]
        if "owner" in parts or (len(words) > 1 and role == "function"):
            words = self.words(parts["owner"][0]) if "owner" in parts else words[:-1]
            home = self._enter("extension", node, {}, words[-1])
            home.extended = words
        elif role == "class" and "type" in parts:
            named, home = parts["type"][0], None
            name = f"new {self.words(named)[-1]}"
        elif "inner" in parts:
            home = None
        elif language.reopens:
            for word in filter(None, words[:-1]):
                home = self._enter("module", node, {}, word)
        around, scope = self._scope, self._enter(role, node, parts, name)
        self.opened[node.id] = scope
        if "callable" in parts:
            self._declare(around, CALLED, Binding("scope", scope))
        if not named or not name or role == "shape":
            return
        kind = _KINDS.get(role) or ("method" if around.role in TYPES else "function")
        if kind == "method" and ("constructor" in parts or name == (language.constructor or around.name)):
            kind = "constructor" if "constructor" in parts or language.constructor or language.overloads else kind
        self._define(scope, kind, named, whole)
        if home and not (kind == "constructor" and not language.constructor):
            hidden = "private" in parts and not self.path.endswith((".h", ".hpp", ".hh"))
            self._declare(home, name, Binding("scope", scope, hidden=hidden))
        if kind == "constructor":
            self._declare(around, CONSTRUCTORS, Binding("scope", scope))
        elif kind == "method" and name == "__call__":
            self._declare(around, CALLED, Binding("scope", scope))

    def _only_repeats(self, alias: Parts) -> bool:
        """As C's `typedef struct a a` does."""
        target = alias["type"][0]
        tag = target.child_by_field_name("name") if target.type.endswith("_specifier") else None
        return tag is not None and self.text(tag) == self.text(alias["name"][0])

    def _define(self, scope: Scope, kind: str, named: Node, whole: Node) -> None:
        definitions, around = self.facts.definitions, scope.parent or self.top
        definition, head = self._describe(scope, scope.trail[:-1], kind, named, whole)
        scope.getter = bool(self.language.getter and kind == "method" and self.language.getter.search(head))
        scope.test, before = definition.test, around.last
        repeated = before and before.role == scope.role == "function" and before.name == scope.name
        if before and repeated and not self.language.overloads:
            # Signatures and their implementation, or a getter and its setter.
            earlier = definitions[before.definition]
            joined = definition._replace(first=earlier.first, about=earlier.about or definition.about)
            definitions[before.definition], scope.definition = joined, before.definition
        else:
            scope.definition = len(definitions)
            definitions.append(definition)
        scope.source, around.last = scope.definition, scope

    def _describe(self, scope: Scope, name: str, kind: str, named: Node, whole: Node) -> tuple[Definition, str]:
        """The definition, and the text that leads up to its name."""
        while (wrapper := whole.parent) and self.role(wrapper)[0] == "wrapper" and self._is_alone(whole, wrapper):
            whole = wrapper
        first, head = self._head(whole, named)
        body = None if kind == "constant" else scope.node.child_by_field_name("body")
        about = describing.docstring(body) if self.language.name == "python" else ""
        definition = Definition(
            name,
            kind,
            named.start_point[0] + 1,
            min(first, named.start_point[0]) + 1,
            last_row(whole) + 1,
            describing.signature(self.source, whole, named, body),
            about or describing.comment(self._lines[first : whole.start_point[0]]),
            scope.test or describing.is_marked_test(head),
            scope.local,
        )
        return definition, head

    @staticmethod
    def _is_alone(node: Node, wrapper: Node) -> bool:
        return wrapper.named_child_count < 20 and sum(it.type == node.type for it in wrapper.named_children) == 1

    def _head(self, whole: Node, named: Node) -> tuple[int, str]:
        """The row on which its comments start, and the text from there to its name."""
        if (row := whole.start_point[0]) > self._described[1]:
            self._described = self._described[1], row
        first = describing.first_row(self._lines, whole, self._described[0] + 1)
        own = self.source[whole.start_byte : min(named.start_byte, whole.start_byte + 10 * NAME_BYTES)]
        return first, b"\n".join([*self._lines[first:row], own]).decode(errors="ignore")

    def _is_test(self, whole: Node, named: Node) -> bool:
        return describing.is_marked_test(self._head(whole, named)[1])

    def _declare(self, scope: Scope, name: str, binding: Binding) -> None:
        if scope.role in TYPES:
            scope.members.setdefault(name.removeprefix("$"), []).append(binding)
            return
        scope.names.setdefault(name, []).append(binding)
        if scope.role == "module":
            start = binding.scope.node.start_byte if binding.role == "scope" else binding.start - 1
            binding.hidden |= self.language.exports and start >= self._public_until and ".d." not in self.path
            scope.members.setdefault(name, []).append(binding)

    def _public(self, found: Mark) -> None:
        if self._scope.role == "module":
            self._public_until = found.node.end_byte

    def _import(self, found: Mark) -> None:
        for imported in self.language.imports(found.node):
            scope = self._scope
            binding = Binding("import", scope, detail=imported)
            self.imports.append(binding)
            if imported.alias == "*":
                scope.wildcards.append(binding)
            elif imported.alias:
                if not imported.exported:
                    scope.names.setdefault(imported.alias, []).append(binding)
                private = self.language.packages or (self.language.exports and not imported.exported)
                if scope.role == "module" and not private:
                    scope.members.setdefault(imported.alias, []).append(binding)

    def _require(self, found: Mark) -> None:
        module = self.text(found.parts["name"][0]).strip("'\"")
        self.imports.append(Binding("import", self._scope, detail=Import(found.node, "", module)))

    def _export(self, found: Mark) -> None:
        parts, module = found.parts, self._scope.around("module") or self.top
        value, named = parts["value"][0], part(parts, "name")
        binding = Binding("value", module, value=value)
        name = "default" if "default" in parts else self.text(named or value)
        module.members.setdefault(name, []).append(binding)
        if "rest" in parts:
            module.wildcards.append(binding)
            module.members.setdefault(WHOLE, []).append(binding)
        if self.role(value)[0] in ("function", "class") and (named or "name" not in self.role(value)[1]):
            keyword = found.node.child(1 if found.node.type == "export_statement" else 0)
            self._lent[value.id] = named or keyword, found.node, None

    def _generic(self, found: Mark) -> None:
        named = found.parts["name"][0]
        name = self.text(named)
        self._claimed.add(named.id)
        binding = Binding("generic", self._scope, detail=name, later=found.parts.get("type", []))
        if self._scope.role == "module":
            self._declare(self._scope, name, binding)
        else:
            self._scope.names[name] = [binding]
            self._scope.generics += [name] * (name not in self._scope.generics)

    def _parameter(self, found: Mark) -> None:
        scope, parts = self._scope, found.parts
        named, typed = part(parts, "name"), part(parts, "type")
        if scope.role != "function" or (not named and self.text(found.node) == "void"):
            return
        receiver = named is not None and not scope.marks and self.text(named) in self.language.selves
        if receiver and scope.parent and scope.parent.role in TYPES:
            return
        if not (receiver and self.language.exports) and self._is_given(found.node, scope):
            scope.marks.append(found)
        if named:
            position = len(scope.marks) - 1
            for name, steps in self._targets(named, _steps(parts)):
                binding = Binding("parameter", scope, found.node.end_byte, typed, None, steps, position)
                binding.start = max(binding.start, typed.end_byte if typed else 0)
                scope.names.setdefault(self.text(name), []).append(binding)

    @staticmethod
    def _is_given(parameter: Node, function: Scope) -> bool:
        """Go's receivers and results look like parameters."""
        listed = function.node.child_by_field_name("parameters")
        return not listed or listed.start_byte <= parameter.start_byte < listed.end_byte

    def _field(self, found: Mark) -> None:
        if home := self._scope.around(*TYPES):
            self._bind(found, home)

    def _assign(self, found: Mark) -> None:
        named, value = found.parts["name"][0], found.parts["value"][0]
        if self.role(named)[0] == "word":
            self._assigned.append((self._scope, [self.text(named)], value))
        elif member := self._own_field(named):
            self._bind(found)
            maker = next((it for it in self._scope.outwards() if "detached" in it.parts or it.role in TYPES), None)
            if maker and maker.parent and maker.role == "function" and maker.parent.role not in TYPES:
                self._assigned.append((maker.parent, [maker.name, self.text(member)], value))
            return
        elif self.language.exports and ("prototype" in (words := self.words(named)) or not self._scope.local):
            self._assigned += [(self._scope, words, value)] * (len(words) > 1)
            if self.role(value)[0] == "shape" and words[1:] == ["prototype"]:
                self._lent[value.id] = named, found.node, None
            elif self.role(value)[0] == "function":
                self._lent.setdefault(value.id, (named, found.node, None))
        self._expect(value, "type", named)

    def _add_to(self, binding: Binding, path: list[str], value: Node) -> None:
        """Reads `a.b = value`, `a.prototype.b = value` and `a.prototype = value`."""
        members = [it for it in path if it != "prototype"]
        if binding.role not in ("scope", "value") or binding.type or len(members) > 1:
            return
        if not binding.added:
            self._tables["+"] += 1
            binding.added = Scope("shape", value, {}, None, 0, own_table(self.path, f"+{self._tables['+']}"))
        if members:
            self._declare(binding.added, members[0], Binding("value", binding.scope, value=value))
        else:
            binding.added.marks.append(Mark("base", value, {}))

    def _own_field(self, target: Node) -> Node | None:
        """`a` in `self.a`."""
        role, parts = self.role(target)
        mine = role == "member" and "of" in parts and self.text(parts["of"][0]) in self.language.selves
        return parts["name"][0] if mine else None

    def _bind(self, found: Mark, home: Scope | None = None) -> None:
        parts, home = found.parts, home or self._scope
        if "positional" in parts:
            for position, field_type in enumerate(sorted(parts["type"], key=lambda it: it.start_byte)):
                self._declare(home, str(position), Binding("value", home, type=field_type))
            return
        typed, value, targets = part(parts, "type"), part(parts, "value"), parts["name"]
        named = self.inner(targets[0])
        if named.id in self._claimed:
            return
        steps = _steps(parts)
        if value and (typed or home.role == "shape"):
            self._expect(value, *(("type", typed) if typed else ("member", (home, self.text(named)))))
        if not steps and len(targets) == 1 and self._lends(named, value or (home.role in TYPES and typed), found, home):
            return
        start = -1 if "early" in parts else max(found.node.end_byte, value.end_byte if value else 0)
        for position, target in enumerate(targets):
            taken = (*steps, ("item", position)) if len(targets) > 1 else steps
            for name, way in self._targets(target, taken):
                binding = Binding("value", home, start, typed, value, way, found.node)
                if not (member := self._own_field(name)):
                    self._declare(home, self.text(name), binding)
                    self._note_constant(binding, name, found)
                elif owner := self._scope.around(*TYPES):
                    binding.scope = self._scope
                    self._declare(owner, self.text(member), binding)

    def _lends(self, named: Node, value: Node | bool | None, found: Mark, home: Scope) -> bool:
        """Whether the name becomes that of a function or class, which then binds it."""
        if not isinstance(value, Node) or self.role(named)[0] != "word":
            return False
        value = self.inner(value)
        role, parts = self.role(value)
        if role == "cast" and "value" in parts:
            value = self.inner(parts["value"][0])
            self._expect(value, "type", parts["type"][0])
            role = self.role(value)[0]
        if role in ("function", "class", "shape") and not (self.language.structural and home.role in TYPES):
            self._lent[value.id] = named, found.node, home
            return role != "shape"
        return False

    def _note_constant(self, binding: Binding, named: Node, found: Mark) -> None:
        scope, name = binding.scope, self.text(named)
        if scope.local or not (scope.role == "module" or "constant" in found.parts) or name == "_":
            return
        if self.language.assignment_declares and "constant" not in found.parts and not name.isupper():
            return
        value = binding.value
        while value and self.role(value)[0] == "member":
            value = part(self.role(value)[1], "of")
        if (value and self.role(value)[0] == "require") or len((scope.members or scope.names).get(name, ())) > 1:
            return
        whole = found.node if found.node != named else named.parent or named
        binding.definition = len(self.facts.definitions)
        self.facts.definitions.append(self._describe(scope, scope.trail + name, "constant", named, whole)[0])
        self._constant = whole.end_byte, binding.definition

    def _targets(self, pattern: Node, steps: Steps, depth: int = 0) -> Iterator[tuple[Node, Steps]]:
        """The names that a pattern binds."""
        pattern = self.inner(pattern)
        role, parts = self.role(pattern)
        if role == "word" or "bare" in parts or self._own_field(pattern):
            yield pattern, steps
        elif depth > DEEPEST_PATTERN or role in ("member", "index", "path") or pattern.type == "function_declarator":
            return
        elif role == "unwrap":
            yield from self._targets(parts["value"][0], (*steps, ("index", None)), depth + 1)
        else:
            for position, child in enumerate(children(pattern)):
                inner, picked = self.role(child)
                step: tuple[str, Any] = ("item", position) if role == "tuple" else ("nothing", None)
                if role == "record" and inner in ("word", "pick"):
                    step = "member", (self.text(part(picked, "name") or child), None)
                if child != pattern.child_by_field_name("type"):
                    child = picked["value"][0] if inner == "pick" else child
                    yield from self._targets(child, (*steps, step), depth + 1)

    def _expect(self, value: Node, reason: str, detail: Any) -> None:
        value = self.inner(value)
        if self.role(value)[0] in ("function", "shape"):
            self.expected.setdefault(value.id, (reason, detail))

    def _base(self, found: Mark) -> None:
        if scope := self._scope.around(*TYPES):
            scope.marks.append(found)

    def _return(self, found: Mark) -> None:
        if function := self._scope.around("function"):
            function.returns.append(found.node)
            self._expect(found.node, "result", function)

    def _call(self, found: Mark) -> None:
        scope = self._scope
        in_constant = scope.source < self._constant[1] and found.node.start_byte < self._constant[0]
        self.calls.append((found, self._constant[1] if in_constant else scope.source))
        if "arguments" in found.parts:
            for position, argument in enumerate(children(found.parts["arguments"][0])):
                if argument.id in self.values:
                    self._expect(argument, "argument", (found, position))

    def _tokens(self, found: Mark) -> None:
        """What looks like a call may be one, once the macro is expanded."""
        trees = [found.node]
        for tree in trees:
            tokens = [tree, tree, *tree.children]
            trees += [it for it in tokens[2:] if it.child_count]
            for of, before, name, after in zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False):
                if name.type == "identifier" and before.type != "fn" and self.source.startswith(b"(", after.start_byte):
                    parts = {"name": [name]}
                    if before.type in (".", "::"):
                        parts["of"] = [of if before.type == "::" or of.type == "self" else before]
                    self._call(Mark("mention", name, parts))
