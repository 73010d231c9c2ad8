"""Files that only their owner may read, and what to say when the store's folder refuses one."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from clew.model.errors import StorageFailure

REMEDIES = {
    errno.ENOSPC: "the disk is full. Free some space and try again",
    errno.EDQUOT: "this user's disk quota is full. Free some space and try again",
    errno.EROFS: "it is on a read-only file system. Mount it for writing, or choose another folder",
    errno.EACCES: "it is read-only for this user. Give this user write access, or choose another folder",
    errno.EEXIST: "it is a file, not a folder. Choose a folder",
    errno.ENOTDIR: "part of that path is a file. Choose a folder",
    errno.ENOENT: "it does not exist. Create it, or choose another folder",
}


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn the system's refusal into an error that names the next step."""
    try:
        yield
    except OSError as error:
        remedy = REMEDIES.get(error.errno or 0, f"{error.strerror or error}. Check the disk and try again")
        raise StorageFailure(f"Cannot write to {folder}: {remedy}.") from error


def make_home(home: Path) -> None:
    with writing_to(home):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file of mode 0600 that takes the place of `path` once it is whole, and not at all if the block fails."""
    path = path.resolve()  # a link into a dotfiles repository stays a link
    with writing_to(path.parent):
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
