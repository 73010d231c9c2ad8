"""Reading one memory by itself: the names that it spells out, and what it says of them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath

from clew.graph.linking import definitions, repository
from clew.graph.linking.capitals import (
    KIND_OF_OBJECT,
    PLACEHOLDER,
    TECHNICAL,
    names_in,
    short_form,
    singular_of,
    title_name,
)
from clew.graph.linking.code_names import Context, file_at, written_as_code
from clew.graph.linking.duties import OF_DOCUMENTS, Duty, duties_in
from clew.graph.linking.findings import Reading, Stated
from clew.graph.linking.names import LONGEST_NAME, TECHNOLOGIES, TICKET, Shape, key_of, shape_of, words_of
from clew.graph.linking.prose import HEADING, Pipeline, code_apart, covered, labels_in, readable
from clew.graph.linking.spotting import Evidence, SentenceRules, Spot
from clew.graph.linking.versions import NUMBERED, numbered_in
from clew.store.derived.links import MENTION, TITLE, Thing
from clew.store.record.memories import MemoryRecord
from clew.text import blocks, vocabulary
from clew.text.blocks import Span
from clew.text.lexicon import any_of
from clew.text.vocabulary import is_generic, is_ordinary, is_rare

BACKTICKED = re.compile(r"`([^`\n]{1,100})`")
CODE_NAME = re.compile(r"[\w./@~][\w./@:+#-]*(?<![-:])(?=(?:\(\)|(?:=|: )\S+)?$)")
KIND_AFTER = re.compile(rf"` {any_of(vocabulary.KIND_WORDS)}\b")
NUMBERED_FILE = re.compile(r"\d[-_]\w+[-_]")
DOMAIN_KEY = re.compile(r"(?<![\w./-])(?:[a-z0-9-]+\.)+io/[\w.-]*\w(?![\w/.-])")
NOT_CHOSEN = re.compile(
    r"alternative|rejected|non.?goal|(?<!for )\bconsidered|open question|out of scope|misconception|myth", re.IGNORECASE
)
KEPT_TEXTS, KEPT_CHARACTERS = 4_096, 3_000


def searchable_text(memory: MemoryRecord) -> str:
    """All of it in which a known name could be found."""
    fields = (memory.title, *memory.headings[-1:], memory.text, memory.why, memory.impact, memory.details)
    return "" if memory.code else "\n\n".join(filter(None, fields))


class MemoryReader:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        # A sync reads many texts twice, since later ones teach names that they hold.
        self._spotted = lru_cache(KEPT_TEXTS)(self._spot)

    def read(self, memory: MemoryRecord, path: str | None) -> Reading:
        """`path` is that of a chunk's document."""
        live = not (memory.archived or memory.superseded_by)
        reading = Reading(
            memory.row, memory.namespace, memory.created_at, live, memory.archived, memory.type == "chunk"
        )
        commit = repository.is_commit(memory)
        reading.structured = commit or bool(memory.code)
        reading.in_project = bool(memory.project and path and path == _portable(path))
        path = _portable(path) if path else None
        reading.file = file_at(memory.project or "", path) if path else None
        near = {path} if path else set(memory.files[: repository.MOST_CHANGED_FILES] if commit else ())
        reading.context = Context(memory.project, near, far=not (commit or reading.in_project))
        if repository.is_ownership(memory):
            repository.read_ownership(reading, memory)
            return reading
        if memory.code:
            repository.read_code(reading, memory)
        else:
            self._read_prose(reading, memory, path)
        if memory.ref and TICKET.fullmatch(memory.ref):
            reading.state(Stated(memory.ref, TITLE, "ticket", Evidence.CERTAIN))
        (repository.read_commit if commit else repository.read_fields)(reading, memory)
        return reading

    def _read_prose(self, reading: Reading, memory: MemoryRecord, path: str | None) -> None:
        title = memory.title or ""
        if path and NUMBERED_FILE.search(title) and title == PurePath(path).stem:
            title = ""
        name = title_name(title, memory.text, reading.in_document) if title else None
        aliases = repository.listed_in(memory, "aliases") if reading.in_document else []
        name = title if aliases and title and len(title) <= LONGEST_NAME else name
        headings = [title] if title and not name else []
        headings += (heading for heading in memory.headings[-1:] if heading != title)
        heading = "".join(f"{line}\n\n" for line in headings)
        original = heading + "\n\n".join(filter(None, (memory.text, memory.why, memory.impact, memory.details)))
        if repository.is_commit(memory):
            original = repository.without_labels(reading, memory, original)
        reading.text, prose, fenced = code_apart(readable(original))
        reading.code = list(written_as_code(reading.text, covered(len(prose), fenced) if fenced else None))
        reading.body = len(heading)
        tables = list(blocks.tables(prose))
        labels = [(0, reading.body), *labels_in(prose, tables, reading.in_document)]
        duties = list(duties_in(prose, tables))
        defined = definitions.definitions_in(prose, original)

        spots = self._spots(reading, prose, labels)
        if reading.in_document and memory.details:
            # A chunk's details are its document's front matter, whose keys name nothing.
            spots = [spot for spot in spots if spot.start < len(prose) - len(memory.details)]
        sure = [*defined.spots, *(spot for duty in duties for spot in (duty.holder, duty.subject) if spot)]
        spots = _replaced(spots, sure) if sure else spots
        if fenced and "/" in reading.text:
            spots = sorted([*spots, *_keys_in_code(reading.text, fenced)])
        spots = _with_numbers(spots, list(numbered_in(prose, spots, reading.in_document)))
        reading.spots = [spot for spot in spots if spot.end - spot.start <= LONGEST_NAME]
        for spot in reading.spots:
            written = reading.text[spot.start : spot.end]
            reading.teach(written, spot)
            if numbered := NUMBERED.fullmatch(written):
                reading.define(written, f"{numbered['name']} {numbered['number']}")
            elif written.count(" ") > 1:
                reading.define(definitions.without_initials(written), written)
            elif reading.in_document and reading.text[spot.start - 1] != "`" and (one := singular_of(written)):
                reading.define(written, one)
        if name:
            self._entitle(reading, name)
            defined.aliases.extend((alias, name) for alias in aliases)
        for alias, full_name in defined.aliases:
            reading.define(alias, full_name)
            reading.teach(alias, Spot(0, 0, defined=True))
        reading.stated += (Stated(team, MENTION, "organization", evidence) for team, evidence in defined.teams)
        reading.unasserted = [(0, reading.body), *fenced, *_unasserted(prose, memory.headings)]
        for duty in duties:
            _assign(reading, duty, name, memory.headings)

    def _spot(self, prose: str) -> tuple[tuple[int, ...], tuple[Spot, ...]]:
        """Where each sentence starts, and what the rules find in them."""
        sentences = self.pipeline.sentences(prose)
        spots = (spot for sentence in sentences for spot in SentenceRules(sentence).spots())
        return tuple(sentence.starts[0] for sentence in sentences), tuple(spots)

    def _spots(self, reading: Reading, prose: str, labels: list[Span]) -> list[Spot]:
        starts, spotted = (self._spotted if len(prose) <= KEPT_CHARACTERS else self._spot)(prose)
        reading.sentences, spots = list(starts), list(spotted)
        if reading.in_document or reading.body or len(labels) > 1:
            spots = list(_without_typography(prose, spots, labels, reading.in_document))
        if "`" in prose:
            spots = _with_code_names(prose, spots, reading.in_document)
        trained = [
            Spot(start + (4 if prose[start : start + 4].lower() == "the " else 0), end, kind, Evidence.TRAINED)
            for start, end, kind in self.pipeline.recognised(prose)
            if start >= reading.body and _may_be_name(prose[start:end])
        ]
        return _overlaid(spots, trained) if trained else spots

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
            reading.teach(form, Spot(0, 0, kind, marked=marked), titled=len(words) > 1)


