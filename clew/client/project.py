"""Which project a folder belongs to. It reads git's files, since running git would cost more than a search."""

import hashlib
import os
import re
import socket
from collections.abc import Collection
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from clew.client.profile import Profile

NAMES_FOLDER = "projects"
_SECTION = re.compile(r'^[ \t]*\[(remote|branch) "(.+)"\]((?:\n(?![ \t]*\[).*)*)', re.MULTILINE)
_SETTING = re.compile(r'^[ \t]*(?:url|remote)[ \t]*=[ \t]*"?(.+?)"?[ \t]*$', re.MULTILINE)
_ON_A_HOST = re.compile(r"(?:\w[\w+]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]*@)?([^/:]{2,}):)(.*)")


class Project(NamedTuple):
    name: str
    root: Path | None
    """The top of the work tree; None outside a repository."""


class Clone(NamedTuple):
    """What all the worktrees of one clone share. A store is told addresses only as digests."""

    folder: Path
    address: str
    remotes: dict[str, str]
    """By name, the address of each remote that holds this repository, and not one that was merged into it."""
    paths: dict[str, str]
    """Each remote's path on its host, such as `acme/shop`."""

    def has_other_remote(self, history: dict[str, Any]) -> bool:
        return bool(self.remotes and history["remote"]) and history["remote"] not in self.remotes.values()

    def is_known_to(self, history: dict[str, Any]) -> bool:
        """By addresses alone."""
        if {*self.remotes.values()} & {history["remote"], *history["signs"]}:
            return True
        return self.address in history["signs"] and not self.has_other_remote(history)

    def preference(self, history: dict[str, Any]) -> tuple[bool, ...]:
        """Sorts the projects that one repository is stored in, with the one that this clone means last."""
        origin = next(iter(self.remotes.values()), "")
        return self.address in history["signs"], history["remote"] == origin, history["project"] == _name(self.folder)

    def free_name(self, taken: Collection[str]) -> str:
        """`crm/api` becomes `crm-api` when `api` is another repository."""
        name = _name(self.folder)
        names = chain([name, f"{self.folder.parent.name}-{name}".lstrip("-")], (f"{name}-{it}" for it in count(2)))
        return next(it for it in names if it not in taken)


def current_project(folder: Path) -> Project:
    """By folders alone: the repository's name, which all its worktrees and subfolders share; else the folder's."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        try:
            if (root / ".git" / "HEAD").is_file() or (root / ".git").is_file():
                return Project(_name(_folders(root)[1]), root)
        except OSError:
            break  # a folder that this user may not enter hides whatever is above it
    return Project(folder.name or "root", None)


def covers(history: dict[str, Any], part: str, name: str) -> bool:
    """False for a project that was made for another folder of the repository."""
    return not history["folders"] or bool({"", part} & {*history["folders"]}) or history["project"] == name


def remembered_project(root: Path, profile: Profile) -> str | None:
    file = _name_file(clone_at(root), profile)
    return file.read_text(encoding="utf-8") if os.access(file, os.R_OK) else None


def remember_project(root: Path, profile: Profile, name: str) -> None:
    from clew.store.files import make_home, write_private

    file = _name_file(clone_at(root), profile)
    if not (file.is_file() and file.read_bytes() == name.encode()):
        make_home(profile.home)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        write_private(file, name)


def clone_at(root: Path) -> Clone:
    shared, folder = _folders(root)
    file = shared / "config"
    return _clone(folder, file.read_text(encoding="utf-8", errors="replace") if os.access(file, os.R_OK) else "")


@lru_cache(8)
def _clone(folder: Path, config: str) -> Clone:
    said = {(kind, name): found[1] for kind, name, body in _SECTION.findall(config) if (found := _SETTING.search(body))}

    names = ("origin", said.get(("branch", "main")), said.get(("branch", "master")), "upstream")
    places = {name: _place(url, folder) for name in names if name and (url := said.get(("remote", name)))}
    remotes = {name: sign("address", *place) for name, place in places.items()}
    paths = {name: path for name, (_, path) in places.items()}
    return Clone(folder, sign("address", *_place(str(folder), folder)), remotes, paths)


def sign(kind: str, *parts: object) -> str:
    return f"{kind}:{hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]}"


def _place(url: str, start: Path) -> tuple[str, str]:
    """Its host and path, which are the same over SSH and HTTPS, and with any user or password."""
    if found := _ON_A_HOST.fullmatch(url := url.removeprefix("file://")):
        host, path = (found[1] or found[2]).lower(), found[3].strip("/").lower()
    else:
        host, path = socket.gethostname(), os.path.realpath(start / url)
    return host, path.removesuffix(".git").rstrip("/")


def _name_file(clone: Clone, profile: Profile) -> Path:
    """Another clone in the same folder has other remotes, and so not this name."""
    key = sign("", profile.url, clone.address, next(iter(clone.remotes.values()), None))
    return profile.home / NAMES_FOLDER / key.lstrip(":")


def _name(folder: Path) -> str:
    return folder.name.removesuffix(".git") or "root"


def _folders(root: Path) -> tuple[Path, Path]:
    """Where git keeps what a clone's worktrees share, and the folder that the clone is named after."""
    marker = root / ".git"
    if not marker.is_file():
        return marker, root
    own = root / marker.read_text(encoding="utf-8", errors="replace").removeprefix("gitdir:").strip()
    if not (own / "commondir").is_file():
        return own, root  # a submodule
    shared = (own / (own / "commondir").read_text(encoding="utf-8", errors="replace").strip()).resolve()
    # A hidden git folder (.git, .bare) sits inside the repository; a bare clone is itself named after it.
    return shared, shared.parent if shared.name.startswith(".") else shared
