"""Gemini's generateContent, on the Gemini API or Vertex AI."""

from collections.abc import Mapping
from math import ceil

from agentchaos.wire.gemini.request import read_request
from agentchaos.wire.neutral import Conversation, Problem, Recall, Response, WireReply
from agentchaos.wire.reading import Json, JsonWire
from agentchaos.wire.thought_signatures import SIGNATURE
from agentchaos.wire.writing import ErrorTable, data_event, event_stream, json_response, parse_object, pieces

_EVENT_END = b"\r\n\r\n"
_DETAIL = "type.googleapis.com/google.rpc."
_OVERFLOW_WORDINGS = (
    "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).",
    "The input token count exceeds the maximum number of tokens allowed {window}.",
    "Unable to submit request because the input token count is {tokens} but model only supports up to "
    "{window}. Reduce the input token count and try again.",
)
# A minute's limit and a day's are worded alike. Only the details tell them apart.
_EXCEEDED = (
    429,
    "RESOURCE_EXHAUSTED",
    "You exceeded your current quota, please check your plan and billing details.",
)
_OTHER_ERRORS = {
    "rate-limit": [_EXCEEDED],
    "quota": [_EXCEEDED, (402, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted.")],
    "overloaded": [
        (503, "UNAVAILABLE", "This model is currently experiencing high demand. Please try again later."),
        (503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
    ],
    "server-error": [
        (500, "INTERNAL", "An internal error has occurred."),
        (504, "DEADLINE_EXCEEDED", "Deadline expired before operation could complete."),
    ],
    "auth": [(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.")],
}
_ERRORS = ErrorTable("INVALID_ARGUMENT", _OVERFLOW_WORDINGS, _OTHER_ERRORS)


class GeminiWire(JsonWire):
    name = "gemini"
    # The SDK would try to parse an SSE comment as JSON.
    keep_alive = b"\r\n"
    not_json = "Invalid JSON payload received."
    wrong_shape = "Invalid value at '{where}': expected {expected}."

    def serves(self, path: str) -> bool:
        return path.endswith((":generateContent", ":streamGenerateContent"))

    def read_envelope(self, conversation: Conversation, path: str, headers: Mapping[str, str]) -> None:
        conversation.model, _, method = path.rpartition("/")[2].rpartition(":")
        conversation.stream = method == "streamGenerateContent"

    def read_request(self, conversation: Conversation, request: Json, recall: Recall) -> None:
        read_request(conversation, request)

    def write(self, conversation: Conversation, reply: WireReply) -> Response:
        calls, finish = _calls_and_finish(reply)
        if not conversation.stream:
            text = [{"text": reply.text}] if reply.text else []
            return json_response(200, _chunk(conversation, reply, text + calls, finish), {})
        chunks = [_chunk(conversation, reply, [{"text": piece}], None) for piece in pieces(reply.text)]
        if reply.finish != "cut":
            chunks.append(_chunk(conversation, reply, calls or [{"text": ""}], finish))
        else:
            if calls:
                chunks.append(_chunk(conversation, reply, calls, None))
            if reply.error:
                chunks.append({"error": _describe(reply.error)[0]})
        return event_stream([data_event(chunk, _EVENT_END) for chunk in chunks], {})

    def write_problem(self, conversation: Conversation, problem: Problem) -> Response:
        error, wait = _describe(problem)
        return json_response(error["code"], {"error": error}, {}, wait)


def _calls_and_finish(reply: WireReply) -> tuple[list[Json], str]:
    """Calls arrive whole or not at all."""
    parts: list[Json] = [
        {"functionCall": {"id": call.id, "name": call.name, "args": arguments}}
        for call in reply.calls
        if (arguments := parse_object(call.arguments or ("{}" if reply.finish == "stop" else ""))) is not None
    ]
    if reply.finish == "stop" and len(parts) < len(reply.calls):
        return [], "MALFORMED_FUNCTION_CALL"
    if parts:
        parts[0]["thoughtSignature"] = SIGNATURE
    return parts, {"stop": "STOP", "refusal": "SAFETY", "filtered": "SAFETY"}.get(reply.finish, "MAX_TOKENS")


def _chunk(conversation: Conversation, reply: WireReply, parts: list[Json], finish: str | None) -> Json:
    candidate: Json = {
        "content": {"parts": parts, "role": "model"} if parts else {"role": "model"},
        "index": 0,
    }
    usage: Json = {"promptTokenCount": reply.input_tokens, "totalTokenCount": reply.input_tokens}
    usage["promptTokensDetails"] = [{"modality": "TEXT", "tokenCount": reply.input_tokens}]
    if finish:
        candidate["finishReason"] = finish
        usage["candidatesTokenCount"] = reply.output_tokens
        usage["totalTokenCount"] += reply.output_tokens
    return {
        "candidates": [candidate],
        "usageMetadata": usage,
        "modelVersion": conversation.model,
        "responseId": reply.id,
    }


def _describe(problem: Problem) -> tuple[Json, float | None]:
    """The error object, and the wait that its details ask for."""
    code, status, message = _ERRORS.describe(problem)
    error: Json = {"code": code, "message": message, "status": status}
    wait = None
    if problem.kind == "auth":
        error["details"] = [{"@type": f"{_DETAIL}ErrorInfo", "reason": "API_KEY_INVALID", "domain": "googleapis.com"}]
    elif code == 429:
        period = "PerDay" if problem.kind == "quota" else "PerMinute"
        violation = {"quotaId": f"GenerateRequests{period}PerProjectPerModel"}
        error["details"] = [{"@type": f"{_DETAIL}QuotaFailure", "violations": [violation]}]
        if problem.retry_after is not None:
            wait = ceil(problem.retry_after)
            error["details"].append({"@type": f"{_DETAIL}RetryInfo", "retryDelay": f"{wait}s"})
    return error, wait
