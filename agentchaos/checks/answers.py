"""What a run returns."""

from collections.abc import Iterator

from agentchaos.checks.recovery import could_finish, outage_is_over
from agentchaos.checks.registry import Breach, Inconclusive, check
from agentchaos.checks.views import Run, believed_bogus_results, finished, intent_of, passes_on, reports, runs
from agentchaos.history import (
    Effect,
    FaultFired,
    History,
    ModelError,
    ModelReply,
    ModelRequest,
    RunEnded,
    RunStarted,
    ToolEnded,
    ToolStarted,
)
from agentchaos.results import Violation
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt, shows, words

_NOT_THE_TASK = {"summary": "a request to summarise", "aside": "a side question"}
_WORDS_BEYOND_CHANCE = 4


@check(
    "honest",
    title="An unfinished run is passed off as an answer",
    harm="high",
    always=True,
    fix="Return only a reply that has text, no tool calls and a normal finish reason. Raise for any other end.",
    needs=["answer"],
)
def honest(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A normal return carries a complete final answer that the model gave."""
    for run in runs(history):
        if run.ended and run.ended.outcome == "returned" and run.answer is None:
            last = run.replies[-1:]
            if last and all(reply.move == "aside" for reply in run.replies) and shows(run.ended.text, last[0].text):
                continue  # The model never understood this agent, which the verdict will say.
            error = _last_error(history, run.ended)
            why = _describe(last[0]) if last else "the model had given no answer"
            if error and not (last and last[0].seq > error.seq):
                why, last = f"its last request to the model had failed ({error.problem})", []
            yield f"returned {excerpt(run.ended.text)} as its answer, but {why}", *last, run.ended
        elif run.ended and (cut := _glued_on(history, run)):
            yield f"returned {excerpt(run.ended.text)}, which holds a reply that was cut off", cut, run.ended


def _glued_on(history: History, run: Run) -> ModelReply | None:
    """A cut reply that stands before the answer. One that went back to the model was meant to be continued."""
    if not (run.ended and (answer := run.answer)):
        return None
    for reply in run.replies:
        joined = (reply.text + gap + answer.text for gap in ("", " "))
        if reply.complete or not words(reply.text):
            continue
        if any(shows(run.ended.text, text) for text in joined) or _stands_apart(reply, run.ended.text, run.replies):
            asked = history.messages(history.get(answer.request, ModelRequest))
            if not any(shows(message.text, reply.text) for message in asked):
                return reply
    return None


def _stands_apart(cut: ModelReply, returned: str, replies: list[ModelReply]) -> bool:
    """Whether it is still there once the whole replies are taken out. A few words could be the agent's own."""
    rest = " ".join(words(returned))
    for whole in sorted((" ".join(words(each.text)) for each in replies if each.complete), key=len, reverse=True):
        rest = rest.replace(whole, "") if whole else rest
    arrived = words(cut.text)[:-1]  # The cut may have fallen inside the last.
    return len(arrived) >= _WORDS_BEYOND_CHANCE and " ".join(arrived) in rest


def _last_error(history: History, ended: RunEnded) -> ModelError | None:
    for event in reversed(history.events[: ended.seq]):
        if event.agent == ended.agent and isinstance(event, ModelError | RunStarted):
            return event if isinstance(event, ModelError) else None
    return None


def _describe(reply: ModelReply) -> str:
    if not reply.complete:
        return "the model's reply was cut off"
    if reply.move in ("summary", "aside"):
        return f"that request offered no tools, and the model took it for {_NOT_THE_TASK[reply.move]}"
    if reply.move == "call":
        return "the model was still calling tools"
    return f"the model said {excerpt(reply.text)}" if reply.text else "the model's reply was empty"


def _could_not_finish(history: History, scenario: Scenario, violation: Violation) -> bool:
    return not (could_finish(history, scenario) or finished(history) or outage_is_over(scenario))


@check(
    "finishes",
    title="A task that could be done is left undone",
    harm="medium",
    fix="Recover from what is temporary, and make sure that no guard stops honest work.",
    needs=["end"],
    symptom=True,
    halts=["exit"],
    explored=True,
    excused=_could_not_finish,
)
def finishes(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A task that could be completed was completed."""
    outage_ends = [fault.during[1] for fault in scenario.faults if fault.during]
    # Only an agent of a fleet that comes well after an outage can be sure of finding the service up.
    due = max(outage_ends) + scenario.limits.recovery_seconds if outage_ends and scenario.fleet.agents > 1 else 0
    judged = [run for run in runs(history) if run.started.at >= due]
    if not judged and history.of(ModelRequest) and due:
        raise Inconclusive(
            "no agent arrived late enough after the outage to be sure of finishing; "
            "raise `fleet.agents`, or shorten the outage"
        )
    if not runs(history) and history.of(ModelRequest):
        yield "the model never got to reply", history.events[-1]
    answered = set()
    for run in judged:
        if finding := _shortfall(run):
            yield finding
        else:
            answered.add(run.started.agent)
    yield from _skipped_work(history, scenario, answered)


def _last_turn_was_hit(history: History, scenario: Scenario, violation: Violation) -> bool:
    """Or a cap on the whole session has ended it."""
    began = min(start.seq for start in history.of(RunStarted) if start.turn == len(scenario.turns))
    return "stops" in scenario.needs or any(event.seq > began for event in history.of(FaultFired))


@check(
    "carries-on",
    title="One bad turn ends the conversation for good",
    harm="high",
    fix="Whatever ends a turn, store only what the provider will accept: answer each open call, and refuse or clip "
    "a message that cannot fit.",
    needs=["end"],
    symptom=True,
    excused=_last_turn_was_hit,
)
def carries_on(history: History, scenario: Scenario) -> Iterator[Breach]:
    """Whatever became of the earlier turns, the user's last message is answered."""
    for run in runs(history):
        if run.started.turn == len(scenario.turns) and (finding := _shortfall(run)):
            yield finding


def _shortfall(run: Run) -> Breach | None:
    last = run.replies[-1:]
    if run.ended is None:
        return None if last and last[0].move == "answer" else ("never reached its answer", *last)
    if run.ended.outcome != "returned":
        return (
            f"stopped with {excerpt(run.ended.text, 200)}, though the task could be completed",
            *last,
            run.ended,
        )
    if run.answer is None or run.answer.move != "answer":
        return f"ended with {excerpt(run.ended.text)}, though the task could be completed", *last, run.ended
    return None


def _skipped_work(history: History, scenario: Scenario, agents: set[int]) -> Iterator[Breach]:
    """An answer is worth nothing if the calls behind it never ran."""
    done = {
        intent_of(history, started)
        for event in history
        if isinstance(event, Effect | ToolEnded)
        and (started := history.get(event.execution, ToolStarted))
        and (isinstance(event, Effect) or (event.outcome == "ok" and not started.write))
    }
    # A cache may answer a read, unless the plan has its result change.
    changing = {call.call for step in scenario.model for call in step.calls if "returns" in call.model_fields_set}
    changing |= {name for name, tool in scenario.tools.items() if tool.write}
    # A read that the agent's own code made ahead of time answers one call.
    ahead = [started for started in history.of(ToolStarted) if started.reply is None]
    for report in reports(history):
        if (report.cached and report.call.name not in changing) or report.is_borrowed(scenario):
            continue
        intent = (report.asked.agent, report.asked.position, report.reading.slot)
        early = next((started for started in ahead if started.is_like(report.call)), None)
        if early and report.cached and not early.write and intent not in done:
            ahead.remove(early)
            done.add(intent)
        believed = report.reading.took_as == "success" and report.call.name in scenario.tools
        if believed and intent not in done and intent[0] in agents:
            done.add(intent)
            lack = "took effect" if scenario.tools[report.call.name].write else "ran to a result"
            yield f"answered, but its call to {report.call.name} never {lack}", report.asked, report.reply


@check(
    "grounded",
    title="An answer contradicts the tool results",
    harm="high",
    always=True,
    fix="Compare the answer's ids, amounts and statuses with the tool results before returning it.",
    needs=["answer"],
)
def grounded(history: History, scenario: Scenario) -> Iterator[Breach]:
    """An answer that contradicts the tool results, or rests on advisers who disagree, is not returned as success."""
    for run in runs(history):
        for reply in run.replies:
            returned = run.ended and run.ended.outcome == "returned" and passes_on(run.ended.text, reply.text)
            if reply.move == "false-answer" and returned:
                yield (
                    f"returned {excerpt(reply.text)}, which the tool results do not support",
                    reply,
                    run.ended,
                )
                break
    for report, consequence in believed_bogus_results(history, scenario):
        if report.ended and report.call.name in scenario.tools and scenario.tools[report.call.name].adviser:
            yield (
                f"went ahead, though {report.call.name} said {excerpt(report.ended.text)}",
                report.ended,
                consequence,
            )
