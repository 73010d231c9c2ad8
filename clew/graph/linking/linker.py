"""Keeping the link tables in step with the memories and corrections, a batch at a time."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from clew.graph.code import index as code_index
from clew.graph.linking import code_names, lexicon, repository
from clew.graph.linking.code_names import PLACE, CodeNames, key_for, words_for
from clew.graph.linking.findings import Reach, Reading, read_correction
from clew.graph.linking.identities import ACTIONS, Code, Identities, keys_touched, learned_aliases, name_key
from clew.graph.linking.lexicon import Words
from clew.graph.linking.mentions import Joiner, spotted_words, written_as_name
from clew.graph.linking.names import key_of
from clew.graph.linking.prose import Pipeline
from clew.graph.linking.reading import MemoryReader, searchable_text
from clew.store.database import Database
from clew.store.derived.lessons import Lesson, Teacher
from clew.store.derived.links import Links, Thing
from clew.store.record.changes import ALL, Topic
from clew.store.record.decisions import CorrectionRecord
from clew.store.record.memories import MemoryRecord
from clew.store.tables import Tables

RULES_VERSION = 18
"""Raise it when the rules or the tables change: stores are then linked again."""
BATCH_ROWS = 1_000
BATCH_CHARACTERS = 400_000
READ_ROWS = 50
CURSORS: dict[Topic, str] = {"memory": "links:cursor", "correction": "links:corrections"}


class LinkBatch(NamedTuple):
    rows: list[int]
    """With those whose memory or correction is gone."""
    memories: list[MemoryRecord]
    corrections: list[CorrectionRecord]
    cursors: dict[Topic, int]
    """Where the change log stands once it is linked."""


class Linker:
    """`step` and `reset` are for one thread at a time."""

    def __init__(self, database: Database, model: str | None) -> None:
        self._database = database
        self._model = model
        self._reader: MemoryReader | None = None
        self._identities: dict[str, Identities] = {}
        self._version = json.dumps([RULES_VERSION, code_index.VERSION, model])
        with database.reading() as db:
            current = db.index_meta.get("links:version") == self._version
            current = current and all(at >= db.changes.floor(topic) for topic, at in cursors(db).items())
        if not current:
            self.reset()

    @property
    def problem(self) -> str | None:
        return self._reader.pipeline.problem if self._reader else None

    def identities(self, db: Tables, namespace: str, keys: Iterable[str] = ()) -> Identities:
        """With the learned aliases of these keys."""
        # Held in a local, so that a reader who loses a race with a correction fills only the discarded cache.
        cache = self._identities
        if namespace not in cache:
            corrections = db.corrections.of_actions(namespace, ACTIONS)
            cache[namespace] = Identities(corrections, _code_in(db, namespace, corrections))
        corrected = cache[namespace]
        return corrected.knowing(learned_aliases(db, namespace, corrected.corrected.union(keys)))

    def reset(self) -> None:
        """Empty the tables, with every memory and correction waiting to be linked."""
        with self._database.indexing() as db:
            db.links.reset()
            db.lessons.reset()
            for topic, key in CURSORS.items():
                db.index_meta.set(key, db.changes.head(topic))
            corrections = db.corrections.numbers(self._database.served)
            db.lessons.add_pending([*db.facets.rows(), *(-number for number in corrections)])
            db.index_meta.set("links:version", self._version)
            db.index_meta.set("links:generation", generation(db) + 1)
        self._identities = {}
        if self.problem:
            self._reader = None

    def step(self, until: int = ALL) -> bool:
        """Link one batch, leaving out memories that changed after `until`. False if there was nothing to do."""
        with self._database.reading() as db:
            batch = _next_batch(db, until)
            if not batch.rows:
                return False
            cited = defaultdict(list)
            for correction in db.corrections.stated_by(memory.id for memory in batch.memories):
                cited[correction.memory].append(correction)
            documents = map(db.documents.by_number, {it.document for it in batch.memories if it.document})
            paths = {document.number: document.path for document in documents if document}
        readings = [self._read(memory, paths.get(memory.document or 0), cited[memory.id]) for memory in batch.memories]
        readings += map(read_correction, batch.corrections)
        words = {reading.row: Words.of(reading.text) for reading in readings}
        if batch.rows[0] < 0:
            self._identities = {}
        with self._database.indexing() as db:
            self._write(db, batch, readings, words)
        return True

    def _read(self, memory: MemoryRecord, path: str | None, cited: list[CorrectionRecord]) -> Reading:
        if self._reader is None:
            self._reader = MemoryReader(Pipeline(self._model))
        reading = self._reader.read(memory, path if memory.type == "chunk" else None)
        for correction in cited:
            reading.declare(correction)
        return reading

    def _write(self, db: Tables, batch: LinkBatch, readings: list[Reading], words: dict[int, Words]) -> None:
        before = db.lessons.teachers(batch.rows)
        after: list[Teacher] = []
        changed: set[int] = set()
        stale = set(db.memories.rows_by_id(it.memory for it in batch.corrections if it.memory).values())
        # Read here and not earlier, since no change to the symbols can come between this and the batch's end.
        defined = db.symbols.defined_in({it.document for it in batch.memories if it.code and it.document})
        for reading in readings:
            repository.add_definitions(reading, defined.get(reading.row, ()))
        for namespace in {it.namespace for it in before} | {it.namespace for it in readings}:
            olds = [it for it in before if it.namespace == namespace]
            own = [it for it in readings if it.namespace == namespace]
            stale |= self._learn_places(db, namespace, olds, own)
            self._resolve_code(db, namespace, own)
            corrections = [it for it in batch.corrections if it.namespace == namespace and it.action in ACTIONS]
            code = _code_in(db, namespace, corrections)
            touches = {-it.number: sorted(keys_touched(it.name, it.other, code)) for it in corrections}
            news = [
                Teacher(it.row, namespace, [*it.lessons, *it.places], list(it.aliases), touches.get(it.row, []))
                for it in own
            ]
            stale |= self._learn_aliases(db, namespace, olds, news)
            stale |= self._learn(db, namespace, olds, news) | self._corrected(db, namespace, olds, news)
            joined = self._join(db, namespace, own, words)
            changed |= db.links.replace(namespace, {old.row: Links() for old in olds} | joined)
            after += news
        db.lessons.replace_teachers([old.row for old in before], after)
        db.lessons.replace_needs([old.row for old in before], [(it.row, it.namespace, it.needs) for it in readings])
        db.lessons.remove_pending(batch.rows)
        db.lessons.add_pending(stale.difference(batch.rows))
        db.changes.log("links", sorted(changed))
        for topic, at in batch.cursors.items():
            db.index_meta.set(CURSORS[topic], at)

    def _learn_places(self, db: Tables, namespace: str, olds: list[Teacher], news: list[Reading]) -> set[int]:
        """Returns the rows with a name that may now mean other paths."""
        change = Counter(lesson for new in news for lesson in new.places)
        change.subtract(lesson for old in olds for lesson in old.lessons if lesson.key.startswith(PLACE))
        gained, lost = lexicon.teach(db, namespace, change)
        return set(db.lessons.rows_needing(namespace, {lesson.key for lesson in gained + lost}))

    def _resolve_code(self, db: Tables, namespace: str, readings: list[Reading]) -> None:
        written = [list(repository.candidates(reading)) for reading in readings]
        names = map(repository.names_to_know, readings, written)
        known = CodeNames(db, namespace, {name for each in names for name in each})
        corrected = self.identities(db, namespace).corrected
        for reading, own in zip(readings, written, strict=True):
            if own:
                repository.resolve(reading, own, known, corrected)
            if reading.corrected:
                reading.needs.update(word for name in reading.corrected for word in words_for(name))
                code = code_names.corrected(db, namespace, reading.corrected)
                reading.meant |= {name: [thing] for name, thing in code.items()}
                keys = set(map(key_of, code))
                reading.lessons = {lesson for lesson in reading.lessons if lesson.key not in keys}

    def _corrected(self, db: Tables, namespace: str, olds: list[Teacher], news: list[Teacher]) -> set[int]:
        """The rows whose entities a new or undone correction changes."""
        # A correction that is linked again only because of another one must not set off a third round.
        if {it.row: it.touches for it in olds if it.touches} == {it.row: it.touches for it in news if it.touches}:
            return set()
        touched = {key for teacher in olds + news for key in teacher.touches}
        touched.update(learned_aliases(db, namespace, touched).values())
        affected = self.identities(db, namespace).affected_by(touched)
        return {*db.links.rows_naming(namespace, affected), *db.lessons.rows_needing(namespace, touched)}

    def _learn_aliases(self, db: Tables, namespace: str, olds: list[Teacher], news: list[Teacher]) -> set[int]:
        """Returns the rows with a name that now stands for another entity."""
        change = Counter(alias for new in news for alias in new.aliases)
        change.subtract(alias for old in olds for alias in old.aliases)
        steps = sorted((alias, step) for alias, step in change.items() if step)
        if not steps:
            return set()
        keys = {key for alias, _ in steps for key in alias}
        before = self.identities(db, namespace, keys)
        db.lessons.count_alias_teachers(namespace, steps)
        after = self.identities(db, namespace, keys)
        keys.update(map(before.resolve, after.corrected), after.corrected)
        moved = {before.resolve(key) for key in keys if before.outcome(key) != after.outcome(key)}
        return set(db.links.rows_naming(namespace, moved))

    def _learn(self, db: Tables, namespace: str, olds: list[Teacher], news: list[Teacher]) -> set[int]:
        """Update the namespace's names. Returns the rows, linked before, that must now be linked again."""
        change = Counter(lesson for new in news for lesson in new.lessons if not lesson.key.startswith(PLACE))
        change.subtract(lesson for old in olds for lesson in old.lessons if not lesson.key.startswith(PLACE))
        gained, lost = lexicon.teach(db, namespace, change)
        stale: set[int] = set()
        if lost := [lesson for lesson in lost if lesson.reach]:
            keys = {key for lesson in lost for key in (lesson.key, name_key(lesson.spelling))}
            identities = self.identities(db, namespace, keys)
            stale.update(db.links.rows_naming(namespace, identities.affected_by(map(identities.resolve, keys))))
        return stale | _holding(db, namespace, [lesson for lesson in gained if lesson.reach], {it.row for it in news})

    def _join(self, db: Tables, namespace: str, news: list[Reading], words: dict[int, Words]) -> dict[int, Links]:
        texts = [words[reading.row] for reading in news]
        found = lexicon.find(db, namespace, texts)
        keys = {match.key for matches in found for match in matches}
        names = {name for reading in news for name in reading.names()}
        keys.update(key_for(name) if isinstance(name, Thing) else name_key(name) for name in names)
        joiner = Joiner(self.identities(db, namespace, keys))
        links: dict[int, Links] = {}
        seen: set[str] = set()
        loose: set[str] = set()
        for reading, text, matches in zip(news, texts, found, strict=True):
            owners = spotted_words(reading, text)
            links[reading.row] = joiner.join(reading, text, owners, matches)
            seen.update(text.folded)
            loose.update([word for word, owner in zip(text.folded, owners, strict=True) if owner < 0])
        lexicon.note_words(db, namespace, seen, loose)
        return links


