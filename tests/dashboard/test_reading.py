"""The reader, cards and listings, in a browser."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import expect

from tests.support.pages import button, search, visit
from tests.support.repositories import Repo
from tests.support.shop_code import FILES

FILLER = "Nothing much happens in this sentence, which is only here to take up some room."
STEPS = [f"Step {number} restarts one more broker of the cluster, and waits for it." for number in range(1, 41)]
SCRIPT = [
    line for number in range(70) for line in (f"if ready({number}):", f"    restart({number}, now or later)", "")
][:-1]
ROWS = [[f"host{number}", "the usual rack" if number % 2 else "same"] for number in range(150)]
LONG = " ".join(f"Sentence {number} says a little more about the brokers." for number in range(57))
GUIDE = "\n".join([
    "# Guide\n\n```inline``` is no fence. See [the status page][status].\n\n## Steps\n",
    *(f"1. {step}\n   - first a\n     - then b" for step in STEPS),
    "\n## Script\n\n~~~python", *SCRIPT, "~~~\n\nAfter the script.",
    "\n## Hosts\n\n| Host    | Rack |\n|---------|------|",
    *(f"| {host} | {rack} |" for host, rack in ROWS),
    f"\n## Long\n\n1. {LONG}\n1. Last.\n\n[status]: https://example.com/status",
])  # fmt: skip


def read_at(page, memory, path, words):
    """Opens the reader at the passage that has these words, and returns that with the text that is marked."""
    passage = next(it for it in memory.document(path).passages if words in it.text)
    visit(page, f"/documents/read?id={passage.id}")
    marked = page.locator(".reader [aria-current]")
    expect(marked.filter(has_text=words)).to_be_visible()
    expect(marked.first).to_be_in_viewport()
    return passage, " ".join(" ".join(marked.all_inner_texts()).split())


def texts(page, selector):
    return page.locator(f".reader {selector}").all_text_contents()


def test_markdown_is_drawn_whole_and_only_the_passage_is_marked(page, memory):
    memory.save_document("guide.md", GUIDE)
    passage, marked = read_at(page, memory, "guide.md", "Step 25 ")
    assert marked.split() == [word for word in passage.text.split() if word not in ("1.", "-")]

    assert texts(page, "p code") == ["inline"]
    expect(page.get_by_role("link", name="the status page")).to_have_attribute("href", "https://example.com/status")
    steps, long = page.locator(".reader ol").all()
    assert steps.locator("> li").evaluate_all("(items) => items.map((it) => it.value)") == list(range(1, 41))
    assert texts(page, "ol ul ul") == ["then b"] * 40
    assert texts(page, "pre") == ["\n".join(SCRIPT)]
    assert (texts(page, "th"), texts(page, "td")) == (["Host", "Rack"], [cell for row in ROWS for cell in row])
    assert long.locator("li").all_text_contents() == [LONG, "Last."]

    for words in ("restart(40,", "Sentence 20 "):
        passage, marked = read_at(page, memory, "guide.md", words)
        assert marked.split() == passage.text.split()
    passage, marked = read_at(page, memory, "guide.md", "host70")
    assert marked.split() == passage.text.replace("|", " ").split()[4:]

    # By itself, a passage knows neither that it is in a fence nor its steps' numbers.
    visit(page, "/memories?search=restart ready 68")
    expect(page.locator(".hit pre").first).to_contain_text("if ready(68):")
    visit(page, "/memories?search=step 33 broker")
    expect(page.locator(".hit ul").first).to_contain_text("Step 33")
    expect(page.locator("#result-1 ol")).to_have_count(0)


def test_code_keeps_its_indentation_in_every_format(page, memory):
    script, short, config = "\n".join(SCRIPT), "def ready():\n    return **flags**", "hosts:\n  - a\n  - b"
    indented = "\n".join(f"    {line}".rstrip() for line in SCRIPT)
    rows = "".join(f"<tr><td>{host}</td><td>{rack}</td></tr>" for host, rack in ROWS)
    cases = {
        "a.rst": (f"Title\n=====\n\nRun ``this``\nof :class:`~a.Pool`::\n\n{indented}\n\nDone.", script),
        "b.rst": (f".. code-block:: python\n   :linenos:\n\n{indented}\n\nDone.", script),
        "c.adoc": (f"= Title\n\n[source,python]\n----\n{script}\n----\n\nDone.", script),
        "d.org": (f"* Title\n\n#+BEGIN_SRC python\n{script}\n#+END_SRC\nDone.", script),
        "e.txt": (f"Run this:\n{script}\n\nDone.", script),
        "f.html": (f"<li>Then do that</li>\n<pre>{config}</pre>\n<p>Done.</p>", config),
        "g.html": (f"<p>Run this:</p>\n<pre>{short}</pre>\n<p>Done.</p><table><tr><th>A<th>B{rows}</table>", short),
    }
    for path, (content, code) in cases.items():
        memory.save_document(path, content)
        read_at(page, memory, path, "Done.")
        assert texts(page, "pre") == [code], path
    assert texts(page, "td") == ["A", "B", *(cell for row in ROWS for cell in row)]
    read_at(page, memory, "a.rst", "Run ")
    assert texts(page, "p") == ["Run this of Pool:", "Done."]


def test_a_source_file_has_its_own_line_numbers_even_as_an_older_release_stored_it(page, memory):
    body = "".join(f"\tsum += weigh(item, {number})\n" for number in range(9))
    functions = "".join(f"\nfunc total{number}() {{\n{body}}}\n" for number in range(12))
    source = f'// Copyright The Authors\n\npackage shop\n\nimport "fmt"\n{functions}'
    memory.save_document("cart.go", source)
    lines = [[number, f"{line}\n"] for number, line in enumerate(source.splitlines(), 1)]

    def shown():
        read_at(page, memory, "cart.go", "total9")
        drawn = page.locator(".code-line:not(.missing)")
        return drawn.evaluate_all("(lines) => lines.map((it) => [Number(it.dataset.line), it.textContent])")

    def as_before(route):
        stored = route.fetch().json()
        route.fulfill(json=stored | {"passages": [it | {"above": None, "below": None} for it in stored["passages"]]})

    assert shown() == lines[2:]
    page.route("**/v1/document?*", as_before)
    assert shown() == [line for line in lines[5:] if line[1].strip()]


def test_a_very_long_document_is_drawn_in_parts_that_know_the_rest(page, memory):
    parts = "".join(f"## Part {number}\n\nSee [page {number}][end].\n\n" for number in range(1100))
    memory.save_document("long.md", f"{parts}[end]: https://example.com/end")
    read_at(page, memory, "long.md", "page 150")
    links = page.locator(".reader a.written")
    expect(links).to_have_count(200)

    button(page, "Show earlier").click()
    expect(links.nth(50)).to_be_in_viewport()
    button(page, "Show more").click()
    assert links.all_text_contents() == [f"page {number}" for number in range(450)]


def test_documents_are_found_by_any_words_and_the_box_clears(page, memory):
    memory.save_document("alerts/PrometheusTargetDown.md", "# Target is down\n\nRestart it.")
    memory.save_document("de/plan.md", "# Übersicht der Dienste\n\nAlle.")
    memory.save_document("tools/down_time.py", "def minutes():\n    return 5\n")
    visit(page, "/documents")
    box, titles = page.get_by_label("Find a document"), page.get_by_role("list", name="Documents").locator("b")
    for words, title in (("down prometheus", "Target is down"), ("dienste ubersicht", "Übersicht der Dienste")):
        box.fill(words)
        expect(titles).to_have_text([title])
    box.click(position={"x": box.bounding_box()["width"] - 18, "y": 16})
    expect(titles).to_have_count(2)

    box.fill("down-time")
    page.get_by_role("link", name="Show 1 source file").click()
    expect(titles).to_have_text(["tools/down_time.py"])


def test_a_card_opens_by_its_text_which_can_still_be_selected(page, memory):
    saved = memory.remember("herald sends the receipts of all the shops, see [the plan](https://example.com/plan)")
    visit(page, "/memories")
    text = page.locator(".card .prose")
    expect(page.get_by_role("link", name="View: herald")).to_have_text("View")
    text.get_by_role("link", name="the plan").click(trial=True)
    box = text.bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + 150, box["y"] + 10)
    page.mouse.up()
    assert page.evaluate("String(getSelection())").startswith("herald sends")
    page.mouse.dblclick(box["x"] + 10, box["y"] + 10, delay=20)
    page.wait_for_timeout(400)
    assert (page.evaluate("String(getSelection())").strip(), urlsplit(page.url).path) == ("herald", "/memories")

    page.mouse.click(box["x"] + 250, box["y"] + 10)
    expect(page.locator(".memory-header")).to_be_visible()
    assert page.url.endswith(saved.id)


def test_cards_show_and_mark_what_is_quoted_and_the_names_behind_a_link(page, memory):
    quote, filler = "The signing key is rotated every 45 days by the night shift", f"{FILLER}\n\n" * 8
    memory.remember(f"mail-svc has a signing key.\n\n{filler}{quote}.\n\n{filler}It is kept in `Redis` for now.")
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, "/memories?answer=1&search=how often is the signing key rotated")
    page.get_by_role("link", name="Result 1").first.click()
    expect(page.locator(".hit mark", has_text=quote)).to_be_in_viewport(ratio=1)

    ends = sorted(memory.entity(name).id for name in ("mail-svc", "Redis"))
    visit(page, f"/graph?entity=Redis&link={' '.join(ends)} mentioned with")
    card = page.get_by_role("list", name="Memories behind this link")
    expect(card.locator("mark")).to_have_text(["mail-svc", "Redis"])
    assert card.inner_text().count(FILLER) < 7


def place(link):
    return dict(parse_qsl(urlsplit(link.get_attribute("href")).query))


def test_questions_about_a_repository_get_listings_that_lead_on(page, memory, namespace, tmp_path):
    repo = Repo(tmp_path / "shop")
    callers = "".join(f"def use{number}():\n    return rounded({number})\n\n\n" for number in range(14))
    repo.commit("Add the cart", FILES | {"shop/uses.py": f"from shop.money import rounded\n\n\n{callers}"})
    memory.sync(repo.root)
    memory.remember("`Invoice.total` in shop/pay.py must stay in cents", project="shop")
    repo.commit("Drop invoices", {"shop/pay.py": FILES["shop/pay.py"].replace("def total", "def owed")}, author="Bo Li")
    memory.sync(repo.root)
    visit(page, "/memories")
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card").get_by_role("note")).to_contain_text("Outrun by the codeInvoice.total re")

    listing = page.get_by_role("region", name="Listing")
    items = listing.locator("a.listed")
    page.get_by_role("switch", name="Answer").check()
    search(page, "who calls `rounded`")
    expect(listing.locator("header")).to_have_text("Callers of rounded15")
    expect(page.get_by_role("switch", name="Route")).to_be_checked()
    expect(page.locator("main")).not_to_contain_text("--route")
    expect(page.get_by_role("region", name="Answer")).to_have_count(0)
    button(listing, "Show 7 more").click()
    expect(items).to_have_count(15)
    in_shop = {"project": "shop", "namespace": namespace}
    assert place(items.first) == in_shop | {"path": "shop/cart.py", "line": "10"}
    assert place(page.get_by_role("link", name="On the map").first)["path"] in (*FILES, "shop/uses.py")

    questions = {
        "who calls `GiftCart.subtotal`": "guess likely",
        "what implements `Cart`": "Voucher",
        "which tests cover `Cart.total`": "test_total",
        "what is this project": "shop",
        "which files must I change to allow gift carts": "shop/cart.py",
    }
    for question, item in questions.items():
        visit(page, f"/memories?{urlencode({'search': question, 'route': 1})}")
        expect(items.filter(has_text=item.split()[0]).first).to_contain_text(item.split()[-1])
    expect(listing.get_by_role("link", name="GiftCart").first).to_be_visible()
    for question, item, shown in (
        ("who knows `shop/pay.py`", "Bo Li", ".panel h2"),
        ("what changed in `shop/pay.py`", "Drop invoices", ".content"),
    ):
        visit(page, f"/memories?{urlencode({'search': question, 'route': 1})}")
        items.filter(has=page.get_by_text(item, exact=True)).click()
        expect(page.locator(shown).first).to_contain_text(item)

    visit(page, "/graph?entity=retry")
    page.get_by_role("button", name="retry calls checkout").click()
    expect(page.get_by_role("region", name="In the code").locator("pre")).to_contain_text("return checkout(cart")

    issue = "`Cart.total` leaves out the tax in shop/pay.py\n" + f"{FILLER} " * 1000
    visit(page, "/memories")
    page.get_by_label("Search query").fill(issue)
    for again in (button(page, "Search").click, page.reload):
        with page.expect_request("**/v1/locate") as asked:
            again()
        assert asked.value.post_data_json["query"] == issue
        expect(page.get_by_role("switch", name="Files for a task")).to_be_checked()
        cart = listing.locator("ol > li").filter(has=page.get_by_role("link", name="shop/cart.py"))
        expect(cart.locator("dd")).to_contain_text(["Cart.total8–10", "the task names", "tests/test_cart.py"])
    expect(page.get_by_role("list", name="Notes")).to_contain_text("must stay in cents")
