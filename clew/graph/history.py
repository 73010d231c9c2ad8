"""What a repository's commits and tags say: what changed, who knows a file, and what a release brought."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.graph.commits import Change, Files, People, Places, folded, to_change
from clew.graph.tags import Tags
from clew.index.catalog import Mask, Scope
from clew.model.moments import DAY_MICROS
from clew.model.tags import is_pre_release, is_version, preference
from clew.store.database import Database

SWEEP_FILES = 30
"""A commit that changes more says little about any one of them."""
HALF_LIFE = 2 * 365 * DAY_MICROS
"""A commit that is this much older than the project's latest counts half."""
BOT_WEIGHT = 0.05
LEAST_LIFT = 3.0
"""How much likelier than otherwise a file must be to change, to count as changing with another."""
LEAST_TOGETHER, LEAST_SHARE = 2, 0.1
PRIOR_COMMITS = 20
"""Added to a history's length, since in a short one every file seems to change all the time."""


class Changes(NamedTuple):
    items: list[Change]
    total: int
    complete: bool = True
    """False if a release has commits on a branch of its own, which the store does not hold."""


class Person(NamedTuple):
    name: str
    """The one that most of their commits have, a full name before a handle."""
    also_known_as: list[str]
    commits: int
    last_at: int
    weight: float


class Companion(NamedTuple):
    path: str
    together: int
    of: int
    """How many commits changed what was asked about."""


class Area(NamedTuple):
    path: str
    """A folder, or a file at the top."""
    commits: int
    last_at: int


class Release(NamedTuple):
    tag: str
    commit: str
    created_at: int
    """That of its commit."""
    pre_release: bool


