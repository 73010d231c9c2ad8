"""Driving the dashboard as a person does."""

from playwright.sync_api import expect

WHERE = """(selector) => {
    const canvas = document.querySelector(".canvas"), box = canvas.getBoundingClientRect();
    const element = canvas._cyreg.cy.$(selector)[0];
    const { x, y } = element.isNode() ? element.renderedPosition() : element.renderedMidpoint();
    return [box.x + x, box.y + y];
}"""
DRAWN = """(selector) => document.querySelector(".canvas")._cyreg.cy.$(selector).map((element) => ({
    ...element.data(), shown: element.style("label"), box: element.renderedBoundingBox({ includeOverlays: false }),
}))"""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def visit(page, address):
    """As a link within the app does, which is much quicker than loading the page again."""
    page.evaluate("(address) => import('/static/js/lib/router.js').then(({ go }) => void go(address))", address)


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def search(page, query):
    page.get_by_label("Search query").fill(query)
    return searched(page, lambda: page.keyboard.press("Enter"))


def searched(page, action):
    """Do something that searches, and return the request's fields once the results are drawn."""
    with page.expect_response(lambda response: response.url.endswith(("/v1/search", "/v1/answer"))) as answered:
        action()
    expect(page.locator(".list-heading h2")).to_contain_text("result")
    return answered.value.request.post_data_json


def card_ids(page):
    return page.locator(".card").evaluate_all("(cards) => cards.map((card) => card.dataset.id)")


def submit(page, action, **fields):
    """Fill in the open dialog by its labels, and confirm it."""
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        dialog.get_by_label(label, exact=True).fill(value)
        dialog.get_by_role("heading").click()  # or suggestions may still come, and move the button
    button(dialog, action).click()
    expect(dialog).to_have_count(0)


def panel(page, heading):
    found = page.get_by_role("complementary", name="Selection")
    expect(found.get_by_role("heading").first).to_have_text(heading)
    return found


def drawn(page, selector):
    return page.evaluate(DRAWN, selector)


def click_drawn(page, selector):
    page.mouse.click(*page.evaluate(WHERE, selector))
