"""Replaces a document's chunks with new ones, and keeps what should outlive the change.

That is the id of a passage that stays, the earlier text of one that changed, the marks of one that left, and any
extracted fact that a person has touched.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from clew.engine.saving import Cleaner
from clew.store.record.documents import DocumentRecord, MarksRecord, digest_of
from clew.store.record.memories import MARKED, Columns, MemoryRecord
from clew.store.writer import Writer

EARLIER_TEXTS = 3
"""How many are kept for each passage."""
SHARED_WORDS = 0.4
"""How much a passage under another heading must have in common with an old one to be its new text."""
NEIGHBOURS = 30
"""How many new passages on each side are compared with an old one."""


class NewChunk(NamedTuple):
    columns: Columns
    if_new: Columns
    """A date and an author. If they are only those of the file's latest edit, a passage that stays keeps its own."""
    own: bool = False
    """They are those of its own lines."""


class ChunkKeeper:
    """For one transaction."""

    def __init__(self, writer: Writer, clean: Cleaner) -> None:
        self._writer, self._db, self._clean = writer, writer.db, clean
        self._kept_facts = 0
        self._still_marked: dict[str, None] = {}

    def replace(
        self, document: DocumentRecord, chunks: Sequence[NewChunk], restate: bool = False, was_draft: bool = False
    ) -> None:
        """With `restate`, the passages that stay take `if_new` too. What only a draft said is no earlier text."""
        stay, left = _matched(self._db.memories.chunks_of(document.number), chunks)
        waiting = self._db.marks.digests(document.namespace, document.project)
        rows = []
        for place, chunk in enumerate(chunks):
            columns = chunk.columns | {"document": document.number}
            if kept := stay.get(place):
                columns |= {"pinned": kept.pinned} | (chunk.if_new if restate or chunk.own or kept.undated else {})
                if self._writer.update(kept, columns, None):
                    self._point_facts(self._db.memories.extracted_from(kept), kept.id)
            else:
                rows.append(self._writer.insert(columns | chunk.if_new))
        added = sorted(self._db.memories.stored(rows).values(), key=lambda chunk: chunk.row)
        for new in added if waiting else ():
            if (digest := digest_of(new.text)) in waiting:
                self._mark(new, self._db.marks.take(document.namespace, document.project, digest))
        for old, successor in _paired(left, added):
            self._take_out(document, old, successor, was_draft)

    def drop(self, document: DocumentRecord) -> None:
        """For a document whose file is gone."""
        self.replace(document, [])
        for rest in self._db.memories.of_document(document.number):
            if rest.type == "fact" and self._is_touched(rest):
                self._writer.update(
                    rest, dict.fromkeys(("document", "extracted_from", "first_line", "last_line")), None
                )
            else:
                self._writer.delete(rest)
        self._db.documents.delete(document.number)

    def notices(self) -> list[str]:
        notices = [
            f"A passage of {path} has changed, and is still archived or disputed. Lift that if the edit has settled it."
            for path in self._still_marked
        ]
        if kept := self._kept_facts:
            notices.append(f"Kept {kept} extracted fact(s) that someone had worked on, though the passage changed.")
        return notices

    def _take_out(
        self, document: DocumentRecord, old: MemoryRecord, successor: MemoryRecord | None, was_draft: bool
    ) -> None:
        self._set_marks_aside(document, old)
        facts = self._db.memories.extracted_from(old)
        touched = list(filter(self._is_touched, facts))
        self._kept_facts += len(touched)
        self._point_facts(touched, successor.id if successor else None)
        if successor:
            self._carry_marks(document, old, successor)
        # When today's rules find a secret in the old text, that is why it changed.
        if successor is None or self._holds_secret(old):
            self._writer.delete(old)
            return
        for fact in facts:
            if fact not in touched:
                self._writer.delete(fact)
        self._writer.update(old, {"position": None, "pinned": False}, None)
        self._writer.supersede(successor.id, [*self._db.memories.predecessors(successor.id), old.id])
        for count, earlier in enumerate(self._earlier_texts(successor)):
            unwanted = count >= EARLIER_TEXTS or (was_draft and earlier.id == old.id)
            if unwanted or earlier.text == successor.text or self._holds_secret(earlier):
                self._writer.delete(earlier, keep_earlier=True)

    def _holds_secret(self, chunk: MemoryRecord) -> bool:
        return any(map(self._clean.finds_secret, filter(None, (chunk.text, chunk.above, chunk.below))))

    def _carry_marks(self, document: DocumentRecord, old: MemoryRecord, successor: MemoryRecord) -> None:
        """A doubt outlasts an edit, until a person lifts it. A passage that was written anew starts without one."""
        alike = likeness(set(words_of(old.text)), set(words_of(successor.text))) >= SHARED_WORDS
        marks = {name: value for name, value in old.columns(MARKED if alike else ["pinned"]).items() if value}
        self._mark(successor, marks)
        if marks.keys() - {"pinned"}:
            self._still_marked[document.path] = None

    def _earlier_texts(self, chunk: MemoryRecord) -> list[MemoryRecord]:
        """Newest first."""
        found = [chunk]
        for each in found:
            found += self._db.memories.earlier_texts(each.id)
        return found[1:]

    def _point_facts(self, facts: list[MemoryRecord], source: str | None) -> None:
        chunk = self._db.memories.by_id(source) if facts and source else None
        place = chunk.columns(("first_line", "last_line", "headings")) if chunk else {}
        for fact in facts:
            moved = {"project": chunk.project} if chunk and not self._is_touched(fact) else {}
            self._writer.update(fact, place | moved | {"extracted_from": source}, None)

    def _is_touched(self, fact: MemoryRecord) -> bool:
        memories = self._db.memories
        related = memories.predecessors(fact.id) or fact.superseded_by or memories.copies_of(fact.id)
        return bool(related or any(fact.columns(MARKED).values()) or memories.versions(fact.row))

    def _set_marks_aside(self, document: DocumentRecord, old: MemoryRecord) -> None:
        marks = old.columns(MARKED) | {"successors": self._db.memories.successors(old.id)}
        if marks := {name: value for name, value in marks.items() if value}:
            # The text may have moved to a file that was saved before this one.
            if twins := self._db.memories.chunks_saying(old):
                self._mark(twins[-1], marks)
            else:
                self._db.marks.put(MarksRecord(document.namespace, document.project, digest_of(old.text), marks))

    def _mark(self, chunk: MemoryRecord, marks: dict[str, Any]) -> None:
        self._writer.update(chunk, {name: marks[name] for name in MARKED if name in marks}, None)
        for id in marks.get("successors", ()):
            note = self._db.memories.by_id(id)
            if note and note.type == "fact" and note.namespace == chunk.namespace:
                self._writer.supersede(id, [*self._db.memories.predecessors(id), chunk.id])


