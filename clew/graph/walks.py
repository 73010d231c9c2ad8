"""Walking around one entity or between two, as nodes and edges that people can read. Only live memories count.

Two entities are linked by a relation that a memory states, by a reference in the code, or by a memory that names both.
Having one author or one release joins nothing, so a walk may begin or end at those but never passes through.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from itertools import combinations, islice, pairwise, product
from typing import Any, NamedTuple

from clew.graph import code_relations
from clew.graph.exploring import citations, to_entities
from clew.graph.index import GraphIndex
from clew.model.entities import CO_MENTION, Edge, Graph, Node, Paths, Place
from clew.model.search import EntityRef
from clew.store.derived.links import AUTHOR, GIVEN, MENTION, RELEASE, EntityRecord
from clew.store.tables import Tables

CROWD = 12
ANCHORS = 2
ROWS_PER_NODE = 3
FEWEST_ROWS = 300
PATH_ROWS = 50_000
"""The most memories that one step of a search for paths reads."""
RAW_PATHS = 2_000
PLACE_NODES = 100
COMMUNITY_MEMBERS = 10
LOUVAIN_NODES = 2_000
DEAD_ENDS = (AUTHOR, RELEASE)


class Member(NamedTuple):
    """An entity in a memory."""

    role: int
    entity: int
    given: bool


class Link(NamedTuple):
    """One statement of a typed relation."""

    row: int
    source: int
    verb: str
    target: int
    source_role: int = MENTION
    target_role: int = MENTION
    certain: bool = True


class Step(NamedTuple):
    """From any of some entities to another."""

    nears: Collection[int]
    far: int
    role: int
    """What the far one is to the memory that links them."""
    typed: bool
    share: float


class Walk:
    """What has been read for one request. `ends` may be left even as authors."""

    def __init__(self, graph: GraphIndex, db: Tables, ends: Container[int], most_rows: int) -> None:
        self._graph, self._db, self._ends, self._most_rows = graph, db, ends, most_rows
        self.members: dict[int, list[Member]] = {}
        self.links: set[Link] = set()
        self.is_sampled = False
        """Whether the last step had too many memories or callers to follow all."""

    def steps(self, frontier: Mapping[int, EntityRecord]) -> Iterator[Step]:
        links, cut = self.typed(frontier.values())
        rows, sampled = self._rows_to_follow(list(frontier))
        self.is_sampled = cut or sampled
        for it in links:
            for near, role, far, far_role in (
                (it.source, it.source_role, it.target, it.target_role),
                (it.target, it.target_role, it.source, it.source_role),
            ):
                if near in frontier and self._leads_on(near, role):
                    yield Step((near,), far, far_role, True, 0.5 if it.certain else 0.1)
        for members in filter(None, map(self.members.get, rows)):
            nears = [it for it in members if it.entity in frontier and self._leads_on(it.entity, it.role)]
            any_near, written = [it.entity for it in nears], [it.entity for it in nears if not it.given]
            for role, far, given in members:
                if beside := written if given else any_near:
                    yield Step(beside, far, role, False, 1 / len(members))

    def typed(self, entities: Collection[EntityRecord]) -> tuple[set[Link], bool]:
        """The links that start or end at these, and whether there were more."""
        in_code, cut = code_relations.touching(self._graph, self._db, entities, self._most_rows)
        found = {Link(*it[:4], certain=it.certain) for it in in_code}
        found.update(Link(*it) for it in self._db.relations.touching([entity.number for entity in entities]))
        self.links |= found
        return found, cut

    def _leads_on(self, entity: int, role: int) -> bool:
        return role not in DEAD_ENDS or entity in self._ends

    def _rows_to_follow(self, frontier: list[int]) -> tuple[list[int], bool]:
        """The frontier's live rows, and whether some were left out. Each entity gives its best in turn."""
        turns: Counter[int] = Counter()
        order: dict[int, int] = {}
        known = set()
        mentions = self._graph.projection.mentions_of(frontier)
        for entity, row, role, live in sorted(mentions, key=lambda it: (it[1] > 0, it[3], it[2], -it[1])):
            if row in self.members:
                known.add(row)
            elif live and role <= AUTHOR and self._leads_on(entity, role):
                turns[entity] += 1
                order[row] = min(order.get(row, turns[entity]), turns[entity])
        rows = sorted(order, key=lambda row: (order[row], -row))[: self._most_rows]
        for entity, row, role, live in self._graph.projection.mentions_in(rows):
            if role <= AUTHOR:
                self.members.setdefault(row, []).append(Member(role, entity, live == GIVEN))
        return [*known, *rows], len(order) > self._most_rows


