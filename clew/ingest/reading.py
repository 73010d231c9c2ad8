"""Opens an import file, tells its format from its content, and yields items for the `import` operation."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO

from clew.ingest.dates import ORDERS, with_iso_dates
from clew.ingest.echovault import echovault_rows
from clew.ingest.fields import SNAPSHOT, ColumnMap, FieldReader, Fields, is_own_name, match_columns
from clew.ingest.importers import importers
from clew.ingest.importers.slack import UNREADABLE, Slack, files_in, is_message
from clew.ingest.rows import BadRow, Header, Row, csv_rows, is_filler, json_rows
from clew.ingest.sessions.transcripts import agent_of
from clew.model.errors import InvalidInput, NotFound
from clew.text.decoding import STREAM_HEAD_BYTES, Notify, is_binary, read_lines

_SPREADSHEET = (
    "This is a spreadsheet, or an archive that is not Slack's export. Save the sheet as CSV, or unpack the archive."
)
_TRANSCRIPT = "This is an agent's transcript, but piped or saved in another form. Give the path of its own file."
_OTHER_FILES = {
    b"PK\x03\x04": "An archive cannot be read from a pipe. Give its path, or save a spreadsheet as CSV.",
    b"\xd0\xcf\x11\xe0": _SPREADSHEET,
    b"\x1f\x8b": "This file is compressed. Unpack it, or pipe it in: gunzip -c FILE | clew import -",
    b"%PDF-": "This is a PDF. Use `clew ingest` for documents.",
    b"SQLite format 3\0": "A database cannot be read from a pipe. Give its path instead.",
}


def read_items(
    path: str,
    defaults: Fields,
    notify: Notify,
    *,
    date_order: str | None = None,
    encoding: str | None = None,
    map: Mapping[str, str] | None = None,
    private: bool = False,
) -> Iterator[Row | BadRow]:
    """`path` is a file, an export's folder, or `-` for standard input. `defaults` fill what a memory leaves out."""
    if date_order is not None and date_order not in ORDERS:
        raise InvalidInput(f"{date_order!r} is not a date order. Use one of {', '.join(ORDERS)}.")
    translator = _Translator(defaults, ColumnMap(map or {}), notify, private)
    rows = read_rows(path, notify, encoding, translator.header())
    yield from _with_distinct_refs(with_iso_dates(translator.items(rows), date_order, notify))


