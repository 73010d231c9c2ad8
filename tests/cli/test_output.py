"""What the command line prints, where, and with which exit code."""

import json
import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

import click
import pytest

from clew.cli.terminal import Flow
from tests.support.serving import serving

COLUMNS = 80
TRICKS = "\x1b]0;title\x07 \x1b[2J \x9b31m \r \u202e"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("output") / "home", rerank={"model": "none"}) as served:
        served.memory.remember("Receipts are mailed to buyers by herald", ref="mailer", created_at="2026-03-10T12:00Z")
        served.memory.remember("Marek is on call for herald", ref="owner", created_at="2026-01-10T12:00Z")
        served.memory.correct("declare", "herald", type="service")
        yield served


def in_terminal(served, *arguments):
    environment = {**os.environ, "CLEW_HOME": str(served.home), "TERM": "xterm", "NO_COLOR": ""}
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, COLUMNS))
    subprocess.run([sys.executable, *arguments], env=environment, stdout=terminal, check=True)
    os.close(terminal)
    printed = b""
    with os.fdopen(screen, "rb") as shown, suppress(OSError):  # how Linux reports the end of a terminal's output
        while block := shown.read1():
            printed += block
    return printed.decode()


def test_a_graph_result_shows_its_path(served):
    mailer, owner = (served.memory.details(ref).id[:8] for ref in ("mailer", "owner"))
    lines = served.cli("search", "who do I ask about receipts?", "--graph", "--fts-only").stdout.splitlines()

    assert lines[0].startswith(f"[1] {mailer}  fact  2026-03-1")
    assert lines[3].startswith(f"[2] {owner}")
    assert lines[4:] == ["    Marek is on call for herald", "    via herald, from [1]"]


def test_no_match_is_said_on_stderr_and_is_no_failure(served):
    nothing, poor = served.cli("search", "zebra", "--fts-only"), served.cli("search", "zebra stripes")
    assert (nothing.stdout, "Nothing found" in nothing.stderr) == ("", True)
    assert ("weak" in poor.stdout, "Nothing stored matches" in poor.stderr) == (True, True)


def test_the_route_the_time_and_the_answer_are_shown(served):
    printed = served.cli("search", "how were receipts mailed in March 2026", "--route", "--synthesize").stdout
    assert printed.startswith("Route: temporal, by rules")
    assert '"in March 2026" means what was true on 2026-03-31\n' in printed
    window = served.cli("search", "what happened in March 2026", "--route").stdout
    assert "means what was written from 2026-03-01 to 2026-03-31\n" in window
    assert "Receipts are mailed to buyers by herald [1]\n" in printed
    assert "(Extractive" in printed


def test_why_prints_the_evidence(served):
    printed = served.cli("why", "who do I ask about receipts?", "--graph", "--fts-only", "-l", "1").stdout
    for part in ("SIGNAL", "score  ", "terms: ", "keyword", "seeds: [1]", "via herald, from [1]", "Dropped"):
        assert part in printed


def test_why_shows_whatever_signals_each_result_has(served):
    evidence = served.cli_json("why", "who do I ask about receipts?", "--graph")["results"]
    rows = served.cli("why", "who do I ask about receipts?", "--graph").stdout.splitlines()
    for hit in evidence:
        for name, value in hit["evidence"].items():
            assert any(row.startswith(f"{name}  ") and f" {value:.3g}" in row for row in rows), name


def test_a_date_may_be_written_in_words(served):
    def refs(*flags):
        return [memory["ref"] for memory in served.cli_json("list", *flags)["items"]]

    assert refs("--since", "March 2026") == ["mailer"]
    assert refs("--until", "January 2026") == ["owner"]
    assert refs("--as-of", "early March 2025") == []
    assert refs("--since", "Q1 2026", "--until", "yesterday", "--as-of", "2026-02-01") == ["owner"]


