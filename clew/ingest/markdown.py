"""Reads Markdown, in a file or in a Jupyter notebook, into blocks that keep their source text."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from html import unescape

from clew.ingest.chunking import Block, Parsed, with_header
from clew.ingest.front_matter import front_matter
from clew.ingest.html import parse_html
from clew.model.errors import InvalidInput
from clew.text.blocks import LINE_START, Outer, fenced, outer_blocks, replace_in_prose

_SHOWN_FIELDS = ("description", "summary")
"""Fields of the front matter that are part of the text."""

_HIDDEN = re.compile(
    r"""^[ ]{0,3}(?: <!-- .*? (?:(?P<comment>-->)|\Z)
    | <(?P<tag>svg|style|script)[\s>] .*? (?:(?P<element></(?P=tag)>)|\Z) )""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
_HTML_HEADING = re.compile(r" {0,3}<h([1-6])\b[^<>]*+>(.*?)</h\1>[ \t]*+(?:\n|\Z)", re.IGNORECASE | re.DOTALL)
_HTML_TABLE = re.compile(r" {0,3}<table[\s>]", re.IGNORECASE)
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]{1,200})\]:[ \t]*+<?((?<=<)[^<>\n]+|[^\s<>]+)", re.MULTILINE)
_LINK = re.compile(
    r"""`[^`\n]*+` | !\[[^\[\]]*+\]
    | \]\([ ]?(?:<(?P<spaced>[^<>\n]++)>|(?P<inline>(?:\\.|[^\s()]|\([^\s()]{0,200}+\))++))
    | \[\[(?P<wiki>[^\[\]|\n]++)[^\[\]\n]*+\]\] | \[(?P<label>[^\[\]\n]++)\](?![(:]) | href=["'](?P<href>[^"'\s]++)""",
    re.VERBOSE,
)
_MARKUP = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)|</?(?:a|img|span|br|b|i|em|code|sup)\b[^<>]*>|\{#[\w-]+\}|\*\*|`")
_TEMPLATE = re.compile(r"<%.*%>|\{\{.*\}\}")


def parse_markdown(text: str) -> Parsed:
    front = front_matter(text)
    title = str(front.fields.get("title", "")) or None

    def blocks() -> Iterator[Block]:
        for name in _SHOWN_FIELDS:
            if isinstance(value := front.fields.get(name), str):
                yield Block(value, [front.lines.get(name, 1)])
        yield from _body(text[front.end :], text.count("\n", 0, front.end) + 1, title)

    return Parsed(title, blocks(), front.fields)


def _body(text: str, first_line: int, title: str | None) -> Iterator[Block]:
    if "<" in text:
        text = replace_in_prose(text, _HIDDEN, _blanked, start=r"^[ ]{0,3}<")
    definitions = {label.lower(): target for label, target in _DEFINITION.findall(text)}
    lines = text.split("\n")
    table_ends = [number + 1 for number, line in enumerate(lines) if "</table>" in line] if "</table>" in text else []
    done, header = 0, ""
    for kind, start, end, level in _with_whole_tables(outer_blocks(lines), lines):
        if start < done:
            kind, start, level = "paragraph", done, 0
        if start < end and _HTML_TABLE.match(lines[start]) and table_ends and table_ends[-1] > start:
            done = table_ends[bisect_right(table_ends, start)]
            yield from parse_html("\n".join(lines[start:done]), str, first_line + start).blocks
            start = done
        while end > start and not lines[end - 1].strip():
            end -= 1
        if start >= end or kind == "rule":
            continue
        numbers = range(first_line + start, first_line + end)
        source = "\n".join(lines[start:end])
        if level and len(source) <= LINE_START:
            name = _heading(lines[start:end])
            # Site generators put the front matter's title here.
            name = (title or "") if _TEMPLATE.fullmatch(name) else name
            if name:
                yield Block(name, numbers[:1], level, links_in(source, definitions))
        elif kind == "code":
            yield Block(source, numbers, by_line=True)
        elif kind == "table rest":
            yield Block(source, numbers, 0, links_in(source, definitions), True, header)
        else:
            if (tag := _HTML_HEADING.match(source, 0, LINE_START)) and (name := _heading([" ".join(tag[2].split())])):
                yield Block(name, numbers[:1], int(tag[1]), links_in(tag[0], definitions))
                source, numbers = source[tag.end() :], numbers[tag[0].count("\n") :]
            if source:
                block = with_header(Block(source, numbers, 0, links_in(source, definitions)))
                header = block.header
                yield block


def _blanked(found: re.Match[str]) -> str:
    """Whatever is never closed stays."""
    return "\n" * found[0].count("\n") if found["comment"] or found["element"] else found[0]


def _with_whole_tables(spans: Iterator[Outer], lines: list[str]) -> Iterator[Outer]:
    """To the parser a table has one header row, and any above it are a paragraph."""
    held = next(spans, None)
    if held is None:
        return
    for span in spans:
        above = lines[held.start : held.end] if span.kind == "table" and held.kind == "paragraph" else []
        if above and all("|" in line for line in above):
            held = span._replace(start=held.start)
        else:
            yield held
            held = span
    yield held


def _heading(lines: list[str]) -> str:
    source = " ".join(lines[:-1]) if len(lines) > 1 else re.sub(r"^ *#+|\s#+\s*$", "", lines[0])
    return " ".join(unescape(_MARKUP.sub(lambda found: found[1] or "", source)).split())


def links_in(source: str, definitions: dict[str, str]) -> list[tuple[int, str]]:
    """Each link's offset and target. A wiki link keeps its brackets, since it names a note wherever that is."""
    if "]" not in source and "href" not in source:
        return []
    links = []
    for found in _LINK.finditer(source):
        if found.lastgroup:
            target = definitions.get(found["label"].lower()) if found["label"] else found[found.lastgroup]
            if found["inline"]:
                target = re.sub(r"\\([()_])", r"\1", found["inline"])
            elif found["wiki"]:
                target = "[[" + found["wiki"].rstrip("\\") + "]]"
            if target:
                links.append((found.start(), target))
    return links


_SOURCE = re.compile(r'(?<!\\)"source"\s*:\s*(\[\s*)?')
_DAMAGED = "This is not a Jupyter notebook of format 4. Open it in Jupyter and save it again."


def parse_notebook(text: str, clean: Callable[[str], str]) -> Parsed:
    """Outputs are left out: they are data, and often pictures.

    Lines are those of the file itself, in which Jupyter writes each line of a cell on a line of its own.
    """
    text = text.removeprefix("\ufeff")
    try:
        cells = [(cell["cell_type"], cell["source"]) for cell in json.loads(text)["cells"]]
        sources = ["".join(source).encode(errors="replace").decode() for _, source in cells]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InvalidInput(_DAMAGED) from None
    last = text.count("\n") + 1

    def blocks() -> Iterator[Block]:
        line, position = 1, 0
        places = _SOURCE.finditer(text)
        for (kind, written), source in zip(cells, sources, strict=True):
            opening = json.dumps(source[:1], ensure_ascii=False)[:-1] if written else ""
            # A cell's or an output's metadata may have a `source` too.
            place = next((it for it in places if text.startswith((opening, '"\\u'), it.end())), None)
            if place:
                line, position = line + text.count("\n", position, place.end()), place.end()
            step = isinstance(written, list) and bool(place and "\n" in place[0])
            for block in _cell(kind, clean(source.replace("\r\n", "\n").replace("\0", ""))):
                yield block._replace(lines=[min(line + (number - 1) * step, last) for number in block.lines])

    return Parsed(None, blocks())


def _cell(kind: str, source: str) -> Iterator[Block]:
    if kind == "markdown":
        yield from parse_markdown(source).blocks
    elif source.strip():
        rows = range(1, source.rstrip().count("\n") + 2)
        yield Block(fenced(source.rstrip()), [1, *rows, rows[-1]], by_line=True)
