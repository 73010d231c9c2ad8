"""A plan to its page of results, without routing or an answer."""

import numpy as np

from clew.engine.workspace import Workspace
from clew.graph.index import to_ref
from clew.model.limits import CHARACTERS_PER_TOKEN
from clew.model.search import FoundRelation, Hit, SearchResponse, Via
from clew.retrieval.candidates import Matches
from clew.retrieval.explain import evidence, explanation
from clew.retrieval.later import later_notes
from clew.retrieval.plan import Plan
from clew.retrieval.ranking import Path, Ranking, Stopwatch, shown
from clew.retrieval.search import search
from clew.retrieval.snippets import Snipper
from clew.retrieval.strength import relevances, strength
from clew.store.derived.passages import OPENING_CHARACTERS
from clew.store.record.memories import MemoryRecord

CITED = 3
NOTHING_GOOD = "Nothing stored matches this well. The results are only the nearest that there are."
STILL_COMPARING = "Clew is still comparing the stored memories, so a result may lack a later note that outdates it."


def retrieve(workspace: Workspace, plan: Plan) -> SearchResponse:
    watch = Stopwatch()
    return respond(workspace, plan, *search(plan, workspace.indexes, watch), watch)


def respond(workspace: Workspace, plan: Plan, ranking: Ranking, matches: Matches, watch: Stopwatch) -> SearchResponse:
    """`plan` is what the caller asked for. The search behind `matches` may have looked wider."""
    hits, notices = watch.lap("read", _page(_hits(workspace, ranking, matches), plan))
    notices += [STILL_COMPARING] if workspace.noticing.backlog else []
    subject = matches.question.subject
    if any(fact.answers for fact in ranking.facts):
        notices = [notice for notice in notices if notice != NOTHING_GOOD]
    return SearchResponse(
        query=plan.question.text,
        results=hits,
        entity=subject.entity if subject else None,
        relations=_relations(ranking, matches),
        explain=explanation(plan, ranking, matches, watch.laps, {hit.id for hit in hits}) if plan.explain else None,
        notices=list(dict.fromkeys([*plan.notices, *ranking.notices, *notices])),
        took_ms=round(sum(lap.took_ms for lap in watch.laps), 2),
    )


def _page(hits: list[Hit], plan: Plan) -> tuple[list[Hit], list[str]]:
    """The hits that are relevant enough and that the plan's limit and budget have room for, and notices about them."""
    best = max((hit.relevance for hit in hits), default=None)
    hits = [hit for hit in hits if hit.relevance >= plan.min_relevance][: plan.limit]
    notices: list[str] = []
    if best is not None and not hits:
        return [], [f"No result has a relevance of {plan.min_relevance:g} or more. The best has {best:g}."]
    if plan.max_tokens:
        hits, notices = _within_budget(hits, plan.max_tokens)
    if hits and all(hit.strength == "weak" for hit in hits):
        notices.append(NOTHING_GOOD)
    return hits, notices


def _hits(workspace: Workspace, ranking: Ranking, matches: Matches) -> list[Hit]:
    plan, reader = matches.plan, matches.reader
    scores = dict(ranking.top(plan.limit))
    paths = {row: ranking.paths[row].steps() for row in scores if row in ranking.paths}
    memories = reader.memories([*scores, *(step.seed for steps in paths.values() for step in steps)])
    fields = workspace.fields_of([memory for row, memory in memories.items() if row in scores])
    cosines, snipper = matches.meaning.cosines(list(scores)), Snipper(plan.question.terms, plan.snippet_tokens)
    later = later_notes(workspace.indexes, plan.scope, scores, reader)
    hits = []
    for (row, score), relevance in zip(scores.items(), relevances(ranking, matches, len(scores)), strict=True):
        if row not in fields:
            continue
        hit = Hit(
            snippet=snipper.snip(*_worth_showing(memories[row], matches)),
            score=shown(score),
            similarity=round(cosines[row], 4) if row in cosines else None,
            relevance=round(relevance, 3),
            strength=strength(round(relevance, 3)),
            text_match=bool(matches.keywords.total[row]),
            via=_via(paths.get(row, []), memories),
            later=later.get(row, []),
            evidence=evidence(row, ranking, matches) if plan.explain else None,
            **fields[row],
        )
        hits.append(hit)
    return hits


def _via(steps: list[Path], memories: dict[int, MemoryRecord]) -> list[Via]:
    """Nothing, if a memory on the way has just been forgotten."""
    ids = {0: ""} | {step.seed: memories[step.seed].id for step in steps if step.seed in memories}
    if any(step.seed not in ids for step in steps):
        return []
    return [
        Via(seed=ids[it.seed], link=it.link, entity=it.entity, relation=it.relation, words=it.words) for it in steps
    ]


def _relations(ranking: Ranking, matches: Matches) -> list[FoundRelation]:
    return [
        FoundRelation(
            source=to_ref(fact.source),
            verb=fact.verb,
            target=to_ref(fact.target),
            answer=fact.far.name if fact.answers else None,
            declared=fact.declared,
            memories=[memory.id for memory in matches.reader.memories(fact.memories[:CITED]).values()],
        )
        for fact in ranking.facts
    ]


def _worth_showing(memory: MemoryRecord, matches: Matches) -> list[str]:
    """A long memory that was found by meaning shows the passage that matched, not a stray keyword."""
    # A chunk's details are its file's name and front matter, which say less than its text does.
    details = None if memory.type == "chunk" else memory.details
    keywords, texts = matches.keywords, [memory.text, memory.why or "", memory.impact or "", details or ""]
    long = matches.meaning.searched and sum(map(len, texts)) > OPENING_CHARACTERS
    by_meaning = long and keywords.coverage(keywords.by_term(np.array([memory.row])))[0] < 0.5
    return [late] if by_meaning and (late := matches.meaning.late_passage(memory)) else texts


def _within_budget(hits: list[Hit], tokens: int) -> tuple[list[Hit], list[str]]:
    """Whole results while they fit. The first is shortened rather than dropped."""
    room = tokens * CHARACTERS_PER_TOKEN
    for place, hit in enumerate(hits):
        room -= sum(len(text or "") for text in (hit.title, hit.text, hit.why, hit.impact))
        if room >= 0:
            continue
        notices = [f"The budget of {tokens} tokens left room for {max(place, 1)} of {len(hits)} results."]
        if place:
            return hits[:place], notices
        short = hit.snippet[: tokens * CHARACTERS_PER_TOKEN - 1].rstrip("…") + "…"
        shortened = {"text": short, "snippet": short, "why": None, "impact": None, "has_details": True}
        return [hit.model_copy(update=shortened)], notices
    return hits, []
