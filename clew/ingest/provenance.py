"""What a document says of itself: its date, authors and status, and what it replaces or gives way to."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from urllib.parse import unquote

from clew.model.documents import Chunk
from clew.text import lexicon
from clew.text.blocks import without_fences
from clew.text.dates import MONTH, YEAR, month_number

Outdated = Literal["superseded", "deprecated"]
HEAD_LINES = 30
"""A table or a `Status:` line further down is about something else, such as an incident or an API's reply."""
VALUE_CHARACTERS = 300

_NAMES: dict[str, list[str]] = lexicon.table("ingest")["provenance"]
_KNOWN = {name for names in _NAMES.values() for name in names}
_LINE = re.compile(r"[\s>*_:+-]*(\w[\w ()-]{2,20}?)[*_ ]*:[*_ ]*(.+)")
_LINK = re.compile(r"\[\[([^\]|#]+)[^\]]*\]\]|\[([^\]]*)\]\(<?((?<=<)[^>]*+|(?:[^()\s]|\([^()\s]*+\))*+)[^)]*\)")
_NOTHING = re.compile(r"\W*(?:n/?a|none|no|null|false|tbd|todo|unknown|name|insert.*|\{.*\}|<.*>)?\W*", re.IGNORECASE)
_GIVES_WAY = re.compile(
    r"\b(?:super[sc]eded|replaced|obsoleted|deprecated)[*_ ]+(?:by|in favou?r of)\b[*_: ]*(.+)", re.I
)
_TAKES_OVER = re.compile(r"(?:^|[.,;(] *)\W*(?:super[sc]edes|replaces|obsoletes)\b[*_: ]*(.+)", re.I | re.M)
_STATUS_WORD = r"(?P<word>super[sc]eded|replaced|obsoleted?|deprecated|retired|outdated|out of date)"
_SAYS_OUTDATED = re.compile(rf"(?:^|[.,;(→] *)\W*(?:now )?{_STATUS_WORD}\b", re.IGNORECASE | re.MULTILINE)
_THIS = r"this (?:document|doc|page|guide|runbook|adr|rfc|decision|record|proposal|design|spec|policy|procedure)"
_BANNER = re.compile(
    r"(?:\A|(?<=\n\n)|^(?=[>!:]))"
    rf"\W*(?:(?:note|warning|caution|important)\W+)?(?:{_THIS} (?:is|was|has been) (?:now )?[*_]*)?{_STATUS_WORD}"
    r"[*_]*(?:[.:!,;\]]| +(?:by|in favou?r|and|since|as of|[-–—(])|\s*$).*",
    re.IGNORECASE | re.MULTILINE,
)
_IN_TITLE = re.compile(rf"[\[(]{_STATUS_WORD}[\])]|^(?=\w+:){_STATUS_WORD.replace('word', 'lead')}", re.IGNORECASE)
_STATUS = re.compile(r"\W*([^\W\d]+(?:[ -][^\W\d]+){0,2}?)(?= +(?:by|on|in|at|as|since)\b| *(?:[^\w ]|\d|$))")
_BY_FIELD = re.compile(r"\W*\w+ by[*_ ]*[:|]", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[\w./-]+\.(?:md|rst|adoc|txt)\b|\b(?:[A-Za-z]+[-_])*(?:[A-Z]{2,} ?#?)?\d{1,5}\b(?![-./]\d)")

_MONTH = rf"{MONTH}\b\.?"
_YEAR = rf"{YEAR}(?!\d)"
_DAY = r"(?<![\d.])(?P<day>\d\d?)(?:st|nd|rd|th)?"
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z| ?[+-]\d\d:?\d\d)?")
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!\d){_YEAR}([-/._])(?P<month>\d\d?)\2(?P<day>\d\d?)(?!\d)",
        rf"{_YEAR}[- ]{_MONTH}[- ]{_DAY}(?!\d)",
        rf"{_DAY}[- ]+(?:of )?{_MONTH}[-, ]+{_YEAR}",
        rf"\b{_MONTH} +{_DAY}[, ]+{_YEAR}",
        rf"(?<![\d.])(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2{_YEAR}",
        rf"\b{_MONTH}[, ]+{_YEAR}",
    )
]
_IN_PATH = re.compile(r"(?<![\d.])(?P<year>(?:19|20)\d\d)([-/_.]?)(?P<month>\d\d)\2(?P<day>\d\d)(?!\d)")
_VERSION = re.compile(r"\W*(?:(?:[\w-]+ )?v?\d+\.\d+|\d{4}-\d\d-\d\d\b)", re.IGNORECASE)
_CHANGELOG = re.compile(r"change|history|news|release", re.IGNORECASE)


