"""Cuts source code into chunks: at its definitions where tree-sitter knows the language, otherwise between lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, dropwhile, groupby
from typing import NamedTuple

from tree_sitter import Node

from clew.ingest.code import trees
from clew.ingest.code.trees import last_row
from clew.ingest.languages import language_of, language_of_script
from clew.model.documents import Chunk
from clew.store.record.memories import MemoryRecord

TARGET_CHARACTERS = 1100
"""About as much as the small models read."""
MOST_CHARACTERS = 1800
"""A definition up to this size is never cut."""
FEW_CHARACTERS = 160
"""Less than this says too little alone, and joins a neighbour that is as short."""
LONE_LINE = 60
LONGEST_COMMENT = 200
"""In lines. Each step back to an earlier one costs as much as a pass over the file's top level."""
DEEPEST = 8
NAME_CHARACTERS = 200
MOST_MISSING = 10_000
"""In lines. An import may give a chunk any line number."""


_SCRIPT = (
    "function_declaration generator_function_declaration method_definition type_alias_declaration enum_declaration",
    "class_declaration abstract_class_declaration class interface_declaration internal_module module",
)
_DEFINITIONS = {
    "python": ("function_definition", "class_definition"),
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT),
    "go": ("function_declaration method_declaration type_spec type_alias", ""),
    "rust": (
        "function_item function_signature_item struct_item enum_item union_item type_item macro_definition",
        "impl_item trait_item mod_item",
    ),
    "java": (
        "method_declaration constructor_declaration annotation_type_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration",
    ),
    **dict.fromkeys(
        ("c", "c++"),
        ("function_definition type_definition enum_specifier union_specifier", "class_specifier struct_specifier"),
    ),
    "c#": (
        "method_declaration constructor_declaration property_declaration enum_declaration",
        "class_declaration interface_declaration record_declaration struct_declaration",
    ),
    "kotlin": ("function_declaration", "class_declaration object_declaration"),
    "php": (
        "function_definition method_declaration",
        "class_declaration interface_declaration trait_declaration enum_declaration",
    ),
    "ruby": ("method singleton_method", "class module"),
}
"""By dialect, the nodes that are cut between lines when they are too long, and those that are cut into members."""
# Nodes that stand around one definition: `@cache def`, `export const f = () => ...`, `type T struct`.
_WRAPPERS = {
    *("decorated_definition", "export_statement", "lexical_declaration", "variable_declaration", "type_declaration"),
    *("expression_statement", "ambient_declaration", "template_declaration"),
}
_BINDINGS = {"variable_declarator", "public_field_definition", "assignment_expression", "pair"}
_FUNCTIONS = {"arrow_function", "function_expression", "generator_function", "class"}
# Nodes whose definitions belong to the scope around them, such as those under `if TYPE_CHECKING:`.
_TRANSPARENT = {
    *("if_statement", "elif_clause", "else_clause", "try_statement", "except_clause", "block", "statement_block"),
    *("enum_body_declarations", "namespace_definition", "namespace_declaration", "declaration_list", "class_body"),
    *("linkage_specification", "preproc_if", "preproc_ifdef", "preproc_elif", "preproc_else", "compound_statement"),
    *("companion_object", "singleton_class", "body_statement", "file_scoped_namespace_declaration", "ERROR"),
}
_PREAMBLES = {
    *("comment", "line_comment", "block_comment", "documentation_comment"),
    *("attribute_item", "decorator", "template_parameter_list"),
}
_IMPORTS = {
    *("import_statement", "import_from_statement", "future_import_statement", "import_declaration"),
    *("use_declaration", "extern_crate_declaration", "package_clause", "package_declaration"),
    *("preproc_include", "using_directive", "import", "package_header"),
    *("php_tag", "declare_statement", "namespace_use_declaration"),
}
_LIKE_BRACES = re.compile(r"end|#endif\b.*|\} *// .*namespace\b.*|namespace\b[\w\\.: ]*+[;{]?")
"""Lines that have words, and yet say no more than a brace."""


_LICENCE = re.compile(r"copyright|licensed under|license, v|spdx-license|all rights reserved", re.IGNORECASE)


