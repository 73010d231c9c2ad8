"""A search for a question about time. Every look-up stays within the caller's own filters.

The time becomes a filter. What belongs on the page all the same, such as the version of a fact that held then, joins
it by constraints.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from clew.encoders.linear import MODELS
from clew.engine.listing import released_at
from clew.engine.planning import question_of, steered
from clew.engine.retrieve import respond
from clew.engine.workspace import Workspace
from clew.index.catalog import Scope
from clew.model.limits import MEDIUM
from clew.model.memories import StoredMemory
from clew.model.moments import MICROSECOND, YEARS, from_micros, to_micros
from clew.model.search import SearchResponse, TimeUsed
from clew.retrieval.candidates import Matches
from clew.retrieval.constraints import obey
from clew.retrieval.keyword import keyword_matches
from clew.retrieval.plan import Plan
from clew.retrieval.ranking import Constraint, Ranking, Stopwatch
from clew.retrieval.search import search
from clew.retrieval.snippets import Snipper
from clew.retrieval.strength import ON_TOPIC, relevances
from clew.router.question import Decision
from clew.router.timing import TimeHint, has_topic, timeless
from clew.text.dates import Span, find_dates

LOOKED_AT, LEADERS = 10, 3
AROUND_AN_EVENT = timedelta(days=3)
CHARACTERS_READ = 2_000
# Such a phrase names no event by itself, so the rest of the question has to say which change is meant.
SOME_CHANGE = re.compile(
    r"(?:the |our |that |we |it )*(?:\w+ )?(?:migrat|mov|switch|cutover|cut-over|upgrad|chang|rewr|replac)\w*", re.I
)
UNNAMED_CHANGE = 0.7
VERSION = re.compile(r"(?<![\d.])\d+\.\d+")


@dataclass(frozen=True)
class TimeBounds:
    since: datetime | None = None
    until: datetime | None = None
    as_of: datetime | None = None
    span: Span | None = None
    """The stretch asked about, when the question is about the inside of one and not an edge."""

    def filters(self) -> dict[str, str | bool]:
        bounds = {"since": self.since, "until": self.until, "as_of": self.as_of}
        written: dict[str, str | bool] = {name: bound.isoformat() for name, bound in bounds.items() if bound}
        # What happened in a window still happened, even if it has been superseded since.
        return written if self.as_of else written | {"history": True}

    def held(self, memory: StoredMemory) -> bool:
        """Whether it was true at any point of the time asked about."""
        if self.as_of is None or memory.created_at > self.as_of:
            return False
        return memory.superseded_at is None or memory.superseded_at > (self.span.start if self.span else self.as_of)

    def named_by(self, memory: StoredMemory) -> bool:
        """Whether its text tells of this stretch. Things are often written down after they happen."""
        if self.span is None or memory.created_at.year not in YEARS:
            return False
        dates = find_dates(memory.text[:CHARACTERS_READ], memory.created_at.astimezone(self.span.start.tzinfo))
        return any(self.span.start <= each.span.start and each.span.end <= self.span.end for each in dates)


EVER = TimeBounds()
Timed = tuple[SearchResponse, TimeUsed | None, dict[str, Any]]
"""The response, the time that was used, and the filters that were set for it."""


class Seen(NamedTuple):
    row: int
    memory: StoredMemory
    relevance: float

    def at_least(self, relevance: float) -> "Seen":
        return self._replace(relevance=max(self.relevance, relevance))


class Found(NamedTuple):
    ranking: Ranking
    matches: Matches
    watch: Stopwatch
    page: list[Seen]


class Timeline:
    def __init__(self, workspace: Workspace, plan: Plan, decision: Decision) -> None:
        self._workspace, self._plan, self._decision = workspace, plan, decision
        self._anytime = self._find(plan.question.text, EVER)

    def search(self, hint: TimeHint) -> Timed:
        anytime = self._anytime
        if not hint.span and not hint.event:
            past = hint.sense == "true"
            response = self._respond(anytime, self._former(anytime.page) if past else [], successors=past)
            return response, TimeUsed(phrase=hint.phrase), EVER.filters()
        if hint.event and (released := released_at(self._workspace, self._plan, hint.event)):
            # As in git, what is since a tag does not include the tag's own commit.
            moment = from_micros(released + (hint.relation == "after")).astimezone(self._plan.now.tzinfo)
            hint = replace(hint, event=None, span=Span(moment, moment))
        event = self._event(hint, anytime.page)
        span = Span(*[event.memory.created_at.astimezone(self._plan.now.tzinfo)] * 2) if event else hint.span
        if span is None:
            return self._untimed(f"No memory dates {hint.event!r}, so all times were searched.")
        return self._within(bounds_of(hint, span, self._plan.now), hint, event)

    def _within(self, bounds: TimeBounds, hint: TimeHint, event: Seen | None) -> Timed:
        query, anytime = self._plan.question.text, self._anytime
        # An event's words also say what the question is about; a date's do not.
        found = self._find(query if hint.event else timeless(query, hint) or query, bounds)
        topical, on_page = has_topic(query, hint), {it.row for it in found.page}
        outside = [it for it in anytime.page if it.row not in on_page]
        joining = []
        if not topical and not bounds.as_of:
            joining = self._all_of(bounds, found.page)
            found = found._replace(page=[it._replace(relevance=0.0) for it in found.page])  # its words say nothing
        told = (it for it in outside if bounds.held(it.memory) or bounds.named_by(it.memory))
        joining += [it if topical else it.at_least(MEDIUM) for it in told]
        if bounds.as_of:
            joining += self._true_then(bounds, anytime.page, event)
        elif event and not bounds.until and found.page and found.page[0].row == event.row:
            # What came after a fact is its successor, though the fact itself matches the words best.
            joining += self._successor(found.page[0])
        if not found.page and not joining:
            return self._untimed(f"Nothing matching was stored {hint.phrase}, so all times were searched.")
        joining += [it for it in outside if is_timeless(it.memory, hint) and not it.memory.superseded_by]
        notices, best = [], anytime.page[:1]
        # The date may be what a memory is about and not when it was written, as in "founded in May".
        all_weak = all(it.relevance < MEDIUM for it in (*found.page, *joining))
        if topical and all_weak and best and best[0] in outside and best[0].relevance >= ON_TOPIC:
            joining += best
            notices.append(f"The first result was not stored {hint.phrase}, but matches better than any that was.")
        response = self._respond(found, joining, successors=bounds.as_of is not None)
        response.notices += notices
        used = TimeUsed(phrase=hint.phrase, since=bounds.since, until=bounds.until, as_of=bounds.as_of)
        if event:
            used.event = event.memory.id
            used.event_text = Snipper(self._plan.question.terms, self._plan.snippet_tokens).snip(event.memory.text)
        return response, used, bounds.filters()

    def _event(self, hint: TimeHint, anytime: list[Seen]) -> Seen | None:
        if not hint.event:
            return None
        within = TimeBounds(hint.span.start, hint.span.end) if hint.span else EVER
        by_words = self._find(hint.event, within, routed=False).page
        # To the models, one version is much like another.
        versions = {*VERSION.findall(hint.event)}
        by_words = [it for it in by_words if versions <= {*VERSION.findall(f"{it.memory.title} {it.memory.text}")}]
        # The question resembles the old state of things; the event is what ended that.
        successors = [successor for it in anytime[:LEADERS] for successor in self._successor(it)]
        by_question = [
            it
            for it in sorted([*anytime, *successors], key=lambda it: it.relevance)
            if not hint.span or hint.span.start <= it.memory.created_at < hint.span.end
        ]
        event = choose_event(hint.event, by_words, by_question, dated=hint.span is not None)
        if event is None or event.memory.undated or event.memory.created_at.year not in YEARS:
            return None
        return event._replace(relevance=max([MEDIUM, *(it.relevance for it in by_question if it.row == event.row)]))

    def _true_then(self, bounds: TimeBounds, anytime: list[Seen], event: Seen | None) -> Iterator[Seen]:
        """What held then may share no word with the question, and be known only as what a match replaced."""
        for match in filter(None, [event, *(it for it in anytime[:1] if it.relevance >= MEDIUM)]):
            earlier = (it for it in self._versions(match) if it.memory.created_at < match.memory.created_at)
            yield from (it for it in earlier if bounds.held(it.memory))
        yield from filter(None, [event])

    def _former(self, page: list[Seen]) -> list[Seen]:
        """With no date to go by, "before" means the state before the present one."""
        for match in page[:LEADERS]:
            if match is page[0] or match.relevance >= MEDIUM:
                versions = self._versions(match)
                current = {it.memory.id for it in versions if not it.memory.superseded_by}
                if former := [it for it in versions if it.memory.superseded_by in current]:
                    return former[-1:]
        return []

    def _all_of(self, bounds: TimeBounds, page: list[Seen]) -> list[Seen]:
        """When a question has no topic, being of that time and of a kind asked for is what makes a result relevant."""
        scope = self._scope(bounds)
        newest = scope.rows[np.argsort(-scope.columns["created_at"][scope.rows], kind="stable")[: self._plan.limit]]
        every = page + self._seen((row, 0.0) for row in newest.tolist() if all(row != it.row for it in page))
        dated = [it for it in every if not it.memory.undated]
        wanted = [it for it in dated if it.memory.kind in self._plan.question.kinds] or dated
        return [it.at_least(MEDIUM) for it in wanted] + [it for it in every[len(page) :] if it not in wanted]

    def _successor(self, seen: Seen) -> list[Seen]:
        later = self._versions(seen) if seen.memory.superseded_by else []
        return [it for it in later if it.memory.id == seen.memory.superseded_by]

    def _versions(self, seen: Seen) -> list[Seen]:
        """Its line of supersession, oldest first. All answer the same question, so each is as relevant."""
        if not (seen.memory.supersedes or seen.memory.superseded_by):
            return []
        with self._workspace.database.reading() as db:
            rows = db.memories.lineage(seen.memory.id, seen.memory.namespace)
        return self._seen((row, seen.relevance) for row in filter(self._scope(EVER).allows, rows))

    def _untimed(self, notice: str) -> Timed:
        response = self._respond(self._anytime, [])
        response.notices.insert(0, notice)
        return response, None, EVER.filters()

    def _respond(self, found: Found, joining: list[Seen], successors: bool = False) -> SearchResponse:
        """What joins goes above the first hit that is no more relevant. A successor follows what it superseded."""
        ranking, joining = found.ranking, sorted(joining, key=lambda it: -it.relevance)
        vouched = {it.row: it.relevance for it in reversed(joining)}
        missing = np.array(list(dict.fromkeys(it.row for it in joining if it.row not in ranking.rows)), np.int64)
        last = ranking.scores.min(initial=0) - np.arange(len(missing), dtype=np.float32)
        ranking = replace(ranking, rows=np.append(ranking.rows, missing), scores=np.append(ranking.scores, last))
        staying = [it for it in found.page if it.row not in vouched]
        ranking = obey(
            replace(ranking, vouched=vouched),
            (
                Constraint(new.row, below, "of_that_time")
                for new in joining
                if (below := next((it.row for it in staying if it.relevance <= new.relevance), None))
            ),
        )
        if successors:
            leading = {
                it.row: it for it in (*found.page, *joining) if it.row == ranking.rows[0] or it.relevance >= MEDIUM
            }
            shown = (leading[row] for row in ranking.rows.tolist() if row in leading)
            pairs = ((it.row, later.row) for it in shown for later in self._successor(it))
            ranking = obey(ranking, (Constraint(*pair, "what_followed", follows=True) for pair in pairs))
        matches = found.matches
        if not matches.scope.allowed(ranking.rows).all():  # what comes from other times has its words too
            wide = replace(matches.plan, scope=self._scope(EVER))
            matches = replace(matches, keywords=keyword_matches(wide, matches.indexes))
        if not matches.meaning.searched:  # nothing at all is of that time
            matches = replace(matches, meaning=self._anytime.matches.meaning)
        return respond(self._workspace, self._plan, ranking, matches, found.watch)

    def _find(self, query: str, bounds: TimeBounds, routed: bool = True) -> Found:
        """The page is put together from several searches, so its limit and budget are applied last."""
        plan = replace(self._plan, scope=self._scope(bounds), limit=max(self._plan.limit, LOOKED_AT))
        question, watch = question_of(self._workspace, plan, query), Stopwatch()
        if routed:
            plan = replace(plan, question=steered(self._workspace, plan, question, self._decision))
        else:
            plan = replace(plan, question=question, graph=False)
        ranking, matches = search(plan, self._workspace.indexes, watch)
        page = zip(ranking.rows.tolist(), relevances(ranking, matches, plan.limit), strict=False)
        return Found(ranking, matches, watch, self._seen(page))

    def _seen(self, relevances: Iterable[tuple[int, float]]) -> list[Seen]:
        known = dict(relevances)
        return [Seen(row, StoredMemory(**fields), known[row]) for row, fields in self._workspace.fields(known).items()]

    def _scope(self, bounds: TimeBounds) -> Scope:
        criteria = self._plan.scope.criteria
        since, until, as_of = (to_micros(it) if it else None for it in (bounds.since, bounds.until, bounds.as_of))
        history = criteria.history or "history" in bounds.filters()
        return self._workspace.catalog.scope(replace(criteria, since=since, until=until, as_of=as_of, history=history))


def is_timeless(memory: StoredMemory, hint: TimeHint) -> bool:
    """Whether its `created_at` is no reason to leave it out.

    A document's date says when it was last written, and it tells of what held before then as well.
    """
    return memory.undated or (memory.document is not None and (hint.event is not None or hint.sense == "true"))


def bounds_of(hint: TimeHint, span: Span, now: datetime) -> TimeBounds:
    """`span` is the hint's own, or the moment of its event."""
    if hint.relation == "after":
        return TimeBounds(since=span.end)
    if hint.relation == "before":
        edge = span.start - MICROSECOND
        return TimeBounds(as_of=edge) if hint.sense == "true" else TimeBounds(until=edge)
    if span.start == span.end:
        if hint.sense == "true":
            return TimeBounds(as_of=span.start)
        return TimeBounds(since=span.start - AROUND_AN_EVENT, until=span.end + AROUND_AN_EVENT)
    if hint.sense == "true":
        return TimeBounds(as_of=min(span.end - MICROSECOND, now), span=span)
    return TimeBounds(since=span.start, until=span.end - MICROSECOND, span=span)


def choose_event(words: str, by_words: Sequence[Seen], by_question: Sequence[Seen], dated: bool) -> Seen | None:
    """From the results for the event's `words` and for the whole question. `dated`: both are of the right time."""
    candidates = {it.row: it for it in by_words if it.relevance >= MEDIUM}
    if dated or SOME_CHANGE.fullmatch(words):
        for it in by_question:
            if it.memory.supersedes and it.relevance >= MEDIUM:
                candidates[it.row] = candidates.get(it.row, it._replace(relevance=0.0)).at_least(UNNAMED_CHANGE)
    if not candidates:
        return None
    asked = {it.row: it.relevance for it in by_question}
    earliest = min(it.memory.created_at for it in candidates.values())

    def score(it: Seen) -> float:
        # Later memories mention an event too. Its own record replaces something, or at least comes first.
        return MODELS["event"].score(
            {
                "by_its_words": it.relevance,
                "by_the_question": asked.get(it.row, 0.0),
                "replaces": bool(it.memory.supersedes),
                "records": it.memory.kind in ("decision", "episode"),
                "earliest": it.memory.created_at == earliest,
            }
        )

    return max(candidates.values(), key=score)
