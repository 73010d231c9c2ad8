"""Searching: the results, the evidence behind them, and recall on questions whose answers are known."""

from collections.abc import Iterator
from typing import Any

import click

from clew.cli import cards, code, options
from clew.cli.cards import AnswerFlow, rendered
from clew.cli.options import Query
from clew.cli.terminal import WIDEST, columns, counted, line, notice, paint, short, show, table, when, wrapped
from clew.client.client import Client
from clew.client.transport import Json
from clew.model import limits, sections

STRENGTH_COLOURS = {"strong": "green", "medium": "yellow", "weak": "red"}
WHOLE_CHARACTERS = 400
"""A fact this short is shown whole: its snippet would save little and could cut off a `not`."""

ranking_options = options.stacked(
    options.switch("graph", help="Follow shared entities to facts that the words alone miss."),
    click.option(
        "--hops",
        type=click.IntRange(1, limits.TRAVERSAL_DEPTH),
        help="Links to follow in a row. Default: 1; more implies --graph.",
    ),
    options.switch("route", help="Work out the intent and any time in the query, and search to suit."),
    options.switch("rerank", help="Reorder the best results with a cross-encoder."),
    options.flag("--fts-only", help="Match by keywords alone."),
    options.flag("--semantic", help="Match by meaning alone."),
    click.option(
        "--min-relevance",
        type=click.FloatRange(0, 1),
        help=f"Leave out weaker results. From 0 to 1; medium starts at {limits.MEDIUM} and strong at {limits.STRONG}.",
    ),
    click.option("--hub", "boost_namespace", metavar="NS", help="Also search this namespace, and rank it higher."),
    options.filters,
)
search_options = options.stacked(
    click.argument("query", nargs=-1),
    click.option(
        "--also",
        "queries",
        multiple=True,
        metavar="TEXT",
        help=f"Another wording to search too. Up to {limits.REPHRASINGS}.",
    ),
    click.option("-l", "--limit", type=click.IntRange(1, limits.RESULTS), help="How many results. Default: 10."),
    options.switch("synthesize", help="Also write a short answer with citations."),
    ranking_options,
    click.option("--max-tokens", type=click.IntRange(min=1), help="A budget for the results' text."),
    options.output,
)
BEST_SHOWN = 5
SCORE_WIDTH = 10
TEXT_WIDTH = 100


@click.command(cls=Query)
@search_options
@click.option("--hook", is_flag=True, help="Print a block to put into an agent's prompt, within --max-tokens.")
def search(output: str, hook: bool, **values: Any) -> None:
    """Find memories and document chunks (also: recall).

    QUERY may come from standard input. It may hold "a phrase", prefix*, AND and OR; put -- before a
    query that looks like an option.

    \b
      clew search "who mails buyers?" --graph
      clew search "what did we decide last week" --route --synthesize
      clew search receipts --kind decision --project --format json
    """
    client = options.store()
    request = search_request(client, values)
    if hook:
        _print_for_a_prompt(client, request, output)
        return
    answering = request.get("synthesize", str(client.profile.search.get("synthesize")).lower() in ("true", "1"))
    if answering and output == "text":
        body = _stream_answer(client, request)
    else:
        body = client.call("search", request)
        show(output, body, response)
    if output == "text":
        advise_if_empty(body)


def search_request(client: Client, values: Json) -> Json:
    fields = search_fields(client, values)
    if len(fields.get("queries", ())) > limits.REPHRASINGS:
        raise click.UsageError(f"Give --also at most {limits.REPHRASINGS} times.")
    return fields | {"query": options.text_or_stdin(" ".join(fields["query"]) if fields["query"] else None, "a query")}


def search_fields(client: Client, values: Json) -> Json:
    fields = options.filter_fields(client, values)
    modes = [mode for name, mode in (("fts_only", "keyword"), ("semantic", "semantic")) if fields.pop(name, False)]
    if len(modes) > 1:
        raise click.UsageError("Give --fts-only or --semantic, not both. The default uses both.")
    return fields | {"mode": modes[0]} if modes else fields


