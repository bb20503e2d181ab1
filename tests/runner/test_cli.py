import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import agentchaos
from agentchaos.cli import main

NAIVE = "tests.agents.plain:naive"
SCENARIO = "model:\n  - {call: lookup_order, args: {order_id: A1}}\n  - say: Shipped.\n"


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    """The command line in this process, which is quicker. An error that would be a traceback is raised."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_a_failure_is_explained_and_reported(cli, tmp_path):
    done = cli("run", "loop/same-call", "loop/healthy-simple", "--target", NAIVE, "--report-dir", "out")
    assert done.returncode == 1
    for part in ("bounded", "8 are allowed", "Fix", f"agentchaos run loop/same-call --target {NAIVE} --seed 0"):
        assert part in done.stdout
    assert sorted(os.listdir(tmp_path / "out")) == ["junit.xml", "report.html", "report.json", "report.md"]
    report = json.loads((tmp_path / "out/report.json").read_text())
    first = report["results"][0]
    assert (report["format"], first["scenario"], first["mode"], first["verdict"]) == (
        1,
        "loop/same-call",
        "loop",
        "fail",
    )
    assert first.keys() >= {"violations", "guards_fired", "simulated_seconds", "wall_seconds"}


def test_only_what_failed_is_run_again_and_the_full_report_stays(invoke, tmp_path):
    def saved(folder):
        report = json.loads((tmp_path / "reports/latest" / folder / "report.json").read_text())
        return [result["scenario"] for result in report["results"]], report["interrupted"]

    agent, chosen = ("--target", NAIVE, "--jobs", "1"), ["loop/same-call", "loop/healthy-simple", "silent/none"]
    assert invoke("run", *chosen, *agent).exit_code == 1
    assert invoke("run", "--failed", *agent, "-x").exit_code == 1
    assert saved("failed") == (["silent/none"], True)
    assert invoke("run", "--failed", *agent).exit_code == 1
    assert saved("failed") == (["loop/same-call", "silent/none"], False)
    assert saved("") == (chosen, False)


def test_a_scenario_that_was_built_in_python_has_a_replay_command(invoke, tmp_path):
    plan = [{"call": "lookup_order", "args": {"order_id": "B2"}}, {"say": "Done."}]
    scenario = agentchaos.Scenario(id="mine/../stuck", model=plan, faults=[{"fault": "stuck"}], expect=["bounded"])
    (result,) = agentchaos.run(scenario, target=NAIVE, report_dir=tmp_path / "out").results
    replayed = invoke(*shlex.split(result.replay)[1:])
    assert replayed.exit_code == 1
    assert f"FAIL {scenario.id}" in replayed.output
    assert result.violations[0].message in replayed.output


def test_list_shows_the_catalogue(cli):
    lines = cli("list").stdout.splitlines()
    files = {
        f"{path.parent.name}/{path.name.partition('.')[0]}" for path in Path(__file__).parents[2].glob("scenarios/*/*")
    }
    assert {line.split()[0] for line in lines} == {name for name in files if not name.startswith("mcp/")}


def test_help_names_every_command(cli):
    shown = cli("--help").stdout
    assert all(
        f"  {name} " in shown for name in ["run", "explore", "list", "init", "replay", "report", "import", "serve"]
    )


@pytest.mark.parametrize(
    ("files", "arguments", "cause"),
    [
        ({}, ["--target", "nowhere:agent"], "no module named 'nowhere'"),
        ({}, ["--target", "agent"], "MODULE:FUNCTION"),
        ({}, ["--target", "tests.agents.plain:naiv"], "did you mean 'naive'?"),
        ({"a.py": "def f(): pass"}, ["--target", "a:f"], "must take one argument"),
        ({"a.py": "x = 1\nx / 0"}, ["--target", "a.py:f"], "ZeroDivisionError: division by zero (a.py:2)"),
        ({"a.py": "import os\nos._exit(1)"}, ["--target", "a:f"], "died"),
        ({}, ["loop/same-cal"], "did you mean 'loop/same-call'?"),
        ({}, ["missing.chaos.yaml"], "no such file"),
        ({}, ["--shard", "3/2"], "K/N"),
        ({"a.chaos.yaml": SCENARIO + "expect: [onse]"}, ["a.chaos.yaml"], "a.chaos.yaml:4: unknown check 'onse'"),
        ({"pyproject.toml": "[tool.agentchaos]\nseed = 1\njob = 2"}, [], "pyproject.toml:3"),
        ({"pyproject.toml": f"[tool.agentchaos]\njobs = 0x{'f' * 5000}"}, [], "pyproject.toml:2"),
        ({"known.json": "{"}, ["--baseline", "known.json", "--update-baseline", "--target", "no:f"], "known.json:1"),
        ({"pyproject.toml": "[tool.agentchaos\n"}, [], "line 1"),
    ],
)
def test_bad_input_names_its_cause(invoke, tmp_path, files, arguments, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = invoke("run", *arguments)
    assert (done.exit_code, "Traceback" in done.stderr) == (2, False)
    assert cause in done.stderr


def test_shards_merge_into_the_whole(invoke, tmp_path):
    def verdicts(folder):
        return {
            r["scenario"]: r["verdict"] for r in json.loads((tmp_path / folder / "report.json").read_text())["results"]
        }

    for folder, shard in (("whole", "1/1"), ("a", "1/2"), ("b", "2/2")):
        invoke("run", "silent", "crash", "--target", NAIVE, "--shard", shard, "--report-dir", folder)
    assert invoke("report", "a", "b", "--report-dir", "merged").exit_code == 1
    assert not verdicts("a").keys() & verdicts("b").keys()
    assert verdicts("merged") == verdicts("whole")


def test_a_baseline_excuses_only_known_failures(invoke):
    options = ("--target", NAIVE, "--baseline", "known.json")
    assert invoke("run", "silent/none", "loop/healthy-simple", *options, "--update-baseline").exit_code == 0
    assert invoke("run", "silent/none", "loop/healthy-simple", *options).exit_code == 0
    assert invoke("run", "silent/none", "silent/whitespace", *options).exit_code == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_its_results_and_leaves_nothing(tmp_path, stop):
    (tmp_path / "a.chaos.yaml").write_text(SCENARIO)
    (tmp_path / "b.chaos.yaml").write_text(SCENARIO + "task: spin\n")
    (tmp_path / "agent.py").write_text(
        "import os\nfrom tests.agents.plain import loop\n"
        "def run(job):\n"
        "    if job.task == 'spin':\n"
        "        print('spinning', os.getpid(), os.getppid(), flush=True)\n"
        "    while job.task == 'spin':\n"
        "        pass\n"
        "    return loop(job)\n"
    )
    (scratch := tmp_path / "tmp").mkdir()
    talkative = "import agentchaos.cli as cli, agentchaos.report.progress as p; p._QUIET_SECONDS = 0.1; cli.main()"
    command = [sys.executable, "-c", talkative, "run", ".", "--target", "agent:run", "--jobs", "1", "--show-output"]
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": os.getcwd(), "PYTHONUNBUFFERED": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes) as process:
        pids = [int(word) for word in next(line for line in process.stderr if "spinning" in line).split()[-2:]]
        next(line for line in process.stdout if line.startswith("1/2 done"))
        process.send_signal(stop)
        process.communicate(timeout=60)
    report = json.loads((tmp_path / "reports/latest/report.json").read_text())
    assert (process.returncode, report["interrupted"], len(report["results"])) == (3, True, 1)
    assert (len(pids), list(scratch.iterdir())) == (2, [])
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
