"""The demo and the notebooks run, and graph search keeps its advantage on the examples."""

import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import clew
from tests.support.processes import Cli

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What the demo printed, the daemons that it left, and its store."""
    cli = Cli(tmp_path_factory.mktemp("demo") / "demo-store")
    try:
        # The demo must ignore its user's settings: this one would make every command fail.
        variables = {**os.environ, "CLEW_SEARCH__LIMIT": "none", "CLEW_NAMESPACE": "not a name"}
        command = [sys.executable, EXAMPLES / "demo.py", cli.cwd]
        done = subprocess.run(command, cwd=cli.cwd, env=variables, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, done.stderr
        yield done.stdout, cli.daemons(), cli.home
    finally:
        cli.kill_daemons()


def test_the_demo_shows_a_fact_that_only_the_graph_finds_and_leaves_no_process(demo):
    printed, daemons, _ = demo
    plain, _, linked = printed.partition("With --graph")

    assert "Signe has taken over tally" not in plain
    assert ("Signe has taken over tally" in linked, "via tally, from [1]" in linked) == (True, True)
    assert daemons == []


@pytest.mark.parametrize(
    "shown",
    [
        "Synced payments at ebbbffc5 (main).",
        "Defines Reconcile, Settlement.",
        "1. tally/settlement.go",
        "pkg/money/money.go:24  currencyExponent  func currencyExponent(currency string) int",
        "tally/settlement.go:21  parseSettlementRow → Parse (depth 2)",
        'Time: "since v1.0" means what was written from 2026-02-12 12:00',
        "Changes to tally since v1.0 (2)",
        "Outrun by the code: currencyExponent renamed to decimals in 53c6e6b9 on 2026-11-26",
    ],
)
def test_the_demo_shows_a_repository(demo, shown):
    assert shown in demo[0]


def test_graph_search_keeps_its_advantage(demo):
    questions = [json.loads(line) for line in (EXAMPLES / "questions.jsonl").read_text(encoding="utf-8").splitlines()]
    with clew.open(demo[2], embedded=True) as memory:
        plain, linked = (memory.evaluate(questions, k=[5], graph=graph, rerank=False) for graph in (False, True))
    before, after = ({name: it.recall[5].mean for name, it in run.by_type.items()} for run in (plain, linked))

    assert linked.notices == []
    assert after["bridge"] >= max(0.8, before["bridge"] + 0.15)
    assert [name for name in before if after[name] < before[name] - 0.15] == []


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_plots(path, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, startup_timeout=180, resources={"metadata": {"path": path.parent}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
