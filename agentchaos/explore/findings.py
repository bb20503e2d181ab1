"""From failing runs to findings: one for each rule and cause, shrunk, confirmed and saved."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from agentchaos.explore.causes import Cause, cause_of
from agentchaos.explore.kinds import Data
from agentchaos.explore.shrink import Shrinker
from agentchaos.explore.trials import Spent, Trial, Trials
from agentchaos.faults import CrashInSave, Fault
from agentchaos.results import Result
from agentchaos.scenario.saving import save_new, to_yaml
from agentchaos.scenario.spec import Scenario

_CONFIRMATIONS = 2


@dataclass
class Counterexample:
    check: str
    scenario: Scenario
    result: Result
    path: Path | None = None
    caveat: str = ""
    """Set if it was not shrunk to the end, or did not fail every time."""
    also_with: list[str] = field(default_factory=list)
    """Other faults that break the rule in the same way."""
    known_as: str = ""
    """A scenario of the catalogue that breaks the rule too, with no more in it."""


class Counterexamples:
    def __init__(self, trials: Trials, folder: Path | None, on_finding: Callable[[Counterexample], None]) -> None:
        self.found: list[Counterexample] = []
        self._trials, self._folder, self._on_finding = trials, folder, on_finding
        self._exact: list[tuple[Cause, Counterexample]] = []
        self._broad: list[tuple[Cause, Counterexample]] = []

    def explains(self, trial: Trial, check: str) -> bool:
        return bool(_explaining(self._exact, check, cause_of(trial, exact=True)))

    def consider(self, trial: Trial, check: str, known_as: str = "", *, shrink: bool = True) -> None:
        """If the budget or Ctrl-C cuts this short, what was found is kept as it stands."""
        if self.explains(trial, check):
            return
        shrinker, caveat = Shrinker(self._trials, trial, check), "not shrunk to the end, and not confirmed"
        try:
            caveat = self._reduce(shrinker, check) if shrink else caveat
        except (Spent, KeyboardInterrupt):
            self._keep(shrinker, check, caveat, known_as)
            raise
        self._keep(shrinker, check, caveat, known_as)

    def _reduce(self, shrinker: Shrinker, check: str) -> str:
        shrinker.drop_faults()
        if self._alike(shrinker.best, check):
            return ""
        shrinker.simplify()
        if self._alike(shrinker.best, check):
            return ""
        saved = self._as_saved(shrinker.best, check)
        reruns = [self._trials.run(saved, [check], unplanned=False).result for _ in range(_CONFIRMATIONS)]
        failed = sum(any(violation.check == check for violation in result.violations) for result in reruns)
        return (
            "" if failed == len(reruns) else f"the agent is not deterministic: {failed} of {len(reruns)} reruns failed"
        )

    def _alike(self, trial: Trial, check: str) -> Counterexample | None:
        return _explaining(self._broad, check, cause_of(trial))

    def _keep(self, shrinker: Shrinker, check: str, caveat: str, known_as: str) -> None:
        trial = shrinker.best
        if finding := self._alike(trial, check):
            if (names := _names(trial.scenario)) not in (*finding.also_with, _names(finding.scenario)):
                finding.also_with.append(names)
        else:
            finding = self._record(trial, check, caveat, known_as)
            self._broad.append((cause_of(trial), finding))
        self._exact += [(cause_of(each, exact=True), finding) for each in (shrinker.culprit, trial)]

    def _record(self, trial: Trial, check: str, caveat: str, known_as: str) -> Counterexample:
        data = self._as_saved(trial, check)
        finding = Counterexample(check, Scenario.model_validate(data), trial.result, caveat=caveat, known_as=known_as)
        if self._folder:
            notes = [f"Found by agentchaos explore: {trial.broken[check].message}", *filter(None, [caveat])]
            stem = "-".join(re.findall(r"[a-z0-9]+", f"{check} {_names(finding.scenario)}".lower()))[:80]
            finding.path = save_new(self._folder, stem, to_yaml(data, notes))
        self.found.append(finding)
        self.found.sort(key=lambda each: bool(each.known_as))
        self._on_finding(finding)
        return finding

    def _as_saved(self, trial: Trial, check: str) -> Data:
        data = self._trials.in_own_names(trial.data)
        named = [Fault.from_data(fault) for fault in data.get("faults", ())]
        # One that never fired would leave the file inconclusive once the bug is fixed.
        faults = [fault for index, fault in enumerate(data.get("faults", ())) if index in trial.fired]
        # A save that has been made atomic leaves this one no moment to fire.
        faults = [fault | {"optional": True} if fault["fault"] == CrashInSave.name else fault for fault in faults]
        causes = ", then ".join(_describe(named[index]) for index in dict.fromkeys(trial.fired))
        title = f"The rule `{check}` holds " + (f"after {causes}" if causes else "with no faults")
        rest = {key: value for key, value in data.items() if key not in ("faults", "expect")}
        return {"title": title, **rest, **({"faults": faults} if faults else {}), "expect": [check]}


def _explaining(known: list[tuple[Cause, Counterexample]], check: str, cause: Cause) -> Counterexample | None:
    return next((finding for needs, finding in known if finding.check == check and needs <= cause), None)


def _names(scenario: Scenario) -> str:
    return " + ".join(fault.name for fault in scenario.faults)


def _describe(fault: Fault) -> str:
    side = {"after-effect": " after its effect", "arguments": " in arguments"}
    detail = "".join(side.get(getattr(fault, key, ""), "") for key in ("when", "where"))
    return fault.name + (f" in {fault.tool}" if fault.tool else "") + detail
