"""Asking about a repository's code."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from clew.cli import cards, options
from clew.cli.terminal import clean, ending, line, paint, show, wrapped
from clew.client.project import current_project
from clew.client.transport import Json
from clew.model import limits, sections

SHOWN_ROWS = 30
WIDEST_PLACE = 60
in_repository = options.stacked(
    click.option("--project-name", "project", metavar="NAME", help="Default: the current one, or the one that fits."),
    options.namespace,
    options.output,
)


@click.command()
@click.argument("name", nargs=-1)
@click.option("--diff", is_flag=False, flag_value="HEAD", metavar="[REV]", help="What has changed since REV, or HEAD.")
@click.option("-d", "--depth", type=click.IntRange(1, limits.IMPACT_DEPTH), help="2 adds the callers' callers.")
@click.option("-l", "--limit", type=click.IntRange(1, limits.IMPACT_ITEMS), help="The most entries in each list.")
@in_repository
def impact(name: tuple[str, ...], diff: str | None, output: str, **fields: Any) -> None:
    """Show what a change reaches: callers, tests, notes and people.

    A NAME is Type.method, a function, a file, a folder, or path:line.

    \b
      clew impact Cart.total --depth 2
      clew impact --diff
    """
    if bool(name) == bool(diff):
        raise click.UsageError("Give a NAME or --diff, and not both.")
    client, fields = options.store(), options.given(fields)
    if diff:
        from clew.client.touched import impact_of_diff

        body = impact_of_diff(client, diff, fields)
    else:
        body = client.call("impact", fields | {"name": [*map(from_the_top, name)]})
    most = fields.get("limit", SHOWN_ROWS)
    show(
        output,
        body,
        lambda body: [*listed(sections.of_impact(body), most), *notes(body)] if body["totals"] or body["of"] else [],
    )


@click.command(cls=options.Query)
@click.argument("task", nargs=-1)
@click.option("-l", "--limit", type=click.IntRange(1, limits.RESULTS), help="The most files. Default: 5.")
@in_repository
def locate(task: tuple[str, ...], output: str, **fields: Any) -> None:
    """Find the files to change for a task, with their symbols and tests.

    The TASK may be a whole issue, with its title on the first line.

    \b
      clew locate "vouchers are missing from the total"
      gh issue view 12 | clew locate
    """
    query = options.text_or_stdin(" ".join(task) if task else None, "a task")
    body = options.store().call("locate", options.given(fields) | {"query": query})
    show(output, body, lambda body: [*listed(sections.of_locate(body)), *notes(body)][1:])


@click.command()
@click.argument("path", required=False)
@click.option(
    "--max-tokens", type=click.IntRange(min=limits.LEAST_TOKENS), help="A budget for the text. Default: 1000."
)
@in_repository
def overview(path: str | None, output: str, **fields: Any) -> None:
    """Show a project's main parts, what each is for, and who knows it.

    \b
      clew overview
      clew overview shop --max-tokens 300
    """
    body = options.store().call("overview", options.given(fields | {"path": path and from_the_top(path, True)}))
    show(output, body, lambda body: clean(body["text"]).splitlines())


def from_the_top(name: str, is_path: bool = False) -> str:
    """A path that exists from the working directory, as one from the repository's top. Any other name stays."""
    drive, rest = os.path.splitdrive(name)
    path, colon, rest = rest.partition(":")
    path = drive + path
    root = current_project(Path.cwd()).root
    if root and (is_path or "/" in path or "." in path) and os.path.exists(path):  # noqa: PTH110 (Path's may raise)
        found = Path(path).resolve()
        return found.relative_to(root).as_posix() + colon + rest if found.is_relative_to(root) else name
    return name


def listed(parts: Iterable[sections.Section], most: int = SHOWN_ROWS) -> Iterator[str]:
    for title, rows in parts:
        indent, shown = "  " if title else "", [(line(first), rest) for first, rest in rows[:most]]
        width = min(max((len(first) for first, _ in shown), default=0), WIDEST_PLACE)
        yield from ["", paint(wrapped(line(title), ""), bold=True)] if title else []
        for first, rest in shown:
            *middle, last = rest.split("  ")
            yield ending("  ".join([indent + paint(first.ljust(width), "blue"), *map(line, middle), ""]), last).rstrip()
        if len(rows) > most:
            yield paint(f"{indent}… and {len(rows) - most:,} more; --limit shows them", dim=True)


def notes(body: Json) -> Iterator[str]:
    yield from ["", paint("Notes", bold=True)] if body["notes"] else []
    for note in body["notes"]:
        yield f"  {cards.heading(note)}"
        yield from cards.body(note, note["text"])
        yield from cards.drift(note["drift"])
