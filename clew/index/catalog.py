"""What is kept in memory: each row's facets, over which a filter becomes one mask, and where common words occur.

FTS5 gives a few million occurrences a second, and in a large store one common word has a hundred thousand. What is kept
follows the change log, so a search always gets what the index itself would give.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.index.runner import Feed
from clew.model.kinds import KINDS, Kind
from clew.model.moments import now_micros
from clew.store.database import Database
from clew.store.derived import facets
from clew.store.derived.keywords import Occurrence, Span
from clew.store.record.changes import ALL
from clew.store.tables import Tables

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]
KEPT_SCOPES = 32
MENDED_ROWS = 5_000
"""A mask that has missed more changes than this is made afresh."""
COMMON_OCCURRENCES = 500
"""Occurrences. A span with fewer is read each time."""
KEPT_OCCURRENCES = 10_000_000
"""Occurrences in all, at nine bytes each."""
READ_PER_ROW = 40
"""Reading a changed row's words costs as much as reading this many occurrences."""


class Tagged(NamedTuple):
    """A release as a bound. Its projects' commits pass it by ancestry, and everything else by date."""

    projects: tuple[str, ...]
    tags: tuple[str, ...]
    """It, and all in its history."""


@dataclass(frozen=True)
class Criteria:
    """Filters after access has been checked and times have been read. None does not filter."""

    namespaces: tuple[str, ...]
    projects: tuple[str, ...] | None = None
    pods: tuple[str, ...] | None = None
    kinds: tuple[Kind, ...] | None = None
    sources: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None
    all_tags: tuple[str, ...] | None = None
    authors: tuple[str, ...] | None = None
    paths: tuple[str, ...] | None = None
    where: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Keys of `metadata`, each with the values that it may have."""
    since: int | None = None
    until: int | None = None
    since_tag: Tagged | None = None
    until_tag: Tagged | None = None
    as_of: int | None = None
    history: bool = False
    archived: bool = False
    captured: bool = True
    chunks: bool = True
    code: bool | None = None
    commits: bool = True


@dataclass(frozen=True, eq=False)
class Scope:
    """The rows that one request may see."""

    criteria: Criteria
    mask: Mask
    population: Mask
    """All rows of the searched namespaces. Term statistics come from these, and so say nothing of others."""
    columns: Columns = field(repr=False)

    @property
    def namespaces(self) -> list[str]:
        return list(self.criteria.namespaces)

    @cached_property
    def rows(self) -> Rows:
        return np.flatnonzero(self.mask)

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def population_size(self) -> int:
        return int(np.count_nonzero(self.population))

    @cached_property
    def mean_length(self) -> float:
        total = np.einsum("i,i", self.columns["length"], self.population, dtype=np.int64)
        return max(float(total) / max(self.population_size, 1), 1.0)

    @cached_property
    def synced_projects(self) -> set[int]:
        """The codes of those that it has source files or commits of."""
        return set(
            np.unique(self.columns["project"][self.mask & (self.columns["code"] | self.columns["commit"])]).tolist()
        )

    def allows(self, row: int) -> bool:
        return row < len(self.mask) and bool(self.mask[row])

    def allowed(self, rows: Rows) -> Mask:
        """Rows newer than the mask are clipped to its last place, which is always empty."""
        return self.mask.take(rows, mode="clip")


class Catalog:
    """A write costs in proportion to the rows that it changed: masks and neighbours are mended, not made again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self.postings = Postings()
        self._scopes: dict[Criteria, tuple[Scope, set[int]]] = {}
        """Each with the rows that have changed since it was made."""
        self._adjacent: tuple[Rows, Rows] | None = None
        self._disordered: set[int] = set()
        """The sequences that have changed since then."""
        self.columns: Columns = {}
        # In one step, so that no search sees half of a write. It is loaded afresh at each start.
        self.feed = Feed(database, self, "the catalog", step=ALL, resume=lambda: None)
        self.feed.follow()

    def reset(self) -> list[int]:
        with self._lock, self._database.reading() as db:
            self._scopes, self._adjacent = {}, None
            self.columns = {name: np.zeros(2, facets.LAYOUT[name]) for name in facets.LAYOUT.names or ()}
            for block in db.facets.blocks():
                self._put(block)
            self.namespaces = db.memories.namespaces()
        return []

    def apply(self, rows: list[int], cursor: int | None) -> None:
        with self._lock, self._database.reading() as db:
            found = db.facets.load(rows)
            self._make_room(max(rows))
            if self._adjacent:
                self._disordered |= {*self.columns["sequence"][rows].tolist(), *found["sequence"].tolist()} - {0}
            self._put(found)
            self.columns["present"][np.setdiff1d(rows, found["row"])] = False
            self.namespaces = db.memories.namespaces()
            for criteria, (_, changed) in list(self._scopes.items()):
                changed.update(rows)
                # A document's path may change while its chunks do not.
                if len(changed) > MENDED_ROWS or criteria.paths is not None:
                    del self._scopes[criteria]
            for side in self._adjacent or ():
                side[np.setdiff1d(rows, found["row"][found["sequence"] != 0])] = 0

    def scope(self, criteria: Criteria) -> Scope:
        with self._lock:
            scope, changed = self._scopes.pop(criteria, (None, None))
            if scope is None:
                scope = Scope(criteria, *self._masks(criteria, None), self.columns)
            elif changed:
                scope = self._mended(scope, sorted(changed))
            self._scopes[criteria] = scope, set()
            if len(self._scopes) > KEPT_SCOPES:
                del self._scopes[next(iter(self._scopes))]
            return scope

    def adjacent(self) -> tuple[Rows, Rows]:
        """For each row, the one before and the one after it in its thread or document. Row 0 stands for none."""
        with self._lock:
            sequence, position = self.columns["sequence"], self.columns["position"]
            if self._adjacent is None:
                due = sequence != 0
                self._adjacent = np.zeros(len(sequence), np.int64), np.zeros(len(sequence), np.int64)
            elif self._disordered:
                due = np.isin(sequence, list(self._disordered))
            else:
                return self._adjacent
            rows = np.flatnonzero(due & self.columns["present"])
            rows = rows[np.lexsort((rows, position[rows], sequence[rows]))]
            joined = sequence[rows[1:]] == sequence[rows[:-1]]
            before, after = np.zeros((2, len(rows)), np.int64)
            before[1:], after[:-1] = rows[:-1] * joined, rows[1:] * joined
            self._adjacent[0][rows], self._adjacent[1][rows] = before, after
            self._disordered = set()
            return self._adjacent

    def _make_room(self, row: int) -> None:
        if (size := len(self.columns["row"])) < row + 2:
            more = (0, row - size + 1024 + row // 64)
            self.columns = {name: np.pad(old, more) for name, old in self.columns.items()}
            if self._adjacent:
                self._adjacent = np.pad(self._adjacent[0], more), np.pad(self._adjacent[1], more)

    def _put(self, found: NDArray[Any]) -> None:
        rows = found["row"].copy()
        self._make_room(int(rows.max(initial=0)))
        for name, column in self.columns.items():
            column[rows] = found[name]

    def _mended(self, scope: Scope, rows: list[int]) -> Scope:
        """A copy, since a search may still be using it."""
        mask, population = (
            np.pad(it, (0, len(self.columns["row"]) - len(it))) for it in (scope.mask, scope.population)
        )
        mask[rows], population[rows] = self._masks(scope.criteria, rows)
        return Scope(scope.criteria, mask, population, self.columns)

    def _masks(self, criteria: Criteria, rows: list[int] | None) -> tuple[Mask, Mask]:
        """A scope's mask and population, at these rows or at all."""
        columns = self.columns if rows is None else {name: column[rows] for name, column in self.columns.items()}

        def among(column: str, labels: tuple[str, ...]) -> Mask:
            return np.isin(columns[column], np.array([facets.code(label) for label in labels], np.int64))

        population = columns["present"] & among("namespace", criteria.namespaces)
        mask = population.copy()
        for column, labels in (("project", criteria.projects), ("source", criteria.sources)):
            if labels is not None:
                mask &= among(column, labels)
        if criteria.pods is not None:
            pods = [pod.partition(":") for pod in criteria.pods]
            project, session = (
                among(sort, tuple(name for kind, _, name in pods if kind == sort)) for sort in ("project", "session")
            )
            mask &= project | session
        if criteria.kinds is not None:
            mask &= np.isin(columns["kind"], [KINDS.index(kind) for kind in criteria.kinds])
        for passing in self._labelled(criteria, rows):
            mask &= np.isin(columns["row"], passing)
        if criteria.code is not None:
            mask &= columns["code"] == criteria.code

        def up_to(latest: int, release: Tagged | None) -> Mask:
            dated: Mask = columns["created_at"] <= latest
            if release is None:
                return dated
            with self._database.reading() as db:
                fields = map(facets.metadata_field, ("release", "first_tags"))
                held = [row for field in fields for row in db.facets.labelled(field, release.tags, rows)]
            own = columns["commit"] & among("project", release.projects)
            return np.where(own, np.isin(columns["row"], held), dated)

        if criteria.since is not None:
            mask &= ~up_to(criteria.since - 1, criteria.since_tag)
        for latest, release in ((criteria.until, criteria.until_tag), (criteria.as_of, None)):
            if latest is not None:
                mask &= up_to(latest, release)
        if not criteria.history:
            mask &= columns["superseded_at"] > (now_micros() if criteria.as_of is None else criteria.as_of)
        for column, wanted in (
            ("archived", criteria.archived),
            ("captured", criteria.captured),
            ("chunk", criteria.chunks),
            ("commit", criteria.commits),
        ):
            if not wanted:
                mask &= ~columns[column]
        return mask, population

    def _labelled(self, criteria: Criteria, among: list[int] | None) -> list[Rows]:
        """For each filter that the arrays cannot answer, the rows that pass it."""
        wanted = [(facets.TAG, criteria.tags), (facets.AUTHOR, criteria.authors)]
        wanted += [(facets.TAG, (tag,)) for tag in criteria.all_tags or ()]
        wanted += [(facets.metadata_field(key), values) for key, values in criteria.where]
        with self._database.reading() as db:
            passing = [db.facets.labelled(field, values, among) for field, values in wanted if values is not None]
            if criteria.paths is not None:
                matches = partial(path_matches, criteria.paths)
                documents = [it.number for it in db.documents.of_namespaces(criteria.namespaces) if matches(it.path)]
                passing.append(db.memories.rows_of_documents(documents) + db.facets.with_file(matches))
        return [np.array(rows, np.int64) for rows in passing]


def path_matches(globs: tuple[str, ...], path: str) -> bool:
    """`*` also crosses folders, a folder stands for all that it holds, and a bare name is found in any folder."""
    for glob in globs:
        whole = glob.removeprefix("./").rstrip("/")
        forms = {whole, whole.replace("**/", "")} | ({f"*/{whole}"} if "/" not in glob else set())
        if any(fnmatchcase(path, form) or fnmatchcase(path, f"{form}/*") for form in forms):
            return True
    return False


class Posting(NamedTuple):
    """Each occurrence's row and its column's letter."""

    rows: NDArray[np.int64]
    columns: NDArray[np.uint8]


class Postings:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Span, tuple[int, Posting]] = {}
        """Each with its cursor. The one that was used last comes last."""
        self._size = 0

    def of(self, db: Tables, spans: Sequence[Span]) -> list[Posting]:
        # The head is read first. A change that lands after it may then be applied twice, which does no harm.
        head = db.changes.head("memory")
        found = {span: posting for span in set(spans) if (posting := self._current(db, span, head)) is not None}
        unknown = list(set(spans) - found.keys())
        rows, places, columns = db.keywords.occurrences(unknown)
        for place, span in enumerate(unknown):
            own = places == place
            found[span] = Posting(rows[own], columns[own])
        for span, posting in found.items():
            if len(posting.rows) >= COMMON_OCCURRENCES:
                self._keep(span, head, posting)
        return [found[span] for span in spans]

    def clear(self) -> None:
        with self._lock:
            self._kept, self._size = {}, 0

    def _current(self, db: Tables, span: Span, head: int) -> Posting | None:
        cursor, posting = self._kept.get(span, (head, None))
        if posting is None or cursor == head:
            return posting
        changed, reached = db.changes.since("memory", cursor, len(posting.rows) // READ_PER_ROW)
        if reached < head or cursor < db.changes.floor("memory"):
            return None
        return _mended_posting(posting, changed, db.keywords.occurrences_in(changed, span))

    def _keep(self, span: Span, cursor: int, posting: Posting) -> None:
        with self._lock:
            if old := self._kept.pop(span, None):
                self._size -= len(old[1].rows)
            self._kept[span] = cursor, posting
            self._size += len(posting.rows)
            while self._size > KEPT_OCCURRENCES:
                self._size -= len(self._kept.pop(next(iter(self._kept)))[1].rows)


def _mended_posting(posting: Posting, changed: list[int], now: list[Occurrence]) -> Posting:
    if min(changed, default=0) <= posting.rows.max():  # otherwise all are new, as they are after most writes
        stays = ~np.isin(posting.rows, changed)
        posting = Posting(posting.rows[stays], posting.columns[stays])
    if not now:
        return posting
    rows, columns = np.array(now, np.int64).T
    return Posting(np.append(posting.rows, rows), np.append(posting.columns, columns.astype(np.uint8)))
