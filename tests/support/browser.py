"""The Chromium that the dashboard's tests drive. `python -m tests.support.browser` gets one where it can."""

import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.programs import BROWSERS, has_apt, is_required, succeeds

QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")
MISSING = "No Chromium was found. Put `chromium` on PATH, or run `python -m playwright install --with-deps chromium`."


def find(playwright):
    """The path of one that starts, or None. Ubuntu's `chromium-browser` may be a stub that only advertises a snap."""
    for path in filter(None, (*map(shutil.which, BROWSERS), playwright.chromium.executable_path)):
        if Path(path).is_file() and succeeds([path, "--version"], capture_output=True):
            return path
    return None


def launch(playwright, path):
    return playwright.chromium.launch(executable_path=path, args=QUIET)


def installers():
    """Each way to get one where tests.support.programs got none, as the commands to run in turn."""
    if has_apt():
        yield [["apt-get", "install", "-qq", "-y", "--no-install-recommends", "chromium"]]
    yield [[sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]]


def main():
    with sync_playwright() as playwright:
        ways = installers()
        while not (path := find(playwright)) and (commands := next(ways, None)):
            print(f"No Chromium yet. Trying: {' '.join(commands[-1])}", flush=True)
            all(succeeds(command, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}) for command in commands)
    if path:
        print(f"The dashboard's tests will use {path}.")
    elif is_required():
        sys.exit(f"{MISSING} CI never skips the dashboard's browser tests.")
    else:
        print(f"{MISSING} Until then, the browser tests in tests/dashboard are skipped.")


if __name__ == "__main__":
    main()
