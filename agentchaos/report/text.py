"""Events and failures as plain text, for the terminal, pytest and every other format."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, assert_never

from agentchaos import history as events
from agentchaos.history import AnyEvent, Event, History
from agentchaos.report.findings import folded
from agentchaos.report.wording import count, one_line
from agentchaos.results import Result, Violation
from agentchaos.text import excerpt

_E = TypeVar("_E", bound=Event)
_EVENTS_SHOWN = 4
_VIOLATIONS_PER_CHECK = 3


def failure_block(result: Result, only: str | None = None, code: Sequence[str] = ()) -> str:
    """Why a result is not a pass, and what to do about it. `only` keeps to one check, and `code` mends it."""
    title = f": {one_line(result.title)}" if result.title else ""
    lines = [f"{result.verdict.upper()} {one_line(result.scenario)}{title}"]
    if result.reason:
        lines.append(f"  Reason    {one_line(result.reason, 1000)}")
    by_check: dict[str, list[tuple[Violation, int]]] = {}
    for violation, times in folded(result):
        if only in (None, violation.check):
            by_check.setdefault(violation.check, []).append((violation, times))
    for violations in by_check.values():
        lines += _check_lines(result, violations)
    lines += (f"    {one_line(line, 1000)}" for line in code)
    for number, line in enumerate(traceback_lines(result, only)):
        lines.append(f"  {'' if number else 'Traceback':10}{line}")
    if result.replay:
        lines.append(f"  Replay    {one_line(result.replay, 2000)}")
    return "\n".join(lines)


def _check_lines(result: Result, violations: list[tuple[Violation, int]]) -> Iterator[str]:
    first = violations[0][0]
    yield f"  Rule      {one_line(first.check)}" + (f": {one_line(first.rule)}" if first.rule else "")
    for violation, times in violations[:_VIOLATIONS_PER_CHECK]:
        yield f"  Observed  {observed(violation, times)}"
        yield from (f"    {line}" for line in evidence_lines(result, violation))
    if rest := sum(times for _, times in violations[_VIOLATIONS_PER_CHECK:]):
        yield f"            and {count(rest, 'more violation')} of this rule"
    if first.fix:
        yield f"  Fix       {one_line(first.fix, 1000)}"


def traceback_lines(result: Result, check: str | None = None) -> list[str]:
    """Of an exception that the violations cite, or else the last that the agent raised, if need be in rehearsal."""
    cited = {seq for violation in result.violations if check in (None, violation.check) for seq in violation.events}
    raised = [ended for ended in result.history.of(events.RunEnded) if ended.traceback]
    ended = max(raised, key=lambda each: (each.seq in cited, each.seq), default=None)
    return [one_line(line) for line in (ended or result.history.profile).traceback[:80]]


def observed(violation: Violation, times: int = 1) -> str:
    return one_line(violation.message, 600) + (f" (and {times - 1:,} more like it)" if times > 1 else "")


def evidence(result: Result, violation: Violation) -> list[AnyEvent]:
    """The events that show a violation; none if the report was saved without histories."""
    recorded = result.history.events
    return [recorded[seq] for seq in sorted(set(violation.events)) if 0 <= seq < len(recorded)]


def evidence_lines(result: Result, violation: Violation) -> list[str]:
    found = evidence(result, violation)
    shown = found if len(found) <= _EVENTS_SHOWN + 1 else [*found[: _EVENTS_SHOWN - 1], found[-1]]
    fleet = any(event.agent for event in result.history)
    lines = [
        f"{f'#{event.seq}':>6} {event.at:8.2f} s  {f'agent {event.agent + 1}: ' if fleet else ''}"
        + describe_event(result.history, event)
        for event in shown
    ]
    if len(shown) < len(found):
        lines.insert(-1, f"{'…':>6} {len(found) - len(shown):,} more")
    return lines


def referent(history: History, seq: int, kind: type[_E]) -> _E | None:
    """Like `History.get`, but a report that was edited or trimmed can still be drawn."""
    event = history.events[seq] if 0 <= seq < len(history.events) else None
    return event if isinstance(event, kind) else None


def describe_event(history: History, event: AnyEvent) -> str:
    """One printable line."""
    return one_line(_describe(history, event), 240)


def _describe(history: History, event: AnyEvent) -> str:
    match event:
        case events.RunStarted():
            return f"run {'restarted' if event.resumed else 'started'}: {excerpt(event.task)}"
        case events.Noticed(topic="tool-stopped"):
            return "the tool stopped"
        case events.Noticed():
            return f"rehearsal noticed a {event.topic}"
        case events.RunEnded(outcome="cancelled"):
            return "run was cancelled"
        case events.RunEnded():
            return f"run {event.outcome} {excerpt(event.text, 120)}"
        case events.ModelRequest():
            purpose = "" if event.purpose == "main" else f"{event.purpose} "
            size = f"{count(event.kept + len(event.added), 'message')}, {count(event.tokens, 'token')}"
            retry = f" (SDK retry {event.sdk_retry})" if event.sdk_retry else ""
            return f"{purpose}request to {event.model or 'the model'}: {size}{retry}"
        case events.ModelReply():
            return _describe_reply(event)
        case events.ModelError():
            status = f"HTTP {event.status}" if event.status else "no response"
            message = f": {excerpt(event.message, 120)}" if event.message else ""
            return f"model failed with {event.problem} ({status}{_retry_after(event.retry_after)}){message}"
        case events.ToolStarted():
            return f"{_call(event.tool, event.arguments)} began" + (f" with {event.key}" if event.key else "")
        case events.Effect():
            started = referent(history, event.execution, events.ToolStarted)
            return f"{_call(started.tool, started.arguments) if started else 'a write'} took effect"
        case events.ToolEnded():
            started = referent(history, event.execution, events.ToolStarted)
            did = {"ok": "returned", "bogus": "returned the bogus result", "raised": "raised"}[event.outcome]
            tool = started.tool if started else "a tool"
            return f"{tool} {did} {excerpt(event.text)}{_retry_after(event.retry_after)}"
        case events.Approval():
            return f"{_call(event.tool, event.arguments)} was {'approved' if event.granted else 'denied'}"
        case events.FaultFired():
            return f"fault {event.fault} fired" + ("" if event.on is None else f" on #{event.on}")
        case events.GuardFired():
            did = "stopped the run" if event.stopped else "fired"
            return f"guard {event.guard} {did}" + (f": {event.detail}" if event.detail else "")
        case events.Crash():
            return "the process was killed"
        case events.Blocked():
            return f"a connection to {event.address} was blocked"
        case events.RealTime():
            return f"time {'jumped ahead of' if event.outrun else 'ran at real speed beside'} {event.beside}"
        case events.Halted():
            return f"run was halted ({event.cause}): {event.detail}"
        case _:
            assert_never(event)


def _describe_reply(reply: events.ModelReply) -> str:
    cut = "" if reply.complete else ", cut off"
    if reply.calls:
        calls = ", ".join(f"{call.name} {one_line(call.arguments, 80)}" for call in reply.calls[:10])
        return f"model called {calls}{cut}" + (f" (repeat {reply.lap})" if reply.lap else "")
    if not reply.text and reply.sent_as and reply.sent_as.calls:
        return f"model called {reply.sent_as.calls[0].name}{cut}"
    if not reply.text:
        return f"model sent an empty reply{cut}"
    verbs = {"answer": "answered", "give-up": "gave up:", "false-answer": "claimed", "summary": "summarised"}
    return f"model {verbs.get(reply.move, 'said')} {excerpt(reply.text)}{cut}"


def _call(tool: str, arguments: dict[str, Any]) -> str:
    pairs = (f"{name}={as_json(value)}" for name, value in arguments.items())
    return f"{tool}({one_line(', '.join(pairs), 120)})"


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr, skipkeys=True)


def _retry_after(seconds: float | None) -> str:
    return f", retry after {seconds:g} s" if seconds else ""
