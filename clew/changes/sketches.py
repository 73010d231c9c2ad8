"""Finding a note's nearest earlier ones.

Asking the vector index once for each note of a bulk import would take several times as long as the import. So each note
has a sketch of 80 bytes: the signs of its vector and a bit for each of its words. Comparing two is counting bits.
"""

import hashlib
import math
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.changes.pairing import least_cosine
from clew.changes.statements import READ_CHARACTERS, stems_of
from clew.encoders.transformer import Floats
from clew.store.derived.facets import code
from clew.store.record.memories import MemoryRecord

SIGN_BITS, WORD_BITS = 384, 256
OPENING_WORDS = 3
"""These set a second bit. They are the subject, which tells one of many alike sentences from the rest."""
WORDS_WEIGHT = 0.3 * SIGN_BITS
"""Sharing all words counts as much as this many equal signs."""
PAIRED_BY = ("text", "title", "why", "impact", "kind", "files", "project", "created_at", "document")
SIGNS_BY_CHANCE = 22
"""Two and a half standard deviations of the number of signs that differ."""
LAYOUT = np.dtype(
    [
        *((name, "<i8") for name in ("row", "namespace", "project", "created_at", "digest")),
        ("embedded", "?"),
        ("signs", "<u8", SIGN_BITS // 64),
        ("words", "<u8", WORD_BITS // 64),
    ]
)
Sketches = NDArray[Any]
"""An array of LAYOUT."""


class Nearest(NamedTuple):
    row: int
    others: list[int]
    """The nearest first."""
    among: int
    """How many it was compared with."""


def digest(note: MemoryRecord) -> int:
    """Changes when the note's pairs may."""
    content = repr(note.columns(PAIRED_BY))
    return int.from_bytes(hashlib.blake2b(content.encode(errors="replace"), digest_size=8).digest(), signed=True)


def sketched(notes: Sequence[MemoryRecord], vectors: dict[int, Floats]) -> Sketches:
    found = np.zeros(len(notes), LAYOUT)
    signs, words = np.zeros((len(notes), SIGN_BITS), bool), []
    for place, note in enumerate(notes):
        if (vector := vectors.get(note.row)) is not None:
            signs[place, : len(vector)] = vector[:SIGN_BITS] > 0
        opening = stems_of(" ".join(note.text.split(None, OPENING_WORDS)[:OPENING_WORDS]))
        stems = stems_of(f"{note.title or ''} {note.text}"[:READ_CHARACTERS])
        bits = {*map(_bit, stems), *(_bit(f"^{stem}") for stem in opening)}
        words.append(sum(bits).to_bytes(WORD_BITS // 8, "little"))
    found["row"] = [note.row for note in notes]
    found["namespace"] = [code(note.namespace) for note in notes]
    found["project"] = [code(note.project) for note in notes]
    found["created_at"] = [note.created_at for note in notes]
    found["digest"] = [digest(note) for note in notes]
    found["embedded"] = [note.row in vectors for note in notes]
    found["signs"] = np.packbits(signs, axis=1).view("<u8")
    found["words"] = np.frombuffer(b"".join(words), "<u8").reshape(len(notes), WORD_BITS // 64)
    return found


@lru_cache(maxsize=50_000)
def _bit(stem: str) -> int:
    return 1 << zlib.crc32(stem.encode(errors="replace")) % WORD_BITS


class _Shelf(NamedTuple):
    """The notes that those of one project may be paired with, by date."""

    place: tuple[int, int]
    rows: NDArray[np.intp]
    signs: NDArray[np.uint64]
    words: NDArray[np.uint64]
    weights: Floats


class SketchBook:
    """Every note's sketch, as arrays indexed by row. A row that is no note has `row` 0."""

    def __init__(self, blocks: Iterable[Sketches]) -> None:
        self._columns = {name: np.zeros((*LAYOUT[name].shape, 1), LAYOUT[name].base) for name in LAYOUT.names or ()}
        self._shelf: _Shelf | None = None
        """The last one that was asked for. A save looks at the same one three times."""
        for block in blocks:
            self.put(block)

    def put(self, sketches: Sketches) -> None:
        self._shelf = None
        needed, size = int(sketches["row"].max(initial=0)) + 1, len(self._columns["row"])
        for name, column in self._columns.items():
            if needed > size:
                more = np.zeros((*column.shape[:-1], needed - size + 1024 + size // 8), column.dtype)
                column = self._columns[name] = np.concatenate([column, more], axis=-1)
            column[..., sketches["row"]] = sketches[name].T

    def drop(self, rows: Collection[int]) -> None:
        self._shelf = None
        self._columns["row"][[row for row in rows if self.holds(row)]] = 0

    def holds(self, row: int) -> bool:
        return row < len(self._columns["row"]) and bool(self._columns["row"][row])

    def is_current(self, note: MemoryRecord) -> bool:
        return self.holds(note.row) and self._columns["digest"][note.row] == digest(note)

    def unembedded(self) -> list[int]:
        return np.flatnonzero((self._columns["row"] != 0) & ~self._columns["embedded"]).tolist()

    def nearest(
        self, rows: Collection[int], most: int, later: bool = False, however_far: bool = False
    ) -> Iterator[Nearest]:
        """For each row, the nearest earlier notes that it may be paired with; or the later ones, but for `rows`."""
        places: dict[tuple[int, int], list[int]] = {}
        for row in rows:
            places.setdefault((self._columns["namespace"][row], self._columns["project"][row]), []).append(row)
        for place, own in places.items():
            _, order, signs, words, weights = self._shelf_of(place)
            positions = np.flatnonzero(np.isin(order, own))
            own, among = order[positions].tolist(), len(order)
            if later:
                others = positions[0] + np.flatnonzero(~np.isin(order[positions[0] :], list(rows)))
                order, signs, words, weights = (it.take(others, axis=-1) for it in (order, signs, words, weights))
                positions = others.searchsorted(positions)
            for row, position in zip(own, positions.tolist(), strict=True):
                part = slice(position, None) if later else slice(position)
                differing, least = self._differing(row, signs[:, part]), least_cosine(among if later else position)
                if len(differing) and (however_far or differing.min() <= _most_differing(least)):
                    scores = self._shared(row, words[:, part]) * weights[part] - differing
                    best = scores.argpartition(-most)[-most:] if len(scores) > most else np.arange(len(scores))
                    yield Nearest(row, order[part][best[(-scores[best]).argsort(kind="stable")]].tolist(), len(scores))

    def _shelf_of(self, place: tuple[int, int]) -> _Shelf:
        """One project's rule is not replaced by another's. A note of no project may be paired with any."""
        if not (self._shelf and self._shelf.place == place):
            columns, (namespace, project) = self._columns, place
            mask = (columns["namespace"] == namespace) & (columns["row"] != 0)
            if project:
                mask &= (columns["project"] == project) | (columns["project"] == 0)
            rows = np.flatnonzero(mask)
            rows = rows[columns["created_at"][rows].argsort(kind="stable")]
            signs, words = (columns[name].take(rows, axis=1) for name in ("signs", "words"))
            sizes = np.bitwise_count(words).sum(axis=0, dtype=np.uint16)
            weights = (WORDS_WEIGHT / np.sqrt(np.maximum(sizes, 1))).astype(np.float32)
            self._shelf = _Shelf(place, rows, signs, words, weights)
        return self._shelf

    def _differing(self, row: int, signs: NDArray[np.uint64]) -> NDArray[np.uint16]:
        if not self._columns["embedded"][row]:
            return np.zeros(signs.shape[1], np.uint16)
        counts: NDArray[np.uint16] = np.bitwise_count(signs ^ self._columns["signs"][:, row, None]).sum(0, np.uint16)
        return counts

    def _shared(self, row: int, words: NDArray[np.uint64]) -> Floats:
        own = self._columns["words"][:, row, None]
        size = np.float32(max(int.from_bytes(own.tobytes()).bit_count(), 1) ** 0.5)
        shared: Floats = np.bitwise_count(words & own).sum(axis=0, dtype=np.uint8) / size
        return shared


def _most_differing(cosine: float) -> float:
    """Two vectors differ in about the share of their signs that their angle is of a half turn."""
    return SIGN_BITS * math.acos(cosine) / math.pi + SIGNS_BY_CHANCE