def read_rows(path: str, notify: Notify, encoding: str | None, header: Header) -> Iterator[Row | BadRow]:
    """The rows of a file as they are written, whatever they describe."""
    try:
        if path == "-":
            yield from _stream_rows(sys.stdin.buffer, notify, encoding, header)
        else:
            yield from _file_rows(Path(os.path.expanduser(path)), notify, encoding, header)  # noqa: PTH111
    except FileNotFoundError:
        raise NotFound(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the file and its permissions.") from None


def _file_rows(path: Path, notify: Notify, encoding: str | None, header: Header) -> Iterator[Row | BadRow]:
    real = Path(os.path.realpath(path))
    if path.is_dir():
        advice = f"{path} is a folder, and not Slack's export. Name a file in it, or use `clew ingest` for documents."
        yield from _export_rows(real, advice, notify, encoding, header)
        return
    with path.open("rb") as stream:
        start = stream.peek(16) if path.is_file() else b""
        if start.startswith(b"SQLite format 3\0"):
            yield from echovault_rows(path)
        elif start.startswith(b"PK\x03\x04"):
            yield from _export_rows(real, _SPREADSHEET, notify, encoding, header)
        else:
            file = real if path.is_file() else None
            yield from (row._replace(file=file) for row in _stream_rows(stream, notify, encoding, header))


def _export_rows(
    export: Path, if_none: str, notify: Notify, encoding: str | None, header: Header
) -> Iterator[Row | BadRow]:
    """A file that cannot be read costs only itself."""
    file = None
    for file in files_in(export):
        try:
            with file.open("rb") as stream:
                yield from (row._replace(file=file) for row in _stream_rows(stream, notify, encoding, header))
        except InvalidInput:
            yield BadRow(0, "This file is not a list of messages in JSON. Export it again.", file)
        except UNREADABLE as error:
            yield BadRow(0, f"This file cannot be read: {error}. Export it again, or check its permissions.", file)
    if file is None:
        raise InvalidInput(if_none)


def _stream_rows(stream: IO[bytes], notify: Notify, encoding: str | None, header: Header) -> Iterator[Row | BadRow]:
    head = stream.read(STREAM_HEAD_BYTES)
    for start, advice in _OTHER_FILES.items():
        if head.startswith(start):
            raise InvalidInput(advice)
    if not encoding and is_binary(head):
        raise InvalidInput("This file is not text. Give JSON Lines, JSON or CSV.")
    yield from _text_rows(_lines(head, stream, notify, encoding), notify, header)


def _lines(head: bytes, rest: IO[bytes], notify: Notify, encoding: str | None) -> Iterator[str]:
    try:
        yield from read_lines(head, rest, notify, encoding)
    except LookupError:
        raise InvalidInput(f"{encoding!r} is not an encoding. Use a name such as utf-8, cp1252 or shift_jis.") from None
    except UnicodeError:
        raise InvalidInput(f"The text is not {encoding}. Name another encoding, or save it as UTF-8.") from None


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
        yield from json_rows(chain(first, lines), notify) if is_json else csv_rows(chain(first, lines), notify, header)


def _opens_json(line: str) -> bool:
    """A title such as `[Draft] Notes` above a table does not."""
    return line.startswith(("{", "/*")) or (line.startswith("[") and not line[1:2].isalpha())


class _Translator:
    """Turns rows into items: by the importer that claims them, else by the names of their columns."""

    def __init__(self, defaults: Fields, map: ColumnMap, notify: Notify, private: bool) -> None:
        self._defaults, self._map, self._notify = defaults, map, notify
        self._importers = importers(notify, private=private)
        self._claimed: Counter[int] = Counter()
        self._reader = FieldReader()

    def header(self) -> Header:
        if self._map.columns:
            wanted = ", ".join(f"`{column}`" for column in self._map.columns)
            return Header(self._fit, f"No header has {wanted} and a column for `text`. Check --map against the file.")
        return Header(
            self._fit,
            "No header with a `text` column was found, and the file is not JSON. Add a first line such as "
            "text,kind,tags, or name the column with --map COLUMN=text. For a document, use `clew ingest`.",
        )

    def _fit(self, cells: list[str], first: bool) -> int:
        if self._map.missing(cells):
            return 0
        if any(importer.claims(dict.fromkeys(cells, "")) for importer in self._importers):
            return 2 * len(cells)
        names = [self._map.field(cell) or cell for cell in cells]
        columns = match_columns(tuple(names))
        if "text" not in columns:
            return int("title" in map(self._map.field, cells))
        # One of the other names for `text` may just be a cell of a row, such as the kind `fact`.
        is_sure = len(columns) > 1 or (first and "fact" not in cells) or is_own_name("text", columns["text"])
        return is_sure * sum(1 + is_own_name(*pair) for pair in columns.items())

    def items(self, rows: Iterable[Row | BadRow]) -> Iterator[Row | BadRow]:
        unseen = set(self._map.columns)
        for row in rows:
            if isinstance(row, BadRow) or _is_exported(row.fields):
                yield row
                continue
            if agent_of([row.fields]):
                raise InvalidInput(_TRANSCRIPT)
            if unseen:
                unseen.intersection_update(self._map.missing(row.fields))
            try:
                for item, told in self._translated(row):
                    yield row._replace(fields=item) if _is_exported(item) else self._memory(row, item, told)
            except ValueError as error:
                yield BadRow(row.line, str(error), row.file)
        for column in sorted(unseen):
            yield BadRow(0, f"--map: no row has a field `{column}`. Check its name.")
        shortened = (self._importers[number].cut_short(rows) for number, rows in self._claimed.items())
        for notice in filter(None, [*self._reader.notices(), *shortened]):
            self._notify(notice)

    def _memory(self, row: Row, cells: Fields, told: Fields) -> Row:
        memory, read = self._reader.read(cells)
        memory = self._defaults | memory
        if "ref" not in memory:
            return row._replace(fields=memory)
        snapshot = read | told | (row.snapshot or {})
        snapshot["emptied"] = [name for name in read["emptied"] + told.get("emptied", []) if name not in self._defaults]
        is_issue = "subject" in told and told["subject"].get("found_by") != "created_at"
        if "subject" in told and self._map.names("ref", "source", "title", "created_at"):
            del snapshot["subject"]  # It describes the row as the tool wrote it.
        elif is_issue and (tracker := self._defaults.get("source", memory["source"])) != memory["source"]:
            memory["metadata"] = memory.get("metadata", {}) | {"tracker": tracker}
            snapshot["subject"] = told["subject"] | {"ids": told["subject"]["ids"] | {"tracker": tracker}}
        return row._replace(fields=memory, snapshot={name: value for name, value in snapshot.items() if value})

    def _translated(self, row: Row) -> list[tuple[Fields, Fields]]:
        """Each item, with what is known of its snapshot."""
        for number, importer in enumerate(self._importers):
            if isinstance(importer, Slack) if is_message(row) else importer.claims(row.fields):
                self._claimed[number] += 1
                ignored = {name for name in row.fields if self._map.field(name) == "ignore"}
                kept = {name: cell for name, cell in row.fields.items() if name not in ignored}
                found = importer.memories(row._replace(fields=kept) if importer.claims(kept) else row)
                told = [item.pop(SNAPSHOT, {}) for item in found]
                if self._map.columns and found and not _is_exported(found[0]):
                    found[0] = self._map.apply(row.fields, found[0])
                    for key in ("emptied", "guessed"):
                        told[0][key] = [name for name in told[0].get(key, ()) if not self._map.names(name)]
                return list(zip(found, told, strict=True))
        if not self._map.columns:
            return [(row.fields, {})]
        others = self._map.unmapped(row.fields)
        has_text = self._map.names("text") or "text" in match_columns(tuple(others))
        return [(self._map.apply(row.fields, others), {} if has_text else {"guessed": ["text"]})]


def _with_distinct_refs(rows: Iterable[Row | BadRow]) -> Iterator[Row | BadRow]:
    """A second row with one ref would overwrite the first without a word, and again at every import."""
    firsts: dict[tuple[str, str], tuple[int, int]] = {}
    for row in rows:
        if isinstance(row, Row) and row.fields.get("ref") and not _is_exported(row.fields):
            ref, content = row.fields["ref"], hash(repr(sorted(row.fields.items())))
            line, first = firsts.setdefault((row.fields.get("namespace", ""), ref), (row.line, content))
            if first != content:
                message = (
                    f"Line {line} has the ref {ref[:60]!r} too, and was kept. Give this row another, or remove one."
                )
                yield BadRow(row.line, message, row.file)
                continue
        yield row


def _is_exported(fields: Fields) -> bool:
    records = ("document", "chunk", "correction", "decision", "repository", "history", "release", "marks", "removal")
    if fields.get("record") in records:
        return True
    return "id" in fields and "text" in fields and "namespace" in fields and "updated_at" in fields
