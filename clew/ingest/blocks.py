"""What every document format is read into: a title, and a run of headings and blocks of text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple


class Block(NamedTuple):
    """A paragraph, list item, table, piece of code or heading."""

    text: str
    lines: Sequence[int]
    """Where each line of the text is in the file."""
    level: int = 0
    """1 to 6 for a heading."""
    links: Sequence[tuple[int, str]] = ()
    """Each link's offset in the text and its target, in order."""
    by_line: bool = False
    """Code and tables are cut between lines, not between sentences."""
    header: str = ""
    """A table's header, which is repeated when the table is cut."""


class Parsed(NamedTuple):
    title: str | None
    """The title that the file declares, apart from its headings."""
    blocks: Iterable[Block]


_PARAGRAPH = re.compile(r"^[^\S\n]*+\S.*+(?:\n[^\S\n]*+\S.*+)*+", re.MULTILINE)
_UNDERLINED = re.compile(r"(?:([=~^*#-])\1{2,}+\n)?(\w[^\n]{0,119})\n([=~^*#-])\3{2,}+[ \t]*+(?:\n|\Z)")


def paragraphs(text: str, first_line: int = 1) -> Iterator[Block]:
    line, position = first_line, 0
    for match in _PARAGRAPH.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield Block(match[0], range(line, line + match[0].count("\n") + 1))


def parse_text(text: str) -> Parsed:
    return Parsed(None, _with_underlined_headings(paragraphs(text)))


def _with_underlined_headings(blocks: Iterable[Block]) -> Iterator[Block]:
    """As in reStructuredText, each new style of underline is one level deeper."""
    levels: dict[tuple[str, str], int] = {}
    for block in blocks:
        heading = _UNDERLINED.match(block.text)
        if not heading:
            yield block
            continue
        level = levels.setdefault((heading[1], heading[3]), len(levels) + 1)
        yield Block(heading[2].strip(), [block.lines[bool(heading[1])]], level)
        if rest := block.text[heading.end() :]:
            yield Block(rest, block.lines[heading[0].count("\n") :])
