"""The map of the code: its operation, and its pages in a browser."""

import random
import re
from itertools import combinations, pairwise
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.pages import button, card_ids, panel, visit
from tests.support.repositories import Repo
from tests.support.shop_code import CART, FILES, PAY

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
MAIL = '"""Sends the receipts to buyers."""\nfrom shop.cart import Cart\n\n\ndef send(cart: Cart):\n    cart.total()\n'
PAGE = f'def page():\r\n\ttoken = "{KEY}"\r\n\r\n\treturn "<img src=x onerror=alert(1)>"\r\n'
PORT = {
    "go.mod": "module example.com/port\n",
    "crane/crane.go": "package crane\n\n// Crane moves boxes.\ntype Crane struct{}\n\nfunc (c Crane) Lift() {}\n",
    "crane/hook.go": "package crane\n\nfunc Hook() {}\n",
    "yard/yard.go": 'package yard\n\nimport "example.com/port/crane"\n\ntype Lifter interface {\n\tLift()\n}\n\n'
    "func Stack() {\n\tcrane.Hook()\n}\n",
}


@pytest.fixture(scope="module", autouse=True)
def shop(served, tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("map") / "shop")
    others = {
        "README.md": "# Shop\n\nShop is a till for market stalls.\n",
        "mail/__init__.py": MAIL,
        "web/old.py": PAGE,
    }
    repo.commit("Open the shop", FILES | others | {"web/gone.py": "def gone():\n    pass\n"}, date="2025-01-05T10:00Z")
    moved = {"web/old.py": None, "web/page.py": PAGE, "web/gone.py": None}
    repo.commit("Tidy the pages", moved, date="2025-02-05T10:00Z")
    for day in (10, 11):
        changed = {"shop/pay.py": f"{PAY}# {day}\n"}
        repo.commit(
            f"Retry on day {day}", changed, author="Bo Lind", email="b@example.com", date=f"2026-03-{day}T10:00Z"
        )
    served.memory.sync(repo.root)
    served.memory.remember("`Cart.total` rounds once, since the bank does", project="shop")
    for path, text in PORT.items():
        served.memory.save_document(path, text, project="wharf")


@pytest.fixture
def namespace():
    return "default"


def place(served, **fields):
    reply = served.operation("code_map", {"project": "shop"} | fields)
    assert reply.status == 200, reply.body
    return reply.json()


def text_of(found):
    return ["".join(text for _, text in line) for line in found["source"]["lines"]]


def test_source_is_as_stored_with_true_line_numbers(served):
    assert text_of(place(served, path="shop/cart.py")) == CART.splitlines()
    total = place(served, path="shop/cart.py", line=9)
    assert (total["of"][0]["name"], total["source"]["first"]) == ("Cart.total", 8)
    assert text_of(total) == CART.splitlines()[7:10] and ["keyword", "def"] in total["source"]["lines"][0]
    assert place(served, path="shop/cart.py", line=2)["of"][0]["kind"] == "file"
    page = text_of(place(served, path="web/page.py"))
    assert len(page) == 4 and KEY not in page[1] and page[3] == PAGE.splitlines()[3]


@pytest.mark.parametrize("remove", ["archive", "forget"])
def test_a_removed_passage_is_not_shown_and_moves_no_line(served, remove):
    bodies = (f'def {name}():\n    """{name} {"words " * 150}"""\n' for name in ("first", "hidden", "last"))
    served.memory.save_document("three.py", source := "\n\n".join(bodies), namespace=remove)
    passages = served.memory.document(path="three.py", namespace=remove).passages
    getattr(served.memory, remove)(next(it.id for it in passages if "hidden" in it.text))

    found = place(served, path="three.py", namespace=remove, project=None)
    assert "hidden" not in str(found) and "shown empty" in found["notices"][0]
    assert text_of(found) == ["" if "hidden" in line else line for line in source.splitlines()]


def test_every_file_is_reached_from_the_top(served):
    due, reached = [None], set()
    while due:
        for entry in place(served, path=due.pop())["folder"]["entries"]:
            (due.append if entry["kind"] == "folder" else reached.add)(entry["path"])
    assert reached == {*FILES, "README.md", "mail/__init__.py", "web/page.py"}


