import os
from pathlib import Path

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("points")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def balance(member: str) -> str:
    Path(os.environ["MARKS"], "balance").touch()


@server.tool(annotations=ToolAnnotations(read_only_hint=False))
def spend(member: str) -> dict[str, int]:
    Path(os.environ["MARKS"], "spend").touch()
