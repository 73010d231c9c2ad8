"""Finding entities by id, name, prefix or type. One that only hidden memories name is not found."""

import difflib
from sqlite3 import Row

from clew.graph.index import GraphIndex, to_ref
from clew.linking.english import technologies
from clew.linking.names import key_of
from clew.model.entities import Entities, Entity, FoundEntity
from clew.store.sql import IN_LIST, listed
from clew.store.tables import Tables

SUGGESTIONS = 5
LAST_CHARACTER = chr(0x10FFFF)


def to_entity(entity: Row) -> Entity:
    return Entity(**dict(to_ref(entity)), mentions=entity["live"])


def by_id(db: Tables, entity_id: str) -> Row | None:
    found: Row | None = db.execute("SELECT * FROM entities WHERE id = ? AND shown", (entity_id,)).fetchone()
    return found


def by_name(graph: GraphIndex, db: Tables, namespace: str, name: str) -> Row | None:
    """`the herald service` finds herald, unless something has that whole name."""
    words = name.split()
    bare = words[words[0].lower() == "the" :]
    for form in (words, bare, bare[:-1] if bare and bare[-1].lower() == "service" else []):
        if form and (entity := graph.entity_named(db, namespace, " ".join(form))) and entity["shown"]:
            return entity
    return None


def by_numbers(db: Tables, numbers: list[int]) -> dict[int, Row]:
    found = db.execute(f"SELECT * FROM entities WHERE number {IN_LIST} AND shown", (listed(numbers),))
    return {entity["number"]: entity for entity in found}


def find(
    graph: GraphIndex, db: Tables, namespaces: list[str], name: str | None, kind: str | None, page: range
) -> Entities:
    exact = [entity["number"] for namespace in namespaces if name and (entity := by_name(graph, db, namespace, name))]
    source, values = f"entities WHERE namespace {IN_LIST}", [listed(namespaces)]
    if name:
        starting = [number for namespace in namespaces for number in _starting(graph, db, namespace, key_of(name))]
        source, values = f"entities WHERE number {IN_LIST}", [listed(exact + starting)]
    source += " AND shown" + (" AND type = ?" if kind else "")
    values += [kind.lower()] if kind else []
    total = db.execute(f"SELECT count(*) FROM {source}", values).fetchone()[0]
    found = db.execute(
        f"SELECT * FROM {source} ORDER BY number {IN_LIST} DESC, live DESC, key, namespace LIMIT ? OFFSET ?",
        (*values, listed(exact), len(page), page.start),
    )
    items = [FoundEntity(**dict(to_entity(entity)), exact=entity["number"] in exact) for entity in found]
    return Entities(
        items=items,
        total=total,
        next=str(page.stop) if page.stop < total else None,
        suggestions=suggestions(db, namespaces, name) if name and not total else [],
        notices=graph.notices,
    )


def suggestions(db: Tables, namespaces: list[str], name: str) -> list[str]:
    """Names that are spelt nearly the same, or that hold this one."""
    key = key_of(name)
    if not key:
        return []
    # A slip seldom changes both ends of a name, so only names that share one are compared.
    near = """SELECT key, name FROM entities WHERE number IN (SELECT number FROM entities WHERE namespace
        IN (SELECT value FROM json_each(?1)) AND (length(?2) > 2 AND instr(key, ?2) OR abs(length(key) - length(?2)) < 4
        AND (substr(key, 1, 2) = substr(?2, 1, 2) OR substr(key, -2) = substr(?2, -2)
            OR substr(key, 1, 1) || substr(key, -1) = substr(?2, 1, 1) || substr(?2, -1))))
        AND shown ORDER BY live DESC, key LIMIT 5000"""
    names: dict[str, str] = dict(map(tuple, db.execute(near, (listed(namespaces), key))))
    close = difflib.get_close_matches(key, names, SUGGESTIONS, cutoff=0.7)
    return [names[other] for other in dict.fromkeys(close + [other for other in names if key in other])][:SUGGESTIONS]


def _starting(graph: GraphIndex, db: Tables, namespace: str, prefix: str) -> list[int]:
    """The entities with a name or alias that starts so."""
    if not prefix:
        return []
    span = (namespace, prefix, prefix + LAST_CHARACTER)
    identities = graph.linker.identities(db, namespace)
    aliases = [key for key in (*identities.names, *technologies.CANONICAL) if key.startswith(prefix)]
    found = db.execute(
        f"""SELECT number FROM entities WHERE namespace = ? AND key >= ? AND key < ?
        UNION SELECT number FROM entities WHERE namespace = ? AND key {IN_LIST}""",
        (*span, namespace, listed(map(identities.resolve, aliases))),
    )
    return [number for (number,) in found]