@lru_cache(256)
def _portable(path: str) -> str:
    """Outside a repository, the folders above a document are one machine's and not the team's."""
    return "/".join(PurePath(path).parts[-2:]).lstrip("/") if PurePath(path).is_absolute() else path


def _without_typography(prose: str, spots: list[Spot], labels: list[Span], in_document: bool) -> Iterator[Spot]:
    labelled = covered(len(prose), labels)
    technical = in_document and TECHNICAL.search(prose) is not None
    for spot in spots:
        if in_document or (labelled[spot.start] and (spot.start < labels[0][1] or not prose[spot.start].islower())):
            yield from names_in(prose, spot, bool(labelled[spot.start]), technical)
        else:
            yield spot


def _with_code_names(prose: str, spots: list[Spot], in_document: bool) -> list[Spot]:
    """What backticks hold is a name, unless it is a plain word in a document: a value, a command or a button."""
    named = []
    for quoted in BACKTICKED.finditer(prose):
        name = CODE_NAME.match(quoted[1])
        word = name[0].lower() if name else ""
        if not name or word in vocabulary.FUNCTION_WORDS or not any(map(str.isalpha, word)) or len(word) < 2:
            continue
        start, plain = quoted.start(1), word.isalpha() and is_ordinary(word) and word not in TECHNOLOGIES
        plain = plain and not any(map(str.isupper, name[0][1:]))
        labelled = KIND_AFTER.match(prose, quoted.end(1)) or KIND_OF_OBJECT.match(prose, quoted.end(1))
        if PLACEHOLDER.fullmatch(name[0]) or (plain and not labelled and (in_document or " " in quoted[1])):
            continue
        shape = shape_of(name[0])
        marked = not is_ordinary(word) and shape in (Shape.LOWER, Shape.HYPHENATED)
        spot = Spot(start, start + name.end(), "identifier", Evidence.NONE, marked)
        if shape == Shape.FILE and "." in word:
            spot = spot._replace(type="file")
        elif in_document and shape == Shape.LOWER and is_rare(word):
            spot = spot._replace(type="technology", evidence=Evidence.ASSUMED)
        if word not in vocabulary.COMMON_ACRONYMS and not (word[0] == "." and word != ".env" and is_ordinary(word[1:])):
            named.append(spot)
    return _replaced(spots, named)


