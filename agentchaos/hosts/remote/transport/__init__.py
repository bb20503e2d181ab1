"""Loopback HTTP and MCP, with nothing of scenarios in them."""
