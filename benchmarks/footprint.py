"""The daemon's memory, and the time from a cold start to a first result.

python benchmarks/footprint.py DATA... [--sizes 10000 100000] [--requests 50000]
"""

import os
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil
from sentences import large_store, queries
from stores import arguments

import clew
from clew.client.address import read_address

STARTS = 5


def command(home: Path, *words: str) -> None:
    environment = {**os.environ, "CLEW_HOME": str(home)}
    subprocess.run([sys.executable, "-m", "clew", *words], env=environment, check=True, capture_output=True)


def cold_start(home: Path, query: str) -> float:
    started = perf_counter()
    try:
        command(home, "search", query, "--no-rerank")
        return perf_counter() - started
    finally:
        command(home, "stop")


def resident(home: Path, texts: list[str], requests: int) -> list[float]:
    """Megabytes after each fifth of the requests. Of every 100, one is reranked and one is a save that is forgotten."""
    sizes = []
    try:
        with clew.open(home) as memory:
            for number, text in zip(range(1, requests + 1), cycle(texts)):
                if number % 100 == 1:
                    memory.forget(memory.remember(text).id)
                else:
                    found = memory.search(text, graph=number % 2 == 0, rerank=number % 100 == 2).results
                    if number % 10 == 3 and found and found[0].entities:
                        memory.entities(found[0].entities[0].name)
                if number % (requests // 5) == 0:
                    sizes.append(psutil.Process(read_address(home).pid).memory_info().rss / 1e6)
    finally:
        command(home, "stop")
    return sizes


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument(
        "--requests", type=int, default=50_000, help="at the first size; a tenth of it at the others; 0 for none"
    )
    options = parser.parse_args()
    texts = queries(options.data)
    homes = {size: large_store(options.data, size) for size in options.sizes}
    with tempfile.TemporaryDirectory() as folder:
        # An empty store answers without loading the embedder, and has no result to give.
        stores = {0: Path(folder, "empty"), 1: Path(folder, "one"), **homes}
        command(stores[1], "remember", texts[-1])
        rounds = [[cold_start(home, text) for home in stores.values()] for text in texts[: STARTS + 1]][1:]
    times = [median(column) for column in zip(*rounds, strict=True)]
    for size, took in zip(stores, times, strict=True):
        print(
            f"Cold start, {size:>7,} memories: {took:.2f} s, {took / times[0]:.2f} x none, {took / times[1]:.2f} x one",
            flush=True,
        )
    for place, (size, home) in enumerate(homes.items() if options.requests else ()):
        requests = options.requests // (10 if place else 1)
        sizes = resident(home, texts, requests)
        steps = ", ".join(f"{each:.0f}" for each in sizes)
        print(f"Memory, {size:>7,} memories, over {requests:,} requests: {steps} MB; {sizes[-1] / sizes[0]:.2f} x")


if __name__ == "__main__":
    main()
