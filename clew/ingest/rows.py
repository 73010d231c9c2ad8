"""What the readers of import files yield."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

Fields = dict[str, Any]
File = Path | zipfile.Path


class Row(NamedTuple):
    line: int
    """Where it starts in its file; for a database, its position."""
    fields: Fields
    file: File | None = None
    """None for standard input."""


class BadRow(NamedTuple):
    line: int
    message: str
    file: File | None = None


def objects_in(value: Any) -> list[Fields]:
    """Of what should be a JSON list of objects."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
