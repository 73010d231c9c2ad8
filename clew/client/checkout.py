"""A folder on this machine, and where and in which state each of its files is read."""

import hashlib
import os
import re
import socket
import stat
from collections.abc import Iterable
from pathlib import Path

from clew.client.git import Git, Head
from clew.client.transport import Json
from clew.model import limits
from clew.model.errors import InvalidInput, LimitExceeded, Unavailable
from clew.version import __version__

LFS_POINTER = re.compile(rb"version https://\S+/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*")
TOO_LARGE = "A document holds 20 MB at most. Split it, or leave it out with .gitignore or .clewignore."


class Checkout:
    """What it learns from git is kept, so each run makes a new one."""

    def __init__(self, root: Path, *, repository: bool = True) -> None:
        self.root, self.host = root, socket.gethostname()
        self.git: Git | None = None
        self.trouble: Unavailable | None = None
        """Why git cannot read a folder that looks like a repository."""
        try:
            self.git = Git(root) if repository else None
        except Unavailable as error:
            self.trouble = error
        self.head = self.git.head if self.git else None

    def origin(self, path: str, at: Head | None, blob: str | None, extra: object = None) -> Json:
        """Without `blob`, it is the file on the disk. `extra` is whatever else is stored with it."""
        state = blob or _state_of(self.root / path)
        version = hashlib.sha256(f"{__version__} {state} {extra!a}".encode()).hexdigest()[:24]
        origin: Json = {"version": version, "host": self.host, "root": str(self.root)}
        if self.git:
            origin |= {"uncommitted": not blob, "shallow": bool(self.git.cut_off) or self.git.is_partial}
            origin["by_line"] = True
        return origin | (at._asdict() if at else {})

    def own_changes(self, default: str | None) -> set[str]:
        """The paths that this checkout has changed since it left the branch whose tip is `default`."""
        if not self.git:
            return set()
        base = self.git.meeting(default, self.head.commit) if default and self.head else None
        return self.git.uncommitted | (self.git.differing(base, self.head.commit) if base and self.head else set())

    def deleted(self, origins: dict[str, Json | None], tip: str | None) -> list[str]:
        """Of documents whose files `tip` lacks, those that are not someone else's, or saved with no file at all."""
        gone = {path: origin or {} for path, origin in origins.items() if is_gone(self.root / path)}
        ours = {path for path, origin in gone.items() if self.has_read(origin) and not origin.get("synced")}
        if not (self.git and tip):
            return [path for path, origin in gone.items() if path in ours or not (origin.get("commit") or self.git)]
        shared = [path for path, origin in gone.items() if path not in ours and not origin.get("uncommitted")]
        return sorted(ours | (self.git.ever_had(tip, shared) & {*shared}))

    def has_read(self, origin: Json) -> bool:
        return (origin.get("host"), origin.get("root")) == (self.host, str(self.root))


def read_file(location: Path) -> bytes:
    status = location.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInput("This is a pipe or a device, not a file. Save its text to a file first.")
    if status.st_size > limits.DOCUMENT_BYTES:
        raise LimitExceeded(TOO_LARGE)
    return location.read_bytes()


def first_with_digest(digest: str, places: Iterable[Path]) -> bytes | None:
    """What a Git LFS pointer stands for."""
    readable = (it for it in places if os.access(it, os.R_OK) and it.is_file() and not it.is_symlink())
    return next((data for data in map(read_file, readable) if hashlib.sha256(data).hexdigest() == digest), None)


def is_gone(file: Path) -> bool:
    try:
        os.lstat(file)
    except (FileNotFoundError, NotADirectoryError):
        return True
    except (OSError, ValueError):
        return False
    return False


def _state_of(file: Path) -> str:
    try:
        status = file.stat()
    except OSError:  # reading it will say why
        return "unreadable"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
