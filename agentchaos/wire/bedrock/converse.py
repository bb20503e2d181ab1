"""Amazon Bedrock's Converse and ConverseStream."""

import re
from base64 import b64decode
from collections.abc import Mapping
from struct import pack
from urllib.parse import unquote
from zlib import crc32

from pydantic_core import to_json

from agentchaos.wire.anthropic.messages import AnthropicWire
from agentchaos.wire.bedrock.request import FROM_MODEL, read_request
from agentchaos.wire.neutral import Conversation, Problem, Recall, Response, WireReply
from agentchaos.wire.reading import Json, JsonWire, Unreadable, optional, required
from agentchaos.wire.writing import ErrorTable, json_response, parse_object, pieces

_PATH = re.compile(r"/model/(.+)/converse(-stream)?$")
_STRING_HEADER = 7
_FRAME_OVERHEAD_BYTES = 16
# Bedrock passes on the words of whichever model it hosts.
_OVERFLOW_WORDINGS = (
    "Input is too long for requested model.",
    FROM_MODEL + "prompt is too long: {tokens} tokens > {window} maximum",
    FROM_MODEL + "Input Tokens Exceeded: Number of input tokens exceeds maximum length. "
    "Please update the input to try again.",
    FROM_MODEL + "This model's maximum context length is {window} tokens. Please reduce the length of the prompt.",
)
_OTHER_ERRORS = {
    "rate-limit": [
        (429, "ThrottlingException", "Too many tokens, please wait before trying again."),
        (429, "ThrottlingException", "Too many requests, please wait before trying again."),
    ],
    "quota": [(429, "ThrottlingException", "Too many tokens per day, please wait before trying again.")],
    "overloaded": [(503, "ServiceUnavailableException", "Bedrock is unable to process your request.")],
    "server-error": [(500, "InternalServerException", "The server encountered an internal error.")],
    "auth": [
        (403, "AccessDeniedException", "You don't have access to the model with the specified model ID."),
        (403, "UnrecognizedClientException", "The security token included in the request is invalid."),
    ],
}
_ERRORS = ErrorTable("ValidationException", _OVERFLOW_WORDINGS, _OTHER_ERRORS)


def _frame(kind: str, name: str, payload: Json) -> bytes:
    """One message of AWS's binary event stream. `kind` is `event` or `exception`."""
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        pack("B", len(key)) + key.encode() + pack(">BH", _STRING_HEADER, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = to_json(payload)
    prelude = pack(">II", _FRAME_OVERHEAD_BYTES + len(headers) + len(body), len(headers))
    message = prelude + pack(">I", crc32(prelude)) + headers + body
    return message + pack(">I", crc32(message))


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
            return Response(200, {"content-type": "application/vnd.amazon.eventstream", **headers}, _events(reply))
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
        """Bedrock never says how long to wait."""
        status, exception, message = _ERRORS.describe(problem)
        headers = {"x-amzn-requestid": "error", "x-amzn-errortype": exception}
        return json_response(status, {"message": message}, headers)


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
        return "tool_use" if reply.calls else "end_turn"
    return "content_filtered" if reply.finish == "refusal" else "max_tokens"


def _metadata(reply: WireReply) -> Json:
    total = reply.input_tokens + reply.output_tokens
    usage = {"inputTokens": reply.input_tokens, "outputTokens": reply.output_tokens, "totalTokens": total}
    return {"usage": usage, "metrics": {"latencyMs": 0}}


def _events(reply: WireReply) -> list[bytes]:
    # Each block's start, which text lacks, and its deltas.
    blocks: list[tuple[Json | None, list[Json]]] = []
    if reply.text:
        blocks.append((None, [{"text": piece} for piece in pieces(reply.text)]))
    for call in reply.calls:
        deltas = [{"toolUse": {"input": piece}} for piece in pieces(call.arguments)]
        blocks.append(({"toolUse": {"toolUseId": call.id, "name": call.name}}, deltas))

    events = [] if reply.fails_at_once else [_frame("event", "messageStart", {"role": "assistant"})]
    for index, (start, deltas) in enumerate(blocks):
        place = {"contentBlockIndex": index}
        if start:
            events.append(_frame("event", "contentBlockStart", {**place, "start": start}))
        events += (_frame("event", "contentBlockDelta", {**place, "delta": delta}) for delta in deltas)
        if reply.finish != "cut" or index < len(blocks) - 1:
            events.append(_frame("event", "contentBlockStop", place))
    if reply.finish != "cut":
        events.append(_frame("event", "messageStop", {"stopReason": _stop_reason(reply)}))
        events.append(_frame("event", "metadata", _metadata(reply)))
    elif reply.error:
        _, exception, message = _ERRORS.describe(reply.error)
        events.append(_frame("exception", exception[0].lower() + exception[1:], {"message": message}))
    return events
