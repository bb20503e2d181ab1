"""Verdicts, and the versioned shape of report.json."""

import json
import shlex
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError

from agentchaos.containment import Containment
from agentchaos.history import History

__version__ = "0.2.0"
GUARDS = "agentchaos.guards"
"""Among a target's versions, it says that its requests pass through the guards of a run."""
Verdict = Literal["pass", "fail", "inconclusive", "skipped"]
Harm = Literal["critical", "high", "medium", "low"]
"""Worst first: harm that cannot be undone, then wrong answers, then outages and bills, then delay."""
SIX_MODES = ("loop", "overflow", "silent", "drift", "crash", "storm")


@dataclass(frozen=True, kw_only=True)
class Violation:
    check: str
    message: str
    """What was observed, against what is allowed."""
    events: tuple[int, ...] = ()
    """The events that show it."""
    rule: str = ""
    fix: str = ""
    title: str = ""
    harm: Harm | None = None
    """Saved with the title, so that a report needs no plugin to show them. Older reports have neither."""


@dataclass(kw_only=True)
class Result:
    scenario: str
    mode: str
    verdict: Verdict
    title: str = ""
    reason: str = ""
    """Why the verdict is inconclusive or skipped."""
    violations: list[Violation] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    """Every check that was applied."""
    remedies: list[str] = field(default_factory=list)
    """The guards that the scenario is about."""
    tools: list[str] = field(default_factory=list)
    """The agent's own tools that the faults were aimed at or, if at none, that the plan called."""
    guards_fired: list[str] = field(default_factory=list)
    simulated_seconds: float = 0.0
    wall_seconds: float = 0.0
    steps: int = 0
    """Model requests."""
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    context_window: int = 0
    target: str = ""
    seed: int = 0
    containment: Containment | None = None
    """The level that was in force. Older reports have none."""
    replay: str = ""
    """A shell command that runs this scenario again. One that was built in Python has it only in a saved report."""
    release: str = "0.1.0"
    """The version of agentchaos that played it. The first did not say."""
    definition: dict[str, Any] = field(default_factory=dict)
    """The scenario as it ran, so that a saved result replays on its own."""
    history: History = field(default_factory=History, repr=False)


@dataclass(kw_only=True)
class Report:
    format: Literal[1] = 1
    results: list[Result] = field(default_factory=list)
    versions: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each target, the versions of the frameworks and SDKs that it loaded."""
    interrupted: bool = False
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"), compare=False)
    """When the run began, in ISO 8601. It is empty in older reports."""

    @property
    def exit_code(self) -> int:
        """0 for a proven pass, 1 for a failure, 3 when nothing failed but something is unproven."""
        verdicts = {result.verdict for result in self.results}
        if "fail" in verdicts:
            return 1
        return 0 if "pass" in verdicts and "inconclusive" not in verdicts and not self.interrupted else 3


def replay_command(*arguments: str) -> str:
    """Any command that we suggest reports to a folder of its own, and so leaves the user's last report alone."""
    return shlex.join(["agentchaos", *arguments, "--report-dir", "reports/replay"])


@cache
def _result_adapter() -> TypeAdapter[Result]:
    return TypeAdapter(Result)


def result_to_json(result: Result) -> str:
    try:
        return _result_adapter().dump_json(result).decode()
    except PydanticSerializationError:  # Half of a surrogate pair, or a value that JSON has no form for.
        text = json.dumps(asdict(result), ensure_ascii=False, default=repr, skipkeys=True)
        return text.encode(errors="replace").decode()


def result_from_json(text: str) -> Result:
    return _result_adapter().validate_json(text)