@dataclass
class Provenance:
    date: datetime | None = None
    """Without a zone, unless the document gives one."""
    dated_by: str | None = None
    authors: list[str] = field(default_factory=list)
    status: str | None = None
    outdated: Outdated | None = None
    replaced_by: list[str] = field(default_factory=list)
    """Other documents, as this one names them: by a path, a file's name or a number such as ADR-0007."""
    replaces: list[str] = field(default_factory=list)
    section_dates: list[datetime | None] = field(default_factory=list)
    """For each chunk of a changelog, the date in its heading."""


def provenance(path: str, title: str, fields: Mapping[str, Any], chunks: Sequence[Chunk]) -> Provenance:
    """Front matter counts first, then a table or `Status:` lines at the top, a changelog's headings, and the path."""
    front = {_key(name): value for name, value in fields.items()}
    head = _head(chunks)
    table = dict(reversed(list(_header_fields(head, chunks))))

    def stated(key: str) -> list[str]:
        values = (_as_text(place[name]) for place in (front, table) for name in _NAMES[key] if name in place)
        return [value for value in values if not _NOTHING.fullmatch(_plain(value))]

    found = Provenance()
    for dated_by, place in (("front matter", front), ("table", table)):
        dates = (find_date(_as_text(place[name])) for name in _NAMES["date"] if name in place)
        if not found.date and (date := next(filter(None, dates), None)):
            found.date, found.dated_by = date, dated_by
    if not found.date:
        found.section_dates = [_section_date(path, chunk) for chunk in chunks]
        if any(found.section_dates):
            found.date, found.dated_by = max(filter(None, found.section_dates), key=datetime.date), "changelog"
        elif date := next(filter(None, map(_date_of, reversed(list(_IN_PATH.finditer(path))))), None):
            found.date, found.dated_by = date, "file name"
    found.authors = next((names for value in stated("author") if (names := _people(value))), [])

    status = next(iter(stated("status")), "")
    # A header's `Superseded by: N/A` is no banner.
    banner = next((it for it in _BANNER.finditer(head) if not _BY_FIELD.match(it[0])), None)
    gives_way = [*stated("replaced_by"), *_GIVES_WAY.findall(f"{status}\n{banner[0] if banner else ''}")]
    said = _SAYS_OUTDATED.search(status) or banner or _IN_TITLE.search(title)
    # A template lists every status that there is.
    if said and not re.search(r"\w\W*[|/]\W*\w", _plain(status)):
        replaced = gives_way or re.search("super|replaced", said[0], re.IGNORECASE)
        found.outdated = "superseded" if replaced else "deprecated"
    elif stated("replaced_by"):
        found.outdated = "superseded"
    elif front.get("deprecated") is True:
        found.outdated = "deprecated"
    word = _STATUS.match(_plain(status).partition("\n")[0])
    found.status = found.outdated or (word[1].lower() if word else None)
    if found.outdated:
        found.replaced_by = _references(path, gives_way) or _references(path, [banner[0]] if banner else [], links=True)
    if found.status not in ("draft", "proposed", "rejected", "withdrawn"):
        found.replaces = _references(path, [*stated("replaces"), *_TAKES_OVER.findall(status)])
    return found


def find_date(text: str) -> datetime | None:
    """The first date in a short text. One whose day and month could be swapped is passed over."""
    text = text[:VALUE_CHARACTERS]
    if exact := _ISO_TIME.search(text):
        try:
            moment = datetime.fromisoformat(re.sub(r" (?=[+-])", "", exact[0]))
        except ValueError:
            return None
        return moment if 1900 <= moment.year < 2100 else None
    return next(filter(None, (_date_of(found) for pattern in _DATES if (found := pattern.search(text)))), None)


def _date_of(found: re.Match[str]) -> datetime | None:
    parts = found.groupdict()
    if "first" in parts:
        day, month = int(parts["first"]), int(parts["second"])
        if month > 12:
            day, month = month, day
        elif day <= 12 and day != month and "." not in found[0]:
            return None
    else:
        day, month = int(parts.get("day", 1)), month_number(parts["month"])
    try:
        # Noon, so that it is the same day for teammates further east and west.
        return datetime(int(parts["year"]), month, day, 12)
    except ValueError:
        return None


def _section_date(path: str, chunk: Chunk) -> datetime | None:
    in_changelog = _CHANGELOG.search(posixpath.basename(path))
    headings = (heading for heading in reversed(chunk.headings) if in_changelog or _VERSION.match(heading))
    return next(filter(None, map(find_date, headings)), None)


