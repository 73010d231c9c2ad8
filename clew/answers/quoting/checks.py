"""What a source must have to answer: the question's particulars, and the kind of thing that it seeks."""

import re
from collections.abc import Iterator, Sequence

from clew.answers.quoting.passages import Passage
from clew.answers.sources import said_by
from clew.changes.amounts import QUANTITY, quantity
from clew.changes.statements import stems_of
from clew.model.kinds import commit_of
from clew.model.memories import Mention, StoredMemory
from clew.model.moments import to_micros
from clew.router.question import Question
from clew.text import lexicon, terms, vocabulary
from clew.text.dates import MONTH_NAMES, find_dates
from clew.text.verbs import RELATIONS, pattern
from clew.text.words import STOP_WORDS

FIGURE = re.compile(rf"(?<![\w.#/=-])(?:(?P<minutes>\d+m\b)|{QUANTITY})(?= ([a-z]+)|)")
TOLD_IN_WORDS = {
    kind: re.compile(rf"\b(?i:{lexicon.any_of(lexicon.words(f'questions.{kind}'))})\b{more}")
    for kind, more in (("time", rf"|\b{lexicon.any_of(map(str.title, MONTH_NAMES))}\b"), ("duration", ""))
}
NUMBER, THOUSANDS = re.compile(r"\d+(?:[.:]\d+)*"), re.compile(r"(?<=\d),(?=\d{3})")
WHY, REASON_WORDS = re.compile(r"\s*why\b", re.IGNORECASE), 3
ROLES = [
    re.compile(rf"\b{pattern([*it.verbs, *it.reversed, *it.doers])}") for it in RELATIONS.values() if it.duty == "role"
]
"""For each, the ways to say it: "owns", "is the owner of"."""
DIMENSIONS = {
    "time": {"date", "clock", "weekday", "period", "duration"},
    "duration": {"duration", "period", "weekday"},
    "count": {"count"},
    "version": {"version", "count"},
    "amount": {"count", "size", "share", "money", "frequency", "duration"},
}


def lacking(question: Question, sources: Sequence[StoredMemory], when: str = "") -> list[str]:
    """The question's names, numbers and date that none of the sources has.

    `when` are its words for a time that the search has kept to already, as in "before Typesense".
    """
    text = " ".join(filter(None, (part for it in sources for part in _all_of(it))))
    held = {term for word in terms.words(text) for term in (*word.stems, *word.extras, *word.numbers)}
    mentioned = {mention.id for it in sources for mention in it.entities}
    aliased = {named.span for named in question.ends if named.entity.id in mentioned}
    asked = (question.text[slice(*place)] for place in question.particulars if place not in aliased)
    missing = [it for it in asked if not _has(it, THOUSANDS.sub("", text), held)]
    if question.date and not when:
        written = question.text[question.date.start : question.date.end]
        spelled = held.issuperset(terms.stem(part) for part in terms.parts(written) if part not in STOP_WORDS)
        if not spelled and not any(_is_from(it, question) for it in sources):
            missing.append(written)
    return [it for it in missing if it not in when]


def _has(particular: str, text: str, held: set[str]) -> bool:
    """A number may be written with another unit, or begin a longer version."""
    if number := NUMBER.match(THOUSANDS.sub("", particular).removeprefix("v")):
        return bool(re.search(rf"(?<![\d.]){re.escape(number[0])}(?!\d)", text))
    return all(held.issuperset(word.numbers or word.stems) for word in terms.words(particular))


def _all_of(memory: StoredMemory) -> list[str | None]:
    labels = [memory.title, *memory.headings, memory.document, memory.author, memory.project, memory.ref]
    return [*labels, *memory.tags, *memory.files, str(memory.metadata.get("commit", ""))[:7], said_by(memory)]


def _is_from(memory: StoredMemory, question: Question) -> bool:
    """It was written at the time that the question names, or tells of it."""
    assert question.window
    told = [it.span.start for it in find_dates(f"{memory.title or ''} {memory.text}", memory.created_at)]
    start, end = question.window
    return any(start <= to_micros(moment) < end for moment in told + [memory.created_at] * (not memory.undated))


