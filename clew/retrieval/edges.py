"""Where a memory leads: through an entity, a relation, a document, a thread or shared words.

It leads only to what is visible.
"""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from clew.graph import links
from clew.graph.links import Reachable
from clew.index.catalog import Rows
from clew.model.errors import StorageFailure
from clew.retrieval.candidates import Matches
from clew.retrieval.ranking import Path
from clew.retrieval.relations import visible_relations
from clew.store.derived.links import MENTION, SUBJECT, EntityRecord, MentionRecord
from clew.store.record.memories import MemoryRecord
from clew.text import blocks, terms
from clew.text.words import STOP_WORDS

MOST_DECLARED = 20
NOTE_CHARACTERS, PHRASE_WORDS, MOST_OPENING = 300, 3, 20
PROCEDURE_REACH = 2
_NUMBERED = re.compile(r"\W*(?:(?:step|stage|phase|part)\b|\d{1,2}[.):]?\s)", re.IGNORECASE)
_LISTED_STEP = re.compile(r"^\s*\d{1,2}[.)]\s", re.MULTILINE)


class Way(NamedTuple):
    """From one memory, through one thing, to others."""

    key: int | str
    """What it goes through. A chain takes no way twice."""
    path: Path
    reach: Reachable
    written: str = ""
    """The name, as the memory that it leaves spells it."""
    role: int = MENTION
    """What the name is to that memory."""


class Ways:
    """For one search. Each memory and entity is looked up once."""

    def __init__(self, matches: Matches) -> None:
        self._matches, self._graph = matches, matches.indexes.graph
        self._ways: dict[int, list[Way]] = {}
        self._reached: dict[int, Reachable | None] = {}
        self._worded: dict[int, list[Way]] = {}
        self.notices = list(self._graph.notices)

    def out_of(self, rows: list[int], most: int) -> dict[int, list[Way]]:
        """Through about `most` entities of each."""
        if new := [row for row in dict.fromkeys(rows) if row not in self._ways]:
            self._ways |= {row: [] for row in new}
            for way in (*self._through_entities(new, most), *self._through_documents(new)):
                self._ways[way.path.seed].append(way)
        return self._ways

    def onward(self, rows: list[int], most: int) -> dict[int, list[Way]]:
        """For a chain, which would end at a short note that names nothing but its own subject."""
        ways = self.out_of(rows, most)
        ends = [row for row in rows if row not in self._worded and all(way.role <= SUBJECT for way in ways[row])]
        for row, text in self._matches.reader.texts(ends).items() if ends else ():
            self._worded[row] = self._through_words(row, text, ways[row]) if len(text) <= NOTE_CHARACTERS else []
        return {row: ways[row] + self._worded.get(row, []) for row in rows}

    def _through_entities(self, rows: list[int], most: int) -> list[Way]:
        try:
            mentions = sorted(links.ways_out(self._graph, rows, most), key=lambda mention: mention.entity.id)
            leads = [(it, it.entity, None) for it in mentions] + self._declared(mentions)
            new = [entity for _, entity, _ in leads if entity.number not in self._reached]
            self._reached |= dict.fromkeys(entity.number for entity in new)
            self._reached |= links.reach(self._graph, new, self._matches.scope.mask, self._matches.promise)
        except StorageFailure as failure:
            self.notices.append(f"Links between entities were skipped. {failure}")
            return []
        return [
            Way(
                entity.number,
                Path(it.row, "entity", entity.name, fact),
                reach,
                it.written,
                MENTION if fact else it.role,
            )
            for it, entity, fact in leads
            if (reach := self._reached[entity.number]) and (fact or reach.degree > 1)
        ]

    def _declared(self, mentions: list[MentionRecord]) -> list[tuple[MentionRecord, EntityRecord, str | None]]:
        """A relation that a memory states needs no way of its own, since that memory mentions both of its ends."""
        verbs = [verb for verb, declared in self._graph.verbs.items() if declared]
        ends = {it.entity.number for it in mentions if it.entity.shown > it.entity.live}
        found = [
            (mention, relation.far, str(relation))
            for outward in (True, False)
            for relation in visible_relations(ends, outward, verbs, self._matches, declared=True)
            for mention in mentions
            if mention.entity.number == relation.near.number
        ]
        return list(found[:MOST_DECLARED])

    def _through_documents(self, rows: list[int]) -> Iterator[Way]:
        chunks = (row for row in rows if self._matches.scope.columns["chunk"][row])
        for row, memory in self._matches.reader.memories(chunks).items():
            if memory.links:
                with self._matches.indexes.database.reading() as db:
                    linked = np.array(db.documents.linked_chunks(memory), np.int64)
                linked = linked[self._matches.scope.allowed(linked)]
                reach = Reachable(linked, np.full(len(linked), MENTION), len(linked) + 1, 0)
                yield Way(-row, Path(row, "document"), reach)

    def _through_words(self, row: int, text: str, named: list[Way]) -> list[Way]:
        """A thing in lower case is seldom an entity, so a phrase leads to the memories whose subject it is."""
        for way in named:
            text = text.replace(way.written, " the ")
        scope, words = self._matches.scope, self._new_phrase(text)
        # A phrase ends on its noun, and may begin with a verb that is no part of it.
        for phrase in (" ".join(words[start:]) for start in range(len(words))):
            with self._matches.indexes.database.reading() as db:
                rows = db.keywords.opening_with(phrase)
            rows = rows[scope.allowed(rows) & (rows != row)]
            rows = rows[scope.columns["namespace"][rows] == scope.columns["namespace"][row]]
            if len(newest := rows[-MOST_OPENING:]):
                reach = Reachable(newest, np.full(len(newest), SUBJECT), len(rows) + 1, len(rows))
                return [Way(phrase, Path(row, "entity", phrase, words=True), reach, phrase)]
        return []

    def _new_phrase(self, text: str) -> list[str]:
        """The last run of telling words that the question does not have. What is new in a sentence comes late."""
        for small, run in groupby(reversed(terms.WORD.findall(text)), lambda word: word.lower() in STOP_WORDS):
            words = [] if small else list(islice(run, PHRASE_WORDS))
            if words and not self._matches.question.stems.issuperset(terms.stems(words[0])):
                return words[::-1]
        return []


def beside(rows: Rows, matches: Matches) -> tuple[Rows, Rows]:
    """The rows before and after each of these in its thread or document; 0 where there is none."""
    before, after = (side.take(rows, mode="clip") for side in matches.indexes.catalog.adjacent())
    return before * matches.scope.allowed(before), after * matches.scope.allowed(after)


def steps_beside(step: int, side: int, matches: Matches) -> Iterator[int]:
    """The steps of its procedure that come before a chunk (side 0) or after it (side 1), the nearest first."""
    for _ in range(PROCEDURE_REACH):
        last, step = step, int(beside(np.array([step]), matches)[side][0])
        pair = list(matches.reader.memories([last, step]).values())
        if len(pair) < 2 or not _one_procedure(*(pair if side else pair[::-1])):
            return
        yield step


def _one_procedure(first: MemoryRecord, second: MemoryRecord) -> bool:
    """Two parts of one section that lists steps or commands; or a numbered section, after its parent or sibling."""
    if first.code or not second.headings:
        return False
    if first.headings == second.headings:
        return any(_LISTED_STEP.search(it.text) or blocks.fences(it.text) for it in (first, second))
    *parent, heading = second.headings
    return bool(_NUMBERED.match(heading)) and parent == first.headings[: len(parent)]
