"""The stretch of a result's text that best shows why it matched."""

import re
from itertools import accumulate

from clew.retrieval.query import Term
from clew.store import terms

_TOKEN = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]{1,80}")
LEAD_IN = 4


class Snipper:
    def __init__(self, wanted: list[Term], tokens: int) -> None:
        # A stem's last letter may not be in the word (`retri` for `retry`), so it is left out.
        starts = {term.stem[:-1] if len(term.stem) > 4 else term.stem for term in wanted}
        self._starts = sorted(starts)
        self._tokens = tokens

    def snip(self, text: str, *others: str | None) -> str:
        """From `text`; or, when only one of the `others` holds a term, from that."""
        for candidate in (text, *others):
            if candidate and (snippet := self._around_matches(candidate)):
                return snippet
        return self._window(self._split(text), 0)

    def _around_matches(self, text: str) -> str | None:
        tokens = self._split(text)
        folded = [terms.fold(token) for token in tokens] if not text.isascii() else self._split(text.lower())
        joined = " ".join(folded)
        present = [start for start in self._starts if start in joined]
        if not present:
            return None
        if len(tokens) <= self._tokens:
            return " ".join(text.split())
        hits = sorted(hit for start in present for hit in _places(joined, start))
        covered = [
            {start for place, start in hits if first <= place < first + self._tokens - LEAD_IN} for first, _ in hits
        ]
        best = hits[max(range(len(hits)), key=lambda index: len(covered[index]))][0]
        return self._window(tokens, max(0, min(best - LEAD_IN, len(tokens) - self._tokens)))

    def _split(self, text: str) -> list[str]:
        tokens = text.split()
        return tokens if text.isascii() and max(map(len, tokens), default=0) <= 80 else _TOKEN.findall(text)

    def _window(self, tokens: list[str], first: int) -> str:
        last = first + self._tokens
        shown = " ".join(tokens[first:last])
        if not shown.isascii():
            shown = re.sub(r"(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff])", "", shown)
        return ("…" if first else "") + shown + ("…" if last < len(tokens) else "")


def _places(joined: str, start: str, most: int = 4) -> list[tuple[int, str]]:
    """The numbers of the first few tokens that hold `start`."""
    before = joined.split(start, most)[:-1]
    return [(place, start) for place in accumulate(piece.count(" ") for piece in before)]
