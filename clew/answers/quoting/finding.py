"""Which piece of which result answers a question, and whether any does.

Shared words pick the pieces that the cross-encoder reads. The reader then reads around the best of them.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from clew.answers.quoting.pieces import Material, Piece
from clew.changes.statements import statement
from clew.encoders.cross_encoders import Reranker, SpanReader
from clew.encoders.linear import MODELS, Linear
from clew.router.examples import Form
from clew.text import terms
from clew.text.words import STOP_WORDS

JUDGED_PIECES, JUDGED_CHARACTERS = 20, 360
READ_TEXTS, READ_CHARACTERS = 4, 650
NO_LOGIT, NO_MARGIN = -11.0, -22.0
SURE_MARGIN = -6.0

BY_WORDS, CHOICE, FOUND = MODELS["piece_by_words"], MODELS["piece"], MODELS["found"]


@dataclass
class ScoredPiece:
    material: Material
    at: int
    """The piece's place in its material."""
    clues: dict[str, float] = field(default_factory=dict)
    weights: Linear = field(default_factory=lambda: BY_WORDS)
    words: str | None = None
    """What the reader marked in it."""
    margin: float = NO_MARGIN

    @property
    def piece(self) -> Piece:
        return self.material.pieces[self.at]

    @property
    def score(self) -> float:
        return self.weights.score(self.clues)

    @property
    def logit(self) -> float:
        """The cross-encoder's. Above 0, it takes the piece to bear on the question."""
        return self.clues.get("logit", 0.0) * 10 + NO_LOGIT

    @property
    def is_sure(self) -> bool:
        """Whether the marked words can stand alone. The reader doubts much that the cross-encoder is certain of."""
        return self.margin + max(self.logit - 3, 0) > SURE_MARGIN

    @property
    def chance(self) -> float:
        """That it answers the question. It needs both models' clues."""
        return FOUND.chance(self.clues)


def findings(
    query: str, form: Form, materials: Sequence[Material], judge: Reranker | None, reader: SpanReader | None
) -> list[ScoredPiece]:
    """Every piece, the best first."""
    found = _by_words(query, form, materials)
    weights = CHOICE if judge else Linear(CHOICE.weights | BY_WORDS.weights)
    if judge:
        # The best of each text comes before the second of any, since words alone often favour one.
        seen: Counter[int] = Counter()
        turns = {}
        for each in found:
            turns[id(each)] = each.score - 0.25 * seen[id(each.material)]
            seen[id(each.material)] += 1
        _judge(query, sorted(found, key=lambda each: -turns[id(each)])[:JUDGED_PIECES], judge)
    for each in found:
        each.weights = weights
    found.sort(key=lambda each: -each.score)
    if reader:
        marked = _read(query, form, found, reader)
        if judge:
            _judge(query, [each for each in marked if "logit" not in each.clues], judge)
    return sorted(found, key=lambda each: -each.score)


def _by_words(query: str, form: Form, materials: Sequence[Material]) -> list[ScoredPiece]:
    asked = _stems(query)
    held = [[_stems(piece.plain) for piece in material.pieces] for material in materials]
    holders = Counter(stem for text in held for stems in text for stem in stems & asked)
    count = sum(map(len, held))
    worth = {stem: math.log(1 + (count + 1) / (holders[stem] + 1)) for stem in asked}
    total = sum(worth.values()) or 1.0
    names = _names(query, materials)
    found = []
    for material, text in zip(materials, held, strict=True):
        memory = material.memory
        label = _stems(" ".join(filter(None, [memory.title, *memory.headings, memory.author, memory.project])))
        whole = label.union(*text)
        relevance = min(max(material.relevance, 0.01), 0.99)
        is_short_note = memory.type == "fact" and len(material.said) <= READ_CHARACTERS
        shared = {
            "always": 1.0,
            "text_words": sum(worth[stem] for stem in asked & whole) / total,
            "names": sum(name <= whole for name in names) / len(names) - 1 if names else 0.0,
            "place": math.log(material.number),
            "relevance": math.log(relevance / (1 - relevance)) / 5,
            "aside": float(material.role == "near"),
            "note": float(memory.type == "fact"),
            "unsettled": float(is_short_note and statement(material.said).stance != "current"),
            "fact": float(form == "fact"),
        }
        for at, (piece, stems) in enumerate(zip(material.pieces, text, strict=True)):
            own = {
                "words": sum(worth[stem] for stem in asked & stems) / total,
                "code": float(piece.kind == "code") * (1 if form in ("how", "topic") else -1),
                "size": min(len(piece.plain), 160) / 160,
            }
            found.append(ScoredPiece(material, at, shared | own))
    return sorted(found, key=lambda each: -each.score)


