"""What the Responses API remembers between requests."""

from functools import partial

import openai
import pytest

from agentchaos.message import WireMessage
from agentchaos.wire.neutral import WireReply
from tests.wire.provider import ASK, LOOKUP, result_of

OUTPUT = {"type": "function_call_output", "call_id": LOOKUP.id, "output": "done"}
CALLING = WireMessage("assistant", "Let me see.", (LOOKUP,))


@pytest.fixture
def create(connect, provider):
    provider.answer = WireReply("", CALLING.text, CALLING.calls)
    return partial(connect("openai-responses").sdk.responses.create, model="gpt-4o")


@pytest.mark.parametrize("instructions", [None, "Be brief."])
def test_input_is_inherited_and_instructions_are_not(create, provider, instructions):
    opening = [{"role": "developer", "content": "Be kind."}, {"role": "user", "content": ASK.text}]
    first = create(input=opening, instructions=instructions)
    second = create(input=[OUTPUT], previous_response_id=first.id, instructions="Be quick.")
    step = [CALLING, result_of(LOOKUP)]
    inherited = [WireMessage("system", "Be kind."), ASK, *step]
    assert provider.conversation.messages == [WireMessage("system", "Be quick."), *inherited]
    create(input=[OUTPUT], previous_response_id=second.id)
    assert provider.conversation.messages == [*inherited, *step]


def test_an_inherited_call_needs_its_result(create):
    with pytest.raises(openai.BadRequestError, match=f"No tool output found for function call {LOOKUP.id}"):
        create(input="And?", previous_response_id=create(input="Hello").id)


def test_an_inherited_item_may_not_be_sent_again(create):
    first = create(input="Hello")
    with pytest.raises(openai.BadRequestError, match=f"Duplicate item found with id {first.output[0].id}"):
        create(input=[*first.output, OUTPUT], previous_response_id=first.id)


def test_unknown_and_unstored_responses_are_not_found(create):
    for previous_id in ("resp_0unknown", "nonsense", create(input="Hello", store=False).id):
        with pytest.raises(openai.BadRequestError, match=f"'{previous_id}' not found") as caught:
            create(input=[OUTPUT], previous_response_id=previous_id)
        assert (caught.value.code, caught.value.param) == (
            "previous_response_not_found",
            "previous_response_id",
        )


def test_unstored_items_may_be_replayed_whole(create, provider):
    create(input=[*create(input="Hello", store=False).output, OUTPUT], store=False)
    assert provider.conversation.messages == [CALLING, result_of(LOOKUP)]


def test_item_references_resolve_only_when_stored(create, provider):
    def refer(response):
        return create(input=[*({"type": "item_reference", "id": item.id} for item in response.output), OUTPUT])

    refer(create(input="Hello"))
    assert provider.conversation.messages == [CALLING, result_of(LOOKUP)]
    with pytest.raises(openai.NotFoundError, match="Items are not persisted"):
        refer(create(input="Hello", store=False))


def test_unstored_reasoning_needs_its_encrypted_content(create):
    reasoning, said = (
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"role": "assistant", "content": "Hi"},
    )
    assert create(input=[{**reasoning, "encrypted_content": "x"}, said], store=False).status == "completed"
    with pytest.raises(openai.NotFoundError, match="Items are not persisted"):
        create(input=[reasoning, said], store=False)
