"""Checking an answer's `[n]` against its sources before any of it is shown."""

import re
from collections.abc import Collection, Iterable, Iterator

CODE = r"```.*?```|`[^`\n]+`"
MARK = r"(?P<gap> ?)\[ ?(?P<numbers>\d+(?: ?[,;–-] ?\d+)*) ?\]"
CODE_OR_MARK = re.compile(rf"{CODE}|{MARK}", re.S)
# What the next piece may still turn into code or into a citation.
CODE_OR_UNFINISHED = re.compile(rf"{CODE}|(?P<tail>(?:```.*|`+[^`\n]*| ?\[[][\d ,;–-]*| )\Z)", re.S)
LONGEST_NUMBER = 6


class Citations:
    """Brackets within backticks are code, and are left alone."""

    def __init__(self, sources: Collection[int]) -> None:
        self._sources = sources
        self.cited: list[int] = []
        self.refused = False
        """Whether a citation was removed for naming no source."""

    def checked(self, pieces: Iterable[str]) -> Iterator[str]:
        held = ""
        for piece in pieces:
            held += piece
            cut = next((found.start() for found in CODE_OR_UNFINISHED.finditer(held) if found["tail"]), len(held))
            if ready := self._settled(held[:cut]):
                yield ready
            held = held[cut:]
        if ready := self._settled(held):
            yield ready

    def _settled(self, text: str) -> str:
        # Removing one citation can close up into another, as in `[[9]9]`.
        while (cleaned := CODE_OR_MARK.sub(self._kept, text)) != text:
            text = cleaned
        return text

    def _kept(self, found: re.Match[str]) -> str:
        if not found["numbers"]:
            return found[0]
        kept: list[int] = []
        for part in re.split("[,;]", found["numbers"]):
            ends = [int(number[:LONGEST_NUMBER]) for number in re.findall(r"\d+", part)]
            named = [number for number in sorted(self._sources) if ends[0] <= number <= ends[-1]]
            self.refused |= len(named) <= abs(ends[-1] - ends[0])
            kept += named
        self.cited = list(dict.fromkeys([*self.cited, *kept]))
        return found["gap"] + "".join(f"[{number}]" for number in dict.fromkeys(kept)) if kept else ""


def without_marks(text: str) -> str:
    """Stored text with its own `[3]` turned to `(3)`, so that quoting it forges no citation."""
    return CODE_OR_MARK.sub(lambda found: f"{found['gap']}({found['numbers']})" if found["numbers"] else found[0], text)
