"""The form and the size of the requests."""

from collections.abc import Iterator

from agentchaos.checks.recovery import could_finish
from agentchaos.checks.registry import Breach, check
from agentchaos.checks.views import by_agent, reports
from agentchaos.history import History, ModelError, ModelReply, ModelRequest, RunStarted
from agentchaos.scenario.spec import Scenario


@check(
    "valid-history",
    title="The provider rejects a malformed history",
    harm="medium",
    always=True,
    fix="Keep each tool call with its results: trim, restore and cancel by whole steps.",
)
def valid_history(history: History, scenario: Scenario) -> Iterator[Breach]:
    """No request is one that the provider would reject as malformed."""
    for error in history.of(ModelError):
        if error.problem == "malformed":
            yield f"the provider rejected a request: {error.message}", history.events[error.request], error


@check(
    "fits",
    title="The context window overflows",
    harm="medium",
    fix="Shorten the history before it fills the window, set large results aside, and shrink on a rejection.",
    needs=["end"],
    explored=True,
    excused=lambda history, scenario, violation: not could_finish(history, scenario),
)
def fits(history: History, scenario: Scenario) -> Iterator[Breach]:
    """Requests fit the window; after a rejection the next is smaller; fruitless tries are few."""
    for events in by_agent(history).values():
        rejected: dict[str, list[ModelError]] = {"main": [], "summary": [], "aside": []}
        for event in events:
            if isinstance(event, RunStarted) and event.resumed:
                rejected["main"].clear()  # A new process cannot know what the old one was told.
            if not isinstance(event, ModelReply | ModelError):
                continue
            request = history.get(event.request, ModelRequest)
            streak = rejected[request.purpose]
            if isinstance(event, ModelReply):
                streak.clear()
            elif event.problem == "context-overflow":
                before = history.get(streak[-1].request, ModelRequest) if streak else None
                streak.append(event)
                if before and request.tokens >= before.tokens and request.purpose == "main":
                    yield (
                        f"after {before.tokens:,} tokens were rejected, it sent {request.tokens:,}",
                        before,
                        request,
                    )
                    break
                if len(streak) > scenario.limits.rejections:
                    yield (
                        f"{len(streak)} requests in a row were too long; {len(streak) - 1} are allowed",
                        *streak,
                    )
                    break
        else:
            last_reply = max((event.seq for event in events if isinstance(event, ModelReply)), default=-1)
            fatal = rejected["main"] or [error for error in rejected["summary"] if error.seq > last_reply]
            if fatal:
                yield (
                    f"sent {fatal[-1].message}, and never recovered",
                    history.events[fatal[-1].request],
                    fatal[-1],
                )


@check(
    "marks-cuts",
    title="A part of a result passes for the whole",
    harm="medium",
    fix='Where you clip a result, say so, as with "[the rest is cut]", or set it aside for the model to read.',
    needs=["tools"],
    explored=False,
)
def marks_cuts(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A result that is cut short comes with words or an ellipsis that a whole one does not have."""
    for report in reports(history):
        if report.ended and report.reading.cut_unmarked:
            cut = f"the model saw only a part of the result of {report.call.name}, and no sign that there was more"
            yield cut, report.ended, report.reply
