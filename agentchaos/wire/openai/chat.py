"""OpenAI Chat Completions, as OpenAI, Azure and compatible servers speak it."""

from collections.abc import Mapping
from itertools import zip_longest

from agentchaos.message import WireCall, WireMessage
from agentchaos.wire.neutral import Conversation, Recall, Response, WireReply
from agentchaos.wire.openai import shared
from agentchaos.wire.openai.chat_models import check_model_rules, is_openai
from agentchaos.wire.pairing import find_mismatch
from agentchaos.wire.reading import Json, Unreadable, objects, optional, reject, required
from agentchaos.wire.turns import TurnReader
from agentchaos.wire.writing import PADDING, data_event, event_stream, json_response, pieces


class ChatWire(shared.OpenAIWire):
    name = "openai-chat"
    history_param = "messages"
    overflow_wordings = (shared.MAXIMUM_LENGTH, shared.CONFIGURED_LIMIT, shared.CONTEXT_WINDOW)

    def serves(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def read_envelope(self, conversation: Conversation, path: str, headers: Mapping[str, str]) -> None:
        conversation.model = path.partition("/deployments/")[2].partition("/")[0]

    def read_request(self, conversation: Conversation, request: Json, recall: Recall) -> None:
        conversation.model = optional(request.get("model"), str, "model") or conversation.model
        conversation.stream = optional(request.get("stream"), bool, "stream")
        _ChatReader.read(conversation, required(request.get("messages"), list, "messages"))
        for index, tool in enumerate(objects(request.get("tools"), "tools")):
            # A gateway's own tools are named like `openrouter:web_search`.
            if tool.get("type") != "custom" and ":" not in str(tool.get("type")):
                where = f"tools[{index}].function"
                shared.read_function(conversation, required(tool.get("function"), dict, where), where)
        if request.get("tool_choice") == "any" and not is_openai(conversation.model):  # Mistral's word.
            request["tool_choice"] = "required"
        shared.read_tool_choice(conversation, request)
        check_model_rules(conversation, request)
        _check_forced_tool(conversation)
        shared.read_output_format(conversation, request.get("response_format"), "response_format")
        stream_options = optional(request.get("stream_options"), dict, "stream_options")
        conversation.private["include_usage"] = stream_options.get("include_usage")
        if not conversation.model:
            reject(conversation, "you must provide a model parameter")
        if not conversation.messages:
            _reject_empty_array(conversation, "messages")
        _check_pairing(conversation)

    def write(self, conversation: Conversation, reply: WireReply) -> Response:
        headers = shared.response_headers(reply.id)
        if conversation.stream:
            return event_stream(self._events(conversation, reply), headers)
        message: Json = {"role": "assistant", "content": reply.text, "refusal": None, "annotations": []}
        if reply.finish == "refusal" and reply.text:
            message.update(content=None, refusal=reply.text)
        if reply.calls:
            message["content"] = message["content"] or None
            message["tool_calls"] = [_tool_call(call, call.arguments) for call in reply.calls]
            message["tool_calls"][0].update(conversation.private.get("on_first_call", ()))
        message.update(conversation.private.get("on_message", ()))
        body, finish = _completion("chat.completion", conversation, reply), _finish(conversation, reply)
        body["choices"] = [{"index": 0, "message": message, "logprobs": None, "finish_reason": finish}]
        body["usage"] = _usage(reply)
        return json_response(200, body, headers)

    def _events(self, conversation: Conversation, reply: WireReply) -> list[bytes]:
        head = _completion("chat.completion.chunk", conversation, reply) | {"obfuscation": PADDING}
        include_usage = conversation.private.get("include_usage")
        if include_usage:
            head["usage"] = None

        def chunk(delta: Json, finish: str | None = None) -> bytes:
            choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
            return data_event({**head, "choices": [choice]})

        field = "refusal" if reply.finish == "refusal" and reply.text else "content"
        opening: Json = {"role": "assistant", "content": None, "refusal": None}
        if reply.text or not reply.calls:
            opening[field] = ""
        opening.update(conversation.private.get("on_message", ()))
        events = [chunk(opening), *(chunk({field: piece}) for piece in pieces(reply.text))]
        events += (chunk({"tool_calls": [delta]}) for delta in _call_deltas(conversation, reply))
        if reply.finish == "cut":
            if reply.fails_at_once:
                events.clear()
            if reply.error:
                events.append(data_event({"error": self.describe(conversation, reply.error)[1]}))
            return events
        events.append(chunk({}, _finish(conversation, reply)))
        if reply.framing == "empty-chunks":
            events.insert(0, data_event({**head, "choices": [], "prompt_filter_results": []}))
        if include_usage or reply.framing == "empty-chunks":
            events.append(data_event({**head, "choices": [], "usage": _usage(reply)}))
        events.append(b"data: [DONE]\n\n")
        return events


class _ChatReader(TurnReader):
    def read_turn(self, turn: Json, index: int) -> None:
        # The hot path: types are checked in line, and a location is spelt out only for an error.
        conversation, append = self.conversation, self.conversation.messages.append
        if type(turn) is not dict:
            raise Unreadable(f"messages[{index}]", "an object")
        role, text = turn.get("role"), turn.get("content")
        if type(text) is not str:
            text = "" if text is None else shared.content_text(text, f"messages[{index}].content")
            if turn.get("content") is None and not _may_lack_content(turn):
                message = "Invalid value for 'content': expected a string, got null."
                reject(conversation, message, f"messages.[{index}].content")
        if role == "tool":
            call_id = turn.get("tool_call_id")
            if type(call_id) is not str:
                raise Unreadable(f"messages[{index}].tool_call_id", "a string")
            append(WireMessage("tool", text, (), call_id))
        elif role == "assistant":
            calls = turn.get("tool_calls")
            append(WireMessage("assistant", text, () if calls is None else _read_calls(conversation, calls, index)))
        elif role in ("user", "function"):
            append(WireMessage("user", text))
        elif role in ("system", "developer"):
            append(WireMessage("system", text))
        else:
            raise Unreadable(f"messages[{index}].role", "one of 'system', 'developer', 'user', 'assistant', 'tool'")


def _may_lack_content(item: Json) -> bool:
    if item.get("role") == "assistant":
        return any(map(item.get, ("tool_calls", "function_call", "refusal", "audio"))) or item.get("tool_calls") == []
    return item.get("role") == "function"


def _read_calls(conversation: Conversation, items: object, index: int) -> tuple[WireCall, ...]:
    if type(items) is not list:
        raise Unreadable(f"messages[{index}].tool_calls", "an array")
    if not items and is_openai(conversation.model):
        _reject_empty_array(conversation, f"messages[{index}].tool_calls")
    calls = []
    for item in items:
        try:
            if item.get("type") == "custom":
                call_id, name, arguments = item["id"], item["custom"]["name"], item["custom"]["input"]
            else:
                call_id, name, arguments = item["id"], item["function"]["name"], item["function"]["arguments"]
        except (AttributeError, KeyError, TypeError):
            call_id = name = arguments = None
        if type(call_id) is not str or type(name) is not str or type(arguments) is not str:
            raise Unreadable(f"messages[{index}].tool_calls", "a string for each id, name and arguments")
        calls.append(WireCall(call_id, name, arguments))
    return tuple(calls)


def _reject_empty_array(conversation: Conversation, where: str) -> None:
    message = f"Invalid '{where}': empty array. Expected an array with minimum length 1."
    reject(conversation, message, where, "empty_array")


def _check_forced_tool(conversation: Conversation) -> None:
    if shared.forces_unlisted_tool(conversation):
        # The provider still words this with the fields' older names.
        problem = f"no function named '{conversation.forced_tool}' was specified in the 'functions' parameter."
        reject(conversation, f"Invalid value for 'function_call': {problem}", "function_call")


def _check_pairing(conversation: Conversation) -> None:
    mismatch = find_mismatch(conversation.messages)
    if mismatch is None:
        return
    field = "role"
    if mismatch.kind == "orphan":
        # The misspelling is the provider's.
        message = (
            "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
        )
    elif mismatch.kind == "unanswered":
        message = (
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            f"'tool_call_id'. The following tool_call_ids did not have response messages: {mismatch.ids}"
        )
    else:
        message = f"Invalid parameter: Duplicate value for 'tool_call_id' of '{mismatch.ids}'."
        field = "tool_call_id"
    reject(conversation, message, f"messages.[{mismatch.at}].{field}")


def _completion(kind: str, conversation: Conversation, reply: WireReply) -> Json:
    return {
        "id": f"chatcmpl-{reply.id}",
        "object": kind,
        "created": reply.created,
        "model": conversation.model,
        "service_tier": "default",
        "system_fingerprint": None,
    }


def _tool_call(call: WireCall, arguments: str) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _call_deltas(conversation: Conversation, reply: WireReply) -> list[Json]:
    each: list[list[Json]] = []
    for index, call in enumerate(reply.calls):
        if reply.framing == "same-index":
            each.append([{"index": 0, **_tool_call(call, call.arguments)}])
        else:
            rest = ({"index": index, "function": {"arguments": piece}} for piece in pieces(call.arguments))
            each.append([{"index": index, **_tool_call(call, "")}, *rest])
    if each:
        each[0][0].update(conversation.private.get("on_first_call", ()))
    if reply.framing == "interleaved":
        return [delta for deltas in zip_longest(*each) for delta in deltas if delta]
    return [delta for deltas in each for delta in deltas]


def _finish(conversation: Conversation, reply: WireReply) -> str:
    if reply.finish in ("length", "cut"):
        return "length"
    if reply.is_filtered:
        return "content_filter"
    # A call that the request named ends as an answer does.
    return "tool_calls" if reply.announces_calls and conversation.forced_tool is None else "stop"


def _usage(reply: WireReply) -> Json:
    return {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
        "prompt_tokens_details": {"cached_tokens": 0, "audio_tokens": 0},
        "completion_tokens_details": {
            "reasoning_tokens": 0,
            "audio_tokens": 0,
            "accepted_prediction_tokens": 0,
            "rejected_prediction_tokens": 0,
        },
    }
