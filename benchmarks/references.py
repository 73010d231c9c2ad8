"""Callers and implementers, against those that a language's own type checker finds; and the CPU time to find them.

Each folder holds `repository/`, and may hold `references.jsonl`.
"""

import argparse
import json
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from clew.graph.code.facts import Place
from clew.graph.code.reading import read, reads
from clew.graph.code.resolving import Resolver
from clew.ingest.languages import is_generated, is_test, is_vendored


class Files:
    """A project in memory."""

    def __init__(self, sources):
        self.read = {path: read(path, source) for path, source in sorted(sources.items())}
        self.offers = defaultdict(list)
        for path, facts in self.read.items():
            for key in facts.offers():
                self.offers[key].append(path)

    def offering(self, key):
        return self.offers.get(key, ())

    def facts(self, path):
        return self.read.get(path)


def sources_in(repository):
    """The files that a sync would store."""
    listed = subprocess.run(["git", "-C", repository, "ls-files", "-z"], capture_output=True, text=True, check=True)
    paths = [
        it for it in listed.stdout.split("\0") if reads(it) and not is_vendored(it) and (repository / it).is_file()
    ]
    sources = {path: (repository / path).read_text("utf-8", errors="replace") for path in paths}
    return {path: source for path, source in sources.items() if source.strip() and not is_generated(source)}


def asked_about(project, question):
    facts, name = project.facts(question["path"]), question["symbol"].rpartition(".")[2]
    fitting = [
        (abs(it.line - question["line"]), at)
        for at, it in enumerate(facts.definitions if facts else ())
        if it.name.rpartition(".")[2] == name and it.first <= question["line"] <= it.last
    ]
    return Place(question["path"], min(fitting)[1]) if fitting else None


def implementers(target, incoming):
    found, pending = {}, [target]
    while pending:
        for it in incoming["implements", pending.pop()]:
            if it.source not in found:
                found[it.source] = it.source.path, it.line
                pending.append(it.source)
    return set(found.values())


def score(project, references, questions, show):
    incoming = defaultdict(list)
    for it in references:
        incoming[it.verb, it.target].append(it)
    scores = defaultdict(list)
    for question in questions:
        target = asked_about(project, question)
        gold, unknown = ({(it["path"], it["line"]) for it in question.get(key, ())} for key in ("gold", "unknown"))

        def counted(sites, gold=gold, unknown=unknown):
            return {it for it in sites if it in gold or not (it in unknown or is_test(it[0]))}

        if question["asks"] == "implementers":
            found, gold = ({path for path, _ in it} for it in (counted(implementers(target, incoming)), gold))
            scores["implementers"].append(len(found & gold) / len(found | gold))
            answers = {"implementers": found}
        else:
            calls = incoming["calls", target]
            answers = {
                "certain": counted((it.source.path, it.line) for it in calls if it.certain),
                "with likely": counted((it.source.path, it.line) for it in calls),
            }
            for name, found in answers.items():
                scores[f"{name}: precision"] += [len(found & gold) / len(found)] if found else []
                scores[f"{name}: recall"].append(len(found & gold) / len(gold))
        for name, found in answers.items():
            if show and found != gold:
                print(
                    f"  {question['symbol']}, {name}: missed",
                    sorted(gold - found)[:4],
                    "extra",
                    sorted(found - gold)[:4],
                )
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="list the wrong answers")
    options = parser.parse_args()
    together = defaultdict(list)
    for folder in options.folders:
        sources = sources_in(folder / "repository")
        start = time.process_time()
        project = Files(sources)
        parsed = time.process_time()
        resolver = Resolver(project)
        references = [it for path in sources for it in resolver.resolve(path).references]
        end = time.process_time()
        lines = sum(it.count("\n") for it in sources.values())
        edges = Counter(it.verb if it.certain else f"likely {it.verb}" for it in references)
        print(f"{folder.name}: {len(sources)} files, {lines} lines;", ", ".join(f"{n} {it}" for it, n in edges.items()))
        print(f"  CPU: {parsed - start:.1f} s to read, {end - parsed:.1f} s to resolve")
        if (labels := folder / "references.jsonl").exists():
            questions = map(json.loads, labels.read_text("utf-8").splitlines())
            scores = score(project, references, questions, options.show)
            report(scores)
            for name, values in scores.items():
                together[name] += values
    if together and len(options.folders) > 1:
        print("together")
        report(together)


def report(scores):
    print("  " + "; ".join(f"{name} {100 * mean(values):.1f}" for name, values in sorted(scores.items()) if values))
