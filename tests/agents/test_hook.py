"""`clew-hook` as a process, against a server with the real models."""

import json
import subprocess
import sys

import pytest

from clew.agents.hook import OUTPUT_BYTES, fitted
from clew.agents.state import check_failures
from clew.agents.tools import native
from tests.support.hooks import Agent
from tests.support.serving import serving

DEADLOCK = "Two concurrent transfers deadlocked in ledger. postTransfer now takes row locks in account id order."
ASKED = "ledger has a deadlock between two concurrent transfers again, what is going on?"
MEMORIES = {
    "deadlock": {"text": DEADLOCK, "kind": "bug", "project": "books", "created_at": "2026-03-10T12:00:00Z"},
    "money": {"text": "Amounts are integers in minor units, never floats.", "kind": "convention", "project": "shop"},
    "theirs": {"text": "Swift files are formatted with swiftformat.", "kind": "convention", "project": "mobile"},
    "old": {"text": "Receipt emails are sent through Mailgun.", "kind": "decision", "project": "shop"},
    "new": {"text": "Receipt emails are sent through Postmark.", "project": "shop", "supersedes": ["old"]},
    "here": {"text": "The staging database is reset every Monday.", "project": "shop"},
    "there": {"text": "The staging database is reset every Friday.", "project": "mobile"},
    "testing": {"text": "Run the tests with `pnpm vitest run`.", "kind": "convention", "project": "web"},
    "shipping": {"text": "We deploy to staging by pushing a tag that starts with rc.", "project": "web"},
    "hidden": {"text": "The thumbnail resizer runs out of memory on large TIFF files.", "namespace": "vault"},
}
SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hook") / "home") as served:
        served.ids = {ref: served.memory.remember(ref=ref, **fields).id[:8] for ref, fields in MEMORIES.items()}
        yield served


@pytest.fixture
def agent(served, tmp_path):
    (tmp_path / "shop").mkdir()
    return Agent(served.home, tmp_path / "shop", TZ="UTC0")


def said(role, content, **fields):
    return {"type": role, "message": {"role": role, "content": content}, **fields}


def episodes(served, agent):
    return served.memory.list(pods=[f"session:{agent.session}"]).items


def test_a_prompt_gets_its_memory_from_any_project_once_until_the_context_is_lost(served, agent):
    line = f"- [bug, 2026-03-10, {served.ids['deadlock']}, project books] {DEADLOCK}"

    assert line in agent.prompt(ASKED).splitlines()
    assert agent.prompt(ASKED) == ""
    assert line in Agent(served.home, agent.folder, TZ="UTC0").prompt(ASKED)
    agent.start("resume")
    assert agent.prompt(ASKED) == ""
    for source in ("compact", "clear"):
        agent.start(source)
        assert line in agent.prompt(ASKED)


def test_a_start_primes_with_this_projects_memories_and_a_prompt_does_not_repeat_them(served, agent):
    primed = agent.start()

    assert [ref for ref, id in served.ids.items() if id in primed] == ["money"]
    assert agent.prompt("are amounts floats, or integers in minor units?") == ""
    assert agent.start("resume") == ""
    assert agent.start("compact") == primed


@pytest.mark.parametrize("prompt", ["yes go on", "", "write a limerick about a walrus"])
def test_a_prompt_about_nothing_stored_gets_nothing(agent, prompt):
    assert agent.prompt(prompt) == ""


def test_only_current_memories_of_the_active_namespace_are_injected(served, agent):
    receipts = agent.prompt("which service are receipt emails sent through?")
    resizer = "the thumbnail resizer runs out of memory on a large TIFF file"

    assert "Postmark" in receipts and "Mailgun" not in receipts
    assert agent.prompt(resizer) == ""
    assert served.ids["hidden"] in agent.prompt(resizer, CLEW_NAMESPACE="vault")


@pytest.mark.parametrize(("project", "first"), [("shop", "Monday"), ("mobile", "Friday")])
def test_the_current_project_comes_first(served, tmp_path, project, first):
    (tmp_path / project / ".git").mkdir(parents=True)
    (tmp_path / project / ".git" / "HEAD").touch()
    injected = Agent(served.home, tmp_path / project / "src").prompt("when is the staging database reset?")
    assert first in injected.splitlines()[2]


