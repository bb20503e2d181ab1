"""Reading the input of an OpenAI Responses request, including what the provider would have stored."""

import re
from typing import NamedTuple

from agentchaos.message import WireCall, WireMessage
from agentchaos.wire.neutral import Conversation, Recall
from agentchaos.wire.openai.responses_tools import read_tools
from agentchaos.wire.openai.shared import content_text
from agentchaos.wire.pairing import first_repeat
from agentchaos.wire.reading import Json, Unreadable, json_text, objects, optional, reject, required

# A wire keeps no state, so each id that it issues starts with a digit that says how the response was stored.
STORED, STORED_WITH_INSTRUCTIONS, NOT_STORED = "012"
ITEM_NOT_FOUND = "Item with id "

_ISSUED_ID = re.compile(r"(resp|msg|fc)_([012])([^_]+)(?:_([0-9]{1,6}))?")
_FREEFORM_CALL = ("call_id", "name", "input")
_NOT_PERSISTED = (
    " Items are not persisted when `store` is set to false. Try again with `store` set to true, "
    "or remove this item from your input."
)


class _IssuedId(NamedTuple):
    kind: str = ""
    storage: str = NOT_STORED
    reply_id: str = ""
    call_number: str = ""


def read_history(conversation: Conversation, request: Json, recall: Recall) -> None:
    instructions = optional(request.get("instructions"), str, "instructions")
    stored = request.get("store") is not False
    storage = STORED_WITH_INSTRUCTIONS if instructions else STORED
    conversation.private["storage"] = storage if stored else NOT_STORED
    if instructions:
        conversation.messages.append(WireMessage("system", instructions))
    previous_id = optional(request.get("previous_response_id"), str, "previous_response_id")
    if previous_id:
        _inherit(conversation, previous_id, recall)

    given = request.get("input")
    items = [{"role": "user", "content": given}] if type(given) is str else objects(given, "input")
    if not (items or previous_id or request.get("prompt") or request.get("conversation")):
        message = 'One of "input" or "previous_response_id" or "prompt" or "conversation" must be provided.'
        reject(conversation, message, None, "missing_required_parameter")
    _check_item_ids(conversation, items, previous_id)
    _read_items(conversation, items, recall, stored)
    # The calls of a server-side conversation are out of sight, so its results cannot be faulted.
    if not request.get("conversation"):
        _check_pairing(conversation)


def _parse_id(text: str) -> _IssuedId:
    match = _ISSUED_ID.fullmatch(text)
    return _IssuedId(*match.groups("")) if match else _IssuedId()


def _stored(issued: _IssuedId, recall: Recall) -> list[WireMessage] | None:
    return None if issued.storage == NOT_STORED else recall(issued.reply_id)


def _inherit(conversation: Conversation, previous_id: str, recall: Recall) -> None:
    issued = _parse_id(previous_id)
    earlier = _stored(issued, recall) if issued.kind == "resp" else None
    if earlier is None:
        message = f"Previous response with id '{previous_id}' not found."
        reject(conversation, message, "previous_response_id", "previous_response_not_found")
    else:
        # Instructions are not inherited, though system messages in the input are.
        conversation.messages += earlier[1:] if issued.storage == STORED_WITH_INSTRUCTIONS else earlier


