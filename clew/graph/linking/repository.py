"""What a memory says of a repository: the files, people and releases in its fields, and the code that it names."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath

from clew.graph.linking.code_names import (
    FEW,
    SHAPED,
    CodeNames,
    Context,
    Form,
    Written,
    file_at,
    folder_at,
    key_for,
    lesson_of,
    top_of,
    words_for,
)
from clew.graph.linking.definitions import is_personal
from clew.graph.linking.findings import Reading, Stated
from clew.graph.linking.identities import name_key
from clew.graph.linking.names import AMBIGUOUS, LONGEST_NAME, TECHNOLOGIES, TICKET, Shape, key_of, parts_of, shape_of
from clew.graph.linking.spotting import Evidence, Spot
from clew.model.kinds import commit_of
from clew.model.repositories import RENAMED_TO
from clew.store.derived.code import Defined
from clew.store.derived.lessons import Alias, Lesson
from clew.store.derived.links import AUTHOR, FOLDER, MENTION, RELEASE, SUBJECT, TITLE, Thing
from clew.store.record.memories import MemoryRecord
from clew.text import vocabulary
from clew.text.paths import ends_in, folders_above

COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*|--|\*) .*", re.MULTILINE)
# `#123` is also a colour, and `SHA-256` no ticket.
TICKET_IN_COMMENT = re.compile(r"(?<![\w#&/-])(?:[A-Z][A-Z0-9]{1,9}-\d{2,7}|#[1-9]\d{1,4})(?![\w-])")
STANDARDS = ("RFC-", "PEP-", "BSD-", "GPL-", "CP-", "UCS-", "CRC-", "ECMA-", "IEEE-")
SEVERAL_PEOPLE = re.compile(r"\s*(?:[,;&]| and )\s*")
ADDRESS_AFTER = re.compile(r"(?<=\w)[ -]+[<(]?\S+@\S+$")
# It opens a subject, also a reverted or a squashed one: `feat:`, `fix(cart)!:`, `api, cli:`, `[docs]`.
LABEL = re.compile(
    r'(?:\A|^[*-] |^(?=[a-z]))(?:Revert ")?'
    r"((?:[\w./-]+(?:, ?[\w./-]+)*(?: ?\([^()\n]{1,60}\))?!?: +|\[[\w ./,-]{1,40}\]:? +)+)",
    re.MULTILINE,
)
LABEL_WORD = re.compile(r"#?\w(?:[\w./-]*\w)?")
MOST_CHANGED_FILES = 20
"""A commit to more files than this is a sweep, which says little of each. `History` still has them all."""
MOST_TAGS = 3


def is_commit(memory: MemoryRecord) -> bool:
    return bool(commit_of(memory.source, memory.metadata))


def is_ownership(memory: MemoryRecord) -> bool:
    return memory.type == "chunk" and isinstance(memory.metadata.get("owned"), str) and "owners" in memory.metadata


def read_ownership(reading: Reading, rule: MemoryRecord) -> None:
    """One rule of a CODEOWNERS file."""
    pattern = str(rule.metadata["owned"]).lstrip("/")
    if key_of(pattern):
        reading.state(Stated(pattern, SUBJECT, "file", Evidence.CERTAIN))
    _state_owners(reading, rule, pattern if key_of(pattern) else None, MENTION)


def read_code(reading: Reading, chunk: MemoryRecord) -> None:
    """Source code is not English, so nothing in it is a name but its definitions and the tickets in its comments."""
    for comment in COMMENT.findall(chunk.text) if TICKET_IN_COMMENT.search(chunk.text) else ():
        for ticket in TICKET_IN_COMMENT.findall(comment):
            if TICKET.fullmatch(ticket) and not ticket.startswith(STANDARDS):
                reading.state(Stated(ticket, MENTION, "ticket", Evidence.CERTAIN))


def add_definitions(reading: Reading, definitions: Iterable[Defined]) -> None:
    for it in definitions:
        reading.hold(symbol := Thing("identifier", it.project, it.path, it.name), TITLE)
        if reading.file:
            reading.declared.append((reading.file, "defines", symbol))


def without_labels(reading: Reading, commit: MemoryRecord, text: str) -> str:
    """A label sorts commits, and is no part of a sentence. It names a ticket, or a place that the commit changes."""

    def blanked(word: re.Match[str]) -> str:
        name = word[0]
        places = (path for file in commit.files if name in file for path in (file, *folders_above(file)))
        if named := sorted(path for path in places if ends_in(path, name)):
            at = file_at if named[0] in commit.files else folder_at
            reading.hold(at(commit.project or "", named[0]), MENTION, name)
        return name if not named and (TICKET.fullmatch(name) or SHAPED.search(name)) else " " * len(name)

    return LABEL.sub(lambda it: it[0][: it.start(1) - it.start()] + LABEL_WORD.sub(blanked, it[1]), text)


def read_commit(reading: Reading, commit: MemoryRecord) -> None:
    project = commit.project or ""
    files = [file_at(project, path) for path in commit.files] if len(commit.files) <= MOST_CHANGED_FILES else []
    for file in files:
        reading.hold(file, MENTION)
        reading.places.add(lesson_of(file, present=False))
    for old, _, new in (it.partition(RENAMED_TO) for it in listed_in(commit, "renamed") if reading.live):
        reading.aliases.add(Alias(key_for(file_at(project, old)), key_for(file_at(project, new))))
        reading.places.add(lesson_of(file_at(project, old), present=False))
    makers: list[str | Thing] = [*_state_people(reading, commit)]
    tags = [commit.metadata.get("release"), *listed_in(commit, "first_tags")]
    for tag in list(dict.fromkeys(it for it in tags if it and isinstance(it, str)))[:MOST_TAGS]:
        reading.hold(release := Thing("release", project, "", tag), RELEASE)
        reading.places.add(lesson_of(release, present=True))
        makers.append(release)
    reading.declared += ((maker, "changed", file) for maker in makers for file in files)
    if commit.author and (others := listed_in(commit, "also_known_as")):
        lessons, aliases = _one_person(commit.author, *others)
        reading.lessons |= lessons
        reading.aliases |= aliases


@lru_cache(1_024)
def _one_person(*names: str) -> tuple[set[Lesson], set[Alias]]:
    """Each of a person's commits has the same names, so all choose the same one to stand for the rest."""
    reading = Reading(0, "", 0)
    whole = min(names, key=lambda name: (" " not in name, not name[:1].isupper(), name_key(name), name))
    for name in names:
        key = name_key(name)
        taken = key in TECHNOLOGIES or (name != names[0] and vocabulary.is_ordinary(key))
        if key and key != name_key(whole) and not taken and len(name) <= LONGEST_NAME:
            reading.aliases.add(Alias(key, name_key(whole)))
        if not taken and len(name) <= LONGEST_NAME:
            reading.teach(name, Spot(0, 0, "person"))
    return reading.lessons, reading.aliases


