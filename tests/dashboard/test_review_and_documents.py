"""Settling pairs, reading documents, and the newer filters, in a browser."""

from playwright.sync_api import expect

from tests.support.pages import button, card_ids, searched, submit, visit
from tests.support.repositories import Repo

PRESS_AGAIN_ONCE_DRAWN = """async () => {
    const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    press("r");
    while (!document.querySelector(".toast")) await new Promise(requestAnimationFrame);
    [..."rs"].forEach(press);
}"""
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


def press(page, key):
    """Once the page takes keys again, as it does when a person has had time to read."""
    expect(page.locator(f"[aria-keyshortcuts={key}]")).to_be_enabled()
    page.keyboard.press(key)


def test_pairs_are_settled_and_reopened_by_one_key_each(page, memory):
    remember_changes(memory)
    page.get_by_role("link", name="Review").click()
    count, sides = page.locator(".waiting"), page.locator(".side")
    expect(count).to_have_text("2")
    assert sides.locator("mark").all_text_contents() in (["10", "12"], ["3000", "8080"])
    first = sides.locator("p").all_text_contents()

    page.evaluate(PRESS_AGAIN_ONCE_DRAWN)
    expect(count).to_have_text("1")
    expect(page.get_by_role("list", name="Decided")).to_contain_text("Replace · by owner")
    assert first[0] not in [it.text for it in memory.list().items]

    expect(sides.locator("p")).not_to_have_text(first)
    page.keyboard.press("u")
    expect(page.get_by_text("Undone.")).to_be_visible()
    expect(sides.locator("p")).to_have_text(first)
    assert memory.list().total == 4

    press(page, "n")
    expect(sides.locator("p")).not_to_have_text(first)
    press(page, "b")
    expect(sides.locator("p")).to_have_text(first)
    press(page, "s")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    expect(count).to_be_empty()


def test_the_second_to_decide_is_told_and_undo_never_takes_anothers_decision(page, served, memory, namespace):
    earlier, later = remember_changes(memory)[0]
    memory.edit(earlier.id, why="Buyers are slow", details="Measured in May")
    ana, id = memory.create_token(f"ana-{namespace}", write=[namespace]), f"{earlier.id}-{later.id}"
    visit(page, f"/review?pair={id}")
    expect(page.get_by_role("article", name="Earlier").locator("dd")).to_have_text(
        ["Buyers are slow", "Measured in May"]
    )

    served.operation("decide", {"id": id, "decision": "both"}, token=ana.token)
    press(page, "r")
    expect(page.locator(".toast")).to_contain_text(f"Someone was first, so nothing was done. Both true · by {ana.name}")
    expect(button(page, "Replace").or_(button(page, "Undo"))).to_have_count(0)

    button(page.locator(".choices"), "Reopen").click()
    press(page, "s")
    expect(page.locator(".toast")).to_contain_text("took in: why, details")
    served.operation("undo_decision", {"id": id}, token=ana.token)
    served.operation("decide", {"id": id, "decision": "replace"}, token=ana.token)
    press(page, "u")
    expect(page.locator(".toast")).to_contain_text("nothing was undone")
    assert memory.review(id).decided.by == ana.name


def test_a_note_that_the_code_has_outrun_is_settled_by_keyboard(page, served, memory, namespace, tmp_path):
    shop = Repo(tmp_path / "shop")
    shop.commit("Begin", {"pay.py": "def charge_card(): ...\n\n\ndef refund_card(): ...\n"})
    memory.sync(shop.root)
    note = memory.remember("`charge_card` and `refund_card` are slow", project="shop")
    first = shop.commit("Stop charging", {"pay.py": "def refund_card(): ...\n"})
    memory.sync(shop.root)
    page.get_by_role("link", name="Review").click()
    count, code = page.locator(".waiting"), page.get_by_role("region", name="Its code")
    expect(count).to_have_text("1")
    expect(code).to_contain_text(f"charge_card removed in {first[:8]}")

    code.get_by_role("link", name=f"Commit {first[:8]}").click()
    expect(page.locator(".content")).to_contain_text("Stop charging")
    assert memory.insights(namespace=namespace).memories == 1  # a commit is not a neglected note
    page.go_back()
    expect(code).to_be_visible()

    shop.commit("Stop refunding", {"pay.py": "PAID = 1\n"})
    memory.sync(shop.root)
    press(page, "c")
    expect(code).to_contain_text("Stop refunding")
    assert memory.details(note.id).confirmed is None
    for key in "ac":
        press(page, key)
        expect(count).to_be_empty()
        press(page, "u")
        expect(count).to_have_text("1")

    ana = memory.create_token(f"ana-{namespace}", write=[namespace])
    served.operation("confirm", {"id": note.id, "why": "It moved"}, token=ana.token)
    assert f"{ana.name} has already confirmed" in served.operation("confirm", {"id": note.id}).json()["detail"]
    assert served.operation("undo_confirmation", {"id": note.id, "if_decided_by": "owner"}).status == 409
    page.get_by_role("link", name="The note").click()
    expect(page.locator(".confirmed")).to_contain_text("still true: It moved")
    button(page.locator(".confirmed"), "Undo").click()
    expect(page.get_by_role("note")).to_contain_text("Stop charging")

    page.go_back()
    expect(code).to_be_visible()
    press(page, "e")
    expect(page.get_by_label("Text", exact=True)).to_have_value(note.text)
    submit(page, "Save", Text="Paying is slow")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    press(page, "u")
    expect(page.locator(".side p code")).to_have_text(["charge_card", "refund_card"])


def test_a_card_shows_the_later_note_and_leads_to_its_review(page, memory):
    earlier, later = remember_changes(memory)[1]
    visit(page, "/memories?search=billing API port")
    card = page.locator(f"[data-id='{earlier.id}']")
    expect(card.locator("time")).to_have_text(["5 Jan 2026", "5 Mar 2026"])
    expect(card.get_by_role("complementary", name="Later note")).to_contain_text(later.text)
    card.get_by_role("link", name="Review").click()
    expect(page.locator(".side p")).to_have_text([earlier.text, later.text])

    unqueued = memory.remember("Invoices go out on Fridays")
    visit(page, f"/review?pair={earlier.id[:8]}-{unqueued.id[:8]}")
    expect(page.locator(".side p")).to_have_text([earlier.text, unqueued.text])
    expect(page.locator(".side mark")).to_have_count(0)
    memory.forget(unqueued.id)
    page.reload()
    expect(page.locator(".review .notice")).to_contain_text("no longer here")


def test_a_result_opens_its_whole_document_at_the_passage(page, memory):
    memory.save_document("c#/ops.md", GUIDE)
    memory.save_document("c#/ports.md", "# Ports\n\nThe API has 8080.")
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
    wanted = memory.remember("Kafka lags at night", metadata={"status": "open, late"}, author="Ana")
    memory.remember("Kafka lost a partition", metadata={"status": "closed"}, author="Ana")
    visit(page, f"/memories/{wanted.id}")
    page.get_by_role("region", name="Metadata").get_by_role("link", name="open").click()
    expect(page.locator(".card .pair-of")).to_have_text(["status: open, late"])

    visit(page, "/memories?search=kafka&sauthor=ana")
    expect(page.locator(".hit")).to_have_count(2)
    page.get_by_label("Metadata").fill("status=open, late")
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
