"""Keeping the link tables in step with the memories and corrections, a batch at a time."""

import json
from collections import Counter, defaultdict
from sqlite3 import Row

from clew.linking import lexicon, tables
from clew.linking.english.spotting import Evidence
from clew.linking.english.vocabulary import STOP_WORDS
from clew.linking.identities import ACTIONS, Identities, keys_touched
from clew.linking.lexicon import Words
from clew.linking.links import MENTION
from clew.linking.mentions import Joiner, Links, name_key, spotted_words, written_as_name
from clew.linking.names import key_of, parts_of, words_of
from clew.linking.reading import Lesson, Reach, Reader, Reading, Stated
from clew.linking.tokenizing import Pipeline
from clew.store.database import Database
from clew.store.record.memories import MemoryRecord
from clew.store.sql import IN_LIST, listed
from clew.store.tables import Tables

RULES_VERSION = 9
"""Raise it when the rules or the tables change: stores are then linked again."""
BATCH_ROWS = 1_000
BATCH_CHARACTERS = 400_000


class Linker:
    """`step` and `reset` are for one thread at a time."""

    def __init__(self, database: Database, model: str | None) -> None:
        self._database = database
        self._model = model
        self._reader: Reader | None = None
        self._identities: dict[str, Identities] = {}
        self._version = json.dumps([RULES_VERSION, model])
        with database.reading() as db:
            current = db.index_meta.get("links:version") == self._version
            current = current and cursor(db) >= db.changes.floor("memory")
        if not current:
            self.reset()

    @property
    def problem(self) -> str | None:
        return self._reader.pipeline.problem if self._reader else None

    def identities(self, db: Tables, namespace: str) -> Identities:
        # Held in a local, so that a reader who loses a race with a correction fills only the discarded cache.
        cache = self._identities
        if namespace not in cache:
            cache[namespace] = Identities.load(db, namespace)
        return cache[namespace]

    def reset(self) -> None:
        with self._database.writing() as db:
            tables.reset(db)
            db.index_meta.set("links:version", self._version)
            db.index_meta.set("links:cursor", db.changes.head("memory"))
            db.index_meta.set("links:generation", generation(db) + 1)
        if self.problem:
            self._reader = None

    def step(self) -> bool:
        """Link one batch. False if there was nothing to do."""
        with self._database.reading() as db:
            rows, after = _next_rows(db)
            if not rows:
                return False
            memories = list(db.memories.stored(rows).values())
            cited = _cited(db, memories)
            numbers = listed(-row for row in rows if row < 0)
            corrections = db.execute(f"SELECT * FROM corrections WHERE number {IN_LIST}", (numbers,)).fetchall()
        readings = [self._read(memory, cited[memory.id]) for memory in memories]
        readings += map(_read_correction, corrections)
        words = {reading.row: Words.of(reading.text) for reading in readings}
        if rows[0] < 0:
            self._identities = {}
        with self._database.writing() as db:
            db.execute(f"DELETE FROM link_pending WHERE row {IN_LIST}", (listed(rows),))
            self._write(db, rows, readings, words, corrections)
            if corrections:
                # One that was undone while this batch was being read has to come round again.
                vanished = "INSERT INTO link_pending SELECT -value FROM json_each(?) WHERE value NOT IN"
                db.execute(f"{vanished} (SELECT number FROM corrections)", (listed(c["number"] for c in corrections),))
            db.index_meta.set("links:cursor", after)
        return True

    def _read(self, memory: MemoryRecord, cited: list[Row]) -> Reading:
        if self._reader is None:
            self._reader = Reader(Pipeline(self._model))
        reading = self._reader.read(memory)
        for correction in cited:
            _declare(reading, correction)
        return reading

    def _write(
        self, db: Tables, rows: list[int], readings: list[Reading], words: dict[int, Words], corrections: list[Row]
    ) -> None:
        before = db.execute(f"SELECT * FROM link_rows WHERE row {IN_LIST}", (listed(rows),)).fetchall()
        touches = {
            -c["number"]: sorted(keys_touched(c["name"], c["other"])) for c in corrections if c["action"] in ACTIONS
        }
        cited = {-c["number"]: c["memory"] for c in corrections if c["memory"]}
        changed: set[int] = set()
        stale: set[int] = set()
        for namespace in {old["namespace"] for old in before} | {reading.namespace for reading in readings}:
            olds = [old for old in before if old["namespace"] == namespace]
            news = [reading for reading in readings if reading.namespace == namespace]
            stale |= self._learn(db, namespace, olds, news)
            touched = {key for old in olds if old["touches"] for key in json.loads(old["touches"])}
            touched.update(key for reading in news for key in touches.get(reading.row, ()))
            if touched:
                # A correction that is linked again only because of another one must not set off a third round.
                settled = {old["row"] for old in olds} & {reading.row for reading in news}
                if any(row not in settled for row in (*touches, *(old["row"] for old in olds if old["touches"]))):
                    stale.update(tables.rows_naming(db, namespace, self.identities(db, namespace).affected_by(touched)))
            links = {old["row"]: Links() for old in olds} | self._join(db, namespace, news, words)
            changed |= tables.write_links(db, namespace, links)
        db.executemany("DELETE FROM link_rows WHERE row = ?", [(old["row"],) for old in before])
        db.executemany(
            "INSERT INTO link_rows VALUES (?, ?, ?, ?)",
            [
                (r.row, r.namespace, _packed(r.lessons), listed(touches[r.row]) if r.row in touches else None)
                for r in readings
            ],
        )
        stale.update(
            row for (row,) in db.execute(f"SELECT row FROM memories WHERE id {IN_LIST}", (listed(cited.values()),))
        )
        db.executemany("INSERT OR IGNORE INTO link_pending VALUES (?)", [(row,) for row in stale.difference(rows)])
        db.changes.log("links", sorted(changed))

    def _learn(self, db: Tables, namespace: str, olds: list[Row], news: list[Reading]) -> set[int]:
        """Update the namespace's names. Returns the rows, linked before, that must now be linked again."""
        change = Counter(lesson for reading in news for lesson in reading.lessons)
        change.subtract(Lesson(*lesson) for old in olds for lesson in json.loads(old["lessons"]))
        gained, lost = lexicon.teach(db, namespace, change)
        stale: set[int] = set()
        if lost := [lesson for lesson in lost if lesson.reach]:
            keys = {key for lesson in lost for key in (lesson.key, name_key(lesson.spelling))}
            identities = self.identities(db, namespace)
            stale.update(tables.rows_naming(db, namespace, identities.affected_by(map(identities.resolve, keys))))
        batch = {reading.row for reading in news}
        return stale | self._holding(db, namespace, [lesson for lesson in gained if lesson.reach], batch)

    def _holding(self, db: Tables, namespace: str, lessons: list[Lesson], batch: set[int]) -> set[int]:
        """The rows, linked before this batch, whose text has one of these names."""
        sought: dict[int, list[tuple[str, int]]] = defaultdict(list)
        for spelling, reach in set(lexicon.spellings_to_seek(db, namespace, lessons)):
            for row in db.keywords.rows_with(namespace, spelling):
                if row not in batch:
                    sought[row].append((spelling, reach))
        query = f"""SELECT row, title, text, why, impact, details FROM memories JOIN link_rows USING (row)
            WHERE row {IN_LIST}"""
        # Keyword search also matches stems and any case, and this check costs far less than linking again.
        return {
            row
            for row, *fields in db.execute(query, (listed(sought),))
            if _holds("\n\n".join(filter(None, fields)), sought[row])
        }

    def _join(self, db: Tables, namespace: str, news: list[Reading], words: dict[int, Words]) -> dict[int, Links]:
        joiner = Joiner(self.identities(db, namespace))
        texts = [words[reading.row] for reading in news]
        links: dict[int, Links] = {}
        seen: set[str] = set()
        loose: set[str] = set()
        for reading, text, matches in zip(news, texts, lexicon.find(db, namespace, texts), strict=True):
            owners = spotted_words(reading, text)
            links[reading.row] = joiner.join(reading, text, owners, matches)
            seen.update(text.folded)
            loose.update([word for word, owner in zip(text.folded, owners, strict=True) if owner < 0])
        lexicon.note_words(db, namespace, seen, loose)
        return links


