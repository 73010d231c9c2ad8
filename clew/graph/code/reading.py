"""Reads what one source file says by itself. Free of pydantic, for thin clients."""

import gc
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clew.graph.code.facts import Facts
from clew.graph.code.languages import go, included, packaged, python, rust, script
from clew.graph.code.languages.language import Language
from clew.graph.code.lowering import Lowering
from clew.graph.code.scopes import Outline
from clew.ingest.code.trees import LONGEST_SOURCE, dialect_of
from clew.ingest.languages import language_of

VERSION = "4"
"""To be raised when the same text gives other facts, or the same facts give other references."""
LANGUAGES = {
    it.name: it
    for it in (
        *(python.PYTHON, go.GO, rust.RUST, script.TYPESCRIPT, script.JAVASCRIPT, script.VUE, script.SVELTE),
        *(packaged.JAVA, packaged.KOTLIN, packaged.C_SHARP, packaged.PHP, included.C, included.CPP, included.RUBY),
    )
}
_MANIFESTS: dict[str, Callable[[str, str, Facts], None]] = {
    r"go\.mod": go.read_manifest,
    r"Cargo\.toml": rust.read_manifest,
    r"package\.json|[jt]sconfig.*\.json": script.read_manifest,
}


def reads(path: str) -> bool:
    return bool(language_for(path) or _manifest_reader(path))


def read(path: str, source: str) -> Facts | None:
    """None for a file whose language's references are not read."""
    language, read_manifest = language_for(path), _manifest_reader(path)
    if not (language or read_manifest):
        return None
    facts = Facts(language.name, typed=language.typed) if language else Facts(language_of(path) or "")
    source = source.removeprefix("\ufeff")
    if len(source) > LONGEST_SOURCE:
        facts.damaged = True
    elif language:
        with _without_collection():
            Lowering(Outline(language, path, language.prepare(source).encode(errors="replace"), facts)).run()
    elif read_manifest:
        read_manifest(path, source, facts)
    return facts


@contextmanager
def _without_collection() -> Iterator[None]:
    """A file's many nodes all live until its end. Looking through them meanwhile takes a quarter of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def language_for(path: str) -> Language | None:
    dialect = dialect_of(path)
    return script.TSX if dialect == "tsx" else LANGUAGES.get(dialect or "")


def _manifest_reader(path: str) -> Callable[[str, str, Facts], None] | None:
    name = path.rpartition("/")[2]
    return next((reader for pattern, reader in _MANIFESTS.items() if re.fullmatch(pattern, name)), None)
