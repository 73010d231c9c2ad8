"""Adding Clew's MCP server and hooks to a coding agent's configuration, and taking them out again."""

import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clew.agents.config_files import Change, Table, part, plan
from clew.agents.events import CURSOR_EVENTS, PROMPT, START, STOP, load_preferences
from clew.client.profile import find_home
from clew.model.errors import InvalidInput

SERVER = "clew"
SPARE_SECONDS = 2
"""The agent's own timeout is this much longer than the hook's deadline."""
_OUR_COMMAND = re.compile(r"""(?:^|[\s/\\'"])(?:clew-hook(?:\.exe)?|clew\.agents\.hook)(?:$|[\s'"])""")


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
        events = [] if self.remove else [*CURSOR_EVENTS] if cursor else [START, PROMPT, *[STOP] * self.capture]
        if cursor and events:
            table.setdefault("version", 1)
        hooks = part(table, "hooks", {})
        for event in dict.fromkeys([*hooks, *events]):
            if event in events:
                handler = self._handler()
                _put(part(hooks, event, []), handler, handler if cursor else {"hooks": [handler]})
            elif isinstance(hooks[event], list) and _remove_ours(hooks[event]) and not hooks[event]:
                _take(table, "hooks", event)

    def _handler(self) -> Table:
        words = [*self._program("clew-hook", "clew.agents.hook"), "--source", self.agent]
        words += ["--home", home] if (home := self._home()) else []
        timeout = math.ceil(load_preferences(find_home()).deadline_seconds) + SPARE_SECONDS
        return {"type": "command", "command": command_line(words, self.agent), "timeout": timeout}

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


def command_line(words: list[str], agent: str, windows: bool = os.name == "nt") -> str:
    if not windows:
        return shlex.join(words)
    words = [word.replace("\\", "/") for word in words]
    if agent != "codex":
        return subprocess.list2cmdline(words)
    # Codex runs hooks in PowerShell, where a quoted program without `&` is only a string.
    quoted = [
        word if re.fullmatch(r"[\w./:-]+", word) else "'" + re.sub("(['‘’])", r"\1\1", word) + "'" for word in words
    ]
    return " ".join(["&", *quoted] if quoted[0] != words[0] else quoted)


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
    ours = [it for entry in entries for it in (entry, *_handlers(entry)) if _is_ours(it)]
    if len(ours) == 1:
        ours[0].update(handler)
    else:
        _remove_ours(entries)
        entries.append(wrapped)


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
    return isinstance(handler, dict) and bool(_OUR_COMMAND.search(str(handler.get("command", ""))))
