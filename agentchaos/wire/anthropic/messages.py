"""Anthropic Messages, direct or on Vertex AI."""

import re
from collections.abc import Mapping
from math import ceil

from agentchaos.wire.anthropic.request import NO_THREADS, read_request
from agentchaos.wire.neutral import Conversation, Problem, Recall, Response, WireReply
from agentchaos.wire.reading import Json, JsonWire
from agentchaos.wire.writing import ErrorTable, event_stream, json_response, named_event, parse_object, pieces

_VERTEX_PATH = re.compile(r"/publishers/anthropic/models/(?!count-tokens)([^/]+):(?:raw|streamRaw)Predict$")
_INVALID = "invalid_request_error"
_LIMITS = {
    "anthropic-ratelimit-requests-limit": "4000",
    "anthropic-ratelimit-requests-remaining": "3999",
    "anthropic-ratelimit-tokens-limit": "2400000",
    "anthropic-ratelimit-tokens-remaining": "2300000",
}
_OVERFLOW_WORDINGS = (
    "prompt is too long: {tokens} tokens > {window} maximum",
    "input length and `max_tokens` exceed context limit: {tokens} + {max_tokens} > {window}, "
    "decrease input length or `max_tokens` and try again",
)
_OTHER_ERRORS = {
    "rate-limit": [(429, "rate_limit_error", "This request would exceed the rate limit for your organization.")],
    "quota": [
        (400, _INVALID, "Your credit balance is too low to access the Anthropic API."),
        (429, "rate_limit_error", "Your organization has reached its monthly spend limit."),
        (400, _INVALID, "You have reached your specified API usage limits."),
        (402, "billing_error", "There is a problem with your payment information."),
    ],
    "overloaded": [(529, "overloaded_error", "Overloaded")],
    "server-error": [
        (500, "api_error", "Internal server error"),
        (504, "timeout_error", "Request timed out"),
    ],
    "auth": [
        (401, "authentication_error", "invalid x-api-key"),
        (403, "permission_error", "Your API key does not have permission to use the specified resource."),
    ],
}
_ERRORS = ErrorTable(_INVALID, _OVERFLOW_WORDINGS, _OTHER_ERRORS)


class AnthropicWire(JsonWire):
    name = "anthropic"
    keep_alive = named_event("ping")
    not_json = "The request body is not valid JSON."
    wrong_shape = "{where}: Input should be {expected}"

    def serves(self, path: str) -> bool:
        return path.endswith("/v1/messages") or _VERTEX_PATH.search(path) is not None

    def read_envelope(self, conversation: Conversation, path: str, headers: Mapping[str, str]) -> None:
        conversation.private["betas"] = headers.get("anthropic-beta", "")
        # Vertex names its own version in the body, which has the older rules.
        vertex = _VERTEX_PATH.search(path)
        conversation.model = vertex[1] if vertex else ""
        conversation.private["api_version"] = "" if vertex else headers.get("anthropic-version", "")

    def read_request(self, conversation: Conversation, request: Json, recall: Recall) -> None:
        read_request(conversation, request)

    def write(self, conversation: Conversation, reply: WireReply) -> Response:
        headers = {"request-id": f"req_{reply.id}", **_LIMITS}
        if conversation.stream:
            return event_stream(_events(conversation, reply), headers)
        content = [block for block, _ in _blocks(conversation, reply)]
        body = {**_begun(conversation, reply), "content": content, **_ending(conversation, reply)}
        body["usage"]["output_tokens"] = reply.output_tokens
        return json_response(200, body, headers)

    def write_problem(self, conversation: Conversation, problem: Problem) -> Response:
        status, error = _describe(conversation, problem)
        headers = {"request-id": "req_error", **_LIMITS}
        wait = None
        if status == 400:
            headers["x-should-retry"] = "false"
        elif problem.retry_after is not None and problem.kind != "quota":
            wait = ceil(problem.retry_after)
            headers["retry-after"] = str(wait)
        if problem.kind == "rate-limit":
            headers["anthropic-ratelimit-tokens-remaining"] = "0"
        return json_response(status, {"type": "error", "error": error, "request_id": "req_error"}, headers, wait)


