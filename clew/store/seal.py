"""Deciding whether an index's files can be trusted.

A native engine may crash the process on a torn or truncated file, so an index is opened only if it was closed
cleanly and no file has changed since. Otherwise its folder is emptied, and it is rebuilt from the record.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path

SEAL_FILE = "seal.json"


def seal(folder: Path, identity: str, cursor: int) -> None:
    """Call after the engine has flushed and closed its files."""
    with suppress(OSError):  # left unsealed, it is rebuilt at the next start
        state = {"identity": identity, "cursor": cursor, "files": _fingerprints(folder)}
        (folder / SEAL_FILE).write_text(json.dumps(state))


def unseal(folder: Path, identity: str) -> int | None:
    """The cursor that the folder was sealed with; or None, leaving an empty folder.

    `identity` names everything that the files depend on, such as the store, the engine and its version.
    """
    try:
        state = json.loads((folder / SEAL_FILE).read_text())
        (folder / SEAL_FILE).unlink()
        if state["identity"] == identity and state["files"] == _fingerprints(folder):
            return int(state["cursor"])
    except (OSError, ValueError, KeyError, TypeError):
        pass  # no seal, or a torn one: the same as a broken one
    empty(folder)
    return None


def empty(folder: Path) -> None:
    if folder.is_dir():
        shutil.rmtree(folder)
    folder.unlink(missing_ok=True)
    folder.mkdir(mode=0o700)


def _fingerprints(folder: Path) -> dict[str, list[int]]:
    stats = {path: path.stat() for path in folder.rglob("*") if path.is_file() and path.name != SEAL_FILE}
    return {str(path.relative_to(folder)): [stat.st_size, stat.st_mtime_ns] for path, stat in stats.items()}