@pytest.mark.parametrize(
    ("asked", "shown", "said"),
    [
        ({"path": "web/old.py", "symbol": "page"}, "page", "renamed to `web/page.py`"),
        ({"path": "web/gone.py", "line": 2}, "web", "deleted"),
        ({"path": "../no/such"}, "shop", "not among the files"),
        ({"path": "shop/cart.py", "symbol": "checkout"}, "shop/cart.py", "does not define `checkout`"),
    ],
)
def test_what_is_gone_gives_the_nearest_place(served, asked, shown, said):
    found = place(served, **asked)
    assert found["of"][0]["name"] == shown and said in found["missing"]


def test_implementing_an_interface_in_go_is_no_dependency(served):
    folder = place(served, project="wharf")["folder"]
    assert [(it["source"].split("/")[0], it["target"].split("/")[0]) for it in folder["arrows"]] == [("yard", "crane")]


def test_a_folders_page_says_what_its_entry_does(served):
    entries = {it["path"]: it["about"] for it in place(served, project="wharf")["folder"]["entries"]}
    assert place(served, project="wharf", path="crane")["about"] == entries["crane"] == "Crane moves boxes."


def test_a_folders_own_files_have_their_own_history_and_notes(served):
    whole, own = place(served), place(served, own_files=True)
    assert (len(whole["changes"]), len(whole["people"]), len(whole["notes"])) == (4, 2, 1)
    assert (len(own["changes"]), len(own["people"]), len(own["notes"])) == (1, 1, 0)


def test_entities_are_in_order_of_what_memories_say_and_not_of_who_wrote_them(served):
    listed = served.memory.entities().items
    assert (listed[0].name, listed[0].named) == ("Cart.total", 1)
    assert max(listed, key=lambda it: it.mentions).name == "Ana Ruiz"


def link(within, name):
    return within.get_by_role("link", name=re.compile("^" + re.escape(name).replace("/", r"\/"))).first


def shown(page, heading):
    """The address, once the place is drawn."""
    expect(page.locator(".place-header h2")).to_have_text(heading)
    return dict(parse_qsl(urlsplit(page.url).query))


def open_list(page, name):
    link(page.get_by_role("navigation", name="Lists"), name).click()
    return page.get_by_role("region", name=name, exact=True)


def test_from_the_overview_down_to_a_symbol_and_all_around_it(page):
    link(page, "Graph").click()
    parts = page.get_by_role("list", name="Main parts")
    expect(link(parts, "mail/")).to_contain_text("Sends the receipts to buyers.")
    expect(page.locator(".arrows g").first).to_be_attached()
    link(parts, "cart.py").focus()
    expect(page.locator(".weights").first).to_be_visible()
    page.keyboard.press("Enter")
    link(page.get_by_role("region", name="Outline"), ".total").click()
    assert shown(page, "Cart.total")["symbol"] == "Cart.total"
    expect(page.locator(".line .number")).to_have_text(["8", "9", "10"])

    expect(open_list(page, "Tests")).to_contain_text("test_total")
    expect(open_list(page, "People")).to_contain_text("Ana Ruiz")
    expect(open_list(page, "Notes")).to_contain_text("rounds once")
    link(open_list(page, "Changes"), "Open the shop").click()
    expect(page).to_have_url(re.compile("/memories/"))
    page.go_back()
    expect(page.get_by_role("region", name="Changes")).to_contain_text("Open the shop")

    link(open_list(page, "Callers").get_by_role("region", name="Certain"), "checkout").click()
    assert shown(page, "checkout")["line"] == "15"
    page.reload()
    expect(page.locator(".line[aria-current] code")).to_have_text("    return cart.total()")
    page.locator(".line[aria-current]").get_by_role("link", name="total").click()
    shown(page, "Cart.total")
    link(page, "Its links").click()
    link(panel(page, "Cart.total"), "Show on the map").click()
    shown(page, "Cart.total")
    link(page.get_by_role("navigation", name="Breadcrumb"), "Cart").click()
    shown(page, "Cart")

    visit(page, "/graph?project=shop&path=shop/cart.py&symbol=Cart.subtotal")
    expect(page.get_by_role("region", name="Likely")).to_contain_text("guess")


