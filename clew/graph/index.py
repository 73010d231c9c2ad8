"""The graph as the rest of Clew sees it: links in the record, their projection, and what a search asks of them."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from clew.graph.projection import Projection
from clew.linking import lexicon, linker
from clew.linking.english.vocabulary import FUNCTION_WORDS
from clew.linking.lexicon import Match, Words
from clew.linking.linker import Linker
from clew.linking.links import Link, Named
from clew.linking.mentions import name_key
from clew.model.errors import StorageFailure
from clew.model.search import EntityRef
from clew.model.settings import Settings
from clew.store.database import Database
from clew.store.derived.entities import EntityRecord, MentionRecord
from clew.store.derived.links import ROLES, SUBJECT
from clew.store.record.changes import Topic
from clew.store.tables import Tables

HUB_DEGREE = 100
"""Past this many memories, merely mentioning an entity says too little to link two of them."""
MOST_ABOUT = 200
MOST_SEED_ENTITIES = 60
MOST_NAMED_ROWS = 2_000
RELOAD_ROWS = 5_000


class GraphIndex:
    """Thread-safe."""

    def __init__(self, folder: Path, database: Database, settings: Settings) -> None:
        self.database = database
        self.projection = Projection(folder, settings.graph.engine)
        self.linker = Linker(database, settings.spacy.model)
        self.notices: list[str] = []
        """Why the projection is incomplete at the moment, if it is."""
        self._lock = threading.RLock()
        self._identity = self._current_identity()
        with database.reading() as db:
            self._cursor = self.projection.open(self._identity, db.mentions.count())
        self._project()

    def catch_up(self) -> list[str]:
        """Link what has changed, then update the projection. Returns notices."""
        with self._lock:
            linked = False
            while self.linker.step():
                linked = True
            notices = [self.linker.problem] if linked and self.linker.problem else []
            return notices + self._project()

    def rebuild(self, relink: bool) -> list[str]:
        """Write the projection afresh; with `relink`, first read every memory again."""
        with self._lock:
            self._cursor = None
            if relink:
                # Entities are numbered afresh, so the old projection would give wrong links meanwhile.
                self.notices = ["The graph is being rebuilt, so some links are missing until that is done."]
                self.projection.load((0, 0), 0, 0, ())
                self.linker.reset()
            return self.catch_up()

    def cursors(self) -> dict[Topic, int]:
        with self.database.reading() as db:
            return {**linker.cursors(db), "links": self._cursor or 0}

    def lag(self) -> int:
        """How many rows wait to be linked or projected."""
        with self.database.reading() as db:
            return linker.lag(db) + (1 if self._cursor is None else db.changes.lag("links", self._cursor))

    def close(self) -> None:
        with self._lock:
            self.projection.close(self._identity, self._cursor)

    def entities_of(self, rows: Iterable[int]) -> dict[int, list[dict[str, str]]]:
        """The fields of each row's Mentions."""
        found: dict[int, list[dict[str, str]]] = {row: [] for row in rows}
        with self.database.reading() as db:
            for row, _, written, entity in db.mentions.in_rows(found):
                found[row].append({"id": entity.id, "name": entity.name, "type": entity.type, "mention": written})
        return found

    def entity_named(self, db: Tables, namespace: str, name: str) -> EntityRecord | None:
        """The entity that this name or alias stands for."""
        identities = self.linker.identities(db, namespace)
        key = identities.resolve(identities.own_key(name, name_key(name)))
        return None if identities.ignored_by(key) else db.entities.by_key(namespace, key)

    def ignored_by(self, db: Tables, namespace: str, name: str) -> str | None:
        """The id of the correction that hides this name."""
        identities = self.linker.identities(db, namespace)
        return identities.ignored_by(identities.resolve(identities.own_key(name, name_key(name))))

    def named(self, query: str, namespaces: Iterable[str]) -> list[Named]:
        """The entities that a query names, in its order. Where names overlap, the longest counts."""
        words = Words.of(query)
        found = []
        with self.database.reading() as db:
            for namespace in namespaces:
                taken: set[int] = set()
                seen: set[int] = set()
                [matches] = lexicon.find(db, namespace, [words])
                for match in sorted(matches, key=lambda match: (match.first - match.last, match.first)):
                    places = range(match.first, match.last + 1)
                    span = (words.starts[match.first], words.ends[match.last])
                    if not taken.isdisjoint(places) or not _is_meant(query, words, match):
                        continue
                    if entity := self.entity_named(db, namespace, query[span[0] : span[1]]):
                        taken.update(places)
                        if entity.number not in seen:
                            seen.add(entity.number)
                            rows = db.mentions.rows_of(entity.number, len(ROLES), MOST_NAMED_ROWS)
                            found.append(Named(to_ref(entity), span, [(row, ROLES[role]) for row, role in rows]))
        return sorted(found, key=lambda named: named.span)

    def neighbours(self, seed_rows: Sequence[int]) -> list[Link]:
        """The memories that share an entity with a seed. Through a hub, only those that are about it."""
        seeds: dict[int, list[MentionRecord]] = defaultdict(list)
        with self.database.reading() as db:
            mentions = [mention for mention in db.mentions.in_rows(seed_rows) if mention.entity.degree > 1]
            mentions.sort(key=lambda mention: (mention.role > SUBJECT, mention.entity.degree, mention.entity.id))
            for mention in mentions[: MOST_SEED_ENTITIES * len(seed_rows)]:
                seeds[mention.entity.number].append(mention)
            hubs = {number for number, (first, *_) in seeds.items() if first.entity.degree > HUB_DEGREE}
            # The record's index is ordered by role, so it yields a hub's few such rows without reading the rest.
            edges = [[hub, *found] for hub in hubs for found in db.mentions.rows_of(hub, SUBJECT, MOST_ABOUT)]
        edges += self.projection.mentions_of(sorted(seeds.keys() - hubs))
        return sorted(
            Link(seed, entity.id, entity.name, row, ROLES[seed_role], ROLES[role], entity.degree)
            for number, row, role, *_ in edges
            for seed, seed_role, _, entity in seeds[number]
            if 0 < row != seed
        )

    def _current_identity(self) -> str:
        with self.database.reading() as db:
            return f"{self.database.store_id} {linker.generation(db)}"

    def _project(self) -> list[str]:
        """Bring the projection up to date. After a failure it is loaded again from the record next time."""
        cursor, self._cursor = self._cursor, None
        try:
            with self.database.reading() as db:
                head = db.changes.head("links")
                if cursor is None or not db.changes.floor("links") <= cursor <= head or head - cursor > RELOAD_ROWS:
                    self._load(db)
                elif rows := db.changes.since("links", cursor)[0]:
                    self._update(db, rows)
        except StorageFailure as failure:
            self.notices = [f"Graph search is out of date. {failure}"]
        else:
            self._cursor, self.notices = head, []
        return list(self.notices)

    def _update(self, db: Tables, rows: list[int]) -> None:
        edges = list(db.mentions.edges(rows))
        try:
            self.projection.replace(rows, edges)
        except StorageFailure:
            self._load(db)

    def _load(self, db: Tables) -> None:
        self._identity = self._current_identity()
        mentions = db.mentions
        self.projection.load(mentions.row_range(), db.entities.highest_number(), mentions.count(), mentions.edges())


def to_ref(entity: EntityRecord) -> EntityRef:
    return EntityRef(id=entity.id, name=entity.name, type=entity.type, namespace=entity.namespace)


def _is_meant(query: str, words: Words, match: Match) -> bool:
    """Case does not matter, unless the name is also everyday English: `go` is not Go, and `the who` is no band."""
    start, end = words.starts[match.first], words.ends[match.last]
    if match.last - match.first + 1 == len(words.folded):
        return True
    if _continues(query[max(0, start - 2) : start][::-1]) or _continues(query[end : end + 2]):
        return False
    capitalised = not query[start + (match.first == 0) : end].islower()
    if all(word in FUNCTION_WORDS for word in words.folded[match.first : match.last + 1]):
        return capitalised and end - start > 1
    return capitalised or match.first < match.last or any(lesson.reach for lesson in match.lessons)


def _continues(beside: str) -> bool:
    """Whether these two characters carry an identifier on, as in `worker-1` after `worker`."""
    return len(beside) == 2 and (beside[0] == "_" or (beside[0] == "-" and beside[1].isdigit()))
