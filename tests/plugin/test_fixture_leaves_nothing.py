"""What a test with the fixture leaves for the plain tests after it, in a pytest of its own."""

import os
import subprocess
import sys
from xml.etree import ElementTree

TESTS = """
import os, socket, threading, time
from unittest import mock
import pytest
from freezegun import freeze_time

BEFORE, sent = (dict(os.environ), socket.getaddrinfo), []

@pytest.fixture
def mocked_sleep():
    with mock.patch("time.sleep"):
        yield

@pytest.fixture
def frozen():
    with freeze_time("2019-01-01"):
        yield

def test_first_use_under_a_mock(mocked_sleep, chaos): time.sleep(5)
def test_frozen_outside(frozen, chaos): time.sleep(2000)

def test_frozen_inside(chaos):
    with freeze_time("2020-02-02"):
        time.sleep(2000)

def test_monkeypatch_first(monkeypatch, chaos):
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    monkeypatch.setattr(socket, "getaddrinfo", print)

def test_background_work(chaos):
    threading.Timer(0.05, sent.append, ["refund"]).start()

def test_plain():
    time.sleep(0.2)
    assert os.environ.get("OPENAI_API_KEY") == BEFORE[0].get("OPENAI_API_KEY")
    assert (socket.getaddrinfo, sent) == (BEFORE[1], [])
"""


def test_patches_threads_and_durations(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "agentchaos.plugin", "--junitxml=out.xml"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert "6 passed" in done.stdout, done.stdout
    durations = [float(node.get("time")) for node in ElementTree.parse(tmp_path / "out.xml").iter() if node.get("time")]
    assert len(durations) == 7
    assert all(0 <= seconds < 300 for seconds in durations)
