"""What an answer may quote: short notes whole, and the paragraphs, lists, rows and code of longer texts."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from clew.answers.quoting.pieces import Piece, pieces
from clew.answers.sources import said_by
from clew.model.memories import StoredMemory
from clew.model.search import Hit
from clew.text.blocks import open_fence

RESULTS_READ, RESULTS_WIDENED, NEAR_CHUNKS = 8, 2, 2
CHARACTERS_READ = 60_000
WHOLE_NOTE, PASSAGE, HEADING = 600, 350, 110
"""In characters."""
BARE_WORD = re.compile(r"[\w.-]{1,40}", re.ASCII)

Role = Literal["result", "later", "near"]
Stretch = Sequence[StoredMemory | None]
"""Consecutive chunks of a document. None stands for any that were not read, or that the search may not show."""


@dataclass(eq=False)
class Passage:
    number: int
    """Of the result that it is from or belongs to, from 1."""
    memory: StoredMemory
    role: Role
    place: int
    """Among the passages of its text."""
    pieces: list[Piece]
    signals: dict[str, float] = field(default_factory=dict)
    score: float = 0.0

    @cached_property
    def plain(self) -> str:
        return " ".join(piece.plain for piece in self.pieces)

    @property
    def headed(self) -> str:
        names = dict.fromkeys(filter(None, [self.memory.title, *self.memory.headings[-1:]]))
        heading = " - ".join(name[:HEADING] for name in names if not self.plain.startswith(name))
        return f"{heading}: {self.plain}" if heading else self.plain

    @property
    def lines(self) -> tuple[int, int] | None:
        """Exact where the text has the file's own lines; else those of the whole chunk."""
        lines = self.memory.lines
        if not lines or lines[1] - lines[0] != said_by(self.memory).count("\n"):
            return lines
        return lines[0] + max(self.pieces[0].lines[0], 0), lines[0] + self.pieces[-1].lines[1]


def passages_of(
    hits: Sequence[Hit], later: Sequence[StoredMemory], around: Callable[[StoredMemory], Stretch]
) -> list[Passage]:
    """Of the best results, of their `later` notes, and of the chunks next to the very best."""
    read = list(enumerate(hits[:RESULTS_READ], 1))
    stretches = {number: around(hit) for number, hit in read if hit.type == "chunk" and not hit.code}
    texts: list[tuple[int, StoredMemory, Role]] = [(number, hit, "result") for number, hit in read]
    texts += [(n, note, "later") for n, hit in read for it in hit.later for note in later if note.id == it.id]
    # The section that matches a question often only states the problem, and the next one solves it.
    for number, stretch in list(stretches.items())[:RESULTS_WIDENED]:
        at = next((at for at, chunk in enumerate(stretch) if chunk and chunk.id == hits[number - 1].id), 0)
        texts += [(number, chunk, "near") for chunk in stretch[max(at - 1, 0) : at + NEAR_CHUNKS + 1] if chunk]
    found: dict[str, list[Passage]] = {}
    for number, memory, role in texts:
        if memory.id not in found:
            cut = enumerate(_cut(memory, stretches.get(number, ())))
            found[memory.id] = [Passage(number, memory, role, place, it) for place, it in cut]
    return [passage for each in found.values() for passage in each]


def _cut(memory: StoredMemory, stretch: Stretch) -> Iterator[list[Piece]]:
    said = said_by(memory)[:CHARACTERS_READ]
    if memory.code:
        found = [Piece("code", said, (0, said.count("\n")), 0, language=str(memory.metadata.get("language", "")))]
    elif fence := _fence_before(memory, stretch):
        found = [it.moved(-1) for it in pieces(f"{fence}\n{said}")]
    else:
        found = pieces(said)
    whole = memory.type == "fact" and len(said) <= WHOLE_NOTE
    passage: list[Piece] = []
    for piece in found:
        # A word alone on a line is a label, or the file's name.
        if not whole and piece.kind == "sentence" and piece.list is None and BARE_WORD.fullmatch(piece.plain):
            continue
        if passage and not whole and not _goes_on(passage, piece):
            yield passage
            passage = []
        passage.append(piece)
    if passage:
        yield passage


def _goes_on(passage: list[Piece], piece: Piece) -> bool:
    last = passage[-1]
    if last.kind != "sentence":
        return False
    if piece.kind == "code" or last.text.endswith((":", ":**")):
        return True
    together = piece.block == last.block or (piece.list is not None and piece.list == last.list)
    return together and sum(len(it.plain) for it in (*passage, piece)) <= PASSAGE


def _fence_before(chunk: StoredMemory, stretch: Stretch) -> str | None:
    """A long block of code is cut into chunks like anything else."""
    before = ""
    for other in stretch:
        if other and other.id == chunk.id:
            break
        before = f"{before}\n{other.text}" if other and other.headings == chunk.headings else ""
    return open_fence(before)
