"""From a task to the files to change, in one hop: from matching chunks, names, frames and similar commits."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from clew.encoders.linear import MODELS
from clew.encoders.transformer import Floats
from clew.graph.commits import Change
from clew.graph.history import History
from clew.index.catalog import Mask, Rows, Scope
from clew.ingest.languages import has_references, is_test
from clew.model.errors import Unavailable
from clew.retrieval.locating.names import Mention, definitions_in, paths_in, written_paths
from clew.retrieval.locating.words import Words, headline, shares, stems
from clew.retrieval.meaning import meaning_matches, start_embedding
from clew.retrieval.plan import Indexes, Plan
from clew.router.question import Question
from clew.store.derived.code import SourceFile
from clew.store.derived.facets import code
from clew.store.tables import Tables

NEAREST = 100
"""Of chunks, and of commits. Any other is taken to be as far in meaning as the last of them."""
IN_TEXT, IN_PATH, IN_MESSAGE = {"t": 2.0, "b": 1.0}, {"g": 1.0}, {"t": 1.0, "b": 1.0}
"""What a word counts for in each column of the keyword index."""
SHARPNESS = 4
"""A commit that is half as similar as the best has a sixteenth of its vote."""
FEW_VOTES = 0.02
"""As a share of the best file's. Below it, more or fewer make little difference."""
SIMILAR = 0.7
"""A commit is cited if it is this similar, as a share of the best."""
IN_HALF = 0.7
"""The rarity of a word that half of the paths have, such as the package's name."""
SURE = 0.85
"""Below this, the router also takes a "check" in the code for a test."""
PRIORS = ("size", "settings", "test")
"""The signals that say nothing of the task."""


