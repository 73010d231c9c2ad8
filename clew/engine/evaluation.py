"""The operation that measures recall, by asking known questions through the ordinary search."""

from pydantic import ValidationError

from clew.engine.registry import operation
from clew.engine.retrieve import NOTHING_GOOD
from clew.engine.search import search
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.base import refusal
from clew.model.errors import InvalidInput
from clew.model.evaluation import Asked, Evaluate, Evaluation, Question
from clew.model.search import SearchRequest
from clew.retrieval.metrics import rank_of, scores


@operation("eval", "read")
def evaluate(workspace: Workspace, caller: Caller, request: Evaluate) -> Evaluation:
    """Ask questions whose answers are known, and report recall and hit rate."""
    if request.search.keys() & {"query", "limit"}:
        raise InvalidInput("search: leave out `query` and `limit`; they come from `questions` and `k`.")
    asked: list[Asked] = []
    notices: dict[str, None] = {}
    for question in request.questions:
        response = search(workspace, caller, _search_for(question, request))
        ranks = {gold: rank_of(gold, response.results) for gold in question.gold}
        asked.append(Asked(text=question.text, type=question.type, ranks=ranks, took_ms=response.took_ms))
        notices |= dict.fromkeys(notice for notice in response.notices if notice != NOTHING_GOOD)
    if not any(rank for question in asked for rank in question.ranks.values()):
        notices["No gold was found at all. Check that it names refs, ids or paths in the searched namespace."] = None
    types = sorted({question.type for question in asked if question.type})
    return Evaluation(
        overall=scores(asked, request.k),
        by_type={name: scores([each for each in asked if each.type == name], request.k) for name in types},
        questions=asked,
        notices=list(notices)[:10],
    )


def _search_for(question: Question, request: Evaluate) -> SearchRequest:
    own = {"namespaces": [question.namespace], "all_namespaces": False} if question.namespace else {}
    fields = {"synthesize": False, **request.search, **own, "query": question.text, "limit": max(request.k)}
    try:
        return SearchRequest.model_validate(fields)
    except ValidationError as error:
        raise refusal(error.errors()) from None
