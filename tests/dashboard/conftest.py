"""A real server and a real Chromium. Every test also fails on a script error, a CSP refusal or another host."""

from itertools import count

import pytest
from playwright.sync_api import expect, sync_playwright

import clew
from tests.support import browser as chromium
from tests.support.serving import NO_MODELS, serving

PATIENCE_MS = 60_000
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


@pytest.fixture
def stranger(browser, served):
    """A page that has not signed in."""
    faults = []
    context = browser.new_context(base_url=served.url, viewport={"width": 1280, "height": 800}, locale="en-GB")
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: faults.append(error.error.message))
    context.on("request", lambda request: request.url.startswith(served.url) or faults.append(request.url))
    context.expose_function("reportFault", lambda fault: faults.append(fault))
    context.add_init_script(
        "addEventListener('securitypolicyviolation', (event) => reportFault(event.violatedDirective))"
    )
    yield context.new_page()
    context.close()
    assert faults == []


@pytest.fixture
def page(stranger, served, namespace):
    """The owner's page, signed in by a link, on the test's own namespace."""
    stranger.goto(served.operation("sign_in_link", {"namespace": namespace}).json()["path"])
    expect(stranger.get_by_role("heading", name="Newest")).to_be_visible()
    return stranger
