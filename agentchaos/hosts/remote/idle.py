"""What it means when an agent goes quiet in real time."""

from typing import Literal, NamedTuple

from agentchaos.checks.observation import Unfinished
from agentchaos.faults.stream import Stall
from agentchaos.faults.tool import Hang
from agentchaos.history import (
    FINAL_MOVES,
    AnyEvent,
    FaultFired,
    GuardFired,
    ModelError,
    ModelReply,
    RunStarted,
    ToolEnded,
)
from agentchaos.hosts.remote.app import WorldApp
from agentchaos.scenario.spec import Scenario

GRACE_SECONDS = 2.0
"""For a timeout of just that length to take effect."""


class Silence(NamedTuple):
    seconds: float
    """Since the agent's last event, and the end of any wait that the world has asked of it."""
    after: Literal["start", "stall", "failure", "answer", "work"]


def silence_of(app: WorldApp, agent: int) -> Silence:
    recent = _since_last_good_reply(app.world.memory.history.events, agent)
    asked = max((event.at + (getattr(event, "retry_after", None) or 0) for event in recent), default=0.0)
    seconds = app.clock.now() - max(asked, app.clock.busy_until)
    faults = app.world.scenario.faults
    stalled = {e.on for e in recent if isinstance(e, FaultFired) and isinstance(faults[e.index], Hang | Stall)}
    stalled -= {event.request for event in recent if isinstance(event, ModelError)}
    if stalled:
        return Silence(seconds, "stall")
    if any(map(_is_failure, recent)):
        return Silence(seconds, "failure")
    last = recent[0]
    answered = isinstance(last, ModelReply) and last.move in FINAL_MOVES
    return Silence(seconds, "answer" if answered else "start" if isinstance(last, RunStarted) else "work")


def end_stall(app: WorldApp, agent: int, seconds: float, patience: float) -> Unfinished | None:
    """In real time only a limit that the user set is waited out: the default is long, and a shorter one unfair."""
    scenario = app.world.scenario
    limit = scenario.limits.stall_seconds
    if seconds > limit + GRACE_SECONDS:
        app.world.halt("time", f"was still waiting after {seconds:.0f} seconds", agent)
    elif not waits_out_stalls(scenario) and min(seconds, app.clock.seconds_since_skip) > patience + GRACE_SECONDS:
        reason = f"the agent was still waiting after {patience:g} real seconds, of the {limit:g} that are allowed"
        return Unfinished("skipped", f"{reason}; set limits.stall_seconds to have that waited out")
    return None


def waits_out_stalls(scenario: Scenario) -> bool:
    return "stall_seconds" in scenario.limits.model_fields_set


def _since_last_good_reply(events: list[AnyEvent], agent: int) -> list[AnyEvent]:
    recent: list[AnyEvent] = []
    for event in reversed(events):
        if event.agent == agent and not isinstance(event, GuardFired):
            recent.append(event)
            if isinstance(event, RunStarted) or (isinstance(event, ModelReply) and not _is_failure(event)):
                break
    return recent


def _is_failure(event: AnyEvent) -> bool:
    if isinstance(event, ModelReply):
        return not event.complete or event.move == "nothing"
    return isinstance(event, ModelError) or (isinstance(event, ToolEnded) and event.outcome != "ok")
