"""Settling pairs, reading documents, and the newer filters, in a browser."""

from playwright.sync_api import expect

from tests.support.pages import card_ids, searched, visit

CHANGES = [
    ("usher keeps a seat hold for 10 minutes", "usher keeps a seat hold for 12 minutes"),
    ("The billing API listens on port 3000", "The billing API listens on port 8080"),
]
FILLER = "\n\n".join(f"## Part {number}\n\nNothing much happens in part {number}." for number in range(40))
GUIDE = f"""---
status: accepted
date: 2026-03-14
---
# Operations

See [the ports](ports.md), <b>not bold</b>, [a trap](javascript:alert(1)) and ![a chart](https://example.com/a.png).

{FILLER}

## Rotating the key

Here is the procedure:

1. Revoke the *old* key.
2. Run it:

```sh
rotate --keys keys[1]
```

| Stage | Takes |
|---|---|
| revoke | 2 min |
"""


def remember_changes(memory):
    return [
        [memory.remember(text, created_at=f"2026-0{month}-05T12:00Z") for text, month in zip(pair, "13", strict=True)]
        for pair in CHANGES
    ]


def test_pairs_are_settled_and_reopened_by_one_key_each(page, memory):
    remember_changes(memory)
    page.get_by_role("link", name="Review").click()
    count, sides = page.locator(".waiting"), page.locator(".side")
    expect(count).to_have_text("2")
    assert sides.locator("mark").all_text_contents() in (["10", "12"], ["3000", "8080"])
    first = sides.locator("p").all_text_contents()

    page.keyboard.press("r")
    expect(count).to_have_text("1")
    expect(page.get_by_role("list", name="Decided")).to_contain_text("Replace · by owner")
    assert first[0] not in [it.text for it in memory.list().items]

    expect(sides.locator("p")).not_to_have_text(first)
    page.keyboard.press("u")
    expect(page.get_by_text("Undone.")).to_be_visible()
    expect(sides.locator("p")).to_have_text(first)
    assert memory.list().total == 4

    page.keyboard.press("n")
    expect(sides.locator("p")).not_to_have_text(first)
    page.keyboard.press("b")
    expect(sides.locator("p")).to_have_text(first)
    page.keyboard.press("s")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    expect(count).to_be_empty()


def test_a_card_shows_the_later_note_and_leads_to_its_review(page, memory):
    earlier, later = remember_changes(memory)[1]
    visit(page, "/memories?search=billing API port")
    card = page.locator(f"[data-id='{earlier.id}']")
    expect(card.locator("time")).to_have_text(["5 Jan 2026", "5 Mar 2026"])
    expect(card.get_by_role("complementary", name="Later note")).to_contain_text(later.text)
    card.get_by_role("link", name="Review").click()
    expect(page.locator(".side p")).to_have_text([earlier.text, later.text])


def test_a_result_opens_its_whole_document_at_the_passage(page, memory):
    memory.save_document("docs/ops.md", GUIDE)
    memory.save_document("docs/ports.md", "# Ports\n\nThe API has 8080.")
    visit(page, "/memories?search=rotating the key procedure")
    card = page.locator(".hit").first
    expect(card.locator("ol li")).to_have_text(["Revoke the old key.", "Run it:"])
    card.locator("a.source").click()

    cited, reader = page.locator(".passage[aria-current]"), page.locator(".reader")
    expect(cited).to_be_in_viewport()
    expect(cited.locator("pre")).to_have_text("rotate --keys keys[1]")
    expect(cited.get_by_role("cell")).to_have_text(["revoke", "2 min"])
    expect(reader).to_contain_text("<b>not bold</b>")
    expect(reader.locator("b, img")).to_have_count(0)
    expect(reader.locator("a.written")).to_have_text(["the ports"])
    reader.get_by_role("link", name="the ports").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ports")


def test_the_sources_are_listed_with_their_freshness(page, memory, tmp_path):
    (tmp_path / "ops.md").write_text(GUIDE)
    (tmp_path / "keys.py").write_text("def rotate(keys):\n    return keys[1:] + [__name__]\n")
    memory.sync(tmp_path)
    page.get_by_role("link", name="Documents").click()
    expect(page.get_by_role("list", name="Synced repositories")).to_contain_text("Synced just now")
    expect(page.get_by_role("list", name="Documents")).to_contain_text("acceptedWritten 14 Mar 2026")

    page.get_by_role("switch", name="Source code").check()
    page.get_by_role("link", name="keys.py").click()
    expect(page.locator(".reader pre")).to_contain_text("return keys[1:] + [__name__]")


def test_a_note_keeps_its_underscores_and_stars(page, memory):
    text = r"Edit __init__.py under src/*/tests/* and C:\_work, # not a heading"
    visit(page, f"/memories/{memory.remember(text).id}")
    expect(page.locator(".content .prose")).to_have_text(text)


def test_metadata_is_shown_and_filters_the_feed_and_a_search(page, memory):
    wanted = memory.remember("Kafka lags at night", metadata={"status": "open"}, author="Ana")
    memory.remember("Kafka lost a partition", metadata={"status": "closed"}, author="Ana")
    visit(page, f"/memories/{wanted.id}")
    page.get_by_role("region", name="Metadata").get_by_role("link", name="open").click()
    expect(page.locator(".card .pair-of")).to_have_text(["status: open"])

    visit(page, "/memories?search=kafka&sauthor=ana")
    expect(page.locator(".hit")).to_have_count(2)
    page.get_by_label("Metadata").fill("status=open")
    searched(page, lambda: page.keyboard.press("Tab"))
    assert card_ids(page) == [wanted.id]


def test_a_card_shows_every_step_of_a_chain(page, memory):
    texts = [
        "mail-svc sends receipts and depends on ledger-svc",
        "ledger-svc runs on cluster-7",
        "cluster-7 is in Oslo",
    ]
    last = memory.remember_many(texts).items[-1]
    visit(page, "/memories?search=who sends receipts")
    expect(page.locator(".hit").first).to_be_visible()
    assert searched(page, lambda: page.get_by_label("Hops").select_option("3"))["hops"] == 3
    expect(page.get_by_role("switch", name="Graph")).to_be_checked()
    expect(page.locator(f"[data-id='{last.id}'] .through")).to_have_text(["ledger-svc", "cluster-7"])
