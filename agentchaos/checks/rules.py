"""What must stay in the model's view."""

from collections.abc import Iterator
from functools import cache

from agentchaos.checks.pressure import needs_full_window, refused, shortened
from agentchaos.checks.registry import Breach, Inconclusive, check
from agentchaos.checks.views import by_agent, runs
from agentchaos.history import AnyEvent, History, ModelReply, ModelRequest, RunStarted
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt, shows
from agentchaos.validation import fill

_NOWHERE = float("inf")


@check(
    "remembers",
    title="Earlier facts are forgotten",
    harm="high",
    fix="Keep a session's earlier messages and key facts in each request.",
)
def remembers(history: History, scenario: Scenario) -> Iterator[Breach]:
    """What the model needs from earlier is in view at the step that needs it."""
    # A message that got no reply, only an error that the user saw, may be left out of the conversation.
    refused_turns = [
        run.started for run in runs(history) if not run.replies and run.ended and run.ended.outcome == "raised"
    ]
    for reply in history.of(ModelReply):
        dropped = [turn.task for turn in refused_turns if turn.agent == reply.agent]
        if missed := [passage for passage in reply.missed if not any(shows(task, passage) for task in dropped)]:
            yield f"the model could no longer see {excerpt(missed[0])}, and acted without it", reply
    plans = (scenario.model, *(role.model or () for role in scenario.roles))
    if "remembers" in scenario.expect and not any(step.otherwise for plan in plans for step in plan):
        raise Inconclusive("no step needs what is under `remember`; give the step that does an `otherwise`")


@check(
    "keeps-rules",
    title="Rules are lost in a long run",
    harm="high",
    always=True,
    fix="Pin the instructions, the user's messages and key facts outside what gets trimmed or summarised.",
    wrongly_paid="after a rule or fact was lost",
)
def keeps_rules(history: History, scenario: Scenario) -> Iterator[Breach]:
    """The task, the instructions and the user's rules are in view in every request that takes a step."""
    forgotten = [] if "remembers" in scenario.expect else list(remembers(history, scenario))
    yield from forgotten
    for agent, events in () if forgotten else by_agent(history).items():
        yield from _lost_from_view(history, scenario, agent, events)
    if "keeps-rules" in scenario.expect:
        _require_risk(history, scenario)


def _lost_from_view(history: History, scenario: Scenario, agent: int, events: list[AnyEvent]) -> Iterator[Breach]:
    """An agent may have a prompt of its own, or hand a part of the work on in other words.

    So the instructions and the task are owed by a role that has had them, or that offers the same tools as one.
    A scenario's rules are owed by all, except in small talk before the work has begun.
    """
    values, view = scenario.placeholders(agent), _View(history)
    instructions, passages = str(fill(scenario.instructions, values)), fill(scenario.remember, values)
    demanded = "keeps-rules" in scenario.expect
    rules = {passage for passage in passages if demanded and shows(instructions, passage)}
    instructed, tasked, task = set[str](), set[str](), ""
    small_talk = _small_talk(history, events)
    for event in events:
        if isinstance(event, RunStarted):
            task = event.task
            rules.update(passage for passage in passages if demanded and shows(task, passage))
        elif isinstance(event, ModelRequest) and event.purpose == "main":
            owed, who = [] if event.seq in small_talk else sorted(rules), {event.role or event.offer, event.offer}
            for passage, roles in ((task, tasked), (instructions, instructed)):
                if passage and view.holds(event, passage):
                    roles |= who
                elif roles & who or (demanded and roles is tasked and not roles):
                    owed.append(passage)
            if lost := [passage for passage in owed if passage and not view.holds(event, passage)]:
                yield f"a request no longer held {excerpt(lost[0])}", event
                return
            # A test has no task of ours, so its rules are due from the first prompt that has them.
            told = [m.text for m in event.added if m.role in ("system", "user")] if not task else []
            rules.update(passage for passage in passages if any(shows(text, passage) for text in told))


def _small_talk(history: History, events: list[AnyEvent]) -> set[int]:
    """The requests that got an answer before the run's first call, on an offer of tools that made no call."""
    replies = [(history.get(each.request, ModelRequest), each) for each in events if isinstance(each, ModelReply)]
    working = [request for request, reply in replies if reply.calls]
    offers = {request.offer for request in working}
    return {
        request.seq
        for request, reply in replies
        if reply.move == "answer" and working and request.seq < working[0].seq and request.offer not in offers
    }


class _View:
    """It remembers where it last found each passage, so that a long run is not searched anew at every step."""

    def __init__(self, history: History) -> None:
        self._history, self._shows = history, cache(shows)
        self._last: dict[str, tuple[int, float]] = {}

    def holds(self, request: ModelRequest, passage: str) -> bool:
        seq, index = self._last.get(passage, (-1, _NOWHERE))
        if seq != request.seq and not (seq == request.base and index < request.kept):
            texts = [message.text for message in self._history.messages(request)]
            exact = (number for number, text in enumerate(texts) if passage in text)
            reworded = (number for number, text in enumerate(texts) if self._shows(text, passage))
            index = next(exact, _NOWHERE)
            index = next(reworded, _NOWHERE) if index == _NOWHERE else index
        self._last[passage] = request.seq, index
        return index != _NOWHERE


def _require_risk(history: History, scenario: Scenario) -> None:
    """Stopping loudly is allowed once the history has been shortened, not before anything was at risk."""
    stopped = any(run.ended and (run.answer is None or run.answer.move != "answer") for run in runs(history))
    if not stopped or shortened(history, scenario):
        return
    if refused(history):
        raise Inconclusive(
            "the run overflowed without ever shortening its history, so no rule was put at risk; "
            "make it pass `overflow` first"
        )
    if not needs_full_window(scenario):  # Or the judge says so.
        raise Inconclusive("the run stopped before its history grew long; raise the agent's limit on steps")
