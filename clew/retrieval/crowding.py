"""Keeps near-copies, and the chunks of one document, from filling a page. They move down and are never dropped."""

from bisect import insort
from collections import Counter

import numpy as np

from clew.retrieval.plan import Plan
from clew.retrieval.ranking import Ranking
from clew.retrieval.reader import Reader

SHARED_WORDS = 0.8
COMPARED_CHARACTERS = 1500


def spread(ranking: Ranking, plan: Plan, reader: Reader) -> Ranking:
    """A row pays for each near-copy above it. Rows are read only until the page can no longer change."""
    weights, limit = plan.weights, plan.limit
    rows, originals, documents = ranking.rows.tolist(), Originals(), Counter[object]()
    counts = np.zeros((2, len(rows)), np.float32)
    page: list[float] = []
    for place, score in enumerate(ranking.scores.tolist()):
        if len(page) >= limit and score <= page[-limit]:
            break
        if place % limit == 0:
            memories = reader.memories(rows[place : place + limit])
        if (memory := memories.get(rows[place])) is None:
            continue
        copies, siblings = originals.count(f"{memory.title or ''} {memory.text}"), 0
        if memory.code and memory.headings:
            # The functions of a file answer different questions, and the pieces of one function the same.
            copies += documents[memory.document, *memory.headings]
            documents[memory.document, *memory.headings] += 1
        elif memory.type == "chunk":
            # The best answers are often in one document, so it loses only the last place of a page that it would fill.
            siblings = documents[memory.document] >= max(limit - 1, weights.chunks_in_a_row)
            documents[memory.document] += 1
        counts[:, place] = copies, siblings
        insort(page, score + weights.near_copy * copies + weights.same_document * siblings)
    if not counts.any():
        return ranking
    return ranking.adjusted("spread", {"near_copy": counts[0], "same_document": counts[1]}, weights)


def crowded(ranking: Ranking) -> dict[int, str]:
    """The rows that were moved down, and why."""
    return {
        int(row): f"{'a near-copy' if copies else 'in the same document as one'} ranked higher"
        for scored in ranking.scored
        if scored.stage == "spread"
        for row, copies, siblings in zip(scored.rows, *scored.signals.values(), strict=True)
        if copies or siblings
    }


class Originals:
    """Compares words and not vectors, so that it works in every mode."""

    def __init__(self) -> None:
        self._copies: Counter[frozenset[str]] = Counter()

    def count(self, text: str) -> int:
        """How many near-copies of this text came before it."""
        words = frozenset(text[:COMPARED_CHARACTERS].lower().split())
        least, most = len(words) * SHARED_WORDS, len(words) / SHARED_WORDS
        for other in self._copies:
            if (
                least <= len(other) <= most
                and (both := len(words & other)) >= least
                and both >= SHARED_WORDS * len(words | other)
            ):
                words = other
                break
        self._copies[words] += 1
        return self._copies[words] - 1
