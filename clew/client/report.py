"""What `import` and `ingest` tell the user when they finish."""

from collections import Counter
from collections.abc import Callable
from typing import Any

Call = Callable[[str, dict[str, Any]], Any]
Progress = Callable[[int, int | None], None]
"""Called with how many rows or files are done, and with how many there are if that is known."""


class Report:
    def __init__(self, *outcomes: str) -> None:
        self.counts = Counter(dict.fromkeys(outcomes, 0))
        self.problems: list[dict[str, Any]] = []
        self._notices: dict[str, None] = {}

    def notify(self, *notices: str) -> None:
        self._notices |= dict.fromkeys(map(_printable, notices))

    def problem(self, path: object, line: int | None, message: str) -> None:
        self.problems.append({"path": _printable(str(path)), "line": line, "message": _printable(message)})

    def as_json(self) -> dict[str, Any]:
        problems = sorted(self.problems, key=lambda problem: (problem["path"], problem["line"] or 0))
        return {**self.counts, "problems": problems, "notices": list(self._notices)}


def _printable(text: str) -> str:
    """File names and column names come from anywhere, and end up in a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
