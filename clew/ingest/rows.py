"""What the readers of import files yield."""

from typing import Any, NamedTuple

Fields = dict[str, Any]


class Row(NamedTuple):
    line: int
    """Where it starts in its file; for a database, its position."""
    fields: Fields


class BadRow(NamedTuple):
    line: int
    message: str
