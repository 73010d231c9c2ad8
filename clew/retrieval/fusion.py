"""One score from the keyword, vector and entity legs."""

import numpy as np

from clew.encoders.transformer import Floats
from clew.model.kinds import KINDS
from clew.retrieval.catalog import Rows
from clew.retrieval.evidence import Evidence
from clew.retrieval.ranking import Ranking, Signals
from clew.store.facets import code

DAY = 86_400_000_000


def candidates(evidence: Evidence, nearest: list[int]) -> Rows:
    """The best of each leg."""
    plan, pool = evidence.plan, evidence.weights.pool
    rows = list(nearest)
    if _uses_words(evidence):
        rows += evidence.keywords.top(pool).tolist()
    if plan.mode == "hybrid":
        for named in evidence.named:
            whole = named is evidence.subject
            rows += [row for row, role in named.rows[: pool if whole else 10] if whole or role in ("title", "subject")]
    return np.array(list(dict.fromkeys(rows)), np.int64)


def fuse(evidence: Evidence, rows: Rows) -> Ranking:
    return Ranking.of(rows, evidence.score("fuse", rows, direct_signals(evidence, rows)))


def direct_signals(evidence: Evidence, rows: Rows) -> Signals:
    signals: Signals = {}
    if not len(rows):
        return signals
    if evidence.vector is not None:
        signals["meaning"] = evidence.closeness(rows)
        signals["meaning_rel"] = signals["meaning"] / max(signals["meaning"].max(), 1e-6)
    if _uses_words(evidence):
        keywords = evidence.keywords
        signals["words"] = keywords.total[rows] / keywords.attainable
        signals["words_rel"] = keywords.total[rows] / max(keywords.best, 1e-6)
        signals["coverage"] = keywords.coverage(keywords.by_term(rows))
        signals["length"] = np.log(1 + evidence.scope.columns["length"][rows] / evidence.scope.mean_length)
    if evidence.plan.mode == "hybrid":
        signals |= _name_signals(evidence, rows)
    return signals | _favour_signals(evidence, rows)


def _uses_words(evidence: Evidence) -> bool:
    return evidence.plan.mode != "semantic" or evidence.vector is None


def _name_signals(evidence: Evidence, rows: Rows) -> Signals:
    place = {row: index for index, row in enumerate(rows.tolist())}
    signals: Signals = {}

    def note(name: str, index: int, value: float) -> None:
        values = signals[name] if name in signals else signals.setdefault(name, np.zeros(len(rows), np.float32))
        values[index] = max(values[index], value)

    for named in evidence.named:
        titled = sum(role == "title" for _, role in named.rows)
        rare = len(named.rows) ** -0.5
        text = evidence.plan.query[named.span[0]:named.span[1]]
        for row, role in named.rows:
            if (index := place.get(row)) is None:
                continue
            if role == "title":
                note("titled", index, titled**-0.5)
                note("titled_rare", index, rare)
                note("titled_cap", index, titled**-0.5 * (not text.islower()))
                note("titled_long", index, titled**-0.5 * (" " in text))
            elif role == "author":
                note("by_author", index, 1)
            else:
                note("about_name" if role == "subject" else "has_name", index, rare)
            if named is evidence.subject:
                note("the_entity", index, 1)
    return signals


def _favour_signals(evidence: Evidence, rows: Rows) -> Signals:
    plan, columns = evidence.plan, evidence.scope.columns
    signals: Signals = {}
    for name, label in (("namespace", plan.boost_namespace), ("project", plan.boost_project)):
        if label:
            signals[f"favoured_{name}"] = (columns[name][rows] == code(label)).astype(np.float32)
    if plan.steer.kinds:
        favoured = np.array([kind in plan.steer.kinds for kind in KINDS], np.float32)
        signals["favoured_kind"] = favoured[columns["kind"][rows]]
    if plan.steer.window:
        signals["dated"] = _nearness(columns["created_at"][rows], *plan.steer.window)
    return signals


def _nearness(times: Rows, start: int, end: int) -> Floats:
    """1 within the window. It fades over a week afterwards, since things are told after they happen."""
    days = np.maximum(np.maximum((start - times) / DAY * 4, (times - end) / DAY), 0)
    nearness: Floats = np.exp(-days / 7).astype(np.float32)
    return nearness
