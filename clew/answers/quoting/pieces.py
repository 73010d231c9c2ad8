"""A text as sentences, rows and code, and those pieces as Markdown again."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from clew.answers.citations import without_marks
from clew.text import blocks
from clew.text.blocks import CODE_OR_LINK, LISTED, Block, fenced, unlinked, without_tags
from clew.text.sentences import sentences
from clew.text.words import STOP_WORDS

COMMAND = re.compile(r"\$ \S|`[^`]+`$|[a-z./~][\w./-]*(?:[ =(]|$)|[A-Z_]{2,}=")
SHELL = re.compile(r" --?[a-z]|&&| \| |\\$|^\$ |^`")
LABEL = re.compile(r"\*\*[^*]{1,60}(?::\*\*|\*\*:)|[A-Z][\w ]{1,24}: ")
# After a stray backtick Markdown takes code for prose, so its spaces are kept too.
VERBATIM = re.compile(rf"{CODE_OR_LINK.pattern}|(?<=\w)  +(?=\S[^`]{{0,200}}`)")
HIDDEN = re.compile("\ue000(\\d+)\ue001")
LONGEST_SENTENCE, LONGEST_LINE, CODE_LINES = 700, 1_500, 30


@dataclass(frozen=True)
class Piece:
    kind: Literal["sentence", "row", "code"]
    text: str
    """Markdown on one line, or code as it was written, without its fence."""
    lines: tuple[int, int]
    """Of its paragraph, row or block, counted from 0 in the text."""
    block: int
    """Shared by the sentences of one paragraph."""
    list: int | None = None
    """The line on which its outermost list or its table begins."""
    step: int | None = None
    """The number of its item, within a numbered list."""
    language: str = ""

    @property
    def plain(self) -> str:
        """As a model should read it."""
        return self.text if self.kind == "code" else blocks.plain(self.text)

    def moved(self, by: int) -> "Piece":
        lines = (self.lines[0] + by, self.lines[1] + by)
        return replace(self, lines=lines, block=self.block + by, list=None if self.list is None else self.list + by)


def pieces(text: str) -> list[Piece]:
    found: list[Piece] = []
    written = text.split("\n")
    for block in blocks.blocks(text):
        first, last = block.lines
        if block.kind == "code":
            made = [Piece("code", block.text, block.lines, first, language=block.language)]
        elif block.kind == "table":
            made = list(_rows(block))
        else:
            made = list(_paragraph(block.text.split("\n"), written[first : last + 1], first))
        found += made if block.list is None else [replace(piece, list=block.list, step=block.step) for piece in made]
    return found


def _paragraph(lines: list[str], written: list[str], first: int) -> Iterator[Piece]:
    """Hard-wrapped prose runs on. Commands that nobody fenced keep their lines."""
    runs = groupby(zip(range(first, first + len(lines)), lines, _commands(lines), strict=True), lambda each: each[2])
    for is_code, run in runs:
        numbers, texts, _ = zip(*run, strict=True)
        if is_code:
            kept = written[numbers[0] - first : numbers[-1] - first + 1]
            code = "\n".join(re.sub(r"^`([^`]+)`$", r"\1", line) for line in texts)
            code = textwrap.dedent("\n".join(kept)) if "`" not in texts[0] and not LISTED.match(kept[0]) else code
            yield Piece("code", code, (numbers[0], numbers[-1]), numbers[0])
            continue
        starts = [at for at, line in enumerate(texts) if not at or LABEL.match(line.strip())]
        for start, end in zip(starts, [*starts[1:], len(texts)], strict=True):
            joined = " ".join(line.strip() for line in texts[start:end])
            for sentence in _sentences(joined):
                yield Piece("sentence", sentence, (numbers[start], numbers[end - 1]), first)


def _commands(lines: list[str]) -> list[bool]:
    marks: list[bool] = []
    before = ":"
    for line in map(str.strip, lines):
        words = not STOP_WORDS.isdisjoint(line.lower().split()) and not SHELL.search(line)
        looks = bool(COMMAND.match(line)) and not words and not re.search(r"\w[.:,?!]$", line)
        going_on = bool(marks and marks[-1])
        marks.append((going_on and before.endswith("\\")) or (looks and (going_on or before.endswith((":", ".")))))
        before = line
    # One such line by itself is as likely to be a terse note.
    return (
        marks
        if sum(marks) > 1 or (any(marks[1:]) and lines[marks.index(True) - 1].endswith(":"))
        else [False] * len(lines)
    )


def _sentences(line: str) -> list[str]:
    """Code and links are kept from the splitter, which would cut them and close up their spaces."""
    hidden: list[str] = []

    def hide(found: re.Match[str]) -> str:
        hidden.append(found[0])
        return f"\ue000{len(hidden) - 1}\ue001"

    line = without_tags(line).replace("\ue000", "")
    found = (HIDDEN.sub(lambda mark: hidden[int(mark[1])], each) for each in sentences(VERBATIM.sub(hide, line)))
    return [sentence for sentence in found if re.search(r"\w", unlinked(sentence))]


def _rows(table: Block) -> Iterator[Piece]:
    """A row reads as `Column: value; column: value`, or as `Name: value` in a table of names and values."""
    rows = [(line, list(map(without_tags, cells))) for line, cells in table.rows]
    names = [name.strip("* ") for name in rows[0][1]]
    for line, cells in rows[1:]:
        if len(cells) == 2 and (not all(names) or names[1].lower() in ("value", "details")):
            text = f"{cells[0].strip('*: ')}: {cells[1]}" if cells[1] else ""
        else:
            text = "; ".join(
                f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=False) if cell
            )
        if text:
            yield Piece("row", text, (line, line), line, list=table.lines[0])


def markdown(chosen: Sequence[Piece], addresses: bool) -> str:
    text, before = "", None
    listed = len({piece.block for piece in chosen}) > 1
    for piece in chosen:
        if piece.kind == "code":
            lines = piece.text.split("\n")
            kept = [line for line in lines[:CODE_LINES] if len(line) <= LONGEST_LINE]
            kept = lines[: len(kept)] if kept == lines[: len(kept)] else []
            text += f"\n\n{fenced(chr(10).join(kept), piece.language)}" * bool(kept)
            text += f"\n\n… ({len(lines) - len(kept)} more lines of this code are in the source.)" * (kept != lines)
        else:
            words = without_marks(unlinked(piece.text, keep_addresses=addresses))
            if len(words) > LONGEST_SENTENCE:
                words = words[:LONGEST_SENTENCE].rpartition(" ")[0] or words[:LONGEST_SENTENCE]
                words = (words.rpartition("`")[0] if words.count("`") % 2 else words) + " …"
            if words.count("**") % 2 and "`" not in words:  # Bold that ran over several sentences.
                words = re.sub(r"^\*\*|(?<=\S)\*\*(?!\w)", "", words, count=1)
            if before and before.block == piece.block and before.kind != "code":
                text += (" " if before.lines == piece.lines else "\n") + words
            elif piece.list is not None and listed:
                numbered = piece.step and (not before or before.step != piece.step)
                inset = "" if numbered or not piece.step or (before and before.kind == "code") else "   "
                text += "\n" if before and before.list == piece.list and before.kind != "code" else "\n\n"
                text += f"{piece.step}. {words}" if numbered else f"{inset}- {words}"
            else:
                text += f"\n\n{words}"
        before = piece
    return text.lstrip("\n")
