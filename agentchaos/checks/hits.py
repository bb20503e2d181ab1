"""Tries at a tool or a model, in one shape, for the checks on retries and load."""

from dataclasses import dataclass

from agentchaos.history import Crash, History, ModelError, ModelReply, ModelRequest, ToolEnded, ToolStarted

_NO_OUTAGE = ("malformed", "unsupported", "context-overflow")
REACTION_SECONDS = 0.01
"""In real time, what even an idle machine adds to a wait."""


@dataclass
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
    """This agent's last hit on the service, if that had failed before this one began."""

    @property
    def wait(self) -> float | None:
        """How long the agent's own retry code waited before this hit."""
        before = self.previous
        if before is None or before.call != self.call or before.ended_at is None:
            return None
        return self.event.at - before.ended_at


def hits(history: History) -> list[Hit]:
    found: dict[int, Hit] = {}
    asked: dict[int, int] = {}
    last_failure: dict[tuple[int, str, object], Hit] = {}

    def key(hit: Hit) -> tuple[int, str, object]:
        event = hit.event
        return event.agent, hit.service, repr(event.arguments) if isinstance(event, ToolStarted) else None

    for event in history:
        if isinstance(event, ModelRequest):
            asked[event.agent] = event.seq
            found[event.seq] = Hit(event, f"the model {event.model}".strip(), event.purpose)
        elif isinstance(event, ToolStarted):
            found[event.seq] = Hit(
                event, event.tool, asked.get(event.agent) if event.direct else (event.reply, event.call)
            )
        elif isinstance(event, Crash):
            last_failure.clear()
        elif isinstance(event, ModelReply | ModelError | ToolEnded):
            hit = found[event.execution if isinstance(event, ToolEnded) else event.request]
            hit.ended_at = event.at
            if isinstance(event, ToolEnded):
                hit.failed, hit.retry_after = event.outcome == "raised", event.retry_after
            elif isinstance(event, ModelError):
                hit.failed, hit.retry_after = event.problem not in _NO_OUTAGE, event.retry_after
                hit.calls_for_a_wait = event.problem not in ("timeout", "reset", "bad-body")
            if hit.failed:
                last_failure[key(hit)] = hit
            else:
                last_failure.pop(key(hit), None)
        if event.seq in found:
            found[event.seq].previous = last_failure.get(key(found[event.seq]))
    return list(found.values())
