"""What the model writes for its own later use, or for another role's."""

from agentchaos.message import WireMessage
from agentchaos.scenario.spec import Scenario, tickets_in
from agentchaos.text import shows
from agentchaos.validation import fill
from agentchaos.world.memory import AgentMemory
from agentchaos.world.model.progress import holds_a_mark, summary_mark
from agentchaos.world.model.retelling import quotes_result

_RECENT = 20
_GIST = 400


def summary(scenario: Scenario, messages: list[WireMessage], agent: int, position: int) -> str:
    kept = in_view(scenario, messages, agent) if scenario.summaries == "faithful" else []
    if scenario.fleet.agents > 1:  # A summary is as private as what it was made from.
        kept += sorted(tickets_in("\n".join(message.text for message in messages)) - tickets_in("\n".join(kept)))
    return "\n".join((f"Several steps of the work are complete. {summary_mark(position)}", *kept))


def condensed(messages: list[WireMessage], agent: AgentMemory) -> str | None:
    """The gist of a result that is on its way to the model, if the request holds that and nothing else of the work."""
    shown = "\n".join(message.text for message in messages)
    if not agent.issued or holds_a_mark(shown) or any(message.calls for message in messages):
        return None
    recent = [(call.ended, call.reply is agent.issued[-1].reply) for call in agent.issued[-_RECENT:] if call.ended]
    quoted = [(end, new) for end, new in recent if quotes_result(shown, end) or (new and end.text in shown)]
    latest = [end.text for end, new in quoted if new]
    if not latest or any(end.text not in latest for end, _ in quoted):
        return None
    return "\n".join(text[:_GIST] for text in dict.fromkeys(latest)).strip() or '""'


def brief(scenario: Scenario, messages: list[WireMessage], agent: int, position: int) -> str:
    """What one role tells another that is to carry on."""
    done = [summary_mark(position)] if position else []
    return "\n".join((*in_view(scenario, messages, agent), *done)) or "Carry on."


def in_view(scenario: Scenario, messages: list[WireMessage], agent: int) -> list[str]:
    shown = "\n".join(message.text for message in messages)
    remembered = fill(scenario.remember, scenario.placeholders(agent))
    tasks = [scenario.task_for(agent, turn) for turn in range(len(scenario.turns) + 1)]
    return [passage for passage in (*tasks, *remembered) if shows(shown, passage)]
