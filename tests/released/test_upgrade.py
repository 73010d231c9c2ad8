"""An upgrade from the last release, which is taken from git, so a copy without history skips these."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

import anyio
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

import clew
from clew.cli.main import clew as command
from tests.support.hooks import Agent
from tests.support.processes import NO_MODELS_TOML, is_running, new_store
from tests.support.serving import NO_MODELS, serving
from tests.support.transcripts import claude

RELEASE, VERSION = "dac87c5", "0.2.0"
ROOT = Path(__file__).parents[2]
RULE = "herald sends the receipts through Postmark"

# Every command that reads or writes through a server, in an order in which each finds what it names.
SCRIPT = [
    ["remember", RULE, "--ref", "rule", "--kind", "convention", "--created-at", "2026-03-14"],
    ["remember", "Marek owns `herald` and `ledger`", "--ref", "owner"],
    ["edit", "owner", "--tags", "people"],
    ["import", "rows.jsonl"],
    ["ingest", "mail.md"],
    *(["search", "receipts", *flags] for flags in ([], ["--graph"], ["--route"], ["--synthesize"], ["--hook"])),
    *(["why", "receipts"], ["details", "rule"], ["history", "rule"], ["list"], ["documents"], ["eval", "asked.jsonl"]),
    *(["context"], ["context", "--query", "receipts"], ["prime"], ["pods"], ["export"], ["export", "--graph"]),
    *(["entity", "list"], ["entity", "show", "herald"], ["traverse", "herald"], ["path", "herald", "ledger"]),
    *(["entity", "alias", "herald", "mailer"], ["relate", "herald", "uses", "Postmark"]),
    *(["share", "rule", "team"], ["unshare", "rule"], ["dispute", "owner"], ["archive", "owner"], ["restore", "owner"]),
    *(["token", "create", "ana", "--read", "default"], ["token", "list"], ["token", "revoke", "ana"]),
    *(["status"], ["activity"], ["reindex"], ["backup", "copy.db"], ["forget", "owner"]),
]
RUN_SCRIPT = """
import json, sys
import clew
from click.testing import CliRunner
from clew.cli.main import clew as command
for arguments in json.loads(sys.argv[1]):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert result.exit_code == 0 and result.output, (arguments, result.output)
with clew.open() as memory:
    hits = memory.search("Postmark", synthesize=True, explain=True).results
    memory.details(hits[0].id), memory.status(), memory.doctor(), memory.insights(), memory.entity("herald")
    print(clew.__version__, hits[0].text)
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The variables with which Python imports the released code."""
    folder = tmp_path_factory.mktemp("installed")
    archive = shutil.which("git") and subprocess.run(["git", "archive", RELEASE, "clew"], cwd=ROOT, capture_output=True)
    if not archive or archive.returncode:
        pytest.skip("The release is not in this copy's history.")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": str(folder)}


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "mail.md").write_text("# Mail\n\nReceipts leave within a minute.")
    (folder / "rows.jsonl").write_text('{"text": "ledger uses Postgres", "created_at": "2026-01-02"}\n')
    (folder / "asked.jsonl").write_text('{"text": "who sends the receipts?", "gold": ["rule"]}\n')
    return folder


def use_everything(home, shop, **variables):
    """The command line, Python, MCP and the hook. Returns the client's version."""
    done = subprocess.run(
        [sys.executable, "-c", RUN_SCRIPT, json.dumps(SCRIPT)],
        env=os.environ | {"CLEW_HOME": str(home)} | variables,
        cwd=shop,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    version, found = done.stdout.strip().split(" ", 1)
    assert found == RULE

    assert all(RULE in text for text in anyio.run(use_tools, home, shop, variables))

    hook = [sys.executable, "-P", "-m", "clew.agents.hook"]
    assert RULE in Agent(home, shop, hook, **variables).start()
    agent = Agent(home, shop, hook, **variables)
    assert RULE in agent.prompt("does herald send the receipts through Postmark?")
    agent.stop(claude("user", "why is ledger slow?"), claude("assistant", "It lacks an index."))
    with clew.open(home, start=False) as memory:
        assert [it.text for it in memory.list(kinds=["episode"]).items] == [
            "User: why is ledger slow?\nAgent: It lacks an index."
        ]
    return version


async def use_tools(home, shop, variables):
    environment = os.environ | {"CLEW_HOME": str(home)} | variables
    server = StdioServerParameters(command=sys.executable, args=["-m", "clew", "mcp"], env=environment, cwd=shop)
    calls = {
        "search": {"query": "receipts"},
        "details": {"id": "rule"},
        "prime": {},
        "get_entity_context": {"name": "herald"},
        "remember": {"text": "herald sends the receipts through Postmark, twice"},
    }
    async with Client(server) as client:
        texts = [(await client.call_tool(*call)).content[0].text for call in calls.items()]
        await client.call_tool("forget", {"id": texts[-1].split()[1].rstrip(":")})
    assert texts[-1].startswith("Memory ")
    return texts[:-1]


def test_a_server_may_be_upgraded_before_its_clients(released, shop, tmp_path):
    with serving(tmp_path / "home", **NO_MODELS) as served:
        assert use_everything(served.home, shop, **released) == VERSION


def test_a_client_names_the_versions_when_the_server_is_older(released, tmp_path):
    with new_store(tmp_path, NO_MODELS_TOML) as cli, cli.serving(**released) as (server, _):
        assert f"Clew 0.2 or earlier, and this client {clew.__version__}" in cli.run("status").stderr
        assert server.poll() is None


def test_an_upgrade_replaces_the_daemon_and_loses_nothing(released, tmp_path):
    with new_store(tmp_path, NO_MODELS_TOML) as cli:
        cli.run("remember", RULE, **released)
        old = cli.json("status", **released)["installation"]["pid"]

        assert cli.json("status")["version"] == clew.__version__
        assert not is_running(old)
        assert [hit["text"] for hit in cli.json("search", "receipts")["results"]] == [RULE]


@pytest.mark.parametrize("agent", [["claude-code", "--capture"], ["codex", "--capture"], ["cursor"]], ids=str)
def test_setup_keeps_what_the_release_wrote_and_adds_the_hook_for_tools(released, tmp_path, agent):
    """So Codex, which trusts a hook by its text, asks only about the new one."""
    user = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "CLAUDE_CONFIG_DIR": "", "CODEX_HOME": ""}
    arguments = [sys.executable, "-P", "-m", "clew", "setup", *agent]
    subprocess.run(arguments, env=os.environ | user | released, check=True, capture_output=True)
    before = {path: path.read_text() for path in tmp_path.rglob("*.json")}

    again = CliRunner().invoke(command, ["setup", *agent, "--format", "json"], env=user)

    servers, hooks = json.loads(again.stdout)["files"]
    assert (servers["outcome"], hooks["outcome"]) == ("unchanged", "updated")
    path = Path(hooks["path"])
    old, new = (json.loads(text)["hooks"] for text in (before[path], path.read_text()))
    assert {event: new[event] for event in old} == old
    assert new.keys() - old.keys() in ({"PreToolUse"}, {"postToolUse", "preCompact"})
