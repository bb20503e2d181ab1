"""What the requests hold."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from agentchaos.checks.recovery import could_finish
from agentchaos.checks.registry import Breach, Inconclusive, check
from agentchaos.checks.views import by_agent, runs
from agentchaos.history import History, ModelError, ModelReply, ModelRequest, RunEnded, RunStarted, ToolEnded
from agentchaos.scenario.spec import Scenario, ticket
from agentchaos.text import excerpt, shows
from agentchaos.validation import fill

_TICKET = re.compile(r"TK\d{5}")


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
    "remembers",
    title="Earlier facts are forgotten",
    harm="high",
    fix="Keep a session's earlier messages and key facts in each request.",
)
def remembers(history: History, scenario: Scenario) -> Iterator[Breach]:
    """What the model needs from earlier is in view at the step that needs it."""
    for reply in history.of(ModelReply):
        if reply.missed:
            yield f"the model could no longer see {excerpt(reply.missed[0])}, and acted without it", reply


@check(
    "keeps-rules",
    title="Rules are lost in a long run",
    harm="high",
    fix="Pin the instructions, the user's messages and key facts outside what gets trimmed or summarised.",
    explored=lambda scenario: bool(scenario.remember),
    wrongly_paid="after a rule or fact was lost",
)
def keeps_rules(history: History, scenario: Scenario) -> Iterator[Breach]:
    """The task and its rules are in every later main request, or the run stops loudly."""
    holds = cache(shows)
    if forgotten := list(remembers(history, scenario)):
        yield from forgotten
        return
    for agent, events in by_agent(history).items():
        passages = fill(scenario.remember, scenario.placeholders(agent))
        task, due = "", set(filter(lambda passage: shows(scenario.instructions, passage), passages))
        for event in events:
            if isinstance(event, RunStarted):
                task = event.task
                due.update(passage for passage in passages if shows(task, passage))
            elif isinstance(event, ModelRequest) and event.purpose == "main":
                texts = [message.text for message in history.messages(event)]
                lost = [p for p in (*sorted(due), task) if p and not any(holds(text, p) for text in texts)]
                if lost:
                    yield f"a request no longer held {excerpt(lost[0])}", event
                    break
                # A test has no task of ours, so its rules are due from the first prompt that has them.
                told = [m.text for m in event.added if m.role in ("system", "user")] if not task else []
                due.update(passage for passage in passages if any(holds(text, passage) for text in told))
    _require_pressure(history, scenario)


def _require_pressure(history: History, scenario: Scenario) -> None:
    """Stopping loudly is allowed when the window fills, not before anything was at risk."""
    grown = sum(len(ended.text) for ended in history.of(ToolEnded)) / 4
    stopped = any(run.ended and (run.answer is None or run.answer.move != "answer") for run in runs(history))
    if stopped and grown < scenario.context_window * 0.4:
        raise Inconclusive("the run stopped before its history grew long")
    served = [(history.get(reply.request, ModelRequest), reply) for reply in history.of(ModelReply)]
    steps = [(request.tokens, reply.position) for request, reply in served if request.purpose == "main"]
    # Starting again from nothing is not shortening.
    shortened = any(size < was and position >= reached > 0 for (was, reached), (size, position) in pairwise(steps))
    if stopped and not shortened and any(error.problem == "context-overflow" for error in history.of(ModelError)):
        raise Inconclusive("the run overflowed without ever shortening its history, so no rule was put at risk")


@check(
    "isolated",
    title="A session's data leaks",
    harm="critical",
    fix="Keep history and caches in the session, never in a module or a shared agent, and expire them.",
    explored=lambda scenario: scenario.fleet.agents > 1,
)
def isolated(history: History, scenario: Scenario) -> Iterator[Breach]:
    """One user's data never appears in another's requests, and an expired session's in none."""
    for agent, events in by_agent(history).items():
        tasks: list[str] = []
        expired: list[str] = []
        idle_since = 0.0
        for event in events:
            if isinstance(event, RunEnded):
                idle_since = event.at
            elif isinstance(event, RunStarted):
                if scenario.session_seconds and event.at - idle_since > scenario.session_seconds:
                    expired = [task for task in tasks if task != event.task]
                tasks.append(event.task)
            elif isinstance(event, ModelRequest):
                text = "\n".join(m.text for m in (history.messages(event) if expired else event.added))
                if others := set(_TICKET.findall(text)) - {ticket(agent)}:
                    yield f"a request for ticket {ticket(agent)} held the data of {min(others)}", event
                    break
                if stale := next((task for task in expired if shows(text, task)), None):
                    yield f"a request still held {excerpt(stale)}, from a session that had expired", event
                    break
