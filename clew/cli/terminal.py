"""Writing to a terminal or a pipe. Data goes to stdout; notices and progress go to stderr."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TextIO

import click

from clew.client.transport import Json
from clew.model import limits

# Control characters move the cursor or retitle the window; the directional ones reorder what follows.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
NARROWEST, WIDEST = 10, 110
PIPED_PROGRESS_SECONDS = 5


def clean(text: object) -> str:
    """Stored text, made harmless: a control character is shown as its escape."""
    return UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text).replace("\r\n", "\n"))


def line(text: object, width: int | None = None) -> str:
    """`clean`, on one line of at most `width` characters."""
    flat = " ".join(clean(text).split())
    return flat if width is None or len(flat) <= width else flat[: width - 1].rstrip() + "…"


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """click drops the styling in a pipe."""
    if not text or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def wrapped(text: str, indent: str, stream: TextIO | None = None) -> str:
    """Wrapped for a terminal. In a pipe a line stays whole, so that grep finds a phrase."""
    lines = clean(text).split("\n")
    if screen := columns(stream):
        import textwrap

        width = max(NARROWEST, min(screen, WIDEST) - len(indent))
        # A path or an address is never broken, so that it can be copied.
        wrapper = textwrap.TextWrapper(width, break_on_hyphens=False, break_long_words=False)
        lines = [part for whole in lines for part in wrapper.wrap(whole) or [""]]
    return "\n".join(indent + part if part else "" for part in lines)


class Flow:
    """`wrapped`, for text that arrives in pieces. In a terminal a word is held back until it is whole."""

    def __init__(self) -> None:
        self._width = min(screen, WIDEST) if (screen := columns()) else None
        self._column, self._held = 0, ""

    def add(self, piece: str) -> str:
        """What can be printed now. A newline brings out all that was held."""
        if self._width is None:
            return clean(piece)
        *parts, self._held = re.split(r"(?<=\S)(?=\s)|(?<=\n)", self._held + clean(piece))
        printed = ""
        for part in parts:
            if part.endswith("\n"):
                printed, self._column = printed + "\n", 0
            elif self._column and self._column + len(part) > self._width:
                printed, self._column = f"{printed}\n{part.lstrip()}", len(part.lstrip())
            else:
                printed, self._column = printed + part, self._column + len(part)
        return printed


def columns(stream: TextIO | None = None) -> int | None:
    """The width of the terminal; None in a pipe. Default: standard output."""
    stream = stream or sys.stdout
    return os.get_terminal_size(stream.fileno()).columns or 80 if stream.isatty() else None


def at_keyboard() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and columns())


def ending(start: str, text: object, width: int | None = None) -> str:
    """`start`, then `text` in what is left of the terminal's line, or in a pipe within `width` characters."""
    if screen := columns():
        width = max(NARROWEST, screen - len(click.unstyle(start)))
    return start + line(text, width)


def short(identifier: str) -> str:
    return line(identifier)[: limits.ID_PREFIX]


def when(moment: str, pattern: str = "%Y-%m-%d") -> str:
    """In this machine's time zone."""
    try:
        return datetime.fromisoformat(moment).astimezone().strftime(pattern)
    except (ValueError, OverflowError, OSError):  # the first and last days that a date can hold
        return line(moment)


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    cells = [["" if cell is None else line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    for number, row in enumerate([header, *cells] if cells else []):
        start = "".join(cell.ljust(width + 2) for cell, width in zip(row[:-1], widths, strict=False))
        text = ending(start, row[-1]).rstrip()
        yield paint(text, dim=True) if number == 0 else text


def notice(text: str) -> None:
    click.echo(paint(wrapped(text, "", sys.stderr), "yellow"), err=True)


def as_json(body: Any, *, pretty: bool = False) -> str:
    in_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    text = json.dumps(body, ensure_ascii=not in_unicode, indent=2 if pretty else None)
    return UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def show(output: str, body: Json, render: Callable[[Json], Iterable[str]]) -> None:
    """Print a response as `--format` asks. `render` must pass stored text through `clean` or `line`."""
    for text in body.get("notices", ()):
        notice(text)
    lines = [as_json(body, pretty=sys.stdout.isatty())] if output == "json" else list(render(body))
    if lines:
        click.echo("\n".join(lines))


def show_page(output: str, page: Json, render: Callable[[list[Json]], Iterable[str]], empty: str) -> None:
    show(output, page, lambda body: render(body["items"]))
    if output == "text" and not page["items"]:
        notice(empty)
    elif output == "text" and page.get("next"):
        total = f" of {page['total']:,}" if page.get("total") else ""
        notice(f"Showing {len(page['items'])}{total}. For the next page, add --cursor {page['next']}")


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """One line that is redrawn in a terminal. A log gets a line every few seconds."""
    width, shown_at = columns(sys.stderr), time.monotonic()

    def update(text: str) -> None:
        nonlocal shown_at
        if width:
            click.echo(f"\r\x1b[K{line(text, width - 1)}", err=True, nl=False)
        elif time.monotonic() - shown_at > PIPED_PROGRESS_SECONDS:
            shown_at = time.monotonic()
            click.echo(line(text), err=True)

    try:
        yield update
    finally:
        if width:
            click.echo("\r\x1b[K", err=True, nl=False)
