"""Runs searches below the public API, where each stage's signals can be read."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from stores import CACHE, NOW, open_store, sample, scored

from clew.encoders.cross_encoders import SKIMMED, Reranker
from clew.engine.operations.evaluation import finders
from clew.engine.planning import planned, question_of
from clew.model.access import owner
from clew.model.evaluation import Question
from clew.model.memories import StoredMemory
from clew.model.search import SearchRequest
from clew.retrieval import search as stages
from clew.retrieval.candidates import Matches, candidates
from clew.retrieval.ranking import Ranking, Stopwatch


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
            fields = db.memories.fields_of(db.memories.stored(db.memories.rows()).values())
            self.stored = {row: StoredMemory(**it) for row, it in fields.items()}
        self._matches: dict[tuple, Matches] = {}

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception) -> None:
        self.memory.close()

    def half(self, odd: bool, most: int | None = None) -> list[dict]:
        """With `most`, an evenly spaced sample of it."""
        return sample([question for number, question in scored(self.data) if number % 2 == odd], most)

    def chained(self) -> list[dict]:
        """Where a set has questions that need several memories, only those."""
        asked = [question for _, question in scored(self.data)]
        return [it for it in asked if len(it.get("gold") or it["passages"]) > 1] or asked

    def observe(self, question: dict, **search) -> Observed:
        """The legs run once for a question, since no fitted weight changes what they find."""
        namespaces = [question.get("namespace", "default")]
        request = SearchRequest(query=question["text"], namespaces=namespaces, now=NOW, timezone="UTC", **search)
        plan = planned(self.workspace, owner(), request)
        others = tuple(question_of(self.workspace, plan, text) for text in question.get("queries", ()))
        plan = replace(plan, question=replace(plan.question, rephrasings=others))

        def remembered(plan, indexes, watch) -> Matches:
            if (key := (plan.question.text, *namespaces, plan.mode)) not in self._matches:
                self._matches[key] = candidates(plan, indexes, watch)
            return replace(self._matches[key], plan=plan)

        with patch.object(stages, "candidates", remembered):
            ranking, matches = stages.search(plan, self.workspace.indexes, Stopwatch())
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
