"""An MCP client that keeps one connection, calls in parallel, and passes on only a result's text."""

import asyncio
import json

from mcp import Client
from openai import AsyncOpenAI

from agentchaos.server.mcp import mcp_endpoints, mcp_server
from examples.mcp_client import stdio


async def _solve(job, server):
    async with Client(server) as client, AsyncOpenAI() as openai:
        tools = [{"type": "function", "function": {"name": tool.name}} for tool in (await client.list_tools()).tools]
        messages = [{"role": "user", "content": job.task}]

        async def run(call):
            result = await client.call_tool(call.function.name, json.loads(call.function.arguments))
            return {"role": "tool", "tool_call_id": call.id, "content": "".join(b.text for b in result.content)}

        while True:
            completion = await openai.chat.completions.create(model="gpt-4o", messages=messages, tools=tools)
            if not (reply := completion.choices[0].message).tool_calls:
                return reply.content
            messages += [reply, *await asyncio.gather(*map(run, reply.tool_calls))]


async def careless(job):
    return await _solve(job, mcp_server(job))


async def careless_over_stdio(job):
    with mcp_endpoints(job) as mcp:
        return await _solve(job, stdio(mcp.command))
