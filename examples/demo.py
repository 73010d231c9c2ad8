"""`make demo`: load the examples and two pages of the docs into a scratch store, and ask one question twice.

python examples/demo.py [FOLDER]

The store is FOLDER (default: .demo in the project). It stays for you to explore; your own store is not touched.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parents[1]
QUESTION = "who should I ask about nightly settlement reconciliation"
NEXT = (
    'search "why is the staging cluster dead on Saturday" --graph -l 3',
    f'why "{QUESTION}" --graph -l 3',
    "entity show herald",
    'search "how do I back up a store" --namespace docs -l 3',
    "eval examples/questions.jsonl --graph",
    "ui",
    "stop",
)


def say(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def clew(home: Path, arguments: str, shown: bool = True) -> None:
    if shown:
        click.secho(f"$ clew {arguments}", fg="cyan")
    # CLEW_URL, for one, would send the examples to a team's server.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CLEW_")}
    command = [sys.executable, "-m", "clew", *shlex.split(arguments)]
    output = None if shown else subprocess.DEVNULL
    if subprocess.run(command, cwd=ROOT, env=environment | {"CLEW_HOME": str(home)}, stdout=output).returncode:
        sys.exit(f"The demo stopped, since `clew {arguments}` failed.")


def main(home: Path) -> None:
    try:
        say("Load a fictional team's memories, and two pages of Clew's own docs beside them.")
        clew(home, "import examples/memories.jsonl")
        clew(home, "ingest docs/operations.md docs/security.md --namespace docs")
        say("Plain search finds the memory that sounds like the question. It does not say whom to ask.")
        clew(home, f'search "{QUESTION}" -l 3 --no-graph')
        say("With --graph, Clew follows the names in that memory to one that does.")
        clew(home, f'search "{QUESTION}" -l 3 --graph')
    finally:
        clew(home, "stop", shown=False)
    say(f"Try it yourself, in {ROOT}:")
    click.echo(
        f'  export CLEW_HOME={shlex.quote(str(home))} PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"'
    )
    click.echo("\n".join(f"  clew {arguments}" for arguments in NEXT))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / ".demo")
