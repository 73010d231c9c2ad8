"""Whatever is broken, the hook exits with 0 and injects nothing, and `doctor` says why."""

import os
import socket
import subprocess

import pytest

from clew.agents.state import check_failures
from clew.client.lifecycle import START_LOCK, try_lock
from tests.support.hooks import COMMAND, Agent
from tests.support.processes import NO_MODELS_TOML, new_store


@pytest.fixture
def agent(tmp_path):
    return Agent(tmp_path / "home", tmp_path)


def failure(agent):
    check = check_failures(agent.home)
    assert check["status"] == "warning"
    return check["detail"]


@pytest.mark.parametrize("stdin", [b"", b"{not json", b"[1]", b"\xff\xfe", b"[" * 100_000], ids=range(5))
def test_input_that_is_no_event(agent, stdin):
    assert agent.run(stdin) == ""
    assert "not a hook event" in failure(agent)


@pytest.mark.parametrize("arguments", [["--verbose"], ["--source"], ["prompt"]])
def test_an_unknown_flag(agent, arguments):
    assert agent.run(agent.event("SessionStart"), *arguments) == ""
    assert f"does not take {arguments[0]!r}" in failure(agent)


def test_an_event_that_is_not_ours_and_a_hook_that_is_off_start_nothing(agent):
    assert agent.run(agent.event("PreToolUse")) == agent.run(agent.event("Notification")) == ""
    assert not agent.home.exists()
    agent.home.mkdir()
    (agent.home / "config.toml").write_text("[hooks]\nenabled = false\n")
    assert agent.start() == ""
    assert [path.name for path in agent.home.iterdir()] == ["config.toml"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [("= not toml", "must be TOML"), ("hooks = 3", "`hooks.*`"), ("[graph]\nengine = 'abacus'", "graph.engine")],
)
def test_a_wrong_setting_or_a_daemon_that_cannot_start(agent, config, cause):
    agent.home.mkdir()
    (agent.home / "config.toml").write_text(config)
    assert agent.start() == ""
    assert cause in failure(agent)


def test_a_store_that_is_a_file(agent):
    agent.home.write_text("")
    assert agent.start() == ""


def test_a_server_that_never_answers(agent):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}"
        assert agent.prompt("who sends the receipts?", CLEW_URL=url, CLEW_HOOKS__DEADLINE_SECONDS="1") == ""
    assert "within 1 seconds" in failure(agent)


def test_input_that_never_ends(agent):
    variables = os.environ | agent.variables | {"CLEW_HOOKS__DEADLINE_SECONDS": "0.5"}
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, env=variables) as hook:
        assert hook.wait(60) == 0
    assert "No event arrived" in failure(agent)


def test_a_missed_start_is_made_up_by_the_next_prompt_and_shown_by_doctor(tmp_path):
    with new_store(tmp_path, NO_MODELS_TOML) as cli:
        cli.run("remember", "Amounts are integers in minor units", "--kind", "convention")
        cli.run("stop")
        agent = Agent(cli.home, cli.cwd)
        starting = try_lock(cli.home, START_LOCK)  # as if another client were slow to start it
        assert agent.start(CLEW_HOOKS__DEADLINE_SECONDS="2") == ""
        starting.release()

        assert "minor units" in agent.prompt("yes go on")
        assert len(cli.daemons()) == 1
        assert agent.prompt("yes go on") == ""
        [check] = [check for check in cli.json("doctor")["checks"] if check["name"] == "hooks"]
        assert check["status"] == "warning" and "1 hook call failed in the last day. SessionStart" in check["detail"]

        for state in (cli.home / "hooks").iterdir():
            state.write_text("{damaged")
        assert "minor units" in agent.start("resume")