class _Name(NamedTuple):
    name: str
    declaration: str = ""
    """The line that introduces it, such as `class Pool(Base)`."""


@dataclass
class _Stretch:
    """Lines `start` up to `end`, counted from 0."""

    start: int
    end: int
    trail: list[_Name]
    symbols: list[str] = field(default_factory=list)


def cut_code(path: str, source: str) -> list[Chunk]:
    """A chunk's text is its own lines, with the comment above a definition. A licence is left out.

    Imports and closing braces are no chunk's text, but are kept beside it, so that `source_of` can give the file back.
    """
    language = language_of(path) or language_of_script(source)
    lines = source.split("\n")
    dialect, data = trees.dialect_of(path) or language or "", source.encode()
    cutter = _Cutter(lines, *_DEFINITIONS.get(dialect, ("", "")))
    parsable = dialect in _DEFINITIONS and len(source) <= trees.LONGEST_SOURCE
    root = trees.parse(dialect, data, trees.timer(data)) if parsable else None
    opening = _after_licence(root) if root else 0
    spans = list(cutter.spans(root, opening, len(lines), [])) if root else []
    chunks = []
    for span in cutter.joined(spans) or cutter.by_lines(_Stretch(0, len(lines), [])):
        text = "\n".join(lines[span.start : span.end])
        about = {"language": language, "symbol": _qualified(span.trail), "symbols": span.symbols[:50]}
        # One line may be longer than any chunk should be.
        step = len(text) if len(text) <= 2 * MOST_CHARACTERS else TARGET_CHARACTERS
        chunks += [
            Chunk(
                text=text[at : at + step],
                title=" > ".join(filter(None, (it.declaration for it in span.trail))) or None,
                headings=[it.name for it in span.trail],
                lines=(span.start + 1, span.end),
                metadata={name: value for name, value in about.items() if value},
            )
            for at in range(0, len(text), step)
            if text[at : at + step].strip()
        ]
    if dialect == "php":
        opening = 0  # Without the tag above its licence, the file would be no code.
    for chunk in chunks:
        chunk.above = "\n".join(lines[opening : chunk.lines[0] - 1]).lstrip("\n") or None
        opening = chunk.lines[1]
    if chunks:
        chunks[-1].below = "\n".join(lines[opening:]).rstrip() + "\n"
    return chunks


def source_of(chunks: Sequence[MemoryRecord]) -> str:
    """The file that these were cut from, with empty lines in the place of any that is missing."""
    lines: list[str] = []
    for (first, last), same in groupby(chunks, lambda chunk: (chunk.first_line or 1, chunk.last_line or 1)):
        pieces = list(same)
        above = pieces[0].above.split("\n") if pieces[0].above else []
        lines += [""] * min(first - 1 - len(above) - len(lines), MOST_MISSING) + above
        lines += "".join(piece.text for piece in pieces).split("\n")
        lines += [""] * min(last - len(lines), MOST_MISSING)
    return "\n".join([*lines, *(chunk.below or "" for chunk in chunks[-1:])])


