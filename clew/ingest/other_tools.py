"""Translates what other memory tools keep. Each memory gets a stable ref, so that a second import copies nothing."""

import hashlib
import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from unicodedata import normalize

from clew.ingest.fields import as_list
from clew.ingest.rows import Fields, Row
from clew.model.errors import InvalidInput
from clew.model.kinds import KINDS

_MEM0_BOOKKEEPING = {"id", "memory", "hash", "score", "metadata", "created_at", "updated_at", "structured_attributes"}
_ECHOVAULT_SHARED = ("title", "why", "impact", "tags", "project", "created_at")


def translate(fields: Fields) -> list[Fields] | None:
    """The memories and corrections that another tool's row stands for; None when it is no such row."""
    if "text" in fields:
        return None
    if "observations" in fields or "entityType" in fields:
        return _mcp_entity(fields)
    if "relationType" in fields:
        return [_relation(fields.get("from"), fields["relationType"], fields.get("to"))]
    if "relationship" in fields and "source" in fields:
        return [_relation(fields["source"], fields["relationship"], fields.get("target") or fields.get("destination"))]
    if "memory" in fields and "id" in fields and not {"hash", "metadata", "user_id", "agent_id"}.isdisjoint(fields):
        return [_mem0(fields)]
    return None


def _mcp_entity(entity: Fields) -> list[Fields]:
    name, observations = entity.get("name"), entity.get("observations") or []
    if not isinstance(name, str) or not name.strip():
        raise ValueError("This entity has no `name`. Give it one, or remove the line.")
    if not isinstance(observations, list) or not all(isinstance(text, str) for text in observations):
        raise ValueError("`observations` must be a list of strings.")
    name = name.strip()
    found: list[Fields] = [{"record": "correction", "action": "declare", "name": name}]
    if entity.get("entityType"):
        found[0]["type"] = entity["entityType"]
    named = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])", re.IGNORECASE)
    for text in filter(str.strip, observations):
        digest = hashlib.sha256(json.dumps(normalize("NFC", f"{name}\n{text}")).encode()).hexdigest()[:20]
        statement = text if named.search(text) else f"{name}: {text}"
        found.append({"ref": f"mcp-memory:{digest}", "text": statement, "title": name, "source": "mcp-memory"})
    return found


def _relation(name: object, verb: object, other: object) -> Fields:
    if not all(isinstance(part, str) and part.strip() for part in (name, verb, other)):
        raise ValueError("A relation needs both of its ends and a type. Complete it, or remove the line.")
    return {"record": "correction", "action": "relate", "name": name, "verb": verb, "other": other}


def _mem0(row: Fields) -> Fields:
    metadata = row.get("metadata") or {}
    rest = {name: value for name, value in row.items() if name not in _MEM0_BOOKKEEPING}
    rest = (metadata if isinstance(metadata, dict) else {"metadata": metadata}) | _filled(rest)
    memory = {"ref": f"mem0:{row['id']}", "text": row["memory"], "source": "mem0", "created_at": row.get("created_at")}
    memory |= {"author": rest.pop("user_id", None), "session": rest.pop("run_id", None)}
    memory["tags"] = [*as_list(rest.pop("categories", None)), *as_list(rest.pop("tags", None))]
    if rest.get("kind") in KINDS:
        memory["kind"] = rest.pop("kind")
    if isinstance(rest.get("project"), str):
        memory["project"] = rest.pop("project")
    memory["details"] = "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in _filled(rest).items()
    )
    return memory


def _filled(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def echovault_rows(path: Path) -> Iterator[Row]:
    # Even read-only, SQLite makes files beside a database in WAL mode. With no log to replay it need not.
    in_use = path.with_name(path.name + "-wal").exists()
    address = f"{path.resolve().as_uri()}?mode=ro{'' if in_use else '&immutable=1'}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda data: data.decode(errors="replace")
            yield from _echovault(db)
    except sqlite3.Error as error:
        raise InvalidInput(f"The database cannot be read: {error}. Close its program, or import a copy.") from None


def _echovault(db: sqlite3.Connection) -> Iterator[Row]:
    columns = {column["name"] for column in db.execute("PRAGMA table_info(memories)")}
    if not {"id", "what", "created_at"} <= columns:
        raise InvalidInput("This SQLite database is not EchoVault's index.db. Export its rows as CSV or JSON Lines.")
    replaced = defaultdict(list)
    if "superseded_by" in columns:
        for old, new in db.execute("SELECT id, superseded_by FROM memories WHERE superseded_by != id ORDER BY id"):
            replaced[new].append(f"echovault:{old}")
    has_details = db.execute("PRAGMA table_info(memory_details)").fetchone()
    details = (
        "(SELECT group_concat(body, char(10)) FROM memory_details WHERE memory_id = m.id)" if has_details else "''"
    )
    query = f"SELECT m.*, {details} AS details FROM memories AS m ORDER BY created_at, id"
    for number, row in enumerate(map(dict, db.execute(query)), 1):
        memory = {name: row.get(name) for name in _ECHOVAULT_SHARED} | {
            "ref": f"echovault:{row['id']}",
            "text": row["what"] or row.get("title"),
            "details": row["details"],
            "files": row.get("related_files"),
            "source": row.get("source") or "echovault",
            "supersedes": replaced.get(row["id"]),
            "archived": row.get("status") == "archived" or None,
        }
        if row.get("category") in KINDS:
            memory["kind"] = row["category"]
        else:
            memory["tags"] = [*as_list(memory["tags"]), *as_list(row.get("category"))]
        yield Row(number, memory)
