"""What one memory or correction says by itself, and how far its namespace may trust the names that it teaches."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from clew.graph.linking.code_names import Context, Written
from clew.graph.linking.identities import name_key
from clew.graph.linking.names import AMBIGUOUS, LONGEST_NAME, TECHNOLOGIES, key_of, parts_of, words_of
from clew.graph.linking.spotting import Evidence, Spot
from clew.graph.linking.versions import NUMBERED
from clew.store.derived.lessons import Alias, Lesson
from clew.store.derived.links import MENTION, Thing
from clew.store.record.decisions import CorrectionRecord
from clew.text import vocabulary
from clew.text.blocks import Span
from clew.text.lexicon import words
from clew.text.vocabulary import is_everyday, is_name_like, is_ordinary, is_rare

ALSO_WORDS = words("vocabulary.given_names_and_words")


class Reach(IntEnum):
    """Where a name is recognised, beyond the places where the rules spot it."""

    NOWHERE = 0
    IN_CAPITALS = 1
    CAPITALISED = 2
    ANYWHERE = 3


class Stated(NamedTuple):
    """A name from a field, which has no place in the text."""

    name: str
    role: int
    type: str
    evidence: int
    thing: Thing | None = None
    plain: bool = False
    """It stays a name, whatever code it may also mean."""


@dataclass
class Reading:
    row: int
    """A memory's row, or a correction's number negated."""
    namespace: str
    stated_at: int
    live: bool = True
    archived: bool = False
    in_document: bool = False
    in_project: bool = False
    """Its document has a path from a project's top."""
    structured: bool = False
    """It is a commit or a piece of code. Its fields say how its files, symbols and people belong together."""
    file: Thing | None = None
    """A chunk's document."""
    text: str = ""
    body: int = 0
    """Where the text goes on after a descriptive title."""
    sentences: list[int] = field(default_factory=list)
    """Where each starts."""
    unasserted: list[Span] = field(default_factory=list)
    """Headings, code, and sections on what was not chosen. They state no relation."""
    spots: list[Spot] = field(default_factory=list)
    stated: list[Stated] = field(default_factory=list)
    declared: list[tuple[str | Thing, str, str | Thing]] = field(default_factory=list)
    lessons: set[Lesson] = field(default_factory=set)
    aliases: set[Alias] = field(default_factory=set)
    places: set[Lesson] = field(default_factory=set)
    """The paths and tags that it shows to exist."""
    code: list[Written] = field(default_factory=list)
    context: Context = field(default_factory=Context)
    meant: dict[str, list[Thing]] = field(default_factory=dict)
    """The code that some of its names stand for."""
    corrected: list[str] = field(default_factory=list)
    """The names in the corrections that it is or states."""
    needs: set[str] = field(default_factory=set)
    """It is linked again when the code that is filed under one of these words changes."""

    def names(self) -> list[str | Thing]:
        spotted = [self.text[spot.start : spot.end] for spot in self.spots]
        ends = (end for it in self.declared for end in it[::2])
        meant = (thing for things in self.meant.values() for thing in things)
        return [*spotted, *(stated.thing or stated.name for stated in self.stated), *ends, *meant]

    def hold(self, thing: Thing, role: int, written: str | None = None) -> None:
        self.stated.append(Stated(written or thing.name, role, thing.type, Evidence.CERTAIN, thing))

    def state(self, stated: Stated) -> None:
        if len(stated.name) <= LONGEST_NAME:
            self.stated.append(stated)
            self.teach(stated.name, Spot(0, 0, stated.type))

    def teach(self, name: str, spot: Spot, titled: bool = False) -> None:
        self.lessons.update(_lessons(name, spot.type, spot.marked, spot.defined, titled, self.in_document))

    def define(self, alias: str, name: str) -> None:
        key, means = name_key(alias), name_key(name)
        if key in TECHNOLOGIES:
            key, means = means, key
        if key and means and key != means and key not in TECHNOLOGIES and len(alias + name) <= LONGEST_NAME:
            self.aliases.add(Alias(key, means))

    def declare(self, correction: CorrectionRecord) -> None:
        self.corrected += filter(None, (correction.name, correction.other))
        if correction.action == "relate" and correction.verb and correction.other:
            self.declared.append((correction.name, correction.verb, correction.other))
        elif correction.action == "declare":
            evidence = Evidence.DECLARED - correction.number if correction.type else Evidence.NONE
            self.stated.append(Stated(correction.name, MENTION, correction.type or "other", evidence))


