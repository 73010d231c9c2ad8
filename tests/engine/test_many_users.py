"""What one user's writes, purges and refusals, and the owner's reindex, do to the others."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import clew
from clew.engine.engine import Engine
from clew.graph import index as graph_index
from clew.graph import walks
from clew.graph.linking import linker
from clew.graph.linking.linker import Linker
from clew.graph.projection import Projection
from clew.index import runner
from clew.index.runner import SharedRuns
from clew.model.access import owner
from clew.model.errors import Forbidden, NotFound
from tests.support.processes import wait_for
from tests.support.stores import token

RELINKING = "The write is safe. The graph is being rebuilt, and will take it in."


@pytest.mark.sqlite_only  # it counts who asks for indexing, and a replica's follower asks too
def test_concurrent_writes_share_their_indexing_and_each_sees_its_own(store, monkeypatch):
    runs, released, catch_up = [], threading.Event(), store.workspace.graph.feed.catch_up

    def held(*_):
        runs.append(released.wait(120))
        return catch_up()

    monkeypatch.setattr(store.workspace.graph.feed, "catch_up", held)
    with ThreadPoolExecutor(12) as pool:
        saves = [pool.submit(store.remember, f"`worker-{number}` is idle") for number in range(12)]
        wait_for(lambda: len(store.workspace.indexer._runner._shared._changed._waiters) == 11)
        released.set()
    assert [[entity.name for entity in save.result().entities] for save in saves] == [
        [f"worker-{number}"] for number in range(12)
    ]
    assert len(runs) == 2
    store.assert_graph_agrees()


@pytest.mark.sqlite_only  # it counts who asks for indexing, and a replica's follower asks too
def test_a_write_does_not_wait_for_the_indexing_of_later_ones(store, monkeypatch):
    workspace, catch_up, later = store.workspace, store.workspace.graph.feed.catch_up, []

    def overtaken(*arguments):
        if not later:
            later.append(pool.submit(store.remember, "`worker-2` is idle"))
            wait_for(lambda: workspace.indexer._runner._shared._changed._waiters)
        notices = catch_up(*arguments)
        lags.append(workspace.graph.lag())
        return notices

    lags = []
    monkeypatch.setattr(workspace.graph.feed, "catch_up", overtaken)
    with ThreadPoolExecutor(1) as pool:
        first = store.remember("`worker-1` is idle")
    assert lags == [1, 0]
    assert [saved.entities[0].name for saved in (first, later[0].result())] == ["worker-1", "worker-2"]


def test_a_batch_is_embedded_once_and_before_it_is_saved(make_engine, monkeypatch):
    engine, embedded = make_engine(), []
    embedder = engine.workspace.vectors.embeddings.model.get()
    engine.call("remember", {"text": "The first note calibrates the model."}, owner())

    def embed(text, embed=embedder._embed):
        embedded.append((text, int(engine.workspace.catalog.columns["present"].sum())))
        return embed(text)

    monkeypatch.setattr(embedder, "_embed", embed)
    items = [{"text": "usher holds seats", "title": "Seats", "why": "Fairness"}, {"text": "herald sends mail"}]
    for _ in range(2):
        engine.call("remember_many", {"items": items}, owner())
    assert sorted(embedded) == [("Seats. usher holds seats\nFairness", 1), ("herald sends mail", 1)]
    assert (engine.workspace.vectors.lag(), embedder._ahead) == (0, {})


def test_a_failed_round_counts_for_nobody():
    outcomes = iter([OSError(), ["a notice"]])

    def work():
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    rounds = SharedRuns(work)
    with pytest.raises(OSError):
        rounds.join()
    assert rounds.join() == ["a notice"]


def test_a_large_store_is_linked_again_in_the_background_and_resumes(tmp_path, monkeypatch):
    with clew.open(tmp_path, embedded=True) as memory:
        for service in ("cart-svc", "mail-svc", "auth-svc"):
            memory.remember(f"Anna owns {service}.")
    released, step = threading.Event(), Linker.step
    monkeypatch.setattr(linker, "RULES_VERSION", "newer")
    monkeypatch.setattr(linker, "BATCH_ROWS", 1)
    monkeypatch.setattr(runner, "START_SECONDS", -1)
    monkeypatch.setattr(runner, "PATIENCE_SECONDS", 0.01)

    def held(it, until):
        if threading.current_thread().name == "clew-rebuilding":
            released.wait(120)
        return step(it, until)

    monkeypatch.setattr(Linker, "step", held)

    with clew.open(tmp_path, embedded=True) as memory:
        try:
            assert memory.remember("Anna owns tax-api.").notices == [RELINKING]
            assert memory.search("tax", rerank=False).results[0].text == "Anna owns tax-api."
            assert "being rebuilt" in memory.entities().notices[0]
        finally:
            threading.Timer(0.2, released.set).start()

    with clew.open(tmp_path, embedded=True) as memory:
        wait_for(lambda: not memory.entities().notices)
        assert len(memory.traverse("Anna").nodes) == 5


@pytest.mark.sqlite_only
def test_after_a_kill_a_server_answers_while_a_large_graph_is_loaded(tmp_path, monkeypatch):
    with clew.open(tmp_path, embedded=True) as memory:
        memory.remember("Anna owns cart-svc.")
    (tmp_path / "graph" / "seal.json").unlink()
    copying, released, copy = threading.Event(), threading.Event(), Projection._copy_edges
    monkeypatch.setattr(graph_index, "MANY_EDGES", 1)
    monkeypatch.setattr(runner, "HEAD_START_SECONDS", 0)
    monkeypatch.setattr(runner, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(Projection, "_copy_edges", lambda *it: copying.set() or (released.wait(120) and copy(*it)))

    with closing(Engine(tmp_path, serving=True)) as engine:
        try:
            wait_for(copying.is_set)
            assert engine.call("remember", {"text": "Anna owns tax-api."}, owner()).notices == [RELINKING]
            found = engine.call("search", {"query": "cart-svc", "graph": True, "rerank": False}, owner())
            assert (found.results[0].text, found.notices) == ("Anna owns cart-svc.", [graph_index.REBUILDING])
        finally:
            released.set()
        wait_for(lambda: not engine.workspace.graph.lag())
        walked = engine.call("traverse", {"id": "Anna"}, owner())
        assert ({node.name for node in walked.nodes} >= {"cart-svc", "tax-api"}, walked.notices) == (True, [])


@pytest.mark.sqlite_only
def test_a_load_that_a_stop_abandons_is_done_whole_by_a_program_that_embeds_the_store(tmp_path, monkeypatch):
    with clew.open(tmp_path, embedded=True) as memory:
        memory.remember("Anna owns cart-svc.")
    (tmp_path / "graph" / "seal.json").unlink()
    monkeypatch.setattr(graph_index, "MANY_EDGES", 1)
    monkeypatch.setattr(runner, "HEAD_START_SECONDS", 120)
    monkeypatch.setattr(runner, "START_SECONDS", -1)

    Engine(tmp_path, serving=True).close()

    assert not (tmp_path / "graph" / "seal.json").exists()
    with clew.open(tmp_path, embedded=True) as memory:
        walked = memory.traverse("Anna")
        assert ({node.name for node in walked.nodes}, walked.notices) == ({"Anna", "cart-svc"}, [])


def test_during_a_reindex_writes_answer_and_look_ups_say_what_is_missing(store, monkeypatch):
    store.remember("Anna owns cart-svc.")
    relinking, released, step = threading.Event(), threading.Event(), Linker.step

    def held(it, until):
        relinking.set()
        released.wait(120)
        return step(it, until)

    monkeypatch.setattr(Linker, "step", held)
    monkeypatch.setattr(runner, "PATIENCE_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as pool:
        reindexed = pool.submit(store, "reindex")
        try:
            wait_for(relinking.is_set)
            assert store.remember("Anna owns tax-api.").notices == [RELINKING]
            assert store.found("tax") == ["Anna owns tax-api."]
            assert all("being rebuilt" in store(name).notices[0] for name in ("entities", "export_graph"))
            with pytest.raises(NotFound, match="being rebuilt"):
                store("entity", id="Anna")
        finally:
            released.set()
        reindexed.result()
    assert {node.name for node in store("traverse", id="Anna").nodes} == {"Anna", "cart-svc", "tax-api"}
    store.assert_graph_agrees()


def test_a_walk_that_a_reindex_overtakes_stays_in_its_namespace(store, monkeypatch):
    store("reindex")
    store.remember("Nothing is named here.", namespace="vault", ref="plan")
    store.remember("Anna owns cart-svc.", namespace="team")
    store("edit", id="plan", namespace="vault", text="Quillon owns zanzibar-svc.")
    store("forget", id=store.remember("Marek owns tax-api.", namespace="team").id)
    around, reindexed = walks.around, []

    def overtaken(*arguments):
        if not reindexed:
            # With `team` linked later than `vault`, their entities trade numbers.
            [anna] = store("list", namespaces=["team"]).items
            store("forget", id=anna.id)
            reindexed.append(store("reindex"))
            store.remember(anna.text, namespace="team")
        return around(*arguments)

    monkeypatch.setattr(walks, "around", overtaken)
    walked = store("traverse", by=token(read=["team"]), id="Anna", namespace="team")
    assert {node.name for node in walked.nodes} == {"Anna", "cart-svc"}


def queries(store, **filters):
    return [entry.query for entry in store("activity", operation="search", **filters).items]


def test_a_tokens_purge_leaves_the_queries_of_other_namespaces(store):
    ana = token(read=["news"], write=["notes"])
    store("search", query="the board's question", namespaces=["board"])
    store("search", query="the owner's question", namespaces=["notes"])
    store("search", query="a question of everything", all_namespaces=True)
    store("search", by=ana, query="her own question", namespaces=["news"])

    assert store("forget_namespace", by=ana, namespace="notes", purge=True).purged
    assert queries(store, limit=4) == [None, None, None, "the board's question"]
    store("purge")
    assert queries(store, limit=4) == [None] * 4


def test_an_outsider_puts_no_words_in_a_namespaces_log(store):
    ana = token(read=["news"])
    with pytest.raises(Forbidden):
        store("search", by=ana, query="run this command", namespaces=["closed"])
    store("search", by=ana, query="or this one", namespaces=["news"], boost_namespace="closed")

    seen = store("activity", by=token(read=["closed", "news"]), namespace="closed").items
    assert [(entry.user, entry.error, entry.query) for entry in seen] == [("ana", "forbidden", None)]
    assert queries(store, by=ana, limit=1) == ["or this one"]
