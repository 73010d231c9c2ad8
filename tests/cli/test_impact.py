"""`clew impact` and `clew locate` in a real checkout."""

import pytest

from tests.support.repositories import Repo
from tests.support.serving import NO_MODELS, serving
from tests.support.shop_code import CART, FILES, PAY


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("impact")
    repo = Repo(folder / "shop")
    repo.commit("Open the shop", FILES)
    with serving(folder / "home", **NO_MODELS) as served:
        served.memory.sync(repo.root)
        yield served, repo


def test_a_path_is_read_from_the_working_directory(shop, monkeypatch):
    served, repo = shop
    monkeypatch.chdir(repo.root / "tests")

    printed = served.cli("impact", "../shop/cart.py:8").output
    assert "Callers (1)\n  shop/pay.py:15  checkout\n" in printed
    assert "tests/test_cart.py:5  test_total" in printed
    assert served.cli_json("impact", "Cart.total") == served.operation("impact", {"name": ["Cart.total"]}).json()
    assert "Give a NAME or --diff" in served.cli("impact", exits=2).output


def test_a_diff_names_the_definitions_that_it_touches(shop, monkeypatch):
    served, repo = shop
    monkeypatch.chdir(repo.root)

    def touched(*revision):
        return [it["name"] for it in served.cli_json("impact", "--diff", *revision)["of"]]

    assert touched() == []
    repo.git("checkout", "-qb", "work")
    repo.commit("Rename the total", {"shop/cart.py": "\n\n" + CART.replace("def total", "def amount")})
    repo.write({"shop/pay.py": PAY.replace("return 1", "return 2").replace("\n", "\r\n"), "new.py": "x = 1\n"})

    assert touched() == ["Invoice.total"]
    assert touched("main") == ["Cart.total", "Invoice.total"]
    assert touched("main..work") == ["Cart.total"]
    assert [it.name for it in served.memory.impact_of_diff("main..work").callers] == ["checkout"]
    assert "git knows no commit" in served.cli("impact", "--diff", "main..--output=x", exits=1).output


def test_locate_reads_a_task_from_its_words_or_from_standard_input(shop):
    served, _ = shop

    printed = served.cli("locate", "-l", "1", stdin="Cart.total leaves out the tax\n\nSince Monday.\n").output
    assert printed.startswith("1. shop/cart.py\n  symbols  Cart.total (8-10)") and "2. " not in printed
    assert "  tests    tests/test_cart.py\n" in printed
    assert served.cli_json("locate", "tax", "later") == served.operation("locate", {"query": "tax later"}).json()
    assert "No source file matches" in served.cli("locate", "zanzibar").output
    assert "Give a task" in served.cli("locate", exits=2).output
