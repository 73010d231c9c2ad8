"""MCP over stdio: a thin client of the daemon, which is not looked for until the first tool is called.

The SDK is imported once the handshake is over, since an agent does not wait for it.
"""

import json
import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clew.agents import state
from clew.api.mcp.handshake import Handshake
from clew.client.client import Client, connect
from clew.client.profile import find_home
from clew.client.transport import Json

if TYPE_CHECKING:
    from clew.api.mcp.server import Context
    from clew.api.mcp.tools import CallOrigin

FOLDER_VARIABLES = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR")
"""An editor may start its servers anywhere, and then names the project's folder in one of these."""
START_GAP_SECONDS = 60
"""A session's first hook may run a little before this process does."""
TOOLS_FILE = "mcp-tools.json"


class Daemon:
    def __init__(self, source: str | None) -> None:
        self._source, self._home = source, find_home()
        self._since = time.time() - START_GAP_SECONDS
        self._session = os.environ.get("CLAUDE_CODE_SESSION_ID") or str(uuid.uuid4())

    @cached_property
    def _client(self) -> Client:
        """Made late, so that a wrong setting is a tool's error for the agent to pass on, not a server that is dead."""
        named = (Path(os.environ[name]) for name in FOLDER_VARIABLES if os.environ.get(name))
        return connect("mcp", self._home, folder=next((it for it in named if it.is_dir()), None))

    def origin(self, context: "Context") -> "CallOrigin":
        from clew.api.mcp.server import client_name, client_session
        from clew.api.mcp.tools import CallOrigin

        project = self._client.project()
        # The hook knows better than this process, which outlives a `/clear` and so its first session.
        known = client_session(context) or state.announced(self._home, project, self._since)
        session = self._client.profile.session or known or self._session
        return CallOrigin(self._source or client_name(context), project, session)

    async def call(self, context: "Context", operation: str, fields: Json) -> Json:
        from anyio import to_thread

        return await to_thread.run_sync(self._client.call, operation, fields, abandon_on_cancel=True)


def serve(source: str | None) -> None:
    """Until the agent closes stdin."""
    daemon = Daemon(source)
    lines = (line.decode(errors="replace") for line in sys.stdin.buffer)
    handed_over, answered = _shake_hands(lines)

    import anyio
    from mcp.server.stdio import stdio_server

    from clew.api.mcp.server import create_server

    server = create_server(daemon)
    wire: Any = _Wire(chain(handed_over, lines), answered)

    async def run() -> None:
        async with stdio_server(anyio.wrap_file(wire), anyio.wrap_file(wire)) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


def listed_tools(home: Path) -> list[Json]:
    """Kept in the store's folder, since describing the tools takes most of the time that an agent waits."""
    package, path = Path(__file__).parents[1], home / TOOLS_FILE
    sources = [*package.glob("model/*.py"), *package.glob("api/mcp/*.py")]
    made_from = f"{package} {sum(it.stat().st_mtime_ns + it.stat().st_size for it in sources)}"
    with suppress(OSError, ValueError, TypeError, KeyError):
        return list(json.loads(path.read_bytes())[made_from])
    from clew.api.mcp.tools import described_tools

    with suppress(OSError):  # the next start describes them again
        state.write(path, json.dumps({made_from: described_tools()}))
    return described_tools()


def _shake_hands(lines: Iterator[str]) -> tuple[list[str], list[object]]:
    """Answer until the tools are listed. Returns the lines that the SDK must see, and the ids answered among them."""
    handshake = Handshake(lambda: listed_tools(find_home()))
    handed_over, answered = list[str](), list[object]()
    for line in lines:
        try:
            message = json.loads(line)
            method, result = message["method"], None
            if "id" in message:
                result = handshake.result(method, message.get("params") or {})
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            method = result = None
        if result is not None:
            _send(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}) + "\n")
        # The SDK never sees `server/discover`: after that it would refuse a client that falls back to `initialize`.
        if result is None or method == "initialize":
            handed_over.append(line)
            answered += [] if result is None else [message["id"]]
        if method == "tools/list" or (result is None and method != "notifications/initialized"):
            break
    return handed_over, answered


class _Wire:
    """Standard input and output as the SDK uses them, without its second answer to a request."""

    def __init__(self, lines: Iterator[str], answered: list[object]) -> None:
        self._lines, self._answered = lines, answered

    def readline(self) -> str:
        return next(self._lines, "")

    def write(self, line: str) -> None:
        if self._answered and (id := json.loads(line).get("id")) in self._answered:
            self._answered.remove(id)
        else:
            _send(line)

    def flush(self) -> None:
        """Each line is flushed as it is written."""


def _send(line: str) -> None:
    sys.stdout.buffer.write(line.encode())
    sys.stdout.buffer.flush()
