"""The OpenAI Responses API."""

import math
from collections.abc import Iterable, Iterator

from agentchaos.wire.neutral import Conversation, Problem, Recall, Response, WireReply
from agentchaos.wire.openai import shared
from agentchaos.wire.openai.responses_request import ITEM_NOT_FOUND, NOT_STORED, STORED, read_history
from agentchaos.wire.openai.responses_tools import read_choice, read_tools
from agentchaos.wire.reading import Json, objects, optional, reject
from agentchaos.wire.writing import PADDING, event_stream, json_response, named_event, parse_object, pieces

_Event = tuple[str, Json]


class ResponsesWire(shared.OpenAIWire):
    name = "openai-responses"
    history_param = "input"
    overflow_wordings = (shared.CONTEXT_WINDOW, shared.CONFIGURED_LIMIT, shared.MAXIMUM_LENGTH)

    def serves(self, path: str) -> bool:
        return path.endswith("/responses")

    def read_request(self, conversation: Conversation, request: Json, recall: Recall) -> None:
        conversation.model = optional(request.get("model"), str, "model")
        conversation.stream = optional(request.get("stream"), bool, "stream")
        if not conversation.model and not request.get("prompt"):
            reject(conversation, "Missing required parameter: 'model'.", "model", "missing_required_parameter")
        read_tools(conversation, request.get("tools"), "tools")
        read_history(conversation, request, recall)
        read_choice(conversation, request)
        text_settings = optional(request.get("text"), dict, "text")
        shared.read_output_format(conversation, text_settings.get("format"), "text.format")
        if request.get("truncation") == "auto":
            conversation.truncates_at = math.inf
        for edit in objects(request.get("context_management"), "context_management"):
            if edit.get("type") == "compaction":
                conversation.compacts_at = optional(edit.get("compact_threshold"), int, "compact_threshold") or 10**9
        conversation.private["echo"] = {key: request[key] for key in _ECHOED if request.get(key) is not None}

    def write(self, conversation: Conversation, reply: WireReply) -> Response:
        headers = shared.response_headers(reply.id)
        if conversation.stream:
            return event_stream(_numbered(self._events(conversation, reply)), headers)
        return json_response(200, _finished(conversation, reply), headers)

    def write_problem(self, conversation: Conversation, problem: Problem) -> Response:
        # The provider finds these two only once the stream has begun.
        if conversation.stream and problem.kind in ("context-overflow", "quota"):
            return self.write(conversation, WireReply("failed", finish="cut", error=problem))
        response = super().write_problem(conversation, problem)
        return response._replace(status=404) if problem.message.startswith(ITEM_NOT_FOUND) else response

    def _events(self, conversation: Conversation, reply: WireReply) -> Iterator[_Event]:
        begun = _begun(conversation, reply)
        yield "response.created", {"response": begun}
        yield "response.in_progress", {"response": begun}
        finished = _finished(conversation, reply)
        cut = reply.finish == "cut"
        for index, item in enumerate(finished["output"]):
            opening, closing = (_message_events if item["type"] == "message" else _call_events)(item, index)
            yield from opening
            if not (cut and item is finished["output"][-1]):
                yield from closing
                yield "response.output_item.done", {"output_index": index, "item": item}
        if not cut:
            yield f"response.{finished['status']}", {"response": finished}
        elif reply.error:
            error = self.describe(conversation, reply.error)[1]
            # Nested as in real streams, although the SDK's type for this event is flat.
            yield "error", {"error": error}
            summary = {"code": error["code"] or error["type"], "message": error["message"]}
            yield "response.failed", {"response": {**begun, "status": "failed", "error": summary}}


# Settings that a response repeats from its request, with their defaults.
_ECHOED: Json = {
    "background": False,
    "frequency_penalty": 0.0,
    "instructions": None,
    "max_output_tokens": None,
    "max_tool_calls": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "presence_penalty": 0.0,
    "previous_response_id": None,
    "prompt_cache_key": None,
    "prompt_cache_retention": "24h",
    "reasoning": {"effort": None, "summary": None},
    "safety_identifier": None,
    "service_tier": "default",
    "temperature": 1.0,
    "text": {"format": {"type": "text"}, "verbosity": "medium"},
    "tool_choice": "auto",
    "tools": [],
    "top_logprobs": 0,
    "top_p": 1.0,
    "truncation": "disabled",
    "user": None,
}


