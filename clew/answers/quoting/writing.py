"""The quoted answer: the bare answer, what says it, what else bears on it, and where each stands."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo

from clew.answers.citations import without_marks
from clew.answers.quoting.finding import ScoredPiece, findings
from clew.answers.quoting.pieces import RESULTS_READ, Material, Stretch, materials_of
from clew.answers.quoting.quotations import (
    EXPLANATION,
    FURTHER,
    LEAD,
    around,
    introduces,
    lines_of,
    list_at,
    markdown,
    partial_steps,
    procedure,
)
from clew.answers.sources import day_of, groups_of
from clew.changes.statements import statement
from clew.encoders.cross_encoders import Reranker, SpanReader
from clew.model.memories import StoredMemory, Verdict
from clew.model.search import Hit, Intent
from clew.router.examples import Form
from clew.router.question import Question
from clew.text.blocks import LISTED as LISTED_LINE
from clew.text.blocks import fence_after, unlinked

UNANSWERED = "Nothing stored answers this."
MOST_QUOTES, MOST_LISTED = 3, 6
RIVAL, LISTED, CONTESTED = 0.12, 0.15, 0.6
"""How likely another piece must be, beside the best, to be quoted too, to be listed, or to put `short` in doubt."""
TIED = 0.7
LOGIT_SLACK, WORDS_SLACK, SOME_WORDS = 0.35, 0.15, 0.25
RIVAL_CHARACTERS = 320
LEAST_CHANCE = 0.57
SHORT_WORDS = 12


@dataclass(frozen=True)
class Means:
    """What an answer is made with."""

    zone: tzinfo
    judge: Reranker | None = None
    reader: SpanReader | None = None
    stretch: Callable[[StoredMemory], Stretch] = lambda chunk: [chunk]
    """The chunks around one in its document."""


@dataclass
class Quoted:
    paragraphs: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    """A line for each place that was quoted."""
    cited: list[int] = field(default_factory=list)
    short: str | None = None
    found: bool = True


def quoted(question: Question, hits: Sequence[Hit], means: Means, intent: Intent | None = None) -> Quoted:
    """`intent` is the router's, if it ran. Then the order of the results may say more than their words."""
    query, form = question.text, question.form
    # The router takes `how do we deploy` and `which queues do we run` for surveys too, but they have better answers.
    survey = intent == "entity" or (intent == "exploratory" and form not in ("how", "list"))
    if survey := survey or (intent == "temporal" and (form == "topic" or "events" in question.cues)):
        form = "topic"
    materials = materials_of(hits[: 2 if intent == "temporal" and form == "fact" else None], means.stretch)
    found = findings(query, form, materials, means.judge, means.reader)
    if not found:
        return Quoted([UNANSWERED], found=False)
    draft = Draft(question, hits, found, means, intent == "temporal")
    read = means.judge is not None and means.reader is not None
    if read and form != "topic" and intent != "temporal" and max(it.chance for it in found[:3]) < LEAST_CHANCE:
        draft.add(found[0], LEAD, lead=f"{UNANSWERED} The nearest is:\n\n")
        draft.answer.found = False
    elif survey:
        draft.survey()
    elif form == "list" or (form == "topic" and len(query.split()) < 4):
        draft.listing()
    elif form not in ("how", "topic") or not draft.steps():
        draft.statement(form)
    return draft.answer


