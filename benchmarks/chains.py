"""What more than one hop finds and costs, and the weights of chains.

python benchmarks/chains.py recall DATA... [--hops 1 2 4] [--no-rerank]
python benchmarks/chains.py fit DATA...          # on the odd questions; prints new weights
python benchmarks/chains.py cost DATA... [--size 100000]
"""

import argparse
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import numpy as np
from inside import Observed, Store, remember_logits
from sentences import large_store, queries
from speed import timed
from stores import scored

import clew
from clew.retrieval import chains
from clew.retrieval.weights import WEIGHTS, Weights

ROUNDS, STEPS, RATE, RIDGE, SHARPNESS, GIVE_UP, RIVALS = 2, 120, 0.15, 5e-4, 0.7, 0.01, 30
MOST_FITTED = 110
TIMED = 120


def chained(store: Store) -> list[tuple[int, dict]]:
    """Where a set has questions that need several memories, only those."""
    while store.workspace.noticing.backlog:
        time.sleep(0.2)
    asked = scored(store.data)
    several = [question for _, question in asked if len(question.get("gold") or question["passages"]) > 1]
    return list(enumerate(several, 1)) if 0 < len(several) < len(asked) else asked


def recall(options: argparse.Namespace) -> None:
    print(f"{'':<24}{'R@5':>8}{'even':>8}{'R@10':>8}{'all in 10':>11}{'even':>8}")
    for data in options.data:
        with Store(data) as store, remember_logits():
            asked = chained(store)
            for hops in options.hops:
                search = {"graph": True, "hops": hops, "rerank": options.rerank}
                seen = [store.observe(question, WEIGHTS, **search) for _, question in asked]
                five, ten = (np.array([100 * each.recall(depth) for each in seen]) for depth in (5, 10))
                whole, even = 100 * (ten == 100), np.array([number % 2 == 0 for number, _ in asked])
                print(
                    f"{f'{data.name} ({len(asked)}), {hops}':<24}{five.mean():>8.1f}{five[even].mean():>8.1f}"
                    f"{ten.mean():>8.1f}{whole.mean():>11.1f}{whole[even].mean():>8.1f}",
                    flush=True,
                )


def entries(store: Store, question: dict, weights: Weights, rerank: bool) -> tuple[np.ndarray, ...]:
    """A line of signals for each memory of each chain, and for the hits that chains compete with."""
    found, find = [], chains.find_chains
    needed = len(question.get("gold") or question["passages"])
    with patch.object(chains, "find_chains", lambda *given: found.extend(find(*given)) or found):
        seen: Observed = store.observe(question, weights, hops=4 if needed > 2 else 2, rerank=rerank)
    rivals = next((each.rivals for each in seen.ranking.scored if each.stage == "chains"), seen.ranking)
    table = [chain.signals_at(place) for chain in found for place in range(len(chain.rows))]
    direct = np.outer(rivals.scores[:RIVALS], [name == "chain_start" for name in chains.SIGNALS])
    rows, places = np.unique([*(row for it in found for row in it.rows), *rivals.rows[:RIVALS]], return_inverse=True)
    return places, np.concatenate([table, direct], dtype="f4"), seen.gold_among(rows)


