"""Saving a memory, and then editing, putting aside, doubting, sharing, redacting and deleting it."""

import os
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from clew.cli import cards, options
from clew.cli.options import FreeText
from clew.cli.terminal import counted, line, paint, short, show
from clew.client.client import Client
from clew.client.project import current_project
from clew.client.transport import Json
from clew.model.kinds import KINDS

OUTCOMES = {"created": "Saved", "updated": "Updated", "unchanged": "Already stored as"}

fields = options.stacked(
    click.option("--kind", type=click.Choice(KINDS), metavar="KIND", help=f"One of {', '.join(KINDS)}."),
    click.option("--title", help="A name or a short heading."),
    click.option("--why", help="The reason behind it."),
    click.option("--impact", help="What follows from it."),
    click.option("--details", help="Long text: searchable, but left out of result lists."),
    options.listed("--tags", help="Topics."),
    options.listed("--files", help="The paths and symbols that it is about."),
    options.listed("--supersedes", metavar="ID,ID", help="Ids or refs that this replaces."),
    click.option("--ref", help="Your own key. Saving it again updates that memory."),
    click.option("--project-name", "project", metavar="NAME", help="Its project, if not the current one."),
    click.option("--session", help="Its session, if not the active one."),
    click.option("--source", help="Which tool wrote it."),
    click.option("--author", help="Who said it."),
    click.option("--thread", help="The conversation that it is part of."),
    click.option("--created-at", metavar="DATE", help="When it became true, in ISO 8601. Local time unless it says."),
    options.keyed("--metadata", help="A field of your own. Repeatable."),
    options.switch("pinned", help="Always show it to agents as they start."),
)


@click.command(cls=FreeText)
@click.argument("text", required=False)
@fields
@options.flag("--if-current", help="Refuse if another memory already supersedes one of --supersedes.")
@click.option("--idempotency-key", metavar="KEY", help="Running the command again with this key saves nothing more.")
@options.namespace
@options.output
def remember(text: str | None, output: str, **values: Any) -> None:
    """Save a memory. TEXT may also come from standard input.

    \b
      clew remember "herald sends the receipts" --ref mailer --tags email
      clew remember "Receipts go out as plain text" --kind decision --why "HTML mail was marked as spam"
    """
    request = _cleared(values) | {"text": options.text_or_stdin(text, "the text to remember")}
    show(output, options.store().call("remember", request), _saved)


@click.command()
@click.option("--text", help="The new text; - reads standard input.")
@fields
@click.option("--if-updated-at", metavar="TIME", help="Refuse if its updated_at is no longer this.")
@options.by_id
def edit(output: str, **values: Any) -> None:
    """Change some of a memory's fields. An empty value clears one.

    The earlier version stays in its history. When a fact has changed, rather than been miswritten,
    save the new one with `remember --supersedes`.

    \b
      clew edit mailer --tags email,billing --pinned
    """
    if values["text"] is not None:
        values["text"] = options.text_or_stdin(values["text"], "the new text")
    request = _cleared(values)
    if not request.keys() - {"id", "namespace", "if_updated_at"}:
        raise click.UsageError("Give at least one field to change, such as --text.")
    show(output, options.store().call("edit", request), lambda memory: [cards.summary(memory, start="Updated ")])


def _cleared(values: Json) -> Json:
    return {name: None if value == "" else value for name, value in options.given(values).items()}


def _saved(memory: Json) -> Iterator[str]:
    yield f"{OUTCOMES[memory['outcome']]} {cards.heading(memory, with_namespace=True)}"
    if memory["supersedes"]:
        yield f"It supersedes {', '.join(map(short, memory['supersedes']))}."
    if memory["similar"]:
        yield paint("About the same thing:", dim=True)
    for other in memory["similar"]:
        yield cards.summary(other, start="  ")
        pair = sorted((other, memory), key=lambda each: datetime.fromisoformat(each["created_at"]))
        if decision := {"replaces": "replace", "repeats": "same"}.get(other["verdict"]):
            id = "-".join(short(it["id"]) for it in pair)
            yield paint(f"  To keep only the later one: clew review {decision} {id}", dim=True)


def _change(name: str, done: str, output: str, fields: Json) -> None:
    body = options.store().call(name, options.given(fields))
    show(output, body, lambda memory: [cards.summary(memory, with_namespace="to" in fields, start=f"{done} ")])


@click.command()
@options.by_id
def archive(output: str, **fields: Any) -> None:
    """Take a memory out of search, without deleting it.

    \b
      clew archive mailer
    """
    _change("archive", "Archived", output, fields)


