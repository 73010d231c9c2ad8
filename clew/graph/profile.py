"""All that the live memories say about one entity."""

from collections import Counter
from heapq import nlargest

from clew.graph import analysis, traversal
from clew.graph.index import GraphIndex, to_ref
from clew.model.entities import CO_MENTION, Place, Relation
from clew.model.search import EntityRef
from clew.store.derived.entities import EntityRecord
from clew.store.derived.links import SUBJECT
from clew.store.tables import Tables

MOST_ALIASES = 50
PLACE_NODES = 100
COMMUNITY_MEMBERS = 10


def aliases(graph: GraphIndex, db: Tables, entity: EntityRecord) -> list[str]:
    """Its other spellings in memories, and the names that corrections gave it."""
    identities = graph.linker.identities(db, entity.namespace)
    given = [name for key, name in identities.names.items() if identities.resolve(key) == entity.key]
    spellings = sorted({*given, *(" ".join(mention.split()) for mention in db.mentions.spellings(entity.number))})
    return [spelling for spelling in spellings if spelling.lower() != entity.name.lower()][:MOST_ALIASES]


def rows_of(db: Tables, entity: EntityRecord, limit: int) -> list[int]:
    """Those about it first, then the newest."""
    roles = db.mentions.live_roles(entity.number)
    dated = db.facets.load(roles)[["created_at", "row"]].tolist()
    return [row for *_, row in nlargest(limit, ((roles[row] <= SUBJECT, at, row) for at, row in dated))]


def relations(db: Tables, entity: EntityRecord, limit: int) -> list[Relation]:
    found = db.relations.neighbours(entity.number, limit) + db.mentions.neighbours(entity.number, limit)
    others = db.entities.by_numbers(neighbour.entity for neighbour in found)
    ids = traversal.memory_ids(db, {row for neighbour in found for row in traversal.newest(neighbour.rows)})
    return [
        Relation(
            verb=verb or CO_MENTION,
            direction=direction,
            entity=to_ref(others[other]),
            memories=[ids[row] for row in traversal.newest(rows) if row in ids],
            count=sum(row > 0 for row in rows),
            declared=min(rows) < 0,
        )
        for other, rows, verb, direction in found
        if other in others
    ]


def place(graph: GraphIndex, db: Tables, entity: EntityRecord) -> Place:
    near = traversal.around(graph, db, entity, depth=2, limit=PLACE_NODES)
    own, *others = near.nodes
    links = Counter(end for edge in near.edges for end in (edge.source, edge.target))
    fellows = sorted((node for node in others if node.community == own.community), key=lambda node: -links[node.id])
    return Place(
        degree=db.mentions.count_neighbours(entity.number),
        centrality=round(analysis.betweenness(near, own.id), 4),
        community=[EntityRef(**dict(node)) for node in fellows[:COMMUNITY_MEMBERS]],
    )
