"""Where a name is written in a project's code. It stands in for callers where there can be none to resolve."""

import re
from collections.abc import Collection, Iterator

from clew.graph.code.reach import Listed
from clew.model.code import Reference
from clew.store.derived.code import Symbol
from clew.store.tables import Tables

MOST_CHUNKS = 2_000


def mentions(db: Tables, namespace: str, project: str, name: str, files: Collection[int] | None = None) -> Listed:
    """In these files, or in any. The definitions that have the name are not among them."""
    facets = db.facets.load(db.keywords.rows_with(namespace, name))
    found = facets[facets["code"] & (facets["sequence"] != 0) & ~facets["archived"]][["row", "sequence"]].tolist()
    rows = [row for row, file in found if files is None or file in files]
    chunks = [it for it in db.memories.stored(rows[:MOST_CHUNKS]).values() if (it.project or "") == project]
    symbols: dict[int, list[Symbol]] = {}
    for symbol in db.symbols.in_files({it.document or 0 for it in chunks}):
        symbols.setdefault(symbol.file, []).append(symbol)
    items = [
        reference
        for chunk in chunks
        for reference in _in(chunk.text, chunk.first_line or 1, name, symbols.get(chunk.document or 0, []))
    ]
    return Listed(sorted(items, key=lambda it: (it.path, it.line)), len(items) + len(rows[MOST_CHUNKS:]))


def _in(text: str, first_line: int, name: str, symbols: list[Symbol]) -> Iterator[Reference]:
    word = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
    defining = {line for it in symbols if it.own_name == name for line in range(it.first, it.line + 1)}
    for line, written in enumerate(text.split("\n") if symbols else (), first_line):
        if line not in defining and word.search(written):
            around = [it.name for it in symbols if it.place >= 0 and it.first <= line <= it.last and not it.local]
            path = symbols[0].path
            yield Reference(name=around[-1] if around else path, path=path, line=line, certain=False, to=name)
