"""The cross-encoder's second opinion on the leading candidates."""

import re
from dataclasses import replace

import numpy as np

from clew.index.catalog import Rows
from clew.model.errors import Unavailable
from clew.retrieval.candidates import Matches
from clew.retrieval.edges import beside
from clew.retrieval.ranking import Ranking
from clew.retrieval.snippets import Snipper
from clew.store.derived import passages
from clew.store.record.memories import MemoryRecord
from clew.text.sentences import AFTER_STOP

LEAST_READ, MOST_READ = 5, 20
MARGIN, REACH = 1.4, 5.0
"""Beyond the least, a hit is read if it scores within the margin of the last of those, and within reach of the best."""
ALL_CHARACTERS = 14_000
PASSAGE_CHARACTERS = 1300
QUERY_CHARACTERS = 400
LEAD_CHARACTERS = 120
NOISE_LOGIT = -8
"""Below this the model finds nothing in a text, and the order that it gives means nothing."""
_MARKUP = re.compile(r"\]\([^()\s]*\)|(?:\| *:?-{2,}:? *)+\|?|[-=_]{4,}|[\[*`]")
"""Links' addresses, tables' rules and emphasis, which would use up the model's tokens."""


def rerank(ranking: Ranking, matches: Matches) -> Ranking:
    """Reads the best hits, and those that could pass one of them. What it reads stays ahead of what it does not."""
    indexes, texts = matches.indexes, _within_budget(ranking, matches)
    if not texts:
        return ranking
    try:
        if indexes.reranker is None:
            raise Unavailable("`rerank.model` is none. Name a cross-encoder there.")
        model = indexes.reranker.get()
        if not model.literacy.understands(matches.question.text):
            raise Unavailable("The cross-encoder cannot read this query. Set `rerank.model` to a multilingual one.")
    except Unavailable as error:
        return ranking.noting(f"Results were not reranked. {error}")
    legible = {row: kept for row, text in texts.items() if (kept := model.literacy.legible(text))}
    if not legible:
        return ranking
    query = _shortened(model.literacy.legible(matches.question.text))
    logits = dict(zip(legible, model.logits(query, list(legible.values()), skim=True).tolist(), strict=True))
    # A text that the model cannot read neither gains nor loses against the others.
    usual = float(np.mean(list(logits.values())))
    opinions = [logits.get(row, usual if row in texts else NOISE_LOGIT) for row in ranking.rows.tolist()]
    lift = np.maximum(np.array(opinions, np.float32) - NOISE_LOGIT, 0)
    return replace(ranking.adjusted("rerank", {"reranker": lift}), logits=logits)


def _within_budget(ranking: Ranking, matches: Matches) -> dict[int, str]:
    """With the graph, a turn is read after what it answers."""
    plan, reader = matches.plan, matches.reader
    rows = _contenders(ranking)
    turns = rows[~plan.scope.columns["chunk"][rows]] if plan.graph else rows[:0]
    before = dict(zip(turns.tolist(), beside(turns, matches)[0].tolist(), strict=True)) if len(turns) else {}
    earlier = reader.texts([row for row in before.values() if row])
    texts, room = {}, ALL_CHARACTERS
    for row, memory in reader.memories(rows.tolist()).items():
        text = _passage(memory, matches)
        if previous := earlier.get(before.get(row, 0)):
            text = f"{_lead(previous, memory.text)} {text}".lstrip()
        if (room := room - len(text)) < 0:
            break
        texts[row] = text
    return texts


def _contenders(ranking: Ranking) -> Rows:
    """A hit that is far behind the last of the best few hardly ever gains enough to join them."""
    last = ranking.scores[:LEAST_READ].min(initial=0)
    close = np.count_nonzero(ranking.scores >= max(last - MARGIN, -REACH))
    return ranking.rows[: min(max(close, LEAST_READ), MOST_READ)]


def _lead(previous: str, turn: str) -> str:
    """The questions that the previous turn ends on; or its last words, if this one is too short to stand alone."""
    end = previous if len(previous) <= LEAD_CHARACTERS else previous[-LEAD_CHARACTERS:].partition(" ")[2]
    asked = [sentence for sentence in AFTER_STOP.split(end) if "?" in sentence]
    return " ".join(asked) or (end if len(turn) < LEAD_CHARACTERS else "")


def _passage(memory: MemoryRecord, matches: Matches) -> str:
    """What the model reads of a memory: all of a short one, and the best-matching stretch of a long one."""
    text = passages.body(memory)
    if memory.type == "chunk":
        text = " ".join(_MARKUP.sub("", text).split())
    if len(text) > 2 * PASSAGE_CHARACTERS:
        late = matches.meaning.late_passage(memory) or ""
        text = f"{late} {Snipper(matches.question.terms, (PASSAGE_CHARACTERS - len(late)) // 7).snip(text)}".strip()
    if memory.author:
        text = f"{memory.author}: {text}"
    heading = passages.heading(memory)
    return (f"{heading}. {text}" if heading else text)[:PASSAGE_CHARACTERS]


def _shortened(query: str) -> str:
    half = QUERY_CHARACTERS // 2
    return query if len(query) <= QUERY_CHARACTERS else f"{query[:half]} {query[-half:]}"
