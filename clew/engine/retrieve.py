"""A search request to its response, without routing or an answer."""

from dataclasses import replace
from datetime import UTC, datetime
from time import perf_counter
from typing import Any

import numpy as np

from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.limits import CHARACTERS_PER_TOKEN
from clew.model.moments import to_micros, zone
from clew.model.search import Hit, SearchRequest, SearchResponse, Via
from clew.retrieval import pipeline
from clew.retrieval.evidence import Evidence
from clew.retrieval.explain import explanation, parts
from clew.retrieval.plan import Plan, Steer
from clew.retrieval.ranking import Ranking, shown
from clew.retrieval.snippets import Snipper
from clew.retrieval.strength import relevances, strength
from clew.retrieval.trace import Trace
from clew.router.dates import find_dates
from clew.store.derived.passages import OPENING_CHARACTERS

NO_STEER = Steer()
NOTHING_GOOD = "Nothing stored matches this well. The results are only the nearest that there are."


def setting(workspace: Workspace, request: SearchRequest, name: str) -> Any:
    """What the caller asked for; else the client's own setting; else the server's."""
    for source in (request, request.defaults):
        if (value := getattr(source, name, None)) is not None:
            return value
    return getattr(workspace.settings.search, name)


def planned(workspace: Workspace, caller: Caller, request: SearchRequest, steer: Steer = NO_STEER) -> Plan:
    filters = request.model_copy(update={"chunks": setting(workspace, request, "chunks")})
    wants_no_model = request.mode == "keyword" or workspace.reranker is None
    return Plan(
        # A remote embedder would see the query.
        query=workspace.redactor.redact(request.query)[0].replace("\0", " "),
        scope=visible(workspace, caller, filters, also=request.boost_namespace),
        limit=setting(workspace, request, "limit"),
        mode=request.mode,
        graph=setting(workspace, request, "graph"),
        rerank=bool(request.rerank) if wants_no_model else setting(workspace, request, "rerank"),
        boost_namespace=request.boost_namespace,
        boost_project=request.boost_project,
        steer=steer if steer.window or request.mode != "hybrid" else replace(steer, window=_window(request)),
    )


def retrieve(workspace: Workspace, caller: Caller, request: SearchRequest, steer: Steer = NO_STEER) -> SearchResponse:
    started, trace = perf_counter(), Trace()
    plan = planned(workspace, caller, request, steer)
    evidence = Evidence(plan, workspace.indexes)
    if request.boost_namespace and not caller.can_read(request.boost_namespace):
        evidence.notices.append(f"This token may not read {request.boost_namespace!r}, so that namespace was skipped.")
    ranking = pipeline.search(evidence, trace)
    hits = _hits(workspace, request, evidence, ranking)
    if request.max_tokens:
        hits = within_budget(hits, request.max_tokens, evidence.notices)
    if hits and all(hit.strength == "weak" for hit in hits):
        evidence.notices.append(NOTHING_GOOD)
    trace.note("read")
    return SearchResponse(
        query=plan.query,
        results=hits,
        entity=evidence.subject.entity if evidence.subject else None,
        explain=explanation(evidence, trace, ranking, len(hits)) if request.explain else None,
        notices=list(dict.fromkeys(evidence.notices)),
        took_ms=round((perf_counter() - started) * 1000, 2),
    )


def _hits(workspace: Workspace, request: SearchRequest, evidence: Evidence, ranking: Ranking) -> list[Hit]:
    page = ranking.top(evidence.plan.limit)
    paths = {row: ranking.paths[row] for row, _ in page if row in ranking.paths}
    found = workspace.fields({*dict(page), *(path.seed for path in paths.values())}, details=True)
    snipper = Snipper(evidence.terms, setting(workspace, request, "snippet_tokens"))
    hits = []
    for (row, score), relevance in zip(page, relevances(evidence, ranking, len(page)), strict=True):
        memory, path, cosine = found.get(row), paths.get(row), evidence.cosines.get(row)
        if memory is None:
            continue
        seed = found.get(path.seed) if path else None
        texts = [memory["text"], memory["why"], memory["impact"], memory.pop("details")]
        hit = Hit(
            snippet=snipper.snip(*_worth_showing(evidence, row, texts)),
            score=shown(score),
            similarity=None if cosine is None else round(cosine, 4),
            relevance=round(relevance, 3),
            strength=strength(relevance),
            text_match=bool(evidence.keywords.total[row]),
            via=[Via(seed=seed["id"], link=path.link, entity=path.entity)] if path and seed else [],
            evidence=parts(evidence, row, path) if request.explain else None,
            **memory,
        )
        hits.append(hit)
    return hits


def _worth_showing(evidence: Evidence, row: int, texts: list[Any]) -> list[Any]:
    """A long memory that was found by meaning shows the passage that matched, not a stray keyword."""
    keywords = evidence.keywords
    long = evidence.vector is not None and sum(map(len, filter(None, texts))) > OPENING_CHARACTERS
    by_meaning = long and keywords.coverage(keywords.by_term(np.array([row])))[0] < 0.5
    return [late] if by_meaning and (late := evidence.late_passage(row)) else texts


def _window(request: SearchRequest) -> tuple[int, int] | None:
    """The first date that the query names."""
    now = (request.now or datetime.now(UTC)).astimezone(zone(request.timezone))
    return next(((to_micros(d.span.start), to_micros(d.span.end)) for d in find_dates(request.query, now)), None)


def within_budget(hits: list[Hit], tokens: int, notices: list[str]) -> list[Hit]:
    """Whole results while they fit. The first is shortened rather than dropped."""
    room = tokens * CHARACTERS_PER_TOKEN
    for place, hit in enumerate(hits):
        room -= sum(len(text or "") for text in (hit.title, hit.text, hit.why, hit.impact))
        if room >= 0:
            continue
        notices.append(f"The budget of {tokens} tokens left room for {max(place, 1)} of {len(hits)} results.")
        if place:
            return hits[:place]
        short = hit.snippet[: tokens * CHARACTERS_PER_TOKEN - 1].rstrip("…") + "…"
        return [
            hit.model_copy(update={"text": short, "snippet": short, "why": None, "impact": None, "has_details": True})
        ]
    return hits
