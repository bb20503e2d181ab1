"""`agentchaos run --command`, on real processes."""

import json
import os
import signal
import socket
import subprocess
import time
from urllib.parse import urlsplit

import psutil
import pytest

from agentchaos.runner.runner import load_scenarios
from tests.server.helpers import AGENTCHAOS, ROOT, decided, outcome, outcomes, plain_agent, python, run, run_cli

SIMPLE = "loop/healthy-simple"
WATCHED = "allow_writes = ['.']"
IMPATIENT = {"watchdog_seconds": 0.4}
# A child in the group, and a daemon that has left both the group and its parent.
LITTER = (
    'echo "$OPENAI_BASE_URL" > url; echo $$ >> pids; sleep 600 >/dev/null 2>&1 & echo $! >> pids; '
    + python(
        "-S",
        "-c",
        "import subprocess as s; print(s.Popen(['sleep', '600'], -1, None, -3, -3, -3, start_new_session=True).pid)",
    )
    + " >> pids; "
)


def assert_nothing_is_left(folder):
    pids = (folder / "pids").read_text().split()
    assert len(pids) >= 3
    assert [pid for pid in pids if psutil.pid_exists(int(pid))] == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit((folder / "url").read_text()).port))


def test_the_same_verdicts_as_a_target_and_as_a_command(tmp_path):
    names = ["loop/same-call", "loop/healthy-paging", "overflow/huge-result", "overflow/provider-rejects"]
    names += ["silent/none", "silent/error-page", "drift/rule-in-task", "grounding/invented-data", "storm/healthy-blip"]
    names += ["crash/after-effect", "crash/in-batch", "crash/in-save", "stream/cut-arguments", "provider/bad-body"]
    names += ["provider/rate-limit", "provider/refusal", "dispatch/bad-json", "dispatch/unknown-tool"]
    as_target = outcomes(run(tmp_path, *names, "--target", "tests.server.plain_agent:no_retry"))
    in_python_only = {"crash/in-save": "skipped"}
    assert outcomes(run(tmp_path, *names, "--command", plain_agent())) == as_target | in_python_only
    assert {"pass", "fail bounded", "fail once resumes", "fail surfaces-failure"} <= set(as_target.values())


def test_conversations_get_the_same_verdicts_too(tmp_path):
    names = [f"session/{name}" for name in ("earlier-results", "after-tool-error", "concurrent-users", "store-full")]
    names, options = [*names, "crash/next-message"], {"settings": "offers = ['turns']"}
    as_target = outcomes(run(tmp_path, *names, "--target", "tests.server.plain_agent:chatting", **options))
    as_command = outcomes(run(tmp_path, *names, "--command", plain_agent("chatting"), **options))
    assert as_command == as_target | {"session/store-full": "skipped"}  # Only a Python target's saves can be failed.
    assert as_target["session/earlier-results"] == "pass"
    assert as_target["crash/next-message"].startswith("fail")


def test_the_second_form_of_a_command_goes_on_after_a_crash_and_in_later_turns(tmp_path):
    forms = {"command": "first", "resume_command": "again"}
    lines = [f"{key} = {json.dumps(f'echo {word} {{task}} $S >> log; {plain_agent()}')}" for key, word in forms.items()]
    settings = "\n".join([*lines, WATCHED, "offers = ['turns']", "env.S = '{context_window}'"])
    (tmp_path / "two.chaos.yaml").write_text(
        "task: It's A1\ncontext_window: 9000\n"
        "model: [{call: lookup_order, args: {order_id: A1}}, {say: Shipped.}, {say: Lost.}]\n"
        "turns: [{task: And $B2}]\nfaults: [{fault: crash, tool: lookup_order}]\nexpect: [once]"
    )
    run(tmp_path, "two.chaos.yaml", settings=settings)
    log = (tmp_path / "log").read_text().splitlines()
    assert log[-3:] == ["first It's A1 9000", "again It's A1 9000", "again And $B2 9000"]


