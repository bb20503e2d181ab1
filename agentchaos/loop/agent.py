"""The loop: ask the model, run its calls, repeat until it answers or a guard stops it."""

import asyncio
import math
import time
import uuid
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentchaos import guards as g
from agentchaos.guards import telemetry
from agentchaos.guards.messages import DEFAULT_WINDOW
from agentchaos.guards.run.guard_set import Guards
from agentchaos.guards.run.guarded_run import READ_RESULT, GuardedRun
from agentchaos.guards.storage.shared_state import store_deadline
from agentchaos.guards.threads import in_thread, off_loop_if, settled
from agentchaos.loop import turns
from agentchaos.loop.model import Model
from agentchaos.loop.model_spans import TracedModels
from agentchaos.loop.team import Role
from agentchaos.loop.tool_calls import ToolCalls
from agentchaos.loop.toolbox import Toolbox
from agentchaos.loop.transcript import Transcript


class Agent:
    """It holds no conversation itself, so one agent serves any number of sessions at once."""

    def __init__(
        self,
        model: Model,
        *,
        instructions: str = "",
        tools: Sequence[Callable[..., Any] | g.Tool] = (),
        guards: Guards | None = None,
        context_window: int = DEFAULT_WINDOW,
        summary_model: Model | None = None,
        team: Sequence[Role] = (),
        on_stop: Callable[[g.Stopped, str], object] | None = None,
        name: str = "agent",
    ) -> None:
        """Declare each tool with `Tool.of(function, writes=...)`. A bare function may write, so it is not retried.

        `on_stop` is given each stop and its session, to hand the conversation over to a person.
        """
        self.guards = guards or Guards.on(g.Store())
        described = [tool if isinstance(tool, g.Tool) else g.Tool.of(tool) for tool in tools]
        if early_stop := self.guards.early_stop:  # To name a tool there is to call it a read.
            described = [replace(t, writes=bool(t.writes)) if t.spec.name in early_stop.tools else t for t in described]
        self.tools = {tool.spec.name: tool for tool in described}
        if len(self.tools) < len(described) or READ_RESULT in self.tools:
            raise ValueError(f"each tool needs a name of its own, other than {READ_RESULT}")
        if missing := {tool for role in team for tool in role.tools} - self.tools.keys():
            raise ValueError(f"roles name tools that the agent lacks: {', '.join(sorted(missing))}")
        self.model = model
        self.instructions = instructions
        self.context_window = context_window
        self.summary_model = summary_model or model
        self.team = tuple(team)
        self.on_stop = on_stop
        self.name = name

    async def run(self, task: str, *, session: str | None = None) -> str:
        """Take one user turn and return the model's answer, or raise `Stopped`."""
        return await self._supervise(session or uuid.uuid4().hex, task, named=bool(session))

    async def resume(self, session: str) -> str:
        """Go on with a turn that crashed or was cancelled. If it had finished, return its answer."""
        return await self._supervise(session, None)

    def run_sync(self, task: str, *, session: str | None = None) -> str:
        return asyncio.run(self._then_close(self.run(task, session=session)))

    def resume_sync(self, session: str) -> str:
        return asyncio.run(self._then_close(self.resume(session)))

    async def _steps(self, transcript: Transcript) -> str:
        guards, turn = self.guards, transcript.turn
        run = GuardedRun(guards, transcript, self.context_window)
        toolbox = Toolbox(self.tools, self.team, run, transcript)
        models, tools = TracedModels(self.model, self.summary_model), ToolCalls(toolbox, run, transcript)
        if transcript.pending:
            await tools.run(list(transcript.pending.values()))

        while turn.answer is None:
            role = toolbox.role
            system = f"{self.instructions}\n\n{role.instructions}".strip() if role else self.instructions
            reply = await run.next_reply(models, system, toolbox.specs)
            if reply.calls:
                transcript.add_calls(reply.text, reply.calls)
                transcript.add_verbatim(reply.verbatim)
                await transcript.save(guards.checkpoint)
                await tools.run(reply.calls)
            else:
                transcript.add_answer(reply.text)
                transcript.add_verbatim(reply.verbatim)

        await transcript.save(guards.checkpoint or guards.sessions)
        return turn.answer

    async def _take_turn(self, session: str, task: str | None) -> str:
        guards = self.guards
        transcript = await (
            turns.resumed(guards, session) if task is None else turns.opened(guards, self.tools, session, task)
        )
        try:
            with turns.scope_of(transcript, self.tools):
                return await self._steps(transcript)
        except g.Stopped as stopped:
            await turns.note_stop(guards, transcript, stopped)
            raise

    async def _in_time(self, session: str, task: str | None, named: bool) -> str:
        """The budget is also checked between calls; this ends a long wait inside one, or for the store."""
        budget = self.guards.budget
        seconds = budget.seconds if budget else None
        deadline = asyncio.timeout(seconds)
        token = store_deadline.set(math.inf if seconds is None else time.monotonic() + seconds)
        keep = named
        try:
            async with deadline:
                return await self._take_turn(session, task)
        except BaseException as error:
            keep = named or self.on_stop is not None  # The hook is given the session's name.
            if isinstance(error, TimeoutError) and budget and seconds is not None and deadline.expired():
                budget.check(seconds=seconds)
            raise
        finally:
            # Nobody can come back to a session that has no name. What cannot be deleted now is left to the sweep.
            if not keep and (keeper := self.guards.checkpoint or self.guards.sessions):
                with suppress(g.StoreError):
                    await off_loop_if(keeper.store.remote, lambda: keeper.store.forget(session))
            store_deadline.reset(token)

    async def _supervise(self, session: str, task: str | None, *, named: bool = True) -> str:
        with telemetry.operation("invoke_agent", self.name, {"gen_ai.agent.name": self.name}) as span:
            span.set_attribute("gen_ai.conversation.id", session)
            work, cancellation = self._in_time(session, task, named), self.guards.cancellation
            try:
                return await (cancellation.run(work) if cancellation else asyncio.shield(work))
            except g.Stopped as stopped:
                await self._hand_over(stopped, session)
                raise

    async def _hand_over(self, stopped: g.Stopped, session: str) -> None:
        if hook := self.on_stop:
            await settled(await in_thread(lambda: hook(stopped, session)))

    async def _then_close(self, work: Coroutine[Any, Any, str]) -> str:
        try:
            return await work
        finally:
            fallbacks = self.guards.model_fallback.models if self.guards.model_fallback else ()
            for model in (self.model, self.summary_model, *fallbacks):
                if isinstance(model, Model):
                    await model.aclose()
