import json
import random
import re
from types import SimpleNamespace

import pytest

from clew.ingest.code import trees
from clew.ingest.code.cutting import MOST_CHARACTERS, cut_code, source_of
from clew.ingest.languages import is_generated, is_test, is_vendored
from clew.ingest.outline import outline
from clew.ingest.owners import Ownership, read_rules
from clew.model.documents import NewDocument
from clew.model.errors import InvalidInput

PAD = "long enough to stand alone " * 7
SOURCES = {
    "a.py": (
        f"import os\n\n# Why. {PAD}\n@cache\ndef load():\n"
        f"    pass\n\nif os.name:\n    async def save():\n        '{PAD}'\n",
        [("load", 3, 6), ("", 8, 8), ("save", 9, 10)],
    ),
    "a.js": (
        f"import x from 'x'\n/** {PAD} */\nexport const load = async () => 1\n"
        f"\n// {PAD}\nexports.save = function () {{}}\n",
        [("load", 2, 3), ("exports.save", 5, 6)],
    ),
    "a.tsx": (
        f"// {PAD}\nexport interface Props {{ a: 1 }}\n\n"
        f"// {PAD}\nexport const Row = memo((p: Props) => <b>{{p.a}}</b>)\n",
        [("Props", 1, 2), ("Row", 4, 5)],
    ),
    "a.go": (
        f'package a\n\nimport "os"\n\n// {PAD}\ntype Pool struct{{}}\n\n// {PAD}\nfunc (p *Pool) Get() {{}}\n',
        [("Pool", 5, 6), ("Pool.Get", 8, 9)],
    ),
    "a.rs": (
        f"use std::io;\n/// {PAD}\n#[derive(Debug)]\nstruct Pool;\n"
        f"\n/// {PAD}\nimpl<T> Drop for Pool<T> {{ fn drop() {{}} }}\n",
        [("Pool", 2, 4), ("Pool", 6, 7)],
    ),
    "A.java": (
        f"package a;\n/** {PAD} */\nclass A {{\n/** {PAD * 5} */\n"
        f"@Override void get() {{}}\n\n/** {PAD * 5} */\nA() {{}}\n}}\n",
        [("A", 2, 3), ("A.get", 4, 5), ("A.A", 7, 8)],
    ),
    "a.c": (
        f"#include <a.h>\n#ifdef A\n/* {PAD} */\nstatic char *load(void) {{}}\n#endif\n"
        f"// {PAD}\ntypedef struct {{ int a; }} pool;\n",
        [("", 2, 2), ("load", 3, 4), ("pool", 6, 7)],
    ),
    "a.h": (
        f"namespace shop {{\n// {PAD}\ntemplate <typename T>\nclass Pool {{}};\n"
        f"// {PAD}\nconst T& Pool::Get() {{}}\n}}  // namespace shop\n",
        [("Pool", 2, 4), ("Pool.Get", 5, 6)],
    ),
    "A.cs": (
        f"using B;\nnamespace Shop.Cart;\n/// {PAD}\nclass A {{\n/// {PAD * 5}\n"
        f"[Fact] void Get() {{}}\n/// {PAD * 5}\nA() {{}}\n}}\n",
        [("A", 3, 4), ("A.Get", 5, 6), ("A.A", 7, 8)],
    ),
    "A.kt": (
        f"package a\n/** {PAD} */\nclass A {{\n/** {PAD * 5} */\nfun get() {{}}\n/** {PAD * 5} */\nfun up() {{}}\n}}\n",
        [("A", 2, 3), ("A.get", 4, 5), ("A.up", 6, 7)],
    ),
    "a.php": (
        f"<?php\n// Copyright Shop\nnamespace Shop;\n/** {PAD} */\nfunction load() {{}}\n/** {PAD} */\nclass A {{}}\n",
        [("load", 4, 5), ("A", 6, 7)],
    ),
    "a.rb": (
        f"# {PAD}\nclass Shop::A\n  # {PAD * 5}\n  def get; end\n  # {PAD * 5}\n  def self.put; end\nend\n",
        [("Shop.A", 1, 2), ("Shop.A.get", 3, 4), ("Shop.A.put", 5, 6)],
    ),
    "a.lua": ("function load()\n  return 1\nend\n", [("", 1, 3)]),
}


