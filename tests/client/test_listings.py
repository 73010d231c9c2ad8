"""The graph's own answers to a routed search, and the map of a project."""

import subprocess
from functools import partialmethod

import pytest

from clew.client.sync.run import Sync
from clew.engine.listing import SYNCING, UNFINISHED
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
        ("recent commits to pay.py", "changes", ["Retry a payment", "Open the shop"]),
        ("what changed in shop/ in March", "changes", ["Retry a payment", "Round the total"]),
        ("what changed between v1.0.0 and 1.1", "changes", ["Retry a payment", "Round the total"]),
        ("what went into v1.0.0", "changes", ["Open the shop"]),
        ("what's new since the last release", "changes", ["Allow gift carts"]),
        ("what did Bo Lind change", "changes", ["Allow gift carts"]),
        ("commits by ruíz in March", "changes", ["Retry a payment", "Round the total"]),
        ("who has worked on cart.py since v1.1.0", "experts", ["Bo Lind"]),
        ("top committers in March", "experts", ["Ana Ruiz"]),
        ("which files must I change to allow gift carts", "files", ["GiftCart", "Voucher", "send"]),
        ("what is this project", "overview", ["cart.py", "pay.py", "mail", "money.py"]),
    ],
)
def test_a_question_gets_its_listing(served, question, asks, names):
    listing = ask(served, question).listing
    assert (listing.asks, listing.total, listing.complete) == (asks, len(names), True)
    assert [it.name for it in listing.items] == names or (asks == "overview" and len(listing.items) == len(names))


def test_other_questions_get_none_and_an_unknown_name_gets_the_nearest(served):
    for question in (
        "who is on call this week",
        "what changed in the zeppelin hangar",
        "who knows the zeppelin code",
        "how does Cart.total round",
        "A buyer wrote in about a checkout. Who usually deals with that?",
    ):
        assert ask(served, question).listing is None, question
    slip = ask(served, "who calls Cart.totl")
    assert slip.listing is None and "The nearest are Cart.total" in slip.notices[0]
    assert "has no tag 'v7.0'" in ask(served, "what changed since v7.0").notices[0]
    assert ask(served, "give me a tour of the codebase, I just joined").listing.asks == "overview"


@pytest.mark.parametrize("release", ["v1.1.0", "the 1.1 release", "`v1.1.0` in shop/", "the last release"])
def test_a_tag_dates_the_results_as_it_does_the_listing(served, release):
    by_filter = served.memory.list(sources=["git"], since="v1.1.0").items
    found = ask(served, f"what changed since {release}", sources=["git"])
    committed = subprocess.check_output(["git", "log", "-1", "--format=%ct", "v1.1.0"], cwd=served.home.parent / "shop")
    assert (found.route.time.event, int(found.route.time.since.timestamp())) == (None, int(committed))
    assert [it.name for it in found.listing.items] == [it.text for it in by_filter]


def test_a_definitions_changes_are_said_to_be_its_files(served):
    found = ask(served, "what changed in Cart.total")
    assert found.listing.of == "shop/cart.py" and "git log -L 8," in found.notices[0]


def test_of_several_projects_it_is_of_the_one_that_is_named_or_current_or_fits(served, tmp_path):
    for name, file in (("north", "tides.py"), ("south", "winds.py")):
        repo = Repo(tmp_path / name)
        repo.commit(f"Start {name}", {file: "def measure():\n    pass\n"})
        served.memory.sync(repo.root, namespace="two")

    def of(question, **options):
        return ask(served, question, namespaces=["two"], **options).listing.items[0].name

    assert of("recent commits in south", boost_project="north") == "Start south"
    assert of("recent commits", boost_project="south") == "Start south"
    assert of("history of winds.py", boost_project="north") == "Start south"
    assert of("overview of south", boost_project="north") == "winds.py"
    either = ask(served, "recent commits", namespaces=["two"])
    assert not either.listing.complete and "To get that of south, name the project" in either.notices[0]


def test_a_listing_neither_waits_for_a_sync_nor_is_complete_before_it_ends(served, tmp_path, monkeypatch):
    repo = Repo(tmp_path / "mill")
    repo.commit("Build the mill", {f"wheel{n}.py": f"def turn_{n}():\n    turn_{n}()\n" for n in range(12)})
    code = served.engine.workspace.code
    with monkeypatch.context() as patch:
        patch.setattr(code, "settle", list)
        patch.setattr(Sync, "_record", partialmethod(record_as_unfinished, Sync._record))
        served.memory.sync(repo.root, namespace="mill")
        early = ask(served, "who calls turn_1", namespaces=["mill"])
        assert early.listing is None and SYNCING in early.notices
    code.settle()
    for question in ("who calls turn_1", "recent commits"):
        found = ask(served, question, namespaces=["mill"])
        assert (found.listing.total, found.listing.complete) == (1, False) and UNFINISHED in found.notices


def record_as_unfinished(run, record, **state):
    return record(run, **state | {"finished": False})


