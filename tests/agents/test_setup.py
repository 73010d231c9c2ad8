"""`clew setup`, always in a scratch home folder."""

import json
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from clew.agents.setup import Setup, check_setups, invocation, plan
from clew.agents.tools import MATCHERS
from clew.cli.main import clew
from clew.client.profile import find_home
from clew.model.config_toml import read_config
from clew.model.errors import Conflict
from tests.support.hooks import Agent
from tests.support.serving import NO_MODELS, serving

FILES = {
    "claude-code": ([".claude.json", ".claude/settings.json"], [".mcp.json", ".claude/settings.json"]),
    "cursor": ([".cursor/mcp.json", ".cursor/hooks.json"],) * 2,
    "codex": ([".codex/config.toml", ".codex/hooks.json"],) * 2,
}
SERVERS = '{\n\t"naïve": "\\ud83d",\n\t"mcpServers": {\n\t\t"other": {\n\t\t\t"command": "other"\n\t\t}\n\t}\n}'
HOOKS = json.dumps(
    {"version": 1, "hooks": {"SessionStart": [{"hooks": [{"command": "my-clew-hook.sh"}]}], "Stop": []}}, indent=4
)
TOML = """# my settings
model = "big"  # the good one

[mcp_servers.other]
command = "other"  # keep

[profiles.fast]
model = "small"
"""


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    home = tmp_path / "user"
    (home / "shop" / "src").mkdir(parents=True)
    (home / "shop" / ".git").mkdir()
    (home / "shop" / ".git" / "HEAD").touch()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.chdir(home / "shop" / "src")
    return home


def setup(*arguments, exits=0):
    result = CliRunner().invoke(clew, ["setup", *arguments], catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def read(path):
    return (tomllib.loads if path.suffix == ".toml" else json.loads)(path.read_text(encoding="utf-8-sig"))


@pytest.mark.parametrize("agent", FILES)
@pytest.mark.parametrize("project", [False, True])
def test_it_writes_its_two_files_once_and_can_be_undone(user, agent, project):
    flags, base = (["--project"], user / "shop") if project else ([], user)
    servers, hooks = (base / name for name in FILES[agent][project])

    assert "nothing was written" in setup(agent, *flags, "--dry-run").stderr
    assert "Unchanged" in setup(agent, *flags, "--remove").stdout and contents(user) == {}
    setup(agent, *flags)
    written = contents(user)
    assert {user / name for name in written} == {servers, hooks}
    [[server]] = (table.values() for table in read(servers).values())
    assert Path(server["command"]).is_file() and server["args"][-3:] == ["mcp", "--source", agent]
    [tools] = read(hooks)["hooks"]["postToolUse" if agent == "cursor" else "PreToolUse"]
    assert len(read(hooks)["hooks"]) == 3 + (agent == "cursor") and tools["matcher"] == MATCHERS[agent]

    assert setup(agent, *flags).stdout.count("Unchanged") == 2 and contents(user) == written
    setup(agent, *flags, "--remove")
    assert not any(b"clew" in data for data in contents(user).values())


@pytest.mark.parametrize("agent", FILES)
@pytest.mark.parametrize("windows", [False, True])
def test_the_rest_of_each_file_is_kept_to_the_byte(user, agent, windows):
    servers, hooks = (user / name for name in FILES[agent][0])
    for path, text in ((servers, TOML if agent == "codex" else SERVERS), (hooks, HOOKS + "\n")):
        write(path, "\ufeff" + text.replace("\n", "\r\n") if windows else text)
        path.chmod(0o640)
    before = contents(user)

    assert "+" in setup(agent, "--dry-run").stdout and contents(user) == before
    setup(agent)
    assert list(read(servers)["mcp_servers" if agent == "codex" else "mcpServers"]) == ["other", "clew"]
    assert read(hooks)["hooks"]["SessionStart"][0] == {"hooks": [{"command": "my-clew-hook.sh"}]}
    assert servers.stat().st_mode & 0o777 == 0o640
    setup(agent, "--remove")
    assert contents(user) == before


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("claude-code", ".claude/settings.json", '{"hooks": {'),
        ("claude-code", ".claude/settings.json", '{"hooks": []}'),
        ("claude-code", ".claude/settings.json", '{"hooks": {"SessionStart": "x"}}'),
        ("claude-code", ".claude.json", "[]"),
        ("claude-code", ".claude.json", '{"a": 1, "a": 2}'),
        ("claude-code", ".claude.json", '{"mcpServers": {"clew": {"url": "https://clew.example/mcp"}}}'),
        ("cursor", ".cursor/mcp.json", '{\n// mine\n"mcpServers": {}}'),
        ("cursor", ".cursor/mcp.json", b'{"a": "\xe9"}'),
        ("codex", ".codex/config.toml", "[mcp_servers"),
        ("codex", ".codex/config.toml", "mcp_servers = 3"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_everything(user, agent, name, text):
    write(user / name, text)
    before = contents(user)
    assert f"Cannot edit {user / name}" in setup(agent, exits=1).stderr
    assert contents(user) == before


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { other = { command = "o" } }\n',
        'mcp_servers.other.command = "o"\nmodel = "big"\n',
        '[mcp_servers.other]\ncommand = "o"\n[tui]\nx = 1\n[mcp_servers.third]\ncommand = "t"',
        '[mcp_servers.clew]\ncommand = "old"\ntool_timeout_sec = 5\n[mcp_servers.other]\ncommand = "o"\n',
    ],
)
def test_other_layouts_of_toml(user, text):
    write(user / ".codex/config.toml", text)
    setup("codex")
    servers = read(user / ".codex/config.toml")["mcp_servers"]
    assert servers["other"] == {"command": "o"} and "mcp" in servers["clew"]["args"]
    assert ("tool_timeout_sec" in servers["clew"]) == ("tool_timeout_sec" in text)


