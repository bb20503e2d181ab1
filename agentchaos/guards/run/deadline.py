"""Ends a long wait inside one call when the run's time budget is spent."""

import time
from dataclasses import dataclass, field
from typing import NoReturn

from agentchaos.guards.calls.base import Call
from agentchaos.guards.calls.timeouts import ToolTimeout
from agentchaos.guards.steps.budget import Budget


@dataclass(frozen=True)
class Deadline(ToolTimeout):
    budget: Budget = field(default_factory=Budget)

    @classmethod
    def of(cls, budget: Budget, started: float) -> "Deadline | None":
        spent = time.monotonic() - started
        return None if budget.seconds is None or spent >= budget.seconds else cls(budget.seconds - spent, budget)

    def _stalled(self, call: Call, seconds: float) -> NoReturn:
        self.budget.check(seconds=self.budget.seconds or 0.0)
        raise AssertionError("a spent budget stops the run")
