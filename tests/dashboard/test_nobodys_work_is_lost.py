"""Rival writers, drafts, and the record of who did what, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import button, sign_in, submit, visit
from tests.support.processes import wait_for

CLICK_ONCE_DRAWN = """async (label) => {
    const find = () => [...document.querySelectorAll("button")].find((it) => it.textContent === label);
    while (!find()) await new Promise(requestAnimationFrame);
    find().click();
}"""


@pytest.fixture
def saved(page, memory):
    saved = memory.remember("The API listens on port 3000")
    visit(page, f"/memories/{saved.id}")
    expect(page.locator(".content")).to_have_text(saved.text)
    return saved


def text_box(page):
    return page.get_by_role("dialog").get_by_label("Text", exact=True)


def alert(page):
    return page.get_by_role("dialog").get_by_role("alert")


def theirs(page):
    return page.get_by_role("region", name="As it is now")


def test_the_second_editor_sees_all_that_changed_and_loses_none_of_it(page, memory, saved):
    button(page, "Edit").click()
    text_box(page).fill("The API listens on port 5000")
    memory.edit(saved.id, text="The API listens on port 4000", title="Ports", tags=["api", "a, b"])
    button(page, "Save").dblclick()

    expect(alert(page)).to_contain_text("Someone changed this")
    expect(theirs(page).locator("dd")).to_have_text(["The API listens on port 4000", "Ports", "api, a, b"])
    expect(text_box(page)).to_have_value("The API listens on port 5000")
    expect(page.get_by_label("Title")).to_have_value("Ports")
    assert memory.details(saved.id).text.endswith("4000")
    memory.edit(saved.id, why="Another field is no clash")
    submit(page, "Save")
    now = memory.details(saved.id)
    assert (now.text[-4:], now.title, now.tags, now.why) == (
        "5000",
        "Ports",
        ["api", "a, b"],
        "Another field is no clash",
    )

    button(page, "Edit").click()
    text_box(page).fill("The API listens on port 6000")
    page.keyboard.press("Escape")
    button(page, "Pin").click()
    button(page, "Edit").click()
    submit(page, "Save", Title="t")
    assert memory.details(saved.id).text.endswith("6000")


def test_superseding_from_an_old_tab_shows_and_keeps_an_edit_and_a_rival(page, memory, saved):
    button(page, "Supersede").click()
    text_box(page).fill("The API listens on port 5000")
    edited = memory.edit(saved.id, title="Ports", tags=["a, b"], metadata={"team": "ops"})
    button(page.get_by_role("dialog"), "Supersede").click()
    expect(theirs(page).locator("dd")).to_have_text(["Ports", "a, b", "team=ops"])

    kept = edited.model_dump(include={"title", "tags", "metadata"})
    memory.remember("The API listens on port 4000", supersedes=[saved.id], why="Their reason", **kept)
    button(page.get_by_role("dialog"), "Supersede").click()
    expect(alert(page)).to_contain_text("superseded this first")
    assert [it.text[-4:] for it in memory.list().items] == ["4000"]
    submit(page, "Supersede")
    [live] = memory.list().items
    assert (live.text[-4:], live.why, live.model_dump(include=set(kept))) == ("5000", "Their reason", kept)


def test_no_action_of_an_old_tab_lands_on_what_it_has_not_seen(page, memory, namespace, saved):
    for number, action in enumerate(("Archive", "Pin")):
        changed = memory.edit(saved.id, text=f"Edit {number}")
        button(page, action).click()
        expect(page.locator(".toast")).to_contain_text("Someone changed this since you read it (text)")
        expect(page.locator(".content")).to_have_text(changed.text)
        assert memory.details(saved.id).updated_at == changed.updated_at

    for action, change, shown in (
        ("Dispute", lambda: memory.dispute(saved.id, "Their doubt"), "Their doubt"),
        ("Share", lambda: memory.edit(saved.id, why="A private reason"), "A private reason"),
        ("Forget", lambda: memory.share(saved.id, f"{namespace}-team"), f"{namespace}-team"),
    ):
        button(page, action).click()
        if action == "Share":
            page.get_by_label("Namespace").fill(namespace)
            page.get_by_role("dialog").get_by_role("heading").click()
        change()
        before = memory.details(saved.id)
        button(page.get_by_role("dialog"), action).click()
        expect(theirs(page).locator("dd")).to_have_text([shown])
        button(page, "Cancel").click()
        assert memory.details(saved.id) == before


def test_a_double_click_and_a_held_key_act_once(page, memory, saved):
    button(page, "Archive").click()
    page.evaluate(CLICK_ONCE_DRAWN, "Restore")
    button(page, "Pin").click()
    expect(button(page, "Unpin")).to_be_enabled()
    page.keyboard.down("Enter")
    expect(button(page, "Pin")).to_be_enabled()
    page.keyboard.down("Enter")  # without an `up`, it is a repeat
    page.keyboard.up("Enter")
    button(page, "Forget").press("Enter")
    button(page.get_by_role("dialog"), "Forget").hover()
    page.mouse.down(click_count=2)  # the end of a double click that opened it
    page.mouse.up(click_count=2)
    button(page, "Cancel").click()
    button(page, "Forget").press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert [it.change for it in memory.history(saved.id).versions] == ["archived", "pinned", "unpinned"]


def test_a_draft_belongs_to_its_tab_and_outlasts_it(page, memory, saved):
    button(page, "Edit").click()
    text_box(page).fill("typed in the first tab")
    with page.expect_popup() as opened:
        page.evaluate("void open(location.href)")  # like Duplicate, this copies the tab's own storage
    twin = opened.value
    button(twin, "Edit").click()
    expect(text_box(twin)).to_have_value(saved.text)
    button(twin, "Copy it here").click()
    expect(text_box(twin)).to_have_value("typed in the first tab")
    button(twin, "Cancel").click()
    button(twin, "Edit").click()
    submit(twin, "Save", Text="saved in the second tab")

    button(twin, "Supersede").click()
    text_box(twin).fill("left in a closed tab")
    twin.close()
    wait_for(lambda: '"left":true' in page.evaluate("Object.values(localStorage).join()"))
    page.reload()
    button(page, "Edit").click()
    expect(text_box(page)).to_have_value("typed in the first tab")
    button(page, "Save").click()
    expect(theirs(page)).to_contain_text("saved in the second tab")
    page.keyboard.press("Escape")
    button(page, "Supersede").click()
    expect(text_box(page)).to_have_value("left in a closed tab")

    page.keyboard.press("Escape")
    button(page, "Forget").click()
    submit(page, "Forget")
    assert "tab" not in page.evaluate("JSON.stringify({ ...localStorage })")


def test_a_draft_outlasts_escape_and_a_reload_until_it_is_cancelled(page):
    button(page, "New memory").click()
    text_box(page).fill("half a thought")
    page.keyboard.press("Escape")
    page.reload()
    button(page, "New memory").click()
    expect(text_box(page)).to_have_value("half a thought")

    button(page, "Cancel").click()
    button(page, "New memory").click()
    expect(text_box(page)).to_have_value("")


@pytest.mark.parametrize("where", ["here", "in another tab"])
def test_an_open_form_outlasts_the_end_of_the_session(page, served, memory, namespace, saved, where):
    button(page, "Edit").click()
    text_box(page).fill("typed before the restart")
    for cookie in page.context.cookies():
        served.service.sessions.end(cookie["value"])
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_label("Token")).to_be_visible()

    if where == "here":
        sign_in(page, served.token)
    else:
        page.context.new_page().goto(served.operation("sign_in_link", {"namespace": namespace}).json()["path"])
    expect(text_box(page)).to_have_value("typed before the restart")
    page.get_by_role("dialog").dispatch_event("close")  # a tab in the background hears only now that the form made way
    page.get_by_label("Project").fill("p" * 1025)
    button(page, "Save").click()
    expect(alert(page)).to_contain_text("project: it may have at most 1024 characters")
    submit(page, "Save", Project="")
    expect(page.locator(".toast")).to_have_text("Saved.")
    expect(page.locator(".content")).to_have_text("typed before the restart")


def test_history_and_activity_say_who_did_what_to_which(page, served, memory, namespace, saved):
    other = f"{namespace}-team"
    ana = memory.create_token(f"ana-{namespace}", write=[namespace, other])
    for operation, fields in (
        ("edit", {"pinned": True}),
        ("share", {"to": other}),
        ("dispute", {}),
        ("unshare", {"to": other}),
    ):
        assert served.operation(operation, {"id": saved.id, **fields}, token=ana.token).status == 200
    page.reload()
    expect(page.locator(".timeline li")).to_contain_text(
        [
            f"{change}by {ana.name}"
            for change in (f"unshared from {other}", "disputed", f"shared with {other}", "pinned")
        ]
        + ["savedby owner"]
    )

    visit(page, f"/activity?user={ana.name}")
    expect(page.locator("td.what")).to_have_text(
        [f"unshared from {other}", "dispute", f"shared with {other}", "pinned"]
    )
    expect(page.locator("td.subject")).to_have_text([saved.text] * 4)

    memory.forget(saved.id)
    reader = memory.create_token(f"ben-{namespace}", read=[namespace]).token
    [entry] = served.operation("activity", {"operation": "forget"}, token=reader).json()["items"]
    assert (entry["results"], entry["namespaces"], entry["subject"]) == ([saved.id], [namespace], None)
    visit(page, "/activity?operation=forget")
    expect(page.locator("td.subject").first).to_have_text(f"Memory {saved.id[:8]} in {namespace}, now forgotten")


def test_a_copy_leads_to_its_original_and_a_new_namespace_is_asked_about(page, memory, namespace, saved):
    memory.remember("something else", namespace=f"team-{namespace}")
    button(page, "Share").click()
    page.get_by_label("Namespace").fill(f"Team-{namespace}")
    button(page.get_by_role("dialog"), "Share").click()
    expect(alert(page)).to_contain_text(f"Did you mean team-{namespace}?")
    submit(page, "Share", Namespace=f"team-{namespace}")
    assert memory.details(saved.id).shared_with == [f"team-{namespace}"]

    visit(page, f"/memories/{memory.share(saved.id, f'team-{namespace}').id}")
    expect(page.get_by_role("link", name="its original")).to_have_attribute("href", f"/memories/{saved.id}")
    expect(button(page, "Edit").or_(button(page, "Share"))).to_have_count(0)


def test_every_miss_can_be_reached_and_a_wipe_is_warned_of_and_owned_up_to(page, memory, namespace, saved):
    for number in range(17):
        memory.search(f"zebra{number}")
    visit(page, f"/insights?namespace={namespace}")
    missed = page.get_by_role("region", name="Queries that found nothing good")
    button(missed, "Show more").click()
    expect(missed.get_by_role("link")).to_have_count(17)
    p95 = page.get_by_role("figure", name="Latency").locator("li").last.locator("i").first
    expect(p95).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")

    visit(page, f"/memories/{saved.id}")
    button(page, "Forget").click()
    page.get_by_label("Also wipe").check()
    expect(page.get_by_text("also blanks the queries")).to_be_visible()
    submit(page, "Forget")
    visit(page, f"/insights?namespace={namespace}")
    expect(missed).to_contain_text("A wipe has blanked the queries of 17 such searches.")
