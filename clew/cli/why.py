"""Printing the evidence behind a search. Nothing is computed here."""

from collections.abc import Iterator
from typing import Any

import click

from clew.cli import options
from clew.cli.search import advise_if_empty, numbers, path, response, search_options, search_request
from clew.cli.terminal import line, paint, short, show, table
from clew.client.transport import Json

BEST_SHOWN = 5


@click.command()
@search_options
def why(output: str, **values: Any) -> None:
    """Search, and show the scores, the links and what was dropped.

    \b
      clew why "who mails buyers?" --graph
    """
    client = options.store()
    body = client.call("search", search_request(client, values) | {"explain": True})
    show(output, body, _evidence)
    if output == "text":
        advise_if_empty(body)


def _evidence(body: Json) -> Iterator[str]:
    explain, labels = body["explain"], numbers(body)

    def label(identifier: str) -> str:
        return labels.get(identifier) or short(identifier)

    def best(stage: Json) -> str:
        return ", ".join(f"{label(identifier)} {score:.3g}" for identifier, score in stage["top"][:BEST_SHOWN])

    yield from response(body)
    if not explain:
        return
    yield _title("Query")
    yield f"terms: {line(', '.join(explain['terms'])) or 'none'}"
    yield f"entities: {line(', '.join(explain['entities'])) or 'none'}"
    yield _title(f"Stages ({body['took_ms']:.1f} ms in all)")
    yield from table(
        ("STAGE", "MS", "BEST"), ((it["name"], f"{it['took_ms']:.1f}", best(it)) for it in explain["stages"])
    )
    if explain["seeds"]:
        yield _title("Graph")
        yield f"seeds: {', '.join(map(label, explain['seeds']))}"
        links = (
            (label(link["id"]), f"{link['strength']:.2f}", f"{link['score']:.3f}", path(link, labels))
            for link in explain["links"]
        )
        yield from table(("REACHED", "LINK", "SCORE", "PATH"), links)
    if explain["dropped"]:
        yield _title("Dropped")
        dropped = (
            (short(it["id"]), f"{it['score']:.3f}", it["reason"], line(it["text"], 60)) for it in explain["dropped"]
        )
        yield from table(("ID", "SCORE", "REASON", "TEXT"), dropped)


def _title(text: str) -> str:
    return "\n" + paint(text, bold=True)
