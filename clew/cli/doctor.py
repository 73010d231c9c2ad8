"""`clew doctor`: the daemon's own checks, after those that only a client can make."""

from collections.abc import Iterator
from pathlib import Path

import click

from clew.agents.state import check_failures
from clew.cli import options
from clew.cli.terminal import line, notice, paint, show, wrapped
from clew.client.address import LOG_FILE, read_address
from clew.client.client import connect
from clew.client.profile import find_home, load_profile
from clew.client.transport import Json
from clew.model.errors import ClewError

COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
INDENT = " " * 19
START_SECONDS = 45


@click.command()
@options.output
def doctor(output: str) -> None:
    """Check the store, daemon and models, and say how to fix them.

    It exits with 1 if it finds a problem.

    \b
      clew doctor
    """
    from clew.model.service import Diagnosis

    checks = list(_examine(find_home()))
    if hooks := check_failures(find_home()):
        checks.append(hooks)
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
