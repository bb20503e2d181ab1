import json
from pathlib import Path

import pytest

from agentchaos.traces.importing import import_trace


@pytest.fixture
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture
def imported(tmp_path):
    def convert(trace, **options):
        (tmp_path / "trace.json").write_text(json.dumps(trace))
        return import_trace(tmp_path / "trace.json", **options).data

    return convert
