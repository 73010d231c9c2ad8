"""Opens an import file, tells its format from its content, and yields items for the `import` operation."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from clew.ingest.csv_rows import MEMORIES, Header, csv_rows
from clew.ingest.dates import ORDERS, with_iso_dates
from clew.ingest.decoding import HEAD_BYTES, Notify, is_binary, read_lines
from clew.ingest.fields import FieldReader
from clew.ingest.json_rows import is_filler, json_rows
from clew.ingest.other_tools import echovault_rows, translate
from clew.ingest.rows import BadRow, Fields, Row
from clew.model.errors import InvalidInput, NotFound

_SPREADSHEET = "This is a spreadsheet or an archive. Save the sheet as CSV, or unpack the archive, and use that."
_OTHER_FILES = {
    b"PK\x03\x04": _SPREADSHEET,
    b"\xd0\xcf\x11\xe0": _SPREADSHEET,
    b"\x1f\x8b": "This file is compressed. Unpack it, or pipe it in: gunzip -c FILE | clew import -",
    b"%PDF-": "This is a PDF. Use `clew ingest` for documents.",
    b"SQLite format 3\0": "A database cannot be read from a pipe. Give its path instead.",
}


def read_items(
    path: str, defaults: Fields, notify: Notify, *, date_order: str | None = None, encoding: str | None = None
) -> Iterator[Row | BadRow]:
    """`path` is a file, or `-` for standard input. `defaults` fill the fields that a memory leaves out."""
    if date_order is not None and date_order not in ORDERS:
        raise InvalidInput(f"{date_order!r} is not a date order. Use one of {', '.join(ORDERS)}.")
    yield from with_iso_dates(_items(read_rows(path, notify, encoding, MEMORIES), defaults, notify), date_order, notify)


def read_rows(path: str, notify: Notify, encoding: str | None, header: Header) -> Iterator[Row | BadRow]:
    """The rows of a file as they are written, whatever they describe."""
    try:
        yield from _rows(path, notify, encoding, header)
    except FileNotFoundError:
        raise NotFound(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise InvalidInput(f"{path} is a folder. Name a file in it, or use `clew ingest` for documents.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the file and its permissions.") from None


def _rows(path: str, notify: Notify, encoding: str | None, header: Header) -> Iterator[Row | BadRow]:
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).expanduser().open("rb") as stream:
        head = stream.read(HEAD_BYTES)
        if head.startswith(b"SQLite format 3\0") and path != "-":
            yield from echovault_rows(Path(path).expanduser())
            return
        for start, advice in _OTHER_FILES.items():
            if head.startswith(start):
                raise InvalidInput(advice)
        if not encoding and is_binary(head):
            raise InvalidInput("This file is not text. Give JSON Lines, JSON or CSV.")
        lines = read_lines(head, io.BufferedReader(_Rewound(head, stream)), notify, encoding)
        yield from _text_rows(lines, notify, header)


def _text_rows(lines: Iterator[str], notify: Notify, header: Header) -> Iterator[Row | BadRow]:
    first, starts = [], []
    for line in lines:
        first.append(line)
        if not is_filler(line):
            starts.append(line.lstrip("\x1e \t")[:200])
        if len(starts) == 2:
            break
    if starts:
        # The second line counts too, since the first line of JSON Lines may be the damaged one.
        is_json = _opens_json(starts[0]) or (starts[-1].startswith('{"') and "text" not in starts[0].lower())
        yield from json_rows(chain(first, lines)) if is_json else csv_rows(chain(first, lines), notify, header)


def _opens_json(line: str) -> bool:
    """A title such as `[Draft] Notes` above a table does not."""
    return line.startswith(("{", "/*")) or (line.startswith("[") and not line[1:2].isalpha())


def _items(rows: Iterable[Row | BadRow], defaults: Fields, notify: Notify) -> Iterator[Row | BadRow]:
    reader = FieldReader()
    for row in rows:
        if isinstance(row, BadRow) or _is_exported(row.fields):
            yield row
            continue
        try:
            for item in translate(row.fields) or [row.fields]:
                yield Row(row.line, item if _is_exported(item) else defaults | reader.read(item))
        except ValueError as error:
            yield BadRow(row.line, str(error))
    for notice in reader.notices():
        notify(notice)


def _is_exported(fields: Fields) -> bool:
    if fields.get("record") in ("document", "chunk", "correction", "repository", "marks"):
        return True
    return "id" in fields and "text" in fields and "namespace" in fields and "updated_at" in fields


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back. A pipe cannot seek, and closing this leaves standard input open."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
