"""Which faults really fired at which boundaries."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from agentchaos.explore.sweep import Sweep
from agentchaos.explore.trials import Trial

Cell = Literal["untried", "unfired", "held", "broke"]
_ORDER: tuple[Cell, ...] = ("broke", "untried", "held", "unfired")


@dataclass
class Coverage:
    runs_with_faults: int = 0
    """Runs in which a fault fired. No other run counts as coverage."""
    fired: Counter[str] = field(default_factory=Counter)
    """For each fault, the runs in which it fired."""
    tables: dict[str, dict[str, dict[str, Cell]]] = field(default_factory=dict)
    """Task, then fault, then boundary."""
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
        table = self.tables[task] = {}
        for (kind, site), fate in sweep.fates.items():
            label = site.label
            if site.place == "write":
                label += " after" if "when" in kind.data else " before"
            cell: Cell = "held" if fate in ("survived", "stopped") else fate
            row = table.setdefault(kind.name, {})
            row[label] = min(cell, row.get(label, cell), key=_ORDER.index)
