"""What one `clew sync` of a repository finds, how quiet the hook stays on it, and what syncing costs.

python benchmarks syncing REPOSITORY [--questions DATA] [--prompts FILE] [--speed [--rename NAME]] [--memory]

DATA holds passages.jsonl, whose questions have a `type`. In FILE, a prompt with an empty `gold` should get nothing.
The store for those two is kept between runs. `--speed` syncs a clone into a new store, through the daemon, on Linux.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from inside import remember_logits
from numpy.typing import NDArray
from stores import CACHE, NOW, lines, questions

import clew
from clew.client.address import read_address
from clew.client.sync.run import VECTORS
from clew.client.sync.syncing import sync
from clew.engine.operations.evaluation import scores
from clew.model.access import owner

CLEW = Path(sys.executable).parent / "clew"
WAYS = {"default": {}, "--graph --route": {"graph": True, "route": True}}
REPEATS = 3
HISTORY = 500


def recall(memory: clew.Memory, asked: list[dict], remark: str = "") -> None:
    answers = [memory.evaluate(asked, k=[5], now=NOW, timezone="UTC", **way).questions for way in WAYS.values()]
    kinds = list(dict.fromkeys(question["type"] for question in asked))
    for kind in [None, *kinds] if len(kinds) > 1 else kinds:
        places = [place for place, question in enumerate(asked) if kind in (None, question["type"])]
        figures = (100 * scores([each[place] for place in places], [5]).recall[5].mean for each in answers)
        name = f"{kind or 'all'}{remark} ({len(places)})"
        print(f"{name:<28}", *(f"{it:>16.1f}" for it in figures))


def recall_of_docs_alone(home: Path, asked: list[dict]) -> None:
    """In a copy of the store that has lost its code and commits, so that nothing is embedded twice."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(home, folder, dirs_exist_ok=True)
        with clew.open(folder, embedded=True) as memory:
            workspace = memory.client.transport.engine.workspace
            with workspace.database.changing(owner()) as writer:
                for stored in writer.db.memories.stored(writer.db.memories.rows()).values():
                    if stored.code or stored.source == "git":
                        writer.delete(stored)
            memory.reindex()
            recall(memory, [question for question in asked if question["type"] == "docs"], ", with docs alone")


def hook(memory: clew.Memory, project: str, prompts: list[dict], asked: list[dict]) -> None:
    def injected(text: str) -> list[dict]:
        return memory.call("hook", prompt=text, project=project)["items"]

    quiet = {prompt["text"]: injected(prompt["text"]) for prompt in prompts if not prompt["gold"]}
    helped = [injected(question["text"]) for question in asked]
    silent = sum(not items for items in quiet.values())
    print(f"\nThe hook is silent for {silent} of {len(quiet)} prompts without gold ({silent / len(quiet):.0%})")
    for text, items in quiet.items():
        if items:
            print(f"  {text[:70]!r}: {items[0]['text'][:70]!r}")
    code = sum(bool(item["code"]) for items in (*quiet.values(), *helped) for item in items)
    print(f"It speaks for {sum(map(bool, helped))} of {len(asked)} questions, and injected source code {code} times")


def git(repository: Path, *arguments: object, stdin: str = "") -> None:
    who = ("-c", "user.name=Ana Ruiz", "-c", "user.email=ana@example.com")
    subprocess.run(["git", *who, *map(str, arguments)], cwd=repository, input=stdin, text=True, check=True)


def command(home: Path, *arguments: object, **variables: str) -> tuple[float, int]:
    """Its seconds, and the peak memory in KB of the largest of its processes. The daemon is not among them."""
    started = time.perf_counter()
    variables = dict(os.environ) | {"CLEW_HOME": str(home)} | variables
    # A child's peak starts at its parent's size, so a small process stands in between.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    peak = subprocess.check_output([sys.executable, "-S", "-c", measure, CLEW, *map(str, arguments)], env=variables)
    return time.perf_counter() - started, int(peak)


