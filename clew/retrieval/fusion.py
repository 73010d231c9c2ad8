"""One score from the keyword, vector and entity legs."""

import numpy as np

from clew.encoders.transformer import Floats
from clew.model.kinds import KINDS
from clew.retrieval.catalog import Rows
from clew.retrieval.evidence import Evidence
from clew.retrieval.ranking import Ranking, Signals
from clew.store.derived.facets import code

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
    if evidence.vector is not None:
        signals["meaning"] = evidence.meaning(rows)
    if _uses_words(evidence):
        keywords = evidence.keywords
        signals["words"] = keywords.total[rows] / np.float32(keywords.attainable)
        signals["coverage"] = keywords.coverage(keywords.by_term(rows))
        signals["length"] = np.log1p(evidence.scope.columns["length"][rows] / evidence.scope.mean_length, dtype="f4")
        if evidence.vector is not None and not evidence.named:
            signals["paraphrase"] = (signals["meaning"] - signals["coverage"]) * (
                1 - signals["coverage"].max(initial=0)
            )
    if evidence.plan.mode == "hybrid":
        signals |= _name_signals(evidence, rows)
    return signals | _favour_signals(evidence, rows)


def _uses_words(evidence: Evidence) -> bool:
    return evidence.plan.mode != "semantic" or evidence.vector is None


def _name_signals(evidence: Evidence, rows: Rows) -> Signals:
    if not evidence.named:
        return {}
    place = {row: index for index, row in enumerate(rows.tolist())}
    titled, mentioned, author, subject = np.zeros((4, len(rows)), np.float32)
    for named in evidence.named:
        rarity = len(named.rows) ** -0.5
        for index, role in [(place[row], role) for row, role in named.rows if row in place]:
            if role == "author":
                author[index] = 1
            else:
                values = titled if role == "title" else mentioned
                values[index] = max(values[index], rarity)
            if named is evidence.subject:
                subject[index] = 1
    return {"titled": titled, "named": mentioned, "author": author, "the_entity": subject}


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
