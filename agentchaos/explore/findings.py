"""From failing runs to findings: one for each rule and cause, shrunk, confirmed and saved."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agentchaos.explore.kinds import options_of
from agentchaos.explore.saving import save_new, to_yaml
from agentchaos.explore.shrink import Shrinker
from agentchaos.explore.trials import Spent, Trial, Trials
from agentchaos.faults.base import Fault
from agentchaos.results import Result
from agentchaos.scenario.spec import Scenario

_CONFIRMATIONS = 2
Cause = Counter[tuple[object, ...]]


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


class Counterexamples:
    def __init__(self, trials: Trials, folder: Path | None, on_finding: Callable[[Counterexample], None]) -> None:
        self.found: list[Counterexample] = []
        self._trials, self._folder, self._on_finding = trials, folder, on_finding
        self._exact: list[tuple[Cause, Counterexample]] = []
        self._broad: list[tuple[Cause, Counterexample]] = []

    def consider(self, trial: Trial) -> None:
        """If the budget or Ctrl-C cuts this short, what was found is kept as it stands."""
        stop: BaseException | None = None
        for check in trial.broken:
            if _explaining(self._exact, check, _cause(trial, exact=True)):
                continue
            shrinker, caveat = Shrinker(self._trials, trial, check), "not shrunk to the end, and not confirmed"
            try:
                if stop is None:
                    caveat = self._reduce(shrinker, check)
            except (Spent, KeyboardInterrupt) as error:
                stop = error
            self._keep(shrinker, check, caveat)
        if stop:
            raise stop

    def _reduce(self, shrinker: Shrinker, check: str) -> str:
        shrinker.drop_faults()
        if self._alike(shrinker.best, check):
            return ""
        shrinker.simplify()
        if self._alike(shrinker.best, check):
            return ""
        reruns = [self._trials.run(shrinker.best.data, [check], unplanned=False).result for _ in range(_CONFIRMATIONS)]
        failed = sum(any(violation.check == check for violation in result.violations) for result in reruns)
        return (
            "" if failed == len(reruns) else f"the agent is not deterministic: {failed} of {len(reruns)} reruns failed"
        )

    def _alike(self, trial: Trial, check: str) -> Counterexample | None:
        return _explaining(self._broad, check, _cause(trial, exact=False))

    def _keep(self, shrinker: Shrinker, check: str, caveat: str) -> None:
        trial = shrinker.best
        if finding := self._alike(trial, check):
            if (names := _names(trial.scenario)) not in (*finding.also_with, _names(finding.scenario)):
                finding.also_with.append(names)
        else:
            finding = self._record(trial, check, caveat)
            self._broad.append((_cause(trial, exact=False), finding))
        self._exact += [(_cause(each, exact=True), finding) for each in (shrinker.culprit, trial)]

    def _record(self, trial: Trial, check: str, caveat: str) -> Counterexample:
        data = {key: value for key, value in trial.data.items() if key not in ("faults", "expect")}
        # One that never fired would leave the file inconclusive once the bug is fixed.
        faults = [fault for index, fault in enumerate(trial.data.get("faults", ())) if index in trial.fired]
        causes = ", then ".join(_describe(trial.scenario.faults[index]) for index in dict.fromkeys(trial.fired))
        title = f"The rule `{check}` holds " + (f"after {causes}" if causes else "with no faults")
        data = {"title": title, **data, **({"faults": faults} if faults else {}), "expect": [check]}
        finding = Counterexample(check, Scenario.model_validate(data), trial.result, caveat=caveat)
        if self._folder:
            notes = [f"Found by agentchaos explore: {trial.broken[check].message}", *filter(None, [caveat])]
            stem = "-".join(re.findall(r"[a-z0-9]+", f"{check} {_names(finding.scenario)}".lower()))[:80]
            finding.path = save_new(self._folder, stem, to_yaml(data, notes))
        self.found.append(finding)
        self._on_finding(finding)
        return finding


def _explaining(known: list[tuple[Cause, Counterexample]], check: str, cause: Cause) -> Counterexample | None:
    return next((finding for needs, finding in known if finding.check == check and needs <= cause), None)


def _cause(trial: Trial, *, exact: bool) -> Cause:
    """The faults that fired, exactly or by family, and what is special about the task."""
    scenario, cause = trial.scenario, Cause()
    for index, firings in Counter(trial.fired).items():
        fault, options = scenario.faults[index], options_of(trial.data["faults"][index])
        after_effect = options.pop("when", None) == "after-effect"
        what = json.dumps(options, sort_keys=True) if exact else (fault.family, options.get("where"))
        cause[what, fault.request if fault.hits_model else "tool"] += min(firings, 2)
        # What befalls any tool explains the same in a write, but not the other way round.
        cause[what, "write"] += bool(fault.tool and scenario.tools[fault.tool].write)
        cause[what, "after-effect"] += after_effect
    cause.update((trait,) for trait in _traits(scenario))
    return cause


def _traits(scenario: Scenario) -> Iterator[str]:
    tools = [scenario.tools.get(str(call.call)) for step, _ in scenario.steps for call in step.calls]
    if sum(bool(tool and tool.write) for tool in tools) > 1:
        yield "writes"
    if any(step.parallel for step in scenario.model):
        yield "parallel"
    if scenario.fleet.agents > 1:
        yield "fleet"


def _names(scenario: Scenario) -> str:
    return " + ".join(fault.name for fault in scenario.faults)


def _describe(fault: Fault) -> str:
    side = {"after-effect": " after its effect", "arguments": " in arguments"}
    detail = "".join(side.get(getattr(fault, key, ""), "") for key in ("when", "where"))
    return fault.name + (f" in {fault.tool}" if fault.tool else "") + detail
