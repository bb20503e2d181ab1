"""A subset on one seed. `python -m benchmarks.explore planted` hunts every bug on five."""

import pytest

import agentchaos
from agentchaos.runner.runner import load_scenarios
from tests.explore.hunting import hunt
from tests.explore.planted import BUGS


@pytest.mark.parametrize(
    ("name", "families"),
    [
        ("NewKeyForEachTry", None),
        ("ReturnsCutAnswer", ["cut"]),
        ("SavesInPlace", ["crash-in-save"]),
        ("IgnoresRetryAfter", ["rate-limit"]),
        ("NoKeysAfterResuming", ["crash", "tool-failure"]),
        ("SavesNewKeyAfterFailure", ["crash", "tool-failure"]),
    ],
)
def test_bug_is_shrunk_to_a_file_that_fails_until_it_is_fixed(name, families, explore_only, shared_runner, tmp_path):
    if families:
        explore_only(*families, one_shape=True)

    finding, exploration = hunt(name, jobs=1, max_runs=500, out=tmp_path)

    assert finding is not None
    assert exploration.exit_code == 1
    assert len(finding.path.read_text().splitlines()) <= 15
    (broken,) = agentchaos.run(finding.path, target=f"tests.explore.planted:{name}").results
    fixed = shared_runner(target="tests.explore.planted:sound").run(*load_scenarios([str(finding.path)]))
    assert BUGS[name].check in {violation.check for violation in broken.violations}
    assert fixed.verdict == "pass"


def test_sound_agent_is_not_blamed():
    exploration = agentchaos.assert_survives(target="tests.explore.planted:sound", max_runs=200, jobs=1)

    assert exploration.runs == 200
    assert {"a wide batch", "a write beside a read", "a tool without parameters"} <= exploration.coverage.tables.keys()
    assert exploration.coverage.pairs_covered > 50
    assert {"cancel", "stall"} <= set(exploration.coverage.never_fired)
    assert exploration.coverage.runs_with_faults < exploration.runs
