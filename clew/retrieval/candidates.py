"""What a search considers: the best of each leg (keywords, names and meaning), and of each material.

In a synced repository a subject has one page of documentation and one function, but dozens of commits, all of them
short and in the question's own words. So each material that a question asks for gets candidates of its own.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from clew.encoders.transformer import Floats
from clew.index.catalog import Mask, Rows, Scope
from clew.model.errors import Unavailable
from clew.retrieval.keyword import KeywordScores, keyword_matches
from clew.retrieval.meaning import Meaning, meaning_matches, start_embedding
from clew.retrieval.plan import POOL, Indexes, Plan, Reader
from clew.retrieval.ranking import Stopwatch
from clew.router.forms import Material
from clew.router.question import Question
from clew.store.derived.links import SUBJECT

MATERIAL_POOL, NAME_POOL = 25, 10
_scopes: WeakKeyDictionary[Scope, dict[Material, Scope]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Matches:
    """What each leg found for a plan. Every later stage scores rows from this."""

    plan: Plan
    indexes: Indexes
    reader: Reader
    keywords: KeywordScores
    meaning: Meaning
    materials: dict[Material, Scope] = field(default_factory=dict)
    """Empty unless the search sees more than one of writing, code and commits."""
    of_materials: tuple[int, ...] = ()
    nearest_code: int | None = None
    """The row of code that is nearest in meaning. Code is further from any question than prose is."""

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
        rows = [*self.meaning.nearest, *self.of_materials]
        if self.uses_words:
            rows += self.keywords.top(POOL).tolist()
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

    def asks_for(self, material: Material) -> bool:
        return bool(self.materials) and material in self.question.materials

    def among(self, material: Material, rows: Rows) -> Rows:
        return rows[self.materials[material].allowed(rows)]


def candidates(plan: Plan, indexes: Indexes, watch: Stopwatch) -> Matches:
    """The model runs outside the GIL, so keywords and names are looked up while it embeds the query."""
    embedding = start_embedding(plan, indexes.vectors)
    keywords = watch.lap("keyword", keyword_matches(plan, indexes))
    plan.question.read()
    watch.lap("names", None)
    meaning = watch.lap("vector", meaning_matches(plan, embedding, indexes.vectors))
    if meaning.incomplete and plan.mode == "hybrid":
        meaning = replace(meaning, guesses=np.minimum(keywords.total / np.float32(keywords.attainable), 1))
    matches = Matches(plan, indexes, Reader(indexes.database), keywords, meaning)
    materials = _materials(plan.scope) if plan.mode == "hybrid" else {}
    return _with_materials(matches, materials) if materials else matches


def _with_materials(matches: Matches, materials: dict[Material, Scope]) -> Matches:
    total, vectors, vector = matches.keywords.total, matches.indexes.vectors, matches.meaning.vector
    found, nearest_code = list[int](), None
    wanted: tuple[Material, ...] = ("writing", *matches.question.materials)
    for name in dict.fromkeys(wanted):
        rows = materials[name].rows
        rows = rows[total[rows] > 0]
        found += rows[np.argsort(-total[rows], kind="stable")[:MATERIAL_POOL]].tolist()
        if vectors and vector is not None:
            try:
                nearest = list(vectors.nearest(vector, materials[name], MATERIAL_POOL))
            except Unavailable:  # it has just answered for the whole scope, so the next search reports this
                continue
            found += nearest
            nearest_code = nearest[0] if nearest and name == "code" else nearest_code
    return replace(matches, materials=materials, of_materials=tuple(found), nearest_code=nearest_code)


def _materials(scope: Scope) -> dict[Material, Scope]:
    if scope not in _scopes:
        columns = scope.columns
        code, commits = scope.mask & columns["code"], scope.mask & columns["commit"]
        writing = scope.mask & ~code & ~commits
        masks: dict[Material, Mask] = {"writing": writing, "code": code, "commits": commits}
        mixed = sum(mask.any() for mask in masks.values()) > 1
        masks |= {"releases": scope.mask & columns["release"], "notes": writing & ~columns["chunk"]}
        _scopes[scope] = {name: replace(scope, mask=mask) for name, mask in masks.items()} if mixed else {}
    return _scopes[scope]
