"""Editing another program's JSON or TOML file, so that all but the edit stays as it was."""

import codecs
import copy
import json
import re
import stat
import tomllib
from collections.abc import Callable
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from clew.model.errors import Conflict, InvalidInput
from clew.store.private_files import replacing, writing_to

Table = dict[str, Any]


class Change(NamedTuple):
    path: Path
    before: bytes | None
    """None when there is no such file."""
    after: bytes | None

    def diff(self) -> str:
        old, new = ((data or b"").decode("utf-8-sig").splitlines() for data in (self.before, self.after))
        # Little context, since the lines around may hold other servers' keys.
        return "\n".join(unified_diff(old, new, str(self.path), str(self.path), n=1, lineterm=""))

    def apply(self) -> None:
        if self.after is None or self.after == self.before:
            return
        with writing_to(self.path.parent):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            mode = None if self.before is None else stat.S_IMODE(self.path.stat().st_mode)
            with replacing(self.path) as file:
                file.write(self.after)
                if _read(self.path) != self.before:
                    raise Conflict(f"{self.path} changed just now, so it was left as it is. Run this again.")
            if mode is not None:
                self.path.chmod(mode)


def plan(path: Path, edit: Callable[[Table], None]) -> Change:
    """What `edit` would make of the file. It raises ValueError for a part that has the wrong shape."""
    before = _read(path)
    try:
        text = (before or b"").decode("utf-8-sig")
        edited = (_edit_toml if path.suffix == ".toml" else _edit_json)(text, edit)
    except (ValueError, TOMLKitError, RecursionError) as error:
        advice = "Correct it" + ("" if path.suffix == ".toml" else " (JSON has no comments or trailing commas)")
        raise InvalidInput(f"Cannot edit {path}: {error}. Nothing was changed. {advice}, and run this again.") from None
    if edited is None:
        return Change(path, before, before)
    if "\r\n" in text:
        edited = re.sub(r"\r?\n", "\r\n", edited)
    mark = codecs.BOM_UTF8 if (before or b"").startswith(codecs.BOM_UTF8) else b""
    # Half of a surrogate pair, which JavaScript writes when it cuts a string, goes back as the escape that it was.
    return Change(path, before, mark + edited.encode(errors="backslashreplace"))


def part(table: Table, key: str, empty: Any) -> Any:
    """The table or list under `key`, which is added if it is missing."""
    if table.get(key) is None:
        table[key] = empty
    if not isinstance(table[key], list if isinstance(empty, list) else dict):
        raise ValueError(f"`{key}` is not {'a list' if isinstance(empty, list) else 'a table of names'}")
    return table[key]


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Nothing was changed. Check its owner.") from None


def _edit_json(text: str, edit: Callable[[Table], None]) -> str | None:
    original = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
    if not isinstance(original, dict):
        raise ValueError("it does not hold a JSON object")
    table = copy.deepcopy(original)
    edit(table)
    if table == original:
        return None
    indent = re.search(r"^[ \t]+(?=\")", text, re.MULTILINE)
    ending = text[len(text.rstrip()) :] if original else "\n"
    return json.dumps(table, indent=indent[0] if indent else 2, ensure_ascii=False, allow_nan=False) + ending


def _without_repeats(pairs: list[tuple[str, Any]]) -> Table:
    table = dict(pairs)
    if len(table) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"it has the key {next(key for key in table if keys.count(key) > 1)!r} twice")
    return table


def _edit_toml(text: str, edit: Callable[[Table], None]) -> str | None:
    """The edit is also made on plain values, to prove that the file's text now says just that."""
    document = tomlkit.parse(text)
    original, expected = document.unwrap(), document.unwrap()
    edit(expected)
    if expected == original:
        return None
    edit(document)
    # A new table in the middle would swallow any bare keys after it, and then only the end is safe.
    for edited in (document.as_string(), f"{text}\n{tomlkit.dumps(_added(original, expected))}"):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited) == expected:
                return edited if text.endswith("\n\n") else edited.rstrip("\r\n") + "\n"
    raise ValueError("its layout cannot be kept; write each server as a table, such as [mcp_servers.name]")


def _added(old: Table, new: Table) -> Table:
    return {
        key: _added(old[key], value) if isinstance(old.get(key), dict) else value
        for key, value in new.items()
        if old.get(key) != value
    }