def likeness(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first | second), 1)


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _matched(old: list[MemoryRecord], new: Sequence[NewChunk]) -> tuple[dict[int, MemoryRecord], list[MemoryRecord]]:
    """The old chunk that stays at each place, and those that do not. It may be under a new heading, or rewrapped."""
    keys: tuple[Callable[[str, list[str]], object], ...] = (
        lambda text, headings: (text, *headings),
        lambda text, _: " ".join(text.split()),
    )
    stay: dict[int, MemoryRecord] = {}
    for key in keys:
        unused = defaultdict(list)
        for chunk in reversed(old):
            unused[key(chunk.text, chunk.headings)].append(chunk)
        for place, (columns, *_) in enumerate(new if old else ()):
            if place not in stay and (same := unused[key(columns["text"], columns["headings"])]):
                stay[place] = same.pop()
        taken = {chunk.row for chunk in stay.values()}
        old = [chunk for chunk in old if chunk.row not in taken]
    return stay, old


def _paired(left: list[MemoryRecord], added: list[MemoryRecord]) -> Iterator[tuple[MemoryRecord, MemoryRecord | None]]:
    """Each chunk that left, with the new one that is most like it: in its section, or failing that, anywhere near."""
    words = {chunk.row: set(words_of(chunk.text)) for chunk in (*left, *added)} if left else {}
    sections = defaultdict(list)
    for chunk in added:
        sections[tuple(chunk.headings)].append(chunk)
    for old in left:
        section = sections[tuple(old.headings)]
        middle = bisect_left(section or added, old.position or 0, key=lambda new: new.position or 0)
        near = (section or added)[max(middle - NEIGHBOURS, 0) : middle + NEIGHBOURS]
        scored = [(likeness(words[old.row], words[new.row]), new) for new in near]
        score, best = max(scored, key=lambda pair: pair[0], default=(0.0, None))
        yield old, best if section or score >= SHARED_WORDS else None
