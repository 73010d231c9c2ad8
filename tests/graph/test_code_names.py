"""Names in notes, and the definitions, files and folders that they mean."""

import pytest

from clew.graph import notes
from clew.index.catalog import Criteria
from tests.graph.conftest import Space
from tests.support.shop_code import FILES

NODE = "class Node:\n    def handler(self):\n        pass\n\n\ndef merge_lines():\n    pass\n"
WALK = "class Tree:\n    def walk(self):\n        pass\n\n\ndef walk():\n    pass\n"


def store_code(space, files, project="shop"):
    for path, text in files.items():
        space.save_document(path, text, project=project)


def workspace_of(space):
    return space.memory.client.transport.engine.workspace


def code_in(space, memory_id):
    with workspace_of(space).database.reading() as db:
        [named] = notes.code_named(db, db.memories.rows_by_id([memory_id]).values()).values()
    return [":".join(filter(None, (it.path, it.symbol))) for it in named]


def notes_on(space, *place):
    workspace = workspace_of(space)
    with workspace.database.reading() as db:
        found = notes.notes_naming(workspace.graph, db, workspace.catalog.scope(Criteria((space.name,))), *place)
    return [it.written for it in found]


@pytest.fixture(scope="module")
def shop(shared_store):
    space = Space(shared_store)
    store_code(space, FILES | {"shop/core/tree.py": NODE, "shop/walking.py": WALK})
    store_code(space, {"shop/cart.py": "def checkout():\n    pass\n"}, "till")
    return space


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Cart.total rounds twice.", ["shop/cart.py:Cart.total"]),
        ("Call merge_lines after checkout().", ["shop/core/tree.py:merge_lines", "shop/pay.py:checkout"]),
        ("`total` is slow.", ["shop/cart.py:Cart.total", "shop/pay.py:Invoice.total"]),
        ("`total` in pay.py is slow.", ["shop/pay.py:Invoice.total", "shop/pay.py"]),
        ("A GiftCart is no shop.pay.Invoice.", ["shop/cart.py:GiftCart", "shop/pay.py:Invoice"]),
        ("Use invoice.total() and not math.rounded().", ["shop/pay.py:Invoice.total"]),
        ("walk() recurses.", ["shop/walking.py:Tree.walk", "shop/walking.py:walk"]),
        ("walk() in walking.py recurses.", ["shop/walking.py:walk", "shop/walking.py"]),
        ("A `Node` has no parent.", ["shop/core/tree.py:Node"]),
        ("The handler runs on Node and Node.js, and retry is off at checkout.", []),
        ("No threads in shop/core or in tests/.", ["shop/core", "tests"]),
        ("See /home/ana/src/shop/money.py and shop.core.tree.", ["shop/money.py", "shop/core/tree.py"]),
    ],
)
def test_a_name_that_is_written_as_code_means_what_fits(shop, text, meant):
    assert code_in(shop, shop.remember(text, project="shop").id) == meant


def test_a_note_means_its_own_project_first(shop):
    note = shop.remember("checkout() in cart.py opens the drawer.", project="till")
    assert code_in(shop, note.id) == ["shop/cart.py:checkout", "shop/cart.py"]
    assert notes_on(shop, "till", "shop/cart.py") == ["cart.py"]
    assert "cart.py" not in notes_on(shop, "shop", "shop/cart.py")


def test_a_note_follows_the_code_that_comes_and_goes(space):
    [note] = space.save("merge_lines drops coupons.")
    store_code(space, {"shop/tree.py": NODE})
    assert code_in(space, note) == ["shop/tree.py:merge_lines"]
    store_code(space, {"shop/tree.py": NODE.replace("merge_lines", "join_lines")})
    assert (code_in(space, note), space.names(note)) == ([], ["merge_lines"])
    store_code(space, {"shop/lines.py": NODE})
    assert code_in(space, note) == ["shop/lines.py:merge_lines"]


def test_notes_come_most_specific_first(space):
    store_code(space, FILES)
    space.save("Cart.total rounds.", "GiftCart is new.", "`Cart` is shared.", "No floats in shop/.", "pay.py is old.")
    space.remember("Ask before you edit this.", files=["shop/cart.py"], project="shop")
    space.archive(space.remember("Cart.total is wrong.").id)
    assert notes_on(space, "shop", "shop/cart.py", "Cart.total") == ["Cart.total", "Cart", "shop/cart.py", "shop/"]
    assert notes_on(space, "shop", "shop/cart.py") == ["shop/cart.py", "Cart", "GiftCart", "Cart.total", "shop/"]
    assert notes_on(space, "shop", "shop")[:3] == ["shop/", "shop/cart.py", "pay.py"]
    assert [it.text for it in space.impact("Cart.total", limit=2).notes] == ["Cart.total rounds.", "`Cart` is shared."]


def test_a_file_that_is_not_synced_is_found_by_its_spelling(space):
    space.remember("Never edit schema.sql by hand.", project="shop")
    space.remember("Tidy it.", files=["db/schema.sql"], project="till")
    assert notes_on(space, "shop", "db/schema.sql") == ["schema.sql"]
    assert notes_on(space, "shop", "db/seed.sql") == []
