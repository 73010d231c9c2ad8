"""What became of a file or folder that a name once fitted, as far as the stored commits tell."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from clew.graph.commits import Change
from clew.model.outrun import new_folder, spells
from clew.text.paths import folders_above


class Departure(NamedTuple):
    kind: Literal["file", "folder"]
    path: str
    commit: Change
    to: str | None
    """None if it was deleted."""


class Departures:
    def __init__(self, newest_first: Sequence[Change]) -> None:
        self._left: dict[str, Departure | None] = {}
        """By every path that a commit has touched. None while a file is there."""
        for commit in reversed(newest_first):
            added = set(commit.added)
            self._left |= {old: Departure("file", old, commit, new) for new, old in commit.renamed.items()}
            # An edit proves nothing: it may be from a branch that was merged after the file was deleted.
            self._left |= {
                it: None for it in commit.files if it in added or it in commit.renamed or it not in self._left
            }
            self._left |= {path: Departure("file", path, commit, None) for path in commit.deleted}
        self._within: dict[str, list[str]] = defaultdict(list)
        for path in self._left:
            for folder in folders_above(path):
                self._within[folder].append(path)
        self._by_word = defaultdict(list)
        for path in (*self._left, *self._within):
            self._by_word[posixpath.basename(path).lstrip(".").partition(".")[0]].append(path)

    def of(self, name: str, since: int) -> Departure | None:
        """None unless just one path that it fits has left since then, and no other is still there."""
        last = posixpath.basename(name.rstrip("/")).lstrip(".").split(".")
        paths = {path for word in (last[0], last[-1]) for path in self._by_word.get(word, ()) if spells(name, path)}
        fates = [self._folder(path) if path in self._within else self._left[path] for path in sorted(paths)]
        later = [it for it in fates if it and it.commit.created_at >= since]
        if None in fates or len({it.path for it in later} - {it.to for it in later}) != 1:
            return None
        first = latest = min(later, key=lambda it: it.commit.created_at)
        seen = set()
        while latest.to and latest.to not in seen and (following := self._left.get(latest.to)):
            seen.add(latest.to)
            latest = following
        return latest._replace(kind=first.kind, path=first.path)

    def _folder(self, folder: str) -> Departure | None:
        files = [self._left[path] for path in self._within[folder]]
        if len(gone := [it for it in files if it]) < len(files):
            return None
        last = max(gone, key=lambda it: it.commit.created_at).commit
        moves = {it.path: it.to for it in gone if it.commit is last}
        return Departure("folder", folder, last, new_folder(folder, moves))
