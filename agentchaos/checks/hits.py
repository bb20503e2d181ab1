"""Tries at a tool or a model, in one shape, for the checks on retries and load."""

from collections import defaultdict
from dataclasses import dataclass

from agentchaos.history import Crash, History, ModelError, ModelReply, ModelRequest, ToolEnded, ToolStarted

_NO_OUTAGE = ("malformed", "unsupported", "context-overflow")
REACTION_SECONDS = 0.01
"""In real time, what even an idle machine adds to a wait."""


@dataclass(eq=False)
class Hit:
    event: ModelRequest | ToolStarted
    service: str
    call: object
    """Hits of one agent that share this are its own retries, not the model asking again."""
    ended_at: float | None = None
    failed: bool = False
    retry_after: float | None = None
    calls_for_a_wait: bool = True
    """False after a garbled reply, or a timeout that was itself a wait."""
    previous: "Hit | None" = None
    """The failed hit that this one follows up. That ended before this began, and has no other follower."""
    overtaken: bool = False
    """A later hit has worked, so only the very same call again follows this one up."""
    stood_in_for: bool = False
    """Another model has since answered in its place, so the next hit is new work and no retry."""

    @property
    def wait(self) -> float | None:
        """How long the agent's own retry code waited before this hit."""
        before = self.previous
        if before is None or before.call != self.call or before.ended_at is None or before.stood_in_for:
            return None
        return self.event.at - before.ended_at


def hits(history: History) -> list[Hit]:
    found: dict[int, Hit] = {}
    asked: dict[int, int] = {}
    failures: dict[tuple[int, str, object], list[Hit]] = defaultdict(list)  # Not yet followed up.
    unreported: dict[int, dict[str, Hit]] = defaultdict(dict)  # Each tool's last failure at a call of the model's.

    def beside(hit: Hit) -> list[Hit]:
        event = hit.event
        return failures[event.agent, hit.service, repr(event.arguments) if isinstance(event, ToolStarted) else None]

    for event in history:
        if isinstance(event, ModelRequest | ToolStarted):
            if isinstance(event, ModelRequest):
                asked[event.agent] = event.seq
                unreported.pop(event.agent, None)
                hit = Hit(event, f"the model {event.model}".strip(), (event.purpose, event.role))
            else:
                hit = Hit(event, event.tool, asked.get(event.agent) if event.direct else (event.reply, event.call))
            found[event.seq], hit.previous = hit, _followed_up(hit, beside(hit))
            if isinstance(event, ToolStarted) and (last := unreported[event.agent].get(event.tool)):
                # A retry is one whatever it changes in the arguments.
                retried = (event.direct or last.call == hit.call) and last in beside(last)
                hit.previous = hit.previous or (last if retried else None)
            if hit.previous:
                beside(hit.previous).remove(hit.previous)
        elif isinstance(event, Crash):
            failures.clear()
        elif isinstance(event, ModelReply | ModelError | ToolEnded):
            hit = found[event.execution if isinstance(event, ToolEnded) else event.request]
            hit.ended_at = event.at
            if isinstance(event, ToolEnded):
                hit.failed, hit.retry_after = event.outcome == "raised", event.retry_after
                hit.calls_for_a_wait = not event.text.startswith(TimeoutError.__name__)
            elif isinstance(event, ModelError):
                hit.failed, hit.retry_after = event.problem not in _NO_OUTAGE, event.retry_after
                hit.calls_for_a_wait = event.problem not in ("timeout", "reset", "bad-body")
            if hit.failed:
                beside(hit).append(hit)
                if isinstance(hit.event, ToolStarted) and (hit.previous or not hit.event.direct):
                    unreported[event.agent][hit.service] = hit
            else:
                for failure in beside(hit):
                    failure.overtaken |= (failure.ended_at or 0) <= hit.event.at
                if isinstance(event, ModelReply):
                    _note_stand_in(hit, failures)
    return list(found.values())


def _note_stand_in(answered: Hit, failures: dict[tuple[int, str, object], list[Hit]]) -> None:
    for (agent, service, _), failed in failures.items():
        for failure in failed if agent == answered.event.agent and service != answered.service else ():
            failure.stood_in_for |= failure.call == answered.call and (failure.ended_at or 0) <= answered.event.at


def _followed_up(hit: Hit, failures: list[Hit]) -> Hit | None:
    """The same request again, or else the latest of the same line of work. Side requests are lines of their own."""
    same = [failure for failure in failures if failure.call == hit.call and _size(failure) == _size(hit)]
    latest = [failure for failure in reversed(failures) if not failure.overtaken]
    alike = [failure for failure in latest if failure.call == hit.call]
    in_line = [failure for failure in latest if not (_is_aside(failure) or _is_aside(hit))]
    return next(iter((*same, *alike, *in_line)), None)


def _size(hit: Hit) -> int:
    return hit.event.tokens if isinstance(hit.event, ModelRequest) else 0


def _is_aside(hit: Hit) -> bool:
    return isinstance(hit.event, ModelRequest) and hit.event.purpose == "aside"
