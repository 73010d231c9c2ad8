"""One entity's names, memories and relations, as people read them. Only live memories count."""

from collections import Counter
from collections.abc import Collection, Sequence
from heapq import nlargest

from clew.graph import code_relations
from clew.graph.index import GraphIndex, to_refs
from clew.model.entities import CO_MENTION, Entity, Relation
from clew.store.derived.links import AUTHOR, SUBJECT, EntityRecord, Neighbour
from clew.store.tables import Tables

CITED = 10
MOST_ALIASES = 50


def to_entities(db: Tables, entities: Collection[EntityRecord]) -> dict[int, Entity]:
    refs = to_refs(db, entities)
    return {it.number: Entity(**dict(refs[it.number]), mentions=it.live) for it in entities}


def citations(db: Tables, groups: Sequence[Collection[int]]) -> list[list[str]]:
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
    """Those about it first, then the newest. Of code, what people wrote of it goes before its commits."""
    roles = db.mentions.live_roles(entity.number)
    facets = db.facets.load(roles)
    times = dict(facets[["row", "created_at"]].tolist())
    lesser = {*facets["row"][facets["commit"]].tolist(), *(row for row, role in roles.items() if role > AUTHOR)}
    return nlargest(limit, times, lambda row: (row not in lesser, roles[row] <= SUBJECT, times[row], row))


def rows_by_date(db: Tables, entities: list[EntityRecord]) -> list[int]:
    """The live memories that name all of these, newest first."""
    times = db.facets.times(set.intersection(*(set(db.mentions.live_roles(entity.number)) for entity in entities)))
    return sorted(times, key=lambda row: (times[row], row), reverse=True)


def typed_neighbours(graph: GraphIndex, db: Tables, entity: EntityRecord) -> list[Neighbour]:
    """The most often stated first. Code has many of a sort, so there each verb and direction gives one in turn."""
    found = {(it.entity, it.verb, it.direction): it for it in db.relations.neighbours(entity.number)}
    in_code, _ = code_relations.touching(graph, db, [entity])
    for row, source, verb, target, certain in in_code:
        other = (
            Neighbour(target, [row], verb, "out") if source == entity.number else Neighbour(source, [row], verb, "in")
        )
        stated = found.get(key := (other.entity, verb, other.direction))
        found[key] = stated._replace(rows=[*stated.rows, row]) if stated else other._replace(certain=certain)
    if not (entity.thing or in_code):
        return list(found.values())
    others = db.entities.by_numbers(other for other, _, _ in found)
    ranked = sorted(
        (it for it in found.values() if it.entity in others),
        key=lambda it: (not it.certain, -len(it.rows), -others[it.entity].live, others[it.entity].key),
    )
    turns = Counter[object]()

    def turn(it: Neighbour) -> tuple[bool, int, bool, str, str]:
        is_release = others[it.entity].type == "release"
        turns[group := (it.verb, it.direction, is_release)] += 1
        return is_release, turns[group], it.verb == "changed", it.verb or "", it.direction

    return sorted(ranked, key=turn)


def relation_page(graph: GraphIndex, db: Tables, entity: EntityRecord, page: range) -> tuple[list[Relation], int]:
    """The typed relations and then the co-mentions, as one list; and its length."""
    typed = typed_neighbours(graph, db, entity)
    rest = range(max(page.start - len(typed), 0), max(page.stop - len(typed), 0))
    found = typed[page.start : page.stop] + db.mentions.neighbours(entity.number, rest)
    return to_relations(db, found), len(typed) + len(db.mentions.beside(entity.number, declared=False))


def to_relations(db: Tables, found: list[Neighbour], cited: int = CITED) -> list[Relation]:
    others = to_refs(db, db.entities.by_numbers(neighbour.entity for neighbour in found).values())
    stating = citations(db, [neighbour.rows for neighbour in found])
    return [
        Relation(
            verb=verb or CO_MENTION,
            direction=direction,
            entity=others[other],
            memories=memories[:cited],
            count=sum(row > 0 for row in rows),
            declared=min(rows) < 0,
            certain=certain,
        )
        for (other, rows, verb, direction, certain), memories in zip(found, stating, strict=True)
        if other in others
    ]
