"""Every command is documented, and the examples in its help run."""

import re
import shlex
from pathlib import Path

import click
import pytest

from clew.cli.main import SECTIONS, clew
from clew.client.memory import Memory
from clew.model.operations import OPERATIONS
from clew.model.settings import Settings
from clew.store.config_file import flatten
from tests.support import generated, shop_code
from tests.support.repositories import Repo
from tests.support.serving import NO_MODELS, serving

DOCS = Path(__file__).parents[2] / "docs"
NOT_RUN_HERE = {"serve", "stop", "entity undo", "mcp", "setup", "ui", "restore-backup", "migrate"}
NOT_RUN_HERE |= {f"review {decision}" for decision in ("replace", "same", "both", "confirm", "undo")}
"""They take over the process, change the user's own files, or need an id that was printed before."""


def walk(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield prefix + name, command
        if isinstance(command, click.Group):
            yield from walk(command, f"{prefix}{name} ")


COMMANDS = dict(walk(clew))


def examples(command):
    return re.findall(r"^ +clew (.+)$", command.help or "", re.MULTILINE)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_and_its_options_are_documented(name):
    manual, command = (DOCS / "cli.md").read_text(), COMMANDS[name]
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]

    assert re.search(rf"`{name}\b", manual)
    assert any(example.startswith(name) for example in examples(command))
    assert [it.name for it in options if not it.help or not re.search(rf"{it.opts[-1]}(?![\w-])", manual)] == []


def test_every_route_setting_and_method_is_documented():
    http, settings, python = ((DOCS / f"{page}.md").read_text() for page in ("http", "settings", "python"))
    assert [row.name for row in OPERATIONS.values() if f"`{row.route}`" not in http] == []
    assert [name for name in flatten(Settings()) if f"`{name}`" not in settings] == []
    assert [name for name in dir(Memory) if not name.startswith("_") and f"`{name}(" not in python] == []


def test_what_follows_from_the_table_is_up_to_date():
    for path, text in generated.generated().items():
        assert path.read_text(encoding="utf-8") == text, generated.__doc__


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    Path("docs/mail.md").write_text("# Mail\n\nReceipts leave within a minute.")
    Path("memories.jsonl").write_text(
        '{"text": "Marek owns `herald` and `ledger`"}\n{"text": "herald uses Postgres"}\n'
    )
    Repo(tmp_path / "shop").commit("Open the shop", shop_code.FILES)
    Path("questions.jsonl").write_text('{"text": "who sends the receipts?", "gold": ["mailer"]}\n')
    # The commands that delete go last, so that the others find what they name.
    names = sorted(
        COMMANDS.keys() - NOT_RUN_HERE,
        key=lambda name: (name in ("forget", "entity ignore"), list(COMMANDS).index(name)),
    )
    names.sort(key=lambda name: not name.startswith(("remember", "import", "ingest", "token create", "entity alias")))

    with serving(tmp_path / "home", **NO_MODELS) as served:
        served.memory.sync(tmp_path / "shop")
        for name in names:
            monkeypatch.chdir(tmp_path / "shop" if name in SECTIONS["Code"] else tmp_path)
            for example in examples(COMMANDS[name]):
                assert served.cli(*shlex.split(example.partition(" > ")[0])).output, example
