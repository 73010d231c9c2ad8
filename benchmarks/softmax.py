"""The two ways in which a linear model is fitted: so that gold beats its rivals, or so that it gives a chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clew.encoders.linear import Linear

STEPS, RATE = 200, 0.15
GIVE_UP = 0.01
"""Gold with less chance than this stops pulling, since a stage cannot find everything."""
PAST_CEILING = 0.05


class Contest(NamedTuple):
    """One question's entries. A row may have several, and its best score counts."""

    places: np.ndarray
    """Which row each entry is for, as a column of `gold`."""
    signals: dict[str, np.ndarray]
    fixed: np.ndarray
    """What an entry scores beside its signals."""
    ceilings: np.ndarray
    gold: np.ndarray
    """A line for each thing to be found, and a column for each row."""
    share: float
    sharpness: float = 1.0
    """What a point of score is worth in log-odds."""


class Problem:
    """All questions in flat arrays of entries, and a grid with a line for each question and a place for each row."""

    def __init__(self, contests: list[Contest], names: list[str]) -> None:
        self.shape = len(contests), max(it.gold.shape[1] for it in contests)
        self.cells = np.concatenate([line * self.shape[1] + it.places for line, it in enumerate(contests)])
        tables = [np.stack([it.signals.get(name, np.zeros(len(it.places))) for name in names], 1) for it in contests]
        self.table = np.concatenate(tables, dtype="f4")
        self.fixed = np.concatenate([it.fixed for it in contests], dtype="f4")
        self.ceilings = np.concatenate([it.ceilings for it in contests], dtype="f4")
        found = []
        for line, it in enumerate(contests):
            gold = np.pad(it.gold, ((0, 0), (0, self.shape[1] - it.gold.shape[1])))
            found += [(line, each, ~gold.any(axis=0), it.share / len(gold)) for each in gold if each.any()]
        self.lines, self.gold, self.others, self.shares = map(np.array, zip(*found, strict=True))
        self.sharpness = np.array([it.sharpness for it in contests], "f4")[self.lines, None]

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        raw = self.table @ weights.astype("f4") + self.fixed
        scores = np.minimum(raw, self.ceilings + PAST_CEILING * (raw - self.ceilings))
        best = np.full(self.shape[0] * self.shape[1], -1e4, "f4")
        np.maximum.at(best, self.cells, scores)
        grid = best.reshape(self.shape)[self.lines]
        own = np.arange(len(grid)), np.where(self.gold, grid, -np.inf).argmax(axis=1)
        odds = np.exp(np.minimum(self.sharpness * (grid - grid[own][:, None]), 30)) * self.others
        chance = 1 / (1 + odds.sum(axis=1))
        pull = odds * (self.shares / self.shares.sum() * chance**2 / (chance + GIVE_UP))[:, None]
        pull[own] -= pull.sum(axis=1)
        total = np.zeros(self.shape)
        np.add.at(total, self.lines, pull)
        leading = self.cells[leads := scores == best[self.cells]]
        counts = np.where(raw[leads] > self.ceilings[leads], PAST_CEILING, 1) / np.bincount(leading)[leading]
        return self.table[leads].T @ (total.ravel()[leading] * counts)


def free_weights(table) -> list[str]:
    """Of a table in weights.toml, as tomlkit reads it."""
    return [name for name in table if "by hand" not in table.item(name).trivia.comment]


def fit_contests(contests: list[Contest], start: Linear, free: list[str], ridge: float = 2e-4) -> dict[str, float]:
    """The `free` weights, by Adam, on signals scaled to a like size. One whose signal never occurs stays as it is."""
    names = list(dict.fromkeys(name for it in contests for name in it.signals))
    problem = Problem(contests, names)
    size = np.sqrt((problem.table**2).sum(axis=0) / np.maximum((problem.table != 0).sum(axis=0), 1)).clip(0.2, 3)
    weights, moves = np.array([start[name] for name in names]), np.isin(names, free) & problem.table.any(axis=0)
    first = second = 0.0
    for step in range(1, STEPS + 1):
        gradient = problem.gradient(weights) / size + ridge * weights * size
        first, second = 0.9 * first + 0.1 * gradient, 0.99 * second + 0.01 * gradient**2
        direction = first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-7)
        weights -= moves * RATE * (1.05 - step / STEPS) * direction / size
    return {name: weight for name, weight in zip(names, weights.tolist(), strict=True) if name in free}


def fit_chances(
    lines: list[dict], labels: list, shares: list, model: Linear, ridge: float | dict, free: Sequence[str] = ()
) -> dict[str, float]:
    """The model's weights, or the `free` ones, as a logistic one, by Newton's method. `ridge` may be by signal."""
    names = [name for name in free or model.weights if any(name in line for line in lines)]
    labels, shares = np.array(labels, float), np.array(shares, float)
    table = np.array([[line.get(name, 0.0) for name in names] for line in lines], float)
    fixed = np.array([model.score({name: line[name] for name in line if name not in names}) for line in lines])
    weights, penalty = np.zeros(len(names)), np.diag([ridge[it] if isinstance(ridge, dict) else ridge for it in names])
    for _ in range(30):
        chances = 1 / (1 + np.exp(-table @ weights - fixed))
        curvature = (table.T * shares * chances * (1 - chances)) @ table + penalty
        weights -= np.linalg.solve(curvature, table.T @ (shares * (chances - labels)) + penalty @ weights)
    return dict(zip(names, weights.tolist(), strict=True))
