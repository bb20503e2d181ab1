from types import SimpleNamespace

from agentchaos import Scenario
from agentchaos.scenario.builder import FixtureSettings, Script, StepSettings
from agentchaos.scenario.plan import Step


def test_the_typed_keywords_are_the_models_keys():
    assert StepSettings.__annotations__.keys() == Step.model_fields.keys()
    assert Scenario.model_fields.keys() ^ FixtureSettings.__annotations__ == {
        "model",
        "faults",
        "expect",
        "fleet",
        "focus",
        "rounds",
        "turns",
    }


def test_a_step_makes_a_new_scenario_and_leaves_the_old_one_alone():
    holder = SimpleNamespace(scenario=(before := Scenario(model=[{"say": "One."}], title="Kept")))
    assert len(before.steps) == 1
    Script(holder).step(say="Two.", times=2)
    assert (len(before.model), len(before.steps)) == (1, 1)
    assert (len(holder.scenario.steps), holder.scenario.title) == (3, "Kept")
