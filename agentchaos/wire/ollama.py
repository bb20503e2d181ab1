"""Ollama's own API. It checks little, and drops old messages in silence when they do not fit."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime

from pydantic_core import to_json

from agentchaos.message import WireCall, WireMessage
from agentchaos.wire.neutral import Conversation, OfferedTool, Problem, Recall, Response, WireReply
from agentchaos.wire.reading import Json, JsonWire, Unreadable, json_text, objects, optional, required
from agentchaos.wire.writing import ErrorTable, json_response, parse_object, pieces

_ERRORS = ErrorTable(
    "",
    ["the input length exceeds the context length"],
    {
        "rate-limit": [(429, "", "too many requests")],
        "quota": [(429, "", "you have reached your usage limit")],
        "overloaded": [(503, "", "server busy, please try again.  maximum pending requests exceeded")],
        "server-error": [(500, "", "model runner has unexpectedly stopped")],
        "auth": [(401, "", "unauthorized")],
    },
)


class OllamaWire(JsonWire):
    name = "ollama"
    keep_alive = b""
    not_json = "invalid request body"
    wrong_shape = "json: cannot unmarshal {where}: expected {expected}"

    def serves(self, path: str) -> bool:
        return path.endswith(("/api/chat", "/api/generate"))

    def recognises(self, body: bytes) -> bool:
        """Many an application has these paths too."""
        request = parse_object(body) or {}
        return "model" in request and ("messages" in request or "prompt" in request)

    def read_envelope(self, conversation: Conversation, path: str, headers: Mapping[str, str]) -> None:
        conversation.private["chat"] = path.endswith("/chat")

    def read_request(self, conversation: Conversation, request: Json, recall: Recall) -> None:
        conversation.model = required(request.get("model"), str, "model")
        conversation.stream = request.get("stream") is not False
        options = optional(request.get("options"), dict, "options")
        if request.get("truncate") is not False:
            conversation.truncates_at = optional(options.get("num_ctx"), int, "options.num_ctx") or math.inf
        if conversation.private["chat"]:
            conversation.messages = [_message(item) for item in objects(request.get("messages"), "messages")]
        else:
            if system := optional(request.get("system"), str, "system"):
                conversation.messages.append(WireMessage("system", system))
            conversation.messages.append(WireMessage("user", optional(request.get("prompt"), str, "prompt")))
        for tool in objects(request.get("tools"), "tools"):
            function = required(tool.get("function"), dict, "tools.function")
            name = required(function.get("name"), str, "tools.function.name")
            description = optional(function.get("description"), str, "tools.function.description")
            parameters = optional(function.get("parameters"), dict, "tools.function.parameters")
            conversation.tools.append(OfferedTool(name, description, parameters))
        if output_format := request.get("format"):
            conversation.output_schema = {} if output_format == "json" else required(output_format, dict, "format")

    def write(self, conversation: Conversation, reply: WireReply) -> Response:
        # The server parses calls itself, so one that is broken never arrives as a call.
        calls = [
            {"id": call.id, "function": {"index": index, "name": call.name, "arguments": arguments}}
            for index, call in enumerate(reply.calls)
            if (arguments := parse_object(call.arguments or ("{}" if reply.finish == "stop" else ""))) is not None
        ]
        error = _ERRORS.describe(reply.error)[2] if reply.error else ""
        if reply.finish == "stop" and len(calls) < len(reply.calls):
            error = "error parsing tool call: invalid character"
        ending = {
            "done": True,
            "done_reason": "length" if reply.finish in ("length", "filtered") else "stop",
            "prompt_eval_count": reply.input_tokens,
            "eval_count": reply.output_tokens,
        }
        if not conversation.stream:
            whole = _part(conversation, reply, reply.text, calls) | ending
            return json_response(500, {"error": error}, {}) if error else json_response(200, whole, {})
        parts = [_part(conversation, reply, piece, []) for piece in pieces(reply.text)]
        if calls and not error:
            parts.append(_part(conversation, reply, "", calls))
        if error:
            parts.append({"error": error})
        elif reply.finish != "cut":
            parts.append(_part(conversation, reply, "", []) | ending)
        return Response(200, {"content-type": "application/x-ndjson"}, [to_json(part) + b"\n" for part in parts])

    def write_problem(self, conversation: Conversation, problem: Problem) -> Response:
        status, _, message = _ERRORS.describe(problem)
        return json_response(status, {"error": message}, {})


def _message(item: Json) -> WireMessage:
    role, text = item.get("role"), optional(item.get("content"), str, "messages.content")
    if role not in ("system", "user", "assistant", "tool"):
        raise Unreadable("messages.role", "one of system, user, assistant, tool")
    calls = []
    for call in objects(item.get("tool_calls"), "messages.tool_calls"):
        function = required(call.get("function"), dict, "messages.tool_calls.function")
        name = required(function.get("name"), str, "messages.tool_calls.function.name")
        arguments = optional(function.get("arguments"), dict, "messages.tool_calls.function.arguments")
        # Clients keep an id on the call, on its result, or on neither, and the model goes by their order.
        calls.append(WireCall("", name, json_text(arguments)))
    return WireMessage(role, text, tuple(calls))


def _part(conversation: Conversation, reply: WireReply, text: str, calls: list[Json]) -> Json:
    message = {"role": "assistant", "content": text, **({"tool_calls": calls} if calls else {})}
    said = {"message": message} if conversation.private.get("chat") else {"response": text}
    created = datetime.fromtimestamp(reply.created, UTC).isoformat()
    return {"model": conversation.model, "created_at": created, **said, "done": False}
