"""Getting files and repositories into a store, and a store out to a file."""

import itertools
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from clew.cli import options
from clew.cli.terminal import as_json, counted, line, notice, progress, show, show_page, table, when
from clew.client.transport import Json

OUTCOMES = ("created", "updated", "unchanged", "removed")
BAR = 24
LABELS = {"documents": "Documents", "owners": "Owners", "code": "Source files", "commits": "Commits"}
SYNC_OUTCOMES = ("created", "updated", "moved", "removed", "unchanged")
NOTICES, GRAPHML = b'"notices":', b'"graphml":"'
TAIL_BYTES = 1 << 14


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
@click.option("--private", is_flag=True, help="Also import Slack's private channels and direct messages.")
@options.flag("--include-forgotten", help="Also bring back what someone has forgotten.")
@options.flag("--overwrite", help="Take the file's values even where newer ones are stored.")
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

    It reads Markdown, text, HTML and PDF, and honours .gitignore and .clewignore. Running it again on a folder
    updates changed files and drops deleted ones.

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
def _resumable(kept: str = "kept: run the same command again to finish, without making copies") -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        notice(f"Interrupted. What was stored is {kept}.")
        raise click.exceptions.Exit(1) from None


def _counter(update: Callable[[str], None], unit: str) -> Callable[[int, int | None], None]:
    return lambda done, total: update(f"{done:,} {unit} so far" if total is None else f"{done:,} of {total:,} {unit}")


def _tell_problems(problems: list[Json]) -> None:
    for problem in problems:
        place = problem["path"] if problem["line"] is None else f"{problem['path']}, line {problem['line']}"
        click.echo(line(f"{place}: {problem['message']}"), err=True)


def _finish(output: str, report: Json, unit: str) -> None:
    problems = report["problems"]
    _tell_problems(problems)
    counts = [f"{report[outcome]:,} {outcome}" for outcome in OUTCOMES if outcome in report]
    counts += [counted(len(problems), "problem")] if problems else []
    facts = f" Extracted {counted(report['extracted'], 'fact')}." if "extracted" in report else ""
    facts += f" Learned {counted(report['learned'], 'standing instruction')}." if report.get("learned") else ""
    show(output, report, lambda _: [f"{unit.capitalize()}s: {', '.join(counts)}.{facts}"])
    if problems:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("path", required=False)
@click.option("--watch", is_flag=True, help="Keep running, and follow each change.")
@options.namespace
@click.option(
    "--project-name", "project", metavar="NAME", help="Default: the name it has in the store, or the folder's."
)
@options.switch("checkout", help="Also send your branch and uncommitted files. Default: only to your own store.")
@options.flag("--force", help="Read everything again, and let this clone overrule what the store has.")
@options.flag("--include-forgotten", help="Bring back the files, passages and commits that someone forgot.")
@click.option("--left-out", is_flag=True, help="Show which files are not stored, and why.")
@click.option("--list", "listing", is_flag=True, help="Show what has been synced, and when.")
@click.option("--forget", is_flag=True, help="Delete what was synced from PATH, and stop following it.")
@options.output
def sync(
    path: str | None, watch: bool, left_out: bool, listing: bool, forget: bool, output: str, **fields: Any
) -> None:
    """Bring a repository or folder in, and keep it current.

    It stores documents, notebooks, source code, commits and CODEOWNERS, and returns once they are searchable. A
    second run sends only what has changed. With no PATH, it takes the repository that you are in. A team's
    server gets the default branch, as it is committed.

    \b
      clew sync
      clew sync --list
    """
    from clew.client.sync import syncing

    scope = options.given(fields)
    how = scope.keys() - {"namespace", "project"}
    if listing + forget + left_out + watch > 1 or ((listing or forget) and how) or (listing and path):
        raise click.UsageError("--list takes no PATH, and --list, --left-out and --forget go with no other action.")
    store = options.store()
    if listing:
        page = store.call("repositories", scope | {"limit": 1000})
        show_page(output, page, _repositories, "Nothing has been synced. Run `clew sync` in a repository.")
    elif left_out:
        body = {"left_out": syncing.left_out(store, path, **scope), "notices": []}
        show(output, body, lambda body: _left_out(body["left_out"]))
    elif forget:
        forgotten = syncing.forget(store, path, **scope)
        show(
            output,
            forgotten,
            lambda body: [f"Forgot {counted(body['forgotten'], 'chunk or commit', 'chunks and commits')}."],
        )
    elif watch:
        _watch(output, lambda on_step: syncing.watch(store, path, on_step=on_step, **scope))
    else:
        with _resumable("kept and searchable: run `clew sync` again to carry on"), progress() as update:
            report = syncing.sync(store, path, on_step=_bar(update), **scope)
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
        # Before the vectors, the count is of all sources together.
        sending = f"items; now {LABELS.get(source, source).lower()}"
        label = "vectors; keywords and the graph are ready" if source == "vectors" else sending
        update(f"[{'#' * filled}{'-' * (BAR - filled)}] {done:,} of {total:,} {label}")

    return draw


def _summarise(output: str, report: Json, brief: bool = False) -> None:
    _tell_problems(report["problems"])
    show(output, report, lambda body: _summary(body, brief))


def _summary(report: Json, brief: bool) -> Iterator[str]:
    news = any(report[outcome] for outcome in ("created", "updated", "removed", "outrun"))
    name = line(f"{report['project']} at {_position(report)}" if report["commit"] else report["project"])
    state = "is left as it was" if report["behind"] else "is up to date"
    yield f"Synced {name}." if news or report["problems"] else f"{name} {state}."
    for source, counts in report["sources"].items():
        counts = counts | {"updated": counts["updated"] - counts["moved"]} | ({"unchanged": 0} if brief else {})
        if said := ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in SYNC_OUTCOMES if counts[outcome]):
            yield f"  {LABELS.get(source, source):<13} {said}"
    if report["left_out"] and not brief:
        yield f"  {'Left out':<13} {counted(len(report['left_out']), 'file')}; `clew sync --left-out` says why"
    if report["outrun"]:
        yield f"  {'Notes':<13} {report['outrun']:,} outrun by the code; `clew review` shows which"
    if report["problems"]:
        yield f"  {'Problems':<13} {len(report['problems']):,}"


def _left_out(reasons: dict[str, str]) -> Iterable[str]:
    return [line(f"{path}: {why}") for path, why in reasons.items()] or ["No file is left out."]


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


def print_json(blocks: Iterable[bytes]) -> None:
    tail = b""
    for block in blocks:
        sys.stdout.buffer.write(block)
        tail = (tail + block)[-TAIL_BYTES:]
    sys.stdout.buffer.write(b"\n")
    _tell(b"{" + tail[tail.rindex(NOTICES) :])


def print_graphml(blocks: Iterable[bytes]) -> None:
    for text in _document(blocks):
        # A character reference means the same in XML, whatever the terminal's encoding.
        sys.stdout.buffer.write(text.encode("ascii", "xmlcharrefreplace"))


def _document(blocks: Iterable[bytes]) -> Iterator[str]:
    """The response's last field. It is decoded up to each `>`, which is never inside an escape or a character."""
    rest, begun = b"", False
    for block in blocks:
        rest += block
        if not begun and GRAPHML in rest:
            head, _, rest = rest.partition(GRAPHML)
            _tell(head + GRAPHML + b'"}')
            begun = True
        if begun:
            whole, end, rest = rest.rpartition(b">")
            yield json.loads(b'"%s%s"' % (whole, end))
    yield "\n"


def _tell(body: bytes) -> None:
    for text in json.loads(body)["notices"]:
        notice(text)
