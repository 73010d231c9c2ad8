"""Rows in order of score, and the signals that a score is the weighted sum of."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from clew.encoders.transformer import Floats
from clew.retrieval.catalog import Rows

JUST_BELOW = 0.01
Signals = dict[str, Floats]
"""A value for each row, by the name of the weight that multiplies it."""


@dataclass(frozen=True, slots=True)
class Path:
    seed: int
    link: Literal["entity", "thread", "document"]
    entity: str | None = None


@dataclass(frozen=True)
class Ranking:
    """Best first. Scores are log-odds against the best, which has 0."""

    rows: Rows
    scores: Floats
    paths: dict[int, Path] = field(default_factory=dict)
    """How the rows that are no direct hits were reached."""

    @classmethod
    def of(cls, rows: Rows, scores: Floats, paths: dict[int, Path] | None = None) -> "Ranking":
        """A row given twice keeps its better score. Of two rows that tie, the one stored later leads."""
        order = np.lexsort((-rows, -scores.round(4)))
        order = order[np.sort(np.unique(rows[order], return_index=True)[1])]
        return cls(rows[order], scores[order] - (scores[order[0]] if len(order) else 0), paths or {})

    def joined(self, rows: Rows, scores: Floats, paths: list[Path] | None = None) -> "Ranking":
        """With these rows too. A row takes the path that gave it its best score."""
        known, via = dict(self.top(len(self.rows))), dict(self.paths)
        for row, score, path in zip(rows.tolist(), scores.tolist(), paths or (), strict=False):
            if score > known.get(row, -np.inf):
                known[row], via[row] = score, path
        return Ranking.of(np.concatenate([self.rows, rows]), np.concatenate([self.scores, scores]), via)

    def top(self, count: int) -> list[tuple[int, float]]:
        return list(zip(self.rows[:count].tolist(), self.scores[:count].tolist(), strict=True))


class Scored(NamedTuple):
    """What one stage made of some rows. `why` prints this."""

    stage: str
    rows: Rows
    signals: Signals
    total: Floats
    paths: list[Path] | None = None
    """For links: the path to each row. A row appears once for each seed that reaches it."""
    ceilings: Floats | None = None
    """For links: the score that each cannot pass."""
    rivals: Ranking | None = None
    """The ranking that links join, or that the total is added to."""


def weighted(signals: Signals, weights: object, size: int) -> Floats:
    total = np.zeros(size, np.float32)
    for name, values in signals.items():
        total += np.float32(getattr(weights, name)) * values
    return total


def shown(score: float) -> float:
    """A score as users see it: 1 for the best, falling towards 0."""
    return round(float(np.exp(score / 8)), 4)
