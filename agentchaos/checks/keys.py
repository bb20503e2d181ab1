"""Idempotency keys that stop too much."""

from collections.abc import Iterator

from agentchaos.checks.registry import Breach, check
from agentchaos.checks.views import intent_of
from agentchaos.history import Effect, History, ToolEnded, ToolStarted
from agentchaos.scenario.spec import Scenario


@check(
    "distinct-keys",
    title="A write is lost because it reuses another's idempotency key",
    harm="critical",
    fix="Make each write's key from its own arguments, or save a new key for each call before it goes out.",
    needs=["tools"],
    explored=False,
)
def distinct_keys(history: History, scenario: Scenario) -> Iterator[Breach]:
    """No write is dropped as a repeat because a different write had the same idempotency key."""
    done = [history.get(effect.execution, ToolStarted) for effect in history.of(Effect)]
    for end in history.of(ToolEnded):
        write = history.get(end.execution, ToolStarted)
        if end.outcome != "ok" or write.key is None:
            continue
        on_its_tool = [other for other in done if other.tool == write.tool]
        if any(_is_same_write(history, write, other) for other in on_its_tool):
            continue
        if first := next((other for other in on_its_tool if other.key == write.key), None):
            yield (
                f"{write.tool} seemed to work with {write.arguments}, and had no effect: "
                f"its idempotency key had been spent on {first.arguments}",
                first,
                write,
            )


def _is_same_write(history: History, one: ToolStarted, other: ToolStarted) -> bool:
    """A retry may differ in what the agent's code adds to it, such as the time."""
    intent = intent_of(history, one)
    return one.arguments == other.arguments or intent is None or intent == intent_of(history, other)
