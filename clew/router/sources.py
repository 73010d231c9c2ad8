"""Which results an answer may draw on, and which of their sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import Stemmer

from clew.model.search import Hit

BUDGET_TOKENS = 2_400
SOURCE_TOKENS = 400
CHARACTERS_PER_TOKEN = 4
# What a source costs beyond its text: its number, title, date and marks.
OVERHEAD_TOKENS = 30

SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])|\n\s*\n|\n(?=\s*(?:[-*+#|]|\d+\.) )")
WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Source:
    number: int
    """Its place among the results, from 1."""
    hit: Hit
    text: str


def linked_groups(query: str, hits: Sequence[Hit]) -> list[list[Source]]:
    """The results, best first, each together with those reached from it and with its successor."""
    groups: dict[str, list[Source]] = {
        hit.id: [Source(number, hit, excerpt(query, hit, SOURCE_TOKENS * CHARACTERS_PER_TOKEN))]
        for number, hit in enumerate(hits, 1)
    }
    for hit in hits:
        for other in (hit.superseded_by, *(via.seed for via in hit.via[:1])):
            if other and other in groups and groups[other] is not groups[hit.id]:
                joined = sorted(groups[other] + groups[hit.id], key=lambda source: source.number)
                groups.update({source.hit.id: joined for source in joined})
    return list({group[0].number: group for group in groups.values()}.values())


def fitted(groups: Sequence[list[Source]], budget: int = BUDGET_TOKENS) -> list[Source]:
    """Whole groups while they fit, since half of a chain misleads. Only the best group is ever cut."""
    taken: list[Source] = []
    for group in groups:
        costs = [len(source.text) // CHARACTERS_PER_TOKEN + OVERHEAD_TOKENS for source in group]
        while not taken and len(costs) > 1 and sum(costs) > budget:
            costs.pop()
        if not taken or sum(costs) <= budget:
            taken += group[: len(costs)]
            budget -= sum(costs)
    return taken


def excerpt(query: str, hit: Hit, characters: int) -> str:
    """All that a memory says if it fits, or else the sentences nearest the query, in their own order."""
    parts = (hit.text, hit.why and f"Why: {hit.why}", hit.impact and f"Impact: {hit.impact}", hit.details)
    whole = "\n\n".join(filter(None, parts))
    if len(whole) <= characters:
        return whole
    found = sentences(whole)
    stems = [_stems(sentence) for sentence in found]
    # A word that few of the sentences hold tells more. The snippet shows where the search matched.
    worth = {stem: 1 / holders for stem in _stems(query) if (holders := sum(stem in each for each in stems))}
    snippet = _stems(hit.snippet)
    scores = [sum(worth.get(stem, 0) for stem in each) + len(each & snippet) / (len(snippet) + 1) for each in stems]
    # The sentence after a match often holds the answer.
    scores = [score + before / 3 for score, before in zip(scores, [0, *scores], strict=False)]
    chosen: list[int] = []
    for at in sorted(range(len(found)), key=lambda at: -scores[at]):
        if not chosen and len(found[at]) > characters:
            return f"{found[at][:characters]}…"
        if len(found[at]) > characters:
            break
        chosen.append(at)
        characters -= len(found[at]) + 1
    return " ".join(found[at] if at - 1 in chosen or at == min(chosen) else f"… {found[at]}" for at in sorted(chosen))


def sentences(text: str) -> list[str]:
    return [" ".join(part.split()) for part in SENTENCE_END.split(text) if part.strip()]


def _stems(text: str) -> set[str]:
    # A stemmer may not be shared between threads, and costs little to make.
    return set(Stemmer.Stemmer("english", 0).stemWords(WORD.findall(text.casefold())))
