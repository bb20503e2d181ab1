"""What the model writes for its own later use, or for another role's."""

from agentchaos.message import WireMessage
from agentchaos.scenario.spec import Scenario
from agentchaos.text import shows
from agentchaos.validation import fill
from agentchaos.world.model.progress import summary_mark


def summary(scenario: Scenario, messages: list[WireMessage], agent: int, position: int) -> str:
    kept = _in_view(scenario, messages, agent) if scenario.summaries == "faithful" else []
    return "\n".join((f"Several steps of the work are complete. {summary_mark(position)}", *kept))


def brief(scenario: Scenario, messages: list[WireMessage], agent: int, position: int) -> str:
    """What one role tells another that is to carry on."""
    done = [summary_mark(position)] if position else []
    return "\n".join((*_in_view(scenario, messages, agent), *done)) or "Carry on."


def _in_view(scenario: Scenario, messages: list[WireMessage], agent: int) -> list[str]:
    shown = "\n".join(message.text for message in messages)
    remembered = fill(scenario.remember, scenario.placeholders(agent))
    tasks = [scenario.task_for(agent, turn) for turn in range(len(scenario.turns) + 1)]
    return [passage for passage in (*tasks, *remembered) if shows(shown, passage)]
