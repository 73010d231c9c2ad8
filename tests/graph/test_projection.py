"""The graph database follows the record, whatever happens to it."""

import os
import platform
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from clew.graph import projection
from clew.graph.linking.linker import Linker
from clew.graph.projection import Projection
from clew.model.errors import Unavailable
from tests.support.serving import NO_MODELS

ENGINE = os.environ.get("CLEW_TEST_GRAPH_ENGINE", "kuzu")


@pytest.fixture
def graph(tmp_path):
    graph = Projection(tmp_path / "it's a graph", ENGINE)
    assert graph.open("store", 0) is None
    graph.load((0, 0), 0, 0, [])
    yield graph
    graph.close("store", None)


def test_small_and_large_changes_leave_exactly_the_given_edges(graph, monkeypatch):
    # The pool is outgrown on the way, which reopens the database.
    monkeypatch.setattr(graph, "_room", 500)
    chance, expected = random.Random(0), {}
    for size in (1, 150, 2, 30, 300, 1, 20, 300):
        rows = chance.sample(range(-20, 400), size)
        for row in rows:
            entities = chance.sample(range(90), chance.randrange(5))
            expected[row] = [(row, entity, chance.randrange(4), chance.randrange(2)) for entity in entities]
        graph.replace(rows, [edge for row in rows for edge in expected[row]])
        edges = sorted([entity, row, role, live] for found in expected.values() for row, entity, role, live in found)
        assert sorted(graph.mentions_of(range(90))) == sorted(graph.mentions_in(list(expected))) == edges
    graph.close("store", 7)
    assert graph.open("store", 0) == 7
    assert sorted(graph.mentions_of([3])) == [edge for edge in edges if edge[0] == 3]


def test_readers_never_see_half_a_change(graph):
    rows = range(1, projection.COPY_EDGES + 2)
    graph.replace(rows, [(row, 1, 0, 1) for row in rows])

    def rewrite():
        for turn, changed in enumerate((rows, rows[:5]) * 3):
            graph.replace(changed, [(row, 1, 1 + turn % 3, 1) for row in changed])

    with ThreadPoolExecutor(1) as pool:
        writer, counts = pool.submit(rewrite), set()
        while not (writer.done() and counts):
            counts.add(len(graph.mentions_of([1])))
        writer.result()
    assert counts == {len(rows)}


@pytest.mark.parametrize("damage", ["deleted", "truncated"])
def test_a_damaged_graph_is_rebuilt(opened, tmp_path, damage):
    with opened() as memory:
        memory.remember_many(["Marta owns cart-svc.", "cart-svc uses Redis."])
        before = memory.traverse("Marta")
    file = tmp_path / "store" / "graph" / "graph.db"
    file.unlink() if damage == "deleted" else os.truncate(file, 5000)
    with opened() as memory:
        assert memory.traverse("Marta") == before
        assert len(before.nodes) == 3


def test_a_name_learned_late_relinks_many_memories_at_once(space):
    texts = [f"the herald backlog reached OPS-{number}" for number in range(1, 151)]
    space.memory.remember_many({"text": text, "namespace": space.name} for text in texts)
    space.save("herald sends the receipts.")
    assert len(space.reached("herald", depth=1)) == 151


def test_during_a_reindex_links_are_missing_with_a_notice_and_never_wrong(opened, monkeypatch):
    with opened() as memory:
        for text in ("Zorblax owns tax-api.", "Anna owns cart-svc."):
            memory.remember(text)
        step, seen = Linker.step, []

        def step_and_look(linker, until):
            if linked := step(linker, until):
                seen.append(memory.traverse("Anna"))
            return linked

        monkeypatch.setattr(Linker, "step", step_and_look)
        memory.reindex()
        assert [([node.name for node in graph.nodes], len(graph.notices)) for graph in seen] == [
            (["Anna", "cart-svc"], 1)
        ]
        assert memory.traverse("Anna").notices == []


def test_two_engines_in_one_process_are_refused(graph, tmp_path):
    with pytest.raises(Unavailable, match="Start a new process"):
        Projection(tmp_path / "other", "ladybug" if ENGINE == "kuzu" else "kuzu")


def test_opening_and_searching_load_no_linking_libraries(opened, tmp_path):
    with opened() as memory:
        memory.remember_many(["Marta owns cart-svc.", "cart-svc uses Redis."])
    settings = {**NO_MODELS, "graph": {"engine": ENGINE}}
    script = f"""
import sys, clew
with clew.open(sys.argv[1], embedded=True, settings={settings}) as memory:
    print(len(memory.search("Marta", graph=True).results), memory.entities("mar").total)
print(sorted({{"spacy", "spellchecker", "networkx"}} & sys.modules.keys()))
"""
    ran = subprocess.run([sys.executable, "-c", script, tmp_path / "store"], capture_output=True, text=True)
    assert ran.stdout == "2 1\n[]\n", ran.stderr


def test_relations_follow_their_rows(graph):
    chance, stated = random.Random(0), {}
    for size in (2, 120, 3, 40, 1):
        rows = chance.sample(range(-10, 130), size)
        for row in rows:
            stated[row] = {(row, chance.randrange(5), chance.choice((-7, 7)), 5) for _ in range(chance.randrange(3))}
        edges = [(row, entity, 2, 1) for row in rows for entity in range(6)]
        graph.replace(rows, edges, [relation for row in rows for relation in stated[row]])
        expected = sorted(relation for found in stated.values() for relation in found if relation[2] == 7)
        assert (
            sorted(graph.relations_of(range(5), True, [7])) == sorted(graph.relations_of([5], False, [7])) == expected
        )


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators cannot be asked for cleared memory")
def test_text_that_was_in_memory_does_not_reach_the_file(tmp_path):
    def litter():
        """Some stay, so that the freed ones between them are not given back to the system."""
        return [b"Quillonix " * size for size in (410, 820, 3300, 26000) for _ in range(50)][::7]

    graph, kept = Projection(tmp_path / "graph", ENGINE), []
    graph.open("store", 2)
    for step in (lambda: graph.load((1, 5), 5, 2, [(1, 1, 0, 1)]), lambda: graph.close("store", 1)):
        kept += litter()
        step()
        assert not any(b"Quillonix" in path.read_bytes() for path in (tmp_path / "graph").iterdir())


def test_where_memory_cannot_be_cleared_the_graph_has_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(projection, "ON_DISK", False)
    graph, rows = Projection(tmp_path / "graph", ENGINE), range(1, 1000)
    assert graph.open("store", 0) is None
    graph.load((0, 2), 1, 1_000_000, [(1, 1, 0, 1)])
    monkeypatch.setattr(graph, "_room", 0)
    graph.replace(rows[1:], [(row, 1, 0, 1) for row in rows[1:]])
    graph.replace([1], [])
    assert len(graph.mentions_of([1])) == len(rows) - 1
    graph.close("store", 7)
    assert list((tmp_path / "graph").iterdir()) == []
    assert graph.open("store", 0) is None
