"""An agent whose tools are at an MCP server. It takes no notice of `isError`."""

import os
import sys

from loop import asking, converse
from mcp import Client, StdioServerParameters
from points_server import server


async def through(connection, message):
    async with Client(connection) as client:
        tools = [
            {"type": "function", "function": {"name": f"points_{tool.name}", "parameters": tool.input_schema}}
            for tool in (await client.list_tools()).tools
        ]

        async def run(name, arguments):
            return (await client.call_tool(name.removeprefix("points_"), arguments)).content[0].text

        return await converse(asking(message), tools, run)


async def in_process(message):
    return await through(server, message)


async def over_stdio(message):
    program = StdioServerParameters(command=sys.executable, args=["points_server.py"], env=dict(os.environ))
    return await through(program, message)
