"""Finding entities, describing one, and walking around one or between two. Only live memories count.

What is found is shown as nodes and edges that people can read: two entities are linked by the memories they share.
"""

import difflib
import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from heapq import nlargest
from itertools import combinations, pairwise, product
from typing import Any

from clew.graph.index import UNTYPED, GraphIndex, to_ref
from clew.graph.linking.code_names import CodeNames, Context, Form
from clew.graph.linking.names import TECHNOLOGIES, key_of
from clew.model.entities import CO_MENTION, Edge, Entities, Entity, FoundEntity, Graph, Node, Paths, Place, Relation
from clew.model.search import EntityRef
from clew.store.derived.links import SUBJECT, EntityRecord, Neighbour, entity_id
from clew.store.tables import Tables

SUGGESTIONS = 5
MOST_SIMILAR = 20
CITED = 10
CROWD = 12
ANCHORS = 2
ROWS_PER_NODE = 3
FEWEST_ROWS = 300
RAW_PATHS = 2_000
MOST_ALIASES = 50
PLACE_NODES = 100
COMMUNITY_MEMBERS = 10
LOUVAIN_NODES = 2_000


def to_entity(entity: EntityRecord) -> Entity:
    return Entity(**dict(to_ref(entity)), mentions=entity.live)


def by_name(graph: GraphIndex, db: Tables, namespace: str, name: str) -> EntityRecord | None:
    """`the herald service` finds herald, unless something has that whole name."""
    words = name.split()
    bare = words[words[0].lower() == "the" :]
    forms = (words, bare, bare[:-1] if bare and bare[-1].lower() == "service" else [])
    named = (graph.entity_named(db, namespace, " ".join(form)) for form in forms if form)
    plain = next((it for it in named if it and it.shown), None)
    if plain and (plain.thing or plain.type not in UNTYPED):
        return plain
    things = CodeNames(db, namespace, [name]).meant(name, Form.MARKED, Context(), any_case=not plain)
    return next((it for it in graph.entities_for(db, namespace, things).values() if it.shown), plain)


def find(
    graph: GraphIndex, db: Tables, namespaces: list[str], name: str | None, kind: str | None, page: range
) -> Entities:
    exact = [entity.number for namespace in namespaces if name and (entity := by_name(graph, db, namespace, name))]
    among = None
    if name:
        among = exact + [number for namespace in namespaces for number in _starting(graph, db, namespace, key_of(name))]
    kind = kind and kind.lower()
    found = db.entities.page(namespaces, among, kind, exact, page)
    types = db.entities.type_counts(namespaces, among)
    total = types.get(kind, 0) if kind else sum(types.values())
    near = similar(db, namespaces, name, set(among or ()) if total else set()) if name and not exact else []
    return Entities(
        items=[FoundEntity(**dict(to_entity(entity)), exact=entity.number in exact) for entity in found],
        total=total,
        next=str(page.stop) if page.stop < total else None,
        types=types,
        similar=list(map(to_entity, near)),
        suggestions=[] if total else list(dict.fromkeys(entity.name for entity in near))[:SUGGESTIONS],
        notices=graph.notices,
    )


def similar(db: Tables, namespaces: list[str], name: str, listed: Container[int] = ()) -> list[EntityRecord]:
    """Those that are spelt nearly the same, then those whose name holds this one. None of `listed` is among them."""
    key = key_of(name)
    near = [entity for entity in db.entities.resembling(namespaces, key) if entity.number not in listed] if key else []
    close = difflib.get_close_matches(key, dict.fromkeys(entity.word for entity in near), SUGGESTIONS, cutoff=0.7)
    spelt = [entity for other in close for entity in near if entity.word == other]
    return list(dict.fromkeys(spelt + [entity for entity in near if key in entity.word]))[:MOST_SIMILAR]


def joined_by(graph: GraphIndex, db: Tables, namespace: str, old_id: str) -> EntityRecord | None:
    """The entity that the one with this id was merged into."""
    for key, name in graph.linker.identities(db, namespace).names.items():
        if entity_id(namespace, key) == old_id:
            entity = graph.entity_named(db, namespace, name)
            return entity if entity and entity.shown else None
    return None


def _starting(graph: GraphIndex, db: Tables, namespace: str, prefix: str) -> list[int]:
    """The entities with a name or alias that starts so."""
    if not prefix:
        return []
    identities = graph.linker.identities(db, namespace)
    aliases = [key for key in (*identities.names, *TECHNOLOGIES) if key.startswith(prefix)]
    return db.entities.starting(namespace, prefix, map(identities.resolve, aliases))


Pairs = dict[tuple[int, int], list[int]]
"""The rows that two entities share, by their numbers, the lower first."""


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
    cluster_of = communities([entity.id for entity in entities.values()], edges)
    return [
        Node(**dict(to_entity(entity)), depth=depths.get(number), community=cluster_of[entity.id])
        for number, entity in entities.items()
    ]


