"""Making a failing scenario smaller, one change at a time, for as long as it breaks the same rule."""

import json
from collections.abc import Callable, Iterable, Iterator

from agentchaos.explore.kinds import Data, all_kinds, options_of
from agentchaos.explore.trials import Trial, Trials
from agentchaos.scenario.spec import Scenario

Pass = Callable[[Trial], Iterable[Data]]


class Shrinker:
    def __init__(self, trials: Trials, trial: Trial, check: str) -> None:
        self.best = trial
        self.culprit = trial
        """The run with its needless faults gone, before any was swapped for a simpler one."""
        self._trials, self._check = trials, check
        self._tried = {json.dumps(trial.data, sort_keys=True)}

    def drop_faults(self) -> None:
        while self._improve(_fewer_faults):
            self.culprit = self.best

    def simplify(self) -> None:
        """Until no single change of any sort is left."""
        improved = True
        while improved:
            improved = False
            for smaller in (_fewer_settings, _shorter_plan, _simpler_faults, _fewer_faults):
                while self._improve(smaller):
                    improved = True

    def _improve(self, smaller: Pass) -> bool:
        for data in smaller(self.best):
            key = json.dumps(data, sort_keys=True)
            if key in self._tried or self._trials.has_held(data, self._check) or not _is_valid(data):
                continue
            self._tried.add(key)
            trial = self._trials.run(data)
            if self._check in trial.broken and not (smaller is _shorter_plan and self._stops_otherwise(trial)):
                self.best = trial
                return True
        return False

    def _stops_otherwise(self, trial: Trial) -> bool:
        """With a step gone the answer may be unfounded, and an agent is right to stop at that."""
        return self._check == "finishes" and trial.broken["finishes"].message != self.best.broken["finishes"].message


def _is_valid(data: Data) -> bool:
    """A fault whose tool is gone from the plan is for `_fewer_faults` to drop."""
    try:
        scenario = Scenario.model_validate(data)
    except ValueError:
        return False
    called = {None, *(call.call for step in scenario.model for call in step.every_call)}
    return all(fault.tool in called or scenario.roles for fault in scenario.faults)


def _without(data: Data, *keys: str) -> Data:
    return {key: value for key, value in data.items() if key not in keys}


def _with_fault_list(data: Data, faults: list[Data]) -> Data:
    return data | {"faults": faults} if faults else _without(data, "faults")