def read_correction(correction: CorrectionRecord) -> Reading:
    reading = Reading(-correction.number, correction.namespace, correction.created_at)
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


@lru_cache(8_192)
def _lessons(name: str, kind: str, marked: bool, defined: bool, titled: bool, in_document: bool) -> list[Lesson]:
    key, words = key_of(name), words_of(name)
    if not key:
        return []
    reach = _reach(key, words, name, Spot(0, 0, kind, marked=marked))
    if defined and key not in AMBIGUOUS:
        # `RE` and `IT` must not claim every `Re` and `It`.
        also_a_word = name.isupper() and (len(key) < 3 or is_ordinary(key))
        reach = max(reach, Reach.IN_CAPITALS if also_a_word else Reach.CAPITALISED)
    if in_document and key in AMBIGUOUS:
        reach = Reach.NOWHERE if is_everyday(key) else Reach.ANYWHERE
    elif in_document and reach and _is_plain_phrase(name):
        reach = Reach.CAPITALISED if kind != "identifier" or name.isalnum() else Reach.NOWHERE
    spellings = {" ".join(words)}
    if reach == Reach.ANYWHERE and not name.islower():
        spellings.add(" ".join(parts_of(name)))
    return [Lesson(key, spelling, reach, titled) for spelling in spellings]


def _is_plain_phrase(name: str) -> bool:
    """A document that has an `ingress-controller` also speaks of any ingress controller."""
    parts = parts_of(name)
    return len(parts) > 1 and all(part.isalpha() and (part in TECHNOLOGIES or not is_rare(part)) for part in parts)


def _reach(key: str, words: list[str], name: str, spot: Spot) -> Reach:
    if key in AMBIGUOUS:
        return Reach.ANYWHERE if spot.marked and key not in vocabulary.VERBS and key != "node" else Reach.NOWHERE
    if spot.type in ("file", "ticket") or key.isdigit():
        return Reach.NOWHERE
    if NUMBERED.fullmatch(name) and not spot.marked:
        return Reach.NOWHERE  # Elsewhere the number may count something.
    familiar = (is_ordinary(word) or word in TECHNOLOGIES for word in words)
    if spot.marked and "-" in name and words[-1] not in vocabulary.SERVICE_WORDS and all(familiar):
        # `cluster-name` is a name, but `the cluster name` is prose.
        return Reach.ANYWHERE if spot.type == "service" else Reach.CAPITALISED
    if spot.marked:
        return Reach.ANYWHERE
    if len(words) > 1:
        coined = any(is_rare(word) and word not in TECHNOLOGIES for word in words)
        if coined or words[-1] in vocabulary.SERVICE_WORDS:
            return Reach.ANYWHERE
        return Reach.NOWHERE if "_" in name or name.islower() else Reach.CAPITALISED
    if len(key) < 3 or is_ordinary(key):
        return Reach.NOWHERE
    if not (name.istitle() or name.isupper()) and not any(map(is_rare, parts_of(name))):
        return Reach.ANYWHERE if parts_of(name)[-1] in vocabulary.SERVICE_WORDS else Reach.CAPITALISED
    person = spot.type == "person" and key not in ALSO_WORDS and (key in vocabulary.GIVEN_NAMES or is_name_like(key))
    return Reach.ANYWHERE if person or is_rare(key) or not key.isalpha() else Reach.CAPITALISED
