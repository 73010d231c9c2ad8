"""An index with nothing but `apply` and `reset` gets its cursor, retries and notices from the runner."""

import threading
from contextlib import closing, nullcontext

import pytest

from clew.index import runner
from clew.index.runner import Feed, Runner
from clew.model.errors import Unavailable
from tests.support.processes import wait_for
from tests.support.stores import NO_EMBEDDER, Store


class Texts:
    def __init__(self, database):
        self.database, self.held, self.resets, self.before = database, {}, 0, lambda: None

    def apply(self, rows, cursor):
        self.before()
        with self.database.reading() as db:
            found = db.memories.stored(rows)
        self.held = {row: text for row, text in self.held.items() if row not in rows}
        self.held |= {row: memory.text for row, memory in found.items()}

    def reset(self):
        self.held, self.resets = {}, self.resets + 1
        with self.database.reading() as db:
            return db.facets.rows()


@pytest.fixture
def texts(store):
    store.remember("first", ref="first")
    store.remember("second")
    return Texts(store.workspace.database)


@pytest.fixture
def running(store, texts, request, monkeypatch):
    monkeypatch.setattr(runner, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr(runner, "HEAD_START_SECONDS", 0)

    def run(serving=False, **options):
        feed = Feed(texts.database, texts, "the texts' index", step=1, **{"version": request.node.name} | options)
        started = Runner(store.workspace.catalog.feed, [[feed]], serving, nullcontext)
        started.start(lambda: None)
        return closing(started)

    return run


def refuse():
    raise Unavailable("It is away.")


def test_it_resumes_where_it_stopped_and_is_reset_by_a_new_version(store, texts, running):
    with running():
        assert sorted(texts.held.values()) == ["first", "second"]
    store("forget", id="first")
    with running() as started:
        store.remember("third")
        assert (started.run(), sorted(texts.held.values()), texts.resets) == ([], ["second", "third"], 1)
    with running(version="2"):
        assert (sorted(texts.held.values()), texts.resets) == (["second", "third"], 2)


def test_a_failure_leaves_a_notice_and_is_tried_again(store, texts, running):
    with running() as started:
        [feed], texts.before = started.feeds, refuse
        store.remember("third")
        assert started.run() == ["The write is safe, but the texts' index is behind. It is away."]
        assert (feed.state, feed.lag()) == ("failed", 1)
        texts.before = lambda: None
        wait_for(lambda: feed.state == "ready")
        assert (len(texts.held), texts.resets) == (3, 1)


def test_a_filling_that_was_cut_short_is_not_taken_for_whole(texts, running):
    texts.before = lambda: texts.held and refuse()
    with running():
        assert len(texts.held) == 1
    texts.before = lambda: None
    with running():
        assert len(texts.held) == 2


def test_a_server_fills_a_large_one_in_the_background_with_the_later_writes(store, texts, running):
    released = threading.Event()
    texts.before = lambda: released.wait(120)
    with running(serving=True, large=lambda db: True) as started:
        try:
            wait_for(lambda: texts.resets)
            store.remember("third")
            assert "is being rebuilt" in started.run()[0]
        finally:
            released.set()
        wait_for(lambda: started.feeds[0].state == "ready")
        assert len(texts.held) == 3


def test_the_log_is_pruned_only_as_far_as_every_index_has_come(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "SPARE_CHANGES", 0)
    monkeypatch.setattr("clew.graph.code.index.SPARE_CHANGES", 0)
    with Store(tmp_path, **NO_EMBEDDER) as store:
        store.remember("Anna owns cart-svc.")
        monkeypatch.setattr(store.workspace.graph.linker, "step", lambda until: refuse())
        assert "the graph is behind" in store.remember("Anna owns tax-api.").notices[0]
        assert store("entities").notices == ["Graph search is out of date. It is away."]
        linked = store.workspace.graph.feed.needs()["memory"]
        store.reopen()
        with store.workspace.database.reading() as db:
            assert 0 < db.changes.floor("memory") == linked < db.changes.head("memory")
        assert len(store("traverse", id="Anna").nodes) == 3
