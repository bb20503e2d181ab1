"""From a recording to a scenario's plan, tools and faults."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import Any

from agentchaos.faults.base import Fault
from agentchaos.profile.tools import FoundTool
from agentchaos.scenario.yaml_file import MAX_VALUES
from agentchaos.text import suggest
from agentchaos.traces.doubles import Double, identifiers
from agentchaos.traces.files import Unusable
from agentchaos.traces.recording import Recording
from agentchaos.traces.steps import TracedMove, TracedTurn, Use, fold_loop, is_blank

Data = dict[str, Any]
TOO_MANY_VALUES = f"its scenario would be over the limit of {MAX_VALUES:,} values; --turn takes a part of it"
_CHECKS = {
    "bounded": ("stuck",),
    "surfaces-failure": ("bad-result",),
    "polite-retries": ("rate-limit", "overloaded", "server-error", "dead", "quota", "bad-key"),
    "deadline": ("hang",),
    "delivers": ("bad-json", "unknown-tool"),
    "fits": ("small-window",),
}
_TOOL_ERRORS = {r"time.?out|timed out": "timeout", r"connect|unavailable|unreachable|\b50[23]\b": "dead"}


def to_scenario(recording: Recording, turns: list[TracedTurn], writes: Collection[str], notes: list[str]) -> Data:
    """What had to be assumed goes into `notes`."""
    cycle = fold_loop(turns[-1])
    doubles = _doubles(recording, turns, writes, notes)
    plan: list[Data] = []
    faults: list[Data] = []
    for turn in turns:
        for move in turn.moves:
            calls = [doubles[use.tool].call(use) for use in move.uses]
            preamble = {"say": move.text} if move.text.strip() else {}
            plan.append(preamble | (calls[0] if len(calls) == 1 else {"parallel": calls}))
            faults += _model_faults(move, len(plan))
            faults += _tool_faults(move, len(plan), doubles, lasting=move is turn.moves[-1])
        if not turn.answer.text.strip():
            notes.append("The trace ends with no answer, so the plan's last words are made up.")
        plan.append({"say": turn.answer.text if turn.answer.text.strip() else "The work is complete."})
        faults += _model_faults(turn.answer, len(plan), lasting=turn is turns[-1] and not turn.answer.text.strip())
    if cycle:
        start = len(plan) - cycle
        faults = [*(fault for fault in faults if fault["step"] < start), {"fault": "stuck", "step": start}]
    if any(fault.get("when") for fault in faults):
        notes.append("A write that timed out is assumed to have taken effect, which is the harder case.")
    instructions = "\n\n".join(dict.fromkeys(m.text for m in recording.messages if m.role == "system"))
    names = {fault["fault"] for fault in faults}
    data = {
        "instructions": instructions,
        "task": turns[0].task,
        "turns": [{"task": turn.task} for turn in turns[1:]],
        "tools": {double.name: double.spec() for double in doubles.values()},
        "model": plan,
        "faults": faults,
        "expect": [check for check, causes in _CHECKS.items() if names.intersection(causes)],
    }
    return {key: value for key, value in data.items() if value}


def _doubles(
    recording: Recording, turns: list[TracedTurn], writes: Collection[str], notes: list[str]
) -> dict[str, Double]:
    uses: dict[str, list[Use]] = {}
    for use in (use for turn in turns for move in turn.moves for use in move.uses):
        uses.setdefault(use.tool, []).append(use)
    # Each call is written with every parameter that its tool was ever given.
    if sum(len(own) * len({key for use in own for key in use.arguments}) for own in uses.values()) > MAX_VALUES:
        raise Unusable(TOO_MANY_VALUES)
    for name in sorted(set(writes) - {*uses, ""}):
        raise Unusable(f"the trace never calls {name!r}{suggest(name, uses)}")
    if uses and not writes:
        writes = [name for name in uses if FoundTool(name=name).probably_writes]
        notes.append(f"Taken for writes, by their names: {', '.join(writes) or 'none'}. If that is wrong, use --write.")
    if silent := [name for name, own in uses.items() if any(use.result is None and not use.failures for use in own)]:
        names = ", ".join(identifiers(uses)[name] for name in silent)
        notes.append(f"The trace has no result for a call of {names}, so one is made up. Check its `returns`.")
    declared = {tool.name: tool for tool in recording.tools}
    return {
        name: Double(identifier, uses[name], declared.get(name), write=name in writes)
        for name, identifier in identifiers(uses).items()
    }


def _model_faults(move: TracedMove, step: int, *, lasting: bool = False) -> Iterator[Data]:
    """The provider's last failure, if the run never got past it, is made to last."""
    runs = [(mishap, len(list(run))) for mishap, run in groupby(move.mishaps)]
    for number, (mishap, times) in enumerate(runs, 1):
        for_good = (
            lasting and number == len(runs) and mishap["fault"] in (*_CHECKS["polite-retries"], "hang", "refusal")
        )
        needs_call = mishap["fault"] in ("bad-json", "unknown-tool") or mishap.get("where") == "arguments"
        if mishap["fault"] == "small-window":
            yield {"fault": "small-window", "step": step, "share": 0.001, "times": times}
        elif mishap["fault"] == "quota":
            yield {"fault": "quota", "step": step}  # Waiting does not cure it.
        elif move.uses or not needs_call:
            where = {"where": "arguments"} if move.uses and "where" in mishap else {}
            yield _counted(
                {"fault": mishap["fault"], "step": step, **mishap, **where}, "forever" if for_good else times
            )


def _tool_faults(move: TracedMove, step: int, doubles: dict[str, Double], *, lasting: bool) -> Iterator[Data]:
    """A failure that the run never got past is made to last."""
    passed: dict[str, int] = {}
    for use in move.uses:
        double = doubles[use.tool]
        # A write that never says anything is not failing.
        failures = [text for text in use.failures if not (is_blank(text) and double.write and double.only_blank)]
        trigger = {"tool": double.name, "step": step, **({"after": n} if (n := passed.get(use.tool)) else {})}
        runs = [(fault, len(list(run))) for fault, run in groupby(_tool_fault(text, double) for text in failures)]
        for number, (fault, times) in enumerate(runs, 1):
            for_good = lasting and use.result is None and number == len(runs)
            yield _counted({"fault": fault["fault"], **trigger, **fault}, "forever" if for_good else times)
        passed[use.tool] = passed.get(use.tool, 0) + (not failures)


def _tool_fault(text: str, double: Double) -> Data:
    if is_blank(text):
        return {"fault": "bad-result", "value": None if text.strip() in ("null", "None") else ""}
    name = next((name for pattern, name in _TOOL_ERRORS.items() if re.search(pattern, text.lower())), None)
    if name is None:
        return {"fault": "tool-error", "message": text.strip().splitlines()[-1][:200]}
    return {"fault": name, **({"when": "after-effect"} if double.write and name == "timeout" else {})}


def _counted(fault: Data, times: int | str) -> Data:
    return fault if times == Fault.registry[fault["fault"]].default_times else fault | {"times": times}
