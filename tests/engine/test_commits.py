"""Stored commits: found by their hashes, and searchable before they have their vectors."""

import time

import pytest

from clew.model.errors import Conflict, NotFound
from tests.support.stores import Store

SAID = {"c0ffee12": "Round refunds down to the cent", "c0ffee13": "Retry bounced receipts", "12345678": "Drop Redis"}
COMMITS = [
    {"commit": start.ljust(40, "a"), "message": message, "author": "Ana", "created_at": "2026-03-14"}
    for start, message in SAID.items()
]


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("clew.index.vectors.index.QUIET_SECONDS", 600)
    with Store(tmp_path) as store:
        store("save_commits", project="shop", items=COMMITS, embed_later=True)
        yield store


def texts(store, query, **options):
    return [hit.text for hit in store("search", query=query, **options).results]


def test_a_hash_finds_its_commit(store):
    store.remember("We reverted c0ffee13 on Friday, since it broke the receipts")
    for mode in ("hybrid", "keyword", "semantic"):
        for query in ("c0ffee13", "why was C0FFEE13AA made?", COMMITS[1]["commit"]):
            first = store("search", query=query, mode=mode).results[0]
            assert (first.text, first.strength) == ("Retry bounced receipts", "strong")
    assert texts(store, "1234567")[0] == "Drop Redis"
    assert texts(store, "1234567", projects=["other"]) == []
    assert store("details", id="1234567").text == "Drop Redis"
    with pytest.raises(Conflict, match="Give more"):
        store("details", id="c0ffee1")
    with pytest.raises(NotFound):
        store("details", id="1234567", namespace="other")


def test_vectors_follow_and_a_note_does_not_wait_for_them(store):
    store.remember("The bakery opens at seven")
    found = store("search", query="when can I buy bread", mode="semantic")
    assert [hit.text for hit in found.results] == ["The bakery opens at seven"]
    assert any("still being made for 3" in notice for notice in found.notices)
    assert texts(store, "refunds")[0] == "Round refunds down to the cent"
    assert store("embed", project="other").done == 0
    assert store("embed", project="shop").model_dump() == {"done": 3, "waiting": 0, "notices": []}
    found = store("search", query="paying money back", mode="semantic")
    assert found.results[0].text == "Round refunds down to the cent"
    assert not any("still being made" in notice for notice in found.notices)


def test_the_next_start_makes_the_vectors_that_a_sync_left(store, monkeypatch):
    monkeypatch.setattr("clew.index.vectors.index.QUIET_SECONDS", 0)
    store.reopen()
    deadline = time.monotonic() + 60
    while store.workspace.vectors.lag() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert texts(store, "paying money back", mode="semantic")[0] == "Round refunds down to the cent"


def test_a_project_whose_name_starts_with_another_keeps_its_commits_to_itself(store):
    store("save_commits", project="shop:eu", items=COMMITS[:1], embed_later=True)
    store("save_repository", project="shop", host="laptop", root="/src/shop")
    assert len(store("commits", project="shop").items) == store("repositories").items[0].commits == 3

    assert store("forget_repository", project="shop").forgotten == 3
    assert [it.commit for it in store("commits", project="shop:eu").items] == [COMMITS[0]["commit"]]
