"""Which faults really fired at which boundaries."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from agentchaos.explore.sweep import Sweep
from agentchaos.explore.trials import Trial

Cell = Literal["untried", "unfired", "held", "broke"]
_ORDER: tuple[Cell, ...] = ("broke", "held", "unfired", "untried")
"""A cell stands for each variant of its fault, and shows the first of these that any of them has."""


@dataclass
class Coverage:
    runs_with_faults: int = 0
    """Runs in which a fault fired. No other run counts as coverage."""
    fired: Counter[str] = field(default_factory=Counter)
    """For each fault, the runs in which it fired."""
    tables: dict[str, dict[str, dict[str, Cell]]] = field(default_factory=dict)
    """Task, then fault, then boundary."""
    unswept: dict[str, str] = field(default_factory=dict)
    """The tasks into which no fault was put, each with the reason."""
    pairs_covered: int = 0
    pairs: int = 0

    @property
    def never_fired(self) -> list[str]:
        """Faults that were tried, and found no chance."""
        tried = {name for table in self.tables.values() for name, row in table.items() if "unfired" in row.values()}
        return sorted(tried - self.fired.keys())

    def add(self, trial: Trial) -> None:
        if trial.fired and not trial.unjudged:
            self.runs_with_faults += 1
            self.fired.update({trial.scenario.faults[index].name for index in trial.fired})

    def add_table(self, task: str, sweep: Sweep) -> None:
        if all(fate == "untried" for fate in sweep.fates.values()):
            return
        del self.unswept[task]
        table = self.tables[task] = {}
        for shot, fate in sweep.fates.items():
            (kind, site), label = shot, sweep.label(shot)
            if site.place == "write":
                label += " after" if "when" in kind.data else " before"
            cell: Cell = "held" if fate in ("survived", "stopped") else fate
            row = table.setdefault(kind.name, {})
            row[label] = min(cell, row.get(label, cell), key=_ORDER.index)
