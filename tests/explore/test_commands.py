import json
import re

import pytest
from click.testing import CliRunner

import agentchaos
from agentchaos.cli import main
from agentchaos.explore.explorer import explore
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.settings import Project

SOUND, BUGGY = "tests.explore.planted:sound", "tests.explore.planted:NewKeyForEachTry"


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_findings_are_saved_beside_what_is_there_and_pytest_runs_them(
    tmp_path, request, pytester, monkeypatch, explore_only
):
    explore_only("tool-failure")
    monkeypatch.chdir(request.config.rootpath)
    mine = tmp_path / "once-timeout.chaos.yaml"
    mine.write_text("model: [{say: Mine.}]\n")

    result = cli("explore", "crash/between-steps", "--target", BUGGY, "--max-runs", 40, "--out", tmp_path)

    assert result.exit_code == 1
    assert "took effect 2 times" in result.output
    assert mine.read_text() == "model: [{say: Mine.}]\n"
    found = tmp_path / "once-timeout-2.chaos.yaml"
    pytester.runpytest_subprocess(found, "--chaos-target", BUGGY, "-k", "once-timeout-2").assert_outcomes(failed=1)


@pytest.mark.parametrize(
    ("target", "runs", "why"),
    [("tests.explore.odd:canned", 50, "no model request"), (SOUND, 1, "no fault fired")],
)
def test_nothing_tried_is_not_a_pass(target, runs, why, tmp_path):
    result = cli("explore", "--target", target, "--max-runs", runs, "--out", tmp_path)

    assert (result.exit_code, list(tmp_path.iterdir())) == (3, [])
    assert why in result.output


def test_a_scenario_that_fails_as_written_is_not_a_pass():
    demanding = agentchaos.Scenario(
        model=[{"say": "Hello."}], faults=[{"fault": "server-error", "times": 6}], expect=["finishes"]
    )

    with pytest.raises(AssertionError, match="breaks `finishes` as it stands"):
        agentchaos.assert_survives(demanding, target=SOUND, max_runs=6)


def test_agent_with_a_prompt_of_its_own_is_not_blamed_for_losing_ours(tmp_path):
    result = cli("explore", "--target", "tests.explore.odd:own_prompt", "--max-runs", 10, "--out", tmp_path)

    assert result.exit_code == 0
    assert "Nothing found in 10 runs" in result.output
    assert re.search("No fault was added to .*a full window.*: the budget ended first", result.output)
    assert "a write beside an approval: the target does not offer approval" in result.output
    assert ": 0 of" not in result.output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["loop"], "choose one"), (["nowhere.chaos.yaml"], "no such file"), (["--target", "nowhere:f"], "no module")],
)
def test_bad_input(arguments, cause):
    result = cli("explore", *arguments)

    assert result.exit_code == 2
    assert cause in result.output


def test_a_test_fails_with_the_scenario_in_its_message(explore_only):
    explore_only("tool-failure")
    with pytest.raises(AssertionError, match=re.escape("{fault: timeout, tool: send_refund, when: after-effect}")) as e:
        agentchaos.assert_survives(target=BUGGY, max_runs=25)

    assert re.search(r"Known +the catalogue's \S+-after-effect fails", str(e.value))


def test_a_finding_is_in_the_names_of_the_agents_own_tools(tmp_path, explore_only):
    explore_only("tool-failure")
    project = Project(entry="tests.explore.odd:billing", writes=["charge_card", "void_card"], jobs=1)

    exploration = explore(project, max_runs=10, out=tmp_path)

    finding = next(each for each in exploration.findings if each.check == "once")
    assert finding.scenario.faults[0].tool == "charge_card"
    assert "send_refund" not in finding.path.read_text()
    assert "2 charge_card after" in exploration.coverage.tables["a read and a write"]["timeout"]
    assert "the tool void_card" in exploration.coverage.unswept
    with Runner(project) as runner:
        assert runner.run(*load_scenarios([str(finding.path)], project)).violations[0].check == "once"


def test_a_fault_that_a_replaced_body_might_have_caught_is_not_counted_as_survived(tmp_path, explore_only):
    explore_only("tool-failure")
    project = Project(entry="tests.explore.odd:careful_billing", writes=["charge_with_care"], jobs=1)

    exploration = explore(project, max_runs=10, out=tmp_path)

    assert "its double replaced that code" in exploration.doubt


def test_interrupt_while_shrinking_keeps_the_finding(tmp_path, monkeypatch, explore_only):
    explore_only("tool-failure")

    def interrupt(shrinker):
        raise KeyboardInterrupt

    monkeypatch.setattr("agentchaos.explore.shrink.Shrinker.simplify", interrupt)

    exploration = explore(Project(target=BUGGY, jobs=1), out=tmp_path)

    assert exploration.exit_code == 1
    assert "not shrunk" in exploration.findings[0].path.read_text()


def test_interrupt_or_no_time_is_not_a_pass():
    def interrupt(exploration):
        if exploration.runs > 3:
            raise KeyboardInterrupt

    assert explore(Project(target=SOUND, jobs=1), on_progress=interrupt).exit_code == 3
    assert explore(Project(target=SOUND, jobs=1), max_seconds=1e-9).exit_code == 3


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    agentchaos.run("dispatch/timeout-after-effect", "crash/between-steps", target=BUGGY, report_dir=folder)
    return folder


def test_replay_gives_the_same_history(report):
    result = cli("replay", report)

    assert result.exit_code == 0
    assert result.output.count("same  ") == 2


def test_replay_shows_where_a_changed_agent_first_differs(report):
    result = cli("replay", report / "report.json", "dispatch/timeout-after-effect", "--target", SOUND)

    assert result.exit_code == 1
    assert "changed  dispatch/timeout-after-effect: event #" in result.output
    assert "'key-2'  ->  'key-1'" in result.output


def test_replay_tells_an_agent_that_is_not_deterministic(report):
    result = cli("replay", report, "crash", "--target", "tests.explore.odd:random_prompt")

    assert result.exit_code == 3
    assert "not deterministic  crash/between-steps: event #1" in result.output


def test_replay_never_runs_a_command_from_a_report(report, tmp_path):
    saved = json.loads((report / "report.json").read_text())
    for result in saved["results"]:
        result |= {"target": f"touch {tmp_path}/ran", "replay": "agentchaos run x --command touch"}
    (tmp_path / "report.json").write_text(json.dumps(saved))

    result = cli("replay", tmp_path)

    assert result.exit_code == 2
    assert not (tmp_path / "ran").exists()


def test_replay_of_an_unknown_scenario(report):
    result = cli("replay", report, "crash/between-step")

    assert result.exit_code == 2
    assert "did you mean 'crash/between-steps'" in result.output
