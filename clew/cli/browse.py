"""Reading what is stored without a search: memories, documents, pods, and what an agent is told of a project."""

from collections.abc import Iterator
from typing import Any

import click

from clew.cli import cards, options
from clew.cli.search import search_fields
from clew.cli.terminal import line, notice, paint, short, show, show_page, table, when
from clew.client.transport import Json
from clew.model import injection, limits


@click.command()
@options.by_id
def details(output: str, **fields: Any) -> None:
    """Show all of one memory. ID is an id, its first 8 characters, or a ref.

    \b
      clew details mailer
    """
    show(output, options.store().call("details", options.given(fields)), cards.full)


@click.command()
@options.by_id
def history(output: str, **fields: Any) -> None:
    """Show what a memory replaced, what replaced it, and its edits.

    \b
      clew history mailer
    """
    show(output, options.store().call("history", options.given(fields)), _history)


@click.command("list")
@options.filters
@options.switch("pinned", help="Only pinned memories, or only the others.")
@options.paging
@options.output
def list_(output: str, **values: Any) -> None:
    """List memories, newest first.

    \b
      clew list --kind decision,convention --project
    """
    client = options.store()
    page = client.call("list", options.filter_fields(client, values))
    empty = "No memories here. Loosen the filters, or save one with `clew remember`."
    show_page(output, page, _summaries, empty)


@click.command()
@options.namespace
@click.option("--project-name", "project", metavar="NAME", help="Only this project.")
@click.option("--name", metavar="TEXT", help="Only those with this in their path or title.")
@click.option("--code/--no-code", default=None, help="Only source files, or all but those.")
@options.paging
@options.output
def documents(output: str, **fields: Any) -> None:
    """List the stored files, with the date, author and status of each.

    \b
      clew documents
    """
    page = options.store().call("documents", options.given(fields))
    show_page(output, page, _documents, "No documents here. Add some with `clew sync` or `clew ingest`.")


def _documents(items: list[Json]) -> Iterator[str]:
    def row(item: Json) -> tuple[object, ...]:
        written = (item["date"] and when(item["date"]), item["author"], item["status"])
        return item["path"], item["project"], item["chunks"], when(item["updated_at"]), *written, item["title"]

    return table(("PATH", "PROJECT", "CHUNKS", "UPDATED", "DATE", "AUTHOR", "STATUS", "TITLE"), map(row, items))


def _history(body: Json) -> Iterator[str]:
    for memory in body["chain"]:
        yield cards.summary(memory, start="> " if memory["id"] == body["id"] else "  ")
    for it in body["decisions"]:
        pair = f"{short(it['earlier'])}-{short(it['later'])}"
        yield line(f"Decided on {when(it['at'])} by {it['by']}: {it['decision']} {pair}. {it['why'] or ''}")
    for it in (*body["past_shares"], *body["shares"]):
        what = "Unshared from" if it.get("change") == "unshared" else "Shared with"
        yield line(f"{what} {it['namespace']}" + (f" on {when(it['at'])} by {it['by']}" if it["at"] else ""))
    if body["versions"]:
        yield paint("\nEarlier versions", bold=True)
    for version in body["versions"]:
        until = when(version["replaced_at"], "%Y-%m-%d %H:%M")
        yield f"  {paint(f'until {until}', dim=True)}  {line(version['change'])}"
        for name, value in version["fields"].items():
            if value:
                yield f"      {line(name)}: {line(', '.join(map(str, value)) if isinstance(value, list) else value)}"


@click.command()
@click.option("--query", help="Order by how well they match this. Default: pinned first, then newest.")
@click.option("-l", "--limit", type=click.IntRange(1, limits.RESULTS), help="How many to show. Default: 10.")
@options.flag("--fts-only", help="Match --query by keywords alone.")
@options.flag("--semantic", help="Match --query by meaning alone.")
@options.flag("--all-projects", help="Not only the current project.")
@options.filters
@options.formats("hook", "agents-md", help="hook prints a block for a prompt, and agents-md a section for AGENTS.md.")
def context(output: str, all_projects: bool | None, **values: Any) -> None:
    """List the current project's memories in brief.

    Memories without a project are included, unless you give --project.

    \b
      clew context
      clew context --query receipts --limit 5 --format agents-md
    """
    client = options.store()
    fields = search_fields(client, values)
    if "mode" in fields and not fields.get("query"):
        notice("Without --query nothing is matched, so --fts-only and --semantic change nothing.")
        del fields["mode"]
    if all_projects and fields.keys() & {"projects", "pods"}:
        raise click.UsageError("--all-projects contradicts a choice of projects or pods. Leave one out.")
    project = None if all_projects or values["pod_scope"] == ["global"] else client.project()
    body = client.call("context", fields | {"project": project})
    renderings = {"hook": _as_block, "agents-md": lambda body: _as_section(body, project)}
    show(output, body, renderings.get(output, _as_list))


@click.command()
@click.option("--max-tokens", type=click.IntRange(50, 20_000), help="A budget for the text. Default: 1,500.")
@click.option("--all-projects/--project", help="Every project, or the current one, which is the default.")
@click.option("--project-name", metavar="NAME", help="This project instead of the current one.")
@click.option("--session", metavar="ID", help="Also this session's notes. Default: the active session.")
@options.listed("--namespace", "namespaces", help="Default: the active namespace.")
@options.all_namespaces
@options.output
def prime(output: str, project_name: str | None, all_projects: bool | None, **values: Any) -> None:
    """Print what an agent is told when its session starts.

    Pinned memories, conventions and preferences, gotchas, recent decisions, open tasks and the session's notes.

    \b
      clew prime --max-tokens 800
    """
    if project_name and all_projects:
        raise click.UsageError("Give --project-name or --all-projects, not both.")
    client = options.store()
    fields = options.filter_fields(client, values)
    body = client.call("prime", fields | {"project": None if all_projects else project_name or client.project()})
    show(output, body, _as_block)
    if output == "text" and body["omitted"]:
        notice(f"{body['omitted']:,} more did not fit. Raise --max-tokens to see them.")
    elif output == "text" and not body["items"]:
        notice("Nothing to prime with. Save a convention, preference, gotcha, decision or task, or try --all-projects.")


@click.command()
@options.filters
@options.paging
@options.output
def pods(output: str, **values: Any) -> None:
    """List the projects and sessions that hold memories.

    Each can be given to --pod-scope.

    \b
      clew pods
    """
    client = options.store()
    page = client.call("pods", options.filter_fields(client, values))

    def rows(items: list[Json]) -> Iterator[str]:
        cells = ([it["pod"], it["memories"], when(it["written_at"]), ", ".join(it["sources"])] for it in items)
        return table(["pod", "memories", "last written", "sources"], cells)

    show_page(output, page, rows, "No memory here has a project or a session.")


def _as_list(body: Json) -> Iterator[str]:
    yield f"{body['total']} total, showing {len(body['items'])}"
    yield from _summaries(body["items"])


def _summaries(items: list[Json]) -> Iterator[str]:
    several = len({item["namespace"] for item in items}) > 1
    return (cards.summary(item, with_namespace=several) for item in items)


def _as_block(body: Json) -> list[str]:
    return [body["text"]] if body["text"] else []


def _as_section(body: Json, project: str | None) -> Iterator[str]:
    yield "## Project memory\n"
    yield f"{injection.PREAMBLE} {body['total']} total, showing {len(body['items'])}."
    yield "`clew details ID` shows all of one, and `clew search WORDS` finds others.\n"
    yield from (injection.entry(item, project=project) for item in body["items"])
