"""Which memories a prompt should get unasked.

Notes are searched by themselves, since among thousands of chunks and commits some resemble any prompt. Each has a
fitted chance of helping, and one threshold decides. Passages go by their relevance: that chance does worse on them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clew.encoders.linear import MODELS
from clew.encoders.transformer import Floats
from clew.engine.briefing import once_each
from clew.engine.planning import question_of
from clew.engine.prompts import belongs_elsewhere, mood_of, telling_words
from clew.engine.routing import routed
from clew.engine.workspace import Workspace
from clew.index.catalog import Mask, Rows, Scope
from clew.ingest.languages import language_of
from clew.model.search import Hit, SearchRequest
from clew.retrieval.keyword import COVERED_AT, keyword_matches
from clew.retrieval.plan import Plan
from clew.retrieval.ranking import Signals, floats
from clew.router.reading import LIKELY
from clew.store.tables import Tables
from clew.text import terms

USEFUL = 0.3
"""The chance from which a note is worth a line. A missed warning costs more than a needless one."""
MOST_MEMORIES = 3
CANDIDATES = 10
RULES = ("convention", "preference", "gotcha", "decision")
MOST_WORDS, MOST_BEHIND = 12, 10
UNWRITTEN = 100
"""Memories added to a store's size, since a word is not common for being in both of two notes."""
ALIKE = 0.4
"""The cosine, on the default embedder's scale, from which a newer note may be about the same thing."""
RELEVANT_BY_WORDS = (3, 8), (0.7, 0.45)
"""The relevance that the best passage needs, by the prompt's telling words. A few resemble some text by chance."""
SHARE_OF_BEST = 0.5
SURE_OF_HISTORY = 0.88
"""The relevance that a commit or a changelog's entry needs. Among thousands, even a strong match is often another."""


class Found(NamedTuple):
    """One search's hits that could be injected."""

    rows: list[int]
    hits: list[Hit]
    notices: list[str]


def useful(workspace: Workspace, plan: Plan, search: SearchRequest) -> tuple[list[Hit], list[str]]:
    """With notices. Documents speak only where no note does."""
    notes = notes_for(workspace, plan, search)
    chances = MODELS["hook"].chance(signals_of(workspace, plan, notes))
    places = [int(at) for at in np.argsort(-chances, kind="stable") if chances[at] >= USEFUL]
    if places and mood_of(plan.question.text) != "order":
        places[1:1] = _newer(workspace, notes, places[0])
    chosen, notices = [notes.hits[at] for at in dict.fromkeys(places)], notes.notices
    if not chosen or _history_asked(plan):
        # A language model reads a prompt once.
        search = search.model_copy(update={"route_by": "rules"}) if notes.hits else search
        passages, said = _passages(workspace, plan, search, documents=not chosen)
        chosen, notices = chosen + passages, notices + said
    return chosen[:MOST_MEMORIES], list(dict.fromkeys(notices))


def notes_for(workspace: Workspace, plan: Plan, search: SearchRequest) -> Found:
    scope = workspace.catalog.scope(replace(plan.scope.criteria, chunks=False, commits=False))
    return _found(workspace, plan, search, scope, ~scope.columns["chunk"])


def signals_of(workspace: Workspace, plan: Plan, notes: Found) -> Signals:
    """`weights.toml` says what each is."""
    hits, prompt = notes.hits, plan.question.text
    each, first, mood = np.ones(len(hits)), np.arange(len(hits)) == 0, mood_of(prompt)
    best = np.clip(max((hit.relevance for hit in hits), default=0), 0.01, 0.99)
    scores = 8 * np.log(np.maximum([hit.score for hit in hits], 1e-4))  # undoes `ranking.shown`
    behind = np.minimum(scores.max(initial=-np.inf) - scores, MOST_BEHIND)
    return floats(
        {
            "always": each,
            "best": each * np.log(best / (1 - best)),
            "first": first,
            "lead": first * behind[1:2].min(initial=MOST_BEHIND),
            "behind": behind,
            "rare_words": _rare_words(workspace, plan, np.array(notes.rows, np.int64)),
            "rule_for_order": [hit.kind in RULES and mood == "order" for hit in hits],
            "look": each * (mood == "look"),
            "ours": each * bool({"we", "our", "us"} & {*terms.parts(prompt)}),
            "words": each * np.log1p(min(len(telling_words(prompt)), MOST_WORDS)),
        }
    )


