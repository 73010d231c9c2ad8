"""Reads plain text, reStructuredText, AsciiDoc and Org into blocks. Each marks its headings in its own way."""

import re
from collections.abc import Callable, Iterator
from functools import reduce
from pathlib import PurePosixPath
from typing import NamedTuple

from clew.ingest.chunking import Block, Fields, Parsed, paragraphs, with_header
from clew.ingest.front_matter import MOST_FIELDS, front_matter
from clew.text.blocks import fence_after


def parse_text(text: str, path: str) -> Parsed:
    front = front_matter(text)
    text = "\n" * text.count("\n", 0, front.end) + text[front.end :]
    fields = dict(front.fields)
    ending = PurePosixPath(path).suffix.lower()
    if ending in _BY_LINE:
        syntax = _BY_LINE[ending]
        blocks, link = list(_read_lines(text.split("\n"), syntax, fields)), syntax.link
    else:
        # In a script or a configuration file, `# ` starts a comment.
        hashes = ending in ("", ".txt", ".text") and not text.startswith("#!") and bool(_SECOND_LEVEL.search(text))
        blocks, link = list(_with_headings(paragraphs(text), hashes)), _RST_LINK
        if ending == ".rst":
            _add_field_list(blocks, fields)
    title = str(fields.get("title", "")) or None
    return Parsed(title, (_finished(block, link) for block in blocks), fields)


def _finished(block: Block, link: re.Pattern[str]) -> Block:
    block = block._replace(links=[(found.start(), found[found.lastindex or 0]) for found in link.finditer(block.text)])
    return block if block.level or block.by_line else with_header(block)


_ADORNMENT = r"[=~^*#+\"'`:._<>-]"
_UNDERLINED = re.compile(
    rf"(?:(?P<over>{_ADORNMENT})(?P=over){{2,}}+[ \t]*+\n[ \t]*+)?(?P<name>(?=[^\n]{{0,9}}\w)\S[^\n]{{0,119}})\n"
    rf"(?P<line>(?P<under>{_ADORNMENT})(?P=under){{2,}}+)[ \t]*+(?:\n|\Z)"
)
_HASHED = re.compile(r"(?P<marks>#{1,6}) +(?P<name>\S[^\n]{0,119})(?:\n|\Z)")
_SECOND_LEVEL = re.compile(r"^## +\S", re.MULTILINE)
_RST_LINK = re.compile(r":doc:`(?:[^`<>]{0,200}+<)?([^`<>]{1,300}+)>?`|<([^`<>\s]{1,300}+)>`_|\.\. include:: (\S++)")
_RST_FIELD = re.compile(r"^:([\w -]{1,40}): +(\S.*)", re.MULTILINE)


def _with_headings(blocks: Iterator[Block], hashes: bool) -> Iterator[Block]:
    """As in reStructuredText, each new style of underline is one level deeper."""
    levels: dict[tuple[str, str], int] = {}
    fence = None
    for block in blocks:
        start = row = 0
        while not fence and (heading := _heading_at(block.text, start, hashes)):
            if heading.re is _HASHED:
                yield Block(heading["name"].strip("# "), [block.lines[row]], len(heading["marks"]))
            else:
                level = levels.setdefault((heading["over"], heading["under"]), len(levels) + 1)
                yield Block(heading["name"].strip(), [block.lines[row + bool(heading["over"])]], level)
            start, row = heading.end(), row + heading[0].count("\n")
        if rest := block.text[start:]:
            # Here a line of tildes is a rule or an underline.
            marks = [line for line in rest.split("\n") if "```" in line] if hashes else []
            fence = reduce(fence_after, marks, fence)
            yield Block(rest, block.lines[row:])


def _heading_at(text: str, start: int, hashes: bool) -> re.Match[str] | None:
    underlined = _UNDERLINED.match(text, start)
    # Three quotes, backticks or dots under a longer line end a string, a piece of code or a thought.
    if underlined and (
        underlined["under"] in "=~^*#-" or len(underlined["line"]) >= max(4, len(underlined["name"].rstrip()))
    ):
        return underlined
    return _HASHED.match(text, start) if hashes else None


def _add_field_list(blocks: list[Block], fields: Fields) -> None:
    """The list that opens a reStructuredText file, such as `:Author: Ines`, describes the file."""
    first = next((block.text for block in blocks if not block.level), "")
    if _RST_FIELD.match(first):
        fields |= {name.lower(): value.strip() for name, value in _RST_FIELD.findall(first)[:MOST_FIELDS]}


