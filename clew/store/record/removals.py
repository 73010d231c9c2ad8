"""What people removed on purpose, so that no sync, import or capture brings it back unasked.

A row is a digest of how the thing would be recognised if it came again. It holds no words and no path.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from clew.store.sql import IN_LIST, Namespaced, listed

FEWEST_WORDS = 4


def removal_key(kind: str, *parts: str | None) -> str:
    """Stores hold these, so neither this nor the keys below may change."""
    said = "\0".join((kind, *(part or "" for part in parts)))
    return hashlib.blake2b(said.encode(errors="replace"), digest_size=16).hexdigest()


def memory_key(columns: Mapping[str, Any]) -> str:
    """A commit, an imported row and a learned convention have a ref. Without one, a memory is known by its words."""
    if columns.get("ref"):
        return removal_key("ref", columns["ref"])
    return removal_key("text", _unwrapped(columns["text"]))


def document_key(project: str | None, path: str) -> str:
    return removal_key("document", project, path)


def document_keys(project: str | None, path: str, texts: Sequence[str]) -> list[str]:
    """By its path, and by all that it says, so that it is also known under another name."""
    whole = [removal_key("content", project, *map(_unwrapped, texts))] if texts else []
    return [document_key(project, path), *whole]


def line_keys(project: str | None, texts: Iterable[str]) -> list[str]:
    """Of a whole document, which may come back renamed and edited at once."""
    lines = (line for text in texts for line in text.split("\n") if len(line.split()) >= FEWEST_WORDS)
    return [removal_key("line", project, line) for line in dict.fromkeys(map(_unwrapped, lines))]


def passage_key(project: str | None, text: str) -> str:
    return removal_key("passage", project, _unwrapped(text))


def paragraph_keys(project: str | None, path: str, text: str) -> dict[str, str]:
    """By paragraph, since an edit nearby may cut a passage anew. A short one may well stand elsewhere too."""
    paragraphs = (it for it in text.split("\n\n") if len(it.split()) >= FEWEST_WORDS)
    return {it: removal_key("paragraph", project, path, _unwrapped(it)) for it in paragraphs}


def _unwrapped(text: str) -> str:
    return " ".join(text.split())


class RemovalTable(Namespaced):
    name = "removals"

    def add(self, namespace: str, keys: Iterable[str], at: int) -> int:
        """How many were new, or had been removed earlier than this."""
        query = """INSERT INTO removals (namespace, digest, removed_at) VALUES (?1, ?2, ?3)
        ON CONFLICT (namespace, digest) DO UPDATE SET removed_at = ?3 WHERE removals.removed_at < ?3"""
        return sum(self._sql.run(query, namespace, key, at) for key in keys)

    def when(self, namespace: str, key: str) -> int | None:
        """None unless it is removed."""
        query = "SELECT removed_at FROM removals WHERE namespace = ? AND digest = ?"
        at: int | None = self._sql.value(query, namespace, key)
        return at

    def among(self, namespace: str, keys: Iterable[str]) -> set[str]:
        """Those that are removed."""
        query = f"SELECT digest FROM removals WHERE namespace = ? AND digest {IN_LIST}"
        return set(self._sql.column(query, namespace, listed(keys)))

    def lift(self, namespace: str, keys: Iterable[str]) -> int:
        """For when someone asks for the thing again."""
        return self._sql.run(f"DELETE FROM removals WHERE namespace = ? AND digest {IN_LIST}", namespace, listed(keys))

    def of_namespaces(self, namespaces: Iterable[str]) -> list[tuple[str, str, int]]:
        query = f"SELECT namespace, digest, removed_at FROM removals WHERE namespace {IN_LIST} ORDER BY 1, 2"
        return self._sql.all(query, listed(namespaces))
