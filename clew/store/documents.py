"""Documents in the record, and the links between them."""

import json
from collections import defaultdict
from pathlib import PurePosixPath
from sqlite3 import Row

from clew.store.lists import IN_LIST, listed
from clew.store.record import Connection
from clew.store.writer import Columns, Writer

ENDINGS = ("", ".md", ".markdown", ".html", ".htm", ".txt", ".pdf", "/index.md", "/README.md", "/index.html")


def find(db: Connection, namespace: str, project: str | None, path: str) -> Row | None:
    query = "SELECT * FROM documents WHERE namespace = ? AND project = ? AND path = ?"
    found: Row | None = db.execute(query, (namespace, project or "", path)).fetchone()
    return found


def put(db: Connection, namespace: str, project: str | None, path: str, title: str, fingerprint: str, at: int) -> int:
    """Returns the document's number."""
    query = """INSERT INTO documents (namespace, project, path, title, fingerprint, updated_at)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET title = ?4, fingerprint = ?5, updated_at = ?6
    RETURNING number"""
    return int(db.execute(query, (namespace, project or "", path, title, fingerprint, at)).fetchall()[0][0])


def chunks_of(db: Connection, number: int) -> list[Row]:
    return db.execute(
        "SELECT * FROM memories WHERE document = ? AND type = 'chunk' ORDER BY position", (number,)
    ).fetchall()


def count_chunks(db: Connection, number: int) -> int:
    return int(db.execute("SELECT count(position) FROM memories WHERE document = ?", (number,)).fetchone()[0])


def replace_chunks(writer: Writer, number: int, chunks: list[Columns]) -> None:
    """A chunk whose text and headings are unchanged keeps its id, its marks and the facts extracted from it."""
    old: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for chunk in reversed(chunks_of(writer.db, number)):
        old[chunk["text"], chunk["headings"]].append(chunk)
    for columns in chunks:
        if same := old[columns["text"], columns["headings"]]:
            kept = same.pop()
            writer.update(kept, {**columns, "pinned": kept["pinned"]}, None)
            query = "UPDATE memories SET first_line = ?, last_line = ? WHERE extracted_from = ?"
            writer.db.execute(query, (columns["first_line"], columns["last_line"], kept["id"]))
        else:
            writer.insert(columns)
    for leftovers in old.values():
        for chunk in leftovers:
            writer.delete(chunk)


def linked_chunks(db: Connection, chunk: Row) -> list[int]:
    """The opening chunks of the documents that this one links to."""
    targets = {_target(db, chunk, link) for link in json.loads(chunk["links"])[:10]} - {None, chunk["document"]}
    query = f"SELECT row FROM memories WHERE document {IN_LIST} AND position < 30"
    return [row for (row,) in db.execute(query, (listed(targets),))]


def _target(db: Connection, chunk: Row, link: str) -> int | None:
    """A link may name a page as it is published: with another ending, and from a site's root in a subfolder."""
    bare = link.removesuffix(PurePosixPath(link).suffix).rstrip("/")
    for folder in (PurePosixPath(), *PurePosixPath(path_of(db, chunk["document"])).parents):
        paths = [str(PurePosixPath(folder, name)) for name in (link, *(bare + ending for ending in ENDINGS))]
        query = """SELECT number FROM json_each(?) AS wanted
        CROSS JOIN documents ON namespace = ? AND project = ? AND documents.path = wanted.value"""
        if found := db.execute(query, (json.dumps(paths), chunk["namespace"], chunk["project"] or "")).fetchone():
            return int(found[0])
    return None


def path_of(db: Connection, number: int) -> str:
    found = db.execute("SELECT path FROM documents WHERE number = ?", (number,)).fetchone()
    return found[0] if found else ""
