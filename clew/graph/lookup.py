"""Finding entities by id, name, prefix or type. One that only hidden memories name is not found."""

import difflib

from clew.graph.index import GraphIndex, to_ref
from clew.linking.english import technologies
from clew.linking.names import key_of
from clew.model.entities import Entities, Entity, FoundEntity
from clew.store.derived.entities import EntityRecord
from clew.store.tables import Tables

SUGGESTIONS = 5


def to_entity(entity: EntityRecord) -> Entity:
    return Entity(**dict(to_ref(entity)), mentions=entity.live)


def by_name(graph: GraphIndex, db: Tables, namespace: str, name: str) -> EntityRecord | None:
    """`the herald service` finds herald, unless something has that whole name."""
    words = name.split()
    bare = words[words[0].lower() == "the" :]
    for form in (words, bare, bare[:-1] if bare and bare[-1].lower() == "service" else []):
        if form and (entity := graph.entity_named(db, namespace, " ".join(form))) and entity.shown:
            return entity
    return None


def find(
    graph: GraphIndex, db: Tables, namespaces: list[str], name: str | None, kind: str | None, page: range
) -> Entities:
    exact = [entity.number for namespace in namespaces if name and (entity := by_name(graph, db, namespace, name))]
    among = None
    if name:
        among = exact + [number for namespace in namespaces for number in _starting(graph, db, namespace, key_of(name))]
    found, total = db.entities.page(namespaces, among, kind and kind.lower(), exact, page)
    items = [FoundEntity(**dict(to_entity(entity)), exact=entity.number in exact) for entity in found]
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
    names = {entity.key: entity.name for entity in db.entities.resembling(namespaces, key)}
    close = difflib.get_close_matches(key, names, SUGGESTIONS, cutoff=0.7)
    return [names[other] for other in dict.fromkeys(close + [other for other in names if key in other])][:SUGGESTIONS]


def _starting(graph: GraphIndex, db: Tables, namespace: str, prefix: str) -> list[int]:
    """The entities with a name or alias that starts so."""
    if not prefix:
        return []
    identities = graph.linker.identities(db, namespace)
    aliases = [key for key in (*identities.names, *technologies.CANONICAL) if key.startswith(prefix)]
    return db.entities.starting(namespace, prefix, map(identities.resolve, aliases))
