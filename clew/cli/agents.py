"""Connecting coding agents: the MCP server, and set-up."""

import os
from pathlib import Path

import click

from clew.cli import options
from clew.cli.terminal import at_keyboard, clean, notice, show
from clew.client.profile import find_home, load_profile
from clew.client.project import current_project
from clew.model.config_toml import read_config

NEXT_STEPS = {
    "claude-code": "Start a new Claude Code session. `/mcp` and `/hooks` list what was added.",
    "cursor": "Open a new chat in Cursor, and enable the clew server in its MCP settings if it asks.",
    "codex": "Start Codex again, and trust the new hooks when it asks you to review them.",
}
MODELS = {"claude-code": "Claude Code", "codex": "Codex"}


@click.command()
@click.option("--source", metavar="NAME", help="The tool that saves are credited to. Default: the client's own name.")
def mcp(source: str | None) -> None:
    """Serve the MCP tools on standard input and output.

    An agent starts this itself; `clew setup` tells it how. `clew serve` has the same tools at /mcp.

    \b
      clew mcp --source my-agent
    """
    from clew.agents.mcp_stdio import serve

    serve(source)


@click.command()
@click.argument("agent", type=click.Choice(list(NEXT_STEPS)))
@click.option("--project", is_flag=True, help="Only for the current project, in its own files. Default: for this user.")
@click.option("--capture", is_flag=True, help="Also save each exchange briefly, and learn standing instructions.")
@click.option("--portable", is_flag=True, help="Write no paths of this machine, so that the files can be committed.")
@click.option("--remove", is_flag=True, help="Take Clew out again. Memories are kept.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@options.output
def setup(agent: str, project: bool, dry_run: bool, output: str, **choices: bool) -> None:
    """Connect a coding agent: add Clew's MCP server and hooks.

    The rest of each file is kept, and running it again changes nothing.

    \b
      clew setup claude-code
      clew setup codex --project --dry-run
    """
    from clew.agents.mcp_stdio import listed_tools
    from clew.agents.setup import Setup

    if choices["remove"] and (choices["capture"] or choices["portable"]):
        raise click.UsageError("--remove takes everything out. To stop only capturing, run setup without --capture.")
    root = (current_project(Path.cwd()).root or Path.cwd()) if project else None
    changes = Setup(agent, root, **choices).changes()
    files = []
    for change in changes:
        if not dry_run:
            change.apply()
        outcome = "unchanged" if change.after == change.before else "created" if change.before is None else "updated"
        files.append({"path": str(change.path), "outcome": outcome, "diff": change.diff()})

    if not dry_run and not choices["remove"]:
        listed_tools(find_home())  # so that even the agent's first start finds them described

    lines = [clean((dry_run and file["diff"]) or f"{file['outcome'].title():<9} {file['path']}") for file in files]
    show(output, {"dry_run": dry_run, "files": files}, lambda body: lines)
    if dry_run:
        notice("This was a dry run: nothing was written.")
    elif not choices["remove"] and any(file["diff"] for file in files):
        notice(NEXT_STEPS[agent])
        if agent in MODELS and not _has_model():
            _offer_as_model(agent, ask=output == "text" and at_keyboard())
        if project and not choices["portable"]:
            notice("The files name this machine's paths. To commit them for a team, add --portable.")


def _offer_as_model(agent: str, ask: bool) -> None:
    from clew.cli.admin import change_setting

    uses = "as its language model, for answers, reviews and learning from sessions"
    if ask:
        notice(
            f"Clew can use {MODELS[agent]} {uses}. Answers are then right far more often. It needs no key, but each "
            f"call takes some seconds, spends your quota, and sends the relevant memories to {MODELS[agent]}'s "
            "provider. Captured sessions are then distilled in the background, which also spends it."
        )
        if click.confirm(f"Use {MODELS[agent]} as Clew's model?", default=False, err=True):
            change_setting("llm.model", f"agent:{agent}", "text")
            notice("`clew config unset llm.model` undoes this.")
            return
    notice(
        f"Optional: `clew config set llm.model agent:{agent}` lets Clew use {MODELS[agent]} {uses}. "
        "It needs no key, and spends your quota."
    )


def _has_model() -> bool:
    """Behind a `url`, the choice is the server's."""
    llm = read_config(find_home()).get("llm")
    model = os.environ.get("CLEW_LLM__MODEL") or (isinstance(llm, dict) and llm.get("model"))
    return bool(load_profile(find_home()).url or model)
