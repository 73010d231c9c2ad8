"""What a project or one of its folders is for, in its own words."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from clew.index.catalog import Scope
from clew.ingest.languages import is_test
from clew.store.derived.code import Symbol
from clew.store.tables import Tables
from clew.text import blocks
from clew.text.paths import ends_in, is_within
from clew.text.sentences import sentences

MANIFESTS = ("pyproject.toml", "Cargo.toml", "package.json", "composer.json", "setup.cfg")
READMES = ("README.md", "README.rst", "README.txt", "README", "readme.md", "Readme.md", "README.adoc")
PACKAGE_FILES = ("__init__", "doc", "lib", "mod", "index", "package-info")
FEWEST_WORDS, SUBJECT_WORDS = 3, 5
CHUNKS_READ, GUIDE_CHUNKS_READ = 4, 60
_GUIDE = re.compile(r"(?:(?:\.github|docs?)/)?(?:readme|contributing|architecture|agents|claude|hacking)\.\w+", re.I)
_ENTRY = re.compile(r"^[ \t]*[-*|] +[*\[]*`+([\w./@-]+)`+(?:\]\(\S*\))?\** *[:|–—-] +([^|\n]+)", re.MULTILINE)
_MARKED = re.compile(r"(?:(?::\w+)+:|\[)?`+~?([^`<]+?)(?:\s+<[^`]*>)?`+(?:\](?:\([^()]*\))?)?")
_DESCRIPTION = re.compile(r"""^\s{0,4}"?description"?\s*[:=]\s*["']?(.+?)["']?,?\s*$""", re.MULTILINE)
_NO_PROSE = re.compile(r"<h\d.*?</h\d>|^\s*(?:#|\.\. |:|\||[-*+] |[=~^-]{3}).*|<[^<>]*>|(?<=[\w`])_+(?=\W|$)", re.M)


class Descriptions:
    def __init__(self, db: Tables, scope: Scope, namespace: str, project: str) -> None:
        self._db, self._scope, self._namespace, self._project = db, scope, namespace, project

    def of_folder(self, folder: str, files: list[Symbol]) -> str:
        return next((it for it in self._said_of(folder, files) if len(it.split()) >= FEWEST_WORDS), "")

    def opening(self, folder: str) -> str:
        """Its README's first sentence, whatever that is about."""
        return next(self._prose(self._paths(folder, READMES)), "")

    def _said_of(self, folder: str, files: list[Symbol]) -> Iterator[str]:
        """By its package's comment, its manifest, a guide's list of the folders, its README, or a page of its name."""
        name = posixpath.basename(folder) or self._project
        for it in files:
            is_package = posixpath.splitext(it.name)[0] in PACKAGE_FILES or it.about.startswith("Package ")
            if is_package and posixpath.dirname(it.path) == folder:
                yield unmarked(it.about)
        manifests = self._texts(self._paths(folder, MANIFESTS))
        yield from (found[1] for text in manifests if (found := _DESCRIPTION.search(text)))
        yield from (said for path, said in self._listed if folder and ends_in(folder, path))
        # The name is the subject, perhaps with a noun or an aside, and not as in "X also has a shell that is small".
        subject = rf"(?:\S*[^\s:] ){{0,2}}\S*{re.escape(name)}(?!['’]s)\S*(?: \S+)?(?: \([^()]*\)|(?<=,)[^,]*,)?"
        defining = f"{subject} (?:is an?|is the|are|provides|contains) "
        yield from filter(re.compile(defining, re.I).match, self._prose(self._paths(folder, READMES)))
        if folder and len(pages := self._pages.get(_topic(name), [])) == 1 and self._is_only(folder):
            # A page may open with the problem, and come to its subject later.
            opening = next(self._prose(pages), "")
            if _topic(name) in _letters("".join(opening.split()[:SUBJECT_WORDS])):
                yield opening

    def _is_only(self, folder: str) -> bool:
        """Whether no other has its name, as `physics/vector` has that of `vector`. The page could be about either."""
        paths = self._db.symbols.paths_ending(self._namespace, self._project, posixpath.basename(folder))
        return all(is_within(it, folder) or is_test(it) for it in paths)

    @cached_property
    def _documents(self) -> list[str]:
        return list(self._db.documents.titles(self._namespace, self._project))

    @cached_property
    def _listed(self) -> list[tuple[str, str]]:
        """Entries such as "- `core`: The engine", each with its first sentence."""
        texts = self._texts(filter(_GUIDE.fullmatch, self._documents), GUIDE_CHUNKS_READ)
        entries = (entry for text in texts for entry in _ENTRY.findall(text))
        return [(path.strip("/"), next(iter(sentences(blocks.plain(said))), "").strip()) for path, said in entries]

    @cached_property
    def _pages(self) -> dict[str, list[str]]:
        pages: dict[str, list[str]] = {}
        for path in self._documents:
            pages.setdefault(_topic(posixpath.splitext(posixpath.basename(path))[0]), []).append(path)
        return pages

    def _prose(self, paths: Iterable[str]) -> Iterator[str]:
        for text in self._texts(paths):
            prose = _NO_PROSE.sub("", unmarked(blocks.without_comments(blocks.without_fences(text))))
            for sentence in sentences(blocks.plain(prose).replace("\n>", "\n").removeprefix(">")):
                words = sentence.split()
                if len(words) > FEWEST_WORDS and sentence.rstrip().endswith((".", "!")):
                    yield " ".join(words)

    def _paths(self, folder: str, names: tuple[str, ...]) -> Iterator[str]:
        return (posixpath.join(folder, name) for name in names)

    def _texts(self, paths: Iterable[str], most: int = CHUNKS_READ) -> Iterator[str]:
        for path in paths:
            if document := self._db.documents.find(self._namespace, self._project, path):
                chunks = self._db.memories.chunks_from(document.number, 0, most)
                yield from (chunk.text for chunk in chunks if self._scope.allows(chunk.row))


def unmarked(comment: str) -> str:
    """With its links to code as plain names. Nothing if it is a piece of an example."""
    return "" if "```" in comment else _MARKED.sub(r"\1", comment)


def _topic(name: str) -> str:
    return _letters(name).removesuffix("s")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