def citations(db: Tables, groups: list[list[int]]) -> list[list[str]]:
    """For each group of rows, the ids of its newest memories."""
    times = db.facets.times({row for rows in groups for row in rows})
    newest = [nlargest(CITED, (row for row in rows if row in times), lambda row: (times[row], row)) for rows in groups]
    ids = db.memories.ids({row for rows in newest for row in rows})
    return [[ids[row] for row in rows if row in ids] for rows in newest]


def aliases(graph: GraphIndex, db: Tables, entity: EntityRecord) -> list[str]:
    """Its other spellings in memories, and the names that corrections gave it."""
    identities = graph.linker.identities(db, entity.namespace)
    given = [name for key, name in identities.names.items() if identities.resolve(key) == entity.key]
    spellings = sorted({*given, *(" ".join(mention.split()) for mention in db.mentions.spellings(entity.number))})
    return [spelling for spelling in spellings if spelling.lower() != entity.name.lower()][:MOST_ALIASES]


def rows_of(db: Tables, entity: EntityRecord, limit: int) -> list[int]:
    """Those about it first, then the newest."""
    roles = db.mentions.live_roles(entity.number)
    times = db.facets.times(roles)
    return nlargest(limit, times, lambda row: (roles[row] <= SUBJECT, times[row], row))


def rows_by_date(db: Tables, entities: list[EntityRecord]) -> list[int]:
    """The live memories that name all of these, newest first."""
    times = db.facets.times(set.intersection(*(set(db.mentions.live_roles(entity.number)) for entity in entities)))
    return sorted(times, key=lambda row: (times[row], row), reverse=True)


def relations(db: Tables, entity: EntityRecord, limit: int) -> list[Relation]:
    """The first of each sort."""
    first = range(limit)
    return _shown(db, db.relations.neighbours(entity.number, first) + db.mentions.neighbours(entity.number, first))


def relation_page(db: Tables, entity: EntityRecord, page: range) -> tuple[list[Relation], int]:
    """The typed relations and then the co-mentions, as one list; and its length."""
    typed = db.relations.count_neighbours(entity.number)
    rest = range(max(page.start - typed, 0), max(page.stop - typed, 0))
    found = db.relations.neighbours(entity.number, page) + db.mentions.neighbours(entity.number, rest)
    return _shown(db, found), typed + db.mentions.count_neighbours(entity.number, declared=False)


def _shown(db: Tables, found: list[Neighbour]) -> list[Relation]:
    others = db.entities.by_numbers(neighbour.entity for neighbour in found)
    cited = citations(db, [neighbour.rows for neighbour in found])
    return [
        Relation(
            verb=verb or CO_MENTION,
            direction=direction,
            entity=to_ref(others[other]),
            memories=memories,
            count=sum(row > 0 for row in rows),
            declared=min(rows) < 0,
        )
        for (other, rows, verb, direction), memories in zip(found, cited, strict=True)
        if other in others
    ]


def place(graph: GraphIndex, db: Tables, entity: EntityRecord) -> Place:
    near = around(graph, db, entity, depth=2, limit=PLACE_NODES)
    own, *others = near.nodes
    links = Counter(end for edge in near.edges for end in (edge.source, edge.target))
    fellows = sorted((node for node in others if node.community == own.community), key=lambda node: -links[node.id])
    return Place(
        degree=db.mentions.count_neighbours(entity.number, declared=True),
        centrality=round(betweenness(near, own.id), 4),
        community=[EntityRef(**dict(node)) for node in fellows[:COMMUNITY_MEMBERS]],
    )


Weighted = tuple[int, int, int]


def communities(ids: Iterable[str], edges: list[Edge]) -> dict[str, int]:
    """Each node's cluster, numbered from the largest."""
    order = sorted(ids)
    return clusters(order, _numbered(order, edges))


def clusters(order: list[str], edges: list[Weighted]) -> dict[str, int]:
    """The same, for edges that give their nodes by place in `order`."""
    import networkx

    graph = _graph(len(order), edges)
    if len(order) <= LOUVAIN_NODES and edges:
        found = networkx.community.louvain_communities(graph, seed=0)
    else:
        found = networkx.community.fast_label_propagation_communities(graph, weight="weight", seed=0)
    ranked = sorted(found, key=lambda members: (-len(members), min(members)))
    return {order[member]: number for number, members in enumerate(ranked) for member in members}


def betweenness(graph: Graph, node_id: str) -> float:
    import networkx

    order = sorted(node.id for node in graph.nodes)
    centralities = networkx.betweenness_centrality(_graph(len(order), _numbered(order, graph.edges)))
    return float(centralities[order.index(node_id)])


def _numbered(order: list[str], edges: list[Edge]) -> list[Weighted]:
    """Nodes are numbers because sets of strings are ordered differently in each process, and so would results be."""
    places = {node_id: place for place, node_id in enumerate(order)}
    return [(places[edge.source], places[edge.target], edge.count + edge.typed) for edge in edges]


def _graph(size: int, edges: list[Weighted]) -> Any:
    """networkx is imported on first use, since that takes a second."""
    import networkx

    graph = networkx.Graph()
    graph.add_nodes_from(range(size))
    graph.add_weighted_edges_from(edges)
    return graph
