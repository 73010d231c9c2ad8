"""From a task to its files: how often `locate` has one of them first, and what share of them among five.

A folder holds `tasks.jsonl` and `repository/`; or `issues.jsonl`, and a clone of each repository in `repositories/`.
Issues are asked in order, of one store that is synced forward. Those whose repository is not there are left out.
"""

import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import tomlkit
from softmax import Contest, fit_contests, free_weights
from stores import arguments, in_turns, lines, open_store

import clew
from clew.encoders.linear import FILE, MODELS, Linear
from clew.model.limits import QUERY_CHARACTERS
from clew.retrieval.locating.clues import Clues

SETS = ("caddy", "scrapy", "vue", "axum", "swebench")
FITTED_ISSUES = ("sympy",)
"""The other repositories of swebench take no part in any fit."""
FITTED_EVERY = 65
RIVALS, RIDGE = 100, 1e-3
Asked = Iterator[tuple[str, clew.Memory, list[dict]]]
"""A repository's name, its store, and the tasks to ask of that as it now is."""


def asked(data: Path, every: int = 1, only: tuple[str, ...] = ()) -> Asked:
    if (data / "tasks.jsonl").exists():
        with open_store(data) as memory:
            yield data.name, memory, lines(data / "tasks.jsonl")
        return
    for name, issues in groupby(lines(data / "issues.jsonl"), lambda it: it["repository"].partition("/")[2]):
        if not (clone := data / "repositories" / name).exists():
            print(f"There is no {clone}, so its issues are left out.", file=sys.stderr)
        elif name in only or not only:
            yield from _forward(clone, list(issues), every)


def _forward(clone: Path, issues: list[dict], every: int) -> Asked:
    """Several issues share the last commit that comes before them all, so that no store holds its issue's fix."""
    with TemporaryDirectory() as folder, clew.open(Path(folder, "store"), embedded=True) as memory:
        own = Path(folder, clone.name)
        subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", "--no-tags", clone, own], check=True)

        def git(*words: str) -> str:
            return subprocess.check_output(["git", "-C", own, *words], text=True).strip()

        git("remote", "remove", "origin")
        git("branch", "-M", "main")
        for start in range(0, len(issues), every):
            group = issues[start : start + every]
            git("reset", "-q", "--hard", git("merge-base", "--octopus", *(it["commit"] for it in group)))
            memory.sync(own, force=True)
            yield clone.name, memory, group


def contest(memory: clew.Memory, task: dict) -> tuple[Contest, list]:
    """With the files that `locate` gives. Gold that is not stored has a line in which nothing is right."""
    seen, best = [], Clues.best
    with patch.object(Clues, "best", lambda clues, limit: seen.append(clues) or best(clues, limit)):
        files = memory.locate(task["text"]).files
    gold = np.array([[it.path == path for it in seen[0].files] for path in task["gold"]])
    kept = np.union1d(best(seen[0], RIVALS), np.flatnonzero(gold.any(axis=0))).astype(int)
    signals = {name: values[kept] for name, values in seen[0].signals.items()}
    return Contest(np.arange(len(kept)), signals, np.zeros(len(kept)), np.full(len(kept), 1e6), gold[:, kept], 1), files


def fitted(contests: dict[str, list[Contest]]) -> dict[str, float]:
    """A repository counts by the root of its number of tasks."""
    free = free_weights(tomlkit.parse(FILE.read_text(encoding="utf-8"))["locate"])
    shared = [it._replace(share=len(own) ** -0.5) for own in contests.values() for it in own if it.gold.any()]
    return fit_contests(shared, MODELS["locate"], free, RIDGE)


def training(data: Path) -> dict[str, list[Contest]]:
    contests = defaultdict(list)
    for name, memory, tasks in (it for folder in SETS for it in asked(data / folder, FITTED_EVERY, FITTED_ISSUES)):
        contests[name] += [contest(memory, task)[0] for task in tasks]
    return contests


def scores(contests: list[Contest], model: Linear) -> tuple[float, float]:
    found = [it.gold[:, np.argsort(-model.score(it.signals), kind="stable")[:5]] for it in contests]
    return 100 * mean(float(it[:, :1].any()) for it in found), 100 * mean(it.sum() / len(it) for it in found)


def _has_symbol(task: dict, files: list) -> list[bool]:
    """For each right file that was given: whether one of its symbols is one that the fix changed."""
    changed = task.get("symbols", {})
    return [any(it.name in changed[file.path] for it in file.symbols) for file in files if changed.get(file.path)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--every", type=int, default=1, help="sync once for this many issues")
    parser.add_argument("--left-out", action="store_true", help="also score each set with weights fitted on the others")
    parser.add_argument("--timed", action="store_true", help="also time it beside a default search")
    options = parser.parse_args()
    contests, symbols, times, fit = defaultdict(list), defaultdict(list), defaultdict(list), set(FITTED_ISSUES)
    for data in options.data:
        for name, memory, tasks in asked(data, options.every):
            fit |= {name} & set(SETS)
            for task in tasks:
                seen, files = contest(memory, task)
                contests[name].append(seen)
                symbols[name] += _has_symbol(task, files)
            if options.timed:
                ways = {way: partial(_call, getattr(memory, way)) for way in ("locate", "search")}
                for way, took in in_turns(ways, tasks)[1].items():
                    times[name, way] += took
    for name, own in contests.items():
        said = ["first {:.1f}, in five {:.1f}".format(*scores(own, MODELS["locate"]))]
        if options.left_out and name in fit:
            others = {it: contests[it] for it in contests if it in fit - {name}}
            weights = MODELS["locate"].weights | fitted(others)
            said.append("left out {:.1f}, {:.1f}".format(*scores(own, Linear(weights))))
        said += [f"symbol {100 * mean(symbols[name]):.0f}"] if symbols[name] else []
        said += [f"{way} {median(took):.0f} ms" for (it, way), took in times.items() if it == name]
        print(f"{name}, {len(own)} tasks:", "; ".join(said))


def _call(method, text: str, _: str):
    return method(text[:QUERY_CHARACTERS])