def _head(chunks: Sequence[Chunk]) -> str:
    """The text under the title, before the first section, without its code."""
    if not chunks:
        return ""
    first = chunks[0].headings
    if len(first) > 1 and not re.search(r"meta|info|summary|overview|status|details", first[-1], re.IGNORECASE):
        return ""
    opening = [
        chunk.text for chunk in chunks[:3] if chunk.headings == first or (not first and len(chunk.headings) == 1)
    ]
    text = without_fences("\n\n".join(opening))
    return "\n".join(line[: 2 * VALUE_CHARACTERS] for line in text.split("\n")[:HEAD_LINES])


def _header_fields(head: str, chunks: Sequence[Chunk]) -> Iterator[tuple[str, str]]:
    rows = [[cell.strip() for cell in line.strip().strip("|").split("|")] for line in head.split("\n") if "|" in line]
    rows = [row for row in rows if not set("".join(row)) <= set("-:= ")]
    # One row under its column names describes the document; more are a list of other things.
    if len(rows) == 2 and sum(_key(cell) in _KNOWN for cell in rows[0]) > 1:
        yield from zip(map(_key, rows[0]), rows[1], strict=False)
    else:
        yield from ((_key(row[0]), row[1]) for row in rows if len(row) == 2 and _key(row[1]) not in _KNOWN)
    yield from ((_key(found[1]), found[2]) for line in head.split("\n") if (found := _LINE.fullmatch(line)))
    for chunk in chunks[:8]:
        if 0 < len(chunk.headings) <= 2 and (name := _key(chunk.headings[-1])) in _KNOWN - {"state"}:
            yield name, chunk.text[: 2 * VALUE_CHARACTERS]


def _key(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def _as_text(value: Any) -> str:
    return (", ".join(map(str, value)) if isinstance(value, list) else str(value))[: 2 * VALUE_CHARACTERS]


def _plain(text: str) -> str:
    return re.sub(r"[*`]|(?<!\w)_|_(?!\w)", "", _LINK.sub(lambda link: link[1] or link[2], text)).strip()


def _people(value: str) -> list[str]:
    names = re.split(r",|;|\n| and | [&-] |<br ?/?>", re.sub(r"\([^)]*\)|<[^>]*@[^>]*>", "", _plain(value)))
    return [
        name for name in (" ".join(each.split()).strip(" -.") for each in names) if name and len(name.split()) <= 5
    ][:20]


def _references(path: str, values: Sequence[str], links: bool = False) -> list[str]:
    """With `links`, a number in running text is not taken for a document's."""
    found = []
    for value in values:
        for link in _LINK.finditer(value):
            target = unquote(link[1] or link[3]).partition("#")[0]
            if link[1] or "://" in target or target.startswith("/"):
                found.append(posixpath.basename(target) if link[1] or "." in posixpath.basename(target) else "")
            elif target:
                found.append(posixpath.normpath(posixpath.join(posixpath.dirname(path), target)))
            found += _IDENTIFIER.findall(link[2] or "")[:1] if not links else []
        rest = re.sub(r"\w+://\S+|\b(?:on|in|since|as of) .*|\(.*", "", _LINK.sub("", value))
        if not links and not find_date(rest):
            found += _IDENTIFIER.findall(rest) or [_plain(rest).strip(" .")]
    return list(dict.fromkeys(filter(None, found)))[:10]


def resolve(reference: str, path: str, titles: Mapping[str, str]) -> str | None:
    """The one document, among the paths that `titles` holds, that a reference in the document `path` names."""
    if reference in titles:
        return reference if reference != path else None
    wanted = _words(re.sub(r"\.(?:md|html|rst|adoc|txt)$", "", posixpath.basename(reference)))
    numbers = [word for word in wanted if word.isdigit()]
    stems = {other: _words(posixpath.basename(other).partition(".")[0]) for other in titles if other != path}
    nearby = [other for other in stems if posixpath.dirname(other) == posixpath.dirname(path)]
    for matches in (
        [other for other in nearby if wanted in (stems[other], _words(titles[other]))],
        [other for other in nearby if numbers and stems[other][: len(wanted)] == wanted],
        [other for other in nearby if numbers and [word for word in stems[other] if word.isdigit()][:1] == numbers],
        [other for other in stems if wanted in (stems[other], _words(titles[other]))],
        [other for other in stems if len(wanted) > len(numbers) > 0 and stems[other][: len(wanted)] == wanted],
    ):
        if wanted and len(matches) == 1:
            return matches[0]
    return None


def _words(name: str) -> list[str]:
    return [word.lstrip("0") or "0" for word in re.findall(r"[^\W\d_]+|\d+", name.lower())]
