"""Reads the YAML or TOML at the top of a document into flat fields."""

import re
import tomllib
from collections.abc import Iterator
from datetime import date, time
from itertools import islice
from typing import Any, NamedTuple

import yaml

from clew.ingest.chunking import Fields, Scalar
from clew.ingest.redaction import MARK

MOST_FIELDS = 50
MOST_ITEMS = 100
_DEEPEST = 3

_FENCED = re.compile(r"(---|\+\+\+)[ \t]*\n\n?(?=[\w\"'#\[-])(.{0,20000}?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=][ \t]*(?:[>|][+-]?\n)?(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}")
_FRACTION = re.compile(r"-?(?:0|[1-9]\d{0,7})\.\d{0,6}[1-9]")


class FrontMatter(NamedTuple):
    fields: Fields
    lines: dict[str, int]
    """The line where each top-level field's value starts."""
    end: int
    """Where the rest of the file starts."""


def front_matter(text: str) -> FrontMatter:
    fenced = _FENCED.match(text)
    written = list(_FIELD.finditer(text, *fenced.span(2))) if fenced else []
    if not fenced or not written:
        return FrontMatter({}, {}, 0)
    try:
        # YAML's own types would make `country: no` false and `version: 1.10` 1.1, so every value is loaded as text.
        loaded = tomllib.loads(fenced[2]) if fenced[1] == "+++" else yaml.load(fenced[2], yaml.BaseLoader)
    except (ValueError, yaml.YAMLError, RecursionError):
        loaded = None
    if not isinstance(loaded, dict):
        # People write `title: Mail: a guide`, which is not YAML.
        loaded = {field[1]: _loosely(field[2]) for field in written}
    fields = dict(islice(_flat(loaded, "", _DEEPEST), MOST_FIELDS))
    lines = {field[1].lower(): text.count("\n", 0, field.start(2)) + 1 for field in written}
    return FrontMatter(fields, lines, fenced.end())


def _loosely(value: str) -> str | list[str]:
    value = value.strip()
    if value.startswith("- ") or re.fullmatch(r"\[[^\[\]]*\]", value):
        return [item.strip(" \"'") for item in re.split(r"(?m)^\s*- |,", value.strip("[]"))]
    return " ".join(value.split()).strip("\"'")


def _flat(fields: dict[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, Scalar | list[Scalar]]]:
    """`owner: {team: mail}` becomes `owner.team`. The limits also stop YAML's aliases from multiplying."""
    for key, value in islice(fields.items(), MOST_FIELDS):
        name = prefix + " ".join(str(key).lower().split())[:60]
        if isinstance(value, dict):
            yield from _flat(value, f"{name}.", depth - 1) if depth > 1 else ()
        elif isinstance(value, list) and (link := _bracketed(value)):
            yield name, link
        elif isinstance(value, list):
            if items := [found for item in value[:MOST_ITEMS] if (found := _item(item)) != ""]:
                yield name, items
        elif name and (found := _scalar(value)) != "":
            yield name, found


def _bracketed(value: list[Any]) -> str | None:
    """YAML takes an unquoted `[[wiki link]]`, and the mark of a redaction, for lists."""
    if len(value) == 1 and isinstance(value[0], list) and len(value[0]) == 1 and isinstance(value[0][0], str):
        return f"[[{value[0][0]}]]"
    return MARK if value == [MARK.strip("[]")] else None


def _item(item: Any) -> Scalar:
    if isinstance(item, dict):
        # Of a list of authors or links, each with several fields, the names are kept.
        item = item.get("name") or next(iter(item.values()), "")
    if isinstance(item, list):
        return _bracketed(item) or ""
    return "" if isinstance(item, dict) else _scalar(item)


def _scalar(value: Any) -> Scalar:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bool):
        return value
    # An escape in quotes can spell what no text may hold.
    text = " ".join(re.sub("[\0\ud800-\udfff]", "", str(value)[:4000]).split())
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    return float(text) if _FRACTION.fullmatch(text) else "" if text in ("null", "~") else text


def listed(fields: Fields, *names: str) -> list[str]:
    """The items of these fields, each of which may be a list or `a, b`."""
    items: list[str] = []
    for name in names:
        value = fields.get(name, [])
        items += map(str, value) if isinstance(value, list) else str(value).split(",")
    return list(dict.fromkeys(filter(None, map(str.strip, items))))
