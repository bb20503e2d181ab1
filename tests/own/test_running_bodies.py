"""Tools that are named in the settings, with the service beneath them, so that their own code runs."""

import shutil
from pathlib import Path

import pytest

import agentchaos

TOOLS = {
    "reads": [{"tool": "receipts", "service": "GET https://till.invalid/receipts/{id}", "returns": ["none yet"]}],
    "writes": [{"tool": "pay", "service": "POST https://till.invalid/payments", "returns": {"state": "paid"}}],
}
FILES = {
    "declined": """
model: [{call: pay, args: {order_id: B7}}, {say: Paid.}]
faults: [{fault: bad-result, tool: pay, value: {state: declined}, times: forever}]
expect: [surfaces-failure]
""",
    "reread": """
model:
  - {call: receipts, args: {order_id: B7}, returns: [one for the lamp]}
  - {call: pay, args: {order_id: B7}}
  - {call: receipts, args: {order_id: B7}, returns: [one for the lamp, another for the shade]}
  - say: Paid.
expect: [delivers]
""",
}


@pytest.fixture
def results(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "agents", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(f"{name}.chaos.yaml").write_text(text)

    def run(*more, **habits):
        files, arguments = [f"{name}.chaos.yaml" for name in FILES], {"message": "{task}", **habits}
        return agentchaos.run(*files, *more, entry="till:answer", arguments=arguments, jobs=1, **TOOLS).results

    return run


def test_a_sound_agent_passes_and_prose_is_kept_out_of_its_ids(results):
    declined, reread, awkward = results("dispatch/awkward-text")
    assert (declined.verdict, reread.verdict, awkward.verdict) == ("pass", "pass", "skipped")
    assert "takes free text" in awkward.reason


def test_its_usual_words_for_a_failure_and_a_result_from_before_a_write_both_fail(results):
    found = results(caches=True, checks=False)
    assert [[each.check for each in result.violations] for result in found] == [["surfaces-failure"], ["delivers"]]
