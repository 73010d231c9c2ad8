"""Reading one memory by itself: the names that it spells out, which it teaches to its namespace."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from clew.linking.english import technologies, vocabulary
from clew.linking.english.dictionary import is_name_like, is_ordinary, is_rare
from clew.linking.english.shapes import Shape, shape_of
from clew.linking.english.spotting import Evidence, SentenceRules, Spot
from clew.linking.english.titles import short_form, title_name
from clew.linking.english.vocabulary import is_generic
from clew.linking.names import CJK, LONGEST_NAME, key_of, parts_of, words_of
from clew.linking.tokenizing import Pipeline
from clew.store.derived.lessons import Lesson
from clew.store.derived.links import AUTHOR, MENTION, TITLE
from clew.store.record.corrections import CorrectionRecord
from clew.store.record.memories import MemoryRecord

# Addresses, redaction marks and unbroken runs such as base64 hold no names.
NOISE = re.compile(
    rf"https?://[^\s)>\]{CJK}]*|\[(?:REDACTED|redacted)[^\]\n]{{0,60}}\]|(?<![^\s{CJK}])[^\s{CJK}]{{200,}}"
)
FENCED = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
BACKTICKED = re.compile(r"`([^`\n]{1,100})`")
ALSO_WORDS = frozenset({"bill", "bob", "eve", "frank", "grace", "jack", "mark"})
CODE_NAME = re.compile(r"[\w./@~][\w./@:+#-]*(?<![-:])(?=(?:\(\))?$)")


class Reach(IntEnum):
    """Where a name is recognised, beyond the places where the rules spot it."""

    NOWHERE = 0
    CAPITALISED = 1
    ANYWHERE = 2


class Stated(NamedTuple):
    """A name from a field, which has no place in the text."""

    name: str
    role: int
    type: str
    evidence: int


@dataclass
class Reading:
    row: int
    """A memory's row, or a correction's number negated."""
    namespace: str
    live: bool = True
    text: str = ""
    body: int = 0
    """Where the text goes on after a descriptive title."""
    sentences: list[int] = field(default_factory=list)
    """Where each starts."""
    spots: list[Spot] = field(default_factory=list)
    stated: list[Stated] = field(default_factory=list)
    declared: list[tuple[str, str, str]] = field(default_factory=list)
    lessons: set[Lesson] = field(default_factory=set)

    def declare(self, correction: CorrectionRecord) -> None:
        if correction.action == "relate" and correction.verb and correction.other:
            self.declared.append((correction.name, correction.verb, correction.other))
        elif correction.action == "declare":
            evidence = Evidence.DECLARED - correction.number if correction.type else Evidence.NONE
            self.stated.append(Stated(correction.name, MENTION, correction.type or "other", evidence))


def read_correction(correction: CorrectionRecord) -> Reading:
    reading = Reading(-correction.number, correction.namespace)
    if correction.action in ("alias", "merge", "declare", "relate"):
        for name in filter(None, (correction.name, correction.other)):
            # `The Who` and `Will` must not claim every `the who` and `will`.
            reach = Reach.CAPITALISED if vocabulary.FUNCTION_WORDS.issuperset(words_of(name)) else Reach.ANYWHERE
            reach = Reach.NOWHERE if correction.action == "merge" else reach
            spellings = {" ".join(words_of(name)), " ".join(parts_of(name))}
            reading.lessons.update(Lesson(key_of(name), spelling, reach, False) for spelling in spellings)
    if not correction.memory:
        reading.declare(correction)
    return reading


class Reader:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline

    def read(self, memory: MemoryRecord) -> Reading:
        reading = Reading(memory.row, memory.namespace, not (memory.archived or memory.superseded_by))
        title = memory.title or ""
        name = title_name(title, memory.text, memory.type == "chunk") if title else None
        heading = f"{title}\n\n" if title and not name else ""
        fields = (memory.text, memory.why, memory.impact, memory.details)
        reading.text = text = heading + "\n\n".join(filter(None, fields))
        if len(text) >= 200 or "://" in text or "[" in text:
            reading.text = NOISE.sub(_blank, text)
        reading.body = len(heading)
        self._spot(reading)
        for spot in reading.spots:
            reading.lessons.update(self.lessons(reading.text[spot.start : spot.end], spot))
        if name:
            self._entitle(reading, name)
        for path in memory.files:
            kind = "file" if shape_of(path) == Shape.FILE or "/" in path else "identifier"
            self._state(reading, Stated(path, MENTION, kind, Evidence.CERTAIN))
        if memory.author:
            self._state(reading, Stated(memory.author.lstrip("@"), AUTHOR, "person", Evidence.STATED))
        return reading

    def lessons(self, name: str, spot: Spot, titled: bool = False) -> list[Lesson]:
        key, words = key_of(name), words_of(name)
        if not key:
            return []
        reach = self._reach(key, words, name, spot)
        spellings = {" ".join(words)}
        if reach == Reach.ANYWHERE and not name.islower():
            spellings.add(" ".join(parts_of(name)))
        return [Lesson(key, spelling, reach, titled) for spelling in spellings]

    def _reach(self, key: str, words: list[str], name: str, spot: Spot) -> Reach:
        if key in technologies.AMBIGUOUS:
            return Reach.ANYWHERE if spot.marked and key not in vocabulary.VERBS and key != "node" else Reach.NOWHERE
        if spot.type in ("file", "ticket") or key.isdigit():
            return Reach.NOWHERE
        familiar = (is_ordinary(word) or word in technologies.CANONICAL for word in words)
        if spot.marked and "-" in name and words[-1] not in vocabulary.SERVICE_WORDS and all(familiar):
            # `cluster-name` is a name, but `the cluster name` is prose.
            return Reach.ANYWHERE if spot.type == "service" else Reach.CAPITALISED
        if spot.marked:
            return Reach.ANYWHERE
        if len(words) > 1:
            coined = any(is_rare(word) and word not in technologies.CANONICAL for word in words)
            if coined or words[-1] in vocabulary.SERVICE_WORDS:
                return Reach.ANYWHERE
            return Reach.NOWHERE if "_" in name or name.islower() else Reach.CAPITALISED
        if len(key) < 3 or is_ordinary(key):
            return Reach.NOWHERE
        if not (name.istitle() or name.isupper()) and not any(map(is_rare, parts_of(name))):
            return Reach.ANYWHERE if parts_of(name)[-1] in vocabulary.SERVICE_WORDS else Reach.CAPITALISED
        person = (
            spot.type == "person" and key not in ALSO_WORDS and (key in vocabulary.GIVEN_NAMES or is_name_like(key))
        )
        return Reach.ANYWHERE if person or is_rare(key) or not key.isalpha() else Reach.CAPITALISED

    def _spot(self, reading: Reading) -> None:
        text = FENCED.sub(_blank, reading.text) if "```" in reading.text else reading.text
        spots: list[Spot] = []
        for sentence in self.pipeline.sentences(text):
            reading.sentences.append(sentence.starts[0])
            found = SentenceRules(sentence).spots()
            # A heading's capitals are typography, so only its coined words are names.
            heading = sentence.starts[0] < reading.body or not sentence.words[0].strip("#")
            spots += (spot for spot in found if not heading or self._is_coined(text, spot))
        if "`" in text:
            spots = _overlaid(spots, [spot for match in BACKTICKED.finditer(text) if (spot := self._backticked(match))])
        trained = [
            Spot(start + (4 if text[start : start + 4].lower() == "the " else 0), end, kind, Evidence.TRAINED)
            for start, end, kind in self.pipeline.recognised(text)
            if start >= reading.body and _may_be_name(text[start:end])
        ]
        spots = _overlaid(spots, trained) if trained else spots
        reading.spots = [spot for spot in spots if spot.end - spot.start <= LONGEST_NAME]

    def _is_coined(self, text: str, spot: Spot) -> bool:
        name = text[spot.start : spot.end]
        if " " in name or (name.istitle() and name.isalpha()):
            return all(map(is_rare, words_of(name)))
        return not name.isalpha() or not name.islower()

    def _backticked(self, match: re.Match[str]) -> Spot | None:
        name = CODE_NAME.match(match[1])
        if (
            not name
            or name[0].lower() in vocabulary.FUNCTION_WORDS
            or not any(map(str.isalpha, name[0]))
            or len(name[0]) < 2
        ):
            return None
        marked = not is_ordinary(name[0].lower()) and shape_of(name[0]) in (
            Shape.LOWER,
            Shape.HYPHENATED,
        )
        return Spot(match.start(1), match.start(1) + name.end(), "identifier", Evidence.NONE, marked)

    def _state(self, reading: Reading, stated: Stated) -> None:
        if len(stated.name) <= LONGEST_NAME:
            reading.stated.append(stated)
            reading.lessons.update(self.lessons(stated.name, Spot(0, 0, stated.type)))

    def _entitle(self, reading: Reading, name: str) -> None:
        forms = [name]
        if (short := short_form(name)) and key_of(short) in key_of(reading.text[:200]):
            forms.append(short)
        # `John Neely Johnson was…` under the title `J. Neely Johnson` is the same person's full name.
        if reading.spots and reading.spots[0].start <= len("The ") and " " in name:
            opening = reading.text[reading.spots[0].start : reading.spots[0].end]
            if len(set(words_of(opening)) & set(words_of(name)) - vocabulary.FUNCTION_WORDS) > 1:
                forms.append(opening)
        for form in forms:
            shape = shape_of(form) if " " not in form else Shape.OTHER
            kind = shape.name.lower() if shape in (Shape.FILE, Shape.TICKET) else "other"
            reading.stated.append(Stated(form, TITLE, kind, Evidence.NONE if kind == "other" else Evidence.CERTAIN))
            words = words_of(form)
            marked = form[0].islower() and (len(words) > 1 or not is_ordinary(words[0]))
            # A title in sentence case, such as `Association football`, is written in lower case elsewhere.
            marked = marked or (len(words) > 1 and form[1:].islower() and words[0] not in vocabulary.FUNCTION_WORDS)
            reading.lessons.update(self.lessons(form, Spot(0, 0, kind, marked=marked), titled=len(words) > 1))


def _may_be_name(written: str) -> bool:
    word = written.lower()
    return "\n" not in word and not (is_generic(word) if written.istitle() else word.isalpha() and is_ordinary(word))


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _overlaid(spots: list[Spot], extra: list[Spot]) -> list[Spot]:
    """Add the spots that overlap none. One in the very same place lends its type, if that is surer."""
    merged = {spot[:2]: spot for spot in spots}
    places = sorted(merged)
    for spot in extra:
        if same := merged.get(spot[:2]):
            surer = min(same, spot, key=lambda either: either.evidence)
            merged[spot[:2]] = surer._replace(marked=same.marked or spot.marked)
        elif not (before := bisect_right(places, (spot.end, 0))) or places[before - 1][1] <= spot.start:
            merged[spot[:2]] = spot
    return sorted(merged.values())
