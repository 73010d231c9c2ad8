"""A store and an export of every format open whole in this version. docs/architecture.md says how to add a format."""

import gzip
import json
from contextlib import closing

import pytest

from clew.model.errors import Conflict
from clew.store.database import SqliteDatabase
from clew.store.record import migrations
from tests.support.example_store import FORGOTTEN, FORMATS, KEYED, issue
from tests.support.stores import NO_EMBEDDER, Store, sql_of

MAILER = "herald sends the receipts through Postmark"
pytestmark = pytest.mark.parametrize("number", range(1, len(migrations.STEPS) + 1))


def unpack(number, home):
    home.mkdir()
    (home / "record.db").write_bytes(gzip.decompress((FORMATS / f"{number}.db.gz").read_bytes()))
    return home


def exported(number):
    return [json.loads(line) for line in (FORMATS / f"{number}.jsonl").read_text().splitlines()]


def assert_holds(store, lines):
    """A later version may export more fields, but none less."""
    assert [{name: new.get(name) for name in old} for old, new in zip(lines, store.export(), strict=True)] == lines
    assert store.found("port", as_of="2026-02-01", namespaces=["team"])[0] == "The API listens on port 3000"
    assert store("entity", id="postie").name == "herald"
    store("edit", id="mailer", text="herald sends the invoices")
    assert store.found("invoices", namespaces=["team"]) == ["herald sends the invoices"]
    store.assert_graph_agrees()
    if any(line.get("record") == "release" for line in lines):
        assert_remembers_its_syncs(store)


def assert_remembers_its_syncs(store):
    """What format 3 added, by what it does."""
    store.restore([issue("open", "2026-02-01T09:00Z")])
    assert store("details", id="SHOP-7").metadata["status"] == "closed"
    assert store.texts(sources=["git"], since="v0.9", until="stable") == ["Cap the retries"]
    assert [it.name for it in store("impact", name=["connect"]).callers] == ["Mailer.send"]
    assert store("forgotten_documents", paths=["docs/old.md"], project="shop").items
    [confirmed] = [it["id"] for it in exported(3) if it.get("trails")]
    assert store("details", id=confirmed).drift == []
    assert [it.change for it in store("undo_confirmation", id=confirmed).drift] == ["removed"]


def schema(home):
    with closing(SqliteDatabase(home)) as database, database.reading() as db:
        return dict(sql_of(db).all("SELECT name, sql FROM sqlite_master"))


def test_a_store_opens_whole(number, tmp_path):
    with Store(unpack(number, tmp_path / "home")) as store:
        assert MAILER in store.found("who mails buyers their proof of purchase?", "semantic")[:2]
        assert [token.name for token in store("tokens").items] == ["ana"]
        assert_holds(store, exported(number))
        if number >= 3:  # an idempotency key holds only in the store that it was sent to, so no export has any
            with pytest.raises(Conflict, match="other fields"):
                store("remember", **KEYED | {"text": "The sandbox never resets"})
            with pytest.raises(Conflict, match="forgotten"):
                store("remember", **FORGOTTEN)
            assert store("embed").waiting == 0
            assert "Sign the webhooks" in store.found("signing webhooks", "semantic")


def test_an_export_is_imported_whole(number, tmp_path):
    with Store(tmp_path, **NO_EMBEDDER) as store:
        store.restore(exported(number))
        assert_holds(store, exported(number))


def test_an_upgraded_store_has_the_tables_of_a_new_one(number, tmp_path):
    """This fails when a released step has been edited instead of a new one added."""
    assert schema(tmp_path).items() <= schema(unpack(number, tmp_path / "old")).items()