def around(graph: GraphIndex, db: Tables, start: EntityRecord, depth: int, limit: int) -> Graph:
    walk = Walk(graph, db, {start.number}, max(FEWEST_ROWS, limit * ROWS_PER_NODE))
    entities, depths = {start.number: start}, {start.number: 0}
    frontier, newest, notices = dict(entities), [], []
    for level in range(1, depth + 1):
        steps = [it for it in walk.steps(frontier) if it.far not in entities and it.role != RELEASE]
        if walk.is_sampled:
            notices.append(f"Depth {level} has too many memories to follow, so the newest were followed.")
        found, room = _most_informative(db, steps), limit - len(entities)
        newest, onward = found[:room], {it.far for it in steps if it.role not in DEAD_ENDS}
        entities |= {it.number: it for it in newest}
        depths |= {it.number: level for it in newest}
        frontier = {it.number: it for it in newest if it.number in onward}
        if len(found) > room:
            notices.append(f"Cut at {limit} nodes: {len(found) - room} more at depth {level} were left out.")
        if len(found) > room or not frontier:
            break
    walk.typed(newest)

    def is_drawn(near: int, role: int, far: int) -> bool:
        return role not in DEAD_ENDS or near == start.number or depths[far] <= depths[near]

    ranked = {
        row: sorted((it for it in named if it.entity in depths), key=lambda it: _centrality(it, depths, entities))
        for row, named in walk.members.items()
    }
    pairs = ((row, *pair) for row, named in ranked.items() for pair in linked_pairs(named))
    edges = _edges_of(db, entities, walk.links, pairs, is_drawn)
    nodes = _nodes_of(db, entities, edges, depths)
    return Graph(nodes=nodes, edges=edges, truncated=bool(notices), notices=notices + graph.all_notices)


def _centrality(member: Member, depths: Mapping[int, int], entities: Mapping[int, EntityRecord]) -> tuple[Any, ...]:
    return depths[member.entity], member.role, entities[member.entity].id


def between(graph: GraphIndex, db: Tables, start: EntityRecord, end: EntityRecord, depth: int, limit: int) -> Paths:
    ends = {start.number: start, end.number: end}
    walk = Walk(graph, db, ends, PATH_ROWS)
    routes, sampled = _shortest(walk, db, start, end, depth)
    known = db.entities.by_numbers({number for route in routes for number in route}) | ends
    likely = {frozenset((it.source, it.target)) for it in walk.links if not it.certain}
    typed = {frozenset((it.source, it.target)) for it in walk.links if it.certain}

    def order(route: tuple[int, ...]) -> tuple[Any, ...]:
        """Code's own edges say more than its being named together, and a rare entity more than a hub."""
        hops = [frozenset(hop) for hop in pairwise(route) if all(known[number].thing for number in hop)]
        weak = sum(2 - (hop in likely) for hop in hops if hop not in typed)
        return weak, math.prod(known[n].live + 1 for n in route), [known[n].key for n in route]

    ranked = sorted((route for route in routes if known.keys() >= set(route)), key=order)
    kept = ranked[:limit]
    entities = {number: known[number] for route in kept for number in route}
    hops = {frozenset(hop) for route in kept for hop in pairwise(route)}
    pairs = (
        (row, one, other)
        for row, named in walk.members.items()
        for one, other in combinations((it for it in named if it.entity in entities), 2)
        if frozenset((one.entity, other.entity)) in hops and not (one.given and other.given)
    )
    edges = _edges_of(db, entities, walk.links, pairs, lambda near, role, far: role not in DEAD_ENDS or near in ends)
    truncated = len(ranked) > limit or len(routes) == RAW_PATHS
    notices = ["There are more paths of this length."] if truncated else []
    if not kept:
        notices = [f"No path joins {start.name} and {end.name} within depth {depth}."]
    if sampled:
        notices.append("There were too many memories to follow, so the newest were followed.")
    return Paths(
        paths=[[known[number].id for number in route] for route in kept],
        nodes=_nodes_of(db, entities, edges, {number: at for route in kept for at, number in enumerate(route)}),
        edges=edges,
        truncated=truncated or sampled,
        notices=notices + graph.all_notices,
    )


Trail = dict[int, list[Collection[int]]]
"""For each entity that one side has reached, those one step nearer to where that side began."""


def _shortest(
    walk: Walk, db: Tables, start: EntityRecord, end: EntityRecord, depth: int
) -> tuple[list[tuple[int, ...]], bool]:
    """From both ends, each time from the side with less to read. Also whether some was left unread."""
    frontiers = [{it.number: it} for it in (start, end)]
    trails: list[Trail] = [{it.number: []} for it in (start, end)]
    met, sampled = frontiers[0].keys() & frontiers[1].keys(), False
    for _ in range(depth):
        if met or not all(frontiers):
            break
        side = min((0, 1), key=lambda side: sum(it.live for it in frontiers[side].values()))
        goal, reached = (end, start)[side].number, Trail()
        for step in walk.steps(frontiers[side]):
            if step.far not in trails[side] and (step.role not in DEAD_ENDS or step.far == goal):
                reached.setdefault(step.far, []).append(step.nears)
        trails[side] |= reached
        frontiers[side], sampled = db.entities.by_numbers(reached), sampled or walk.is_sampled
        met = reached.keys() & frontiers[1 - side].keys()
    routes = (
        (*before[::-1], *after[1:])
        for middle in sorted(met)
        for before in _ways_back(middle, trails[0])
        for after in _ways_back(middle, trails[1])
    )
    return list(islice(routes, RAW_PATHS)), sampled


