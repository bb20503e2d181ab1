"""Failing runs that wait to be shrunk. Shrinking is dear, so what the catalogue cannot show goes first."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from agentchaos.checks.judge import checks_for
from agentchaos.explore.causes import Cause, cause_of, planned_cause
from agentchaos.explore.findings import Counterexamples
from agentchaos.explore.trials import Trial, Trials
from agentchaos.runner.runner import load_scenarios
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project

_MOST_CANDIDATES = 2


class Lead(NamedTuple):
    trial: Trial
    check: str
    cause: Cause


class Catalogue:
    def __init__(self, project: Project, trials: Trials) -> None:
        self._project, self._trials = project, trials
        self._played: dict[str, Trial] = {}

    def showing(self, lead: Lead) -> str:
        """A scenario that breaks the same rule with no more in it. Those most like the lead are played to see."""
        alike = [(each, cause) for each, cause in self._scenarios if cause and cause <= lead.cause]
        # A family has many scenarios, so among equals those with the lead's own faults go first.
        fired = {lead.trial.scenario.faults[index].name for index in lead.trial.fired}
        alike.sort(key=lambda pair: sum(fault.name not in fired for fault in pair[0].faults))
        alike.sort(key=lambda pair: (lead.check not in pair[0].expect, -pair[1].total()))
        for scenario, cause in alike[:_MOST_CANDIDATES]:
            if not self.known_to_show(lead) and scenario.id not in self._played and cause == alike[0][1]:
                expected = scenario.expect or checks_for(scenario)
                self._played[scenario.id] = self._trials.run(scenario.as_data(), expected, unplanned=False)
        return self.known_to_show(lead)

    def known_to_show(self, lead: Lead) -> str:
        for name, run in self._played.items():
            if any(found.check == lead.check for found in run.result.violations) and cause_of(run) <= lead.cause:
                return name
        return ""

    @cached_property
    def _scenarios(self) -> list[tuple[Scenario, Cause]]:
        """A fleet would cost many runs' time."""
        return [(each, planned_cause(each)) for each in load_scenarios([], self._project) if each.fleet.agents == 1]


class Leads:
    def __init__(self, findings: Counterexamples, trials: Trials, catalogue: Catalogue | None) -> None:
        self._findings, self._trials, self._catalogue = findings, trials, catalogue
        self._waiting: list[Lead] = []
        self._cost = 0.0

    def add(self, trial: Trial) -> None:
        self._waiting += (Lead(trial, check, cause_of(trial)) for check in trial.broken)
        # The simpler may explain the others.
        self._waiting.sort(key=lambda lead: lead.cause.total())

    def follow(self, allowance: float) -> None:
        """Until they have taken this share of the budget, in all."""
        while self._waiting and self._cost < allowance:
            before = self._trials.spent
            lead = next((lead for lead in self._waiting if self._goes_first(lead)), self._waiting[0])
            self._waiting = [other for other in self._waiting if other is not lead]
            self._findings.consider(lead.trial, lead.check, self._known_as(lead))
            self._cost += self._trials.spent - before

    def keep_as_they_stand(self) -> None:
        for lead in self._waiting:
            with suppress(KeyboardInterrupt):  # It takes a moment, and a second Ctrl-C must not lose the rest.
                self._findings.consider(lead.trial, lead.check, self._known_as(lead), shrink=False)
        self._waiting.clear()

    def _goes_first(self, lead: Lead) -> bool:
        """One that a finding explains costs nothing."""
        free = self._findings.explains(lead.trial, lead.check)
        return free or not (self._catalogue and self._catalogue.showing(lead))

    def _known_as(self, lead: Lead) -> str:
        return self._catalogue.known_to_show(lead) if self._catalogue else ""
