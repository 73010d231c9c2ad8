"""The hook fails silently, so it leaves a note for `clew doctor`."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from clew.agents import sessions

FILE = "failures.json"
KEPT = 50
RECENT_SECONDS = 24 * 3600


def note(home: Path, event: str, cause: str) -> None:
    failures = [*_read(home), {"at": time.time(), "event": event, "cause": cause[:400]}]
    with suppress(OSError):  # doctor finds an unwritable folder by itself
        sessions.write(home / sessions.FOLDER / FILE, json.dumps(failures[-KEPT:]))


def check(home: Path) -> dict[str, Any] | None:
    """A check for `doctor`; None where no hook has run."""
    if not (home / sessions.FOLDER).is_dir():
        return None
    recent = [failure for failure in _read(home) if failure["at"] > time.time() - RECENT_SECONDS]
    if not recent:
        return {"name": "hooks", "status": "ok", "detail": "None has failed in the last day."}
    latest = {failure["cause"]: failure for failure in recent}.values()
    causes = [
        f"{failure['event']} at {time.strftime('%H:%M', time.localtime(failure['at']))}: {failure['cause']}"
        for failure in sorted(latest, key=lambda failure: -failure["at"])[:3]
    ]
    count = f"{len(recent)}{' or more' if len(recent) == KEPT else ''} hook call{'s' if recent[1:] else ''}"
    return {
        "name": "hooks",
        "status": "warning",
        "detail": f"{count} failed in the last day. {' '.join(causes)}",
        "fix": "The agent went on without memories. One late call while the daemon starts is harmless; "
        "if they recur, correct the cause or raise `hooks.deadline_seconds`.",
    }


def _read(home: Path) -> list[dict[str, Any]]:
    try:
        written = json.loads((home / sessions.FOLDER / FILE).read_bytes())
        return [{"at": float(it["at"]), "event": str(it["event"]), "cause": str(it["cause"])} for it in written]
    except (OSError, ValueError, TypeError, KeyError):
        return []
