"""Rival writers, drafts, and the record of who did what, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import button, sign_in, submit, visit


@pytest.fixture
def saved(page, memory):
    saved = memory.remember("The API listens on port 3000")
    visit(page, f"/memories/{saved.id}")
    return saved


def text_box(page):
    return page.get_by_role("dialog").get_by_label("Text", exact=True)


def alert(page):
    return page.get_by_role("dialog").get_by_role("alert")


def test_the_second_editor_is_told_and_keeps_the_draft(page, memory, saved):
    button(page, "Edit").click()
    text_box(page).fill("The API listens on port 5000")
    memory.edit(saved.id, text="The API listens on port 4000")
    button(page, "Save").click()

    expect(alert(page)).to_contain_text("Someone changed this")
    expect(page.locator(".theirs")).to_contain_text("port 4000")
    expect(text_box(page)).to_have_value("The API listens on port 5000")
    assert memory.details(saved.id).text.endswith("4000")
    submit(page, "Save")
    assert memory.details(saved.id).text.endswith("5000")


def test_a_change_to_another_field_is_no_clash(page, memory, saved):
    button(page, "Edit").click()
    memory.edit(saved.id, tags=["ports"])
    submit(page, "Save", Text="The API listens on port 5000")
    assert memory.details(saved.id).model_dump(include={"tags", "text"}) == {
        "tags": ["ports"],
        "text": "The API listens on port 5000",
    }


def test_the_second_to_supersede_is_told_and_one_successor_lives(page, memory, saved):
    button(page, "Supersede").click()
    text_box(page).fill("The API listens on port 5000")
    memory.remember("The API listens on port 4000", supersedes=[saved.id])
    button(page.get_by_role("dialog"), "Supersede").click()

    expect(alert(page)).to_contain_text("superseded this first")
    assert [it.text[-4:] for it in memory.list().items] == ["4000"]
    submit(page, "Supersede")
    assert [it.text[-4:] for it in memory.list().items] == ["5000"]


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
def test_a_draft_outlasts_the_end_of_the_session(page, served, memory, namespace, where):
    button(page, "New memory").click()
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
    submit(page, "Save")
    assert [it.text for it in memory.list().items] == ["typed before the restart"]


def test_history_and_activity_say_who_did_what_to_which(page, served, memory, namespace, saved):
    other = f"{namespace}-team"
    ana = memory.create_token(f"ana-{namespace}", write=[namespace, other])
    for operation, fields in (("edit", {"pinned": True}), ("share", {"to": other}), ("dispute", {})):
        assert served.operation(operation, {"id": saved.id, **fields}, token=ana.token).status == 200
    page.reload()
    expect(page.locator(".timeline li")).to_contain_text(
        [f"disputedby {ana.name}", f"shared with {other}by {ana.name}", f"pinnedby {ana.name}", "savedby owner"]
    )

    visit(page, f"/activity?user={ana.name}")
    expect(page.locator("td.what")).to_have_text(["dispute", f"shared with {other}", "pinned"])
    expect(page.locator("td.subject")).to_have_text([saved.text] * 3)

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