@pytest.mark.parametrize(
    ("prompt", "ref"), [("how do I run the tests?", "testing"), ("how do we deploy to staging?", "shipping")]
)
def test_another_repositorys_routine_comes_only_when_it_is_named(served, agent, tmp_path, prompt, ref):
    assert served.ids[ref] not in agent.prompt(prompt)
    assert served.ids[ref] in agent.prompt(f"in web, {prompt}")
    assert served.ids[ref] in Agent(served.home, tmp_path / "web").prompt(prompt)


def test_a_team_member_reads_the_teams_namespace_beside_their_own(served, agent, tmp_path):
    token = served.memory.create_token("ana", read=["crew"], write=["ana"]).token
    served.memory.remember("The crew reviews within a day.", kind="convention", namespace="crew", project=None)
    served.memory.remember("The gondola scheduler skips leap days.", namespace="crew")
    mine = served.memory.remember("Ana signs her commits.", kind="preference", namespace="ana", project=None)
    served.memory.share(mine.id, "crew")
    ana = {"CLEW_URL": served.url, "CLEW_TOKEN": token, "CLEW_NAMESPACE": "ana", "CLEW_ALSO_READ": "crew"}
    remote = Agent(tmp_path / "laptop", agent.folder, **ana)

    for primed in (remote.start(), served.cli("prime", **ana).stdout):
        assert (primed.count("reviews within a day"), primed.count("signs her commits")) == (1, 1)
    assert "leap days" in remote.prompt("why does the gondola scheduler skip leap days?")
    assert "leap days" in served.cli("search", "gondola", **ana).stdout
    assert "leap days" not in served.cli("search", "gondola", "--namespace", "ana", **ana).stdout
    assert served.cli_json("remember", "Ana is away on Friday", **ana)["namespace"] == "ana"

    assert "within a day" in remote.start("clear", CLEW_ALSO_READ='["vault", "crew"]')
    assert "may not read 'vault'" in check_failures(remote.home)["detail"]


def test_a_question_is_found_around_a_huge_pasted_trace(served, agent):
    frames = "".join(f"    at com.acme.pool.Worker{number}.run(Worker.java:{number})\n" for number in range(4000))
    log = "".join(f"2026-03-10T12:00:{number % 60:02}Z INFO served request {number}\n" for number in range(4000))
    assert served.ids["deadlock"] in agent.prompt(f"look at this:\n{frames}{log}\n{ASKED} \ud83d")


def test_cursor_is_answered_in_its_own_shape(served, agent):
    event = {"conversation_id": agent.session, "workspace_roots": [str(agent.folder)]}
    started = json.loads(agent.run(event | {"hook_event_name": "sessionStart"}))
    prompted = json.loads(agent.run(event | {"hook_event_name": "beforeSubmitPrompt", "prompt": ASKED}))

    assert served.ids["money"] in started["additional_context"]
    assert prompted["continue"] is True and served.ids["deadlock"] in prompted["additional_context"]


def test_cursor_gets_each_memory_once_though_it_runs_claude_codes_hooks_too(served, agent):
    event = {"conversation_id": agent.session, "workspace_roots": [str(agent.folder)], "cursor_version": "2.4"}
    for fields in ({"hook_event_name": "sessionStart"}, {"hook_event_name": "beforeSubmitPrompt", "prompt": ASKED}):
        outputs = [agent.run(event | fields, "--source", source) for source in ("cursor", "claude-code")]
        assert list(map(bool, outputs)) == [True, False]


def test_cursors_windows_folders_are_understood():
    assert [native(it, windows=True) for it in ("/c:/work/shop", "/D%3A/a", "C:/a")] == ["c:/work/shop", "D:/a", "C:/a"]
    assert native("/c:/work", windows=False) == "/c:/work"