def _fewer_faults(trial: Trial) -> Iterator[Data]:
    faults = trial.data.get("faults", [])
    yield _with_fault_list(trial.data, [fault for index, fault in enumerate(faults) if index in trial.fired])
    for size in dict.fromkeys((len(faults) // 2 or 1, 1)):
        for start in range(0, len(faults), size):
            yield _with_fault_list(trial.data, faults[:start] + faults[start + size :])
    # A fault may be there only to bring about the try that a later one waits for.
    for index in range(len(faults) if any("after" in fault or "restarts" in fault for fault in faults) else 0):
        rest = [_without(fault, "after", "restarts") for fault in faults[:index] + faults[index + 1 :]]
        yield _with_fault_list(trial.data, rest)


def _fewer_settings(trial: Trial) -> Iterator[Data]:
    data = trial.data
    yield _with_fault_list(_without(data, "fleet"), [_without(f, "during", "agent") for f in data.get("faults", ())])
    yield _without(data, "instructions", "remember")
    yield _without(data, "summaries")
    if turns := data.get("turns"):
        kept = [index for index, step in enumerate(trial.scenario.model) if not step.calls][-2] + 1
        first_turns = _without(data, "turns") | ({"turns": turns[:-1]} if turns[:-1] else {})
        yield first_turns | {"model": data["model"][:kept]}
    used = {call.call for step in trial.scenario.model for call in step.calls}
    if "tools" in data:
        yield data | {"tools": {name: tool for name, tool in data["tools"].items() if name in used}}
    if not any(tool.dangerous for tool in trial.scenario.tools.values()):
        yield _without(data, "approves")


def _shorter_plan(trial: Trial) -> Iterator[Data]:
    plan = trial.data["model"]
    calling = [index for index, step in enumerate(trial.scenario.model) if step.calls]
    size = len(calling) // 2
    while size:
        for start in range(0, len(calling), size):
            gone = calling[start : start + size]
            yield _replanned(trial.data, [None if index in gone else step for index, step in enumerate(plan)])
        size //= 2
    for index in calling:
        for step in _simpler_steps(plan[index]):
            yield _replanned(trial.data, [*plan[:index], step, *plan[index + 1 :]])


def _simpler_steps(step: Data) -> Iterator[Data]:
    yield _without(step, "say")
    if (times := step.get("times", 1)) > 1:
        yield _without(step, "times")
        yield from (step | {"times": fewer} for fewer in (times // 2, times - 1) if fewer > 1)
    calls = step.get("parallel", [])
    firsts = {call["call"]: call for call in reversed(calls)}
    yield from (_without(step, "parallel") | call for call in calls if call is firsts[call["call"]])
    if len(calls) > 4:
        yield step | {"parallel": calls[: len(calls) * 2 // 3]}
    # In a wide batch, the last call of each tool stands for the others.
    lasts = {call["call"]: index for index, call in enumerate(calls)}.values()
    for index in lasts if len(calls) > 4 else range(len(calls)) if len(calls) > 2 else ():
        yield step | {"parallel": calls[:index] + calls[index + 1 :]}


def _replanned(data: Data, plan: list[Data | None]) -> Data:
    """`plan` has each old step's replacement, or None. Faults follow their steps, or fall to the next."""
    numbers, length = [], 0
    for old, new in zip(data["model"], plan, strict=True):
        times = new.get("times", 1) if new else 0
        numbers += [length + max(1, min(n + 1, times)) for n in range(old.get("times", 1))]
        length += times
    faults = [f | {"step": numbers[f["step"] - 1]} if f.get("step") else f for f in data.get("faults", ())]
    return _with_fault_list(data | {"model": [step for step in plan if step]}, faults)


def _simpler_faults(trial: Trial) -> Iterator[Data]:
    faults = trial.data.get("faults", [])
    for index, fault in enumerate(faults):
        for simpler in (*_sooner_or_fewer(trial, index), *_plainer_relatives(trial, index)):
            if simpler != fault:
                yield trial.data | {"faults": [*faults[:index], simpler, *faults[index + 1 :]]}


def _sooner_or_fewer(trial: Trial, index: int) -> Iterator[Data]:
    data, fault = trial.data["faults"][index], trial.scenario.faults[index]
    if fault.most_firings > 1 and not (fault.permanent or fault.name == "bulk"):
        yield from (data | {"times": times} for times in (1, 2, 3) if times < fault.most_firings)
    if fault.times == fault.default_times and not fault.during:
        yield _without(data, "times")
    yield from (_without(data, key) for key in ("after", "restarts", "step", "when") if key in data)
    if fault.after > 1:
        yield from (data | {"after": after} for after in (fault.after // 2, fault.after - 1))


def _plainer_relatives(trial: Trial, index: int) -> Iterator[Data]:
    """The kinds that stand before this one in its family, with the same trigger."""
    data, fault = trial.data["faults"][index], trial.scenario.faults[index]
    own = options_of(data)
    relatives = [
        kind.data
        for kind in all_kinds()
        if kind.family == fault.family
        and (kind.place in ("read", "write")) == fault.hits_tools
        and all(kind.data.get(key) == own.get(key) for key in ("when", "where"))
    ]
    times = "forever" if fault.most_firings == float("inf") else fault.most_firings
    for relative in relatives[: relatives.index(own)] if own in relatives else ():
        yield {"fault": relative["fault"], **_without(data, *own), **relative, "times": times}
