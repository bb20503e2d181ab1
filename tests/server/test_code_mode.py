"""A command whose tools can be reached only from JavaScript that the model writes."""

import shlex

from agentchaos.history import ModelRequest
from agentchaos.runner.runner import load_scenarios
from tests.server.helpers import ROOT, require_node


def test_the_models_script_finds_each_tool_and_prints_its_result_once(shared_runner):
    require_node()
    runner = shared_runner(command=shlex.join(["node", str(ROOT / "tests/server/code_agent.mjs")]))
    healthy, blip, blank = map(
        runner.run, load_scenarios(["loop/healthy-simple", "mcp/is-error", "silent/empty-string"])
    )
    assert (healthy.verdict, blip.verdict, blank.verdict) == ("pass", "pass", "fail")
    assert healthy.history.of(ModelRequest)[1].added[-1].text.count("desk lamp") == 1