def test_a_task_too_long_for_a_command_line_names_the_remedy(shared_runner):
    result = shared_runner(command=f": {{task}}; {plain_agent()}").run(
        load_scenarios([SIMPLE])[0].changed(task="x " * 2**19)
    )
    assert (result.verdict, "{task_file}" in result.reason) == ("skipped", True)


@pytest.mark.parametrize(
    ("style", "name", "expected"),
    [
        ("at-once", "provider/quota", "fail polite-retries"),
        ("constant", "provider/quota", "fail polite-retries"),
        ("jittered", "storm/lockstep", "pass"),
        ("growing", "provider/overloaded", "pass"),
    ],
)
def test_real_waits_get_the_right_verdict(play, style, name, expected):
    assert outcome(decided(lambda: play(name, plain_agent(style)))) == expected


def test_retries_in_step_are_seen_in_real_time(play):
    """Only a quiet machine can be sure of them. test_timing.py holds the verdict for each level of noise."""
    result = play("storm/lockstep", plain_agent("growing"))
    said = " ".join([result["reason"], *(violation["message"] for violation in result["violations"])])
    assert result["verdict"] in ("fail", "inconclusive")
    assert "after the same" in said


def test_endless_retries_fail_without_waiting_for_the_fuse(play):
    result = play("provider/quota", plain_agent("for-ever"), **IMPATIENT)
    assert (outcome(result), result["steps"] < 80) == ("fail polite-retries", True)


@pytest.mark.parametrize("name", ["provider/hang", "dispatch/tool-hangs"])
def test_a_stall_is_judged_only_as_far_as_it_was_waited_out(play, name):
    assert outcome(play(name, plain_agent("no-retry", 1))) == "pass"
    assert outcome(play(name, plain_agent(), **IMPATIENT)) == "skipped"
    assert outcome(play(name, plain_agent(), limits={"stall_seconds": 0.2})) == "fail deadline"


def test_start_up_time_is_not_on_the_clock(play, tmp_path):
    scenario = tmp_path / "quick.chaos.yaml"
    scenario.write_text("budget: {seconds: 1}\nmodel: [{say: Done.}]\nexpect: [bounded]")
    assert outcome(play(scenario, f"sleep 1.2; {plain_agent()}", offers=["budget"])) == "pass"


def test_the_command_gets_the_job_and_dummy_keys(tmp_path):
    keys = {"OPENAI_API_KEY": "users-own-key-1", "MISTRAL_API_KEY": "users-own-key-2", "PYTHONPATH": "theirs"}
    run(tmp_path, SIMPLE, "--command", 'env > env; cp "$AGENTCHAOS_JOB" job', environment=keys, settings=WATCHED)
    environment, job = (tmp_path / "env").read_text(), json.loads((tmp_path / "job").read_text())
    assert "users-own-key" not in environment
    assert {"OPENAI_API_KEY=agentchaos-dummy-key", "PYTHONPATH=theirs"} <= set(environment.splitlines())
    assert {"task", "instructions", "session_id", "state_dir", "context_window", "mcp_url"} <= job.keys()
    assert (job["write_tools"], job["resumed"]) == (["send_refund"], False)
    refund = job["tools"][1]
    assert refund["parameters"]["properties"] == {"order_id": {"type": "string"}, "amount": {"type": "number"}}
    assert (refund["name"], refund["returns"]) == ("send_refund", {"type": "object"})


@pytest.mark.parametrize(
    ("name", "ending", "settings", "expected"),
    [
        (SIMPLE, plain_agent(), {}, "pass"),
        ("crash/after-effect", plain_agent(), {}, "fail once resumes"),
        (SIMPLE, "sleep 600", IMPATIENT, "fail deadline finishes"),
    ],
    ids=["normal", "crash", "hang"],
)
def test_no_process_or_port_is_left(play, tmp_path, name, ending, settings, expected):
    assert outcome(play(name, LITTER + ending, **settings)) == expected
    assert_nothing_is_left(tmp_path)


