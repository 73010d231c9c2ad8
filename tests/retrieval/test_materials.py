"""In a synced repository, a question is answered from the material that it asks for."""

from itertools import product

import pytest

from clew.cli import cards
from clew.model.injection import entry
from clew.router.question import Question
from tests.support.stores import Store

GUIDE = "# Refunds\n\nA refund is rounded down to the cent. Set `rounding` to `up` to change that.\n"
CHANGELOG = "# Changelog\n\n## 2.1.0 (2024-03-05)\n\nRefunds are now rounded down.\n\n## 2.0.0 (2023-01-05)\n\nFirst.\n"
CODE = '''def round_refund(amount):
    """A refund is rounded down, since the provider refuses one that exceeds its charge by any fraction at all.

    The rest is kept as a fee, and shown on the receipt.
    """
    return whole_cents(amount)
'''


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("materials") / "home") as store:
        files = {"guide.md": GUIDE, "CHANGELOG.md": CHANGELOG, "refunds.py": CODE}
        files["money.py"] = "def whole_cents(value):\n    return math.floor(value * 100)\n"
        store("save_documents", items=[{"path": path, "content": text} for path, text in files.items()])
        commit = {"author": "Ana Ruiz", "created_at": "2024-03-01T00:00:00Z", "files": ["refunds.py"]}
        commits = [commit | {"commit": f"{n:040x}", "message": f"Round refunds down in case {n}"} for n in range(8)]
        store("save_commits", project="shop", items=commits)
        yield store


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("how do I change the way refunds are rounded?", "guide.md"),
        ("where do we round refunds down?", "refunds.py"),
        ("which release rounds refunds down?", "CHANGELOG.md"),
        ("who made refunds round down?", None),
    ],
)
def test_the_material_that_is_asked_for_leads(shop, query, first):
    assert shop("search", query=query, graph=True).results[0].document == first


def test_a_question_about_code_and_its_history_gets_both(shop):
    hits = shop("search", query="where do we round refunds down, and why was that changed?")
    assert {(hit.code, hit.source) for hit in hits.results[:3]} >= {("source", None), (None, "git")}


def test_agents_and_people_are_shown_where_code_is_and_whose_a_commit_is(shop):
    code, commit = (
        shop("search", query="round_refund", **only).results[0] for only in ({"code": True}, {"sources": ["git"]})
    )
    assert "] refunds.py:1-6 > round_refund: def round_refund(amount)" in entry(dict(code))
    assert "commit 00000000 by Ana Ruiz," in entry(dict(commit))
    assert list(cards.body(dict(code), "its snippet"))[-1] == "        return whole_cents(amount)"


def test_code_does_not_pass_a_note_that_answers_better(shop):
    note = shop.remember("Refund receipts are archived in the finance bucket.")
    assert shop("search", query="where are refund receipts archived?").results[0].id == note.id
    shop("forget", id=note.id)


@pytest.fixture(scope="module")
def busy(shop):
    """Another namespace, where commits hold a question's very words and the note that answers it has few of them."""
    parts = product(("Fix", "Tidy", "Test", "Document", "Speed up"), ("rotation", "fields", "colours", "paths"), "abcd")
    commit = {"author": "Ana Ruiz", "created_at": "2024-03-01T00:00:00Z"}
    messages = [f"{verb} request logs: {part} in writer {which}" for verb, part, which in parts]
    picked = "Flush the queue before a shutdown"
    messages += [f"{picked} (#12)", f"{picked}\n\n(cherry picked from commit {'a' * 40})"]
    items = [commit | {"commit": f"{n:040x}", "message": message} for n, message in enumerate(messages, 100)]
    shop("save_commits", namespace="busy", project="proxy", items=items)
    for text in ("Access records stay in Loki for 30 days, then are deleted.", "Standup is at 09:40."):
        shop.remember(text, namespace="busy")
    footer = "Questions about a licence go to the legal desk, which answers within a week. " * 3
    documents = [{"path": f"{name}.md", "content": f"# {name.title()}\n\n{footer}"} for name in ("alpha", "beta")]
    shop("save_documents", namespace="busy", items=documents)
    return lambda query, **options: shop("search", query=query, namespaces=["busy"], **options).results


@pytest.mark.parametrize("graph", [False, True])
def test_many_commits_do_not_outvote_the_note_that_answers(busy, graph):
    assert busy("how long do we keep request logs?", graph=graph)[0].text.startswith("Access records")


def test_keywords_find_a_note_among_many_commits(busy):
    assert busy("request logs retention days")[0].text.startswith("Access records")


def test_a_cherry_pick_and_a_copied_passage_take_one_place(busy):
    assert sum("Flush" in hit.text for hit in busy("who made the queue flush before a shutdown?", limit=5)) == 1
    assert sum("legal desk" in hit.text for hit in busy("who answers questions about a licence?", limit=5)) == 1


def test_a_rephrasing_shows_that_a_hit_is_on_the_topic_and_a_wrong_one_does_not_lead(busy):
    [hit] = busy("when do we all meet?", queries=["standup time"], limit=1)
    assert (hit.text, hit.strength) == ("Standup is at 09:40.", "medium")
    assert busy("what time is standup?", queries=["records in Loki", "deleted after 30 days"])[0].id == hit.id


def test_the_hook_gives_commits_only_for_a_prompt_about_the_past(shop):
    def sources(prompt):
        return {item.source for item in shop("hook", prompt=prompt).items}

    assert "git" not in sources("round refunds down in case 3 of the checkout")
    assert "git" in sources("why did we round refunds down in case 3 of the checkout?")


@pytest.mark.parametrize(
    ("query", "asked"),
    [
        ("what validates the coupon?", ("code",)),
        ("how is the tax computed", ("code",)),
        ("who implemented coupons", ("commits",)),
        ("who has changed the rounding?", ("commits",)),
        ("who last touched coupons", ("commits",)),
        ("who owns coupons?", ()),
        ("who's on call for billing", ()),
        ("who should approve a refund", ()),
        ("what is a coupon", ()),
        ("what settings are there", ()),
        ("where can I set the tax? See the docs", ()),
        ("coupon code length limit", ()),
        ("refunds are approved by finance", ()),
        ("fix the redirect loop when a session has expired", ("code",)),
        ("Which class holds the cart, and which version added it?", ("code", "releases")),
    ],
)
def test_what_a_question_asks_for(query, asked):
    wants = Question(query).wants
    assert tuple(it for it in ("code", "commits", "releases") if wants[it] >= 0.5) == asked
    assert asked or max(wants["notes"], wants["documents"]) >= 0.5
