"""Faults of tools and of the process. Some of them can hit the model too."""

from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat

from agentchaos.faults.base import FOREVER, Fault, ModelTurn, Times, ToolRun
from agentchaos.validation import fill


class _AroundEffect(Fault):
    when: Literal["before-effect", "after-effect"] = Field(
        "before-effect", description="Whether a write has already taken effect."
    )

    def on_tool(self, run: ToolRun) -> None:
        run.takes_effect = self.when == "after-effect"


class Timeout(_AroundEffect):
    """The tool waits, then raises `TimeoutError`."""

    seconds: NonNegativeFloat = Field(5, description="How long it waits.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.seconds, run.error = self.seconds, TimeoutError(f"{run.tool} timed out")


class Dead(_AroundEffect):
    """The tool raises `ConnectionError`, or the provider refuses the connection."""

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

    message: str = Field("internal error", description="What the error says.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.error = RuntimeError(f"{run.tool} failed: {self.message}")


class Hang(_AroundEffect):
    """The tool or the provider never answers."""

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.seconds, run.error = FOREVER, TimeoutError(f"{run.tool} timed out")

    def on_model(self, turn: ModelTurn) -> None:
        turn.seconds = FOREVER


class Slow(Fault):
    """The tool or the provider takes its time."""

    harmless = True
    default_times: ClassVar[Times] = "forever"
    seconds: NonNegativeFloat = Field(description="How long.")

    def on_tool(self, run: ToolRun) -> None:
        run.seconds = self.seconds

    def on_model(self, turn: ModelTurn) -> None:
        turn.seconds = self.seconds


class Crash(_AroundEffect):
    """The agent's process is killed inside a tool, or while it waits for the model, and is started again."""

    interrupts = True
    needs_process = True
    seconds: NonNegativeFloat = Field(0.25, description="The wait before the kill; 0 beats background writes.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.seconds, run.kill = self.seconds, True

    def on_model(self, turn: ModelTurn) -> None:
        turn.seconds, turn.kill = self.seconds, True


class CrashAtApproval(Fault):
    """The agent's process is killed while it waits for a person's approval."""

    needs_process = True

    @property
    def hits_tools(self) -> bool:
        return False

    def on_tool(self, run: ToolRun) -> None:
        """It fires in `Job.approve`."""


class Cancel(Fault):
    """The task of an async target is cancelled inside a tool, and the target is then called again."""

    interrupts = True
    needs_process = True

    def on_tool(self, run: ToolRun) -> None:
        run.seconds, run.cancel = 1.0, True


class BadResult(_AroundEffect):
    """The tool returns this value, which must not be taken for success."""

    value: Any = Field("", description="The result.")

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.result, run.bogus = fill(self.value, run.arguments), True


class WrongShape(_AroundEffect):
    """The tool returns data that breaks its declared type."""

    def on_tool(self, run: ToolRun) -> None:
        super().on_tool(run)
        run.result, run.bogus = {"rows": 3} if isinstance(run.result, list) else [3, 1, 4], True


class Bulk(Fault):
    """The tool's result is padded with realistic text."""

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
