"""Adding Clew's MCP server and hooks to a coding agent's files, and taking them out. All else there stays as it was."""

import codecs
import copy
import json
import math
import os
import re
import shlex
import shutil
import stat
import sys
import sysconfig
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from clew.agents.hook import CURSOR_EVENTS, PROMPT, START, STOP, TOOL, load_preferences
from clew.agents.tools import MATCHERS
from clew.client.profile import find_home
from clew.model.errors import Conflict, InvalidInput
from clew.store.files import replacing, writing_to

Table = dict[str, Any]
SERVER = "clew"
SPARE_SECONDS = 2
"""The agent's own timeout is this much longer than the hook's deadline."""
_OUR_COMMAND = re.compile(r"""(?:^|[\s/\\'"])(?:clew-hook(?:\.exe)?|clew\.agents\.hook)(?:$|[\s'"])""")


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


@dataclass(frozen=True)
class Setup:
    agent: str
    project: Path | None = None
    """The project's top folder. None sets up the user, for all projects."""
    capture: bool = False
    portable: bool = False
    """Name the programs without their paths, and no store, so that the files can be shared."""
    remove: bool = False

    def changes(self) -> list[Change]:
        """Every file is read and checked before any is written."""
        if self.capture and self.agent == "cursor":
            raise InvalidInput("Cursor's exchanges cannot be captured. Leave out --capture.")
        servers, hooks = self._files()
        return [plan(servers, self._edit_servers), plan(hooks, self._edit_hooks)]

    def catching_up(self) -> str | None:
        """The command that adds the hook for tools to an earlier set-up and keeps its options, if one is needed."""
        try:
            hooks = json.loads(self._files()[1].read_bytes())["hooks"]
            ours = {CURSOR_EVENTS.get(name, name): found for name in hooks if (found := _ours(hooks[name]))}
        except (OSError, ValueError, KeyError, TypeError):  # not set up, or by hand
            return None
        if not ours or TOOL in ours:
            return None
        portable = all(str(it[0].get("command")).startswith("clew-hook") for it in ours.values())
        options = {"--project": self.project, "--capture": STOP in ours, "--portable": portable}
        return " ".join(["clew setup", self.agent, *(name for name, given in options.items() if given)])

    def _files(self) -> tuple[Path, Path]:
        base = self.project or Path.home()
        variable = {"claude-code": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}.get(self.agent, "")
        moved = Path(os.environ[variable]).expanduser() if os.environ.get(variable) and not self.project else None
        if self.agent == "claude-code":
            servers = base / ".mcp.json" if self.project else (moved or base) / ".claude.json"
            return servers, (moved or base / ".claude") / "settings.json"
        folder = moved or base / f".{self.agent}"
        return folder / ("config.toml" if self.agent == "codex" else "mcp.json"), folder / "hooks.json"

    def _edit_servers(self, table: Table) -> None:
        key = "mcp_servers" if self.agent == "codex" else "mcpServers"
        if self.remove:
            if table.get(key) and SERVER in part(table, key, {}):
                _take(table, key, SERVER)
            return
        command, *arguments = self._program("clew", "clew")
        wanted: Table = {} if self.agent == "codex" else {"type": "stdio"}
        wanted |= {"command": command, "args": [*arguments, "mcp", "--source", self.agent]}
        variables = {"CURSOR_PROJECT_DIR": "${workspaceFolder}"} if self.agent == "cursor" else {}
        variables |= {"CLEW_HOME": home} if (home := self._home()) else {}
        whole = wanted | ({"env": variables} if variables else {})
        # What the user added to the entry stays, unless it would send the agent to a server elsewhere.
        server = part(part(table, key, {SERVER: whole}), SERVER, whole)
        if "url" in server:
            raise ValueError(f"its server `{SERVER}` has a url; remove that entry to have it replaced")
        _update(server, wanted)
        if variables:
            _update(part(server, "env", variables), variables)
        if not home and "CLEW_HOME" in (server.get("env") or ()):  # or tools and hooks would use different stores
            _take(server, "env", "CLEW_HOME")

    def _edit_hooks(self, table: Table) -> None:
        if self.remove and not table.get("hooks"):
            return
        cursor = self.agent == "cursor"
        events = [] if self.remove else [*CURSOR_EVENTS] if cursor else [START, PROMPT, TOOL, *[STOP] * self.capture]
        if cursor and events:
            table.setdefault("version", 1)
        hooks = part(table, "hooks", {})
        for event in dict.fromkeys([*hooks, *events]):
            if event in events:
                matcher = {"matcher": MATCHERS[self.agent]} if CURSOR_EVENTS.get(event, event) == TOOL else {}
                handler = self._handler()
                _put(part(hooks, event, []), handler, matcher | (handler if cursor else {"hooks": [handler]}))
            elif isinstance(hooks[event], list) and _remove_ours(hooks[event]) and not hooks[event]:
                _take(table, "hooks", event)

    def _handler(self) -> Table:
        words = [*self._program("clew-hook", "clew.agents.hook"), "--source", self.agent]
        words += ["--home", home] if (home := self._home()) else []
        timeout = math.ceil(load_preferences(find_home()).deadline_seconds) + SPARE_SECONDS
        return {"type": "command", **invocation(words, self.agent), "timeout": timeout}

    def _program(self, name: str, module: str) -> list[str]:
        """By its full path, since an editor's PATH seldom holds a virtual environment."""
        if self.portable:
            return [name]
        folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))]
        found = shutil.which(name, path=os.pathsep.join(folders))
        return [found] if found else [sys.executable, "-P", "-m", module]

    def _home(self) -> str | None:
        """An editor does not see the variables of the shell in which this runs."""
        return str(find_home()) if os.environ.get("CLEW_HOME") and not self.portable else None


