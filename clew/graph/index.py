"""The graph as the rest of Clew sees it: the link tables, and their projection kept in step with them."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clew.graph.code.index import CodeIndex
from clew.graph.linking import code_names, linker
from clew.graph.linking.code_names import key_for
from clew.graph.linking.identities import name_key
from clew.graph.linking.linker import Linker
from clew.graph.projection import Projection, RelationEdge
from clew.index import runner
from clew.model.errors import StorageFailure
from clew.model.search import EntityRef
from clew.model.settings import Settings
from clew.store.database import Database
from clew.store.derived.facets import code
from clew.store.derived.links import FOLDER, EntityRecord, MentionEdge, RelationRecord, Thing
from clew.store.record.changes import ALL, Topic
from clew.store.tables import Tables

HUB_DEGREE = 100
"""An entity that more memories name is a hub."""
UNTYPED = ("identifier", "file", "other")
"""The types that say no more of a name than its spelling does. Code of that name goes before such an entity."""
RELOAD_ROWS = 5_000
MANY_EDGES = 50_000
"""Nobody waits while a projection of more is loaded."""
REBUILDING = "The graph is being rebuilt, so some links are missing until that is done."


class GraphIndex:
    """Thread-safe."""

    def __init__(self, folder: Path, database: Database, code: CodeIndex, settings: Settings) -> None:
        self.database, self.code = database, code
        self.projection = Projection(folder, settings.graph.engine)
        self.linker = Linker(database, settings.spacy.model)
        self._hubs: dict[int, tuple[NDArray[np.int64], NDArray[np.int64]]] = {}
        self._identity = self._current_identity()
        with database.reading() as db:
            self.verbs = db.relations.verbs()
            """Every verb that a relation may have, and whether one may have been declared with it."""
            size = db.mentions.count()
        # The linker enters the rows whose links it has changed in the log, and the projection follows those.
        self.feed = runner.Feed(
            database,
            self,
            "the graph",
            topic="links",
            step=ALL,
            resume=lambda: self.projection.open(self._identity, size),
            needs=self._cursors,
            large=lambda db: db.mentions.count() > MANY_EDGES,
            prepare=self._link_in_steps,
            work_off=self._link_leftovers,
        )
        self.feed.open()
        if self.feed.cursor is None:
            self.projection.withdraw()

    @property
    def notices(self) -> list[str]:
        """Why the graph is incomplete at the moment, if it is."""
        if self.feed.state == "rebuilding":
            return [REBUILDING]
        return [f"Graph search is out of date. {cause}"] if (cause := self.feed.cause) else []

    @property
    def all_notices(self) -> list[str]:
        """For what also follows the code's references."""
        return self.notices + self.code.notices

    def apply(self, rows: list[int], cursor: int | None) -> None:
        try:
            if (cursor or 0) - (self.feed.cursor or 0) > RELOAD_ROWS or not self._update(rows):
                self.reset()
        except BaseException:
            self.feed.discard()
            raise

    def reset(self) -> list[int]:
        """Load the projection from the link tables."""
        with self.database.reading() as db:
            self._identity = self._current_identity()
            self._hubs, self.verbs = {}, db.relations.verbs()
            rows, entities, size = db.mentions.row_range(), db.entities.highest_number(), db.mentions.count()
            edges = db.mentions.edges()
            if size > MANY_EDGES:
                self.feed.take_long()
                self.projection.withdraw()
                self.feed.stop_if_closing()
                edges = self._until_closed(edges)
            self.projection.load(rows, entities, size, edges, _coded(db.relations.stated()))
        return []

    def link(self) -> None:
        """Bring the link tables up to date, or raise."""
        with self.feed.lock:
            while self.linker.step(ALL):
                pass

    def relink(self) -> None:
        """Read every memory again."""

        def link_afresh() -> None:
            self.feed.take_long(runner.PATIENCE_SECONDS)
            # Entities are numbered afresh, so the old projection would give wrong links meanwhile.
            self.projection.withdraw()
            self.linker.reset()
            self._hubs = {}
            self.link()

        self.feed.rebuild(link_afresh)

    def lag(self) -> int:
        """How many rows wait to be linked or projected."""
        with self.database.reading() as db:
            return linker.lag(db) + (1 if self.feed.cursor is None else self.feed.lag())

    def close(self) -> None:
        self.feed.close()
        with self.feed.lock:
            self.projection.close(self._identity, self.feed.cursor)

    def entities_of(self, rows: Iterable[int]) -> dict[int, list[dict[str, str]]]:
        """The fields of each row's Mentions."""
        found: dict[int, list[dict[str, str]]] = {row: [] for row in rows}
        with self.database.reading() as db:
            for row, role, written, entity in db.mentions.in_rows(found):
                fields = {"id": entity.id, "name": entity.name, "type": entity.type, "mention": written}
                if entity.type == "identifier" and (thing := entity.thing):
                    fields["path"] = thing.path
                if role != FOLDER:
                    found[row].append(fields)
        return found

    def entity_named(self, db: Tables, namespace: str, name: str) -> EntityRecord | None:
        """The entity that this name or alias stands for, as a correction would take it."""
        key, ignored = self._outcome(db, namespace, name)
        return None if ignored else db.entities.by_key(namespace, key)

    def ignored_by(self, db: Tables, namespace: str, name: str) -> str | None:
        """The id of the correction that hides this name."""
        return self._outcome(db, namespace, name)[1]

    def entities_for(self, db: Tables, namespace: str, things: Iterable[Thing]) -> dict[Thing, EntityRecord]:
        """After renames and corrections. What is ignored or in no memory is left out."""
        own = {thing: key_for(thing) for thing in things}
        identities = self.linker.identities(db, namespace, [key for thing, key in own.items() if thing.type == "file"])
        keys = {thing: identities.resolve(key) for thing, key in own.items()}
        found = db.entities.by_keys(namespace, (key for key in keys.values() if not identities.ignored_by(key)))
        return {thing: found[key] for thing, key in keys.items() if key in found}

    def rows_of(self, db: Tables, entity: EntityRecord) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Its memories, visible or not, and its role in each. A hub's are kept, since it takes long to read them."""
        if entity.degree <= HUB_DEGREE:
            return db.mentions.rows_of(entity.number)
        # Held in a local, so that a reader who loses a race with a write fills only the discarded cache.
        hubs = self._hubs
        if entity.number not in hubs:
            hubs[entity.number] = db.mentions.rows_of(entity.number)
        return hubs[entity.number]

    def _outcome(self, db: Tables, namespace: str, name: str) -> tuple[str, str | None]:
        thing = code_names.corrected(db, namespace, [name]).get(name)
        identities = self.linker.identities(db, namespace, [key_for(thing) if thing else name_key(name)])
        is_code = thing and name_key(name) not in identities.corrected
        return identities.outcome(key_for(thing) if thing and is_code else identities.own_key(name))

    def _link_leftovers(self) -> bool:
        """The code index leaves some when it is rebuilt in the background, after the last write."""
        with self.database.reading() as db:
            waiting = db.lessons.pending(1)
        if waiting and self.feed.state == "ready":
            self.feed.catch_up()
        return False

    def _current_identity(self) -> str:
        with self.database.reading() as db:
            return f"{self.database.store_id} {linker.generation(db)}"

    def _cursors(self) -> dict[Topic, int]:
        with self.database.reading() as db:
            return {**linker.cursors(db), "links": self.feed.cursor or 0}

    def _link_in_steps(self, until: int) -> Iterator[str | None]:
        while self.linker.step(until):
            yield self.linker.problem

    def _update(self, rows: list[int]) -> bool:
        """False if the projection failed, and must be loaded again."""
        with self.database.reading() as db:
            edges, relations = list(db.mentions.edges(rows)), list(db.relations.stated(rows))
        try:
            touched = self.projection.replace(rows, edges, list(_coded(relations)))
        except StorageFailure:
            return False
        self._hubs = {number: found for number, found in self._hubs.copy().items() if number not in touched}
        if relations:
            declared = {it.verb: True for it in relations if it.row < 0}
            self.verbs = {it.verb: False for it in relations} | self.verbs | declared
        return True

    def _until_closed(self, edges: Iterator[MentionEdge]) -> Iterator[MentionEdge]:
        while block := list(islice(edges, MANY_EDGES)):
            self.feed.stop_if_closing()
            yield from block


def to_ref(entity: EntityRecord) -> EntityRef:
    """Without a definition's lines."""
    ref = EntityRef(id=entity.id, name=entity.name, type=entity.type, namespace=entity.namespace)
    if thing := entity.thing:
        ref.project, ref.path = thing.project or None, thing.path or None
    return ref


def to_refs(db: Tables, entities: Collection[EntityRecord]) -> dict[int, EntityRef]:
    """By their numbers."""
    refs = {entity.number: to_ref(entity) for entity in entities}
    defined: dict[str, dict[tuple[str, str, str], int]] = {}
    for entity in entities:
        if (thing := entity.thing) and thing.type == "identifier":
            defined.setdefault(entity.namespace, {})[thing[1:]] = entity.number
    for namespace, numbers in defined.items():
        for symbol in reversed(db.symbols.at(namespace, numbers)):
            if number := numbers.get((symbol.project, symbol.path, symbol.name)):
                refs[number].lines = symbol.first, symbol.last
    return refs


def _coded(relations: Iterable[RelationRecord]) -> Iterator[RelationEdge]:
    return ((row, source, code(verb), target) for row, source, verb, target in relations)
