"""What a change reaches."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from clew.model.errors import Forbidden, NotFound
from tests.support.shop_code import CART, FILES, PAY, places, save
from tests.support.stores import NO_EMBEDDER, Store, token


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "store", **NO_EMBEDDER) as store:
        save(store)
        yield store


def test_callers_are_call_sites_and_tests_stand_apart(store):
    found = store("impact", name="Cart.total", depth=2)

    assert [(it.name, it.path, it.line, it.kind) for it in found.of] == [("Cart.total", "shop/cart.py", 8, "method")]
    assert [(it.name, it.line, it.depth, it.certain) for it in found.callers] == [
        ("checkout", 15, 1, True),
        ("retry", 19, 2, True),
    ]
    assert [(it.name, it.line) for it in found.tests] == [("test_total", 5)]
    assert (found.complete, found.notices) == (True, [])

    guessed = store("impact", name="Cart.subtotal")
    assert [(it.name, it.certain) for it in guessed.callers] == [("Cart.total", True), ("guess", False)]
    # One reaches it through a caller, and the other is only named after it.
    assert [(it.name, it.depth, it.certain) for it in guessed.tests] == [
        ("test_total", 2, True),
        ("test_subtotal", 1, False),
    ]
    assert [it.name for it in guessed.implementers] == ["GiftCart.subtotal"]
    assert places(store("impact", name="GiftCart.subtotal").through) == ["shop/cart.py:10"]


def test_a_type_a_file_and_a_folder_stand_for_what_they_hold(store):
    cart, file, folder = (store("impact", name=it) for it in ("Cart", "cart.py", "shop/"))

    assert [(it.name, it.depth) for it in cart.implementers] == [("GiftCart", 1), ("Voucher", 2)]
    assert places(cart.callers) == places(file.callers) == ["shop/pay.py:15", "shop/pay.py:23"]
    assert places(file.importers) == ["shop/pay.py:1"]
    assert (folder.of[0].kind, folder.callers, folder.importers) == ("folder", [], [])
    assert {it.path for it in folder.tests} == {"tests/test_cart.py"}


def test_each_way_of_naming(store):
    for name in ("shop/cart.py:8", "cart.py:10", "shop/cart.py::Cart.total", "shop.cart.Cart.total()", "cart#total"):
        assert [it.name for it in store("impact", name=name).of] == ["Cart.total"], name
    choice = store("impact", name="total")
    assert (places(choice.of), choice.callers) == (["shop/cart.py:8", "shop/pay.py:9"], [])
    assert choice.ambiguous and not choice.complete and "shop/cart.py:8" in choice.notices[0]
    with pytest.raises(NotFound, match="The nearest are checkout"):
        store("impact", name="chekout")
    for odd in ("') DETACH DELETE s //", "%", "shop/cart.py:999", "..", ":"):
        with pytest.raises(NotFound, match="No definition"):
            store("impact", name=odd)


def test_a_namesake_in_another_project_or_namespace_is_another_thing(store):
    save(store, {"lib.py": "def rounded(x):\n    pass\n\nrounded(1)\n"}, project="books")
    save(store, {"vault.py": "def zanzibar():\n    pass\n"}, namespace="vault")

    assert [it.project for it in store("impact", name="rounded").of] == ["books", "shop"]
    assert places(store("impact", name="rounded", project="books").callers) == ["lib.py:4"]
    assert places(store("impact", name="rounded", prefer_project="shop").callers) == ["shop/cart.py:10"]
    assert store("impact", name="checkout", prefer_project="books").of[0].project == "shop"
    with pytest.raises(NotFound, match="name one of: books, shop"):
        store("impact", name="rounded", project="crm")
    with pytest.raises(NotFound) as refusal:
        store("impact", name="zanzibor", by=token(read=["default"]))
    assert "zanzibar" not in str(refusal.value)
    with pytest.raises(Forbidden):
        store("impact", name="zanzibar", namespace="vault", by=token(read=["default"]))


@pytest.mark.sqlite_only
def test_a_cycle_ends_and_a_long_list_says_where_it_was_cut(store):
    callers = "".join(f"def caller_{it}():\n    ping()\n" for it in range(30))
    save(store, {"loop.py": f"def ping():\n    pong()\n\ndef pong():\n    ping()\n{callers}"})

    whole, cut = (store("impact", name="ping", depth=10, limit=it) for it in (100, 5))
    assert (len(whole.callers), whole.complete) == (32, True)
    assert (len(cut.callers), cut.totals["callers"], cut.complete) == (5, 31, False)
    assert "callers at 5 of 31. The walk stopped at depth 1" in cut.notices[0]


@pytest.mark.sqlite_only
def test_what_is_not_read_is_said(store):
    save(
        store, {"run.lua": "function run() end\n", "broken.py": "from shop.money import rounded\nrounded(1)\ndef (:\n"}
    )

    script, function = store("impact", name="run.lua"), store("impact", name="rounded")
    assert not script.complete and "lua" in script.notices[0]
    assert "shop/cart.py:10" in places(function.callers)
    assert not function.complete and "broken.py" in function.notices[0]


def test_it_follows_edits_and_survives_a_reindex_and_an_export(store):
    def callers(name="Cart.total"):
        return places(store("impact", name=name).callers)

    assert callers() == ["shop/pay.py:15"]
    save(store, {"shop/pay.py": "\n\n" + PAY})
    assert callers() == ["shop/pay.py:17"]
    save(store, {"shop/cart.py": CART.replace("def total", "def amount")})
    assert callers("Cart.amount") == []
    save(store, {"shop/cart.py": CART})
    assert callers() == ["shop/pay.py:17"]
    # Only an import changes, which is in no chunk.
    save(store, {"shop/cart.py": CART.replace("shop.money", "decimals")})
    assert callers("rounded") == []

    store("reindex")
    lines = store.export()
    store.empty()
    store.restore(lines)
    store.reopen()
    assert (callers(), callers("rounded")) == (["shop/pay.py:17"], [])
    save(store, {"shop/pay.py": None})
    assert callers() == []


@pytest.mark.sqlite_only
def test_a_forgotten_passage_takes_its_symbols_with_it(store):
    save(
        store, {"secret.py": f"def zanzibar():\n    '''{'Quillon takes over. ' * 10}'''\n\n\n{FILES['shop/money.py']}"}
    )
    store("impact", name="zanzibar")
    store("forget", id=store("document", path="secret.py", project="shop").passages[0].id, purge=True)

    with pytest.raises(NotFound):
        store("impact", name="zanzibar")
    store.close()
    assert store.files_holding("zanzibar") + store.files_holding("Quillon") == []
    store.open(**NO_EMBEDDER)


@pytest.mark.sqlite_only
def test_what_nothing_calls_is_found_by_its_name(store):
    limits = "LIMIT = 3\n\n\ndef on_paid():\n    return LIMIT\n"
    user = "from limits import on_paid\n\n\ndef listen(queue):\n    queue.on(on_paid)\n"
    save(store, {"limits.py": limits, "app/listen.py": user, "app/other.py": "on_paid = None\nprint(on_paid)\n"})

    assert [(it.name, it.line) for it in store("impact", name="LIMIT").mentions] == [("on_paid", 5)]
    assert places(store("impact", name="limits.py:4").mentions) == ["app/listen.py:5"]
    assert store("impact", name="Cart.total").mentions == []
    save(store, {"shop/money.py": FILES["shop/money.py"].replace("rounded", "to_cents")})
    assert places(store("impact", name="shop/money.py:rounded", lenient=True).mentions) == ["shop/cart.py:10"]


@pytest.mark.sqlite_only
def test_the_lines_beside_a_passage_outlast_its_archiving_and_are_redacted_with_it(store):
    first = f"def first():\n    '''{'It is long enough to stand alone. ' * 6}'''\n"
    save(store, {"two.py": f"from shop.money import rounded  # ZZ-4711\n\n{first}\n\ndef second():\n    rounded(1)\n"})
    store("archive", id=store("document", path="two.py", project="shop").passages[0].id)
    assert "two.py:8" in places(store("impact", name="rounded").callers)

    store.reopen(redact={"patterns": [r"ZZ-\d+"]})
    store("redact")
    assert "ZZ-4711" not in str(store.export())


@pytest.mark.sqlite_only
def test_a_reindex_gives_no_wrong_answer_meanwhile(store):
    with ThreadPoolExecutor() as pool:
        rebuilding = pool.submit(lambda: [store.workspace.code.feed.rebuild() for _ in range(3)])
        while not rebuilding.done():
            with suppress(NotFound):  # only if it was overtaken three times, and it then says so
                found = store("impact", name="Cart.total")
                assert found.callers or not found.complete