@pytest.mark.parametrize("path", SOURCES)
def test_code_is_cut_at_its_definitions_with_their_comments(path):
    source, expected = SOURCES[path]
    assert [(chunk.metadata.get("symbol", ""), *chunk.lines) for chunk in cut_code(path, source)] == expected


@pytest.mark.parametrize("path", SOURCES)
def test_the_chunks_give_their_file_back(path):
    source = SOURCES[path][0]
    stored = [
        SimpleNamespace(**dict(it), first_line=it.lines[0], last_line=it.lines[1]) for it in cut_code(path, source)
    ]
    assert source_of(stored).rstrip() == source.rstrip()


def test_a_file_that_takes_too_long_to_parse_is_cut_between_lines(monkeypatch):
    monkeypatch.setattr(trees, "SECONDS", -10)
    chunks = cut_code("a.py", "def load():\n    pass\n" * 500)
    assert [it.metadata for it in chunks] == [{"language": "python"}] * 9


def test_a_small_class_stays_whole_and_names_its_members():
    (chunk,) = cut_code("a.py", "class Pool:\n    def get(self): ...\n    def put(self): ...\n")
    assert chunk.metadata == {"language": "python", "symbol": "Pool", "symbols": ["Pool", "Pool.get", "Pool.put"]}


def test_each_piece_of_a_long_method_is_titled_by_its_declarations():
    body = "".join(f"        step_{number}()\n" for number in range(200))
    chunks = cut_code(
        "a.py", f"# Copyright Shop. All rights reserved.\n\nclass Pool(Base):\n    def fill(self):\n{body}"
    )
    assert {chunk.title for chunk in chunks} == {"class Pool(Base) > def fill(self)"}
    assert (len(chunks), chunks[0].lines[0], chunks[0].metadata["symbols"]) == (3, 3, ["Pool", "Pool.fill"])


@pytest.mark.parametrize("path", SOURCES)
def test_no_line_of_damaged_code_is_lost_or_doubled(path):
    chance = random.Random(7)
    lines = [line for source, _ in SOURCES.values() for line in source.split("\n")]
    beside = re.compile(r"import|use|using|package|namespace|#include|#endif|end|<.php|}  //|// Copyright")
    lines = [line for line in lines if not beside.match(line)] + ["é" * 90, "    x = (", "}"]
    for _ in range(15):
        source = chance.choices(lines, k=chance.randrange(80))
        chunks = cut_code(path, "\n".join(source))
        rows = [row for chunk in chunks for row in range(chunk.lines[0] - 1, chunk.lines[1])]
        assert rows == sorted(set(rows))
        assert {row for row, line in enumerate(source) if any(map(str.isalnum, line))} <= set(rows)
        assert all(chunk.text == "\n".join(source[chunk.lines[0] - 1 : chunk.lines[1]]) for chunk in chunks)
        assert all(len(chunk.text) <= MOST_CHARACTERS + 100 for chunk in chunks)


def test_tests_and_files_that_nobody_wrote_are_known():
    tests = ["tests/a.py", "a_test.go", "web/a.spec.ts", "src/test/A.java", "PoolTest.java", "test_a.py", "conftest.py"]
    assert [path for path in [*tests, "latest.py", "contest/a.py", "Audit.java", "spec.py"] if is_test(path)] == tests
    theirs = ["vendor/a.go", "a.min.js", "a.pb.go", "pnpm-lock.yaml", "web/dist/a.js"]
    assert [path for path in [*theirs, "vendors.py", "lock.py", "admin.js", "gen.py"] if is_vendored(path)] == theirs
    made = ["// Code generated by x. DO NOT EDIT.", "# This file is autogenerated by pip-compile", "/* @generated */"]
    written = ['"""Checks the ids that are generated by the server."""', "print('generated, do not edit')"]
    assert [source for source in made + written if is_generated(source)] == made


def test_the_last_matching_rule_of_each_section_gives_the_owners():
    text = (
        "* @all\n# Payments\n/src/pay/ @pay ana@example.com # on call\n"
        "/src/pay/free.py\ndocs/* @docs\n[Db] @dba\n*.sql\n"
    )
    owners = Ownership(text).of
    assert owners("src/pay/a/b.sql") == ["@pay", "ana@example.com", "@dba"]
    assert [owners(path) for path in ("src/pay/free.py", "docs/a.md", "docs/deep/a.md")] == [[], ["@docs"], ["@all"]]
    assert read_rules(text)[1].sentence() == "@pay and ana@example.com own `src/pay/`.\nPayments on call"


