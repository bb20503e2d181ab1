"""Reading and checking an Anthropic Messages request."""

from typing import Literal

from agentchaos.message import WireCall, WireMessage
from agentchaos.wire.anthropic.context_edits import read_context_edits
from agentchaos.wire.anthropic.models import BLANK_TEXT, check_model_rules
from agentchaos.wire.anthropic.thinking import Retained, read_thinking
from agentchaos.wire.anthropic.tools import read_tools
from agentchaos.wire.neutral import Conversation, Problem
from agentchaos.wire.pairing import find_mismatch, first_repeat
from agentchaos.wire.reading import Json, Unreadable, json_text, objects, optional, reject, required
from agentchaos.wire.turns import TurnReader

NO_THREADS = "thread_unsupported_request"
"""The error code on which a client may fall back to sending its whole history."""

_FIRST_API_WITHOUT_SAMPLING = "2026-10-21"
_EMPTY_TEXT = "text content blocks must be non-empty"
_EMPTY_TURN = "all messages must have non-empty content except for the optional final assistant message"


def read_request(conversation: Conversation, request: Json) -> None:
    conversation.model = conversation.model or required(request.get("model"), str, "model")
    conversation.stream = optional(request.get("stream"), bool, "stream")
    if request.get("thread"):
        # A thread keeps the tools, and a reply cannot be recalled with those.
        conversation.flaw = Problem("unsupported", "the fake provider holds no `thread`", code=NO_THREADS)
    _read_system(conversation, request.get("system"))
    if not (turns := objects(request.get("messages"), "messages")):
        reject(conversation, "messages: at least one message is required")
    history = _MessageReader.read(conversation, turns)
    read_tools(conversation, request, history.tool_changes)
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
    conversation.private["betas"] += str(request.get("anthropic_beta", ""))
    history.check_pairing()
    read_context_edits(conversation, request)
    if not conversation.wants_summary:
        check_model_rules(conversation)
    read_thinking(conversation, request, history.thinking)


def _read_system(conversation: Conversation, content: object) -> None:
    if text := _plain_text(content, "system"):
        conversation.messages.append(WireMessage("system", text))
    if type(content) is list and any(block.get("text") == "" for block in content):
        reject(conversation, f"system: {_EMPTY_TEXT}")
    elif text.isspace():
        reject(conversation, f"system: {BLANK_TEXT}")


def _plain_text(content: object, where: str) -> str:
    if type(content) is str:
        return content
    return "\n".join(filter(None, [_block_text(block, where) for block in objects(content, where)]))


def _block_text(block: Json, where: str) -> str:
    kind = block.get("type")
    if kind == "text":
        return required(block.get("text"), str, where)
    if kind == "document":
        source = required(block.get("source"), dict, where)
        return _plain_text(source.get("data" if source.get("type") == "text" else "content"), where)
    return _plain_text(block.get("content"), where) if kind == "search_result" else ""


class _MessageReader(TurnReader):
    """Turns into neutral messages, remembering where each came from for the provider's error texts."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__(conversation)
        self.last_was_empty = False
        self.thinking: list[Retained] = []
        self.tool_changes: list[Json] = []
        self.origins: dict[int, tuple[int, int]] = {}
        self.running: set[str] = set()

    def read_turn(self, turn: Json, index: int) -> None:
        conversation, role, content = self.conversation, turn.get("role"), turn.get("content")
        if self.last_was_empty:
            reject(conversation, f"messages.{index - 1}: {_EMPTY_TURN}")
        if role not in ("user", "assistant", "system"):
            raise Unreadable(f"messages.{index}.role", "'user' or 'assistant'")
        if not content:
            if role == "system" and turn.get("output_config"):  # It only changes settings.
                return
            self.last_was_empty = True
            if role != "assistant":
                reject(conversation, f"messages.{index}: {_EMPTY_TURN}")
        if type(content) is str:
            if content.isspace():
                reject(conversation, f"messages: {BLANK_TEXT}")
            conversation.messages.append(WireMessage(role, content))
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
                calls.append(WireCall(call_id, name, json_text(arguments)))
            elif kind == "tool_result" and role == "user":
                # Anything ahead of a result parts it from its call, which the provider refuses.
                if texts:
                    messages.append(WireMessage(role, "\n".join(texts)))
                    texts = []
                self.origins[len(messages)] = index, number
                messages.append(self._result(block, index, number))
                has_results = True
            elif kind == "text":
                texts.append(required(block.get("text"), str, "messages.content.text"))
                if not texts[-1]:
                    reject(self.conversation, f"messages: {_EMPTY_TEXT}")
            elif kind == "thinking":
                self.thinking.append((len(messages), f"messages.{index}.content.{number}", block))
            elif kind in ("image", "document", "search_result"):
                texts.append(_block_text(block, f"messages.{index}.content.{number}"))
            elif kind == "compaction" and block.get("content"):
                # It stands in for all that came before, and the model reads it as it would a user's words.
                summary = WireMessage("user", required(block["content"], str, "messages.content.compaction"))
                messages[:] = [*(message for message in messages[:1] if message.role == "system"), summary]
                self.thinking.clear()
                has_results = len(blocks) == 1
            elif kind in ("tool_addition", "tool_removal"):
                self.tool_changes.append(block)
            elif kind in ("tool_use", "tool_result") or type(kind) is not str:
                raise Unreadable(f"messages.{index}.content.{number}.type", f"a block type for the {role} role")
        text = ""
        if texts:
            text = texts[0] if len(texts) == 1 else "\n".join(filter(None, texts))
            if text.isspace() and len(texts) == len(blocks) and all(texts):
                reject(self.conversation, f"messages: {BLANK_TEXT}")
        if text or not has_results:
            self.origins[len(messages)] = index, 0
            messages.append(WireMessage(role, text, tuple(calls)))

    def _result(self, block: Json, index: int, number: int) -> WireMessage:
        call_id, text = block.get("tool_use_id"), block.get("content")
        if type(call_id) is not str:
            raise Unreadable(f"messages.{index}.content.{number}.tool_result.tool_use_id", "a string")
        if type(text) is not str:
            text = _plain_text(text, "messages.content.tool_result.content")
        if call_id in self.running:
            # A call that was left running may be reported on again, in any later turn.
            return WireMessage("user", text)
        status = block.get("status")
        if status == "running":
            self.running.add(call_id)
        failed = block.get("is_error") is True
        if failed and not block.get("content"):
            where = f"messages.{index}.content.{number}.tool_result"
            reject(self.conversation, f"{where}: content cannot be empty if `is_error` is true")
        return WireMessage("tool", text, (), call_id, failed or status == "failed")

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
