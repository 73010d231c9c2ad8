"""The tutorial prints what it shows. With CLEW_TEST_REWRITE=1, this rewrites it to what its commands print."""

import os
import re
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

from huggingface_hub.constants import HF_HOME
from platformdirs import user_cache_path

from tests.support.processes import Cli

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/tutorial.md"
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.M)
PROGRESS = re.compile(r"^(\[[#-]+\] |Downloading |The first answer downloads ).*\n", re.M)
END_OF_STEP = "end of step\n"
GIT = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "You"), ("EMAIL", "you@example.com"))
}


def printed_by(commands, home):
    """One shell runs them all, as a reader's would, with the models that are on this machine."""
    variables = {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    variables |= {"HF_HOME": HF_HOME, "XDG_CACHE_HOME": str(user_cache_path()), "TZ": "UTC", **GIT}
    inherited = {name: value for name, value in os.environ.items() if name != "CLAUDE_CONFIG_DIR"}
    script = "set -e\n" + "".join(f"{command}\necho {END_OF_STEP}" for command in commands)
    try:
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=ROOT,
            env=inherited | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
    finally:
        Cli(home / "clew-tutorial").kill_daemons()
    assert done.returncode == 0, done.stdout
    return PROGRESS.sub("", done.stdout).replace(str(home), "~").split(END_OF_STEP)[:-1]


def comparable(output, today):
    """Without what differs between runs and between processors."""
    output = re.sub(rf"({'|'.join(today)})( \d\d:\d\d)?", "TODAY", output)
    output = re.sub(r"\b[0-9a-f]{8}\b", "ID", output)
    return re.sub(r"\b(strong|medium|weak)\b|[\d.]+ (ms|s|MB)\b", "", output).split()


def test_the_tutorial_prints_what_it_shows(tmp_path):
    page = PAGE.read_text(encoding="utf-8")
    commands, shown = zip(*STEP.findall(page), strict=True)
    printed = printed_by(commands, tmp_path)
    if os.environ.get("CLEW_TEST_REWRITE"):
        outputs = iter(printed)
        PAGE.write_text(page := STEP.sub(lambda step: f"$ {step[1]}\n{next(outputs)}", page), encoding="utf-8")
        shown = printed

    written_on = re.findall(r"^ana .* (\d{4}-\d\d-\d\d)", page, re.M)
    today = [*written_on, *(str(date.today() + timedelta(days)) for days in (-1, 0, 1))]
    for command, expected, actual in zip(commands, shown, printed, strict=True):
        assert comparable(actual, today) == comparable(expected, today), f"{command} printed:\n{actual}"