def test_capture_comes_and_goes_and_an_old_installation_is_replaced(user):
    path = user / ".claude/settings.json"
    group = {"matcher": "startup", "hooks": [{"command": "date"}, {"command": "'/old env/bin/clew-hook'"}]}
    write(path, json.dumps({"hooks": {"SessionStart": [group]}}))

    setup("claude-code", "--capture")
    assert list(read(path)["hooks"]) == ["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"]
    assert "old env" not in path.read_text() and len(read(path)["hooks"]["SessionStart"]) == 1
    setup("claude-code")
    assert "Stop" not in read(path)["hooks"]
    setup("claude-code", "--remove")
    assert read(path) == {"hooks": {"SessionStart": [{"matcher": "startup", "hooks": [{"command": "date"}]}]}}
    assert "--capture" in setup("cursor", "--capture", exits=1).stderr


@pytest.mark.parametrize(
    ("options", "name", "event"),
    [
        ("claude-code --project --capture --portable", "shop/.claude/settings.json", "PreToolUse"),
        ("cursor", ".cursor/hooks.json", "postToolUse"),
    ],
)
def test_doctor_says_how_an_earlier_set_up_gains_the_hook_for_tools(user, options, name, event):
    setup(*options.split())
    whole, earlier = contents(user), read(user / name)
    assert check_setups(user / "shop") is None
    del earlier["hooks"][event]
    write(user / name, json.dumps(earlier))

    assert check_setups(user / "shop")["fix"] == f"Run `clew setup {options}`."
    setup(*options.split())
    assert read(user / name) == json.loads(whole[name])


def test_links_moved_folders_and_portable_files(user, monkeypatch, tmp_path):
    write(user / "dotfiles/mcp.json", "{}")
    (user / ".cursor").mkdir()
    (user / ".cursor/mcp.json").symlink_to(user / "dotfiles/mcp.json")
    setup("cursor")
    assert (user / ".cursor/mcp.json").is_symlink() and "clew" in read(user / "dotfiles/mcp.json")["mcpServers"]

    monkeypatch.setenv("CODEX_HOME", str(user / "elsewhere"))
    setup("codex")
    assert contents(user / "elsewhere").keys() == {"config.toml", "hooks.json"}

    setup("claude-code", "--project")
    setup("claude-code", "--project", "--portable")
    assert not any(b"/" in data for data in contents(user / "shop").values())


