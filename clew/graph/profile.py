"""All that the live memories say about one entity."""

from collections import Counter
from heapq import nlargest

from clew.graph import analysis, traversal
from clew.graph.index import GraphIndex, to_ref
from clew.model.entities import CO_MENTION, Place, Relation
from clew.model.search import EntityRef
from clew.store.derived.entities import EntityRecord, Neighbour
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
    cited = traversal.citations(db, [neighbour.rows for neighbour in found])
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
    near = traversal.around(graph, db, entity, depth=2, limit=PLACE_NODES)
    own, *others = near.nodes
    links = Counter(end for edge in near.edges for end in (edge.source, edge.target))
    fellows = sorted((node for node in others if node.community == own.community), key=lambda node: -links[node.id])
    return Place(
        degree=db.mentions.count_neighbours(entity.number, declared=True),
        centrality=round(analysis.betweenness(near, own.id), 4),
        community=[EntityRef(**dict(node)) for node in fellows[:COMMUNITY_MEMBERS]],
    )
