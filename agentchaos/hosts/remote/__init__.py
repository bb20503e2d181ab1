"""The world on a loopback port, for agents in any language and for tools over MCP."""

from importlib.util import find_spec

from agentchaos.errors import UsageError

if _missing := [name for name in ("httptools", "mcp", "uvicorn") if find_spec(name) is None]:
    raise UsageError(
        f"this needs the `server` extra ({', '.join(_missing)} not found); "
        'in the agentchaos checkout, run: pip install ".[server]"'
    )
