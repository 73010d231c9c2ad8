"""What to say of a file that a task points to: where in it to look, and why it was chosen."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from clew.model.ids import short
from clew.retrieval.locating.clues import Clues
from clew.retrieval.locating.names import Mention
from clew.retrieval.locating.words import stems
from clew.store.derived.code import Symbol
from clew.store.tables import Tables

READ_CHUNKS, MOST_SYMBOLS, SHOWN_WORDS, SHOWN_NAMES = 3, 3, 4, 3
SUBJECT_CHARACTERS = 70
LONG_TYPE = 200
"""In lines. Only its members say where to look."""
WORTH_SAYING = 0.5
"""Of a signal or a score, as a share of the best."""


class Reasons:
    def __init__(self, db: Tables, clues: Clues, place: int) -> None:
        self._clues, self._place, self._file = clues, place, clues.files[place]
        self._mentions = clues.mentions.get(place, [])
        own = np.flatnonzero(clues.file_of == place)
        best = own[np.argsort(-clues.chunk_scores[own], kind="stable")[:READ_CHUNKS]]
        scores = dict(zip(clues.chunks[best].tolist(), clues.chunk_scores[best].tolist(), strict=True))
        stored = db.memories.stored(scores)
        self._chunks = [(stored[row], score) for row, score in scores.items() if score and row in stored]
        self._definitions = [it for it in db.symbols.in_files([self._file.number], whole=False) if not it.local]

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Those that the task names or passes through, and those that hold its words in the best chunks."""
        scores: dict[Symbol, float] = defaultdict(float)
        for chunk, score in self._chunks:
            held: dict[Symbol, set[str]] = {}
            for number, line in enumerate(chunk.text.split("\n"), chunk.first_line or 1):
                if symbol := self._around(number):
                    held.setdefault(symbol, set()).update(stems(line))
            worth = {it: 1 + self._worth(own) + self._worth(set(stems(it.own_name))) for it, own in held.items()}
            for symbol, own in worth.items():
                scores[symbol] = max(scores[symbol], score / self._chunks[0][1] * own / max(worth.values()))
        named: dict[Symbol, float] = defaultdict(float)
        for it in self._mentions:
            if symbol := self._of_frame(it) if it.line else it.symbol if it.as_code else None:
                named[symbol] = max(named[symbol], it.share**0.5 / (1 + it.depth))
        for symbol, share in named.items():
            # A type is named on the way to its method.
            scores[symbol] += share / (2 if self._has_members(symbol) else 1)
        useful = [it for it in scores if it.last - it.first < LONG_TYPE or not self._has_members(it)] or scores
        best = sorted(useful, key=lambda it: -scores[it])[:MOST_SYMBOLS]
        return [it for it in best if scores[it] >= WORTH_SAYING * scores[best[0]]]

    def because(self) -> Iterator[str]:
        clues, mentions = self._clues, self._mentions
        if any(not (it.symbol or it.line) for it in mentions):
            yield "the task names this file"
        if frame := min((it for it in mentions if it.line), key=lambda it: it.depth, default=None):
            yield f"the task points to its line {frame.line}"
        named = sorted((it for it in mentions if it.as_code and it.share >= 1 / 3), key=lambda it: it.start)
        if names := list(dict.fromkeys(f"`{it.symbol.name}`" for it in named if it.symbol)):
            yield f"the task names {', '.join(names[:SHOWN_NAMES])}"
        in_path = self._words(self._file.path.rpartition(".")[0] or self._file.path, clues.worth_in_path)
        if in_path:
            yield f"its path has {in_path}"
        if in_text := self._words("\n".join(chunk.text for chunk, _ in self._chunks), clues.worth):
            yield f"its code has {in_text}"
        if clues.signals["meaning"][self._place] > (WORTH_SAYING if in_text else 0):
            yield "it is close in meaning"
        if similar := clues.similar(self._place):
            subject = similar[0].subject
            subject = subject if len(subject) <= SUBJECT_CHARACTERS else subject[: SUBJECT_CHARACTERS - 1] + "…"
            count = (
                f"{len(similar)} similar commits changed it, such as" if similar[1:] else "a similar commit changed it:"
            )
            yield f'{count} {short(similar[0].commit)} "{subject}"'

    def _words(self, text: str, worth: dict[str, float]) -> str:
        """The task's most telling ones in it. A compound stands for its parts."""
        words = self._clues.words
        found = sorted(worth.keys() & words.written.keys() & set(stems(text)), key=lambda it: (-worth[it], it))
        parts = {part for it in found[:SHOWN_WORDS] for part in stems(words.written[it]) if part != it}
        return ", ".join([f'"{words.written[it]}"' for it in found if it not in parts][:SHOWN_WORDS])

    def _worth(self, held: set[str]) -> float:
        return sum(self._clues.worth.get(it, 0.0) for it in sorted(held))

    def _around(self, line: int) -> Symbol | None:
        """The innermost."""
        return next((it for it in reversed(self._definitions) if it.first <= line <= it.last), None)

    def _of_frame(self, frame: Mention) -> Symbol | None:
        """A trace may be of another version, so the function that it names counts for more than its line."""
        line = frame.line or 0
        named = [it for it in self._definitions if it.own_name in frame.beside]
        return min(named, key=lambda it: max(it.first - line, line - it.last)) if named else self._around(line)

    def _has_members(self, symbol: Symbol) -> bool:
        return any(it.name.startswith(f"{symbol.name}.") for it in self._definitions)
