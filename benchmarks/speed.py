"""Warm search, save and import times, each as a ratio within this run.

The floor is embedding the query plus one numpy scan of all vectors.

python benchmarks/speed.py DATA... [--sizes 10000 100000]
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median
from time import perf_counter

import numpy as np
from sentences import SPARE, large_store, queries, sentences, write_records
from stores import arguments

import clew
from clew.encoders.embedder import LocalEmbedder
from clew.model.settings import EmbeddingSettings

QUERIES, WARM_UP, ROUNDS, SAVES, IMPORTED = 400, 20, 8, 60, 10_000
EVERYWHERE = {"all_namespaces": True}
FILTERS = {
    "namespace, 90%": {"namespaces": ["default"]},
    "namespace, 10%": {"namespaces": ["side"]},
    "project, 10%": {**EVERYWHERE, "projects": ["project-3"]},
    "kind, 20%": {**EVERYWHERE, "kinds": ["decision"]},
}


def timed(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return (perf_counter() - started) * 1000


def stored_vectors(memory: clew.Memory) -> tuple[np.ndarray, list[dict]]:
    workspace = memory.client.transport.engine.workspace
    with workspace.database.reading() as db:
        fields = {row: memory._asdict() for row, memory in db.memories.stored(db.memories.rows()).items()}
    rows, vectors = workspace.vectors.embeddings.of_rows([*fields])
    return vectors, [fields[row] for row in rows.tolist()]


def exactness(memory: clew.Memory, texts: list[str], filters: dict, embedder: LocalEmbedder, stored) -> float:
    """How often a search by meaning returns the true nearest memory that the filter admits."""
    vectors, fields = stored
    wanted = {name[:-1]: values for name, values in filters.items() if name != "all_namespaces"}
    admitted = np.array([all(each[name] in values for name, values in wanted.items()) for each in fields])
    shares = []
    for text in texts:
        nearest = np.argsort(-np.where(admitted, vectors @ embedder.embed_query(text), -1))[:5]
        found = memory.search(text, mode="semantic", rerank=False, limit=50, **filters).results
        shares.append(len({fields[place]["id"] for place in nearest} & {hit.id for hit in found}) / len(nearest))
    return mean(shares)


def searches(memory: clew.Memory, texts: list[str], embedder: LocalEmbedder) -> None:
    stored = stored_vectors(memory)
    search = partial(memory.search, rerank=False)
    names = [entity.name for text in texts for hit in search(text).results[:2] for entity in hit.entities[:1]]
    name_for = dict(zip(texts, names * len(texts), strict=False))
    ways = {
        "floor": lambda text: (stored[0] @ embedder.embed_query(text)).argmax(),
        "hybrid": partial(search, **EVERYWHERE),
        "graph": partial(search, graph=True, **EVERYWHERE),
        "keyword only": partial(search, mode="keyword", **EVERYWHERE),
        "entity look-up": lambda text: memory.entities(name_for[text]),
        **{name: partial(search, **filters) for name, filters in FILTERS.items()},
    }
    times = defaultdict(list)
    for way in ways.values():
        for text in texts[:WARM_UP]:
            way(text)
    # In rounds, so that a slow spell of the machine falls on every way alike.
    for start in range(WARM_UP, WARM_UP + ROUNDS):
        for name, way in ways.items():
            times[name] += [timed(partial(way, text)) for text in texts[start::ROUNDS]]
    middle = {name: median(values) for name, values in times.items()}
    for name, took in middle.items():
        if name in FILTERS:
            exact = exactness(memory, texts[:30], FILTERS[name], embedder, stored)
            print(f"  {name:<20}{took:>8.2f} ms {took / middle['hybrid']:>6.2f} x hybrid, {exact:.0%} exact")
        else:
            print(f"  {name:<20}{took:>8.2f} ms {took / middle['floor']:>6.2f} x floor")
    slowest = np.percentile(times["graph"], 99)
    print(f"  {'graph, p99':<20}{slowest:>8.2f} ms {slowest / middle['graph']:>6.2f} x its median")


def saves(memory: clew.Memory, texts: list[str]) -> float:
    saved = []
    try:
        return median(timed(lambda text=text: saved.append(memory.remember(text))) for text in texts)
    finally:
        for each in saved:
            memory.forget(each.id)


def bulk_import(texts: list[str], embedder: LocalEmbedder) -> None:
    with tempfile.TemporaryDirectory() as folder, clew.open(Path(folder, "store"), embedded=True) as memory:
        memory.remember("The libraries are loaded before the clock starts.")
        records = write_records(texts, Path(folder, "records.jsonl"))
        alone = timed(lambda: embedder.embed_passages(texts[::2]))
        imported = timed(lambda: memory.import_file(records))
        alone += timed(lambda: embedder.embed_passages(texts[1::2]))
    print(f"Bulk import: {len(texts) / imported * 1000:.0f} a second, {alone / imported:.0%} of embedding alone")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--imported", type=int, default=IMPORTED, help="how many memories to import; 0 for none")
    options = parser.parse_args()
    embedder, texts, first = LocalEmbedder(EmbeddingSettings().model), sentences(options.data), None
    for size in options.sizes:
        with clew.open(large_store(options.data, size), embedded=True) as memory:
            print(f"{size:,} memories")
            searches(memory, queries(options.data)[: QUERIES + WARM_UP], embedder)
            took = saves(memory, texts[-SPARE:][:SAVES])
        first = first or took
        print(f"  {'save, with similar':<20}{took:>8.2f} ms {took / first:>6.2f} x at {options.sizes[0]:,}", flush=True)
    if options.imported:
        bulk_import(texts[: options.imported], embedder)


if __name__ == "__main__":
    main()
