"""Faults of the files in which an agent keeps its own state. Each begins when a tool call ends."""

from typing import ClassVar

from agentchaos.faults.base import Fault, Times, ToolRun
from agentchaos.faults.variants import AT_TOOLS, Variants


class StorageFault(Fault, abstract=True):
    needs_process = True

    @property
    def hits_tools(self) -> bool:
        return False

    def on_tool(self, run: ToolRun) -> None:
        """The host plays it, in the agent's process."""


class CrashInSave(StorageFault):
    """After a tool call, the agent is killed as soon as it has emptied, deleted or moved away a file.

    If that step is taken again, the kill comes at the next such moment. A save that is atomic has none.
    """

    explored_as = (Variants(AT_TOOLS, rank=125),)
    interrupts = True
    default_times: ClassVar[Times] = 3


class SaveFails(StorageFault):
    """From the end of a tool call until a restart, every write to a file fails, as on a full disk."""

    explored_as = (Variants(AT_TOOLS, rank=126),)
    permanent = True
