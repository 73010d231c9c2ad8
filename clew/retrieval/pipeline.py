"""A search, from its three legs to its order. Each stage takes a ranking and returns a new one."""

from dataclasses import replace

import numpy as np

from clew.retrieval import query
from clew.retrieval.chains import follow_chains
from clew.retrieval.code_links import follow_code
from clew.retrieval.crowding import spread
from clew.retrieval.expansion import expand, lift_same_tag
from clew.retrieval.fusion import Matches, fuse
from clew.retrieval.keyword import keyword_matches
from clew.retrieval.later import lift_replacements
from clew.retrieval.materials import material_matches, share_page
from clew.retrieval.meaning import meaning_matches, start_embedding
from clew.retrieval.names import name_matches, own_words
from clew.retrieval.plan import Indexes, Plan
from clew.retrieval.precedence import give_precedence
from clew.retrieval.ranking import Ranking, Scored, Stopwatch
from clew.retrieval.reader import Reader
from clew.retrieval.relations import asked_relations, follow_relations
from clew.retrieval.rerank import rerank
from clew.retrieval.surroundings import add_steps, add_surroundings

FROM_OTHER_QUERY = 3


def search(plan: Plan, indexes: Indexes, reader: Reader, watch: Stopwatch) -> tuple[Ranking, Matches]:
    """All candidates, best first, and what the legs found."""
    matches = match(plan, indexes, watch)
    ranking = watch.lap("fuse", fuse(matches))
    if plan.graph:
        ranking = watch.lap("context", add_surroundings(ranking, matches, indexes.catalog, reader))
    ranking = share_page(follow_code(ranking, matches, indexes, reader), matches.materials, plan)
    if plan.rerank:
        ranking = watch.lap("rerank", rerank(ranking, matches, indexes, reader))
    if plan.steer.queries:
        ranking = watch.lap("other queries", add_other_queries(ranking, plan, indexes))
    if asked := asked_relations(plan, indexes):
        ranking = watch.lap("relations", follow_relations(asked, ranking, matches, indexes))
    direct = ranking
    if plan.graph:
        ranking = add_steps(lift_same_tag(ranking, matches, reader), plan, indexes.catalog, reader)
        ranking = watch.lap("expand", expand(ranking, matches, indexes, reader))
    if plan.hops > 1:
        ranking = watch.lap("chains", follow_chains(ranking, direct, matches, indexes, reader))
    ranking = watch.lap("spread", spread(ranking, plan, reader))
    ranking = watch.lap("changes", lift_replacements(ranking, plan, indexes, reader))
    return give_precedence(ranking, plan, matches.meaning, indexes, reader), matches


def match(plan: Plan, indexes: Indexes, watch: Stopwatch) -> Matches:
    """The model runs outside the GIL, so keywords and names are looked up while it embeds the query."""
    embedding = start_embedding(plan, indexes.vectors)
    terms = query.weighed(plan.query)
    keywords = watch.lap("keyword", keyword_matches(plan, terms, indexes))
    names = watch.lap("names", name_matches(plan, terms, indexes))
    meaning = watch.lap("vector", meaning_matches(plan, embedding, own_words(plan, names), indexes.vectors))
    return Matches(plan, terms, keywords, names, meaning, material_matches(plan, keywords, meaning, indexes.vectors))


def add_other_queries(ranking: Ranking, plan: Plan, indexes: Indexes) -> Ranking:
    """The best hits of each rephrasing or sub-question join in just below the best hit of the query itself."""
    for other in plan.steer.queries:
        best = fuse(match(replace(plan, query=other), indexes, Stopwatch()))
        rows, scores = best.rows[:FROM_OTHER_QUERY], best.scores[:FROM_OTHER_QUERY]
        signals = {"other_query": np.ones_like(scores), "in_other_query": scores}
        scored = Scored.of("other queries", rows, signals, plan.weights)
        ranking = ranking.after(scored).joined(rows, scored.total)
    return ranking