def test_what_is_too_long_for_the_agent_loses_whole_entries():
    primed = [
        "<clew-memory>",
        "Notes",
        "Pinned:",
        *["- " + "語" * 400] * 6,
        "Tasks:",
        "- " + "語" * 400,
        "</clew-memory>",
    ]
    recalled = ["<clew-memory>", "Notes", "- " + "字" * 500, "</clew-memory>"]
    text = fitted([primed, [], recalled])

    assert text.splitlines() == [*primed[:9], "</clew-memory>", *recalled]
    assert len(text.encode()) <= OUTPUT_BYTES


def test_a_setting_turns_it_off(served, agent):
    assert agent.start(CLEW_HOOKS__ENABLED="false") == agent.prompt(ASKED, CLEW_HOOKS__ENABLED="false") == ""


def test_a_token_that_only_reads_is_enough_and_only_a_prompt_that_recalls_is_logged(served, agent, tmp_path):
    token = served.memory.create_token("reader", read=["default"]).token
    remote = Agent(tmp_path / "laptop", agent.folder, CLEW_URL=served.url, CLEW_TOKEN=token)

    assert served.ids["deadlock"] in remote.prompt(ASKED)
    assert remote.prompt("write a limerick about a walrus") == ""
    silent, logged = served.memory.activity(user="reader").items
    assert (logged.client, logged.query, logged.results[0][:8]) == ("hook", ASKED, served.ids["deadlock"])
    assert silent.query is None
    assert not any(b"deadlock" in path.read_bytes() for path in remote.home.rglob("*") if path.is_file())


def test_a_warm_call_imports_nothing_heavy(served, agent):
    command = [sys.executable, "-X", "importtime", "-m", "clew.agents.hook", "--home", served.home]
    event = json.dumps(agent.event("UserPromptSubmit", prompt=ASKED))
    done = subprocess.run(command, input=event, capture_output=True, text=True, env=agent.variables)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}

    assert "deadlocked" in done.stdout
    assert imported.isdisjoint({"click", "pydantic", "numpy", "rich", "filelock", "mcp", "httpx2", "argparse"})


def test_an_exchange_is_captured_redacted_and_without_what_was_injected(served, agent):
    injected = agent.prompt(ASKED)
    transcript = [
        said("user", "an earlier question"),
        said("user", f"Why does the zeppelin exporter hang? My token is {SECRET}\n{injected}"),
        said("user", f"<system-reminder>{injected}</system-reminder>", isMeta=True),
        said("assistant", [{"type": "tool_use", "name": "Bash", "input": {}}]),
        said("user", [{"type": "tool_result", "content": "output of a tool"}]),
        said("assistant", [{"type": "text", "text": f"I recall: {DEADLOCK} The zeppelin exporter lacks a timeout."}]),
    ]
    agent.stop(*transcript)
    agent.stop(*transcript)

    [episode] = episodes(served, agent)
    assert episode.text == (
        "User: Why does the zeppelin exporter hang? My token is [REDACTED]\n"
        "Agent: The zeppelin exporter lacks a timeout."
    )
    assert (episode.kind, episode.project, episode.source, episode.captured) == ("episode", "shop", "claude-code", True)
    assert served.memory.search("zeppelin exporter").results[0].id == episode.id
    assert agent.prompt("Why does the zeppelin exporter hang?") == ""
    assert "zeppelin" not in agent.start("compact") + served.memory.context(project="shop").text
    assert "zeppelin" not in served.cli("search", "--hook", "zeppelin exporter").stdout


def test_a_codex_exchange_is_captured_briefly_with_the_reply_in_the_event(served, agent):
    typed = {"type": "event_msg", "payload": {"type": "user_message", "message": "explain the gondola scheduler"}}
    agent.stop(typed, last_assistant_message="It polls.\n```py\ncode()\n```\n" + "It then sleeps. " * 500)

    [episode] = episodes(served, agent)
    assert episode.text.startswith("User: explain the gondola scheduler\nAgent: It polls. It then sleeps.")
    assert len(episode.text) < 1000


def test_an_exchange_that_says_nothing_is_not_captured(served, agent):
    agent.stop(said("user", "ok go on"), said("assistant", [{"type": "text", "text": "Done."}]))
    assert episodes(served, agent) == []
