"""`clew review`: by keyboard in a terminal, and as commands."""

import os
import pty
import select
import subprocess
import sys
import termios

import pytest

from clew.api.mcp.tools import TOOLS
from tests.support.notes import timeout
from tests.support.processes import wait_for
from tests.support.repositories import Repo
from tests.support.serving import serving
from tests.support.stores import NO_EMBEDDER, NO_RERANKER

SUNDAY, WEDNESDAY = "Backups run every Sunday.", "Backups run every Wednesday."


@pytest.fixture(scope="module")
def _served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("review") / "home", **NO_EMBEDDER, **NO_RERANKER) as served:
        yield served


@pytest.fixture
def served(_served):
    for month, text in enumerate((timeout(10), timeout(20), SUNDAY, WEDNESDAY), 1):
        _served.memory.remember(text, created_at=f"2026-0{month}-01")
    yield _served
    _served.memory.call("forget_namespace", namespace="default")


def live(served):
    return [memory.text for memory in served.memory.list().items]


def test_search_and_why_show_the_later_note_with_both_dates(served):
    shown = served.cli("why", "upload timeout").stdout
    assert "2026-01-01" in shown
    assert f"Probably outdated by [1] {served.memory.search('upload').results[0].id[:8]} of 2026-02-01:" in shown
    assert "[1] ranks above [2], which it replaces: it gives a new value for the same thing" in shown


def test_a_save_suggests_retiring_only_what_it_plainly_replaces(served):
    shown = served.cli("remember", "The upload timeout is 5 seconds in staging.").stdout
    assert "About the same thing" in shown and "clew review" not in shown
    assert "clew review replace" in served.cli("remember", timeout(30)).stdout


def test_a_pipe_gets_the_queue_and_commands_decide_it(served):
    id = served.cli("review").stdout.split()[0]
    assert "supersedes" in served.cli("review", "replace", id, "--why", "moved").stdout
    assert SUNDAY not in live(served)
    assert "replace, by owner" in served.cli("review", "--decided").stdout
    assert "moved" in served.cli("history", id[:8]).stdout
    agent = {"headers": {"X-Clew-Client": "mcp"}}
    refused = served.operation("decide_and_list", {"id": id, "decision": "both"}, **agent)
    assert (refused.status, "owner has already decided" in refused.json()["detail"]) == (409, True)
    served.cli("review", "undo", id)
    served.operation("decide", {"id": id, "decision": "both"}, **agent)
    assert "owner (agent) has already decided" in served.cli("review", "replace", id, exits=1).output
    assert "decided by owner (agent)" in served.cli("review", "undo", id).stderr
    served.cli("share", id[:8], "team")
    served.cli("unshare", id[:8])
    assert all(it in served.cli("history", id[:8]).stdout for it in ("Shared with team on", "Unshared from team on"))
    assert served.cli_json("review")["total"] == 2
    assert "llm.model" in served.cli("review", "--auto", exits=1).output


def test_one_key_decides_a_pair(served):
    screen, terminal = pty.openpty()
    variables = os.environ | {"CLEW_HOME": str(served.home), "NO_COLOR": "1"}
    command = [sys.executable, "-m", "clew", "review"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=variables) as process:

        def until(ending):
            seen = b""
            while ending not in seen and select.select([screen], [], [], 60)[0]:
                seen += os.read(screen, 4096)
            assert ending in seen
            return seen.decode()

        def press(key):
            # A key that is pressed before the terminal is raw would be dropped.
            wait_for(lambda: not termios.tcgetattr(terminal)[3] & termios.ICANON)
            os.write(screen, key)

        try:
            assert SUNDAY in until(b"[q]uit")
            press(b"b")
            assert timeout(10) in until(b"[q]uit")
            [mine] = served.memory.reviews(decided=True).items
            served.memory.undo_decision(mine.id)
            served.operation("decide", {"id": mine.id, "decision": "same"}, headers={"X-Clew-Client": "mcp"})
            press(b"u")
            assert "owner (agent) has decided this since" in until(b"[q]uit")
            served.memory.undo_decision(mine.id)
            for key, shown in ((b"r", SUNDAY), (b"u", timeout(10)), (b"r", SUNDAY), (b"n", "the last")):
                press(key)
                assert shown in until(b"[q]uit")
            press(b"q")
            until(b"1 pair decided, 1 left.")
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)
    assert live(served) == [WEDNESDAY, SUNDAY, timeout(20)]


def test_commands_and_agents_settle_a_note_that_the_code_has_outrun(served, tmp_path):
    shop = Repo(tmp_path / "shop")
    shop.commit("Begin", {"pay.py": "def charge_card(): ...\n"})
    served.memory.sync(shop.root)
    id = served.memory.remember("`charge_card` is slow", project="shop").id[:8]
    said = f"charge_card removed in {shop.commit('Stop charging', {'pay.py': 'PAID = 1'})[:8]}"
    assert "1 outrun by the code" in served.cli("sync", str(shop.root)).stdout
    for command in (["review"], ["list"], ["details", id], ["search", "slow"]):
        assert said in served.cli(*command).stdout
    served.cli("review", "confirm", id, "--why", "It lives on in billing")
    assert "Confirmed by owner" in served.cli("review", "--decided").stdout
    served.cli("review", "undo", id)

    def review(**fields):
        return "\n".join(TOOLS["review"].render(served.memory.client.call("decide_and_list", fields)))

    assert said in review()
    for decision in ("confirm", "archive"):
        assert said not in review(id=id, decision=decision)
        assert said in review(id=id, decision="undo")
    assert said not in review(id=id, text="Charging is slow")
    assert "Charging is slow" in live(served)
