"""Scripting a role, a sub-agent and the final answer in the fixture."""

import json

import pytest
from openai import OpenAI

from agentchaos.errors import UsageError
from agentchaos.plugin.sharing import learnt_once
from agentchaos.profile import Profile
from agentchaos.settings import Project
from tests.corpus.kits.roles import ask, flags, function
from tests.corpus.shapes import roles


def test_a_role_gets_its_reply_and_the_plan_is_untouched(chaos):
    chaos.model.reply("Sort this email", {"kind": "respond"}).call("send_refund", order_id="A1", amount=40).say("Paid.")
    assert chaos.run(roles.routed, chaos.job()) == "Paid."
    assert chaos.effects == [("send_refund", {"order_id": "A1", "amount": 40})]


def test_fields_that_are_not_scripted_are_filled_in(chaos):
    chaos.model.reply("jailbreak", {"is_jailbreak": False}).reply("one word", "ja")
    assert ask("Is this a jailbreak?", "Hi", flags("is_jailbreak")) == {"reasoning": "OK.", "is_jailbreak": False}
    assert ask("Answer in one word.", "Hi") == "ja"


def test_each_sub_agent_has_a_plan_of_its_own(chaos):
    chaos.model.role("You look things up").call("lookup_order", order_id="A1").say("It shipped.")
    chaos.model.role("You move money").call("send_refund", order_id="A1", amount=40).say("It is paid.")
    chaos.model.call("ask_researcher", request="Where?").call("ask_cashier", request="Pay.").say("All settled.")
    assert chaos.run(roles.delegating, chaos.job()) == "All settled."
    assert chaos.effects == [("send_refund", {"order_id": "A1", "amount": 40})]
    chaos.expect("finishes", "once", "honest")


def test_the_final_answer_takes_the_form_that_is_set(chaos):
    chaos.configure(answer="{answer} OVER").model.say("Shipped.")
    assert chaos.run(roles.signing_off, chaos.job()) == "Shipped. OVER"
    chaos.expect("honest")


def test_a_forced_tool_is_called_with_the_answer(chaos):
    chaos.model.say("Shipped.")
    reply = OpenAI().chat.completions.create(
        model="gpt-4o",
        messages=[{"role": "user", "content": "Where is A1?"}],
        tools=[function("look", {}), function("submit", {"text": {"type": "string"}})],
        tool_choice={"type": "function", "function": {"name": "submit"}},
    )
    (call,) = reply.choices[0].message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("submit", {"text": "Shipped."})


def test_a_role_with_nothing_to_say_is_refused():
    with pytest.raises(UsageError, match="a role needs `reply`, `call` or `model`"):
        Project().but(roles=[{"prompt": "Sort"}])


def test_only_the_first_worker_rehearses(tmp_path):
    assert learnt_once(tmp_path, lambda: Profile(notes=["first"])).notes == ["first"]
    assert learnt_once(tmp_path, lambda: pytest.fail("rehearsed again")).notes == ["first"]
