"""What `import` and `ingest` tell the user when they finish."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from clew.client.transport import Call
from clew.model import limits

Progress = Callable[[int, int | None], None]
"""Called with how many rows or files are done, and with how many there are if that is known."""
REDACTED = "Secrets were redacted before saving: "


class Report:
    def __init__(self, *outcomes: str) -> None:
        self.counts = Counter(dict.fromkeys(outcomes, 0))
        self.problems: list[dict[str, Any]] = []
        self._notices: dict[str, None] = {}

    def notify(self, *notices: str) -> None:
        self._notices |= dict.fromkeys(map(printable, notices))

    def problem(self, path: object, line: int | None, message: str) -> None:
        self.problems.append({"path": printable(str(path)), "line": line, "message": printable(message)})

    def as_json(self) -> dict[str, Any]:
        problems = sorted(self.problems, key=lambda problem: (problem["path"], problem["line"] or 0))
        # Each batch names the kinds of secret that it held.
        redacted = [notice for notice in self._notices if notice.startswith(REDACTED)]
        kinds = dict.fromkeys(kind for notice in redacted for kind in notice[len(REDACTED) : -1].split(", "))
        notices = (f"{REDACTED}{', '.join(kinds)}." if notice in redacted else notice for notice in self._notices)
        return {**self.counts, "problems": problems, "notices": list(dict.fromkeys(notices))}


def paged(call: Call, operation: str, request: dict[str, Any]) -> Iterator[dict[str, Any]]:
    more: dict[str, Any] | None = {}
    while more is not None:
        page = call(operation, request | {"limit": limits.PAGE_ITEMS} | more)
        yield from page["items"]
        more = {"cursor": page["next"]} if page["next"] else None


def printable(text: str) -> str:
    """File names and column names come from anywhere, and end up in a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
