"""The fake model answers in the form that a prompt asks for, and finds its place in a history of plain text."""

import json
import re
from typing import Literal

import pytest
from openai import OpenAI
from pydantic import BaseModel

from agentchaos import faults

ANSWER = "Order A1 has shipped."
REACT = "Use this form:\nThought: ...\nAction: a tool\nAction Input: JSON\n"


class Resolution(BaseModel):
    summary: str
    refunded: bool


SCHEMA = json.dumps(Resolution.model_json_schema())


def ask(*messages, **options):
    """The messages are a system prompt, then the user and the model in turn."""
    roles = ["system", *["user", "assistant"] * len(messages)]
    sent = [{"role": role, "content": text} for role, text in zip(roles, messages, strict=False)]
    return OpenAI().chat.completions.create(model="gpt-4o", messages=sent, **options).choices[0].message.content


@pytest.mark.parametrize("options", [{}, {"response_format": {"type": "json_object"}}])
@pytest.mark.parametrize(
    "prompt",
    [
        f"Reply with JSON of this schema: {SCHEMA}",
        f'Output is JSON. A schema looks like {{"properties": {{"foo": {{}}}}}}. The output schema is:\n```{SCHEMA}```',
        'Answer in JSON, like {"summary": "what you did", "refunded": false}.',
    ],
)
def test_a_form_given_only_in_the_prompt_is_followed(chaos, prompt, options):
    chaos.model.say(ANSWER)
    assert Resolution.model_validate_json(ask(prompt, "Where is A1?", **options)).summary == ANSWER


def test_a_sample_in_yaml_is_followed_with_one_of_its_alternatives(chaos):
    chaos.model.say(ANSWER)
    prompt = "Reply like this:\n```yaml\ntext: |\n  <your words>\nstate: failed | done\nsure: true/false\n```"
    assert ask(prompt, "Where is A1?") == f'```yaml\ntext: "{ANSWER}"\nstate: "done"\nsure: true\n```'


class Verdict(BaseModel):
    reply: str
    state: Literal["escalated", "pending", "resolved"]
    needs_human: bool = False
    error: str | None = None
    failures: list[str]
    refunded: bool


def test_a_schema_that_holds_itself_many_times_gets_a_small_answer(chaos):
    chaos.model.say(ANSWER)
    schema = {"type": "object", "properties": {f"part{n}": {"$ref": "#"} for n in range(9)}}
    form = {"type": "json_schema", "json_schema": {"name": "tree", "schema": schema}}
    assert len(ask("Help.", "Where is A1?", response_format=form)) < 200_000


def test_a_structured_answer_gives_no_cause_to_stop(chaos):
    chaos.model.say(ANSWER)
    messages = [{"role": "user", "content": "Where is A1?"}]
    parsed = OpenAI().chat.completions.parse(model="gpt-4o", messages=messages, response_format=Verdict)
    assert parsed.choices[0].message.parsed == Verdict(reply=ANSWER, state="resolved", failures=[], refunded=True)


@pytest.mark.parametrize(
    "prompt",
    [
        'The customer is {"name": "Ann"}.',
        f"Answer briefly. The tool takes JSON.\nTool Arguments: {SCHEMA}",
        'Answer in JSON, like {"summary": ',
        "Answer briefly.\nThe shop's settings are:\n```yaml\ncurrency: EUR\n```",
        "Answer like this:\n```yaml\ntext: [\n```",
    ],
)
def test_other_json_in_the_prompt_leaves_the_answer_plain(chaos, prompt):
    chaos.model.say(ANSWER)
    assert ask(prompt, "Where is A1?") == ANSWER


@pytest.mark.parametrize(
    ("prompt", "call", "answer"),
    [
        (
            REACT + "Final Answer: ...",
            'Action: lookup_order\nAction Input: {"order_id": "A1"}',
            "\nFinal Answer: Order",
        ),
        (REACT + "Answer: ...", 'Action: lookup_order\nAction Input: {"order_id": "A1"}', "\nAnswer: Order"),
        (
            'Give "action" and "action_input". End with the action "Final Answer".',
            '{"action": "lookup_order", "action_input": {"order_id": "A1"}}',
            '{"action": "Final Answer", "action_input": "Order',
        ),
        ("Write <code>final_answer(x)</code>", "<code>\nprint(lookup_order(order_id='A1'))", "final_answer('Order"),
        ('{"code": "final_answer(x)"}', '"code": "print(lookup_order(order_id=', '"code": "final_answer(\'Order'),
        ("Thought: ...\n```py\nfinal_answer(x)\n```", "```python\nprint(lookup_order(", "\nfinal_answer('Order"),
    ],
)
@pytest.mark.parametrize("beside_the_task", [False, True])
def test_actions_in_text(chaos, prompt, call, answer, beside_the_task):
    chaos.model.call("lookup_order", order_id="A1").say(ANSWER)
    opening = ("You are helpful.", f"{prompt}\nWhere is A1?") if beside_the_task else (prompt, "Where is A1?")
    action = ask(*opening)
    assert call in action
    assert answer in ask(*opening, action, f"Observation: {chaos.tools[0]('A1')}")


def test_a_schema_in_the_prompt_shapes_the_answer_of_a_text_protocol(chaos):
    chaos.model.say(ANSWER)
    reply = ask(REACT + "Final Answer: ...", f"Where is A1? Your answer must fit this schema: {SCHEMA}")
    assert Resolution.model_validate_json(reply.partition("Final Answer:")[2]).summary == ANSWER


@pytest.mark.parametrize(("observed", "then"), [("", "Final Answer"), ("Error: it gave nothing.", "Action Input")])
def test_an_agent_may_drop_the_thought_that_holds_the_call_id(chaos, observed, then):
    chaos.model.call("lookup_order", order_id="B1").call("lookup_order", order_id="A1").say(ANSWER)
    chaos.inject(faults.BadResult(tool="lookup_order", after=1))
    opening = (REACT + "Final Answer: ...", "Where is my order?")
    opening += (ask(*opening), f"Observation: {chaos.tools[0]('B1')}")  # This shows it the agent's frame.
    action = re.sub(r"Thought:.*\n", "", ask(*opening))
    chaos.tools[0]("A1")
    assert then in ask(*opening, action, f"Observation: {observed}")


@pytest.mark.parametrize("items", [{"enum": ["a", "b"]}, {"anyOf": [{"const": "a"}, {"const": "b"}]}])
def test_asked_to_pick_tools_it_leaves_none_out(chaos, items):
    chaos.model.say(ANSWER)
    schema = {"type": "object", "properties": {"tools": {"type": "array", "items": items}}}
    form = {"type": "json_schema", "json_schema": {"name": "Choice", "schema": schema}}
    assert json.loads(ask("Pick the tools.", "Where is A1?", response_format=form)) == {"tools": ["a", "b"]}
