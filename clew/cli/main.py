"""The `clew` command. A command's module is imported only when that command runs."""

import io
import sys
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

from clew.cli.terminal import wrapped
from clew.model.errors import ClewError
from clew.model.tags import NO_BOUND
from clew.version import __version__

# To add a command, write it in a module of this package and name it here as "module:function".
SECTIONS = {
    "Write": {
        "remember": "memories:remember",
        "sync": "files:sync",
        "import": "files:import_",
        "ingest": "files:ingest",
        "edit": "memories:edit",
        "review": "review:review",
        "archive": "memories:archive",
        "restore": "memories:restore",
        "dispute": "memories:dispute",
        "share": "memories:share",
        "unshare": "memories:unshare",
        "forget": "memories:forget",
        "redact": "memories:redact",
    },
    "Read": {
        "search": "search:search",
        "why": "search:why",
        "details": "browse:details",
        "history": "browse:history",
        "list": "browse:list_",
        "context": "browse:context",
        "prime": "browse:prime",
        "pods": "browse:pods",
        "documents": "browse:documents",
        "eval": "search:eval_",
        "export": "files:export",
    },
    "Code": {
        "impact": "code:impact",
        "locate": "code:locate",
        "overview": "code:overview",
    },
    "Graph": {
        "entity": "entities:entity",
        "relate": "entities:relate",
        "traverse": "entities:traverse",
        "path": "entities:path",
    },
    "Run": {
        "serve": "running:serve",
        "ui": "running:ui",
        "stop": "running:stop",
        "status": "running:status",
        "doctor": "running:doctor",
        "reindex": "running:reindex",
        "backup": "running:backup",
        "restore-backup": "running:restore_backup",
        "migrate": "admin:migrate",
        "config": "admin:config",
        "token": "admin:token",
        "activity": "admin:activity",
    },
    "Agents": {
        "setup": "agents:setup",
        "mcp": "agents:mcp",
    },
}
ALIASES = {"recall": "search"}
COMMANDS = {name: place for section in SECTIONS.values() for name, place in section.items()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        place = COMMANDS.get(ALIASES.get(cmd_name, cmd_name))
        if place is None:
            near = get_close_matches(cmd_name, COMMANDS, n=1)
            if near and not ctx.resilient_parsing:
                ctx.fail(f"No such command {cmd_name!r}. Did you mean {near[0]!r}?")
            return None
        module, _, function = place.partition(":")
        command: click.Command = getattr(import_module(f"clew.cli.{module}"), function)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), it.get_short_help_str(66)) for name, it in commands.items() if it])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ClewError as error:
            # Only the store can tell a mistyped date from a tag.
            failure = click.UsageError if NO_BOUND in str(error) else click.ClickException
            raise failure(wrapped(str(error), " " * len("Error: "), sys.stderr).lstrip()) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="clew %(version)s")
def clew() -> None:
    """Long-term memory for software teams and their coding agents.

    \b
      clew remember "herald sends the receipts"
      clew search "who mails buyers?" --graph
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    clew(prog_name="clew")
