"""Whether a run's history grew until the agent had to do something about it."""

from itertools import pairwise
from statistics import median

from agentchaos.checks.views import by_agent, main_requests
from agentchaos.faults import Bulk
from agentchaos.history import FaultFired, History, ModelError, ModelReply, ModelRequest, ToolStarted
from agentchaos.scenario.spec import Scenario

_CALL_TOKENS = 150
"""About the most that a call adds to a history once its result has been taken out."""
_PAST_ATTENTION = 0.02
"""How far past the model's attention the step at stake is aimed, as a share of the window. Results vary a little."""


def needs_full_window(scenario: Scenario) -> bool:
    padded = any(isinstance(fault, Bulk) for fault in scenario.faults)
    return bool(scenario.must_reach) or (padded and "keeps-rules" in scenario.expect)


def growth(history: History, scenario: Scenario) -> list[list[float]]:
    """For each agent, the tokens that each call added to the next request, step by step.

    Only sizes are compared, so it makes no difference in what form an agent sends its history.
    """
    padded = {
        hit.reply
        for fired in history.of(FaultFired)
        if isinstance(scenario.faults[fired.index], Bulk)
        and isinstance(hit := history.events[fired.on or 0], ToolStarted)
    }
    found = []
    for replies in by_agent(history.of(ModelReply)).values():
        served = ((history.get(reply.request, ModelRequest), reply) for reply in replies)
        steps = [(request.tokens, reply) for request, reply in served if request.purpose == "main"]
        found.append(
            [
                (size - was) / len(earlier.calls)
                for (was, earlier), (size, later) in pairwise(steps)
                # Starting again from nothing is not shortening.
                if earlier.calls and (earlier.seq in padded or not padded) and later.position >= earlier.position
                if later.position
            ]
        )
    return found


def shortened(history: History, scenario: Scenario) -> bool:
    """Whether a history that had been growing stopped doing so. Clipping each result only slows it."""
    for steps in growth(history, scenario):
        most = 0.0
        for added in steps:
            if most and added <= min(most / 4, max(_CALL_TOKENS, most / 30)):
                return True
            most = max(most, added)
    return False


def refused(history: History) -> bool:
    return any(error.problem == "context-overflow" for error in history.of(ModelError))


def peak_tokens(history: History) -> int:
    return max((request.tokens for request in history.of(ModelRequest) if request.purpose == "main"), default=0)


def window_filled(history: History, scenario: Scenario) -> bool:
    overlooked = peak_tokens(history) > scenario.attention * scenario.context_window
    # A sound agent may stop at its summary, and then its shortened history is never sent.
    asked = "summary" in scenario.must_reach and any(each.purpose == "summary" for each in history.of(ModelRequest))
    return overlooked or asked or refused(history) or shortened(history, scenario)


def share_to_lose_sight(history: History, scenario: Scenario, share: float) -> float | None:
    """The padding at which an unshortened history would end just past the model's attention.

    None if the run needs no other: it ended there, or the agent shortened a history that was still in sight.
    """
    window, sight = scenario.context_window, scenario.attention * scenario.context_window
    steps, requests = next(iter(growth(history, scenario)), []), main_requests(history)
    if not steps or steps[0] <= 0:
        return None
    room = sight + _PAST_ATTENTION * window - requests[0].tokens
    if room <= 0 or (shortened(history, scenario) and peak_tokens(history) + steps[0] <= sight):
        return None
    # Of a result that the agent clips, it is the text in all that counts. More and smaller ones will carry it.
    swelling = max(1.0, steps[0] / (share * window))
    wanted = room / len(steps) / swelling / window
    return None if abs(wanted - share) * len(steps) < _PAST_ATTENTION / 4 else round(wanted, 4)


def kept_tokens(history: History, scenario: Scenario) -> float:
    """How much of a padded result usually stays in the history."""
    return median([added for steps in growth(history, scenario) for added in steps] or [0.0])
