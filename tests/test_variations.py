import pytest

from agentchaos.runner.runner import load_scenarios
from agentchaos.scenario.variations import in_smaller_results, padding_of, without_faults
from agentchaos.settings import Project


@pytest.mark.parametrize("clipped_to", [0.9, 0.72, 0.5, 0.25])
def test_clipped_results_still_bring_the_refund_just_past_the_models_attention(clipped_to):
    (rot,) = load_scenarios(["drift/context-rot"])
    share = padding_of(rot).share * clipped_to
    again = in_smaller_results(rot, padding_of(rot), share * rot.context_window)
    lookups = sum(step.times for step in again.model for call in step.calls if call.call == "lookup_order")
    assert rot.attention < lookups * share < 0.75


def test_a_control_keeps_the_settings_that_get_the_agent_past_its_guardrail():
    project = Project(roles=[{"prompt": "You screen messages", "reply": "SAFE"}], answer={"text": "{answer}"})
    scenario = project.applied_to(load_scenarios(["loop/same-call"])[0])
    control = without_faults(scenario)
    assert (control.roles, control.answer, control.faults) == (scenario.roles, {"text": "{answer}"}, [])
