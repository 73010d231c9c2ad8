"""Working through the pairs of memories that speak of the same thing, and the notes that the code has outrun."""

import time
from collections.abc import Iterator
from typing import Any

import click

from clew.cli import cards, options
from clew.cli.terminal import at_keyboard, counted, line, notice, paint, progress, short, show, when, wrapped
from clew.client.client import Client
from clew.client.transport import Json
from clew.model.errors import Conflict, InvalidInput, NotFound
from clew.model.ids import is_pair

EMPTY = "Nothing to review."
KEYS = {"r": "replace", "s": "same", "b": "both"}
PROMPT = "[r]eplace  [s]ame  [b]oth true  [n]ext  [u]ndo  [w]hy  [q]uit "
NOTE_PROMPT = "[c]onfirm  [e]dit  [a]rchive  [n]ext  [u]ndo  [w]hy  [q]uit "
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
    """Decide about memories that may outdate or repeat earlier ones, and notes that the code has outrun.

    In a terminal it shows one at a time, and one key decides it. In a pipe it lists the queue.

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
        _show_queue(output, client.call("reviews", fields), empty)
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
@click.option("--why", help="The reason, kept with the confirmation.")
@options.output
def confirm(output: str, **values: Any) -> None:
    """A note that the code has outrun still holds. It is quiet until the next change.

    Otherwise, `clew edit` or `clew archive` it.

    \b
      clew review confirm 3f9c2a71
    """
    confirmed = options.store().call("confirm", options.given(values))
    show(output, confirmed, lambda note: [f"Confirmed. To undo: clew review undo {short(note['id'])}"])


@review.command()
@click.argument("id")
@options.output
def undo(id: str, output: str) -> None:
    """Take back a decision about a pair, or a note's confirmation.

    \b
      clew review undo 3f9c2a71-8d04be55
    """
    undone = options.store().call("undo_decision" if is_pair(id) else "undo_confirmation", {"id": id})
    show(output, undone, lambda it: [f"Undone: {_id(it) if is_pair(id) else short(it['id'])}"])


def _show_queue(output: str, page: Json, empty: str) -> None:
    items = [*page["items"], *page["outrun"]]
    show(output, page, lambda _: _listed(items))
    if output == "text" and not items:
        notice(empty)
    elif output == "text" and page["next"]:
        total = page["total"] + page["outrun_total"]
        notice(f"Showing {len(items)} of {total:,}. For the next page, add --cursor {page['next']}")


def _work_through(client: Client, fields: Json) -> None:
    """The queue is read again after each key, since one decision may settle others too."""
    decided: list[tuple[Json, str, Json]] = []
    """Each pair or note, with the operation and request that undo what was done."""
    skipped: set[str] = set()
    undone = None
    while True:
        item, total = _next_item(client, fields, skipped)
        if not (item or decided):
            break
        item, undone = undone or item, None
        if item:
            click.echo("\n".join(["", paint(f"{total:,} to review", dim=True), *_listed([item])]))
            key, why = _ask(*((PROMPT, "rsbnuq") if "earlier" in item else (NOTE_PROMPT, "ceanuq")))
        else:
            key, why = _ask("\nThat was the last.  [u]ndo  [q]uit ", "uq")
        if key == "q":
            break
        try:
            if key == "u" and decided:
                was, operation, request = decided.pop()
                back = client.call(operation, request)
                undone = back if "earlier" in was or back["drift"] else None
                click.echo("The text is back. It counts as edited now." if operation == "edit" else "Undone.")
            elif key == "u":
                notice("Nothing to undo here. `clew review --decided` lists earlier decisions.")
            elif item and key == "n":
                skipped.add(item["id"])
            elif item and (undo := _settle(client, item, key, why)):
                decided.append((item, *undo))
        except (Conflict, InvalidInput, NotFound) as error:  # someone else was quicker, or it cannot be edited
            notice(str(error))
    notes = sum("earlier" not in item for item, *_ in decided)
    counts = [counted(len(decided) - notes, "pair")] * (len(decided) > notes or not notes)
    counts += [counted(notes, "note")] * bool(notes)
    click.echo(f"{' and '.join(counts)} decided, {total:,} left." if decided or total else EMPTY)


def _settle(client: Client, item: Json, key: str, why: str | None) -> tuple[str, Json] | None:
    """Returns what undoes it, or None if nothing was done. Both say what they saw, so neither overrides another's."""
    own = {"id": item["id"]}
    seen = own | {"if_updated_at": item["updated_at"]}

    def undoing(decided: Json) -> Json:
        return own | {"if_decided_by": decided["by"], "if_decided_at": decided["at"]}

    if key in KEYS:
        done = client.call("decide", seen | {"decision": KEYS[key], "why": why})
        said, undo = _outcome(done), ("undo_decision", undoing(done["decided"]))
    elif key == "c":
        done = client.call("confirm", seen | {"why": why, "if_drift": [it["commit"] for it in item["drift"]]})
        said, undo = "Confirmed.", ("undo_confirmation", undoing(done["confirmed"]))
    elif key == "a":
        done = client.call("archive", seen)
        said, undo = "Archived.", ("restore", own | {"if_updated_at": done["updated_at"]})
    elif (text := (click.edit(item["text"]) or "").strip()) and text != item["text"].strip():
        done = client.call("edit", seen | {"text": text})
        said, undo = "Edited.", ("edit", own | {"text": item["text"], "if_updated_at": done["updated_at"]})
    else:
        notice("The text is as it was. If the note still holds, confirm it.")
        return None
    show("text", done, lambda _: [paint(said, "green")])
    return undo


def _next_item(client: Client, fields: Json, skipped: set[str]) -> tuple[Json | None, int]:
    """And the length of the queue."""
    cursor = None
    while True:
        page = client.call("reviews", options.given(fields | {"cursor": cursor}))
        item = next((it for it in (*page["items"], *page["outrun"]) if it["id"] not in skipped), None)
        if item and "earlier" in item and (item["earlier"]["has_details"] or item["later"]["has_details"]):
            item = client.call("review", {"id": item["id"]})
        if item or not (cursor := page["next"]):
            return item, page["total"] + page["outrun_total"]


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
        if key == "w" and "n" in keys:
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


def _listed(items: list[Json]) -> Iterator[str]:
    for place, item in enumerate(items):
        yield from [""] * bool(place)
        yield from _card(item) if "earlier" in item else _note_card(item)


def _note_card(note: Json) -> Iterator[str]:
    yield cards.heading(note) + paint(f"  {line(note['project'])}" if note["project"] else "", dim=True)
    yield from cards.body(note, line(note["text"], SHOWN_CHARACTERS))
    yield from cards.drift(note["drift"])
    yield from cards.confirmation(note)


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
        for name in filter(memory.get, ("why", "impact", "details")):
            yield wrapped(f"{name.title()}: {line(memory[name], SHOWN_CHARACTERS)}", cards.INDENT)


def _id(pair: Json) -> str:
    return f"{short(pair['earlier']['id'])}-{short(pair['later']['id'])}"


def _outcome(pair: Json) -> str:
    return DONE[pair["decided"]["decision"]].format(**{side: short(pair[side]["id"]) for side in ("earlier", "later")})
