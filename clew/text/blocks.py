"""Reads Markdown: its blocks, where its code is, its tables' cells, and its words without their marks.

Only `blocks` and `outer_blocks` load markdown-it. The rest serves the hook and the CLI, which must start quickly,
and text that is not whole: a chunk that begins inside a list, or an answer that is still arriving.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

Span = tuple[int, int]

# Code

CODE_SPAN = r"(?<!`)(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`)"
"""Inline code, for a pattern that must pass over it."""
LISTED = re.compile(r"\s*(?:[-*+]|\d+[.)]) |\s*(?:```|~~~)")
"""A line that opens a list's item or a fence."""

_CODE_SPAN = re.compile(CODE_SPAN)
_MARGIN = r"^(?P<margin>[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?)"
_FENCE = re.compile(_MARGIN + r"(?P<mark>`{3,}+(?![^\n`]*+`)|~{3,}+)(?P<info>[^\n]*+)", re.MULTILINE)
_CODE_MARK = re.compile(rf"(?:{_MARGIN})?(?P<run>`++|~{{3,}}+)", re.MULTILINE)
LINK = (
    r"(?<![\w\]])(?P<image>!?)\[(?P<label>[^\[\]\n]{0,300})\]"
    r"(?:\((?P<target>(?:[^\s()]|\([^\s()]*\))*+)(?: [^)\n]{0,200})?\)|\[[A-Za-z][^\[\]\n]{0,100}\])"
)
CODE_OR_LINK = re.compile(f"{CODE_SPAN}|{LINK}")
_CODE_OR_TAG = re.compile(rf"{CODE_SPAN}|(?P<tag><!--.*?-->|</?(?:br|p|details|summary|span|div|a|img)\b[^<>]*>)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_TABLE = re.compile(r"(?:^ *\|.*\n?)+", re.MULTILINE)
_CELL = re.compile(r"\| *([^|\n]*[^|\s]|)")
_TABLE_RULE = re.compile(r"[-:| ]*-[-:| ]*")
_WINDOW = 1000
"""The parser keeps every token in memory and is quadratic on some input, so it sees this many lines at a time."""
_DEEPEST = 16
"""A quotation is one level, and a list two."""
LINE_START = 400
"""How a line starts settles the structure, and the parser spends Python time on each character."""
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")
"""What text that was copied from a terminal brings along."""


class Fence(NamedTuple):
    span: Span
    """From the start of its opening line to the end of its closing one."""
    code: Span
    """From the end of its opening line to the start of its closing one."""
    language: str
    closed: bool


def fences(text: str) -> list[Fence]:
    """The fenced code, however deeply it is indented or quoted. One that is never closed runs to the end."""
    found, opened = [], None
    for line in _FENCE.finditer(text) if "```" in text or "~~~" in text else ():
        if not opened:
            opened = line
        elif _closes(opened, line):
            found.append(Fence((opened.start(), line.end()), (opened.end(), line.start()), _language(opened), True))
            opened = None
    if opened:
        found.append(Fence((opened.start(), len(text)), (opened.end(), len(text)), _language(opened), False))
    return found


def fence_after(opening: str | None, line: str) -> str | None:
    """For reading line by line: the opening line of the fence that is open after this one, given that before it."""
    found, opened = _FENCE.match(line), _FENCE.match(opening or "")
    if not opened:
        return line if found else None
    return None if found and _closes(opened, found) else opening


def open_fence(text: str) -> str | None:
    """The mark and language of a fence that the text does not close."""
    opened = next((_FENCE.match(text, it.span[0]) for it in fences(text)[-1:] if not it.closed), None)
    return opened["mark"] + opened["info"].rstrip() if opened else None


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
    return f"{fence}{language if language.isidentifier() else ''}\n{code}\n{fence}"


def without_fences(text: str) -> str:
    """Without fenced code."""
    edges = [0, *(edge for fence in fences(text) for edge in fence.span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def replace_in_prose(
    text: str, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str], *, start: str | None = None
) -> str:
    """As `pattern.sub`, for the matches that begin outside code. Backticks inside a match open nothing.

    For a pattern that may run far, `start` matches only its beginning, so that it is never followed from within code.
    """
    opening = re.compile(start, pattern.flags) if start else pattern
    parts, done, position = [], 0, 0
    opened = opening.search(text)
    while opened:
        if code := _next_code(text, position, opened.start()):
            position = code[1]
        else:
            position = opened.start() + 1
            if found := pattern.match(text, opened.start()):
                parts += [text[done : found.start()], replace(found)]
                done, position = found.end(), max(found.end(), position)
        if position > opened.start():
            opened = opening.search(text, position) if position <= len(text) else None
    return "".join([*parts, text[done:]])


def _next_code(text: str, start: int, before: int) -> Span | None:
    """The first code that opens between these places."""
    for mark in _CODE_MARK.finditer(text, start, before):
        if (opened := _FENCE.match(text, mark.start())) and mark["margin"] is not None:
            closing = next((line for line in _FENCE.finditer(text, opened.end()) if _closes(opened, line)), None)
            return opened.start(), closing.end() if closing else len(text)
        if inline := _CODE_SPAN.match(text, mark.start("run")):
            return inline.span()
    return None


def _closes(opened: re.Match[str], line: re.Match[str]) -> bool:
    margin = line["margin"].expandtabs(4)
    in_line = len(margin) < len(opened["margin"].expandtabs(4)) + 4 and set(margin) <= {" ", *opened["margin"]}
    return in_line and not margin.strip(" >") and line["mark"].startswith(opened["mark"]) and not line["info"].strip()


def _language(opened: re.Match[str]) -> str:
    return opened["info"].strip()


# Words without their marks


def unlinked(text: str, *, keep_addresses: bool = False) -> str:
    """A link becomes its words, since a relative one leads nowhere once it is pasted."""

    def words(found: re.Match[str]) -> str:
        if found["ticks"] or (keep_addresses and not found["image"] and "://" in (found["target"] or "")):
            return found[0]
        return "" if found["image"] else found["label"]

    return CODE_OR_LINK.sub(words, text).strip()


def plain(text: str) -> str:
    """Without links' targets, bold marks and backticks."""
    return re.sub(r"\*\*|`", "", unlinked(text))


def without_tags(line: str) -> str:
    return _CODE_OR_TAG.sub(lambda found: " " if found["tag"] else found[0], line).strip()


def without_comments(text: str) -> str:
    """Without HTML comments, as a reader sees it. One in code stays, and so does one that is never closed."""
    return replace_in_prose(text, _COMMENT, lambda found: "" if found[0].endswith("-->") else found[0], start="<!--")


# Tables


class Table(NamedTuple):
    header: list[Span]
    """Empty for a run of rows that was cut from its header."""
    rows: list[list[Span]]


def tables(text: str) -> Iterator[Table]:
    """Where each cell is, which markdown-it does not say."""
    for table in _TABLE.finditer(text) if "|" in text else ():
        rows: list[list[Span]] = []
        header: list[Span] = []
        start = table.start()
        for line in table[0].split("\n"):
            if _TABLE_RULE.fullmatch(line):
                header = header or (rows.pop() if rows else [])
            elif line.strip():
                end = start + len(line.rstrip().removesuffix("|"))
                rows.append([cell.span(1) for cell in _CELL.finditer(text, start, end)])
            start += len(line) + 1
        yield Table(header, rows)


# Blocks


class Block(NamedTuple):
    kind: Literal["heading", "paragraph", "code", "table"]
    text: str
    """Without a heading's or a list's marks, or a fence. Empty for a table."""
    lines: tuple[int, int]
    """Its first and its last, counted from 0."""
    level: int = 0
    """From 1 up for a heading."""
    language: str = ""
    rows: Sequence[tuple[int, Sequence[str]]] = ()
    """A table's rows, the header first: the line and the cells of each."""
    list: int | None = None
    """The line on which its outermost list begins."""
    step: int | None = None
    """The number of its outermost numbered item."""


OuterKind = Literal["heading", "code", "table", "table rest", "rule", "paragraph", "other"]


class Outer(NamedTuple):
    kind: OuterKind
    """The rest of a table follows a part that filled a window. Other blocks are quotations and lists' items."""
    start: int
    end: int
    """The line on which the next block starts."""
    level: int = 0


_OUTER_KINDS: dict[str, OuterKind] = {
    "heading_open": "heading",
    "fence": "code",
    "code_block": "code",
    "table_open": "table",
    "table_rest": "table rest",
    "hr": "rule",
    "paragraph_open": "paragraph",
}


def blocks(text: str, first_line: int = 0) -> list[Block]:
    """The innermost blocks of a note or a chunk, in order. For a whole file, `outer_blocks` is the safe one."""
    found: list[Block] = []
    tokens = _parser(outer=False).parse(text)
    lists: list[int] = []
    steps: list[int | None] = []
    for at, token in enumerate(tokens):
        first, end = (line + first_line for line in token.map or (0, 0))
        lines, made = (first, end - 1), []
        if token.type in ("bullet_list_open", "ordered_list_open"):
            lists.append(first)
        elif token.type in ("bullet_list_close", "ordered_list_close"):
            lists.pop()
        elif token.type == "list_item_open":
            steps.append(int(token.info) if token.info.isdigit() else None)
        elif token.type == "list_item_close":
            steps.pop()
        elif token.type == "code_block" and LISTED.match(token.content):
            # A chunk may begin in the middle of a nested list.
            made = blocks(textwrap.dedent(token.content).lstrip(" \t"), first)
        elif token.type in ("fence", "code_block") and token.content.strip():
            made = [Block("code", token.content.rstrip("\n"), lines, language=token.info.strip())]
        elif token.type == "paragraph_open":
            made = [Block("paragraph", tokens[at + 1].content, lines)]
        elif token.type == "heading_open":
            made = [Block("heading", tokens[at + 1].content, lines, _level(token))]
        elif token.type == "table_open":
            made = [Block("table", "", lines, rows=_rows(tokens[at:], first_line))]
        step = next(filter(None, steps), None)
        found += [block._replace(list=lists[0], step=step) if lists else block for block in made]
    return found


def outer_blocks(lines: Sequence[str]) -> Iterator[Outer]:
    """A file's top-level blocks, and its lists item by item. Together they cover every line that is not blank."""
    start = 0
    reopened: list[str] = []
    while start < len(lines):
        end = min(start + _WINDOW, len(lines))
        tokens = _parser(outer=True).parse("\n".join(reopened + [line[:LINE_START] for line in lines[start:end]]))
        found = [(max(it.map[0] - len(reopened), 0) + start, it) for it in tokens if it.map and _is_outer(it)]
        if reopened[1:] and found:
            found[0][1].type = "table_rest"
        reopened = []
        if found and end < len(lines):
            # The last block may go on past the window. Read it again, unless that would hardly move forward.
            first, last = found[-1]
            if first > start + _WINDOW // 2:
                end = found.pop()[0]
            elif last.type == "fence" and open_fence("\n".join([last.markup, *lines[first + 1 : end]])):
                reopened = [last.markup]
            elif last.type in ("table_open", "table_rest") and "|" in lines[end - 1] and "|" in lines[end]:
                reopened = ["|a|", "|-|"]
        for (first, token), after in zip(found, [*(first for first, _ in found[1:]), end], strict=False):
            yield Outer(_OUTER_KINDS.get(token.type, "other"), first, after, _level(token))
        start = end


@cache
def _parser(*, outer: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import paragraph

    # At its own limit the parser skips all that follows, so what is nested nearly that deep is read as a paragraph.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST + 2}).enable("table")
    parser.block.ruler.before(
        "blockquote", "too_deep", lambda state, *place: state.level >= _DEEPEST and paragraph(state, *place)
    )
    # A link's definition makes no token, and so would leave its line out.
    return parser.disable(["inline", "reference"] if outer else "inline")


def _is_outer(token: "Token") -> bool:
    return token.level == 1 if token.type == "list_item_open" else token.level == 0 and "_list_" not in token.type


def _level(token: "Token") -> int:
    return int(token.tag[1]) if token.type == "heading_open" else 0


def _rows(tokens: "Sequence[Token]", first_line: int) -> list[tuple[int, list[str]]]:
    rows: list[tuple[int, list[str]]] = []
    for token in tokens:
        if token.type == "table_close":
            break
        if token.type == "tr_open" and token.map:
            rows.append((token.map[0] + first_line, []))
        elif token.type == "inline":
            rows[-1][1].append(token.content)
    return rows
