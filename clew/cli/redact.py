"""Taking secrets out of what is already stored."""

import sys
from collections.abc import Iterator

import click

from clew.cli import options
from clew.cli.terminal import counted, line, show
from clew.client.transport import Json
from clew.model.ids import short


@click.command()
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@options.output
def redact(dry_run: bool, yes: bool, output: str) -> None:
    """Apply today's redaction rules to everything that is stored.

    It rewrites memories, documents and earlier versions, then wipes the old text from the store's files. This
    cannot be undone. At a terminal it shows what would change, and asks.

    \b
      clew redact --dry-run
    """
    client = options.store()
    if not dry_run and not yes and sys.stdin.isatty():
        found = client.call("redact", {"dry_run": True})
        if found["memories"] or found["others"]:
            show("text", found, _lines)
            click.confirm("Redact these for good?", abort=True, err=True)
    show(output, client.call("redact", {"dry_run": dry_run}), _lines)


def _lines(body: Json) -> Iterator[str]:
    for item in body["items"]:
        yield f"{short(item['id'])}  {item['namespace']}  {item['fields'][0]}: {line(item['excerpt'])}"
    if not body["memories"] and not body["others"]:
        yield "Nothing that is stored matches today's rules."
        return
    memories = counted(body["memories"], "memory or chunk", "memories and chunks")
    others = counted(body["others"], "earlier version or other record", "earlier versions and other records")
    yield f"{'Would redact' if body['dry_run'] else 'Redacted'} {memories}, and {others}: {', '.join(body['kinds'])}."
    if body["purged"]:
        yield "The old text was wiped from the store's files. Earlier backups and exports still hold it."
