"""What users stored with 0.1.0 opens whole. That release wrote the samples: never edit or regenerate them.

`loaded.jsonl` is how it read the scenario files. Their names end in plain `.yaml`, so that pytest does not run them.
"""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards
from agentchaos.runner.runner import load_scenarios
from tests.loop.test_agent import Scripted, calls

SAMPLES = Path(__file__).parent / "0.1.0"
TARGET = ("--target", "tests.released.agent:forgetful")
VERDICTS = {
    "crash/after-effect": "fail",
    "provider/rate-limit": "pass",
    "approval/denied": "skipped",
    "unfired.yaml": "inconclusive",
}


@pytest.fixture(autouse=True)
def _among_the_samples(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def read(name):
    return Path(name).read_text(encoding="utf-8")


def shaped_like(new, old):
    """`new` without the keys that later releases have added."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: shaped_like(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(shaped_like, new, old))
    return new


def test_scenario_files_mean_what_they_meant():
    scenarios = load_scenarios(["parent.yaml", "child.yaml", "explored.yaml", "imported.yaml"])
    assert [scenario.as_data() for scenario in scenarios] == list(map(json.loads, read("loaded.jsonl").splitlines()))


def test_a_finding_still_fails_and_an_import_still_passes(cli):
    cli("run", "explored.yaml", "imported.yaml", *TARGET, "--jobs", 1, "--report-dir", "out")
    results = json.loads(read("out/report.json"))["results"]
    assert [result["verdict"] for result in results] == ["fail", "pass"]
    assert results[0]["violations"][0]["check"] == "once"


def test_a_report_is_drawn_and_saved_again_with_nothing_lost(cli):
    assert cli("report", "report.json", "--report-dir", "out").returncode == 1
    saved = json.loads(read("report.json"))
    assert shaped_like(json.loads(read("out/report.json")), saved) == saved
    assert {result["scenario"]: result["verdict"] for result in saved["results"]} == VERDICTS
    assert {case.get("name") for case in ElementTree.parse("out/junit.xml").iter("testcase")} == set(VERDICTS)
    assert "40 paid by send_refund as a duplicate" in read("out/report.md")
    assert "the process was killed" in read("out/report.html")


def test_a_report_replays_to_the_same_verdicts(cli):
    replay = cli("replay", "report.json")
    same = [line.split()[1].removesuffix(":") for line in replay.stdout.splitlines() if line.startswith("same ")]
    assert same == [name for name, verdict in VERDICTS.items() if verdict != "skipped"], replay.stdout + replay.stderr


def test_a_baseline_excuses_what_it_knew_and_keeps_it_through_an_update(cli):
    compared = cli("report", "report.json", "--baseline", "baseline.json")
    assert "the build passes: 0 new failures, 2 known." in compared.stdout
    known = json.loads(read("baseline.json"))
    updated = cli("run", "crash/after-effect", *TARGET, "--baseline", "baseline.json", "--update-baseline")
    assert updated.returncode == 0
    del known["targets"][TARGET[1]]["crash/after-effect"]["usd"]  # It is recorded anew, by today's count of tokens.
    assert shaped_like(json.loads(read("baseline.json")), known) == known


def test_a_store_resumes_inside_the_write_at_which_it_was_dumped(monkeypatch):
    with closing(sqlite3.connect("agent.db")) as database:
        database.executescript(read("store.sql"))
        (dumped_at,) = database.execute("SELECT max(written_at) FROM agentchaos_records").fetchone()
    monkeypatch.setattr(time, "time", lambda: dumped_at + 120)  # The write's lease has run out.
    effects = []

    def send_refund(order_id: str, amount: float) -> dict:
        effects.append("a second refund")
        return {"refunded": amount}

    def send_receipt(order_id: str, idempotency_key: str = "") -> str:
        effects.append(idempotency_key)
        return "sent"

    model = Scripted(calls("send_refund", order_id="A1", amount=40), "Done.")
    tools = [g.Tool.of(send_refund, writes=True), g.Tool.of(send_receipt, writes=True, takes_key=True)]
    with closing(g.Store("agent.db")) as store:
        assert Agent(model, tools=tools, guards=Guards.on(store)).resume_sync("ann") == "Done."

    assert effects == ["daf38862578d4bba7729efd5a49d2c0f"], "the key with which the receipt was first sent"
    assert list(filter(None, model.last_seen)) == [
        "Where is order A1?",
        "Let me look.",
        '{"status": "shipped", "item": "โคมไฟ"}',
        "Order A1 has shipped.",
        "It is broken. Refund it.",
        '{"refunded": 40.0}',
        "sent",
        '{"refunded": 40.0}',
    ]