class _Syntax(NamedTuple):
    """A format in which each line says what it is."""

    heading: re.Pattern[str]
    """Its groups are the marks, one for each level, and the name."""
    field: re.Pattern[str]
    closing: Callable[[str], str | None]
    """For a line that opens code, a table or a comment, the line that closes it."""
    hidden: re.Pattern[str]
    """A line, or the opening line of a block, that a reader does not see."""
    link: re.Pattern[str]


def _asciidoc_closing(line: str) -> str | None:
    return line if re.fullmatch(r"([-./+])\1{3,}|[|,:]={3,}", line) else "```" if line.startswith("```") else None


def _org_closing(line: str) -> str | None:
    if opened := re.match(r"#\+begin_(src|example|export|comment)\b", line):
        return f"#+end_{opened[1]}"
    return ":end:" if line in (":properties:", ":logbook:") else None


_ASCIIDOC = _Syntax(
    heading=re.compile(r"(={1,6}|#{1,6}) +(\S.*)"),
    field=re.compile(r":([\w-]{1,40})!?:(?: +(.*)|$)"),
    closing=_asciidoc_closing,
    hidden=re.compile(
        r"//|\[\[[\w:.-]+\]\]$|\[(?:#|id=|cols=|%|options=|discrete|float)[^\]]*\]$|ifn?def::\S*\[\]$|endif::"
    ),
    link=re.compile(r"\b(?:xref:|link:|include::)([^\s\[\]]{1,300}+)\[|<<([^\s<>,#]{1,300}+)(?:#|(?<=\.adoc))"),
)
_ORG = _Syntax(
    heading=re.compile(r"(\*{1,9}) +(\S.*)"),
    field=re.compile(r"#\+(\w{1,40}): *(.*)"),
    closing=_org_closing,
    hidden=re.compile(r"#(?: |$)|#\+begin_comment|:logbook:"),
    link=re.compile(r"\[\[(?:file:|(?=\.{1,2}/))([^\[\]:]{1,300}+)"),
)
_BY_LINE = {".adoc": _ASCIIDOC, ".asciidoc": _ASCIIDOC, ".org": _ORG}
_FIELD_NAMES = {"filetags": "tags", "revdate": "date"}


def _read_lines(lines: list[str], syntax: _Syntax, fields: Fields) -> Iterator[Block]:
    """Adds the fields of the file's header to `fields`."""
    start = number = 0  # The lines from `start` up to `number` are ordinary text.
    in_header = True
    while number < len(lines):
        line, end, block = lines[number].strip().lower(), number + 1, None
        if (closing := syntax.closing(line)) and not _is_underline(lines, number):
            end = next((at + 1 for at in range(end, len(lines)) if lines[at].strip().lower() == closing), len(lines))
            block = None if syntax.hidden.match(line) else _delimited(lines[number:end], number + 1)
        elif heading := syntax.heading.fullmatch(lines[number].rstrip()):
            block = Block(heading[2].rstrip("= ") or heading[2], [number + 1], len(heading[1]))
            in_header &= syntax is _ASCIIDOC and block.level == 1
        elif in_header and len(fields) < MOST_FIELDS and (field := syntax.field.match(lines[number].rstrip())):
            name, value = field[1].lower(), field[2] or ""
            if value:
                items = re.findall(r"[^:\s]+", value) if name == "filetags" else None
                fields[_FIELD_NAMES.get(name, name)] = [*items] if items else value
        elif not syntax.hidden.match(line):
            number += 1
            continue
        yield from _with_headings(paragraphs("\n".join(lines[start:number]), start + 1), False)
        if block:
            yield block
        start = number = end
    yield from _with_headings(paragraphs("\n".join(lines[start:]), start + 1), False)


def _is_underline(lines: list[str], number: int) -> bool:
    """Older AsciiDoc underlines its headings, with the same dashes that open a listing."""
    above, line = lines[number - 1] if number else "", lines[number].rstrip()
    return above[:1].isalnum() and line[0] in "-+" and abs(len(above) - len(line)) <= 1 and not above.endswith(":")


def _delimited(lines: list[str], first_line: int) -> Block:
    block = Block("\n".join(lines), range(first_line, first_line + len(lines)), by_line=True)
    if not lines[0].endswith("==="):
        return block
    # A table's header is on its first lines, up to a blank one. Without that, it is the first line.
    top = [" ".join(line.split()) for line in lines[1:14]]
    skipped = int(top[:1] == [""])
    end = top.index("", skipped) if "" in top[skipped:] else skipped + 1
    return block._replace(header="\n".join(top[skipped:end]), header_end=end + 1)
