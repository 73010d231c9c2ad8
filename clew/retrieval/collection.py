"""What the vector index asks of a Qdrant collection, embedded or on a server."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from clew.encoders.transformer import Floats

PAYLOAD_KEYS = ("namespace", "project", "kind")


@dataclass(frozen=True)
class Entry:
    """A row and its passages' vectors. Passage n is point `row * PER_ROW + n`."""

    row: int
    vectors: Floats
    payload: dict[str, str]
    """A value for each of PAYLOAD_KEYS; `project` is empty for none."""


@dataclass(frozen=True)
class Narrowing:
    """Limits a search to the points whose payload has one of the given values for each key."""

    values: dict[str, tuple[str, ...]]
    share: float
    """Roughly how much of the collection that leaves. An adapter may skip a filter that would not pay."""


class Collection(Protocol):
    """An adapter raises Unavailable when its server cannot be reached."""

    def open(self) -> int | None:
        """The change-log cursor that its contents are good for; or None, when it is empty and must be filled."""

    def replace(self, rows: Sequence[int], entries: Sequence[Entry], cursor: int | None) -> None:
        """Drop all points of `rows`, then add `entries`. `cursor` is None while a first filling goes on."""

    def nearest(self, vector: Floats, limit: int, narrowing: Narrowing) -> list[tuple[int, float]]:
        """Points and their dot products, best first, by exact search."""

    def clear(self) -> None: ...

    def close(self) -> None: ...
