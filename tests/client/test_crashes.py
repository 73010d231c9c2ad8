"""Whatever happens to the daemon or to its indexes, what was acknowledged is still there."""

import itertools
import random
import shutil
import threading
import time

import pytest

import clew
from clew.model.errors import Unavailable
from tests.support.processes import new_store, wait_for

ROUNDS = 3


def assert_indexes_agree(memory, acknowledged):
    """The record holds every acknowledged write, and each index holds exactly what the record does."""
    stored = {item.id: item for item in memory.list(limit=1000).items}
    assert acknowledged <= stored.keys()
    for project in {item.project for item in stored.values()}:
        expected = {item.id for item in stored.values() if item.project == project}
        for mode in ("keyword", "semantic"):
            found = memory.search("queue", mode=mode, projects=[project], limit=50)
            assert {hit.id for hit in found.results} == expected, (mode, found.notices)
    workers = {node.name for node in memory.traverse("Postgres", depth=1).nodes if node.name.startswith("worker-")}
    assert workers == {item.text.split()[0] for item in stored.values()}
    assert set(memory.status().installation.lag.values()) == {0}


def fact(number):
    return {"text": f"worker-{number} keeps its queue in Postgres", "project": f"batch-{number // 40}"}


def test_repeated_kill_9_during_writes_loses_nothing_acknowledged(tmp_path):
    acknowledged, numbers, pauses = set(), itertools.count(), random.Random(7)

    def write_until_killed(home):
        with clew.open(home, start=False) as memory, pytest.raises(Unavailable):
            while True:
                acknowledged.add(memory.remember(**fact(next(numbers))).id)

    with new_store(tmp_path, '[rerank]\nmodel = "none"\n') as cli, clew.open(cli.home) as memory:
        for _ in range(ROUNDS):
            memory.status()
            writers = [threading.Thread(target=write_until_killed, args=(cli.home,)) for _ in range(3)]
            enough = len(acknowledged) + 6
            for writer in writers:
                writer.start()
            wait_for(lambda enough=enough: len(acknowledged) >= enough)
            time.sleep(pauses.uniform(0, 0.1))
            cli.kill_daemons()
            for writer in writers:
                writer.join()
        assert_indexes_agree(memory, acknowledged)


def truncate(folder):
    for path in folder.rglob("*"):
        if path.is_file() and path.name != "seal.json":
            path.write_bytes(path.read_bytes()[:100])


def test_deleted_or_truncated_indexes_are_rebuilt(tmp_path):
    with new_store(tmp_path, '[rerank]\nmodel = "none"\n') as cli:
        with clew.open(cli.home, embedded=True) as memory:
            acknowledged = {saved.id for saved in memory.remember_many(map(fact, range(8))).items}
        for to_graph, to_vectors in ((truncate, shutil.rmtree), (shutil.rmtree, truncate)):
            to_graph(cli.home / "graph")
            to_vectors(cli.home / "vectors")
            with clew.open(cli.home) as memory:
                assert_indexes_agree(memory, acknowledged)
            cli.run("stop")