class _Cutter:
    def __init__(self, lines: list[str], wholes: str, containers: str) -> None:
        self._lines = lines
        self._containers = set(containers.split())
        self._definitions = self._containers.union(wholes.split())
        self._offsets = [0, *accumulate(len(line) + 1 for line in lines)]

    def spans(self, scope: Node, start: int, end: int, trail: list[_Name]) -> Iterator[_Stretch]:
        """Each definition in these lines, and what lies between them."""
        opening = start
        for member, definition, names in self._members(scope):
            first, last = max(_first_row(member), start), min(last_row(member) + 1, end)
            if member.start_point[0] < start:
                continue  # it shares a line with the one before it
            yield from self._between(start, first, trail, defines=start == opening)
            start = last
            if definition is None:
                continue
            inner = [*trail, *names]
            body = _body(definition)
            long = self._size(first, last) > MOST_CHARACTERS
            if long and body and definition.type in self._containers and len(inner) < DEEPEST:
                yield from self.spans(body, first, last, inner)
            else:
                yield from self.by_lines(_Stretch(first, last, inner, list(self._symbols(definition, inner))))
        yield from self._between(start, end, trail, defines=start == opening)

    def by_lines(self, span: _Stretch) -> list[_Stretch]:
        """The span without its blank edges; a long one in pieces, of which the first has its symbols."""
        pieces: list[_Stretch] = []
        start, end = span.start, span.end
        while end > start and not self._lines[end - 1].strip():
            end -= 1
        while start < end:
            if not self._lines[start].strip():
                start += 1
                continue
            cut = end if self._size(start, end) <= MOST_CHARACTERS else self._cut(start, end)
            last = max(row for row in range(start, cut) if self._lines[row].strip())
            pieces.append(_Stretch(start, last + 1, span.trail, [] if pieces else span.symbols))
            start = cut
        return pieces

    def joined(self, spans: list[_Stretch]) -> list[_Stretch]:
        """Runs of one-line accessors and constants become one chunk, under the scope that they share."""
        kept: list[_Stretch] = []
        in_run = False
        for span in spans:
            short = self._size(span.start, span.end) < FEW_CHARACTERS
            if (
                kept
                and kept[-1].trail == span.trail[:-1] != []
                and self._size(kept[-1].start, kept[-1].end) < LONE_LINE
            ):
                # A bare `class Pool {` goes with its first member.
                before = kept.pop()
                span = _Stretch(before.start, span.end, span.trail, before.symbols + span.symbols)
            elif short and in_run and self._size(kept[-1].start, span.end) <= TARGET_CHARACTERS // 2:
                before = kept.pop()
                shared = [*_common(before.trail, span.trail)]
                span = _Stretch(before.start, span.end, shared, list(dict.fromkeys(before.symbols + span.symbols)))
            kept.append(span)
            in_run = short
        return kept

    def _between(self, start: int, end: int, trail: list[_Name], defines: bool) -> list[_Stretch]:
        pieces = self.by_lines(_Stretch(start, end, trail, [_qualified(trail)] if trail and defines else []))
        return [it for it in pieces if it.symbols or _has_words(self._lines[it.start : it.end])]

    def _cut(self, start: int, end: int) -> int:
        """The row that the next piece starts at: the last of the least indented that follow a blank line, if any."""
        reach = start + 1
        while reach < end - 1 and self._size(start, reach + 1) <= TARGET_CHARACTERS:
            reach += 1
        rows = [row for row in range(start + 1, reach + 1) if row < end and self._lines[row].strip()]
        late = [row for row in rows if self._size(start, row) > TARGET_CHARACTERS // 2]

        def ease(row: int) -> tuple[bool, int, int]:
            line = self._lines[row]
            return not self._lines[row - 1].strip(), len(line.lstrip()) - len(line), row

        return max(late, key=ease, default=reach)

    def _size(self, start: int, end: int) -> int:
        return self._offsets[end] - self._offsets[start]

    def _members(self, scope: Node, depth: int = 0) -> Iterator[tuple[Node, Node | None, list[_Name]]]:
        """The definitions in a scope, each with the node around it and its name. An import has no definition."""
        for member in scope.named_children:
            if member.type in _IMPORTS:
                yield member, None, []
            elif found := self._definition(member):
                yield member, *found
            elif member.type in _TRANSPARENT and depth < DEEPEST:
                yield from (inner for inner in self._members(member, depth + 1) if inner[1])

    def _definition(self, node: Node) -> tuple[Node, list[_Name]] | None:
        while node.type in _WRAPPERS:
            inner = [child for child in node.named_children if child.type not in _PREAMBLES]
            if len(inner) != 1:
                return None
            node = inner[0]
        if node.type in _BINDINGS:
            value = node.child_by_field_name("value") or node.child_by_field_name("right")
            named = (node.child_by_field_name(part) for part in ("name", "property", "left", "key"))
            name = _text(next(filter(None, named), None))
            return (value, [self._named(name, node)]) if value and name and _is_function(value) else None
        only_declares = node.type.endswith(("mod_item", "_specifier")) and not _body(node)
        if node.type not in self._definitions or only_declares:
            return None
        *owners, name = (_text(_name_of(node)) or _type_name(node.child_by_field_name("type"))).split("::")
        owners += [_type_name(node.child_by_field_name("receiver"))]
        return (node, [*map(_Name, filter(None, owners)), self._named(name, node)]) if name else None

    def _named(self, name: str, node: Node) -> _Name:
        line = self._lines[(_name_of(node) or node).start_point[0]]
        return _Name(name, " ".join(line[: 2 * NAME_CHARACTERS].split()).rstrip(" :{")[:NAME_CHARACTERS])

    def _symbols(self, definition: Node, trail: list[_Name]) -> Iterator[str]:
        yield _qualified(trail)
        body = _body(definition)
        if body and definition.type in self._containers and len(trail) < DEEPEST:
            for _, inner, names in self._members(body):
                yield from self._symbols(inner, [*trail, *names]) if inner else ()


def _has_words(lines: list[str]) -> bool:
    return any(any(map(str.isalnum, line)) and not _LIKE_BRACES.fullmatch(line.strip()) for line in lines)


def _qualified(trail: list[_Name]) -> str:
    return ".".join(it.name for it in trail)


def _after_licence(root: Node) -> int:
    """The first row after a comment at the top that says whose the file is, and so the same as in every other."""
    opening: list[Node] = []
    for node in dropwhile(lambda it: it.type in ("php_tag", "declare_statement"), root.named_children):
        if "comment" not in node.type or (opening and node.start_point[0] > last_row(opening[-1]) + 1):
            break
        opening.append(node)
    following = opening[-1].next_named_sibling if opening else None
    alone = following and following.start_point[0] > last_row(opening[-1])
    said = " ".join(map(trees.text, opening))
    return last_row(opening[-1]) + 1 if alone and _LICENCE.search(said) else 0


def _name_of(node: Node) -> Node | None:
    """In C it lies under the declarators of its pointers and parameters."""
    named = node.child_by_field_name("name") or node.child_by_field_name("declarator")
    while named and named.type.endswith("_declarator"):
        named = named.child_by_field_name("declarator") or next(reversed(named.named_children), None)
    return named


def _body(node: Node) -> Node | None:
    """Kotlin's grammar gives it no field."""
    unnamed = (it for it in node.named_children if it.type in ("class_body", "enum_class_body"))
    return node.child_by_field_name("body") or next(unnamed, None)


def _is_function(value: Node) -> bool:
    """Also one that is wrapped in a call, as in `const Row = memo(() => ...)`."""
    arguments = value.child_by_field_name("arguments") if value.type == "call_expression" else None
    return any(node.type in _FUNCTIONS for node in (arguments.named_children[:1] if arguments else [value]))


def _first_row(member: Node) -> int:
    """Where the comments and attributes directly above a definition start."""
    row, before = member.start_point[0], _before(member)
    while member.type not in _IMPORTS and before and before.type in _PREAMBLES and last_row(before) >= row - 1:
        if member.start_point[0] - row > LONGEST_COMMENT:
            break
        earlier = _before(before)
        if earlier and earlier.type not in _PREAMBLES and last_row(earlier) == before.start_point[0]:
            break  # it ends another statement's line
        row, before = before.start_point[0], earlier
    return row


def _before(node: Node) -> Node | None:
    # Python's and Ruby's grammars put a comment above a class's first member before the body, not in it.
    in_block = node.parent if node.parent and node.parent.type in ("block", "body_statement") else None
    return node.prev_named_sibling or (in_block.prev_named_sibling if in_block else None)


def _type_name(node: Node | None) -> str:
    """`Pool` in `(p *Pool[T])` and in `impl<T> Drop for Pool<T>`."""
    pending = [node] if node else []
    while pending:
        node = pending.pop()
        if node.type in ("type_identifier", "primitive_type"):
            return _text(node)
        pending += reversed(node.named_children)
    return ""


def _text(node: Node | None) -> str:
    return " ".join(trees.text(node).split())[:NAME_CHARACTERS]


def _common(first: list[_Name], second: list[_Name]) -> Iterator[_Name]:
    for one, other in zip(first, second, strict=False):
        if one != other:
            return
        yield one
