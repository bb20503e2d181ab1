"""Reading and checking an Anthropic Messages request."""

import re
from typing import Literal

from agentchaos.wire.anthropic_thinking import Retained, read_thinking
from agentchaos.wire.neutral import Call, Conversation, Message, Tool
from agentchaos.wire.pairing import find_mismatch, first_repeat
from agentchaos.wire.reading import Json, Unreadable, json_text, model_version, objects, optional, reject, required

_MODEL_VERSION = re.compile(r"claude-(?:[a-z]+-)?([0-9]{1,2})(?:[-.]([0-9])(?![0-9]))?")
_FIRST_API_WITHOUT_SAMPLING = "2026-10-21"


def read_request(conversation: Conversation, request: Json) -> None:
    conversation.model = conversation.model or required(request.get("model"), str, "model")
    conversation.stream = optional(request.get("stream"), bool, "stream")
    if system := _plain_text(request.get("system"), "system"):
        conversation.messages.append(Message("system", system))
    history = _History(conversation)
    history.read(objects(request.get("messages"), "messages"))
    _read_tools(conversation, request)
    output_format = optional(request.get("output_config"), dict, "output_config").get("format")
    if output_format := output_format or request.get("output_format"):
        schema = required(output_format, dict, "output_config.format").get("schema")
        conversation.output_schema = required(schema, dict, "output_config.format.schema")

    if request.get("max_tokens") is None:
        reject(conversation, "max_tokens: Field required")
    conversation.private["max_tokens"] = optional(request.get("max_tokens"), int, "max_tokens")
    if conversation.private["api_version"] >= _FIRST_API_WITHOUT_SAMPLING:
        for setting in ("temperature", "top_p", "top_k"):
            if setting in request:
                reject(conversation, f"{setting}: Extra inputs are not permitted")
    history.check_pairing()
    version = model_version(_MODEL_VERSION, conversation.model)
    if version >= (4, 6) and conversation.messages and conversation.messages[-1].role == "assistant":
        message = "This model does not support assistant message prefill. "
        reject(conversation, message + "The conversation must end with a user message.")
    bound = version >= ((5, 1) if "fable" in conversation.model else (5, 5))
    read_thinking(conversation, request, history.thinking, bound=bound)


def _plain_text(content: object, where: str) -> str:
    if type(content) is str:
        return content
    blocks = objects(content, where)
    return "\n".join(required(block.get("text"), str, where) for block in blocks if block.get("type") == "text")


def _read_tools(conversation: Conversation, request: Json) -> None:
    for tool in objects(request.get("tools"), "tools"):
        if tool.get("type") in (None, "custom"):
            name = required(tool.get("name"), str, "tools.name")
            description = optional(tool.get("description"), str, "tools.description")
            schema = required(tool.get("input_schema"), dict, "tools.input_schema")
            conversation.tools.append(Tool(name, description, schema))
    choice = optional(request.get("tool_choice"), dict, "tool_choice")
    conversation.parallel_calls = not choice.get("disable_parallel_tool_use")
    if choice.get("type") in ("any", "tool"):
        conversation.tool_choice = "required"
    elif choice.get("type") == "none":
        conversation.tool_choice = "none"
    if choice.get("type") == "tool":
        conversation.forced_tool = required(choice.get("name"), str, "tool_choice.name")


class _History:
    """Turns into neutral messages, remembering where each came from for the provider's error texts."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.thinking: list[Retained] = []
        self.origins: dict[int, tuple[int, int]] = {}
        self.running: set[str] = set()

    def read(self, turns: list[Json]) -> None:
        conversation = self.conversation
        if not turns:
            reject(conversation, "messages: at least one message is required")
        for index, turn in enumerate(turns):
            role, content = turn.get("role"), turn.get("content")
            if role not in ("user", "assistant", "system"):
                raise Unreadable(f"messages.{index}.role", "'user' or 'assistant'")
            if not content and not (role == "assistant" and index == len(turns) - 1):
                message = "all messages must have non-empty content except for the optional final assistant message"
                reject(conversation, f"messages.{index}: {message}")
            if type(content) is str:
                conversation.messages.append(Message(role, content))
            elif type(content) is list:
                self._read_blocks(role, content, index)
            else:
                raise Unreadable(f"messages.{index}.content", "a string or an array")

    def _read_blocks(self, role: Literal["user", "assistant", "system"], blocks: list[object], index: int) -> None:
        messages = self.conversation.messages
        texts: list[str] = []
        calls = []
        has_results = False
        for number, block in enumerate(blocks):
            if type(block) is not dict:
                raise Unreadable(f"messages.{index}.content.{number}", "an object")
            kind = block.get("type")
            if kind == "tool_use" and role == "assistant":
                call_id, name, arguments = block.get("id"), block.get("name"), block.get("input")
                if type(call_id) is not str or type(name) is not str or type(arguments) is not dict:
                    where = f"messages.{index}.content.{number}.tool_use"
                    raise Unreadable(where, "a string id, a string name and an object as input")
                calls.append(Call(call_id, name, json_text(arguments)))
            elif kind == "tool_result" and role == "user":
                # Text ahead of a result parts it from its call, which the provider refuses.
                if texts:
                    messages.append(Message(role, "\n".join(texts)))
                    texts = []
                self.origins[len(messages)] = index, number
                messages.append(self._result(block))
                has_results = True
            elif kind == "text":
                texts.append(required(block.get("text"), str, "messages.content.text"))
                if not texts[-1]:
                    reject(self.conversation, "messages: text content blocks must be non-empty")
            elif kind == "thinking":
                self.thinking.append((len(messages), f"messages.{index}.content.{number}", block))
            elif kind in ("tool_use", "tool_result") or type(kind) is not str:
                raise Unreadable(f"messages.{index}.content.{number}.type", f"a block type for the {role} role")
        if texts or not has_results:
            self.origins[len(messages)] = index, 0
            messages.append(Message(role, "\n".join(texts), tuple(calls)))

    def _result(self, block: Json) -> Message:
        call_id = required(block.get("tool_use_id"), str, "messages.content.tool_result.tool_use_id")
        text = _plain_text(block.get("content"), "messages.content.tool_result.content")
        if call_id in self.running:
            # A call that was left running may be reported on again, in any later turn.
            return Message("user", text)
        status = block.get("status")
        if status == "running":
            self.running.add(call_id)
        return Message("tool", text, (), call_id, block.get("is_error") is True or status == "failed")

    def check_pairing(self) -> None:
        messages = self.conversation.messages
        repeated = first_repeat([call.id for message in messages for call in message.calls])
        if repeated is not None:
            reject(self.conversation, f"messages: `tool_use` ids must be unique: {repeated}")
        mismatch = find_mismatch(messages, merge_turns=True)
        if mismatch is not None:
            turn, block = self.origins[mismatch.at]
            reject(self.conversation, _MISMATCHES[mismatch.kind].format(turn=turn, block=block, ids=mismatch.ids))


_MISMATCHES = {
    "orphan": (
        "messages.{turn}.content.{block}: unexpected `tool_use_id` found in `tool_result` blocks: {ids}. "
        "Each `tool_result` block must have a corresponding `tool_use` block in the previous message."
    ),
    "unanswered": (
        "messages.{turn}: `tool_use` ids were found without `tool_result` blocks immediately after: {ids}. "
        "Each `tool_use` block must have a corresponding `tool_result` block in the next message."
    ),
    "repeated": (
        "messages.{turn}.content.{block}: each tool_use must have a single result. "
        "Found multiple `tool_result` blocks with id: {ids}"
    ),
}
