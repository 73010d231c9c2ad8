"""The quoted answer: the passage that answers, or else the closest few, and where each stands."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo

from clew.answers.citations import without_marks
from clew.answers.quoting.checks import is_of_the_kind, lacking, values
from clew.answers.quoting.choosing import FULL_LOGIT, Likeness, confidence, is_sure, ranked
from clew.answers.quoting.passages import Passage, Stretch, passages_of
from clew.answers.quoting.pieces import markdown
from clew.answers.quoting.procedures import partial_steps, procedure
from clew.answers.sources import day_of, groups_of
from clew.changes.statements import statement
from clew.changes.wording import announces
from clew.encoders.cross_encoders import Reranker
from clew.model.kinds import commit_of
from clew.model.memories import StoredMemory
from clew.model.search import Hit, Intent
from clew.router.question import Question
from clew.text import terms
from clew.text.blocks import LISTED, fence_after, unlinked

UNSURE = "I am not sure."
MOST_FACTS, MOST_QUOTED = 3, 5
FEW_LINES, LONGEST_LIST = 550, 1_500
"""In characters."""
CLOSE_ODDS = 0.15
"""How likely a passage must be, beside the best, to be a part of the answer."""
LOGIT_SLACK = 0.35


@dataclass(frozen=True)
class Means:
    """What an answer is made with."""

    zone: tzinfo
    judge: Reranker | None = None
    likeness: Likeness | None = None
    later: Sequence[StoredMemory] = ()
    """The results' later notes, whole."""
    stretch: Callable[[StoredMemory], Stretch] = lambda chunk: [chunk]
    """The chunks around one in its document."""


@dataclass
class Quoted:
    paragraphs: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    """A line for each place that was quoted."""
    cited: list[int] = field(default_factory=list)
    short: str | None = None
    found: bool = False


def quoted(
    question: Question, hits: Sequence[Hit], means: Means, intent: Intent | None = None, when: str = ""
) -> Quoted:
    """`intent` is the router's, if it ran, and `when` the words of the question that it made a filter of."""
    form, past = question.form, intent == "temporal"
    # The router takes `how do we deploy` and `which queues do we run` for surveys too, but they have better answers.
    survey = intent == "entity" or (intent == "exploratory" and form not in ("how", "list"))
    survey |= (past and "events" in question.cues) or (form == "topic" and (past or len(question.text.split()) < 4))
    # Of a time, the order of the results says more than their words.
    read = hits[: 2 if past and form == "fact" and not survey else None]
    passages = ranked(question, passages_of(read, means.later, means.stretch), hits, means.judge)
    if not passages:
        return Quoted()
    draft = Draft(question, hits, passages, means, past)
    chosen = draft.survey() if survey else draft.items() if form == "list" else draft.facts()
    shown = [it for passage in chosen for it in draft.versions(passage)]
    strength = hits[chosen[0].number - 1].strength
    if survey or past or strength == "weak":
        likely = strength != "weak"
    elif means.judge and means.likeness:
        likely = is_sure(question, shown, confidence(question, passages, shown, hits, means.likeness))
    else:
        likely = strength == "strong"
    fitting = survey or any(is_of_the_kind(question, it) for it in shown)
    if likely and fitting and not lacking(question, [it.memory for it in shown], when):
        return draft.sure(chosen, listed=survey or form == "list")
    return draft.unsure(when)


