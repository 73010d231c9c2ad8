"""Measuring recall on questions whose answers are known."""

from collections.abc import Iterator
from typing import Any

import click

from clew.cli import options
from clew.cli.search import ranking_options, search_fields
from clew.cli.terminal import counted, line, paint, show, table
from clew.client.transport import Json
from clew.model import limits

TEXT_WIDTH = 100


def _depths(context: click.Context, parameter: click.Parameter, value: str) -> list[int]:
    depth = click.IntRange(1, limits.RESULTS)
    return sorted({depth(part.strip(), parameter, context) for part in value.split(",")})


@click.command("eval")
@click.argument("questions")
@click.option("-k", default="1,5,10", show_default=True, callback=_depths, metavar="A,B", help="The depths to score.")
@ranking_options
@click.option("--now", metavar="DATE", help="With --route, read words such as `last week` from this time.")
@click.option("--misses", type=click.IntRange(min=0), default=10, show_default=True, help="How many misses to list.")
@click.option("--encoding", metavar="NAME", help="The file's encoding, if it is not detected.")
@options.output
def eval_(questions: str, k: list[int], misses: int, encoding: str | None, output: str, **values: Any) -> None:
    """Measure recall on questions whose answers you know.

    QUESTIONS is JSON Lines, JSON or CSV, or - for standard input. Each question has `text` and `gold`: the refs,
    ids or document paths that it should find. In place of `gold` it may have `passages`, each a `file` with a
    `quote`, or a `commit`.

    \b
      clew eval questions.jsonl --graph -k 1,5
    """
    from clew.client.evaluating import evaluate

    client = options.store()
    body = evaluate(client, questions, k, search_fields(client, values), encoding)
    show(output, body, lambda body: [*_scores(body, k), *_misses(body["questions"], k[-1], misses)])


def _scores(body: Json, depths: list[int]) -> Iterator[str]:
    groups = [("all", body["overall"]), *body["by_type"].items()]
    for measure in ("recall", "hit"):
        header = ["TYPE", "QUESTIONS", *(f"{measure.upper()}@{k}" for k in depths)]
        rows = ([name, it["questions"], *(_percent(it[measure][str(k)]) for k in depths)] for name, it in groups)
        yield from table(header, rows)
        yield ""
    legend = (
        "Recall is the share of a question's gold in the top k; hit, the share of questions with any there.",
        f"In percent, with 95% confidence intervals. The median search took {body['overall']['median_ms']:.1f} ms.",
    )
    yield from (paint(text, dim=True) for text in legend)


def _percent(score: Json) -> str:
    return f"{score['mean'] * 100:.1f} ({score['low'] * 100:.0f}-{score['high'] * 100:.0f})"


def _misses(questions: list[Json], depth: int, most: int) -> Iterator[str]:
    """Those that missed the greatest share come first."""
    missed = [question for question in questions if None in question["ranks"].values()]
    missed.sort(key=lambda question: -list(question["ranks"].values()).count(None) / len(question["ranks"]))
    yield ""
    if not missed:
        yield f"Every question found all its gold in the top {depth}."
        return
    shown = missed[:most]
    yield f"{counted(len(missed), 'question')} missed gold in the top {depth}{':' if shown else '.'}"
    for question in shown:
        ranks = question["ranks"].items()
        absent = line(", ".join(gold for gold, rank in ranks if rank is None), TEXT_WIDTH)
        found = line(", ".join(f"{gold} at {rank}" for gold, rank in ranks if rank), TEXT_WIDTH)
        yield f"  {line(question['text'], TEXT_WIDTH)}"
        yield f"    {paint(f'missed {absent}', 'red')}" + (f"; found {found}" if found else "")
    if shown and len(missed) > most:
        yield paint(f"Add --misses {len(missed)} to list them all.", dim=True)