@pytest.mark.parametrize(
    ("place", "text", "path", "owners"),
    [
        (".github/CODEOWNERS", "/app/[id]/ @web", "app/[id]/page.tsx", ["@web"]),
        (".github/CODEOWNERS", "/app/[id]/ @web", "app/i/page.tsx", []),
        (".github/CODEOWNERS", r"/app/\[...slug\]/ @web", "app/[...slug]/page.tsx", ["@web"]),
        (".github/CODEOWNERS", "* @all\n!a.md", "a.md", ["@all"]),
        (".github/CODEOWNERS", "docs/api.md @api", "v1/docs/api.md", []),
        (".github/CODEOWNERS", "apps/ @apps\n**/logs @ops", "x/apps/logs/a.txt", ["@ops"]),
        (".github/CODEOWNERS", r"my\ docs/ @docs", "my docs/a.md", ["@docs"]),
        (".github/CODEOWNERS", "* @all\n\\#a.md @a", "#a.md", ["@all"]),
        (".github/CODEOWNERS", "* @all\n*.md docs-team", "a.md", ["@all"]),
        (".github/CODEOWNERS", "* @all\n[Docs]\n*.md @a # not @b", "a.md", ["@a"]),
        (".gitlab/CODEOWNERS", r"\#a\ #1.md @a", "#a #1.md", ["@a"]),
        (".gitlab/CODEOWNERS", "*.md @a nobody # or @b.", "a.md", ["@a", "@b"]),
        (".gitlab/CODEOWNERS", "/v[1-3]/[!_]*.[ch] @c", "v2/a.h", ["@c"]),
        (".gitlab/CODEOWNERS", "/[z-a]/*.c @c\n/z/[!_]* @d", "z/_a.c", []),
        (".gitlab/CODEOWNERS", "/app/[id]/ @a", "app/[id]/page.tsx", []),
        (".gitlab/CODEOWNERS", r"/app/\[id\]/ @a", "app/[id]/page.tsx", ["@a"]),
        (".gitlab/CODEOWNERS", "* @all\n/docs @a\n/docs/** @b", "docs/deep/a.md", ["@all"]),
        ("CODEOWNERS", "* @all\n[Docs][x] @docs\n[Unclosed heading\n*.md", "a.md", ["@all", "@docs"]),
        (".gitlab/CODEOWNERS", "docs/api.md @api", "v1/docs/api.md", ["@api"]),
        (".gitlab/CODEOWNERS", "/docs/**/*.md @docs", "docs/a.md", ["@docs"]),
        ("CODEOWNERS", "[Docs]\n*.md @a\n[DOCS]\nREADME.md @b", "README.md", ["@b"]),
        ("CODEOWNERS", "* @all\n!*.rb\n/special/*.rb @late", "special/a.rb", []),
        ("CODEOWNERS", "[Ruby] @ruby\n*.rb\n!/config/\n^[Ops][2] @ops\n/config/", "config/a.rb", ["@ops"]),
    ],
)
def test_owners_are_read_as_github_and_gitlab_read_them(place, text, path, owners):
    assert Ownership(text, place).of(path) == owners


def test_a_notebook_gives_its_cells_and_not_their_outputs():
    picture = {"data": {"image/png": "iVBOR" * 500}, "metadata": {"source": 1}}
    cells = [
        {"cell_type": "markdown", "source": ["# Churn\n", "\n", "Buyers leave in March."]},
        {"cell_type": "code", "outputs": [picture], "source": ["plot(churn)\n", "show()"]},
    ]
    text = json.dumps({"cells": cells}, indent=1)
    cut = outline(NewDocument(path="a.ipynb", content=text), str)

    (chunk,) = cut.chunks
    assert (cut.title, chunk.text) == ("Churn", "Buyers leave in March.\n\n```\nplot(churn)\nshow()\n```")
    assert [text.split("\n")[line - 1].strip() for line in chunk.lines] == ['"Buyers leave in March."', '"show()"']
    for damaged in (text[:-9], "[]", '{"cells": [1]}', '{"cells": [{"cell_type": "code", "source": [1]}]}'):
        with pytest.raises(InvalidInput, match="Jupyter"):
            outline(NewDocument(path="a.ipynb", content=damaged), str)
