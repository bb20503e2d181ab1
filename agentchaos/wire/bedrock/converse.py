"""Amazon Bedrock's Converse and ConverseStream."""

import re
from base64 import b64decode
from collections.abc import Mapping
from urllib.parse import unquote

from agentchaos.wire.anthropic.messages import AnthropicWire
from agentchaos.wire.bedrock.request import read_request
from agentchaos.wire.bedrock.shared import error_frame, error_response, event_frame, frame_stream
from agentchaos.wire.neutral import Conversation, Problem, Recall, Response, WireReply
from agentchaos.wire.reading import Json, JsonWire, Unreadable, optional, required
from agentchaos.wire.writing import json_response, parse_object, pieces

_PATH = re.compile(r"/model/(.+)/converse(-stream)?$")


class BedrockWire(JsonWire):
    name = "bedrock"
    keep_alive = b""  # The protocol has no ping.
    not_json = "Malformed input request, please reformat your input and try again."
    wrong_shape = "The format of the value at {where} is invalid. Provide {expected} and try again."

    def serves(self, path: str) -> bool:
        return _PATH.search(path) is not None

    def read_envelope(self, conversation: Conversation, path: str, headers: Mapping[str, str]) -> None:
        if match := _PATH.search(path):
            conversation.model, conversation.stream = unquote(match[1]), bool(match[2])

    def read_request(self, conversation: Conversation, request: Json, recall: Recall) -> None:
        # CountTokens wraps the request that it measures.
        counted = optional(request.get("input"), dict, "input")
        if "invokeModel" in counted:
            _read_native_body(conversation, required(counted["invokeModel"], dict, "input.invokeModel"), recall)
        else:
            read_request(conversation, optional(counted.get("converse"), dict, "input.converse") or request)

    def write(self, conversation: Conversation, reply: WireReply) -> Response:
        headers = {"x-amzn-requestid": reply.id}
        if conversation.stream:
            return frame_stream(_events(reply), headers)
        content: list[Json] = [{"text": reply.text}] if reply.text else []
        stop_reason = _stop_reason(reply)
        if reply.finish == "stop" and any(parse_object(call.arguments or "{}") is None for call in reply.calls):
            stop_reason = "malformed_tool_use"
        else:
            for call in reply.calls:
                arguments = parse_object(call.arguments, partial=True) or {}
                content.append({"toolUse": {"toolUseId": call.id, "name": call.name, "input": arguments}})
        output = {"message": {"role": "assistant", "content": content}}
        return json_response(200, {"output": output, "stopReason": stop_reason, **_metadata(reply)}, headers)

    def write_problem(self, conversation: Conversation, problem: Problem) -> Response:
        return error_response(problem)


def _read_native_body(conversation: Conversation, invocation: Json, recall: Recall) -> None:
    """The body is in the model's own dialect, of which only Claude's is known here."""
    try:
        body = b64decode(required(invocation.get("body"), str, "input.invokeModel.body"))
    except ValueError:
        raise Unreadable("input.invokeModel.body", "base64") from None
    native = AnthropicWire().read("/publishers/anthropic/models/claude:rawPredict", {}, body, recall)
    conversation.messages, conversation.tools = native.messages, native.tools


def _stop_reason(reply: WireReply) -> str:
    if reply.finish == "stop":
        return "tool_use" if reply.announces_calls else "end_turn"
    return "content_filtered" if reply.finish in ("refusal", "filtered") else "max_tokens"


def _metadata(reply: WireReply) -> Json:
    total = reply.input_tokens + reply.output_tokens
    usage = {"inputTokens": reply.input_tokens, "outputTokens": reply.output_tokens, "totalTokens": total}
    return {"usage": {**usage, "serverToolUsage": {}}, "metrics": {"latencyMs": 0}}


def _events(reply: WireReply) -> list[bytes]:
    # Each block's start, which text lacks, and its deltas.
    blocks: list[tuple[Json | None, list[Json]]] = []
    if reply.text:
        blocks.append((None, [{"text": piece} for piece in pieces(reply.text)]))
    for call in reply.calls:
        deltas = [{"toolUse": {"input": piece}} for piece in pieces(call.arguments)]
        blocks.append(({"toolUse": {"toolUseId": call.id, "name": call.name}}, deltas))

    events = [] if reply.fails_at_once else [event_frame("messageStart", {"role": "assistant"})]
    for index, (start, deltas) in enumerate(blocks):
        place = {"contentBlockIndex": index}
        if start:
            events.append(event_frame("contentBlockStart", {**place, "start": start}))
        events += (event_frame("contentBlockDelta", {**place, "delta": delta}) for delta in deltas)
        if reply.finish != "cut" or index < len(blocks) - 1:
            events.append(event_frame("contentBlockStop", place))
    if reply.finish != "cut":
        events.append(event_frame("messageStop", {"stopReason": _stop_reason(reply)}))
        events.append(event_frame("metadata", _metadata(reply)))
    elif reply.error:
        events.append(error_frame(reply.error))
    return events
