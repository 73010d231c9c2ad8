"""Replicas in this process, so that a test can choose the moment at which each acts."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from clew.engine import following, jobs
from clew.model.access import owner
from clew.model.errors import Conflict, Forbidden, LimitExceeded, NotFound, StorageFailure
from clew.store.postgres import schema
from clew.store.record.memories import CONTENT
from tests.support import shop_code
from tests.support.postgres import query
from tests.support.processes import wait_for
from tests.support.stores import token

BLANK = dict.fromkeys(CONTENT) | {"kind": "fact", "tags": [], "files": [], "pinned": False, "metadata": {}}


def waiting_for_lock(url):
    return query(url, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")


def together(*calls):
    """What each returned or raised."""
    with ThreadPoolExecutor(len(calls)) as threads:
        return [future.exception() or future.result() for future in [threads.submit(call) for call in calls]]


def test_a_write_holds_up_its_own_namespace_alone_and_is_not_skipped_when_it_commits_last(replica, url):
    slow, quick = replica("a"), replica("b")
    with ThreadPoolExecutor(1) as thread:
        with slow.workspace.database.changing(owner(), ["one"]) as writer:
            writer.insert(BLANK | {"namespace": "one", "text": "begun first"})
            quick.remember("begun second", namespace="two")
            assert quick.texts(all_namespaces=True) == ["begun second"]
            twin = thread.submit(quick.remember, "begun first", namespace="one")
            wait_for(lambda: waiting_for_lock(url))
        assert twin.result().outcome == "unchanged"
    assert quick.found("first", namespaces=["one"]) == ["begun first"]


def test_the_log_is_in_the_order_of_the_commits(replica, url):
    slow, quick = replica("a"), replica("b")
    with ThreadPoolExecutor(1) as thread:
        with slow.workspace.database.writing(["one"]) as db:
            db.record_changes.log("memory", [1000])
            later = thread.submit(quick.remember, "Its number is higher, so it commits later", namespace="two")
            wait_for(lambda: waiting_for_lock(url))
            assert query(url, "SELECT count(*) FROM clew.changes WHERE topic = 'memory'") == [(0,)]
        later.result()


def test_racing_replicas_make_no_loop_and_share_no_ref(replica):
    one, other = replica("a"), replica("b")
    for turn in range(4):
        x, y = (one.remember(f"{name} of round {turn}").id for name in "xy")
        answers = together(
            lambda x=x, y=y: one("edit", id=x, supersedes=[y]), lambda x=x, y=y: other("edit", id=y, supersedes=[x])
        )
        assert sum(isinstance(answer, Conflict) for answer in answers) == 1
        saved = together(*(lambda it=it, ref=f"r{turn}": it.remember(str(it.home), ref=ref) for it in (one, other)))
        assert sorted(answer.outcome for answer in saved) == ["created", "updated"]


def test_a_save_that_two_replicas_get_with_one_key_is_one_memory(replica):
    said = {"text": "yes", "thread": "t", "idempotency_key": "k"}
    saved = together(*(lambda it=it: it("remember", **said) for it in (replica("a"), replica("b"))))
    assert (sorted(it.outcome for it in saved), saved[0].id) == (["created", "unchanged"], saved[1].id)


def test_corrections_and_decisions_reach_the_others(replica):
    one, other = replica("a"), replica("b")
    old = one.remember("Marek owns the herald service, which waits 5 seconds", created_at="2026-01-01")
    new = other.remember("Marek owns the herald service, which waits 9 seconds", created_at="2026-02-01")
    alias = one("correct", action="alias", name="Marek", other="Mk")
    assert other("entity", id="Mk").name == "Marek"
    other("undo_correction", id=alias.id)
    with pytest.raises(NotFound):
        one("entity", id="Mk")
    assert one("reviews").total == 1
    other("decide", id=f"{old.id}-{new.id}", decision="both")
    assert one("reviews").total == 0


def test_a_tokens_storage_is_counted_over_all_replicas(replica):
    stores, ana = [replica(name, server={"token_megabytes": 0.001}) for name in "ab"], token(write=["default"])
    for number in range(4):
        stores[number % 2].remember(f"{number} {'word ' * 40}", by=ana)
    with pytest.raises(LimitExceeded):
        stores[0].remember("word " * 40, by=ana)


def test_a_replica_may_serve_some_namespaces(replica):
    whole = replica("whole")
    original = whole.remember("Marek owns herald", namespace="mail")
    elsewhere = whole.remember("Quillonix owns ledger", namespace="books")
    whole("correct", action="declare", name="Zorblax", namespace="books")
    whole("share", id=original.id, to="books")
    part = replica("part", server={"namespaces": ["mail"]})
    whole.remember("Quillonix owns tally", namespace="books")
    whole("correct", action="declare", name="Zorblax Two", namespace="books")

    assert part.found("owns", all_namespaces=True) == ["Marek owns herald"]
    for operation, request in (("search", {"query": "owns", "namespaces": ["books"]}), ("remember", {"text": "x"})):
        with pytest.raises(Forbidden, match="does not serve namespace"):
            part(operation, **request)
    with pytest.raises(NotFound):
        part("forget", id=elsewhere.id)
    assert "does not serve" in part("import", items=[{"text": "x", "namespace": "books"}]).rejected[0].message
    part("edit", id=original.id, text="Inês owns herald")
    assert whole.found("Inês", namespaces=["books"]) == ["Inês owns herald"]
    assert part.export() == whole.export()
    part("reindex")
    part.close()
    assert part.files_holding("Quillonix") + part.files_holding("Zorblax") == []

    part.open(**part.settings | {"server": {"namespaces": ["books"]}})
    assert len(part.found("owns", all_namespaces=True)) == 3


def test_a_purge_names_a_stopped_replica_which_wipes_when_it_starts(replica):
    one, stopped = replica("a"), replica("b")
    saved = stopped.remember("Quillonix owns herald")
    stopped.close()
    forgotten = one("forget", id=saved.id, purge=True)
    assert (forgotten.purged, str(stopped.home) in " ".join(forgotten.notices)) == (False, True)
    assert stopped.files_holding("Quillonix")

    stopped.reopen()
    wait_for(lambda: stopped.workspace.database.wiped == one.workspace.database.wiped)
    stopped.close()
    assert stopped.files_holding("Quillonix") == []


def test_a_purge_renews_the_statistics_that_quote_a_forgotten_row(replica, url):
    store, quoting = replica("a"), "SELECT tablename FROM pg_stats WHERE histogram_bounds::text LIKE '%quillonix%'"
    for name in ("quillonix", "shop", "books"):
        store("save_releases", namespace=name, project=name, items=[{"tag": f"{name}-1", "commit": "a" * 40}])
    query(url, "ANALYZE clew.releases")
    assert query(url, quoting)
    store("forget_namespace", namespace="quillonix", purge=True)
    assert not query(url, f"{quoting} AND tablename != 'activity'")

    other, notes = replica("b"), [store.remember(f"quillonix {it}") for it in ("sends", "signs")]
    query(url, "ANALYZE clew.memories")
    assert len(other.texts()) == 2
    assert [store("forget", id=it.id, purge=True).purged for it in notes[::-1]] == [True, True]
    assert not query(url, "SELECT 1 FROM pg_stats WHERE tablename = 'memories' AND attname = 'text'")
    assert other.texts() == []
    assert [other.remember("herald sends the receipts").text] == store.texts()


def test_the_log_is_kept_for_a_stopped_replica_and_one_that_stays_away_rebuilds(replica, url):
    one, away = replica("a"), replica("b")
    gone = away.remember("Quillonix owns herald")
    away.close()
    one("forget", id=gone.id)
    one.remember("Marek owns ledger")

    def entries_after_pruning():
        one.workspace.database.report()
        one.workspace.database.prune()
        return query(url, "SELECT count(*) FROM clew.changes")[0][0]

    assert entries_after_pruning() == 4
    query(url, "UPDATE clew.replicas SET seen_at = now() - interval '2 days'")
    assert entries_after_pruning() == 1
    away.reopen()
    assert away.found("owns") == ["Marek owns ledger"]
    away.assert_graph_agrees()
    assert away.files_holding("Quillonix") == []


def test_a_running_replica_follows_a_database_back_to_an_earlier_state(replica, url):
    store = replica("a")
    store.remember("Marek owns ledger")
    store.remember("Quillonix owns herald")
    store("correct", action="alias", name="Marek", other="Mk")
    # The log keeps its numbers, as when others have written since the restore.
    query(
        url,
        """DELETE FROM clew.memories WHERE row = 2; DELETE FROM clew.corrections;
        UPDATE clew.changes SET stamp = stamp + 1 WHERE seq > 2""",
    )
    assert store("list").total == 1
    for name in ("Quillonix", "Mk"):
        with pytest.raises(NotFound):
            store("entity", id=name)
    store.assert_graph_agrees()


def test_a_damaged_folder_is_rebuilt(replica):
    store = replica("a")
    store.remember("Marek owns ledger")
    store.close()
    store.workspace.database.path.write_bytes(b"rubbish" * 1000)
    store.reopen()
    assert (store.found("ledger"), store("entity", id="Marek").name) == (["Marek owns ledger"], "Marek")


def test_a_newer_format_is_refused_untouched_by_new_and_running_replicas(replica, url):
    running = replica("a")
    newer = schema.FORMAT + 1
    query(url, f"UPDATE clew.meta SET value = {newer} WHERE key = 'format'")
    query(url, f"INSERT INTO clew.changes (topic, row) VALUES ('format', {newer})")
    for attempt in (lambda: replica("b"), lambda: running.remember("Too late")):
        with pytest.raises(StorageFailure, match="Upgrade Clew"):
            attempt()
    assert query(url, "SELECT (SELECT count(*) FROM clew.memories), count(*) FROM clew.replicas") == [(0, 1)]


def test_a_job_runs_on_one_replica_and_another_takes_over_when_that_stops(replica, url, monkeypatch):
    runs, finish = [], threading.Event()

    def handler(workspace, job):
        runs.append(workspace)
        with workspace.jobs.waiting():
            finish.wait(60)

    monkeypatch.setitem(jobs.HANDLERS, "test", handler)
    monkeypatch.setattr(jobs, "TURN_SECONDS", 0.02)
    first = replica("a")
    with first.workspace.database.writing() as db:
        first.workspace.jobs.add(db, "test", "key", "default", {})
    wait_for(lambda: runs)
    second = replica("b")
    second.remember("By now it has asked for its turn many times")
    assert runs == [first.workspace]

    first.close()
    wait_for(lambda: len(runs) == 2)
    finish.set()
    wait_for(lambda: query(url, "SELECT state, attempts FROM clew.jobs") == [("done", 2)])
    assert runs[1] is second.workspace


def test_a_read_does_not_wait_long_for_indexes_that_are_stuck(replica, monkeypatch):
    monkeypatch.setattr(following, "PATIENCE_SECONDS", 0.1)
    one, stuck = replica("a"), replica("b")
    with stuck.workspace.indexer._linking:
        one.remember("Marek owns ledger")
        found = stuck("search", query="ledger", mode="keyword")
        assert ([hit.text for hit in found.results], found.notices) == (["Marek owns ledger"], [following.BEHIND])
    monkeypatch.undo()
    assert stuck("entity", id="Marek").name == "Marek"


def test_a_save_reads_no_more_in_a_large_store(replica, url):
    store = replica("a")
    query(url, "INSERT INTO clew.passages SELECT n * 4096, int8send(n) FROM generate_series(9, 100000) n; ANALYZE")
    read = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
    with store.workspace.database.writing() as db:
        before = db.record.value(read)
        with store.workspace.database.changing(owner()) as writer:
            writer.insert(BLANK | {"namespace": "default", "text": "one more"})
        assert db.record.value(read) - before < 50


def test_a_replica_has_the_references_without_a_checkout(replica):
    writer, reader = replica("a"), replica("b")
    shop_code.save(writer)
    assert shop_code.places(reader("impact", name="Cart.total").callers) == ["shop/pay.py:15"]
    shop_code.save(writer, {"shop/pay.py": None})
    assert reader("impact", name="Cart.total").callers == []
