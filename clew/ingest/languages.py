"""Which files are source code, which are tests, and which nobody wrote by hand. Free of pydantic, for thin clients."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import PurePosixPath

_ENDINGS = {
    "python": "py pyi",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts tsx mts cts",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "c": "c h",
    "c++": "cc cpp cxx hh hpp hxx cu",
    "c#": "cs",
    "clojure": "clj cljs cljc",
    "css": "css scss sass less",
    "elixir": "ex exs",
    "erlang": "erl hrl",
    "f#": "fs",
    "fortran": "f90 f95",
    "groovy": "groovy gradle",
    "haskell": "hs",
    "julia": "jl",
    "kotlin": "kt kts",
    "lisp": "lisp el scm",
    "objective-c": "m mm",
    "ocaml": "ml mli",
    "perl": "pl pm",
    "powershell": "ps1",
    "protobuf": "proto",
    "ruby": "rb rake gemspec",
    "shell": "sh bash zsh fish bat",
    "solidity": "sol",
    "terraform": "tf hcl",
    "yaml": "yaml yml",
    "ini": "ini cfg",
    "make": "mk",
    **{
        name: name
        for name in "astro cmake dart graphql lua nix php prisma r scala sql svelte swift toml vue zig".split()
    },
}
_BY_ENDING = {f".{ending}": language for language, endings in _ENDINGS.items() for ending in endings.split()}
_BY_NAME = {
    **dict.fromkeys(("dockerfile", "containerfile"), "dockerfile"),
    **dict.fromkeys(("makefile", "gnumakefile", "justfile"), "make"),
    **dict.fromkeys(("gemfile", "rakefile", "vagrantfile"), "ruby"),
    **dict.fromkeys(("package.json", "composer.json"), "json"),
    "cmakelists.txt": "cmake",
    "jenkinsfile": "groovy",
    "go.mod": "go.mod",
    "pom.xml": "xml",
}

_TEST = re.compile(
    r"""(?:^|/)(?i:tests?|__tests__|specs?|e2e|testdata|__mocks__)/
    | (?:^|/)(?:test_[^/]*|conftest|tests?|[^/]*(?:[._-](?:test|spec)(?:s|-d)?|[a-z0-9](?:Tests?|IT)))\.\w+$""",
    re.VERBOSE,
)
_TEST_AFFIX = re.compile(r"^[Tt]est_?|(?:[._-](?:test|spec)(?:s|-d)?|Tests?|IT|Spec)$")
_FOLDERS_OWN = ("__init__", "index", "mod", "")
_DECLARATIVE = frozenset(("", *"cmake css dockerfile go.mod ini json make toml xml yaml".split()))
_NOT_OURS = re.compile(
    r"""(?:^|/)(?:_vendor|node_modules|bower_components|site-packages|(?-i:Pods)|\.yarn|__generated__|__snapshots__)/
    | [.-](?:min|bundle)\.\w+$ | [._](?:generated|gen|pb|g|freezed|designer|pb\.gw)\.\w+$ | _pb2(?:_grpc)?\.pyi?$
    | (?:^|/)zz_generated | [.-]lock\.(?:ya?ml|json|hcl|toml)$ | \.lock$ | (?:^|/)(?:gradlew|mvnw)(?:\.bat)?$""",
    re.VERBOSE | re.IGNORECASE,
)
_OTHERS_FOLDER = re.compile(r"(?:^|/)(?:vendor|vendored|third[_-]?party|generated|dist)/", re.IGNORECASE)
# Below these, a folder is named after what its code is about, such as a shop's vendors.
_NAMED_BY_SUBJECT = re.compile(
    r"(?:^|/)(?:java|kotlin|scala|groovy|com|org|cmd|controllers|models|views|components|pages|routes|features)$",
    re.IGNORECASE,
)
_VENDOR_PACKAGE = re.compile(r"((?:[^/]*/)*?)vendor/")
_CAME_WITH_A_COPY = re.compile(
    r"/(?:[^/]*\.)?(?:LICEN[CS]E|COPYING)(?![^/]*\.py$)|/(?:vendor|requirements)\.txt$|\.(?:dist|egg)-info/"
)
_JSON_BY_HAND = re.compile(r"(?:.*[._-])?(?:schema|openapi|swagger)(?:[._-].*)?\.json|[jt]sconfig.*\.json")
_SHEBANG = re.compile(r"#![ \t]*(?:\S*/env[ \t]+(?:-\S+[ \t]+)*)?(?:\S*/)?([a-z]+)")
_INTERPRETERS = {"node": "javascript", "deno": "typescript", "uv": "python", "pwsh": "powershell"}
_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`""")
_SAYS_GENERATED = re.compile(
    r"""^\W*(?:@generated\b | (?:this\ (?:file|code)\ (?:is|was|has\ been)\ |code\ )?
        (?:(?:auto(?:matically)?[- ]?|machine[- ])generated\b | @?generated\ (?:by|from|with|automatically|code|file)\b)
        | .*\bgenerated\b.*\bdo\ not\ (?:edit|modify) | do\ not\ (?:edit|modify)\b.*\bgenerated\b)""",
    re.VERBOSE | re.IGNORECASE,
)
_COMMENT = re.compile(r"\s*(?:#|//|/\*|\*|--|;|<!--|\"\"\")")
HEAD_LINES = 30
MINIFIED_LINE = 300
"""The mean length of a line, past which no person laid the file out."""


