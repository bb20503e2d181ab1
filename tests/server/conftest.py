import json
import shlex

import pytest

from agentchaos.results import result_to_json
from agentchaos.runner.runner import load_scenarios
from tests.server.helpers import plain_agent


@pytest.fixture
def play(shared_runner, tmp_path, tmp_path_factory):
    """Plays a scenario on a shell command. Commands share a runner, which has rehearsed a plain agent."""
    script = tmp_path_factory.getbasetemp() / "command.sh"

    def play(scenario, command, **settings):
        runner = shared_runner(command=f". {shlex.quote(str(script))}", **settings)
        script.write_text(plain_agent())
        runner.rehearse()
        script.write_text(f"cd {shlex.quote(str(tmp_path))}\n{command}")
        scenario = scenario if hasattr(scenario, "faults") else load_scenarios([str(scenario)])[0]
        return json.loads(result_to_json(runner.run(scenario)))

    return play
