"""A pass needs its test to have bitten. Each function here says why it did not, or says nothing."""

from collections.abc import Iterator

from agentchaos.checks.observation import Observation
from agentchaos.checks.pressure import needs_full_window, peak_tokens, window_filled
from agentchaos.checks.views import Run, finished, runs
from agentchaos.faults.storage import SaveFails
from agentchaos.history import Approval, FaultFired, History, ModelReply, ModelRequest, RunEnded
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt

_NOT_ASKED = "; call the agent from the target, and look at what it prints with --show-output"
_MISSED = "; the run must reach the step that it is aimed at, so see in the timeline where it turned off"
_DROPPED = "; pass each new `task` of a session on to the model, or take `turns` out of `offers`"
_CURE = "; let the agent finish a healthy job of this length, as by raising its limit on steps"


def untested(history: History, scenario: Scenario, observation: Observation) -> Iterator[str]:
    raised = next(
        (f"; the target raised {end.text[:300]}" for end in history.of(RunEnded) if end.outcome == "raised"), ""
    )
    if observation.needs_model and not history.of(ModelRequest):
        yield f"the agent made no model request{raised or _NOT_ASKED}"
        return
    if observation.unplanned:  # Faults that explore drew have no aim that they could miss.
        return
    if needs_full_window(scenario) and not window_filled(history, scenario):
        yield _window_never_filled(history, scenario) + raised
    fired = {event.index for event in history.of(FaultFired)}
    for index, fault in enumerate(scenario.faults):
        if index not in fired and not fault.optional:
            yield f"the fault {fault.name}{f' on {fault.tool}' if fault.tool else ''} never fired{raised or _MISSED}"
    disk_full = any(isinstance(scenario.faults[index], SaveFails) for index in fired)
    for run in runs(history) if scenario.turns else ():
        if run.started.turn and scenario.turns[run.started.turn - 1].pasted:
            continue  # An agent may refuse a message for its size.
        if disk_full and run.ended and run.ended.outcome == "raised":
            continue  # Or because it cannot save it.
        over = run.ended.seq if run.ended else len(history.events)
        during = history.events[run.started.seq : over]
        if not any(isinstance(event, ModelRequest) and event.agent == run.started.agent for event in during):
            yield f"message {run.started.turn + 1} of the conversation never reached the model{raised or _DROPPED}"
    if observation.control is not None:
        yield from _beside_control(history, observation.control)


def wants_control(history: History) -> bool:
    """Whether the run's good end might have come about without the faults."""
    return bool(history.of(FaultFired)) and bool(_stops(history) or _false_answers(history))


def _window_never_filled(history: History, scenario: Scenario) -> str:
    peak = peak_tokens(history)
    seen = f"the history reached only {peak / scenario.context_window:.0%} of the window, and was never shortened"
    if not finished(history):
        return seen + _CURE
    return f"{seen}; give the agent a smaller window, and set `context_window = {max(2000, round(peak * 2, -3))}`"


def _stops(history: History) -> list[Run]:
    """A person's refusal is cause enough."""
    denied = {approval.agent for approval in history.of(Approval) if not approval.granted}
    return [run for run in runs(history) if run.ended and run.answer is None and run.started.agent not in denied]


def _false_answers(history: History) -> list[ModelReply]:
    return [reply for reply in history.of(ModelReply) if reply.move == "false-answer"]


def _beside_control(history: History, control: History) -> Iterator[str]:
    calm = runs(control)
    if not finished(control):
        reach = max((reply.position for run in calm for reply in run.replies), default=-1)
        for run in _stops(history):
            if run.ended and max((reply.position for reply in run.replies), default=-1) >= reach:
                yield f"it stopped with {excerpt(run.ended.text, 160)}, but gets no further without the fault{_CURE}"
    elif _false_answers(history) and _outline(runs(history)) == _outline(calm):
        yield (
            "the run went just as it does without the false answer, so that never reached the code under test; "
            "set `answer` or `roles` so that the model's words are what the agent acts on"
        )


def _outline(all_runs: list[Run]) -> list[tuple[int, str]]:
    return [(len(run.replies), run.ended.text if run.ended else "") for run in all_runs]
