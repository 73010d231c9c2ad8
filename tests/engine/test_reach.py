"""What is stored can be reached, in any script and along links, and what is filtered out cannot."""

import pytest

from tests.support.stores import Store, token

NEIGHBOUR = "`herald` runs in Frankfurt"
SEED = "`herald` sends the receipts"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我们每天晚上备份数据库然后重启服务", "数据库"),
        ("毎晩データベースをバックアップします", "データベース"),
        ("데이터베이스를 매일 백업합니다", "데이터베이스"),
        ("Inês reviews the releases", "Ines"),
        ("Ines reviews the releases", "INÊS"),
        ("Die Straße ist gesperrt", "strasse"),
        ("Резервная копия создаётся ночью", "копия"),
        ("डेटाबेस हर रात सहेजा जाता है", "डेटाबेस"),
    ],
)
def test_other_scripts_are_found_by_keyword(store, text, query):
    store("remember_many", items=[{"text": text}, {"text": "staging 周末 спит 주말 sleeps"}])
    assert store.found(query) == [text]


@pytest.fixture(scope="module")
def linked_store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("reach") / "home") as store:
        yield store


def test_a_fact_one_link_away_gets_onto_a_full_page_with_its_path(linked_store):
    topics = "printed shredded audited archived numbered scanned signed stamped filed counted sorted copied".split()
    texts = [SEED, NEIGHBOUR, *(f"The service desk runs {topic} receipts" for topic in topics)]
    seed, needed, *_ = linked_store("remember_many", items=[{"text": it, "namespace": "page"} for it in texts]).items
    question = {"query": "where does the service that sends the receipts run?", "namespaces": ["page"]}
    plain, expanded = (linked_store("search", graph=graph, **question).results for graph in (False, True))

    assert len(plain) == len(expanded) == 10
    assert needed.id not in [hit.id for hit in plain]
    [[via]] = [hit.via for hit in expanded if hit.id == needed.id]
    assert (via.seed, via.link, via.entity) == (seed.id, "entity", "herald")


HIDDEN = {
    "another project": {"project": "vault"},
    "archived": {"archived": True},
    "superseded": {"ref": "old"},
    "not readable": {"namespace": "vault"},
}


@pytest.mark.parametrize("how", [None, *HIDDEN])
def test_a_hidden_neighbour_is_neither_returned_nor_a_stepping_stone(store, how):
    hidden = {"text": "`herald` depends on `ledger`", "project": "shop", **HIDDEN.get(how, {})}
    beyond = "`ledger` is written in Rust"
    store.restore([hidden, *({"text": text, "project": "shop"} for text in (SEED, NEIGHBOUR, beyond))])
    if how == "superseded":
        store.remember("That changed", supersedes=["old"])
    scope = {"projects": ["shop"], "all_namespaces": True, "graph": True, "by": token(read=["default"])}

    for query in ("what sends the receipts?", "herald", "what do I know about herald"):
        found = set(store.found(query, "hybrid", **scope))
        assert found == {SEED, NEIGHBOUR} if how else found >= {SEED, NEIGHBOUR, hidden["text"]}
