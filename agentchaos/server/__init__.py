"""A job's tools over MCP. See `agentchaos.server.mcp`."""
