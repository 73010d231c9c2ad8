"""What a store is made of, and how likely each of its materials is to hold the answer.

Among thousands of chunks and commits, some resemble any question by chance, and they would outvote the one note that
answers it. So each material has candidates of its own, and a row's score includes the odds of its material.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from clew.encoders.transformer import Floats
from clew.index.catalog import Mask, Rows, Scope
from clew.model.kinds import TRACKERS
from clew.retrieval.ranking import Signals
from clew.router.reading import LIKELY, Material
from clew.store.derived.facets import code

MATERIALS = ("notes", "messages", "commits", "documents", "releases", "code", "tests")
"""Messages are tickets, their comments and the turns of conversations."""
WRITING = ("notes", "documents")
FEW = 30
"""Added to a material's size. Five notes are not ten times as likely each to be the answer as fifty are."""
Wants = Mapping[Material, float]
_known: WeakKeyDictionary[Scope, "Materials | None"] = WeakKeyDictionary()


@dataclass(frozen=True)
class Materials:
    """Those of a scope that has several."""

    scopes: Mapping[str, Scope]
    numbers: NDArray[np.uint8]
    """Each row's place in MATERIALS."""

    def of(self, rows: Rows) -> NDArray[np.uint8]:
        return self.numbers.take(rows, mode="clip")

    def prior(self, rows: Rows, wants: Wants) -> Signals:
        """What can be said of these rows before they are read.

        Only notes and tests have a constant. One for any other material fits the habits of single repositories.
        """
        numbers = self.of(rows)
        sizes = np.array([self.scopes[it].size if it in self.scopes else 0 for it in MATERIALS], np.float32)
        return {f"of_{it}": (numbers == MATERIALS.index(it)).astype(np.float32) for it in ("notes", "tests")} | {
            "scarce": np.log((sizes.sum() + FEW) / (sizes + FEW))[numbers],
            "wanted": self.wanted(rows, wants),
        }

    def wanted(self, rows: Rows, wants: Wants) -> Floats:
        chances = _chances(wants)
        return np.array([chances[it] for it in MATERIALS], np.float32)[self.of(rows)]

    def asked(self, wants: Wants) -> dict[str, float]:
        """Without writing, which nearly every question may want."""
        return {name: chance for name, chance in wants.items() if name in self.scopes and name not in WRITING}

    def places(self, rows: Rows, scores: Floats) -> Floats:
        """Each row's place among those of its material, from 1."""
        numbers, places = self.of(rows), np.empty(len(rows), np.float32)
        order = np.lexsort((-rows, -scores.round(4), numbers))
        places[order] = np.arange(len(rows)) - numbers[order].searchsorted(numbers[order]) + 1
        return places

    def rivalry(self, rows: Rows, wants: Wants) -> Floats:
        """How much the question wants of another material than each row's."""
        asked = self.asked(wants)
        rivals = [max((chance for name, chance in asked.items() if name != it), default=0.0) for it in MATERIALS]
        return np.array(rivals, np.float32)[self.of(rows)]

    def likely(self, wants: Wants) -> list[str]:
        """Notes are always among them, since a note may answer any sort of question."""
        chances = _chances(wants)
        return [it for it in self.scopes if it == "notes" or chances[it] >= LIKELY]


def materials_of(scope: Scope) -> Materials | None:
    if scope not in _known:
        _known[scope] = _sorted(scope)
    return _known[scope]


def _sorted(scope: Scope) -> Materials | None:
    columns, numbers = scope.columns, np.zeros(len(scope.mask), np.uint8)
    messages = columns["sequence"] != 0
    for tracker in TRACKERS:  # a ticket without comments has no thread
        messages |= columns["source"] == code(tracker)
    # Each is more particular than those before it.
    flags: list[Mask] = [messages, *(columns[it] for it in ("commit", "chunk", "release", "code", "test"))]
    for number, flag in enumerate(flags, 1):
        np.maximum(numbers, flag * np.uint8(number), out=numbers)
    masks = {name: mask for at, name in enumerate(MATERIALS) if (mask := scope.mask & (numbers == at)).any()}
    return Materials({it: replace(scope, mask=masks[it]) for it in masks}, numbers) if len(masks) > 1 else None


def _chances(wants: Wants) -> dict[str, float]:
    return {str(name): chance for name, chance in wants.items()} | {"messages": wants["notes"]}
