"""Reading and checking a Bedrock Converse request."""

import re
from typing import Literal

from agentchaos.message import WireCall, WireMessage
from agentchaos.wire.anthropic.models import BLANK_TEXT, check_model_rules
from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.wire.pairing import first_repeat
from agentchaos.wire.reading import Json, Unreadable, json_text, objects, optional, reject, required
from agentchaos.wire.tool_names import NameRule
from agentchaos.wire.turns import TurnReader
from agentchaos.wire.writing import parse_object

FROM_MODEL = "The model returned the following errors: "

_USER_MUST_OPEN = re.compile(r"\b(?:amazon|meta|cohere|ai21|writer)\.|pixtral")
_TEXT_HOLDERS = (("guardContent", "text"), ("document", "source"), ("searchResult",), ("citationsContent",))
_ILL_FORMED = (
    "failed to satisfy constraint: Member must satisfy regular expression pattern: [a-zA-Z0-9_-]+ and have length at "
    "most 64"
)
_NAMES = NameRule(
    r"[a-zA-Z0-9_-]{1,64}",
    "1 validation error detected: Value '{name}' at 'toolConfig.tools.{index}.member.toolSpec.name' " + _ILL_FORMED,
    "The tool {name} is already defined at toolConfig.tools.{index}.",
)


def read_request(conversation: Conversation, request: Json) -> None:
    if system := _plain_text(request.get("system"), "system"):
        conversation.messages.append(WireMessage("system", system))
    turns = objects(request.get("messages"), "messages")
    _check_results(conversation, _ConverseReader.read(conversation, turns).asked, [], len(turns))
    if request.get("toolConfig") is not None:
        _read_tools(conversation, required(request["toolConfig"], dict, "toolConfig"))
    elif any(message.calls for message in conversation.messages):
        message = "The toolConfig field must be defined when using toolUse and toolResult content blocks."
        reject(conversation, message)
    if definition := _descend(request, "outputConfig", "textFormat", "structure", "jsonSchema"):
        conversation.output_schema = parse_object(required(definition.get("schema"), str, "jsonSchema.schema"))
        if conversation.output_schema is None:
            raise Unreadable("jsonSchema.schema", "a JSON Schema")
    model = conversation.model
    opening = next((message.role for message in conversation.messages if message.role != "system"), None)
    # A managed prompt brings its own opening turns.
    if opening != "user" and ":prompt/" not in model and (opening is None or _USER_MUST_OPEN.search(model)):
        reject(conversation, "A conversation must start with a user message.")
    check_model_rules(conversation, FROM_MODEL)


def _descend(parent: Json, *keys: str) -> Json:
    for key in keys:
        parent = optional(parent.get(key), dict, key)
    return parent


def _plain_text(content: object, where: str) -> str:
    texts = [_block_text(block) for block in objects(content, where)]
    return "\n".join(filter(None, texts))


def _block_text(block: Json) -> str:
    if "text" in block:
        return optional(block["text"], str, "text")
    if "json" in block:
        return json_text(block["json"])
    for kind, *inner in _TEXT_HOLDERS:
        if kind in block:
            holder = _descend(block, kind, *inner)
            return optional(holder.get("text"), str, kind) or _plain_text(holder.get("content"), kind)
    return ""


def _read_tools(conversation: Conversation, settings: Json) -> None:
    for tool in objects(settings.get("tools"), "toolConfig.tools"):
        if spec := _descend(tool, "toolSpec"):
            name = required(spec.get("name"), str, "toolSpec.name")
            description = optional(spec.get("description"), str, "toolSpec.description")
            conversation.tools.append(OfferedTool(name, description, _descend(spec, "inputSchema", "json")))
    _NAMES.check(conversation)
    choice = _descend(settings, "toolChoice")
    if "any" in choice or "tool" in choice:
        conversation.tool_choice = "required"
    if "tool" in choice:
        conversation.forced_tool = required(_descend(choice, "tool").get("name"), str, "toolChoice.tool.name")