def read_fields(reading: Reading, memory: MemoryRecord) -> None:
    """Of a note or a chunk. A document's first chunk stands for it."""
    file = reading.file
    opens = file if memory.position == 0 else None
    if file and (opens or memory.code):
        reading.hold(file, MENTION)
    for name in dict.fromkeys(memory.files if not memory.code else ()):
        kind = "file" if file or shape_of(name) == Shape.FILE or "/" in name else "identifier"
        reading.state(Stated(name, MENTION, kind, Evidence.CERTAIN))
    if opens:
        _place(reading, opens)
        _state_owners(reading, memory, opens, AUTHOR)
        if not memory.code and (record := TICKET.match(PurePosixPath(opens.path).name)):
            reading.state(Stated(record[0], SUBJECT, "ticket", Evidence.CERTAIN))
    people = _state_people(reading, memory)
    if opens and not memory.code and ("author" in memory.metadata or "authors" in memory.metadata):
        reading.declared += ((person, "created", opens) for person in people)


def _place(reading: Reading, file: Thing) -> None:
    reading.places.add(lesson_of(file, present=True))
    # A path that is in use again no longer stands for the file that once left it.
    reading.aliases.add(Alias(key_for(file), key_for(file)))
    folders = [folder_at(file.project, path) for path in folders_above(file.path)] if reading.in_project else []
    if reading.in_project:
        reading.places.add(lesson_of(Thing("project", file.project, "", top_of(file.project)), present=True))
    for inner, folder in pairwise([file, *folders]):
        reading.hold(folder, FOLDER)
        reading.places.add(lesson_of(folder, present=True))
        reading.declared.append((folder, "contains", inner))


def _state_people(reading: Reading, memory: MemoryRecord) -> list[str]:
    named = [memory.author or ""]
    if memory.type == "chunk" and memory.author:
        named = [ADDRESS_AFTER.sub("", name) for name in SEVERAL_PEOPLE.split(memory.author)]
    people = [name.lstrip("@") for name in (*named, *listed_in(memory, "coauthors")) if name]
    for person in people:
        # A document may be by a team.
        personal = memory.type != "chunk" or memory.code or person.islower() or is_personal(person)
        reading.state(Stated(person, AUTHOR, *(("person", Evidence.STATED) if personal else ("other", Evidence.NONE))))
    return people


