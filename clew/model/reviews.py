"""Two memories about the same thing, and what someone decides about them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from clew.model.base import CommitHash, Label, Moment, Namespace, Page, Paged, Request, Response
from clew.model.drift import Why
from clew.model.exports import Id
from clew.model.memories import AsSeen, ById, Decided, Decision, Outrun, StoredMemory, Text, Verdict


class Review(Response):
    id: str
    """The two memories' ids, the earlier first, joined by a dash. Eight characters of each will do in a request."""
    earlier: StoredMemory
    later: StoredMemory
    updated_at: datetime | None = None
    """When either memory or the decision last changed."""
    verdict: Verdict | None = None
    """What Clew noticed. Null once the pair is decided."""
    reason: str | None = None
    recalled: int = 0
    """How often searches and hooks have lately returned the earlier memory."""
    decided: Decided | None = None
    model: str | None = None
    """How the language model got on with an undecided pair: `waiting`, `unsure`, `malformed`, or why it failed."""
    model_why: str | None = None
    """Why it was unsure."""
    notices: list[str] = Field(default_factory=list)


class Reviews(Page[Review]):
    outrun: list[Outrun] = Field(
        default_factory=list, description="Notes with `drift`; or, if decided, confirmed ones."
    )
    outrun_total: int = 0
    notices: list[str] = Field(default_factory=list)


class ReviewFilters(Request):
    namespaces: list[Namespace] | None = None
    """Default: the active namespace."""
    all_namespaces: bool = False
    projects: list[Label] | None = None


class ListReviews(ReviewFilters, Paged):
    decided: bool = False
    """List the decided pairs and the confirmed notes instead, the latest decision first."""
    cursor: Annotated[str, StringConstraints(pattern=r"^[0-9]{1,9}$")] | None = None
    """The `next` of the page before."""


class ReviewId(Request):
    id: Label


class Decide(ReviewId):
    decision: Decision
    why: Why | None = None
    if_updated_at: Moment | None = None
    """The pair's `updated_at` that you saw. If it has changed since, nothing is decided."""


class Undo(Request):
    if_decided_by: Label | None = None
    if_decided_at: Moment | None = None
    """With `if_decided_by`: the `at` and `by` of what you mean to take back. Any other decision stays."""


class UndoDecision(Undo, ReviewId):
    pass


class UndoConfirmation(Undo, ById):
    pass


class DecideAndList(ListReviews):
    id: Label | None = None
    decision: Literal["replace", "same", "both", "confirm", "archive", "undo"] | None = None
    why: Why | None = None
    text: Text | None = None
    """With a note's `id`, and in place of a decision: what it is to say now."""


class Confirm(AsSeen):
    why: Why | None = None
    if_drift: list[CommitHash] | None = None
    """The `commit` of each item of `drift` that you saw. If the note now shows any other, nothing is confirmed."""


class Supersede(Request):
    old: Label
    """The id or ref of the memory that is out of date."""
    new: Label
    """The id or ref of the memory that replaces it."""
    why: Why | None = None
    namespace: Namespace | None = None
    """Where a ref is looked up. Default: the active namespace."""


class AutoReview(ReviewFilters):
    limit: int | None = Field(None, ge=1)
    """Only so many, from the top of the queue. Default: all."""


class Queued(Response):
    reviews: list[str]
    """The ids of the pairs that the model will be asked about."""
    model: str


class DecisionLine(Request):
    """A decision in an export."""

    record: Literal["decision"]
    namespace: Namespace | None = None
    earlier: Id
    later: Id
    decision: Decision
    decided_by: Label
    why: Why | None = None
    decided_at: Moment
