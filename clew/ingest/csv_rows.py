"""Streams rows from a table whose cells are separated by commas, semicolons, tabs or bars."""

import csv
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from clew.ingest.decoding import Notify
from clew.ingest.fields import is_own_name, match_columns
from clew.ingest.rows import BadRow, Row
from clew.model import limits
from clew.model.errors import InvalidInput

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_TITLE_LINES = 30
_RECORD_LINES = 20_000


class Header(NamedTuple):
    """How to know a table's header from the titles above it."""

    fit: Callable[[list[str], bool], int]
    """Given a line's cells and whether it is the first: how well they name the fields, or 0 if they are no header."""
    missing: str


def _memory_fit(cells: list[str], first: bool) -> int:
    columns = match_columns(tuple(cells))
    # One of the other names for `text` may just be a cell of a row, such as the kind `fact`.
    is_sure = len(columns) > 1 or (first and "fact" not in cells)
    if "text" in columns and (is_sure or is_own_name("text", columns["text"])):
        return sum(1 + is_own_name(*pair) for pair in columns.items())
    return 0


MEMORIES = Header(
    _memory_fit,
    "No header with a `text` column was found, and the file is not JSON. "
    "Add a first line that names the columns, such as text,kind,tags. For a document, use `clew ingest`.",
)


def csv_rows(lines: Iterator[str], notify: Notify, expected: Header) -> Iterator[Row | BadRow]:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.BODY_BYTES))
    head = list(islice(lines, _TITLE_LINES))
    above, delimiter, header = _find_header(head, expected)
    if any(line.strip(_DELIMITERS + ' "\n') and not line.lower().startswith("sep=") for line in head[:above]):
        notify(f"The header is on line {above + 1}. The lines above it were skipped.")
    names = _distinct(header)
    for line, cells in _records(chain(head[above + 1 :], lines), above + 2, delimiter):
        if cells is None:
            yield BadRow(line, 'A quote is not closed. Close it, and write a quote inside a cell as "".')
        elif any(cell.strip() for cell in cells[len(names) :]):
            counts = f"The row has {len(cells)} cells, but the header has {len(names)}."
            yield BadRow(line, f"{counts} Put quotes around any cell that holds {delimiter!r}.")
        elif (stripped := [cell.strip() for cell in cells]) != header and any(stripped) and stripped != ["```"]:
            pairs = zip(names, chain(stripped, [""] * len(names)), header, strict=False)
            yield Row(line, {name: cell for name, cell, written in pairs if written or cell})


def _find_header(head: list[str], expected: Header) -> tuple[int, str, list[str]]:
    """The line and delimiter that name the most fields, with the cells of that line."""
    found = []
    for index, line in enumerate(head):
        for delimiter in _DELIMITERS:
            cells = [cell.strip() for cell in _lenient(line[:100_000], delimiter)]
            if named := expected.fit(cells, index == 0):
                fit = named, sum(map(bool, cells)), len(cells)
                found.append((fit, index, delimiter if len(cells) > 1 else _NO_DELIMITER, cells))
    if not found:
        raise InvalidInput(expected.missing)
    return max(found, key=lambda candidate: candidate[0])[1:]


def _distinct(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        names[name if name and name not in names else f"{name} (column {number})".strip()] = None
    return list(names)


def _lenient(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _records(lines: Iterator[str], number: int, delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each record's first line and cells. A quote left open costs its own row, not the rows that it would swallow."""
    again: deque[str] = deque()
    taken: list[str] = []
    reread = 0

    def feed() -> Iterator[str]:
        # Each damaged row has its lines read again. Bounding that keeps a file full of them from taking forever.
        while len(taken) < (_RECORD_LINES if reread < 5 * (_RECORD_LINES + number) else 1):
            line = again.popleft() if again else next(lines, None)
            if line is None:
                return
            taken.append(line)
            yield line

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True), None)
            if cells is None:
                return
        except csv.Error:
            reread += len(taken)
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = _stray_quotes(taken[0], delimiter)
        yield number, cells
        number += len(taken)


def _stray_quotes(line: str, delimiter: str) -> list[str] | None:
    """A line that is not strict CSV, such as `"Done" means deployed,fact` or one with spaces after its quotes."""
    if line.count('"') % 2 or len(line) > limits.MEMORY_BYTES:
        return None
    cells, literal = _lenient(line, delimiter), line.rstrip("\n").split(delimiter)
    if len(cells) != len(literal):
        return cells
    return [cell if as_is.rstrip().endswith('"') else as_is for cell, as_is in zip(cells, literal, strict=True)]
