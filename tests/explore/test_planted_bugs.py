"""A subset on one seed. `python -m benchmarks.explore planted` hunts every bug on five."""

import pytest

import agentchaos
from tests.explore.hunting import hunt
from tests.explore.planted import BUGS


@pytest.mark.parametrize(
    "name",
    ["NewKeyForEachTry", "ReturnsCutAnswer", "IgnoresRetryAfter", "NoKeysAfterResuming", "SavesNewKeyAfterFailure"],
)
def test_bug_is_shrunk_to_a_file_that_fails_until_it_is_fixed(name, tmp_path):
    finding, _ = hunt(name, max_runs=500, out=tmp_path)

    assert finding is not None
    assert len(finding.path.read_text().splitlines()) <= 15
    (broken,) = agentchaos.run(finding.path, target=f"tests.explore.planted:{name}").results
    (fixed,) = agentchaos.run(finding.path, target="tests.explore.planted:sound").results
    assert BUGS[name].check in {violation.check for violation in broken.violations}
    assert fixed.verdict == "pass"


def test_sound_agent_is_not_blamed():
    exploration = agentchaos.assert_survives(target="tests.explore.planted:sound", max_runs=250)

    assert exploration.runs == 250
    assert exploration.coverage.pairs_covered > 100
    assert {"cancel", "stall"} <= set(exploration.coverage.never_fired)
    assert exploration.coverage.runs_with_faults < exploration.runs
