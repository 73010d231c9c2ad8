"""Java, Kotlin, C# and PHP: each file declares its package, and an import spells out a full name."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from clew.graph.code.languages.language import Ask, Import, Language
from clew.ingest.code.trees import text

_KEYWORDS = re.compile(r"^(?:(?:global|import|using|static|unsafe|function|const)\s+)+|<.*|;", re.DOTALL)

# Kotlin's grammar loses the whole class if its constructor starts on another line.
_OWN_LINE = re.compile(
    r"(\bclass \w++(?:<[^\n]{0,200}>)?)(\n\s{0,80}+)((?:@?\w++(?:\([^()]{0,200}\))?\s++){0,4}?constructor\()"
)


def _named(node: Node, said: str, alias: str = "") -> Iterator[Import]:
    """A package's name ends before the first capital, if it is written in lower case."""
    words = [it.strip() for it in re.split(r"[.\\]", said.strip().lstrip("\\"))]
    alias = alias or words[-1]
    end = len(words) - 1
    if node.type in ("import_declaration", "import"):
        end = next((at for at, it in enumerate(words) if it[:1].isupper()), end)
    yield Import(node, alias, "." + ".".join(words[:end]), tuple(it for it in words[end:] if it != "*"))


def _imports(node: Node) -> Iterator[Import]:
    said, _, alias = _KEYWORDS.sub("", text(node)).partition(" as ")
    if node.type == "using_directive":
        alias, _, said = said.rpartition("=")
        alias, said = (alias, said) if alias or "static " in text(node) else ("*", f"{said}.*")
        everywhere = text(node).startswith("global") and not alias.strip("*")
        return (it._replace(exported=everywhere) for it in _named(node, said, alias.strip() or "*"))
    if node.parent and node.parent.type == "namespace_use_group" and node.parent.parent:
        said = f"{text(node.parent.parent.named_child(0))}.{said}"
    return _named(node, said, alias.strip())


def _java_package(module: str, path: str, ask: Ask) -> str | None:
    return None if module[:1].isupper() else f"java:{module.lstrip('.')}"


JAVA = Language(
    "java",
    "java",
    "java",
    ("java",),
    imports=_imports,
    locate=_java_package,
    separator=".",
    selves={"this": "instance", "super": "super"},
    packages=True,
    qualifies=True,
    overloads=True,
    implicit_self=True,
    methods_apart=True,
)
KOTLIN = replace(
    JAVA,
    name="kotlin",
    grammar="kotlin",
    queries=("kotlin",),
    prepare=lambda source: _OWN_LINE.sub(r"\1 \3\2", source),
    typed=False,
    dynamic=True,
    methods_apart=False,
    lenient=True,
)
C_SHARP = replace(
    JAVA,
    name="c#",
    family="c#",
    grammar="c#",
    queries=("c_sharp",),
    locate=lambda module, path, ask: f"c#:{module.lstrip('.')}",
    selves={"this": "instance", "base": "super"},
    typed=False,
    reopens=True,
    methods_apart=False,
)
PHP = Language(
    "php",
    "php",
    "php",
    ("php",),
    imports=_imports,
    locate=lambda module, path, ask: f"php:{module.lstrip('.')}",
    anchor=lambda word, table, path: None if word else "php:",
    separator=".",
    selves={"$this": "instance", "self": "class", "static": "class", "parent": "super"},
    constructor="__construct",
    typed=False,
    dynamic=True,
    packages=True,
    qualifies=True,
    reopens=True,
    methods_apart=True,
    assignment_declares=True,
)
