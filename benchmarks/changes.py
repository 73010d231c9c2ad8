"""How well Clew notices that a fact has changed.

A folder holds corpus.jsonl (or a repository and notes.jsonl), queries.jsonl and pairs.jsonl (or updates.jsonl).
A .txt file is in the form of those in benchmarks/pairs/.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

import networkx as nx
from stores import CACHE, lines, open_store

import clew
from clew.engine.auto_review import NEARBY

LABELS = {"update": "update", "repeat": "duplicate"}


def as_folder(path: Path) -> Path:
    """A .txt file's notes get dates within one year, and are saved in a shuffled order."""
    if path.is_dir():
        return path
    choose, corpus, pairs, queries, project = random.Random(0), [], [], [], None

    def note(text: str, day: float) -> str:
        date = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day)
        corpus.append({"ref": f"n{len(corpus)}", "text": text, "project": project, "created_at": date.isoformat()})
        return corpus[-1]["ref"]

    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("@"):
            project = line[1:].strip()
        elif not line.startswith("#"):
            label, earlier, later, question = [*(part.strip() for part in line.split("|")), "", ""][:4]
            old = note(earlier, day := choose.uniform(0, 360))
            new = later and note(later, choose.uniform(day + 1, 365))
            pairs += [{"old": old, "new": new, "label": LABELS.get(label, "compatible")}] if new else []
            if question and label == "update":
                queries.append({"text": question, "type": "current", "gold": [new], "stale": [old]})
            elif question:
                queries.append({"text": question, "type": "still-true", "gold": [old]})
    choose.shuffle(corpus)
    folder = CACHE / "pairs" / path.stem
    folder.mkdir(parents=True, exist_ok=True)
    for name, records in (("corpus", corpus), ("pairs", pairs), ("queries", queries)):
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return folder


def labelled_pairs(data: Path) -> list[dict]:
    """With `supersedes` in the corpus standing in, where nothing else is labelled."""
    for name in ("pairs.jsonl", "updates.jsonl"):
        if (data / name).exists():
            return [{"label": "update"} | pair for pair in lines(data / name)]
    corpus = lines(data / "corpus.jsonl")
    return [{"old": old, "new": it["ref"], "label": "update"} for it in corpus for old in it.get("supersedes", ())]


def subjects_of(labelled: list[dict]) -> dict[str, int]:
    """Notes that a chain of labels joins are about one subject."""
    graph = nx.Graph([(pair["old"], pair["new"]) for pair in labelled])
    return {ref: number for number, refs in enumerate(nx.connected_components(graph)) for ref in refs}


def judge_queue(memory: clew.Memory, labelled: list[dict], verbose: bool) -> dict[str, list[bool]]:
    """The ends of a chain count as an update."""
    labels, subjects = {(pair["old"], pair["new"]): pair["label"] for pair in labelled}, subjects_of(labelled)
    found, queued, cursor = defaultdict(list), set(), None
    while True:
        page = memory.reviews(limit=500, cursor=cursor)
        for pair in page.items:
            queued.add(refs := (pair.earlier.ref, pair.later.ref))
            alike = subjects.get(refs[0], -1) == subjects.get(refs[1])
            found["queue: about one subject"].append(alike)
            if pair.verdict == "replaces":
                found["queue: `replaces` is wrong"].append(not alike or labels.get(refs, "update") != "update")
            if verbose:
                print(f"{pair.verdict}, labelled {labels.get(refs)}\n  {pair.earlier.text}\n  {pair.later.text}")
        if not (cursor := page.next):
            break
    workspace = memory.client.transport.engine.workspace
    for old, new in (refs for refs, label in labels.items() if label == "update"):
        with workspace.database.reading() as db:
            rows = [db.memories.by_ref("default", ref).row for ref in (old, new)]
        nearby = [it.row for it in workspace.noticing.nearby(rows[1], lambda row: True, NEARBY)]
        found["updates: queued"].append((old, new) in queued)
        found["updates: queued, or nearby"].append((old, new) in queued or rows[0] in nearby)
    return found


def measure(memory: clew.Memory, data: Path, rerank: bool, verbose: bool) -> dict[str, list[bool]]:
    notes = data / "notes.jsonl" if (data / "notes.jsonl").exists() else data / "corpus.jsonl"
    corpus = {record["ref"]: record for record in lines(notes)}
    labelled = labelled_pairs(data)
    found, subjects = judge_queue(memory, labelled, verbose), subjects_of(labelled)
    for ref in corpus.keys() - subjects.keys():
        found["notes in no pair that get a `later`"].append(bool(memory.details(ref).later))
    for question in lines(data / "queries.jsonl"):
        sort, gold = question.get("type"), set(question["gold"])
        if sort not in ("current", "still-true", "one-hop"):
            continue
        first, *others = memory.search(question["text"], rerank=rerank, limit=5).results
        for hit in (first, *others):
            found["hints: about one subject"] += [subjects.get(hit.ref, -1) == subjects.get(it.ref) for it in hit.later]
        shown = {first.ref, *(later.ref for later in first.later)}
        found[f"{sort}: the gold note is first"].append(first.ref in gold)
        if verbose and not gold & (shown if sort == "current" else {first.ref}):
            print(f"{sort}: {question['text']}\n  first: {first.text}\n  gold:  {corpus[min(gold)]['text']}")
        if sort == "current":
            found["current: it is first, or in the first's `later`"].append(bool(gold & shown))
            asked = {"prompt": question["text"], "project": corpus[min(gold)].get("project")}
            injected = {item["ref"] for item in memory.call("hook", **asked)["items"]}
            alone = bool(injected & set(question["stale"])) and not injected & gold
            found["the hook injects a stale note without the current one"].append(alone)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--no-rerank", action="store_true")
    parser.add_argument("--reindex", action="store_true", help="pair again, for when the rules have changed")
    parser.add_argument("--misses", action="store_true", help="print the queue, and the questions that were missed")
    options = parser.parse_args()
    for data in map(as_folder, options.data):
        with open_store(data, options.reindex) as memory:
            while memory.reviews().notices:  # a store of an earlier version is still being paired
                time.sleep(0.2)
            found = measure(memory, data, not options.no_rerank, options.misses)
        print(f"{data.name}")
        for name, results in sorted(it for it in found.items() if it[1]):
            print(f"  {name:56}{100 * mean(results):6.1f}  ({sum(results)} of {len(results)})")
