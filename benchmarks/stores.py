"""A store for each data folder, kept between runs so that nothing is embedded twice.

A name may also mix sets that lie side by side: DATA/httpx+team is one store with both. `caddy-notes` is that set's
notes without its repository, and `caddy-5-notes` five of them.
"""

import argparse
import json
import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter

import clew

NOW = "2026-12-01T00:00:00Z"
CACHE = Path(os.environ.get("BENCHMARK_CACHE", Path(__file__).parent / ".cache"))
# What a data folder may hold, and the method of Memory that loads it.
SOURCES = {"corpus.jsonl": "import_file", "issues.csv": "import_file", "files": "ingest", "repository": "sync"}
OWN_LABELS = Path(__file__).parent / "data"
TURN = 10
_NOTES = re.compile(r"(.+?)(?:-(\d+))?-notes")


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+", help="data folders, as docs/benchmarks.md describes them")
    return parser


def lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def questions(data: Path) -> list[dict]:
    """Those that have an answer. Labels by passage are used where a folder has them."""
    if "+" in data.name:
        return [question for part in parts(data) for question in questions(part)]
    if notes := _NOTES.fullmatch(data.name):
        refs = {note["ref"] for note in _notes(data)}
        return [it for it in questions(data.with_name(notes[1])) if refs.issuperset(it["gold"])]
    file = data / "passages.jsonl" if (data / "passages.jsonl").exists() else data / "queries.jsonl"
    return [question for question in lines(file) if question.get("gold") or question.get("passages")]


def subjects(data: Path) -> dict[str, list[dict]]:
    """All that can be asked of a store without `--route`, by what it is about."""
    found = {}
    for part in parts(data):
        own = f"{part.name}-notes" if (part / "notes.jsonl").exists() else part.name
        found[own] = [question for _, question in scored(part)]
        if worded := rephrased(part, found[own]):
            found[f"{own} keywords"] = [it | {"text": text, "queries": ()} for it in worded for text in it["queries"]]
        for name, file in (
            ("repository", OWN_LABELS / part.name / "repository.jsonl"),
            ("tasks", part / "tasks.jsonl"),
        ):
            if file.exists():
                found[f"{part.name} {name}"] = lines(file)
    return found


def rephrased(data: Path, asked: list[dict], wrongly: bool = False) -> list[dict]:
    """Those that have rephrasings, each with its own or else with another's."""
    file = OWN_LABELS / data.name.removesuffix("-notes") / "rephrasings.jsonl"
    texts, queries = (
        zip(*((it["text"], it["queries"]) for it in lines(file)), strict=True) if file.exists() else ((), ())
    )
    return [it | {"queries": queries[texts.index(it["text"]) - wrongly]} for it in asked if it["text"] in texts]


def parts(data: Path) -> list[Path]:
    return [data.with_name(name) for name in data.name.split("+")] if "+" in data.name else [data]


def scored(data: Path) -> list[tuple[int, dict]]:
    """The questions, numbered from 1. Those about the past need `--route`."""
    return [pair for pair in enumerate(questions(data), 1) if pair[1].get("intent") != "temporal"]


def sample(asked: list, most: int | None) -> list:
    """Evenly spaced."""
    count = min(most or len(asked), len(asked))
    return [asked[place * (len(asked) - 1) // max(count - 1, 1)] for place in range(count)]


def in_turns(ways: dict[str, Callable[[str, str], list]], asked: list[dict]) -> tuple[dict, dict]:
    """What each way finds for each text and namespace, and its milliseconds.

    The ways take turns at a few questions each, so that a slow spell falls on all alike.
    """
    found, times = defaultdict(list), defaultdict(list)
    for search in ways.values():
        search("a question that loads the models", asked[0].get("namespace", "default"))
    for start in range(0, len(asked), TURN):
        for way, search in ways.items():
            for question in asked[start : start + TURN]:
                started = perf_counter()
                found[way].append(search(question["text"], question.get("namespace", "default")))
                times[way].append(1000 * (perf_counter() - started))
    return found, times


def open_store(data: Path, reindex: bool = False) -> clew.Memory:
    """Loads the corpus again if it has changed. `reindex` reads and links it again, for when Clew has changed."""
    home, (first, *others) = CACHE / data.resolve().name, parts(data)
    if others and not home.exists():
        open_store(first).close()
        shutil.copytree(CACHE / first.name, home)
    memory = clew.open(home, embedded=True)
    sources = [source_of(part) for part in (first, *others)]
    stamp, state = home / "loaded", str([(str(it.resolve()), it.stat().st_size) for it in _files(sources)])
    if not stamp.exists() or stamp.read_text() != state or (reindex and any(map(Path.is_dir, sources))):
        print(f"Loading {data}", file=sys.stderr)
        _load(memory, sources)
        stamp.write_text(state)
    if reindex:
        memory.reindex()
    # A store from an earlier version links and compares its notes in the background, and that changes results.
    workspace = memory.client.transport.engine.workspace
    workspace.graph.link()
    workspace.graph.feed.follow()
    while workspace.noticing.work_off():
        pass
    return memory


def _files(sources: list[Path]) -> Iterator[Path]:
    for source in sources:
        files = [source] if source.is_file() else sorted(path for path in source.rglob("*") if path.is_file())
        yield from (path for path in files if ".git" not in path.relative_to(source.parent).parts)


def _load(memory: clew.Memory, sources: list[Path]) -> None:
    """Notes go into the project of a repository that comes before them."""
    within = {}
    for source in sources:
        method = "import_file" if source.is_file() else SOURCES.get(source.name, "sync")
        report = getattr(memory, method)(source, **within if source.is_file() else {})
        if report.problems or report.notices:
            print(*report.problems[:5], *report.notices, sep="\n", file=sys.stderr)
        if method == "sync":
            within = {"project": report.project}
            if (notes := source.with_name("notes.jsonl")).exists():
                memory.import_file(notes, **within)


def _notes(data: Path) -> list[dict]:
    name, count = _NOTES.fullmatch(data.name).groups()
    return sample(lines(data.with_name(name) / "notes.jsonl"), count and int(count))


def source_of(data: Path) -> Path:
    """A repository may lie elsewhere, and BENCHMARK_REPOSITORY then names it."""
    if _NOTES.fullmatch(data.name):
        CACHE.mkdir(parents=True, exist_ok=True)
        (file := CACHE / f"{data.name}.jsonl").write_text("".join(f"{json.dumps(it)}\n" for it in _notes(data)))
        return file
    for source in (data / name for name in SOURCES):
        if source.exists():
            return source
    if elsewhere := os.environ.get("BENCHMARK_REPOSITORY"):
        return Path(elsewhere)
    raise SystemExit(f"{data} has none of {', '.join(SOURCES)}. Prepare it, or set BENCHMARK_REPOSITORY.")
