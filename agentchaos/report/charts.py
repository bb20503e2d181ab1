"""The numbers behind a scenario's charts. A chart appears only when the history gives it something to show."""

import re
from collections import Counter
from dataclasses import dataclass, field
from math import ceil

from agentchaos.history import Crash, Effect, ModelError, ModelRequest, ToolEnded, ToolStarted
from agentchaos.report.losses import amount_of, duplicates
from agentchaos.report.text import describe_event, referent
from agentchaos.report.wording import count, duration, one_line
from agentchaos.results import Result

_MAX_BARS = 60
_MAX_LEDGER_ENTRIES = 12
_BIN_SECONDS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60)
_ENFORCED = re.compile(r"in a window of ([1-9][0-9,]{0,15})$")


@dataclass
class Bar:
    good: int = 0
    bad: int = 0
    label: str = ""


@dataclass
class BarChart:
    title: str
    summary: str
    """What the chart shows, in words, for those who cannot see it."""
    legend: tuple[str, str]
    axis: tuple[str, str]
    bars: list[Bar] = field(default_factory=list)
    window: int = 0


@dataclass
class LedgerEntry:
    kind: str
    """`effect`, `duplicate` or `crash`."""
    when: str
    text: str
    total: str = ""


def bar_charts(result: Result) -> list[BarChart]:
    return [chart for chart in (_context_size(result), _hits(result)) if chart]


def _context_size(result: Result) -> BarChart | None:
    errors, requests = result.history.of(ModelError), result.history.of(ModelRequest)
    rejected = {error.request for error in errors if error.problem == "context-overflow"}
    peak = max(requests, key=lambda request: request.tokens, default=None)
    # A provider may refuse requests well short of the window that the agent was told of.
    enforced = (_ENFORCED.search(error.message) for error in errors if error.request in rejected)
    window = min((int(found[1].replace(",", "")) for found in enforced if found), default=result.context_window)
    if not (peak and window and (rejected or peak.tokens >= window / 4 or result.mode == "overflow")):
        return None
    own = [request for request in requests if request.agent == peak.agent]
    too_long = f"; {count(len(rejected), 'request')} rejected as too long" if rejected else ""
    if window < result.context_window:
        too_long += f". The provider took only {window:,} tokens, not the {result.context_window:,} that it declared"
    chart = BarChart(
        title="Context size against the window, in tokens",
        summary=f"The largest request had {peak.tokens:,} tokens, {peak.tokens / window:.0%} of the window{too_long}.",
        legend=("within the window", "rejected"),
        axis=("request 1", f"request {len(own):,}"),
        window=window,
    )
    stride = ceil(len(own) / _MAX_BARS)
    for start in range(0, len(own), stride):
        top = max(own[start : start + stride], key=lambda request: (request.seq in rejected, request.tokens))
        label = f"#{top.seq}: {top.tokens:,} tokens ({top.purpose})"
        chart.bars.append(Bar(0, top.tokens, label) if top.seq in rejected else Bar(top.tokens, 0, label))
    return chart


def _hits(result: Result) -> BarChart | None:
    """Calls over time to the service that failed most."""
    history = result.history
    failed = {ended.execution for ended in history.of(ToolEnded) if ended.outcome == "raised"}
    failed |= {error.request for error in history.of(ModelError) if error.problem != "context-overflow"}
    calls = [event for event in history if isinstance(event, ToolStarted | ModelRequest)]
    failures = Counter(_service(call) for call in calls if call.seq in failed)
    if failures.total() < 3:
        return None
    service, failure_count = failures.most_common(1)[0]
    hits = [call for call in calls if _service(call) == service]
    end = max(hit.at for hit in hits)
    width = next((size for size in _BIN_SECONDS if end < size * _MAX_BARS), end / (_MAX_BARS - 1))
    bars = [Bar() for _ in range(max(10, int(end / width) + 1))]
    for hit in hits:
        bar = bars[max(0, int(hit.at / width))]
        bar.bad += hit.seq in failed
        bar.good += hit.seq not in failed
    for index, bar in enumerate(bars):
        bar.label = f"from {duration(index * width)}: {bar.bad} failed, {bar.good} answered"
    agents = count(len({hit.agent for hit in hits}), "agent")
    return BarChart(
        title=f"Hits on {one_line(service, 80)} in each {duration(width)}",
        summary=f"{agents} made {count(len(hits), 'call')}, of which {failure_count:,} failed.",
        legend=("answered", "failed"),
        axis=("0 s", duration(len(bars) * width)),
        bars=bars,
    )


def _service(call: ToolStarted | ModelRequest) -> str:
    return call.tool if isinstance(call, ToolStarted) else "the model"


def ledger(result: Result) -> list[LedgerEntry]:
    """What really took effect, around each crash."""
    history, repeated = result.history, duplicates(result)
    if not (repeated or history.of(Crash)):
        return []
    entries, paid = [], 0.0
    for event in history:
        when = f"#{event.seq} · {duration(event.at)}"
        if isinstance(event, Crash):
            entries.append(LedgerEntry("crash", when, "Process killed"))
        elif isinstance(event, Effect):
            started = referent(history, event.execution, ToolStarted)
            paid += amount_of(started) if started else 0
            kind = "duplicate" if event.seq in repeated else "effect"
            text = describe_event(history, event).removesuffix(" took effect")
            entries.append(LedgerEntry(kind, when, text, f"{paid:,.10g} paid so far" if paid else ""))
    if len(entries) > _MAX_LEDGER_ENTRIES:
        left_out = len(entries) - _MAX_LEDGER_ENTRIES + 1
        entries[_MAX_LEDGER_ENTRIES - 2 : -1] = [LedgerEntry("gap", "", f"{left_out:,} more")]
    return entries
