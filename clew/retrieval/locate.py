"""From a task to the files to change, in one hop: from matching chunks, names, frames and similar commits."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from clew.encoders.linear import MODELS
from clew.encoders.transformer import Floats
from clew.graph.history import SWEEP_FILES, Change, History
from clew.index.catalog import Rows, Scope
from clew.ingest.languages import has_references
from clew.model.errors import Unavailable
from clew.retrieval.locate_names import Mention, definitions_in, paths_in
from clew.retrieval.locate_words import Words, headline
from clew.retrieval.meaning import meaning_matches, start_embedding
from clew.retrieval.plan import Indexes, Plan
from clew.router.question import Question
from clew.router.reading import LIKELY
from clew.store.derived.code import SourceFile

NEAREST_CHUNKS, SIMILAR_COMMITS = 100, 30
IN_TEXT, IN_PATH = {"t": 2.0, "b": 1.0}, {"g": 1.0}


class Clues:
    """What speaks for each source file in the scope. `histories` has each project that is meant, of one namespace."""

    def __init__(
        self, question: Question, scope: Scope, indexes: Indexes, namespace: str, histories: Mapping[str, History]
    ) -> None:
        self.task, self._scope, self._histories = question.text, scope, histories
        columns = {name: scope.columns[name][: len(scope.mask)] for name in ("code", "test", "commit", "sequence")}
        code = scope.mask & columns["code"] & (~columns["test"] | (question.wants["tests"] >= LIKELY))
        with indexes.database.reading() as db:
            stored = {it.number: it for project in histories for it in db.symbols.files(namespace, project)}
            code &= np.isin(columns["sequence"], list(stored))
            commits = scope.mask & columns["commit"]
            plan = Plan(question, replace(scope, mask=code), datetime.now(UTC), NEAREST_CHUNKS, 0)
            embedding = start_embedding(plan, indexes.vectors)
            self.chunks, self._commits = np.flatnonzero(code), np.flatnonzero(commits)
            numbers, self.file_of = np.unique(columns["sequence"][self.chunks], return_inverse=True)
            self.files: list[SourceFile] = [stored[number] for number in numbers.tolist()]
            self.words = Words(db, indexes.catalog.postings, self.task, code | commits)
            self.mentions: dict[int, list[Mention]] = defaultdict(list)
            places = {file.number: place for place, file in enumerate(self.files)}
            named = definitions_in(db, self.task, namespace, places)
            for place, mention in (*paths_in(self.task, [it.path for it in self.files]), *named):
                self.mentions[place].append(mention)
        self._places = {it[2:4]: place for place, it in enumerate(self.files)}
        self._lengths = scope.columns["length"][self.chunks].astype(np.float32)
        self._by_words = self._word_signals()
        self.meaning = meaning_matches(plan, embedding, indexes.vectors)
        self.notices = list(self.meaning.notices)
        self._near_commits: dict[int, float] = {}
        if indexes.vectors and self.meaning.vector is not None:
            try:
                among = replace(scope, mask=commits)
                self._near_commits = indexes.vectors.nearest(self.meaning.vector, among, SIMILAR_COMMITS)
            except Unavailable as error:
                self.notices.append(f"Commits were compared by their words alone. {error}")

    def best(self, limit: int) -> list[int]:
        """Places in `files`. A file that nothing in the task points to is not among them."""
        return [*np.argsort(-MODELS["locate"].score(self.signals), kind="stable")[:limit].tolist()]

    @cached_property
    def signals(self) -> dict[str, Floats]:
        return self._by_words | self._meaning_signals() | self._name_signals() | self._history_signals()

    def _word_signals(self) -> dict[str, Floats]:
        files, count = self._groups(self.chunks, self.file_of), len(self.files)
        sizes = np.bincount(self.file_of, self._lengths, count).astype(np.float32)
        chunk, chunk_headline, self.rarity = self.words.scores(self._groups(self.chunks), self._lengths, IN_TEXT)
        self.chunk_words = _shares(chunk)
        whole, whole_headline, _ = self.words.scores(files, sizes, IN_TEXT)
        firsts = np.unique(self.file_of, return_index=True)[1]
        path, path_headline, _ = self.words.scores(self._groups(self.chunks[firsts]), np.ones(count, "f4"), IN_PATH)
        found = {
            "passage": self._best(chunk),
            "passage_headline": self._best(chunk_headline),
            "whole": whole,
            "whole_headline": whole_headline,
            "path": path,
            "path_headline": path_headline,
        }
        settings = np.array([not has_references(it.language) for it in self.files], np.float32)
        return {name: _shares(it) for name, it in found.items()} | {"size": np.log1p(sizes), "settings": settings}

    def _meaning_signals(self) -> dict[str, Floats]:
        nearest = np.array(self.meaning.nearest, np.int64)
        self.chunk_meaning = np.zeros(len(self.chunks), np.float32)
        if len(nearest):
            closeness = self.meaning.relative(nearest)
            self.chunk_meaning[self.chunks.searchsorted(nearest)] = closeness - closeness.min()
        return {"meaning": self._best(self.chunk_meaning)}

    def _name_signals(self) -> dict[str, Floats]:
        names = ("named_file", "frame", "defines", "defines_headline")
        signals = {name: np.zeros(len(self.files), np.float32) for name in names}
        for place, mentions in self.mentions.items():
            for it in mentions:
                if it.line:
                    signals["frame"][place] = max(signals["frame"][place], it.share / (1 + it.depth))
                elif not it.symbol:
                    signals["named_file"][place] = max(signals["named_file"][place], it.share)
                elif it.as_code:
                    signals["defines_headline" if it.start < len(headline(self.task)) else "defines"][place] += it.share
        return {name: np.log1p(it) for name, it in signals.items()}

    def _history_signals(self) -> dict[str, Floats]:
        lengths = self._scope.columns["length"][self._commits].astype(np.float32)
        scores = _shares(self.words.scores(self._groups(self._commits), lengths, IN_TEXT)[0])
        best = np.argsort(-scores, kind="stable")[: min(SIMILAR_COMMITS, np.count_nonzero(scores))]
        churn = np.zeros(len(self.files), np.float32)
        for project, history in self._histories.items():
            for path, count in history.churn(self._scope).items():
                if (place := self._places.get((project, path))) is not None:
                    churn[place] = count
        self.similar: dict[int, dict[int, Change]] = defaultdict(dict)
        return {
            "commits": self._votes(self._commits[best].tolist()),
            "commits_meaning": self._votes(self._near_commits),
            "churn": np.log1p(churn),
        }

    def _votes(self, rows: Iterable[int]) -> Floats:
        """The most similar commit comes first. One that changed many files says less of each."""
        votes = np.zeros(len(self.files), np.float32)
        for rank, row in enumerate(rows):
            for project, history in self._histories.items():
                if (commit := history.at_row(self._scope, row)) and len(commit.files) <= SWEEP_FILES:
                    paths = (history.present_path(self._scope, it, row) or "" for it in commit.files)
                    places = [self._places[project, it] for it in paths if (project, it) in self._places]
                    votes[places] += 5 / (5 + rank) / max(len(places), 1) ** 0.5
                    for place in places:
                        self.similar[place][row] = commit
        return np.log1p(votes)

    def _groups(self, rows: Rows, groups: Rows | None = None) -> Rows:
        """Default: each row is a group of its own."""
        found = np.full(len(self._scope.mask), -1)
        found[rows] = np.arange(len(rows)) if groups is None else groups
        return found

    def _best(self, of_chunks: Floats) -> Floats:
        best = np.zeros(len(self.files), np.float32)
        np.maximum.at(best, self.file_of, of_chunks)
        return best


def _shares(scores: Floats) -> Floats:
    shares: Floats = scores / scores.max(initial=1e-6)
    return shares
