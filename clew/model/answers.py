"""The events of a streamed answer."""

from typing import Literal

from clew.model.base import Response
from clew.model.search import SearchResponse


class AnswerEvent(Response):
    """A stream is one `results`, any number of `delta`, and one `done`."""

    event: Literal["results", "delta", "done"]
    text: str | None = None
    """On `delta`: the next piece of the answer, its citations already checked."""
    response: SearchResponse | None = None
    """On `results`: what was found. On `done`: the same, with the answer and every notice.

    The answer on `done` is the one to keep. It differs from the joined pieces only if the model failed
    after it had begun, and then a notice says so.
    """
