"""Rows in order of score, and the signals that a score is the weighted sum of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from clew.encoders.linear import MODELS, Linear
from clew.encoders.transformer import Floats
from clew.graph.links import Named
from clew.index.catalog import Rows
from clew.store.derived.links import EntityRecord

RESULT = MODELS["result"]
JUST_BELOW = 0.01
LEADERS_SHOWN = 10
Signals = dict[str, Floats]
"""A value for each row, by the name of the weight that multiplies it."""
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Path:
    seed: int
    link: Literal["entity", "thread", "document"]
    entity: str | None = None
    relation: str | None = None
    """The declared relation that led to the entity."""
    words: bool = False
    """`entity` is only words that the two memories share."""
    before: "Path | None" = None
    """In a chain, how the seed was reached."""

    def steps(self) -> list["Path"]:
        """From the chain's first memory on."""
        return [*self.before.steps(), self] if self.before else [self]


@dataclass(frozen=True)
class Fact:
    """A relation that the query asks about."""

    source: EntityRecord
    verb: str
    target: EntityRecord
    outward: bool
    """It was reached from its source."""
    rows: tuple[int, ...]
    """What states it: corrections, which are negative, and then memories, the latest first."""
    answers: bool = False
    """Its far end is what the query asks for, and no mere step on the way."""
    seed: int = 0
    """The hit that it was reached from, if any."""

    @property
    def near(self) -> EntityRecord:
        return self.source if self.outward else self.target

    @property
    def far(self) -> EntityRecord:
        return self.target if self.outward else self.source

    @property
    def declared(self) -> bool:
        return self.rows[0] < 0

    @property
    def memories(self) -> list[int]:
        return [row for row in self.rows if row > 0]

    def __str__(self) -> str:
        return f"{self.source.name} {self.verb} {self.target.name}"


class Constraint(NamedTuple):
    """`above` must stand above `below`. If it does not, it rises to just there."""

    above: int
    below: int
    reason: str
    """The name under which `why` shows how far it rose."""
    said: str = ""
    """The reason in words, where there is more to say."""
    path: Path | None = None
    follows: bool = False
    """It is `below` that rises, so that the two are read together."""
    same_answer: bool = True
    """The two answer one question, in whatever words, so the one that rises is as relevant as the other."""

    @property
    def rising(self) -> int:
        return self.below if self.follows else self.above

    @property
    def joined(self) -> int:
        return self.above if self.follows else self.below


class Scored(NamedTuple):
    """What one stage made of some rows. `why` prints this, and the weights are fitted on it."""

    stage: str
    rows: Rows
    signals: Signals
    model: Linear
    total: Floats
    paths: list[Path] | None = None
    """For links: the path to each row. A row appears once for each seed that reaches it."""
    ceilings: Floats | None = None
    """For links: the score that each cannot pass."""
    rivals: "Ranking | None" = None
    """For links: the ranking that they join."""

    @classmethod
    def of(cls, stage: str, rows: Rows, signals: Signals, model: Linear = RESULT) -> "Scored":
        return cls(stage, rows, signals, model, np.zeros(len(rows), np.float32) + model.score(signals))


@dataclass(frozen=True)
class Ranking:
    """Best first. Scores are log-odds against the best, which has 0. It also carries how it came about."""

    rows: Rows = field(default_factory=lambda: np.empty(0, np.int64))
    scores: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    paths: Mapping[int, Path] = field(default_factory=dict)
    """How the rows that are no direct hits were reached."""
    scored: tuple[Scored, ...] = ()
    logits: Mapping[int, float] = field(default_factory=dict)
    """Of the rows that the cross-encoder read."""
    seeds: tuple[int, ...] = ()
    """The rows whose links were followed."""
    facts: tuple[Fact, ...] = ()
    moved: Mapping[int, Constraint] = field(default_factory=dict)
    """The rows that a constraint has raised."""
    vouched: Mapping[int, float] = field(default_factory=dict)
    """The least relevance of the rows that are here for their time, or for a rephrasing."""
    notices: tuple[str, ...] = ()

    def ordered(self, rows: Rows, scores: Floats) -> "Ranking":
        """With these rows in place of its own. A row given twice keeps its better score; in a tie the later leads."""
        order = np.lexsort((-rows, -scores.round(4)))
        order = order[np.sort(np.unique(rows[order], return_index=True)[1])]
        return replace(self, rows=rows[order], scores=scores[order] - (scores[order[0]] if len(order) else 0))

    def joined(self, rows: Rows, scores: Floats, paths: Sequence[Path] = ()) -> "Ranking":
        """With these rows too. A row takes the path that gave it its best score."""
        known, via = dict(self.top()), dict(self.paths)
        for row, score, path in zip(rows.tolist(), scores.tolist(), paths, strict=False):
            if score > known.get(row, -np.inf):
                known[row], via[row] = score, path
        together = np.concatenate([self.rows, rows]), np.concatenate([self.scores, scores])
        return replace(self, paths=via).ordered(*together)

    def adjusted(self, stage: str, signals: Signals) -> "Ranking":
        """With the weighted signals added to its scores. Each signal has a value for each of its rows."""
        scored = Scored.of(stage, self.rows, signals)
        return self.after(scored).ordered(self.rows, self.scores + scored.total)

    def after(self, scored: Scored) -> "Ranking":
        return replace(self, scored=(*self.scored, scored))

    def noting(self, *notices: str) -> "Ranking":
        return replace(self, notices=(*self.notices, *notices)) if notices else self

    def lowest_about(self, subject: Named | None) -> float:
        """When the query is a name, all that mentions it comes before anything that is linked to that."""
        return float(self.scores.min(where=np.isin(self.rows, subject.rows), initial=0)) if subject else 0.0

    def top(self, count: int | None = None) -> list[tuple[int, float]]:
        return list(zip(self.rows[:count].tolist(), self.scores[:count].tolist(), strict=True))


class Lap(NamedTuple):
    name: str
    took_ms: float
    leaders: list[tuple[int, float]]


class Stopwatch:
    """The time that each stage took, and what led after it. No stage reads it."""

    def __init__(self) -> None:
        self.laps: list[Lap] = []
        self._last = perf_counter()

    def lap(self, name: str, result: Result) -> Result:
        now, leaders = perf_counter(), result.top(LEADERS_SHOWN) if isinstance(result, Ranking) else []
        self.laps.append(Lap(name, (now - self._last) * 1000, leaders))
        self._last = now
        return result


def floats(signals: Mapping[str, ArrayLike]) -> Signals:
    return {name: np.asarray(values, np.float32) for name, values in signals.items()}


def values_at(rows: Rows, values: Mapping[int, float]) -> Floats:
    """0 for a row that has none."""
    return np.array([values.get(row, 0.0) for row in rows.tolist()], np.float32)


def shown(score: float) -> float:
    """A score as users see it: 1 for the best, falling towards 0."""
    return round(float(np.exp(score / 8)), 4)
