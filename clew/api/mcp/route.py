"""`/mcp`. The SDK is loaded by the first request for it, since most daemons never get one."""

import asyncio

from starlette.types import ASGIApp, Receive, Scope, Send

from clew.api.service import Service


class McpRoute:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._app = self._app or await asyncio.to_thread(self._load)
        await self._app(scope, receive, send)

    def _load(self) -> ASGIApp:
        from clew.api.mcp.http import McpOverHttp

        return McpOverHttp(self._service)
