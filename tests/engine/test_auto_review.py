"""The language model decides pairs in the background, and only with a clear reply."""

import threading

import pytest

from clew.engine.auto_review import job_key
from clew.model.errors import InvalidInput
from tests.support.llm_server import LlmServer, fails, says
from tests.support.notes import in_months, timeout
from tests.support.processes import wait_for
from tests.support.stores import NO_EMBEDDER, Store

REPLACE = says({"why": "It gives a new timeout.", "decision": "replace"})


@pytest.fixture(scope="module")
def server():
    with LlmServer() as server:
        yield server


@pytest.fixture(scope="module")
def _store_with_model(server, tmp_path_factory):
    with Store(tmp_path_factory.mktemp("auto"), **NO_EMBEDDER, llm=server.llm()) as store:
        yield store


@pytest.fixture
def asking(_store_with_model):
    in_months(_store_with_model, timeout(10), timeout(20))
    yield _store_with_model
    _store_with_model.empty()


def finished(store, id):
    wait_for(lambda: store("review", id=id).model != "waiting")
    return store("review", id=id)


def held_until(release, step):
    return lambda handler: release.wait(60) and step(handler)


def test_it_needs_a_model(store):
    with pytest.raises(InvalidInput, match=r"llm\.model"):
        store("auto_review")


def test_its_decision_is_recorded_and_an_undo_stands(server, asking):
    server.play(REPLACE)
    [id] = asking("auto_review").reviews
    decided = finished(asking, id).decided
    assert (decided.by, decided.why, asking.texts()) == (
        "model openai/scripted",
        "It gives a new timeout.",
        [timeout(20)],
    )
    assert all(
        text in server.requests[0]["messages"][1]["content"] for text in (timeout(10), timeout(20), "2026-02-01")
    )
    asking("undo_decision", id=id)
    assert asking("auto_review").reviews == []


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ({"why": "Hard to say.", "decision": "unsure"}, "unsure"),
        ("Replace it.", "malformed"),
        ({"why": "Old.", "decision": "delete"}, "malformed"),
        ({"decision": "replace"}, "malformed"),
        ('{"why": "Old.", "decision": "replace"', "malformed"),
        ('{"why": "a", "decision": "replace"} or {"why": "b", "decision": "both"}', "malformed"),
    ],
)
def test_a_malformed_or_unsure_reply_decides_nothing(server, asking, reply, outcome):
    server.play(says(reply))
    [id] = asking("auto_review").reviews
    assert (finished(asking, id).model, len(asking.texts()), asking("reviews").total) == (outcome, 2, 1)


def test_an_unsure_reply_keeps_its_reason_for_as_long_as_both_notes(server, asking):
    server.play(says({"why": "Check: is 20 only for staging?", "decision": "unsure"}))
    [id] = asking("auto_review").reviews
    pair = finished(asking, id)
    assert (pair.model, pair.model_why) == ("unsure", "Check: is 20 only for staging?")
    assert "main claim" in server.requests[0]["messages"][0]["content"]

    def kept():
        with asking.workspace.database.reading() as db:
            return db.jobs.by_keys("review", [key])

    with asking.workspace.database.reading() as db:
        key = job_key(db.memories.by_id(pair.earlier.id), db.memories.by_id(pair.later.id))
    assert kept()
    asking("forget", id=pair.later.id)
    assert not kept()


@pytest.mark.parametrize("decision", ["replace", "both"])
def test_it_reads_a_note_with_a_near_one_that_is_no_pair(server, asking, decision):
    asking.empty()
    old, new = in_months(asking, "Voice chat is provided by Vivox.", "In-game voice runs on our own Opus relay.")
    server.play(says({"why": "It names the provider.", "decision": decision}))
    assert (asking("reviews").total, asking("auto_review").reviews) == (0, [f"{old.id}-{new.id}"])
    decided = finished(asking, f"{old.id}-{new.id}").decided
    assert (bool(decided), old.text in asking.texts()) == (decision == "replace", decision == "both")
    assert asking("auto_review").reviews == []


def test_a_model_that_is_away_is_asked_again(server, asking, monkeypatch):
    monkeypatch.setattr("clew.engine.jobs.RETRY_SECONDS", (0, 0))
    server.play(fails(500), REPLACE)
    [id] = asking("auto_review").reviews
    wait_for(lambda: asking("review", id=id).decided)


def test_a_person_who_is_quicker_wins(server, asking):
    release = threading.Event()
    server.play(held_until(release, REPLACE))
    [id] = asking("auto_review").reviews
    wait_for(lambda: server.requests)
    asking("decide", id=id, decision="both")
    release.set()

    def idle():
        with asking.workspace.database.reading() as db:
            return db.jobs.next_due(["review"], None) is None

    wait_for(idle)
    assert (asking("review", id=id).decided.by, len(asking.texts())) == ("owner", 2)


def test_the_setting_holds_up_no_save_and_a_job_outlives_its_process(server, tmp_path):
    never = threading.Event()
    server.play(held_until(never, says("too late")), REPLACE)
    with Store(tmp_path, **NO_EMBEDDER, llm=server.llm(), review={"auto": True}) as store:
        in_months(store, timeout(10), timeout(20))
        wait_for(lambda: server.requests)
        assert store.remember("Lunch is at noon.").outcome == "created"
        store.reopen()
        wait_for(lambda: timeout(10) not in store.texts())
    never.set()
