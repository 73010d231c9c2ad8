"""C, C++ and Ruby: all files share their names, and one includes another by the end of its path."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from clew.graph.code.facts import FILES, Facts, own_table
from clew.graph.code.languages.language import Ask, Import, Language, joined, nearest
from clew.ingest.code.trees import text
from clew.text.paths import ends_in

_NAMES = "included/files"
# Macros that the grammar cannot know for what they are.
_LINKAGE = re.compile(
    r"(?<=class )[A-Z]+_[A-Z_]++(?= +\w+\s*[:{])|(?<!define )\b[A-Z][A-Z0-9_]{0,40}_(?:API|EXPORT)\b(?= +\w)"
)
_TEST = re.compile(r"^TEST(?:_[FP])?\((\w+), *(\w+)\)", re.MULTILINE)


def _module(path: str, root: Node, facts: Facts) -> str:
    facts.note(_NAMES, path.rpartition("/")[2])
    facts.note(own_table(path), FILES)
    return "ruby:" if facts.language == "ruby" else "c:"


def _imports(node: Node) -> Iterator[Import]:
    if node.type == "using_declaration":
        words = tuple(text(node.named_children[-1]).split("::"))
        yield Import(node, "*" if "namespace " in text(node) else words[-1], "", words)
    elif node.type == "call":
        name = text(node.child_by_field_name("arguments")).strip("()'\" ").removesuffix(".rb")
        yield Import(node, "", f"{name}.rb")
    else:
        yield Import(node, "", text(node.child_by_field_name("path")).strip('<>" ') or ".")


def _prepare(source: str) -> str:
    return _TEST.sub(r"void \1::\2()", _LINKAGE.sub("", source))


def _locate(module: str, path: str, ask: Ask) -> str | None:
    files = [file for file, _ in ask(_NAMES, module.rpartition("/")[2])]
    if (beside := joined(path, "..", module)) in files and beside != path:
        return own_table(beside)
    fitting = [it for it in files if ends_in(it, module)]
    if module.endswith(".rb"):
        fitting = [it for it in fitting if f"/{it}".removesuffix(f"/{module}").endswith(("lib", "spec", "test"))]
    return next((own_table(it) for it in nearest(fitting, path)), None)


C = Language(
    "c",
    "c",
    "c",
    ("c",),
    prepare=_prepare,
    module=_module,
    imports=_imports,
    locate=_locate,
    typed=False,
    packages=True,
)
CPP = replace(
    C,
    name="c++",
    grammar="c++",
    queries=("cpp", "c"),
    anchor=lambda word, table, path: None if word else "c:",
    selves={"this": "instance"},
    reopens=True,
    extends=True,
    overloads=True,
    implicit_self=True,
    lenient=True,
)
RUBY = replace(
    C,
    name="ruby",
    family="ruby",
    grammar="ruby",
    queries=("ruby",),
    anchor=lambda word, table, path: None if word else "ruby:",
    selves={"self": "instance"},
    prepare=str,
    constructor="initialize",
    dynamic=True,
    reopens=True,
    implicit_self=True,
    assignment_declares=True,
)