class Draft:
    def __init__(
        self, question: Question, hits: Sequence[Hit], found: list[ScoredPiece], means: Means, of_the_past: bool
    ) -> None:
        self._of_the_past = of_the_past
        self._hits, self._found, self._means = hits, found, means
        self._addresses = "address" in question.cues
        self._best = {each.material.memory.id: each for each in reversed(found)}
        self._groups = groups_of(question.stems, hits[:RESULTS_READ])
        self._shown: dict[str, set[int]] = {}
        self._said: set[str] = set()
        self.answer = Quoted()

    def statement(self, form: Form) -> None:
        best = self._current(self._found[0])
        if form == "fact" and (short := self._short(best)):
            self.answer.short = short
            self.answer.paragraphs.append(f"**{without_marks(short)}**" if "*" not in short else f"`{short}`")
        self.add(best, LEAD if form == "fact" else EXPLANATION, with_code=form in ("how", "topic"))
        for finding in self._linked(best):
            self.add(finding, FURTHER, lead="Related: ")
        for finding in self._rivals(RIVAL):
            if len(self._said) >= MOST_QUOTES:
                break
            if self._is_brief(finding) and self._is_to_the_point(finding):
                self.add(finding, FURTHER, lead="Also: ")

    def listing(self) -> None:
        best = self._found[0]
        if items := list_at(best):
            self._quote(best.material, items, "", "")
            return
        chosen = list({id(each.material): each for each in reversed(self._rivals(LISTED))}.values())
        chosen = [each for each in chosen if each is best or self._is_brief(each)]
        self._bullets(sorted(chosen, key=lambda each: -each.score))

    def survey(self) -> None:
        """The best sentence of each result, in their own order."""
        ids = [hit.id for hit in self._hits if hit.strength != "weak" and hit.id in self._best]
        self._bullets([self._best[id] for id in ids] or self._found[:1])

    def _bullets(self, chosen: list[ScoredPiece]) -> None:
        for finding in chosen[:MOST_LISTED]:
            self.add(finding, FURTHER, lead="- " if len(chosen) > 1 else "")
        self.answer.paragraphs = [re.sub(r"(?<=\])\n\n(?=- )", "\n", "\n\n".join(self.answer.paragraphs))]

    def steps(self) -> bool:
        """Whether the best piece is part of a procedure, which is then the answer."""
        material = self._current(self._found[0]).material
        memory = material.memory
        stretch = self._means.stretch(memory) if memory.type == "chunk" else []
        if memory.code or not (steps := procedure(memory, material.said, stretch)):
            return False
        mark = self._cite(material, steps.lines, steps.headings)
        title = without_marks(unlinked(steps.headings[-1])) if steps.headings else memory.title
        self.answer.paragraphs += [f"{title.rstrip(':')} {mark}:", steps.text] if title else [steps.text, mark]
        self._shown[memory.id] = set(range(len(material.pieces)))
        self._versions(material)
        return True

    def add(self, finding: ScoredPiece, room: int, lead: str = "", *, with_code: bool = False) -> None:
        """Quotes a piece with what it needs around it, and beside it any earlier or later note of the same thing."""
        material = finding.material
        shown = self._shown.get(material.memory.id, set())
        if finding.at in shown or finding.piece.plain.casefold() in self._said:
            return
        self._said.add(finding.piece.plain.casefold())
        places = [at for at in around(finding, room, with_code=with_code) if at not in shown]
        dated = f" ({self._day(material.memory)})" if self._others(material) else ""
        self._quote(material, places, lead, dated)
        self._versions(material)

    def _is_to_the_point(self, rival: ScoredPiece) -> bool:
        """Where nothing fits well, much is nearly as likely as the best, and most of it says nothing."""
        return not self._means.judge or rival.logit >= 0 or rival.score >= self._found[0].score + math.log(TIED)

    def _is_brief(self, finding: ScoredPiece) -> bool:
        """What is only a runner-up may not bring a page of code, or introduce something that is not quoted."""
        quoted = [finding.material.pieces[at] for at in around(finding, FURTHER)]
        return (
            sum(len(piece.plain) for piece in quoted) <= RIVAL_CHARACTERS
            and len(finding.piece.plain) > 20
            and not introduces(quoted[-1])
        )

    def _quote(self, material: Material, places: list[int], lead: str, after: str) -> None:
        self._shown.setdefault(material.memory.id, set()).update(places)
        chosen = [material.pieces[at] for at in places]
        text = markdown(chosen, self._addresses)
        if steps := partial_steps(material, chosen):
            after += f" (only number {', '.join(map(str, steps))} of a numbered list)"
        mark = f"{after} {self._cite(material, lines_of(material, chosen), material.memory.headings)}"
        if lead and LISTED_LINE.match(text):
            lead = "" if lead == "- " else f"{lead.rstrip()}\n\n"
        # Anything after a closing fence would keep the code open.
        self.answer.paragraphs.append(
            lead + text + (f"\n\n{mark.lstrip()}" if fence_after(None, text.rpartition("\n")[2]) else mark)
        )

    def _versions(self, material: Material) -> None:
        """Its later notes follow it, and so does the note that it may have replaced, if that bears on the question."""
        for other, verdict in self._others(material):
            if other.material.memory.id not in self._shown:
                day = self._day(other.material.memory)
                fate = ", and replaces it" if verdict == "replaces" else ""
                self._said.add(other.piece.plain.casefold())
                lead = f"Later ({day}){fate}: " if verdict else f"Earlier ({day}): "
                self._quote(other.material, around(other, LEAD), lead, "")
                if not verdict:
                    self._versions(other.material)

    def _others(self, material: Material) -> list[tuple[ScoredPiece, Verdict | None]]:
        """The best piece of each later note with its verdict, newest first. Then that of an earlier note, with None."""
        own = material.memory.id
        pairs = [(hit.id, it) for hit in self._hits[:RESULTS_READ] for it in hit.later if it.verdict != "repeats"]
        pairs = [(id, it) for id, it in pairs if id in self._best and it.id in self._best]
        later = sorted((it for id, it in pairs if id == own), key=lambda it: it.created_at, reverse=True)
        earlier = [
            self._best[id] for id, it in pairs if it.id == own and self._as_good(self._best[id], self._best[own])
        ]
        found: list[tuple[ScoredPiece, Verdict | None]] = [(self._best[it.id], it.verdict) for it in later]
        return found + [(it, None) for it in sorted(earlier, key=lambda it: -it.score)[:1]]

    def _as_good(self, other: ScoredPiece, best: ScoredPiece) -> bool:
        """Whether a note of a pair answers the question about as well as the other."""
        clue, slack = ("logit", LOGIT_SLACK) if self._means.judge else ("text_words", WORDS_SLACK)
        return other.clues.get(clue, 0.0) >= best.clues.get(clue, 0.0) - slack

    def _current(self, best: ScoredPiece) -> ScoredPiece:
        """Of the notes of a pair that answer alike, the newest that states what holds, and no proposal or the past."""
        family = [(best, None), *self._others(best.material)]
        family += [it for other, verdict in family[1:] if not verdict for it in self._others(other.material)]
        if not family[1:] or self._of_the_past:
            return best
        environments = statement(best.material.said).environments

        def stands(other: ScoredPiece, verdict: Verdict | None) -> bool:
            if verdict == "replaces":
                return self._as_good(other, best) or other.margin > 0 or other.clues["text_words"] > SOME_WORDS
            stated = statement(other.material.said)
            alike = other.margin > 0 and other.clues["text_words"] >= best.clues["text_words"] - WORDS_SLACK
            alike = alike and self._as_good(other, best) and stated.environments == environments
            return stated.stance == "current" and (other is best or alike)

        standing = [other for other, verdict in family if stands(other, verdict)]
        return max(standing, key=lambda it: it.material.memory.created_at, default=best)

    def _short(self, best: ScoredPiece) -> str | None:
        """None if the reader is unsure, or a later note or a close rival may have another answer."""
        words = (best.words or "").partition("; ")[0].strip(" ,;:").removesuffix(".")
        if not best.is_sure or not 0 < len(words.split()) <= SHORT_WORDS or best.material.memory.code:
            return None
        if words.count("(") != words.count(")") or words.count("[") != words.count("]"):
            return None
        for other, verdict in self._others(best.material):
            said = other.material.said
            bears = other.is_sure or self._as_good(other, best)
            if verdict and bears and words not in said and statement(said).stance == "current":
                return None
        rivals = (it for it in self._rivals(CONTESTED) if it.is_sure and not self._others(best.material))
        return None if any(it.words and words not in it.words and it.words not in words for it in rivals) else words

    def _linked(self, best: ScoredPiece) -> list[ScoredPiece]:
        """What the graph or the router set beside it: the other end of a link, a successor, the reply to a turn."""
        own = self._hits[best.material.number - 1].id
        group = next((it for it in self._groups if best.material.number in (source.number for source in it)), [])
        ids = [source.hit.id for source in group if source.hit.strength != "weak" or source.hit.thread]
        return [self._best[id] for id in ids if id in self._best and id not in (*self._shown, own)][: MOST_QUOTES - 1]

    def _rivals(self, share: float) -> list[ScoredPiece]:
        least = self._found[0].score + math.log(share)
        weak = {number for number, hit in enumerate(self._hits, 1) if hit.strength == "weak"}
        return [
            each for each in self._found if each.score >= least and each.material.number not in weak
        ] or self._found[:1]

    def _cite(self, material: Material, lines: tuple[int, int] | None, headings: list[str]) -> str:
        """The mark for a quotation. A later note that is no result has no number, so it goes by its id."""
        memory = material.memory
        mark = f"(memory `{memory.id[:8]}`)" if material.role == "later" else f"[{material.number}]"
        if material.role != "later":
            span = "" if not lines else f"line {lines[0]}" if lines[0] == lines[1] else f"lines {lines[0]}-{lines[1]}"
            commit = str(memory.metadata.get("commit", ""))[:8]
            where = f"`{memory.document}`" if memory.document else f"commit `{commit}`" if commit else memory.kind
            heading = " > ".join(headings[-2:]) or (memory.title if memory.title != memory.document else "")
            parts = [
                where,
                heading and f'"{unlinked(heading)}"'.replace("\\.", "."),
                span,
                memory.author,
                "" if memory.undated else self._day(memory),
            ]
            self.answer.sources.append(f"{mark} {without_marks(' '.join(', '.join(filter(None, parts)).split()))}")
        self.answer.cited.append(material.number)
        return mark

    def _day(self, memory: StoredMemory) -> str:
        return day_of(memory.created_at, self._means.zone)
