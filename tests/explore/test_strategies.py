import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentchaos import Scenario, strategies
from agentchaos.checks import CHECKS
from agentchaos.explore.tasks import lookup, task
from agentchaos.scenario.loading import load_file
from agentchaos.scenario.saving import save_new, to_yaml

BASE = Scenario.model_validate(task(lookup("A1")))
quick = settings(
    max_examples=60, deadline=None, database=None, derandomize=True, suppress_health_check=list(HealthCheck)
)


@quick
@given(scenario=strategies.scenarios(max_faults=4), text=st.text(min_size=1))
def test_any_scenario_is_saved_as_a_file_that_loads_the_same(scenario, text, tmp_path):
    data = scenario.as_data() | {"task": text, "approves": [{text.replace("<<", ""): [text, None]}]}

    (loaded,) = load_file(save_new(tmp_path, "drawn", to_yaml(data, [text])), CHECKS)

    assert 1 <= len(loaded.faults) <= 4
    assert {key: value for key, value in loaded.as_data().items() if key != "id"} == data


@quick
@given(strategies.faults(BASE, only=["timeout", "rate-limit"]))
def test_faults_keep_to_the_names_and_the_plan(faults):
    assert faults
    assert {(fault.name, fault.tool) for fault in faults} <= {("timeout", "lookup_order"), ("rate-limit", None)}


def test_unknown_fault_name():
    with pytest.raises(ValueError, match="did you mean 'timeout'"):
        strategies.scenarios(only=["timout"])
