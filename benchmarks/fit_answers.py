"""Fits how a quoted answer chooses its sentence and when it gives up, on the odd-numbered questions, and prints both.

python benchmarks/fit_answers.py DATA...

Unanswerable questions are few, so each answerable one is also asked of its results without those that answer it.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
from answers import asked, holds, needed
from fit import logistic
from inside import remember_logits
from stores import CACHE, NOW, arguments, open_store

from clew.encoders.reader import Marked, SpanReader
from clew.llm.quoting import finding, writing
from clew.llm.quoting.finding import Finding

WITHHELD_SHARE = 0.25
REFUSALS_WEIGH = 0.45
"""The unanswerable questions' weight, where the answerable ones have 1."""


@dataclass
class Seen:
    question: dict
    form: str
    found: list[Finding]
    withheld: bool = False


@contextmanager
def remember_marks() -> Iterator[None]:
    """Keeps the reader's answers on disk, as `remember_logits` does the cross-encoder's."""
    compute = SpanReader.mark

    def mark(reader, question, passages):
        keys = {text: hashlib.md5(f"{question}\0{text}".encode()).digest()[:8] for text in passages}
        known = {
            key: it for key in keys.values() for (it,) in kept.execute("SELECT mark FROM marks WHERE key = ?", [key])
        }
        missing = [text for text, key in keys.items() if key not in known]
        new = dict(zip(map(keys.get, missing), map(json.dumps, compute(reader, question, missing)), strict=True))
        with kept:
            kept.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?)", new.items())
        return [Marked(*json.loads((known | new)[keys[text]])) for text in passages]

    with closing(sqlite3.connect(CACHE / "marks.db", 60, check_same_thread=False)) as kept:
        kept.executescript("PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS marks (key PRIMARY KEY, mark)")
        with patch.object(SpanReader, "mark", mark):
            yield


def is_gold(material, question: dict) -> bool:
    if "passages" in question:
        return holds(material.said, question)
    return material.memory.ref in (*question["gold"], *question.get("stale", ()))


def observe(memory, question: dict) -> list[Seen]:
    seen = []

    def findings(query, form, materials, *models):
        seen.append(Seen(question, form, finding.findings(query, form, materials, *models)))
        others = [material for material in materials if not is_gold(material, question)]
        if needed(question) == 1 and form != "topic" and 0 < len(others) < len(materials):
            seen.append(Seen(question, form, finding.findings(query, form, others, *models), withheld=True))
        return seen[0].found

    with patch.object(writing, "findings", findings):
        memory.search(question["text"], now=NOW, synthesize=True)
    return seen


def fit_choice(seen: list[Seen], names: list[str], ridge: float = 0.004) -> dict[str, float]:
    """A softmax over each question's pieces, in which any piece that holds the answer is right."""
    groups = []
    for each in seen:
        question = each.question
        if each.withheld or needed(question) != 1:
            continue
        by_note = "passages" not in question
        right = [is_gold(it.material, question) if by_note else holds(it.piece.text, question) for it in each.found]
        if any(right):
            table = np.array([[it.clues.get(name, 0.0) for name in names] for it in each.found])
            groups.append((table, np.array(right), 0.4 if by_note else 1.0))
    weights, total = np.zeros(len(names)), sum(share for *_, share in groups)
    for _ in range(600):
        slope = ridge * weights
        for table, right, share in groups:
            odds = np.exp(table @ weights - (table @ weights).max())
            slope += share / total * (odds @ table / odds.sum() - odds[right] @ table[right] / odds[right].sum())
        weights -= 1.5 * slope
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def fit_found(seen: list[Seen]) -> dict[str, float]:
    asks = [each for each in seen if each.form != "topic" and each.found]
    table = np.array(
        [
            [max(each.found[:3], key=lambda it: it.chance).clues.get(name, 0.0) for name in finding.FOUND]
            for each in asks
        ]
    )
    withheld = np.array([each.withheld for each in asks])
    answerable = np.array([bool(needed(each.question)) for each in asks]) & ~withheld
    groups = (
        (answerable, 1),
        (withheld, REFUSALS_WEIGH * WITHHELD_SHARE),
        (~answerable & ~withheld, REFUSALS_WEIGH * (1 - WITHHELD_SHARE)),
    )
    shares = sum(group * share / group.sum() for group, share in groups)
    fitted = logistic(table, answerable, shares / shares.sum(), ridge=1e-3)
    refused = table @ fitted < 0
    print(
        "# refused: answerable {:.0%}, withheld {:.0%}, unanswerable {:.0%}".format(
            *(refused[it].mean() for it, _ in groups)
        )
    )
    return dict(zip(finding.FOUND, fitted.round(2).tolist(), strict=True))


def main() -> None:
    options = arguments(__doc__).parse_args()
    seen = []
    with ExitStack() as stack:
        stack.enter_context(remember_logits())
        stack.enter_context(remember_marks())
        for data in options.data:
            with open_store(data) as memory:
                present = (question for question in asked(data, "odd") if question.get("intent") != "temporal")
                seen += [each for question in present for each in observe(memory, question)]
    print("BY_WORDS =", json.dumps(fit_choice(seen, list(finding.BY_WORDS))))
    print("CHOICE =", json.dumps(fit_choice(seen, list(finding.CHOICE))))
    print("FOUND =", json.dumps(fit_found(seen)))


if __name__ == "__main__":
    main()
