"""A real PgBouncer in front of PostgreSQL, and connections that are ended under a claim."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from clew.model.errors import DatabaseAway
from clew.store.postgres import connections
from tests.support import postgres
from tests.support.postgres import query
from tests.support.programs import is_required

TIMEOUTS = ("transaction_timeout", "idle_session_timeout", "idle_in_transaction_session_timeout", "statement_timeout")


@pytest.fixture
def pooled(postgres_server, url):
    if not postgres.find_pooler():
        (pytest.fail if is_required() else pytest.skip)(postgres.NO_POOLER)
    with ExitStack() as running:
        yield lambda **settings: running.enter_context(postgres_server.pooler(url, **settings))


def is_free(store):
    with store.workspace.database.claim(["work"], 0) as got:
        return got


def test_replicas_work_through_a_pooler_in_session_mode(pooled, replica):
    address = pooled(pool_mode="session", default_pool_size=30)
    one, other = (replica(name, database={"url": address}) for name in "ab")
    saved = one.remember("Marek owns ledger")
    assert other.found("ledger") == [saved.text]
    assert other("forget", id=saved.id, purge=True).purged


@pytest.mark.parametrize(
    "settings",
    [
        {"pool_mode": "transaction"},
        {"pool_mode": "transaction", "default_pool_size": 1},
        {"pool_mode": "transaction", "server_round_robin": 1},
        {"pool_mode": "statement"},
    ],
)
def test_a_pooler_in_another_mode_is_named_and_its_connections_are_left_as_they_were(pooled, replica, settings):
    address = pooled(**settings)
    with ThreadPoolExecutor(2) as threads:  # so that it has two connections to choose from
        list(threads.map(query, [address] * 2, ["SELECT pg_sleep(0.05)"] * 2))
    with pytest.raises(DatabaseAway, match=r"PgBouncer.*pool_mode = session"):
        replica("a", database={"url": address})
    assert query(address, "SHOW enable_seqscan") == [("on",)]


def test_a_pooler_that_is_switched_under_a_running_replica_is_named(pooled, replica):
    address = pooled(admin_users="clew", server_reset_query_always=1)
    store = replica("a", database={"url": address})
    store.remember("Marek owns ledger")
    query(address.rpartition("/")[0] + "/pgbouncer", "SET pool_mode = 'transaction'")
    with pytest.raises(DatabaseAway, match="pool_mode = session"):
        for _ in range(20):
            store.texts()


@pytest.mark.parametrize("limit", ["max_client_conn", "default_pool_size"])
def test_a_full_pooler_is_named_and_is_no_outage_for_who_has_connections(pooled, replica, monkeypatch, limit):
    address = pooled(**{limit: 8})
    running = replica("a", database={"url": address})
    running.remember("Marek owns ledger")
    monkeypatch.setattr(connections, "POOLER_SECONDS", 0.5)
    monkeypatch.setattr(connections, "SUSPICIOUS_SECONDS", 0)  # as during a slow statement
    with ExitStack() as others:
        with pytest.raises((TimeoutError, psycopg.OperationalError)):
            for _ in range(9):
                connections._backend(others.enter_context(psycopg.connect(address, autocommit=True)))
        with pytest.raises(DatabaseAway, match=r"pooler.*no connection free"):
            replica("b", database={"url": address})
        time.sleep(1)
        assert (running.workspace.database.outage(), running.texts()) == (None, ["Marek owns ledger"])


def test_a_claim_outlasts_every_timeout_of_the_server_and_the_poolers_idle_ones(pooled, replica, url, request):
    other = replica("b")
    name = url.rpartition("/")[2]
    request.addfinalizer(lambda: query(url, f"ALTER DATABASE {name} RESET ALL"))
    for (setting,) in query(url, "SELECT name FROM pg_settings WHERE name = ANY(%s)", list(TIMEOUTS)):
        query(url, f"ALTER DATABASE {name} SET {setting} = '2s'")
    address = pooled(idle_transaction_timeout=2, client_idle_timeout=2)
    database = replica("a", database={"url": address}).workspace.database

    with database.claim(["work"], 0) as got:
        time.sleep(3)
        assert (got, is_free(other)) == (True, False)
    assert is_free(other)


def test_whoever_has_lost_a_claim_writes_nothing_more(replica, url):
    database, other = replica("a").workspace.database, replica("b")
    with pytest.raises(DatabaseAway, match="its turn"), database.claim(["work"], 0):
        query(url, "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'")
        assert is_free(other)
        with database.writing() as db:
            db.meta.set("written", "twice")
    assert query(url, "SELECT 1 FROM clew.meta WHERE key = 'written'") == []
