"""After any edits, the graph of the code is what reading it afresh would give."""

import os
import random

from tests.support.shop_code import FILES, save
from tests.support.stores import NO_EMBEDDER, Store

EDITS = (
    ("def total", "def amount"),
    ("class Cart:", "class Basket:"),
    ("(GiftCart)", "(Invoice)"),
    ("cart: Cart", "cart: Invoice"),
    ("shop.money", "shop.coins"),
    ("def ", "\ndef "),
    ("invoice.total()", "invoice.total(); invoice.total()"),
)


def described(store):
    """Each edge as Kùzu has it, with its sites."""
    with store.workspace.code.asked() as (db, _):
        symbols = db.symbols.in_files(it.number for it in db.symbols.files("default", "shop"))
        names = {it.number: (it.path, it.name) for it in symbols}
        edges = [edge for verb in range(3) for edge in store.workspace.code.edges.out_of(names, verb)]
        assert sorted(edges) == sorted(db.code.edges())
        return sorted((names[it.source], names[it.target], *it[2:]) for it in db.symbols.sites(edges))


def test_edits_leave_what_a_rebuild_gives(tmp_path):
    chance, engine = random.Random(3), os.environ.get("CLEW_TEST_GRAPH_ENGINE", "kuzu")
    with Store(tmp_path, graph={"engine": engine}, **NO_EMBEDDER) as store:
        save(store)
        assert len(described(store)) > 10
        for _ in range(5):
            for _ in range(4):
                path = chance.choice([*FILES, "shop/coins.py"])
                text = FILES.get(path, FILES["shop/money.py"])
                for edit in chance.sample(EDITS, 3):
                    text = text.replace(*edit)
                save(store, {path: text if chance.random() < 0.85 else None})
                mended = described(store)
            store.workspace.code.feed.rebuild()
            assert described(store) == mended
