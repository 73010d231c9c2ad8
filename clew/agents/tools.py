"""The files and the command in an agent's tool call. Only the client can tell which checkout a path is in."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from clew.client.project import current_project
from clew.client.transport import Json
from clew.model import limits
from clew.text import shell

MATCHERS = {
    "claude-code": "Read|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell",
    "codex": "Bash|apply_patch",
    "cursor": "Read|Write|Delete|Shell",
}
"""The tools for which each agent is to run the hook."""
PATH_FIELDS = ("file_path", "notebook_path", "path")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)


class Action(NamedTuple):
    folder: Path
    """It decides the project."""
    files: list[str]
    """From the top of that folder's checkout."""
    command: str | None


def action_of(tool: str, given: Json, folder: Path) -> Action | None:
    """None if no note could be about it."""
    texts = {name: value for name, value in given.items() if isinstance(value, str) and "\0" not in value}
    folder, command = _at(folder, texts.get("working_directory", "")), texts.get("command", "")
    if tool == "apply_patch":
        calls, paths = [], [_at(folder, it) for it in _PATCHED.findall(command)]
    else:
        calls = shell.calls(command.replace("\\", "/") if os.name == "nt" else command)
        paths = [_at(folder, texts[name]) for name in PATH_FIELDS if texts.get(name)]
        paths += filter(os.path.isfile, (_at(folder, it) for call in calls for it in call.paths()))
    telling = [it for it in calls if it.is_telling]
    folder = next(filter(os.path.isdir, (_at(folder, it.folder) for it in telling)), folder)
    paths = [Path(os.path.realpath(it.parent), it.name) for it in dict.fromkeys(paths)][: limits.HOOK_FILES]
    # A command belongs where it runs. A file may lie in another worktree or repository than the session's.
    roots = (current_project(it).root for it in [folder] * bool(telling) + [it.parent for it in paths])
    top = next(filter(None, roots), None) or folder.resolve()
    files = [*filter(limits.is_sendable, (it.relative_to(top).as_posix() for it in paths if top in it.parents))]
    return Action(top, files, "; ".join(it.in_brief() for it in telling) or None) if files or telling else None


def native(folder: str, windows: bool = os.name == "nt") -> str:
    """On Windows, Cursor writes a folder as `/c:/work/shop`."""
    return re.sub(r"^/([A-Za-z])(?::|%3[Aa])", r"\1:", folder) if windows else folder


def _at(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(native(path))))  # noqa: PTH111, as `~x` may be no user