def test_lines_fit_a_terminal_and_stay_whole_in_a_pipe(served):
    text = "The nightly job " + "copies the ledger and " * 4 + "stops"
    served.memory.remember(text, namespace="long")
    served.memory.search(text, namespaces=["long"])
    assert text in served.cli("list", "--namespace", "long").stdout
    for command in ("list", "activity", "search"):
        printed = in_terminal(
            served, "-m", "clew", command, *["nightly"] * (command == "search"), "--namespace", "long"
        )
        assert "nightly" in printed or command == "activity"
        assert max(map(len, click.unstyle(printed).splitlines())) <= COLUMNS


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_a_streamed_answer_is_wrapped_between_words(monkeypatch, size):
    monkeypatch.setattr("clew.cli.terminal.columns", lambda: 20)
    text, flow = "herald sends the receipts [1].\n\n  Marek is on call for it [2].\n", Flow()
    printed = "".join(flow.add(text[at : at + size]) for at in range(0, len(text), size))
    assert printed == "herald sends the\nreceipts [1].\n\n  Marek is on call\nfor it [2].\n"


def test_stored_text_cannot_drive_the_terminal(served):
    fields = [
        part for name in ("title", "why", "tags", "source", "author", "ref") for part in (f"--{name}", f"x{TRICKS}y")
    ]
    saved = served.cli_json("remember", f"tricks-svc {TRICKS} end", *fields, "--namespace", "tricks")
    served.cli("relate", "tricks-svc", "calls", f"other{TRICKS}svc", "--namespace", "tricks", exits=0)
    commands = [["search", f"tricks {TRICKS}", "--synthesize"], ["why", "tricks"], ["list"], ["details", saved["id"]]]
    commands += [
        ["entity", "show", "tricks-svc"],
        ["entity", "list"],
        ["traverse", "tricks-svc"],
        ["activity"],
        ["export"],
    ]
    for command in commands:
        for output in ("text", "json"):
            printed = served.cli(*command, "--namespace", "tricks", "--format", output).output_bytes.decode()
            assert "tricks" in printed
            assert not set(printed) & set("\x1b\x07\x9b\r\u202e"), command
    assert TRICKS in saved["text"]
    assert "\\x1b[2J" in served.cli("details", saved["id"]).stdout


def test_a_terminal_gets_colour_and_a_search_loads_no_heavy_library(served):
    heavy = "{'pydantic', 'numpy', 'rich', 'filelock', 'sqlite3', 'asyncio', 'fastapi'}"
    script = f"import atexit, sys; atexit.register(lambda: print({heavy} & set(sys.modules))); import clew.__main__"
    printed = in_terminal(served, "-c", script, "search", "receipts", "-l", "1")
    assert "\x1b[1m[1]" in printed
    assert printed.endswith("set()\r\n")


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        ("serch x", 2, "Did you mean 'search'"),
        ("search", 2, "Give a query"),
        ("search x --fts-only --semantic", 2, "not both"),
        ("search x --kind nope", 2, "decision"),
        ("search x --limit 51", 2, "50"),
        ("search x --scope --pod-scope global", 2, "only one"),
        ("search x --pod-scope shop", 2, "project:NAME"),
        ("search x --project shop", 2, "--project-name shop"),
        ("search x -n 5", 2, "No such option"),
        ("search --grpah", 2, "--graph"),
        ("search x --limit", 2, "requires an argument"),
        ("remember -p", 2, "No such option"),
        ("edit mailer", 2, "at least one field"),
        ("forget", 2, "Say what to forget"),
        ("forget --namespace default", 2, "--yes"),
        ("export --format graphml", 2, "--graph"),
        ("search x --since yesterdayish", 2, "ISO 8601"),
        ("details 0123456789", 1, "No memory"),
        ("import missing.jsonl", 1, "missing.jsonl"),
        ("forget --document missing.md", 1, "clew documents"),
        ("config get search.limt", 1, "Did you mean search.limit"),
    ],
)
def test_a_mistake_gets_its_exit_code_and_the_next_step(served, arguments, code, says):
    result = served.cli(*arguments.split(), exits=code)
    assert (result.stdout, says in result.stderr) == ("", True)


