"""Working through the pairs of memories that speak of the same thing."""

import time
from collections.abc import Iterator
from typing import Any

import click

from clew.cli import cards, options
from clew.cli.terminal import at_keyboard, counted, line, notice, paint, progress, short, show, show_page, when, wrapped
from clew.client.client import Client
from clew.client.transport import Json
from clew.model.errors import Conflict, NotFound

EMPTY = "Nothing to review."
KEYS = {"r": "replace", "s": "same", "b": "both"}
PROMPT = "[r]eplace  [s]ame  [b]oth true  [n]ext  [u]ndo  [w]hy  [q]uit "
DONE = {
    "replace": "{later} supersedes {earlier}.",
    "same": "They are one fact, and {later} stands for it.",
    "both": "Both are true.",
}
SHOWN_CHARACTERS = 600
POLL_SECONDS = 0.3


@click.group(invoke_without_command=True)
@options.flag("--list", "listing", help="Print the queue, also in a terminal.")
@options.flag("--decided", help="List the decisions instead, the latest first.")
@options.flag("--auto", help="Let the configured language model decide. It goes on if you stop waiting.")
@options.listed("--namespace", "namespaces", help="Default: the active namespace.")
@options.all_namespaces
@options.flag("--project", help="Only the current project.")
@options.listed("--project-name", "projects", help="Only these projects.")
@options.paging
@options.output
@click.pass_context
def review(context: click.Context, /, output: str, **values: Any) -> None:
    """Decide about memories that may outdate or repeat earlier ones.

    In a terminal it shows one pair at a time, and one key decides it. In a pipe it lists the queue.

    \b
      clew review
      clew review --decided
    """
    fields = options.given(values)
    if context.invoked_subcommand:
        if fields or output != "text":
            raise click.UsageError(f"Put options after `{context.invoked_subcommand}`. It takes --why and --format.")
        return
    client, listing, auto = options.store(), fields.pop("listing", False), fields.pop("auto", False)
    if fields.pop("project", False):
        fields["projects"] = [*fields.get("projects", ()), client.project()]
    if auto:
        if listing or fields.keys() & {"decided", "cursor"}:
            raise click.UsageError("--auto decides the queue. Leave out --list, --decided and --cursor.")
        _let_model_decide(client, fields, output)
    elif listing or output != "text" or fields.keys() & {"decided", "cursor", "limit"} or not at_keyboard():
        empty = "Nothing has been decided." if "decided" in fields else EMPTY
        show_page(output, client.call("reviews", fields), _listed, empty)
    else:
        _work_through(client, fields)


def _add_decision(decision: str, summary: str) -> None:
    @review.command(decision, help=f"{summary}\n\n\b\n  clew review {decision} 3f9c2a71-8d04be55")
    @click.argument("id")
    @click.option("--why", help="The reason, kept with the decision.")
    @options.output
    def decide(output: str, **values: Any) -> None:
        decided = options.store().call("decide", options.given(values) | {"decision": decision})
        show(output, decided, lambda pair: [f"{_outcome(pair)} To undo: clew review undo {_id(pair)}"])


_add_decision("replace", "The later memory supersedes the earlier one.")
_add_decision("same", "They are one fact. The later memory stands for it.")
_add_decision("both", "Both are true. They are no longer shown together.")


@review.command()
@click.argument("id")
@options.output
def undo(id: str, output: str) -> None:
    """Take a decision back.

    \b
      clew review undo 3f9c2a71-8d04be55
    """
    show(output, options.store().call("undo_decision", {"id": id}), lambda pair: [f"Undone: {_id(pair)}"])


def _work_through(client: Client, fields: Json) -> None:
    """The queue is read again after each key, since one decision may settle other pairs too."""
    decided: list[str] = []
    skipped: set[str] = set()
    undone = None
    while True:
        pair, total = _next_pair(client, fields, skipped)
        if not (pair or decided):
            break
        pair, undone = undone or pair, None
        if pair:
            click.echo("\n".join(["", paint(f"{total:,} to review", dim=True), *_card(pair)]))
        key, why = _ask(PROMPT if pair else "\nThat was the last.  [u]ndo  [q]uit ", "rsbnuq" if pair else "uq")
        if key == "q":
            break
        try:
            if key == "u" and decided:
                undone = client.call("undo_decision", {"id": decided.pop()})
                click.echo("Undone.")
            elif key == "u":
                notice("Nothing to undo here. `clew review --decided` lists earlier decisions.")
            elif pair and key == "n":
                skipped.add(pair["id"])
            elif pair:
                done = client.call("decide", {"id": pair["id"], "decision": KEYS[key], "why": why})
                show("text", done, lambda it: [paint(_outcome(it), "green")])
                decided.append(pair["id"])
        except (Conflict, NotFound) as error:  # someone else was quicker
            notice(str(error))
    click.echo(f"{counted(len(decided), 'pair')} decided, {total:,} left." if decided or total else EMPTY)


