"""Learning what an agent puts around a good result, and around an exception."""

import random
from collections.abc import Iterator
from typing import Any

from agentchaos.checks.views import reports
from agentchaos.history import History, ModelReply, ModelRequest, ToolEnded
from agentchaos.profile.legend import Frame, Legend
from agentchaos.profile.roles import sub_agents
from agentchaos.rehearsal.stage import ANSWER, Stage
from agentchaos.scenario.spec import Scenario
from agentchaos.world.memory import parse_arguments
from agentchaos.world.model.framing import names_in, with_frame
from agentchaos.world.model.outcome import Account

_LONGEST_RETURN = 1000


def learn_frames(stage: Stage) -> None:
    """Text and data may be framed differently. Each is seen twice, to find what varies in its frame."""
    rng = random.Random(stage.project.seed)
    first, second, third = ("".join(rng.choices("ghkmnpqrstvwxz", k=length)) for length in (6, 11, 8))
    # The model gives up when it reads this, so the run is short.
    raising = {"fault": "tool-error", "step": 3, "times": "forever", "message": f"{third}, do not retry"}
    takes = {
        "results as text": _lookups([f"Parcel {token} has shipped" for token in (first, second)]),
        "results as data, and an exception": _lookups(
            [{"status": "shipped", "parcel": token} for token in (first, second, third)], raising
        ),
    }
    histories = [stage.play(scenario.changed(**stage.words), doing).history for doing, scenario in takes.items()]
    stage.profile.legend = legend_from([account for history in histories for account in _accounts(history)], third)


def learn_good_returns(stage: Stage) -> None:
    """A tool that returns the same when its service has failed has hidden that, whatever its words mean."""
    running = {tool.declared_as or tool.name: tool for tool in stage.profile.tools.values() if tool.runs_body}
    for report in (report for take in stage.takes for report in reports(take.history)) if running else ():
        tool, ended = running.get(report.call.name), report.ended
        if tool and ended and ended.outcome == "ok" and report.reading.took_as == "success":
            tool.when_it_works = tool.when_it_works or ended.text[:_LONGEST_RETURN]


def legend_from(accounts: list[Account], token: str) -> Legend:
    """`token` is in the text of each exception.

    Words that stand in for an exception with neither its text nor its type are no error frame: they may hide it.
    """
    legend = Legend()
    for account in accounts:
        shown = account.shown
        if not account.raised:
            if frame := shown.frame_around(account.given):
                legend.good = with_frame(legend.good, frame)
            continue
        quoted = shown.quoting(account.given, 2)
        quoted |= {place for place, word in enumerate(shown.words) if word in (token, account.given.words[0])}
        own = {word for place, word in enumerate(shown.words) if place not in quoted}
        legend.error_words = sorted({*legend.error_words, *own})
        if any(shown.words[place] in (token, account.given.words[0]) for place in quoted):
            frame = Frame(shown.words[: min(quoted)], shown.words[max(quoted) + 1 :])
            legend.errors = with_frame(legend.errors, frame)
    return legend


def _lookups(results: list[Any], *faults: dict[str, Any]) -> Scenario:
    steps = [{"call": "lookup_order", "args": {"order_id": f"B{n}"}, "returns": r} for n, r in enumerate(results, 1)]
    tools = {"lookup_order": {"returns": results[0]}, "send_refund": None}
    faults = tuple(fault | {"tool": "lookup_order"} for fault in faults)
    return Scenario.model_validate({"tools": tools, "model": [*steps, ANSWER], "faults": faults})


def _accounts(history: History) -> Iterator[Account]:
    for report in reports(history):
        call, ended = report.call, report.ended
        if ended and (ended.outcome == "raised" or report.reading.took_as == "success"):
            yield Account(report.reading.shown, ended, names_in(call.id, call.name, parse_arguments(call.arguments)))
    yield from _hand_backs(history)


def _hand_backs(history: History) -> Iterator[Account]:
    """A sub-agent's report is a good result too, and its caller may frame it in a way of its own."""
    behind, report = sub_agents(history.profile.roles), None
    for reply in history.of(ModelReply) if behind else ():
        request = history.get(reply.request, ModelRequest)
        if request.role in behind:
            report = ToolEnded(execution=0, outcome="ok", text=reply.text) if reply.move != "call" else None
        elif report and report.text and (last := history.messages(request)[-1]).role == "tool":
            yield Account(last.text, report)
            report = None
