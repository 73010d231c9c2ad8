"""Which memory records the event that a question names."""

import re
from collections.abc import Sequence

from clew.model.search import Hit

# Such a phrase names no event by itself, so the rest of the question has to say which change is meant.
SOME_CHANGE = re.compile(
    r"(?:the |our |that |we |it )*(?:\w+ )?(?:migrat|mov|switch|cutover|cut-over|upgrad|chang|rewr|replac)\w*", re.I
)
QUESTION_WEIGHT = 0.6
REPLACES_BONUS, RECORDS_BONUS, EARLIEST_BONUS = 0.3, 0.1, 0.1
UNNAMED_CHANGE = 0.7


def choose_event(words: str, by_words: Sequence[Hit], by_question: Sequence[Hit], dated: bool) -> Hit | None:
    """From the results for the event's `words` and for the whole question. `dated`: both are of the right time."""
    candidates = {hit.id: (hit, hit.relevance) for hit in by_words if hit.strength != "weak"}
    if dated or SOME_CHANGE.fullmatch(words):
        for hit in by_question:
            if hit.supersedes and hit.strength != "weak":
                candidates[hit.id] = hit, max(UNNAMED_CHANGE, candidates.get(hit.id, (hit, 0.0))[1])
    if not candidates:
        return None
    asked = {hit.id: hit.relevance for hit in by_question}
    earliest = min(hit.created_at for hit, _ in candidates.values())

    def score(hit: Hit, relevance: float) -> float:
        # Later memories mention an event too. Its own record replaces something, or at least comes first.
        return (
            relevance
            + QUESTION_WEIGHT * asked.get(hit.id, 0.0)
            + REPLACES_BONUS * bool(hit.supersedes)
            + RECORDS_BONUS * (hit.kind in ("decision", "episode"))
            + EARLIEST_BONUS * (hit.created_at == earliest)
        )

    return max(candidates.values(), key=lambda candidate: score(*candidate))[0]
