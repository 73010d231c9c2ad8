"""Finds the files of an export that is a folder or a zip archive. Nothing is unpacked to disk."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from clew.ingest.rows import File
from clew.model.errors import InvalidInput, LimitExceeded

ARCHIVE_BYTES = 1024**3
ARCHIVE_FILE_BYTES = 128 * 1024**2
ARCHIVE_FILES = 500_000
UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
"""What reading one of the files may raise. An encrypted one raises RuntimeError."""


def files_in(export: Path, wanted: re.Pattern[str]) -> Iterator[File]:
    """The files whose paths match, in order. In a folder, links are not followed."""
    if export.is_dir():
        found = (file for depth in range(4) for file in export.glob("*/" * depth + "*.json"))
        yield from sorted(file for file in found if wanted.search(file.as_posix()) and file.resolve() == file)
        return
    try:
        archive = zipfile.ZipFile(export)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InvalidInput("This archive or spreadsheet is damaged or incomplete. Download it again.") from None
    with archive:
        _check_size(archive.infolist())
        names = sorted({name for name in archive.namelist() if wanted.search(name) and "__MACOSX/" not in name})
        yield from (zipfile.Path(archive, name) for name in names)


def _check_size(members: list[zipfile.ZipInfo]) -> None:
    """An archive may lie about a size, but zipfile reads no more than is declared."""
    sizes = [member.file_size for member in members]
    if sum(sizes) > ARCHIVE_BYTES or max(sizes, default=0) > ARCHIVE_FILE_BYTES or len(sizes) > ARCHIVE_FILES:
        raise LimitExceeded(
            f"This archive unpacks to {sum(sizes) // 1024**2:,} MB in {len(sizes):,} file(s). "
            f"The limit is 1 GB in all, 128 MB for one file, and {ARCHIVE_FILES:,} files. "
            "If you trust it, unpack it and import the folder."
        )
