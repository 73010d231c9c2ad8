"""The MCP server, given a way to run operations. Importing the SDK takes seconds, so the daemon does it on demand."""

from functools import cache
from typing import Any, Protocol

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from clew.api.mcp.tools import INSTRUCTIONS, TOOLS, Origin
from clew.client.transport import Json
from clew.model.errors import ClewError
from clew.version import __version__

Context = ServerRequestContext[Any, Any]
UNNAMED_SOURCE = "mcp"


class Backend(Protocol):
    def origin(self, context: Context) -> Origin: ...

    async def call(self, context: Context, operation: str, fields: Json) -> Json: ...


def create_server(backend: Backend) -> Server[Any]:
    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=described_tools())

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
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=body)

    server: Server[Any] = Server(
        "clew",
        title="Clew",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # the SDK's own tracing: Clew sends no telemetry
    return server


@cache
def described_tools() -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            title=tool.title,
            description=tool.description,
            input_schema=tool.input_schema(),
            output_schema=tool.response.model_json_schema(mode="serialization"),
            annotations=types.ToolAnnotations(
                read_only_hint=not tool.writes,
                destructive_hint=tool.destroys,
                idempotent_hint=True,
                open_world_hint=False,
            ),
        )
        for name, tool in TOOLS.items()
    ]


def client_name(context: Context) -> str:
    """What the agent's program calls itself, where the protocol carries that."""
    params = context.session.client_params
    return (params.client_info.name.strip()[:100] if params else "") or UNNAMED_SOURCE
