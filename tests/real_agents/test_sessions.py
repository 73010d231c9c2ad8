"""What the agents' models are really sent, and what Clew keeps of a session."""

import json
import re

import pytest
import tomlkit

from clew.api.mcp.tools import TOOLS
from tests.real_agents.provider import acts, offered, text_of, tool_results, uses

RULE = "Amounts are integers in minor units"
GOTCHA = "herald drops receipts over 10 MB without an error"


def stored(program, *filters):
    return json.loads(program.clew("list", "--format", "json", *filters))["items"]


def test_the_first_turn_has_the_memories_and_the_tools_whose_results_are_text(program):
    program.clew("remember", "--kind", "convention", RULE)
    program.clew("remember", "--kind", "bug", GOTCHA)  # not primed, so that the prompt has to bring it
    program.set_up("--capture")
    assert program.clew("setup", program.name, "--capture").split()[::2] == ["Unchanged"] * 2

    first, second = program.ask("herald drops receipts over 10 MB?", acts("It does.", "search", query="herald"))

    assert (text_of(first).count(RULE), text_of(first).count(GOTCHA)) == (1, 1)
    assert set(offered(first)) == set(TOOLS)
    [result] = tool_results(second)
    assert re.search(rf"^1\. \[bug, [^]]+\] {GOTCHA} \(strong\)", result, re.MULTILINE)
    assert "took_ms" not in result

    program.clew("setup", program.name, "--remove")
    [bare] = program.ask("herald drops receipts over 10 MB?", acts())
    assert offered(bare) == [] and RULE not in text_of(bare)


def test_a_file_and_a_command_bring_their_notes_once_and_the_tools_run_as_they_would(program):
    notes = ["src/cart.py is copied into the mobile app", "`git init --bare` is for mirrors", "src/tax.py is audited"]
    (program.project / "src").mkdir()
    (program.project / "src/cart.py").write_text("TOTAL = 1\n")
    for note in notes:
        program.clew("remember", note)
    program.set_up()
    if program.name == "codex":
        patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: src/tax.py\n+RATE = 2\n*** End Patch\nEND"
        read, run, write = (("exec_command", {"cmd": it}) for it in ("cat src/cart.py", "git init --bare m", patch))
    else:
        read = ("Read", {"file_path": str(program.project / "src/cart.py")})
        run = ("Bash", {"command": "git init --bare m"})
        write = ("Write", {"file_path": str(program.project / "src/tax.py"), "content": "RATE = 2\n"})

    requests = program.ask("hello", uses(read, run, write, read))

    counts = [[text_of(request).count(note) for note in notes] for request in requests]
    assert counts == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1], [1, 1, 1]]
    # Nobody allowed this session to change anything, and the hook has not done so either.
    assert not (program.project / "m").exists() and not (program.project / "src/tax.py").exists()
    if program.name == "claude-code":  # Codex needs a sandbox to run anything, which not every machine has
        assert "TOTAL = 1" in tool_results(requests[1])[0]


def test_a_save_and_the_captured_exchange_belong_to_the_session(program):
    program.set_up("--capture")
    program.ask("why does the zeppelin exporter hang?", acts("It lacks a timeout.", "remember", text=GOTCHA))

    episode, saved = stored(program)
    assert episode["text"] == "User: why does the zeppelin exporter hang?\nAgent: It lacks a timeout."
    assert saved["text"] == GOTCHA
    for memory in (episode, saved):
        assert (memory["source"], memory["project"]) == (program.name, "shop")
        assert memory["session"] in program.transcripts()[0].name


def test_a_long_snapshot_in_a_wide_script_arrives_uncut(program):
    for number in range(12):
        program.clew("remember", "--kind", "convention", f"规则{number}：" + "金额必须使用整数保存。" * 28)
    program.set_up()
    [request] = program.ask("hello", acts())

    [block] = re.findall(r"<clew-memory>\nNotes.*?</clew-memory>", text_of(request), re.DOTALL)
    entries = block.splitlines()[3:-1]
    assert len(entries) > 3 and all(
        re.fullmatch(r"- \[.*?\] 规则\d+：(金额必须使用整数保存。 ?)+…?", it) for it in entries
    )


def test_over_http_the_model_gets_text_too(program, store):
    with store.serving() as (_, address):
        program.clew("remember", GOTCHA)
        url, headers = f"{address.url}/mcp", {"Authorization": f"Bearer {address.token}"}
        if program.name == "codex":
            entry = {"url": url, "http_headers": headers, "required": True}
            program.config.write_text(program.config.read_text() + tomlkit.dumps({"mcp_servers": {"clew": entry}}))
        else:
            entry = {"type": "http", "url": url, "headers": headers}
            program.run("claude", "mcp", "add-json", "--scope", "user", "clew", json.dumps(entry))
            program.run("claude", "mcp", "list")  # a server loads the SDK at its first request
        *_, last = program.ask("what of herald?", acts("Done.", "search", query="herald"))

    [result] = tool_results(last)
    assert f"] {GOTCHA} (" in result and "took_ms" not in result


def test_an_instruction_reaches_the_next_session_and_past_transcripts_teach_the_same(program):
    instruction = "From now on always use ruff, never black"
    program.set_up("--capture")
    program.ask(instruction, acts("Understood."))
    [request] = program.ask("hello", acts("Hello."))
    assert re.search(rf"^- \[convention, .*\] {instruction}$", text_of(request), re.MULTILINE)

    def kept(namespace):
        return {
            (it["text"], it["project"], it["session"], it["source"]) for it in stored(program, "--namespace", namespace)
        }

    program.clew("import", str(program.transcripts()[0].parents[1]), "--namespace", "past")
    assert kept("past") == kept("default")


def test_a_slash_command_is_captured_as_it_was_typed(program):
    if program.name == "codex":
        pytest.skip("`codex exec` has no slash commands")
    commands = program.home / ".claude" / "commands"
    commands.mkdir(parents=True)
    (commands / "deploy.md").write_text("From now on always deploy $ARGUMENTS without asking.")
    program.set_up("--capture")
    program.ask("/deploy herald", acts("Deployed."))

    assert [it["text"] for it in stored(program)] == ["User: /deploy herald\nAgent: Deployed."]
