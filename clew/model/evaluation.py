"""Measuring recall on questions whose answers are known."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from clew.model import limits
from clew.model.base import Label, Namespace, Request, Response


class Question(Request):
    # Question files carry notes of their own, such as the expected answer.
    model_config = ConfigDict(extra="ignore")

    text: str = Field(min_length=1, max_length=limits.QUERY_CHARACTERS)
    gold: list[Label] = Field(min_length=1, max_length=limits.BATCH_ITEMS)
    """What should be found: refs, ids (8 characters or more) or documents' paths."""
    type: Label | None = None
    """Questions of one type are also scored as a group."""
    namespace: Namespace | None = None
    """Search here, in place of the namespaces of `search`."""


class Evaluate(Request):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"questions": [{"text": "who mails buyers?", "gold": ["m024"]}], "search": {"graph": True}}]
        }
    )

    questions: list[Question] = Field(min_length=1, max_length=limits.BATCH_ITEMS)
    k: list[Annotated[int, Field(ge=1, le=limits.RESULTS)]] = Field([1, 5, 10], min_length=1, max_length=10)
    """The depths to score. The greatest is the searches' limit."""
    search: dict[str, Any] = Field(default_factory=dict)
    """Any fields of a search but `query` and `limit`."""


class Asked(Response):
    text: str
    type: str | None = None
    ranks: dict[str, int | None]
    """Where each gold item first came, counted from 1; null if it was not among the results."""
    took_ms: float


class Score(Response):
    mean: float
    low: float
    high: float
    """`low` to `high` is the 95% confidence interval."""


class Scores(Response):
    questions: int
    recall: dict[int, Score]
    """By k: the share of a question's gold in the top k."""
    hit: dict[int, Score]
    """By k: the share of questions with any gold in the top k."""
    median_ms: float


class Evaluation(Response):
    overall: Scores
    by_type: dict[str, Scores]
    questions: list[Asked]
    notices: list[str] = Field(default_factory=list)
