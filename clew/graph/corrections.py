"""Users' corrections in the record. They name entities by spelling, so they outlive any relinking."""

import uuid
from collections.abc import Iterable, Iterator
from sqlite3 import Row
from typing import Any

from pydantic import ValidationError

from clew.linking.names import key_of
from clew.model.base import Label, Moment, Namespace, refusal
from clew.model.entities import Correct, Correction
from clew.model.errors import InvalidInput, NotFound
from clew.model.moments import from_micros, now_micros, to_micros
from clew.store.lists import IN_LIST, listed
from clew.store.record import Connection

REVERSED_BY = {"split": ["alias", "merge"], "alias": ["split"], "merge": ["split"], "declare": ["declare"]}


class CorrectionLine(Correct):
    namespace: Namespace
    id: Label | None = None
    created_at: Moment | None = None
    memory: Label | None = None


def add_correction(db: Connection, correction: dict[str, Any]) -> bool:
    """Store an export's correction line, inside a write transaction. False if it is already there."""
    return save_correction(db, correction)[1]


def save_correction(db: Connection, correction: dict[str, Any]) -> tuple[Correction, bool]:
    """The stored correction, and whether it is new."""
    line = _validated(correction)
    verb = " ".join(line.verb.replace("_", " ").lower().split()) if line.verb else None
    kind = line.type.lower() if line.type else None
    content = (line.namespace, line.action, line.name, line.other, verb, kind, line.memory)
    same = db.execute(
        """SELECT * FROM corrections WHERE namespace = ? AND action = ? AND name = ? AND other IS ? AND verb IS ?
        AND type IS ? AND memory IS ? ORDER BY number DESC""",
        content,
    ).fetchall()
    if same and (line.memory or line.id in {found["id"] for found in same} or not _overridden(db, same[0])):
        return to_correction(same[0]), False
    stating = "SELECT 1 FROM memories WHERE id = ? AND namespace = ?"
    if line.memory and not db.execute(stating, (line.memory, line.namespace)).fetchone():
        raise NotFound("The memory that states this correction is not in its namespace. Import that memory first.")
    taken = db.execute("SELECT 1 FROM corrections WHERE id = ?", (line.id,)).fetchone()
    stored = db.execute(
        """INSERT INTO corrections (namespace, action, name, other, verb, type, memory, id, created_at)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *""",
        (
            *content,
            line.id if line.id and not taken else uuid.uuid4().hex,
            to_micros(line.created_at) if line.created_at else now_micros(),
        ),
    ).fetchall()
    return to_correction(stored[0]), True


def export_corrections(db: Connection, namespaces: Iterable[str]) -> Iterator[dict[str, Any]]:
    query = f"SELECT * FROM corrections WHERE namespace {IN_LIST} ORDER BY created_at, number"
    for found in db.execute(query, (listed(namespaces),)).fetchall():
        yield {"record": "correction", **to_correction(found).model_dump(mode="json", exclude_none=True)}


def to_correction(found: Row) -> Correction:
    return Correction.model_validate({**found, "created_at": from_micros(found["created_at"])})


def _validated(correction: dict[str, Any]) -> CorrectionLine:
    try:
        line = CorrectionLine.model_validate({key: value for key, value in correction.items() if key != "record"})
    except ValidationError as error:
        raise refusal(error) from None
    if not all(key_of(name) for name in (line.name, line.other, line.verb) if name):
        raise InvalidInput("A name or verb needs at least one letter or digit.")
    if line.name == line.other:
        raise InvalidInput(f"{line.action} needs two different names.")
    return line


def _overridden(db: Connection, correction: Row) -> bool:
    """Whether a later correction has reversed it, so that making it again is not a repeat."""
    reversing = REVERSED_BY.get(correction["action"])
    if not reversing:
        return False
    query = f"SELECT name, other FROM corrections WHERE namespace = ? AND number > ? AND action {IN_LIST}"
    later = db.execute(query, (correction["namespace"], correction["number"], listed(reversing)))
    keys = {key_of(name) for name in (correction["name"], correction["other"]) if name}
    return any(key_of(name) in keys for pair in later for name in pair if name)
