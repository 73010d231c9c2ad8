"""Ladybug and Kùzu cannot share a process, so the tests that reach the database run again in another."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.skipif(not find_spec("ladybug"), reason="needs the ladybug extra")
@pytest.mark.skipif("CLEW_TEST_GRAPH_ENGINE" in os.environ, reason="the engine is already chosen")
def test_the_graph_suite_passes_on_ladybug(tmp_path):
    tests = [HERE / f"test_{name}.py" for name in ("projection", "traversal", "corrections", "learning", "code")]
    # The installed plugins take seconds to load, and these tests use none of them.
    options = ["-q", "--disable-plugin-autoload", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'run'}"]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *tests],
        env=variables | {"CLEW_TEST_GRAPH_ENGINE": "ladybug"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