def test_a_listing_keeps_to_the_filters_and_the_budget(served):
    assert ask(served, "who calls Cart.total", projects=["books"]).listing is None
    assert ask(served, "who calls Cart.total", namespaces=["other"]).listing is None
    assert [it.path for it in ask(served, "who calls Cart.subtotal", paths=["mail"]).listing.items] == [
        "mail/__init__.py"
    ]
    narrowed = ask(served, "what changed in cart.py", authors=["Bo Lind"])
    assert narrowed.listing.total == 1 and "The filters leave out 2 more." in narrowed.notices
    cut = ask(served, "who calls Cart.subtotal", max_tokens=30).listing
    assert (len(cut.items), cut.total, cut.complete) == (1, 3, False)


def test_it_stands_above_the_results_or_is_the_answer_and_a_plain_search_points_to_it(served):
    printed = served.cli("search", "who calls Cart.total", "--route").output
    assert printed.index("Callers of Cart.total (1)\n  shop/pay.py:15  checkout") < printed.index("[1]")
    answered = ask(served, "who calls Cart.total", synthesize=True)
    assert answered.answer.found and "`shop/pay.py:15` checkout" in answered.answer.text and answered.results

    plain = served.memory.search("who calls Cart.total")
    assert plain.listing is None and plain.listable and any("--route" in it for it in plain.notices)
    assert not any("--route" in it for it in served.memory.search("who is on call this week").notices)


def test_an_overview_uses_the_projects_own_words_within_its_budget(served):
    whole = served.memory.overview()
    parts = {it.path: it for it in whole.parts}

    assert whole.text.startswith("shop: Shop is a till for market stalls.\n4 source files")
    assert parts["mail"].about == "Sends the receipts to buyers."
    assert parts["mail"].depends_on == ["shop/cart.py"]
    assert (parts["shop/cart.py"].symbols[0].name, parts["shop/cart.py"].people) == ("Cart", ["Ana Ruiz", "Bo Lind"])
    assert [it.path for it in served.memory.overview("mail").parts] == ["mail/__init__.py"]
    assert "\n  8 Cart.total" in served.memory.overview("shop/cart.py").text
    for tokens in (50, 70, 100):
        short = served.memory.overview(max_tokens=tokens)
        assert len(short.text.encode()) <= 4 * tokens and all(it.path in short.text for it in short.parts)
    with pytest.raises(NotFound, match="No definition, file or folder"):
        served.memory.overview("billing")


def test_a_folder_is_described_by_a_guide_or_a_page_or_its_files(served, tmp_path):
    repo = Repo(tmp_path / "port")
    folders = ("cranes", "tugboats", "examples", "yard")
    files = {f"{it}/{name}.py": "def run():\n    pass\n" for it in folders for name in ("load", "lift")}
    guides = {
        "CONTRIBUTING.md": "# Layout\n\n- `cranes`: Moves boxes off the ships. Ask first.\n",
        "docs/tug-boat.md": "# Tugs\n\nA tug boat pulls a [`Ship`] to its berth.\n",
    }
    repo.commit("Open the port", files | guides)
    served.memory.sync(repo.root, namespace="port")
    assert [(it.path, it.about) for it in served.memory.overview(namespace="port").parts] == [
        ("cranes", "Moves boxes off the ships."),
        ("tugboats", "A tug boat pulls a Ship to its berth."),
        ("yard", "Holds lift, load."),
        ("examples", "Holds lift, load."),
    ]


def test_a_type_or_a_page_speaks_for_a_folder_only_if_it_is_about_it(served):
    def go(package, name):
        return f"package {package}\n\n// {name} is one type.\ntype {name} struct{{}}\n" + "\n" * 4 + "var _ = 1\n"

    types = {"tls/tls.go": "TLS", "tls/keys.go": "Key", "plan/read.go": "Reader", "plan/ast/plan.go": "Plan"}
    types |= {f"{it}/{name}.go": "Other" for it in ("locks", "tides") for name in ("in", "out")}
    files = {path: go(path.split("/")[-2], name) for path, name in types.items()}
    files["docs/locks.md"] = "# Locks\n\nRivers are seldom level, which is a nuisance.\n"
    asides = "Tides also has a table that is a help. If tides is installed, run it."
    files["tides/README.md"] = f"{asides} Tides (the package) is a forecast.\n"
    for path, text in files.items():
        served.memory.save_document(path, text, namespace="quay")
    about = {it.path: it.about for it in served.memory.overview(namespace="quay").parts}
    assert (about["tls"], about["plan"], about["locks"]) == ("TLS is one type.", "Holds ast/, read.", "Holds in, out.")
    assert about["tides"] == "Tides (the package) is a forecast."


def test_priming_opens_with_a_short_one(served):
    primed = served.memory.prime(project="shop", max_tokens=400).text
    assert primed.index("a till for market stalls") < primed.index("Marek is on call") and len(primed) <= 1600
    assert "market stalls" not in served.memory.prime(project="books").text
