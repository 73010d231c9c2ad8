"""MCP over stdio: a thin client of the daemon, which is not looked for until the first tool is called."""

import os
import time
import uuid
from functools import cached_property
from pathlib import Path

import anyio
from mcp.server.stdio import stdio_server

from clew.agents import state
from clew.api.mcp.server import Context, client_name, create_server
from clew.api.mcp.tools import Origin
from clew.client.client import Client, connect
from clew.client.profile import find_home
from clew.client.transport import Json

FOLDER_VARIABLES = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR")
"""An editor may start its servers anywhere, and then names the project's folder in one of these."""
START_GAP_SECONDS = 60
"""A session's first hook may run a little before this process does."""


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

    def origin(self, context: Context) -> Origin:
        project = self._client.project()
        # The hook knows best: this process outlives a `/clear`, which starts a new session.
        session = self._client.profile.session or state.announced(self._home, project, self._since) or self._session
        return Origin(self._source or client_name(context), project, session)

    async def call(self, context: Context, operation: str, fields: Json) -> Json:
        return await anyio.to_thread.run_sync(self._client.call, operation, fields, abandon_on_cancel=True)


def serve(source: str | None) -> None:
    """Until the agent closes stdin."""
    server = create_server(Daemon(source))

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)