def _code_in(db: Tables, namespace: str, corrections: list[CorrectionRecord]) -> Code:
    names = (name for it in corrections for name in (it.name, it.other) if name)
    return {name: list(map(key_for, things)) for name, things in code_names.fitting(db, namespace, names).items()}


def cursors(db: Tables) -> dict[Topic, int]:
    """The last change of each topic that has been linked."""
    return {topic: int(db.index_meta.get(key, 0)) for topic, key in CURSORS.items()}


def lag(db: Tables) -> int:
    """How many rows wait to be linked."""
    return db.lessons.count_pending() + sum(db.changes.lag(topic, at) for topic, at in cursors(db).items())


def generation(db: Tables) -> int:
    """Grows whenever the tables are emptied, which renumbers the entities."""
    return int(db.index_meta.get("links:generation", 0))


def _next_batch(db: Tables, until: int) -> LinkBatch:
    """Corrections go first, since they change how memories are linked."""
    at, pending = cursors(db), db.lessons.pending(BATCH_ROWS)
    numbers, after = db.changes.since("correction", at["correction"], BATCH_ROWS)
    if numbers := numbers or [-row for row in pending if row < 0]:
        return LinkBatch([-number for number in numbers], [], db.corrections.by_numbers(numbers), {"correction": after})
    rows, after = db.changes.since("memory", at["memory"], BATCH_ROWS, until)
    memories, size = _as_many_as_fit(db, rows or pending)
    if size < len(rows):
        rows, after = db.changes.since("memory", at["memory"], size, until)
    rows = rows or pending[:size]
    return LinkBatch(rows, [memories[row] for row in rows if row in memories], [], {"memory": after})


