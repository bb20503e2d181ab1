"""One run's tool calls, through the guards. Every call gets exactly one result."""

import asyncio
import inspect
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from agentchaos.guards import CallFailed, Handoff, Stopped, Tool, ToolCall, telemetry
from agentchaos.guards.calls.base import Call, CallGuard, chain
from agentchaos.guards.calls.effect_journal import IN_DOUBT
from agentchaos.guards.failures import failure_text
from agentchaos.guards.messages import as_text
from agentchaos.guards.steps.tasks import running
from agentchaos.guards.threads import in_thread
from agentchaos.loop.guard_set import Guards
from agentchaos.loop.model_calls import ModelCalls
from agentchaos.loop.team import Role
from agentchaos.loop.toolbox import READ_RESULT, RESULT_SHARE, Toolbox
from agentchaos.loop.transcript import Transcript

# Compaction cannot shorten the latest results, so together they have to fit in the window.
_BATCH_SHARE = 0.75


class ToolCalls:
    def __init__(self, toolbox: Toolbox, guards: Guards, transcript: Transcript, models: ModelCalls) -> None:
        self._toolbox = toolbox
        self._guards = guards
        self._transcript = transcript
        self._models = models
        self._result_tokens = 0

    async def run(self, calls: Sequence[ToolCall]) -> None:
        guards = self._guards
        self._result_tokens = int(self._models.window * min(RESULT_SHARE, _BATCH_SHARE / len(calls)))
        reads = {name for name, tool in self._toolbox.tools().items() if not tool.writes}
        for batch in guards.dispatch.batches(calls, reads) if guards.dispatch else [[call] for call in calls]:
            self._models.check_budget()
            self._check_conflicts()
            if len(batch) == 1:
                await self._answer(batch[0])
                continue
            rivals = [call for call in batch if guards.early_stop and call.name in guards.early_stop.tools]
            work = [self._answer(call) for call in batch if call not in rivals]
            async with running([*work, self._race(rivals)]) as tasks:
                await asyncio.gather(*tasks)
        self._check_conflicts()

    def _check_conflicts(self) -> None:
        if rule := self._guards.conflict_rule:
            rule.check(self._transcript.turn.exchanges)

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
        return tool is not None and tool.writes

    def _record_failure(self, call: ToolCall, error: BaseException) -> None:
        tellable = Exception if self._guards.dispatch else CallFailed
        if isinstance(error, Stopped) or not isinstance(error, tellable):
            raise error
        text = as_text(failure_text(call.name, error))
        # A write that lost its answer must not be reported as one that did not happen.
        lost_answer = isinstance(error, CallFailed) and error.guard in (
            "retry",
            "result-gate",
            "tool-timeout",
        )
        if lost_answer and self._writes(call) and self._guards.effect_journal:
            text += f" {IN_DOUBT}"
        self._transcript.add_result(call, text, failed=True)

    def _parse(self, call: ToolCall) -> Any:
        if dispatch := self._guards.dispatch:
            return dispatch.parse(call, [*self._toolbox.tools(), *self._toolbox.transfers()])
        return json.loads(call.arguments or "{}")

    def _hand_off(self, call: ToolCall, receiver: Role) -> Handoff:
        sender = self._toolbox.role
        handoff = Handoff(sender.name if sender else "", receiver.name, self._parse(call))
        if contract := self._guards.handoff_contract:
            contract.check(handoff, receiver.accepts)
        if limit := self._guards.handoff_limit:
            limit.check(self._transcript.turn.handoffs, handoff)
        return handoff

    async def _execute(self, call: ToolCall) -> str:
        arguments = self._parse(call)
        tool = self._toolbox.tools()[call.name]
        if dispatch := self._guards.dispatch:
            arguments = dispatch.validate(call, tool)
        guarded = chain(self._guards_for(tool), partial(_invoke, tool))
        with telemetry.operation("execute_tool", call.name, {"gen_ai.tool.name": call.name}) as span:
            span.set_attribute("gen_ai.tool.call.id", call.id)
            text = as_text(await guarded(Call(call.name, arguments, tool.returns, tool.takes_key)))
            if span.is_recording() and telemetry.captures_content():
                span.set_attribute("gen_ai.tool.call.arguments", call.arguments)
                span.set_attribute("gen_ai.tool.call.result", text)
        return text

    def _guards_for(self, tool: Tool) -> list[CallGuard | None]:
        guards, offloading = self._guards, self._guards.offloading
        if offloading and tool.spec.name == READ_RESULT:
            return []  # A page is already small, and may start anywhere, even at the word "Error:".
        journal = guards.effect_journal if tool.writes else None
        return [
            guards.approval if tool.dangerous else None,
            offloading and replace(offloading, max_tokens=min(offloading.max_tokens, self._result_tokens)),
            guards.result_gate,
            # Only the journal knows whether a write is safe to send again.
            guards.tool_retry if journal or not tool.writes else None,
            journal,
            guards.breaker,
            guards.tool_timeout,
        ]


async def _invoke(tool: Tool, call: Call) -> Any:
    function = partial(tool.function, **{**call.arguments, **call.added})
    result = function() if inspect.iscoroutinefunction(tool.function) else await in_thread(function)
    return await result if inspect.isawaitable(result) else result
