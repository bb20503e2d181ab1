"""Offers the model only the tools that a task is about."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from agentchaos.guards.events import fire


@dataclass(frozen=True)
class ToolNarrowing:
    keywords: Mapping[str, Collection[str]]
    """By tool name. A tool with no entry is always offered; so is every tool when no keyword matches."""

    def select(self, task: str, tools: Sequence[str]) -> list[str]:
        # Substrings, not words: Thai and Chinese have no spaces.
        task = task.casefold()
        wanted = {tool for tool in tools if any(word.casefold() in task for word in self.keywords.get(tool, ()))}
        kept = [tool for tool in tools if not wanted or tool in wanted or tool not in self.keywords]
        if len(kept) < len(tools):
            fire("tool-narrowing", f"offered {len(kept)} of {len(tools)} tools")
        return kept
