"""The names that a namespace knows, and finding them in text. Nothing is loaded: the table's index is the trie."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from clew.graph.linking.findings import Reach
from clew.graph.linking.names import AMBIGUOUS, TECHNOLOGY_SPELLINGS, TECHNOLOGY_STARTS, WORD, extend, fold_name
from clew.store.derived.lessons import Lesson
from clew.store.tables import Tables

MOST_WORDS = 16
SPLIT = re.compile(f"({WORD.pattern})").split
SPLIT_ASCII = re.compile(r"([a-z0-9]+(?:[+#]{1,2}(?!\w))?|&|(?<![^\s(`'\"])\.[a-z][a-z0-9]*(?:[+#]{1,2}(?!\w))?)").split


class Words(NamedTuple):
    folded: list[str]
    starts: list[int]
    ends: list[int]

    @classmethod
    def of(cls, text: str) -> "Words":
        plain = text.isascii()
        # Gaps and words by turns, so that no Python code runs for each word.
        pieces = SPLIT_ASCII(text.lower()) if plain else SPLIT(text)
        edges = list(accumulate(map(len, pieces)))
        return cls(pieces[1::2] if plain else list(map(fold_name, pieces[1::2])), edges[:-1:2], edges[1::2])


class Match(NamedTuple):
    """The words from `first` to `last` spell a known name."""

    first: int
    last: int
    key: str
    lessons: list[Lesson]


def find(db: Tables, namespace: str, texts: list[Words]) -> list[list[Match]]:
    """Every run of words that spells a known name. Runs grow a word at a time, with one query for all texts."""
    found: list[list[Match]] = [[] for _ in texts]
    keys = set().union(*(text.folded for text in texts))
    runs: dict[int, Iterable[tuple[int, str]]] = {at: enumerate(it.folded) for at, it in enumerate(texts) if it.folded}
    for length in range(1, MOST_WORDS + 1):
        begun = db.lessons.beginning_names(namespace, keys)
        known = db.lessons.known(namespace, begun) if begun else {}
        for key in keys.intersection(TECHNOLOGY_SPELLINGS):
            reach = Reach.NOWHERE if key in AMBIGUOUS else Reach.ANYWHERE
            known.setdefault(key, []).extend(Lesson(key, form, reach, False) for form in TECHNOLOGY_SPELLINGS[key])
        alive = (keys & TECHNOLOGY_STARTS).union(begun)
        keys = set()
        for number in list(runs):
            words, begins = texts[number].folded, [run for run in runs[number] if run[1] in alive]
            if not begins:
                del runs[number]
                continue
            for at, key in [run for run in begins if run[1] in known]:
                spelling = " ".join(words[at : at + length])
                if fitting := known[key] if length == 1 else [it for it in known[key] if it.spelling == spelling]:
                    found[number].append(Match(at, at + length - 1, key, fitting))
            last = len(words) - length
            runs[number] = longer = [
                (at, extend(key, words[at + length]) if key[-1].isdigit() else key + words[at + length])
                for at, key in begins
                if at < last
            ]
            keys.update([key for _, key in longer])
        if not keys:
            break
    return found


def teach(db: Tables, namespace: str, change: Counter[Lesson]) -> tuple[list[Lesson], list[Lesson]]:
    """Count teachers in and out. Returns the lessons that say something new, and those with no teacher left."""
    counts = sorted((lesson, step) for lesson, step in change.items() if step)
    known = db.lessons.known(namespace, [lesson.key for lesson, step in counts if step > 0])
    lost = db.lessons.count_teachers(namespace, counts)
    return [lesson for lesson, step in counts if step > 0 and _adds_to(known.get(lesson.key, []), lesson)], lost


def note_words(db: Tables, namespace: str, words: Iterable[str], loose: Iterable[str]) -> None:
    """Record which words have occurred, and which outside any spotted name."""
    marks = [_mark(namespace, word) for word in words] + [_mark(namespace, word) + 1 for word in loose]
    db.lessons.add_word_marks(marks)


def spellings_to_seek(db: Tables, namespace: str, lessons: list[Lesson]) -> Iterator[tuple[str, int]]:
    """The spellings, with their reach, that earlier memories may hold. A name of new words needs no search."""
    marks = {word: _mark(namespace, word) for lesson in lessons for word in (lesson.key, *lesson.spelling.split())}
    seen = db.lessons.word_marks_among(mark + loose for mark in marks.values() for loose in (0, 1))
    for lesson in lessons:
        if marks[lesson.key] + 1 in seen:
            yield lesson.key, lesson.reach
        words = [marks[word] for word in lesson.spelling.split()]
        if len(words) > 1 and seen.issuperset(words) and (lesson.titled or any(mark + 1 in seen for mark in words)):
            yield lesson.spelling, lesson.reach


def _adds_to(known: list[Lesson], new: Lesson) -> bool:
    return not any(
        old.spelling == new.spelling and old.reach >= new.reach and old.titled >= new.titled for old in known
    )


def _mark(namespace: str, word: str) -> int:
    """An even number, too short to give the word back. A collision costs only a needless search."""
    return zlib.crc32(f"{namespace} {word}".encode()) >> 8 << 1
