"""The verdict on a run in real time: the usual one, less what it could not prove."""

from collections.abc import Collection, Iterable

from agentchaos.checks import CHECKS
from agentchaos.checks.judge import checks_for, judge
from agentchaos.history import History
from agentchaos.hosts.remote.idle import Unfinished
from agentchaos.hosts.remote.timing import Suspicion
from agentchaos.results import Result, Violation
from agentchaos.scenario.spec import Scenario

_NEED_THE_END = ("finishes", "fits", "guards")


def judge_in_real_time(
    history: History,
    scenario: Scenario,
    offers: Collection[str],
    unfinished: Unfinished | None,
    suspicions: Iterable[Suspicion],
) -> Result:
    checks = [name for name in checks_for(scenario) if not (unfinished and name in _NEED_THE_END)]
    result = judge(history, scenario, checks, offers)
    for suspicion in suspicions:
        name = suspicion.check
        if name not in result.checks or any(violation.check == name for violation in result.violations):
            continue
        if suspicion.certain:
            events, check = tuple(hit.event.seq for hit in suspicion.hits), CHECKS[name]
            found = Violation(check=name, message=suspicion.message, events=events, rule=check.rule, fix=check.fix)
            result.violations.append(found)
            result.verdict, result.reason = "fail", ""
        elif result.verdict == "pass":
            reason = f"{name}: the waits are within this machine's timing noise; seen: {suspicion.message}"
            result.verdict, result.reason = "inconclusive", reason
    if unfinished and result.verdict != "fail":
        result.verdict, result.reason = unfinished
    return result
