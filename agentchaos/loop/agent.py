"""The loop: ask the model, run its calls, repeat until it answers or a guard stops it."""

import asyncio
import inspect
import uuid
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from agentchaos import guards as g
from agentchaos.guards import telemetry
from agentchaos.guards.threads import in_thread, off_loop_if
from agentchaos.loop.guard_set import Guards
from agentchaos.loop.model import Model
from agentchaos.loop.model_calls import ModelCalls
from agentchaos.loop.team import Role
from agentchaos.loop.tool_calls import ToolCalls
from agentchaos.loop.toolbox import READ_RESULT, Toolbox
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
        context_window: int = 128_000,
        summary_model: Model | None = None,
        team: Sequence[Role] = (),
        on_stop: Callable[[g.Stopped, str], object] | None = None,
        name: str = "agent",
    ) -> None:
        """A bare function is a read; declare a write with `Tool.of(function, writes=True)`.

        `on_stop` is given each stop and its session, to hand the conversation over to a person.
        """
        described = [tool if isinstance(tool, g.Tool) else g.Tool.of(tool) for tool in tools]
        self.tools = {tool.spec.name: tool for tool in described}
        if len(self.tools) < len(described) or READ_RESULT in self.tools:
            raise ValueError(f"each tool needs a name of its own, other than {READ_RESULT}")
        if missing := {tool for role in team for tool in role.tools} - self.tools.keys():
            raise ValueError(f"roles name tools that the agent lacks: {', '.join(sorted(missing))}")
        self.model = model
        self.instructions = instructions
        self.guards = guards or Guards.on(g.Store())
        self.context_window = context_window
        self.summary_model = summary_model or model
        self.team = tuple(team)
        self.on_stop = on_stop
        self.name = name

    async def run(self, task: str, *, session: str | None = None) -> str:
        """Take one user turn and return the model's answer, or raise `Stopped`."""
        name = session or uuid.uuid4().hex
        answer = await self._supervise(name, task)
        # Nobody can come back to a session that has no name.
        if not session and (keeper := self.guards.checkpoint or self.guards.sessions):
            await off_loop_if(keeper.store.remote, lambda: keeper.store.forget(name))
        return answer

    async def resume(self, session: str) -> str:
        """Go on with a turn that crashed or was cancelled. If it had finished, return its answer."""
        return await self._supervise(session, None)

    def run_sync(self, task: str, *, session: str | None = None) -> str:
        return asyncio.run(self._then_close(self.run(task, session=session)))

    def resume_sync(self, session: str) -> str:
        return asyncio.run(self._then_close(self.resume(session)))

    async def _steps(self, transcript: Transcript) -> str:
        guards, turn = self.guards, transcript.turn
        toolbox = Toolbox(self.tools, self.team, self.context_window, guards, transcript)
        models = ModelCalls(self.model, self.summary_model, self.context_window, guards, transcript)
        tools = ToolCalls(toolbox, guards, transcript, models)
        progress = guards.no_progress.watch(transcript.tasks) if guards.no_progress else None
        if transcript.pending:
            await tools.run(list(transcript.pending.values()))

        while turn.answer is None:
            await transcript.save(guards.checkpoint)
            role = toolbox.role
            system = f"{self.instructions}\n\n{role.instructions}".strip() if role else self.instructions
            reply = await models.next_reply(system, toolbox.specs())

            if calls := reply.calls:
                if guards.dispatch:
                    taken = (message.call_id for message in transcript.messages)
                    calls = guards.dispatch.with_unique_ids(calls, taken)
                transcript.add_calls(reply.text, calls)
                transcript.add_verbatim(reply.verbatim)
                await transcript.save(guards.checkpoint)
                await tools.run(calls)
                if progress and (nudge := progress.observe(reply.text, turn.exchanges[-len(calls) :])):
                    transcript.add_note(nudge)
            elif guards.grounding and (
                correction := guards.grounding.review(
                    reply.text,
                    transcript.exchanges,
                    [system, *transcript.tasks],
                    corrections=turn.corrections,
                )
            ):
                transcript.add_note(correction, correction=True)
            else:
                transcript.add_answer(reply.text)
                transcript.add_verbatim(reply.verbatim)

        await transcript.save(guards.checkpoint or guards.sessions)
        return turn.answer

    async def _open(self, session: str, task: str | None) -> Transcript:
        checkpoint, sessions = self.guards.checkpoint, self.guards.sessions
        if task is None:
            if checkpoint is None:
                raise ValueError("only an agent with a checkpoint can resume: use Guards.on(store)")
            saved = await off_loop_if(checkpoint.store.remote, lambda: checkpoint.restore(session))
            return Transcript(session, saved)
        saved = []
        if sessions:
            saved = await off_loop_if(sessions.store.remote, lambda: sessions.open(session))
        elif checkpoint:
            await off_loop_if(checkpoint.store.remote, lambda: checkpoint.store.forget(session))
        transcript = Transcript(session, saved)
        transcript.begin_turn(task)
        return transcript

    async def _take_turn(self, session: str, task: str | None) -> str:
        transcript = await self._open(session, task)
        budget = self.guards.budget
        # The budget is also checked between calls; this ends a long wait inside one.
        deadline = asyncio.timeout(budget.seconds if budget else None)
        try:
            with g.session_scope(session, transcript.turn.id):
                async with deadline:
                    return await self._steps(transcript)
        except TimeoutError:
            if budget and budget.seconds is not None and deadline.expired():
                budget.check(seconds=budget.seconds)
            raise

    async def _supervise(self, session: str, task: str | None) -> str:
        with telemetry.operation("invoke_agent", self.name, {"gen_ai.agent.name": self.name}) as span:
            span.set_attribute("gen_ai.conversation.id", session)
            work, cancellation = self._take_turn(session, task), self.guards.cancellation
            try:
                return await (cancellation.run(work) if cancellation else asyncio.shield(work))
            except g.Stopped as stopped:
                await self._hand_over(stopped, session)
                raise

    async def _hand_over(self, stopped: g.Stopped, session: str) -> None:
        if hook := self.on_stop:
            result = await in_thread(lambda: hook(stopped, session))
            if inspect.isawaitable(result):
                await result

    async def _then_close(self, work: Coroutine[Any, Any, str]) -> str:
        try:
            return await work
        finally:
            fallbacks = self.guards.model_fallback.models if self.guards.model_fallback else ()
            for model in (self.model, self.summary_model, *fallbacks):
                if isinstance(model, Model):
                    await model.aclose()
