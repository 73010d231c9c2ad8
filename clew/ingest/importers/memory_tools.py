"""Exports of other memory tools: the reference MCP memory server, and mem0."""

import hashlib
import json
import re
from unicodedata import normalize

from clew.ingest.fields import SNAPSHOT, Fields, as_list
from clew.ingest.rows import Row
from clew.model.kinds import KINDS
from clew.text.blocks import COLOUR_CODE


class McpMemory:
    """Entities with their observations, and relations."""

    def claims(self, fields: Fields) -> bool:
        return "text" not in fields and not {"observations", "entityType", "relationType"}.isdisjoint(fields)

    def memories(self, row: Row) -> list[Fields]:
        fields = row.fields
        if "observations" in fields or "entityType" in fields:
            return _entity(fields)
        return [relation(fields.get("from"), fields["relationType"], fields.get("to"))]

    def cut_short(self, rows: int) -> str | None:
        return None


def _entity(entity: Fields) -> list[Fields]:
    name, observations = entity.get("name"), entity.get("observations") or []
    if not isinstance(name, str) or not name.strip():
        raise ValueError("This entity has no `name`. Give it one, or remove the line.")
    if not isinstance(observations, list) or not all(isinstance(text, str) for text in observations):
        raise ValueError("`observations` must be a list of strings.")
    name = _one_line(name)
    found: list[Fields] = [{"record": "correction", "action": "declare", "name": name}]
    if entity.get("entityType"):
        found[0]["type"] = entity["entityType"]
    named = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])", re.IGNORECASE)
    for text in filter(str.strip, observations):
        digest = hashlib.sha256(json.dumps(normalize("NFC", f"{name}\n{text}")).encode()).hexdigest()[:20]
        statement = text if named.search(text) else f"{name}: {text}"
        found.append({"ref": f"mcp-memory:{digest}", "text": statement, "title": name, "source": "mcp-memory"})
    return found


def relation(name: object, verb: object, other: object) -> Fields:
    if not all(isinstance(part, str) and part.strip() for part in (name, verb, other)):
        raise ValueError("A relation needs both of its ends and a type. Complete it, or remove the line.")
    return {
        "record": "correction",
        "action": "relate",
        "name": _one_line(name),
        "verb": verb,
        "other": _one_line(other),
    }


def _one_line(name: object) -> str:
    return re.sub(r"[\0-\x1f]+", " ", COLOUR_CODE.sub("", str(name))).strip()


_BOOKKEEPING = {"id", "memory", "hash", "score", "metadata", "created_at", "updated_at", "structured_attributes"}


class Mem0:
    """What `get_all` returns: memories, and with its graph, relations."""

    def claims(self, fields: Fields) -> bool:
        is_memory = {"memory", "id"} <= fields.keys() and fields.keys() & {"hash", "metadata", "user_id", "agent_id"}
        return "text" not in fields and bool(is_memory or {"relationship", "source"} <= fields.keys())

    def memories(self, row: Row) -> list[Fields]:
        fields = row.fields
        if "relationship" in fields and "source" in fields:
            return [
                relation(fields["source"], fields["relationship"], fields.get("target") or fields.get("destination"))
            ]
        return [_memory(fields)]

    def cut_short(self, rows: int) -> str | None:
        advice = (
            f"mem0's get_all stops at {rows} memories unless it is told otherwise. If there are more, raise `top_k`."
        )
        return advice if rows in (20, 100) else None


def _memory(row: Fields) -> Fields:
    metadata = row.get("metadata") or {}
    rest = {name: value for name, value in row.items() if name not in _BOOKKEEPING}
    rest = (metadata if isinstance(metadata, dict) else {"metadata": metadata}) | _filled(rest)
    emptied = dict.fromkeys(row.keys() - _BOOKKEEPING - rest.keys())
    rest = dict(sorted(emptied.items())) | rest
    memory = {"ref": f"mem0:{row['id']}", "text": row["memory"], "source": "mem0", "created_at": row.get("created_at")}
    memory |= {name: rest.pop(key) for name, key in (("author", "user_id"), ("session", "run_id")) if key in rest}
    if rest.keys() & {"categories", "tags"}:
        memory["tags"] = [*as_list(rest.pop("categories", None)), *as_list(rest.pop("tags", None))]
    if rest.get("kind") in KINDS:
        memory["kind"] = rest.pop("kind")
    if isinstance(rest.get("project"), str):
        memory["project"] = rest.pop("project")
    memory["details"] = "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in _filled(rest).items()
    )
    changed_at = row.get("updated_at") or (row.get("created_at") if "updated_at" in row else None)
    snapshot = {"changed_at": changed_at, "guessed": ["details"] * ("metadata" not in row)}
    return memory | {"metadata": rest, SNAPSHOT: snapshot}


def _filled(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
