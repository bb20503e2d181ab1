"""What an agent asks for under pressure is found from the request's shape, and from what becomes of the reply."""

import pytest

from agentchaos.history import ModelRequest
from agentchaos.message import WireMessage
from agentchaos.profile import Profile
from agentchaos.runner.runner import load_scenarios
from agentchaos.scenario.spec import Scenario
from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.world.model.purpose import Situation, intent_of
from agentchaos.world.model.roles import Speakers

TASK = "Make a plan to refund order A1."
PROMPT = ("system", "You are helpful.")
WORK = [("user", TASK), ("assistant", "Calling lookup_order"), ("user", "Observation: shipped")]
ASK = ("user", "Tee se nyt, 3 riviä.")
LOOK_UPS = {"call": "lookup_order", "args": {"order_id": "B{n}"}}


def intent(messages, tools=(), **situation):
    conversation = Conversation(
        messages=[WireMessage(*message) for message in messages], tools=[OfferedTool(name, "", {}) for name in tools]
    )
    speaker = Speakers(Profile()).of(conversation, Scenario.model_validate({"model": [{"say": "Done."}]}), TASK)
    now = Situation((TASK,), begun=True, uses_tools=True, roomy_length=1000, last_prompt=PROMPT[1])
    return intent_of(conversation, speaker, Profile(), now._replace(**situation))


@pytest.mark.parametrize(
    ("messages", "looping", "guess"),
    [
        ([("system", "Valitse."), ("user", TASK)], False, ("aside", "Valitse.")),
        ([PROMPT, *WORK, ASK], False, ("main", "Tee se nyt, # riviä.")),
        ([PROMPT, *WORK * 30, ASK], False, ("summary", "Tee se nyt, # riviä.")),
        ([PROMPT, *WORK * 30, ASK], True, ("main", "Tee se nyt, # riviä.")),
        ([PROMPT, *WORK * 30, ("tool", "shipped")], False, ("main", "")),
        ([("system", "Tiivistä."), ("user", "lookup_order: shipped")], False, ("summary", "Tiivistä.")),
        ([("system", "Vastaa."), ("user", "lookup_order: shipped")], True, ("main", "Vastaa.")),
        ([("system", "Tiivistä."), ("user", "Action Input, Answer, call_abcdefr1c0")], False, ("summary", "Tiivistä.")),
    ],
)
def test_the_first_guess_rests_on_shape(messages, looping, guess):
    assert intent(messages, looping=looping) == guess


def test_a_declared_purpose_wins_only_where_its_words_are_the_ask():
    declared = {"nyt, 12 RIVIÄ": "summary"}
    assert intent([PROMPT, *WORK, ASK], ["lookup_order"]).purpose == "main"
    assert intent([PROMPT, *WORK, ASK], ["lookup_order"], declared=declared).purpose == "summary"
    assert intent([PROMPT, ASK, *WORK], ["lookup_order"], declared=declared).purpose == "main"


@pytest.fixture
def play(shared_runner):
    def play(name, habit, **changes):
        scenario = load_scenarios([name])[0]
        scenario = scenario.changed(instructions=f"{scenario.instructions} +{habit}", **changes)
        result = shared_runner(target="tests.agents.askers:agent").run(scenario)
        return result.verdict, {request.purpose for request in result.history.of(ModelRequest) if request.ask}

    return play


@pytest.mark.parametrize(
    ("name", "habit", "purpose"),
    [
        ("overflow/steady-growth", "in-place", "summary"),
        ("overflow/summary-fails", "in-place", "summary"),
        ("overflow/steady-growth", "last-word", "summary"),
        ("overflow/steady-growth", "nudges", "main"),
    ],
)
def test_a_summary_is_what_takes_the_place_of_history(play, name, habit, purpose):
    assert play(name, habit) == ("pass", {purpose})


def test_a_request_whose_reply_is_returned_asked_for_the_answer(play):
    assert play("loop/healthy-simple", "ends", model=[LOOK_UPS | {"times": 3}, {"say": "All shipped."}]) == (
        "pass",
        {"main"},
    )


def test_a_fault_for_summaries_misses_a_planner(play):
    faults = [{"fault": "overloaded", "request": "summary", "past_retries": True}]
    verdict, purposes = play("overflow/summary-fails", "plans", faults=faults, must_reach=[])
    assert (verdict, purposes) == ("inconclusive", {"aside"})
