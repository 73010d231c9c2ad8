"""Repeats, rival writers, marks on copies and dates in the future lose nothing."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from clew.model.errors import ClewError, Conflict
from clew.model.moments import to_micros
from clew.store.record.memories import MemoryTable
from tests.support.stores import NO_EMBEDDER, Store, token

FLAGS = [
    {"text": "flag on", "created_at": "2026-01-10"},
    {"text": "flag off", "created_at": "2026-02-10"},
    {"text": "flag on", "created_at": "2026-03-10"},
]


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path, **NO_EMBEDDER) as opened:
        yield opened


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 1, 0)])
def test_a_fact_that_changes_back_is_imported_again(store, order):
    rows = [FLAGS[place] for place in order]
    assert (store.restore(rows).created, store.restore(rows).unchanged) == (3, 3)
    assert store.texts() == ["flag on", "flag off", "flag on"]


def test_a_fact_that_changes_back_is_saved_again(store):
    assert [it.outcome for it in store("remember_many", items=FLAGS).items] == ["created"] * 3
    assert [it.outcome for it in store("remember_many", items=FLAGS).items] == ["unchanged"] * 3


def test_every_write_can_say_which_version_it_saw(store):
    old = store.remember("port is 3000", ref="port").updated_at
    store("edit", id="port", title="Ports")
    writes = [
        *((name, {"id": "port", "to": "team"}) for name in ("share", "unshare")),
        *((name, {"id": "port"}) for name in ("archive", "restore", "dispute")),
        ("remember", {"text": "port is 4000", "ref": "port"}),
        ("remember", {"text": "port is 5000", "supersedes": ["port"]}),
        ("forget", {"id": "port"}),
    ]
    for name, fields in writes:
        before = store.export()
        with pytest.raises(Conflict, match="has changed since you read it"):
            store(name, **fields, if_updated_at=old)
        assert store.export() == before
        store(name, **fields, if_updated_at=store("details", id="port").updated_at)
    with pytest.raises(Conflict, match="replaces no stored memory"):
        store.remember("port is 6000", ref="port", if_updated_at=old)


def test_a_share_and_its_end_stay_in_the_history_of_those_who_may_know(store):
    original, ana = store.remember("port is 3000", ref="port"), token(write=["default", "team"])
    store("share", id="port", to="team", by=ana)
    store("unshare", id="port", to="team")
    store("forget", id=store("share", id="port", to="board").id)
    logged = store("activity", operation="share").items + store("activity", operation="unshare").items
    assert [(it.results, it.subject) for it in logged] == [([original.id], original.text)] * 3

    lines = store.export()
    store.empty()
    store.restore(lines)
    history = store("history", id="port", by=ana)
    assert (history.shares, history.versions) == ([], [])
    assert [(it.change, it.namespace, it.by) for it in history.past_shares] == [
        ("shared", "team", "ana"),
        ("unshared", "team", "owner"),
    ]
    assert len(store("history", id="port").past_shares) == 4
    assert "board" not in str(store.export(by=ana))


def test_a_value_past_a_limit_is_refused_with_that_limit(store):
    for name, fields, limit in (
        ("remember", {"text": "x", "tags": ["t" * 1025]}, "tags.0: it may have at most 1024 characters"),
        ("dispute", {"id": "x", "reason": "r" * 4097}, "reason: it may have at most 4096 characters"),
        ("remember_many", {"items": [{"text": "x"}] * 1001}, "items: it may have at most 1000 items"),
        ("search", {"query": "x", "limit": 51}, "limit: it may be at most 50"),
        ("search", {"query": "x", "limit": 0}, "limit: it must be at least 1"),
        ("share", {"id": "x", "to": "a b"}, "to: a namespace's name has letters"),
    ):
        with pytest.raises(ClewError, match=limit):
            store(name, **fields)


def test_the_second_of_two_editors_is_refused(store, monkeypatch):
    seen = store.remember("port is 3000", ref="port").updated_at
    monkeypatch.setattr("clew.store.writer.now_micros", lambda: to_micros(seen))  # a clock that stands still
    store("edit", id="port", text="port is 4000", if_updated_at=seen)
    with pytest.raises(Conflict, match="has changed since you read it"):
        store("edit", id="port", text="port is 5000", if_updated_at=seen)
    assert store.texts() == ["port is 4000"]


def test_the_second_to_supersede_a_memory_is_told(store):
    store.remember("port is 3000", ref="port")
    first = store.remember("port is 4000", supersedes=["port"], if_current=True)
    assert store.remember("port is 4000", supersedes=["port"], if_current=True).outcome == "unchanged"
    with pytest.raises(Conflict, match=f"{first.id[:8]} already supersedes"):
        store.remember("port is 5000", supersedes=["port"], if_current=True)
    assert store.texts() == ["port is 4000"]

    notices = store.remember("port is 5000", supersedes=["port"]).notices
    assert any(f"also superseded by {first.id[:8]}" in notice for notice in notices)


@pytest.mark.parametrize("reason", [None, "it moved"])
def test_a_copy_keeps_its_own_marks_and_the_original_shows_its_dispute(store, reason):
    store.remember("port is 3000", ref="port")
    copy = store("share", id="port", to="team")
    store("dispute", id=copy.id, reason=reason)
    store("archive", id=copy.id)
    lines = store.export()
    store.empty()
    store.restore(lines)
    for operation, fields in (("dispute", {}), ("dispute", {"clear": True}), ("archive", {}), ("restore", {})):
        store(operation, id="port", **fields)

    kept = store("details", id=copy.id)
    assert (kept.disputed, kept.dispute_reason, kept.archived) == (True, reason, True)
    assert [(it.namespace, it.reason) for it in store("details", id="port").copy_disputes] == [("team", reason)]
    assert store("details", id="port", by=token(read=["default"])).copy_disputes == []
    assert (kept.original, store("details", id=copy.id, by=token(read=["team"])).original) == (lines[0]["id"], None)


def test_a_fact_holds_until_the_date_of_its_successor(store, monkeypatch):
    due = datetime.now(UTC) + timedelta(days=900)
    store.remember("Herald listens on port 3000", ref="port")
    copy = store("share", id="port", to="team")
    planned = store.remember("Herald listens on port 8080", supersedes=["port"], created_at=due)

    assert any("stays current until" in notice for notice in planned.notices)
    assert len(store.found("port")) == len(store("entity", id="Herald").memories) == 2
    assert store("details", id="port").superseded_by is store("details", id=copy.id).superseded_by is None
    assert store.found("port", as_of=due + timedelta(days=1)) == ["Herald listens on port 8080"]

    for module in ("engine.indexer", "store.writer", "index.catalog"):
        monkeypatch.setattr(f"clew.{module}.now_micros", lambda: to_micros(due))
    assert store.found("port") == ["Herald listens on port 8080"]
    assert store("details", id="port").superseded_by == planned.id


def test_a_shuffled_chain_takes_steps_in_proportion(store, monkeypatch):
    ids = [f"{number:032x}" for number in range(1, 401)]
    lines = [{"id": id, "text": f"step {at}", "supersedes": ids[at - 1 : at]} for at, id in enumerate(ids)]
    random.Random(0).shuffle(lines)
    steps, successors = [], MemoryTable.successors
    monkeypatch.setattr(MemoryTable, "successors", lambda table, id: steps.append(id) or successors(table, id))

    store.restore(lines)

    assert store.texts() == ["step 399"]
    assert len(steps) < 10 * len(ids)
    with pytest.raises(Conflict, match="cannot supersede itself"):
        store("edit", id=ids[0], supersedes=[ids[-1]])


def test_saves_and_searches_go_on_while_the_keywords_are_rebuilt(store):
    store.restore([{"text": f"note number{number}", "ref": f"n{number}"} for number in range(450)])
    rebuilding = store.workspace.database.rebuild_search_tables()
    assert next(rebuilding) == 200
    store.remember("saved meanwhile")
    store("edit", id="n0", text="edited meanwhile")
    store("forget", id="n1")
    assert store.found("number449") == ["note number449"]

    assert list(rebuilding) == [400, 450]
    assert sorted(store.found("meanwhile")) == ["edited meanwhile", "saved meanwhile"]
    assert (store.found("number0"), store.found("number1"), store.found("number2")) == ([], [], ["note number2"])


def test_others_search_by_meaning_while_a_token_purges(tmp_path, monkeypatch):
    with Store(tmp_path) as store:
        store.remember("herald sends the receipts")
        collection, during = store.workspace.vectors.collection, []
        clear = collection.clear

        def clear_and_search(*cursor):
            clear(*cursor)
            during.append(store("search", query="who mails proof of purchase?", mode="semantic"))

        monkeypatch.setattr(collection, "clear", clear_and_search)
        assert store("forget_namespace", namespace="ana", purge=True, by=token(write=["ana"])).purged

    assert during
    for found in during:
        assert found.results[0].similarity
        assert not [notice for notice in found.notices if "keyword" in notice]