def advise_if_empty(body: Json) -> None:
    if not (body["results"] or body["relations"] or body.get("listing")):
        notice("Nothing found. Try other words, fewer filters or --all-namespaces; `clew status` shows what is stored.")


def response(body: Json) -> Iterator[str]:
    yield from preamble(body)
    if body["answer"]:
        yield rendered(body["answer"]["text"])
        yield _byline(body["answer"])
    elif listing := body.get("listing"):
        yield from [*code.listed([sections.of_listing(listing, code.SHOWN_ROWS)])][1:]
        yield ""
    yield from results(body)


def preamble(body: Json) -> Iterator[str]:
    """How the query was read, and the relations that it asks about."""
    lines = []
    if route := body["route"]:
        names = ("since", "until", "as_of")
        others = {name: value for name, value in route["set"].items() if not (route["time"] and name in names)}
        chosen = "".join(f"; {name} {_setting(value)}" for name, value in others.items())
        lines.append(f"Route: {route['intent']}, by {route['by']}{chosen}")
        if used := route["time"]:
            lines.append(f'Time: "{used["phrase"]}" means {_period(used)}')
            if used["event"]:
                lines.append(f"Dated by: {short(used['event'])}  {line(used['event_text'], 80)}")
    if entity := body["entity"]:
        lines.append(f"Entity: {entity['name']} ({entity['type']})")
    yield from (paint(wrapped(line(text), ""), dim=True) for text in lines)
    labels = numbers(body)
    for relation in (relations := body["relations"]):
        cited = ["declared"] * relation["declared"] + [labels.get(id) or short(id) for id in relation["memories"]]
        source, verb, target = map(line, (relation["source"]["name"], relation["verb"], relation["target"]["name"]))
        yield f"Relation: {source} {paint(verb, 'magenta')} {target}  " + paint(f"({', '.join(cited)})", dim=True)
    if lines or relations:
        yield ""


def results(body: Json) -> Iterator[str]:
    labels = numbers(body)
    several = len({hit["namespace"] for hit in body["results"]}) > 1
    for position, hit in enumerate(body["results"]):
        if position:
            yield ""
        strength = paint(hit["strength"], STRENGTH_COLOURS.get(hit["strength"]))
        yield f"{paint(labels[hit['id']], bold=True)} {cards.heading(hit, with_namespace=several)}  {strength}"
        whole = hit["type"] == "fact" and len(hit["text"]) <= WHOLE_CHARACTERS
        yield from cards.body(hit, hit["text"] if whole else line(hit["snippet"]))
        if whole and hit["why"]:
            yield wrapped(f"Why: {line(hit['why'], WHOLE_CHARACTERS)}", cards.INDENT)
        yield from (cards.INDENT + paint(path(via, labels), "magenta") for via in hit["via"])
        yield from cards.drift(hit.get("drift", []))
        yield from cards.later_notes(hit, labels)


def numbers(body: Json) -> dict[str, str]:
    return {hit["id"]: f"[{number}]" for number, hit in enumerate(body["results"], 1)}


def path(via: Json, labels: dict[str, str]) -> str:
    link = line(via["entity"]) if via["entity"] else f"its {via['link']}"
    if via.get("relation"):
        link = f"the declared relation {line(via['relation'])}"
    elif via.get("words"):
        link = f'the words "{link}"'
    return f"via {link}, from {labels.get(via['seed']) or short(via['seed'])}" if via["seed"] else f"via {link}"


def _print_for_a_prompt(client: Client, request: Json, output: str) -> None:
    from clew.model import injection

    if output == "json" or request.get("synthesize"):
        raise click.UsageError("--hook prints the results as text. Leave out --format json and --synthesize.")
    body = client.call("search", request | {"include_captured": False, "synthesize": False})
    body["results"] = [hit for hit in body["results"] if request.get("code") or not hit["code"]]
    project = client.project()
    lines, given = [], set[str]()
    for hit in body["results"]:
        own = injection.entry(hit, project=project) + (" (weak match)" if hit["strength"] == "weak" else "")
        # One item, with the later notes first, so that a budget never leaves the earlier one alone.
        lines += [] if hit["id"] in given else ["\n".join([*injection.later_entries(hit, given), own])]
        given |= {hit["id"], *(later["id"] for later in hit["later"])}
    if "max_tokens" in request:
        fitting = injection.within(lines, request["max_tokens"])
        if lines and not fitting:
            notice(f"No result fits in {request['max_tokens']} tokens. Raise --max-tokens.")
        lines = fitting
    show(output, body, lambda _: injection.block(lines).splitlines())