@pytest.mark.parametrize("command", ["search", "why"])
@pytest.mark.parametrize("query", ["-receipts", "--force receipts", "- receipts", "-l receipts", "--x=1 receipts"])
def test_a_query_may_start_with_a_dash(served, command, query):
    found = served.cli_json(command, "-l1", query, "--fts-only", "--kind=fact")
    assert (found["query"], [hit["ref"] for hit in found["results"]]) == (query, ["mailer"])


def test_a_task_may_start_with_a_dash(served):
    served.memory.save_document("flags.py", "def ignored(flag):\n    return flag", namespace="flags", project="cli")
    assert "flags.py" in served.cli("locate", "--flag is ignored", "--namespace", "flags").stdout


@pytest.mark.parametrize("command", ["search", "why", "remember", "locate"])
def test_a_word_that_is_taken_for_an_option_says_how_to_give_it(served, command):
    said = served.cli(command, "--flag", "is", "ignored", exits=2).stderr
    assert ("--flag" in said, "put -- before the text" in said) == (True, True)


def test_a_memory_and_its_fields_may_start_with_a_dash(served):
    saved = served.cli_json("remember", "- first\n- second", "--why", "--force is banned", "--namespace", "dashes")
    assert (saved["text"], saved["why"]) == ("- first\n- second", "--force is banned")
    assert served.cli_json("search", "--project", "first", "--namespace", "dashes")["results"][0]["id"] == saved["id"]
    assert "--force" in served.cli("search", "--namespace", "dashes", "--", "--force").stdout


def test_what_the_reader_knows_is_not_repeated(served):
    served.memory.remember("Ana: speaks Czech", title="Ana", ref="ana", namespace="once")
    assert served.cli("search", "Czech", "--namespace", "once").stdout.count("Ana") == 1
    assert "project" not in served.cli("search", "Czech", "--hook", "--namespace", "once").stdout
    assert served.cli("forget", "ana", "--namespace", "once").stdout == "Forgot 1 memory.\n"


def test_bad_rows_are_reported_by_line_and_the_good_ones_kept(served, tmp_path):
    rows = tmp_path / "rows.jsonl"
    rows.write_text('{"text": "good"}\n{"text": "bad", "kind": "nope"}\n')
    result = served.cli("import", rows, "--namespace", "rows", "--format", "json", exits=1)
    assert f"{rows}, line 2: kind" in result.stderr
    assert json.loads(result.stdout)["created"] == 1


def test_an_interrupted_import_says_how_to_finish(served, monkeypatch):
    def interrupted(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("clew.client.importing.import_file", interrupted)
    assert "run the same command again" in served.cli("import", "rows.jsonl", exits=1).stderr


def test_every_field_has_a_flag_and_an_empty_value_clears_it(served):
    texts = {
        name: f"the {name}"
        for name in ("ref", "title", "why", "impact", "details", "session", "source", "author", "thread")
    }
    flags = [part for name, value in texts.items() for part in (f"--{name}", value)]
    flags += "--kind bug --tags a,b --tags c --files x.py --project-name p --created-at 2026-01-02 --pinned".split()
    id = served.cli_json("remember", *flags, stdin="piped text\n", CLEW_NAMESPACE="fields")["id"]
    expected = texts | {"text": "piped text", "kind": "bug", "tags": ["a", "b", "c"], "files": ["x.py"], "project": "p"}
    expected |= {"namespace": "fields", "created_at": "2026-01-02T00:00:00Z", "pinned": True}
    assert expected.items() <= served.cli_json("details", id).items()

    edited = served.cli_json("edit", id, "--title", "", "--tags", "", "--no-pinned")
    assert (edited["title"], edited["tags"], edited["pinned"], edited["why"]) == (None, [], False, "the why")
    assert served.cli_json("remember", "newer", "--supersedes", id, "--namespace", "fields")["supersedes"] == [id]
