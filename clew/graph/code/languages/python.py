"""Python: a module is found by the end of its path, since nothing says where the roots are."""

import re
import sys
from collections.abc import Iterator

from tree_sitter import Node

from clew.graph.code.facts import FILES, Facts
from clew.graph.code.languages.language import Ask, Import, Language, joined, nearest
from clew.ingest.code.trees import text
from clew.text.paths import folders_above

_MODULES = "python/modules"
_PACKAGES = "python/packages"


def _module(path: str, root: Node, facts: Facts) -> str:
    stem = path.rpartition(".")[0]
    if stem.rpartition("/")[2] == "__init__":
        stem = stem.rpartition("/")[0]
        facts.note(_PACKAGES, stem)
    parts = stem.split("/")
    for start in range(len(parts)):
        facts.note(_MODULES, ".".join(parts[start:]), "/".join(parts[:start]))
    facts.note(f"python:{stem}", FILES)
    return f"python:{stem}"


def _imports(node: Node) -> Iterator[Import]:
    module = "".join(text(node.child_by_field_name("module_name")).split())
    if node.named_children and node.named_children[-1].type == "wildcard_import":
        yield Import(node, "*", module)
    for item in node.children_by_field_name("name"):
        name, alias = text(item.child_by_field_name("name") or item), text(item.child_by_field_name("alias"))
        if module:
            yield Import(item, alias or name, module, (name,))
        elif alias or "." not in name:
            yield Import(item, alias or name, name)
        else:
            yield Import(item, "", name)
            yield Import(item, name.partition(".")[0], f"{name}^")


def _locate(module: str, path: str, ask: Ask) -> str | None:
    """`a.b^` is the package `a` that holds `a.b`, which may have no file of its own."""
    name = module.strip(".^")
    if module.startswith("."):
        return f"python:{joined(path, *['..'] * (len(module) - len(module.lstrip('.'))), *name.split('.'))}"
    top = name.partition(".")[0]
    above = {*folders_above(path), ""}
    roots = {}
    for file, root in ask(_MODULES, name):
        if any(ask(_PACKAGES, it) for it in folders_above(f"{root}/") if it):
            continue
        laid_out = not root or root.rpartition("/")[2] in ("src", "lib")
        is_package = "." in name or "/__init__." in file
        if laid_out or (top not in sys.stdlib_module_names and (root in above or is_package)):
            roots[file] = root
    for file in nearest(list(roots), path):
        return f"python:{joined(roots[file], top if module.endswith('^') else name.replace('.', '/'))}"
    return None


PYTHON = Language(
    "python",
    "python",
    "python",
    ("python",),
    module=_module,
    imports=_imports,
    locate=_locate,
    separator="/",
    selves={"self": "instance", "cls": "class", "Self": "type"},
    constructor="__init__",
    getter=re.compile(r"@[\w.]*(?:property|\.setter|\.deleter)\b"),
    dynamic=True,
    assignment_declares=True,
)
