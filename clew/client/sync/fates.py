"""What a commit did to a file or a definition, and whether a name still means anything."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from clew.client.git import Diff, Git
from clew.graph.code import reading
from clew.graph.code.facts import HIDDEN, Definition, Facts
from clew.ingest.code.trees import LONGEST_SOURCE
from clew.ingest.languages import is_test, language_of
from clew.text.decoding import decode, is_binary

ALIKE, ALIKE_IF_SHORT, SHORT_TOKENS = 0.6, 0.9, 16
"""How much of its text a definition keeps when it is renamed. Short ones are much alike anyway."""
# What a formatter adds, drops or swaps is no token.
_TOKEN = re.compile(r"\w+|[^\w\s'\"`,;()\\]")
_COMMENT_MARK = re.compile(r"^\s*(?:#+|//+|\*)(?!\S)", re.MULTILINE)


class Place(NamedTuple):
    path: str
    symbol: str | None = None


class Fate(NamedTuple):
    change: str | None
    """None if it has only moved."""
    place: Place


class Source:
    """One version of a file. It is parsed only if that is needed."""

    def __init__(self, path: str, text: str | None) -> None:
        """`text` is None for a file that cannot be read."""
        self.path, self.text, self.readable = path, text or "", text is not None

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        return {it.name: it for it in self._facts.definitions if not it.local}

    def lines_with(self, symbol: str) -> list[str]:
        parts = symbol.split(".")
        return [line for line in self.text.split("\n") if any(part in line for part in parts)]

    def defines(self, symbol: str) -> bool:
        return symbol.rpartition(".")[2] in self.text and symbol in self.definitions

    def may_have(self, symbol: str) -> bool:
        """As an alias, an import or a field, or in a part that does not parse."""
        owner, _, own = symbol.rpartition(".")
        if not self.readable or not re.search(rf"(?<!\w){re.escape(own)}(?!\w)", self.text):
            return not self.readable
        in_type = {table: re.search(r"//([^/]+)\.\d+$", table) for table in self._facts.tables if "?" not in table}
        tables = [it for it, type in in_type.items() if (type[1] if type else "") == owner and "+" not in it]
        return self._facts.damaged or any(
            name in self._facts.tables[it] for it in tables for name in (own, HIDDEN + own)
        )

    def tokens(self, symbol: str | None) -> list[str]:
        """With its overloads, and with a type's methods wherever in the file they stand."""
        text = self.text
        if symbol:
            own = (it for it in self._facts.definitions if f"{it.name}.".startswith(f"{symbol}."))
            numbers, lines = {at for it in own for at in range(it.first - 1, it.last)}, text.split("\n")
            text = "\n".join(lines[at] for at in sorted(numbers) if at < len(lines))
        return _TOKEN.findall(_COMMENT_MARK.sub("", text))

    @cached_property
    def _facts(self) -> Facts:
        return (self.text and reading.read(self.path, self.text)) or Facts("")


