"""Which failure is shrunk first, on a runner that starts no agent."""

from contextlib import closing

from agentchaos.explore.findings import Counterexamples
from agentchaos.explore.leads import Catalogue, Leads
from agentchaos.explore.tasks import lookup, task, with_faults
from agentchaos.explore.trials import Trials
from agentchaos.settings import Project
from tests.explore.test_shrinking import FakeRunner


def test_what_the_catalogue_cannot_show_is_shrunk_and_listed_first():
    runner = FakeRunner(lambda fired: any(fault.name in ("refusal", "hang") for fault in fired))
    known, new = [{"fault": "refusal"}], [{"fault": "hang", "request": "summary"}]
    with closing(Trials(runner, 100, None)) as trials:
        findings = Counterexamples(trials, None, lambda finding: None)
        leads = Leads(findings, trials, Catalogue(Project(), trials))
        for faults in (known, new):
            leads.add(trials.run(with_faults(task(lookup("A1")), faults)))
        leads.follow(allowance=0.01)
        leads.keep_as_they_stand()

    found = [(each.scenario.faults[0].name, each.known_as, "not shrunk" in each.caveat) for each in findings.found]
    assert found == [("hang", "", False), ("refusal", "provider/refusal", True)]
