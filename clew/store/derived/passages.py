"""The pieces of a memory that are embedded, and their vectors, which are kept by digest so that each is made once.

Embedding is slow and may be paid for, so their two tables live with the record, where all replicas share them.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from clew.store.record.memories import Columns, MemoryRecord
from clew.store.sql import IN_LIST, Table, Values, among, listed

# A passage's point is `row * PER_ROW + its number`.
PER_ROW = 4096
BODY = ("text", "why", "impact", "details")
HEADING_CHARACTERS = 300
OPENING_CHARACTERS = 1100
SHORTEST_WINDOW, LONGEST_WINDOW = 50, 450
MOST_WINDOWS = 1_500
_WINDOW_END = re.compile(r"[.!?]\s|[。！？\n]")
"""Not the sentence splitter: a change to this would have every store embed its long memories again."""
_MACHINE_LINE = re.compile(
    r"""^[^\w\n]{0,12}+(?: at[ ][\w$.<>/]++[ ]?\( | File[ ]".*",[ ]line | \d++[ ]++0x[0-9a-f]{4} | \d++[ ]more$
    | \d{2,4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d | \d\d:\d\d:\d\d[.,]\d
    | (?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR)\] ).*+""",
    re.MULTILINE | re.VERBOSE,
)
"""A frame of a stack trace, or a line of a log."""
_ROW = "CAST(wanted.value AS INTEGER)"
_OF_ROW = f"point BETWEEN {_ROW} * {PER_ROW} AND {_ROW} * {PER_ROW} + {PER_ROW - 1}"
_OF_ROWS = f"json_each(?) AS wanted CROSS JOIN passages ON {_OF_ROW}"
_COPIES = f"json_each(?) AS wanted CROSS JOIN copies ON {_OF_ROW}"
_UNUSED = "NOT EXISTS (SELECT 1 FROM passages WHERE passages.digest = embeddings.digest)"


def heading(memory: MemoryRecord) -> str:
    """The title and heading trail, which say what each passage is about."""
    title = memory.files[:1] if memory.code else [memory.title]
    return " > ".join(dict.fromkeys(filter(None, [*title, *memory.headings])))[:HEADING_CHARACTERS]


def body(memory: MemoryRecord) -> str:
    return "\n".join(filter(None, memory.columns(BODY).values()))


def passages(memory: MemoryRecord) -> list[str]:
    return _passages(heading(memory), body(memory))


def of_unsaved(note: Columns) -> list[str]:
    """The passages that a note will have."""
    return _passages((note["title"] or "")[:HEADING_CHARACTERS], "\n".join(filter(None, map(note.get, BODY))))


def _passages(lead: str, text: str) -> list[str]:
    return [f"{lead}. {window}" if lead else window for window in windows(text)][:PER_ROW]


def windows(text: str) -> Iterator[str]:
    """The opening, as much as a small model reads; then sentence by sentence, so that a late one is not drowned.

    Past the opening, a pasted log or stack trace is left to keywords. Its hundreds of lines mean little to the model.
    """
    start, shortest = 0, max(SHORTEST_WINDOW, len(text.encode()) // MOST_WINDOWS)
    spoken = _MACHINE_LINE.sub(lambda line: " " * len(line[0]), text) if len(text) > LONGEST_WINDOW else text
    while start < len(text):
        width = max(LONGEST_WINDOW, 2 * shortest) if start else OPENING_CHARACTERS
        sample = text[start : start + width]
        # Bytes track tokens better than characters do, outside the Latin script.
        density = len(sample) / len(sample.encode())
        end = start + int(width * density)
        if start or end < len(text):
            earliest = start + int(shortest * density) if start else end // 2
            breaks = [match.end() for match in _WINDOW_END.finditer(text, earliest, end)]
            if breaks:
                end = breaks[0 if start else -1]
            elif end < len(text):
                end = text.rfind(" ", (start + end) // 2, end) + 1 or end
        if (window := text[start:end].strip()) and (not start or spoken[start:end].strip()):
            yield window
        start = end


def digest(passage: str) -> bytes:
    return hashlib.blake2b(passage.encode(), digest_size=16).digest()


class EmbeddingTable(Table):
    def reset_passages(self) -> None:
        self._sql.run("DROP TABLE IF EXISTS passages")
        self._sql.run("CREATE TABLE passages (point INTEGER PRIMARY KEY, digest BLOB NOT NULL)")
        self._sql.run("CREATE INDEX passages_digest ON passages (digest)")

    def add_passages(self, memories: Iterable[MemoryRecord]) -> None:
        points = [point for it in memories for point in enumerate(map(digest, passages(it)), it.row * PER_ROW)]
        self._sql.run_many("INSERT INTO passages VALUES (?, ?)", points)

    def replace_passages(self, rows: Iterable[int], memories: Iterable[MemoryRecord]) -> None:
        """`memories` are those of the rows that still exist. A vector goes with the last passage that had it."""
        # Two statements, since PostgreSQL would read the whole table for a DELETE with this as its subquery.
        old: dict[int, bytes] = dict(self._sql.all(f"SELECT point, digest FROM {_OF_ROWS}", listed(rows)))
        if old:
            self._sql.run(f"DELETE FROM passages WHERE point {IN_LIST}", listed(old))
        self.add_passages(memories)
        self._sql.run_many(f"DELETE FROM embeddings WHERE digest = ? AND {_UNUSED}", [(key,) for key in old.values()])

    def count_passages(self, rows: Sequence[int]) -> list[tuple[int, int]]:
        """Each row, with how many it has."""
        query = f"SELECT {_ROW}, (SELECT count(*) FROM passages WHERE {_OF_ROW}) FROM json_each(?) AS wanted"
        return self._sql.all(query, listed(rows))

    def missing(self, model: str, rows: Sequence[int]) -> list[tuple[int, bytes]]:
        """The row and digest of each of these rows' passages that has no vector yet."""
        query = f"""SELECT point / {PER_ROW}, digest FROM {_OF_ROWS}
        WHERE NOT EXISTS (SELECT 1 FROM embeddings WHERE embeddings.digest = passages.digest AND model = ?)"""
        return self._sql.all(query, listed(rows), model)

    def vectors_of(self, model: str, rows: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The points of these rows that have been embedded, in their order, and their vectors."""
        query = f"SELECT point, vector FROM {_OF_ROWS} CROSS JOIN embeddings USING (digest) WHERE model = ?"
        return _unpacked(sorted(self._sql.all(query, listed(rows), model)))  # PostgreSQL may join from the other end

    def sample(self) -> tuple[str, int] | None:
        """The model and width of some stored vector."""
        return self._sql.one("SELECT model, length(vector) / 4 FROM embeddings LIMIT 1")

    def keep(self, model: str, vectors: Iterable[tuple[bytes, NDArray[np.float32]]]) -> None:
        """Vectors of passages that were forgotten while they were being embedded are not kept."""
        self._sql.run_many(
            """INSERT INTO embeddings SELECT ?1, ?2, ?3
            WHERE EXISTS (SELECT 1 FROM passages WHERE digest = ?2) ON CONFLICT DO NOTHING""",
            # In one order, so that two replicas that add the same ones cannot each wait for the other.
            sorted((model, key, vector.astype("<f4").tobytes()) for key, vector in vectors),
        )

    def drop_unused(self) -> None:
        self._sql.run(f"DELETE FROM embeddings WHERE {_UNUSED}")

    def drop_other_widths(self, model: str, width: int) -> int:
        return self._sql.run("DELETE FROM embeddings WHERE model = ? AND length(vector) != ?", model, 4 * width)

    def drop_other_models(self, model: str) -> None:
        self._sql.run("DELETE FROM embeddings WHERE model != ?", model)


class Backlog(Table):
    """The rows that a sync has stored, and whose vectors are to follow."""

    def add(self, rows: Sequence[int]) -> None:
        """Those of these that lack a vector."""
        lacking = f"""SELECT DISTINCT point / {PER_ROW} FROM {_OF_ROWS}
        WHERE NOT EXISTS (SELECT 1 FROM embeddings WHERE embeddings.digest = passages.digest)"""
        statement = f"""INSERT INTO unembedded SELECT row, namespace, coalesce(project, '') FROM memories
        WHERE row {IN_LIST} ON CONFLICT DO NOTHING"""
        self._sql.run(statement, listed(self._sql.column(lacking, listed(rows))))

    def among(self, rows: Sequence[int]) -> set[int]:
        return set(self._sql.column(f"SELECT row FROM unembedded WHERE row {IN_LIST}", listed(rows)))

    def first(self, limit: int, namespaces: Iterable[str] | None, project: str | None) -> list[int]:
        condition, values = among(namespaces)
        query = f"SELECT row FROM unembedded WHERE {condition} {'AND project = ?' * bool(project)} ORDER BY row LIMIT ?"
        return self._sql.column(query, *values, *filter(None, [project]), limit)

    def counts(self) -> dict[tuple[str, str], int]:
        """By namespace and project."""
        query = "SELECT namespace, project, count(*) FROM unembedded GROUP BY namespace, project"
        return {(namespace, project): count for namespace, project, count in self._sql.all(query)}

    def remove(self, rows: Sequence[int]) -> None:
        self._sql.run(f"DELETE FROM unembedded WHERE row {IN_LIST}", listed(rows))


class VectorCopies(Table):
    """On a replica alone."""

    def vectors_of(self, model: str, rows: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        return _unpacked(self._sql.all(f"SELECT point, vector FROM {_COPIES} WHERE model = ?", listed(rows), model))

    def add(self, model: str, points: NDArray[np.int64], vectors: NDArray[np.float32]) -> None:
        copies = zip(points.tolist(), vectors.astype("<f4"), strict=True)
        self._sql.run_many("INSERT INTO copies VALUES (?, ?, ?)", [(at, model, it.tobytes()) for at, it in copies])

    def remove(self, rows: Sequence[int]) -> None:
        self._sql.run(f"DELETE FROM copies WHERE point IN (SELECT point FROM {_COPIES})", listed(rows))


def _unpacked(found: list[Values]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    if not found:
        return np.empty(0, np.int64), np.empty((0, 0), np.float32)
    points, blobs = zip(*found, strict=True)
    return np.array(points), np.frombuffer(b"".join(blobs), "<f4").reshape(len(points), -1)
