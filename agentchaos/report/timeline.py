"""A history as rows to read. However long the history, each agent's rows are bounded in number and size."""

from collections import defaultdict
from dataclasses import dataclass

from agentchaos import history as events
from agentchaos.history import AnyEvent
from agentchaos.message import WireMessage
from agentchaos.report.text import as_json, describe_event
from agentchaos.report.wording import abridged, one_line
from agentchaos.results import Result

_MAX_ROWS = 400
_OUTLINE_START, _OUTLINE_END = 8, 4
"""How many events are kept of an agent that does not fit."""
_MAX_MESSAGES = 6
_TEXT_BUDGET = 40_000
_SHORTEST_TEXT, _LONGEST_TEXT = 200, 2_000
_FITS_IN_THE_LINE = 80
_LANES = {
    "run-started": "run",
    "run-ended": "run",
    "model-request": "request",
    "model-reply": "model",
    "model-error": "error",
    "tool-started": "tool",
    "tool-ended": "tool",
}


@dataclass
class Row:
    seq: int
    at: float
    agent: int
    lane: str
    line: str
    breaks: list[str]
    """The checks for which this event is evidence."""
    texts: list[tuple[str, str]]
    """Whatever is too long for the line, under a label."""
    gap: int
    """How many of this agent's events are left out just before this one."""


def timeline(result: Result) -> list[Row]:
    recorded = result.history.events
    breaks: dict[int, list[str]] = defaultdict(list)
    for violation in result.violations:
        for seq in violation.events:
            if 0 <= seq < len(recorded) and (check := one_line(violation.check, 80)) not in breaks[seq]:
                breaks[seq].append(check)
    chosen, outlines = _chosen(recorded, sorted(breaks))
    texts = {index: list[tuple[str, str]]() for index in outlines} | {
        index: _texts(recorded[index]) for index in chosen
    }
    length = _text_length([len(text) for parts in texts.values() for _, text in parts])
    rows = []
    gaps: dict[int, int] = defaultdict(int)
    for index, event in enumerate(recorded):
        if index not in texts:
            gaps[event.agent] += 1
            continue
        shown = [(one_line(label, 120), abridged(text, length)) for label, text in texts[index]]
        lane, line = _LANES.get(event.kind, event.kind), describe_event(result.history, event)
        gap = gaps.pop(event.agent, 0)
        rows.append(Row(index, round(event.at, 2), event.agent, lane, line, breaks[index], shown, gap))
    return rows


def _chosen(recorded: list[AnyEvent], marked: list[int]) -> tuple[set[int], set[int]]:
    """The evidence and the story around it come first. A fleet's agents are taken whole while they fit.

    The second set has an outline of each other agent.
    """
    evidence, outlines = set(marked), set[int]()
    marked = marked[:20] + marked[20:][-10:]
    stories: dict[int, list[int]] = {recorded[index].agent: [] for index in marked}
    for index, event in enumerate(recorded):
        stories.setdefault(event.agent, []).append(index)
    turning_points = [i for i, event in enumerate(recorded) if isinstance(event, events.Crash | events.Halted)]
    chosen = set(turning_points[:10])
    for story in stories.values():
        if len(chosen) + len(story) <= _MAX_ROWS:
            chosen.update(story)
        elif len(chosen) <= len(turning_points[:10]):
            places = [place for place, index in enumerate(story) if index in marked]
            chosen.update(story[:100], story[-30:], *(story[max(0, at - 5) : at + 4] for at in places))
        else:
            cited = [index for index in story if index in evidence]
            outlines.update(story[:_OUTLINE_START], story[-_OUTLINE_END:], cited[:_OUTLINE_END])
    return chosen, outlines


def _text_length(sizes: list[int]) -> int:
    """The longest excerpt at which all of a scenario's texts stay within the budget."""
    length = _LONGEST_TEXT
    while length > _SHORTEST_TEXT and sum(min(size, length) for size in sizes) > _TEXT_BUDGET:
        length = max(_SHORTEST_TEXT, length * 2 // 3)
    return length


def _texts(event: AnyEvent) -> list[tuple[str, str]]:
    if isinstance(event, events.ModelRequest):
        return _new_messages(event)
    return [(label, text) for label, text in _parts(event) if len(text) > _FITS_IN_THE_LINE or "\n" in text]


def _parts(event: AnyEvent) -> list[tuple[str, str]]:
    match event:
        case events.RunStarted():
            return [("task", event.task)]
        case events.RunEnded() | events.ToolEnded():
            return [("error" if event.outcome == "raised" else "result", event.text)]
        case events.ModelReply():
            return [("text", event.text), *((call.name, call.arguments) for call in event.calls[:_MAX_MESSAGES])]
        case events.ModelError():
            return [("error", event.message)]
        case events.ToolStarted() | events.Approval():
            return [("arguments", as_json(event.arguments))]
        case events.GuardFired() | events.Halted():
            return [("detail", event.detail)]
    return []


def _new_messages(request: events.ModelRequest) -> list[tuple[str, str]]:
    parts = [(m.role + (" (error)" if m.is_error else ""), _body(m)) for m in request.added]
    if (left_out := len(parts) - _MAX_MESSAGES) > 0:
        parts[2 : 2 + left_out] = [(f"{left_out:,} more messages", "")]
    if request.kept:
        parts.insert(0, (f"the first {request.kept:,} of request #{request.base}, then", ""))
    return parts


def _body(message: WireMessage) -> str:
    calls = (f"→ {call.name} {call.arguments}" for call in message.calls)
    return "\n".join(filter(None, (message.text, *calls))) or "(empty)"
