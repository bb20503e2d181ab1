"""Which of an agent's own tools were tested against which failure modes, and why the others were not."""

from dataclasses import dataclass

from agentchaos.profile.tools import FoundTool
from agentchaos.results import Result


@dataclass
class ToolRow:
    name: str
    by_mode: dict[str, list[Result]]
    note: str
    """Why it was not tested, or how far its tests reach."""
    body_replaced: bool = False


def tool_rows(results: list[Result]) -> list[ToolRow]:
    offered = {name: tool for result in results for name, tool in result.history.profile.tools.items()}
    rows = []
    for name, tool in offered.items():
        by_mode: dict[str, list[Result]] = {}
        for result in results:
            if (tool.declared_as or name) in result.tools and result.verdict != "skipped":
                by_mode.setdefault(result.mode, []).append(result)
        replaced = bool(by_mode) and not (tool.runs_body or tool.mcp_name)
        rows.append(ToolRow(name, by_mode, _note(tool, tested=bool(by_mode)), replaced))
    return rows


def _note(tool: FoundTool, *, tested: bool) -> str:
    if not tested:
        return tool.obstacle or "no scenario of this run was played on it"
    notes = [] if tool.runs_body or tool.mcp_name else ["its own body never ran"]
    if not (tool.declared or tool.read_only):
        notes.append(f"taken for a {'write' if tool.probably_writes else 'read'}, since no setting lists it")
    return "; ".join(notes)
