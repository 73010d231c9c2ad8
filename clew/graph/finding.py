"""Which entities a name means, and which are spelt like one that means none."""

import difflib
from collections.abc import Container
from typing import NamedTuple

from clew.graph import code_relations
from clew.graph.code import lookup
from clew.graph.exploring import to_entities
from clew.graph.index import UNTYPED, GraphIndex
from clew.graph.linking import code_names
from clew.graph.linking.code_names import CodeNames, Context, Form, file_at, folder_at, key_for
from clew.graph.linking.names import AMBIGUOUS, TECHNOLOGIES, key_of
from clew.model.entities import Entities, FoundEntity
from clew.store.derived.links import EntityRecord, Thing, entity_id
from clew.store.tables import Tables

SUGGESTIONS = 5
MOST_SIMILAR = 20


class Meanings(NamedTuple):
    best: list[EntityRecord]
    """Those that fit equally well, the most mentioned first."""
    others: list[EntityRecord]
    """Such as the technology beside a type of its name, or the same path in another project."""


def meanings(
    graph: GraphIndex, db: Tables, namespace: str, name: str, project: str | None = None, preferred: str | None = None
) -> Meanings:
    """Code is looked for in `project` alone, or else in the `preferred` one first."""
    plain = _plain(graph, db, namespace, name)
    code = [it for it in _code(graph, db, namespace, name) if project in (None, it[0].project)]
    if plain and plain.thing and (plain not in dict(code).values() or len(code) == 1):
        if project in (None, plain.thing.project):
            return Meanings([plain], [])
        plain = None
    plain = None if plain in dict(code).values() else plain
    own = [it for it in code if it[0].project == preferred] or code
    best = sorted({entity for _, entity in own}, key=lambda it: (-it.live, it.key))
    others = [it for it in dict.fromkeys(entity for _, entity in code) if it not in best]
    if plain and not (best and (project or _code_goes_first(plain, name, own[0][0]))):
        return Meanings([plain], best + others)
    # A name that fits too many definitions to link to any is an entity too, but no other thing than they are.
    return Meanings(best, [plain, *others] if plain and plain.type != "identifier" else others)


def _code_goes_first(plain: EntityRecord, name: str, code: Thing) -> bool:
    """`Node` is the type, where there is one, and `Node.js` the technology."""
    spelt_so = name.strip("`").removesuffix("()").endswith(code.name.rpartition(".")[2])
    only_guessed = plain.type == "technology" and plain.key not in TECHNOLOGIES
    if plain.type not in UNTYPED and not only_guessed:
        return spelt_so and key_of(name) in AMBIGUOUS and plain.name != name
    return plain.shown == plain.live and (spelt_so or plain.name != name or "/" in name)


def _plain(graph: GraphIndex, db: Tables, namespace: str, name: str) -> EntityRecord | None:
    """`the herald service` finds herald, unless something has that whole name."""
    words = name.split()
    bare = words[words[0].lower() == "the" :]
    forms = (words, bare, bare[:-1] if bare and bare[-1].lower() == "service" else [])
    named = (graph.entity_named(db, namespace, " ".join(form)) for form in forms if form)
    return next((it for it in named if it and it.shown), None)


def _code(graph: GraphIndex, db: Tables, namespace: str, name: str) -> list[tuple[Thing, EntityRecord]]:
    """What `impact` would take it for in each project; else another file, an old path, a folder or a tag."""
    subjects = [it for own in db.symbols.projects(namespace) for it in lookup.find(db, namespace, [own], name)]
    choices = [
        code_relations.things_for(it.symbol) if it.symbol else [(folder_at if it.folder else file_at)(*it[1:3])]
        for it in subjects
        if not (it.symbol and it.symbol.local and len(subjects) > 1)
    ]
    if not choices or not any(it.definition for it in subjects):
        known = CodeNames(db, namespace, [name, f"v{name}"])
        things = known.places(name, Context()) or known.meant(name, Form.MARKED, Context())
        things = things or [it for it in known.places(f"v{name}", Context()) if it.type == "release"]
        choices += [[thing] for thing in things]
    if not choices and (key := key_of(name)):  # as with any name, case and separators do not matter
        alike = db.entities.by_numbers(db.entities.starting(namespace, f"{key} ", ())).values()
        choices = [[thing] for it in alike if (thing := it.thing)]
    entities = graph.entities_for(db, namespace, {thing for each in choices for thing in each})
    found = (next((it for it in each if it in entities and entities[it].shown), None) for each in choices)
    return [(thing, entities[thing]) for thing in dict.fromkeys(found) if thing]


