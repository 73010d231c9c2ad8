"""What a search considers: the best of each leg (keywords, names and meaning), and of each material."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from clew.encoders.transformer import Floats
from clew.index.catalog import Rows, Scope
from clew.model.errors import Unavailable
from clew.retrieval.keyword import KeywordScores, keyword_matches
from clew.retrieval.materials import Materials, Wants, materials_of
from clew.retrieval.meaning import Meaning, meaning_matches, start_embedding
from clew.retrieval.plan import POOL, Indexes, Plan, Reader
from clew.retrieval.ranking import Stopwatch
from clew.router.question import Question
from clew.store.derived.links import SUBJECT

MATERIAL_POOL, NAME_POOL = 10, 10
DEEP, TOO_FEW = 150, 5
"""One scan for this many rows serves every material, unless it holds too few of one that is likely to answer."""


@dataclass(frozen=True)
class Matches:
    """What each leg found for a plan. Every later stage scores rows from this."""

    plan: Plan
    indexes: Indexes
    reader: Reader
    keywords: KeywordScores
    meaning: Meaning
    materials: Materials | None = None
    """None if the search sees only one."""
    wants: Wants = field(default_factory=dict)
    """Those of the question as it was asked. Only read where there are several materials."""
    rephrased: tuple[Mapping[int, float], ...] = ()
    """For each rephrasing of the question, how much it makes of its best rows."""

    @property
    def question(self) -> Question:
        return self.plan.question

    @property
    def scope(self) -> Scope:
        return self.plan.scope

    @property
    def uses_words(self) -> bool:
        return self.plan.mode != "semantic" or not self.meaning.searched

    @cached_property
    def rows(self) -> Rows:
        rows = [*self.meaning.nearest, *(row for best in self.rephrased for row in best)]
        if self.uses_words:
            rows += self.keywords.top(POOL).tolist()
            for scope in self.materials.scopes.values() if self.materials else ():
                rows += self.keywords.top(MATERIAL_POOL, scope.rows).tolist()
        for named in self.question.names if self.plan.mode == "hybrid" else ():
            whole = named is self.question.subject
            rows += (named.rows[:POOL] if whole else named.rows[named.roles <= SUBJECT][:NAME_POOL]).tolist()
        return np.array(list(dict.fromkeys(rows)), np.int64)

    @cached_property
    def promise(self) -> Floats:
        """A rough score of every row, to choose among the many memories of a hub."""
        promise = self.keywords.total / np.float32(self.keywords.attainable)
        promise[list(self.meaning.nearest)] += 1
        return promise


def candidates(plan: Plan, indexes: Indexes, watch: Stopwatch) -> Matches:
    """The model runs outside the GIL, so keywords and names are looked up while it embeds the query."""
    materials = materials_of(plan.scope)
    embedding = start_embedding(plan, indexes.vectors, DEEP if materials else POOL)
    keywords = watch.lap("keyword", keyword_matches(plan, indexes))
    plan.question.read()
    wants = watch.lap("names", plan.question.wants if materials else {})
    meaning = meaning_matches(plan, embedding, indexes.vectors)
    if meaning.incomplete and plan.mode == "hybrid":
        meaning = replace(meaning, guesses=np.minimum(keywords.total / np.float32(keywords.attainable), 1))
    if materials and indexes.vectors and meaning.vector is not None:
        nearest, rows = np.array(meaning.nearest, np.int64), list(meaning.nearest[: max(POOL, plan.limit)])
        for name, scope in materials.scopes.items():
            own = nearest[scope.allowed(nearest)][:MATERIAL_POOL].tolist()
            if len(own) < min(TOO_FEW, scope.size) and name in materials.likely(wants):
                with suppress(Unavailable):  # it has just answered for the whole scope, so the next search reports this
                    own = list(indexes.vectors.nearest(meaning.vector, scope, MATERIAL_POOL))
            rows += own
        meaning = replace(meaning, nearest=tuple(dict.fromkeys(rows)))
    return Matches(plan, indexes, Reader(indexes.database), keywords, watch.lap("vector", meaning), materials, wants)
