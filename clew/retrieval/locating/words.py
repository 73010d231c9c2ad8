"""A task's words, and BM25 over any grouping of rows: chunks, whole files, paths or commits.

A pasted issue has no query syntax, and far more words than a search takes. Rarity is counted within each grouping,
since a word that is in every commit's message may be in only one file.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clew.encoders.transformer import Floats
from clew.index.catalog import Mask, Postings, Rows
from clew.retrieval.keyword import LENGTH_PENALTY, SATURATION
from clew.store.tables import Tables
from clew.text import terms
from clew.text.words import STOP_WORDS, fold

MOST_TERMS = 200
HEADLINE_CHARACTERS = 300
_stem = lru_cache(maxsize=30_000)(terms.stem)


def headline(task: str) -> str:
    return task.strip().partition("\n")[0][:HEADLINE_CHARACTERS]


def stems(text: str) -> list[str]:
    return [stem for stem, _ in _forms(text)]


def shares(scores: ArrayLike) -> Floats:
    """Of the best."""
    own = np.array(scores, np.float32)
    own /= own.max(initial=1e-9)
    return own


class Scores(NamedTuple):
    task: Floats
    """Each group's BM25, as a share of the best."""
    headline: Floats
    """The same for the task's first line alone."""
    rarity: Floats
    """Of each term."""


class Words:
    def __init__(self, db: Tables, postings: Postings, task: str, rows: Mask) -> None:
        """Only `rows` take part. As in a scope, their mask ends in an empty place."""
        forms = list(_forms(task))
        counts, leading = Counter(stem for stem, _ in forms), set(stems(headline(task)))
        # A long text says what it wants at its start or its end, and repeats what matters.
        order = {stem: min(place, 2 * (len(counts) - place)) / counts[stem] for place, stem in enumerate(counts)}
        self._stems = sorted(counts, key=order.__getitem__)[:MOST_TERMS]
        compounds = ((terms.analyse(it).wholes, it) for it in terms.WORD.findall(task))
        folded = fold(task)
        spelt = {stem: word for stem, word in dict(reversed(forms)).items() if stem in self._stems and word in folded}
        self.written = spelt | {_stem(wholes[0]): it for wholes, it in compounds if wholes}
        """How the task spells a stem. Some stand for a piece of a compound, which it never spells so."""
        self._in_task = np.array([1 + math.log(counts[it]) for it in self._stems])
        self._in_headline = np.array([it in leading for it in self._stems])
        found = postings.of(db, [(it, it) for it in self._stems])
        held = np.concatenate([np.empty(0, np.int64), *(it.rows for it in found)])
        kept = rows.take(held, mode="clip")
        self._size, self._rows = len(rows), held[kept]
        self._columns = np.concatenate([np.empty(0, np.uint8), *(it.columns for it in found)])[kept]
        self._terms = np.repeat(np.arange(len(found)), [len(it.rows) for it in found])[kept]

    def scores(self, rows: Rows, lengths: Floats, columns: Mapping[str, float], groups: Rows | None = None) -> Scores:
        """`groups` has the group of each of these rows, and `lengths` their sizes. Default: each row is one."""
        size, by_letter = len(lengths), np.array([columns.get(chr(it), 0) for it in range(128)], np.float32)
        by_row = np.full(self._size, -1)
        by_row[rows] = np.arange(size) if groups is None else groups
        group, counts = by_row[self._rows], by_letter[self._columns]
        kept = (group >= 0) & (counts > 0)
        keys = self._terms[kept] * size + group[kept]
        order = keys.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        frequency = np.add.reduceat(counts[kept][order], starts)
        term, group = np.divmod(keys[order][starts], max(size, 1))
        rarity = np.log((size + 1) / (np.bincount(term, minlength=len(self._stems)) + 0.5)).astype(np.float32)
        length = lengths[group] * size / max(lengths.sum(), 1)
        each = rarity[term] * frequency / (frequency + SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * length))
        task, leading = (np.bincount(group, each * it[term], size) for it in (self._in_task, self._in_headline))
        return Scores(shares(task), shares(leading), rarity)

    def worth(self, rarity: Floats, least: float = 0.0) -> dict[str, float]:
        """How telling each stem is, of those that are rarer than `least`."""
        worth = rarity * (self._in_task + self._in_headline)
        return {stem: float(worth[place]) for place, stem in enumerate(self._stems) if rarity[place] > least}


def _forms(text: str) -> Iterator[tuple[str, str]]:
    """Each stem with its word. A compound counts whole and in its parts."""
    forms = (form for word in terms.words(text) for form in (*word.parts, *word.wholes))
    return ((_stem(it), it) for it in forms if len(it) > 1 and it not in STOP_WORDS and not it.isdigit())