class Draft:
    def __init__(
        self, question: Question, hits: Sequence[Hit], passages: list[Passage], means: Means, of_the_past: bool
    ) -> None:
        self._question, self._hits, self._passages, self._means = question, hits, passages, means
        self._of_the_past = of_the_past
        self._best = {it.memory.id: it for it in reversed(passages)}
        self._said: set[str] = set()
        self._answer = Quoted()

    def survey(self) -> list[Passage]:
        """The best passage of each result, in their own order."""
        found = [self._best[hit.id] for hit in self._hits if hit.strength != "weak" and hit.id in self._best]
        return found[:MOST_QUOTED] or self._passages[:1]

    def items(self) -> list[Passage]:
        """The whole list that the best passage is in, or else one passage from each result that fits about as well."""
        best = self._passages[0]
        if (start := best.pieces[-1].list) is not None:
            parts = (it for it in self._passages if it.memory is best.memory and it.pieces[-1].list == start)
            whole = replace(best, pieces=[it for part in sorted(parts, key=lambda it: it.place) for it in part.pieces])
            return [whole if len(whole.plain) <= LONGEST_LIST else best]
        close = (it for it in self.survey() if _is_close(it, best) and it.memory is not best.memory)
        return [best, *(it for it in close if not lacking(self._question, [it.memory]))][:MOST_QUOTED]

    def facts(self) -> list[Passage]:
        """The best passage, and what the search linked to it if that has a part of the answer which it lacks."""
        best, *others = self._passages
        # Where another part of its text fits nearly as well, the cut between them may have parted the answer.
        parts = [it for it in others[: MOST_FACTS - 1] if it.memory is best.memory and _is_close(it, best)]
        chosen = [best, *parts[:1]]
        groups = groups_of(self._question.stems, self._hits)
        linked = next(group for group in groups if chosen[0].number in (it.number for it in group))
        for source in linked:
            hit, other = source.hit, self._best.get(source.hit.id)
            if not other or other.number == chosen[0].number or (hit.strength == "weak" and not hit.thread):
                continue
            said = {stem for it in chosen for stem in terms.stems(it.headed)}
            adds = bool((self._question.stems - said).intersection(terms.stems(other.plain)))
            adds |= is_of_the_kind(self._question, other) > any(is_of_the_kind(self._question, it) for it in chosen)
            if adds or len(hit.via) > 1 or best.plain.endswith("?") or hit.id == best.memory.superseded_by:
                chosen.append(other)
        return chosen[:MOST_FACTS]

    def versions(self, passage: Passage) -> list[Passage]:
        """It with its later notes, of which the newest leads if it probably outdates the rest, and its earlier one."""
        own = passage.memory.id
        pairs = [(hit.id, it) for hit in self._hits for it in hit.later if {hit.id, it.id} <= self._best.keys()]
        pairs = sorted(
            (it for it in pairs if it[1].verdict != "repeats"), key=lambda it: it[1].created_at, reverse=True
        )
        later = {self._best[it.id]: it.verdict for id, it in pairs if id == own}
        earlier = [self._best[id] for id, it in pairs if it.id == own and self._as_good(self._best[id], passage)]
        outdating = (it for it, verdict in later.items() if verdict == "replaces" or self._changes(it, passage))
        first = passage if self._of_the_past else next(outdating, passage)
        return list(dict.fromkeys([first, passage, *later, *earlier[:1]]))

    def _changes(self, later: Passage, passage: Passage) -> bool:
        """Most notes of a pair are both true, so the later one must tell of a change."""
        new, old = statement(later.memory.text), statement(passage.memory.text)
        return announces(new) and new.environments <= old.environments and self._as_good(later, passage)

    def _as_good(self, other: Passage, passage: Passage) -> bool:
        """It states what holds, and answers the question about as well."""
        new, old = other.signals, passage.signals
        misses, missed = (len(lacking(self._question, [it.memory])) for it in (other, passage))
        fits = misses <= missed and new["kind"] >= old["kind"] and not new["unsettled"]
        return fits and new.get("logit", 0) >= old.get("logit", 0) - LOGIT_SLACK

    def sure(self, chosen: list[Passage], listed: bool) -> Quoted:
        self._answer.found = True
        if not listed and len({it.memory.id for it in chosen}) == 1 and (short := self._short(chosen)):
            self._answer.short = short
            self._answer.paragraphs.append(f"**{without_marks(short)}**")
        for passage in chosen:
            if listed or not self._steps(passage):
                self._quote(passage, "- " if listed and len(chosen) > 1 else "")
        return self._answer

    def unsure(self, when: str) -> Quoted:
        """A few lines' worth of the closest. What is only a runner-up may not bring a page of code."""
        best, *others = self._passages
        # If nothing answers, what is on the subject is of more use than what has the right kind of thing.
        closest = max(self._passages, key=_on_the_subject)
        if _on_the_subject(closest) > _on_the_subject(best) + LOGIT_SLACK or not best.signals["words"]:
            others = list(dict.fromkeys([closest, *others]))
        shown = self.versions(best)
        if self._question.form != "how" or not self._steps(best):
            self._quote(best)
            for passage in [it for it in others if len(it.plain) <= FEW_LINES][: MOST_QUOTED - 1]:
                if sum(map(len, self._answer.paragraphs)) < FEW_LINES:
                    self._quote(passage)
                    shown += self.versions(passage)
        missing = lacking(self._question, [it.memory for it in shown], when)
        unmentioned = f" None of these mentions {without_marks(' '.join(missing[0].split()))}." if missing else ""
        self._answer.paragraphs.insert(0, f"{UNSURE}{unmentioned} The closest:")
        return self._answer

    def _short(self, chosen: list[Passage]) -> str | None:
        """The only person, time or amount in what is quoted. None if a later note may have another.

        It stands out, so the cross-encoder must also take the passage for an answer.
        """
        first, *others = self.versions(chosen[0])
        if not self._question.seeks or first.memory.code or any(_is_later(it, first) for it in others):
            return None
        if chosen[0].signals.get("logit", FULL_LOGIT) < FULL_LOGIT:
            return None
        found = {value for it in (first, *chosen[1:]) for value in values(self._question, it)}
        return found.pop() if len(found) == 1 else None

    def _steps(self, passage: Passage) -> bool:
        """Whether it is part of the procedure that was asked for, which is then quoted whole."""
        memory = passage.memory
        if self._question.form not in ("how", "topic") or memory.code or len(self.versions(passage)) > 1:
            return False
        if not (steps := procedure(memory, self._means.stretch(memory) if memory.type == "chunk" else [])):
            return False
        if steps.text not in self._answer.paragraphs:
            mark = self._cite(passage, steps.lines, steps.headings)
            title = without_marks(unlinked(steps.headings[-1])) if steps.headings else memory.title
            self._answer.paragraphs += [f"{title.rstrip(':')} {mark}:", steps.text] if title else [steps.text, mark]
        return True

    def _quote(self, passage: Passage, lead: str = "") -> None:
        first, *others = self.versions(passage)
        self._add(first, lead, f" ({self._day(first.memory)})" * bool(others))
        for other in others:
            self._add(other, f"{'Later' if _is_later(other, first) else 'Earlier'} ({self._day(other.memory)}): ", "")

    def _add(self, passage: Passage, lead: str, after: str) -> None:
        if passage.plain.casefold() in self._said:
            return
        self._said.add(passage.plain.casefold())
        text = markdown(passage.pieces, "address" in self._question.cues)
        if steps := partial_steps(passage):
            after += f" (only number {', '.join(map(str, steps))} of a numbered list)"
        mark = f"{after} {self._cite(passage, passage.lines, passage.memory.headings)}"
        if lead and (LISTED.match(text) or passage.pieces[0].kind == "code"):
            lead = "" if lead == "- " else f"{lead.rstrip()}\n\n"
        # Anything after a closing fence would keep the code open.
        mark = f"\n\n{mark.lstrip()}" if fence_after(None, text.rpartition("\n")[2]) else mark
        self._answer.paragraphs.append(lead + text + mark)

    def _cite(self, passage: Passage, lines: tuple[int, int] | None, headings: list[str]) -> str:
        """The mark for a quotation. A later note that is no result has no number, so it goes by its id."""
        memory = passage.memory
        self._answer.cited.append(passage.number)
        if passage.role == "later":
            return f"(memory `{memory.id[:8]}`)"
        span = "" if not lines else f"line {lines[0]}" if lines[0] == lines[1] else f"lines {lines[0]}-{lines[1]}"
        commit = commit_of(memory.source, memory.metadata)[:8]
        where = f"`{memory.document}`" if memory.document else f"commit `{commit}`" if commit else memory.kind
        heading = " > ".join(headings[-2:]) or (memory.title if memory.title != memory.document else "")
        heading = heading and f'"{unlinked(heading)}"'.replace("\\.", ".")
        parts = filter(None, [where, heading, span, memory.author, "" if memory.undated else self._day(memory)])
        self._answer.sources.append(f"[{passage.number}] {without_marks(' '.join(', '.join(parts).split()))}")
        return f"[{passage.number}]"

    def _day(self, memory: StoredMemory) -> str:
        return day_of(memory.created_at, self._means.zone)


def _on_the_subject(passage: Passage) -> float:
    return passage.signals.get("logit", 0.0) + passage.signals["words"]


def _is_close(other: Passage, best: Passage) -> bool:
    return other.score >= best.score + math.log(CLOSE_ODDS)


def _is_later(one: Passage, other: Passage) -> bool:
    return one.memory.created_at > other.memory.created_at
