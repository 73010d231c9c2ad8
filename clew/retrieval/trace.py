"""The time that each stage of a search took, and what led after it."""

from collections.abc import Iterable
from time import perf_counter

from clew.retrieval.ranking import Ranking

SHOWN = 10


class Trace:
    def __init__(self) -> None:
        self.stages: list[tuple[str, float, list[tuple[int, float]]]] = []
        self._last = perf_counter()

    def note(self, name: str, top: Iterable[tuple[int, float]] = ()) -> None:
        now = perf_counter()
        self.stages.append((name, (now - self._last) * 1000, list(top)))
        self._last = now

    def stage(self, name: str, ranking: Ranking) -> Ranking:
        self.note(name, ranking.top(SHOWN))
        return ranking
