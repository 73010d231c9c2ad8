"""`make demo`: load a fictional team's notes and its repository into a scratch store, and ask about both.

python examples/demo.py [FOLDER]

The store and the repository are made anew in FOLDER (default: .demo in the project), and stay there for you to
explore. Your own store is not touched.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parents[1]
QUESTION = "who should I ask about nightly settlement reconciliation"
NEXT = (
    f'why "{QUESTION}" --graph -l 3',
    'search "why is the staging cluster dead on Saturday" --graph -l 3',
    'search "who calls money.Parse" --route -l 1',
    "entity show herald",
    "review",
    "ui",
    "stop",
)


class Shell:
    def __init__(self, folder: Path) -> None:
        self.home, self.repository = folder / "demo-store", folder / "payments"
        self.folder = ROOT
        # CLEW_URL, for one, would send the examples to a team's server, and GIT_DIR would name another repository.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CLEW_", "GIT_"))}
        self._variables = inherited | {"CLEW_HOME": str(self.home), "TZ": "UTC", "GIT_CONFIG_GLOBAL": os.devnull}

    def clew(self, arguments: str, shown: bool = True) -> None:
        if shown:
            click.secho(f"$ clew {arguments}", fg="cyan")
        self._run([sys.executable, "-m", "clew", *shlex.split(arguments)], None, None if shown else subprocess.DEVNULL)

    def git(self, arguments: str, stdin: bytes | None = None) -> None:
        self._run(["git", "-C", str(self.repository), *arguments.split(), "--quiet"], stdin, None)

    def _run(self, command: list[str], stdin: bytes | None, stdout: int | None) -> None:
        if subprocess.run(command, cwd=self.folder, env=self._variables, input=stdin, stdout=stdout).returncode:
            sys.exit(f"The demo stopped, since `{shlex.join(command)}` failed.")


def say(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def start_anew(shell: Shell) -> None:
    if shell.home.exists():
        shell.clew("stop", shown=False)
        shutil.rmtree(shell.repository, ignore_errors=True)
        shutil.rmtree(shell.home)
    elif shell.repository.exists():
        sys.exit(f"{shell.repository} was not made by the demo. Give it another folder.")
    shell.home.mkdir(mode=0o700, parents=True)
    shell.repository.mkdir()
    shell.git("init --initial-branch main")
    shell.git(
        "fast-import --date-format=rfc2822", (ROOT / "examples/payments.history").read_text(encoding="utf-8").encode()
    )
    shell.git("reset --hard v1.2")


def show(shell: Shell) -> None:
    say("Load a fictional team's notes. Then go to its small repository, and sync that.")
    shell.clew("import examples/memories.jsonl")
    shell.folder = shell.repository
    shell.clew("sync")
    say("What is this project?")
    shell.clew("overview")
    say("Which file does a task need?")
    shell.clew('locate "settlement times are an hour off" -l 1')
    say("What would a change reach, and what has the team written about it?")
    shell.clew("impact currencyExponent --depth 2")
    say("With --route, a question about callers, tests, experts or changes gets an exact list.")
    shell.clew('search "what changed in tally/ since v1.0" --route -l 1')
    say("Marek renames currencyExponent. After the next sync, the note that names it says so.")
    shell.git("merge --ff-only ORIG_HEAD")
    shell.clew("sync")
    shell.clew('search "can I divide an amount by 100" -l 1')
    say("Plain search finds what sounds like the question. It does not say whom to ask.")
    shell.clew(f'search "{QUESTION}" -l 3 --no-graph')
    say("With --graph, Clew follows the names in a result to a note that does.")
    shell.clew(f'search "{QUESTION}" -l 3 --graph')


def main(folder: Path) -> None:
    if not shutil.which("git"):
        sys.exit("The demo needs git. Install it, and run the demo again.")
    shell = Shell(folder)
    start_anew(shell)
    try:
        show(shell)
    finally:
        shell.clew("stop", shown=False)
    home, repository, programs = (
        shlex.quote(str(it)) for it in (shell.home, shell.repository, Path(sys.executable).parent)
    )
    say("Try it yourself:")
    lines = [f"cd {repository}", f'export CLEW_HOME={home} PATH={programs}:"$PATH"', *(f"clew {it}" for it in NEXT)]
    click.echo("\n".join(f"  {line}" for line in lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / ".demo")
