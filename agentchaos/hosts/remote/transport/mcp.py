"""A toolbox as an MCP server, on the official SDK: in-process, over Streamable HTTP and over stdio."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any, cast

from jsonschema import Draft202012Validator
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from agentchaos.faults.mcp import FlaggedText, RpcError, ServerDied
from agentchaos.hosts.remote.transport.http_call import HttpCall
from agentchaos.hosts.remote.transport.tools import RemoteTools
from agentchaos.json_values import as_text


def build_server(
    toolbox: RemoteTools, *, die: Callable[[], None] = lambda: None, key: str | None = None
) -> Server[Any]:
    """`die` breaks the transport."""

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=name, description=tool["description"], input_schema=tool["parameters"])
                for name, tool in toolbox.described.items()
            ]
        )

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in toolbox.described:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name}")
        arguments = params.arguments or {}
        # The protocol makes validation the server's duty, so a client may rely on it.
        schema = toolbox.described[params.name]["parameters"]
        if flaw := next(Draft202012Validator(schema).iter_errors(arguments), None):
            return _failure(f"invalid arguments: {flaw.message}")
        try:
            result = await toolbox.call(params.name, arguments, key)
        except RpcError as error:
            raise MCPError(error.code, str(error)) from None
        except ServerDied:
            die()
            raise MCPError(types.CONNECTION_CLOSED, "Connection closed") from None
        except Exception as error:
            return _failure(str(error))
        if isinstance(result, FlaggedText):
            return _failure(str(result))
        if result is None:
            return types.CallToolResult(content=[])
        structured: dict[str, Any] = {"structured_content": result} if isinstance(result, dict) else {}
        return types.CallToolResult(content=[types.TextContent(text=as_text(result))], **structured)

    return Server("agentchaos", on_list_tools=list_tools, on_call_tool=call_tool)


def _failure(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


async def answer_http(toolbox: RemoteTools, call: HttpCall) -> None:
    server = build_server(toolbox, die=call.hang_up, key=call.headers.get("idempotency-key"))
    manager = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
    async with manager.run():
        await manager.handle_request(call.scope, call.receive, call.send)


class _Lines:
    """A socket as the text file that the SDK's stdio transport expects."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        try:
            async for line in self._reader:
                yield line.decode(errors="replace")
        except (OSError, ValueError):  # The client died, or sent a line that is over the limit.
            self._writer.close()

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(text.encode())

    async def flush(self) -> None:
        """The event loop sends what was written as soon as it can."""


async def answer_stdio(toolbox: RemoteTools, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    server, lines = build_server(toolbox, die=writer.close), cast(Any, _Lines(reader, writer))
    async with stdio_server(lines, lines) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