def test_a_long_list_goes_on_and_back_finds_it_so(page, served):
    served.memory.save_document("a:b.py", "def weigh():\n    pass\n\n\ndef ship():\n    weigh()\n", namespace="long")
    served.memory.remember_many([{"text": f"`weigh()` has flaw {it}", "namespace": "long"} for it in range(53)])
    visit(page, "/graph?namespace=long&path=a:b.py&symbol=weigh")
    expect(page.get_by_role("region", name="Certain")).to_contain_text("ship")
    notes = open_list(page, "Notes").locator("a.open")
    button(page, "Show more").press("Enter")
    expect(notes.nth(50)).to_be_focused()
    assert len(set(card_ids(page))) == 53
    notes.last.press("Enter")
    expect(page.locator(".content")).to_be_visible()
    page.go_back()
    expect(notes.nth(52)).to_be_focused()

    logged = {it.operation for it in served.memory.activity(client="web", browsing=False).items}
    assert not logged & {"code_map", "impact"}


def test_a_colouring_is_in_words_and_in_the_address(page):
    visit(page, "/graph?project=shop&path=shop")
    parts, legend = page.get_by_role("list", name="Main parts"), page.get_by_role("list", name="Colours")
    for label, pay, cart in (
        ("Recent change", "2 commits", "Last in Jan 2025"),
        ("Notes", "No notes", "1 note"),
        ("Who knows it", "Bo Lind", "Ana Ruiz"),
    ):
        link(page.get_by_role("navigation", name="Colour by"), label).press("Enter")
        expect(link(parts, "pay.py")).to_contain_text(pay)
        expect(link(parts, "cart.py")).to_contain_text(cart)
    expect(link(page, "Who knows it")).to_be_focused()
    link(parts, "pay.py").click()
    assert shown(page, "pay.py")["colour"] == "people"
    page.go_back()
    expect(legend).to_contain_text("Bo Lind")


def test_finding_choosing_and_getting_lost_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, "/graph")
    page.get_by_label("Project", exact=True).select_option("wharf")
    shown(page, "wharf")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_label("Find an entity").fill("page.py")
    page.keyboard.press("Enter")
    assert shown(page, "page.py")["project"] == "shop"
    expect(page.get_by_role("region", name="Source")).to_contain_text("<img src=x onerror=alert(1)>")
    page.locator("[data-line='4'] .number").click()
    page.reload()
    expect(page.locator(".line[aria-current] .number")).to_have_text("4")
    shown(page, "page.py")

    visit(page, "/graph?project=shop&path=shop/cart.py&symbol=checkout")
    link(page, "checkout in shop/pay.py").click()
    shown(page, "checkout")
    visit(page, "/graph?project=shop&path=README.md")
    expect(page).to_have_url(re.compile("/documents/read"))
    visit(page, "/graph?project=nowhere")
    link(page, "Open the graph").click()
    link(page, "Entities").click()
    link(page, "person").click()
    expect(page.get_by_role("list", name="Entities")).to_contain_text("Bo Lind")


LAID_OUT = """async (cases) => {
    const { inOrderOfUse, placeBlocks, routeArrows } = await import("/static/js/map/streets.js");
    return cases.map(([parts, arrows, width]) => {
        const rows = placeBlocks(inOrderOfUse(parts, arrows), arrows, width);
        return [rows.flat(), routeArrows(rows, arrows, width)];
    });
}"""


def test_no_block_hides_another_and_no_arrow_crosses_one(page):
    chance, cases = random.Random(1), []
    for count in range(2, 16):
        parts = [{"path": str(it), "lines": int(10 ** chance.uniform(1, 5))} for it in range(count)]
        ends = {tuple(chance.sample(range(count), 2)) for _ in range(count)}
        arrows = [{"source": str(one), "target": str(other), "weight": 1} for one, other in sorted(ends)]
        cases += [(parts, arrows, width) for width in (320, 390, 1014)]

    def overlap(one, other):
        return all(one[axis][0] < other[axis][1] - 0.01 and other[axis][0] < one[axis][1] - 0.01 for axis in (0, 1))

    for (*_, width), (blocks, routes) in zip(cases, page.evaluate(LAID_OUT, cases), strict=True):
        boxes = [((it["x"], it["x"] + it["width"]), (it["y"], it["y"] + it["height"])) for it in blocks]
        stretches = [[*map(sorted, zip(*ends, strict=True))] for route in routes for ends in pairwise(route)]
        assert not any(overlap(*pair) for pair in combinations(boxes, 2))
        assert not any(overlap(stretch, box) for stretch in stretches for box in boxes)
        assert all(left >= 0 and right <= width for (left, right), _ in boxes + stretches)
