"""Notes that the code has outrun."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from clew.model.errors import Conflict, NotFound
from clew.model.injection import entry
from tests.support.repositories import Repo

TOTAL = """
def line_total(lines, rate):
    net = sum(line.price * line.count for line in lines if not line.free)
    return round(net * (1 + rate), 2)
"""
CART = """
class Cart:
    def merge_lines(self, other):
        for line in other.lines:
            self.lines.setdefault(line.sku, []).append(line.count)
        return len(self.lines)

    def checkout(self):
        return 1
"""
PAY = "def charge_card(card):\n    return card.charge('now')\n"
FILES = {"shop/cart.py": CART + TOTAL, "shop/pay.py": PAY, "legacy/sync/feed.py": "FEED = 'http://feeds'\n"}


@pytest.fixture
def shop(tmp_path, memory):
    repo = Repo(tmp_path / "shop")
    repo.commit("Begin", FILES)
    memory.sync(repo.root)
    return repo


def note(memory, text, **fields):
    return memory.remember(text, **{"project": "shop"} | fields).id


def drift(memory, id):
    return [(it.name, it.change, it.to, it.commit) for it in memory.details(id).drift]


def test_a_note_says_which_commit_removed_or_renamed_what_it_names(memory, shop):
    texts = ("`line_total` rounds late", "Cart.merge_lines keeps order", "Mind shop/pay.py", "legacy/sync/ is frozen")
    total, merge, pay, folder = (note(memory, text) for text in texts)
    renamed = shop.commit("Say gross", {"shop/cart.py": CART + TOTAL.replace("line_total", "gross_total")})
    shop.git("checkout", "-qb", "tidy")
    kept = CART[: CART.index("    def merge")] + "    def checkout(self):\n        return 1\n    def empty(self): ...\n"
    removed = shop.commit("Stop merging", {"shop/cart.py": kept + TOTAL.replace("line_total", "gross_total")})
    shop.commit("Document", {"README.md": "# Shop"})
    shop.git("checkout", "-q", "main")
    moved = shop.commit("Move paying", {"shop/pay.py": None, "billing/cards.py": PAY})
    shop.git("merge", "-q", "--no-ff", "-m", "Merge branch 'tidy'", "tidy")
    dropped = shop.commit("Drop the feed", {"legacy/sync/feed.py": None})
    assert memory.sync(shop.root).outrun == 4
    assert drift(memory, total) == [("line_total", "renamed", "gross_total", renamed)]
    assert drift(memory, merge) == [("Cart.merge_lines", "removed", None, removed)]
    assert drift(memory, pay) == [("shop/pay.py", "renamed", "billing/cards.py", moved)]
    assert drift(memory, folder) == [("legacy/sync/", "removed", None, dropped)]
    assert [it.id for it in memory.impact(["gross_total"]).notes] == [total]
    assert {it.id for it in memory.impact(["shop/cart.py"]).notes} == {total, merge}
    hit = next(it for it in memory.search("rounds late").results if it.id == total)
    assert hit.drift[0].subject == "Say gross"
    assert f"line_total renamed to gross_total in {renamed[:8]}]" in entry(dict(hit))
    assert (
        f"line_total renamed to gross_total in {renamed[:8]}"
        in memory.search("What rounds late?", synthesize=True).answer.text
    )
    assert memory.sync(shop.root).outrun == 0

    lines = list(memory.export())
    before = [drift(memory, id) for id in (total, merge, pay, folder)]
    memory.forget_namespace("default")
    memory.call("import", items=lines)
    assert [drift(memory, id) for id in (total, merge, pay, folder)] == before

    memory.forget_document("billing/cards.py", project="shop")
    assert "cards.py" not in json.dumps([it for it in memory.export() if it.get("source") != "git"])
    shop.commit("Bring it back", {"shop/sums.py": TOTAL})
    memory.sync(shop.root)
    assert drift(memory, total) == []
    memory.forget_repository(shop.root)
    assert not any("trails" in line for line in memory.export())


def test_what_is_no_drift(memory, shop, tmp_path):
    more = {"a/Tax.java": "class Tax { int rateOf(int a) { return a; }\n int rateOf() { return 0; } }"}
    more |= {"a/hidden.py": "def hide_all(): ...\n", "a/broken.py": "def break_it(a):\n    return a\n"}
    more["a/mock.py"] = "class MockServer:\n    def make_url(self): return self.host\n"
    more["a/defaults.py"] = "MAX_LINES = 9\n"
    shop.commit("More", more | {"a/alias.py": "def old_name(): ...\n", "a/gone.py": "def drop_me(): ...\n"})
    memory.sync(shop.root)
    for text in ("`line_total` is slow", "`rateOf` is wrong", "`hide_all` in a/hidden.py", "`break_it` is odd"):
        note(memory, text, kind="bug" if "slow" in text else "fact")
    for text in ("The checkout is slow", "`old_name` is public", "feed.py is frozen", "We removed the old `drop_me`"):
        note(memory, text)
    note(memory, "Use mockserver.make_url(), or `MockServer.make_url`")
    note(memory, "`MockServer.make_url` adds the port")
    note(memory, "MAX_LINES is 20 in production")
    note(memory, "a/gone.py has been deleted")
    books = Repo(tmp_path / "books")
    books.commit("Begin", {"README.md": "# Books"})
    memory.sync(books.root)
    note(memory, "`drop_me` is ours too", project="books")
    note(memory, "Make `charge_card` retry", kind="task")
    note(memory, "`Cart.merge_lines` is quadratic", kind="gotcha")
    note(memory, "`Cart.merge_lines` loses lines", kind="bug", metadata={"status": "Closed"})
    cart = CART[: CART.index("    def checkout")].replace("len(self.lines)", "None")
    changes = {"shop/cart.py": cart, "shop/sums.py": TOTAL, ".clewignore": "a/hidden.py\n", "a/gone.py": None}
    changes |= {"a/Tax.java": "class Tax { int rateOf() { return 0; } }", "a/broken.py": "((( def break_it(a:\n"}
    changes |= {"a/mock.py": "class Base:\n    def make_url(self, path): ...\nclass MockServer(Base): ...\n"}
    changes |= {"a/defaults.py": "def most(settings):\n    return settings.get('MAX_LINES')\n"}
    changes |= {"a/alias.py": "from b import new_name\nold_name = new_name\n"}
    changes |= {"legacy/sync/feed.py": None, "shop/feed.py": FILES["legacy/sync/feed.py"]}
    shop.commit("Tidy", changes | {"shop/pay.py": 'def charge_card(\n  card,\n):\n  return card.charge("now")\n'})
    assert memory.sync(shop.root).outrun == 0
    assert [it.text for it in memory.list(limit=100).items if it.drift] == []


def test_an_open_task_says_that_its_code_has_changed_until_someone_settles_it(memory, shop):
    task = note(memory, "Make `line_total` in shop/cart.py round half up", kind="task")
    whole = note(memory, "shop/cart.py needs types", kind="task")
    other = shop.commit("Count nothing", {"shop/cart.py": CART.replace("return 1", "return 0") + TOTAL})
    memory.sync(shop.root)
    assert (drift(memory, task), drift(memory, whole)) == ([], [("shop/cart.py", "changed", None, other)])
    memory.edit(whole, tags=["typing"])
    assert drift(memory, whole)
    memory.edit(whole, text="shop/cart.py still needs types", kind="convention")

    first = shop.commit("Round finer", {"shop/cart.py": CART + TOTAL.replace("2)", "3)")})
    memory.sync(shop.root)
    queue = memory.reviews()
    assert (queue.items, [it.id for it in queue.outrun], queue.outrun_total) == ([], [task], 1)
    confirmed = memory.confirm(task, why="Still open").confirmed
    assert (confirmed.by, confirmed.why, confirmed.drift[0].commit) == ("owner", "Still open", first)
    shop.commit("Elsewhere", {"shop/cart.py": "import os\n" + CART + TOTAL.replace("2)", "3)")})
    memory.sync(shop.root)
    assert (memory.reviews().outrun, [it.id for it in memory.reviews(decided=True).outrun]) == ([], [task])
    assert memory.undo_confirmation(task).drift[0].commit == first
    with pytest.raises(NotFound, match="Nobody has confirmed"):
        memory.undo_confirmation(task)
    with pytest.raises(Conflict, match="has not outrun"):
        memory.confirm(whole)

    memory.confirm(task, if_drift=[first])
    second = shop.commit("Round finest", {"shop/cart.py": CART + TOTAL.replace("2)", "4)")})
    assert memory.sync(shop.root).outrun == 1
    with pytest.raises(Conflict, match=f"changed again: line_total changed in {second[:8]}"):
        memory.confirm(task, if_drift=[first])
    assert drift(memory, task) == [("line_total", "changed", None, second)]
    shop.git("revert", "--no-edit", second)
    memory.sync(shop.root)
    assert drift(memory, task) == []


def test_a_later_note_shows_its_drift_and_one_that_says_done_quiets_a_task(memory, shop):
    old = note(memory, "`charge_card` waits 30 seconds", created_at="2019-01-01")
    note(memory, "`charge_card` waits 60 seconds", created_at="2019-02-01")
    task = note(memory, "`line_total` must round half up (SHOP-12)", kind="task", created_at="2019-01-01")
    shop.commit("Tidy", {"shop/pay.py": "", "shop/cart.py": CART + TOTAL.replace("2)", "3)")})
    assert memory.sync(shop.root).outrun == 3
    assert memory.details(old).later[0].drift[0].change == "removed"
    note(memory, "Fixed SHOP-12: `line_total` rounds half up")
    assert (drift(memory, task), memory.reviews().outrun_total) == ([], 2)


def test_a_note_saved_in_any_folder_drifts_by_a_commit_that_its_writer_had_not_pulled(memory, shop):
    elsewhere = note(memory, "`charge_card` is not idempotent", project="Downloads")
    in_words = note(memory, "The checkout method ignores coupons")
    shop.write({"shop/pay.py": "PAID = 1\n", "shop/cart.py": CART[: CART.index("    def checkout")]})
    shop.git("commit", "-qam", "Stop charging", committed=(datetime.now(UTC) - timedelta(days=2)).isoformat())
    memory.sync(shop.root)
    assert [drift(memory, id)[0][:2] for id in (elsewhere, in_words)] == [
        ("charge_card", "removed"),
        ("checkout", "removed"),
    ]
    [nearby] = memory.remember("Expired coupons are emailed to support", project="shop").nearby
    assert (nearby.id, nearby.drift[0].name) == (in_words, "checkout")


def test_only_the_default_branch_leaves_drift(memory, shop):
    id = note(memory, "`charge_card` is not idempotent")
    shop.git("checkout", "-qb", "work")
    shop.write({"shop/pay.py": "PAID = 1\n"})
    memory.sync(shop.root)
    removed = shop.commit("Stop charging", {})
    memory.sync(shop.root)
    assert drift(memory, id) == []
    shop.git("checkout", "-q", "main")
    shop.git("merge", "-q", "work")
    memory.sync(shop.root)
    assert drift(memory, id) == [("charge_card", "removed", None, removed)]
    shop.git("reset", "-q", "--hard", "HEAD~")
    memory.sync(shop.root)
    assert not any("trails" in line for line in memory.export())


def test_only_what_came_after_a_note_counts_and_history_tells_a_later_import(memory, shop):
    dated = {"created_at": "2019-06-01"}
    removed = shop.commit("Drop paying", {"shop/pay.py": None, "legacy/sync/feed.py": None})
    at = shop.git("log", "-1", "--format=%cI")
    shop.commit("Later", {})
    early = note(memory, "Mind shop/pay.py", **dated)
    late = note(memory, "shop/pay.py was slow", created_at=at.replace("T12", "T13"))
    memory.sync(shop.root)
    memory.call("import", items=[{"text": "pay.py and legacy/sync are old", "ref": "old", "project": "shop"} | dated])
    assert (drift(memory, early), drift(memory, late)) == ([("shop/pay.py", "removed", None, removed)], [])
    assert drift(memory, "old") == [(name, "removed", None, removed) for name in ("legacy/sync", "pay.py")]
    assert drift(memory, note(memory, "shop/pay.py had no tests")) == []

    memory.forget_repository(shop.root)
    assert memory.sync(shop.root).outrun == 2


def test_a_shallow_clone_says_that_it_cannot_tell_and_a_whole_one_then_tells_of_files(memory, shop, tmp_path):
    id = note(memory, "Mind shop/pay.py", created_at="2019-06-01")
    removed = shop.commit("Drop paying", {"shop/pay.py": None})
    shop.commit("Later", {})
    assert "may have missed notes" in " ".join(memory.sync(shop.clone(tmp_path / "ci", "--depth=1").root).notices)
    assert memory.sync(shop.root).outrun == 1
    assert drift(memory, id) == [("shop/pay.py", "removed", None, removed)]
