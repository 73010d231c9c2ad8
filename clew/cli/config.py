"""Showing and changing settings. The local file is edited directly, since a wrong setting stops the daemon."""

import json
import os
from collections.abc import Iterator

import click

from clew.cli import options
from clew.cli.terminal import line, notice, show
from clew.client.address import read_address
from clew.client.profile import CLIENT_SETTINGS, find_home, load_profile
from clew.client.transport import Json
from clew.model.config_toml import CONFIG_FILE


@click.group(invoke_without_command=True)
@options.output
@click.pass_context
def config(context: click.Context, output: str) -> None:
    """Show or change the settings. Secrets are masked.

    With `url` set, these commands act on that server's settings, except for this client's own: url, token,
    namespace, session, search and hooks.

    \b
      clew config
    """
    if context.invoked_subcommand is None:
        show(output, _settings(None), _listing)
    else:
        context.default_map = {context.invoked_subcommand: {"output": output}}


@config.command()
@click.argument("name")
@options.output
def get(name: str, output: str) -> None:
    """Print one setting's value.

    \b
      clew config get search.limit
    """
    from clew.store.config_file import find_setting

    find_setting(name)
    value = _settings(name)["settings"].get(name)
    show(output, {"settings": {name: value}}, lambda body: [_shown(value)])


@config.command("set")
@click.argument("name")
@click.argument("value")
@options.output
def set_(name: str, value: str, output: str) -> None:
    """Change a setting. Write a list as JSON; a VALUE of - reads standard input.

    \b
      clew config set search.graph true
      clew config set redact.patterns '["ACME-[0-9]{6}"]'
    """
    _change(name, options.text_or_stdin(value, "the value"), output)


@config.command()
@click.argument("name")
@options.output
def unset(name: str, output: str) -> None:
    """Return a setting to its default.

    \b
      clew config unset search.graph
    """
    _change(name, None, output)


@config.command()
@options.output
def path(output: str) -> None:
    """Print where the local config.toml is.

    \b
      clew config path
    """
    show(output, {"path": str(find_home() / CONFIG_FILE)}, lambda body: [line(body["path"])])


def _is_clients(name: str | None) -> bool:
    return name is not None and name.partition(".")[0] in CLIENT_SETTINGS


def _is_local(name: str | None) -> bool:
    return _is_clients(name) or not load_profile(find_home()).url


def _settings(name: str | None) -> Json:
    if not _is_local(name):
        return options.store().call("config", {})
    from clew.model.settings import load_settings
    from clew.store.config_file import masked

    return {"settings": masked(load_settings(find_home())), "notices": []}


def _change(name: str, value: str | None, output: str) -> None:
    if _is_local(name):
        from clew.store.config_file import change

        change(find_home(), {name: value})
        _warn_if_not_in_effect(name)
        body = _settings(name)
    else:
        body = options.store().call("set_config", {"settings": {name: value}})
    show(output, body, lambda body: [f"{line(name)} = {_shown(body['settings'].get(name))}".rstrip()])


def _warn_if_not_in_effect(name: str) -> None:
    from clew.client.lifecycle import is_owned

    variable, address = "CLEW_" + name.upper().replace(".", "__"), read_address(find_home())
    if os.environ.get(variable):
        notice(f"Saved, but {variable} is set, and it overrides the file.")
    elif not _is_clients(name) and address and address.mode != "daemon" and is_owned(find_home()):
        notice(f"Saved. It takes effect when process {address.pid}, which has the store open, is restarted.")


def _shown(value: object) -> str:
    return "" if value is None else line(value if isinstance(value, str) else json.dumps(value))


def _listing(body: Json) -> Iterator[str]:
    return (f"{line(name)} = {_shown(value)}".rstrip() for name, value in body["settings"].items())
