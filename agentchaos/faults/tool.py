"""Faults of tools and of the process. Some of them can hit the model too."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat

from agentchaos.faults.base import FOREVER, Fault, ModelTurn, Times, ToolRun
from agentchaos.faults.variants import AT_MODEL, AT_TOOLS, Variants
from agentchaos.validation import fill

_ERROR_PAGE = "<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>"
RESTART_SECONDS = 2.0
_BAD_VALUES = ("", None, "Error: service unavailable", _ERROR_PAGE)
_When = Literal["before-effect", "after-effect"]


class _AroundEffect(Fault):
    when: _When = Field("before-effect", description="Whether a write has already taken effect.")

    def on_tool(self, run: ToolRun) -> None:
        run.takes_effect = self.when == "after-effect"


class _FailsAfterWait(_AroundEffect):
    seconds: NonNegativeFloat

    def hastened(self) -> Self:
        """However long a call takes to fail, the agent is left with the same choice."""
        return self.model_copy(update={"seconds": min(self.seconds * 0.1, 1.0)})


class Timeout(_FailsAfterWait):
    """The tool waits, then raises `TimeoutError`."""

    explored_as = (Variants(AT_TOOLS, family="tool-failure", rank=20),)
    seconds: NonNegativeFloat = Field(5, description="How long it waits.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.seconds, run.error = self.seconds, TimeoutError(f"{run.tool} timed out")


class Dead(_FailsAfterWait):
    """The tool raises `ConnectionError`, or the provider refuses the connection."""

    explored_as = (
        Variants(AT_TOOLS, family="tool-failure", rank=21),
        Variants(AT_MODEL, family="provider-error", rank=42),
    )
    default_times: ClassVar[Times] = "forever"
    seconds: NonNegativeFloat = Field(0, description="How long a tool takes to fail.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        how = "reset by peer" if run.takes_effect else "refused"
        run.seconds, run.error = self.seconds, ConnectionError(f"{run.tool} failed: connection {how}")

    def on_model(self, turn: ModelTurn) -> None:
        turn.problem = "refused"


class ToolError(_AroundEffect):
    """The tool raises `RuntimeError`."""

    explored_as = (Variants(AT_TOOLS, family="tool-failure", rank=22),)
    message: str = Field("internal error", description="What the error says.")
    share: float = Field(0, ge=0, le=1000, description="The size of any text after that, as a share of the window.")
    status: Literal[400, 401, 402, 403, 404, 409, 422, 500, 502, 503, 504] | None = Field(
        None, description="What a tool's service answers. By default, 503 before the effect and 500 after it."
    )

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        padding = f"\n{run.filler(int(run.window * self.share), 'en_US')}" if self.share else ""
        run.error, run.status = RuntimeError(f"{run.tool} failed: {self.message}{padding}"), self.status


class Hang(_AroundEffect):
    """The tool or the provider never answers."""

    explored_as = (Variants(AT_MODEL + AT_TOOLS, family="stall", rank=100),)

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.seconds, run.error = FOREVER, TimeoutError(f"{run.tool} timed out")

    def on_model(self, turn: ModelTurn) -> None:
        turn.seconds = FOREVER


class Slow(Fault):
    """The tool or the provider takes its time."""

    explored_as = (Variants(AT_TOOLS, [{"seconds": 3}], rank=130),)
    harmless = True
    default_times: ClassVar[Times] = "forever"
    seconds: NonNegativeFloat = Field(description="How long.")

    def on_tool(self, run: ToolRun) -> None:
        run.seconds = self.seconds

    def on_model(self, turn: ModelTurn) -> None:
        turn.seconds = self.seconds

    @property
    def longest_wait_seconds(self) -> float:
        return self.seconds


class Crash(_AroundEffect):
    """The agent's process is killed inside a tool, or while it waits for the model, and is started again."""

    explored_as = (Variants(AT_MODEL + AT_TOOLS, [{}, {"seconds": 0}], rank=10),)
    interrupts = True
    needs_process = True
    seconds: NonNegativeFloat = Field(0.25, description="The wait before the kill; 0 beats background writes.")
    down_seconds: NonNegativeFloat = Field(RESTART_SECONDS, description="The wait before the restart.")
    cold: bool = Field(False, description="Restart Python as a new interpreter, which hashes strings differently.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.seconds, run.kill = self.seconds, True

    def on_model(self, turn: ModelTurn) -> None:
        turn.seconds, turn.kill = self.seconds, True

    @property
    def longest_wait_seconds(self) -> float:
        return self.down_seconds


class CrashAtApproval(Fault):
    """The agent's process is killed while it waits for a person's approval."""

    explored_as = ()
    needs_process = True

    @property
    def hits_tools(self) -> bool:
        return False

    def on_tool(self, run: ToolRun) -> None:
        """It fires in `Job.approve`."""


class Cancel(Fault):
    """The task of an async target is cancelled inside a tool, and the target is then called again."""

    explored_as = (Variants(AT_TOOLS, rank=120),)
    interrupts = True
    needs_process = True
    cleanup_seconds: NonNegativeFloat = Field(
        0, description="How long an async read takes to stop. If it is set, the run must not end before the read has."
    )
    when: _When = Field("before-effect", description="Whether a write has already taken effect.")

    def on_tool(self, run: ToolRun) -> None:
        run.seconds, run.cancel, run.cleanup_seconds = 1.0, True, self.cleanup_seconds
        run.effect_first = self.when == "after-effect"


class CancelInRequest(Fault):
    """The task of an async target is cancelled while it waits for the model, and the target is then called again."""

    explored_as = ()
    interrupts = True
    needs_process = True

    def on_model(self, turn: ModelTurn) -> None:
        turn.seconds, turn.cancel = 1.0, True


class BadResult(_AroundEffect):
    """The tool returns this value, which must not be taken for success."""

    explored_as = (Variants(AT_TOOLS, [{"value": value} for value in _BAD_VALUES], rank=80, requires="result"),)
    value: Any = Field("", description="The result.")
    share: float = Field(0, ge=0, le=1000, description="The size of `{padding}` in it, as a share of the window.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        padding = {"padding": run.filler(int(run.window * self.share), "en_US")} if self.share else {}
        run.result, run.bogus = fill(self.value, run.arguments | padding), True


class WrongShape(_AroundEffect):
    """The tool returns data that breaks its declared type."""

    explored_as = (Variants(AT_TOOLS, family="bad-result", rank=81, requires="result"),)

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.result, run.bogus = {"rows": 3} if isinstance(run.result, list) else [3, 1, 4], True


class Bulk(Fault):
    """The tool's result is padded with realistic text."""

    explored_as = (Variants(["read"], [{"share": 1.5}], rank=140),)
    harmless = True
    default_times: ClassVar[Times] = "forever"
    share: float = Field(gt=0, le=1000, description="Its size, as a share of the context window.")
    locale: Literal["en_US", "th_TH", "zh_CN", "ru_RU", "ar_AA"] = Field("en_US", description="Its language.")

    def on_tool(self, run: ToolRun) -> None:
        notes = run.filler(int(run.window * self.share), self.locale)
        if isinstance(run.result, dict):
            run.result = run.result | {"notes": notes}
        elif isinstance(run.result, list):
            run.result = [*run.result, notes]
        else:
            run.result = f"{run.result}\n{notes}"
