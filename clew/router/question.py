"""A query, read once. Every later stage asks the `Question`, and only the models are shown its text."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from typing import Any, Generic, Literal, TypeVar, cast

from clew.changes.statements import Statement, statement
from clew.graph.linking.names import AMBIGUOUS, TECHNOLOGIES, key_of
from clew.graph.links import Named
from clew.model.kinds import Kind
from clew.model.moments import to_micros
from clew.model.search import Intent
from clew.router import examples, masks
from clew.router.examples import Form
from clew.router.masks import Name, Place, Sort
from clew.router.reading import Cue, Listing, Material, Reader, Reading
from clew.router.syntax import Term, headline_of, weighed
from clew.router.timing import TimeHint
from clew.store.derived.links import AUTHOR
from clew.text import lexicon, terms, vocabulary
from clew.text.dates import Dated, find_dates
from clew.text.verbs import AskedRelation, asked_verbs, other_words, pattern
from clew.text.words import STOP_WORDS

ASKING = STOP_WORDS | lexicon.words("questions.asking") | {"s"}
READ_CHARACTERS = 300

Sought = Literal["person", "time", "duration", "count", "version", "amount"]
WORD_OR_NUMBER = re.compile(rf"\d+(?:,\d{{3}})+|{terms.WORD.pattern}")
SEEKING = re.compile(
    r"(?:^|[,.;:?!—]\s|\b(?:and|but|so) )\W*(?:(?:at|by|for|from|in|on|since|to|until) )?(?:"
    + "|".join(f"(?P<{kind}>{pattern(ways)})" for kind, ways in lexicon.table("questions")["seeking"].items())
    + ")"
)

Part = TypeVar("Part")


class once(Generic[Part]):
    """As `cached_property`, whose one lock for all instances would make searches wait for each other on Python 3.11."""

    def __init__(self, read: Callable[[Any], Part]) -> None:
        self._read = read

    def __get__(self, instance: object, owner: type) -> Part:
        part = vars(instance)[self._read.__name__] = self._read(instance)
        return part


@dataclass(frozen=True)
class Decision:
    """What a router, whether the examples or a language model, makes of a question."""

    intent: Intent
    by: Literal["llm", "rules"] = "rules"
    graph: bool | None = None
    hops: int = 1
    """More than 1 only with `graph`."""
    limit: int | None = None
    kinds: tuple[Kind, ...] = ()
    entities: tuple[str, ...] = ()
    queries: tuple[str, ...] = ()
    time: TimeHint | None = None

    # A language model's own reading. Where it gives none, that of the examples stands.
    form: Form | None = None
    materials: tuple[Material, ...] = ()
    asks: Listing | Literal["none"] | None = None
    subject: str | None = None
    """What the listing is of, in the words of the query."""


@dataclass(frozen=True)
class Question:
    """Each part is read when it is first asked for, so that a search can read it while the models run."""

    text: str
    """Already redacted."""
    now: datetime | None = None
    """Without it, no date is looked for."""
    find_names: Callable[[str], Iterable[Named]] = lambda text: ()
    verbs: tuple[str, ...] = ()
    """Those of the relations that the graph has."""
    reader: Reader = field(default_factory=Reader)
    known: tuple[tuple[Place, Sort], ...] = ()
    """What some of its words have been found to name."""

    # From a router. They change the order and never what is visible, so a wrong guess empties nothing.
    hinted: tuple[Named, ...] = ()
    kinds: tuple[Kind, ...] = ()
    rephrasings: tuple["Question", ...] = ()
    told: Decision = Decision("factual")

    def read(self) -> None:
        """Now, the parts that take longest."""
        _ = self.subject, self.window, self.relations

    @once
    def terms(self) -> list[Term]:
        return weighed(self.text)

    @once
    def headline(self) -> str | None:
        """The first line of a pasted report."""
        return headline_of(self.text)

    @once
    def ends(self) -> tuple[Named, ...]:
        """Every entity that it names, since one that no memory mentions may still have a declared relation."""
        return tuple(self.find_names(self.text))

    @once
    def names(self) -> tuple[Named, ...]:
        """The entities that it names or means, and that have visible memories."""
        return tuple({named.entity.id: named for named in (*self.hinted, *self.ends) if len(named.rows)}.values())

    @once
    def subject(self) -> Named | None:
        """The entity, when it asks about nothing but a name."""
        return next((named for named in self.ends if len(named.rows) and _only_asks_about(self.text, named)), None)

    @once
    def date(self) -> Dated | None:
        """The first in it. Jan may be someone whom the store knows."""
        names = [self.text[slice(*named.span)] for named in self.ends if len(named.rows)]
        return next(find_dates(self.text, self.now, names), None) if self.now else None

    @once
    def window(self) -> tuple[int, int] | None:
        """Its date, in UTC microseconds."""
        return (to_micros(self.date.span.start), to_micros(self.date.span.end)) if self.date else None

    @property
    def form(self) -> Form:
        return self.told.form or self.by_words.form

    @once
    def wants(self) -> dict[Material, float]:
        """For each material, the chance that it holds the answer. Several may, so they do not add up to 1."""
        wants, told = self.by_words.wants, self.told.materials
        return {it: (chance + (it in told)) / 2 for it, chance in wants.items()} if told else wants

    @property
    def cues(self) -> frozenset[Cue]:
        return self.by_words.cues

    @property
    def asks(self) -> Listing | None:
        """The listing that would answer it, if one would."""
        return None if self.told.asks == "none" else self.told.asks or self.reading.asks

    @property
    def asks_chance(self) -> float:
        """That it does ask for that listing, or for none. A language model is taken at its word."""
        chances = self.reading.chances
        return 1.0 if self.told.asks else chances[self.asks] if self.asks else 1 - sum(chances.values())

    @once
    def subjects(self) -> tuple[Name, ...]:
        """What a listing might be of, the likeliest first: its names, then its plain words, in runs and singly."""
        names = [name for name in self._masks if name.sort != "time"]
        plain = masks.plain_words(self.text, self._gist, self._masks, examples.model().common)
        return tuple({name.span: name for name in (*self._told_subject(), *names, *plain)}.values())

    def _told_subject(self) -> list[Name]:
        found = self.told.subject and re.search(rf"(?<!\w){re.escape(self.told.subject)}(?!\w)", self.text, re.I)
        return [Name(found.span(), found[0], None)] if found else []

    def knowing(self, sorts: Mapping[Place, Sort]) -> "Question":
        """To be read again, now that the graph has said what some of its `subjects` are."""
        return replace(self, known=(*sorts.items(), *self.known))

    @property
    def reading(self) -> Reading:
        """The closest that its reader can give. Only that of a routed search has an embedder."""
        return self.reader.read(self._masked, by_meaning=True)

    @property
    def by_words(self) -> Reading:
        """What every search needs waits for no model, and is the same with any embedder."""
        return self.reader.read(self._masked)

    @once
    def _gist(self) -> Place:
        """A long text says what it wants at its start, unless it ends in a question."""
        text = self.text.rstrip()
        if len(text) <= READ_CHARACTERS or not text.endswith("?"):
            return 0, min(len(text), READ_CHARACTERS)
        breaks = (text.rfind(mark, 0, -1) + len(mark) for mark in (". ", "! ", "\n"))
        return max(len(text) - READ_CHARACTERS, *breaks), len(text)

    @once
    def _masks(self) -> list[Name]:
        """A store may know `tests` or `review` as a name, but in a question such a word is seldom one."""
        common = examples.model().common
        named = (it for it in self.ends if len(it.rows) and self.text[slice(*it.span)] not in common)
        entities = [(it.span, masks.ENTITY_SORTS.get(it.entity.type, "name")) for it in named]
        return masks.names_in(self.text, self._gist, [*self.known, *entities])

    @once
    def _masked(self) -> str:
        return masks.masked(self.text, self._masks, self._gist)

    @once
    def relations(self) -> list[AskedRelation]:
        return asked_verbs(self.text, self.verbs)

    @once
    def other_words(self) -> int:
        """How many telling words it has beside its names and its relations' verbs."""
        return other_words(self.text, [it.span for it in self.ends] + [it.span for it in self.relations])

    @once
    def stems(self) -> frozenset[str]:
        return frozenset(term.stem for term in self.terms)

    @once
    def measures(self) -> frozenset[str]:
        """The `long` of "how long", which no answer needs to repeat."""
        return frozenset(word for before, word in pairwise(terms.parts(self.text)) if before == "how")

    @once
    def seeks(self) -> Sought | None:
        """The kind of thing that would answer it, where its words say so."""
        found = SEEKING.search(self.text[slice(*self._gist)].lower().replace("’", "'"))
        return cast(Sought | None, found and found.lastgroup)

    @once
    def particulars(self) -> list[Place]:
        """Its names and numbers, but no dates. A text that lacks one of them is about something else."""
        # A repository defines many an everyday word, and in a question such a word is seldom meant as its name.
        things = {named.span for named in self.ends if named.entity.type in ("person", "service", "technology")}
        names = (it for it in self._masks if it.sort != "time")
        places = [it.span for it in names if it.span in things or not re.fullmatch("[a-z ]+", it.text)]
        for found in WORD_OR_NUMBER.finditer(self.text, *self._gist):
            word, shouted = found[0], found[0].isupper() and not self.text.isupper()
            particular = word[0].isdigit() or (shouted and len(word) > 1 and not vocabulary.is_generic(word.lower()))
            particular |= key_of(word) in TECHNOLOGIES and key_of(word) not in AMBIGUOUS
            if particular and not any(name.span[0] <= found.start() < name.span[1] for name in self._masks):
                places.append(found.span())
        return places

    @once
    def to_authors(self) -> tuple[str, frozenset[int]] | None:
        """The text without the authors whom it names, and what they wrote. People seldom write their own names."""
        own: dict[tuple[int, int], list[int]] = {}
        for named in self.ends:  # one name may be an entity in several namespaces
            own.setdefault(named.span, []).extend(named.rows[named.roles == AUTHOR].tolist())
        text = self.text
        for start, end in sorted((span for span in own if own[span]), reverse=True):
            text = text[:start] + text[end:].removeprefix("'s").removeprefix("’s").lstrip()
        written = frozenset(row for rows in own.values() for row in rows)
        return (text, written) if written and not self.subject and terms.words(text) else None

    @once
    def claim(self) -> Statement:
        """Its names and amounts, in the form in which notes are compared."""
        return statement(self.text)


def bare(text: str) -> str:
    """Without the words that open a question about a name: `Argo CD`, of "tell me about Argo CD"."""
    words = text.split()
    first = next((place for place, word in enumerate(words) if word.lower() not in ASKING), 0)
    return " ".join(words[first:]).rstrip("?!.")


def _only_asks_about(text: str, named: Named) -> bool:
    return ASKING.issuperset(terms.parts(f"{text[: named.span[0]]} {text[named.span[1] :]}"))
