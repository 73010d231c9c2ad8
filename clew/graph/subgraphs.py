"""Turning mentions into nodes and edges that people can read: two entities are linked by the memories they share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations, product
from sqlite3 import Row

from clew.graph import analysis
from clew.graph.lookup import to_entity
from clew.model.entities import CO_MENTION, Edge, Node
from clew.store.sql import IN_LIST, listed
from clew.store.tables import Tables

Pairs = dict[tuple[int, int], list[int]]
"""The rows that two entities share, by their numbers, the lower first."""

CITED = 10
CROWD = 12
ANCHORS = 2


def pairs_in(members: Mapping[int, list[int]]) -> Pairs:
    """`members` has each row's entities, the most central first.

    In a row that names a crowd, the others are linked only to the first few, or edges would grow as the square.
    """
    pairs: Pairs = defaultdict(list)
    for row, entities in members.items():
        linked: Iterable[tuple[int, ...]] = combinations(entities, 2)
        if len(entities) > CROWD:
            linked = [*combinations(entities[:ANCHORS], 2), *product(entities[:ANCHORS], entities[ANCHORS:])]
        for one, other in linked:
            pairs[min(one, other), max(one, other)].append(row)
    return pairs


def edges_of(db: Tables, entities: Mapping[int, Row], pairs: Pairs) -> list[Edge]:
    """A typed edge for each relation between these entities, and a plain one for each other pair."""
    stated: dict[tuple[int, str, int], list[int]] = defaultdict(list)
    query = f"""SELECT r.* FROM relations r JOIN mentions m ON (m.row, entity) = (r.row, source)
        WHERE live AND source {IN_LIST}"""
    for row, source, verb, target in db.execute(query, (listed(entities),)):
        if target in entities:
            stated[source, verb, target].append(row)
    typed = {(min(source, target), max(source, target)) for source, _, target in stated}
    plain = {}
    for pair, rows in pairs.items():
        if pair not in typed:
            source, target = sorted(pair, key=lambda number: entities[number]["id"])
            plain[source, CO_MENTION, target] = rows
    ids = memory_ids(db, {row for rows in (*stated.values(), *plain.values()) for row in newest(rows)})
    edges = [
        Edge(
            source=entities[source]["id"],
            target=entities[target]["id"],
            label=verb,
            typed=group is stated,
            memories=[ids[row] for row in newest(rows) if row in ids],
            count=sum(row > 0 for row in rows),
            declared=min(rows) < 0,
        )
        for group in (stated, plain)
        for (source, verb, target), rows in group.items()
    ]
    return sorted(edges, key=lambda edge: (not edge.typed, -edge.count, edge.source, edge.target, edge.label))


def nodes_of(entities: Mapping[int, Row], edges: list[Edge], depths: Mapping[int, int]) -> list[Node]:
    communities = analysis.communities([entity["id"] for entity in entities.values()], edges)
    return [
        Node(**dict(to_entity(entity)), depth=depths.get(number), community=communities[entity["id"]])
        for number, entity in entities.items()
    ]


def newest(rows: Iterable[int]) -> list[int]:
    return sorted(rows, reverse=True)[:CITED]


def memory_ids(db: Tables, rows: Iterable[int]) -> dict[int, str]:
    return dict(map(tuple, db.execute(f"SELECT row, id FROM memories WHERE row {IN_LIST}", (listed(rows),))))
