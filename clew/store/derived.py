"""The search tables inside the record. They change in the same transaction as the memories that they describe."""

import json
from collections.abc import Sequence
from sqlite3 import Row

from clew.store import changes, facets, passages, terms
from clew.store.lists import IN_LIST, listed
from clew.store.record import Connection, get_meta, set_meta

VERSION = f"2:{terms.VERSION}"
# FTS5's columns have one-letter names, since search reads a column's name for every occurrence of a term:
# title and headings; body; details; tags and files; kind and source; author.
TABLES = {
    "keywords": """VIRTUAL TABLE keywords
        USING fts5(t, b, d, g, k, a, columnsize=0, tokenize="ascii tokenchars '+#'")""",
    "occurrences": "VIRTUAL TABLE occurrences USING fts5vocab(keywords, instance)",
    "facets": "TABLE facets (row INTEGER PRIMARY KEY, packed BLOB NOT NULL)",
    "tagged": "TABLE tagged (row INTEGER NOT NULL, tag TEXT NOT NULL, PRIMARY KEY (row, tag)) WITHOUT ROWID",
    "passages": "TABLE passages (point INTEGER PRIMARY KEY, digest BLOB NOT NULL)",
}
INDEXES = ("tagged_tag ON tagged (tag)", "passages_digest ON passages (digest)")


def ensure(db: Connection) -> None:
    """Build the tables if they are missing, or were built by other rules."""
    if get_meta(db, "derived") != VERSION:
        rebuild(db)
        changes.log(db, "memory", [row for (row,) in db.execute("SELECT row FROM memories")])


def rebuild(db: Connection) -> None:
    for name, definition in TABLES.items():
        db.execute(f"DROP TABLE IF EXISTS {name}")
        db.execute(f"CREATE {definition}")
    for definition in INDEXES:
        db.execute(f"CREATE INDEX {definition}")
    memories = db.execute("SELECT * FROM memories ORDER BY row")
    while batch := memories.fetchmany(1000):
        _insert(db, batch)
    set_meta(db, "derived", VERSION)


def refresh(db: Connection, rows: Sequence[int]) -> None:
    """Describe these rows as they are now, or drop them if they are gone, and tell the other indexes."""
    wanted = (listed(rows),)
    known = db.execute(f"SELECT row FROM facets WHERE row {IN_LIST}", wanted).fetchall()
    released = []
    for (row,) in known:
        for table, key in (("keywords", "rowid"), ("facets", "row"), ("tagged", "row")):
            db.execute(f"DELETE FROM {table} WHERE {key} = ?", (row,))
        span = (row * passages.PER_ROW, (row + 1) * passages.PER_ROW)
        released += db.execute("DELETE FROM passages WHERE point >= ? AND point < ? RETURNING digest", span).fetchall()
    _insert(db, db.execute(f"SELECT * FROM memories WHERE row {IN_LIST}", wanted).fetchall())
    passages.drop_unused_vectors(db, [key for (key,) in released])
    changes.log(db, "memory", rows)


def scrub(db: Connection) -> None:
    """FTS5 only marks what is deleted; this drops the terms themselves, and any vector that has lost its text."""
    db.execute("DELETE FROM embeddings WHERE digest NOT IN (SELECT digest FROM passages)")
    db.execute("INSERT INTO keywords (keywords) VALUES ('rebuild')")


def rows_with(db: Connection, namespace: str, name: str) -> list[int]:
    """The rows whose text may hold this name, however it is joined or cased."""
    found = terms.words(name)
    if not found:
        return []
    spaced = " ".join(term for word in found for term in word.stems)
    joined = terms.stem("".join(part for word in found for part in word.parts))
    query = (
        "SELECT row FROM keywords CROSS JOIN memories ON row = keywords.rowid WHERE keywords MATCH ? AND namespace = ?"
    )
    return [row for (row,) in db.execute(query, (f"{quoted(spaced)} OR {quoted(joined)}", namespace))]


def quoted(text: str) -> str:
    """An FTS5 string, in which nothing is syntax."""
    return '"' + text.replace('"', '""') + '"'


def _insert(db: Connection, memories: list[Row]) -> None:
    keywords, packed, tagged = [], [], []
    points: list[tuple[int, bytes]] = []
    for memory in memories:
        row, tags = memory["row"], json.loads(memory["tags"])
        columns = [
            terms.index_text(" ".join(filter(None, parts)))
            for parts in (
                [passages.heading(memory) if memory["type"] == "chunk" else memory["title"]],
                [memory["text"], memory["why"], memory["impact"]],
                [memory["details"]],
                [*tags, *json.loads(memory["files"])],
                [memory["kind"], memory["source"]],
                [memory["author"]],
            )
        ]
        keywords.append((row, *(text for text, _ in columns)))
        packed.append((row, facets.pack(memory, sum(length for _, length in columns[:4]))))
        tagged += [(row, tag.casefold()) for tag in tags]
        points += enumerate(map(passages.digest, passages.passages(memory)), row * passages.PER_ROW)
    db.executemany("INSERT INTO keywords (rowid, t, b, d, g, k, a) VALUES (?, ?, ?, ?, ?, ?, ?)", keywords)
    db.executemany("INSERT INTO facets VALUES (?, ?)", packed)
    db.executemany("INSERT OR IGNORE INTO tagged VALUES (?, ?)", tagged)
    db.executemany("INSERT INTO passages VALUES (?, ?)", points)
