"""Links, Back, switches and the keyboard, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import button, search, searched, visit

CHAINED = "who is on call for the service that sends the receipts?"


def test_the_graph_switch_shows_what_the_router_did_and_off_means_off(page, memory):
    memory.remember("herald sends the receipts", created_at="2025-03-05T12:00Z")
    graph = page.get_by_role("switch", name="Graph")
    page.get_by_role("switch", name="Route").check()
    search(page, CHAINED)
    expect(graph).to_be_checked()

    assert searched(page, graph.uncheck)["graph"] is False
    expect(page.locator(".list-heading .badge")).not_to_contain_text("graph on")
    expect(graph).not_to_be_checked()

    search(page, "what did we say about receipts in March 2025?")
    expect(page.locator(".list-heading .badge")).to_contain_text("since 1 Mar 2025")


def test_back_returns_to_the_results_of_a_citation_that_was_opened_in_a_new_tab(page, memory, namespace):
    memory.remember("herald sends the receipts")
    page.goto(f"/memories?search=receipts&sscope=namespace:{namespace}#result-1")
    expect(page.locator("#result-1")).to_be_focused()
    page.locator("#result-1 a.open").focus()
    page.keyboard.press("Enter")
    expect(page.locator(".memory-header")).to_be_visible()

    page.go_back()

    expect(page.locator("#result-1 a.open")).to_be_focused()


@pytest.mark.parametrize("wanted", ["tag=manual", "scope=namespace:{},project:docs"])
def test_a_filter_that_holds_only_documents_shows_them(page, memory, namespace, wanted):
    memory.remember("a memory elsewhere", project="shop")
    memory.save_document("guide.md", "Restart one broker at a time.", project="docs", tags=["manual"])
    visit(page, f"/memories?{wanted.format(namespace)}")
    expect(page.locator(".card")).to_contain_text(["Restart one broker"])
    expect(page.get_by_label("Show", exact=True)).to_have_value("chunks")


def test_the_keyboard_keeps_its_place(page, memory):
    memory.remember_many([f"note {number}" for number in range(35)])
    page.reload()
    links = page.locator(".card a.open")
    button(page, "Show more").focus()
    page.keyboard.press("Enter")
    expect(links.nth(30)).to_be_focused()

    page.keyboard.press("/")
    expect(page.get_by_label("Search query")).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    expect(page.locator(".content")).to_have_text("note 4")
    button(page, "Back").focus()
    page.keyboard.press("Enter")
    expect(links.nth(30)).to_be_focused()

    visit(page, "/activity")
    page.keyboard.press("/")
    expect(page.get_by_label("Search query")).to_be_focused()


def test_a_chosen_kind_is_in_view_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, "/memories?search=anything&kinds=learning")
    expect(page.get_by_role("button", name="learning")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("/memories?search=a&kinds=nonsense", "it must be 'fact', 'preference'"),
        ("/memories?search=a&k=999", "it may be at most 50"),
        ("/graph?namespace=a b", "a namespace's name has letters"),
        ("/insights?days=x", "it must be a whole number"),
    ],
)
def test_a_bad_link_is_explained_in_plain_words(page, address, cause):
    visit(page, address)
    problem = page.get_by_role("alert")
    expect(problem).to_contain_text("This link does not work")
    expect(problem).to_contain_text(cause)
    problem.get_by_role("link", name="Start again").click()
    expect(problem).to_have_count(0)
