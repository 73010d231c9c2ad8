"""Walking the graph: around an entity, or between two. Only live memories are stepping stones.

What is found is shown as nodes and edges that people can read: two entities are linked by the memories they share.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from heapq import nlargest
from itertools import combinations, pairwise, product

from clew.graph import analysis
from clew.graph.index import GraphIndex
from clew.graph.lookup import to_entity
from clew.model.entities import CO_MENTION, Edge, Graph, Node, Paths
from clew.store.derived.entities import EntityRecord
from clew.store.tables import Tables

Pairs = dict[tuple[int, int], list[int]]
"""The rows that two entities share, by their numbers, the lower first."""

CITED = 10
CROWD = 12
ANCHORS = 2
ROWS_PER_NODE = 3
FEWEST_ROWS = 300
RAW_PATHS = 2_000


def around(graph: GraphIndex, db: Tables, start: EntityRecord, depth: int, limit: int) -> Graph:
    entities: dict[int, EntityRecord] = {start.number: start}
    depths = {start.number: 0}
    members: dict[int, list[tuple[int, int]]] = defaultdict(list)
    frontier, notices = list(entities), []
    for level in range(1, depth + 1):
        rows, sampled = _rows_to_follow(graph, frontier, set(members), max(FEWEST_ROWS, limit * ROWS_PER_NODE))
        if sampled:
            notices.append(f"Depth {level} has too many memories to follow, so the newest were followed.")
        for entity, row, role, _ in graph.projection.mentions_in(rows):
            members[row].append((role, entity))
        shares: dict[int, float] = defaultdict(float)
        for row in rows:
            for _, entity in members[row]:
                if entity not in entities:
                    shares[entity] += 1 / len(members[row])
        found = _most_informative(db, shares, frontier)
        room = limit - len(entities)
        frontier = [entity.number for entity in found[:room]]
        entities.update(zip(frontier, found, strict=False))
        depths.update(dict.fromkeys(frontier, level))
        if len(found) > room:
            notices.append(f"Cut at {limit} nodes: {len(found) - room} more at depth {level} were left out.")
        if len(found) > room or not frontier:
            break
    ranked = {
        row: [number for *_, number in sorted((depths[n], role, entities[n].id, n) for role, n in named if n in depths)]
        for row, named in members.items()
    }
    edges = _edges_of(db, entities, _pairs_in(ranked))
    nodes = _nodes_of(entities, edges, depths)
    return Graph(nodes=nodes, edges=edges, truncated=bool(notices), notices=notices + graph.notices)


def between(graph: GraphIndex, db: Tables, start: EntityRecord, end: EntityRecord, depth: int, limit: int) -> Paths:
    first, last = start.number, end.number
    raw = graph.projection.shortest_paths(first, last, depth, RAW_PATHS) if first != last else []
    routes = {(first, *inner[1::2], last) for inner in raw} if first != last else {(first,)}
    known = db.entities.by_numbers([number for route in routes for number in route])
    # A path through little-mentioned entities says more than one through hubs.
    ranked = sorted(
        (route for route in routes if known.keys() >= set(route)),
        key=lambda route: (math.prod(known[n].live + 1 for n in route), [known[n].key for n in route]),
    )
    kept = ranked[:limit]
    entities = {number: known[number] for route in kept for number in route}
    rows_of: dict[int, set[int]] = defaultdict(set)
    for entity, row, _, live in graph.projection.mentions_of(list(entities)):
        if live:
            rows_of[entity].add(row)
    hops = {(min(hop), max(hop)) for route in kept for hop in pairwise(route)}
    pairs: Pairs = {hop: list(shared) for hop in hops if (shared := rows_of[hop[0]] & rows_of[hop[1]])}
    edges = _edges_of(db, entities, pairs)
    truncated = len(ranked) > limit or len(raw) == RAW_PATHS
    notices = ["There are more paths of this length."] if truncated else []
    if not kept:
        notices = [f"No path joins {start.name} and {end.name} within depth {depth}."]
    return Paths(
        paths=[[known[number].id for number in route] for route in kept],
        nodes=_nodes_of(entities, edges, {number: at for route in kept for at, number in enumerate(route)}),
        edges=edges,
        truncated=truncated,
        notices=notices + graph.notices,
    )


def _rows_to_follow(graph: GraphIndex, frontier: list[int], followed: set[int], most: int) -> tuple[list[int], bool]:
    """The frontier's live rows, and whether some were left out. Each entity gives its best in turn."""
    turns: Counter[int] = Counter()
    order: dict[int, int] = {}
    mentions = graph.projection.mentions_of(frontier)
    for entity, row, _, live in sorted(mentions, key=lambda mention: (mention[1] > 0, mention[2], -mention[1])):
        if live and row not in followed:
            turns[entity] += 1
            order[row] = min(order.get(row, turns[entity]), turns[entity])
    return sorted(order, key=lambda row: (order[row], -row))[:most], len(order) > most


