"""A real server and a real Chromium. Every test also fails on a script error, a CSP refusal or another host."""

from itertools import count

import pytest
from playwright.sync_api import expect, sync_playwright

import clew
from tests.support import browser as chromium
from tests.support.serving import NO_MODELS, serving

PATIENCE_MS = 60_000
IS_AT_REST = """() => Boolean(document.querySelector(".shell")) && !document.querySelector("dialog")
    && Object.keys(localStorage).sort().join() === "clew.csrf,clew.user,clew.visit"
    && localStorage["clew.user"] === "owner"
"""
PASTE_LINK = """async (link) => {
    const { stopRouter } = await import("/static/js/lib/router.js");
    history.pushState(null, "", "/");
    stopRouter();
    for (const id of ["app", "toasts"]) document.getElementById(id).replaceChildren();
    location.href = link;
}"""
SCREEN = {"width": 1280, "height": 800}
_names = count()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("dashboard") / "home", **NO_MODELS) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright's event loop would be in the way of other modules' async tests."""
    with sync_playwright() as playwright:
        path = chromium.find(playwright)
        if path is None:
            (pytest.fail if chromium.is_required() else pytest.skip)(chromium.MISSING)
        expect.set_options(timeout=PATIENCE_MS)
        with chromium.launch(playwright, path) as browser:
            yield browser


@pytest.fixture
def namespace():
    return f"space{next(_names)}"


@pytest.fixture
def memory(served, namespace):
    """The Python API, on the test's own namespace."""
    with clew.open(served.home, start=False, settings={"namespace": namespace}) as memory:
        yield memory


def new_page(browser, served):
    """In a context of its own, with the list that its faults go to."""
    faults = []
    context = browser.new_context(base_url=served.url, viewport=SCREEN, locale="en-GB", reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: faults.append(error.error.message))
    context.on("request", lambda request: request.url.startswith(served.url) or faults.append(request.url))
    context.expose_function("reportFault", lambda fault: faults.append(fault))
    context.add_init_script(
        "addEventListener('securitypolicyviolation', (event) => reportFault(event.violatedDirective))"
    )
    return context.new_page(), faults


@pytest.fixture
def stranger(browser, served):
    """A page that has not signed in."""
    page, faults = new_page(browser, served)
    yield page
    page.context.close()
    assert faults == []


@pytest.fixture(scope="module")
def loaded(browser, served):
    """The page that the last test left at rest, if it did. Loading the app costs more than most tests do."""
    kept = []
    yield kept
    for page, _ in kept:
        page.context.close()


@pytest.fixture
def page(browser, served, loaded, namespace):
    """The owner's page, in a new session by a link, on the test's own namespace.

    The next test may get it too. Its routes are removed, but a listener would stay.
    """
    link = served.operation("sign_in_link", {"namespace": namespace}).json()["path"]
    if loaded:
        page, faults = loaded.pop()
        page.set_viewport_size(SCREEN)
        page.evaluate(PASTE_LINK, link)
    else:
        page, faults = new_page(browser, served)
        page.goto(link)
    expect(page.get_by_role("heading", name="Newest")).to_be_visible()
    yield page
    if not faults and page.context.pages == [page] and page.evaluate(IS_AT_REST):
        page.unroute_all()
        loaded.append((page, faults))
    else:
        page.context.close()
    assert faults == []
