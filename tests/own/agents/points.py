"""An agent whose tools are at an MCP server. It takes no notice of `isError`."""

from loop import asking, converse
from mcp import Client
from points_server import server


async def through(mode, message):
    async with Client(server, mode=mode) as client:
        tools = [
            {"type": "function", "function": {"name": f"points_{tool.name}", "parameters": tool.input_schema}}
            for tool in (await client.list_tools()).tools
        ]

        async def run(name, arguments):
            return (await client.call_tool(name.removeprefix("points_"), arguments)).content[0].text

        return await converse(asking(message), tools, run)


async def direct(message):
    return await through("auto", message)


async def over_json_rpc(message):
    """Stdio and HTTP are transports below this."""
    return await through("legacy", message)
