"""Walking the graph: around an entity, between two, or all of it. Only live memories are stepping stones."""

import math
from collections import Counter, defaultdict
from itertools import pairwise
from sqlite3 import Row

from clew.graph.index import GraphIndex
from clew.graph.lookup import by_numbers
from clew.graph.subgraphs import CROWD, Pairs, edges_of, nodes_of, pairs_in
from clew.linking.mentions import IGNORED
from clew.model.entities import Graph, Paths
from clew.store.sql import IN_LIST, listed
from clew.store.tables import Tables

ROWS_PER_NODE = 3
FEWEST_ROWS = 300
RAW_PATHS = 2_000


def around(graph: GraphIndex, db: Tables, start: Row, depth: int, limit: int) -> Graph:
    entities: dict[int, Row] = {start["number"]: start}
    depths = {start["number"]: 0}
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
        frontier = [entity["number"] for entity in found[:room]]
        entities.update(zip(frontier, found, strict=False))
        depths.update(dict.fromkeys(frontier, level))
        if len(found) > room:
            notices.append(f"Cut at {limit} nodes: {len(found) - room} more at depth {level} were left out.")
        if len(found) > room or not frontier:
            break
    ranked = {
        row: [
            number for *_, number in sorted((depths[n], role, entities[n]["id"], n) for role, n in named if n in depths)
        ]
        for row, named in members.items()
    }
    edges = edges_of(db, entities, pairs_in(ranked))
    nodes = nodes_of(entities, edges, depths)
    return Graph(nodes=nodes, edges=edges, truncated=bool(notices), notices=notices + graph.notices)


def between(graph: GraphIndex, db: Tables, start: Row, end: Row, depth: int, limit: int) -> Paths:
    first, last = start["number"], end["number"]
    raw = graph.projection.shortest_paths(first, last, depth, RAW_PATHS) if first != last else []
    routes = {(first, *inner[1::2], last) for inner in raw} if first != last else {(first,)}
    known = by_numbers(db, [number for route in routes for number in route])
    # A path through little-mentioned entities says more than one through hubs.
    ranked = sorted(
        (route for route in routes if known.keys() >= set(route)),
        key=lambda route: (math.prod(known[n]["live"] + 1 for n in route), [known[n]["key"] for n in route]),
    )
    kept = ranked[:limit]
    entities = {number: known[number] for route in kept for number in route}
    rows_of: dict[int, set[int]] = defaultdict(set)
    for entity, row, _, live in graph.projection.mentions_of(list(entities)):
        if live:
            rows_of[entity].add(row)
    hops = {(min(hop), max(hop)) for route in kept for hop in pairwise(route)}
    pairs: Pairs = {hop: list(shared) for hop in hops if (shared := rows_of[hop[0]] & rows_of[hop[1]])}
    edges = edges_of(db, entities, pairs)
    truncated = len(ranked) > limit or len(raw) == RAW_PATHS
    notices = ["There are more paths of this length."] if truncated else []
    if not kept:
        notices = [f"No path joins {start['name']} and {end['name']} within depth {depth}."]
    return Paths(
        paths=[[known[number]["id"] for number in route] for route in kept],
        nodes=nodes_of(entities, edges, {number: at for route in kept for at, number in enumerate(route)}),
        edges=edges,
        truncated=truncated,
        notices=notices + graph.notices,
    )


def whole(db: Tables, namespaces: list[str]) -> Graph:
    found = db.execute(
        f"SELECT * FROM entities WHERE namespace {IN_LIST} AND shown ORDER BY namespace, key", (listed(namespaces),)
    )
    entities = {entity["number"]: entity for entity in found}
    members: dict[int, list[int]] = defaultdict(list)
    query = f"""SELECT row, entity FROM mentions WHERE entity {IN_LIST} AND live AND role != {IGNORED}
        ORDER BY role, position"""
    for row, entity in db.execute(query, (listed(entities),)):
        members[row].append(entity)
    edges = edges_of(db, entities, pairs_in(members))
    crowded = sum(len(named) > CROWD for named in members.values())
    notice = f"{crowded} memories name more than {CROWD} entities; those are linked to each memory's main ones only."
    return Graph(nodes=nodes_of(entities, edges, {}), edges=edges, notices=[notice] if crowded else [])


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


def _most_informative(db: Tables, shares: dict[int, float], frontier: list[int]) -> list[Row]:
    """First those with a typed relation; then those that share much, and lead on without being linked to everything."""
    related = {
        number
        for near, far in (("source", "target"), ("target", "source"))
        for (number,) in db.execute(
            f"""SELECT DISTINCT {far} FROM relations r JOIN mentions m ON (m.row, entity) = (r.row, source)
            WHERE live AND {near} {IN_LIST}""",
            (listed(frontier),),
        )
    }

    def order(entity: Row) -> tuple[bool, float, str]:
        worth = shares[entity["number"]] * min(entity["live"], 3) / math.log(entity["live"] + 8)
        return entity["number"] not in related, -round(worth, 9), entity["key"]

    return sorted(by_numbers(db, list(shares)).values(), key=order)
