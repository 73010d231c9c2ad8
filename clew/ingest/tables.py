"""Finds the header of a table that is drawn in text, so that each part of a long table can repeat it."""

import re
from collections.abc import Sequence

from clew.ingest.blocks import Block

MOST_HEADER_ROWS = 4

_RULE = re.compile(r"(?=.*?(?:[|+]|[=-] +[=-]))(?=.*?[=-])[\s|+:=-]++$")
_LONG_RUN = re.compile(r"([-=])\1{3,}+")
_EMPHASIS = re.compile(r"(\*\*?|__).+\1|<(?:b|strong)>.+>")
_NUMBER = re.compile(r"[\W\d]*\d[\W\d]*")


def with_header(block: Block) -> Block:
    """The block, marked as a table if it is one of Markdown's, Org's or reStructuredText's."""
    lines = block.text.split("\n", 4 * MOST_HEADER_ROWS)[: 4 * MOST_HEADER_ROWS]
    rules = [number for number, line in enumerate(lines) if _RULE.match(line)]
    # A rule may also run along the top of a table. In a grid, the rule under the header is the double one.
    under = [number for number in rules if number and (_is_row(lines[number - 1]) or rules[0] < number)]
    if not under:
        return block
    rule = next((number for number in under if "+=" in lines[number]), under[0])
    first = rule
    while first and (_is_row(lines[first - 1]) or rules[0] < first):
        first -= 1
    rows = [line for line in lines[first:rule] if not _RULE.match(line)][-MOST_HEADER_ROWS:]
    end = rule + 1
    while rows and end < min(len(lines) - 1, rule + 3) and continues_header(*map(cells, (rows[-1], *lines[end:][:2]))):
        end += 1
    header = "\n".join(_LONG_RUN.sub(r"\1\1\1", " ".join(line.split())) for line in [*rows, *lines[rule:end]])
    return block._replace(by_line=True, header=header, header_end=end) if rows else block


def _is_row(line: str) -> bool:
    return "|" in line


def cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().removeprefix("|").removesuffix("|").split("|")]


def continues_header(above: Sequence[str], row: Sequence[str], below: Sequence[str]) -> bool:
    """Most formats allow one header row, so people write a second as the first row of data."""
    filled = [cell for cell in row if cell]
    if not filled:
        return False
    if all(map(_EMPHASIS.fullmatch, filled)) and not all(_EMPHASIS.fullmatch(cell) for cell in below if cell):
        return True
    # A corner that is left empty is usual in a header of one row.
    spans = not all(above[1:]) or len(set(above)) < len(above)
    has_figures = any(map(_NUMBER.fullmatch, filled))
    words_over_figures = not has_figures and any(map(_NUMBER.fullmatch, below))
    return (spans and not has_figures) or (not row[0] and bool(below[0])) or words_over_figures