@click.command()
@options.by_id
def restore(output: str, **fields: Any) -> None:
    """Bring an archived memory back.

    \b
      clew restore mailer
    """
    _change("restore", "Restored", output, fields)


@click.command()
@click.option("--reason", help="What is wrong with it.")
@options.flag("--clear", help="Withdraw the dispute.")
@options.by_id
def dispute(output: str, **fields: Any) -> None:
    """Mark a memory as doubted. It is still found, with the mark.

    \b
      clew dispute mailer --reason "I think ledger sends them now"
      clew dispute mailer --clear
    """
    _change("dispute", "No longer disputed:" if fields["clear"] else "Disputed", output, fields)


@click.command()
@options.by_id
@click.argument("to", metavar="NS")
def share(output: str, **fields: Any) -> None:
    """Put a linked copy of a memory into another namespace.

    Edits, supersession and `forget` reach the copy.

    \b
      clew share mailer team
    """
    _change("share", "Shared as", output, fields)


@click.command()
@options.by_id
@click.argument("to", metavar="[NS]", required=False)
def unshare(output: str, **fields: Any) -> None:
    """Remove a memory's copy from one namespace, or from all.

    \b
      clew unshare mailer team
    """
    body = options.store().call("unshare", options.given(fields))
    show(output, body, lambda body: [f"Removed {counted(body['forgotten'], 'shared copy', 'shared copies')}."])


@click.command()
@click.argument("id", required=False)
@click.option("--document", metavar="PATH", help="Forget this ingested file and its chunks.")
@options.flag("--earlier", help="With --document: only what its passages said before they changed.")
@click.option("--project-name", metavar="NAME", help="The document's project, if not the current one.")
@click.option("--namespace", metavar="NS", help="Where to look. Alone, it forgets this whole namespace.")
@options.flag("--purge", help="Also wipe the text from the store's files. Alone, it wipes what was forgotten earlier.")
@click.option("-y", "--yes", is_flag=True, help="Forget a namespace without being asked.")
@options.output
def forget(id: str | None, document: str | None, project_name: str | None, yes: bool, output: str, **rest: Any) -> None:
    """Delete a memory, a document or a namespace for good.

    \b
      clew forget mailer --purge
      clew forget --document docs/mail.md
      clew forget --namespace scratch --yes
    """
    client, fields = options.store(), options.given(rest)
    if id is not None and document is not None:
        raise click.UsageError("Give an ID or --document, not both.")
    if (project_name is not None or "earlier" in fields) and document is None:
        raise click.UsageError("--project-name and --earlier go with --document.")
    if id is not None:
        body = client.call("forget", fields | {"id": id})
    elif document is not None:
        body = client.call("forget_document", fields | _document(client, document, project_name, fields))
    elif "namespace" in fields:
        if not yes and not sys.stdin.isatty():
            raise click.UsageError("Without an ID this forgets the whole namespace. Add --yes if you mean that.")
        if not yes:
            click.confirm(f"Forget everything in namespace {fields['namespace']!r}?", abort=True, err=True)
        body = client.call("forget_namespace", fields)
    elif fields.get("purge"):
        body = client.call("purge", {})
    else:
        raise click.UsageError("Say what to forget: an ID, --document PATH or --namespace NS.")
    unit = ("chunk", "chunks") if document is not None else ("memory", "memories")
    show(output, body, lambda body: _forgotten(body, unit))


def _document(client: Client, path: str, project: str | None, fields: Json) -> Json:
    """PATH is the file as `ingest` was given it, or else its name as `clew documents` lists it."""
    from clew.client.report import paged

    file = Path(os.path.realpath(path))
    root = current_project(file.parent).root
    own = client.project_names.of(file.parent)
    name = (file.relative_to(root) if root else file).as_posix()
    documents = paged(client.call, "documents", {"namespace": fields.get("namespace")})
    stored = [it for it in documents if project in (None, it["project"] or "")]
    as_file = [it for it in stored if it["path"] == name and (not root or project or it["project"] == own)]
    found = as_file or [it for it in stored if it["path"] == path]
    if len(found) > 1:
        raise click.ClickException(f"Several projects have a document {path!r}. Choose one with --project-name.")
    if not found:
        raise click.ClickException(f"No document {path!r} is stored here. `clew documents` lists them.")
    return {"path": found[0]["path"], "project": found[0]["project"]}


def _forgotten(body: Json, unit: tuple[str, str]) -> Iterator[str]:
    if body["purged"] and not body["forgotten"]:
        yield "Wiped what was forgotten from the store's files."
        return
    wiped = ", and wiped the text from the store's files" if body["purged"] else ""
    yield f"Forgot {counted(body['forgotten'], *unit)}{wiped}."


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
