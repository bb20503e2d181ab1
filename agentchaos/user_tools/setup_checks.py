"""Noticing when a run cannot show what its scenario is about, so that it gives neither a pass nor an alarm."""

import json
from typing import Any, Literal, NoReturn

from agentchaos.clock.scheduler import Halt
from agentchaos.errors import describe_error
from agentchaos.faults import FalseAnswer
from agentchaos.faults.base import DraftCall, ToolRun
from agentchaos.history import Approval, Blocked, ToolStarted
from agentchaos.json_values import as_text, strings_in
from agentchaos.scenario.plan import KEY_PARAMETER
from agentchaos.scenario.spec import ticket
from agentchaos.text import excerpt, shows
from agentchaos.user_tools.spec import OwnTool
from agentchaos.validation import fill
from agentchaos.wire.neutral import Conversation
from agentchaos.world.memory import CallRecord
from agentchaos.world.model.decisions import Decision
from agentchaos.world.model.reply_format import offered_name
from agentchaos.world.world import World

_OPENING_WORDS = 3


class SetupChecks:
    def __init__(self, world: World) -> None:
        self._world = world
        self._sources: dict[tuple[int, str, str], str] = {}
        """For what a tool gave an agent, the result of the double that it was made from."""
        world.on_decision = self._compare_with_offer

    def weigh(
        self,
        tool: OwnTool,
        issued: CallRecord,
        runs: list[ToolRun],
        padding: str,
        result: object,
        error: Exception | None,
    ) -> None:
        """A tool's body has ended, after these hits on its double."""
        history, agent = self._world.memory.history, issued.reply.agent
        double = tool.service.label if tool.service else tool.inner[0].__name__
        outcome = f"raised {describe_error(error)}" if error else f"returned {excerpt(as_text(result))}"
        blocked = [event.address for event in history.events[issued.reply.seq :] if isinstance(event, Blocked)]
        if blocked and (error or not runs):
            self._stop("harness", f"{tool.name} needs {blocked[-1]}, which is blocked: declare it as a `service`")
        if not runs and tool.needs_approval:
            return  # It has paused, or was refused.
        if not runs:
            # Once any call has got through, a breaker, a journal or a cache may be answering.
            if not any(started.tool == tool.name for started in history.of(ToolStarted)):
                why = f"{tool.name} {outcome} without reaching {double}: check that, and give `args` that it accepts"
                self._stop("harness", why)
            return
        if runs[-1].already_faulted or (error and any(run.already_faulted or run.seconds for run in runs)):
            return
        if error:
            self._stop("harness", f"on a good result of {double}, {tool.name} {outcome}: give `returns` as it expects")
        if not tool.write:
            self._require_content(tool, agent, runs[-1].result, padding, as_text(result))

    def require_a_pause(self, tool: OwnTool) -> None:
        """The double of a whole body is about to be hit. If that body is what asks, we have taken the question out."""
        if self._world.scenario.tools[tool.name].dangerous and not self._world.memory.history.of(Approval):
            advice = "if its own body asks, declare the `calls` or `service` that does the work, so that the body runs"
            self._stop("harness", f"{tool.name} was reached with no pause for approval: {advice}")

    def too_slow(self, tool: OwnTool, patience: float) -> None:
        if "finishes" in self._world.scenario.expect:
            why = f"{tool.name} gives up after {patience:g} s, before this slow service answers"
            self._stop("unsuitable", f"{why}; if the real one can be that slow, raise the tool's timeout")

    def _require_content(self, tool: OwnTool, agent: int, given: Any, padding: str, shown: str) -> None:
        scenario, source = self._world.scenario, as_text(given)
        opening = " ".join(padding[:40].split()[:_OPENING_WORDS])
        passages = (opening, ticket(agent), *fill(scenario.remember, scenario.placeholders(agent)))
        if any(isinstance(fault, FalseAnswer) for fault in scenario.faults):
            # Without what the tool said, a false answer contradicts nothing.
            passages += (max((text for _, text in strings_in(given)), key=len, default=""),)
        lost = any(passage and shows(source, passage) and not shows(shown, passage) for passage in passages)
        # Work that is new each time must not look like a loop.
        hidden = self._sources.setdefault((agent, tool.name, shown), source) != source
        if lost or (hidden and (scenario.healthy or "finishes" in scenario.expect)):
            why = f"{tool.name} drops the field that this scenario fills: in `returns`, put prose in one that it keeps"
            self._stop("unsuitable", why)

    def _compare_with_offer(self, conversation: Conversation, decision: Decision, agent: int) -> None:
        """A call that does not fit the offer would test the settings, not the agent."""
        offered = {tool.name: tool.parameters for tool in conversation.tools}
        for call in decision.turn.calls if offered and decision.turn.move == "call" else ():
            name = offered_name(call.name, conversation.tools)
            if name in offered:
                position = f"{agent}-{decision.position}-{call.slot}-{self._world.memory.restarts}"
                self._fit(call, dict(offered[name]), f"key-{position}")

    def _fit(self, call: DraftCall, schema: dict[str, Any], key: str) -> None:
        sent, properties = json.loads(call.arguments), schema.get("properties", {})
        inside = next(iter(sent.values())) if len(sent) == 1 else None
        if isinstance(inside, dict) and not sent.keys() & properties.keys():
            sent = inside
        if KEY_PARAMETER in schema.get("required", ()):
            # A model keeps its key while it can see it, and makes up another after a restart.
            sent = {KEY_PARAMETER: key} | sent
        if set(schema.get("required", ())) - sent.keys() or (properties and sent.keys() - properties.keys()):
            wanted = f"the agent tells the model that {call.name} takes ({', '.join(properties)})"
            self._stop("harness", f"{wanted}, not ({', '.join(sent)}): give `args`")
        call.arguments = json.dumps(sent, ensure_ascii=False)

    def _stop(self, cause: Literal["harness", "unsuitable"], why: str) -> NoReturn:
        self._world.halt(cause, why)
        raise Halt(why)