def _ways_back(entity: int, trail: Trail) -> Iterator[tuple[int, ...]]:
    if not trail[entity]:
        yield (entity,)
    for near in sorted({near for nears in trail[entity] for near in nears}):
        yield from ((entity, *rest) for rest in _ways_back(near, trail))


def _most_informative(db: Tables, steps: list[Step]) -> list[EntityRecord]:
    """First those with a typed relation; then those that share much, and lead on without being linked to everything."""
    shares: dict[int, list[float]] = defaultdict(list)
    for step in steps:
        shares[step.far].append(step.share)
    related = {it.far for it in steps if it.typed}
    leading = {it.far for it in steps if it.typed and it.role not in DEAD_ENDS}

    def order(entity: EntityRecord) -> tuple[bool, bool, float, str]:
        worth = math.fsum(shares[entity.number]) * min(entity.live, 3) / math.log(entity.live + 8)
        return entity.number not in leading, entity.number not in related, -round(worth, 9), entity.key

    return sorted(db.entities.by_numbers(list(shares)).values(), key=order)


def linked_pairs(members: list[Member]) -> Iterator[tuple[Member, Member]]:
    """The pairs that one memory links by naming both. `members` has the most central first.

    In a memory that names a crowd, the others are linked only to the first few, or edges would grow as the square.
    """
    linked: Iterable[tuple[Member, Member]] = combinations(members, 2)
    if len(members) > CROWD:
        linked = [*combinations(members[:ANCHORS], 2), *product(members[:ANCHORS], members[ANCHORS:])]
    return ((one, other) for one, other in linked if not (one.given and other.given))


def _edges_of(
    db: Tables,
    entities: Mapping[int, EntityRecord],
    links: Iterable[Link],
    pairs: Iterable[tuple[int, Member, Member]],
    is_drawn: Callable[[int, int, int], bool],
) -> list[Edge]:
    """A typed edge for each relation between these entities, and a plain one for each other pair.

    `is_drawn` is given each end in turn, with its role and the other end.
    """
    stated: dict[tuple[int, str, int], set[int]] = defaultdict(set)
    plain: dict[tuple[int, str, int], set[int]] = defaultdict(set)
    sure = set()
    for row, source, verb, target, source_role, target_role, certain in links:
        inside = source in entities and target in entities
        if inside and is_drawn(source, source_role, target) and is_drawn(target, target_role, source):
            stated[source, verb, target].add(row)
            sure.add((source, verb, target, certain))
    typed = {frozenset((source, target)) for source, _, target in stated}
    for row, one, other in pairs:
        source, target = sorted((one.entity, other.entity), key=lambda number: entities[number].id)
        drawn = is_drawn(one.entity, one.role, other.entity) and is_drawn(other.entity, other.role, one.entity)
        if drawn and frozenset((source, target)) not in typed:
            plain[source, CO_MENTION, target].add(row)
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
            certain=group is plain or (source, verb, target, True) in sure,
        )
        for group in (stated, plain)
        for (source, verb, target), rows in group.items()
    ]
    return sorted(edges, key=lambda edge: (not edge.typed, -edge.count, edge.source, edge.target, edge.label))


def _nodes_of(
    db: Tables, entities: Mapping[int, EntityRecord], edges: list[Edge], depths: Mapping[int, int]
) -> list[Node]:
    cluster_of = communities([entity.id for entity in entities.values()], edges)
    return [
        Node(**dict(entity), depth=depths.get(number), community=cluster_of[entity.id])
        for number, entity in to_entities(db, entities.values()).items()
    ]


def place(graph: GraphIndex, db: Tables, entity: EntityRecord, degree: int, members: int) -> Place:
    near = around(graph, db, entity, depth=2, limit=PLACE_NODES)
    own, *others = near.nodes
    links = Counter(end for edge in near.edges for end in (edge.source, edge.target))
    fellows = sorted((node for node in others if node.community == own.community), key=lambda node: -links[node.id])
    return Place(
        degree=degree,
        centrality=round(betweenness(near, own.id), 4),
        community=[EntityRef(**dict(node)) for node in fellows[: min(members, COMMUNITY_MEMBERS)]],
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
