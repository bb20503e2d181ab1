"""A job's tools over MCP, for a Python target. Time stays simulated."""

import asyncio
import contextvars
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple

from mcp.server.lowlevel import Server

from agentchaos.hosts.remote.transport.listener import Listener
from agentchaos.hosts.remote.transport.mcp import build_server
from agentchaos.hosts.remote.transport.tools import RemoteTools
from agentchaos.job import Job
from agentchaos.scenario.plan import KEY_PARAMETER

__all__ = ["Endpoints", "mcp_endpoints", "mcp_server"]

_TRANSIT_SECONDS = 0.1
"""Calls that were sent together get this long to arrive, before a tool's wait makes the clock jump."""


class Endpoints(NamedTuple):
    url: str
    """For Streamable HTTP."""
    command: list[str]
    """The program and arguments of a stdio server."""


def mcp_server(job: Job) -> Server[Any]:
    """For a client in this process: `mcp.Client(mcp_server(job))`."""
    return build_server(_toolbox(job, 0))


@contextmanager
def mcp_endpoints(job: Job) -> Iterator[Endpoints]:
    """For a client, sync or async, that wants a URL or a command."""
    listener = _JobListener(_toolbox(job, _TRANSIT_SECONDS))
    ready: Future[asyncio.Future[None]] = Future()

    async def listen() -> None:
        try:
            async with listener.listening():
                ready.set_result(over := asyncio.get_running_loop().create_future())
                await over
        except Exception as error:
            ready.set_exception(error)

    # The copied context tells the doubles which agent of a fleet is calling.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(asyncio.run, listen()), daemon=True)
    thread.start()
    over = ready.result()
    try:
        yield Endpoints(f"{listener.url(0)}/mcp", listener.mcp_command(0))
    finally:
        over.get_loop().call_soon_threadsafe(over.set_result, None)
        thread.join()


class _JobListener(Listener):
    def __init__(self, toolbox: RemoteTools) -> None:
        super().__init__(agents=1)
        self._toolbox = toolbox

    def toolbox(self, agent: int | None) -> RemoteTools:
        return self._toolbox


def _toolbox(job: Job, transit_seconds: float) -> RemoteTools:
    tools = {tool.__name__: tool for tool in job.tools}

    async def run(name: str, arguments: dict[str, Any], key: object) -> Any:
        keyed = {KEY_PARAMETER: key} if key and name in job.write_tools else {}
        outcome: Future[Any] = Future()
        outcome.set_running_or_notify_cancel()

        def work() -> None:
            try:
                outcome.set_result(tools[name](**arguments, **keyed))
            except BaseException as error:
                outcome.set_exception(error)

        await asyncio.sleep(transit_seconds)
        # Not the loop's executor: `asyncio.run` waits for that, and this tool may hang.
        threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
        return await asyncio.wrap_future(outcome)

    return RemoteTools(job.tools, run)
