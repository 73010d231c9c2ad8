"""An answer's sources: which belong together, how much of them a model is given, and what a reader must know."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from itertools import combinations, pairwise, product

from clew.answers.citations import without_marks
from clew.changes.statements import statement
from clew.changes.wording import settled
from clew.model.limits import CHARACTERS_PER_TOKEN
from clew.model.memories import Later, StoredMemory
from clew.model.moments import YEARS
from clew.model.outrun import told_briefly
from clew.model.search import Hit
from clew.text import terms
from clew.text.blocks import LISTED
from clew.text.sentences import sentences

SENTENCES_COMPARED = 4
BUDGET_TOKENS = 3_000
SOURCE_TOKENS, SHORT_TOKENS = 500, 120
# What a source costs beyond its text: its number, kind, title, date and marks.
OVERHEAD_TOKENS = 30
LEADING_GROUPS = 3
REASON_CHARACTERS, LATER_CHARACTERS = 200, 800


@dataclass(frozen=True)
class Citable:
    number: int
    """Its place among the results, from 1."""
    hit: Hit
    text: str


def said_by(memory: StoredMemory) -> str:
    parts = (memory.text, memory.why and f"Why: {memory.why}", memory.impact and f"Impact: {memory.impact}")
    return "\n\n".join(filter(None, (*parts, memory.details))).replace("\r\n", "\n").replace("\r", "\n")


def day_of(moment: datetime, zone: tzinfo) -> str:
    return (moment.astimezone(zone) if moment.year in YEARS else moment).date().isoformat()


def groups_of(asked: Collection[str], hits: Sequence[Hit]) -> list[list[Citable]]:
    """The results, best first, each together with those reached from it, its successor and the reply to it.

    `asked` are the stems of the query.
    """
    groups: dict[str, list[Citable]] = {
        hit.id: [Citable(number, hit, excerpt(asked, hit, SOURCE_TOKENS * CHARACTERS_PER_TOKEN))]
        for number, hit in enumerate(hits, 1)
    }
    for hit in hits:
        for other in (hit.superseded_by, _reply_to(hit, hits), *(via.seed for via in hit.via[-1:])):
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


def for_model(asked: Collection[str], groups: Sequence[list[Citable]]) -> list[Citable]:
    """The best few, then every short note, then the other long texts while they fit.

    A note in other words than the question's may be weak and still hold the answer, and it costs little to show.
    """
    ranked = sorted(groups, key=lambda group: not is_relevant(group))
    leading, rest, room = ranked[:LEADING_GROUPS], ranked[LEADING_GROUPS:], SHORT_TOKENS * CHARACTERS_PER_TOKEN
    rest.sort(key=lambda group: any(len(source.text) > room for source in group))
    for at, group in enumerate(ordered := leading + rest):
        if at and not is_relevant(group):
            ordered[at] = [replace(source, text=excerpt(asked, source.hit, room)) for source in group]
    return sorted(fitted(ordered), key=lambda source: source.number)


def is_relevant(group: list[Citable]) -> bool:
    return any(source.hit.strength != "weak" for source in group)


def later_notes(sources: Sequence[Citable]) -> dict[int, list[Later]]:
    """By a source's number. Each is given once, and not at all if it is a source itself or only repeats one."""
    given, found = {source.hit.id for source in sources}, {}
    for source in sources:
        found[source.number] = [it for it in source.hit.later if it.id not in given and it.verdict != "repeats"]
        given.update(it.id for it in found[source.number])
    return found


