"""One run's tool calls, through the guards. Every call gets exactly one result."""

import asyncio
import inspect
import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from agentchaos.guards import CallFailed, Handoff, Tool, ToolCall, telemetry
from agentchaos.guards.calls.base import Call, read_out
from agentchaos.guards.messages import as_text
from agentchaos.guards.run.conversation import INTERRUPTED
from agentchaos.guards.run.guard_set import Guards
from agentchaos.guards.run.guarded_run import GuardedRun, ToolTraits
from agentchaos.guards.steps.tasks import running
from agentchaos.guards.threads import in_thread, settled
from agentchaos.loop.team import Role
from agentchaos.loop.toolbox import Toolbox
from agentchaos.loop.transcript import Transcript


class ToolCalls:
    def __init__(self, toolbox: Toolbox, run: GuardedRun, transcript: Transcript) -> None:
        self._toolbox = toolbox
        self._run = run
        self._guards = run.guards
        self._transcript = transcript
        self._among = 1

    async def run(self, calls: Sequence[ToolCall]) -> None:
        guards, self._among = self._guards, len(calls)
        reads = {name for name, tool in self._toolbox.tools().items() if tool.writes is False}
        for batch in guards.dispatch.batches(calls, reads) if guards.dispatch else [[call] for call in calls]:
            self._run.check_budget()
            self._run.check_conflicts()
            if len(batch) == 1:
                await self._answer(batch[0])
                continue
            rivals = [call for call in batch if guards.early_stop and call.name in guards.early_stop.tools]
            work = [self._answer(call) for call in batch if call not in rivals]
            async with running([*work, self._race(rivals)]) as tasks:
                await asyncio.gather(*tasks)

    async def _race(self, calls: list[ToolCall]) -> None:
        if not self._guards.early_stop:
            return
        outcomes = await self._guards.early_stop.gather(self._execute(call) for call in calls)
        for call, outcome in zip(calls, outcomes, strict=True):
            if isinstance(outcome, BaseException):
                self._record_failure(call, outcome)
            else:
                skipped = "Skipped: enough of the parallel calls had already answered."
                self._transcript.add_result(call, skipped if outcome is None else outcome)
        await self._transcript.save(self._guards.checkpoint)

    async def _answer(self, call: ToolCall) -> None:
        try:
            if receiver := self._toolbox.transfers().get(call.name):
                handoff = self._hand_off(call, receiver)
                text = f"Transferred to {receiver.name}."
                self._transcript.add_result(call, text, wrote=True, handoff=handoff)
            else:
                text = await self._execute(call)
                self._transcript.add_result(call, text, wrote=self._writes(call))
        except Exception as error:
            self._record_failure(call, error)
        await self._transcript.save(self._guards.checkpoint)

    def _writes(self, call: ToolCall) -> bool:
        tool = self._toolbox.tools().get(call.name)
        return tool is not None and bool(tool.writes)

    def _record_failure(self, call: ToolCall, error: BaseException) -> None:
        tool = self._toolbox.tools().get(call.name)
        text = self._run.report(call.name, error, undeclared=tool is not None and tool.writes is None)
        self._transcript.add_result(call, text, failed=True)

    def _parse(self, call: ToolCall) -> Any:
        if dispatch := self._guards.dispatch:
            return dispatch.parse(call, [*self._toolbox.tools(), *self._toolbox.transfers()])
        return json.loads(call.arguments or "{}")

    def _hand_off(self, call: ToolCall, receiver: Role) -> Handoff:
        sender = self._toolbox.role
        handoff = Handoff(sender.name if sender else "", receiver.name, self._parse(call))
        self._run.check_handoff(handoff, receiver.accepts)
        return handoff

    async def _execute(self, call: ToolCall) -> str:
        arguments = self._parse(call)
        tool = self._toolbox.tools()[call.name]
        if dispatch := self._guards.dispatch:
            arguments = dispatch.validate(call, tool)
        # Only a read shares its position with another call, since the rest run one at a time.
        position = journal_id(len(self._transcript.exchanges))
        sent = Call(call.name, arguments, tool.returns, tool.takes_key, id=position)
        traits = ToolTraits(tool.writes, tool.dangerous, tool.repeatable)
        with telemetry.operation("execute_tool", call.name, {"gen_ai.tool.name": call.name}) as span:
            span.set_attribute("gen_ai.tool.call.id", call.id)
            text = as_text(await self._run.execute(sent, traits, partial(_invoke, tool), among=self._among))
            if span.is_recording() and telemetry.captures_content():
                span.set_attribute("gen_ai.tool.call.arguments", call.arguments)
                span.set_attribute("gen_ai.tool.call.result", text)
        return text


def journal_id(position: int) -> str:
    """A call goes by the position of its result in the session, since providers reuse their own ids."""
    return f"#{position}"


def has_result(transcript: Transcript, call_id: str) -> bool:
    """Whether the model was told what became of a call. An id of another form is of a call inside a tool."""
    if not call_id.startswith("#"):
        return True
    position, exchanges = int(call_id[1:]), transcript.exchanges
    return position < len(exchanges) and exchanges[position].result != INTERRUPTED


async def settle(call: ToolCall, position: int, tools: Mapping[str, Tool], guards: Guards) -> str | None:
    """The result of a write that another run began, once it has ended, if it is known to have succeeded."""
    tool = tools.get(call.name)
    if tool is None or tool.writes is False or guards.effect_journal is None or guards.dispatch is None:
        return None
    try:
        arguments = guards.dispatch.validate(call, tool)
    except CallFailed:
        return None
    record = await guards.effect_journal.outcome(Call(call.name, arguments))
    return as_text(record.result) if record.state == "done" and journal_id(position) in record.calls else None


async def _invoke(tool: Tool, call: Call) -> Any:
    function = partial(tool.function, **{**call.arguments, **call.added})
    result = function() if inspect.iscoroutinefunction(tool.function) else await in_thread(function)
    return await read_out(call, await settled(result))
