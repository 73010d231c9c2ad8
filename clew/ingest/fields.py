"""Reads a row's columns and cells, however they are spelt, as the fields of a memory."""

import json
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from clew.ingest.rows import Fields
from clew.model.kinds import KINDS

PROSE = ("text", "title", "why", "impact", "details")
LABELS = ("ref", "namespace", "project", "session", "source", "author", "thread")
LISTS = ("tags", "files", "supersedes")
FIELDS = (*PROSE, *LABELS, *LISTS, "kind", "created_at", "pinned", "archived")
_OTHER_NAMES = {
    "text": ("memory", "content", "fact", "body", "note", "notes", "what", "message", "description"),
    "title": ("subject", "heading"),
    "details": ("detail",),
    "tags": ("tag", "labels", "keywords", "topics"),
    "files": ("file", "related_files"),
    "kind": ("type", "category"),
    "created_at": ("created", "created_on", "date_created", "created_date", "date", "timestamp", "datetime"),
}
_NOTHING = {"NULL", "null", "N/A", "n/a", "#N/A", "NA", "NaN", "nan", "\\N"}
_YES = {"true", "t", "yes", "y", "1", "1.0", "x", "on", "✓", "✔", "wahr", "ja", "vrai", "oui", "verdadero", "sí"}
_NO = {"false", "f", "no", "n", "0", "0.0", "-", "off", "falsch", "nein", "faux", "non", "falso"}


def _plain(name: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name)).casefold()


_KINDS = {_plain(kind) + plural: kind for kind in KINDS for plural in ("", "s")}

_MEANINGS = {_plain(field): (0, field) for field in FIELDS} | {
    _plain(name): (rank, field) for field, names in _OTHER_NAMES.items() for rank, name in enumerate(names, 1)
}


@lru_cache(maxsize=256)
def match_columns(names: tuple[str, ...]) -> dict[str, str]:
    """The column for each field. A field's own name wins over any other name for it."""
    known = [(*_MEANINGS[_plain(name)], name) for name in names if _plain(name) in _MEANINGS]
    columns: dict[str, str] = {}
    for _, field, name in sorted(known, key=lambda meaning: meaning[0]):
        columns.setdefault(field, name)
    return columns


def is_own_name(field: str, column: str) -> bool:
    return column == field or _plain(column) == _plain(field)


class FieldReader:
    """Remembers which columns it renamed or left out, so that the user can be told."""

    def __init__(self) -> None:
        self._renamed: dict[str, str] = {}
        self._unknown: dict[str, None] = {}

    def read(self, cells: Fields) -> Fields:
        """Raises ValueError for a row that cannot be a memory. Dates are left as they are written."""
        columns = match_columns(tuple(cells))
        if "text" not in columns:
            raise ValueError(f"There is no `text` field, only {_listed(cells) or 'nothing'}. Put the memory in `text`.")
        if len(columns) < len(cells) and len(self._unknown) < 100:
            self._unknown |= {name: None for name in cells if name not in columns.values()}
        memory: Fields = {}
        for field, column in columns.items():
            value = cells[column]
            if isinstance(value, str) and (not value.strip() or (field != "text" and value.strip() in _NOTHING)):
                continue
            if value is None or value != value:  # pandas writes NaN for an empty cell
                continue
            memory[field] = _value(field, value)
            if not is_own_name(field, column):
                self._renamed[column] = field
        if "text" not in memory:
            raise ValueError("`text` is empty. Write what should be remembered, or remove the row.")
        if "kind" in memory and memory["kind"] not in KINDS and not is_own_name("kind", columns["kind"]):
            del memory["kind"]
            memory["tags"] = [*memory.get("tags", []), str(cells[columns["kind"]]).strip()]
            self._renamed[columns["kind"]] = "kind"
        return memory

    def notices(self) -> list[str]:
        found = [
            f"`{column}` was read as `{field}`{', or as a tag where it names no kind' if field == 'kind' else ''}."
            for column, field in self._renamed.items()
        ]
        if self._unknown:
            hint = "rename it `ref` to make it the key" if "id" in map(_plain, self._unknown) else ""
            found.append(
                f"Left out, since a memory has no such field: {_listed(self._unknown)}. "
                f"To keep one, rename it to one of {', '.join(FIELDS)}" + (f"; for `id`, {hint}." if hint else ".")
            )
        return found


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name[:40]}`" for name in list(names)[:30])


def _value(field: str, value: object) -> object:
    if field in LISTS:
        return as_list(value)
    if field in ("pinned", "archived"):
        word = str(value).strip().casefold()
        if word not in _YES and word not in _NO:
            raise ValueError(f"`{field}` must be true or false (or yes or no, 1 or 0).")
        return word in _YES
    if field == "created_at":
        return value
    if isinstance(value, list | dict):
        raise ValueError(f"`{field}` must be text, not a list or an object.")
    if field == "kind":
        return value if value in KINDS else _KINDS.get(_plain(str(value)), value)
    return str(value) if field in PROSE else str(value).strip()


def as_list(value: object) -> list[object]:
    """A list, or a cell that holds one: as JSON, as Python prints it, or with `,` `;` `|` or lines between."""
    if isinstance(value, str):
        value = _split(value.strip())
    entries = value if isinstance(value, list) else [value]
    tidy = [str(entry).strip() if isinstance(entry, str | int | float) else entry for entry in entries]
    return [entry for entry in tidy if entry not in ("", None)]


def _split(cell: str) -> object:
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
        return re.split(r"[,;|\n]", cell)
    try:
        parsed = json.loads(cell)
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, list) else [entry.strip().strip("'\"") for entry in cell[1:-1].split(",")]
