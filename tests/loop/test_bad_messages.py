"""No message, however large or odd, ends a session for good."""

import pytest

from agentchaos import guards as g
from agentchaos.loop import Agent
from tests.loop.test_agent import Scripted, calls, lookup


class Refusal(Exception):
    def __init__(self, status_code, text="No."):
        super().__init__(text)
        self.status_code = status_code


@pytest.mark.parametrize(
    ("message", "replies"),
    [
        ("The tenant must pay rent. " * 500, []),
        ("flagged", [Refusal(400)]),
        ("flagged", [g.Reply(finish="refusal")]),
    ],
    ids=["oversized", "rejected", "refused"],
)
def test_the_next_turn_goes_on_without_it(message, replies):
    model = Scripted("Hello.", *replies, "Ann.", "Bye.")
    agent = Agent(model, context_window=2000)
    agent.run_sync("I am Ann.", session="s")
    with pytest.raises(g.Stopped):
        agent.run_sync(message, session="s")
    agent.run_sync("Who am I?", session="s")
    agent.run_sync("Bye.", session="s")
    assert model.last_seen == ["I am Ann.", "Hello.", "Who am I?", "Ann.", "Bye."]


def test_a_rejected_result_is_removed_but_its_call_is_remembered():
    model = Scripted(calls("lookup"), Refusal(400), "Fine.")
    agent = Agent(model, tools=[lookup])
    with pytest.raises(g.Stopped):
        agent.run_sync("Look.", session="s")
    agent.run_sync("Well?", session="s")
    assert [message.role for message in model.requests[-1].messages] == ["user", "assistant", "tool", "user"]
    assert model.last_seen[2].startswith("The call succeeded, but its result was removed")


@pytest.mark.parametrize("error", [Refusal(401), Refusal(400, "Your credit balance is too low")])
def test_a_message_that_was_not_to_blame_is_kept(error):
    agent = Agent(model := Scripted(error, "Ann."))
    with pytest.raises(g.Stopped):
        agent.run_sync("I am Ann.", session="s")
    agent.run_sync("Who am I?", session="s")
    assert model.last_seen == ["I am Ann.", "Who am I?"]


def test_a_resumed_turn_tries_the_message_again_and_keeps_it():
    agent = Agent(model := Scripted(Refusal(400), "Hello.", "Ann."))
    with pytest.raises(g.Stopped):
        agent.run_sync("I am Ann.", session="s")
    agent.resume_sync("s")
    agent.run_sync("Who am I?", session="s")
    assert model.last_seen == ["I am Ann.", "Hello.", "Who am I?"]


def test_half_a_character_is_replaced_whoever_sends_it():
    def listing() -> dict:
        return {"a\udcff": "b\udcff"}

    agent = Agent(model := Scripted(calls("listing"), "ok \ud83d\ude00 \ud83d"), tools=[listing])
    assert agent.run_sync("thanks \ud83d", session="s") == "ok 😀 ?"
    assert model.last_seen == ["thanks ?", "", '{"a?": "b?"}']


def test_results_that_together_do_not_fit_are_set_aside():
    def page() -> str:
        return "lamp " * 200

    too_long = Refusal(400, "prompt is too long")
    agent = Agent(model := Scripted(calls(*["page"] * 12), too_long, "Done."), tools=[page])
    assert agent.run_sync("Read.", session="s") == "Done."
    assert "read_result(reference=" in model.last_seen[2]
    assert model.last_seen[-1] == page()
    assert [tool.name for tool in model.requests[-1].tools] == ["page", "read_result"]


def test_figures_are_not_counted_as_prose():
    rows = "".join(f"{n},{n * 7.31:.2f},{n % 9}\n" for n in range(1000))
    assert g.count_tokens(rows) > 2 * len(rows) / 4


@pytest.mark.parametrize(("reported", "compacted"), [(500, False), (1400, True)])
def test_reported_usage_corrects_the_estimate_from_turn_to_turn(reported, compacted):
    model = Scripted(g.Reply("word " * 400), g.Reply("Yes.", input_tokens=reported, output_tokens=1), "Done.")
    agent = Agent(model, summary_model=Scripted("Words.", name="cheap"), context_window=2000)
    for message in ("Talk.", "Is that all?", "Go on."):
        agent.run_sync(message, session="s")
    assert ("word " * 400 not in model.last_seen) == compacted


@pytest.mark.parametrize(
    ("word", "reported", "compacted"),
    [("สวัสดี", 560, False), ("สวัสดี", 1100, True), ("สวัสดี", 20, True), ("wordwordwordwordwo", 560, True)],
    ids=["sparse Thai", "as estimated", "only what was not cached", "English, half cached"],
)
def test_a_low_count_is_believed_only_if_the_script_explains_it(word, reported, compacted):
    talk = f"{word} " * 120
    replies = g.Reply(talk), g.Reply(talk), g.Reply("Yes.", input_tokens=reported, output_tokens=1), "Done."
    model = Scripted(*replies)
    agent = Agent(model, summary_model=Scripted("Words.", name="cheap"), context_window=2600)
    for message in ("Talk.", "More.", "Is that all?", "Go on. " * 80):
        agent.run_sync(message, session="s")
    assert (model.last_seen.count(talk) < 2) == compacted


def test_a_rejection_shortens_a_conversation_whose_estimate_is_too_high():
    talk = "สวัสดี " * 120
    replies = g.Reply(talk), g.Reply(talk), g.Reply("Yes.", input_tokens=560, output_tokens=1)
    model = Scripted(*replies, Refusal(400, "prompt is too long"), "Done.")
    agent = Agent(model, summary_model=Scripted("Words.", name="cheap"), context_window=2600)
    for message in ("Talk.", "More.", "Is that all?", "Go on."):
        agent.run_sync(message, session="s")
    assert talk not in model.last_seen
