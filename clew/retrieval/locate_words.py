"""A task's words, and BM25 over any grouping of rows: chunks, whole files, paths or commits.

A pasted issue has no query syntax, and far more words than a search takes. Rarity is counted within each grouping,
since a word that is in every commit's message may be in only one file.
"""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np

from clew.encoders.transformer import Floats
from clew.index.catalog import Mask, Postings, Rows
from clew.retrieval.keyword import LENGTH_PENALTY, SATURATION
from clew.store.tables import Tables
from clew.text import terms
from clew.text.words import STOP_WORDS

MOST_TERMS = 200
HEADLINE_CHARACTERS = 300


def headline(task: str) -> str:
    return task.strip().partition("\n")[0][:HEADLINE_CHARACTERS]


def stems(text: str) -> list[str]:
    """A compound counts whole and in its parts."""
    forms = (form for word in terms.words(text) for form in (*word.parts, *word.wholes))
    return [terms.stem(it) for it in forms if len(it) > 1 and it not in STOP_WORDS and not it.isdigit()]


class Words:
    def __init__(self, db: Tables, postings: Postings, task: str, rows: Mask) -> None:
        """Only `rows` take part, and their mask ends in an empty place."""
        counts, leading = Counter(stems(task)), set(stems(headline(task)))
        # A long text says what it wants at its start or its end, and repeats what matters.
        order = {stem: min(place, 2 * (len(counts) - place)) / counts[stem] for place, stem in enumerate(counts)}
        self.stems = sorted(counts, key=order.__getitem__)[:MOST_TERMS]
        self.weights = np.array([[1 + math.log(counts[it]), it in leading] for it in self.stems], "f4").reshape(-1, 2)
        """What each counts for in the whole task, and in its headline."""
        found = postings.of(db, [(it, it) for it in self.stems])
        held = np.concatenate([np.empty(0, np.int64), *(it.rows for it in found)])
        kept = rows.take(held, mode="clip")
        self._rows = held[kept]
        self._columns = np.concatenate([np.empty(0, np.uint8), *(it.columns for it in found)])[kept]
        self._terms = np.repeat(np.arange(len(found)), [len(it.rows) for it in found])[kept]

    def scores(
        self,
        groups: Rows,
        lengths: Floats,
        columns: Mapping[str, float],
        k1: float = SATURATION,
        b: float = LENGTH_PENALTY,
    ) -> tuple[Floats, Floats, Floats]:
        """Each group's score for the whole task and for its headline, and each term's rarity.

        `groups` has each row's, or -1. `columns` says what an occurrence counts for in each of the index's.
        """
        size, by_letter = len(lengths), np.array([columns.get(chr(it), 0) for it in range(128)], np.float32)
        group, counts = groups[self._rows], by_letter[self._columns]
        kept = (group >= 0) & (counts > 0)
        keys = self._terms[kept] * size + group[kept]
        order = keys.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        frequency = np.add.reduceat(counts[kept][order], starts)
        term, group = np.divmod(keys[order][starts], max(size, 1))
        rarity = np.log((size + 1) / (np.bincount(term, minlength=len(self.stems)) + 0.5)).astype(np.float32)
        length = lengths[group] * size / max(lengths.sum(), 1)
        each = rarity[term] * frequency / (frequency + k1 * (1 - b + b * length))
        whole, leading = (np.bincount(group, each * it[term], size).astype(np.float32) for it in self.weights.T)
        return whole, leading, rarity
