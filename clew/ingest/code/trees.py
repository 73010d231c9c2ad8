"""Parses source code with tree-sitter, for the chunks and for the graph. Free of pydantic, for thin clients."""

import time
from collections.abc import Callable
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

from clew.ingest.languages import language_of

LONGEST_SOURCE = 1024 * 1024
"""In characters. A tree takes far more memory than its text."""
SECONDS = 2.0
SECONDS_A_BYTE = 1e-5
"""Of CPU, about ten times the usual. Parsing and searching text that is no program can take quadratic time."""
_PIECE = 4096
_BY_ENDING = {"tsx": "tsx", "h": "c++"}
_PACKAGES = {
    "c": ("tree_sitter_c", "language"),
    "c#": ("tree_sitter_c_sharp", "language"),
    "c++": ("tree_sitter_cpp", "language"),
    "go": ("tree_sitter_go", "language"),
    "java": ("tree_sitter_java", "language"),
    "javascript": ("tree_sitter_typescript", "language_tsx"),
    "kotlin": ("tree_sitter_kotlin", "language"),
    "php": ("tree_sitter_php", "language_php"),
    "python": ("tree_sitter_python", "language"),
    "ruby": ("tree_sitter_ruby", "language"),
    "rust": ("tree_sitter_rust", "language"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
}


def dialect_of(path: str) -> str | None:
    """Its language, or the wider one that a file of this ending may be in."""
    return _BY_ENDING.get(path.rpartition(".")[2].lower()) or language_of(path)


@cache
def grammar(dialect: str) -> Language:
    package, function = _PACKAGES[dialect]
    return Language(getattr(import_module(package), function)())


def timer(source: bytes) -> Callable[..., bool]:
    """Tells whether the time for this source, counted from now, is up."""
    deadline = time.thread_time() + SECONDS + SECONDS_A_BYTE * len(source)
    return lambda *progress: time.thread_time() > deadline


def parse(dialect: str, source: bytes, late: Callable[..., bool]) -> Node | None:
    """None if it was stopped for being `late`."""
    try:
        return Parser(grammar(dialect)).parse(lambda at, _: source[at : at + _PIECE], progress_callback=late).root_node
    except ValueError:
        return None


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def last_row(node: Node) -> int:
    """A comment may end with its line break, which begins no line of its own."""
    row = node.end_point[0]
    return row - 1 if node.end_point[1] == 0 and row > node.start_point[0] else row