class History:
    """One project's, as it was at one moment. A path is a file or a folder, by its present name or an earlier one."""

    def __init__(self, namespace: str, commits: Iterable[Change], tags: Callable[[], Tags]) -> None:
        self._namespace, self._tags = namespace, tags
        # A sync sends the newest first, which orders the commits of one second.
        self._commits = sorted(commits, key=lambda it: (-it.created_at, -it.saved_at, it.row))
        self._rows = np.array([it.row for it in self._commits], np.int64)
        self._times = np.array([it.created_at for it in self._commits], np.int64)
        self._sizes = np.array([len(it.files) for it in self._commits], np.int64)

    def changes(
        self,
        scope: Scope,
        paths: Iterable[str] | None = None,
        author: str | None = None,
        since: int | str | None = None,
        until: int | str | None = None,
        limit: int | None = 20,
    ) -> Changes:
        """Newest first. A bound is a time or a tag, and two tags give what `git log since..until` does."""
        chosen, held = self._chosen(scope, paths), set[str]()
        if author is not None:
            chosen &= self._people.of_commits == self._people.find(author)
        tags = self._readable_tags(scope) if isinstance(since, str) or isinstance(until, str) else Tags(())
        if isinstance(until, str):
            chosen &= self._held_by(held := tags.within(tags.require(until)))
        elif until is not None:
            chosen &= self._times <= until
        if isinstance(since, str):
            chosen &= ~self._held_by(before := tags.within(tags.require(since)))
            held -= before
        elif since is not None:
            chosen &= self._times >= since
        return self._listed(chosen, limit, not any(tags.by_name[tag].elsewhere for tag in held))

    def experts(self, scope: Scope, paths: Iterable[str] | None, limit: int = 5) -> list[Person]:
        chosen = self._chosen(scope, paths)
        weights = np.bincount(self._people.of_commits[chosen], self._weights[chosen])
        best = [number for number in np.argsort(-weights, kind="stable")[:limit].tolist() if weights[number]]
        return [self._person(number, chosen & (self._people.of_commits == number)) for number in best]

    def changes_with(self, scope: Scope, paths: Iterable[str], limit: int = 10) -> list[Companion]:
        """Files that still exist, the most usual first. Not those that change with everything, as a changelog."""
        files, asked = self._files, list(paths)
        usable = self._chosen(scope) & (self._sizes <= SWEEP_FILES)
        chosen = usable & files.touching(asked)
        count, others = int(chosen.sum()), int((usable & ~chosen).sum())
        together = files.counts(chosen)
        otherwise = (files.counts(usable) - together) / (others + PRIOR_COMMITS)
        share = together / max(count, 1)
        fit = (together >= LEAST_TOGETHER) & (share >= LEAST_SHARE) & (share >= LEAST_LIFT * otherwise) & files.exists
        fit[files.numbers(asked)] = False
        best = sorted(np.flatnonzero(fit).tolist(), key=lambda it: (otherwise[it] - share[it], files.paths[it]))
        return [Companion(files.paths[it], int(together[it]), count) for it in best[:limit]]

    def areas(self, scope: Scope, person: str, limit: int = 5) -> list[Area]:
        """The folders that they know best."""
        files = self._files
        chosen = self._chosen(scope) & (self._people.of_commits == self._people.find(person))
        pairs = chosen[files.commit] & files.exists[files.file]
        places = defaultdict(set)
        for file, place in zip(files.file[pairs].tolist(), files.commit[pairs].tolist(), strict=True):
            places[files.paths[file].rpartition("/")[0] or files.paths[file]].add(place)
        best = sorted(places, key=lambda path: (-self._weights[list(places[path])].sum(), path))[:limit]
        return [Area(path, len(places[path]), int(self._times[min(places[path])])) for path in best]

    def person(self, scope: Scope, name: str) -> Person | None:
        """By any of their names or handles, or by a part of a name that hardly anyone else has."""
        number, visible = self._people.find(name), self._chosen(scope)
        if number < 0 or not visible[self._people.named_in[number]].any():
            return None
        return self._person(number, visible & (self._people.of_commits == number))

    def names_of(self, name: str) -> list[str]:
        """All that stand for the person with exactly this one, to widen a filter."""
        number = self._people.numbers.get(folded(name))
        return [] if number is None else self._people.names[number]

    def releases(self, scope: Scope) -> list[Release]:
        """Newest first."""
        tags = sorted(
            self._readable_tags(scope).by_name.values(), key=lambda it: (-it.committed_at, preference(it.tag))
        )
        return [Release(it.tag, it.commit or "", it.committed_at * 1_000_000, is_pre_release(it.tag)) for it in tags]

    def brought(self, scope: Scope, tag: str, limit: int | None = 20) -> Changes:
        """What it has that no release before it had. A final release also brings what its pre-releases did."""
        tags = self._readable_tags(scope)
        own = tags.require(tag)
        held = tags.within(own)
        earlier = [it for it in map(tags.by_name.__getitem__, held) if it.commit != own.commit]
        if is_version(own.tag):
            earlier = [it for it in earlier if is_version(it.tag)]
        if not is_pre_release(own.tag):
            earlier = [it for it in earlier if not is_pre_release(it.tag)]
        before = tags.within(*earlier)
        chosen = self._chosen(scope) & self._held_by(held) & ~self._held_by(before)
        return self._listed(chosen, limit, not any(tags.by_name[it].elsewhere for it in held - before))

    def commit(self, scope: Scope, start: str) -> Change | None:
        """None unless exactly one hash starts so."""
        start = start.lower()
        found = [it for it in self._commits if it.commit.startswith(start) and scope.allows(it.row)]
        return found[0] if len(found) == 1 else None

    def at_row(self, scope: Scope, row: int) -> Change | None:
        places = np.flatnonzero(self._rows == row)
        return self._commits[places[0]] if len(places) and scope.allows(row) else None

    def touches(self, scope: Scope) -> tuple[Places, Places, list[str]]:
        """Side by side: the row of a commit that is no sweep, and the place among the paths of a file that it changed.

        The paths are the present ones, and no deleted file is touched.
        """
        files = self._files
        kept = (self._chosen(scope) & (self._sizes <= SWEEP_FILES))[files.commit] & files.exists[files.file]
        return self._rows[files.commit[kept]], files.file[kept], files.paths

    def present_path(self, scope: Scope, path: str, row: int | None = None) -> str | None:
        """What the file is called now; None if it is deleted or unknown. With `row`, the one in that commit."""
        files = self._files
        number = files.changed_in.get((row or 0, path), files.latest.get(path))
        known = number is not None and self._namespace in scope.criteria.namespaces
        return files.paths[number] if number is not None and known and files.exists[number] else None

    def _chosen(self, scope: Scope, paths: Iterable[str] | None = None) -> Mask:
        visible = scope.allowed(self._rows)
        return visible if paths is None else visible & self._files.touching(list(paths))

    def _listed(self, chosen: Mask, limit: int | None, complete: bool) -> Changes:
        places = np.flatnonzero(chosen)
        return Changes([self._commits[place] for place in places[:limit].tolist()], len(places), complete)

    def _readable_tags(self, scope: Scope) -> Tags:
        return self._tags() if self._namespace in scope.criteria.namespaces else Tags(())

    def _held_by(self, tags: set[str]) -> Mask:
        held = np.zeros(len(self._commits), bool)
        for tag in tags & self._first_held.keys():
            held[self._first_held[tag]] = True
        return held

    def _person(self, number: int, chosen: Mask) -> Person:
        name, *others = self._people.names[number]
        last = int(self._times[chosen].max(initial=0))
        return Person(name, others, int(chosen.sum()), last, float(self._weights[chosen].sum()))

    @cached_property
    def _first_held(self) -> dict[str, Places]:
        places = defaultdict(list)
        for place, commit in enumerate(self._commits):
            for tag in commit.first_tags:
                places[tag].append(place)
        return {tag: np.array(own) for tag, own in places.items()}

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        # Not the very latest, whose maker's clock may have been wrong.
        now = self._times[min(len(self._times) // 100, 10)] if self._commits else 0
        recent = 0.5 ** (np.clip(now - self._times, 0, None) / HALF_LIFE)
        by_bot = np.array(["[bot]" in it.author for it in self._commits], bool)
        focus = np.where(self._sizes > SWEEP_FILES, 3 / np.maximum(self._sizes, 1), 1.0)
        weights: NDArray[np.float64] = recent * focus * np.where(by_bot, BOT_WEIGHT, 1.0)
        return weights

    @cached_property
    def _files(self) -> Files:
        return Files(self._commits)

    @cached_property
    def _people(self) -> People:
        return People(self._commits)


class Histories:
    """Each project's History, made when it is first asked for, and again when one of its commits has changed."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._kept: dict[tuple[str, str], tuple[int, dict[int, Change], History]] = {}

    def of(self, namespace: str, project: str) -> History:
        """Empty for a project without commits."""

        def tags() -> Tags:
            with self._database.reading() as db:
                return Tags(db.releases.of_project(namespace, project))

        with self._lock, self._database.reading() as db:
            head = db.changes.head("memory")
            cursor, commits, history = self._kept.get((namespace, project), (-1, {}, None))
            if history and cursor == head:
                return history
            rows = set(db.repositories.commit_rows(namespace, project))
            changed = set(db.changes.since("memory", cursor, until=head)[0]) if history else rows
            stale = rows if cursor < db.changes.floor("memory") else (rows & changed) | (rows - commits.keys())
            if not history or stale or len(rows) != len(commits):
                commits = {row: it for row, it in commits.items() if row in rows}
                commits |= {row: to_change(it) for row, it in db.memories.stored(stale).items()}
                history = History(namespace, commits.values(), tags)
            if commits:
                self._kept[namespace, project] = head, commits, history
            else:
                self._kept.pop((namespace, project), None)
            return history