def values(question: Question, passage: Passage) -> list[str]:
    """The people, times or amounts, whichever the question seeks. Those that it gives itself are no answer."""
    text = passage.plain
    found = _people(question, passage) if question.seeks == "person" else _figures(question, text)
    asked = set(terms.stems(question.text))
    return list(dict.fromkeys(it for it in found if not asked.issuperset(terms.stems(it))))


def is_of_the_kind(question: Question, passage: Passage) -> bool:
    if WHY.match(question.text):
        return _may_give_reason(question, passage)
    if not question.seeks or values(question, passage):
        return True
    if commit_of(passage.memory.source, passage.memory.metadata):
        return question.seeks in ("person", "time")
    return question.seeks in TOLD_IN_WORDS and bool(TOLD_IN_WORDS[question.seeks].search(passage.plain))


def _may_give_reason(question: Question, passage: Passage) -> bool:
    """A reason can take any form, but a passage that only restates the question gives none."""
    more = stems_of(passage.plain) - stems_of(question.text)
    led = not lexicon.words("questions.reason").isdisjoint(terms.parts(passage.plain))
    return len(more) >= (1 if led else REASON_WORDS)


def unsaid(question: Question, quoted: Sequence[Passage]) -> list[str]:
    """The question's words that none of the passages has in any form."""
    text = " ".join(it.headed for it in quoted)
    for role in ROLES:
        if (worded := role.search(question.text.lower())) and role.search(text.lower()):
            text += f" {worded[0]}"
    if question.date:
        text += f" {question.text[question.date.start : question.date.end]}"
    said = {_present(part) for part in terms.parts(text)} | {it for word in terms.words(text) for it in word.extras}
    # The question's PgBouncer is a note's pgbouncer.
    joined = {part for it in terms.words(question.text) if _present("".join(it.parts)) in said for part in it.parts}
    asked = (it.word for it in question.terms if not it.whole)
    return [it for it in asked if not (_present(it) in said or it in joined or it in question.measures)]


def _present(word: str) -> str:
    return terms.stem(lexicon.table("english")["irregular_pasts"].get(word, word))


def _people(question: Question, passage: Passage) -> Iterator[str]:
    """A name of any other type counts if it does what is asked about: herald, in "herald sends the receipts"."""
    verb = terms.stems(re.split(r"(?i)\bwho\b", question.text)[-1])[:1]
    # What was taken for a service may be a person, but hardly in a passage that says little of what is asked.
    is_close = len(unsaid(question, [passage])) <= 1
    for name in passage.memory.entities:
        is_someone = (is_close or name.type != "service") and _is_someone(name, passage.memory)
        for found in re.finditer(rf"(?<!\w){re.escape(name.mention)}(?!\w)(?= (\w+)|)", passage.plain):
            if is_someone or (found[1] and terms.stems(found[1]) == verb and found[1] not in STOP_WORDS):
                yield name.mention


def _is_someone(name: Mention, memory: StoredMemory) -> bool:
    """The linker calls a name a person's only on good evidence. Documents capitalise much that is no name."""
    words = terms.parts(name.mention)
    if name.type == "person" or f"@{name.mention}" in memory.text or not vocabulary.TEAM_WORDS.isdisjoint(words):
        return True
    if name.type not in ("other", "service") or not name.mention[0].isupper() or name.mention.isupper():
        return False
    unusual = not any(map(vocabulary.is_ordinary, words)) and (len(words) > 1 or memory.type == "fact")
    return unusual or not vocabulary.GIVEN_NAMES.isdisjoint(words[:1])


def _figures(question: Question, text: str) -> Iterator[str]:
    """A number before a word that the question lacks counts something else: "three times", for "how many nodes"."""
    wanted = DIMENSIONS[question.seeks or "amount"]
    for found in FIGURE.finditer(text):
        dimension = "duration" if found["minutes"] else quantity(found).dimension
        unit, following = found["unit"] or "", found.groups()[-1] or ""
        if question.seeks == "count" and unit and terms.stem(unit.lower()) in question.stems:
            dimension = "count"
        counted = following and following not in vocabulary.FUNCTION_WORDS
        if (
            dimension == "count"
            and (counted or found[0].lower() == "one")
            and terms.stem(following) not in question.stems
        ):
            continue
        if dimension in wanted:
            yield found[0]
