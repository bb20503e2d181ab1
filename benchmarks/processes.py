"""Whole processes: pytest with and without us, the catalogue, fleets, and building a report.

Run from the checkout: python -m benchmarks.processes
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from statistics import median

from agentchaos.report.files import read_report, write_reports

PYTHON = [sys.executable]
CALL = 'client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])'
FILES = {
    "test_unrelated.py": "def test_it():\n    assert True\n",
    "test_bare.py": f"""import httpx2, openai
REPLY = {{"choices": [{{"message": {{"role": "assistant", "content": "Hello."}}}}]}}
def test_it():
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=REPLY))
    client = openai.OpenAI(api_key="dummy", http_client=httpx2.Client(transport=transport))
    assert {CALL}.choices[0].message.content == "Hello."
""",
    "test_chaos.py": f"""import openai
def test_it(chaos):
    chaos.model.say("Hello.")
    client = openai.OpenAI()
    assert {CALL}.choices[0].message.content == "Hello."
""",
}
OUTAGE = """extends: storm/shared-breaker
fleet: {agents: %d, over_seconds: 3600}
faults: [{fault: dead, tool: lookup_order}]
limits: {fleet_hits: 500}
"""
# The peak of the largest process, which for a fleet is the child that holds it.
MEASURE_MEMORY = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL); "
MEASURE_MEMORY += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"


def timed(commands, rounds, folder="."):
    """The seconds of each command in each round, taking turns."""
    seconds = [[] for _ in commands]
    for _ in range(rounds):
        for command, taken in zip(commands, seconds, strict=True):
            began = time.perf_counter()
            done = subprocess.run([*PYTHON, *map(str, command)], cwd=folder, capture_output=True, text=True)
            taken.append(time.perf_counter() - began)
            if done.returncode != (1 if "--target" in command else 0):
                raise SystemExit(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return seconds


def show(what, seconds, beside, other_seconds):
    """The ratio is taken within each round, since the machine's speed drifts."""
    ratio = median(ours / other for ours, other in zip(seconds, other_seconds, strict=True))
    print(f"{what}: {median(seconds):.2f} s, {ratio:.2f}x {beside} ({median(other_seconds):.2f} s)", flush=True)


def main(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text)
    # Other plugins would pad both sides and flatter the ratios.
    others = set(entry_points(group="pytest11").names) - {"agentchaos"}
    on = ["-m", "pytest", "-q", *(f"-pno:{name}" for name in sorted(others))]
    off = [*on, "-pno:agentchaos"]
    unused, absent = timed([[*on, "test_unrelated.py"], [*off, "test_unrelated.py"]], 15, folder)
    show("pytest that does not use us", unused, "with the plugin off", absent)
    ours, bare = timed([[*on, "test_chaos.py"], [*off, "test_bare.py"]], 7, folder)
    show("pytest with one test and one call", ours, "the bare SDK", bare)

    run = ["-m", "agentchaos", "run", "--report-dir", folder / "report"]
    api = ["-c", "import agentchaos; raise SystemExit(agentchaos.run().exit_code)"]
    items = [*on, "--chaos-target=agentchaos.bundled:guarded", folder / "test_unrelated.py"]
    stock = [*run, "--target", "examples.langchain_agent:stock"]
    sdk, from_cli, from_python, from_pytest, langchain = timed([["-c", "import openai"], run, api, items, stock], 3)
    for interface, seconds in (("command line", from_cli), ("Python", from_python), ("pytest", from_pytest)):
        show(f"the catalogue on the guarded loop, {interface}", seconds, "`import openai`", sdk)
    show("the same from pytest", from_pytest, "the command line", from_cli)
    show("the catalogue on stock LangChain", langchain, "the guarded loop", from_cli)

    report = read_report(folder / "report")
    for count in (500, 1000):
        results = [replace(report.results[n % len(report.results)], scenario=f"s{n}") for n in range(count)]
        began = time.perf_counter()
        write_reports(replace(report, results=results), folder / "large")
        size = (folder / "large/report.html").stat().st_size / 1e6
        print(f"a report of {count} scenarios: {time.perf_counter() - began:.2f} s, {size:.1f} MB of HTML")

    for agents in (100, 1000):
        (folder / f"{agents}.chaos.yaml").write_text(OUTAGE % agents)
    hundred, thousand = timed([[*run, folder / f"{agents}.chaos.yaml"] for agents in (100, 1000)], 1)
    show("1,000 agents through a one-hour outage", thousand, "100 agents", hundred)
    command = [*PYTHON, "-c", MEASURE_MEMORY, *PYTHON, *map(str, run), str(folder / "1000.chaos.yaml")]
    print(f"its peak memory: {subprocess.check_output(command, text=True).strip()} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
