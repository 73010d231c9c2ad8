"""What the hook keeps between calls: what each session was given, and its own failures, for `clew doctor`.

The client keeps it, so that it outlasts a daemon and needs none.
"""

import hashlib
import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from clew.model import limits

FOLDER = "hooks"
KEPT_SECONDS = 30 * 24 * 3600
FAILURES_FILE = "failures.json"
FAILURES_KEPT = 50
RECENT_SECONDS = 24 * 3600


class SessionState:
    """Holds ids only: no text of a prompt or a memory is written here.

    Tools run in parallel, so their hooks take turns: each has the state from here until its process ends.
    """

    def __init__(self, home: Path, id: str | None) -> None:
        self._path = _file(home, "session", id) if id else None
        if id:
            _wait_for_turn(_file(home, "turn", id))
        self.unprimed = False
        """Its start was seen, but the snapshot has not reached it."""
        self.injected: list[str] = []
        self.dropped: list[str] = []
        """Injected before the context was cleared or compacted."""
        with suppress(OSError, ValueError, TypeError, KeyError):  # a lost state only repeats a few memories
            saved = json.loads(self._path.read_bytes()) if self._path else {}
            self.injected, self.dropped = ([str(id) for id in saved[name]] for name in ("injected", "dropped"))
            self.unprimed = bool(saved["unprimed"])

    def clear(self) -> None:
        self.injected, self.dropped = [], self.ever_injected()

    def add(self, ids: list[str]) -> None:
        self.injected = [*self.injected, *ids][-limits.BATCH_ITEMS :]

    def ever_injected(self) -> list[str]:
        return list(dict.fromkeys([*self.dropped, *self.injected]))[-limits.BATCH_ITEMS :]

    def save(self) -> None:
        if self._path:
            write(self._path, json.dumps({name: getattr(self, name) for name in ("unprimed", "injected", "dropped")}))


def _wait_for_turn(path: Path) -> None:
    """Importing `filelock` would take as long as the rest of the hook."""
    with suppress(OSError):  # where nothing can be locked, a note may come twice
        _make_folders(path)
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        else:
            import msvcrt

            while True:  # its own waiting sleeps a second at a time
                with suppress(PermissionError):
                    msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
                    break
                time.sleep(0.01)


def claim(home: Path, session: str, source: str) -> bool:
    """Whether the hook that was set up for `source` is the one to answer this session. The first to ask is."""
    path = _file(home, "claim", session)
    _make_folders(path)
    try:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(os.fsencode(source))
    except FileExistsError:
        return path.read_bytes() == os.fsencode(source)
    return True


def announce(home: Path, project: str, session: str) -> None:
    """Tell this agent's MCP server which session it is in. The two are children of one process."""
    write(_file(home, "agent", f"{os.getppid()} {project}"), session)


def announced(home: Path, project: str, since: float) -> str | None:
    """A note from before `since` was left by an earlier process with the same id."""
    path = _file(home, "agent", f"{os.getppid()} {project}")
    try:
        return path.read_text(encoding="utf-8") if path.stat().st_mtime >= since else None
    except (OSError, ValueError):
        return None


def note_failure(home: Path, event: str, cause: str) -> None:
    failures = [*_failures(home), {"at": time.time(), "event": event, "cause": cause[:400]}]
    with suppress(OSError):  # doctor finds an unwritable folder by itself
        write(home / FOLDER / FAILURES_FILE, json.dumps(failures[-FAILURES_KEPT:]))


def failed_lately(home: Path, event: str, seconds: float) -> bool:
    return any(it["event"] == event and 0 <= time.time() - it["at"] < seconds for it in _failures(home))


def check_failures(home: Path) -> dict[str, Any] | None:
    """A check for `doctor`; None where no hook has run."""
    if not (home / FOLDER).is_dir():
        return None
    recent = [failure for failure in _failures(home) if failure["at"] > time.time() - RECENT_SECONDS]
    if not recent:
        return {"name": "hooks", "status": "ok", "detail": "None has failed in the last day."}
    latest = {failure["cause"]: failure for failure in recent}.values()
    causes = [
        f"{failure['event']} at {time.strftime('%H:%M', time.localtime(failure['at']))}: {failure['cause']}"
        for failure in sorted(latest, key=lambda failure: -failure["at"])[:3]
    ]
    count = f"{len(recent)}{' or more' if len(recent) == FAILURES_KEPT else ''} hook call{'s' if recent[1:] else ''}"
    return {
        "name": "hooks",
        "status": "warning",
        "detail": f"{count} failed in the last day. {' '.join(causes)}",
        "fix": "The agent went on without memories. One late call while the daemon starts is harmless; "
        "if they recur, correct the cause or raise `hooks.deadline_seconds`.",
    }


def _failures(home: Path) -> list[dict[str, Any]]:
    try:
        written = json.loads((home / FOLDER / FAILURES_FILE).read_bytes())
        return [{"at": float(it["at"]), "event": str(it["event"]), "cause": str(it["cause"])} for it in written]
    except (OSError, ValueError, TypeError, KeyError):
        return []


def prune(home: Path) -> None:
    with suppress(OSError):  # another session's hook may be pruning too
        for path in (home / FOLDER).iterdir():
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()


def write(path: Path, text: str) -> None:
    """Whole or not at all, but not flushed: every prompt would wait for the disk."""
    _make_folders(path)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch(mode=0o600)
    draft.write_text(text, encoding="utf-8", errors="replace")
    draft.replace(path)


def _make_folders(path: Path) -> None:
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _file(home: Path, sort: str, key: str) -> Path:
    return home / FOLDER / f"{sort}-{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:32]}"
