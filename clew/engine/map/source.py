"""A file's or a definition's stored lines, in pieces to colour."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.util import ClassNotFound

from clew.engine.code import to_defined
from clew.graph.code.edges import CodeEdges
from clew.graph.code.lookup import Subject
from clew.index.catalog import Scope
from clew.ingest.code.cutting import source_of
from clew.model.map import Call, Source
from clew.store.derived.code import CALLS, FILE, Symbol
from clew.store.tables import Tables

MOST_COLOURED = 1_000_000
"""In characters. Longer source would take many seconds."""
KINDS = (
    (token.Comment, "comment"),
    (token.String.Doc, "comment"),
    (token.String, "string"),
    (token.Number, "literal"),
    (token.Keyword.Constant, "literal"),
    (token.Keyword.Type, "type"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.Name.Builtin, "type"),
    (token.Name.Decorator, "type"),
    (token.Name.Tag, "type"),
)


def stored_source(db: Tables, edges: CodeEdges, scope: Scope, shown: Sequence[Symbol]) -> Source:
    """Of a file, or from the first of these definitions to the last. Each line is one piece until it is `coloured`."""
    file, is_whole = shown[0].file, shown[0].kind == FILE
    chunks = [it if scope.allows(it.row) else it._replace(text="") for it in db.memories.chunks_of(file) if it.code]
    lines = source_of(chunks).rstrip("\n").split("\n")
    first, last = (1, len(lines)) if is_whole else (min(it.first for it in shown), max(it.last for it in shown))
    symbols = db.symbols.in_files([file])
    inside = [it.number for it in symbols if first <= it.line <= last]
    sites = [it for it in db.symbols.sites(edges.out_of(inside, CALLS)) if it.certain and first <= it.line <= last]
    called = db.symbols.by_numbers({it.target for it in sites})
    return Source(
        first=first,
        lines=[[("", line)] for line in lines[first - 1 : last]],
        outline=[to_defined(Subject.of(it)) for it in symbols if it.kind != FILE and not it.local],
        calls=[Call(line=it.line, name=to.name, path=to.path) for it in sites if (to := called.get(it.target))],
    )


def coloured(source: Source, path: str, language: str) -> Source:
    text = "".join(f"{text}\n" for line in source.lines for _, text in line)
    lexer = TextLexer() if len(text) > MOST_COLOURED else _lexer(path, language, is_excerpt=source.first > 1)
    lines: list[list[tuple[str, str]]] = [[]]
    # `get_tokens` would strip and translate line ends, and so move the lines.
    for kind, same in groupby(lexer.get_tokens_unprocessed(text), lambda it: _kind(it[1])):
        for place, piece in enumerate("".join(it[2] for it in same).split("\n")):
            lines += [[]] if place else []
            lines[-1] += [(kind, piece)] if piece else []
    # Colour is not worth a line that differs from the stored one, as where a lexer drops a character.
    return source.model_copy(update={"lines": list(_faithful(source.lines, lines))})


def _faithful(
    plain: list[list[tuple[str, str]]], pieces: list[list[tuple[str, str]]]
) -> Iterator[list[tuple[str, str]]]:
    for number, line in enumerate(plain):
        own = pieces[number] if number < len(pieces) else []
        yield own if "".join(text for _, text in own) == line[0][1] else line


def _lexer(path: str, language: str, is_excerpt: bool) -> Lexer:
    """By the language, since an ending may fit several; but JSX and TSX have only their endings to tell them."""
    try:
        found = find_lexer_class_by_name(path[-3:] if path.endswith((".jsx", ".tsx")) else language)
    except ClassNotFound:
        found = find_lexer_class_for_filename(path) or TextLexer
    return found(startinline=is_excerpt)  # or PHP's would wait for `<?php`


@cache
def _kind(type: token._TokenType) -> str:
    return next((kind for above, kind in KINDS if type in above), "")