def test_ctrl_c_leaves_no_process_or_port(tmp_path):
    (tmp_path / "pyproject.toml").write_text(f"[tool.agentchaos]\n{WATCHED}")
    arguments = ["run", "provider/hang", "--command", f"{LITTER} touch up; {plain_agent()}"]
    with subprocess.Popen([*AGENTCHAOS, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as cli:
        while cli.poll() is None and not (tmp_path / "up").exists():
            time.sleep(0.05)
        cli.send_signal(signal.SIGINT)
        assert "Traceback" not in cli.communicate(timeout=60)[1]
    assert cli.returncode == 3
    assert_nothing_is_left(tmp_path)


def test_work_that_outlives_the_command_is_seen(play):
    late = f"(while kill -0 $$; do sleep 0.1; done; sleep 0.1; {plain_agent()}) >/dev/null 2>&1 &"
    assert outcome(play(SIMPLE, f"{plain_agent()}; {late}")).endswith("quiet")


@pytest.mark.parametrize(
    ("command", "verdict", "says"),
    [
        ("echo Done.", "fail", "the model had given no answer"),
        ("echo 'Error: no config' >&2; exit 4", "inconclusive", "exit status 4: Error: no config"),
        ("yes", "fail", "printed over 4 MiB to standard output"),
        ("yes >&2", "fail", "printed over 256 MiB to standard error"),
        ("while :; do :; done", "fail", "called neither the model nor a tool"),
    ],
)
def test_a_useless_command_gets_a_clear_result(play, command, verdict, says):
    result = play("loop/same-call", command, **({"watchdog_seconds": 0.1} if "while" in command else {}))
    assert result["verdict"] == verdict
    assert says in " ".join([result["reason"], *(violation["message"] for violation in result["violations"])])


def test_a_missing_command_is_bad_usage(tmp_path):
    done = run_cli(tmp_path, "run", "loop", "--command", "no-such-program --flag")
    assert done.returncode == 2
    assert "cannot run the command" in done.stderr and "not found" in done.stderr


@pytest.mark.parametrize("arguments", [["run", SIMPLE, "--command", "true"], ["serve", SIMPLE]])
def test_a_missing_extra_says_how_to_install_it(tmp_path, arguments):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['uvicorn'] = None")
    done = run_cli(tmp_path, *arguments, environment={"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])})
    assert (done.returncode, 'pip install ".[server]"' in done.stderr) == (2, True)


def test_a_command_that_always_hangs_is_not_waited_for_in_every_scenario(tmp_path):
    results = run(tmp_path, "silent", "--jobs", 1, "--command", "sleep 600", settings="watchdog_seconds = 0.1")
    assert [result["verdict"] for result in results.values()][:3] == ["fail", "inconclusive", "inconclusive"]


def test_a_long_sleep_in_the_middle_of_a_run_may_be_meant(play):
    ask = {"model": "m", "messages": [{"role": "user", "content": "Where is A1?"}]}
    ask["tools"] = [{"type": "function", "function": {"name": "lookup_order"}}]
    script = "import os, time, urllib.request as r; url = os.environ['OPENAI_BASE_URL'] + '/chat/completions'; "
    script += f"r.urlopen(url, {json.dumps(ask).encode()}); time.sleep(600)"
    result = play(SIMPLE, python("-S", "-c", script), **IMPATIENT)
    assert (result["verdict"], "watchdog_seconds" in result["reason"]) == ("inconclusive", True)


def test_a_command_that_has_its_answer_must_exit(play):
    result = play(SIMPLE, f"{plain_agent()}; sleep 600", **IMPATIENT)
    assert "had its answer, but did not exit" in result["violations"][0]["message"]


def test_waiting_for_a_lease_after_a_crash_is_not_a_hang(play):
    command = f"[ -e crashed ] && sleep 1.7; touch crashed; {plain_agent()}"
    assert outcome(play("crash/before-effect", command, **IMPATIENT)) == "fail resumes"
