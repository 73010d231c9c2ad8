"""A candidate's signals: how well it matches by itself, and what its neighbours lend it.

A turn or a chunk gains from those around it, since an answer often leaves out what the question just said.
"""

from dataclasses import replace

import numpy as np

from clew.encoders.transformer import Floats
from clew.index.catalog import Rows
from clew.model.kinds import KINDS
from clew.model.moments import DAY_MICROS
from clew.retrieval import edges
from clew.retrieval.candidates import Matches
from clew.retrieval.ranking import RESULT, Path, Ranking, Scored, Signals, floats, values_at
from clew.store.derived.facets import code
from clew.store.derived.links import AUTHOR, TITLE

SHORT_QUERY = 12
"""In a query of more terms, a version is one detail among many."""
LENDERS, BORROWERS = 20, 70
"""How many hits' neighbours become candidates, and how many hits stay candidates beside those."""
NEAR = 0.6
"""A row with less closeness and less coverage than this is probably about something else, whatever its material."""
ONE_LEG = 0.5
"""With keywords or meaning alone, scores spread about half as far, so the odds of a material count for half."""


def score(matches: Matches) -> Ranking:
    ranking = score_alone(matches)
    in_context = matches.plan.graph and matches.scope.columns["sequence"][ranking.rows[:LENDERS]].any()
    return _among_neighbours(ranking, matches) if in_context else ranking


def score_alone(matches: Matches) -> Ranking:
    scored = Scored.of("score", matches.rows, _own_signals(matches, matches.rows))
    return Ranking(scored=(scored,), notices=matches.meaning.notices).ordered(scored.rows, scored.total)


def looks_back(matches: Matches) -> bool:
    return matches.scope.criteria.history or matches.scope.criteria.as_of is not None


def _own_signals(matches: Matches, rows: Rows) -> Signals:
    keywords, scope = matches.keywords, matches.scope
    signals: Signals = {}
    if matches.meaning.searched:
        signals["meaning"] = matches.meaning.relative(rows)
    if matches.uses_words:
        by_term, length = keywords.by_term(rows), scope.columns["length"][rows]
        signals["words"] = keywords.total[rows] / np.float32(keywords.attainable)
        signals["coverage"] = keywords.coverage(by_term)
        # The models see little difference between 1.12.3 and 3.1.12.
        versions = [term.version for term in keywords.terms]
        if any(versions) and len(matches.question.terms) <= SHORT_QUERY:
            signals["the_version"] = (by_term[versions] > 0).mean(axis=0, dtype=np.float32)
        # A chunk of a few words matches by its headings, and answers nothing.
        signals["stub"] = scope.columns["chunk"][rows] * np.exp(-length / 20, dtype=np.float32)
        signals["length"] = np.log1p(length / scope.mean_length, dtype="f4")
    if matches.plan.mode == "hybrid" and matches.question.names:
        signals |= _name_signals(matches, rows)
    if matches.rephrased:
        # One rephrasing by itself has no other to bear it out.
        lifts = [values_at(rows, best) for best in matches.rephrased]
        signals["other_queries"] = np.sum(lifts, axis=0) / np.float32(max(len(lifts), 2))
    signals |= _favour_signals(matches, rows)
    return signals | _material_signals(matches, rows, signals)


def _name_signals(matches: Matches, rows: Rows) -> Signals:
    titled, mentioned, author, subject = np.zeros((4, len(rows)), np.float32)
    for named in matches.question.names:
        _, places, own = np.intersect1d(rows, named.rows, assume_unique=True, return_indices=True)
        roles, rarity = named.roles[own], len(named.rows) ** -0.5
        author[places[roles == AUTHOR]] = 1
        np.maximum.at(titled, places[roles == TITLE], rarity)
        np.maximum.at(mentioned, places[(roles != TITLE) & (roles != AUTHOR)], rarity)
        if named is matches.question.subject:
            subject[places] = 1
    return {"titled": titled, "named": mentioned, "author": author, "the_entity": subject}


def _material_signals(matches: Matches, rows: Rows, own: Signals) -> Signals:
    if not (materials := matches.materials):
        return {}
    signals = materials.prior(rows, matches.wants)
    signals["crowded"] = np.log(materials.places(rows, np.zeros(len(rows), np.float32) + RESULT.score(own)))
    signals["crowds_out"] = signals["crowded"] * materials.rivalry(rows, matches.wants)
    if not (matches.uses_words and matches.meaning.searched):
        return {name: values * np.float32(ONE_LEG) for name, values in signals.items()}
    closeness, coverage, notes = matches.meaning.closeness(rows), own["coverage"], signals["of_notes"] > 0
    # The best note speaks for all: if it matches well, the question is about something that the team writes down.
    return signals | {
        "notes_nearer": notes * (closeness.max(where=notes, initial=0) - closeness.max(where=~notes, initial=0)),
        "notes_cover": notes * coverage.max(where=notes, initial=0),
        "meaning_across": own["meaning"],
        "remote": np.maximum(NEAR - np.maximum(closeness, coverage), 0),
    }


