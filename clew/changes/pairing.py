"""Which memories are notes, and which of a note's nearest earlier ones are about its subject.

Two notes are a pair when they are much more alike than the later one and its other neighbours. That needs no mean or
word counts of the whole store, so it holds for three notes too, and a new note disturbs only those near it.
"""

import re
from collections.abc import Iterator

from clew.changes.statements import Statement, phrases, statement
from clew.changes.wording import Finding, about_two_things, announces, hints_at_change, settled
from clew.model.kinds import TRACKERS
from clew.store.derived.pairs import PairRecord
from clew.store.record.memories import MemoryRecord
from clew.text.lexicon import any_of, words

RELATED = Finding("may-replace", "it speaks of the same thing")
DONE = Finding("may-replace", "it may say that this is done")
RECORDS = ("git", "slack", *TRACKERS)
"""The sources that Clew's own importers give."""
CROWD = 5
LEAST_CROWD = 0.3
"""What a missing or distant neighbour counts as, so that a small store does not pair more readily than a large one."""
LEAST_SCORE = 0.53
LEAST_WITH_CHANGE, LEAST_WHEN_DONE = 0.43, 0.37
"""Less will do where the words give a second reason."""
LONG_PENALTY = 0.2
"""Two long texts from one field are alike without being about one subject."""
_DONE, _TICKET = phrases("done"), re.compile(r"#\d+|\b[A-Z]{2,}-\d+")
_NOT_YET = re.compile(rf"(?:n't|\b{any_of(words('drift.not_yet'))})[ -](?:\w+ ){{0,2}}$")


def is_note(memory: MemoryRecord) -> bool:
    """Chunks, turns of a conversation, commits and tickets are records of their time, and replace nothing."""
    recorded = memory.type == "chunk" or memory.captured or memory.thread or memory.source in RECORDS
    ticket = "status" in memory.metadata and memory.ref and memory.title
    return not (recorded or ticket or "commit" in memory.metadata)


def read(note: MemoryRecord) -> Statement:
    return statement(note.text, note.title)


def likeness(one: MemoryRecord, other: MemoryRecord, cosine: float | None) -> float:
    """From 0 to 1.5. `cosine` is on the default embedder's scale; without one, the shared words stand in for it."""
    mine, theirs = read(one).stems, read(other).stems
    shared = len(mine & theirs) / float(max(len(mine) * len(theirs), 1) ** 0.5)
    return (0.15 + 0.75 * shared if cosine is None else cosine) + shared / 2


def by_chance(among: int) -> float:
    """How much higher the best cosine is among so many notes than in a small store, if none is about the subject."""
    return min(0.06 * (among // 200).bit_length(), 0.35)


def least_cosine(among: int) -> float:
    """Under this, two notes are not worth reading."""
    return 0.3 + by_chance(among)


def pairs_of(later: MemoryRecord, near: list[tuple[float, MemoryRecord]], among: int) -> Iterator[PairRecord]:
    """`near` has its nearest earlier notes, each after its likeness, the likest first. It has `among` in all."""
    best, *others = (alike for alike, _ in near)
    crowd = sum(max(alike, LEAST_CROWD) for alike in [*others, *[0.0] * CROWD][:CROWD]) / CROWD
    for alike, earlier in near:
        if not (earlier.document and earlier.document == later.document):
            score = alike - crowd / 2 - (best - alike) - by_chance(among // 2) / 2
            if finding := _finding(earlier, later, score):
                yield PairRecord(earlier.row, later.row, *finding, round(score, 3))


def _finding(earlier: MemoryRecord, later: MemoryRecord, score: float) -> Finding | None:
    old, new = read(earlier), read(later)
    # Reading sentences costs ten times as much as comparing words.
    if 3 * len(old.stems & new.stems) >= min(len(old.stems), len(new.stems)) and (finding := settled(old, new)):
        return finding if finding.verdict == "repeats" or _may_reorder(earlier, later) else RELATED
    if not (old.whole and new.whole):
        score -= LONG_PENALTY
    if earlier.kind in ("task", "bug") and later.kind != "task" and _says_done(new):
        same_ticket = set(_TICKET.findall(old.text)) & set(_TICKET.findall(new.text))
        return DONE if same_ticket or score >= LEAST_WHEN_DONE else None
    alike = score >= LEAST_SCORE or (score >= LEAST_WITH_CHANGE and hints_at_change(old, new))
    return RELATED if alike and not about_two_things(old, new) else None


def _says_done(note: Statement) -> bool:
    """Not "is not fixed yet", nor "will be done by Friday"."""
    said = f"{note.title.lower()}. {note.lower}"
    return any(not _NOT_YET.search(said, 0, found.start()) for found in _DONE.finditer(said))


def _may_reorder(earlier: MemoryRecord, later: MemoryRecord) -> bool:
    """Not if their order is unknown, nor if a project or files of its own may be a note's qualifier."""
    unordered = (earlier.created_at == later.created_at or later.undated) and not announces(read(later))
    elsewhere = earlier.files and later.files and set(earlier.files).isdisjoint(later.files)
    return not (unordered or elsewhere or (later.project and not earlier.project))
