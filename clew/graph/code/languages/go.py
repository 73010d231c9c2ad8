"""Go: a package is a folder, which `go.mod` gives its import path."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from clew.graph.code.facts import FILES, Facts
from clew.graph.code.languages.language import Ask, Import, Language, joined, nearest
from clew.ingest.code.trees import text

_MODULES = "go/modules"
_RENAMED = "go/packages"
"""Those that are not called what their folder is."""
_NOT_THE_NAME = re.compile(r"^go-|[-.]go$|\.v\d+$|-")


def read_manifest(path: str, source: str, facts: Facts) -> None:
    if found := re.search(r'^[ \t]*module[ \t]+"?([^\s"]+)', source, re.MULTILINE):
        facts.note(_MODULES, found[1])
        facts.note(_MODULES, "")


def _module(path: str, root: Node, facts: Facts) -> str:
    table = f"go:{joined(path, '..')}"
    if not path.endswith("_test.go"):
        facts.note(table, FILES)
        clause = next((it for it in root.named_children if it.type == "package_clause"), None)
        if (name := text(clause).rpartition(" ")[2]) not in ("main", _usual_name(joined(path, ".."))):
            facts.note(_RENAMED, name)
    return table


def _imports(node: Node) -> Iterator[Import]:
    module = text(node.child_by_field_name("path")).strip('"`')
    alias = text(node.child_by_field_name("name")) or _usual_name(module)
    yield Import(node, {".": "*", "_": ""}.get(alias, alias), module)


def _usual_name(module: str) -> str:
    return _NOT_THE_NAME.sub("", re.sub(r"/v\d+$", "", module).rpartition("/")[2])


def _locate(module: str, path: str, ask: Ask) -> str | None:
    parts = module.split("/")
    for end in range(len(parts), 0, -1):
        for manifest in nearest([file for file, _ in ask(_MODULES, "/".join(parts[:end]))], path):
            return f"go:{joined(manifest, '..', *parts[end:])}"
    if len(parts) == 1:
        packages = {joined(file, "..") for file, _ in ask(_RENAMED, module)}
        return f"go:{packages.pop()}" if len(packages) == 1 and "" not in packages else None
    if "." not in parts[0] or ask(_MODULES, ""):
        return None
    tables = (f"go:{'/'.join(parts[start:])}" for start in range(1, len(parts)))
    return next((it for it in tables if ask(it, FILES)), None)


GO = Language(
    "go",
    "go",
    "go",
    ("go",),
    module=_module,
    imports=_imports,
    locate=_locate,
    packages=True,
    qualifies=True,
    extends=True,
    structural=True,
)