def check_setups(root: Path | None) -> dict[str, str] | None:
    """A check for `doctor`, of the user's files and those of the project at `root`; None if nothing is missing."""
    setups = (Setup(agent, project) for agent in MATCHERS for project in dict.fromkeys([None, root]))
    if not (commands := [f"`{command}`" for it in setups if (command := it.catching_up())]):
        return None
    detail = "An agent was set up by an earlier version, and gets no notes on the files and commands that it uses."
    return {"name": "setup", "status": "warning", "detail": detail, "fix": f"Run {' and '.join(commands)}."}


def invocation(words: list[str], agent: str, windows: bool = os.name == "nt") -> Table:
    """The fields of a hook that say what to run."""
    words = [word.replace("\\", "/") for word in words] if windows else words
    quoted = [_for_powershell(word) if windows else shlex.quote(word) for word in words]
    # With `args` Claude Code uses no shell, and no quoting suits both that it may pick on Windows. A plain line is
    # kept where it will do, since its older versions and other agents that read this file know nothing of `args`.
    if agent == "claude-code" and quoted != words:
        return {"command": words[0], "args": words[1:]}
    # Cursor and Codex run hooks in PowerShell, where a quoted program without `&` is only a string.
    return {"command": " ".join(["&", *quoted] if windows and quoted[0] != words[0] else quoted)}


def _for_powershell(word: str) -> str:
    return word if re.fullmatch(r"[\w./:-]+", word) else "'" + re.sub("(['‘’])", r"\1\1", word) + "'"


def _update(table: Table, values: Table) -> None:
    for key, value in values.items():
        if table.get(key) != value:
            table[key] = value


def _take(table: Table, key: str, name: str) -> None:
    """Remove `name` from the table under `key`, and that table if nothing else is in it."""
    del table[key][name]
    if not table[key] and key in table:
        del table[key]


def _put(entries: list[Any], handler: Table, wrapped: Table) -> None:
    """Exactly one handler is ours. It keeps its place, so that running set-up again changes nothing."""
    ours = _ours(entries)
    if len(ours) == 1:
        ours[0].update(handler)
        if "args" not in handler:
            ours[0].pop("args", None)
    else:
        _remove_ours(entries)
        entries.append(wrapped)


def _ours(entries: list[Any]) -> list[Table]:
    return [it for entry in entries for it in (entry, *_handlers(entry)) if _is_ours(it)]


def _remove_ours(entries: list[Any]) -> bool:
    """Whether there were any. A group goes only if nothing of the user's is left in it."""
    found, kept = False, []
    for entry in entries:
        handlers = _handlers(entry)
        if _is_ours(entry) or any(map(_is_ours, handlers)):
            found = True
            handlers[:] = [it for it in handlers if not _is_ours(it)]
            if not handlers:
                continue
        kept.append(entry)
    entries[:] = kept
    return found


def _handlers(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OUR_COMMAND.search(f"{handler.get('command')} {handler.get('args')}"))
