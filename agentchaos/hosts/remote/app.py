"""The world behind a listener: the model on every wire, the tools, and what an agent may tell us."""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from agentchaos.clock.scheduler import Halt
from agentchaos.faults.base import FOREVER
from agentchaos.history import GuardFired
from agentchaos.hosts.remote.clock import RealClock
from agentchaos.hosts.remote.rescale import runs_together
from agentchaos.hosts.remote.transport.http_call import HttpCall, Rejected
from agentchaos.hosts.remote.transport.listener import Listener
from agentchaos.hosts.remote.transport.tools import BadCall, RemoteTools
from agentchaos.hosts.schedule import approve
from agentchaos.profile import Profile
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project
from agentchaos.validation import describe
from agentchaos.world.build import build_world
from agentchaos.world.exchange import Head, HttpExchange, HttpRequest, Refused, Reset
from agentchaos.world.provider import LATENCY_SECONDS
from agentchaos.world.tools.doubles import make_double
from agentchaos.world.tools.execution import execute
from agentchaos.world.tools.http_errors import http_failure

_KEEP_ALIVE_SECONDS = 0.5
"""More often than any read timeout, since the client's is not known."""
_Body = TypeVar("_Body", bound=BaseModel)


class _Question(BaseModel):
    tool: str
    arguments: dict[str, Any]


class _Guard(BaseModel):
    guard: str
    detail: str = ""
    stopped: bool = False


class _Ending(BaseModel, extra="forbid"):
    answer: str = ""
    error: str | None = None


class WorldApp(Listener):
    def __init__(
        self, scenario: Scenario, project: Project, seed: int, token: str | None = None, profile: Profile | None = None
    ) -> None:
        super().__init__(scenario.fleet.agents, token)
        self.clock = RealClock()
        self.world = build_world(
            scenario,
            self.clock,
            seed=seed,
            epoch=time.time(),
            profile=profile or Profile().reading(meanings=project.meanings),
            answer_tool=project.answer_tool,
            # A fleet needs the model's latency, or its runs would not overlap.
            latency_seconds=LATENCY_SECONDS if runs_together(scenario) else 0,
        )
        self.dead: set[int] = set()
        """Agents that were killed. What they had already sent is dropped."""
        self.on_end: Callable[[int, str, str | None], None] | None = None
        """Takes an agent, its answer and its error, where agents report their own end."""

    def toolbox(self, agent: int | None) -> RemoteTools:
        doubles = (make_double(self.world, name, agent) for name in self.world.scenario.tools)
        return RemoteTools(doubles, partial(self._run_tool, agent))

    def mcp_toolbox(self, agent: int | None) -> RemoteTools:
        self.world.notice("mcp", {})
        return self.toolbox(agent)

    async def handle(self, call: HttpCall, agent: int | None, path: str) -> None:
        try:
            if call.scope["method"] != "POST" or path.startswith("/mcp"):
                await super().handle(call, agent, path)
            elif path.startswith("/tools/"):
                await self._answer_tool(call, agent, path.removeprefix("/tools/"))
            elif path == "/approve":
                question = await self._read(call, agent, _Question)
                await call.respond_json(approve(self.world, agent or 0, question.tool, question.arguments))
            elif path == "/guard":
                guard = await self._read(call, agent, _Guard)
                self.world.record(GuardFired(agent=agent or 0, **dict(guard)))
                await call.respond_json(None)
            elif path == "/end" and self.on_end:
                ending = await self._read(call, agent, _Ending)
                self.on_end(agent or 0, ending.answer, ending.error)
                await call.respond_json(None)
            else:
                await self._answer_model(call, agent, path)
        except (Halt, Refused, Reset):
            call.hang_up()

    def _hear(self, agent: int | None) -> None:
        if agent in self.dead:
            raise Reset("the agent was killed")
        self.clock.resume()

    async def _read(self, call: HttpCall, agent: int | None, shape: type[_Body]) -> _Body:
        data = await call.json()
        self._hear(agent)
        try:
            return shape.model_validate(data)
        except ValidationError as error:
            raise Rejected(400, describe(error)[1]) from None

    async def _answer_model(self, call: HttpCall, agent: int | None, path: str) -> None:
        body = await call.body()
        self._hear(agent)
        # Some SDKs expect ANTHROPIC_BASE_URL to end in /v1, and others add that themselves.
        path = "/v1/messages" if path == "/messages" else path
        exchange = self.world.serve(HttpRequest("POST", path, path, call.headers, body), agent)
        if exchange is None:
            return await super().handle(call, agent, path)
        with closing(exchange):
            return await self._play(exchange, call)

    async def _play(self, exchange: HttpExchange, call: HttpCall) -> None:
        streaming = False
        for move in exchange:
            if isinstance(move, Head):
                streaming = move.body is None
                await call.respond(*move)
            elif isinstance(move, bytes):
                await call.write(move)
            else:
                seconds = _KEEP_ALIVE_SECONDS if streaming and move < FOREVER else move
                if not streaming:
                    self.clock.expect_wait(seconds)
                if not await call.client_stays(self.clock.timeout(seconds)):
                    return
        if streaming:
            await call.write(b"", last=True)

    async def _answer_tool(self, call: HttpCall, agent: int | None, name: str) -> None:
        arguments = await call.json()
        try:
            result = await self.toolbox(agent).call(name, arguments, call.headers.get("idempotency-key"))
        except BadCall as why:
            raise Rejected(400 if name in self.world.scenario.tools else 404, str(why)) from None
        except Exception as error:
            _, status, headers = http_failure(error, getattr(error, "retry_after", None))
            await call.respond_json({"error": f"{type(error).__name__}: {error}"}, status, headers)
        else:
            await call.respond_json(result)

    async def _run_tool(self, agent: int | None, name: str, arguments: dict[str, Any], key: object) -> Any:
        self._hear(agent)
        # Like a real service, a tool carries on when its caller gives up.
        return await asyncio.shield(self._execute(agent, name, arguments, key))

    async def _execute(self, agent: int | None, name: str, arguments: dict[str, Any], key: object) -> Any:
        try:
            return await self.world.await_out(execute(self.world, name, arguments, agent, key=key))
        except Halt:
            return await asyncio.Future()  # The run is over, and the agent must learn nothing more.
        except Exception as error:
            vars(error)["retry_after"] = getattr(self.world.memory.history.events[-1], "retry_after", None)
            raise
