"""JavaScript and TypeScript: a module is a file, found by its path, a `tsconfig.json` or a `package.json`."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tree_sitter import Node

from clew.graph.code.facts import FILES, Facts, own_table
from clew.graph.code.languages.language import Ask, Import, Language, joined, nearest
from clew.ingest.code.trees import text
from clew.text.paths import folders_above

_STEMS = "script/files"
_ALIASES = "script/aliases"
_PACKAGES = "script/packages"
_ENDING = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_NOT_JSON = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)')
_LAST_COMMA = re.compile(r",(?=\s*+[]}])")
_BUILT = re.compile(r"(?<![^/])(?:dist|lib|build|out)/(?:(?:esm|cjs|es|types)/)?")
_SCRIPT_BLOCK = re.compile(r"""<script\b(?:[^>"'<]|"[^"\n]*+"|'[^'\n]*+')*+>(.*?)(?:</script>|\Z)""", re.DOTALL)


def read_manifest(path: str, source: str, facts: Facts) -> None:
    try:
        said = _fields(json.loads(_LAST_COMMA.sub("", _NOT_JSON.sub(r"\1", source))))
    except (ValueError, RecursionError):
        facts.damaged = True
        return
    folder, options = joined(path, ".."), _fields(said.get("compilerOptions"))
    base = joined(folder, *_texts(options.get("baseUrl")))
    aliases = _fields(options.get("paths")) | _fields(said.get("imports"))
    for pattern in sorted(aliases, key=lambda it: -len(it.partition("*")[0])):
        for target in _texts(aliases[pattern]):
            facts.note(_ALIASES, folder, f"{pattern}\n{joined(base, target)}")
    if "baseUrl" in options:
        facts.note(_ALIASES, folder, f"*\n{joined(base, '*')}")
    if path.endswith("package.json") and isinstance(name := said.get("name"), str):
        exports = {key[1:]: it for key, it in _fields(said.get("exports")).items() if key.startswith(".")}
        main = exports.pop("", None if exports else said.get("exports"))
        entries = [said.get("source"), "src", main, said.get("module"), said.get("main"), said.get("types"), "."]
        for pattern, targets in [("", entries), *exports.items(), ("/*", ["src/*", "*"])]:
            for target in _texts(targets):
                for written in dict.fromkeys([_BUILT.sub("src/", target), target]):
                    facts.note(_PACKAGES, name, f"{name}{pattern}\n{joined(folder, written)}")


def _fields(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _texts(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < 5:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner, depth + 1)


def _module(path: str, root: Node, facts: Facts) -> str:
    facts.note(_STEMS, _ENDING.sub("", path))
    facts.note(own_table(path), FILES)
    return own_table(path)


def _imports(node: Node) -> Iterator[Import]:
    module = text(node.child_by_field_name("source"))[1:-1]
    exported = node.type == "export_statement"
    yield Import(node, "*" if any(it.type == "*" for it in node.children) else "", module, exported=exported)
    for clause in node.named_children:
        for part in clause.named_children if clause.type == "import_clause" else [clause]:
            if part.type == "identifier":
                yield Import(part, text(part), module, () if node.type == "import_require_clause" else ("default",))
            elif part.type in ("namespace_import", "namespace_export"):
                yield Import(part, text(part.children[-1]), module, exported=exported)
            elif part.type in ("named_imports", "export_clause"):
                for item in part.named_children:
                    if name := text(item.child_by_field_name("name")):
                        yield Import(item, text(item.child_by_field_name("alias")) or name, module, (name,), exported)


def _locate(module: str, path: str, ask: Ask) -> str | None:
    for place in _places(module.partition("?")[0], path, ask):
        for stem in (_ENDING.sub("", place), joined(place, "index")):
            if files := [file for file, _ in ask(_STEMS, stem)]:
                return own_table(min(files, key=lambda it: (".d." in it, it != place, "ts" not in it[-3:])))
    return None


def _places(module: str, path: str, ask: Ask) -> Iterator[str]:
    if module.startswith("."):
        yield joined(path, "..", module)
        return
    for folder in (*folders_above(path), ""):
        yield from _matching(module, [rule for _, rule in ask(_ALIASES, folder)])
    rules = ask(_PACKAGES, "/".join(module.split("/")[: 2 if module.startswith("@") else 1]))
    closest = nearest([file for file, _ in rules], path)
    yield from _matching(module, [rule for file, rule in rules if file in closest])


def _matching(module: str, rules: list[str]) -> Iterator[str]:
    for rule in rules:
        pattern, _, target = rule.partition("\n")
        before, star, after = pattern.partition("*")
        if module == pattern or (star and module.startswith(before) and module.endswith(after)):
            yield target.replace("*", module[len(before) : len(module) - len(after)])


def _script_blocks(source: str) -> str:
    kept, end = [], 0
    for block in _SCRIPT_BLOCK.finditer(source):
        kept += ["\n" * source.count("\n", end, block.start(1)), block[1]]
        end = block.end(1)
    return "".join(kept)


TYPESCRIPT = Language(
    "typescript",
    "script",
    "typescript",
    ("script",),
    module=_module,
    imports=_imports,
    locate=_locate,
    selves={"this": "instance", "super": "super"},
    constructor="constructor",
    getter=re.compile(r"\b[gs]et\s+$"),
    dynamic=True,
    exports=True,
)
TSX = replace(TYPESCRIPT, grammar="tsx", queries=("script", "jsx"))
# One query serves both languages if one grammar does.
JAVASCRIPT = replace(TSX, name="javascript", lenient=True)
VUE = replace(TYPESCRIPT, name="vue", prepare=_script_blocks)
SVELTE = replace(VUE, name="svelte")