def _keys_in_code(text: str, fenced: list[Span]) -> Iterator[Spot]:
    """A key under a domain, such as `app.kubernetes.io/name`, is a name wherever it stands."""
    for place in fenced:
        yield from (Spot(*key.span(), "identifier", Evidence.SPELLED) for key in DOMAIN_KEY.finditer(text, *place))


def _unasserted(prose: str, trail: list[str]) -> Iterator[Span]:
    if any(map(NOT_CHOSEN.search, trail[1:])):
        yield 0, len(prose)
    elif "# " in prose:
        headings = list(HEADING.finditer(prose))
        for heading, end in zip(headings, [*(it.start() for it in headings[1:]), len(prose)], strict=False):
            yield heading.start(), end if NOT_CHOSEN.search(heading[0]) else heading.end()


def _assign(reading: Reading, duty: Duty, name: str | None, trail: list[str]) -> None:
    """A duty with no subject of its own is for what its section or its title names, or else for the document."""
    text = reading.text
    subject: str | Thing | None = name or (reading.file if duty.verb in ("owns", "contact for") else None)
    if duty.subject:
        subject = text[duty.subject.start : duty.subject.end]
    elif duty.verb in OF_DOCUMENTS:
        subject = reading.file or name
    elif trail and trail[-1] and " " not in trail[-1] and not is_ordinary(trail[-1].lower()):
        subject = trail[-1].strip("`")
    if duty.verb and subject and len(subject) <= LONGEST_NAME:
        if isinstance(subject, str) and not duty.subject:
            reading.state(Stated(subject, MENTION, "other", Evidence.NONE))
        reading.declared.append((text[duty.holder.start : duty.holder.end], duty.verb, subject))


def _may_be_name(written: str) -> bool:
    word = written.lower()
    return "\n" not in word and not (is_generic(word) if written.istitle() else word.isalpha() and is_ordinary(word))


def _replaced(spots: list[Spot], surer: list[Spot]) -> list[Spot]:
    """These instead of the spots that they overlap. Of two that overlap each other, the earlier one stays."""
    chosen: list[Spot] = []
    for spot in sorted(surer, key=lambda spot: (spot.start, -spot.end, spot.evidence)):
        if not chosen or chosen[-1].end <= spot.start:
            chosen.append(spot)
    return [spot for spot in _overlaid(chosen, spots) if spot.type != definitions.NO_NAME]


def _with_numbers(spots: list[Spot], numbered: list[Spot]) -> list[Spot]:
    if not numbered:
        return spots
    starts = {spot.start for spot in numbered}
    return sorted([spot for spot in spots if spot.start not in starts] + numbered, key=lambda it: (it.start, -it.end))


def _overlaid(spots: list[Spot], extra: list[Spot]) -> list[Spot]:
    """Add the spots that overlap none. One in the very same place lends its type, if that is surer."""
    merged = {spot[:2]: spot for spot in spots}
    places = sorted(merged)
    for spot in extra:
        if same := merged.get(spot[:2]):
            surer = min(spot, same, key=lambda either: (either.evidence, either.type == "other"))
            surer = same if same.type == definitions.NO_NAME else surer
            merged[spot[:2]] = surer._replace(marked=same.marked or spot.marked, defined=same.defined or spot.defined)
        elif not (before := bisect_right(places, (spot.end, 0))) or places[before - 1][1] <= spot.start:
            merged[spot[:2]] = spot
    return sorted(merged.values())
