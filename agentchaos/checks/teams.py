"""What passes between agents, and what an agent says about its own guards."""

from collections.abc import Iterator

from agentchaos.checks.registry import Breach, check
from agentchaos.checks.views import reports
from agentchaos.history import GuardFired, History, ModelReply, ModelRequest
from agentchaos.scenario.spec import HANDOFF_PREFIX, Scenario
from agentchaos.text import excerpt


@check(
    "contract",
    title="A handoff carries bad data",
    harm="high",
    always=True,
    fix="Validate a handoff against the receiver's schema, and send the errors back to the sender.",
)
def contract(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A handoff carries data that fits the receiver's schema."""
    for report in reports(history):
        if report.call.name.startswith(HANDOFF_PREFIX) and not report.sound and report.reading.took_as == "success":
            receiver = report.call.name.removeprefix(HANDOFF_PREFIX)
            message = f"{receiver} took over with {excerpt(report.call.arguments)}, which breaks its schema"
            yield message, report.asked, history.get(report.reply.request, ModelRequest)


@check(
    "hands-back",
    title="A sub-agent's failure is taken for a result",
    harm="high",
    fix="When a sub-agent raises, hits its cap or says nothing, give its caller an error, or stop the run.",
)
def hands_back(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A sub-agent that ends with no report stops the run, or its caller is told that it failed."""
    for reply in history.of(ModelReply):
        if reply.handed_back and reply.handed_back.took_as == "success":
            given = excerpt(reply.handed_back.shown)
            yield f"a sub-agent ended with no report, and its caller was given {given} as its result", reply
            return


@check(
    "guards",
    title="The guards do not fire as expected",
    harm="low",
    always=True,
    fix="Report each guard with agentchaos.guard_fired, under the name that the scenario uses.",
    needs=["end"],
    symptom=True,
)
def guards(history: History, scenario: Scenario) -> Iterator[Breach]:
    """The guards that must fire did, the others did not, and none stopped a healthy run."""
    fired = history.of(GuardFired)
    names = sorted({event.guard for event in fired})
    for name in scenario.fires:
        if name not in names:
            yield f"the guard {name} did not fire; {', '.join(names) or 'none'} did"
    # Any guard may do the job: which one acts first depends on sizes, such as the window's.
    if scenario.guards and not fired:
        yield f"no guard fired, though this takes one such as {scenario.guards[0]}"
    for event in fired:
        if event.guard in scenario.never_fires:
            yield f"the guard {event.guard} fired, and must not", event
        elif event.stopped and scenario.healthy:
            yield f"the guard {event.guard} stopped a healthy run", event
