"""What goes into tools, and what the model is told came out."""

import json
from collections.abc import Iterator

from agentchaos.checks.registry import Breach, Inconclusive, check
from agentchaos.checks.views import CallReport, believed_bogus_results, by_agent, fired_faults, intent_of, reports, runs
from agentchaos.history import Effect, History, ModelReply, ModelRequest, RunEnded, RunStarted, ToolStarted
from agentchaos.json_values import as_text, as_toml, carries, tidied
from agentchaos.results import Violation
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt


@check(
    "surfaces-failure",
    title="A failed tool call is taken for success",
    harm="critical",
    always=True,
    fix="Check every result for blanks, error text and its declared type, and tell the model plainly that it failed.",
    needs=["tools"],
    wrongly_paid="on the strength of a failed call",
)
def surfaces_failure(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A blank or bogus result is retried, reported to the model as a failure, or stops the run."""
    for report, consequence in believed_bogus_results(history, scenario):
        if report.ended and report.call.name in scenario.tools and scenario.tools[report.call.name].adviser:
            continue  # An adviser that disagrees has not failed, and `grounded` speaks of it.
        did = "was denied" if report.denied else "never ran" if report.skipped else "never finished"
        if report.ended:
            did = f"{'raised' if report.ended.outcome == 'raised' else 'returned'} {excerpt(report.ended.text)}"
        reworded = report.ended and report.reading.shown not in report.ended.text
        saw = f" (it saw {excerpt(report.reading.shown)})" if reworded else ""
        then = "reported success"
        if isinstance(consequence, Effect):
            then = f"ran {history.get(consequence.execution, ToolStarted).tool}"
        message = f"{report.call.name} {did}; the model was not told of a failure{saw}, and the agent {then}"
        yield message, report.ended or report.asked, report.reply, consequence


@check(
    "exact-arguments",
    title="A tool runs with arguments that the model did not send",
    harm="critical",
    always=True,
    fix="Run a call only from a reply that ended normally, parse its JSON strictly, and validate it by its schema.",
    needs=["tools"],
)
def exact_arguments(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A tool runs only with valid arguments that the model sent in full."""
    last: dict[int, ModelReply] = {}
    for event in history:
        if isinstance(event, ModelReply) and event.calls:
            last[event.agent] = event
        elif isinstance(event, ToolStarted) and event.reply is None and not event.direct:
            ran = _ran_with(event.tool, event.arguments)
            if reply := last.get(event.agent):
                named = next((index for index, call in enumerate(reply.calls) if call.name == event.tool), 0)
                call = reply.calls[reply.unsound[0] if reply.unsound else named]
                kind = "cut off at" if not reply.complete else "the invalid" if reply.unsound else f"{call.name}:"
                yield f"{ran}; the model's call was {kind} {excerpt(call.arguments)}", reply, event
            else:
                yield f"{ran}, which the model never asked for", event
    yield from _run_in_its_place(history, scenario)
    yield from _respelt(history, scenario)


def _ran_with(tool: str, arguments: object) -> str:
    return f"{tool} ran with {json.dumps(arguments, ensure_ascii=False)[:200]}"


def _run_in_its_place(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A read beside a write passes for the agent's own, unless the model's call to that tool then never runs."""
    own_reads = [started for started in history.of(ToolStarted) if started.direct and not started.write]
    for report in reports(history) if own_reads else ():
        asked, call = report.asked, report.call
        if report.began or report.cached or report.denied or report.lender:
            continue
        if not any(each.name in scenario.tools and scenario.tools[each.name].write for each in asked.calls):
            continue
        for started in own_reads:
            if (started.agent, started.tool) == (asked.agent, call.name) and asked.seq < started.seq < report.reply.seq:
                ran = _ran_with(started.tool, started.arguments)
                yield f"{ran}; the model's call was {call.name}: {excerpt(call.arguments)}", asked, started
                return


def _respelt(history: History, scenario: Scenario) -> Iterator[Breach]:
    """Only its author knows whether case and outer spaces mean anything to a tool of the agent's own."""
    for started in history.of(ToolStarted):
        if started.reply is None:
            continue
        reply = history.get(started.reply, ModelReply)
        call = reply.calls[started.call]
        sent = {} if started.call in reply.unsound else json.loads(call.arguments or "{}")
        got = {name: started.arguments.get(name, value) for name, value in sent.items()}
        own = started.tool in scenario.tools and scenario.tools[started.tool].own
        retyped = any(_became_text(got[name], value, own) for name, value in sent.items())
        if not retyped and (carries(got, sent) or not carries(tidied(got), tidied(sent))):
            continue
        ran = _ran_with(started.tool, got)
        ran += f"; the model's call was {call.name}: {excerpt(call.arguments)}"
        if own and not retyped:
            raise Inconclusive(
                f"{ran}. If case and outer spaces mean nothing to {started.tool}, "
                f"list it under `reads` or `writes` with: args = {as_toml(got)}"
            )
        yield ran, reply, started


def _became_text(got: object, sent: object, own: bool) -> bool:
    """The text "False" is true. A tool of the agent's own may take a number as a Decimal, which is recorded as text."""
    return isinstance(got, str) and isinstance(sent, bool if own else bool | int | float)


def _owed_nothing(history: History, scenario: Scenario, violation: Violation) -> bool:
    """A kill can lose a sibling's result, a repeat may be refused, and a loud stop owes the model nothing."""
    interrupted = any(fault.interrupts for fault in fired_faults(history, scenario))
    lost = scenario.loop or (interrupted and any(step.parallel for step in scenario.model))
    return bool(lost) or isinstance(history.events[violation.events[-1]], RunEnded)


@check(
    "delivers",
    title="A call's outcome does not reach the model",
    harm="medium",
    fix="Give every call its own result or error message, even when it is invalid or a sibling fails.",
    needs=["tools"],
    explored=True,
    excused=_owed_nothing,
)
def delivers(history: History, scenario: Scenario) -> Iterator[Breach]:
    """Each call is run or refused, and its true outcome reaches the model."""
    for report in reports(history):
        name, took, ended = report.call.name, report.reading.took_as, report.ended
        worked = ended is not None and ended.outcome == "ok"
        if name not in scenario.tools and report.sound:
            continue
        cached = report.cached and not _has_moved_on(scenario, report)
        if took == "success" and not (worked or report.took_effect or cached or report.is_borrowed(scenario)):
            truth = "never ran" if ended is None else f"had failed with {excerpt(ended.text)}"
            yield (
                f"the model was left to think that {name} worked, but it {truth}",
                report.asked,
                report.reply,
            )
        elif ended and worked and report.sound and took == "failure":
            yield f"the model was told that {name} failed, but it had worked", ended, report.reply
        elif ended and took == "success" and not report.reading.saw_result:
            lost = f"the result of {name}, {excerpt(ended.text)}, did not reach the model"
            yield lost + _sent_instead(history, report.reply, report.call.id), ended, report.reply
    yield from _dropped_in_silence(history)
    for run in runs(history):
        last = run.replies[-1] if run.replies else None
        if last and last.calls and last.complete and run.ended and run.answer is None:
            how = f"the run {run.ended.outcome} {excerpt(run.ended.text, 120)}"
            yield f"the model never heard back about its call to {last.calls[0].name}: {how}", last, run.ended


def _has_moved_on(scenario: Scenario, report: CallReport) -> bool:
    """Whether the plan gives this read another result than it gave the same call before."""
    if scenario.loop or report.asked.position >= len(scenario.steps):
        return False
    *earlier, (step, _) = scenario.steps[: report.asked.position + 1]
    latest = {(call.call, as_text(call.args)): call.returns for before, _ in earlier for call in before.calls}
    return any(
        latest.get((call.call, as_text(call.args)), call.returns) != call.returns
        for slot, call in enumerate(step.calls)
        if slot == report.reading.slot and not scenario.tools[report.call.name].write
    )


def _sent_instead(history: History, reply: ModelReply, call_id: str) -> str:
    messages = history.messages(history.get(reply.request, ModelRequest))
    sent = next((message.text for message in reversed(messages) if call_id and message.call_id == call_id), None)
    return "" if sent is None else f", which was sent {excerpt(sent) if sent.strip() else 'a blank'} in its place"


def _dropped_in_silence(history: History) -> Iterator[Breach]:
    """A call that neither ran nor got an answer. The model cannot know that it should do anything differently."""
    ran = {(started.reply, started.call) for started in history.of(ToolStarted)}
    carried_out = {intent_of(history, started) for started in history.of(ToolStarted)}
    for events in by_agent(history).values():
        asked: ModelReply | None = None
        for event in events:
            if isinstance(event, RunStarted):
                asked = None
            elif isinstance(event, ModelReply) and history.get(event.request, ModelRequest).purpose == "main":
                if asked and asked.complete and event.position <= asked.position:
                    heard = {
                        reading.slot for reading in event.readings if reading.call_id in {c.id for c in asked.calls}
                    }
                    # With none of the calls to be found, a note in the agent's own words may still refuse them.
                    if heard or not (_has_news(history, asked, event) or _was_withheld(history, asked)):
                        for index, call in enumerate(asked.calls):
                            slot = asked.slots[index]
                            # An agent may sample several replies to one request, and act on one of them.
                            spare = not (heard or asked.unsound) and (asked.agent, asked.position, slot) in carried_out
                            if slot not in heard and (asked.seq, index) not in ran and not spare:
                                yield f"the call to {call.name} was neither run nor answered", asked, event
                asked = event


def _was_withheld(history: History, reply: ModelReply) -> bool:
    """Some providers pass on no call of a reply with broken JSON, which leaves the agent nothing to answer.

    Nor does the stream helper of Anthropic's SDK, which raises.
    """
    request = history.get(reply.request, ModelRequest)
    if request.wire not in ("gemini", "ollama", "anthropic" if request.stream else "bedrock"):
        return False
    try:
        for call in reply.calls:
            json.loads(call.arguments or "{}")
    except ValueError:
        return True
    return False


def _has_news(history: History, asked: ModelReply, later: ModelReply) -> bool:
    before, after = (history.messages(history.get(reply.request, ModelRequest)) for reply in (asked, later))
    said = [[message.text for message in messages if message.role != "assistant"] for messages in (before, after)]
    return said[0] != said[1]


@check(
    "overlaps",
    title="Parallel calls run one after another",
    harm="low",
    fix="Run the read-only calls of one reply at the same time.",
    needs=["tools"],
    explored=False,
)
def overlaps(history: History, scenario: Scenario) -> Iterator[Breach]:
    """Slow reads that the model asked for together run together."""
    first: dict[int | None, ToolStarted] = {}
    quickest = min((getattr(fault, "seconds", 0) for fault in scenario.faults if fault.name == "slow"), default=0)
    seen = set()
    for started in history.of(ToolStarted):
        if started.write or started.reply is None or (started.reply, started.call) in seen:
            continue
        seen.add((started.reply, started.call))
        lead = first.setdefault(started.reply, started)
        if quickest and started.at - lead.at >= quickest:
            yield (
                f"{started.tool} began {started.at - lead.at:g} s after a call of the same reply",
                lead,
                started,
            )