class Fates:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._source = lru_cache(500)(self._read)
        self._mentioning = cache(git.mentioning)

    def at(self, commit: str, path: str) -> Source:
        blob = self._git.files_in(commit).get(path)
        return self._source(path, blob and blob.hash)

    def of_file(self, diff: Diff, edits_count: bool) -> Fate | None:
        if diff.new_path != diff.old_path and diff.old_path:
            return Fate("renamed" if diff.new_path else "removed", Place(diff.new_path or diff.old_path))
        old, new = self._versions(diff) if edits_count else (None, None)
        differs = old and new and old.readable and new.readable and old.tokens(None) != new.tokens(None)
        return Fate("changed", Place(diff.new_path or "")) if differs else None

    def of_symbol(self, symbol: str, diff: Diff, commit: list[Diff], edits_count: bool) -> Fate | None:
        old, new = self._versions(diff)
        place = Place(new.path, symbol)
        if not (old.readable and new.readable and (edits_count or old.lines_with(symbol) != new.lines_with(symbol))):
            return Fate(None, place)
        if new.defines(symbol):
            return Fate("changed" if old.tokens(symbol) != new.tokens(symbol) else None, place)
        if not (old.defines(symbol) or old.may_have(symbol)):
            return Fate(None, place)
        own, language = symbol.rpartition(".")[2], language_of(old.path)
        others = (self._versions(it) for it in commit if it is not diff and language_of(it.new_path or "") == language)
        arrivals = [(new, name) for name in new.definitions.keys() - old.definitions.keys()]
        for before, after in others:
            if own in after.text and (is_test(old.path) or not is_test(after.path)):
                arrivals += [(after, it) for it in after.definitions if _own(it) == own and not before.defines(it)]
        if moved := next((file for file, name in arrivals if name == symbol), None):
            return Fate("changed" if old.tokens(symbol) != moved.tokens(symbol) else None, Place(moved.path, symbol))
        if new.may_have(symbol):
            return Fate(None, place)
        if not (heir := _heir(symbol, old, new, arrivals)):
            return Fate("removed", place)
        # Its type may have the method still, from the parent that it has moved to.
        inherited = _own(heir.symbol or "") == own and new.defines(symbol.rpartition(".")[0])
        return Fate(None if inherited else "renamed", heir)

    def still_means(self, name: str, was: Place, commit: str, paths: Iterable[str] | None) -> bool:
        """Whether the name, as the note writes it, fits a definition in these files, or else in any."""
        symbol = was.symbol or ""
        owner, _, own = symbol.rpartition(".")
        # In `cart.total`, the type is only a guess from a variable's name.
        if owner and _own(owner) in re.findall(r"\w+", name):
            files = self._naming(_own(owner), was, commit, paths)
            heads = (it.definitions[owner].signature for it in files if it.defines(owner))
            parents = {word for head in heads for word in re.findall(r"\b_*[A-Z]\w*", head)} - {_own(owner)}
            inherited = (file.defines(f"{it}.{own}") for it in parents for file in self._naming(it, was, commit, None))
            return any(it.defines(symbol) for it in files) or any(inherited)
        files = self._naming(own, was, commit, paths)
        # A setting is read by a string, and a deprecated name may be served by one.
        if not owner and any(re.search(rf"[\"']{re.escape(own)}[\"']", file.text) for file in files):
            return True
        is_loose = bool(owner) or name == own
        return any(it == symbol or (is_loose and _own(it) == own) for file in files for it in file.definitions)

    def _naming(self, word: str, was: Place, commit: str, paths: Iterable[str] | None) -> list[Source]:
        """The files of its language that may define the word. A test stands in only for a test."""
        language, paths = language_of(was.path), self._mentioning(commit, word) if paths is None else paths
        alike = (it for it in paths if language_of(it) == language and is_test(it) <= is_test(was.path))
        return [file for path in alike if word in (file := self.at(commit, path)).text]

    def _versions(self, diff: Diff) -> tuple[Source, Source]:
        old_path, new_path = diff.old_path or diff.new_path or "", diff.new_path or diff.old_path or ""
        return self._source(old_path, diff.old_blob), self._source(new_path, diff.new_blob)

    def _read(self, path: str, blob: str | None) -> Source:
        data = self._git.read_if_there(blob, LONGEST_SOURCE) if blob else b""
        unreadable = data is None or is_binary(data) or data.startswith(b"version https://git-lfs")
        return Source(path, None if unreadable else decode(data or b"", lambda notice: None).replace("\r\n", "\n"))


def _heir(symbol: str, old: Source, new: Source, arrivals: list[tuple[Source, str]]) -> Place | None:
    """The new definition that is most like it, unless another that left with it is more like that one."""
    if not (was := old.definitions.get(symbol)):
        return None

    owner, _, own = symbol.rpartition(".")
    renamed = _heir(owner, old, new, arrivals) if owner and owner not in new.definitions else None
    if renamed and any((file.path, name) == (renamed.path, f"{renamed.symbol}.{own}") for file, name in arrivals):
        return Place(renamed.path, f"{renamed.symbol}.{own}")

    def candidates() -> Iterator[tuple[float, Source, str]]:
        for file, name in arrivals:
            beside = name.rpartition(".")[0] == owner and file.definitions[name].kind == was.kind
            if beside or _own(name) == own:
                yield _likeness(old, symbol, file, name), file, name

    ranked = sorted(candidates(), key=lambda it: (-it[0], posixpath.basename(it[1].path), it[2]))
    least = ALIKE if len(old.tokens(symbol)) > SHORT_TOKENS else ALIKE_IF_SHORT
    if not ranked or ranked[0][0] < least or (ranked[1:] and ranked[1][0] == ranked[0][0]):
        return None
    score, file, name = ranked[0]
    rivals = (it for it in old.definitions.keys() - new.definitions.keys() if old.definitions[it].kind == was.kind)
    return None if any(_likeness(old, it, file, name) > score for it in rivals) else Place(file.path, name)


def _likeness(old: Source, symbol: str, new: Source, name: str) -> float:
    """The share of neighbouring tokens that they have in common, their own names aside."""
    first, second = (
        Counter(pairwise("" if token in called.split(".") else token for token in file.tokens(called)))
        for file, called in ((old, symbol), (new, name))
    )
    return 2 * (first & second).total() / max(first.total() + second.total(), 1)


def _own(symbol: str) -> str:
    return symbol.rpartition(".")[2]
