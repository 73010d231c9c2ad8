"""Which results an answer may draw on, and which of their sentences."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import Stemmer

from clew.model.limits import CHARACTERS_PER_TOKEN
from clew.model.search import Hit
from clew.text import TABLE_RULE, sentences

BUDGET_TOKENS = 2_400
SOURCE_TOKENS = 400
# What a source costs beyond its text: its number, title, date and marks.
OVERHEAD_TOKENS = 30
JUDGED_SENTENCES, JUDGED_CHARACTERS = 24, 400
# A sentence that the judge rates far below the best is left out, even if there is room.
JUDGED_SHARE = 0.2

WORD = re.compile(r"\w+")
ITEM = re.compile(r"\s*(?:[-*+] |\d+\. |\|)")

Judge = Callable[[str, Sequence[str]], list[float]]
"""How well each sentence answers a query, on any scale."""


@dataclass(frozen=True)
class Source:
    number: int
    """Its place among the results, from 1."""
    hit: Hit
    text: str


def linked_groups(query: str, hits: Sequence[Hit]) -> list[list[Source]]:
    """The results, best first, each together with those reached from it, its successor and the reply to it."""
    groups: dict[str, list[Source]] = {
        hit.id: [Source(number, hit, excerpt(query, hit, SOURCE_TOKENS * CHARACTERS_PER_TOKEN))]
        for number, hit in enumerate(hits, 1)
    }
    for hit in hits:
        for other in (hit.superseded_by, _reply_to(hit, hits), *(via.seed for via in hit.via[:1])):
            if other and other in groups and groups[other] is not groups[hit.id]:
                joined = sorted(groups[other] + groups[hit.id], key=lambda source: source.number)
                groups.update({source.hit.id: joined for source in joined})
    return list({group[0].number: group for group in groups.values()}.values())


def _reply_to(hit: Hit, hits: Sequence[Hit]) -> str | None:
    """A turn that asks matches a question best, but the answer is in a turn after it."""
    if not hit.thread or not hit.text.rstrip().endswith("?"):
        return None
    place = (hit.namespace, hit.thread)
    later = [other for other in hits if (other.namespace, other.thread) == place and other.created_at >= hit.created_at]
    return min((other for other in later if other is not hit), key=lambda other: other.created_at, default=hit).id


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


def excerpt(query: str, hit: Hit, characters: int, judge: Judge | None = None) -> str:
    """All that a memory says if it fits, or else the sentences nearest the query, in their own order."""
    parts = (hit.text, hit.why and f"Why: {hit.why}", hit.impact and f"Impact: {hit.impact}", hit.details)
    whole = "\n\n".join(filter(None, parts))
    found = sentences(whole)
    if len(whole) <= characters or not found:
        return whole[:characters]
    scores = _by_words(query, hit, found)
    if judge:
        scores = _judged(query, found, scores, judge)
    # The sentence after a match often holds the answer.
    scores = [score + before / 3 for score, before in zip(scores, [0, *scores], strict=False)]
    chosen: list[int] = []
    for at in sorted(range(len(found)), key=lambda at: -scores[at]):
        if not chosen and len(found[at]) > characters:
            return f"{found[at][:characters]}…"
        if len(found[at]) > characters or (judge and chosen and scores[at] < JUDGED_SHARE * scores[chosen[0]]):
            break
        chosen.append(at)
        characters -= len(found[at]) + 1
    chosen.sort()
    pieces = [found[chosen[0]]]
    for before, at in pairwise(chosen):
        own_line = ITEM.match(found[at]) or found[before].endswith("|")
        pieces += ["" if at == before + 1 else " …", "\n" if own_line else " ", found[at]]
    return "".join(pieces)


def laid_out(text: str) -> str:
    """For quoting: prose runs on, while a list's item, a table's row and a line of code each keep a line."""
    pieces: list[str] = []
    in_code = closed = False
    for line in filter(str.strip, text.splitlines()):
        fence = line.lstrip().startswith("```")
        if in_code or fence:
            pieces += ["\n", line.rstrip()]
        elif not TABLE_RULE.fullmatch(line):
            pieces += ["\n" if closed or ITEM.match(line) else " ", " ".join(line.split())]
        in_code ^= fence
        closed = fence or line.lstrip().startswith("|")
    return "".join(pieces[1:])


def _by_words(query: str, hit: Hit, found: list[str]) -> list[float]:
    stems = [_stems(sentence) for sentence in found]
    # A word that few of the sentences hold tells more. The snippet shows where the search matched.
    worth = {stem: 1 / holders for stem in _stems(query) if (holders := sum(stem in each for each in stems))}
    snippet = _stems(hit.snippet)
    return [sum(worth.get(stem, 0) for stem in each) + len(each & snippet) / (len(snippet) + 1) for each in stems]


def _judged(query: str, found: list[str], by_words: list[float], judge: Judge) -> list[float]:
    """The judge reads only so many, so in a long text the words decide which."""
    read = sorted(range(len(found)), key=lambda at: -by_words[at])[:JUDGED_SENTENCES]
    opinions = judge(query[:JUDGED_CHARACTERS], [found[at][:JUDGED_CHARACTERS] for at in read])
    lowest, by_place = min(opinions), dict(zip(read, opinions, strict=True))
    return [by_place.get(at, lowest) - lowest for at in range(len(found))]


def _stems(text: str) -> set[str]:
    # A stemmer may not be shared between threads, and costs little to make.
    return set(Stemmer.Stemmer("english", 0).stemWords(WORD.findall(text.casefold())))
