"""Recall and hit rate, with confidence intervals."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from clew.model.evaluation import Asked, Score, Scores
from clew.model.limits import ID_PREFIX
from clew.model.search import Hit

RESAMPLES = 2000


def rank_of(gold: str, hits: Sequence[Hit]) -> int | None:
    def is_gold(hit: Hit) -> bool:
        by_path = hit.document is not None and f"/{hit.document}".endswith(f"/{gold.lstrip('/')}")
        return by_path or hit.ref == gold or (len(gold) >= ID_PREFIX and hit.id.startswith(gold))

    return next((rank for rank, hit in enumerate(hits, 1) if is_gold(hit)), None)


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
