"""A tool that no setting lists may play a write. What is found then may hold only if it really is one."""

from dataclasses import replace

from agentchaos.history import AnyEvent, Effect, History, Noticed, ToolStarted
from agentchaos.results import Violation
from agentchaos.scenario.spec import Scenario


def presumed_writes(history: History, scenario: Scenario) -> list[str]:
    ran = {started.tool for started in history.of(ToolStarted)}
    return [name for name, tool in scenario.tools.items() if tool.presumed and name in ran]


def without_writing(history: History, scenario: Scenario, names: list[str]) -> tuple[History, Scenario]:
    """The same run, had these tools only read. Each event keeps its number."""

    def as_read(event: AnyEvent) -> AnyEvent:
        if isinstance(event, Effect) and history.get(event.execution, ToolStarted).tool in names:
            return Noticed(seq=event.seq, at=event.at, agent=event.agent, topic="no effect")
        return replace(event, write=False) if isinstance(event, ToolStarted) and event.tool in names else event

    reads = {name: scenario.tools[name].model_copy(update={"write": False}) for name in names}
    calm = replace(history, events=list(map(as_read, history)))
    return calm, scenario.model_copy(update={"tools": scenario.tools | reads})


def if_it_writes(names: list[str], violation: Violation) -> str:
    name = next((name for name in names if name in violation.message), names[0])
    advice = f'Say whether it does, with writes = ["{name}"] or reads = ["{name}"]'
    return f"this fails if {name} has a side effect: {violation.message}. {advice}"
