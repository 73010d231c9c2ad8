"""BM25 over FTS5's index.

FTS5's own `bm25()` gives one total a row, from statistics that span the store. Reading each term's occurrences and
scoring them in numpy is faster, keeps the statistics within the searched namespaces, and tells expansion which
terms a row covers.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clew.encoders.transformer import Floats
from clew.retrieval.catalog import Rows, Scope
from clew.retrieval.query import Term
from clew.retrieval.weights import Weights
from clew.store.record import Connection
from clew.store.terms import RAW

SHORTEST_PREFIX = 4
_LAST = "\U0010ffff"
_READ = "SELECT group_concat(doc), group_concat(col, '') FROM occurrences WHERE "


@dataclass(frozen=True)
class Matches:
    """One term's visible rows, ascending, and what it adds to each."""

    term: Term
    idf: float
    rows: Rows
    scores: Floats


class KeywordScores:
    def __init__(self, matches: list[Matches], size: int) -> None:
        self.matches = matches
        self.total = np.zeros(size, np.float32)
        for found in matches:
            self.total[found.rows] += found.scores
        self.best = float(self.total.max())
        self.idfs = np.array([found.idf for found in matches], np.float32)
        self.attainable = float(self.idfs.sum()) or 1.0
        """What a row of average length would score if it held each term once."""

    def by_term(self, rows: Rows) -> Floats:
        """A line for each term, and a column for each row."""
        table = np.zeros((len(self.matches), len(rows)), np.float32)
        for line, found in zip(table, self.matches, strict=True):
            if len(found.rows):
                places = found.rows.searchsorted(rows)
                np.multiply(
                    found.scores.take(places, mode="clip"), found.rows.take(places, mode="clip") == rows, out=line
                )
        return table

    def coverage(self, table: Floats) -> Floats:
        """The share of the query, by rarity, that each column of a `by_term` table holds."""
        shares: Floats = self.idfs @ np.minimum(table / (self.idfs[:, None] * 0.6), 1) / self.attainable
        return shares

    def top(self, count: int) -> Rows:
        rows = np.flatnonzero(self.total)
        if len(rows) > count:
            scores = self.total[rows]
            rows = rows[scores >= np.partition(scores, -count)[-count]][::-1]
        return rows[np.argsort(-self.total[rows], kind="stable")[:count]]


def keyword_scores(db: Connection, terms: list[Term], scope: Scope, weights: Weights, exact: bool) -> KeywordScores:
    """Unless `exact`, the words of a phrase also count for a little when they stand apart."""
    required = {term.required: _matching(db, term.required) for term in terms if term.required}
    matches = []
    for term in terms:
        rows, frequency, spread = _frequencies(db, term, scope, weights)
        if term.whole and not len(rows):
            continue
        idf = term.weight * math.log(1 + (scope.population_size - spread + 0.5) / (spread + 0.5))
        length = scope.columns["length"][rows] * np.float32(weights.length_penalty / scope.mean_length)
        saturation = weights.saturation * (1 - weights.length_penalty + length)
        scores = (idf * (weights.saturation + 1) * frequency / (frequency + saturation)).astype(np.float32)
        keep = scope.mask[rows]
        if term.required:
            met = np.isin(rows, required[term.required])
            if exact or term.strict:
                keep &= met
            else:
                scores[~met] *= weights.broken_phrase
        matches.append(Matches(term, idf, rows[keep], scores[keep]))
    return KeywordScores(matches, len(scope.mask))


def _matching(db: Connection, expression: str) -> Rows:
    (rows,) = db.execute("SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ?", (expression,)).fetchone()
    return np.fromstring(rows or "", np.int64, sep=",")


def _frequencies(db: Connection, term: Term, scope: Scope, weights: Weights) -> tuple[Rows, Floats, float]:
    """The rows that hold the term, its column-weighted count in each, and how many rows it is spread over."""
    reads: list[tuple[str, tuple[str, ...], float]] = [("term = ?", (term.stem,), 1.0)]
    if term.prefix == "asked":
        reads = [("term >= ? AND term < ?", (start, start + _LAST), 1.0) for start in (term.word, RAW + term.word)]
    elif term.prefix == "allowed" and len(term.word) >= SHORTEST_PREFIX and not term.word[-1].isdigit():
        reads.append(("term >= ? AND term < ?", (term.word + "a", term.word + _LAST), weights.longer_word))
    all_rows, all_counts = [], []
    for condition, values, share in reads:
        listed, columns = db.execute(_READ + condition, values).fetchone()
        if listed:
            all_rows.append(np.fromstring(listed, np.int64, sep=","))
            all_counts.append(_column_weights(weights.columns, share)[np.frombuffer(columns.encode(), np.uint8)])
    if not all_rows:
        return np.empty(0, np.int64), np.empty(0, np.float32), 0
    rows, counts = np.concatenate(all_rows), np.concatenate(all_counts)
    order = rows.argsort(kind="stable")
    rows = rows[order]
    starts = np.flatnonzero(np.concatenate(([True], rows[1:] != rows[:-1])))
    rows, frequency = rows[starts], np.add.reduceat(counts[order], starts)
    counted = scope.population.take(rows, mode="clip")
    rows, frequency = rows[counted], frequency[counted]
    return rows, frequency, float(np.minimum(frequency, 1).sum())


@lru_cache(maxsize=16)
def _column_weights(columns: tuple[tuple[str, float], ...], share: float) -> Floats:
    table = np.zeros(128, np.float32)
    for name, weight in columns:
        table[ord(name)] = weight * share
    return table
