"""A store for each data folder, kept between runs so that nothing is embedded twice."""

import argparse
import json
import os
import sys
from pathlib import Path

import clew

NOW = "2026-12-01T00:00:00Z"
CACHE = Path(os.environ.get("BENCHMARK_CACHE", Path(__file__).parent / ".cache"))


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+", help="folders with queries.jsonl, and corpus.jsonl or files/")
    return parser


def lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def questions(data: Path) -> list[dict]:
    return [question for question in lines(data / "queries.jsonl") if question["gold"]]


def scored(data: Path) -> list[tuple[int, dict]]:
    """The questions, numbered from 1. Those about the past need `--route`, and routing.py measures them."""
    return [pair for pair in enumerate(questions(data), 1) if pair[1].get("intent") != "temporal"]


def open_store(data: Path, reindex: bool = False) -> clew.Memory:
    """Loads the corpus again if it has changed. `reindex` links it again, for when Clew has changed."""
    home = CACHE / data.resolve().name
    memory = clew.open(home, embedded=True)
    corpus = data / "corpus.jsonl"
    files = [corpus] if corpus.exists() else sorted(path for path in (data / "files").rglob("*") if path.is_file())
    stamp, state = home / "loaded", str([(str(path.resolve()), path.stat().st_size) for path in files])
    if not stamp.exists() or stamp.read_text() != state:
        print(f"Loading {data}", file=sys.stderr)
        report = memory.import_file(corpus) if corpus.exists() else memory.ingest(data / "files")
        if report.problems or report.notices:
            print(*report.problems[:5], *report.notices, sep="\n", file=sys.stderr)
        stamp.write_text(state)
    elif reindex:
        memory.reindex()
    return memory
