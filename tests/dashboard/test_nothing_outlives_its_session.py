"""Two tabs and two users in one browser."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import button, search, sign_in, visit

EVERYTHING = """() => JSON.stringify([
    location.href, document.title, history.state, { ...localStorage }, { ...sessionStorage }, document.body.innerHTML,
    [...document.querySelectorAll("input, textarea")].map((control) => control.value),
])"""


@pytest.fixture
def reader(memory, namespace):
    return memory.create_token(f"ana-{namespace}", read=[f"{namespace}-public"])


@pytest.fixture
def tabs(page, memory):
    """The owner has searched in both, and has a draft open in the second."""
    saved = memory.remember("The zorblax merger closes in May")
    search(page, "zorblax merger")
    visit(page, f"/memories/{saved.id}")
    expect(page.locator(".content")).to_have_text(saved.text)
    other = page.context.new_page()
    other.goto("/memories?search=zorblax")
    expect(other.locator(".card")).to_contain_text(saved.text)
    button(other, "New memory").click()
    other.get_by_role("dialog").get_by_label("Text", exact=True).fill("zorblax, half a thought")
    return page, other


def assert_clean(tab, user=None):
    expect(tab.locator(".user") if user else tab.get_by_role("heading")).to_have_text([user or "Sign in"])
    if user:
        expect(tab.get_by_role("heading", name="Newest")).to_be_visible()
    assert "zorblax" not in tab.evaluate(EVERYTHING)


def expire(page, served):
    for cookie in page.context.cookies():
        served.service.sessions.end(cookie["value"])
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


@pytest.mark.parametrize("ending", ["a sign-out", "an expiry", "another's link"])
def test_the_next_user_finds_nothing_in_any_tab(tabs, served, reader, ending):
    page, other = tabs
    if ending == "another's link":
        page.context.new_page().goto(served.operation("sign_in_link", {}, token=reader.token).json()["path"])
    else:
        button(page, "Sign out").click() if ending == "a sign-out" else expire(page, served)
        for tab in tabs:
            expect(tab.get_by_label("Token")).to_be_visible()
            assert "zorblax" not in tab.url + tab.title() + tab.locator("body").inner_html()
        sign_in(page, reader.token)

    for tab in tabs:
        assert_clean(tab, reader.name)
    for _ in range(2):
        page.go_back()
        assert_clean(page, reader.name)
    other.reload()
    assert_clean(other, reader.name)


def test_back_shows_nothing_after_a_sign_out_even_one_that_the_server_did_not_hear_of(tabs):
    page = tabs[0]
    page.route("**/v1/session", lambda route: route.abort())
    button(page, "Sign out").click()
    for tab in tabs:
        assert_clean(tab)
    page.go_back()
    expect(page).to_have_url("/")
    assert_clean(page)


def test_a_page_is_blank_in_the_back_forward_cache_and_loads_again_when_it_leaves_that(page):
    """Playwright's Chromium has that cache switched off, so its events are sent by hand."""
    page.evaluate("dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))")
    expect(page.locator(".shell")).to_be_hidden()
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    expect(page.locator(".shell")).to_be_visible()


def test_the_same_user_has_the_address_and_the_draft_back_after_an_expiry_but_not_after_a_sign_out(tabs, served):
    page, other = tabs
    expire(page, served)
    expect(other).to_have_url("/")
    sign_in(page, served.token)
    expect(page.locator(".content")).to_contain_text("zorblax")
    expect(other).to_have_url("/memories?search=zorblax")
    expect(other.get_by_role("dialog").get_by_label("Text", exact=True)).to_have_value("zorblax, half a thought")

    other.goto("/healthz")  # a page that has been left hears of nothing
    button(page, "Sign out").click()
    assert_clean(page)
    other.go_back()
    assert_clean(other)


def test_a_revoked_token_leaves_no_page_and_no_undo_to_a_new_one_of_its_name(stranger, memory, namespace):
    for month, port in ((1, 3000), (2, 8080)):
        memory.remember(f"zorblax listens on port {port}", created_at=f"2026-0{month}-01")
    ana = memory.create_token(f"ana-{namespace}", write=[namespace])
    stranger.goto("/review")
    sign_in(stranger, ana.token)
    button(stranger, "Replace").click()
    expect(button(stranger, "Undo")).to_be_enabled()

    memory.revoke_token(ana.name)
    stranger.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    assert_clean(stranger)
    stranger.keyboard.press("u")
    sign_in(stranger, memory.create_token(ana.name, write=[f"{namespace}-public"]).token)
    expect(stranger.locator(".user")).to_have_text(ana.name)
    stranger.keyboard.press("u")
    assert "zorblax" not in stranger.evaluate(EVERYTHING)
    assert memory.reviews(decided=True).total == 1
