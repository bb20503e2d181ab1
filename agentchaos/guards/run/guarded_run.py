"""The one wiring of the guards around a turn's model calls, tool calls, handoffs and answer."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from agentchaos.guards.calls.base import Call, CallGuard, Proceed, chain
from agentchaos.guards.events import Stopped
from agentchaos.guards.failures import IN_DOUBT, CallFailed, failure_text, is_transient, nothing_was_sent
from agentchaos.guards.frameworks import is_control_flow
from agentchaos.guards.messages import Reply, as_text
from agentchaos.guards.run.conversation import RunHistory
from agentchaos.guards.run.guard_set import Guards
from agentchaos.guards.run.model_calls import ModelCalls, Models
from agentchaos.guards.steps.handoffs import Contract, Handoff
from agentchaos.guards.steps.no_progress import ProgressWatch
from agentchaos.guards.tools import Tool

READ_RESULT = "read_result"
_RESULT_SHARE = 0.3
# Compaction cannot shorten the latest results, so together they have to fit in the window.
_BATCH_SHARE = 0.75
# A tool that takes this long and succeeds may be a wait, after which the same question can have a new answer.
_WAIT_SECONDS = 5.0


class ToolTraits(NamedTuple):
    writes: bool | None = None
    dangerous: bool = False
    repeatable: bool = False


class GuardedRun:
    """The guarded loop and each framework's integration drive a turn through this."""

    def __init__(self, guards: Guards, conversation: RunHistory, window: int) -> None:
        self.guards = guards
        self._conversation = conversation
        self._model_calls = ModelCalls(window, guards, conversation)
        self._progress: ProgressWatch | None = None
        self._last_reply = Reply()
        self._searched = 0
        self._has_offloaded = False
        self._latest_change = ""
        self._steps_that_may_repeat = 0
        self._tool_guards: dict[tuple[ToolTraits, int], list[CallGuard | None]] = {}

    async def next_reply(self, models: Models, system: str, offer: Callable[[], Sequence[Any]]) -> Reply:
        """A whole reply whose calls have ids of their own, or an answer that may be given. `offer` lists the tools."""
        guards, conversation = self.guards, self._conversation
        self.check_conflicts()
        self._check_progress()
        while True:
            await conversation.save(guards.checkpoint, blocking=models.blocking)
            reply = await self._model_calls.next_reply(models, system, offer)
            if reply.calls or not (correction := self._review(reply, system, models)):
                break
            conversation.add_note(correction, correction=True)
        if reply.calls and guards.dispatch:
            reply = replace(reply, calls=guards.dispatch.with_unique_ids(reply.calls, self._taken_ids()))
        self._last_reply = reply
        return reply

    def check_budget(self) -> None:
        self._model_calls.check_budget()

    def check_conflicts(self) -> None:
        if rule := self.guards.conflict_rule:
            rule.check(self._conversation.turn.exchanges)

    def check_handoff(self, handoff: Handoff, accepts: Contract | None = None) -> None:
        if accepts is not None and (contract := self.guards.handoff_contract):
            contract.check(handoff, accepts)
        if limit := self.guards.handoff_limit:
            limit.check(self._conversation.turn.handoffs, handoff)

    async def execute(self, call: Call, traits: ToolTraits, invoke: Proceed, *, among: int = 1) -> Any:
        """One of a reply's `among` tool calls. It returns what the model is to be told, or raises."""
        if self.guards.offloading and call.name == READ_RESULT:
            return await invoke(call)  # A page is already small, and may start anywhere, even at the word "Error:".
        tokens = int(self._model_calls.window * min(_RESULT_SHARE, _BATCH_SHARE / among))
        if (guards := self._tool_guards.get((traits, tokens))) is None:
            guards = self._tool_guards[traits, tokens] = self._guards_for(traits, tokens)
        if traits.writes is not False:
            said = call.said or self._last_reply.text
            call = replace(call, writes=traits.writes, follows=self._latest_change, said=said)
            self._latest_change = call.id
        began = time.monotonic()
        result = await chain(guards, invoke)(call)
        if traits.repeatable or time.monotonic() - began >= _WAIT_SECONDS:
            self._steps_that_may_repeat = 2  # This one, and the one that looks at what came of it.
        return call.told(result)

    def report(self, tool: str, error: BaseException, *, undeclared: bool) -> str:
        """What the model is told of a failed call. An error that is not for the model is raised again."""
        tellable = Exception if self.guards.dispatch else CallFailed
        if isinstance(error, Stopped) or is_control_flow(error) or not isinstance(error, tellable):
            raise error
        text = as_text(failure_text(tool, error))
        unwatched = undeclared and self.guards.effect_journal is None
        return f"{text} {IN_DOUBT}" if unwatched and is_transient(error) and not nothing_was_sent(error) else text

    @property
    def has_offloaded(self) -> bool:
        """Whether a result holds a reference, so that the model needs the `reader`."""
        fresh = self._conversation.exchanges[self._searched :]
        self._searched = len(self._conversation.exchanges)
        self._has_offloaded |= any(f"{READ_RESULT}(reference=" in exchange.result for exchange in fresh)
        return self._has_offloaded and self.guards.offloading is not None

    @cached_property
    def reader(self) -> Tool:
        """The tool that reads on in a result which was too large to show."""
        if (offloading := self.guards.offloading) is None:
            raise LookupError("no result is stored, since offloading is off")
        max_tokens = min(offloading.max_tokens, int(_RESULT_SHARE * self._model_calls.window))
        session = self._conversation.session
        return Tool.of(replace(offloading, max_tokens=max_tokens, session=session).read_result, writes=False)

    def _taken_ids(self) -> Sequence[str]:
        return [message.call_id for message in self._conversation.messages]

    def _check_progress(self) -> None:
        conversation, step, self._last_reply = self._conversation, self._last_reply, Reply()
        if not (step.calls and self.guards.no_progress):
            return
        self._progress = self._progress or self.guards.no_progress.watch(conversation.tasks)
        exchanges = conversation.turn.exchanges[-len(step.calls) :]
        self._steps_that_may_repeat -= 1
        if nudge := self._progress.observe(step.text, exchanges, meant=self._steps_that_may_repeat >= 0):
            conversation.add_note(nudge)

    def _review(self, answer: Reply, system: str, models: Models) -> str | None:
        if not (grounding := self.guards.grounding):
            return None
        conversation = self._conversation
        # An answer that the user has already read cannot be corrected.
        corrections = grounding.max_corrections if models.shown else conversation.turn.corrections
        given = [system, *conversation.tasks]
        return grounding.review(answer.text, conversation.exchanges, given, corrections=corrections)

    def _guards_for(self, tool: ToolTraits, result_tokens: int) -> list[CallGuard | None]:
        guards, offloading = self.guards, self.guards.offloading
        journal, retry = None, guards.tool_retry
        if tool.writes is not False and guards.effect_journal:
            journal = guards.effect_journal
            if tool.repeatable or tool.writes is None:
                journal = replace(journal, repeatable=tool.repeatable, undeclared=tool.writes is None)
        elif tool.writes is not False and retry:
            # Only the journal knows whether it is safe to send again what may have arrived.
            transient = retry.transient
            retry = replace(retry, transient=lambda error: transient(error) and nothing_was_sent(error))
        return [
            guards.approval if tool.dangerous else None,
            offloading and replace(offloading, max_tokens=min(offloading.max_tokens, result_tokens)),
            retry,
            journal,
            guards.result_gate,
            guards.breaker,
            guards.tool_timeout,
        ]
