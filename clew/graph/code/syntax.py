"""Parses a file, and marks its nodes with the roles that its language's query gives them.

In each pattern one capture is a role, and the others are its parts. Patterns that give one node the same role add up.
"""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from tree_sitter import Node, Query, QueryCursor

from clew.graph.code.languages.language import Language
from clew.ingest.code import trees

SCOPES = {
    "scope": "a block",
    "module": "a namespace: @name, and @rest if it runs to the end of the file",
    "class": "@name; or @type, the base of one without a name; @inner if the class around it is its base",
    "interface": "@name",
    "named": "any other type that can have methods: @name, @underlying",
    "alias": "@name, @type",
    "shape": "an object literal, or a type without a name",
    "extension": "a block of methods for the type @owner",
    "function": "@name, @result, @owner; @constructor; @callable if calling the object calls it; "
    "@detached if it has its own `this`; @private; @declared if it only may be one; "
    "@anywhere if it can be called on values of other types",
    "narrow": "a block in which @name has @type",
}
STATEMENTS = {
    "import": "handed to `Language.imports`",
    "public": "a declaration that is exported",
    "export": "@value as @name or as the @default; @rest if its members are the module's",
    "generic": "a type parameter: @name, and @type for its bound",
    "parameter": "@name, @type; @optional, @rest",
    "bind": "@name, which may be a pattern, with @type or @value; @each, @indexed or @entered for what is taken "
    "from the value; @early if it is seen before its place; @constant; @array; @positional for fields without names",
    "field": "like `bind`, in the class around it",
    "assign": "@value to a @name that is declared elsewhere",
    "base": "of the class around it: @arguments; @embedded if it only lends its members",
    "return": "the value",
    "require": "an import that is a value: @name",
    "call": "@callee, or @name with @of; @arguments; @bare if it may be a variable",
    "new": "like `call`, with @type for its type arguments",
    "mention": "like `call`, of a method that is handed on",
    "tokens": "a macro's arguments or body, which the grammar leaves unparsed",
}
EXPRESSIONS = {
    "word": "a name",
    "path": "names with `.`, `::` or a backslash between them",
    "quoted": "a string that may hold a type's name",
    "literal": "a value of a builtin type, whose name may follow a dot",
    "through": "means what its first child does, or @value",
    "wrapper": "belongs to the definition in it",
    "member": "@name of @of",
    "index": "an element of @of",
    "apply": "@of with the type @arguments",
    "cast": "@value as @type",
    "either": "any of its children, or of @value",
    "arithmetic": "the widest of its children",
    "list": "a container, whose name may follow a dot, of @type or of its first child",
    "tuple": "of its children, also as a pattern",
    "record": "a pattern that takes members",
    "pick": "in a record, the member @name as the pattern @value",
    "unwrap": "a pattern, @value, for what a container holds",
    "spread": "any number of arguments",
    "await": "what its child comes to",
    "super": "the object, seen as its bases",
}
_VALUES = {*EXPRESSIONS, "function", "class", "named", "shape", "require", "call", "new", "mention"}
# Of roles on one node, those that belong to the scope around it come first.
_ORDER = {role: at for at, role in enumerate([*STATEMENTS, *reversed(SCOPES)])}
_BY_TYPE = re.compile(r"^\[((?:\(\w+\) ?)+)\] @([\w.]+)$", re.MULTILINE)

DEEPEST = 250
"""Of the nodes that are read. The query's work at a node grows with its depth."""
MOST_PENDING = 512
"""Matches that the query has begun at one time."""

Parts = dict[str, list[Node]]


class Mark(NamedTuple):
    role: str
    node: Node
    parts: Parts


class Marked(NamedTuple):
    root: Node
    statements: list[Mark]
    """With the scopes, in the order of the file."""
    values: dict[int, Mark]
    """By a node's id."""
    by_type: dict[str, str]
    """The roles that all nodes of a type have. They are too many to be searched for."""
    damaged: bool


class _Compiled(NamedTuple):
    query: Query
    by_type: dict[str, str]
    roles: dict[int, str]


def mark(language: Language, source: bytes) -> Marked:
    query, by_type, roles = _compile(language.grammar, language.queries)
    # As a name, the mark that redaction leaves fits wherever a value stood.
    source = source.replace(b"[REDACTED]", b"_REDACTED_")
    late = trees.timer(source)
    if (root := trees.parse(language.grammar, source, late)) is None:
        return mark(language, b"")._replace(damaged=True)
    cursor = QueryCursor(query, match_limit=MOST_PENDING)
    cursor.set_max_start_depth(DEEPEST)
    statements: dict[tuple[int, str], Mark] = {}
    values: dict[int, Mark] = {}
    ranks: dict[int, int] = {}
    for pattern, parts in cursor.matches(root, progress_callback=late):
        if not parts:
            continue
        if not (role := roles.get(pattern)):
            role = roles[pattern] = _role(parts)
        node = parts[role][0]
        at, found = node.id, Mark(role, node, parts)
        if role in _ORDER and (known := statements.setdefault((at, role), found)) is not found:
            for name, nodes in parts.items():
                known.parts[name] = [*dict.fromkeys(known.parts.get(name, [])[:8] + nodes)]
        elif (role in _VALUES or "." in role) and pattern < ranks.get(at, pattern + 1):
            values[at], ranks[at] = found, pattern
    ordered = sorted(statements.values(), key=lambda it: (it.node.start_byte, -it.node.end_byte, _ORDER[it.role]))
    return Marked(root, ordered, values, by_type, root.has_error or late())


def _role(parts: Parts) -> str:
    return next(name for name in parts if name in _ORDER or name.partition(".")[0] in EXPRESSIONS)


@cache
def _compile(grammar: str, queries: tuple[str, ...]) -> _Compiled:
    source = "".join((files("clew.graph.code.languages") / f"{it}.scm").read_text("utf-8") for it in queries)
    by_type: dict[str, str] = {}

    def take_out(pattern: re.Match[str]) -> str:
        if pattern[2] in _ORDER:
            return pattern[0]
        by_type.update(dict.fromkeys(re.findall(r"\w+", pattern[1]), pattern[2]))
        return ""

    return _Compiled(Query(trees.grammar(grammar), _BY_TYPE.sub(take_out, source)), by_type, {})