class _ConverseReader(TurnReader):
    def __init__(self, conversation: Conversation) -> None:
        super().__init__(conversation)
        self.asked: list[str] = []
        """The ids of the calls that the next turn must answer."""

    def read_turn(self, turn: Json, index: int) -> None:
        conversation, role = self.conversation, turn.get("role")
        if role not in ("user", "assistant", "system"):
            raise Unreadable(f"messages.{index}.role", "one of [user, assistant, system]")
        blocks = objects(turn.get("content"), "messages.content")
        if not blocks:
            reject(conversation, f"The content field in the Message object at messages.{index} is empty.")
        calls, answered = _read_blocks(conversation, role, blocks, index)
        if role == "system":
            return
        _check_results(conversation, self.asked, answered, index)
        self.asked = calls
        if len(calls) > 1 and (repeated := first_repeat(calls)) is not None:
            reject(conversation, f"The toolUse blocks at messages.{index}.content contain duplicate Ids: {repeated}")


def _read_blocks(
    conversation: Conversation, role: Literal["user", "assistant", "system"], blocks: list[Json], index: int
) -> tuple[list[str], list[str]]:
    """Add one turn's messages, and return the ids of its calls and of its results."""
    texts, calls, answered = [], [], []
    for number, block in enumerate(blocks):
        if role == "assistant" and _is_hosted(block):
            continue
        if "toolUse" in block:
            use = required(block["toolUse"], dict, "toolUse")
            call_id, name, arguments = use.get("toolUseId"), use.get("name"), use.get("input")
            if role != "assistant" or type(call_id) is not str or type(name) is not str or type(arguments) is not dict:
                where = f"messages.{index}.content.{number}.toolUse"
                raise Unreadable(where, "an assistant's call with an id, a name and a json object as input")
            if not re.fullmatch(_NAMES.pattern, name):
                where = f"messages.{index + 1}.member.content.{number + 1}.member.toolUse.name"
                reject(conversation, f"1 validation error detected: Value at '{where}' {_ILL_FORMED}")
            calls.append(WireCall(call_id, name, json_text(arguments)))
        elif "toolResult" in block:
            result = required(block["toolResult"], dict, "toolResult")
            answered.append(required(result.get("toolUseId"), str, "toolResult.toolUseId"))
            text, failed = _plain_text(result.get("content"), "toolResult.content"), result.get("status") == "error"
            if failed and result.get("content") in (None, [], [{"text": ""}]):
                where = f"messages.{index}.content.{number}.toolResult"
                reject(conversation, f"The content field at {where} cannot be empty when status value is error.")
            conversation.messages.append(WireMessage("tool", text, (), answered[-1], failed))
        elif (text := _block_text(block)).strip():
            texts.append(text)
        elif "text" in block:
            if not text or "claude" not in conversation.model:
                where = f"messages.{index}.content.{number}"
                reject(conversation, f"The text field in the ContentBlock object at {where} is blank.")
            elif len(blocks) == 1:
                reject(conversation, f"{FROM_MODEL}messages: {BLANK_TEXT}")
    if texts or not answered:
        conversation.messages.append(WireMessage(role, "\n".join(texts), tuple(calls)))
    return [call.id for call in calls], answered


def _is_hosted(block: Json) -> bool:
    """A tool that the provider runs has its call and its result in the model's own turn."""
    result_type = _descend(block, "toolResult").get("type")
    return bool(result_type) or _descend(block, "toolUse").get("type") == "server_tool_use"


def _check_results(conversation: Conversation, asked: list[str], answered: list[str], index: int) -> None:
    """Unlike Anthropic's own API, Converse wants all of a turn's results in the very next turn."""
    if answered == asked:
        return
    where = f"messages.{index}.content"
    if (repeated := first_repeat(answered)) is not None:
        reject(conversation, f"The toolResult blocks at {where} contain duplicate Ids: {repeated}")
    elif len(answered) > len(asked):
        message = f"The number of toolResult blocks at {where} exceeds the number of toolUse blocks"
        reject(conversation, f"{message} of previous turn.")
    elif missing := sorted(set(asked).difference(answered)):
        reject(conversation, f"Expected toolResult blocks at {where} for the following Ids: {', '.join(missing)}")
