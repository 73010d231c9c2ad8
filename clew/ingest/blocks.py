"""What every document format is read into: a title, and a run of headings and blocks of text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

Scalar = str | int | float | bool
Fields = dict[str, Scalar | list[Scalar]]


class Block(NamedTuple):
    """A paragraph, list item, table, piece of code or heading."""

    text: str
    lines: Sequence[int]
    """Where each line of the text is in the file."""
    level: int = 0
    """From 1 up for a heading."""
    links: Sequence[tuple[int, str]] = ()
    """Each link's offset in the text and its target, in order."""
    by_line: bool = False
    """Code and tables are cut between lines, not between sentences."""
    header: str = ""
    """A table's header, which is repeated when the table is cut."""
    header_end: int = 0
    """How many lines of the text come before the table's first row of data."""


class Parsed(NamedTuple):
    title: str | None
    """The title that the file declares, apart from its headings."""
    blocks: Iterable[Block]
    fields: Mapping[str, Scalar | list[Scalar]] = {}
    """What the file says of itself, as in front matter. Names are in lower case."""


_PARAGRAPH = re.compile(r"^[^\S\n]*+\S.*+(?:\n[^\S\n]*+\S.*+)*+", re.MULTILINE)


def paragraphs(text: str, first_line: int = 1) -> Iterator[Block]:
    line, position = first_line, 0
    for match in _PARAGRAPH.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield Block(match[0], range(line, line + match[0].count("\n") + 1))
