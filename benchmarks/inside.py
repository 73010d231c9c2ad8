"""Runs searches below the public API, where weights can be swapped and each stage's signals read."""

import dbm
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from stores import CACHE, NOW, open_store, scored

from clew.encoders.reranker import Reranker
from clew.engine.planning import planned
from clew.model.access import owner
from clew.model.search import SearchRequest
from clew.retrieval import pipeline
from clew.retrieval.fusion import Matches
from clew.retrieval.ranking import Ranking, Stopwatch
from clew.retrieval.reader import Reader
from clew.retrieval.weights import Weights

NAMES = "SELECT row, ifnull(ref, (SELECT path FROM documents WHERE number = document)) FROM memories"


@dataclass
class Observed:
    ranking: Ranking
    matches: Matches
    gold: list[list[int]]
    """For each thing to be found, the rows that count as finding it."""

    def gold_among(self, rows: np.ndarray) -> np.ndarray:
        """A line for each thing to be found."""
        return np.array([np.isin(rows, each) for each in self.gold], bool).reshape(len(self.gold), len(rows))


class Store:
    def __init__(self, data: Path) -> None:
        self.data, self.memory, self.has_refs = data, open_store(data), (data / "corpus.jsonl").exists()
        self.workspace = self.memory.client.transport.engine.workspace
        self._rows: dict[str, list[int]] = {}
        with self.workspace.database.reading() as db:
            for row, name in db.execute(NAMES):
                self._rows.setdefault(name.rpartition("files/")[2], []).append(row)

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception) -> None:
        self.memory.close()

    def half(self, odd: bool) -> list[dict]:
        return [question for number, question in scored(self.data) if number % 2 == odd]

    def observe(self, question: dict, weights: Weights, **search) -> Observed:
        namespaces = [question.get("namespace", "default")]
        request = SearchRequest(query=question["text"], namespaces=namespaces, now=NOW, timezone="UTC", **search)
        plan = replace(planned(self.workspace, owner(), request), weights=weights)
        found = pipeline.search(plan, self.workspace.indexes, Reader(self.workspace.database), Stopwatch())
        gold = [self._rows.get(name, []) for name in dict.fromkeys(question["gold"])]
        any_one = [[row for rows in gold for row in rows]]
        return Observed(*found, gold if self.has_refs else any_one)


@contextmanager
def remember_logits() -> Iterator[None]:
    """Keeps the cross-encoder's answers between runs, since it takes most of a search's time."""
    compute = Reranker.logits
    CACHE.mkdir(parents=True, exist_ok=True)

    def logits(reranker, query, passages):
        keys = {text: hashlib.md5(f"{query}\0{text}".encode()).digest()[:8] for text in passages}
        missing = [text for text, key in keys.items() if key not in kept]
        for text, logit in zip(missing, compute(reranker, query, missing), strict=True):
            kept[keys[text]] = str(logit)
        return np.array([float(kept[keys[text]]) for text in passages], np.float32)

    with dbm.open(str(CACHE / "logits"), "c") as kept, patch.object(Reranker, "logits", logits):
        yield
