"""Without a browser, `make test` says what it skips, and CI fails."""

import sys

import pytest

from tests.support import browser


@pytest.fixture(autouse=True)
def no_browser(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setattr(browser, "installers", lambda: iter([[[sys.executable, "-c", "exit(1)"]]]))


def test_a_developer_is_told_what_is_skipped(monkeypatch, capsys):
    monkeypatch.delenv("CI", raising=False)
    browser.main()
    assert "tests/dashboard are skipped" in capsys.readouterr().out


def test_ci_fails(monkeypatch):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(SystemExit, match="CI never skips"):
        browser.main()
