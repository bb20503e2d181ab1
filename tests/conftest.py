import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the real command line in an empty folder, from which this checkout's test agents can be imported."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def run(*arguments):
        command = [sys.executable, "-m", "agentchaos", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return run
