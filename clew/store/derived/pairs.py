"""What Clew noticed: a sketch of each note, and the pairs of notes that speak of the same thing."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.model.memories import Verdict
from clew.store.derived.facets import blocks
from clew.store.sql import IN_LIST, Table, listed

_TABLES = {
    "sketches": "(row INTEGER PRIMARY KEY, packed BLOB NOT NULL)",
    "pairs": """(earlier INTEGER, later INTEGER, verdict TEXT, reason TEXT, score REAL,
        PRIMARY KEY (later, earlier)) WITHOUT ROWID""",
    "settlements": "(row INTEGER, other INTEGER, how TEXT, PRIMARY KEY (row, other, how)) WITHOUT ROWID",
}


class PairRecord(NamedTuple):
    earlier: int
    later: int
    verdict: Verdict
    reason: str
    score: float


class Settlement(NamedTuple):
    """A copy, by row, of what the record says about two memories."""

    row: int
    other: int
    how: Literal["superseded", "both"]


class PairTable(Table):
    def reset(self) -> None:
        self._recreate(_TABLES, ())

    def sketches(self, layout: np.dtype[Any]) -> Iterator[NDArray[Any]]:
        return blocks(self._sql, "sketches", layout)

    def all(self) -> list[PairRecord]:
        return list(map(PairRecord._make, self._sql.all("SELECT * FROM pairs")))

    def settlements(self) -> list[Settlement]:
        return list(map(Settlement._make, self._sql.all("SELECT * FROM settlements")))

    def replace_sketches(self, rows: Iterable[int], packed: Iterable[tuple[int, bytes]]) -> None:
        self._sql.run(f"DELETE FROM sketches WHERE row {IN_LIST}", listed(rows))
        self._sql.run_many("INSERT INTO sketches VALUES (?, ?)", packed)

    def replace_pairs(self, later_rows: Iterable[int], pairs: Iterable[PairRecord]) -> None:
        self._sql.run(f"DELETE FROM pairs WHERE later {IN_LIST}", listed(later_rows))
        self._sql.run_many("INSERT INTO pairs VALUES (?, ?, ?, ?, ?)", pairs)

    def replace_settlements(self, rows: Iterable[int], settlements: Iterable[Settlement]) -> None:
        self._sql.run(f"DELETE FROM settlements WHERE row {IN_LIST}", listed(rows))
        self._sql.run_many("INSERT INTO settlements VALUES (?, ?, ?)", settlements)