def test_a_file_that_changes_meanwhile_is_left_alone(user):
    path = user / "settings.json"
    change = plan(path, lambda table: table.update(ours=1))
    path.write_text('{"theirs": 1}')
    with pytest.raises(Conflict):
        change.apply()
    assert contents(user) == {"settings.json": b'{"theirs": 1}'}


def test_the_installed_hook_finds_the_store_without_this_shells_variables(user, tmp_path, monkeypatch):
    with serving(tmp_path / "my store", **NO_MODELS) as served:
        served.memory.remember("Amounts are integers in minor units", kind="convention")
        monkeypatch.setenv("CLEW_HOME", str(served.home))
        setup("claude-code")
        [handler] = read(user / ".claude/settings.json")["hooks"]["SessionStart"][0]["hooks"]

        assert read(user / ".claude.json")["mcpServers"]["clew"]["env"] == {"CLEW_HOME": str(served.home)}
        assert "minor units" in Agent(tmp_path / "other", user / "shop", [handler["command"], *handler["args"]]).start()


@pytest.mark.parametrize(
    ("agent", "program", "written"),
    [
        ("codex", r"C:\Users\Ann O'Neil\clew-hook.exe", "& 'C:/Users/Ann O''Neil/clew-hook.exe' --home 'D:/$my store'"),
        ("codex", r"C:\venv\clew-hook.exe", "C:/venv/clew-hook.exe --home 'D:/$my store'"),
        ("cursor", r"C:\My Tools\clew-hook.exe", "& 'C:/My Tools/clew-hook.exe' --home 'D:/$my store'"),
    ],
)
def test_on_windows_the_command_suits_the_agents_shell(agent, program, written):
    assert invocation([program, "--home", r"D:\$my store"], agent, windows=True) == {"command": written}


def test_claude_code_gets_no_shell_to_quote_for():
    spaced = invocation([r"C:\My Tools\clew-hook.exe", "--home", r"D:\$store"], "claude-code", windows=True)
    assert spaced == {"command": "C:/My Tools/clew-hook.exe", "args": ["--home", "D:/$store"]}
    plain = invocation([r"C:\venv\clew-hook.exe", "--source", "claude-code"], "claude-code", windows=True)
    assert plain == {"command": "C:/venv/clew-hook.exe --source claude-code"}


def test_either_form_of_the_hook_replaces_the_other_and_is_removed(user, monkeypatch):
    path = user / ".claude/settings.json"
    released = {"type": "command", "command": '"C:/My Tools/clew-hook.exe" --source claude-code', "timeout": 6}
    write(path, json.dumps({"hooks": {"SessionStart": [{"hooks": [released]}]}}))
    monkeypatch.setattr(
        Setup, "_program", lambda self, name, module: [name] if self.portable else ["/my env/python", "-m", module]
    )

    def handler(*options):
        setup("claude-code", *options)
        [group] = read(path)["hooks"]["SessionStart"]
        [only] = group["hooks"]
        return only["command"], only.get("args", [])[:2]

    assert handler() == handler() == ("/my env/python", ["-m", "clew.agents.hook"])
    assert handler("--portable") == ("clew-hook --source claude-code", [])
    handler()
    setup("claude-code", "--remove")
    assert read(path) == {}


@pytest.mark.parametrize(
    ("typed", "arguments", "asked", "taken"),
    [("y", [], True, True), ("", [], True, False), ("y", ["--dry-run"], False, False), ("y", ["--json"], False, False)],
)
def test_at_a_terminal_it_offers_the_agent_as_a_model(monkeypatch, typed, arguments, asked, taken):
    monkeypatch.setattr("clew.cli.agents.at_keyboard", lambda: True)
    said = CliRunner().invoke(clew, ["setup", "codex", *arguments], input=f"{typed}\n", catch_exceptions=False).stderr
    assert ("Use Codex as Clew's model?" in said, "quota" in said or not asked) == (asked, True)
    assert read_config(find_home()).get("llm") == ({"model": "agent:codex"} if taken else None)


def test_it_mentions_the_agent_as_a_model(user):
    assert "llm.model agent:codex" in " ".join(setup("codex").stderr.split())
    assert "llm.model" not in setup("cursor").stderr
