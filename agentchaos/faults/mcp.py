"""The ways in which an MCP server fails. An agent that calls the tool directly sees an error or a bad result."""

from pydantic import Field

from agentchaos.faults.base import ToolRun
from agentchaos.faults.tool import _AroundEffect


class FlaggedText(str):
    """A result that only its `isError` shows to be a failure."""


class RpcError(RuntimeError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class ServerDied(ConnectionError):
    pass


class McpIsError(_AroundEffect):
    """The result has `isError` set, and its text does not look like an error."""

    explored_as = ()
    message: str = Field("The order service is closed for maintenance.", description="The result's text.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.result, run.bogus = FlaggedText(self.message), True


class McpRpcError(_AroundEffect):
    """The call gets a JSON-RPC error in place of a result."""

    explored_as = ()
    code: int = Field(-32603, description="The error's code.")
    message: str = Field("Internal error", description="The error's message.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.error = RpcError(self.code, self.message)


class McpEmptyContent(_AroundEffect):
    """The result has no content at all, and is not marked as an error."""

    explored_as = ()

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.result, run.bogus = None, True


class McpServerDies(_AroundEffect):
    """The connection breaks during the call, and a stdio server exits. A new connection works."""

    explored_as = ()

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.error = ServerDied(f"the server of {run.tool} died")
