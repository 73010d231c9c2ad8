"""Administering a store: its settings, who may use it and who has, and the database that holds it.

The local config.toml is edited directly, since a wrong setting stops the daemon.
"""

import json
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click

from clew.cli import options
from clew.cli.terminal import counted, line, notice, short, show, show_page, table, when
from clew.client.address import read_address, stored_token
from clew.client.profile import CLIENT_SETTINGS, find_home, load_profile
from clew.client.transport import Json
from clew.model.config_toml import CONFIG_FILE

SQLITE = "sqlite"
VARIABLE = "CLEW_DATABASE__URL"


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
    change_setting(name, options.text_or_stdin(value, "the value"), output)


@config.command()
@click.argument("name")
@options.output
def unset(name: str, output: str) -> None:
    """Return a setting to its default.

    \b
      clew config unset search.graph
    """
    change_setting(name, None, output)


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


def change_setting(name: str, value: str | None, output: str) -> None:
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


@click.group()
def token() -> None:
    """Give others access to namespaces, and take it back.

    \b
      clew token list
    """


def _expiry(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    if span := re.fullmatch(r"(\d{1,4})([hd])", value):
        return (datetime.now(UTC) + timedelta(hours=int(span[1]) * (24 if span[2] == "d" else 1))).isoformat()
    try:
        return datetime.fromisoformat(value).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise click.BadParameter("write hours or days, such as 12h or 90d, or a date in ISO 8601.") from None


@token.command()
@click.argument("name")
@options.listed("--read", metavar="NS,NS", help="Namespaces that it may read; * is all.")
@options.listed("--write", metavar="NS,NS", help="Namespaces that it may read and write; * is all.")
@click.option("--expires", "expires_at", callback=_expiry, metavar="WHEN", help="12h, 90d or a date. Default: never.")
@options.output
def create(output: str, **fields: Any) -> None:
    """Make a token and print it, this once.

    \b
      clew token create ana --read team --write ana
    """
    if not fields["read"] and not fields["write"]:
        raise click.UsageError("Give --read or --write a namespace, or the token could do nothing.")
    show(output, options.store().call("create_token", options.given(fields)), lambda body: [line(body["token"])])


@token.command()
@options.output
def owner(output: str) -> None:
    """Print the owner's token for the local store.

    \b
      clew token owner
    """
    from clew.client.lifecycle import is_owned, none_starting
    from clew.model.settings import load_settings

    home = find_home()
    if load_profile(home).url:
        raise click.ClickException("The url setting names a server, and only its own machine has its owner's token.")
    with none_starting(home):  # or a starting daemon might make another token at the same time
        address, chosen = read_address(home), load_settings(home).server.owner_token
        if address and address.token and is_owned(home):
            secret = address.token
        else:
            secret = chosen.get_secret_value().strip() if chosen else stored_token(home)
    show(output, {"token": secret}, lambda body: [secret])


@token.command("list")
@options.output
def list_(output: str) -> None:
    """List the tokens and what each may do.

    \b
      clew token list
    """
    show_page(output, options.store().call("tokens", {}), _tokens, "No tokens. Make one with `clew token create`.")


@token.command()
@click.argument("name")
@options.output
def revoke(name: str, output: str) -> None:
    """Withdraw a token at once.

    \b
      clew token revoke ana
    """
    show(output, options.store().call("revoke_token", {"name": name}), lambda body: [f"Revoked {line(body['name'])}."])


@click.command()
@click.option("--client", help="Only cli, http, mcp, hook, web or python.")
@click.option("--user", help="Only this token's name, or owner.")
@click.option("--operation", help="Only this operation, such as search.")
@click.option("--namespace", metavar="NS", help="Only what touched this namespace.")
@options.dated("--since", help="Only from this time on; UTC unless it says otherwise.")
@options.paging
@options.output
def activity(output: str, **fields: Any) -> None:
    """Show recent reads and writes, by user and client.

    \b
      clew activity --client hook --limit 20
    """
    show_page(output, options.store().call("activity", options.given(fields)), _activity, "No activity to show.")


def _tokens(items: list[Json]) -> Iterator[str]:
    rows = (
        (
            it["name"],
            *(",".join(it[grant]) for grant in ("read", "write")),
            *(when(it[time]) if it[time] else "never" for time in ("created_at", "expires_at")),
        )
        for it in items
    )
    return table(("NAME", "READ", "WRITE", "MADE", "EXPIRES"), rows)


def _about(item: Json) -> str:
    one = short(item["results"][0]) if len(item["results"]) == 1 else None
    return " ".join(filter(None, (one, item["change"] and f"{item['change']}:", item["subject"])))


def _activity(items: list[Json]) -> Iterator[str]:
    rows = (
        (
            when(item["at"], "%m-%d %H:%M:%S"),
            *(item[name] for name in ("user", "client", "operation")),
            ",".join(item["namespaces"]),
            f"{item['took_ms']:.0f}",
            item["error"] or item["strength"],
            line(item["query"] or _about(item), 60),
        )
        for item in items
    )
    return table(("TIME", "USER", "CLIENT", "OPERATION", "NAMESPACES", "MS", "OUTCOME", "QUERY OR MEMORY"), rows)


@click.command()
@click.option("--to", "target", required=True, metavar="URL", help="A PostgreSQL address, or sqlite. - reads stdin.")
@options.output
def migrate(target: str, output: str) -> None:
    """Copy the record to PostgreSQL or back, verify it, and use the copy.

    The source stays as it is. With sqlite:///FOLDER, the copy becomes another store, and this one does not change.

    \b
      clew migrate --to postgresql://clew@db.example.com/clew
      clew migrate --to sqlite
    """
    from clew.model.settings import load_settings

    if options.store().profile.url:
        raise click.ClickException("The url setting names a server. Migrate its store on its own machine.")
    home, target = find_home(), options.text_or_stdin(target, "the address").strip()
    secret = load_settings(home).database.url
    present = secret.get_secret_value() if secret else None
    if target.startswith(("postgresql://", "postgres://")):
        body = _to_postgres(home, target, present)
    elif target.partition(":")[0] != SQLITE:
        raise click.UsageError("--to takes postgresql://USER@HOST/DATABASE, sqlite, or sqlite:///FOLDER.")
    elif present is None:
        raise click.ClickException("This store is in SQLite already. For a copy of it, use `clew backup`.")
    else:
        body = _to_sqlite(home, target.removeprefix(SQLITE).removeprefix(":").removeprefix("//"), present)
    show(output, body, _report)


def _to_postgres(home: Path, url: str, present: str | None) -> Json:
    from clew.client.lifecycle import held_alone
    from clew.model.settings import load_settings
    from clew.store import config_file
    from clew.store.postgres import migrating
    from clew.store.sqlite_file import RECORD_FILE

    load_settings(home, {"database": {"url": url}})  # so that a copy is never made that the setting then refuses
    if present not in (None, url):
        raise click.ClickException(
            "This store is in PostgreSQL already. Move it to another database with pg_dump, "
            "or run `clew migrate --to sqlite` first."
        )
    with held_alone(home):
        # An address that a variable gives stays out of the file.
        changes = {} if present else {"database.url": url}
        counts = migrating.to_postgres(home, url, lambda: config_file.change(home, changes))
    notes = [
        "`database.url` now names the database, and this folder is its first replica.",
        f"{home / RECORD_FILE} is no longer used. No purge reaches it, so delete it once you are sure.",
    ]
    return {"to": "postgresql", "rows": counts, "notes": notes}


def _to_sqlite(home: Path, place: str, url: str) -> Json:
    from clew.client.lifecycle import held_alone
    from clew.store import config_file
    from clew.store.postgres import migrating
    from clew.store.sqlite_file import RECORD_FILE

    path = Path(place or home).expanduser().resolve()
    path = path if path.suffix == ".db" and not path.is_dir() else path / RECORD_FILE
    if path != (home / RECORD_FILE).resolve():
        notes = [f"The copy is {path}. This folder still uses PostgreSQL."]
        return {"to": SQLITE, "rows": migrating.to_other_file(path, url), "notes": notes}
    with held_alone(home):
        counts, kept = migrating.to_sqlite(home, url, lambda: config_file.change(home, {"database.url": None}))
    notes = ["The database is no longer used. No purge reaches it, so drop it once you are sure."]
    notes += [f"The file that was here before is in {kept}."] if kept else []
    notes += [f"Unset {VARIABLE}, or Clew goes on using the database."] if os.environ.get(VARIABLE) else []
    return {"to": SQLITE, "rows": counts, "notes": notes}


def _report(body: Json) -> Iterator[str]:
    rows, place = body["rows"], "SQLite" if body["to"] == SQLITE else "PostgreSQL"
    memories = counted(rows["memories"], "memory or chunk", "memories and chunks")
    yield f"Copied {memories} to {place}, and verified all {sum(rows.values()):,} rows."
    yield from map(line, body["notes"])
