"""From a task to its files."""

import pytest

from clew.model import limits
from clew.model.errors import Forbidden, LimitExceeded, NotFound
from tests.support.shop_code import FILES, save
from tests.support.stores import NO_EMBEDDER, NO_RERANKER, Store, token

MAIL = "def send(letter):\n    return deliver(letter)\n\n\ndef deliver(letter):\n    raise OSError(letter)\n"
OTHERS = {
    "shop/mail.py": MAIL,
    "shop/stock/utils.py": "def reserve(item):\n    return item\n",
    "CHANGELOG.md": "# 1.1\n\nTax comes later. The tax on a cart was wrong.\n",
    "docs/tax.md": "# Tax\n\nThe tax on a cart comes later.\n",
}
TRACE = """It crashes on a holiday
Traceback (most recent call last):
  File "C:\\venv\\site-packages\\shop\\pay.py", line 115, in checkout
  File "/srv/app/shop/mail.py", line 2, in deliver
  File "/usr/lib/python3/email/utils.py", line 7, in wrap
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("locate") / "store", **NO_EMBEDDER) as store:
        save(store, FILES | OTHERS)
        yield store


def paths(store, task, **fields):
    return [it.path for it in store("locate", query=task, **fields).files]


def test_a_file_comes_with_its_symbols_tests_reasons_and_notes(store):
    note = store.remember("shop/cart.py must round half up, as the auditors asked", project="shop")
    store.remember("shop/mail.py retries for a day", project="shop")

    found = store("locate", query="`Cart.total` leaves out the tax", limit=1)
    [file] = found.files
    assert (file.path, file.project, file.tests) == ("shop/cart.py", "shop", ["tests/test_cart.py"])
    assert (file.symbols[0].name, file.symbols[0].lines) == ("Cart.total", (8, 10))
    assert "`Cart.total`" in file.because[0] and '"tax"' in file.because[-1]
    assert ([it.id for it in found.notes], found.notices) == ([note.id], [])


def test_documents_rank_only_by_name_and_tests_only_when_asked_for(store):
    assert paths(store, "The tax on a cart is wrong", limit=50) == ["shop/cart.py", "shop/pay.py"]
    assert paths(store, "Say in docs/tax.md when it is due")[0] == "docs/tax.md"
    assert paths(store, "fix the flaky test of the subtotal")[0] == "tests/test_cart.py"
    assert paths(store, "tests/test_cart.py is slow")[0] == "tests/test_cart.py"


@pytest.mark.parametrize(
    "trace",
    [
        TRACE,
        TRACE.replace("\n", "\r\n"),
        "It crashes\n  at deliver (/a/shop/mail.py:2:9)\n  at checkout (/a/shop/pay.py:15:1)\n  at x (lib/utils.py:1)",
    ],
)
def test_the_innermost_of_the_projects_frames_leads(store, trace):
    first, second, *rest = store("locate", query=trace).files

    # Line 2 is now in another function.
    assert (first.path, first.symbols[0].name) == ("shop/mail.py", "deliver")
    assert (second.path, second.symbols[0].name) == ("shop/pay.py", "checkout")
    assert first.because[0] == "the task points to its line 2"
    assert not any("points to" in reason for it in rest for reason in it.because)


def test_a_similar_commit_leads_to_its_file_under_the_present_name(store):
    save(store, FILES | OTHERS, namespace="past")
    history = [
        ("Stop the umlauts from being garbled", {"files": ["shop/post.py", "CHANGELOG.md"]}),
        ("Move it", {"files": ["shop/mail.py"], "renamed": {"shop/mail.py": "shop/post.py"}}),
        ("Reserve items", {"files": ["shop/stock/utils.py"]}),
    ]
    items = [
        {"commit": str(day) * 40, "message": message, "author": "Ana", "created_at": f"2026-03-0{day}", **fields}
        for day, (message, fields) in enumerate(history, 1)
    ]
    store("save_commits", items=items, project="shop", namespace="past")

    [file] = store("locate", query="garbled umlauts", namespace="past").files
    assert file.path == "shop/mail.py"
    assert file.because == ['a similar commit changed it: 11111111 "Stop the umlauts from being garbled"']
    assert paths(store, "garbled umlauts") == []


def test_a_long_issue_is_read_to_its_end_and_a_secret_is_not_read(store):
    log = "\n".join(f'12:00 "worker{it}" AND idle* OR w{it}x' for it in range(500))
    assert len(log) > 2 * limits.QUERY_CHARACTERS
    assert paths(store, f"It hangs\n{log}\n{TRACE}")[0] == "shop/mail.py"
    assert paths(store, "it fails at postgres://ana:reserve@db/x") == []
    for odd in ("?", "\0", "the", "') OR 1 --", "a." * 5_000, "x" * 20_000, "/" * 20_000):
        assert paths(store, odd) == []
    with pytest.raises(LimitExceeded, match="query"):
        paths(store, "x" * (limits.TASK_CHARACTERS + 1))


def test_projects_and_namespaces_stay_apart(store):
    for project in ("books", "shop"):
        save(store, {f"{project}.py": "def zanzibar():\n    pass\n"}, project=project, namespace="vault")

    assert paths(store, "zanzibar") == []
    assert sorted(paths(store, "zanzibar", namespace="vault")) == ["books.py", "shop.py"]
    assert paths(store, "zanzibar", namespace="vault", project="books") == ["books.py"]
    assert paths(store, "zanzibar", namespace="vault", prefer_project="shop") == ["shop.py"]
    with pytest.raises(NotFound, match="clew sync"):
        paths(store, "zanzibar", namespace="empty")
    with pytest.raises(Forbidden):
        paths(store, "zanzibar", namespace="vault", by=token(read=["default"]))


def test_meaning_finds_a_file_that_shares_no_word(tmp_path):
    with Store(tmp_path / "store", **NO_RERANKER) as store:
        save(store, FILES | OTHERS)
        first = store("locate", query="postal messages never arrive").files[0]
        assert (first.path, first.because) == ("shop/mail.py", ["it is close in meaning"])
