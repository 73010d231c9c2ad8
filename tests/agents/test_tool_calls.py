"""The notes that a file or a command brings, on a synced repository and with no model."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from clew.agents.state import check_failures
from clew.agents.tools import action_of
from clew.model.errors import InvalidInput
from tests.support.hooks import Agent
from tests.support.repositories import Repo
from tests.support.serving import NO_MODELS, serving

FILES = {
    "src/cart/totals.py": "def merge_lines(lines):\n    return lines\n",
    "src/cart/view.py": "SHOWN = 1\n",
    "src/money.py": "class MoneyAmount:\n    pass\n",
    "src/plain.py": "PLAIN = 1\n",
    "scripts/test": "pytest\n",
    "scripts/ship.sh": "echo shipping\n",
    **{f"src/pages/page{number}.py": f"NUMBER = {number}\n" for number in range(20)},
}
NOTES = {
    "folder": "Ana reviews whatever changes in src/cart.",
    "symbol": "merge_lines drops free gifts, and finance relies on that.",
    "file": "src/cart/totals.py is copied into the mobile app.",
    "top": "Everything under src/ is type-checked.",
    "script": "scripts/ship.sh wants the VPN.",
    "bare": "Stop the dev server before scripts/test.",
    "tox": "Without libxml2, `tox -e pinned` dies during install.",
    "make": "Only Bo may run make release, since it pushes a tag.",
    "race": "`go test -race` needs cgo.",
    "npm": "npm run build takes ten minutes on a cold cache.",
    "linter": "Our CI has golangci-lint 1.64, and no other version reads the settings.",
    "load": "For load tests use wrk. The old ones were started by pytest.",
    "force": "Never `git push --force` to a shared branch.",
    "passing": "Look at `git status` and `ls -la` before you go home, and make sure that go.mod is tidy.",
    **{
        f"money{number}": f"MoneyAmount {said}."
        for number, said in enumerate(
            ("is immutable", "rounds half up", "prints cents", "hashes by value", "has slots", "is final", "sorts")
        )
    },
}
SECRET = "hunter2-correct-horse"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    with serving(folder / "home", **NO_MODELS) as served:
        served.repo = Repo(folder / "shop")
        served.repo.commit("Start", FILES)
        served.memory.sync(served.repo.root)
        served.memory.remember_many({"ref": ref, "text": text, "project": "shop"} for ref, text in NOTES.items())
        served.memory.remember("`make deploy` restarts the ledger.", ref="theirs", project="books")
        served.memory.remember("src/plain.py holds the vault's key.", namespace="vault", project="shop")
        yield served


@pytest.fixture
def agent(served):
    return Agent(served.home, served.repo.root)


def brought(served, **cue):
    return [it["ref"] for it in served.memory.call("hook", project="shop", **cue)["items"]]


@pytest.mark.parametrize(
    ("path", "refs"),
    [
        ("src/cart/totals.py", ["file", "symbol", "folder"]),
        ("/home/bo/other-clone/src/cart/totals.py", ["file", "symbol", "folder"]),
        ("C:\\work\\shop\\src\\cart\\new.py", ["folder"]),
        ("./src/cart/view.py", ["folder"]),
        ("src/plain.py", []),
        ("src", ["top"]),
        ("../src/cart/totals.py", []),
    ],
)
def test_a_file_brings_the_notes_on_itself_its_symbols_and_a_small_folder(served, path, refs):
    assert brought(served, files=[path]) == refs


def test_a_much_named_file_brings_three_notes_at_a_time_and_not_all(served):
    injected, counts = [], []
    for _ in range(3):
        items = served.memory.call("hook", project="shop", files=["src/money.py"], injected=injected)["items"]
        injected += [it["id"] for it in items]
        counts.append(len(items))
    assert counts == [3, 3, 0]


@pytest.mark.parametrize(
    ("command", "refs"),
    [
        ("tox -e pinned", ["tox"]),
        ("cd src && CI=1 uv run python -m tox -e pinned -- -x 2>&1 | tail -5", ["tox"]),
        ("tox -e docs", []),
        ("sudo -u bo timeout 60 make -j4 release", ["make"]),
        ("bash -lc 'git fetch; make release'", ["make"]),
        ("make test", []),
        ("make deploy", []),
        ("go test -race ./...", ["race"]),
        ("go build ./...", []),
        ("npm run build", ["npm"]),
        ("npm run lint", []),
        ("~/go/bin/golangci-lint run", ["linter"]),
        ("wrk -d30s localhost", ["load"]),
        ("pytest -x", []),
        ("git -C . push origin main --force", ["force"]),
        ("git status; ls -la src/cart/totals.py", []),
        ("git commit -m 'fix make release'", []),
        ("cat > notes.txt <<'END'\nmake release\nEND\ntox -e pinned", ["tox"]),
        ("# make release\necho 'never closed", []),
        ("cd src/cart && sed -n 1,20p view.py", ["folder"]),
        ("./scripts/ship.sh prod", ["script"]),
        ("scripts/test -q", ["bare"]),
        ("", []),
    ],
)
def test_a_command_brings_the_notes_that_name_it(served, command, refs):
    assert brought(served, command=command) == refs


def test_a_prompt_does_not_go_with_a_tool_call(served):
    with pytest.raises(InvalidInput, match="take the place of `prompt`"):
        brought(served, prompt="why?", files=[])


def test_a_command_is_not_kept_and_its_values_are_not_sent(served):
    command = f"TOKEN={SECRET} make release --key={SECRET} -H 'Bearer {SECRET}' https://bo:{SECRET}@example.com"
    assert action_of("Bash", {"command": command}, served.repo.root).command == "make release --key -H _ _"

    assert brought(served, command=f"{command} {SECRET}") == ["make"]
    assert brought(served, command=f"make {SECRET}") == []
    assert served.memory.activity(operation="hook").items[0].query == "make release"
    assert not any(SECRET.encode() in path.read_bytes() for path in served.home.glob("*.*"))


def test_each_tool_names_its_files_from_the_top_of_their_own_checkout(served, tmp_path):
    root, worktree = served.repo.root, served.repo.worktree(tmp_path / "fix", "fix", "main").root
    patch = "*** Begin Patch\n*** Update File: cart/view.py\n@@\n-a\n+b\n*** Add File: new.py\n+c\n*** End Patch"

    def seen(tool, **given):
        action = action_of(tool, given, root / "src")
        return action and action[:2]

    assert seen("Edit", file_path=str(worktree / "src/money.py")) == (worktree, ["src/money.py"])
    assert seen("apply_patch", command=patch) == (root, ["src/cart/view.py", "src/new.py"])
    assert seen("Bash", command="rg -n lines cart/totals.py gone.py") == (root, ["src/cart/totals.py"])
    assert seen("Bash", command=f"cd '{worktree}' && pytest src/money.py::test_x") == (worktree, ["src/money.py"])
    assert seen("Shell", command="cat ship.sh", working_directory=str(root / "scripts")) == (root, ["scripts/ship.sh"])
    assert seen("Bash", command="ls -la money.py") is seen("Read", file_path=str(tmp_path / "src/money.py")) is None
    assert seen("Read", file_path=3) is None


def test_a_note_comes_once_to_parallel_tools_and_again_to_a_new_context(served, agent):
    read = agent.event("PreToolUse", tool_name="Read", tool_input={"file_path": str(agent.folder / "scripts/ship.sh")})
    with ThreadPoolExecutor() as pool:
        [output] = filter(None, pool.map(agent.run, [read] * 4))

    [(key, body)] = json.loads(output).items()
    assert (key, list(body)) == ("hookSpecificOutput", ["hookEventName", "additionalContext"])  # and no decision
    heading, line = body["additionalContext"].splitlines()[2:-1]
    assert heading == "About scripts/ship.sh:" and line.endswith(NOTES["script"])
    assert NOTES["script"] in agent.injected(read | {"agent_id": "explorer"})
    agent.start("compact", CLEW_HOOKS__SYNC="false")
    assert NOTES["script"] in agent.injected(read)


def test_cursor_gets_them_after_the_tool_and_again_after_a_compaction(agent):
    common = {"conversation_id": agent.session, "workspace_roots": [str(agent.folder)], "cursor_version": "2.4"}
    shell = common | {"tool_name": "Shell", "tool_input": {"command": "make release"}}

    assert agent.run(shell | {"hook_event_name": "PreToolUse"}) == ""
    after = agent.run(shell | {"hook_event_name": "postToolUse"})
    assert list(json.loads(after)) == ["additional_context"] and NOTES["make"] in after
    assert agent.run(common | {"hook_event_name": "preCompact"}) == ""
    assert agent.run(shell | {"hook_event_name": "postToolUse"}) == after


def test_a_tool_call_starts_no_daemon_and_waits_only_once_for_a_server(tmp_path):
    agent = Agent(tmp_path / "home", tmp_path)
    event = agent.event("PreToolUse", tool_name="Bash", tool_input={"command": "make release"})
    assert agent.run(event) == "" and not agent.home.exists()

    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}"
        assert agent.run(event, CLEW_URL=url, CLEW_HOOKS__DEADLINE_SECONDS="3") == agent.run(event, CLEW_URL=url) == ""
    assert "1 hook call failed" in check_failures(agent.home)["detail"]


def test_a_tool_call_imports_only_what_it_needs(served, agent):
    command = [sys.executable, "-X", "importtime", "-m", "clew.agents.hook", "--home", served.home]
    event = json.dumps(agent.event("PreToolUse", tool_name="Bash", tool_input={"command": "make release"}))
    done = subprocess.run(command, input=event, capture_output=True, text=True, env=agent.variables)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert NOTES["make"] in done.stdout
    assert imported.isdisjoint({"pydantic", "filelock", "subprocess", "clew.ingest", "clew.store"})
