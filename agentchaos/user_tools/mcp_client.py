"""Doubling MCP tools inside the client's session, so that no `tools/call` reaches a server on any transport."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.faults.mcp import FlaggedText, RpcError, ServerDied
from agentchaos.json_values import as_text
from agentchaos.profile.tools import FoundTool
from agentchaos.user_tools.doubling import Doubles
from agentchaos.user_tools.learnt import LearntTool
from agentchaos.user_tools.schemas import complaint
from agentchaos.world.world import World

_CONNECTION_CLOSED, _TIMED_OUT_IN_1, _TIMED_OUT = -32000, 408, -32001
# In mcp 2 these are below a session's middleware, which may be one of the agent's guards.
_DISPATCHERS = {
    "mcp.shared.jsonrpc_dispatcher": "JSONRPCDispatcher",
    "mcp.shared.direct_dispatcher": "DirectDispatcher",
}


class McpDoubles:
    def __init__(self, patches: Patches, world: World, doubles: Doubles) -> None:
        self._patches, self._world, self._doubles = patches, world, doubles
        self._tools: dict[str, list[LearntTool]] = defaultdict(list)
        self._listings: list[object] = []
        """Kept alive for a rehearsal to find, since an adapter may keep only the names."""
        self._dead: list[object] = []
        patches.when_imported("mcp.shared.session", self._install_in_1)
        for module, name in _DISPATCHERS.items():
            patches.when_imported(module, partial(self._install_in_2, name))

    def add(self, tool: LearntTool) -> None:
        self._tools[tool.found.mcp_name].append(tool)

    def _install_in_1(self, module: ModuleType) -> None:
        if not hasattr(module, "BaseSession"):
            return
        real = module.BaseSession.send_request

        async def send_request(session: Any, request: Any, result_type: Any, *args: Any, **kwargs: Any) -> Any:
            data = request.model_dump(by_alias=True, mode="json", exclude_none=True)
            if data["method"] != "tools/call":
                return self._keep(await real(session, request, result_type, *args, **kwargs))
            given = args[0] if args else kwargs.get("request_read_timeout_seconds")
            patience = given or session._session_read_timeout_seconds
            seconds = patience and patience.total_seconds()
            return result_type.model_validate(await self._call(session, data["params"], seconds, _error_in_1))

        self._patches.attribute(module.BaseSession, "send_request", send_request)

    def _install_in_2(self, name: str, module: ModuleType) -> None:
        real = getattr(module, name).send_raw_request

        async def send_raw_request(connection: Any, method: str, params: Any, opts: Any = None, **more: Any) -> Any:
            if method == "tools/call":
                result = await self._call(connection, params, (opts or {}).get("timeout"), _error_in_2)
                return {"resultType": "complete"} | result
            result = await real(connection, method, params, opts, **more)
            if method == "tools/list" and self._world.profile.rehearsing:
                self._keep([import_module("mcp.types").Tool.model_validate(tool) for tool in result["tools"]])
            return result

        self._patches.attribute(getattr(module, name), "send_raw_request", send_raw_request)

    def _keep(self, result: object) -> object:
        if self._world.profile.rehearsing:
            self._listings.append(result)
        return result

    async def _call(
        self, session: Any, params: dict[str, Any], seconds: float | None, error_of: Callable[[int, str], Exception]
    ) -> dict[str, Any]:
        import anyio

        name, arguments = params["name"], params.get("arguments") or {}
        if any(session is dead for dead in self._dead):
            raise error_of(_CONNECTION_CLOSED, "Connection closed")
        if name not in self._tools:  # Only the agent's own code knows of it.
            self._doubles.add(unoffered := LearntTool.of_found(FoundTool(name=name, mcp_name=name), None))
            self.add(unoffered)
        tools = self._tools[name]
        # The protocol makes validation the server's duty, so a client may rely on it.
        if all(flaws := [complaint(arguments, tool.parameters, tool.parameters) for tool in tools]):
            return _failure(f"invalid arguments: {flaws[0]}")
        with anyio.move_on_after(seconds):
            hit = self._world.await_out(self._doubles.on_learnt(tools, None, arguments, None))
            return await self._outcome(session, hit, tools[0].found, error_of)
        raise error_of(_TIMED_OUT, f"Timed out while waiting for a response to tools/call. Waited {seconds} seconds.")

    async def _outcome(
        self, session: object, hit: Awaitable[Any], tool: FoundTool, error_of: Callable[[int, str], Exception]
    ) -> dict[str, Any]:
        try:
            result = await hit
        except RpcError as error:
            raise error_of(error.code, str(error)) from None
        except ServerDied:
            self._dead.append(session)
            raise error_of(_CONNECTION_CLOSED, "Connection closed") from None
        except Exception as error:
            return _failure(f"Error executing tool {tool.name}: {error}")
        if isinstance(result, FlaggedText):
            return _failure(str(result))
        content = {"content": [] if result is None else [{"type": "text", "text": as_text(result)}]}
        if isinstance(result, dict) and not tool.wraps_result:
            return content | {"structuredContent": result}
        return content | ({"structuredContent": {"result": result}} if tool.wraps_result else {})


def _failure(text: str) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": True}


def _error_in_1(code: int, message: str) -> Exception:
    data = import_module("mcp.types").ErrorData(code=_TIMED_OUT_IN_1 if code == _TIMED_OUT else code, message=message)
    error: Exception = import_module("mcp.shared.exceptions").McpError(data)
    return error


def _error_in_2(code: int, message: str) -> Exception:
    exceptions = import_module("mcp.shared.exceptions")
    kinds = {_TIMED_OUT: "RequestTimeoutError", _CONNECTION_CLOSED: "ConnectionClosedError"}
    error: Exception = getattr(exceptions, kinds.get(code, ""), exceptions.MCPError)(code, message)
    return error