def cursor(db: Tables) -> int:
    """The last change to a memory that has been linked."""
    return int(db.index_meta.get("links:cursor", 0))


def generation(db: Tables) -> int:
    """Grows whenever the tables are emptied, which renumbers the entities."""
    return int(db.index_meta.get("links:generation", 0))


def _next_rows(db: Tables) -> tuple[list[int], int]:
    """The next batch, and the cursor after it. Corrections go first, since they change how memories are linked."""
    at = cursor(db)
    pending = [row for (row,) in db.execute("SELECT row FROM link_pending ORDER BY row LIMIT ?", (BATCH_ROWS,))]
    if pending and pending[0] < 0:
        return [row for row in pending if row < 0], at
    size = BATCH_ROWS
    while True:
        rows, after = db.changes.since("memory", at, size)
        rows = rows or pending[:size]
        query = f"SELECT total(length(text) + ifnull(length(details), 0)) FROM memories WHERE row {IN_LIST}"
        if size == 1 or db.execute(query, (listed(rows),)).fetchone()[0] <= BATCH_CHARACTERS:
            return rows, after
        size = max(1, min(size, len(rows)) // 2)


def _cited(db: Tables, memories: list[MemoryRecord]) -> dict[str, list[Row]]:
    """The corrections that each memory states."""
    cited = defaultdict(list)
    query = f"SELECT * FROM corrections WHERE memory {IN_LIST} ORDER BY number"
    for correction in db.execute(query, (listed(memory.id for memory in memories),)):
        cited[correction["memory"]].append(correction)
    return cited


def _read_correction(correction: Row) -> Reading:
    reading = Reading(-correction["number"], correction["namespace"])
    if correction["action"] in ("alias", "merge", "declare", "relate"):
        for name in filter(None, (correction["name"], correction["other"])):
            # `The Who` and `Will` must not claim every `the who` and `will`.
            reach = Reach.CAPITALISED if STOP_WORDS.issuperset(words_of(name)) else Reach.ANYWHERE
            reach = Reach.NOWHERE if correction["action"] == "merge" else reach
            spellings = {" ".join(words_of(name)), " ".join(parts_of(name))}
            reading.lessons.update(Lesson(key_of(name), spelling, reach, False) for spelling in spellings)
    if not correction["memory"]:
        _declare(reading, correction)
    return reading


def _declare(reading: Reading, correction: Row) -> None:
    if correction["action"] == "relate":
        reading.declared.append((correction["name"], correction["verb"], correction["other"]))
    elif correction["action"] == "declare":
        evidence = Evidence.DECLARED - correction["number"] if correction["type"] else Evidence.NONE
        reading.stated.append(Stated(correction["name"], MENTION, correction["type"] or "other", evidence))


def _holds(text: str, spellings: list[tuple[str, int]]) -> bool:
    words = Words.of(text)
    for spelling, reach in spellings:
        wanted = spelling.split()
        for first in (at for at, word in enumerate(words.folded) if word == wanted[0]):
            if words.folded[first : first + len(wanted)] == wanted:
                written = text[words.starts[first] : words.ends[first + len(wanted) - 1]]
                if reach == Reach.ANYWHERE or written_as_name(written, len(wanted) > 1):
                    return True
    return False


def _packed(lessons: set[Lesson]) -> str:
    return json.dumps(list(lessons), separators=(",", ":"))
