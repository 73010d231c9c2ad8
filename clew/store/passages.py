"""The pieces of a memory that are embedded, and their vectors in the record."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from sqlite3 import Row

import numpy as np
from numpy.typing import NDArray

from clew.store.lists import IN_LIST, listed
from clew.store.record import Connection

# A passage's point is `row * PER_ROW + its number`.
PER_ROW = 4096
OPENING_CHARACTERS = 1100
SHORTEST_WINDOW, LONGEST_WINDOW = 50, 450
MOST_WINDOWS = 1_500
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？\n]")


def heading(memory: Row) -> str:
    """The title and heading trail, which say what each passage is about."""
    trail = json.loads(memory["headings"]) if memory["headings"] != "[]" else []
    return " > ".join(dict.fromkeys(filter(None, [memory["title"], *trail])))[:300]


def body(memory: Row) -> str:
    return "\n".join(filter(None, [memory["text"], memory["why"], memory["impact"], memory["details"]]))


def passages(memory: Row) -> list[str]:
    lead = heading(memory)
    return [f"{lead}. {window}" if lead else window for window in windows(body(memory))][:PER_ROW]


def windows(text: str) -> Iterator[str]:
    """The opening, as much as a small model reads; then sentence by sentence, so that a late one is not drowned."""
    start, shortest = 0, max(SHORTEST_WINDOW, len(text.encode()) // MOST_WINDOWS)
    while start < len(text):
        width = max(LONGEST_WINDOW, 2 * shortest) if start else OPENING_CHARACTERS
        sample = text[start : start + width]
        # Bytes track tokens better than characters do, outside the Latin script.
        density = len(sample) / len(sample.encode())
        end = start + int(width * density)
        if start or end < len(text):
            earliest = start + int(shortest * density) if start else end // 2
            breaks = [match.end() for match in _SENTENCE_END.finditer(text, earliest, end)]
            if breaks:
                end = breaks[0 if start else -1]
            elif end < len(text):
                end = text.rfind(" ", (start + end) // 2, end) + 1 or end
        if window := text[start:end].strip():
            yield window
        start = end


def digest(passage: str) -> bytes:
    return hashlib.blake2b(passage.encode(), digest_size=16).digest()


def keep_vectors(db: Connection, model: str, vectors: Iterable[tuple[bytes, NDArray[np.float32]]]) -> None:
    """Vectors of passages that were forgotten while they were being embedded are not kept."""
    db.executemany(
        "INSERT OR IGNORE INTO embeddings SELECT ?1, ?2, ?3 WHERE EXISTS (SELECT 1 FROM passages WHERE digest = ?2)",
        [(model, key, vector.astype("<f4").tobytes()) for key, vector in vectors],
    )


def drop_unused_vectors(db: Connection, digests: Iterable[bytes]) -> None:
    db.executemany(
        "DELETE FROM embeddings WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM passages WHERE digest = ?1)",
        [(key,) for key in digests],
    )


_OF_ROWS = f"""json_each(?) AS wanted
    CROSS JOIN passages ON point BETWEEN wanted.value * {PER_ROW} AND wanted.value * {PER_ROW} + {PER_ROW - 1}"""


def unembedded(db: Connection, model: str, rows: Sequence[int]) -> dict[bytes, str]:
    """The passages of these rows that have no vector yet, by digest."""
    missing = db.execute(
        f"""SELECT point / {PER_ROW}, digest FROM {_OF_ROWS}
        WHERE NOT EXISTS (SELECT 1 FROM embeddings WHERE embeddings.digest = passages.digest AND model = ?)""",
        (json.dumps(rows), model),
    ).fetchall()
    wanted = {key for _, key in missing}
    query = f"SELECT * FROM memories WHERE row {IN_LIST}"
    memories = db.execute(query, (listed(row for row, _ in missing),)).fetchall()
    return {key: text for memory in memories for text in passages(memory) if (key := digest(text)) in wanted}


def vectors_of(db: Connection, model: str, rows: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The points of these rows that have been embedded, and their vectors."""
    found = db.execute(
        f"SELECT point, vector FROM {_OF_ROWS} CROSS JOIN embeddings USING (digest) WHERE model = ?",
        (json.dumps(rows), model),
    ).fetchall()
    if not found:
        return np.empty(0, np.int64), np.empty((0, 0), np.float32)
    points, blobs = zip(*found, strict=True)
    return np.array(points), np.frombuffer(b"".join(blobs), "<f4").reshape(len(points), -1)
