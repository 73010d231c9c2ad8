"""All that the live memories say about one entity."""

import json
from collections import Counter
from sqlite3 import Row

from clew.graph import analysis, traversal
from clew.graph.index import GraphIndex, to_ref
from clew.graph.lookup import by_numbers
from clew.graph.subgraphs import memory_ids, newest
from clew.linking.links import SUBJECT
from clew.linking.mentions import IGNORED
from clew.model.entities import CO_MENTION, Place, Relation
from clew.model.search import EntityRef
from clew.store.tables import Tables

MOST_ALIASES = 50
PLACE_NODES = 100
COMMUNITY_MEMBERS = 10
TYPED = """SELECT verb, iif(source = ?1, 'out', 'in') AS direction, iif(source = ?1, target, source) AS other,
    json_group_array(r.row) AS rows FROM relations r JOIN mentions m ON (m.row, entity) = (r.row, source)
    JOIN entities e ON number = other WHERE (source = ?1 OR target = ?1) AND m.live
    GROUP BY 1, 2, 3 ORDER BY count(*) DESC, verb, direction, key LIMIT ?2"""
BESIDE = f"""FROM mentions own JOIN mentions beside USING (row)
    WHERE own.entity = ?1 AND own.live AND beside.entity != ?1 AND beside.role != {IGNORED}"""
SHARED = f"""SELECT '{CO_MENTION}' AS verb, 'both' AS direction, beside.entity AS other, json_group_array(row) AS rows
    {BESIDE} AND row > 0 GROUP BY other ORDER BY count(*) DESC, max(row) DESC, min(beside.name) LIMIT ?2"""


def aliases(graph: GraphIndex, db: Tables, entity: Row) -> list[str]:
    """Its other spellings in memories, and the names that corrections gave it."""
    written = db.execute("SELECT DISTINCT mention FROM mentions WHERE entity = ? AND live", (entity["number"],))
    identities = graph.linker.identities(db, entity["namespace"])
    given = [name for key, name in identities.names.items() if identities.resolve(key) == entity["key"]]
    spellings = sorted({*given, *(" ".join(mention.split()) for (mention,) in written)})
    return [spelling for spelling in spellings if spelling.lower() != entity["name"].lower()][:MOST_ALIASES]


def rows_of(db: Tables, entity: Row, limit: int) -> list[int]:
    query = f"""SELECT row FROM mentions JOIN memories USING (row) WHERE entity = ? AND live
        ORDER BY role > {SUBJECT}, created_at DESC, row DESC LIMIT ?"""
    return [row for (row,) in db.execute(query, (entity["number"], limit))]


def relations(db: Tables, entity: Row, limit: int) -> list[Relation]:
    groups = [group for query in (TYPED, SHARED) for group in db.execute(query, (entity["number"], limit))]
    found = [(group, json.loads(group["rows"])) for group in groups]
    others = by_numbers(db, [group["other"] for group in groups])
    ids = memory_ids(db, [row for _, rows in found for row in newest(rows)])
    return [
        Relation(
            verb=group["verb"],
            direction=group["direction"],
            entity=to_ref(others[group["other"]]),
            memories=[ids[row] for row in newest(rows) if row in ids],
            count=sum(row > 0 for row in rows),
            declared=min(rows) < 0,
        )
        for group, rows in found
        if group["other"] in others
    ]


def place(graph: GraphIndex, db: Tables, entity: Row) -> Place:
    near = traversal.around(graph, db, entity, depth=2, limit=PLACE_NODES)
    own, *others = near.nodes
    links = Counter(end for edge in near.edges for end in (edge.source, edge.target))
    fellows = sorted((node for node in others if node.community == own.community), key=lambda node: -links[node.id])
    return Place(
        degree=db.execute(f"SELECT count(DISTINCT beside.entity) {BESIDE}", (entity["number"],)).fetchone()[0],
        centrality=round(analysis.betweenness(near, own.id), 4),
        community=[EntityRef(**dict(node)) for node in fellows[:COMMUNITY_MEMBERS]],
    )
