import json

import pytest

from clew.graph import corrections
from clew.model.errors import Conflict, InvalidInput, NotFound

MEMORIES = (
    "herald sends the receipts.",
    "the postie backlog is long",
    "ledger keeps the books in Postgres.",
    "PostgreSQL is upgraded by Marta.",
    "cart-svc is new and CartSvc is old.",
    "the coupons never stack",
)


def described(memory):
    graph = memory.export_graph()
    names = {node.id: node.name for node in graph.nodes}
    nodes = {f"{node.name}: {node.type}, {node.mentions}" for node in graph.nodes}
    return nodes | {f"{names[edge.source]} {edge.label} {names[edge.target]}" for edge in graph.edges if edge.typed}


CASES = {
    "alias": (("alias", "herald", "postie"), {}, {"herald: service, 2"}, {"herald: service, 1"}),
    "merge": (("merge", "ledger", "herald"), {}, {"herald: service, 2", "herald writes to PostgreSQL"}, None),
    "split an alias": (("split", "PostgreSQL", "Postgres"), {}, {"PostgreSQL: technology, 1"}, None),
    "split a variant": (("split", "cart-svc", "CartSvc"), {}, {"CartSvc: identifier, 1"}, set()),
    "ignore": (("ignore", "Marta"), {}, set(), {"Marta: other, 1"}),
    "relate": (("relate", "herald", "ledger"), {"verb": "Reports_To"}, {"herald reports to ledger"}, set()),
    "declare a name": (("declare", "coupons"), {"type": "feature"}, {"coupons: feature, 1"}, set()),
    "declare a type": (("declare", "Postgres"), {"type": "database"}, {"PostgreSQL: database, 2"}, None),
}


@pytest.mark.parametrize(("arguments", "fields", "gained", "lost"), CASES.values(), ids=CASES)
def test_a_correction_applies_once_and_can_be_undone(space, arguments, fields, gained, lost):
    space.save(*MEMORIES)
    before = described(space)
    made = space.correct(*arguments, **fields)
    after = described(space)
    assert after - before >= gained
    assert before - after == lost if lost is not None else before - after
    again = space.correct(*arguments, **fields)
    assert (made.outcome, again.outcome, again.id) == ("created", "unchanged", made.id)
    assert [correction.id for correction in space.corrections().items] == [made.id]
    assert space.memory.undo_correction(made.id[:8]).outcome == "undone"
    assert (described(space), space.corrections().items) == (before, [])


def test_corrections_survive_reindex_reopening_and_export(opened, tmp_path):
    with opened() as memory:
        memory.remember_many(MEMORIES)
        before = described(memory)
        for name in ("alias", "split a variant", "ignore", "relate", "declare a name", "merge", "split an alias"):
            memory.correct(*CASES[name][0], **CASES[name][1])
        corrected = described(memory)
        memory.reindex()
        assert described(memory) == corrected != before
        (tmp_path / "export.jsonl").write_text("".join(json.dumps(line) + "\n" for line in memory.export()))
    with opened() as memory:
        assert described(memory) == corrected
    with opened("restored") as memory:
        assert memory.import_file(tmp_path / "export.jsonl").problems == []
        assert described(memory) == corrected
        for correction in memory.corrections().items:
            memory.undo_correction(correction.id)
        assert described(memory) == before


def test_a_correction_holds_for_later_memories_in_its_namespace_only(space, other_space):
    space.save(*MEMORIES)
    space.correct("alias", "herald", "postie")
    space.correct("ignore", "Marta")
    assert space.names(*space.save("we told Marta about the postie")) == ["herald"]
    assert other_space.names(*other_space.save("we told Marta about the postie")) == ["Marta"]


def test_the_latest_correction_wins(space):
    space.save(*MEMORIES)
    for kind in ("tool", "daemon", "tool"):
        space.correct("declare", "herald", type=kind)
        assert space.entity("herald").type == kind
    for action, name in (("merge", "herald"), ("split", "ledger"), ("merge", "herald")):
        space.correct(action, "ledger", "herald")
        assert space.entity("ledger").name == name


def test_a_merged_entity_keeps_the_targets_name_and_type(space):
    space.save("Marta prefers tabs.", "cart-svc is slow.")
    space.correct("merge", "Marta", "cart-svc")
    merged = space.entity("Marta")
    assert (merged.name, merged.type, merged.aliases) == ("cart-svc", "service", ["Marta"])


def test_a_declared_relation_can_be_walked(space):
    space.save(*MEMORIES)
    space.relate("herald", "depends on", "ledger")
    assert space.routes("herald", "PostgreSQL") == [["herald", "ledger", "PostgreSQL"]]
    relation = space.entity("herald").relations[0]
    assert (relation.verb, relation.declared, relation.memories) == ("depends on", True, [])


def test_what_may_surprise_comes_with_a_notice(space):
    space.save(*MEMORIES)
    assert space.relate("herald", "calls", "legder").notices == ["legder is a new entity. Did you mean ledger?"]
    assert "now merged into herald" in space.correct("alias", "herald", "cart-svc").notices[0]


def test_an_alias_of_small_words_does_not_claim_every_memory(space):
    space.save(*MEMORIES)
    space.correct("alias", "herald", "the")
    assert space.entity("herald").mentions == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("merge", "harald", "ledger"), NotFound, "Did you mean herald"),
        (("merge", "Postgres", "PostgreSQL"), Conflict, "already one entity"),
        (("split", "herald", "ledger"), Conflict, "not one entity"),
        (("split", "herald"), Conflict, "own name"),
        (("alias", "herald"), InvalidInput, "also needs other"),
        (("ignore", "herald", "ledger"), InvalidInput, "takes no other"),
        (("alias", "herald", "!!"), InvalidInput, "at least one letter"),
        (("declare", "Marta"), NotFound, "It is ignored; `clew entity undo"),
    ],
)
def test_a_slip_is_refused_and_changes_nothing(space, arguments, error, message):
    space.save(*MEMORIES[:4])
    ignoring = space.correct("ignore", "Marta")
    with pytest.raises(error, match=message):
        space.correct(*arguments)
    assert [correction.id for correction in space.corrections().items] == [ignoring.id]


def test_the_order_of_corrections_does_not_depend_on_the_clock(space, opened, monkeypatch, tmp_path):
    space.save("Marta owns cart-svc.", "Kofi owns basket-svc.")
    space.correct("merge", "basket-svc", "cart-svc")
    an_hour_ago = corrections.now_micros() - 3_600_000_000
    monkeypatch.setattr(corrections, "now_micros", lambda: an_hour_ago)
    space.correct("split", "cart-svc", "basket-svc")

    assert sorted(space.listed(type="service")) == ["basket-svc", "cart-svc"]
    assert [it.action for it in space.corrections().items] == ["split", "merge"]
    file = tmp_path / "export.jsonl"
    file.write_text("".join(json.dumps(line) + "\n" for line in space.memory.export([space.name])))
    with opened() as restored:
        restored.import_file(file)
        assert restored.entities(type="service", namespace=space.name).total == 2
