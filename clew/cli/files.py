"""Getting files into a store, and a store out to a file."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from clew.cli import options
from clew.cli.graph_export import print_graphml, print_json
from clew.cli.terminal import as_json, counted, line, notice, progress, show
from clew.client.transport import Json

OUTCOMES = ("created", "updated", "unchanged", "removed")


def _column_map(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    """`a=title,b=text` is two pairs, but a column's own name may hold a comma."""
    pairs = [pair.rpartition("=") for each in given for pair in re.findall(r"(.+?=\s*\w+)\s*(?:,|$)", each) or [each]]
    if not all(column.strip() and field for column, _, field in pairs):
        raise click.BadParameter("Write it as COLUMN=FIELD, such as --map Summary=title.")
    return {column.strip(): field for column, _, field in pairs} or None


@click.command("import")
@click.argument("file")
@click.option("--namespace", metavar="NS", help="For rows that name none.")
@click.option("--project-name", "project", metavar="NAME", help="For rows that name none.")
@click.option("--source", help="For rows that name none.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read a date such as 03/04/2026.")
@click.option("--encoding", help="The file's encoding, if it is guessed wrongly.")
@click.option(
    "--map",
    multiple=True,
    metavar="COLUMN=FIELD",
    callback=_column_map,
    help="Read a column as a field, as `metadata`, or `ignore` it. Repeat it for more.",
)
@options.output
def import_(file: str, output: str, **fields: Any) -> None:
    """Import JSON Lines, JSON, CSV or an export. - reads standard input.

    Exports of Jira, Bugzilla, gh, Slack, mem0 and Clew itself are read as they are. So are Claude Code's and Codex's
    transcripts, one or a folder of them.

    Bad rows are reported by line and the good ones are kept; the exit code is then 1. Running it again makes
    no copies.

    \b
      clew import memories.jsonl
    """
    from clew.client.importing import import_file

    with _resumable(), progress() as update:
        report = import_file(options.store().call, file, on_progress=_counter(update, "rows"), **options.given(fields))
    _finish(output, report, "exchange" if "learned" in report else "row")


@click.command()
@click.argument("paths", nargs=-1, required=True)
@options.namespace
@click.option("--project-name", "project", metavar="NAME", help="Default: the repository that holds each file.")
@click.option("--source", help="Which tool the documents come from.")
@options.listed("--tags", help="Topics for every chunk.")
@options.flag("--extract", help="Also distil facts and relations with the language model.")
@options.output
def ingest(paths: tuple[str, ...], output: str, **fields: Any) -> None:
    """Store files, folders or globs as searchable documents.

    It reads Markdown, text, HTML and PDF, and honours .gitignore. Running it again on a folder updates changed
    files and drops deleted ones.

    \b
      clew ingest docs
    """
    from clew.client.ingesting import ingest_paths

    with _resumable(), progress() as update:
        counter = _counter(update, "files")
        report = ingest_paths(options.store().call, paths, on_progress=counter, **options.given(fields))
    _finish(output, report, "document")


@click.command()
@options.listed("--namespace", "namespaces", help="Default: all that you may read; with --graph, the active one.")
@options.all_namespaces
@click.option("--graph", is_flag=True, help="Export the entities and their links instead.")
@options.formats("graphml", help="A store is always JSON Lines. A graph is JSON, or GraphML.")
def export(namespaces: list[str] | None, all_namespaces: bool | None, graph: bool, output: str) -> None:
    """Write the store, or its graph, to standard output.

    `clew import` restores an export, with all but the tokens.

    \b
      clew export > store.jsonl
      clew export --graph --format graphml > graph.graphml
    """
    if namespaces is not None and all_namespaces:
        raise click.UsageError("Give --namespace or --all-namespaces, not both.")
    if output == "graphml" and not graph:
        raise click.UsageError("GraphML is for the graph. Add --graph.")
    if not graph:
        for item in options.store().stream("export", {"namespaces": namespaces}):
            sys.stdout.write(as_json(item) + "\n")
        return
    if namespaces is not None and len(namespaces) != 1:
        raise click.UsageError("With --graph, give one namespace or --all-namespaces.")
    fields = {"namespace": namespaces[0] if namespaces else None, "all_namespaces": all_namespaces}
    request = options.given(fields) | {"format": "graphml" if output == "graphml" else "json"}
    (print_graphml if output == "graphml" else print_json)(options.store().download("export_graph", request))


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        notice("Interrupted. What was stored is kept: run the same command again to finish, without making copies.")
        raise click.exceptions.Exit(1) from None


def _counter(update: Callable[[str], None], unit: str) -> Callable[[int, int | None], None]:
    return lambda done, total: update(f"{done:,} {unit}" if total is None else f"{done:,} of {total:,} {unit}")


def _finish(output: str, report: Json, unit: str) -> None:
    problems = report["problems"]
    for problem in problems:
        place = problem["path"] if problem["line"] is None else f"{problem['path']}, line {problem['line']}"
        click.echo(line(f"{place}: {problem['message']}"), err=True)
    counts = [f"{report[outcome]:,} {outcome}" for outcome in OUTCOMES if outcome in report]
    counts += [counted(len(problems), "problem")] if problems else []
    facts = f" Extracted {counted(report['extracted'], 'fact')}." if "extracted" in report else ""
    facts += f" Learned {counted(report['learned'], 'standing instruction')}." if report.get("learned") else ""
    show(output, report, lambda _: [f"{unit.capitalize()}s: {', '.join(counts)}.{facts}"])
    if problems:
        raise click.exceptions.Exit(1)
