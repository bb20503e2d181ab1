"""Exploring an agent with a planted bug."""

from agentchaos.explore.explorer import explore
from agentchaos.settings import Project
from tests.explore.planted import BUGS


def hunt(name, jobs=None, **options):
    """The finding that is the bug at its known minimum, if any. Nothing after it is run."""
    bug = BUGS[name]

    def is_minimal(finding):
        faults = sorted(fault.name for fault in finding.scenario.faults)
        return finding.check == bug.check and faults in map(sorted, bug.minima) and not finding.caveat

    def stop_if_found(finding):
        if is_minimal(finding):
            raise KeyboardInterrupt

    project = Project(target=f"tests.explore.planted:{name}", jobs=jobs)
    exploration = explore(project, on_finding=stop_if_found, **options)
    return next(filter(is_minimal, exploration.findings), None), exploration
