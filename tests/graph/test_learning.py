"""Names that one memory teaches, and what is left when memories go."""

import random
import sqlite3
from contextlib import closing

import pytest

from clew.model.errors import Conflict, NotFound


def test_a_name_learned_later_links_earlier_memories_until_it_is_forgotten(space):
    [earlier] = space.save("Receipts are late whenever the herald backlog grows.")
    assert space.names(earlier) == []
    [teacher] = space.save("herald sends the receipts.")
    assert space.names(earlier) == ["herald"]
    space.forget(teacher)
    assert space.names(earlier) == []
    assert space.listed() == []


def test_a_sentence_that_opens_in_lower_case_teaches_its_subject(space):
    earlier, _ = space.save("Ana plays rugby union.", "rugby union was invented in England.")
    assert space.names(earlier) == ["Ana", "rugby union"]


def test_a_name_of_several_words_is_learned_too(space):
    earlier, _ = space.save("the mobile gateway timed out", "mobile-gateway checks every token.")
    assert space.names(earlier) == ["mobile-gateway"]


def test_a_hyphenated_label_does_not_claim_the_same_words_in_prose(space):
    prose, _ = space.save("Type the cluster name twice.", "Pass `cluster-name` to the script.")
    assert space.names(prose) == []


def test_names_stay_in_their_namespace(space, other_space):
    space.save("herald sends the receipts.")
    [foreign] = other_space.save("Receipts are late whenever the herald backlog grows.")
    assert other_space.names(foreign) == []


def test_forgetting_leaves_no_orphan(space):
    gone, _ = space.save("Zorblax owns cart_svc and OPS-77.", "CartSvc is slow.")
    space.forget(gone)
    assert space.listed() == ["CartSvc"]
    assert space.entity("CartSvc").aliases == []
    assert ([node.name for node in space.export_graph().nodes], space.export_graph().edges) == (["CartSvc"], [])
    assert space.entities("Zorblux").suggestions == []
    with pytest.raises(NotFound):
        space.traverse("Zorblax")


def test_purging_wipes_names_from_every_file(opened, tmp_path):
    with opened() as memory:
        memory.remember("Redis is full.")
        memory.forget(memory.remember("Zorblax owns quuxinator-svc and uses Redis.").id, purge=True)
        stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()).lower()
    assert b"redis" in stored
    assert b"zorblax" not in stored
    assert b"quuxinator" not in stored


NAMES = ["herald", "ledger", "cart-svc", "CartSvc", "cart svc", "Marta", "marta", "Redis", "postgres", "Blue Harbor"]
NAMES += ["BHR", "Big Hot Room"]
SENTENCES = ["{} sends the reports.", "the {} backlog grew near {}", "{} uses {}.", "Ask {} about `{}`.", "{} owns {}"]
SENTENCES += ["{} took over cart-svc from {}.", "We run Blue Harbor (BHR).", "We run Big Hot Room (BHR) and {}."]


def snapshot(memory):
    graph = memory.export_graph()
    walks = {node.name: memory.traverse(node.id, depth=1) for node in graph.nodes}
    return graph, walks, {stored.id: stored.entities for stored in memory.list(history=True, limit=200).items}


@pytest.mark.parametrize("seed", range(3))
def test_any_history_gives_the_graph_that_a_reindex_gives(opened, tmp_path, seed):
    chance = random.Random(seed)

    def sentence():
        return chance.choice(SENTENCES).format(*chance.sample(NAMES, 2))

    with opened() as memory:
        live = [memory.remember(sentence(), ref=f"first-{number}").id for number in range(4)]
        corrections = []
        for step in range(50):
            roll = chance.random()
            if roll < 0.4 or len(live) < 3:
                live.append(memory.remember(sentence(), ref=f"step-{step}").id)
            elif roll < 0.5:
                memory.edit(chance.choice(live), text=sentence())
            elif roll < 0.7:
                chance.choice([memory.forget, memory.archive])(live.pop(chance.randrange(len(live))))
            elif roll < 0.8 and corrections:
                memory.undo_correction(corrections.pop(chance.randrange(len(corrections))))
            else:
                corrections += correct_at_random(memory, chance)
        before = snapshot(memory)
        memory.reindex()
        assert snapshot(memory) == before
        memory.forget_namespace("default")
    with closing(sqlite3.connect(tmp_path / "store" / "record.db")) as db:
        tables = (
            "entities",
            "mentions",
            "relations",
            "link_names",
            "link_rows",
            "link_pending",
            "link_aliases",
            "endings",
        )
        assert [table for table in tables if db.execute(f"SELECT 1 FROM {table}").fetchone()] == []


def correct_at_random(memory, chance):
    action = chance.choice(["alias", "merge", "split", "ignore", "relate", "declare"])
    name, other = chance.sample(NAMES, 2)
    fields = {"relate": {"verb": "feeds"}, "declare": {"type": chance.choice(["tool", "team"])}}.get(action, {})
    try:
        made = memory.correct(action, name, None if action in ("ignore", "declare") else other, **fields)
    except (NotFound, Conflict):
        return []
    return [made.id] if made.outcome == "created" else []
