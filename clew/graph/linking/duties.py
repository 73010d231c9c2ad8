"""Who wrote, owns, reviewed or is on call for what, where a table's column or a field's label says so."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clew.graph.linking.definitions import is_job_title, is_personal
from clew.graph.linking.names import TECHNOLOGIES, key_of, words_of
from clew.graph.linking.spotting import Evidence, Spot
from clew.text import vocabulary
from clew.text.blocks import Span, Table
from clew.text.lexicon import words
from clew.text.verbs import RELATIONS, pattern
from clew.text.vocabulary import is_ordinary

# What the people under a label are to the row's subject, or else to the document.
DUTIES = {
    verb: re.compile(f"{pattern(ways.doers)}(?:\\bs)?|{pattern(ways.labels)}")
    for verb, ways in RELATIONS.items()
    if ways.labels
}
OF_DOCUMENTS = [verb for verb, ways in RELATIONS.items() if ways.duty == "work"]
PEOPLE = re.compile(r"(?:attendees|participants|members?|people|person|who|assignee|engineer|incident commander)")
SUBJECTS = {
    "service": re.compile(
        r"(?:service|system|component|app|application|repo|repository|project|product|module)s?(?: name)?"
    ),
    "organization": re.compile(r"(?:team|group|squad|department)s?(?: name)?"),
    "other": re.compile(r"name|area|rotation|topic|path|package|library|tool|feature|database|pipeline|job"),
}
FIELD = re.compile(r"^[ >]*(?:[-*+] +)?\**([A-Za-z][\w ()-]{1,24})\**:\** +(\S.*)", re.MULTILINE)
# One of a cell's names, without its link, its address or its remark.
ITEM = re.compile(r"(?:^|[,;&+]| and | / |(?<=\S)  )[ *`\[]*@?([^\W_][\w.'’/-]*(?: (?!and )[^\W_][\w.'’/-]*){0,4})")
REMARK = re.compile(r"\([^()]*\)|\S+@\S+\.\w+")
NOBODY = words("vocabulary.nobody")
LONGEST_CELL = 300


class Duty(NamedTuple):
    holder: Spot
    verb: str | None
    """None where the text only shows that the holder is a person."""
    subject: Spot | None
    """None for what the whole text is about."""


def duties_in(text: str, tables: list[Table]) -> Iterator[Duty]:
    for table in tables:
        labels = [_label(text, cell) for cell in table.header]
        if len(labels) > 2 or (labels and _has_columns(labels)):
            yield from _by_column(text, labels, table.rows)
        else:
            rows = [row for row in (table.header, *table.rows) if len(row) == 2]
            yield from _by_field(text, [(_label(text, label), value) for label, value in rows])
    if ":" in text:
        yield from _by_field(text, [(_label(text, it.span(1)), it.span(2)) for it in FIELD.finditer(text)])


def _label(text: str, cell: Span) -> str:
    return " ".join(words_of(text[cell[0] : min(cell[1], cell[0] + 60)]))


def _verb(label: str) -> str | None:
    return next((verb for verb, labels in DUTIES.items() if labels.fullmatch(label)), None)


def _subject_type(label: str) -> str | None:
    return next((kind for kind, labels in SUBJECTS.items() if labels.fullmatch(label)), None)


def _has_columns(labels: list[str]) -> bool:
    """Two columns are more often a list of fields, whose first row the format makes a header."""
    return all(
        _verb(it) or _subject_type(it) or PEOPLE.fullmatch(it) or it in ("role", "date", "week") for it in labels
    )


def _by_column(text: str, labels: list[str], rows: list[list[Span]]) -> Iterator[Duty]:
    verbs = {at: verb for at, label in enumerate(labels) if (verb := _verb(label))}
    people = [
        at for at, label in enumerate(labels) if PEOPLE.fullmatch(label) or (label == "name" and "role" in labels)
    ]
    subjects = [(at, kind) for at, label in enumerate(labels) if (kind := _subject_type(label)) and at not in people]
    subjects.sort(key=lambda subject: subject[1] == "organization")
    if len(subjects) > 1 and (subjects[0][1], subjects[-1][1]) == ("service", "organization"):
        verbs[subjects[-1][0]] = "owns" if "owns" not in verbs.values() else ""
    for row in (row for row in rows if len(row) == len(labels)):
        subject = _subject(text, row[subjects[0][0]], subjects[0][1]) if subjects else None
        for at, verb in verbs.items():
            # `Primary` and `Secondary` head many columns that hold no people.
            sure = labels[at] not in ("primary", "secondary")
            about = subject if verb not in OF_DOCUMENTS or subjects else None
            stated = verb if verb and (subject or (verb in OF_DOCUMENTS and not subjects)) else None
            for holder in _holders(text, row[at], team=_subject_type(labels[at]) is not None or "team" in labels[at]):
                if sure or holder.type == "person":
                    yield Duty(holder, stated, about)
        for at in people:
            team = subject if subject and subject.type == "organization" else None
            yield from (
                Duty(it, "part of" if team else None, team) for it in _holders(text, row[at]) if it.type == "person"
            )


def _by_field(text: str, fields: list[tuple[str, Span]]) -> Iterator[Duty]:
    named = (_subject(text, value, "service") for label, value in fields if _subject_type(label) == "service")
    subject = next(named, None)
    for label, value in fields:
        verb = _verb(label) if label not in ("primary", "secondary") else None
        if verb or PEOPLE.fullmatch(label):
            about = None if verb in OF_DOCUMENTS else subject
            yield from (Duty(holder, verb, about) for holder in _holders(text, value, team="team" in label))


def _subject(text: str, cell: Span, kind: str) -> Spot | None:
    items = list(_items(text, cell))
    if len(items) != 1 or text[items[0][1] : cell[1]].strip(" *`]")[:1].isalnum():
        return None
    name = text[slice(*items[0])]
    if len(name.split()) > 1 and name.split()[-1].islower() and not _is_team(name) and kind == "other":
        return None
    evidence = Evidence.STATED if _is_team(name) else Evidence.LIKELY if kind == "service" else Evidence.ASSUMED
    marked = kind == "service" and name.islower() and " " not in name and not is_ordinary(name)
    return Spot(*items[0], "organization" if _is_team(name) else kind, evidence, marked)


def _holders(text: str, cell: Span, team: bool = False) -> Iterator[Spot]:
    for start, end in _items(text, cell):
        name = text[start:end]
        if text[start - 1] == "@" or text[end : end + 3] == "](@":
            yield Spot(start, end, "organization" if "/" in name or _is_team(name) else "person", Evidence.STATED)
        elif is_job_title(name.lower().rstrip(" 0123456789").split()):
            continue
        elif _is_team(name) and name.split()[0].lower() not in vocabulary.FUNCTION_WORDS:
            yield Spot(start, end, "organization", Evidence.STATED)
        elif team and len(name.split()) <= 3:
            yield Spot(start, end, "organization", Evidence.LIKELY)
        elif is_personal(name) and not all(map(is_ordinary, name.lower().split())):
            yield Spot(start, end, "person", Evidence.STATED)
        elif key_of(name) in TECHNOLOGIES:
            continue
        elif name.istitle() and len(name.split()) <= 3 and end == cell[1] and start == cell[0]:
            yield Spot(start, end, "organization", Evidence.ASSUMED)
        elif name.isalpha() and name.islower() and not is_ordinary(name) and cell[1] - end <= 1:
            yield Spot(start, end, "person", Evidence.GUESSED)


def _items(text: str, cell: Span) -> Iterator[Span]:
    start, end = cell
    plain = REMARK.sub(lambda remark: " " * len(remark[0]), text[start : min(end, start + LONGEST_CELL)])
    for item in ITEM.finditer(plain):
        name = item[1].rstrip(".")
        if key_of(name) not in NOBODY and any(map(str.isalpha, name)):
            yield start + item.start(1), start + item.start(1) + len(name)


def _is_team(name: str) -> bool:
    words = words_of(name)
    return len(words) > 1 and not vocabulary.TEAM_WORDS.isdisjoint((words[0], words[-1]))