class Clues:
    """What speaks for each file in the scope. `histories` has each project that is meant, all of one namespace."""

    def __init__(
        self, question: Question, scope: Scope, indexes: Indexes, namespace: str, histories: Mapping[str, History]
    ) -> None:
        self._task, self._scope, self._histories = question.text, scope, histories
        self._columns = columns = {name: it[: len(scope.mask)] for name, it in scope.columns.items()}
        own = scope.mask & (columns["namespace"] == code(namespace))
        own &= np.isin(columns["project"], [code(it) for it in histories])
        commits = own & columns["commit"]
        with indexes.database.reading() as db:
            chunks = self._choose_files(db, namespace, own & columns["chunk"])
            plan = Plan(question, replace(scope, mask=chunks), datetime.now(UTC), NEAREST, 0)
            embedding = start_embedding(plan, indexes.vectors)
            self.words = Words(db, indexes.catalog.postings, self._task, chunks | commits)
            self.mentions: dict[int, list[Mention]] = defaultdict(list)
            """By a file's place in `files`."""
            named = definitions_in(db, self._task, namespace, {it.number: at for at, it in enumerate(self.files)})
            for place, mention in (*paths_in(self._task, [it.path for it in self.files]), *named):
                self.mentions[place].append(mention)
        self.signals = self._of_words() | self._of_names()

        meaning = meaning_matches(plan, embedding, indexes.vectors)
        self.notices, near_commits = list(meaning.notices), dict[int, float]()
        if indexes.vectors and meaning.vector is not None:
            try:
                near_commits = indexes.vectors.nearest(meaning.vector, replace(scope, mask=commits), NEAREST)
            except Unavailable as error:
                self.notices.append(f"Commits were compared by their words alone. {error}")
        nearness = _nearness(self.chunks, meaning.cosines(list(meaning.nearest)))
        self.chunk_scores: Floats = self._chunk_words + nearness
        self.signals["meaning"] = self._best(nearness)
        self.signals["commits"] = self._of_commits(np.flatnonzero(commits), near_commits)

    def best(self, limit: int) -> list[int]:
        """Places in `files`. One that nothing in the task points to is not among them."""
        pointed = np.flatnonzero(np.any([it for name, it in self.signals.items() if name not in PRIORS], axis=0))
        scores = MODELS["locate"].score(self.signals)[pointed]
        return [*pointed[np.argsort(-scores, kind="stable")[:limit]].tolist()]

    def similar(self, place: int) -> list[Change]:
        """The commits that changed this file and are much like the task, the likest first."""
        rows, files, likeness = self._touches
        own = np.flatnonzero((files == place) & (likeness >= SIMILAR))
        history = self._histories[self.files[place].project]
        found = (history.at_row(self._scope, row) for row in rows[own[np.argsort(-likeness[own], kind="stable")]])
        return list(filter(None, found))

    def _choose_files(self, db: Tables, namespace: str, chunks: Mask) -> Mask:
        """Tests and documents share more words with a task than its code does, so they must be asked for."""
        stored = {it.number: it for project in self._histories for it in db.symbols.files(namespace, project)}
        if not _is_about_tests(headline(self._task)):
            chunks = chunks & ~self._columns["test"]
        for project, path in ((project, it) for project in self._histories for it in written_paths(self._task)):
            if (it := db.documents.find(namespace, project, path)) and it.number not in stored:
                stored[it.number] = SourceFile(it.number, namespace, project, path, "", "", None, b"")
        chunks = chunks & np.isin(self._columns["sequence"], list(stored))
        self.chunks = np.flatnonzero(chunks)
        numbers, self._firsts, self.file_of = np.unique(
            self._columns["sequence"][self.chunks], return_index=True, return_inverse=True
        )
        self.files = [stored[number] for number in numbers.tolist()]
        return chunks

    def _of_words(self) -> dict[str, Floats]:
        lengths, firsts = self._columns["length"][self.chunks].astype(np.float32), self.chunks[self._firsts]
        sizes = np.bincount(self.file_of, lengths, len(self.files)).astype(np.float32)
        passage = self.words.scores(self.chunks, lengths, IN_TEXT)
        whole = self.words.scores(self.chunks, sizes, IN_TEXT, self.file_of)
        path = self.words.scores(firsts, np.ones_like(sizes), IN_PATH)
        self._chunk_words: Floats = passage.task + passage.headline
        self.worth = self.words.worth(whole.rarity)
        self.worth_in_path = self.words.worth(path.rarity, IN_HALF)
        return {
            "passage": self._best(passage.task),
            "passage_headline": self._best(passage.headline),
            "whole": whole.task,
            "whole_headline": whole.headline,
            "path": path.task,
            "size": np.log1p(sizes),
            "settings": np.array([not has_references(it.language) for it in self.files], np.float32),
            "test": self._columns["test"][firsts].astype(np.float32),
        }

    def _of_names(self) -> dict[str, Floats]:
        named_file, frame, defines, defines_headline = np.zeros((4, len(self.files)), np.float32)
        title = len(headline(self._task))
        for place, it in ((place, it) for place, mentions in self.mentions.items() for it in mentions):
            if it.line:
                frame[place] = max(frame[place], it.share / (1 + it.depth))
            elif not it.symbol:
                named_file[place] = max(named_file[place], it.share)
            elif it.as_code:
                (defines_headline if it.start < title else defines)[place] += it.share
        named = {"defines": np.log1p(defines), "defines_headline": np.log1p(defines_headline)}
        return {"named_file": named_file, "frame": frame} | named

    def _of_commits(self, commits: Rows, cosines: dict[int, float]) -> Floats:
        """Each commit votes for its files. So one that changes often has more votes, and churn adds nothing."""
        words = self.words.scores(commits, self._columns["length"][commits].astype(np.float32), IN_MESSAGE)
        likeness = np.zeros(len(self._scope.mask), np.float32)
        likeness[commits] = words.task + words.headline + _nearness(commits, cosines)
        places, pairs = {it[2:4]: place for place, it in enumerate(self.files)}, []
        for project, history in self._histories.items():
            rows, numbers, paths = history.touches(self._scope)
            pairs.append((rows, np.array([places.get((project, it), -1) for it in paths], np.int64)[numbers]))
        rows, files = (touched := np.concatenate(pairs, axis=1))[:, touched[1] >= 0]
        self._touches = rows, files, shares(likeness)[rows]
        # A commit that changed many files says less of each.
        votes = np.bincount(files, self._touches[2] ** SHARPNESS / np.bincount(rows)[rows], len(self.files))
        signal: Floats = np.log1p(shares(votes) / FEW_VOTES)
        return signal

    def _best(self, of_chunks: Floats) -> Floats:
        best = np.zeros(len(self.files), np.float32)
        np.maximum.at(best, self.file_of, of_chunks)
        return best


def _is_about_tests(title: str) -> bool:
    return "test" in stems(title) or any(map(is_test, written_paths(title))) or Question(title).wants["tests"] >= SURE


def _nearness(rows: Rows, cosines: dict[int, float]) -> Floats:
    """From 1 for the nearest of these rows to 0 for the last that has a cosine, so any embedder has one scale."""
    nearness, values = np.zeros(len(rows), np.float32), np.array(list(cosines.values()), np.float32)
    if cosines:
        nearness[rows.searchsorted(list(cosines))] = (values - values.min()) / max(np.ptp(values), 1e-6)
    return nearness
