"""Which project a folder belongs to. It reads git's files, since running git would cost more than a search."""

from pathlib import Path
from typing import NamedTuple


class Project(NamedTuple):
    name: str
    root: Path | None
    """The top of the work tree; None outside a repository."""


def current_project(folder: Path) -> Project:
    """The repository's name, which all its worktrees and subfolders share; else the folder's name."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        marker = root / ".git"
        try:
            if (marker / "HEAD").is_file():
                return Project(root.name or "root", root)
            if marker.is_file():
                return Project(_linked_name(marker), root)
        except OSError:
            break  # a folder that this user may not enter hides whatever is above it
    return Project(folder.name or "root", None)


def _linked_name(marker: Path) -> str:
    """A `.git` file belongs to a worktree, which takes its repository's name, or to a submodule."""
    target = marker.read_text(encoding="utf-8", errors="replace").removeprefix("gitdir:").strip()
    pointer = marker.parent / target / "commondir"
    if not pointer.is_file():
        return marker.parent.name
    common = (pointer.parent / pointer.read_text(encoding="utf-8", errors="replace").strip()).resolve()
    # A hidden git folder (.git, .bare) sits inside the repository; a bare clone is itself named after it.
    return common.parent.name if common.name.startswith(".") else common.name.removesuffix(".git")