def spelling_for(db: Tables, namespace: str, thing: Thing) -> str | None:
    """One that means nothing else in a correction."""
    place = {"identifier": f"{thing.path}:{thing.name}", "directory": f"{thing.path}/"}.get(thing.type, thing.name)
    spellings = [place, f"./{place}", f"{thing.project}/{place}"]
    meant = code_names.corrected(db, namespace, spellings)
    return next((it for it in spellings if meant.get(it) == thing), None)


def bare_tag(graph: GraphIndex, db: Tables, namespace: str, name: str, project: str | None) -> EntityRecord | None:
    """By name or id, a tag that was the first to hold no stored commit, as when two are on one. No memory names it."""
    for it in db.releases.of_namespaces([namespace]):
        id = entity_id(namespace, key := key_for(Thing("release", it.project, "", it.tag)))
        is_meant = name == id or (name == it.tag and project in (None, it.project))
        if it.commit and is_meant and not graph.ignored_by(db, namespace, it.tag):
            return EntityRecord(0, id, namespace, key, it.tag, "release", 0, 0, 0)
    return None


def find(
    graph: GraphIndex, db: Tables, namespaces: list[str], name: str | None, kind: str | None, page: range
) -> Entities:
    meant = [meanings(graph, db, namespace, name) for namespace in namespaces] if name else []
    exact = [entity.number for each in meant for entity in each.best + each.others]
    among = None
    if name:
        among = exact + [number for namespace in namespaces for number in _starting(graph, db, namespace, key_of(name))]
    kind = kind and kind.lower()
    found = db.entities.page(namespaces, among, kind, exact, page)
    types = db.entities.type_counts(namespaces, among)
    total = types.get(kind, 0) if kind else sum(types.values())
    near = similar(graph, db, namespaces, name, set(among or ()) if total else set()) if name and not exact else []
    shown = to_entities(db, [*found, *near])
    return Entities(
        items=[FoundEntity(**dict(shown[it.number]), exact=it.number in exact, named=found[it]) for it in found],
        total=total,
        next=str(page.stop) if page.stop < total else None,
        types=types,
        similar=[shown[entity.number] for entity in near],
        suggestions=[] if total else list(dict.fromkeys(entity.name for entity in near))[:SUGGESTIONS],
        notices=graph.notices,
    )


def similar(
    graph: GraphIndex, db: Tables, namespaces: list[str], name: str, listed: Container[int] = ()
) -> list[EntityRecord]:
    """Those that are spelt nearly the same, then those whose name holds this one. None of `listed` is among them."""
    key = key_of(name)
    near = db.entities.resembling(namespaces, key) if key else []
    close = difflib.get_close_matches(key, dict.fromkeys(entity.word for entity in near), SUGGESTIONS, cutoff=0.7)
    found = [entity for other in close for entity in near if entity.word == other]
    # A method or a file is also known by the end of its name.
    for namespace in namespaces if key else ():
        projects = db.symbols.projects(namespace)
        for other in lookup.nearest(db, namespace, projects, name) if projects else ():
            found += meanings(graph, db, namespace, other).best[:1]
    found.sort(key=lambda it: -max(_likeness(key, form) for form in (it.name, *_ends_of(it))))
    found += [entity for entity in near if key in entity.word]
    return [entity for entity in dict.fromkeys(found) if entity.number not in listed][:MOST_SIMILAR]


def _ends_of(entity: EntityRecord) -> list[str]:
    return [entity.name.rpartition("." if entity.type == "identifier" else "/")[2]] if entity.thing else []


def _likeness(key: str, name: str) -> float:
    return difflib.SequenceMatcher(None, key, key_of(name)).ratio()


def successors(graph: GraphIndex, db: Tables, namespace: str, old_id: str) -> list[EntityRecord]:
    """What became of the entity with this id: it was merged into another, or its name turned out to be code's."""
    spelt = {*graph.linker.identities(db, namespace).names, *db.lessons.alias_keys(namespace)}
    spelt.update(db.entities.keys_of_things(namespace))
    keys = [it for it in spelt if old_id in {entity_id(namespace, form) for form in {it, it.partition(" ")[0]}}]
    identities = graph.linker.identities(db, namespace, keys)
    found = db.entities.by_keys(namespace, map(identities.resolve, keys)).values()
    return sorted((it for it in found if it.shown), key=lambda it: (-it.live, it.key))


def _starting(graph: GraphIndex, db: Tables, namespace: str, prefix: str) -> list[int]:
    """The entities with a name or alias that starts so."""
    if not prefix:
        return []
    identities = graph.linker.identities(db, namespace)
    aliases = [key for key in (*identities.names, *TECHNOLOGIES) if key.startswith(prefix)]
    return db.entities.starting(namespace, prefix, map(identities.resolve, aliases))
