"""Scoring what the best hits link to.

A linked memory inherits its seed's score. It keeps more of it the more specific the link is, and the more it holds
of the query that the seed did not. It never passes its seed: a strong link lifts the seed with it.
"""

import numpy as np

from clew.encoders.transformer import Floats
from clew.retrieval.bridges import Bridge, find_bridges
from clew.retrieval.catalog import Rows
from clew.retrieval.evidence import Evidence
from clew.retrieval.named import titled_rows
from clew.retrieval.ranking import JUST_BELOW, Path, Ranking, Scored, Signals, weighted

SCORED = 60
ROOMY_PAGE = 8


def expand(evidence: Evidence, ranking: Ranking) -> Ranking:
    seeds = dict(ranking.top(evidence.weights.seeds))
    evidence.seeds = list(seeds)
    bridges = _most_promising(evidence, find_bridges(evidence, evidence.seeds), seeds) if seeds else []
    if not bridges:
        return ranking
    rows, from_rows = _ends(bridges)
    inherited = np.array([seeds[bridge.link.seed] for bridge in bridges], np.float32)
    signals = {"seed": inherited} | _link_signals(evidence, bridges) | _gain_signals(evidence, rows, from_rows)
    paths = [bridge.path() for bridge in bridges]
    ceilings = np.minimum(inherited + evidence.weights.seed_lift, _lowest_of_subject(evidence, ranking)) - np.float32(
        JUST_BELOW
    )
    scores = weighted(signals, evidence.weights, len(rows))
    evidence.scored.append(Scored("expand", rows, signals, scores, paths, ceilings, ranking))
    # Links that reach their ceiling keep their order.
    scores = np.minimum(scores, ceilings - 0.5 / (1 + np.maximum(scores - ceilings, 0)))
    expanded = ranking.joined(rows, scores, paths).joined(from_rows, scores + np.float32(JUST_BELOW))
    return _with_a_link(evidence, expanded, np.where(from_rows == ranking.rows[0], scores, -np.inf), paths, rows)


def _with_a_link(evidence: Evidence, ranking: Ranking, scores: Floats, paths: list[Path], rows: Rows) -> Ranking:
    """Direct hits that are all alike can fill any page. Its last place then goes to the best hit's best link."""
    limit, best = evidence.plan.limit, int(scores.argmax())
    page = ranking.rows[:limit].tolist()
    full = ROOMY_PAGE <= limit < len(ranking.rows) and not evidence.subject
    if not full or scores[best] == -np.inf or rows[best] in page or not ranking.paths.keys().isdisjoint(page):
        return ranking
    lowered = ranking.scores.copy()
    lowered[limit - 1 :] -= 2 * JUST_BELOW
    place = lowered[limit - 1 : limit] + np.float32(JUST_BELOW)
    return Ranking(ranking.rows, lowered, ranking.paths).joined(rows[best : best + 1], place, [paths[best]])


def _ends(bridges: list[Bridge]) -> tuple[Rows, Rows]:
    return np.array([bridge.link.row for bridge in bridges]), np.array([bridge.link.seed for bridge in bridges])


def _most_promising(evidence: Evidence, bridges: list[Bridge], seeds: dict[int, float]) -> list[Bridge]:
    if len(bridges) <= SCORED:
        return bridges
    keywords, (rows, from_rows) = evidence.keywords, _ends(bridges)
    added = keywords.beyond(keywords.by_term(rows), keywords.by_term(from_rows))
    promise = 2 * added + np.array([bridge.specificity + 0.05 * seeds[bridge.link.seed] for bridge in bridges])
    return [bridges[place] for place in np.argsort(-promise, kind="stable")[:SCORED].tolist()]


def _link_signals(evidence: Evidence, bridges: list[Bridge]) -> Signals:
    asked_for = {row for named in evidence.named for row in titled_rows(named)}
    to_title, to_subject, from_title, by_document, from_asked, degree, namesakes, others = np.array(
        [
            (
                link.role == "title",
                link.role == "subject",
                link.seed_role == "title",
                not link.entity_id,
                link.seed in asked_for,
                link.degree,
                namesakes,
                others,
            )
            for link, _, others, namesakes in bridges
        ],
        np.float32,
    ).T
    return {
        "link": np.ones(len(bridges), np.float32),
        "link_to_title": to_title,
        "link_to_subject": to_subject,
        "link_from_title": from_title * (1 - to_title),
        "link_to_chunk": evidence.scope.columns["chunk"][[bridge.link.row for bridge in bridges]] * (1 - by_document),
        "link_by_document": by_document,
        "link_degree": np.log(degree),
        "link_namesakes": np.log(namesakes),
        "other_links": np.minimum(others, 1.5),
        "link_aside": from_asked * (1 - to_title),
    }


def _gain_signals(evidence: Evidence, rows: Rows, from_rows: Rows) -> Signals:
    keywords = evidence.keywords
    terms, seed_terms = keywords.by_term(rows), keywords.by_term(from_rows)
    return {
        "link_meaning": evidence.meaning(rows),
        "added_coverage": keywords.coverage(np.maximum(terms, seed_terms)) - keywords.coverage(seed_terms),
        "added_words": keywords.beyond(terms, seed_terms),
        "repeated_words": np.minimum(terms, seed_terms).sum(axis=0) / keywords.attainable,
    }


def _lowest_of_subject(evidence: Evidence, ranking: Ranking) -> Floats:
    """When the query is a name, all that mentions it comes before anything that is linked to that."""
    own = np.isin(ranking.rows, [row for row, _ in evidence.subject.rows] if evidence.subject else [])
    lowest: Floats = ranking.scores.min(where=own, initial=0)
    return lowest
