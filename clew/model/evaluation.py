"""Measuring recall on questions whose answers are known."""

import re
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from clew.model import limits
from clew.model.base import Label, Namespace, Request, Response

_LABEL = re.compile(r"""(?:quote|commit)["']:""")


class PassageLabel(Request):
    """Where an answer is written: a `quote` in a `file`, or a `commit`."""

    file: Label | None = None
    """A document's path, or the end of it."""
    quote: str | None = Field(None, max_length=limits.QUERY_CHARACTERS)
    """Words of the chunk that holds the answer. Case, spaces and punctuation are ignored."""
    commit: str | None = Field(None, pattern=r"^[0-9a-fA-F]{7,64}$")
    """A synced commit's hash, or its first 7 characters or more."""

    @model_validator(mode="after")
    def _check_one_place(self) -> Self:
        quoted = self.quote is not None and any(character.isalnum() for character in self.quote)
        if not (self.file is None and self.quote is None if self.commit else self.file and quoted):
            raise ValueError("give a `file` and a `quote` of some words in it, or a `commit`")
        return self


class NeededPassage(PassageLabel):
    model_config = ConfigDict(serialize_by_alias=True)

    alternatives: list[PassageLabel] = Field(default_factory=list, alias="or", max_length=100)
    """Other places that say the same. Finding any one of them counts."""


class Question(Request):
    # Question files carry notes of their own, such as the expected answer.
    model_config = ConfigDict(extra="ignore")

    text: str = Field(min_length=1, max_length=limits.QUERY_CHARACTERS)
    gold: list[Label] = Field(default_factory=list, max_length=limits.BATCH_ITEMS)
    """What should be found: refs, ids (8 characters or more) or documents' paths."""
    passages: list[NeededPassage] | None = Field(None, max_length=limits.BATCH_ITEMS)
    """The passages that should be found. An empty list, with no `gold`, marks a question that has no answer."""
    type: Label | None = None
    """Questions of one type are also scored as a group."""
    namespace: Namespace | None = None
    """Search here, in place of the namespaces of `search`."""

    @model_validator(mode="before")
    @classmethod
    def _without_notes(cls, fields: Any) -> Any:
        """Beside `gold`, a `passages` that holds no labels is one of the file's own notes."""
        if isinstance(fields, dict) and fields.get("gold") and not _LABEL.search(str(fields.get("passages"))):
            return fields | {"passages": None}
        return fields

    @model_validator(mode="after")
    def _check_labelled(self) -> Self:
        if not self.gold and self.passages is None:
            raise ValueError("give `gold` or `passages`: what the question should find")
        return self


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
    """Where each gold item or passage first came, counted from 1; null if it was not among the results."""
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
