"""The dashboard behind nginx, which ends TLS."""

import pytest
from playwright.sync_api import expect

from tests.support import browser as chromium
from tests.support import nginx
from tests.support.pages import button, search, sign_in, submit
from tests.support.serving import NO_MODELS, serving


def test_signing_in_saving_and_an_answer_over_tls(browser, tmp_path):
    if not nginx.find():
        (pytest.fail if chromium.is_required() else pytest.skip)(nginx.MISSING)
    with (
        serving(tmp_path / "home", server={"allowed_hosts": ["clew.localhost"]}, **NO_MODELS) as served,
        nginx.tls_proxy(tmp_path, served.port) as port,
        # Chromium takes every name under localhost for loopback.
        browser.new_context(base_url=f"https://clew.localhost:{port}", ignore_https_errors=True) as context,
    ):
        page = context.new_page()
        page.goto("/memories?answer=1")
        sign_in(page, served.memory.create_token("ana", write=["default"]).token)
        button(page, "New memory").click()
        submit(page, "Save", Text="herald sends the receipts")

        page.goto("/memories?answer=1")
        search(page, "who sends the receipts?")

        expect(page.get_by_role("region", name="Answer")).to_contain_text("herald sends the receipts")
        [cookie] = context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Strict")
        assert served.memory.list().items[0].saved_by == "ana"
