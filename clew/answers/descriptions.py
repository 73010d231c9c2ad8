"""What a project or one of its folders is for, in its own words."""

import posixpath
import re
from collections.abc import Iterator

from clew.index.catalog import Scope
from clew.store.derived.code import Symbol
from clew.store.tables import Tables
from clew.text import blocks
from clew.text.sentences import sentences

MANIFESTS = ("pyproject.toml", "Cargo.toml", "package.json", "composer.json", "setup.cfg")
READMES = ("README.md", "README.rst", "README.txt", "README", "readme.md", "Readme.md", "README.adoc")
PACKAGE_FILES = ("__init__", "doc", "lib", "mod", "index", "package-info")
FEWEST_WORDS = 4
CHUNKS_READ = 4
_DESCRIPTION = re.compile(r"""^\s{0,4}"?description"?\s*[:=]\s*["']?(.+?)["']?,?\s*$""", re.MULTILINE)
_NO_PROSE = re.compile(r"<h\d.*?</h\d>|^\s*(?:#|\.\. |:|\||[-*+] |[=~^-]{3}).*|<[^<>]*>|(?<=[\w`])_+(?=\W|$)", re.M)


class Descriptions:
    def __init__(self, db: Tables, scope: Scope, namespace: str, project: str) -> None:
        self._db, self._scope, self._namespace, self._project = db, scope, namespace, project

    def of_folder(self, folder: str, files: list[Symbol]) -> str:
        """Its package's comment, its manifest's description, or its README's sentence that says what it is."""
        name = posixpath.basename(folder) or self._project
        own = (it for it in files if posixpath.dirname(it.path) == folder)
        said = [
            it.about for it in own if posixpath.splitext(it.name)[0] in PACKAGE_FILES or it.about.startswith("Package ")
        ]
        said += [found[1] for text in self._texts(folder, MANIFESTS) if (found := _DESCRIPTION.search(text))]
        defining = re.compile(rf"(?:\S+ ){{0,2}}\S*{re.escape(name)}\S*.{{0,40}}? (?:is|are|provides|contains) ", re.I)
        said += filter(defining.match, self._readme(folder))
        return next((it for it in said if len(it.split()) >= FEWEST_WORDS), "")

    def opening(self, folder: str) -> str:
        """Its README's first sentence, whatever that is about."""
        return next(self._readme(folder), "")

    def _readme(self, folder: str) -> Iterator[str]:
        for text in self._texts(folder, READMES):
            prose = _NO_PROSE.sub("", blocks.without_comments(blocks.without_fences(text)))
            for sentence in sentences(blocks.plain(prose).replace("\n>", "\n").removeprefix(">")):
                words = sentence.split()
                if len(words) >= FEWEST_WORDS and sentence.rstrip().endswith((".", "!")):
                    yield " ".join(words)

    def _texts(self, folder: str, names: tuple[str, ...]) -> Iterator[str]:
        for name in names:
            if document := self._db.documents.find(self._namespace, self._project, posixpath.join(folder, name)):
                chunks = self._db.memories.chunks_from(document.number, 0, CHUNKS_READ)
                yield from (chunk.text for chunk in chunks if self._scope.allows(chunk.row))
