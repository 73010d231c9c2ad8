"""What noticing costs: a search, a save and a bulk import, with it and without it, taking turns on one store.

Without it, a save asks the vector index for its nearest memories instead.
"""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from statistics import median
from unittest import mock

from sentences import PROJECTS, large_store, queries, sentences
from stores import CACHE, arguments

import clew
from clew.engine.operations import memories as saving
from clew.engine.workspace import Workspace
from clew.index.catalog import Scope
from clew.model.limits import BATCH_ITEMS

SEARCHES, SAVES, BATCHES = 300, 100, 4


@contextmanager
def without_noticing(workspace: Workspace) -> Iterator[None]:
    def nearest(workspace: Workspace, row: int, scope: Scope) -> list:
        workspace.vectors.nearest(workspace.vectors.embeddings.of_rows([row])[1][0], scope, 4)
        return []

    with ExitStack() as patched:
        patched.enter_context(mock.patch.object(workspace.noticing.feed, "catch_up", lambda until: []))
        patched.enter_context(mock.patch.object(workspace.noticing.pairs, "involves", lambda row: False))
        patched.enter_context(mock.patch.object(workspace.noticing, "nearby", lambda row, visible, most: []))
        patched.enter_context(mock.patch.object(saving, "_similar", nearest))
        yield
    workspace.index()


def in_turns(workspace: Workspace, work: Callable[[object], object], items: list[tuple]) -> tuple[float, float]:
    """Median seconds with noticing and without. Each item holds the input of either side."""
    took = defaultdict(list)
    for number, inputs in enumerate(items):
        for side in (0, 1) if number % 2 else (1, 0):
            with without_noticing(workspace) if side else ExitStack():
                started = time.perf_counter()
                work(inputs[side])
                took[side].append(time.perf_counter() - started)
    return median(took[0]), median(took[1])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--one-project", action="store_true", help="give new memories no project: each meets all")
    options = parser.parse_args()
    home = CACHE / "changes-cost"
    shutil.rmtree(home, ignore_errors=True)
    source = large_store(options.data, options.size)
    with clew.open(source, embedded=True) as memory:
        while memory.reviews().notices:  # a store of an earlier version is still being paired
            time.sleep(1)
        print(f"{memory.reviews(all_namespaces=True).total:,} pairs among {options.size:,} memories")
    shutil.copytree(source, home)
    spare = sentences(options.data)[options.size :]

    def records(start: int, count: int) -> list[dict]:
        projects = [None] if options.one_project else [f"project-{number}" for number in range(PROJECTS)]
        places = range(start, start + count)
        return [{"text": spare[at], "project": projects[at % len(projects)]} for at in places]

    size = min((len(spare) - 2 * SAVES) // (2 * BATCHES), BATCH_ITEMS)
    saves = [(records(at, 1)[0], records(at + 1, 1)[0]) for at in range(0, 2 * SAVES, 2)]
    starts = range(2 * SAVES, 2 * SAVES + 2 * size * BATCHES, 2 * size)
    batches = [(records(at, size), records(at + size, size)) for at in starts]
    with clew.open(home, embedded=True) as memory:
        workspace = memory.client.transport.engine.workspace
        memory.remember("The models are loaded before anything is timed.")
        asked = [(query, query) for query in queries(options.data)[:SEARCHES]]
        results = {
            "A search": in_turns(workspace, lambda query: memory.search(query, rerank=False), asked),
            "A save": in_turns(workspace, lambda record: memory.remember(**record), saves),
            f"An import of {size}": in_turns(workspace, lambda items: memory.call("import", items=items), batches),
        }
    shutil.rmtree(home)
    for name, (noticing, plain) in results.items():
        print(
            f"{name:20}{1000 * noticing:9.1f} ms against {1000 * plain:9.1f} ms without: {noticing / plain:.2f} times"
        )