def fitted(observed: list[tuple[tuple[np.ndarray, ...], float]], start: Weights) -> Weights:
    """By Adam, so that each gold memory's best chain beats the best chains of the memories that are not gold."""
    width = max(gold.shape[1] for (*_, gold), _ in observed)
    cells = np.concatenate([line * width + places for line, ((places, *_), _) in enumerate(observed)])
    table = np.concatenate([table for (_, table, _), _ in observed])
    wanted = [
        (line, each.argmax(), np.pad(~gold.any(axis=0), (0, width - len(each))), share / len(gold))
        for line, ((*_, gold), share) in enumerate(observed)
        for each in gold
        if each.any()
    ]
    lines, places, others, shares = map(np.array, zip(*wanted, strict=True))
    own = np.arange(len(lines)), places
    size = np.sqrt((table**2).sum(axis=0) / np.maximum((table != 0).sum(axis=0), 1)).clip(0.25, 3)
    weights = np.array([getattr(start, name) for name in chains.SIGNALS], "f4")
    free, first, second = (np.array(chains.SIGNALS) != "chain_start") & table.any(axis=0), 0.0, 0.0
    for step in range(1, STEPS + 1):
        scores, best = table @ weights, np.full(len(observed) * width, -1e4, "f4")
        np.maximum.at(best, cells, scores)
        grid = best.reshape(-1, width)[lines]
        odds = np.exp(np.minimum(SHARPNESS * (grid - grid[own][:, None]), 30)) * others
        chance = 1 / (1 + odds.sum(axis=1))
        pull = odds * (shares / shares.sum() * chance**2 / (chance + GIVE_UP))[:, None]
        pull[own] -= pull.sum(axis=1)
        total = np.zeros((len(observed), width))
        np.add.at(total, lines, pull)
        leading = cells[leads := scores == best[cells]]
        gradient = table[leads].T @ (total.ravel()[leading] / np.bincount(leading)[leading]) / size
        gradient += RIDGE * weights * size
        first, second = 0.9 * first + 0.1 * gradient, 0.99 * second + 0.01 * gradient**2
        direction = first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-7)
        weights -= free * RATE * (1.05 - step / STEPS) * direction / size
    return replace(start, **{name: round(float(it), 2) for name, it in zip(chains.SIGNALS, weights, strict=True)})


def fit(options: argparse.Namespace) -> None:
    """A set counts as often as it is named, half with the reranker. The beam is run again after each round."""
    weights, shares = WEIGHTS, Counter(options.data)
    with ExitStack() as opened:
        opened.enter_context(remember_logits())
        stores = [opened.enter_context(Store(data)) for data in shares]
        odd = [[question for number, question in chained(store) if number % 2][:MOST_FITTED] for store in stores]
        for _ in range(ROUNDS):
            observed = [
                (entries(store, question, weights, rerank), shares[store.data] / max(len(asked), MOST_FITTED / 2))
                for store, asked in zip(stores, odd, strict=True)
                for question in asked
                for rerank in {False, options.rerank}
            ]
            weights = fitted(observed, weights)
    for name in chains.SIGNALS:
        print(f"    {name}: float = {getattr(weights, name)}")


def cost(options: argparse.Namespace) -> None:
    """Without rerank, against one hop. The ways take turns, so that a slow spell falls on all alike."""
    with clew.open(large_store(options.data, options.size), embedded=True) as memory:
        while memory.client.transport.engine.workspace.noticing.backlog:
            time.sleep(0.2)
        hubs = memory.entities(limit=12).items
        about = ("who founded the largest company in {}", "what is the capital of the neighbour of {}", "{} history")
        asked = {
            "questions": queries(options.data)[:TIMED],
            f"around hubs of {hubs[-1].mentions:,} to {hubs[0].mentions:,}": [
                wording.format(hub.name) for hub in hubs for wording in about
            ],
        }
        search = partial(memory.search, graph=True, rerank=False, all_namespaces=True)
        for name, texts in asked.items():
            times = defaultdict(list)
            for text in texts:
                search(text, hops=4)
                for hops in (1, 2, 3, 4):
                    times[hops].append(timed(partial(search, text, hops=hops)))
            ratios = ", ".join(f"{hops}: {median(times[hops]) / median(times[1]):.2f} x" for hops in (2, 3, 4))
            print(f"{options.size:,} memories, {name}: one hop {median(times[1]):.1f} ms; {ratios}", end="")
            print(f"; by the mean, 4: {mean(times[4]) / mean(times[1]):.2f} x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=("recall", "fit", "cost"))
    parser.add_argument("data", type=Path, nargs="+", help="data folders, as docs/recall.md describes them")
    parser.add_argument("--hops", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--rerank", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--size", type=int, default=100_000)
    options = parser.parse_args()
    {"recall": recall, "fit": fit, "cost": cost}[options.job](options)


if __name__ == "__main__":
    main()
