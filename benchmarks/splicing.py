"""Growing a store past the corpora's sentences, without embedding or linking what is added.

Each added memory is the first half of one real sentence and the second half of another, drawn at random. Its vector is
midway between theirs, and its mentions are those that the linker found in the halves. Each round uses every half once,
so common words and hubs grow with the store. A name that only one sentence has is spelled anew in each round, so that
rare names stay rare. Added memories state no relations, and are in no pairs.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clew.changes.sketches import sketched
from clew.graph.linking import lexicon, linker
from clew.graph.linking.findings import Reach
from clew.graph.linking.names import key_of, words_of
from clew.model.access import owner
from clew.store.database import SqliteDatabase
from clew.store.derived import passages
from clew.store.derived.lessons import Lesson, Teacher
from clew.store.derived.links import MENTION, Linked, Links
from clew.store.record.memories import CONTENT
from clew.store.tables import Tables

BATCH = 10_000
RANK = 3
"""That of a mention's votes on its entity's name and type."""
BLANK = dict.fromkeys(CONTENT) | {"tags": [], "files": [], "pinned": False, "metadata": {}}


class Half(NamedTuple):
    text: str
    mentions: dict[str, Linked]
    rare: list[str]
    """The keys of the names that no other sentence has."""
    vector: np.ndarray


def grow(home: Path, size: int, place: Callable[[], dict[str, str]]) -> None:
    """`place` gives each new memory's namespace, project and kind."""
    with closing(SqliteDatabase(home)) as database:
        with database.reading() as db:
            model = db.meta.get("embedder")
            firsts, seconds = halves(db, model)
        choose, count = random.Random(0), len(firsts)
        for start in range(count, size, count):
            print(f"Splicing from {start:,}", file=sys.stderr)
            ending = "".join(choose.choice(letters) for letters in ("bdfgkmnprtvz", "aiou") * 2)
            drawn = [choose.sample(side, min(count, size - start)) for side in (firsts, seconds)]
            pairs = [(respelled(one, ending), respelled(two, ending)) for one, two in zip(*drawn, strict=True)]
            for at in range(0, len(pairs), BATCH):
                add(database, model, pairs[at : at + BATCH], place)
        with database.writing() as db:
            head = db.changes.head("memory")
            db.index_meta.set(linker.CURSORS["memory"], head)
            db.index_meta.set("pairs", json.dumps([json.loads(db.index_meta.get("pairs"))[0], head, 0, 0]))
            db.changes.prune("memory", head)


def halves(db: Tables, model: str) -> tuple[list[Half], list[Half]]:
    rows = db.memories.rows()
    points, vectors = db.embeddings.vectors_of(model, rows)
    vector_of = dict(zip((points // passages.PER_ROW).tolist(), vectors, strict=True))
    named: dict[int, dict[str, Linked]] = {row: {} for row in rows}
    for row, role, written, entity in db.mentions.in_rows(rows):
        named[row][entity.key] = Linked(role, len(named[row]), written, RANK, entity.name, RANK, entity.type)
    counts = Counter(key for found in named.values() for key in found)
    firsts, seconds = [], []
    for row, memory in db.memories.stored(rows).items():
        text = memory.text
        starts = {key: text.find(it.mention) for key, it in named[row].items()}
        within = {at for key, start in starts.items() for at in range(start, start + len(named[row][key].mention))}
        gaps = [at for at, character in enumerate(text) if character == " " and at not in within]
        cut = min(gaps, key=lambda at: abs(2 * at - len(text)), default=len(text))
        early = {key: it for key, it in named[row].items() if starts[key] < cut}
        late = {key: it._replace(role=MENTION) for key, it in named[row].items() if key not in early}
        for side, part, found in ((firsts, text[:cut], early), (seconds, text[cut:], late)):
            side.append(Half(part, found, [key for key in found if counts[key] == 1], vector_of[row]))
    return firsts, seconds


def respelled(half: Half, ending: str) -> Half:
    text, mentions, rare = half.text, dict(half.mentions), []
    for old in map(mentions.pop, half.rare):
        name = old.mention + ending
        text = text.replace(old.mention, name)
        mentions[key_of(name)] = old._replace(mention=name, name=name)
        rare.append(key_of(name))
    return Half(text, mentions, rare, half.vector)


def vector_of(one: Half, two: Half) -> np.ndarray:
    both = one.vector + two.vector
    return both / np.linalg.norm(both)


def add(
    database: SqliteDatabase, model: str, pairs: list[tuple[Half, Half]], place: Callable[[], dict[str, str]]
) -> None:
    with database.changing(owner()) as writer:
        added = {writer.insert(BLANK | place() | {"text": one.text + two.text}): (one, two) for one, two in pairs}
    vectors = {row: vector_of(*pair) for row, pair in added.items()}
    with database.writing() as db:
        memories = list(db.memories.stored(added).values())
        digests = [(passages.digest(text), vectors[it.row]) for it in memories for text in passages.passages(it)]
        db.embeddings.keep(model, digests)
        db.pairs.replace_sketches([], ((int(it["row"]), it.tobytes()) for it in sketched(memories, vectors)))
        for namespace in sorted({memory.namespace for memory in memories}):
            own = [memory for memory in memories if memory.namespace == namespace]
            links, teachers = {}, []
            for memory in own:
                one, two = added[memory.row]
                mentions = two.mentions | one.mentions
                spelled = {key: " ".join(words_of(mentions[key].name)) for key in one.rare + two.rare}
                lessons = [Lesson(key, spelling, Reach.ANYWHERE, False) for key, spelling in spelled.items()]
                links[memory.row] = Links(stated_at=memory.created_at, mentions=mentions)
                teachers.append(Teacher(memory.row, namespace, lessons, [], []))
            db.links.replace(namespace, links)
            db.lessons.replace_teachers([], teachers)
            lexicon.teach(db, namespace, Counter(lesson for teacher in teachers for lesson in teacher.lessons))
