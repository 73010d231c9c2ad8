"""Which results answer a labelled question; and recall and hit rate, with confidence intervals."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

import numpy as np

from clew.model.evaluation import Asked, NeededPassage, PassageLabel, Question, Score, Scores
from clew.model.limits import ID_PREFIX
from clew.model.memories import StoredMemory

RESAMPLES = 2000
READ_CHARACTERS = 2500
"""A quote further into a result does not count, or the longest chunks would score best."""
QUOTE_SHOWN = 60
_NO_WORD = re.compile(r"[\W_]+")
Finder = Callable[[StoredMemory], bool]


def finders(question: Question) -> dict[str, Finder]:
    """For each thing that a question needs, its name in a report and a test of whether a memory is it."""
    found: dict[str, Finder] = {gold: partial(_is_gold, gold) for gold in question.gold}
    for passage in question.passages or ():
        name = name_of(passage)
        found[f"{name} ({len(found) + 1})" if name in found else name] = partial(_is_passage, passage)
    return found


def rank_of(finder: Finder, hits: Sequence[StoredMemory]) -> int | None:
    return next((rank for rank, hit in enumerate(hits, 1) if finder(hit)), None)


def name_of(place: PassageLabel) -> str:
    return f"commit {place.commit}" if place.commit else f'{place.file} "{(place.quote or "")[:QUOTE_SHOWN]}"'


def is_file(path: str | None, ending: str) -> bool:
    return path is not None and f"/{path}".endswith(f"/{ending.lstrip('/')}")


def holds(quote: str, title: str | None, text: str) -> bool:
    return _letters(quote) in _letters(f"{title or ''} {text[:READ_CHARACTERS]}")


def _is_gold(gold: str, memory: StoredMemory) -> bool:
    by_id = len(gold) >= ID_PREFIX and memory.id.startswith(gold)
    return by_id or memory.ref == gold or is_file(memory.document, gold)


def _is_passage(passage: NeededPassage, memory: StoredMemory) -> bool:
    return any(_is_place(place, memory) for place in (passage, *passage.alternatives))


def _is_place(place: PassageLabel, memory: StoredMemory) -> bool:
    if place.commit:
        return str(getattr(memory, "metadata", {}).get("commit")).startswith(place.commit.lower())
    return is_file(memory.document, place.file or "") and holds(place.quote or "", memory.title, memory.text)


def _letters(text: str) -> str:
    return _NO_WORD.sub("", text.casefold())


def scores(questions: Sequence[Asked], depths: Sequence[int]) -> Scores:
    shares = {k: [_share(question, k) for question in questions] for k in sorted(depths)}
    return Scores(
        questions=len(questions),
        recall={k: _estimate(values) for k, values in shares.items()},
        hit={k: _estimate([float(value > 0) for value in values]) for k, values in shares.items()},
        median_ms=round(median(question.took_ms for question in questions), 2),
    )


def _share(question: Asked, k: int) -> float:
    return sum(rank is not None and rank <= k for rank in question.ranks.values()) / len(question.ranks)


def _estimate(values: list[float]) -> Score:
    """A percentile bootstrap over the questions, seeded so that it repeats."""
    means = np.random.default_rng(0).choice(values, (RESAMPLES, len(values))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5]).round(4).tolist()
    return Score(mean=round(sum(values) / len(values), 4), low=low, high=high)
