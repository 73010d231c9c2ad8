"""The names in a question, each with its sort. With them masked, "who calls Cart.total" reads like any other such."""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from clew.text import lexicon
from clew.text.dates import find_dates
from clew.text.words import STOP_WORDS

Sort = Literal["symbol", "file", "folder", "release", "commit", "ticket", "person", "name", "time"]
"""A `symbol` is a function or a type, and a `name` is of anything that has no sort of its own."""
Place = tuple[int, int]

ENTITY_SORTS: dict[str, Sort] = {
    "identifier": "symbol",
    "file": "file",
    "directory": "folder",
    "release": "release",
    "ticket": "ticket",
    "person": "person",
}
STAND_INS: dict[Sort, str] = {
    "symbol": "the function",
    "file": "the source file",
    "folder": "the directory",
    "release": "version 2",
    "commit": "the commit",
    "ticket": "the ticket",
    "person": "Alice",
    "name": "X",
    "time": "last week",
}
ANY_DAY = datetime(2030, 12, 31, tzinfo=UTC)
"""Only the place of a date is wanted here."""
_EXTENSION = lexicon.any_of(lexicon.words("vocabulary.extensions"))
_SHAPES: dict[Sort, str] = {
    "name": r"\w+://\S+|/\S+",
    "person": r"@[\w-]+",
    "ticket": r"[A-Z]{2,}-\d+|#\d+",
    "release": r"(?:[a-z][\w-]*-)?v?\d+(?:\.(?:\d+|x))+(?:-?[a-z]+\.?\d*)?|v\d+",
    "commit": r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,40}",
    "file": rf"\S*\.{_EXTENSION}(?::\d+)?|\S+/[\w-]*\.[a-z]\w*|[A-Z][a-z]+file",
    "folder": r"(?!and/or)[\w.-]*[a-z][\w.-]*/[\w./-]*",
    "symbol": r"\S*(?:_|\w(?:::|->|#)\w|\w\w\.[^\W\d]|\w\(\)|[a-z][A-Z]|[A-Z]{2}[a-z]{2})\S*",
}
_SHAPE = re.compile("|".join(f"(?P<{sort}>{shape})" for sort, shape in _SHAPES.items()))
_TOKEN = re.compile(r"`([^`\n]+)`|(?:(?<![\w.])\.)?[\w@#/](?:[\w/#]|(?:\.|::?|->?)(?=[\w/]))*(?:\(\))?")
_SENTENCE_END = re.compile(r"[.?!:\n]")


class Name(NamedTuple):
    span: Place
    text: str
    sort: Sort | None
    """None for plain words, of which only the graph can tell whether they name something."""


def names_in(text: str, within: Place, known: Iterable[tuple[Place, Sort]] = ()) -> list[Name]:
    """In order. Of two that overlap the longer counts; then the earlier of `known`; then what the spelling says."""
    first, last = within
    found = [(span, sort) for span, sort in known if first <= span[0] and span[1] <= last]
    dates = find_dates(text[first:last], ANY_DAY, [text[slice(*span)] for span, _ in found])
    words = list(_words(text, within))
    found += [(it.span, it.sort) for it in words if it.sort]
    found += [((first + date.start, first + date.end), "time") for date in dates]
    unknown = [it for it in _capitalised(text, words) if _is_free(it.span, (span for span, _ in found))]
    found += [(run, "name") for run in _runs(text, unknown)]
    names: list[Name] = []
    for span, sort in sorted(found, key=lambda it: it[0][0] - it[0][1]):
        if _is_free(span, (name.span for name in names)):
            names.append(Name(span, text[slice(*span)], sort))
    return sorted(names)


def plain_words(text: str, within: Place, names: list[Name], common: Collection[str]) -> list[Name]:
    """The other words that might name something. First the runs of those that are not `common`, then each word."""
    taken = [name.span for name in names]
    words = [it for it in _words(text, within) if it.text.lower() not in STOP_WORDS and _is_free(it.span, taken)]
    runs = _runs(text, [it for it in words if it.text.lower() not in common])
    words.sort(key=lambda it: it.text.lower() in common)
    return list(dict.fromkeys([*(Name(run, text[slice(*run)], None) for run in runs), *words]))


def masked(text: str, names: Iterable[Name], within: Place) -> str:
    pieces, reached = [], within[0]
    for (start, end), _, sort in names:
        pieces += [text[reached:start], f"{{{sort}}}"]
        reached = end
    return "".join([*pieces, text[reached : within[1]]]).replace("`", "")


def spoken(masked: str) -> str:
    """With words in place of the masks, for an embedder."""
    for sort, words in STAND_INS.items():
        masked = masked.replace(f"{{{sort}}}", words)
    return masked


def _words(text: str, within: Place) -> Iterator[Name]:
    """Without the punctuation or backticks around them, and with the sort that their spelling shows."""
    for found in _TOKEN.finditer(text, *within):
        quoted = found.lastindex or 0
        shape = None if found[quoted].isalpha() and found[quoted].islower() else _SHAPE.fullmatch(found[quoted])
        sort = next(sort for sort in _SHAPES if shape[sort]) if shape else None
        yield Name(found.span(quoted), found[quoted], sort or ("symbol" if quoted else None))


def _capitalised(text: str, words: list[Name]) -> list[Name]:
    """Capitals say nothing at the start of a sentence, or where even the small words have them."""
    inner = (it for before, it in pairwise(words) if not _SENTENCE_END.search(text, before.span[1], it.span[0]))
    capitalised = [it for it in inner if it.text[0].isupper() and not it.text.isupper()]
    return [] if any(it.text.lower() in STOP_WORDS for it in capitalised) else capitalised


def _runs(text: str, words: list[Name]) -> list[Place]:
    """Words with only a space between them are joined."""
    runs: list[Place] = []
    for start, end in (word.span for word in words):
        runs.append((runs.pop()[0] if runs and text[runs[-1][1] : start] == " " else start, end))
    return runs


def _is_free(span: Place, taken: Iterable[Place]) -> bool:
    return all(span[1] <= start or end <= span[0] for start, end in taken)