def _judge(query: str, found: Sequence[ScoredPiece], judge: Reranker) -> None:
    texts = [each.material.label + _in_context(each)[:JUDGED_CHARACTERS] for each in found]
    for each, logit in zip(found, judge.logits(query[:JUDGED_CHARACTERS], texts).tolist(), strict=True):
        each.clues["logit"] = max(logit - NO_LOGIT, 0) / 10


def _in_context(finding: ScoredPiece) -> str:
    """Code means little without the sentence that introduces it."""
    before = finding.material.pieces[finding.at - 1].plain[-150:] if finding.at and finding.piece.kind == "code" else ""
    return f"{before} {finding.piece.plain}".strip()


def _read(query: str, form: Form, found: list[ScoredPiece], reader: SpanReader) -> list[ScoredPiece]:
    """The findings in which the reader marked something."""
    leaders = list({id(each.material): each for each in reversed(found)}.values())
    leaders.sort(key=lambda each: -each.score)
    # What may have replaced the best is read even if it shares no word with the question.
    later = [
        each for each in leaders if each.material.role == "later" and each.material.number == leaders[0].material.number
    ]
    leaders = leaders[:READ_TEXTS] + [each for each in later if all(each is not it for it in leaders[:READ_TEXTS])]
    places = {(id(each.material), each.at): each for each in found}
    windows = [_window(each) for each in leaders]
    question = query.strip() if query.rstrip().endswith("?") else f"{query.strip()}?"
    marked = []
    for leader, (text, starts), mark in zip(
        leaders, windows, reader.mark(question, [it[0] for it in windows]), strict=True
    ):
        inside = [at for at, start in starts.items() if start <= mark.start]
        finding = places[id(leader.material), inside[-1]] if inside else leader
        beyond = min((start for start in starts.values() if start > mark.start), default=len(text))
        finding.words, finding.margin = text[mark.start : min(mark.end, beyond)].strip(), mark.margin
        sure = max(mark.margin - NO_MARGIN, 0) / 20
        finding.clues |= {"marked": float(bool(inside)), "margin": sure * bool(inside)}
        for at in starts:
            places[id(leader.material), at].clues["fact_margin"] = sure * (form == "fact")
        marked.append(finding)
    return marked


def _window(finding: ScoredPiece) -> tuple[str, dict[int, int]]:
    """The piece with as many of its neighbours as fit, and where each begins."""
    pieces, first, last = finding.material.pieces, finding.at, finding.at
    room = READ_CHARACTERS - len(finding.piece.plain)
    while True:
        nearest = [at for at in (last + 1, first - 1) if 0 <= at < len(pieces) and len(pieces[at].plain) < room]
        if not nearest:
            break
        at = min(nearest, key=lambda at: abs(at - finding.at))
        first, last, room = min(first, at), max(last, at), room - len(pieces[at].plain)
    text, starts = finding.material.label, {}
    for at in range(first, last + 1):
        starts[at] = len(text)
        plain = pieces[at].plain[:READ_CHARACTERS]
        # The reader learnt on running prose, and a line break unsettles it.
        text += plain.replace("\n", " ") + (" " if plain.endswith((".", "!", "?", ":")) else ". ")
    return text, starts


def _names(query: str, materials: Sequence[Material]) -> list[set[str]]:
    """What the question names: the results' entities, and what is written with a capital."""
    asked = _stems(query)
    known = [_stems(it.mention) for material in materials for it in material.memory.entities]
    capitals = [] if query.istitle() or query.isupper() else re.findall(r"(?<=[^.?!] )\w*[A-Z]\w+", query)
    names = {frozenset(name) for name in (*known, *map(_stems, capitals)) if name and name <= asked}
    return [set(name) for name in names]


def _stems(text: str) -> set[str]:
    return {terms.stem(part) for part in terms.parts(text) if part not in STOP_WORDS}