def _stream_answer(client: Client, request: Json) -> Json:
    body: Json = {}
    early: list[str] = []
    written, flow = "", AnswerFlow()
    for event in client.stream("answer", request):
        body = event["response"] or body
        if event["event"] == "results":
            early = body["notices"]
            for text in early:
                notice(text)
            click.echo("".join(f"{text}\n" for text in preamble(body)), nl=False)
        elif event["event"] == "delta":
            written += event["text"]
            click.echo(flow.add(event["text"]), nl=False)
    if written:
        click.echo(flow.add("\n"), nl=False)

    def rest(body: Json) -> Iterator[str]:
        if answer := body["answer"]:
            if answer["text"].strip() != written.strip():  # the model failed midway, and a notice says so
                yield ("\n" if written else "") + rendered(answer["text"])
            yield _byline(answer)
        yield from results(body)

    show("text", body | {"notices": [text for text in body["notices"] if text not in early]}, rest)
    return body


def _byline(answer: Json) -> str:
    how = "Written by the language model" if answer["by"] == "llm" else "Extractive: quoted from the results"
    return paint(f"({how})", dim=True) + "\n" if answer["citations"] else ""


def _period(used: Json) -> str:
    def moment(name: str, whole_day: str) -> str:
        return when(used[name], "%Y-%m-%d %H:%M").removesuffix(whole_day)

    if used["as_of"]:
        return f"what was true on {moment('as_of', ' 23:59')}"
    bounds = [f"from {moment('since', ' 00:00')}"] if used["since"] else []
    bounds += [f"{'to' if bounds else 'up to'} {moment('until', ' 23:59')}"] if used["until"] else []
    return f"what was written {' '.join(bounds)}" if bounds else "any time, superseded memories included"


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


@click.command(cls=Query)
@search_options
def why(output: str, **values: Any) -> None:
    """Search, and say why each result is there, with the scores and what was dropped.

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
    if reasons := [hit for hit in body["results"] if hit.get("reason")]:
        yield _title("Why")
        yield from (wrapped(line(f"{label(hit['id'])} {hit['reason']}"), "") for hit in reasons)
    yield from _signals(body["results"], labels)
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
    if explain["reordered"]:
        yield _title("Reordered")
        for it in explain["reordered"]:
            yield f"{label(it['id'])} ranks above {label(it['above'])}, which it replaces: {line(it['reason'])}"
    if explain["dropped"]:
        yield _title("Dropped")
        dropped = (
            (short(it["id"]), f"{it['score']:.3f}", it["reason"], line(it["text"], 60)) for it in explain["dropped"]
        )
        yield from table(("ID", "SCORE", "REASON", "TEXT"), dropped)


def _signals(hits: list[Json], labels: dict[str, str]) -> Iterator[str]:
    """One row for each signal that any result has, and one column for each result."""
    scores = {
        hit["id"]: {"score": hit["score"], "relevance": hit["relevance"], **(hit["evidence"] or {})} for hit in hits
    }
    names = list(dict.fromkeys(name for signals in scores.values() for name in signals))
    across = max(1, ((columns() or WIDEST) - max(map(len, names), default=0)) // SCORE_WIDTH)
    for start in range(0, len(hits), across):
        ids = list(scores)[start : start + across]
        present = [name for name in names if any(name in scores[id] for id in ids)]
        rows = ([name, *(f"{scores[id][name]:.3g}" if name in scores[id] else "-" for id in ids)] for name in present)
        yield "" if start else _title("Evidence")
        yield from table(["SIGNAL", *(labels[id] for id in ids)], rows)


def _title(text: str) -> str:
    return "\n" + paint(text, bold=True)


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
