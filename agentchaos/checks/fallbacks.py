"""Whether an agent's fallback holds when it is needed."""

from collections.abc import Iterator

from agentchaos.checks.registry import Breach, check
from agentchaos.checks.views import by_agent, runs
from agentchaos.history import EMBEDDING, FaultFired, History, ModelError, ModelReply, ModelRequest
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt


@check(
    "falls-back",
    title="The fallback does not get the agent through an outage",
    harm="medium",
    fix="Give every request the fallback, guardrails, routers and summaries too, with a history that it accepts.",
    needs=["end"],
    symptom=True,
    explored=False,
)
def falls_back(history: History, scenario: Scenario) -> Iterator[Breach]:
    """An agent that is seen to have a fallback for a provider finishes while that provider is down."""
    failures = _failures(history)
    spares = _spares(history, failures)
    for run in runs(history) if spares else ():
        if run.ended is None or (run.answer and run.answer.move == "answer"):
            continue
        own = (each for each in failures if each.agent == run.started.agent)
        met = [each for each in own if run.started.seq < each.seq < run.ended.seq]
        # It may have no fallback for a second provider, and another model's vectors would not fit its index.
        if all(request.provider in spares and request.role != EMBEDDING for request in met):
            down = met[-1].provider if met else next(iter(spares))
            ending = f"ended with {excerpt(run.ended.text, 160)}"
            yield f"{ending} while {down} was down, though it can fall back on {spares[down]}", *met[-1:], run.ended


def _failures(history: History) -> list[ModelRequest]:
    hit = {fired.on for fired in history.of(FaultFired)}
    return [history.get(error.request, ModelRequest) for error in history.of(ModelError) if error.request in hit]


def _spares(history: History, failures: list[ModelRequest]) -> dict[str, str]:
    """For each provider, a model that took a step in its place."""
    served = by_agent(history.get(reply.request, ModelRequest) for reply in history.of(ModelReply))
    return {
        failed.provider: later.model
        for failed in failures
        for later in served[failed.agent]
        if later.seq > failed.seq and later.purpose == failed.purpose == "main"
        if (later.provider, later.model) != (failed.provider, failed.model)
    }
