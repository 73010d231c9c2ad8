"""Which passage answers a question best, and how likely it is to answer at all."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from clew.answers.quoting.checks import is_of_the_kind, unsaid
from clew.answers.quoting.passages import WHOLE_NOTE, Passage
from clew.changes.statements import statement
from clew.encoders.cross_encoders import Reranker
from clew.encoders.linear import MODELS
from clew.model.kinds import commit_of
from clew.model.memories import StoredMemory
from clew.model.search import Hit
from clew.router.question import Question
from clew.text import lexicon, terms

JUDGED, JUDGED_CHARACTERS = 16, 600
NO_LOGIT = -11.0
TURN = 0.25
"""What each earlier passage of the same text costs one in the queue for the cross-encoder."""
FULL_LOGIT, FULL_LIKENESS = 1.1, 0.65
"""More than this of either is no more of a sign that a passage answers."""
SURE = 0.55
PLAIN_LOGIT, PLAIN_LEAD, LEAST_BEYOND = 1.4, 0.7, 0.5
UNREPEATED = lexicon.words("english.light_verbs", "questions.unrepeated")

Likeness = Callable[[str, str], float]
"""Of a query and a text: 0 if they are unrelated, and about 1 if it answers."""


def ranked(question: Question, passages: list[Passage], hits: Sequence[Hit], judge: Reranker | None) -> list[Passage]:
    """The best first. Shared words pick those that the cross-encoder reads."""
    _describe(question, passages, hits)
    passages = _scored(passages, "passage_by_words")
    if not judge:
        return passages
    seen: Counter[str] = Counter()
    turns = {}
    for passage in passages:
        turns[passage] = passage.score - TURN * seen[passage.memory.id]
        seen[passage.memory.id] += 1
    judged = sorted(passages, key=lambda it: -turns[it])[:JUDGED]
    judged += [it for it in passages if it.role == "later" and it not in judged][:JUDGED]
    logits = judge.logits(question.text[:JUDGED_CHARACTERS], [it.headed[:JUDGED_CHARACTERS] for it in judged])
    for passage, logit in zip(judged, logits.tolist(), strict=True):
        passage.signals["logit"] = max(logit - NO_LOGIT, 0) / 10
    return _scored(passages, "passage")


def confidence(
    question: Question, passages: Sequence[Passage], quoted: Sequence[Passage], hits: Sequence[Hit], likeness: Likeness
) -> dict[str, float]:
    """The signals for whether what is `quoted` answers. `passages` are ranked.

    The cross-encoder likes any passage on the question's subject. So `beyond` asks whether the question's other words
    are like the passage too: "banned" is like a note on being blocked, and "password" is unlike one on a registry.
    """
    best, ids = passages[0], {it.memory.id for it in quoted}
    odds = {it: math.exp(it.score - best.score) for it in passages}
    others = unsaid(question, quoted)
    written = max(it.memory.created_at for it in quoted)
    notes = [hit.created_at for hit in hits if _is_note(hit) and hit.id not in ids]
    return {
        "always": 1.0,
        "logit": min(best.signals.get("logit", 0.0), FULL_LOGIT),
        "lead": sum(odds[it] for it in passages if it.memory.id in ids) / sum(odds.values()),
        "beyond": min(likeness(" ".join(others), best.plain[:JUDGED_CHARACTERS]) / FULL_LIKENESS, 1) if others else 1.0,
        # Half of all changes share hardly a word with the note that they outdate, and are never paired with it.
        "newer": _is_note(best.memory) * sum(it > written for it in notes) / (len(notes) + 2),
    }


def is_sure(question: Question, quoted: Sequence[Passage], signals: dict[str, float]) -> bool:
    """The fitted model goes much by the other results. These two cases do not depend on what else is stored."""
    if UNREPEATED.issuperset(unsaid(question, quoted)):
        if max(it.signals.get("logit", 0.0) for it in quoted) >= PLAIN_LOGIT and signals["lead"] >= PLAIN_LEAD:
            return True  # it answers in the question's own words
    elif signals["beyond"] < LEAST_BEYOND and all(_is_note(it.memory) for it in quoted):
        return False  # a note on the subject, with nothing like what is asked about it
    return MODELS["found"].chance(signals) >= SURE


def _is_note(memory: StoredMemory) -> bool:
    return memory.type == "fact" and not commit_of(memory.source, memory.metadata)


def _scored(passages: list[Passage], model: str) -> list[Passage]:
    for passage in passages:
        passage.score = MODELS[model].score(passage.signals)
    return sorted(passages, key=lambda it: -it.score)


def _describe(question: Question, passages: Sequence[Passage], hits: Sequence[Hit]) -> None:
    asked = question.stems - set(map(terms.stem, question.measures))
    held = {it: asked.intersection(terms.stems(it.plain)) for it in passages}
    holders = Counter(stem for stems in held.values() for stem in stems)
    worth = {stem: math.log(1 + (len(passages) + 1) / (holders[stem] + 1)) for stem in asked}
    total = sum(worth.values()) or 1.0
    for passage in passages:
        memory = passage.memory
        short_note = _is_note(memory) and len(memory.text) <= WHOLE_NOTE
        passage.signals = {
            "behind": math.log(max(hits[passage.number - 1].score, 0.01)),
            "near": float(passage.role == "near"),
            "note": float(_is_note(memory)),
            "unsettled": float(short_note and statement(memory.text).stance != "current"),
            "kind": float(is_of_the_kind(question, passage)),
            "words": sum(worth[stem] for stem in held[passage]) / total,
        }
