"""Noticing that the record was replaced by hand, before SQLite applies the old file's log to the new one.

SQLite does not tie a log to its file. So each opening writes a random number into the file's header, as its
`application_id`, and into a note beside it. A file with another number is not the one that the log belongs to.
"""

import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from clew.model.errors import StorageFailure

STAMP_AT = 68
NOTE_ENDING, LOG_ENDING = "-open", "-wal"
SIDE_ENDINGS = (NOTE_ENDING, LOG_ENDING, "-shm")


def side_file(record: Path, ending: str) -> Path:
    return record.with_name(record.name + ending)


class SwapGuard:
    def __init__(self, path: Path) -> None:
        """Raises if the file was replaced after a crash, and leaves it and the log untouched."""
        self._path, self._note = path, side_file(path, NOTE_ENDING)
        # Open for as long as SQLite's own: closing any handle on the file would drop this process's locks on it.
        self._file: IO[bytes] | None = None
        self._stamp = b""
        self._noticed = False
        self._reading = threading.Lock()
        with suppress(FileNotFoundError):
            if (noted := self._note.read_bytes()) and side_file(path, LOG_ENDING).stat().st_size:
                with path.open("rb") as file:
                    self._noticed = _stamp_of(file) != noted
        self.refuse_if_noticed()

    def stamp(self, db: sqlite3.Connection) -> None:
        self._note.unlink(missing_ok=True)
        number = 1 + secrets.randbelow(2**31 - 1)
        db.execute(f"PRAGMA application_id={number}")
        db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        self._file = self._path.open("rb", buffering=0)
        # While another program reads the file, the number may stay in the log. This opening then goes unguarded.
        if _stamp_of(self._file) == number.to_bytes(4):
            self._stamp = number.to_bytes(4)
            self._note.write_bytes(self._stamp)

    def swapped(self) -> bool:
        with self._reading:
            if self._file and not self._noticed:
                try:
                    moved = not os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))
                except FileNotFoundError:
                    moved = True
                self._noticed = moved or (bool(self._stamp) and _stamp_of(self._file) != self._stamp)
        return self._noticed

    def check(self) -> None:
        self.swapped()
        self.refuse_if_noticed()

    def refuse_if_noticed(self) -> None:
        if self._noticed:
            raise StorageFailure(
                f"{self._path.name} was replaced while the store was in use, and the old file's log would damage it. "
                f"Both were left as they are. To use the new file, run `clew restore-backup {self._path}`."
            )

    @contextmanager
    def closing(self) -> Iterator[None]:
        """The last connection to close writes the log into the file, unless it finds that the file has moved."""
        aside = side_file(self._path, "-aside")
        if swapped := self.swapped():
            with suppress(OSError):
                self._path.rename(aside)
        try:
            yield
        finally:
            with self._reading:
                if self._file:
                    self._file.close()
                    self._file = None
            with suppress(OSError):
                if swapped:
                    aside.rename(self._path)
                elif not side_file(self._path, LOG_ENDING).exists():
                    self._note.unlink()


def _stamp_of(file: IO[bytes]) -> bytes:
    file.seek(STAMP_AT)
    return file.read(4)
