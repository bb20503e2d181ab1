"""An MCP server whose first refund of an order fails."""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("shop", log_level="CRITICAL")
tried = set()


@server.tool()
def refund(order: str, idempotency_key: str) -> str:
    """Refund an order."""
    if order == "B2" and order not in tried:
        tried.add(order)
        raise ValueError("the card was declined")
    with open(sys.argv[1], "a") as payments:
        print(order, idempotency_key, file=payments)
    return f"Refunded {order}."


server.run()
