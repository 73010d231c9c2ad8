"""The time of `impact`, `locate` and a routed listing, as ratios to a default search.

python benchmarks code_speed DATA/{caddy,scrapy}

Each way takes turns with a search of the same store. `locate` and the listings are compared with a search for the same
words, and `impact` with one for the tasks' first lines.
"""

from collections import Counter
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from time import perf_counter

from listings import NOW, listing_questions
from stores import arguments, lines, open_store, sample

import clew
from clew.store.derived.code import CALLS

DEPTH = 3
MOST_CALLED = 10


def most_called(memory: clew.Memory) -> list[str]:
    with memory.client.transport.engine.workspace.code.asked() as (db, _):
        sites = Counter()
        for edge in db.code.edges():
            sites[edge.target] += edge.sites * (edge.verb == CALLS and not edge.test)
        symbols = db.symbols.by_numbers([number for number, _ in sites.most_common(5 * MOST_CALLED)])
    functions = sorted(
        (it for it in symbols.values() if it.kind in ("function", "method")), key=lambda it: -sites[it.number]
    )
    return [f"{it.path}:{it.line}" for it in functions[:MOST_CALLED]]


def milliseconds(work) -> float:
    started = perf_counter()
    work()
    return 1000 * (perf_counter() - started)


def measure(memory: clew.Memory, data: Path, most: int) -> None:
    tasks = [it["text"] for it in sample(lines(data / "tasks.jsonl"), most)]
    called = [f"{it['path']}:{it['line']}" for it in lines(data / "references.jsonl") if it["asks"] == "callers"]
    asked = [it for _, it in listing_questions(data) if it["asks"]]
    impact = partial(memory.impact, depth=DEPTH)
    routed = partial(memory.search, route=True, now=NOW)
    ways = {
        f"impact, depth {DEPTH}": (impact, sample(called, most)),
        "impact, the most called": (impact, most_called(memory)),
        "locate": (memory.locate, tasks),
        "a routed listing": (routed, [it["text"] for it in sample(asked, most)]),
    }
    for way, (work, inputs) in ways.items():
        texts = cycle(task.partition("\n")[0] for task in tasks) if work is impact else inputs
        work(inputs[0])
        memory.search(f"a question that loads the models for {way}")
        # Whichever goes second finds the words embedded, so each goes first half of the time.
        times = {"own": [], "search": []}
        for turn, (given, text) in enumerate(zip(inputs, texts, strict=False)):
            for name, timed in sorted(
                {"own": partial(work, given), "search": partial(memory.search, text)}.items(), reverse=turn % 2
            ):
                times[name].append(milliseconds(timed))
        own, search = median(times["own"]), median(times["search"])
        figures = f"{own:>9.1f}{search:>11.1f}{own / search:>8.2f}{max(times['own']):>12.0f}"
        print(
            f"{data.name:<10}{way:<26}{len(inputs):>4}{figures}",
            flush=True,
        )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--queries", type=int, default=40, help="for each way")
    options = parser.parse_args()
    print(f"{'':<36}{'n':>4}{'ms':>9}{'search ms':>11}{'ratio':>8}{'slowest ms':>12}")
    for data in options.data:
        with open_store(data) as memory:
            measure(memory, data, options.queries)
