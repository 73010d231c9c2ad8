"""Fits one stage's weights so that each gold row beats the rows that are not gold."""

import numpy as np
from inside import Observed

from clew.retrieval.weights import Weights

STEPS, RATE, RIDGE, RIVALS = 200, 0.15, 1e-4, 40
GIVE_UP = 0.01
"""Gold with less chance than this stops pulling, since a stage cannot find everything."""
PAST_CEILING = 0.05


def entries(seen: Observed, stage: str, names: list[str]) -> tuple[np.ndarray, ...]:
    """Rows, signals, fixed scores and ceilings. A row may come several times, and its best score counts."""
    [scored] = [each for each in seen.ranking.scored if each.stage == stage]
    size = len(scored.rows)
    table = np.stack([scored.signals.get(name, np.zeros(size)) for name in names], axis=1)
    if scored.ceilings is None:
        earlier = scored.rivals.scores if scored.rivals else np.zeros(size)
        return scored.rows, table, earlier, np.full(size, 1e6)
    # A link's score also counts for its seed, which it can lift.
    rows, scores = scored.rivals.rows[:RIVALS], scored.rivals.scores[:RIVALS]
    return (
        np.concatenate([scored.rows, [path.seed for path in scored.paths], rows]),
        np.concatenate([table, table, np.zeros((len(rows), len(names)))]),
        np.concatenate([np.zeros(2 * size), scores]),
        np.concatenate([scored.ceilings, scored.ceilings, np.full(len(rows), 1e6)]),
    )


class Problem:
    """All questions in flat arrays of entries, and a grid with a line for each question and a place for each row."""

    def __init__(self, observed: list[tuple[Observed, float]], stage: str, names: list[str]) -> None:
        parts = [entries(seen, stage, names) for seen, _ in observed]
        distinct = [np.unique(rows, return_inverse=True) for rows, *_ in parts]
        self.shape = len(parts), max(len(rows) for rows, _ in distinct)
        self.cells = np.concatenate([line * self.shape[1] + places for line, (_, places) in enumerate(distinct)])
        self.table, self.fixed, self.ceilings = (np.concatenate([part[n] for part in parts]) for n in (1, 2, 3))
        found = []
        for line, ((seen, share), (rows, _)) in enumerate(zip(observed, distinct, strict=True)):
            gold = np.pad(seen.gold_among(rows), ((0, 0), (0, self.shape[1] - len(rows))))
            found += [(line, each, ~gold.any(axis=0), share / len(gold)) for each in gold if each.any()]
        self.lines, self.gold, self.others, self.shares = map(np.array, zip(*found, strict=True))

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        raw = self.table @ weights + self.fixed
        scores = np.minimum(raw, self.ceilings + PAST_CEILING * (raw - self.ceilings))
        best = np.full(self.shape[0] * self.shape[1], -1e4)
        np.maximum.at(best, self.cells, scores)
        grid = best.reshape(self.shape)[self.lines]
        own = np.arange(len(grid)), np.where(self.gold, grid, -np.inf).argmax(axis=1)
        odds = np.exp(np.minimum(grid - grid[own][:, None], 30)) * self.others
        chance = 1 / (1 + odds.sum(axis=1))
        pull = odds * (self.shares / self.shares.sum() * chance**2 / (chance + GIVE_UP))[:, None]
        pull[own] -= pull.sum(axis=1)
        total = np.zeros(self.shape)
        np.add.at(total, self.lines, pull)
        counts = (scores == best[self.cells]) * np.where(raw > self.ceilings, PAST_CEILING, 1)
        return self.table.T @ (total.ravel()[self.cells] * counts)


def fit_stage(observed: list[tuple[Observed, float]], stage: str, start: Weights, fitted: tuple[str, ...]) -> dict:
    """By Adam, on signals scaled to a like size."""
    observed = [pair for pair in observed if any(it.stage == stage and len(it.rows) for it in pair[0].ranking.scored)]
    stages = (it for seen, _ in observed for it in seen.ranking.scored if it.stage == stage)
    names = list(dict.fromkeys(name for scored in stages for name in scored.signals))
    problem = Problem(observed, stage, names)
    size = np.sqrt((problem.table**2).sum(axis=0) / np.maximum((problem.table != 0).sum(axis=0), 1)).clip(0.2, 3)
    weights, free = np.array([getattr(start, name) for name in names]), np.isin(names, fitted)
    first = second = 0.0
    for step in range(1, STEPS + 1):
        gradient = problem.gradient(weights) / size + 2 * RIDGE * weights * size
        first, second = 0.9 * first + 0.1 * gradient, 0.99 * second + 0.01 * gradient**2
        direction = first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-7)
        weights -= free * RATE * (1.05 - step / STEPS) * direction / size
    return {name: round(float(value), 2) for name, value in zip(names, weights, strict=True) if name in fitted}
