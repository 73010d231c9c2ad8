"""What filters and ranking need to know of a row, packed so that a whole store's can be loaded in one read."""

import hashlib
import struct
from functools import lru_cache
from sqlite3 import Row

import numpy as np

from clew.model.kinds import KINDS

NEVER = 2**63 - 1
LABELS = ("namespace", "project", "session", "source", "author")
FLAGS = ("archived", "pinned", "captured")
LAYOUT = np.dtype(
    [
        *((name, "<i8") for name in ("row", *LABELS, "sequence", "position", "created_at", "superseded_at")),
        ("length", "<i4"),
        ("kind", "u1"),
        *((name, "?") for name in ("present", "chunk", *FLAGS)),
    ]
)
_PACKING = struct.Struct("<10qiB5?")


@lru_cache(maxsize=4096)
def code(label: str | None) -> int:
    """A label as a number; 0 for none."""
    return int.from_bytes(hashlib.blake2b(label.encode(), digest_size=8).digest(), signed=True) if label else 0


def pack(memory: Row, length: int) -> bytes:
    """A `sequence` is a thread or a document, and `position` orders it."""
    chunk = memory["type"] == "chunk"
    thread = memory["thread"] and f"{memory['namespace']} {memory['thread']}"
    return _PACKING.pack(
        memory["row"],
        *(code(memory[name]) for name in LABELS),
        memory["document"] if chunk else code(thread),
        memory["position"] if chunk else memory["created_at"],
        memory["created_at"],
        NEVER if memory["superseded_at"] is None else memory["superseded_at"],
        length,
        KINDS.index(memory["kind"]),
        True,
        chunk,
        *(memory[name] for name in FLAGS),
    )
