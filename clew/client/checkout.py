"""A folder on this machine, and whether its files may replace what was stored from another branch, clone or worktree.

All of a repository's checkouts share one project. So a file that is missing or different here proves nothing, until
git shows that this checkout has seen the stored version and moved on from it.
"""

import hashlib
import os
import re
import socket
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from clew.client.git import Git
from clew.client.transport import Json
from clew.model.errors import Unavailable
from clew.version import __version__

HASH = re.compile(r"[0-9a-f]{40,64}")


class Checkout:
    """What it learns from git is kept, so each run makes a new one."""

    def __init__(self, root: Path, *, repository: bool = True) -> None:
        self.root, self.host = root, socket.gethostname()
        self.git = Git(root) if repository else None
        self.trouble: Unavailable | None = None
        """Why git cannot read a folder that looks like a repository."""
        try:
            if self.git:
                self.git.check()
        except Unavailable as error:
            self.git, self.trouble = None, error
        self.head = self.git.head if self.git else None
        self._present: set[str] = set()
        self._merged: set[str] = set()
        if self.git:
            self._touched_since, self._renamed_in = cache(self.git.touched_since), cache(self.git.renamed_in)
            self._on_a_branch, present = cache(self.git.on_a_branch), self.git.present
            self._has = cache(lambda commit: present([commit]))

    def origin(self, path: str, extra: object = None) -> Json:
        """Where and in which state a file is read. `extra` is whatever else is stored with it."""
        committed = bool(self.git and path in self.git.blobs and path not in self.git.uncommitted)
        if self.git and committed:
            state = self.git.blobs[path]
        else:
            status = (self.root / path).stat()
            state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        version = hashlib.sha256(f"{__version__} {state} {extra!a}".encode()).hexdigest()[:24]
        origin: Json = {"version": version, "host": self.host, "root": str(self.root)}
        if self.git and self.head:
            origin |= {"commit": self.head.commit, "branch": self.head.branch, "committed_at": self.head.time}
            origin |= {"uncommitted": not committed, "shallow": bool(self.git.cut_off)}
        return origin

    def learn(self, origins: Iterable[Json | None]) -> None:
        """Ask git once about all the commits that the questions below will turn on."""
        commits = {commit for origin in origins if (commit := _commit(origin))} - self._present
        if self.git and self.head and commits:
            present = self.git.present(commits)
            self._present |= present
            self._merged |= present - self.git.not_merged(present)

    def may_replace(self, path: str, origin: Json | None) -> bool:
        if not (self.git and self.head and origin and (commit := _commit(origin))):
            return True
        if path in self.git.uncommitted or path not in self.git.blobs:
            return True
        if self._is_default and origin["branch"] != self.head.branch:
            return True
        if commit not in self._present:
            return bool(self.head.time >= origin["committed_at"])
        return self._has_moved_on(path, origin)

    def may_drop(self, path: str, origin: Json | None) -> bool:
        """Whether a file that is not here was deleted, and does not merely live on another branch."""
        if not (self.git and self.head):
            return not _commit(origin)
        if path in self.git.sparse or path in self._on_newer_default:
            return False
        if not (origin and (commit := _commit(origin))):
            return self.git.ever_had(path) or not self.git.ever_had(path, on_any_branch=True)
        if path in self.git.uncommitted:
            return True
        if commit not in self._present:
            same_line = origin["branch"] == self.head.branch and (bool(self.git.cut_off) or self._is_ours(origin))
            same_line = same_line and (not origin["uncommitted"] or self._is_ours(origin))
            return self.head.time >= origin["committed_at"] and (same_line or self.git.ever_had(path))
        return self._has_moved_on(path, origin)

    def name_here(self, path: str, origin: Json | None) -> str | None:
        """What this checkout calls a file that another branch has renamed."""
        commit = _commit(origin)
        if not commit or commit not in self._present or commit in self._merged:
            return None
        return next((ours for ours, theirs in self._renamed_in(commit).items() if theirs == path), None)

    def was_at(self, origin: Json) -> bool:
        """Whether this repository is the one that was read from a folder which is gone."""
        commit = _commit(origin)
        return bool(self.git and commit and is_gone(Path(origin["root"])) and self._has(commit))

    def _has_moved_on(self, path: str, origin: Json) -> bool:
        commit = origin["commit"]
        if commit in self._merged and (not origin["uncommitted"] or self._is_ours(origin)):
            return True
        # A commit on no branch was rebased, amended or given up.
        return path in self._touched_since(commit) or (self._is_ours(origin) and not self._on_a_branch(commit))

    def _is_ours(self, origin: Json) -> bool:
        """Read from this folder, or from one on this machine that has since been removed."""
        return origin["host"] == self.host and (origin["root"] == str(self.root) or is_gone(Path(origin["root"])))

    @cached_property
    def _is_default(self) -> bool:
        default = self.git and self.git.default_branch
        return bool(default and self.head and default[0] == self.head.branch)

    @cached_property
    def _on_newer_default(self) -> set[str]:
        """The default branch's files, if it has commits that this checkout lacks."""
        if self.git and (default := self.git.default_branch) and self.git.not_merged({default[1]}):
            return self.git.files_in(default[1])
        return set()


def is_gone(file: Path) -> bool:
    try:
        os.lstat(file)
    except (FileNotFoundError, NotADirectoryError):
        return True
    except (OSError, ValueError):
        return False
    return False


def _commit(origin: Json | None) -> str | None:
    """It came from a server and goes to git, so it must be a hash and nothing else."""
    commit = origin and origin.get("commit")
    return commit if isinstance(commit, str) and HASH.fullmatch(commit) else None