def _describe(conversation: Conversation, problem: Problem) -> tuple[int, Json]:
    status, kind, message = _ERRORS.describe(problem, max_tokens=conversation.private.get("max_tokens", 0))
    error: Json = {"type": kind, "message": message}
    if problem.kind == "quota" and status == 429:
        error["details"] = {"error_code": "enforced_spend_limit_reached"}
    elif problem.code == NO_THREADS:
        error["details"] = {"error_code": NO_THREADS}
    return status, error


def _begun(conversation: Conversation, reply: WireReply) -> Json:
    return {
        "id": f"msg_{reply.id}",
        "type": "message",
        "role": "assistant",
        "model": conversation.model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {
            **_counts(reply),
            "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0},
            "output_tokens": min(1, reply.output_tokens),
            "service_tier": "standard",
            "inference_geo": "not_available",
        },
    }


def _counts(reply: WireReply) -> Json:
    uncached = {"cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
    return {"input_tokens": reply.input_tokens, **uncached, "output_tokens": reply.output_tokens}


def _ending(conversation: Conversation, reply: WireReply) -> Json:
    ending: Json = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    if reply.finish in ("refusal", "filtered"):
        details = {"type": "refusal", "category": None, "explanation": None}
        ending.update(stop_reason="refusal", stop_details=details)
    elif reply.finish != "stop":
        ending["stop_reason"] = "max_tokens"
    elif conversation.wants_summary:
        ending["stop_reason"] = "compaction"
    return ending


def _blocks(conversation: Conversation, reply: WireReply) -> list[tuple[Json, str]]:
    """Each content block, with the text that streams it."""
    blocks: list[tuple[Json, str]] = []
    if conversation.wants_summary:
        summary = {"type": "compaction", "content": reply.text, "signature": reply.id}
        return [(summary, reply.text)] if reply.text and reply.finish == "stop" else []
    if (thinking := conversation.private.get("thinking")) and (reply.text or reply.calls):
        blocks.append((thinking, thinking["thinking"]))
    if reply.text:
        blocks.append(({"type": "text", "text": reply.text}, reply.text))
    for call in reply.calls:
        # Unstreamed input is always an object: what breaks off is lost.
        arguments = parse_object(call.arguments, partial=True) or {}
        use = {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments, "caller": {"type": "direct"}}
        blocks.append((use, call.arguments))
    return blocks


def _unroll(block: Json, text: str) -> tuple[Json, list[Json]]:
    """A block as it starts, and the deltas that fill it."""
    kind = block["type"]
    if kind == "compaction":
        return {**block, "content": None}, [{"type": "compaction_delta", "content": text}]
    if kind == "tool_use":
        fragments = ["", *pieces(text)]
        return {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": item} for item in fragments]
    start = {"type": kind, kind: ""}
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces(text)]
    if kind == "thinking":
        start["signature"] = ""
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    return start, deltas


def _events(conversation: Conversation, reply: WireReply) -> list[bytes]:
    opening = [named_event("message_start", message=_begun(conversation, reply)), named_event("ping")]
    events = [] if reply.fails_at_once else opening
    blocks = _blocks(conversation, reply)
    for index, (block, text) in enumerate(blocks):
        start, deltas = _unroll(block, text)
        events.append(named_event("content_block_start", index=index, content_block=start))
        events += (named_event("content_block_delta", index=index, delta=delta) for delta in deltas)
        if reply.finish != "cut" or index < len(blocks) - 1:
            events.append(named_event("content_block_stop", index=index))
    if reply.finish != "cut":
        events += (
            named_event("message_delta", delta=_ending(conversation, reply), usage=_counts(reply)),
            named_event("message_stop"),
        )
    elif reply.error:
        events.append(named_event("error", error=_describe(conversation, reply.error)[1]))
    return events
