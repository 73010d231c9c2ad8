"""Small projects whose lines say what they refer to: `-> A.b` is certain, `~> A.b` likely, and `->` alone nothing.

A definition among namesakes has its line after a colon.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.graph.code.facts import Facts
from clew.graph.code.reach import Listed
from clew.graph.code.reading import read, reads
from clew.graph.code.resolving import MOST_LIKELY, Resolver
from clew.model.code import Reference

PROJECTS = {it.stem: it for it in sorted((Path(__file__).parent / "projects").glob("*.txt"))}
CLAIM = re.compile(r"(?:#|//) ([-~]>.*)$")


def files_of(name):
    _, *parts = re.split(r"^== (.*)\n", PROJECTS[name].read_text("utf-8"), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@cache
def facts_of(path, source):
    facts = Facts.loads(read(path, source).dumps())
    return facts, facts.offers()


class Project:
    def __init__(self, sources):
        self.sources = sources
        self.read = {path: facts_of(path, source)[0] for path, source in sorted(sources.items())}
        self.offers = defaultdict(dict)
        for path in self.read:
            for key, digest in facts_of(path, sources[path])[1].items():
                self.offers[key][path] = digest

    def offering(self, key):
        return list(self.offers.get(key, ()))

    def facts(self, path):
        return self.read.get(path)

    def resolve(self, order=sorted):
        resolver = Resolver(self)
        return {path: resolver.resolve(path) for path in order(self.read)}

    def identity(self, place):
        if place.definition is None:
            return (place.path,)
        names = [it.name for it in self.read[place.path].definitions[: place.definition + 1]]
        return place.path, names[-1], names[:-1].count(names[-1])

    def edges(self, resolved):
        found = resolved.references
        return {(it.verb, self.identity(it.source), it.line, self.identity(it.target), it.certain) for it in found}

    def label(self, place):
        if place.definition is None:
            return place.path
        definitions = self.read[place.path].definitions
        own = definitions[place.definition]
        return f"{own.name}:{own.line}" if sum(it.name == own.name for it in definitions) > 1 else own.name

    def stale(self, before, resolved):
        changed = {key for key in {*self.offers, *before.offers} if self.offers.get(key) != before.offers.get(key)}
        edited = {path for path, source in self.sources.items() if source != before.sources.get(path)}
        return edited | {path for path in self.sources if path in resolved and resolved[path].needs & changed}


@pytest.mark.parametrize("name", PROJECTS)
def test_each_line_refers_to_what_it_says(name):
    project = Project(files_of(name))
    said, found = {}, {}
    for path, resolved in project.resolve().items():
        assert not project.read[path].damaged, path
        for number, line in enumerate(project.sources[path].split("\n"), 1):
            if claim := CLAIM.search(line):
                here = [it for it in resolved.references if it.line == number]
                said[path, number] = sorted(re.findall(r"[-~]> [^\s]+", claim[1]))
                found[path, number] = sorted({f"{'~-'[it.certain]}> {project.label(it.target)}" for it in here})
    assert said
    assert found == said


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(list(PROJECTS)), st.randoms(use_true_random=True))
def test_resolving_only_the_stale_files_gives_what_resolving_all_does(name, random):
    sources = files_of(name)
    edited, path = dict(sources), random.choice(list(sources))
    lines, words = sources[path].split("\n"), re.findall(r"\w+", re.sub(r"(#|//) [-~]>.*", "", sources[path]))
    match random.randrange(5):
        case 0:
            del edited[path]
        case 1:
            del lines[random.randrange(len(lines))]
            edited[path] = "\n".join(lines)
        case 2:
            lines.insert(random.randrange(len(lines)), random.choice(lines))
            edited[path] = "\n".join(lines)
        case _:
            edited[path] = re.sub(rf"\b{random.choice(words)}\b", random.choice(words), sources[path], count=2)
    one, other = Project(sources), Project(edited)
    for before, after in ((one, other), (other, one)):
        old, new = before.resolve(), after.resolve(lambda paths: random.sample(sorted(paths), len(paths)))
        for kept in after.sources.keys() - after.stale(before, old):
            assert before.edges(old[kept]) == after.edges(new[kept])
            assert (old[kept].needs, old[kept].dropped) == (new[kept].needs, new[kept].dropped)


def test_an_edit_makes_only_those_stale_that_use_what_changed():
    library = "class A:\n    def go(self): pass\nclass B:\n    def go(self): pass\ndef make():\n    return A()\n"
    sources = {
        "lib.py": library,
        "calls.py": "from lib import make\nmake()\n",
        "uses_result.py": "from lib import make\nmake().go()\n",
    }
    before = Project(sources)

    def stale(source):
        return Project(sources | {"lib.py": source}).stale(before, before.resolve()) - {"lib.py"}

    assert stale(f"def added(): pass\n\n{library}") == set()
    assert stale(library.replace("    return", "    print(B())\n    return")) == set()
    assert stale(library.replace("return A", "return B")) == {"uses_result.py"}
    assert stale(library.replace("make", "build")) == {"calls.py", "uses_result.py"}


def test_a_chain_too_long_to_follow_is_cut_at_the_same_place_in_any_order():
    sources = {f"m{n}.py": f"import m{n + 1}\nx = m{n + 1}.x\nx.go()\n" for n in range(40)}
    project = Project(sources | {"m40.py": "class A:\n    def go(self): pass\nx = A()\n"})
    forwards = project.resolve()
    assert forwards == project.resolve(lambda paths: sorted(paths, reverse=True))
    assert [it.certain for name in ("m0.py", "m39.py") for it in forwards[name].references[:1]] == [False, True]


def test_a_name_that_too_many_have_is_dropped_and_said_to_be():
    classes = "".join(f"class C{n}:\n    def go(self): pass\n" for n in range(MOST_LIKELY + 1))
    resolved = Project({"a.py": classes, "b.py": "def f(x):\n    x.go()\n"}).resolve()["b.py"]
    assert (resolved.references, resolved.dropped) == ([], {"go"})


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (
            "a.py",
            '\ufeff@cache\r\ndef f(a: int,\r\n      b=2) -> int:\r\n    """Adds. Twice."""\r\n    def g(): pass\r\n',
            [("f", "function", 2, 1, 5, "def f(a: int, b=2) -> int", "Adds.", False, False), ("f.g", "function", 5)],
        ),
        (
            "a.go",
            "package a\ntype (\n\t// A holds.\n\tA struct{}\n\tB interface{ M() }\n)\n",
            [("A", "class", 4, 3, 4, "A struct{}", "A holds."), ("B", "interface", 5), ("B.M", "method", 5)],
        ),
        (
            "a.go",
            "package a\n\n// A holds.\ntype A struct {\n}\n",
            [("A", "class", 4, 3, 5, "type A struct", "A holds.")],
        ),
        (
            "a.ts",
            "/** Reads. */\nexport function f(a: 1): void\nexport function f(a) {}\nconst o = { m() {} }\n",
            [("f", "function", 3, 1, 3, "export function f(a)", "Reads."), ("o", "constant", 4), ("o.m", "method", 4)],
        ),
        (
            "a.rs",
            "#[cfg(test)]\nmod tests {\n    fn helper() {}\n}\n",
            [("tests.helper", "function", 3, 3, 3, "fn helper()", "", True, False)],
        ),
        ("a.vue", '<p>é</p>\n<script lang="ts">\nfunction f() {}\n</script>\n', [("f", "function", 3)]),
    ],
)
def test_definitions(path, source, expected):
    found = read(path, source).definitions
    assert [it[: len(wanted)] for it, wanted in zip(found, expected, strict=True)] == expected


MORE = "// More of it.\n" * 300


@pytest.mark.parametrize(
    ("path", "source", "of_file", "of_last"),
    [
        (
            "a.go",
            f"// Package a holds.\n{MORE}package a\n\n// F adds.\n{MORE}func F() {{}}",
            "Package a holds.",
            "F adds.",
        ),
        ("a.ts", f"// Adds, e.g. two. So.\n{MORE}function f() {{}}", "", "Adds, e.g. two."),
        ("a.c", "int a; /* Not\n of f. */\n/* Adds two.\n   Then:\n * rounds */\nint f() {}", "", "Adds two."),
        ("a.c", "int a; /* Not\n * of f. */\nint f() {}", "", ""),
        ("a.js", "class A {\n  #a() {}\n  #b() {}\n}", "", ""),
        ("a.py", "# A line.\n" * 20 + '"""Holds."""\ndef f(): pass', "Holds.", ""),
    ],
    ids=range(6),
)
def test_a_comment_is_read_from_its_start(path, source, of_file, of_last):
    facts = read(path, source)
    assert (facts.about, facts.definitions[-1].about) == (of_file, of_last)


def test_a_file_that_does_not_parse_keeps_what_does():
    project = Project({"a.py": "def f(): pass\ndef g():\n    f([REDACTED])\n\ndef broken(:\n"})
    assert project.read["a.py"].damaged
    assert ("calls", ("a.py", "g", 0), 3, ("a.py", "f", 0), True) in project.edges(project.resolve()["a.py"])


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.go", "package a; func f() {\n\tg()\n\tx = [REDACTED], y)\n\tg()\n}\nfunc g() { f() }\n"),
        ("a.py", "def f():\n    g()\n    x = [REDACTED], y)\n    g()\n\ndef g(): f()\n"),
    ],
)
def test_a_bracket_that_redaction_took_costs_no_other_call(path, source):
    project = Project({path: source})
    found = [(it.line, project.label(it.target), it.certain) for it in project.resolve()[path].references]
    assert found == [(2, "g", True), (4, "g", True), (6, "f", True)]


def test_a_redacted_value_damages_nothing():
    facts = read("a.go", "package a\nfunc f(key string) {\n\tkey = [REDACTED]\n\tf(key)\n}\n")
    assert (facts.damaged, [it.line for it in facts.calls]) == (False, [4])


@pytest.mark.parametrize("path", ["a.py", "a.ts", "a.go", "A.java", "a.rs", "package.json", "Cargo.toml"])
def test_any_text_is_read(path):
    deep = 1200
    for source in ("", "\0\ud800", "[" * deep, f"x = {'f(' * deep}{')' * deep};", f"x = a{'.b()' * deep};"):
        assert Project({path: source}).resolve()[path].references == []


def test_other_files_are_not_read():
    assert [reads(it) for it in ("a.sql", "README.md", "x/go.mod", "a.kt")] == [False, False, True, True]
    assert read("a.sql", "select 1") is None


def test_a_test_with_several_calls_is_listed_where_its_first_stands():
    sites = [Reference(name=name, path="test_a.py", line=line) for line, name in enumerate("aba", 1)]
    assert Listed(sites, 3).each_once() == (sites[:2], 2)