def language_of(path: str) -> str | None:
    """None when the name does not say that the file is code or configuration."""
    name = PurePosixPath(path.lower())
    if name.suffix == ".json" and (_JSON_BY_HAND.fullmatch(name.name) or name.parent.name in ("schema", "schemas")):
        return "json"
    return _BY_NAME.get(name.name) or _BY_ENDING.get(name.suffix) or (name.stem == "dockerfile" and name.stem) or None


def language_of_script(source: str) -> str | None:
    """By its first line. None unless that names an interpreter."""
    if not (found := _SHEBANG.match(source)):
        return None
    return "shell" if found[1].endswith("sh") and found[1] != "pwsh" else _INTERPRETERS.get(found[1], found[1])


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


@lru_cache(4096)
def topic_of(path: str) -> str:
    """What a file's name says that it is about, which a test shares with what it is named after."""
    file = PurePosixPath(path)
    stem = _TEST_AFFIX.sub("", file.stem) if is_test(path) else file.stem
    return re.sub(r"[\W_]", "", (file.parent.name if stem in _FOLDERS_OWN else stem).casefold())


def has_references(language: str) -> bool:
    """Configuration, styles and schemas call nothing."""
    return language not in _DECLARATIVE


def own_vendor_packages(paths: Collection[str]) -> set[str]:
    """The Python packages, each with a final slash, that are called vendor and show no sign of being copies."""
    inside = [(found[0], found[1], path) for path in paths if (found := _VENDOR_PACKAGE.match(path))]
    own = {it for it, above, _ in inside if f"{above}__init__.py" in paths or f"{it}models.py" in paths}
    return own - {folder for folder, _, path in inside if _CAME_WITH_A_COPY.search(path, len(folder) - 1)}


def is_vendored(path: str, own_packages: Collection[str] = ()) -> bool:
    """Whether the path is that of another project's code, a build's output or a lock file."""
    if (package := _VENDOR_PACKAGE.match(path)) and package[0] in own_packages and language_of(path) == "python":
        path = package[1] + path[package.end() :]
    if _NOT_OURS.search(path):
        return True
    if not (folder := _OTHERS_FOLDER.search(path)):
        return False
    above = path[: folder.start()]
    is_package = bool(above) and language_of(path) in ("java", "kotlin", "scala", "c#") and "generated" not in folder[0]
    return not (is_package or _NAMED_BY_SUBJECT.search(above))


def is_generated(source: str) -> bool:
    """Whether a comment at its top says so, or it is minified."""
    head = (line[:MINIFIED_LINE] for line in source.split("\n", HEAD_LINES)[:HEAD_LINES])
    # One long string, such as a key or a query, does not make a file minified.
    minified = _has_long_lines(source) and _has_long_lines(_STRING.sub('""', source))
    return minified or any(_COMMENT.match(line) and _SAYS_GENERATED.match(line) for line in head)


def _has_long_lines(source: str) -> bool:
    return len(source) > 3 * MINIFIED_LINE and len(source) / (source.count("\n") + 1) > MINIFIED_LINE
