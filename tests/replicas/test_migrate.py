import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from clew.cli.main import clew
from clew.model.settings import load_settings
from clew.store.database import SqliteDatabase
from clew.store.postgres import moving, schema
from clew.store.record import migrations
from tests.support.example_store import FORMATS
from tests.support.postgres import query
from tests.support.stores import NO_EMBEDDER, Store


def run(home, *arguments, exits=0):
    result = CliRunner().invoke(clew, list(map(str, arguments)), env={"CLEW_HOME": str(home)}, catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return " ".join(result.output.split())


def unpacked(number, home):
    home.mkdir()
    (home / "record.db").write_bytes(gzip.decompress((FORMATS / f"{number}.db.gz").read_bytes()))
    return home


def holds_all_of(number, store):
    lines = [json.loads(line) for line in (FORMATS / f"{number}.jsonl").read_text().splitlines()]
    found = [{name: new.get(name) for name in old} for old, new in zip(lines, store.export(), strict=True)]
    return found == lines and [token.name for token in store("tokens").items] == ["ana"]


@pytest.mark.parametrize("number", range(1, len(migrations.STEPS) + 1))
def test_a_store_of_every_format_moves_to_postgres_and_back(number, url, tmp_path):
    home = unpacked(number, tmp_path / "home")
    assert "verified" in run(home, "migrate", "--to", url)
    [(vectors,)] = query(url, "SELECT count(*) + (SELECT count(*) FROM clew.unembedded) FROM clew.embeddings")
    with Store(home) as store:
        assert store.workspace.follower
        assert store("embed").waiting == 0
        assert holds_all_of(number, store)
        assert "herald" in store.found("who mails buyers their proof of purchase?", "semantic")[0]
        assert query(url, "SELECT count(*) FROM clew.embeddings") == [(vectors,)]
        assert "sqlite" in [check.name for check in store("doctor").checks if check.status == "warning"]
        store.remember("Saved on PostgreSQL", ref="new")
        before = store.export()

    assert "replaced-" in run(home, "migrate", "--to", "sqlite")
    with Store(home) as store:
        assert (store.workspace.follower, store.export()) == (None, before)
        assert store.found("PostgreSQL") == ["Saved on PostgreSQL"]
        assert store("activity", operation="remember").items
        assert store.remember("Saved on SQLite again").outcome == "created"
        store.assert_graph_agrees()


@pytest.mark.parametrize("number", schema.STEPS)
def test_a_database_of_every_format_opens_whole(number, url, replica):
    query(url, gzip.decompress((FORMATS / f"{number}.postgres.gz").read_bytes()).decode())
    assert holds_all_of(number, replica("a"))


def test_a_corrected_word_stays_with_its_definition_in_both_databases(url, replica, tmp_path):
    earlier = """UPDATE {0}memories SET code = 'source', metadata = '{{"symbols": ["herald", "guess", "by_hand"]}}'
        WHERE row = (SELECT min(row) FROM {0}memories WHERE type = 'chunk' AND position = 0 AND namespace = 'default');
        INSERT INTO {0}corrections (id, namespace, action, name, created_at)
        VALUES ('a', 'default', 'ignore', 'guess', 1), ('b', 'default', 'ignore', 'by_hand', 1)"""
    query(url, gzip.decompress((FORMATS / "2.postgres.gz").read_bytes()).decode())
    query(url, earlier.format("clew."))
    with closing(sqlite3.connect(unpacked(2, tmp_path / "home") / "record.db")) as db:
        db.executescript(earlier.format(""))
    with Store(tmp_path / "home", **NO_EMBEDDER) as own:
        for store in (own, replica("a")):
            path = next(line["document"] for line in store.export() if "symbols" in line.get("metadata", ()))
            merges = {(it.name, it.other) for it in store("corrections").items if it.action == "merge"}
            assert merges == {("herald", f"{path}:herald"), (f"{path}:guess", "guess")}


def test_every_table_and_column_of_the_record_is_moved(replica, url, tmp_path):
    """This fails when a format has been added to one of the two databases alone."""
    replica("a")
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(";".join(migrations.STEPS))
        listing = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        columns = {pair for pair in db.execute(listing) if pair[0] != "sqlite_sequence"}
    assert len(migrations.STEPS) == schema.FORMAT
    assert columns <= set(query(url, "SELECT table_name, column_name FROM information_schema.columns"))
    assert {table for table, _ in columns} == {*moving.TABLES, "meta", "changes"}


def test_a_database_in_use_is_refused_and_nothing_changes(replica, url, tmp_path):
    theirs, home = replica("a"), unpacked(2, tmp_path / "home")
    theirs.remember("Theirs")
    assert "holds a store already" in run(home, "migrate", "--to", url, exits=1)
    assert (theirs.texts(all_namespaces=True), load_settings(home).database.url) == (["Theirs"], None)


def test_a_copy_that_differs_is_undone(url, tmp_path, monkeypatch):
    home = unpacked(2, tmp_path / "home")
    monkeypatch.setattr(moving, "_without_nul", lambda table, rows: list(rows)[table == "versions" :])
    assert "versions differs" in run(home, "migrate", "--to", url, exits=1)
    assert query(url, "SELECT 1 FROM pg_namespace WHERE nspname = 'clew'") == []
    with closing(SqliteDatabase(home)) as database, database.reading() as db:
        assert db.memories.rows()


def test_a_copy_can_be_taken_while_replicas_run_but_a_move_cannot(replica, url, tmp_path):
    running, home = replica("a"), tmp_path / "home"
    running.remember("Marek owns ledger")
    run(home, "config", "set", "database.url", url)
    assert str(running.home) in run(home, "migrate", "--to", "sqlite", exits=1)

    run(home, "migrate", "--to", f"sqlite://{tmp_path}/copy")
    (tmp_path / "backup.db").write_bytes(b"".join(running("backup")))
    assert "unset database.url" in run(home, "restore-backup", "--yes", tmp_path / "backup.db", exits=1)
    run(tmp_path / "restored", "restore-backup", "--yes", tmp_path / "backup.db")
    for name in ("copy", "restored"):
        with Store(tmp_path / name, **NO_EMBEDDER) as store:
            assert (store.export(), store.found("ledger")) == (running.export(), ["Marek owns ledger"])


@pytest.mark.parametrize(
    ("target", "said"), [("sqlite", "SQLite already"), ("mysql://db", "--to takes"), (None, "no store in")]
)
def test_a_move_that_makes_no_sense_is_explained(target, said, url, tmp_path):
    assert said in run(tmp_path, "migrate", "--to", target or url, exits=2 if "--to" in said else 1)


def test_every_replicas_purge_names_the_file_that_a_move_left_until_it_is_deleted(replica, url, tmp_path):
    home = unpacked(2, tmp_path / "home")
    run(home, "migrate", "--to", url)
    other = replica("other")
    for store in (other, replica("home"), other):
        purge = store("purge")
        assert (purge.purged, str(home / "record.db") in purge.notices[-1]) == (False, True)

    (home / "record.db").unlink()
    assert other("purge").purged


def test_a_folder_that_was_emptied_is_no_longer_named(replica, url, tmp_path):
    home = unpacked(2, tmp_path / "home")
    run(home, "migrate", "--to", url)
    replica("home").close()
    shutil.rmtree(home)
    assert replica("home")("purge").purged


def test_a_purge_names_the_database_that_a_move_left(replica, url):
    store = replica("a")
    store.remember("Marek owns ledger")
    store.close()
    run(store.home, "config", "set", "database.url", url)
    run(store.home, "migrate", "--to", "sqlite")
    with Store(store.home, **NO_EMBEDDER) as moved:
        purge, [note] = moved("purge"), (store.home / "elsewhere").iterdir()
        assert not purge.purged
        assert all(part in purge.notices[-1] for part in (url.rpartition("/")[2], str(note)))
        note.unlink()
        assert moved("purge").purged


def test_a_token_that_another_replica_revoked_stays_so_through_a_restore_and_a_move(replica, url, postgres_server):
    one, other = replica("a"), replica("b")
    for name in ("ana", "bo"):
        one("create_token", name=name, read=["default"])
    (backup := one.home.with_name("backup.db")).write_bytes(b"".join(one("backup")))
    other("revoke_token", name="ana")
    one("status")
    one.close()

    run(one.home, "restore-backup", "--yes", backup)
    with postgres_server.database() as empty:
        run(one.home, "migrate", "--to", empty)
        assert query(empty, "SELECT name FROM clew.tokens") == [("bo",)]


@pytest.mark.parametrize("stopped", [False, True])
def test_a_token_stays_revoked_when_postgres_goes_back(replica, url, stopped):
    store = replica("a")
    store("create_token", name="ana", read=["default"])
    query(url, "CREATE TABLE clew.before AS SELECT * FROM clew.tokens")
    store("revoke_token", name="ana")
    store("status")
    if stopped:
        store.close()
    query(
        url,
        """INSERT INTO clew.tokens SELECT * FROM clew.before; DELETE FROM clew.meta WHERE key = 'revoked';
        DELETE FROM clew.changes WHERE topic = 'revoked'""",
    )
    if stopped:
        store.open(**store.settings)
    assert store("tokens").items == []