def _next_pair(client: Client, fields: Json, skipped: set[str]) -> tuple[Json | None, int]:
    """And the length of the queue."""
    cursor = None
    while True:
        page = client.call("reviews", options.given(fields | {"cursor": cursor}))
        pair = next((pair for pair in page["items"] if pair["id"] not in skipped), None)
        if pair or not (cursor := page["next"]):
            return pair, page["total"]


def _ask(prompt: str, keys: str) -> tuple[str, str | None]:
    """One of `keys`, and a reason if one was typed first."""
    why = None
    click.echo(paint(prompt, bold=True), nl=False)
    while True:
        try:
            key = click.getchar().lower()
        except (EOFError, KeyboardInterrupt):
            key = "q"
        key = {" ": "n", "\r": "n" if "n" in keys else "q", "\x1b": "q", "": "q"}.get(key, key)
        if key == "w" and "r" in keys:
            why = click.prompt("\nWhy", default="", show_default=False) or None
            click.echo(paint(prompt, bold=True), nl=False)
        elif len(key) == 1 and key in keys:
            click.echo(key)
            return key, why


def _let_model_decide(client: Client, fields: Json, output: str) -> None:
    """Waits for the jobs, up to the first that cannot reach the model."""
    queued, pairs = client.call("auto_review", fields), list[Json]()
    with progress() as update:
        for id in queued["reviews"]:
            update(f"{queued['model']} has read {len(pairs)} of {len(queued['reviews'])} pairs")
            try:
                while (pair := client.call("review", {"id": id}))["model"] == "waiting":
                    time.sleep(POLL_SECONDS)
            except NotFound:
                continue  # forgotten meanwhile
            if pair["model"] not in (None, "unsure", "malformed"):
                raise click.ClickException(f"{line(pair['model'])} The pairs stay queued, and Clew tries again later.")
            pairs.append(pair)

    def report(body: Json) -> Iterator[str]:
        yield from _listed([pair for pair in pairs if pair["decided"] or pair["model"]])
        decided = sum(bool(pair["decided"]) for pair in pairs)
        yield f"\nThe model read {counted(len(pairs), 'pair')}, and decided {decided}." if pairs else EMPTY

    show(output, queued | {"items": pairs}, report)


def _listed(pairs: list[Json]) -> Iterator[str]:
    for place, pair in enumerate(pairs):
        yield from [""] * bool(place)
        yield from _card(pair)


def _card(pair: Json) -> Iterator[str]:
    if decided := pair["decided"]:
        about = f"{decided['decision']}, by {decided['by']} on {when(decided['at'])}"
        about += f": {decided['why']}" if decided["why"] else ""
    else:
        about = f"{pair['verdict']}: {pair['reason']}" if pair["verdict"] else "not in the queue"
        about += f"; recalled {counted(pair['recalled'], 'time')}" if pair["recalled"] else ""
        about += f"; model: {pair['model']}" if pair["model"] else ""
        about += f": {pair['model_why']}" if pair.get("model_why") else ""
    yield f"{paint(_id(pair), 'blue', bold=True)}  {line(about)}"
    for side in ("earlier", "later"):
        memory = pair[side]
        project = f"  {line(memory['project'])}" if memory["project"] else ""
        yield f"  {side.ljust(8)}{cards.heading(memory)}{paint(project, dim=True)}"
        yield from cards.body(memory, line(memory["text"], SHOWN_CHARACTERS))
        if memory["why"]:
            yield wrapped(f"Why: {line(memory['why'], SHOWN_CHARACTERS)}", cards.INDENT)


def _id(pair: Json) -> str:
    return f"{short(pair['earlier']['id'])}-{short(pair['later']['id'])}"


def _outcome(pair: Json) -> str:
    return DONE[pair["decided"]["decision"]].format(**{side: short(pair[side]["id"]) for side in ("earlier", "later")})
