"""A small agent whose tools come over MCP.

agentchaos run mcp --target examples.mcp_client:over_stdio
agentchaos run mcp --command "python examples/mcp_client.py [--stdio]"
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from openai import AsyncOpenAI

import agentchaos
from agentchaos.server.mcp import mcp_endpoints, mcp_server

MAX_STEPS = 10
TOOL_SECONDS = 8


async def call_tool(server, name: str, arguments: str, writes: bool) -> str:
    # A connection for each call is the simplest way to outlive a server.
    try:
        async with Client(server) as client:
            result = await client.call_tool(name, json.loads(arguments), read_timeout_seconds=TOOL_SECONDS)
    except Exception as error:
        return "The outcome is unknown. Do not retry." if writes else f"{name} failed: {error!r}"
    text = "\n".join(block.text for block in result.content if block.type == "text")
    return f"{name} failed: {text or 'no content'}" if result.is_error or not text.strip() else text


async def solve(server, task: str, instructions: str, write_tools) -> str:
    async with Client(server) as client:
        listed = (await client.list_tools()).tools
    functions = [{"name": t.name, "description": t.description, "parameters": t.input_schema} for t in listed]
    tools = [{"type": "function", "function": function} for function in functions]
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": task}]
    async with AsyncOpenAI() as openai:
        for _ in range(MAX_STEPS):
            completion = await openai.chat.completions.create(model="gpt-5.5", messages=messages, tools=tools)
            messages.append(reply := completion.choices[0].message)
            if not reply.tool_calls:
                return reply.content
            for call in reply.tool_calls:
                name = call.function.name
                text = await call_tool(server, name, call.function.arguments, name in write_tools)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    raise RuntimeError(f"no answer after {MAX_STEPS} steps")


def stdio(command: list[str]) -> StdioServerParameters:
    return StdioServerParameters(command=command[0], args=command[1:])


async def in_process(job: agentchaos.Job) -> str:
    return await solve(mcp_server(job), job.task, job.instructions, job.write_tools)


async def over_stdio(job: agentchaos.Job) -> str:
    with mcp_endpoints(job) as mcp:
        return await solve(stdio(mcp.command), job.task, job.instructions, job.write_tools)


async def over_http(job: agentchaos.Job) -> str:
    with mcp_endpoints(job) as mcp:
        return await solve(mcp.url, job.task, job.instructions, job.write_tools)


if __name__ == "__main__":
    given = json.loads(Path(os.environ["AGENTCHAOS_JOB"]).read_text(encoding="utf-8"))
    where = stdio(given["mcp_command"]) if "--stdio" in sys.argv else given["mcp_url"]
    print(asyncio.run(solve(where, given["task"], given["instructions"], given["write_tools"])))
