"""The MCP server, given a way to run operations. Importing the SDK takes seconds, so the daemon does it on demand."""

from typing import Any, Protocol

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from clew.api.mcp.handshake import INSTRUCTIONS, SERVER, for_client, reads_text
from clew.api.mcp.tools import TOOLS, CallOrigin, described_tools
from clew.client.transport import Json
from clew.model.errors import ClewError

Context = ServerRequestContext[Any, Any]
UNNAMED_SOURCE = "mcp"


class Backend(Protocol):
    def origin(self, context: Context) -> CallOrigin: ...

    async def call(self, context: Context, operation: str, fields: Json) -> Json: ...


def create_server(backend: Backend) -> Server[Any]:
    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        tools = for_client(described_tools(), _program(context))
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in tools])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        tool = TOOLS.get(params.name)
        if tool is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. The tools are: {', '.join(TOOLS)}.")
        try:
            fields = tool.fields(params.arguments or {}, backend.origin(context))
            body = await backend.call(context, tool.operation, fields)
        except ClewError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        body = {name: value for name, value in body.items() if name in tool.response.model_fields}
        text = "\n".join([*tool.render(body), *(f"Notice: {notice}" for notice in body.get("notices", ()))])
        if reads_text(_program(context)):
            return types.CallToolResult(content=[types.TextContent(text=text)])
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=body)

    server: Server[Any] = Server(
        SERVER["name"],
        title=SERVER["title"],
        version=SERVER["version"],
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # the SDK's own tracing: Clew sends no telemetry
    return server


def client_name(context: Context) -> str:
    """What the agent's program calls itself, where the protocol carries that."""
    params = context.session.client_params
    return (params.client_info.name.strip()[:100] if params else "") or UNNAMED_SOURCE


def client_session(context: Context) -> str | None:
    """Codex names its session in each call."""
    session = dict(context.meta or {}).get("sessionId")
    return session.strip()[:100] or None if isinstance(session, str) else None


def _program(context: Context) -> str:
    """Over HTTP the older protocols name the client only in `initialize`, which a server without sessions forgets."""
    if context.session.client_params or context.request is None:
        return client_name(context)
    return str(context.request.headers.get("user-agent", ""))
