"""The manual's walk from red to green."""

import shutil
from pathlib import Path

import pytest

import agentchaos

SERVICE = Path(__file__).parents[2] / "examples" / "box_office"
WALK = ("loop/same-call", "storm/healthy-blip", "crash/after-effect[tool=buy_tickets]")


@pytest.mark.parametrize(("form", "verdict"), [("stock", "fail"), ("guarded", "pass")])
def test_the_guards_turn_the_walk_green(form, verdict, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SERVICE, tmp_path / "service"))
    settings = Path("pyproject.toml")
    settings.write_text(settings.read_text().replace("stock:app", f"{form}:app"))
    results = agentchaos.run(*WALK).results
    assert [result.verdict for result in results] == [verdict] * len(WALK)
