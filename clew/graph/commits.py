"""A stored commit, and the files and people that commits have in common through renames and other names."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.index.catalog import Mask
from clew.model.memories import Metadata
from clew.model.repositories import RENAMED_TO
from clew.store.record.memories import MemoryRecord
from clew.store.record.repositories import ABANDONED
from clew.text.words import unaccented

MEANT_SHARE = 0.9
"""Of several who share a first name, it means the one who has this much of their commits."""
Places = NDArray[np.int64]


class Change(NamedTuple):
    """A commit. Times are UTC microseconds."""

    row: int
    commit: str
    subject: str
    author: str
    created_at: int
    files: list[str]
    """By their paths at that time."""
    release: str | None
    first_tags: list[str]
    added: list[str]
    deleted: list[str]
    renamed: dict[str, str]
    """The earlier path, by the new one."""
    coauthors: list[str]
    also_known_as: list[str]
    saved_at: int
    abandoned: bool


class Files:
    """Each file has one number through all its renames. A new file at a path that another has left gets its own."""

    def __init__(self, commits: list[Change]) -> None:
        self.paths: list[str] = []
        self.latest: dict[str, int] = {}
        """The file that last had each path."""
        self._count = len(commits)
        self._joined: dict[int, int] = {}
        self._born: set[int] = set()
        exists, touches = {}, []
        for place in reversed(range(len(commits))):
            commit = commits[place]
            added, deleted = set(commit.added), set(commit.deleted)
            for path in commit.files:
                earlier = None if commit.abandoned else commit.renamed.get(path)
                number = self._rename(earlier, path) if earlier else self._at(path, path in added)
                touches += [(place, number, name) for name in (path, earlier) if name]
                # An edit proves nothing: it may be from a branch that was merged after the file was deleted.
                if not commit.abandoned and (earlier or path in added or path in deleted or number not in exists):
                    exists[number] = path not in deleted
        touches = [(place, self._root(number), name) for place, number, name in touches]
        self.latest = {path: self._root(number) for path, number in self.latest.items()}
        self.exists = np.array(
            [exists.get(it, False) and it not in self._joined for it in range(len(self.paths))], bool
        )
        pairs = np.array(list({touch[:2] for touch in touches}), np.int64).reshape(-1, 2)
        self.commit, self.file = pairs[:, 0].copy(), pairs[:, 1].copy()
        """Side by side: each commit's place, and a file that it changed."""
        self.changed_in = {(commits[place].row, name): it for place, it, name in touches if it != self.latest[name]}
        self._by_name = defaultdict(list)
        for place, _, name in touches:
            self._by_name[name].append(place)

    def numbers(self, paths: Iterable[str]) -> list[int]:
        found = []
        for path in map(_plain, paths):
            if (own := self.latest.get(path)) is not None and self.exists[own] and self.paths[own] == path:
                found.append(own)
                continue
            inside = [number for name, number in self.latest.items() if name.startswith(f"{path}/") or not path]
            here = [it for it in inside if self.exists[it] and self.paths[it].startswith(f"{path}/")]
            # A folder that has moved stands for its files, wherever they are now.
            found += (here or inside) + ([self.latest[path]] if path in self.latest else [])
        return found

    def touching(self, paths: list[str]) -> Mask:
        wanted, touched = np.zeros(len(self.paths), bool), np.zeros(self._count, bool)
        wanted[self.numbers(paths)] = True
        touched[self.commit[wanted[self.file]]] = True
        folders = tuple(f"{_plain(path)}/" for path in paths)
        touched[[place for name, places in self._by_name.items() if name.startswith(folders) for place in places]] = (
            True
        )
        return touched

    def counts(self, commits: Mask) -> Places:
        return np.bincount(self.file[commits[self.commit]], minlength=len(self.paths))

    def _at(self, path: str, added: bool) -> int:
        number = self._root(self.latest[path]) if path in self.latest else None
        if number is None or (added and self.paths[number] != path and number in self._born):
            number = self.latest[path] = len(self.paths)
            self.paths.append(path)
        if added:
            self._born.add(number)
        return number

    def _rename(self, earlier: str, path: str) -> int:
        number = self._at(earlier, False)
        if path in self.latest and (other := self._root(self.latest[path])) != number and self.paths[other] == path:
            self._joined[other] = number
        self.latest[path], self.paths[number] = number, path
        return number

    def _root(self, number: int) -> int:
        while number in self._joined:
            number = self._joined[number]
        return number


class People:
    def __init__(self, commits: list[Change]) -> None:
        self.numbers: dict[str, int] = {}
        """By each name, folded."""
        groups: dict[str, set[str]] = {}
        for names in dict.fromkeys(it for commit in commits for it in _signed(commit)):
            joined = set(names).union(*(groups.get(folded(name), ()) for name in names))
            groups |= dict.fromkeys(map(folded, joined), joined)
        used = Counter(commit.author for commit in commits)
        self.names: list[list[str]] = []
        for key, group in groups.items():
            if key not in self.numbers:
                self.numbers |= dict.fromkeys(map(folded, group), len(self.names))
                self.names.append(sorted(group, key=lambda it: (not used[it], " " not in it, -used[it], it)))
        self.of_commits = np.array([self.numbers[folded(it.author)] for it in commits], np.int64)
        self.named_in = defaultdict(list)
        for place, commit in enumerate(commits):
            for name in (commit.author, *commit.coauthors):
                self.named_in[self.numbers[folded(name)]].append(place)

    def find(self, name: str) -> int:
        """-1 for nobody."""
        if (key := folded(name)) in self.numbers:
            return self.numbers[key]
        part = unaccented(f" {key} ")
        fitting = {number: len(self.named_in[number]) for known, number in self._plain_names if part in known}
        return next((it for it in fitting if fitting[it] >= MEANT_SHARE * sum(fitting.values())), -1)

    @cached_property
    def _plain_names(self) -> list[tuple[str, int]]:
        return [(unaccented(f" {name} "), number) for name, number in self.numbers.items()]


def texts_in(metadata: Metadata, key: str) -> list[str]:
    """Whatever someone who edited the commit's memory has made of it."""
    held = metadata.get(key, [])
    return list(map(str, held if isinstance(held, list) else [held]))


def to_change(memory: MemoryRecord) -> Change:
    listed = partial(texts_in, memory.metadata)
    return Change(
        row=memory.row,
        commit=str(memory.metadata.get("commit", "")),
        subject=memory.text.partition("\n")[0],
        author=memory.author or "unknown",
        created_at=memory.created_at,
        files=memory.files,
        release=next(iter(listed("release")), None),
        first_tags=listed("first_tags") or listed("release"),
        added=listed("added"),
        deleted=listed("deleted"),
        renamed={new: old for old, _, new in (it.partition(RENAMED_TO) for it in listed("renamed"))},
        coauthors=listed("coauthors"),
        also_known_as=listed("also_known_as"),
        saved_at=memory.updated_at,
        abandoned=ABANDONED in memory.metadata,
    )


def _signed(commit: Change) -> list[tuple[str, ...]]:
    """The names of each person in it."""
    return [(commit.author, *commit.also_known_as), *((name,) for name in commit.coauthors)]


def folded(name: str) -> str:
    return name.strip().removeprefix("@").casefold()


def _plain(path: str) -> str:
    return "" if path == "." else path.removeprefix("./").strip("/")
