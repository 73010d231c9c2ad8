"""A listing as the answer. It is exact, so no model is asked to restate it."""

from collections.abc import Iterator

from clew.model import sections
from clew.model.code import Listing
from clew.model.injection import flat
from clew.model.search import Answer, AnswerEvent, SearchResponse

SHOWN_ITEMS = 20


def listed_events(found: SearchResponse, listing: Listing) -> Iterator[AnswerEvent]:
    title, rows = sections.of_listing(listing.model_dump(mode="json"), SHOWN_ITEMS)
    lines = [f"- `{flat(first).replace('`', '')}` {flat(rest)}".rstrip() for first, rest in rows]
    text = "\n".join([flat(title), *[""] * bool(lines), *lines])
    answer = Answer(text=text, found=bool(listing.items), citations=[], by="extractive")
    yield AnswerEvent(event="results", response=found)
    yield AnswerEvent(event="delta", text=text)
    yield AnswerEvent(event="done", response=found.model_copy(update={"answer": answer}))
