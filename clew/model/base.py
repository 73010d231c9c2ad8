"""What all requests and responses share."""

from datetime import date, datetime
from typing import Annotated, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from clew.model import limits
from clew.model.errors import ClewError, InvalidInput, LimitExceeded
from clew.model.moments import parse_moment, zone
from clew.model.tags import HASH, is_tag

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)
LIMIT_ERRORS = {"string_too_long", "too_long", "limit_exceeded"}
# Listing a problem takes far more memory than the bytes that caused it.
MOST_PROBLEMS = 10_000
NAMESPACE_PATTERN = r"^\w[\w.:@/+-]*$"
PLAINLY = {
    "extra_forbidden": "there is no such field; check its spelling",
    "missing": "it is required",
    "string_too_long": "it may have at most {max_length} characters; shorten it",
    "string_too_short": "it is empty or too short; give {min_length} or more characters",
    "too_long": "it may have at most {max_length} items; give fewer",
    "too_short": "it has too few items; give {min_length} or more",
    "less_than_equal": "it may be at most {le}",
    "less_than": "it must be less than {lt}",
    "greater_than_equal": "it must be at least {ge}",
    "greater_than": "it must be more than {gt}",
    "int_parsing": "it must be a whole number",
    "string_pattern_mismatch": "it must have the form {pattern}",
}
"""For pydantic's types of error. Its own words, of strings and inputs, mean little in a form or a command."""


class Request(BaseModel):
    """Unknown fields are refused, so that a misspelt filter is never ignored."""

    # A maximum length also makes pydantic refuse lone surrogates, which SQLite cannot store.
    model_config = ConfigDict(extra="forbid", str_max_length=limits.BODY_BYTES, use_attribute_docstrings=True)


class Response(BaseModel):
    """Unknown fields are dropped, so that a client keeps working against a newer server."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Empty(Request):
    """The request of an operation that takes no arguments."""


class Paged(Request):
    limit: int = Field(50, ge=1, le=limits.PAGE_ITEMS)
    cursor: Annotated[str, StringConstraints(pattern=r"^[0-9]{1,15}$")] | None = None
    """The `next` of the page before."""

    @property
    def places(self) -> slice:
        """Where this page lies among all the items."""
        start = int(self.cursor or 0)
        return slice(start, start + self.limit)

    def next_cursor(self, total: int) -> str | None:
        return str(self.places.stop) if self.places.stop < total else None


class Page(Response, Generic[T]):
    # To find the docstrings of each Page[X], pydantic would search every loaded module, which slows a start.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    next: str | None = Field(None, description="The cursor of the next page; null on the last.")
    total: int | None = None


def _to_moment(value: object) -> object:
    if isinstance(value, str | date):
        return parse_moment(str(value))
    raise ValueError("write a time in ISO 8601, such as 2026-03-14T09:30:00Z")


def _to_bound(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else value


def _check_bound(text: str) -> str:
    if not 1 < parse_moment(text).year < 9999:
        raise ValueError("use a year from 2 to 9998")
    return text


def _check_bound_or_tag(text: str) -> str:
    return text if is_tag(text) else _check_bound(text)


def _check_zone(name: str) -> str:
    zone(name)
    return name


Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.LABEL_CHARACTERS)]
Namespace = Annotated[str, StringConstraints(pattern=NAMESPACE_PATTERN, max_length=128)]
FilePath = Annotated[str, StringConstraints(pattern=r"\S", max_length=limits.LABEL_CHARACTERS)]
"""A space at either end is part of a file's name."""
CommitHash = Annotated[str, StringConstraints(pattern=f"^{HASH.pattern}$")]
Seconds = Annotated[int, Field(ge=0, le=limits.LAST_SECOND)]
Moment = Annotated[datetime, BeforeValidator(_to_moment)]
Bound = Annotated[str, BeforeValidator(_to_bound), AfterValidator(_check_bound)]
"""An ISO 8601 date or time. It stays text until the request's time zone is known."""
BoundOrTag = Annotated[str, BeforeValidator(_to_bound), AfterValidator(_check_bound_or_tag)]
Zone = Annotated[str, StringConstraints(max_length=64), AfterValidator(_check_zone)]


def validated(model: type[Model], fields: object) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise refusal(error) from None


def refusal(error: ValidationError) -> ClewError:
    """One readable error for pydantic's list of them. It never repeats the input, which may hold a secret."""
    if error.error_count() > MOST_PROBLEMS:
        return InvalidInput(f"{error.error_count():,} values are wrong. Send a smaller part to see which.")
    found = error.errors(include_url=False, include_input=False)
    lines = []
    for problem in found[:5]:
        place = ".".join(str(part) for part in problem["loc"])
        context = problem.get("ctx", {})
        if context.get("pattern") == NAMESPACE_PATTERN:
            message = "a namespace's name has letters, digits and _, then also . : @ / + -, and no spaces"
        elif problem["type"] in PLAINLY:
            message = PLAINLY[problem["type"]].format_map(context)
        else:
            message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        lines.append(f"{place}: {message}" if place else message)
    kind = LimitExceeded if any(problem["type"] in LIMIT_ERRORS for problem in found) else InvalidInput
    return kind("; ".join(lines).encode(errors="replace").decode())
