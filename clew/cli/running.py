"""Serving, stopping, checking, reindexing and backing up a store, and opening its dashboard."""

import os
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import click

from clew.agents.state import check_failures
from clew.cli import options
from clew.cli.terminal import counted, line, notice, paint, progress, show, table, wrapped
from clew.client.address import LOG_FILE, read_address
from clew.client.client import Client, connect
from clew.client.profile import find_home, load_profile
from clew.client.project import current_project
from clew.client.transport import Json
from clew.model.errors import ClewError, Unavailable

DEFAULT_PORT = 7439
COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
INDENT = " " * 19
START_SECONDS = 45


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks one.")
def serve(host: str, port: int) -> None:
    """Serve the store over HTTP, in the foreground.

    Local clients find this server and use it. It is never replaced and never idles out.

    \b
      clew serve --port 7439
    """
    from clew.api import daemon

    home = find_home()
    hint = "`clew token owner` prints the token."
    daemon.serve(home, host, port, lambda url: click.echo(f"Serving {home} at {url}. {hint}", err=True))


@click.command()
@options.output
def stop(output: str) -> None:
    """Stop the daemon, and return once it has exited.

    \b
      clew stop
    """
    from clew.client.lifecycle import stop_daemon

    client = options.store()
    body = _stop_server(client) if client.profile.url else {"stopped": stop_daemon(find_home())}
    show(output, body, lambda body: ["Stopped." if body["stopped"] else "No daemon was running."])


@click.command()
@options.output
def status(output: str) -> None:
    """Show what is stored, and where and how it is served.

    \b
      clew status
    """
    client = options.store()
    body = client.call("status", {})
    address = read_address(find_home())
    show(output, body, lambda body: _status(body, client.profile.url or (address.url if address else "")))


@click.command()
@options.output
def reindex(output: str) -> None:
    """Rebuild the indexes from the record. Search keeps working meanwhile.

    \b
      clew reindex
    """
    finished = threading.Event()
    with progress() as update:
        watcher = threading.Thread(target=_watch, args=(finished, update), daemon=True)
        watcher.start()
        try:
            body = options.store().call("reindex", {})
        finally:
            finished.set()
            watcher.join(2)
    indexed = counted(body["indexed"], "memory or chunk", "memories and chunks")
    show(output, body, lambda body: [f"Reindexed {indexed} in {body['took_ms'] / 1000:.1f} s."])


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@options.output
def backup(file: Path | None, output: str) -> None:
    """Copy the store to one file, while it runs.

    FILE may be a folder. `clew restore-backup` puts the file back.

    \b
      clew backup clew-backup.db
    """
    target = file or Path()
    if target.is_dir():
        target /= time.strftime("clew-%Y%m%d-%H%M%S.db")
    body = {"path": str(target), "bytes": options.store().backup(target)}
    show(output, body, lambda body: [f"Wrote {line(target)} ({body['bytes'] / 1e6:.1f} MB)."])


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--yes", is_flag=True, help="Do not ask.")
@options.output
def restore_backup(file: Path, yes: bool, output: str) -> None:
    """Put a backup in the place of the local store, and keep what it replaces.

    \b
      clew restore-backup clew-backup.db
    """
    from clew.client.lifecycle import held_alone
    from clew.model.settings import load_settings
    from clew.store import backups

    if options.store().profile.url:
        raise click.ClickException("The url setting names a server. Restore its store on its own machine.")
    if load_settings(find_home()).database.url:
        raise click.ClickException(
            "This store is in PostgreSQL, and a backup is an SQLite file. Run `clew config unset database.url`, "
            "restore it, then run `clew migrate --to` with an empty database."
        )
    home, held = find_home(), counted(backups.count_backup(file), "memory or chunk", "memories and chunks")
    if not yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise click.UsageError(f"This replaces the store in {home}. Add --yes to confirm.")
        click.confirm(f"Replace the store in {line(home)} with this backup of {held}?", abort=True, err=True)
    with held_alone(home):
        restored = backups.restore(home, file)
    lines = [f"Restored {held}. Tokens that this folder saw revoked stay revoked; check `clew token list`."]
    if restored.kept:
        lines.append(
            f"What it replaced is in {line(restored.kept)}. No purge reaches that folder, so delete it in time."
        )
    body = {"memories": restored.memories, "kept": restored.kept and str(restored.kept)}
    show(output, body, lambda _: lines)


def _stop_server(client: Client) -> Json:
    """Of another machine's server, all that can be seen is that it has stopped listening."""
    body, url = client.call("stop", {}), urlsplit(client.profile.url or "")
    with suppress(OSError):
        for _ in range(50):
            socket.create_connection((url.hostname, url.port or (443 if url.scheme == "https" else 80)), 10).close()
            time.sleep(0.1)
    return body


def _watch(finished: threading.Event, update: Callable[[str], None]) -> None:
    client = connect("cli", start=False, timeout=1)
    while not finished.wait(0.5):
        with suppress(ClewError):  # the reindex call reports any failure itself
            if (installation := client.call("status", {})["installation"]) and installation["reindexing"]:
                update(_reindexing(installation["reindexing"]))


