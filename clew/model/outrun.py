"""What the store and thin clients must agree on about drift: its words, and when a name still fits. No pydantic."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

IN_A_LABEL, NAME_CHARACTERS = 2, 48


def told(drift: Mapping[str, Any]) -> str:
    """Stored text, which the caller must make safe to show."""
    to = f" to {drift['to']}" if drift["to"] else ""
    return f"{drift['name']} {drift['change']}{to} in {drift['commit'][:8]}"


def told_briefly(memory: Mapping[str, Any]) -> list[str]:
    """For a label, which must leave room for the note. What is gone comes first."""
    drift = sorted(map(dict, memory.get("drift", ())), key=lambda it: it["change"] == "changed")
    short = [it | {part: _end_of(it[part]) for part in ("name", "to") if it[part]} for it in drift[:IN_A_LABEL]]
    return [*map(told, short), *[f"{len(drift) - IN_A_LABEL} more outrun"] * (len(drift) > IN_A_LABEL)]


def _end_of(name: str) -> str:
    return name if len(name) <= NAME_CHARACTERS else f"…{name[1 - NAME_CHARACTERS :]}"


def spells(name: str, path: str) -> bool:
    """Whether a name would do for this file or folder: its path, either end of a longer one, or its module."""
    name = re.sub(r"^(?:\.{0,2}/)+", "", name).rstrip("/")
    module = posixpath.splitext(path)[0].removesuffix("/__init__")
    as_module = "/" not in name and f"/{module}".endswith(f"/{name.replace('.', '/')}")
    return as_module or f"/{path}".endswith(f"/{name}") or ("/" in path and name.endswith(f"/{path}"))


def new_folder(folder: str, moves: Mapping[str, str | None]) -> str | None:
    """Where most of its files went. `moves` has the new path of each, or None."""
    inside = ((path.removeprefix(folder), to) for path, to in moves.items())
    targets = Counter(to.removesuffix(rest) for rest, to in inside if to and to.endswith(rest))
    return next((target for target, count in targets.most_common(1) if 2 * count > len(moves)), None)
