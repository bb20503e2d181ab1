"""When each agent of a fleet is called next, and with what job. It all follows from the history."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from agentchaos.checks.load import needs_no_more_agents
from agentchaos.faults.tool import RESTART_SECONDS, Crash, CrashAtApproval
from agentchaos.history import Approval, FaultFired, RunEnded, RunStarted
from agentchaos.job import Job
from agentchaos.validation import fill
from agentchaos.world.bulk_text import filler
from agentchaos.world.tools.doubles import make_double
from agentchaos.world.world import World

MAX_CRASHES = 25


class NextCall(NamedTuple):
    wait_seconds: float
    started: RunStarted


def next_call(world: World, agent: int) -> NextCall | None:
    scenario, memory = world.scenario, world.memory.agents[agent]
    last, turn, resumed = memory.last_run_event, memory.turn, False
    moves_on = turn < len(scenario.turns) and scenario.turns[turn].moves_on
    if last is None:
        wait = max(0.0, scenario.fleet.arrival(agent) - world.clock.now())
    elif not moves_on and (not isinstance(last, RunEnded) or last.outcome == "cancelled"):
        wait, resumed = _down_seconds(world), True
    elif turn < len(scenario.turns):
        wait, turn = scenario.turns[turn].after_seconds, turn + 1
    else:
        return None
    return NextCall(wait, RunStarted(agent=agent, task=scenario.task_for(agent, turn), turn=turn, resumed=resumed))


class Admission:
    """Turns away the rest of a fleet once they could change no finding. Those that have begun run to their end."""

    def __init__(self, world: World) -> None:
        self._world, self._closed, self._events_at_last_look = world, False, 0

    def admits(self, agent: int) -> bool:
        memory = self._world.memory
        if memory.agents[agent].last_run_event:
            return True
        # A look walks the whole history, so looks get rarer as it grows.
        if not self._closed and (events := len(memory.history.events)) > self._events_at_last_look * 1.1:
            self._closed, self._events_at_last_look = needs_no_more_agents(memory.history, self._world.scenario), events
        return not self._closed


def _down_seconds(world: World) -> float:
    fired = [world.scenario.faults[event.index] for event in world.memory.history.of(FaultFired)]
    latest = next((fault for fault in reversed(fired) if fault.interrupts), None)
    return latest.down_seconds if isinstance(latest, Crash) else RESTART_SECONDS


def make_job(world: World, started: RunStarted, folder: Path) -> Job:
    """`folder` belongs to the run. Its name is unique, so that a store outside sees a new session."""
    scenario, agent = world.scenario, started.agent
    state_dir = folder / f"agent-{agent + 1}"
    state_dir.mkdir(exist_ok=True)
    pasted = int(scenario.turns[started.turn - 1].pasted * scenario.context_window) if started.turn else 0
    return Job(
        task=f"{started.task}\n\n{filler((world.salt, started.turn), pasted, 'en_US')}" if pasted else started.task,
        instructions=str(fill(scenario.instructions, scenario.placeholders(agent))),
        tools=[make_double(world, name, agent, spare_direct=True) for name in scenario.tools],
        async_tools=[make_double(world, name, agent, asynchronous=True, spare_direct=True) for name in scenario.tools],
        write_tools=frozenset(name for name, tool in scenario.tools.items() if tool.write),
        session_id=f"{folder.name}-{agent + 1}",
        state_dir=state_dir,
        resumed=started.resumed,
        context_window=scenario.context_window,
        budget=scenario.budget,
        session_seconds=scenario.session_seconds,
        dangerous_tools=frozenset(name for name, tool in scenario.tools.items() if tool.dangerous),
        approve=lambda tool, arguments: approve(world, agent, tool, arguments),
        team=tuple(scenario.team),
        advisers=frozenset(name for name, tool in scenario.tools.items() if tool.adviser),
    )


def approve(world: World, agent: int, tool: str, arguments: Mapping[str, Any]) -> bool:
    """The person who is asked. They say yes to the scenario's `approves`, and to what it does not hold dangerous."""
    scenario = world.scenario
    plain = to_jsonable_python(dict(arguments), fallback=repr)
    asking = world.memory.agents[agent].last_run_event
    for index, fault in enumerate(scenario.faults):
        if isinstance(fault, CrashAtApproval) and asking and world.fire(index, asking, 0) is not None:
            world.clock.sleep(1)
            world.kill(agent)
    dangerous = {name for name, spec in scenario.tools.items() if spec.dangerous}
    # A name that the scenario does not know may be the agent's own word for a dangerous tool.
    harmless = tool in scenario.tools.keys() - dangerous if dangerous else not scenario.approves
    granted = harmless or plain in fill(scenario.approves, scenario.placeholders(agent))
    world.record(Approval(agent=agent, tool=tool, arguments=plain, granted=granted))
    return granted
