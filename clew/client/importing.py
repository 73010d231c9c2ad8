"""Sends the rows of a file to the `import` operation, in batches."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from clew.client.past_sessions import find_transcripts, import_transcripts
from clew.client.report import Progress, Report
from clew.client.transport import Call
from clew.ingest.reading import read_items
from clew.ingest.rows import BadRow, Row
from clew.model import limits
from clew.model.errors import InvalidInput, LimitExceeded, NotFound

BATCH_ITEMS = limits.BATCH_ITEMS
# A transport that escapes all but ASCII makes the body up to three times as long.
BATCH_BYTES = limits.BODY_BYTES // 4
_OUTCOMES = ("created", "updated", "unchanged")


def import_file(
    call: Call,
    path: str | os.PathLike[str],
    *,
    namespace: str | None = None,
    project: str | None = None,
    source: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    map: Mapping[str, str] | None = None,
    private: bool = False,
    include_forgotten: bool = False,
    overwrite: bool = False,
    on_progress: Progress | None = None,
) -> dict[str, Any]:
    """Import JSON Lines, JSON, CSV, another tool's export or agents' transcripts; `-` is standard input.

    `map` names the field for a column, as in `{"Summary": "title"}`.
    A Slack export's private channels and direct messages are left out, unless `private` is true.
    So is what someone has forgotten, unless `include_forgotten` is. With `overwrite`, even an older value is taken.
    `namespace`, `project` and `source` apply to rows that name none. Bad rows are reported and the others kept.
    Each batch is stored as it is sent, so an interrupted import can simply be run again.
    """
    given = {"namespace": namespace, "include_forgotten": include_forgotten, "overwrite": overwrite}
    options = {name: value for name, value in given.items() if value}
    if transcripts := find_transcripts(Path(os.path.expanduser(path))):  # noqa: PTH111
        if map or date_order or encoding or overwrite:
            raise InvalidInput("Transcripts take no --map, --date-order, --encoding or --overwrite. Leave it out.")
        return import_transcripts(call, transcripts, options, project, source, on_progress)
    job = _Import(call, os.fspath(path), options)
    defaults = {name: value for name, value in (("project", project), ("source", source)) if value}
    done = 0
    rows = read_items(
        job.path, defaults, job.report.notify, date_order=date_order, encoding=encoding, map=map, private=private
    )
    for batch in job.batches(rows):
        job.send(batch)
        done += len(batch)
        if on_progress:
            on_progress(done, None)
    job.retry_early_rows()
    if not done and not job.report.problems:
        job.report.notify("The file holds no rows to keep, so nothing was imported.")
    return job.report.as_json()


class _Import:
    def __init__(self, call: Call, path: str, options: dict[str, Any]) -> None:
        self.path = path
        self.report = Report(*_OUTCOMES)
        self._call = call
        self._options = options
        self._written_at = lru_cache(maxsize=1)(self._modified)
        self._early: list[tuple[Row, str]] = []
        """Rows that supersede something not stored yet, each with the refusal."""

    def _problem(self, row: Row | BadRow, message: str) -> None:
        """A file of a folder or an archive is named from there."""
        inside = str(row.file or "").removeprefix(os.path.realpath(os.path.expanduser(self.path)))  # noqa: PTH111
        self.report.problem(self.path.rstrip("/") + inside, row.line or None, message)

    def _modified(self, file: Path | None) -> str | None:
        """Only a file has a time. That of an archive stands for all that is in it."""
        file = file or Path(os.path.expanduser(self.path))  # noqa: PTH111
        with suppress(OSError, ValueError, OverflowError):
            if self.path != "-" and file.is_file():
                return datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat()
        return None

    def _item(self, row: Row) -> dict[str, Any]:
        if row.snapshot is None:
            return row.fields
        written_at = self._written_at(row.file if isinstance(row.file, Path) else None)
        return row.fields | {"snapshot": row.snapshot | {"written_at": written_at}}

    def batches(self, rows: Iterable[Row | BadRow]) -> Iterator[list[Row]]:
        batch: list[Row] = []
        total = 0
        for row in rows:
            size = row.message if isinstance(row, BadRow) else _size_or_problem(row)
            if isinstance(size, str):
                self._problem(row, size)
            elif isinstance(row, Row):
                if batch and (len(batch) == BATCH_ITEMS or total + size > BATCH_BYTES):
                    yield batch
                    batch, total = [], 0
                batch.append(row)
                total += size
        if batch:
            yield batch

    def send(self, batch: list[Row]) -> None:
        try:
            answer = self._call("import", {"items": [self._item(row) for row in batch], **self._options})
        except (InvalidInput, LimitExceeded) as refusal:
            # If an empty batch is refused too, an option is at fault. If not, one row spoilt the request: find it.
            self._call("import", {"items": [], **self._options})
            if len(batch) == 1:
                self._problem(batch[0], str(refusal))
            else:
                self.send(batch[: len(batch) // 2])
                self.send(batch[len(batch) // 2 :])
            return
        self.report.counts.update({outcome: answer[outcome] for outcome in _OUTCOMES})
        self.report.notify(*answer["notices"])
        for rejected in answer["rejected"]:
            row = batch[rejected["index"]]
            if rejected["code"] == NotFound.code:
                self._early.append((row, rejected["message"]))
            else:
                self._problem(row, rejected["message"])

    def retry_early_rows(self) -> None:
        before = None
        while self._early and len(self._early) != before:
            rows = [row for row, _ in self._early]
            # Going backwards settles a whole chain written newest first in one pass.
            rows, before, self._early = rows[::-1] if before else rows, len(rows), []
            for batch in self.batches(rows):
                self.send(batch)
        for row, message in self._early:
            self._problem(row, message)


def _size_or_problem(row: Row) -> int | str:
    try:
        size = len(json.dumps([row.fields, row.snapshot], ensure_ascii=False, allow_nan=False).encode())
    except UnicodeEncodeError:
        return "The row holds half of a character (a lone \\ud800 to \\udfff). Remove it."
    except (ValueError, TypeError, RecursionError):
        return "The row holds NaN, Infinity or very deep nesting. Remove that value."
    return size if size < limits.BODY_BYTES - 1024 else "The row is over 32 MB. Ingest it as a document instead."
