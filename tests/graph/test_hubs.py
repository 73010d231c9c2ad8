"""Filters apply before any count or limit, and a much-mentioned entity still links."""

import pytest


def save(space, texts, **fields):
    space.memory.remember_many({"text": text, "namespace": space.name, **fields} for text in texts)


def linked(space, query, **options):
    found = space.memory.search(query, namespaces=[space.name], graph=True, **options).results
    return {hit.text: hit.score for hit in found if hit.via}


@pytest.mark.parametrize("hidden", [{"project": "other"}, {"project": "shop", "kind": "decision"}])
def test_hidden_memories_do_not_weaken_a_link(space, hidden):
    save(space, ["herald sends the receipts", "Marek is on call for herald"], project="shop")
    visible = {"kinds": ["fact"], "projects": ["shop"]}
    [before] = space.memory.search(
        "receipts", namespaces=[space.name], graph=True, explain=True, **visible
    ).explain.links
    save(space, (f"the backlog of herald reached {number}" for number in range(120)), **hidden)

    [after] = space.memory.search(
        "receipts", namespaces=[space.name], graph=True, explain=True, **visible
    ).explain.links

    assert (after.id, after.entity, after.strength) == (before.id, "herald", pytest.approx(before.strength, abs=0.05))


def test_archived_memories_make_no_hub(space):
    space.save("herald sends the receipts", "Marek is on call for herald")
    lines = ({"text": f"Queue {number} is drained by herald", "archived": True} for number in range(101))
    space.memory.client.call("import", {"items": list(lines), "namespace": space.name})
    assert list(linked(space, "who do I ask about receipts?")) == ["Marek is on call for herald"]


def test_a_hub_leads_to_the_memories_that_add_most(space):
    space.save("herald sends the receipts", "Marek answers the pager for herald")
    save(space, (f"Queue number {number} is drained by herald" for number in range(150)))
    found = space.memory.search("pager receipts", namespaces=[space.name], graph=True, explain=True)
    texts = {hit.id: hit.text for hit in found.results}
    assert "Marek answers the pager for herald" in [texts.get(link.id) for link in found.explain.links]


def test_a_name_is_found_behind_any_number_of_filtered_mentions(space, monkeypatch):
    monkeypatch.setattr("clew.graph.links.MOST_NAMED_ROWS", 20)
    space.remember("We tuned the retention of Kafka", project="shop")
    save(space, (f"Kafka partition {number} was moved" for number in range(110)), project="other")
    found = space.memory.search("Kafka", namespaces=[space.name], projects=["shop"])
    assert (found.entity.name, len(found.results)) == ("Kafka", 1)
