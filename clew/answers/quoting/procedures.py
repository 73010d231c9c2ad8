"""The whole procedure that a passage is a step of."""

import re
from dataclasses import dataclass
from itertools import takewhile

from clew.answers.citations import without_marks
from clew.answers.quoting.passages import Passage, Stretch
from clew.answers.quoting.pieces import pieces
from clew.answers.sources import said_by
from clew.model.memories import StoredMemory
from clew.text.blocks import fenced, fences, open_fence, unlinked

LONGEST_CHARACTERS = 5_000
NUMBERED_HEADING = re.compile(r"\W*(?:step \d+\b|\d{1,2}[.):] )", re.I)
STEP_LINE = re.compile(r"(?:\*\*\W*(?:step )?| {0,1})(\d{1,2})(?:[.):]|(?<=\d)(?= [-–—])) ", re.I)
DEFINITION = re.compile(r"\s*\[[^\]]+\]: \S+\s*$|\s*<!--.*-->\s*$")


@dataclass(frozen=True)
class Procedure:
    text: str
    headings: list[str]
    lines: tuple[int, int] | None


def procedure(memory: StoredMemory, stretch: Stretch) -> Procedure | None:
    """The steps that a memory is part of. None if there are none."""
    depth = next((at for at, it in enumerate(memory.headings) if at and NUMBERED_HEADING.match(it)), None)
    path = memory.headings[:depth]
    section = _section(memory, path, stretch)
    chunks = [chunk for chunk in section if chunk]
    where = f"`{memory.document}`" if memory.document else f"memory `{memory.id[:8]}`"
    text = _laid_out(_joined(section, path, where) if memory.type == "chunk" else said_by(memory))
    found = pieces(text)
    numbered = sum(bool(STEP_LINE.match(line)) for line in _prose_lines(text))
    if numbered < 2 and sum(piece.kind == "code" for piece in found) < 2 and not any(it.step for it in found):
        return None
    spans = [chunk.lines for chunk in chunks if chunk.lines]
    lines = (spans[0][0], spans[-1][1]) if spans else None
    place = f"{where}, lines {lines[0]}-{lines[1]}" if lines else where
    return Procedure(_within_length(text, place), path, lines)


def partial_steps(passage: Passage) -> list[int]:
    """The numbers of the steps that it holds, unless they are all that there are."""
    if steps := {piece.step for piece in passage.pieces if piece.step}:
        every = {1, *(piece.step for piece in pieces(said_by(passage.memory)) if piece.step)}
        return [] if steps == every else sorted(steps)
    # Sections are numbered too, so a numbered heading counts only above something to run.
    headings = passage.memory.headings[1:] if any(piece.kind == "code" for piece in passage.pieces) else []
    return [int(re.findall(r"\d+", it)[0]) for it in headings if NUMBERED_HEADING.match(it)][-1:]


def _section(memory: StoredMemory, path: list[str], stretch: Stretch) -> list[StoredMemory | None]:
    """The chunks under `path` itself and under its numbered headings, with None wherever some may be missing."""
    at = next((at for at, chunk in enumerate(stretch) if chunk and chunk.id == memory.id), None)
    if at is None:
        return [memory]

    def belongs(chunk: StoredMemory | None) -> bool:
        if chunk is None:
            return True
        below = chunk.headings[len(path) :]
        return chunk.headings[: len(path)] == path and (not below or bool(NUMBERED_HEADING.match(below[0])))

    return [*reversed(list(takewhile(belongs, reversed(stretch[:at])))), *takewhile(belongs, stretch[at:])]


def _joined(section: Stretch, path: list[str], where: str) -> str:
    text, before = "", None
    for chunk in section:
        if chunk is None:
            text, before = f"{_closed(text)}\n\n… (Steps may be missing here. See {where}.)", None
            continue
        shown = before.headings if before else path
        fresh = [
            it
            for at, it in enumerate(chunk.headings)
            if at >= len(path) and chunk.headings[: at + 1] != shown[: at + 1]
        ]
        apart = chunk.lines[0] - before.lines[1] if before and before.lines and chunk.lines else 2
        text += "".join(f"\n\n**{heading.strip('*: ')}**" for heading in fresh)
        text += ("\n\n" if fresh or apart > 1 else "\n" if apart else " ") + chunk.text
        before = chunk
    return text.lstrip("\n")


def _laid_out(text: str) -> str:
    """As written, but with all code fenced at the margin, where it can be copied as it is."""
    lines = text.split("\n")
    code = {piece.lines[0]: piece for piece in pieces(text) if piece.kind == "code"}
    out: list[str] = []
    at = inset = 0
    while at < len(lines):
        line = lines[at]
        indent = len(line) - len(line.lstrip())
        if (piece := code.get(at)) and not re.match(r"\s*(?:[-*+]|\d+[.)]) ", line):
            out += [*[""] * bool(out and out[-1]), fenced(piece.text, piece.language), ""]
            at, inset = piece.lines[1] + 1, indent
            continue
        if piece:
            out += lines[at : piece.lines[1] + 1]
            at = piece.lines[1]
        elif line.strip() and not DEFINITION.match(line):
            # Once its code has left a list, what was indented to match would itself be read as code.
            inset = min(inset, indent)
            out.append(line[inset:indent] + without_marks(unlinked(line, keep_addresses=True)))
        elif out and out[-1]:
            out.append("")
        at += 1
    return _closed("\n".join(out).strip("\n"))


def _closed(text: str) -> str:
    """So that what follows is not read as code. A block that was opened with nothing in it is left out."""
    if not (opening := open_fence(text)):
        return text
    last = fences(text)[-1]
    return f"{text}\n{opening[0] * len(opening)}" if text[slice(*last.code)].strip() else text[: last.span[0]].rstrip()


def _within_length(text: str, place: str) -> str:
    """A long one ends before a step or a paragraph, never inside code, and says where the rest is."""
    if len(text) <= LONGEST_CHARACTERS:
        return text
    breaks = [found.start() for found in re.finditer(r"\n\n|\n(?=\d+[.)] )", text[:LONGEST_CHARACTERS])]
    breaks = [at for at in breaks if not open_fence(text[:at])]
    steps = [at for at in breaks if STEP_LINE.match(text[at:].lstrip("\n")) and at > LONGEST_CHARACTERS // 3]
    cut = (steps or breaks or [0])[-1]
    step = STEP_LINE.match(text[cut:].lstrip("\n"))
    rest = f"The steps from {step[1]} on are" if step else "The rest is"
    return f"{text[:cut]}\n\n… ({rest} in {place}. Read them before you start.)".lstrip()


def _prose_lines(text: str) -> list[str]:
    code = {at for piece in pieces(text) if piece.kind == "code" for at in range(piece.lines[0], piece.lines[1] + 1)}
    return [line for at, line in enumerate(text.split("\n")) if at not in code]
