"""Turning a statement that was written for SQLite into PostgreSQL's."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from clew.model.errors import InvalidInput
from clew.store.sql import IN_LIST

WORDS = {"CROSS JOIN": "JOIN", "INTEGER": "BIGINT", "BLOB": "BYTEA"}
"""In SQLite, CROSS JOIN fixes the order of a join."""
_PARTS = re.compile(
    rf"'[^']*'|{re.escape(IN_LIST)}|\?\d*|\bCROSS JOIN\b(?! \()|\bINTEGER\b|\bBLOB\b|(?<=\s)\+[a-z][\w.]*"
)


class Translation(NamedTuple):
    text: str
    lists: frozenset[int]
    """The places of the values that `listed` made."""

    def bound(self, values: Sequence[Any]) -> list[Any]:
        """All but bytes go as text of no type, so that the server takes each for what its place needs."""
        return [_array(value) if at in self.lists else _plain(value) for at, value in enumerate(values)]


@lru_cache(maxsize=1024)
def translated(query: str) -> Translation:
    highest, lists = 0, set()

    def part(match: re.Match[str]) -> str:
        nonlocal highest
        found = match[0]
        if found == IN_LIST:
            lists.add(highest)
            highest += 1
            return f"= ANY(${highest})"
        if found.startswith("?"):
            number = int(found[1:] or highest + 1)
            highest = max(highest, number)
            return f"${number}"
        if found.startswith("+"):  # it keeps the column's index out of use
            return f"({found[1:]} || '')"
        return WORDS.get(found, found)

    return Translation(_PARTS.sub(part, query), frozenset(lists))


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        if "\0" in value:
            raise InvalidInput("A name or key holds a NUL character, which PostgreSQL cannot take. Remove it.")
        return value
    if isinstance(value, int):
        return str(int(value))
    return repr(value) if isinstance(value, float) else value


def _array(as_json: str) -> str:
    if "\\" not in as_json:
        return f"{{{as_json[1:-1]}}}"
    # Nothing that is stored equals a text with a NUL.
    texts = (text.replace("\\", "\\\\").replace('"', '\\"') for text in json.loads(as_json) if "\0" not in text)
    return "{" + ",".join(f'"{text}"' for text in texts) + "}"
