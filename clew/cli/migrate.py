"""`clew migrate`: moving the record between SQLite and PostgreSQL."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from clew.cli import options
from clew.cli.terminal import counted, line, show
from clew.client.profile import find_home
from clew.client.transport import Json

SQLITE = "sqlite"
VARIABLE = "CLEW_DATABASE__URL"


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
