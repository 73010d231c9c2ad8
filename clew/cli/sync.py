"""`clew sync`: a repository's documents, code, owners and commits, brought in and kept current."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from clew.cli import options
from clew.cli.terminal import counted, line, notice, progress, show, show_page, table, when
from clew.client.transport import Json

BAR = 24
LABELS = {"documents": "Documents", "owners": "Owners", "code": "Source files", "commits": "Commits"}
OUTCOMES = ("created", "updated", "moved", "removed", "unchanged")


@click.command()
@click.argument("path", required=False)
@click.option("--watch", is_flag=True, help="Keep running, and follow each change.")
@options.namespace
@click.option("--project-name", "project", metavar="NAME", help="Default: the repository's or the folder's name.")
@click.option("--force", is_flag=True, help="Read everything again, and let this checkout overrule other branches.")
@click.option("--list", "listing", is_flag=True, help="Show what has been synced, and when.")
@click.option("--forget", is_flag=True, help="Delete what was synced from PATH, and stop following it.")
@options.output
def sync(path: str | None, watch: bool, force: bool, listing: bool, forget: bool, output: str, **fields: Any) -> None:
    """Bring a repository or folder in, and keep it current.

    It stores documents, notebooks, source code, commits and CODEOWNERS, and returns once they are searchable. A
    second run sends only what has changed. With no PATH, it takes the repository that you are in.

    \b
      clew sync
      clew sync --list
    """
    from clew.client.sync import syncing

    if listing + forget + (watch or force) > 1 or (listing and path):
        raise click.UsageError("--list takes no PATH, and neither it nor --forget goes with another action.")
    store, scope = options.store(), options.given(fields)
    if listing:
        page = store.call("repositories", scope | {"limit": 1000})
        show_page(output, page, _repositories, "Nothing has been synced. Run `clew sync` in a repository.")
    elif forget:
        forgotten = syncing.forget(store, path, **scope)
        show(
            output,
            forgotten,
            lambda body: [f"Forgot {counted(body['forgotten'], 'chunk or commit', 'chunks and commits')}."],
        )
    elif watch:
        _watch(output, lambda on_step: syncing.watch(store, path, force=force, on_step=on_step, **scope))
    else:
        try:
            with progress() as update:
                report = syncing.sync(store, path, force=force, on_step=_bar(update), **scope)
        except KeyboardInterrupt:
            notice("Interrupted. What was stored is kept and searchable: run `clew sync` again to carry on.")
            raise click.exceptions.Exit(1) from None
        _summarise(output, report)
        if report["problems"]:
            raise click.exceptions.Exit(1)


def _watch(output: str, start: Callable[[Callable[[str, int, int], None]], Iterator[Json | Exception]]) -> None:
    draw: list[Callable[[str, int, int], None]] = []
    reports = start(lambda *state: draw[-1](*state))
    try:
        for round in itertools.count():
            with progress() as update:
                draw[:] = [_bar(update)]
                report = next(reports)
            if isinstance(report, Exception):
                notice(f"{report} Trying again until it works.")
            else:
                _summarise(output, report, brief=round > 0)
            if round == 0:
                notice("Watching for changes. Press Ctrl-C to stop.")
    except KeyboardInterrupt:
        return


def _bar(update: Callable[[str], None]) -> Callable[[str, int, int], None]:
    def draw(source: str, done: int, total: int) -> None:
        filled = BAR * done // max(total, 1)
        update(f"[{'#' * filled}{'-' * (BAR - filled)}] {done:,} of {total:,}  {LABELS.get(source, source).lower()}")

    return draw


def _summarise(output: str, report: Json, brief: bool = False) -> None:
    for problem in report["problems"]:
        click.echo(line(f"{problem['path']}: {problem['message']}"), err=True)
    show(output, report, lambda body: _summary(body, brief))


def _summary(report: Json, brief: bool) -> Iterator[str]:
    news = any(report[outcome] for outcome in ("created", "updated", "removed"))
    name = line(f"{report['project']} at {_position(report)}" if report["commit"] else report["project"])
    yield f"Synced {name}." if news or report["problems"] else f"{name} is up to date."
    for source, counts in report["sources"].items():
        counts = counts | {"updated": counts["updated"] - counts["moved"]} | ({"unchanged": 0} if brief else {})
        if said := ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in OUTCOMES if counts[outcome]):
            yield f"  {LABELS.get(source, source):<13} {said}"
    if report["problems"]:
        yield f"  {'Problems':<13} {len(report['problems']):,}"


def _position(state: Json) -> str:
    return f"{state['commit'][:8]} ({state['branch']})" if state["branch"] else str(state["commit"][:8])


def _repositories(items: list[Json]) -> Iterator[str]:
    header = ("PROJECT", "SYNCED", "AT", "DOCUMENTS", "SOURCE FILES", "COMMITS", "FROM")
    return table(
        header,
        (
            (
                it["project"],
                when(it["synced_at"], "%Y-%m-%d %H:%M") + ("" if it["finished"] else " (unfinished)"),
                _position(it) if it["commit"] else "",
                *(f"{it[count]:,}" for count in ("documents", "source_files", "commits")),
                f"{it['host']}:{Path(it['root'], it['folder'])}",
            )
            for it in items
        ),
    )