def _most_informative(db: Tables, shares: dict[int, float], frontier: list[int]) -> list[EntityRecord]:
    """First those with a typed relation; then those that share much, and lead on without being linked to everything."""
    related = db.relations.related_to(frontier)

    def order(entity: EntityRecord) -> tuple[bool, float, str]:
        worth = shares[entity.number] * min(entity.live, 3) / math.log(entity.live + 8)
        return entity.number not in related, -round(worth, 9), entity.key

    return sorted(db.entities.by_numbers(list(shares)).values(), key=order)


def linked_pairs(entities: list[int]) -> Iterator[tuple[int, int]]:
    """The pairs, the lower first, that one memory links. `entities` has the most central first.

    In a memory that names a crowd, the others are linked only to the first few, or edges would grow as the square.
    """
    linked: Iterable[tuple[int, int]] = combinations(entities, 2)
    if len(entities) > CROWD:
        linked = [*combinations(entities[:ANCHORS], 2), *product(entities[:ANCHORS], entities[ANCHORS:])]
    return ((one, other) if one < other else (other, one) for one, other in linked)


def _pairs_in(members: Mapping[int, list[int]]) -> Pairs:
    pairs: Pairs = defaultdict(list)
    for row, entities in members.items():
        for pair in linked_pairs(entities):
            pairs[pair].append(row)
    return pairs


def _edges_of(db: Tables, entities: Mapping[int, EntityRecord], pairs: Pairs) -> list[Edge]:
    """A typed edge for each relation between these entities, and a plain one for each other pair."""
    stated: dict[tuple[int, str, int], list[int]] = defaultdict(list)
    for row, source, verb, target in db.relations.starting_at(entities):
        if target in entities:
            stated[source, verb, target].append(row)
    typed = {(min(source, target), max(source, target)) for source, _, target in stated}
    plain = {}
    for pair, rows in pairs.items():
        if pair not in typed:
            source, target = sorted(pair, key=lambda number: entities[number].id)
            plain[source, CO_MENTION, target] = rows
    cited = iter(citations(db, [*stated.values(), *plain.values()]))
    edges = [
        Edge(
            source=entities[source].id,
            target=entities[target].id,
            label=verb,
            typed=group is stated,
            memories=next(cited),
            count=sum(row > 0 for row in rows),
            declared=min(rows) < 0,
        )
        for group in (stated, plain)
        for (source, verb, target), rows in group.items()
    ]
    return sorted(edges, key=lambda edge: (not edge.typed, -edge.count, edge.source, edge.target, edge.label))


def _nodes_of(entities: Mapping[int, EntityRecord], edges: list[Edge], depths: Mapping[int, int]) -> list[Node]:
    communities = analysis.communities([entity.id for entity in entities.values()], edges)
    return [
        Node(**dict(to_entity(entity)), depth=depths.get(number), community=communities[entity.id])
        for number, entity in entities.items()
    ]


def citations(db: Tables, groups: list[list[int]]) -> list[list[str]]:
    """For each group of rows, the ids of its newest memories."""
    times = db.facets.times({row for rows in groups for row in rows})
    newest = [nlargest(CITED, (row for row in rows if row in times), lambda row: (times[row], row)) for rows in groups]
    ids = db.memories.ids({row for rows in newest for row in rows})
    return [[ids[row] for row in rows if row in ids] for rows in newest]
