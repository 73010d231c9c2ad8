"""The graph's own answers to a routed search, and the map of a project."""

import pytest

from clew.model.errors import NotFound
from tests.support.repositories import Repo
from tests.support.serving import NO_MODELS, serving
from tests.support.shop_code import CART, FILES, PAY

README = "# Shop\n\n[![CI](https://example.com/ci.svg)](https://example.com)\n\nShop is a till for market stalls.\n"
MAIL = (
    '"""Sends the receipts to buyers."""\nfrom shop.cart import Cart\n\n\ndef send(cart: Cart):\n    cart.subtotal()\n'
)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listings")
    repo = Repo(folder / "shop")
    repo.commit("Open the shop", FILES | {"README.md": README, "mail/__init__.py": MAIL}, date="2026-01-05T10:00Z")
    repo.git("tag", "v1.0.0")
    repo.commit("Round the total", {"shop/cart.py": CART + "# 1\n"}, date="2026-03-10T10:00Z")
    repo.commit("Retry a payment", {"shop/pay.py": PAY + "# 1\n"}, date="2026-03-12T10:00Z")
    repo.git("tag", "v1.1.0")
    repo.write({"shop/cart.py": CART + "# 2\n"})
    repo.git(
        "commit", "-qam", "Allow gift carts", "--author", "Bo Lind <bo@example.com>", "--date", "2026-04-02T10:00Z"
    )
    with serving(folder / "home", **NO_MODELS) as served:
        served.memory.sync(repo.root)
        served.memory.remember("Marek is on call this week", project="shop", kind="convention")
        yield served


def ask(served, question, **options):
    return served.memory.search(question, route=True, now="2026-09-01", timezone="UTC", **options)


@pytest.mark.parametrize(
    ("question", "asks", "names"),
    [
        ("who calls Cart.total?", "callers", ["checkout"]),
        ("who calls rounded", "callers", ["Cart.total"]),
        ("callers of total in cart.py", "callers", ["checkout"]),
        ("what imports shop/money.py", "callers", ["shop/cart.py"]),
        ("which classes extend Cart", "implementers", ["GiftCart", "Voucher"]),
        ("which tests cover Cart.total", "tests", ["test_total"]),
        ("who knows cart.py best", "experts", ["Ana Ruiz", "Bo Lind"]),
        ("what changed in cart.py recently", "changes", ["Allow gift carts", "Round the total", "Open the shop"]),
        ("what changed in shop/ in March", "changes", ["Retry a payment", "Round the total"]),
        ("what changed between v1.0.0 and 1.1", "changes", ["Retry a payment", "Round the total"]),
        ("what went into v1.0.0", "changes", ["Open the shop"]),
        ("what's new since the last release", "changes", ["Allow gift carts"]),
        ("what did Bo Lind change", "changes", ["Allow gift carts"]),
        ("which files must I change to allow gift carts", "files", ["GiftCart", "Voucher", "send"]),
        ("what is this project", "overview", ["cart.py", "pay.py", "__init__.py", "money.py"]),
    ],
)
def test_a_question_gets_its_listing(served, question, asks, names):
    listing = ask(served, question).listing
    assert (listing.asks, listing.total, listing.complete) == (asks, len(names), True)
    assert [it.name for it in listing.items] == names or (asks == "overview" and len(listing.items) == len(names))


def test_other_questions_get_none_and_an_unknown_name_gets_the_nearest(served):
    for question in ("who is on call this week", "what changed in the zeppelin hangar", "how does Cart.total round"):
        assert ask(served, question).listing is None, question
    slip = ask(served, "who calls Cart.totl")
    assert slip.listing is None and "The nearest are Cart.total" in slip.notices[0]


def test_a_listing_keeps_to_the_filters_and_the_budget(served):
    assert ask(served, "who calls Cart.total", projects=["books"]).listing is None
    assert ask(served, "who calls Cart.total", namespaces=["other"]).listing is None
    assert [it.path for it in ask(served, "who calls Cart.subtotal", paths=["mail"]).listing.items] == [
        "mail/__init__.py"
    ]
    cut = ask(served, "who calls Cart.subtotal", max_tokens=30).listing
    assert (len(cut.items), cut.total, cut.complete) == (1, 3, False)


def test_it_stands_above_the_results_or_is_the_answer_and_a_plain_search_points_to_it(served):
    printed = served.cli("search", "who calls Cart.total", "--route").output
    assert printed.index("Callers of Cart.total (1)\n  shop/pay.py:15  checkout") < printed.index("[1]")
    answered = ask(served, "who calls Cart.total", synthesize=True)
    assert answered.answer.found and "`shop/pay.py:15` checkout" in answered.answer.text and answered.results

    plain = served.memory.search("who calls Cart.total")
    assert plain.listing is None and any("--route" in it for it in plain.notices)
    assert not any("--route" in it for it in served.memory.search("who is on call this week").notices)


def test_an_overview_uses_the_projects_own_words_within_its_budget(served):
    whole = served.memory.overview()
    parts = {it.path: it for it in whole.parts}

    assert whole.text.startswith("shop: Shop is a till for market stalls.\n4 source file(s)")
    assert parts["mail/__init__.py"].about == "Sends the receipts to buyers."
    assert parts["mail/__init__.py"].depends_on == ["shop/cart.py"]
    assert (parts["shop/cart.py"].symbols[0].name, parts["shop/cart.py"].people) == ("Cart", ["Ana Ruiz", "Bo Lind"])
    assert [it.path for it in served.memory.overview("mail").parts] == ["mail/__init__.py"]
    for tokens in (50, 70, 100):
        short = served.memory.overview(max_tokens=tokens)
        assert len(short.text.encode()) <= 4 * tokens and all(it.path in short.text for it in short.parts)
    with pytest.raises(NotFound, match="No definition, file or folder"):
        served.memory.overview("billing")


def test_priming_opens_with_a_short_one(served):
    primed = served.memory.prime(project="shop", max_tokens=400).text
    assert primed.index("a till for market stalls") < primed.index("Marek is on call") and len(primed) <= 1600
    assert "market stalls" not in served.memory.prime(project="books").text
