"""Following the best hits' links: to memories that share an entity or a tag with one, and to documents that one cites.

A linked memory inherits its seed's score. It keeps more of it the more specific the link is, and the more it holds
of the query that the seed did not. It never passes its seed: a strong link lifts the seed with it.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clew.encoders.transformer import Floats
from clew.graph.links import EntityLink, neighbours
from clew.model.errors import StorageFailure
from clew.retrieval.catalog import Rows
from clew.retrieval.fusion import Matches
from clew.retrieval.names import Names, titled_rows
from clew.retrieval.plan import Indexes
from clew.retrieval.ranking import JUST_BELOW, Path, Ranking, Scored, Signals
from clew.retrieval.reader import Reader

SCORED = 60
ROOMY_PAGE = 8
LEADERS, FOLLOWERS = 3, 30
# A rough order of links. It picks the one that a path names, and the ones worth scoring in full.
ROLE_SHARE = {"subject": 0.7, "mention": 0.5}
ALREADY_NAMED = 0.3


class Bridge(NamedTuple):
    """The most specific link from a seed to a row. Between documents it has no entity."""

    link: EntityLink
    specificity: float
    others: float
    """The summed specificity of the other links between the two."""
    namesakes: int
    """How many memories have the entity as their title."""

    def path(self) -> Path:
        link = self.link
        return Path(link.seed, "entity", link.entity_name) if link.entity_id else Path(link.seed, "document")


def expand(ranking: Ranking, matches: Matches, indexes: Indexes, reader: Reader) -> Ranking:
    weights = matches.plan.weights
    seeds = dict(ranking.top(weights.seeds))
    if not seeds:
        return ranking
    links, notices = _links(list(seeds), matches, indexes, reader)
    ranking = replace(ranking, seeds=tuple(seeds)).noting(*notices)
    bridges = _most_promising(_bridges(links, matches), seeds, matches)
    if not bridges:
        return ranking
    rows, from_rows = _ends(bridges)
    inherited = np.array([seeds[bridge.link.seed] for bridge in bridges], np.float32)
    signals = {"seed": inherited} | _link_signals(bridges, matches) | _gain_signals(rows, from_rows, matches)
    paths = [bridge.path() for bridge in bridges]
    ceilings = np.minimum(inherited + weights.seed_lift, _lowest_of_subject(ranking, matches.names))
    ceilings = ceilings - np.float32(JUST_BELOW)
    scored = Scored.of("expand", rows, signals, weights)._replace(paths=paths, ceilings=ceilings, rivals=ranking)
    # Links that reach their ceiling keep their order.
    scores = np.minimum(scored.total, ceilings - 0.5 / (1 + np.maximum(scored.total - ceilings, 0)))
    expanded = ranking.after(scored).joined(rows, scores, paths).joined(from_rows, scores + np.float32(JUST_BELOW))
    return _with_a_link(expanded, matches, np.where(from_rows == ranking.rows[0], scores, -np.inf), paths, rows)


def lift_related(ranking: Ranking, matches: Matches, reader: Reader) -> Ranking:
    """Lifts direct hits that belong beside the best ones, though no entity links them. None takes the lead."""
    if len(ranking.rows) < 2:
        return ranking
    signals = {"other_side": _other_sides(ranking, matches.names), "same_tag": _shared_tags(ranking, reader)}
    scored = Scored.of("related", ranking.rows, signals, matches.plan.weights)
    if not scored.total.any():
        return ranking
    below = np.maximum(ranking.scores, -JUST_BELOW)
    return ranking.after(scored).ordered(ranking.rows, np.minimum(ranking.scores + scored.total, below))


def _links(seeds: list[int], matches: Matches, indexes: Indexes, reader: Reader) -> tuple[list[EntityLink], list[str]]:
    """The links from the seeds to visible rows, and notices."""
    notices = list(indexes.graph.notices)
    try:
        links = neighbours(indexes.graph, seeds, matches.plan.scope.mask, matches.promise)
    except StorageFailure as failure:
        links = []
        notices.append(f"Links between entities were skipped. {failure}")
    for seed, memory in reader.memories(seeds).items():
        if memory.links:
            with indexes.database.reading() as db:
                rows = [row for row in db.documents.linked_chunks(memory) if matches.plan.scope.allows(row)]
            links += [EntityLink(seed, "", "", row, "mention", "mention", len(rows) + 1) for row in rows]
    return links, notices


def _bridges(links: list[EntityLink], matches: Matches) -> list[Bridge]:
    named = {named.entity.id for named in matches.names.named}
    titled = Counter((link.seed, link.entity_id) for link in links if link.role == "title")
    best: dict[tuple[int, int], Bridge] = {}
    for link in links:
        namesakes = titled[link.seed, link.entity_id] if link.role == "title" else 1
        specificity = _specificity(link, namesakes) * (ALREADY_NAMED if link.entity_id in named else 1)
        if (known := best.get((link.seed, link.row))) is None:
            best[link.seed, link.row] = Bridge(link, specificity, 0.0, namesakes)
        elif specificity > known.specificity:
            best[link.seed, link.row] = Bridge(link, specificity, known.others + known.specificity, namesakes)
        else:
            best[link.seed, link.row] = known._replace(others=known.others + specificity)
    return list(best.values())


def _specificity(link: EntityLink, namesakes: int) -> float:
    if link.role == "title":
        return float(namesakes**-0.3 * link.degree**-0.1)
    return float(ROLE_SHARE[link.role] * max(link.degree - 1, 1) ** -0.4)


def _ends(bridges: list[Bridge]) -> tuple[Rows, Rows]:
    return np.array([bridge.link.row for bridge in bridges]), np.array([bridge.link.seed for bridge in bridges])


def _most_promising(bridges: list[Bridge], seeds: dict[int, float], matches: Matches) -> list[Bridge]:
    if len(bridges) <= SCORED:
        return bridges
    keywords, (rows, from_rows) = matches.keywords, _ends(bridges)
    added = keywords.beyond(keywords.by_term(rows), keywords.by_term(from_rows))
    promise = 2 * added + np.array([bridge.specificity + 0.05 * seeds[bridge.link.seed] for bridge in bridges])
    return [bridges[place] for place in np.argsort(-promise, kind="stable")[:SCORED].tolist()]


def _link_signals(bridges: list[Bridge], matches: Matches) -> Signals:
    asked_for = {row for named in matches.names.named for row in titled_rows(named)}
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
    chunk = matches.plan.scope.columns["chunk"]
    return {
        "link": np.ones(len(bridges), np.float32),
        "link_to_title": to_title,
        "link_to_subject": to_subject,
        "link_from_title": from_title * (1 - to_title),
        "link_to_chunk": chunk[[bridge.link.row for bridge in bridges]] * (1 - by_document),
        "link_by_document": by_document,
        "link_degree": np.log(degree),
        "link_namesakes": np.log(namesakes),
        "other_links": np.minimum(others, 1.5),
        "link_aside": from_asked * (1 - to_title),
    }


def _gain_signals(rows: Rows, from_rows: Rows, matches: Matches) -> Signals:
    keywords = matches.keywords
    terms, seed_terms = keywords.by_term(rows), keywords.by_term(from_rows)
    return {
        "link_meaning": matches.meaning.relative(rows),
        "added_coverage": keywords.coverage(np.maximum(terms, seed_terms)) - keywords.coverage(seed_terms),
        "added_words": keywords.beyond(terms, seed_terms),
        "repeated_words": np.minimum(terms, seed_terms).sum(axis=0) / keywords.attainable,
    }


def _lowest_of_subject(ranking: Ranking, names: Names) -> Floats:
    """When the query is a name, all that mentions it comes before anything that is linked to that."""
    own = np.isin(ranking.rows, [row for row, _ in names.subject.rows] if names.subject else [])
    lowest: Floats = ranking.scores.min(where=own, initial=0)
    return lowest


def _with_a_link(ranking: Ranking, matches: Matches, scores: Floats, paths: list[Path], rows: Rows) -> Ranking:
    """Direct hits that are all alike can fill any page. Its last place then goes to the best hit's best link."""
    limit, best = matches.plan.limit, int(scores.argmax())
    page = ranking.rows[:limit].tolist()
    full = ROOMY_PAGE <= limit < len(ranking.rows) and not matches.names.subject
    if not full or scores[best] == -np.inf or rows[best] in page or not ranking.paths.keys().isdisjoint(page):
        return ranking
    lowered = ranking.scores.copy()
    lowered[limit - 1 :] -= 2 * JUST_BELOW
    place = lowered[limit - 1 : limit] + np.float32(JUST_BELOW)
    return replace(ranking, scores=lowered).joined(rows[best : best + 1], place, [paths[best]])


def _other_sides(ranking: Ranking, names: Names) -> Floats:
    """A query that names two things needs what each is the title of, though only one of them can lead."""
    titled = [(titled_rows(named), len(named.rows)) for named in names.named]
    lifts = {row: uses**-0.5 for rows, uses in titled if ranking.rows[0] not in rows for row in rows}
    return np.array([lifts.get(row, 0) for row in ranking.rows.tolist()], np.float32)


def _shared_tags(ranking: Ranking, reader: Reader) -> Floats:
    """The share of the leaders, by score, that a row has a tag in common with."""
    shares = np.zeros(len(ranking.rows), np.float32)
    rows = ranking.rows[:FOLLOWERS].tolist()
    if not any(memory.tags for memory in reader.memories(rows[:LEADERS]).values()):
        return shares
    tags = {row: {tag.casefold() for tag in memory.tags} for row, memory in reader.memories(rows).items()}
    votes = np.exp(ranking.scores[:LEADERS] / 2)
    for place, row in enumerate(rows[1:], 1):
        own = tags.get(row, set())
        shares[place] = votes @ [
            leader != row and not own.isdisjoint(tags.get(leader, ())) for leader in rows[:LEADERS]
        ]
    return shares / np.float32(votes.sum())
