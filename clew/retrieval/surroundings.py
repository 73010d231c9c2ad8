"""A turn or a chunk gains from the ones around it, since an answer often leaves out what the question just said."""

from dataclasses import replace

import numpy as np

from clew.retrieval.catalog import Catalog, Rows, Scope
from clew.retrieval.fusion import Matches, direct_signals
from clew.retrieval.ranking import Path, Ranking, Scored, Signals, weighted
from clew.retrieval.reader import Reader

LENDERS = 20
KEPT = 70


def add_surroundings(ranking: Ranking, matches: Matches, catalog: Catalog, reader: Reader) -> Ranking:
    plan, scope = matches.plan, matches.plan.scope
    if not scope.columns["sequence"][ranking.rows[:LENDERS]].any():
        return ranking
    rows = np.unique(np.concatenate([ranking.rows[:KEPT], *beside(ranking.rows[:LENDERS], scope, catalog)]))
    rows = rows[rows != 0]
    own = direct_signals(matches, rows)
    before, after = beside(rows, scope, catalog)
    # A function or a release has nothing to do with the one that happens to stand beside it.
    flows = ~(scope.columns["code"][rows] | scope.columns["release"][rows])
    around = _borrowed(rows, matches, catalog) | _place(rows, before, scope, reader)
    signals = own | {name: values * flows for name, values in around.items()}
    alone = dict(zip(rows.tolist(), weighted(own, plan.weights, len(rows)).tolist(), strict=True))
    direct, paths = dict(ranking.top(plan.limit)), {}
    for row, *sides in zip(rows.tolist(), before.tolist(), after.tolist(), strict=True):
        lender = max(sides, key=lambda side: alone.get(side, -np.inf))
        if row not in direct and not scope.columns["code"][row] and alone.get(lender, -np.inf) > alone[row]:
            paths[row] = Path(lender, "document" if scope.columns["chunk"][row] else "thread")
    scored = Scored.of("context", rows, signals, plan.weights)
    return replace(ranking, paths=paths).after(scored).ordered(rows, scored.total)


def beside(rows: Rows, scope: Scope, catalog: Catalog) -> tuple[Rows, Rows]:
    """The visible rows before and after each of these; 0 where there is none."""
    before, after = (side.take(rows, mode="clip") for side in catalog.adjacent())
    return before * scope.allowed(before), after * scope.allowed(after)


def _borrowed(rows: Rows, matches: Matches, catalog: Catalog) -> Signals:
    """Only what the others have beyond the row's own counts."""
    scope, keywords = matches.plan.scope, matches.keywords
    terms, sequence = keywords.by_term(rows), scope.columns["sequence"][rows]
    before, after = beside(rows, scope, catalog)
    # Two away as well, since that is the same speaker's turn.
    nearby = np.stack([rows, before, after, beside(before, scope, catalog)[0], beside(after, scope, catalog)[1]])
    meaning = matches.meaning.relative(nearby.ravel()).reshape(nearby.shape)
    together = (sequence[:, None] == sequence) & (sequence != 0) | np.eye(len(rows), dtype=bool)
    return {
        "words_before": keywords.beyond(keywords.by_term(before), terms),
        "meaning_nearby": meaning.max(axis=0) - meaning[0],
        "coverage_around": keywords.coverage((together * terms[:, None, :]).max(axis=2)) - keywords.coverage(terms),
    }


def _place(rows: Rows, before: Rows, scope: Scope, reader: Reader) -> Signals:
    chunk = scope.columns["chunk"][rows]
    turn = (scope.columns["sequence"][rows] != 0) & ~chunk
    # A row whose predecessor is merely hidden counts as first, so that a score tells nothing of hidden rows.
    first = before == 0
    signals = {"opens_thread": turn & first, "opens_document": chunk & first}
    if turn.any():
        texts = reader.texts([*rows[turn].tolist(), *before[turn].tolist()])
        signals["replies"] = turn & np.array(["?" in texts.get(row, "") for row in before.tolist()])
        signals["asks"] = turn & np.array([texts.get(row, "").rstrip().endswith("?") for row in rows.tolist()])
    return {name: values.astype(np.float32) for name, values in signals.items()}
