"""Putting memories aside, doubting, sharing and deleting them."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from clew.cli import cards, options
from clew.cli.terminal import counted, show
from clew.client.client import Client
from clew.client.project import current_project
from clew.client.transport import Json
from clew.model import limits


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
    if project_name is not None and document is None:
        raise click.UsageError("--project-name goes with --document.")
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
    file = Path(os.path.realpath(path))
    own, root = current_project(file.parent)
    name = (file.relative_to(root) if root else file).as_posix()
    stored = [it for it in _documents(client, fields.get("namespace")) if project in (None, it["project"] or "")]
    as_file = [it for it in stored if it["path"] == name and (not root or project or it["project"] == own)]
    found = as_file or [it for it in stored if it["path"] == path]
    if len(found) > 1:
        raise click.ClickException(f"Several projects have a document {path!r}. Choose one with --project-name.")
    if not found:
        raise click.ClickException(f"No document {path!r} is stored here. `clew documents` lists them.")
    return {"path": found[0]["path"], "project": found[0]["project"]}


def _documents(client: Client, namespace: str | None) -> Iterator[Json]:
    request: Json = {"namespace": namespace, "limit": limits.PAGE_ITEMS}
    while request.get("cursor", True):
        page = client.call("documents", request)
        yield from page["items"]
        request["cursor"] = page["next"]


def _forgotten(body: Json, unit: tuple[str, str]) -> Iterator[str]:
    if body["purged"] and not body["forgotten"]:
        yield "Wiped what was forgotten from the store's files."
        return
    wiped = ", and wiped the text from the store's files" if body["purged"] else ""
    yield f"Forgot {counted(body['forgotten'], *unit)}{wiped}."