def _numbered(events: Iterable[_Event]) -> list[bytes]:
    return [named_event(name, sequence_number=number, **fields) for number, (name, fields) in enumerate(events)]


def _id_stem(conversation: Conversation, reply: WireReply) -> str:
    return f"{conversation.private.get('storage', STORED)}{reply.id}"


def _begun(conversation: Conversation, reply: WireReply) -> Json:
    return {
        "id": f"resp_{_id_stem(conversation, reply)}",
        "object": "response",
        "created_at": reply.created,
        "completed_at": None,
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "model": conversation.model,
        "output": [],
        "store": conversation.private.get("storage") != NOT_STORED,
        "usage": None,
        **_ECHOED,
        **conversation.private.get("echo", {}),
    }


def _finished(conversation: Conversation, reply: WireReply) -> Json:
    response = _begun(conversation, reply)
    output = _output(conversation, reply)
    response.update(status="completed", output=output, usage=_usage(reply))
    if reply.finish in ("length", "cut"):
        response.update(status="incomplete", incomplete_details={"reason": "max_output_tokens"})
        if output:
            output[-1]["status"] = "incomplete"
    elif reply.is_filtered:
        response.update(status="incomplete", incomplete_details={"reason": "content_filter"})
    else:
        response["completed_at"] = reply.created
    return response


def _output(conversation: Conversation, reply: WireReply) -> list[Json]:
    stem = _id_stem(conversation, reply)
    items: list[Json] = []
    if reply.text or (reply.finish == "stop" and not reply.calls and reply.framing != "no-message"):
        part: Json = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
        if reply.finish == "refusal":
            part = {"type": "refusal", "refusal": reply.text}
        items.append({"id": f"msg_{stem}", "type": "message", "role": "assistant", "content": [part]})
    for number, call in enumerate(reply.calls):
        item = {"id": f"fc_{stem}_{number}", "type": "function_call"}
        if namespace := conversation.private.get("namespaces", {}).get(call.name):
            item["namespace"] = namespace
        if call.name in conversation.private.get("freeform", ()):
            item.update(type="custom_tool_call", input=_freeform_input(call.arguments))
        else:
            item["arguments"] = call.arguments
        items.append({**item, "call_id": call.id, "name": call.name})
    return [{**item, "status": "completed"} for item in items]


def _freeform_input(arguments: str) -> str:
    """Arguments that a fault has broken go as they are."""
    given = (parse_object(arguments) or {}).get("input")
    return given if type(given) is str else arguments


def _usage(reply: WireReply) -> Json:
    return {
        "input_tokens": reply.input_tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": reply.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }


def _item_added(item: Json, index: int, **emptied: object) -> _Event:
    blank = {**item, "status": "in_progress", **emptied}
    return "response.output_item.added", {"output_index": index, "item": blank}


def _message_events(item: Json, index: int) -> tuple[list[_Event], list[_Event]]:
    """The events up to the item's last delta, and those after it."""
    part = item["content"][0]
    place = {"item_id": item["id"], "output_index": index, "content_index": 0}
    field = "refusal" if part["type"] == "refusal" else "text"
    about = place if field == "refusal" else {**place, "logprobs": []}
    padded = {**about, "obfuscation": PADDING}
    opening = [
        _item_added(item, index, content=[]),
        ("response.content_part.added", {**place, "part": {**part, field: ""}}),
        *((f"response.{part['type']}.delta", {**padded, "delta": piece}) for piece in pieces(part[field])),
    ]
    closing = [
        (f"response.{part['type']}.done", {**about, field: part[field]}),
        ("response.content_part.done", {**place, "part": part}),
    ]
    return opening, closing


def _call_events(item: Json, index: int) -> tuple[list[_Event], list[_Event]]:
    place = {"item_id": item["id"], "output_index": index}
    field = "input" if "input" in item else "arguments"
    name = f"response.{item['type']}_{field}"
    deltas = [(f"{name}.delta", {**place, "delta": piece, "obfuscation": PADDING}) for piece in pieces(item[field])]
    done = f"{name}.done", {**place, "name": item["name"], field: item[field]}
    return [_item_added(item, index, **{field: ""}), *deltas], [done]