def _favour_signals(matches: Matches, rows: Rows) -> Signals:
    plan, question, columns = matches.plan, matches.question, matches.scope.columns
    signals: Signals = {}
    for name, label in (("namespace", plan.boost_namespace), ("project", plan.boost_project)):
        if label:
            signals[f"favoured_{name}"] = (columns[name][rows] == code(label)).astype(np.float32)
    if question.kinds:
        favoured = np.array([kind in question.kinds for kind in KINDS], np.float32)
        signals["favoured_kind"] = favoured[columns["kind"][rows]]
    if question.window:
        signals["dated"] = _nearness(columns["created_at"][rows], *question.window) * ~columns["undated"][rows]
    if not looks_back(matches) and (outdated := columns["outdated"][rows]).any():
        signals["outdated"] = outdated.astype(np.float32)
    return signals


def _nearness(times: Rows, start: int, end: int) -> Floats:
    """1 within the window. It fades over a week afterwards, since things are told after they happen."""
    days = np.maximum(np.maximum((start - times) / DAY_MICROS * 4, (times - end) / DAY_MICROS), 0)
    nearness: Floats = np.exp(-days / 7).astype(np.float32)
    return nearness


def _among_neighbours(alone: Ranking, matches: Matches) -> Ranking:
    """The best hits' neighbours become candidates too, and all are scored again."""
    rows = np.unique(np.concatenate([alone.rows[:BORROWERS], *edges.beside(alone.rows[:LENDERS], matches)]))
    rows = rows[rows != 0]
    own = _own_signals(matches, rows)
    scored = Scored.of("context", rows, own | _context_signals(rows, matches))
    paths = _lenders(rows, RESULT.score(own), alone, matches)
    return replace(alone, paths=paths).after(scored).ordered(rows, scored.total)


def _lenders(rows: Rows, own: Floats, alone: Ranking, matches: Matches) -> dict[int, Path]:
    """For each row that was not on the page by itself, the neighbour that matches better than it does."""
    scores, direct = dict(zip(rows.tolist(), own.tolist(), strict=True)), dict(alone.top(matches.plan.limit))
    columns, (before, after), paths = matches.scope.columns, edges.beside(rows, matches), {}
    for row, *sides in zip(rows.tolist(), before.tolist(), after.tolist(), strict=True):
        lender = max(sides, key=lambda side: scores.get(side, -np.inf))
        if row not in direct and not columns["code"][row] and scores.get(lender, -np.inf) > scores[row]:
            paths[row] = Path(lender, "document" if columns["chunk"][row] else "thread")
    return paths


def _context_signals(rows: Rows, matches: Matches) -> Signals:
    """Only what the others have beyond the row's own counts."""
    columns, keywords = matches.scope.columns, matches.keywords
    terms, sequence = keywords.by_term(rows), columns["sequence"][rows]
    before, after = edges.beside(rows, matches)
    # Two away as well, since that is the same speaker's turn.
    nearby = np.stack([rows, before, after, edges.beside(before, matches)[0], edges.beside(after, matches)[1]])
    meaning = matches.meaning.relative(nearby.ravel()).reshape(nearby.shape)
    signals = {"meaning_nearby": meaning.max(axis=0) - meaning[0]}
    # A chunk carries its document's title and headings, so only a turn lacks the words of those around it.
    if (turn := (sequence != 0) & ~columns["chunk"][rows]).any():
        together = sequence[:, None] == sequence
        around = keywords.coverage((together * terms[:, None, :]).max(axis=2)) - keywords.coverage(terms)
        texts = matches.reader.texts(before[turn].tolist())
        signals |= {
            "words_before": turn * keywords.beyond(keywords.by_term(before), terms),
            "coverage_around": turn * around,
            # A row whose predecessor is merely hidden counts as first, so that a score tells nothing of hidden rows.
            "opens_thread": turn & (before == 0),
            "replies": turn & np.array(["?" in texts.get(row, "") for row in before.tolist()]),
        }
    # A function or a release has nothing to do with the one that happens to stand beside it.
    flows = ~(columns["code"][rows] | columns["release"][rows])
    return floats({name: values * flows for name, values in signals.items()})
