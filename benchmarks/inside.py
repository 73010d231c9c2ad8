"""Runs searches below the public API, where weights can be swapped and each stage's signals read."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from stores import CACHE, NOW, open_store, sample, scored

from clew.encoders.reranker import SKIMMED, Reranker
from clew.engine.planning import planned
from clew.model.access import owner
from clew.model.evaluation import Question
from clew.model.memories import StoredMemory
from clew.model.search import SearchRequest
from clew.retrieval import pipeline
from clew.retrieval.fusion import Matches
from clew.retrieval.metrics import finders
from clew.retrieval.ranking import Ranking, Stopwatch
from clew.retrieval.reader import Reader
from clew.retrieval.weights import Weights


@dataclass
class Observed:
    ranking: Ranking
    matches: Matches
    gold: list[Callable[[int], bool]]
    """For each thing to be found, whether a row counts as finding it."""

    def gold_among(self, rows: np.ndarray) -> np.ndarray:
        """A line for each thing to be found."""
        found = [[is_it(row) for row in rows.tolist()] for is_it in self.gold]
        return np.array(found, bool).reshape(len(self.gold), len(rows))

    def recall(self, depth: int = 5) -> float:
        return float(self.gold_among(self.ranking.rows[:depth]).any(axis=1).mean())


class Store:
    def __init__(self, data: Path) -> None:
        self.data, self.memory = data, open_store(data)
        self.workspace = self.memory.client.transport.engine.workspace
        with self.workspace.database.reading() as db:
            self.stored = {row: StoredMemory(**it) for row, it in db.memories.fields(db.memories.rows()).items()}
        self._reader = Reader(self.workspace.database)
        self._matches: dict[tuple, Matches] = {}

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception) -> None:
        self.memory.close()

    def half(self, odd: bool, most: int | None = None) -> list[dict]:
        """With `most`, an evenly spaced sample of it."""
        return sample([question for number, question in scored(self.data) if number % 2 == odd], most)

    def observe(self, question: dict, weights: Weights, **search) -> Observed:
        """The three legs run once for a question, since no fitted weight changes what they find."""
        namespaces = [question.get("namespace", "default")]
        request = SearchRequest(query=question["text"], namespaces=namespaces, now=NOW, timezone="UTC", **search)
        plan = replace(planned(self.workspace, owner(), request), weights=weights)
        indexes, key = self.workspace.indexes, (request.query, *namespaces, plan.mode)
        if key not in self._matches:
            self._matches[key] = pipeline.match(plan, indexes, Stopwatch())
        matches = replace(self._matches[key], plan=plan)
        with patch.object(pipeline, "match", lambda *_: matches):
            ranking, _ = pipeline.search(plan, indexes, self._reader, Stopwatch())
        labelled = question.get("gold") or question.get("passages")
        tests = finders(Question(**question)).values() if labelled else ()
        return Observed(ranking, matches, [lambda row, test=test: test(self.stored[row]) for test in tests])


@contextmanager
def remember_logits() -> Iterator[None]:
    """Keeps the cross-encoder's answers on disk, by query and text, since it takes most of a search's time."""
    compute = Reranker.logits
    CACHE.mkdir(parents=True, exist_ok=True)

    def logits(reranker, query, passages, skim=False):
        way = SKIMMED if skim else ""
        keys = {text: hashlib.md5(f"{way}{query}\0{text}".encode()).digest()[:8] for text in passages}
        places = ", ".join("?" * len(keys))
        known = dict(kept.execute(f"SELECT * FROM logits WHERE key IN ({places})", [*keys.values()]))
        if missing := [text for text, key in keys.items() if key not in known]:
            new = dict(zip(map(keys.get, missing), compute(reranker, query, missing, skim).tolist(), strict=True))
            with kept:
                kept.executemany("INSERT OR IGNORE INTO logits VALUES (?, ?)", new.items())
            known |= new
        return np.array([known[keys[text]] for text in passages], np.float32)

    with closing(sqlite3.connect(CACHE / "logits.db", 60, check_same_thread=False)) as kept:
        kept.executescript("PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS logits (key PRIMARY KEY, logit)")
        with patch.object(Reranker, "logits", logits):
            yield
