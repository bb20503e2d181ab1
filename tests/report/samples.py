"""Small literal results for the report's tests."""

from typing import Any

from agentchaos import history as events
from agentchaos.history import AnyEvent, History
from agentchaos.message import WireCall, WireMessage
from agentchaos.results import SIX_MODES, Report, Result, Verdict, Violation

MARKUP = "</script><img src=x onerror=alert(1)><!-- ]]> ``` `a|b` [x](y) @all [red]"
SCRIPTS = "คืนเงินแล้ว 已退款"
CONTROLS = "\x00\x07\x1b\r\x9b\u202e\u2066\uffff"
AWKWARD = f"{SCRIPTS} {MARKUP}{CONTROLS}[2J\n# heading"


def history(*happened: AnyEvent) -> History:
    for seq, event in enumerate(happened):
        event.seq = seq
    return History(list(happened))


def result(scenario: str, verdict: Verdict = "pass", *broken: str, **fields: Any) -> Result:
    defaults = {
        "mode": scenario.partition("/")[0],
        "target": "shop:agent",
        "violations": [Violation(check=check, message=f"broke {check}") for check in broken],
    }
    return Result(scenario=scenario, verdict=verdict, **defaults | fields)


def report(*results: Result, **fields: Any) -> Report:
    return Report(results=list(results), **fields)


def six_passes(**fields: Any) -> list[Result]:
    return [result(f"{mode}/basic", **fields) for mode in SIX_MODES]


def double_refund(scenario: str = "crash/after-effect", **fields: Any) -> Result:
    refund = {"order_id": "A1", "amount": 40}
    happened = history(
        events.RunStarted(task="Refund A1."),
        events.ModelRequest(model="gpt-4o", tokens=100, added=(WireMessage("user", "Refund A1."),)),
        events.ModelReply(at=0.5, request=1, move="call", calls=(WireCall("c1", "send_refund", "{}"),)),
        events.ToolStarted(at=0.5, tool="send_refund", arguments=refund, write=True),
        events.Effect(at=0.5, execution=3),
        events.Crash(at=1.0),
        events.RunStarted(at=3.0, task="Refund A1.", resumed=True),
        events.ToolStarted(at=3.5, tool="send_refund", arguments=refund, write=True),
        events.Effect(at=3.5, execution=7),
        events.RunEnded(at=4.0, outcome="returned", text="Refunded."),
    )
    once = Violation(
        check="once",
        message="send_refund took effect 2 times; once is allowed",
        events=(4, 8),
        rule="Each effect happens at most once.",
        fix="Use an idempotency key.",
    )
    facts = {"title": "A refund is paid once", "replay": f"agentchaos run {scenario}", "steps": 1}
    return result(scenario, "fail", history=happened, violations=[once], **facts | fields)


def storm(agents: int = 100) -> Result:
    happened: list[AnyEvent] = []
    for agent in range(agents):
        for at in (agent * 0.6, agent * 0.6 + 0.1, agent * 0.6 + 0.2):
            happened.append(events.ToolStarted(at=at, agent=agent, tool="lookup_order"))
            happened.append(events.ToolEnded(at=at, agent=agent, execution=len(happened) - 1, outcome="raised"))
    violations = [
        Violation(check="polite-retries", message=f"retried after {agent} ms", events=(agent * 6 + 2,))
        for agent in range(20)
    ]
    return result("storm/fleet", "fail", history=history(*happened), violations=violations)


def runaway(steps: int, limit: int, text: str = "") -> Result:
    """Each step costs a cent, and the last request is too long."""
    happened: list[AnyEvent] = []
    for step in range(steps):
        happened.append(events.ModelRequest(at=step, tokens=90, added=(WireMessage("tool", text),)))
        happened.append(events.ModelReply(at=step, request=step * 2, move="call", tokens=10, text=text))
    happened.append(events.ModelRequest(at=steps, tokens=1500))
    happened.append(events.ModelError(at=steps, request=steps * 2, problem="context-overflow", status=400))
    bounded = Violation(check="bounded", message="went on", events=(limit * 2 + 1,))
    spent = {"steps": steps, "input_tokens": steps * 90, "output_tokens": steps * 10, "usd": steps / 100}
    return result(
        "loop/runaway", "fail", history=history(*happened), violations=[bounded], context_window=1000, **spent
    )


def awkward(text: str = AWKWARD) -> Report:
    """Every kind of event, with the text in every field that a user or an agent can fill."""
    happened = history(
        events.RunStarted(task=text),
        events.ModelRequest(model=text, added=(WireMessage("assistant", text, (WireCall(text, text, text),)),)),
        events.ModelReply(request=1, move="call", text=text, calls=(WireCall(text, text, text),)),
        events.ModelError(request=1, problem=text, message=text),
        events.ToolStarted(tool=text, arguments={text: text, "amount": 5}, key=text),
        events.Effect(execution=4),
        events.Effect(execution=4),
        events.ToolEnded(execution=4, outcome="bogus", text=text),
        events.Approval(tool=text, granted=False),
        events.FaultFired(fault=text),
        events.GuardFired(guard=text, detail=text),
        events.Crash(),
        events.Blocked(address=text),
        events.Halted(cause="fuse", detail=text),
        events.RunEnded(outcome="raised", text=text),
    )
    violations = [
        Violation(check=text, message=text, events=(0, 2, 7, 10, 13), rule=text, fix=text),
        Violation(check="once", message=text, events=(5, 6)),
    ]
    everywhere = {"mode": text, "target": text, "title": text, "replay": text, "guards_fired": [text]}
    return report(
        result(text, "fail", history=happened, violations=violations, checks=[text], **everywhere),
        result(f"{text}2", "inconclusive", reason=text, **everywhere),
        versions={text: {text: text}},
    )
