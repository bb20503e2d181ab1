"""Which findings the clock may have made itself, by jumping ahead of something that keeps real time."""

from agentchaos.checks import CHECKS
from agentchaos.history import FaultFired, History, RealTime
from agentchaos.results import Violation


def outrun_doubt(history: History, violation: Violation) -> str:
    """Why a finding cannot be trusted, if it cannot. A rule about effects or answers holds however time ran."""
    check = CHECKS[violation.check]
    if not (check.symptom or "waits" in check.needs or "time" in check.halts):
        return ""
    # A run that failed to finish may have been set back at any time; a wait is measured between its own events.
    first = 0 if check.symptom or len(violation.events) < 2 else min(violation.events)
    last = len(history.events) if check.symptom else max(violation.events, default=len(history.events))
    stalled = False
    for event in history.events[first : last + 1]:
        if not isinstance(event, RealTime):
            stalled = isinstance(event, FaultFired)  # Then it is the world that the agent is waiting for.
        elif event.outrun and not stalled:
            return (
                f"{violation.check}: simulated time jumped ahead of {event.beside}, and the agent may have been "
                f"waiting for that; raise real_io_seconds to wait longer. Seen: {violation.message}"
            )
    return ""