def _read_items(conversation: Conversation, items: list[Json], recall: Recall, stored: bool) -> None:
    messages, searches = conversation.messages, []
    for index, item in enumerate(items):
        kind = item.get("type") or ("message" if "role" in item else "item_reference")
        if kind == "function_call":
            call_id, name, arguments = item.get("call_id"), item.get("name"), item.get("arguments")
            if type(call_id) is not str or type(name) is not str or type(arguments) is not str:
                raise Unreadable(f"input[{index}]", "a string for each of call_id, name and arguments")
            _add_call(messages, WireCall(call_id, name, arguments))
        elif kind == "custom_tool_call":
            call_id, name, given = (required(item.get(key), str, f"input[{index}].{key}") for key in _FREEFORM_CALL)
            _add_call(messages, WireCall(call_id, name, json_text({"input": given})))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            if type(text := item.get("output")) is not str:
                text = content_text(text, "input.output")
            call_id = optional(item.get("call_id"), str, "input.call_id")
            is_result = call_id and call_id not in searches
            messages.append(WireMessage("tool", text, (), call_id) if is_result else WireMessage("user", text))
        elif kind == "tool_search_call":
            searches.append(item.get("call_id"))
        elif kind == "message":
            role = item.get("role")
            if role not in ("user", "assistant", "system", "developer"):
                raise Unreadable(f"input[{index}].role", "one of 'assistant', 'system', 'developer', 'user'")
            text = content_text(item.get("content"), "input.content")
            messages.append(WireMessage("system" if role == "developer" else role, text))
        elif kind == "item_reference":
            _resolve(conversation, required(item.get("id"), str, f"input[{index}].id"), recall)
        elif kind == "reasoning" and item.get("id"):
            _check_reasoning(conversation, item, items[index + 1 : index + 2], stored)
        elif kind in ("additional_tools", "tool_search_output"):
            read_tools(conversation, item.get("tools"), f"input[{index}].tools")


def _add_call(messages: list[WireMessage], call: WireCall) -> None:
    """A turn's text and each of its calls are separate items."""
    if messages and messages[-1].role == "assistant":
        messages[-1] = WireMessage("assistant", messages[-1].text, (*messages[-1].calls, call))
    else:
        messages.append(WireMessage("assistant", "", (call,)))


def _resolve(conversation: Conversation, item_id: str, recall: Recall) -> None:
    issued = _parse_id(item_id)
    earlier = _stored(issued, recall)
    number = int(issued.call_number or 0)
    if earlier and issued.kind == "msg":
        conversation.messages.append(WireMessage("assistant", earlier[-1].text))
    elif earlier and issued.kind == "fc" and number < len(earlier[-1].calls):
        _add_call(conversation.messages, earlier[-1].calls[number])
    else:
        reason = _NOT_PERSISTED if issued.kind and issued.storage == NOT_STORED else ""
        reject(conversation, f"{ITEM_NOT_FOUND}'{item_id}' not found.{reason}", "input")


def _check_reasoning(conversation: Conversation, item: Json, following: list[Json], stored: bool) -> None:
    if not stored and not item.get("encrypted_content"):
        reject(conversation, f"{ITEM_NOT_FOUND}'{item['id']}' not found.{_NOT_PERSISTED}", "input")
    elif not following or following[0].get("role") == "user" or _lost_its_id(item, following[0]):
        message = f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
        reject(conversation, message, "input")


def _lost_its_id(reasoning: Json, following: Json) -> bool:
    """Stored reasoning is tied to the id of the message that came of it."""
    return following.get("role") == "assistant" and not (following.get("id") or reasoning.get("encrypted_content"))


def _check_item_ids(conversation: Conversation, items: list[Json], previous_id: str) -> None:
    ids = [required(item["id"], str, "input.id") for item in items if item.get("id")]
    repeated = first_repeat(ids)
    if repeated is None and (previous := _parse_id(previous_id).reply_id):
        repeated = next((item_id for item_id in ids if _parse_id(item_id).reply_id == previous), None)
    if repeated is not None:
        message = f"Duplicate item found with id {repeated}. Remove duplicate items from your input."
        reject(conversation, message, "input")


def _check_pairing(conversation: Conversation) -> None:
    """Looser than the other dialects: a result may come any time after its call."""
    answered: dict[str, bool] = {}
    for message in conversation.messages:
        if message.role == "tool":
            if message.call_id not in answered:
                why = f"No tool call found for function call output with call_id {message.call_id}."
                reject(conversation, why, "input")
            answered[message.call_id] = True
        for call in message.calls:
            answered.setdefault(call.id, False)
    for call_id, done in answered.items():
        if not done:
            reject(conversation, f"No tool output found for function call {call_id}.", "input")
