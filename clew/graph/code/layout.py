"""A project's main parts, the symbols that matter in each, and how the parts depend on each other."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from clew.graph.code.reach import TYPES, firsts
from clew.ingest.languages import has_references
from clew.store.derived.code import FILE, Symbol
from clew.store.tables import Tables
from clew.text.paths import is_within

LARGEST_PART = 1 / 3
"""A folder with more of the code than this is shown as its subfolders."""
LARGEST_HEAP = 0.6
"""A folder's own files are one part up to this share, and past it are each a part."""
LEAST_DEPENDENCY = 0.08
"""The share of a part's outward references that another must get, to be named."""
FEWEST_SYMBOLS = 3
TYPE_WEIGHT = 1.3
"""A type says more of what a part is for than a helper with as many users does."""
_ASIDE = re.compile(r"(?:^|/)_*(?:examples?|samples?|demos?|bench(?:es|marks?)?|docs?|extras|scripts)_*(?:/|$)")


class Part(NamedTuple):
    path: str
    """A folder or a file. A folder stands without the subfolders that are parts themselves."""
    files: list[Symbol]

    @property
    def lines(self) -> int:
        return sum(file.last for file in self.files)


class Layout:
    """As the project was at one moment. Only certain references count."""

    def __init__(self, db: Tables, namespace: str, project: str) -> None:
        stored = [it for it in db.symbols.files(namespace, project) if has_references(it.language)]
        self.languages = {it.number: it.language for it in stored}
        self.files = db.symbols.in_files(self.languages, whole=True)
        self._uses: dict[int, Counter[int]] = defaultdict(Counter)
        """By file, how many of each other file's symbols it refers to outside tests."""
        users: dict[tuple[int, str], set[int]] = defaultdict(set)
        for user, needs, file, name, kind in db.symbols.uses_between_files(namespace, project):
            # An import counts for nothing, since it may serve only the tests in the same file.
            self._uses[user][file] += needs and kind != FILE
            if kind != FILE:  # whoever uses a method uses its type
                users[file, name.partition(".")[0]].add(user)
        self._users = {symbol: len(files) for symbol, files in users.items()}

    def within(self, path: str, tests: bool) -> list[Symbol]:
        return [it for it in self.files if it.test == tests and is_within(it.path, path)]

    def parts(self, path: str) -> list[Part]:
        """The largest first, and examples and the like last. Tests count only where there is nothing else."""
        whole = Part(path, self.within(path, tests=False) or self.within(path, tests=True))
        due, parts, lines = _divided(whole), list[Part](), whole.lines
        while due:
            part = due.pop()
            inner = _divided(part)
            if len(inner) > 1 and part.lines > LARGEST_PART * lines:
                due += inner
            elif len(part.files) > 1 and part.lines > LARGEST_HEAP * lines:
                parts += (Part(file.path, [file]) for file in part.files)
            elif len(part.files) > 1 or (len(part.path) > len(path) and self.is_whole(part)):
                parts.append(part)
            else:
                parts.append(Part(part.files[0].path, part.files))
        return sorted(parts, key=lambda part: (is_aside(part.path, path), -part.lines, part.path))

    def is_whole(self, part: Part) -> bool:
        """Whether it is all of its folder, and not just the files beside subfolders that are parts themselves."""
        return len(self.within(part.path, tests=part.files[0].test)) == len(part.files)

    def own_files(self, path: str) -> list[Part]:
        """Each file that is directly in the folder, the largest first."""
        files = [it for it in self.files if posixpath.dirname(it.path) == path]
        parts = (Part(it.path, [it]) for it in [it for it in files if not it.test] or files)
        return sorted(parts, key=lambda part: (-part.lines, part.path))

    def key_symbols(self, db: Tables, part: Part, count: int) -> list[Symbol]:
        """Those at the top of their files that most other files use, tests too: those show what a user calls.

        Length counts as well, or the one-line helpers would win.
        """

        def weight(it: Symbol) -> tuple[float, int]:
            users, lines = self._users.get((it.file, it.name), 0), it.last - it.first + 1
            worth = math.sqrt(users) * math.log1p(lines) * (TYPE_WEIGHT if it.kind in TYPES else 1)
            return -worth, -lines

        outer = db.symbols.outermost(file.file for file in part.files)
        own = [it for it in outer if not it.test or part.files[0].test]
        ranked = sorted([it for it in own if not is_private(it)] or own, key=weight)
        used = [it for place, it in enumerate(ranked) if place < FEWEST_SYMBOLS or weight(it)[0]][: 2 * count]
        return firsts(used, lambda it: it.name)[:count]

    def joins(self, part: Part, parts: Iterable[Part]) -> int:
        """How many of them it refers to at all."""
        used = {it for file in part.files for it in self._uses.get(file.file, ())}
        return sum(any(file.file in used for file in other.files) for other in parts)

    def depends_on(self, part: Part, parts: Iterable[Part]) -> list[str]:
        """The parts that it refers to most. A file outside them all counts for its folder."""
        owners = {file.file: posixpath.dirname(file.path) for file in self.files}
        owners |= {file.file: other.path for other in parts for file in other.files}
        counts: Counter[str] = Counter()
        for file in part.files:
            for used, count in self._uses.get(file.file, {}).items():
                counts[owners.get(used, part.path)] += count
        del counts[part.path]
        return [path for path, count in counts.most_common() if count > LEAST_DEPENDENCY * counts.total()]

    def between(self, parts: Iterable[Part]) -> Counter[tuple[str, str]]:
        """How much each refers to each other."""
        owners = {file.file: part.path for part in parts for file in part.files}
        counts = Counter[tuple[str, str]]()
        for file, owner in owners.items():
            for used, count in self._uses.get(file, {}).items():
                if count and owners.get(used, owner) != owner:
                    counts[owner, owners[used]] += count
        return counts

    def outside(self, parts: Iterable[Part]) -> tuple[Counter[str], Counter[str]]:
        """How much they refer to each folder of the other files, and how much each such folder to them."""
        own = {file.file for part in parts for file in part.files}
        others = {it.file: posixpath.dirname(it.path) for it in self.files if it.file not in own and not it.test}
        uses, used_by = Counter[str](), Counter[str]()
        for file, counts in self._uses.items():
            for used, count in counts.items():
                if file in own and used in others:
                    uses[others[used]] += count
                elif used in own and file in others:
                    used_by[others[file]] += count
        return +uses, +used_by


def is_aside(path: str, within: str) -> bool:
    return bool(_ASIDE.search(path, len(within)))


def is_private(it: Symbol) -> bool:
    return it.name.startswith("_") or (it.path.endswith(".go") and not it.name[:1].isupper())


def _divided(part: Part) -> list[Part]:
    """Its own files, and each subfolder. A folder that holds only one other stands for that."""
    if not part.files:
        return []
    top = posixpath.commonpath(posixpath.dirname(file.path).lstrip("/") for file in part.files)
    groups: dict[str, list[Symbol]] = defaultdict(list)
    for file in part.files:
        groups["".join(file.path.lstrip("/").removeprefix(top).lstrip("/").split("/")[:-1][:1])].append(file)
    paths = {name: posixpath.commonpath(posixpath.dirname(it.path) for it in own) for name, own in groups.items()}
    return [
        Part(it.removesuffix("/src") if name not in ("", "src") else it, groups[name]) for name, it in paths.items()
    ]
