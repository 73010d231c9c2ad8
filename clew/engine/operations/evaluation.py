"""Measuring recall, by asking labelled questions through the ordinary search."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from statistics import median

import numpy as np

from clew.engine.operations.search import search
from clew.engine.registry import operation
from clew.engine.retrieve import NOTHING_GOOD
from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.model import limits
from clew.model.access import Caller
from clew.model.base import validated
from clew.model.errors import InvalidInput
from clew.model.evaluation import Asked, Evaluate, Evaluation, NeededPassage, PassageLabel, Question, Score, Scores
from clew.model.limits import ID_PREFIX
from clew.model.memories import StoredMemory
from clew.model.search import SearchRequest
from clew.model.sections import some

RESAMPLES = 2000
READ_CHARACTERS = 2500
"""A quote further into a result does not count, or the longest chunks would score best."""
QUOTE_SHOWN = 60
_NO_WORD = re.compile(r"[\W_]+")
Finder = Callable[[StoredMemory], bool]
LISTED = 10


def finders(question: Question) -> dict[str, Finder]:
    """For each thing that a question needs, its name in a report and a test of whether a memory is it."""
    found: dict[str, Finder] = {gold: partial(_is_gold, gold) for gold in question.gold}
    for passage in question.passages or ():
        name = name_of(passage)
        found[f"{name} ({len(found) + 1})" if name in found else name] = partial(_is_passage, passage)
    return found


def rank_of(finder: Finder, hits: Sequence[StoredMemory]) -> int | None:
    return next((rank for rank, hit in enumerate(hits, 1) if finder(hit)), None)


def name_of(place: PassageLabel) -> str:
    return f"commit {place.commit}" if place.commit else f'{place.file} "{(place.quote or "")[:QUOTE_SHOWN]}"'


def is_file(path: str | None, ending: str) -> bool:
    return path is not None and f"/{path}".endswith(f"/{ending.lstrip('/')}")


def holds(quote: str, title: str | None, text: str) -> bool:
    return _letters(quote) in _letters(f"{title or ''} {text[:READ_CHARACTERS]}")


def _is_gold(gold: str, memory: StoredMemory) -> bool:
    by_id = len(gold) >= ID_PREFIX and memory.id.startswith(gold)
    return by_id or memory.ref == gold or is_file(memory.document, gold)


def _is_passage(passage: NeededPassage, memory: StoredMemory) -> bool:
    return any(_is_place(place, memory) for place in (passage, *passage.alternatives))


def _is_place(place: PassageLabel, memory: StoredMemory) -> bool:
    if place.commit:
        return str(getattr(memory, "metadata", {}).get("commit")).startswith(place.commit.lower())
    return is_file(memory.document, place.file or "") and holds(place.quote or "", memory.title, memory.text)


def _letters(text: str) -> str:
    return _NO_WORD.sub("", text.casefold())


def scores(questions: Sequence[Asked], depths: Sequence[int]) -> Scores:
    shares = {k: [_share(question, k) for question in questions] for k in sorted(depths)}
    return Scores(
        questions=len(questions),
        recall={k: _estimate(values) for k, values in shares.items()},
        hit={k: _estimate([float(value > 0) for value in values]) for k, values in shares.items()},
        median_ms=round(median(question.took_ms for question in questions), 2),
    )


def _share(question: Asked, k: int) -> float:
    return sum(rank is not None and rank <= k for rank in question.ranks.values()) / len(question.ranks)


def _estimate(values: list[float]) -> Score:
    """A percentile bootstrap over the questions, seeded so that it repeats."""
    means = np.random.default_rng(0).choice(values, (RESAMPLES, len(values))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5]).round(4).tolist()
    return Score(mean=round(sum(values) / len(values), 4), low=low, high=high)


@operation("eval")
def evaluate(workspace: Workspace, caller: Caller, request: Evaluate) -> Evaluation:
    if request.search.keys() & {"query", "limit"}:
        raise InvalidInput("search: leave out `query` and `limit`; they come from `questions` and `k`.")
    asked: list[Asked] = []
    notices: dict[str, None] = {}
    missed: dict[tuple[str, tuple[str, ...]], None] = {}
    passages: list[tuple[NeededPassage, tuple[str, ...]]] = []
    answerable = [question for question in request.questions if question.gold or question.passages]
    if not answerable:
        raise InvalidInput("questions: none has `gold` or `passages`, so there is nothing to score.")
    if unanswerable := len(request.questions) - len(answerable):
        notices[f"{unanswerable} of the questions have no passages to find, and were not scored."] = None
    for question in answerable:
        asking = _search_for(question, request)
        response = search(workspace, caller, asking)
        ranks = {name: rank_of(finder, response.results) for name, finder in finders(question).items()}
        asked.append(Asked(text=question.text, type=question.type, ranks=ranks, took_ms=response.took_ms))
        notices |= dict.fromkeys(notice for notice in response.notices if notice != NOTHING_GOOD)
        searched = visible(workspace, caller, asking, asking.boost_namespace).criteria.namespaces
        missed |= {(gold, searched): None for gold in question.gold if ranks[gold] is None}
        passages += [(it, searched) for it in question.passages or () if ranks[name_of(it)] is None]
    types = sorted({question.type for question in asked if question.type})
    return Evaluation(
        overall=scores(asked, request.k),
        by_type={name: scores([each for each in asked if each.type == name], request.k) for name in types},
        questions=asked,
        notices=_unknown_gold(workspace, missed) + _unknown_passages(workspace, passages) + list(notices)[:LISTED],
    )


def _unknown_gold(workspace: Workspace, missed: Collection[tuple[str, tuple[str, ...]]]) -> list[str]:
    """A mistyped label would otherwise pass for a failure of the search."""
    with workspace.database.reading() as db:
        paths: dict[str, set[str]] = {}
        for document in db.documents.of_namespaces({name for _, searched in missed for name in searched}):
            parts = document.path.split("/")
            paths.setdefault(document.namespace, set()).update("/".join(parts[start:]) for start in range(len(parts)))

        def is_stored(gold: str, namespace: str) -> bool:
            if gold.lstrip("/") in paths.get(namespace, ()) or db.memories.by_ref(namespace, gold):
                return True
            by_id = db.memories.by_prefix(gold) if len(gold) >= limits.ID_PREFIX else []
            return any(memory.namespace == namespace for memory in by_id)

        unknown = [gold for gold, searched in missed if not any(is_stored(gold, name) for name in searched)]
    if not (unknown := list(dict.fromkeys(unknown))):
        return []
    return [
        f"Some gold is no ref, id or path in the searched namespaces, and counts as missed: "
        f"{some(unknown, LISTED)}. Check its spelling and the namespace."
    ]


def _unknown_passages(workspace: Workspace, missed: list[tuple[NeededPassage, tuple[str, ...]]]) -> list[str]:
    """A commit is taken on trust."""
    with workspace.database.reading() as db:
        documents = {searched: db.documents.of_namespaces(searched) for searched in {it for _, it in missed}}

        def is_stored(place: PassageLabel, searched: tuple[str, ...]) -> bool:
            files = [document for document in documents[searched] if is_file(document.path, place.file or "")]
            chunks = (chunk for document in files for chunk in db.memories.chunks_of(document.number))
            return bool(place.commit) or any(holds(place.quote or "", chunk.title, chunk.text) for chunk in chunks)

        unknown = [
            name_of(passage)
            for passage, searched in missed
            if not any(is_stored(place, searched) for place in (passage, *passage.alternatives))
        ]
    if not unknown:
        return []
    return [
        f"Some quotes are in no chunk of their file, and count as missed: {some([*dict.fromkeys(unknown)], LISTED)}. "
        "Check the path, and shorten a quote that runs over two chunks."
    ]


def _search_for(question: Question, request: Evaluate) -> SearchRequest:
    own = {"namespaces": [question.namespace], "also_read": [], "all_namespaces": False} if question.namespace else {}
    fields = {"synthesize": False, **request.search, **own, "query": question.text, "limit": max(request.k)}
    return validated(SearchRequest, fields)
