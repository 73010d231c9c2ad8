"""What a whole `clew` process costs, as a multiple of a Python that only imports what any such client needs.

python benchmarks startup [--runs N]

The commands take turns, so that a change in the machine's load reaches them all alike. It exits with 1 if a warm
search takes more than twice the baseline, or the hook on a tool call more than 1.2 times.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from itertools import product
from pathlib import Path
from statistics import median

from scratch import ignore_own_settings

import clew

MOST_RATIO, MOST_TOOL_RATIO = 2.0, 1.2
COLD_RUNS = 3
CLEW = str(Path(sys.executable).with_name("clew"))
BASELINE, SEARCH = "python, importing click, http.client, json", "clew search --no-rerank"
QUERY = "which service retries the receipts?"
COMMANDS = {
    BASELINE: [sys.executable, "-c", "import click, http.client, json"],
    SEARCH: [CLEW, "search", QUERY, "--no-rerank"],
    "clew search --no-rerank --graph": [CLEW, "search", QUERY, "--no-rerank", "--graph"],
    "clew search": [CLEW, "search", QUERY],
    "clew --help": [CLEW, "--help"],
}


HOOK = [str(Path(sys.executable).with_name("clew-hook"))]
FILE, COMMAND, PROMPT = "clew-hook, on a file", "clew-hook, on a command", "clew-hook, on a prompt"
ROUTED = "clew search --route --graph --hook"
COMMANDS |= {ROUTED: [CLEW, "search", QUERY, "--route", "--graph", "--hook"], PROMPT: HOOK, FILE: HOOK, COMMAND: HOOK}
EVENTS = {
    FILE: {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "mail/retries.py"}},
    COMMAND: {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "make release | tail"}},
    PROMPT: {"hook_event_name": "UserPromptSubmit", "prompt": QUERY},
}
NAMING = ["mail/retries.py waits an hour between tries", "`make release` also pushes the tag"]


def memories() -> list[str]:
    services = [f"{name}-svc" for name in ("mail", "cart", "ledger", "search", "auth", "tax", "stock", "media")]
    verbs = ("retries", "caches", "archives", "validates", "exports")
    things = ("receipts", "refunds", "sessions", "invoices", "thumbnails")
    return [f"{service} {verb} the {thing} every night" for service, verb, thing in product(services, verbs, things)]


def timed(command: list[str], event: dict | None = None) -> float:
    """Each event is the first of its session, so that a tool call always brings its note."""
    stdin = json.dumps(event | {"session_id": str(uuid.uuid4())}) if event else ""
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    took = (time.perf_counter() - started) * 1000
    if event and "tool_name" in event and not done.stdout:
        sys.exit("The hook brought no note, so its time means nothing.")
    return took


def cold_search() -> float:
    timed([CLEW, "stop"])
    return timed(COMMANDS[SEARCH])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    ignore_own_settings()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"CLEW_HOME": home, "CLEW_HOOKS__DEADLINE_SECONDS": "60"}
        try:
            with clew.open() as memory:
                stored = len(memory.remember_many(memories() + NAMING).items)
            for name, command in COMMANDS.items():  # compiles the bytecode and loads the models
                timed(command, EVENTS.get(name))
            rounds = [{name: timed(it, EVENTS.get(name)) for name, it in COMMANDS.items()} for _ in range(runs)]
            times = {name: median(each[name] for each in rounds) for name in COMMANDS}
            times[f"{SEARCH}, starting the daemon"] = median(cold_search() for _ in range(COLD_RUNS))
        finally:
            timed([CLEW, "stop"])

    print(f"{stored} memories; medians of {runs} runs ({COLD_RUNS} for a start)")
    for name, took in times.items():
        print(f"{name:<48}{took:>8.1f} ms{took / times[BASELINE]:>8.2f}x")
    if times[SEARCH] > MOST_RATIO * times[BASELINE]:
        sys.exit(f"A warm search takes more than {MOST_RATIO:g} times the baseline.")
    if max(times[FILE], times[COMMAND]) > MOST_TOOL_RATIO * times[BASELINE]:
        sys.exit(f"The hook on a tool call takes more than {MOST_TOOL_RATIO:g} times the baseline.")