def _state_owners(reading: Reading, memory: MemoryRecord, owned: str | Thing | None, role: int) -> None:
    for owner in listed_in(memory, "owners"):
        name = owner.lstrip("@")
        team = "/" in name or not vocabulary.TEAM_WORDS.isdisjoint(parts_of(name))
        reading.state(Stated(name, role, "organization" if team else "person", Evidence.STATED))
        if owned:
            reading.declared.append((name, "owns", owned))


def listed_in(memory: MemoryRecord, field: str) -> list[str]:
    values = memory.metadata.get(field)
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def candidates(reading: Reading) -> Iterator[Written]:
    """All in it that may name code. What has no place in the text starts at -1."""
    yield from reading.code
    for start, end, kind, evidence, *_ in reading.spots:
        name = reading.text[start:end]
        is_open = kind == "file" or evidence >= Evidence.GUESSED or key_of(name) in AMBIGUOUS
        if is_open and name.isalpha() and name[0].isupper() and not SHAPED.search(name):
            yield Written(name, Form.MARKED if kind == "file" else Form.CAPITALISED, start)
    for it in reading.stated:
        if not it.thing and it.type in ("file", "identifier"):
            yield Written(it.name, Form.MARKED, -1)
        elif not it.thing and it.role == TITLE and it.type == "other" and " " not in it.name and SHAPED.search(it.name):
            yield Written(it.name, Form.SHAPED, -1)


def names_to_know(reading: Reading, written: list[Written]) -> list[str]:
    project = reading.context.project if written and reading.context.far else None
    return [it.text for it in written] + ([top_of(project)] if project else [])


def resolve(reading: Reading, written: list[Written], known: CodeNames, corrected: Collection[str]) -> None:
    """Put code in the place of the names that mean some. A name whose key is `corrected` is what its user made it."""
    reading.needs.update(word for name in names_to_know(reading, written) for word in words_for(name))
    context, near = reading.context, set(reading.context.near)
    # A note in a project that holds no files, such as a folder of notes, speaks of any.
    is_loose = context.far and not known.has_files(context.project or "")
    # Paths go first, since they tell which of a name's definitions is meant.
    for name, form, start in sorted(written, key=lambda it: ("/" not in it.text, "." not in it.text)):
        if not known.knows(name) or _is_something_else(reading, Written(name, form, start)):
            continue
        project = None if is_loose and start >= 0 else context.project
        things = known.meant(name, form, Context(project, near, context.far and start >= 0))
        if reading.structured or reading.in_document:
            things = [it for it in things if it.type != "release"]  # there, most versions are of other software
        if 0 < len(things) <= FEW and name_key(name) not in corrected:
            reading.needs.add(name_key(name))
            near.update(it.path for it in things if it.type != "identifier")
            _replace(reading, name, start, things)


def _is_something_else(reading: Reading, written: Written) -> bool:
    """As `CartService` is in `the CartService team`, and `v2.1.0` in `Redis v2.1.0`."""
    name, form, start = written
    if start < 0 or form == Form.MARKED:
        return False
    for spot in (it for it in reading.spots if it.start <= start and start + len(name) <= it.end):
        longer = spot.end - spot.start > len(name)
        if spot.type in ("person", "organization", "service") and spot.evidence <= Evidence.STATED:
            if reading.text[spot.start - 1 : spot.start] != "@" or longer:
                return True
        elif longer and (form == Form.CAPITALISED or name[1:2].isdigit()):
            return True
    return False


def _replace(reading: Reading, name: str, start: int, things: list[Thing]) -> None:
    """The name then teaches nothing, or the same words elsewhere would be an entity beside the code."""
    reading.meant.setdefault(name, things)
    gone = {name}
    if start >= 0:
        end = start + len(name)
        overlapped = [spot for spot in reading.spots if spot.start < end and start < spot.end]
        gone.update(reading.text[spot.start : spot.end] for spot in overlapped)
        reading.spots = sorted([*(it for it in reading.spots if it not in overlapped), Spot(start, end)])
    keys = {key_of(it) for it in gone}
    if reading.context.is_foreign(things[0].project) and things[0].type != "identifier":
        # The note's own project may have such a path too, and not be synced.
        reading.stated.append(Stated(name, MENTION, "file", Evidence.CERTAIN, plain=True))
    reading.lessons = {lesson for lesson in reading.lessons if lesson.key not in keys}
    reading.aliases = {alias for alias in reading.aliases if keys.isdisjoint(alias)}