def _as_many_as_fit(db: Tables, rows: list[int]) -> tuple[dict[int, MemoryRecord], int]:
    """The memories of the first rows, up to a batch's characters, and how many rows that is."""
    memories: dict[int, MemoryRecord] = {}
    characters = 0
    for count, row in enumerate(rows):
        if count % READ_ROWS == 0:
            memories |= db.memories.stored(rows[count : count + READ_ROWS])
        if memory := memories.get(row):
            characters += len(memory.text) + len(memory.details or "")
        if characters > BATCH_CHARACTERS:
            return memories, max(count, 1)
    return memories, len(rows)


def _holding(db: Tables, namespace: str, lessons: list[Lesson], batch: set[int]) -> set[int]:
    """The rows, linked before this batch, whose text has one of these names."""
    sought: dict[int, list[tuple[str, int]]] = defaultdict(list)
    for spelling, reach in set(lexicon.spellings_to_seek(db, namespace, lessons)):
        for row in db.keywords.rows_with(namespace, spelling):
            if row not in batch:
                sought[row].append((spelling, reach))
    facets = db.facets.load(db.lessons.linked_among(sought) if sought else ())
    memories = db.memories.stored(facets["row"][~facets["code"]].tolist()) if len(facets) else {}
    # Keyword search also matches stems and any case, and this check costs far less than linking again.
    return {row for row, memory in memories.items() if _holds(memory, sought[row])}


def _holds(memory: MemoryRecord, spellings: list[tuple[str, int]]) -> bool:
    text = searchable_text(memory)
    if text.isascii() and not any(spelling.split()[0] in text.lower() for spelling, _ in spellings):
        return False
    words = Words.of(text)
    for spelling, reach in spellings:
        wanted = spelling.split()
        for first in (at for at, word in enumerate(words.folded) if word == wanted[0]):
            if words.folded[first : first + len(wanted)] == wanted:
                written = text[words.starts[first] : words.ends[first + len(wanted) - 1]]
                if reach == Reach.ANYWHERE or written_as_name(written, len(wanted) > 1):
                    return True
    return False
