"""Installs the programs that the tests drive, where apt can: `make programs`.

It needs only the standard library, so that it can wait for the network while the Python packages are installed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
"""The first has no windows to build, which saves a second of processor time in each test."""
OWN_POSTGRES = Path(__file__).parents[2] / ".venv/postgres"
INSTALL_SECONDS = 600


def is_required():
    return os.environ.get("CI", "").lower() in ("true", "1")


def find(name):
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), OWN_POSTGRES / "bin", "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(map(str, [os.environ["PATH"], *folders])))


def succeeds(command, **options):
    try:
        return subprocess.run(command, timeout=INSTALL_SECONDS, stdin=subprocess.DEVNULL, **options).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def has_apt():
    return shutil.which("apt-get") and os.geteuid() == 0


def apt_install(*packages):
    if not packages or not has_apt():
        return False
    # At this run level, Debian does not start the packages' own servers.
    variables = os.environ | {"DEBIAN_FRONTEND": "noninteractive", "RUNLEVEL": "1"}
    succeeds(["apt-get", "update", "-qq"], env=variables)
    return succeeds(["apt-get", "install", "-qq", "-y", "--no-install-recommends", *packages], env=variables)


def main():
    packages = {"nginx": "nginx", "openssl": "openssl", "postgres": "postgresql", "pgbouncer": "pgbouncer"}
    missing = [package for name, package in packages.items() if not find(name)]
    # Not every distribution has this browser. tests.support.browser then tries the others.
    if any(map(find, BROWSERS)) or not apt_install(*missing, BROWSERS[0]):
        apt_install(*missing)
    if not find("postgres") and shutil.which("micromamba"):
        succeeds(["micromamba", "create", "-q", "-y", "-p", OWN_POSTGRES, "-c", "conda-forge", "postgresql"])
    if lacking := ", ".join(package for name, package in packages.items() if not find(name)):
        advice = f"Install {lacking} with your system's package manager."
        (sys.exit if is_required() else print)(f"{advice} The tests that need them are skipped, except in CI.")


if __name__ == "__main__":
    main()
