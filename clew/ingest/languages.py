"""Which files are source code, which are tests, and which nobody wrote by hand. Free of pydantic, for thin clients."""

import re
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
    **dict.fromkeys(("package.json", "tsconfig.json", "composer.json"), "json"),
    "cmakelists.txt": "cmake",
    "jenkinsfile": "groovy",
    "go.mod": "go.mod",
    "pom.xml": "xml",
}

_TEST = re.compile(
    r"""(?:^|/)(?i:tests?|__tests__|specs?|e2e|testdata|__mocks__)/
    | (?:^|/)(?:test_[^/]*|conftest|tests?|[^/]*(?:[._-](?:test|spec)s?|[a-z0-9](?:Tests?|IT)))\.\w+$""",
    re.VERBOSE,
)
_NOT_OURS = re.compile(
    r"""(?:^|/)(?:vendor|vendored|_vendor|third[_-]?party|node_modules|bower_components|site-packages|Pods|\.yarn
        |dist|generated|__generated__|__snapshots__)/
    | [.-](?:min|bundle)\.\w+$ | [._](?:generated|gen|pb|g|freezed|designer|pb\.gw)\.\w+$ | _pb2(?:_grpc)?\.pyi?$
    | (?:^|/)zz_generated | [.-]lock\.(?:ya?ml|json|hcl|toml)$ | \.lock$ | (?:^|/)(?:gradlew|mvnw)(?:\.bat)?$""",
    re.VERBOSE | re.IGNORECASE,
)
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
    return _BY_NAME.get(name.name) or _BY_ENDING.get(name.suffix) or (name.stem == "dockerfile" and name.stem) or None


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_vendored(path: str) -> bool:
    """Whether the path is that of another project's code, a build's output or a lock file."""
    return bool(_NOT_OURS.search(path))


def is_generated(source: str) -> bool:
    """Whether a comment at its top says so, or it is minified."""
    head = (line[:MINIFIED_LINE] for line in source.split("\n", HEAD_LINES)[:HEAD_LINES])
    minified = len(source) > 3 * MINIFIED_LINE and len(source) / (source.count("\n") + 1) > MINIFIED_LINE
    return minified or any(_COMMENT.match(line) and _SAYS_GENERATED.match(line) for line in head)