def speed(repository: Path, folder: Path, rename: str | None) -> None:
    home, clone = folder / "store", folder / repository.name
    git(folder, "clone", "-q", repository, clone)

    def clocks() -> NDArray[np.float64]:
        """The time, and the CPU seconds of the daemon, the client and git."""
        ticks = Path(f"/proc/{daemon}/stat").read_text().rpartition(")")[2].split()[11:13]
        return np.array([time.time(), sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(os.times()[:4])])

    def synced() -> NDArray[np.float64]:
        started = clocks()
        command(home, "sync", clone)
        return clocks() - started

    def note_phase(source: str, done: int, total: int) -> None:
        if source == VECTORS and not stored:
            stored.append(clocks())

    took, stored = {}, []
    try:
        # The daemon's start and the loading of its models belong to neither side.
        command(home, "remember", "Ana warms up `herald`.", "--namespace", "other")
        daemon = read_address(home).pid
        with clew.open(home) as memory:
            started = clocks()
            sync(memory.client, clone, on_step=note_phase)
            first = clocks() - started
            # The CPU time includes the first step of the vectors, after which the client hears of them.
            ready = [memory.repositories().items[0].synced_at.timestamp(), stored[0][1]]
        took["Keywords and edges"] = ready - started
        took["Nothing changed"] = np.median([synced() for _ in range(REPEATS)], axis=0)
        after_commit = []
        for number in range(REPEATS):
            with next(clone.glob("README*")).open("a") as file:
                file.write(f"\n## Note {number}\n\nThis paragraph is number {number} of those that a benchmark adds.\n")
            git(clone, "commit", "-qam", f"Add note {number}")
            after_commit.append(synced())
        took["After one commit"] = np.median(after_commit, axis=0)
        if rename:
            files = subprocess.check_output(["git", "grep", "-lw", rename], cwd=clone, text=True).splitlines()
            for file in (clone / name for name in files):
                file.write_bytes(re.sub(rf"\b{rename}\b".encode(), f"{rename}Anew".encode(), file.read_bytes()))
            git(clone, "commit", "-qam", f"Rename {rename}")
            took[f"After a rename in {len(files)} files"] = synced()
    finally:
        command(home, "stop")
    print(f"\n{'':<32}{'Seconds':>10}{'Share':>8}{'CPU':>10}{'Share':>8}")
    for label, each in {"A first sync": first, **took}.items():
        print(f"{label:<32}", *(f"{it:>9.2f} {it / whole:>7.1%}" for it, whole in zip(each, first, strict=True)))


def memory_by_history(folder: Path) -> None:
    """Two made-up repositories with the same files. No embedder runs, since only the client is measured."""
    home, quick = folder / "history", {"CLEW_EMBEDDING__MODEL": "none"}
    print(f"\n{'Commits':<10}{'First sync':>14}{'Nothing changed':>18}{'One commit':>14}   (peak MB: client or git)")
    try:
        command(home, "status", **quick)
        for commits in (HISTORY, 10 * HISTORY):
            repository = folder / f"history-{commits}"
            git(folder, "init", "-q", "-b", "main", repository)
            # Each begins with another commit, or the store would take the second for a clone of the first.
            git(repository, "fast-import", "--quiet", stdin="".join(map(_made_up_commit, range(commits, 2 * commits))))
            git(repository, "reset", "-q", "--hard")
            peaks = [command(home, "sync", repository, **quick)[1] for _ in range(2)]
            (repository / "notes/0.md").write_text("Changed once more.")
            git(repository, "commit", "-qam", "Change a note")
            peaks.append(command(home, "sync", repository, **quick)[1])
            print(
                f"{commits:<10,}",
                *(f"{peak / 1024:>{width}.1f}" for peak, width in zip(peaks, (13, 17, 13), strict=True)),
            )
    finally:
        command(home, "stop")


def _made_up_commit(number: int) -> str:
    message, text = f"Raise the limit to {number}", f"The limit is {number}."
    return (
        f"commit refs/heads/main\ncommitter Ana Ruiz <ana@example.com> {1_600_000_000 + 3600 * number} +0000\n"
        f"data {len(message)}\n{message}\nM 100644 inline notes/{number % 50}.md\ndata {len(text)}\n{text}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--questions", type=Path, metavar="DATA", help="measure passage recall")
    parser.add_argument("--prompts", type=Path, metavar="FILE", help="measure the hook's silence")
    parser.add_argument("--speed", action="store_true", help="time a first sync and later ones")
    parser.add_argument("--rename", metavar="NAME", help="with --speed: also a commit that renames this function")
    parser.add_argument("--memory", action="store_true", help="compare memory for ten times the history")
    options = parser.parse_args()
    repository = options.repository.resolve()
    asked = questions(options.questions) if options.questions else []
    if asked or options.prompts:
        with clew.open(home := CACHE / repository.name, embedded=True) as memory, remember_logits():
            project = memory.sync(repository, force=True).project
            if options.prompts:
                hook(memory, project, lines(options.prompts), asked)
            if asked:
                print(f"\n{'Passage R@5':<28}", *(f"{way:>16}" for way in WAYS))
                recall(memory, asked)
        if any(question["type"] == "docs" for question in asked):
            with remember_logits():
                recall_of_docs_alone(home, asked)
    with tempfile.TemporaryDirectory() as folder:
        if options.speed:
            speed(repository, Path(folder), options.rename)
        if options.memory:
            memory_by_history(Path(folder))
