"""The pairs in memory: which later notes speak of the same thing as a row, and what each is to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from clew.store.derived.pairs import PairRecord, Settlement

SHOWN = 2
STEPS_FOLLOWED = 8
BRANCHES = 4
"""Pairs followed from one note. One that is saved again every day has hundreds."""
_ORDER = {"replaces": 0, "may-replace": 1, "repeats": 1}


class Pairs:
    """One thread changes it while others read, so a row's entry is replaced and never changed.

    Entries are sorted, so that the order in which pairs arrived changes no result.
    """

    def __init__(self, pairs: Iterable[PairRecord] = (), settlements: Iterable[Settlement] = ()) -> None:
        self._by_earlier: dict[int, tuple[PairRecord, ...]] = {}
        self._by_later: dict[int, tuple[PairRecord, ...]] = {}
        self._successor: dict[int, int] = {}
        self._predecessors: dict[int, tuple[int, ...]] = {}
        self._both_true: dict[int, frozenset[int]] = {}
        self.replace_pairs((), pairs)
        self.replace_settlements((), settlements)

    def replace_pairs(self, later_rows: Iterable[int], pairs: Iterable[PairRecord]) -> None:
        for row in later_rows:
            for old in self._by_later.pop(row, ()):
                self._by_earlier[old.earlier] = tuple(it for it in self._by_earlier[old.earlier] if it.later != row)
        for pair in pairs:
            self._by_earlier[pair.earlier] = tuple(sorted((*self._by_earlier.get(pair.earlier, ()), pair)))
            self._by_later[pair.later] = tuple(sorted((*self._by_later.get(pair.later, ()), pair)))

    def replace_settlements(self, rows: Iterable[int], settlements: Iterable[Settlement]) -> None:
        for row in rows:
            self._both_true.pop(row, None)
            if (old := self._successor.pop(row, None)) is not None:
                self._predecessors[old] = tuple(each for each in self._predecessors[old] if each != row)
        for row, other, how in settlements:
            if how == "both":
                self._both_true[row] = self._both_true.get(row, frozenset()) | {other}
            else:
                self._successor[row] = other
                self._predecessors[other] = tuple(sorted((*self._predecessors.get(other, ()), row)))

    def settlements_of(self, row: int) -> set[Settlement]:
        found = {Settlement(row, other, "both") for other in self._both_true.get(row, ())}
        return found | {Settlement(row, self._successor[row], "superseded")} if row in self._successor else found

    def noticed_after(self, row: int) -> tuple[PairRecord, ...]:
        return self._by_earlier.get(row, ())

    def noticed_before(self, row: int) -> tuple[PairRecord, ...]:
        return self._by_later.get(row, ())

    def involves(self, row: int) -> bool:
        return row in self._by_earlier or row in self._by_later or row in self._predecessors

    def involved(self) -> set[int]:
        """Every row that may have a later note."""
        return {*list(self._by_earlier), *list(self._by_later), *list(self._predecessors)}

    def later(self, row: int, visible: Callable[[int], bool], times: NDArray[Any]) -> list[PairRecord]:
        """The undecided later notes among the visible ones, the likeliest to hold first. `times` is by row."""
        if not visible(row):
            return []
        found: dict[int, PairRecord] = {}
        for pair in self._reached(row, visible):
            after = visible(pair.later) and (times[pair.later], pair.later) > (times[row], row)
            if after and not self.agreed(row, pair.later):
                known = found.setdefault(pair.later, pair)
                if (known.verdict, pair.verdict) == ("may-replace", "replaces"):
                    found[pair.later] = pair

        def rank(pair: PairRecord) -> tuple[int, float, int]:
            newest = pair.verdict == "replaces"
            return _ORDER[pair.verdict], -(times[pair.later] if newest else pair.score), -times[pair.later]

        return sorted(found.values(), key=rank)[:SHOWN]

    def earlier(self, row: int, visible: Callable[[int], bool], times: NDArray[Any]) -> list[PairRecord]:
        """The undecided pairs in which this row is the later note."""
        near = {pair.earlier for pair in self.noticed_before(row)}
        near |= {self._current(each, visible) for each in near}
        near |= {pair.later for each in near for pair in self.noticed_after(each)[-BRANCHES:]}
        return [pair for each in near - {row} for pair in self.later(each, visible, times) if pair.later == row]

    def _reached(self, row: int, visible: Callable[[int], bool]) -> Iterator[PairRecord]:
        """Its own pairs first. A note is paired with its nearest earlier ones only, so sure chains supply the rest."""
        front = [*self.noticed_after(row)]
        for before in self._predecessors.get(row, ()):
            front += [
                pair._replace(earlier=row) for pair in self._followed(before) if not self.agreed(before, pair.later)
            ]
        seen = set[tuple[int, str]]()
        for _ in range(STEPS_FOLLOWED):
            following = []
            for pair in front:
                if pair.later == row or pair[1:3] in seen or self.agreed(row, pair.later):
                    continue
                seen.add(pair[1:3])
                yield pair
                if not visible(pair.later) and pair.later in self._successor:
                    following.append(pair._replace(later=self._current(pair.later, visible)))
                elif pair.verdict != "may-replace":
                    onward = (each for each in self._followed(pair.later) if not self.agreed(pair.later, each.later))
                    following += [_joined(pair, each) for each in onward if each.verdict != "may-replace"]
            front = following

    def _followed(self, row: int) -> Sequence[PairRecord]:
        return self.noticed_after(row)[-BRANCHES:]

    def _current(self, row: int, visible: Callable[[int], bool]) -> int:
        """What stands in the place of a superseded row."""
        passed = set()
        while not visible(row) and row not in passed and (successor := self._successor.get(row)):
            passed.add(row)
            row = successor
        return row

    def agreed(self, one: int, other: int) -> bool:
        """Someone decided that both are true."""
        return other in self._both_true.get(one, ())


def _joined(first: PairRecord, second: PairRecord) -> PairRecord:
    """What the end of a chain of two pairs is to its start."""
    verdict, reason = (first if second.verdict == "repeats" else second)[2:4]
    return PairRecord(first.earlier, second.later, verdict, reason, min(first.score, second.score))