def fitted(groups: Sequence[list[Citable]], budget: int = BUDGET_TOKENS) -> list[Citable]:
    """Whole groups while they fit, since half of a chain misleads. Only the best group is ever cut."""
    taken: list[Citable] = []
    later = later_notes([source for group in groups for source in group])
    for group in groups:
        texts = ([source.text, *(it.text[:LATER_CHARACTERS] for it in later[source.number])] for source in group)
        costs = [sum(len(text) // CHARACTERS_PER_TOKEN + OVERHEAD_TOKENS for text in each) for each in texts]
        while not taken and len(costs) > 1 and sum(costs) > budget:
            costs.pop()
        if not taken or sum(costs) <= budget:
            taken += group[: len(costs)]
            budget -= sum(costs)
    return taken


def excerpt(asked: Collection[str], hit: Hit, characters: int) -> str:
    """All that a memory says if it fits, or else the sentences nearest the query, in their own order."""
    whole = said_by(hit)
    found = sentences(whole)
    if len(whole) <= characters or hit.code or not found:
        return whole[:characters]
    scores = _by_words(asked, hit, found)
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
    chosen.sort()
    pieces = [found[chosen[0]]]
    for before, at in pairwise(chosen):
        own_line = LISTED.match(found[at]) or found[at].startswith("|") or found[before].endswith("|")
        pieces += ["" if at == before + 1 else " …", "\n" if own_line else " ", found[at]]
    return "".join(pieces)


def _by_words(asked: Collection[str], hit: Hit, found: list[str]) -> list[float]:
    stems = [set(terms.stems(sentence)) for sentence in found]
    # A word that few of the sentences hold tells more. The snippet shows where the search matched.
    worth = {stem: 1 / holders for stem in asked if (holders := sum(stem in each for each in stems))}
    snippet = set(terms.stems(hit.snippet))
    return [sum(worth.get(stem, 0) for stem in each) + len(each & snippet) / (len(snippet) + 1) for each in stems]


def caveats(sources: Sequence[Citable], cited: Collection[int], zone: tzinfo = UTC) -> Iterator[str]:
    """What people have recorded about the cited sources."""
    numbers = {source.hit.id: source.number for source in sources}
    for source in (source for source in sources if source.number in cited):
        hit = source.hit
        if hit.superseded_by:
            successor = f" by [{numbers[hit.superseded_by]}]" if hit.superseded_by in numbers else ""
            day = f" on {day_of(hit.superseded_at, zone)}" if hit.superseded_at else ""
            yield f"[{source.number}] was superseded{successor}{day}."
        if hit.disputed:
            reason = without_marks(" ".join((hit.dispute_reason or "").split())[:REASON_CHARACTERS]).rstrip(".")
            yield f"[{source.number}] is disputed{': ' if reason else ''}{reason}."
        if hit.drift:
            said = without_marks("; ".join(" ".join(it.split()) for it in told_briefly(dict(hit))))
            yield f"[{source.number}] is older than a change to the code: {said}."
        if hit.outdated:
            successor = f", by `{hit.successor}`" if hit.successor else ""
            yield f"[{source.number}] is from a document that is {hit.outdated}{successor}."
        if hit.archived:
            yield f"[{source.number}] is archived."


def disagreements(sources: Sequence[Citable], cited: Collection[int]) -> Iterator[str]:
    """For a quoted answer. A model has read both, and judges better than these rules."""
    live = [source for source in sources if not source.hit.superseded_by]
    for one, other in combinations(live, 2):
        paired = {one.hit.id, other.hit.id} & {later.id for later in (*one.hit.later, *other.hit.later)}
        # Documents made from one template differ in just this way.
        apart = not paired and "fact" in (one.hit.type, other.hit.type)
        if (one.number in cited or other.number in cited) and apart and _disagree(one, other):
            newer = max(one, other, key=lambda source: source.hit.created_at)
            dated = one.hit.created_at != other.hit.created_at and not (one.hit.undated or other.hit.undated)
            order = f"; [{newer.number}] is newer" if dated else ""
            yield f"[{one.number}] and [{other.number}] may disagree{order}."


def _disagree(one: Citable, other: Citable) -> bool:
    """They share a sentence but for a negation or a value."""
    said = (map(statement, sentences(source.text)[:SENTENCES_COMPARED]) for source in (one, other))
    return any((found := settled(*pair)) and found.verdict == "replaces" for pair in product(*said))