def _passages(workspace: Workspace, plan: Plan, search: SearchRequest, documents: bool) -> tuple[list[Hit], list[str]]:
    columns, asked, prompt = plan.scope.columns, _history_asked(plan), plan.question.text
    written = columns["chunk"] & ~columns["release"] & documents
    history = (columns["release"] & ("releases" in asked)) | (columns["commit"] & ("commits" in asked))
    scope = workspace.catalog.scope(replace(plan.scope.criteria, commits="commits" in asked))
    rows, hits, notices = _found(workspace, plan, search, scope, written | history)
    past = [hit for row, hit in zip(rows, hits, strict=True) if history.take(row, mode="clip")]
    with workspace.database.reading() as db:
        hits = [hit for hit in hits if hit in past or not _is_at_hand(db, hit, plan.boost_project)]
    if hits and hits[0] in past:
        return hits[:1] if hits[0].relevance >= SURE_OF_HISTORY else [], notices
    hits = [hit for hit in hits if hit not in past]
    best = max((hit.relevance for hit in hits), default=0.0)
    if best < np.interp(len(telling_words(prompt)), *RELEVANT_BY_WORDS):
        return [], notices
    return [hit for hit in hits if hit.relevance >= SHARE_OF_BEST * best], notices


def _is_at_hand(db: Tables, hit: Hit, project: str | None) -> bool:
    """It is a file of the repository that the agent is in, which the agent can read for itself."""
    document = db.documents.find(hit.namespace, project, hit.document or "") if hit.project == project else None
    return bool(document and (document.origin or {}).get("synced"))


def _found(workspace: Workspace, plan: Plan, search: SearchRequest, scope: Scope, wanted: Mask) -> Found:
    if not wanted.take(scope.rows, mode="clip").any():
        return Found([], [], [])
    plan = replace(plan, scope=scope)
    plan = replace(plan, question=question_of(workspace, plan, plan.question.text))
    found = routed(workspace, plan, search, lists=False)
    with workspace.database.reading() as db:
        rows = db.memories.rows_by_id(hit.id for hit in found.results if _may_be_injected(hit, plan))
    hits = [hit for hit in found.results if hit.id in rows and wanted.take(rows[hit.id], mode="clip")]
    hits = once_each(hits, scope.namespaces)
    return Found([rows[hit.id] for hit in hits], hits, found.notices)


def _history_asked(plan: Plan) -> set[str]:
    """An order reads like a commit's subject or a changelog's line, and asks for neither."""
    likely = {material for material, chance in plan.question.wants.items() if chance >= LIKELY}
    return {"commits", "releases"} & likely if mood_of(plan.question.text) == "question" else set()


def _may_be_injected(hit: Hit, plan: Plan) -> bool:
    # Source files that were ingested as plain text do not say that they are code.
    is_code = hit.type == "chunk" and language_of(hit.document or "")
    return not (is_code or hit.superseded_by or belongs_elsewhere(hit, plan.boost_project, plan.question.text))


def _rare_words(workspace: Workspace, plan: Plan, rows: Rows) -> Floats:
    """How many of the prompt's words each row has, on a log scale. A word that only one memory has counts as 1."""
    keywords, size = keyword_matches(plan, workspace.indexes), plan.scope.population_size + 1
    weights = np.array([term.weight for term in keywords.terms], np.float32)
    holders = np.maximum(size / np.exp(keywords.idfs / weights), 1.5)
    rarity = np.log((size + UNWRITTEN) / holders) / np.log((size + UNWRITTEN) / 1.5)
    held = np.minimum(keywords.by_term(rows) / COVERED_AT / keywords.idfs[:, None], 1)
    counts: Floats = np.log1p((weights * rarity) @ held)
    return counts


def _newer(workspace: Workspace, found: Found, place: int) -> list[int]:
    """The place of the newer note that is most like this one. An update often shares few words, and so is no pair."""
    best = found.hits[place]
    newer = [row for row, hit in zip(found.rows, found.hits, strict=True) if hit.created_at > best.created_at]
    cosines = workspace.noticing.alike(found.rows[place], newer)
    likest = max(cosines, key=lambda row: cosines[row], default=None)
    return [found.rows.index(likest)] if likest and cosines[likest] >= ALIKE else []
