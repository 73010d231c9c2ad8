"""The Chromium that the dashboard's tests drive. `python -m tests.support.browser` gets one where it can."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
"""The first has no windows to build, which saves a second of processor time in each test."""
QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")
MISSING = "No Chromium was found. Put `chromium` on PATH, or run `python -m playwright install --with-deps chromium`."
INSTALL_SECONDS = 600


def is_required():
    return os.environ.get("CI", "").lower() in ("true", "1")


def find(playwright):
    """The path of one that starts, or None. Ubuntu's `chromium-browser` may be a stub that only advertises a snap."""
    for path in filter(None, (*map(shutil.which, NAMES), playwright.chromium.executable_path)):
        if Path(path).is_file() and _succeeds([path, "--version"], capture_output=True):
            return path
    return None


def launch(playwright, path):
    return playwright.chromium.launch(executable_path=path, args=QUIET)


def installers():
    """Each way to get one, as the commands to run in turn."""
    for package in NAMES[:2] if shutil.which("apt-get") and os.geteuid() == 0 else ():
        yield [["apt-get", "update", "-qq"], ["apt-get", "install", "-qq", "-y", "--no-install-recommends", package]]
    yield [[sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]]


def main():
    with sync_playwright() as playwright:
        ways = installers()
        while not (path := find(playwright)) and (commands := next(ways, None)):
            print(f"No Chromium yet. Trying: {' '.join(commands[-1])}", flush=True)
            all(_succeeds(command, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}) for command in commands)
    if path:
        print(f"The dashboard's tests will use {path}.")
    elif is_required():
        sys.exit(f"{MISSING} CI never skips the dashboard's browser tests.")
    else:
        print(f"{MISSING} Until then, the browser tests in tests/dashboard are skipped.")


def _succeeds(command, **options):
    try:
        return subprocess.run(command, timeout=INSTALL_SECONDS, stdin=subprocess.DEVNULL, **options).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


if __name__ == "__main__":
    main()
