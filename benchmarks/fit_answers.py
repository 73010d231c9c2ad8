"""The parts of the fit that say when a result is strong, which passage an answer quotes, and when it is sure."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from unittest.mock import patch

import numpy as np
from answers import OWN, asked, holds, needed
from inside import Store
from softmax import Contest, fit_chances, fit_contests
from stores import NOW, lines, sample, subjects

from clew.answers import synthesis
from clew.answers.quoting import choosing, writing
from clew.answers.quoting.passages import Passage
from clew.encoders.linear import MODELS
from clew.engine import retrieve
from clew.engine.operations.evaluation import finders
from clew.model.evaluation import Question
from clew.retrieval import strength

WAYS = {"keywords": {"mode": "keyword"}, "embedder": {"rerank": False}, "reranker": {"rerank": True}}
STRONG_WEIGHT, WITHHELD_SHARE = 0.8, 0.5
"""The unanswerable questions' weight, where the answerable ones have 1. They are few, so a share of it goes to the
results that do not answer an answerable one."""
SMALLEST_GROUP, ADDED_SHARE = 20, 0.5
"""Each group of questions counts the same, unless it is smaller than that, or was added to a set's own."""
RIDGE = 0.005


def groups_of(store: Store) -> dict[str, list[dict]]:
    """Of a repository, all questions. Its notes' own are all paraphrases, so some in plain words are added."""
    name, about = store.data.name, subjects(store.data)
    half = "all" if (store.data / "notes.jsonl").exists() else "odd"
    return {
        "own": asked(store.data, half, "develop"),
        "plain": [it for it in lines(OWN / "plain.jsonl") if it["set"] == name],
        "repository": about.get(f"{name} repository", []),
    }


def is_gold(memory, text: str, question: dict) -> bool:
    if "passages" in question and not question.get("answers"):
        return any(finds(memory) for finds in finders(Question(**question)).values())
    if "passages" in question:
        return holds(text, question)
    return memory.ref in (*question["gold"], *question.get("stale", ()))


def best_results(memory, question: dict, way: str) -> list[tuple[dict, str]]:
    """The clues of a result that answers the question, of the best that does not, and of the best when none can."""
    tables = []

    def relevances(ranking, matches, count):
        tables.append(strength.clues(ranking.rows[:count], ranking, matches))
        return strength.relevances(ranking, matches, count)

    with patch.object(retrieve, "relevances", relevances):
        hits = memory.search(question["text"], now=NOW, limit=3, **WAYS[way]).results
    found = {}
    for place, hit in enumerate(hits):
        if hit.relevance >= strength.ON_TOPIC and needed(question) <= 1:
            gold = needed(question) and is_gold(hit, hit.text, question)
            line = {name: values[place] for name, values in tables[0].items()}
            found.setdefault("answerable" if gold else "withheld" if needed(question) else "unanswerable", line)
    return [(line, group) for group, line in found.items()]


def fit_refusal(lines: list[tuple[dict, str]], model: str, weight: float) -> dict[str, float]:
    """A logistic model of whether a line is answerable."""
    table, groups = zip(*lines, strict=True)
    shares = {"answerable": 1, "withheld": weight * WITHHELD_SHARE, "unanswerable": weight * (1 - WITHHELD_SHARE)}
    weights = np.array([shares[group] / groups.count(group) for group in groups])
    return fit_chances(table, np.array(groups) == "answerable", weights / weights.sum(), MODELS[model], 1e-3)


def fitted(stores: list[Store], most: int) -> Iterator[tuple[str, dict[str, float]]]:
    """Without the paraphrases about a repository's notes, which would teach that sharing words is a bad sign."""
    every = [
        (store.memory, question)
        for store in stores
        for group, questions in groups_of(store).items()
        for question in sample(questions, most)
        if question.get("intent") != "temporal"
        and not (group == "own" and needed(question) and (store.data / "notes.jsonl").exists())
    ]
    for way in WAYS:
        lines = [line for memory, question in every for line in best_results(memory, question, way)]
        yield f"answers_by_{way}", fit_refusal(lines, f"answers_by_{way}", STRONG_WEIGHT)


@dataclass
class Asked:
    """A question that is searched once, and can then be answered again with other weights."""

    group: str
    question: dict
    arguments: tuple
    passages: list[Passage] = field(default_factory=list)
    quoted: list[Passage] = field(default_factory=list)
    signals: dict | None = None
    """For `found`. None if the checks rule that out."""

    def answer(self) -> None:
        def ranked(*given):
            self.passages = choosing.ranked(*given)
            return self.passages

        def confidence(question, passages, quoted, *rest):
            self.quoted, self.signals = quoted, choosing.confidence(question, passages, quoted, *rest)
            return self.signals

        with patch.multiple(writing, ranked=ranked, confidence=confidence, is_sure=lambda *given: True):
            if not writing.quoted(*self.arguments).found:
                self.signals = None

    def is_answered_by(self, passage: Passage) -> bool:
        if self.question.get("answers"):
            return holds(passage.plain, self.question)
        return bool(needed(self.question)) and any(
            it(passage.memory) for it in finders(Question(**self.question)).values()
        )

    def is_about(self, passage: Passage) -> bool:
        """A note that is out of date is the right one to choose, since its later note comes with it."""
        return is_gold(passage.memory, "", self.question) if "gold" in self.question else self.is_answered_by(passage)


def searched(store: Store) -> Iterator[Asked]:
    for group, questions in groups_of(store).items():
        for question in (it for it in questions if needed(it) <= 1):
            with patch.object(synthesis, "quoted", return_value=writing.Quoted()) as quoted:
                store.memory.search(question["text"], now=NOW, synthesize=True)
            yield Asked(f"{store.data.name} {group} {needed(question)}", question, quoted.call_args.args)


def quoting(stores: list[Store]) -> Iterator[tuple[str, dict[str, float]]]:
    return fit_quoting([it for store in stores for it in searched(store)])


def fit_quoting(every: list[Asked]) -> Iterator[tuple[str, dict[str, float]]]:
    """Each model chooses what the next one sees."""
    sizes = Counter(it.group for it in every)
    shares = {
        group: (1 if " own " in group else ADDED_SHARE) / max(size, SMALLEST_GROUP) for group, size in sizes.items()
    }
    for model in ("passage_by_words", "passage"):
        contests = []
        for it in (it for it in every if needed(it.question)):
            it.answer()
            count, names = len(it.passages), list(MODELS[model].weights)
            signals = {name: np.array([each.signals.get(name, 0.0) for each in it.passages]) for name in names}
            gold = np.array([[it.is_about(each) for each in it.passages]], bool)
            if gold.any():
                contests.append(
                    Contest(np.arange(count), signals, np.zeros(count), np.full(count, 1e6), gold, shares[it.group])
                )
        yield model, fit_contests(contests, MODELS[model], names, ridge=RIDGE)
    for it in every:
        it.answer()
    passed = [it for it in every if it.signals]
    right = [any(map(it.is_answered_by, it.quoted)) for it in passed]
    weights = np.array([shares[it.group] for it in passed])
    yield "found", fit_chances([it.signals for it in passed], right, weights / weights.sum(), MODELS["found"], 1e-3)
