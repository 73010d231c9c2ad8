"""Reads Markdown into blocks that keep their source text."""

import re
from collections.abc import Iterator
from html import unescape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from clew.ingest.blocks import Block, Parsed

# The parser keeps every token in memory and is quadratic on some input, so it sees this many lines at a time.
_WINDOW = 1000
# How a line starts settles the structure, and the parser spends Python time on each character.
_LINE_START = 400
_PARSER = MarkdownIt("commonmark", {"maxNesting": 6}).enable("table").disable(["inline", "reference", "html_block"])

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?=[\w\"'#-])(.{0,20000}?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=][ \t]*(?:[>|][+-]?\n)?(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_COMMENT_OR_CODE = re.compile(r"^ {0,3}(`{3,}+|~{3,}+).*?(?:^ {0,3}\1|\Z)|^ {0,3}<!--.*?(?:-->|\Z)", re.M | re.S)
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]{1,200})\]:[ \t]*+<?([^\s<>]+)", re.MULTILINE)
_LINK = re.compile(
    r"""`[^`\n]*+` | !\[[^\[\]]*+\] | \]\([ ]?(?:<(?P<spaced>[^<>\n]++)>|(?P<inline>[^\s()]++))
    | \[\[(?P<wiki>[^\[\]|\n]++)[^\[\]\n]*+\]\] | \[(?P<label>[^\[\]\n]++)\](?![(:]) | href=["'](?P<href>[^"'\s]++)""",
    re.VERBOSE,
)
_MARKUP = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)|</?(?:a|img|span|br|b|i|em|code|sup)\b[^<>]*>|\{#[\w-]+\}|\*\*|`")
_TEMPLATE = re.compile(r"<%.*%>|\{\{.*\}\}")


def parse_markdown(text: str) -> Parsed:
    front = _FRONT_MATTER.match(text)
    fields = {field[1].lower(): field for field in _FIELD.finditer(text, *front.span(2))} if front else {}
    values = {name: " ".join(field[2].split()).strip("\"'") for name, field in fields.items()}
    title = values.get("title") or None

    def blocks() -> Iterator[Block]:
        for name, field in fields.items():
            if name in ("description", "summary") and values[name]:
                yield Block(values[name], [text.count("\n", 0, field.start(2)) + 1])
        start = front.end() if front and fields else 0
        yield from _body(text[start:], text.count("\n", 0, start) + 1, title)

    return Parsed(title, blocks())


def _body(text: str, first_line: int, title: str | None) -> Iterator[Block]:
    if "<!--" in text:
        text = _COMMENT_OR_CODE.sub(lambda found: "\n" * found[0].count("\n") if _is_comment(found) else found[0], text)
    definitions = {label.lower(): target for label, target in _DEFINITION.findall(text)}
    lines = text.split("\n")
    for kind, start, end, level in _spans(lines):
        while end > start and not lines[end - 1].strip():
            end -= 1
        if start == end or kind == "hr":
            continue
        numbers = range(first_line + start, first_line + end)
        source = "\n".join(lines[start:end])
        if level and len(source) <= _LINE_START:
            name = _heading(lines[start:end])
            # Site generators put the front matter's title here.
            name = (title or "") if _TEMPLATE.fullmatch(name) else name
            if name:
                yield Block(name, numbers[:1], level, _links(source, definitions))
        elif kind in ("fence", "code_block"):
            yield Block(source, numbers, by_line=True)
        else:
            header = "\n".join(lines[start : start + 2]) if kind == "table_open" else ""
            yield Block(source, numbers, 0, _links(source, definitions), bool(header), header)


def _is_comment(found: re.Match[str]) -> bool:
    return not found[1] and found[0].endswith("-->")


def _spans(lines: list[str]) -> Iterator[tuple[str, int, int, int]]:
    """The kind, first line, end and heading level of each block. Together they cover every line that is not blank."""
    start = 0
    reopened: list[str] = []
    while start < len(lines):
        end = min(start + _WINDOW, len(lines))
        tokens = _PARSER.parse("\n".join(reopened + [line[:_LINE_START] for line in lines[start:end]]))
        found = [
            (max(token.map[0] - len(reopened), 0) + start, token) for token in tokens if token.map and _opens(token)
        ]
        reopened = []
        if found and end < len(lines):
            # The last block may go on past the window. Read it again, unless that would hardly move forward.
            if found[-1][0] > start + _WINDOW // 2:
                end = found.pop()[0]
            elif _is_open_fence(found[-1][1], lines[found[-1][0] + 1 : end]):
                reopened = [found[-1][1].markup]
        for (first, token), after in zip(found, [*(first for first, _ in found[1:]), end], strict=False):
            yield token.type, first, after, int(token.tag[1]) if token.type == "heading_open" else 0
        start = end


def _opens(token: Token) -> bool:
    return token.level == 1 if token.type == "list_item_open" else token.level == 0 and "_list_" not in token.type


def _is_open_fence(token: Token, inside: list[str]) -> bool:
    return token.type == "fence" and not any(line.strip().startswith(token.markup) for line in inside)


def _heading(lines: list[str]) -> str:
    source = " ".join(lines[:-1]) if len(lines) > 1 else re.sub(r"^ *#+|\s#+\s*$", "", lines[0])
    return " ".join(unescape(_MARKUP.sub(lambda found: found[1] or "", source)).split())


def _links(source: str, definitions: dict[str, str]) -> list[tuple[int, str]]:
    if "]" not in source and "href" not in source:
        return []
    links = []
    for found in _LINK.finditer(source):
        if found.lastgroup:
            target = definitions.get(found["label"].lower()) if found["label"] else found[found.lastgroup]
            if target:
                links.append((found.start(), target))
    return links
