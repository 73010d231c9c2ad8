"""Rust: a module is named by its path, and a crate by its `Cargo.toml`."""

import re
import tomllib
from collections.abc import Iterator

from tree_sitter import Node

from clew.graph.code.facts import FILES, Facts
from clew.graph.code.languages.language import Ask, Import, Language, joined, nearest
from clew.ingest.code.trees import text
from clew.text.paths import folders_above

_CRATES = "rust/crates"
_ROOTS = ("src", "bin", "tests", "examples", "benches")
# The grammar leaves a macro's arguments unparsed. Those of these are expressions.
_LIKE_CALLS = re.compile(
    r"\b(?:(?:debug_)?assert(?:_eq|_ne)?|format|e?print(?:ln)?|write(?:ln)?|panic|dbg|ready)!(?=\()"
)
DEEPEST = 16


def read_manifest(path: str, source: str, facts: Facts) -> None:
    try:
        said = tomllib.loads(source)
    except (tomllib.TOMLDecodeError, RecursionError):
        facts.damaged = True
        return
    for section in (said.get("package"), said.get("lib")):
        if isinstance(section, dict) and isinstance(name := section.get("name"), str):
            facts.note(_CRATES, name.replace("-", "_"))


def _module(path: str, root: Node, facts: Facts) -> str:
    folder, _, name = path.rpartition(".")[0].rpartition("/")
    is_root = name in ("mod", "lib", "main") or (
        folder.rpartition("/")[2] in _ROOTS[1:] and (folder.endswith("src/bin") or "/src/" not in f"/{folder}")
    )
    table = f"rust:{folder if is_root else joined(folder, name)}"
    facts.note(table, FILES)
    return table


def _anchor(word: str, table: str, path: str) -> str | None:
    if word == "crate":
        roots = [it for it in folders_above(path) if it.rpartition("/")[2] in _ROOTS]
        return f"rust:{next((it for it in roots if it.endswith('src')), roots[0] if roots else '')}"
    return {"self": table, "super": table.rpartition("/")[0] or "rust:"}.get(word)


def _imports(node: Node) -> Iterator[Import]:
    if node.type == "mod_item":
        yield Import(node, "", "", ("self", text(node.child_by_field_name("name"))))
    elif used := node.child_by_field_name("argument"):
        yield from _used(used, ())


def _used(node: Node, prefix: tuple[str, ...], depth: int = 0) -> Iterator[Import]:
    if node.type in ("use_list", "scoped_use_list"):
        prefix += _words(node.child_by_field_name("path"))
        for item in (node.child_by_field_name("list") or node).named_children if depth < DEEPEST else ():
            yield from () if item.is_extra else _used(item, prefix, depth + 1)
        return
    alias = node.child_by_field_name("alias")
    words = prefix + _words(node.child_by_field_name("path") if alias else node)
    if names := words[:-1] if words[-1:] in (("*",), ("self",)) else words:
        yield Import(node, text(alias) or ("*" if words[-1] == "*" else names[-1]), "", names[:DEEPEST])


def _words(node: Node | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text(node).split("::"))))


def _locate(module: str, path: str, ask: Ask) -> str | None:
    manifests = nearest([file for file, _ in ask(_CRATES, module)], path)
    return f"rust:{joined(manifests[0], '../src')}" if manifests else None


RUST = Language(
    "rust",
    "rust",
    "rust",
    ("rust",),
    module=_module,
    imports=_imports,
    locate=_locate,
    anchor=_anchor,
    prepare=lambda source: re.sub(r"\bvec!(?=\[)", "    ", _LIKE_CALLS.sub(lambda it: f"{it[0][:-1]}_", source)),
    separator="/",
    selves={"self": "instance", "Self": "type"},
    qualifies=True,
    extends=True,
    blankets=True,
    methods_apart=True,
)