def _reindexing(state: Json) -> str:
    return f"Reindexing {state['stage']}: {state['done']:,} of {state['total']:,}"


def _status(body: Json, url: str) -> Iterator[str]:
    fields = {"server": f"Clew {body['version']} at {url}, as {body['user']}"}
    if installation := body["installation"]:
        behind = [f"{index} {count:,} behind" for index, count in installation["lag"].items() if count]
        fields["store"] = (
            f"{installation['home']} ({installation['bytes'] / 1e6:.1f} MB), process {installation['pid']}"
        )
        fields["indexes"] = ", ".join(behind) or "up to date"
        if installation["reindexing"]:
            fields["indexes"] = _reindexing(installation["reindexing"])
    fields |= {job: model or "none" for job, model in body["models"].items()}
    fields["stored"] = f"{counted(body['memories'], 'memory', 'memories')}, {counted(body['documents'], 'document')}"
    yield from (f"{paint(name.ljust(11), dim=True)}{line(value)}" for name, value in fields.items())
    if body["namespaces"]:
        yield ""
        columns = ("namespace", "memories", "superseded", "archived", "documents", "chunks")
        yield from table(
            [name.upper() for name in columns], ([it[name] for name in columns] for it in body["namespaces"])
        )


@click.command()
@options.output
def doctor(output: str) -> None:
    """Check the store, daemon and models, and say how to fix them.

    It exits with 1 if it finds a problem.

    \b
      clew doctor
    """
    from clew.agents.setup import check_setups
    from clew.model.service import Diagnosis

    checks = list(_examine(find_home()))
    try:
        root = current_project(Path.cwd()).root
    except FileNotFoundError:  # the working directory is gone
        root = None
    checks += filter(None, [check_failures(find_home()), check_setups(root)])
    diagnosis = Diagnosis.model_validate({"ok": all(it["status"] != "problem" for it in checks), "checks": checks})
    show(output, diagnosis.model_dump(), _report)
    if not diagnosis.ok:
        raise click.exceptions.Exit(1)


def _examine(home: Path) -> Iterator[Json]:
    from clew.client.sync import syncing
    from clew.model.settings import load_settings
    from clew.store.folder_checks import check_folder, failed

    try:
        load_settings(home)
        url = load_profile(home).url
    except ClewError as error:
        yield failed("settings", str(error), "Correct config.toml.").model_dump()
        yield from (check.model_dump() for check in check_folder(home))
        return
    yield {"name": "settings", "status": "ok", "detail": "They are valid."}
    name = "server" if url else "daemon"
    try:
        died = None if url else _died(home)
        client = connect("cli", start_timeout=START_SECONDS, on_notice=notice)
        checks = client.call("doctor", {})["checks"]
    except ClewError as error:
        yield failed(name, str(error), "Run `clew serve` to see it start.").model_dump()
        yield from () if url else (check.model_dump() for check in check_folder(home))
        return
    yield died or {"name": name, "status": "ok", "detail": f"{url or 'It'} answers."}
    yield from checks
    yield from syncing.checks(client)


def _died(home: Path) -> Json | None:
    """A daemon that stops takes its address with it, so one that is left behind means a crash or a kill."""
    from clew.client.lifecycle import is_owned

    address = read_address(home)
    if address is None or not address.url or is_owned(home):
        return None
    return {
        "name": "daemon",
        "status": "warning",
        "detail": f"The last daemon (process {address.pid}) died without shutting down. A new one has been started.",
        "fix": f"Nothing that it acknowledged is lost. If this recurs, look at {home / LOG_FILE} and at free memory.",
    }


def _report(body: Json) -> Iterator[str]:
    for check in body["checks"]:
        status = paint(check["status"].ljust(8), COLOURS[check["status"]])
        yield f"{status} {line(check['name']):<9} {wrapped(check['detail'], INDENT).lstrip()}"
        if check["fix"]:
            yield f"{INDENT}{paint('Fix:', bold=True)} {wrapped(check['fix'], INDENT + ' ' * 5).lstrip()}"


@click.command()
@click.option("--open/--no-open", "opening", default=True, help="Open a browser, or only print the link.")
@options.output
def ui(opening: bool, output: str) -> None:
    """Open the dashboard, signed in by a one-time link.

    \b
      clew ui
    """
    client = options.store()
    link = client.call("sign_in_link", {"namespace": client.profile.namespace})
    body = {"url": (client.profile.url or _local_url()).rstrip("/") + link["path"], "expires_in": link["expires_in"]}
    show(output, body, lambda body: [line(body["url"])])
    opened = opening and _has_display() and webbrowser.open(body["url"])
    if output == "text":
        step = "Opened in your browser." if opened else "Open this link in a browser."
        click.echo(f"{step} It signs you in once, within {body['expires_in'] // 60} minutes.", err=True)


def _local_url() -> str:
    address = read_address(find_home())
    if address is None:
        raise Unavailable("The daemon stopped a moment ago. Run `clew ui` again.")
    return address.url


def _has_display() -> bool:
    """Without one, `webbrowser` would start a text browser, which cannot run the dashboard."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
