"""Options that several commands share, and how they become a request's fields."""

import re
import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import reduce
from typing import Any, TypeVar

import click

from clew.cli.terminal import notice
from clew.client.client import Client, connect
from clew.client.transport import Json
from clew.model import limits
from clew.model.kinds import KINDS
from clew.model.tags import is_tag

F = TypeVar("F", bound=Callable[..., Any])


def store() -> Client:
    return connect("cli", on_notice=notice)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    return lambda function: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), function)


def given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def listed(*names: str, help: str, metavar: str = "A,B", choices: tuple[str, ...] = ()) -> Callable[[F], F]:
    """A list, by commas or by repeating the flag. Unset is None; an empty value is the empty list."""

    def split(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
        items = [item.strip() for value in values for item in value.split(",") if item.strip()]
        for item in items:
            if choices and item not in choices:
                raise click.BadParameter(f"{item!r} is not one of {', '.join(choices)}.")
        return items if values else None

    return click.option(*names, multiple=True, callback=split, metavar=metavar, help=help)


def keyed(*names: str, help: str) -> Callable[[F], F]:
    """An object, as KEY=VALUE for each key. A repeated key has a list. Unset is None; an empty value is no keys."""

    def gather(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> Json | None:
        values: dict[str, list[str]] = {}
        for key, equals, value in (pair.partition("=") for pair in pairs if pair):
            if not (key.strip() and equals):
                raise click.BadParameter("write KEY=VALUE, such as status=open.")
            values.setdefault(key.strip(), []).append(value)
        return {key: held if held[1:] else held[0] for key, held in values.items()} if pairs else None

    return click.option(*names, multiple=True, callback=gather, metavar="KEY=VALUE", help=help)


def repeated(*names: str, metavar: str, help: str) -> Callable[[F], F]:
    """A list whose items may hold commas. Unset is None."""
    return click.option(*names, multiple=True, callback=lambda *it: list(it[2]) or None, metavar=metavar, help=help)


def flag(*names: str, help: str) -> Callable[[F], F]:
    """Unset is None, so that it is left out of the request."""
    return click.option(*names, is_flag=True, default=None, help=help)


def switch(name: str, help: str) -> Callable[[F], F]:
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


def dated(name: str, help: str, last_day: bool = False, tags: bool = False) -> Callable[[F], F]:
    """ISO 8601, or words for a stretch of the calendar, which stand for its first or last day."""

    def read(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
        if value is None or re.match(r"\s*\d{4}-?\d\d-?\d\d", value):
            return value
        from clew.text.dates import read_date

        if span := read_date(" ".join(value.split()), datetime.now().astimezone()):
            return (span.end - timedelta(days=1) if last_day else span.start).date().isoformat()
        if tags and is_tag(value):
            return value
        raise click.BadParameter(f"{value!r} is no date. Write ISO 8601, or words such as March or '3 days ago'.")

    return click.option(name, callback=read, metavar="DATE", help=help)


def text_or_stdin(text: str | None, what: str) -> str:
    if text == "-" or (text is None and sys.stdin and not sys.stdin.isatty()):
        # One byte past the largest memory is enough for the server to name the limit.
        piped = sys.stdin.buffer.read(4 * limits.MEMORY_BYTES)
        try:
            text = piped.decode("utf-8-sig", "strict" if len(piped) <= limits.MEMORY_BYTES else "replace").strip()
        except UnicodeDecodeError:
            raise click.ClickException("Standard input is not UTF-8. Convert it, or use `clew ingest`.") from None
    if not text or not text.strip():
        raise click.UsageError(f"Give {what} as an argument or on standard input.")
    return text


def formats(*others: str, help: str) -> Callable[[F], F]:
    """`--format`, and `--json` for short."""

    def note_json(context: click.Context, parameter: click.Parameter, wanted: bool) -> None:
        context.meta["json"] = wanted

    def choose(context: click.Context, parameter: click.Parameter, chosen: str | None) -> str:
        if context.meta["json"] and chosen not in (None, "json"):
            raise click.BadParameter("--json is short for --format json. Give only one of them.")
        return "json" if context.meta["json"] else chosen or "text"

    return stacked(
        click.option("--format", "output", type=click.Choice(["text", "json", *others]), callback=choose, help=help),
        click.option(
            "--json",
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=note_json,
            help="Short for --format json.",
        ),
    )


output = formats(help="json prints the HTTP body.")
namespace = click.option("--namespace", metavar="NS", help="Default: the active namespace.")
all_namespaces = click.option("--all-namespaces", is_flag=True, default=None, help="Every namespace that you may read.")
by_id = stacked(
    click.argument("id"),
    click.option("--namespace", metavar="NS", help="Where to look, when ID is a ref."),
    output,
)
paging = stacked(
    click.option("-l", "--limit", type=click.IntRange(1, limits.PAGE_ITEMS), help="How many to show. Default: 50."),
    click.option("--cursor", help="Continue after the page that printed this."),
)
filters = stacked(
    listed("--namespace", "namespaces", help="Default: the active namespace."),
    all_namespaces,
    flag("--project", help="Only the current project."),
    click.option("--project-name", multiple=True, metavar="NAME", help="Only this project. Repeatable."),
    flag("--scope", help="Only the current project and session."),
    listed("--pod-scope", metavar="auto|global|A,B", help="Only these pods, each project:NAME or session:ID."),
    listed("--kind", "kinds", choices=KINDS, help="Only these kinds."),
    listed("--source", "sources", help="Only what these tools wrote."),
    listed("--tags", help="Only memories with any of these tags."),
    listed("--all-tags", help="Only memories with all of these tags."),
    repeated("--author", "authors", metavar="NAME", help="Only what this person said. Repeatable."),
    repeated("--path", "paths", metavar="GLOB", help="Only these documents, and memories about them. Repeatable."),
    keyed("--where", help="Only memories with this metadata. Repeat a key for any of several values."),
    dated("--since", tags=True, help="Written at or after this: 2026-03-14, March, 'last week', a release's tag."),
    dated("--until", last_day=True, tags=True, help="Written at or before this."),
    dated("--as-of", last_day=True, help="What was true then, even if superseded since."),
    flag("--history", help="Also superseded memories."),
    flag("--include-archived", help="Also archived memories."),
    switch("chunks", help="Include the chunks of documents."),
    switch("code", help="Only source code, or all but that."),
)


def filter_fields(client: Client, options: Json) -> Json:
    """The request fields for `filters`, with any other options passed through."""
    fields = given(options)
    if fields.get("all_namespaces") and "namespaces" in fields:
        raise click.UsageError("Give --namespace or --all-namespaces, not both.")
    projects = [*fields.pop("project_name", ()), *([client.project()] if fields.pop("project", False) else [])]
    if projects:
        fields["projects"] = projects
    scope, pods = fields.pop("scope", False), fields.pop("pod_scope", None)
    if scope and pods not in (None, ["auto"]):
        raise click.UsageError("--scope is the same as --pod-scope auto. Give only one of them.")
    if scope or pods == ["auto"]:
        fields["pods"] = client.pods()
    elif pods not in (None, ["global"]):
        if odd := [pod for pod in pods if not re.match(r"(project|session):.", pod)]:
            raise click.UsageError(
                f"{odd[0]!r} is no pod. --pod-scope takes auto, global, or a list of project:NAME and session:ID, "
                "as `clew pods` shows them."
            )
        fields["pods"] = pods
    return fields


class FreeText(click.Command):
    """Several words in one argument are text, as in "--force is banned". A mistyped option is still a usage error."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {
            name: not parameter.is_flag
            for parameter in self.get_params(ctx)
            if isinstance(parameter, click.Option)
            for name in (*parameter.opts, *parameter.secondary_opts)
        }
        flags: list[str] = []
        words: list[str] = []
        unknown: list[str] = []
        rest, previous = iter(args), ""
        for argument in rest:
            if argument == "--":
                words += rest
            elif takes_value.get(argument):
                if (value := next(rest, None)) is None:
                    return super().parse_args(ctx, [*flags, argument])  # click says what is missing
                flags += [argument, value]
            elif argument.partition("=")[0] in takes_value or (argument[:2] in takes_value and argument[2:].isdigit()):
                flags.append(argument)
            elif re.fullmatch(r"-\S+", argument):
                unknown.append(argument)
            elif previous == "--project" and words and not ctx.resilient_parsing:
                ctx.fail(f"--project means the current project and takes no value. Use --project-name {argument}.")
            else:
                words.append(argument)
            previous = argument if argument in takes_value else ""
        if len(unknown) == 1 and not words and self.may_be_text(unknown[0]):
            words, unknown = unknown, []
        try:
            return super().parse_args(ctx, [*flags, *unknown, *(["--", *words] if words else [])])
        except click.NoSuchOption as error:
            ctx.fail(f"{error.format_message()}\nIf it is part of the text, put -- before the text.")

    def may_be_text(self, word: str) -> bool:
        """Whether a word that is no option of this command, and is all that was given, is its text."""
        return False


class Query(FreeText):
    def may_be_text(self, word: str) -> bool:
        return not word.startswith("--")
