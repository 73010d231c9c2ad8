"""BM25 over FTS5's index.

FTS5's own `bm25()` gives one total a row, from statistics that span the store. Reading each term's occurrences and
scoring them in numpy is faster, keeps the statistics within the searched namespaces, and tells the walk which
terms a row covers.
"""

import numpy as np

from clew.encoders.transformer import Floats
from clew.index.catalog import Postings, Rows, Scope
from clew.retrieval.plan import Indexes, Plan
from clew.router.syntax import Term
from clew.store.tables import Tables
from clew.text.terms import RAW

SATURATION, LENGTH_PENALTY = 1.2, 0.75
"""BM25's k1 and b."""
COLUMNS = {"t": 2.0, "b": 1.0, "d": 0.6, "g": 1.0, "k": 0.2, "a": 1.0}
"""What a word counts for in the title, body, details, tags and files, kind and source, or author."""
SHORTEST_PREFIX, LONGER_WORD = 4, 0.2
"""`authentication` counts a little for `auth`."""
BROKEN_PHRASE = 0.7
"""What a phrase's word counts for when it stands apart from the others."""
COVERED_AT = 0.6
"""A term counts as wholly there once it scores this share of its rarity."""
_BY_COLUMN = np.array([COLUMNS.get(chr(letter), 0) for letter in range(128)], np.float32)
_LAST = "\U0010ffff"
# A key is a term's number and a row in one integer, so that all terms are worked on at once.
_ROW_BITS = 40
_ROW = (1 << _ROW_BITS) - 1


class KeywordScores:
    def __init__(self, asked: list[Term], keys: Rows, scores: Floats, idfs: Floats, size: int) -> None:
        """`keys` ascend, and a term whose idf is 0 takes no part."""
        terms = np.flatnonzero(idfs)
        self._starts = terms[:, None] << _ROW_BITS
        self._keys, self._scores = keys, scores
        self.terms = [asked[place] for place in terms.tolist()]
        """One for each line of a `by_term` table."""
        self.idfs = idfs[terms]
        self.total = np.zeros(size, np.float32)
        np.add.at(self.total, keys & _ROW, scores)
        self.attainable = float(self.idfs.sum()) or 1.0
        """What a row of average length would score if it held each term once."""

    def known_terms(self) -> int:
        """How many of the terms any visible row holds."""
        return int(np.count_nonzero(np.diff(self._keys.searchsorted(self._starts + np.array([0, _ROW])))))

    def by_term(self, rows: Rows) -> Floats:
        """A line for each term, and a column for each row."""
        wanted = self._starts + rows
        if not len(self._keys):
            return np.zeros(wanted.shape, np.float32)
        places = self._keys.searchsorted(wanted)
        table: Floats = self._scores.take(places, mode="clip") * (self._keys.take(places, mode="clip") == wanted)
        return table

    def coverage(self, table: Floats) -> Floats:
        """The share of the query, by rarity, that each column of a `by_term` table holds."""
        shares: Floats = np.minimum(table / COVERED_AT, self.idfs[:, None]).sum(axis=0) / self.attainable
        return shares

    def beyond(self, table: Floats, other: Floats) -> Floats:
        """The share of the attainable score that each column of a `by_term` table has and `other`'s lacks."""
        shares: Floats = np.maximum(table - other, 0).sum(axis=0) / self.attainable
        return shares

    def top(self, count: int, among: Rows | None = None) -> Rows:
        rows = np.flatnonzero(self.total > 0) if among is None else among[self.total[among] > 0]
        if len(rows) > count:
            scores = self.total[rows]
            rows = rows[scores >= np.partition(scores, -count)[-count]][::-1]
        return rows[np.argsort(-self.total[rows], kind="stable")[:count]]


def keyword_matches(plan: Plan, indexes: Indexes) -> KeywordScores:
    with indexes.database.reading() as db:
        return keyword_scores(db, indexes.catalog.postings, plan.question.terms, plan)


def keyword_scores(db: Tables, postings: Postings, terms: list[Term], plan: Plan) -> KeywordScores:
    """Except in keyword mode, the words of a phrase also count for a little when they stand apart."""
    scope, exact = plan.scope, plan.mode == "keyword"
    keys, frequency = _frequencies(db, postings, terms, scope)
    numbers, rows = keys >> _ROW_BITS, keys & _ROW
    spread = np.bincount(numbers, np.minimum(frequency, 1), len(terms))
    # The joined form of a compound is a guess, so its absence costs no coverage.
    shares = [term.weight * (found > 0 or not term.whole) for term, found in zip(terms, spread.tolist(), strict=True)]
    idfs = (np.log((scope.population_size + 1) / (spread + 0.5)) * shares).astype(np.float32)
    length = scope.columns["length"][rows].astype(np.float32) * (LENGTH_PENALTY / scope.mean_length)
    saturation = SATURATION * (1 - LENGTH_PENALTY + length)
    scores = idfs[numbers] * (SATURATION + 1) * frequency / (frequency + saturation)
    keep = scope.mask[rows]
    for expression in {term.required for term in terms if term.required}:
        bound = [number for number, term in enumerate(terms) if term.required == expression]
        unmet = np.isin(numbers, bound) & ~np.isin(rows, db.keywords.matching(expression))
        if exact or terms[bound[0]].strict:
            keep &= ~unmet
        else:
            scores[unmet] *= BROKEN_PHRASE
    return KeywordScores(terms, keys[keep], scores[keep], idfs, len(scope.mask))


def _frequencies(db: Tables, postings: Postings, terms: list[Term], scope: Scope) -> tuple[Rows, Floats]:
    """The keys of the searched namespaces' rows that hold a term, and its column-weighted count in each."""
    spans = [(number, *span) for number, term in enumerate(terms) for span in _spans(term)]
    found = list(zip(spans, postings.of(db, [(first, last) for _, first, last, _ in spans]), strict=True))
    if not any(len(posting.rows) for _, posting in found):
        return np.empty(0, np.int64), np.empty(0, np.float32)
    keys = np.concatenate([posting.rows + (number << _ROW_BITS) for (number, *_), posting in found])
    counts = np.concatenate([(_BY_COLUMN * np.float32(share)).take(posting.columns) for (*_, share), posting in found])
    order = keys.argsort(kind="stable")
    keys = keys[order]
    starts = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1])))
    keys, frequency = keys[starts], np.add.reduceat(counts[order], starts)
    counted = scope.population.take(keys & _ROW, mode="clip")
    return keys[counted], frequency[counted]


def _spans(term: Term) -> list[tuple[str, str, float]]:
    """The first and last indexed words that count for a term, and for how much."""
    if term.prefix == "asked":
        return [(start, start + _LAST, 1.0) for start in (term.word, RAW + term.word)]
    longer = term.prefix == "allowed" and len(term.word) >= SHORTEST_PREFIX and not term.word[-1].isdigit()
    return [(term.stem, term.stem, 1.0), *[(term.word + "a", term.word + _LAST, LONGER_WORD)] * longer]
