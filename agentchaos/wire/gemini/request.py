"""Reading and checking a Gemini request. Every field may be spelt in camel case or snake case."""

from typing import Any

from agentchaos.message import WireCall, WireMessage
from agentchaos.wire.gemini.schema import to_json_schema
from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.wire.reading import Json, Unreadable, json_text, model_version, objects, optional, reject, required
from agentchaos.wire.thought_signatures import GEMINI_VERSION, check_signature, signs_calls
from agentchaos.wire.tool_names import NameRule
from agentchaos.wire.turns import TurnReader

_NAMES = NameRule(
    r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}",
    "* GenerateContentRequest.tools[0].function_declarations[{index}].name: Invalid function name. "
    "Must start with a letter or an underscore.",
    "Duplicate function declaration found: {name}",
)
_COUNTS_DIFFER = (
    "Please ensure that the number of function response parts is equal to the number of function call parts "
    "of the function call turn."
)


def read_request(conversation: Conversation, request: Json) -> None:
    # countTokens may wrap the request that it measures.
    request = _object(request, "generateContentRequest", "generate_content_request") or request
    system = _object(request, "systemInstruction", "system_instruction")
    if text := "\n".join(filter(None, map(_text, _repeated(system.get("parts"), "system_instruction.parts")))):
        conversation.messages.append(WireMessage("system", text))
    if not (contents := _repeated(request.get("contents"), "contents")):
        reject(conversation, "* GenerateContentRequest.contents: contents is not specified")
    history = _ContentReader.read(conversation, contents)
    if history.waiting:
        reject(conversation, _COUNTS_DIFFER)
    _read_tools(conversation, request)
    _read_output_schema(conversation, _object(request, "generationConfig", "generation_config"))

    for name, signature in history.signed if signs_calls(conversation.model) else ():
        check_signature(conversation, name, signature)
    if model_version(GEMINI_VERSION, conversation.model) >= (3, 6) and history.model_spoke_last:
        reject(conversation, "Requests ending with a model turn are not supported.")


def _either(parent: Json, camel: str, snake: str) -> Any:
    value = parent.get(camel)
    return parent.get(snake) if value is None else value


def _object(parent: Json, camel: str, snake: str) -> Json:
    return optional(_either(parent, camel, snake), dict, snake)


def _repeated(value: object, where: str) -> list[Json]:
    """A lone object stands for a list of one."""
    return [value] if type(value) is dict else objects(value, where)


def _text(part: Json) -> str:
    return "" if part.get("thought") else optional(part.get("text"), str, "parts.text")


def _read_tools(conversation: Conversation, request: Json) -> None:
    for tool in _repeated(request.get("tools"), "tools"):
        for function in _repeated(_either(tool, "functionDeclarations", "function_declarations"), "tools"):
            name = required(function.get("name"), str, "function_declarations.name")
            description = optional(function.get("description"), str, "function_declarations.description")
            schema = _object(function, "parametersJsonSchema", "parameters_json_schema")
            conversation.tools.append(
                OfferedTool(name, description, schema or to_json_schema(function.get("parameters") or {}))
            )
    _NAMES.check(conversation)
    settings = _object(request, "toolConfig", "tool_config")
    calling = _object(settings, "functionCallingConfig", "function_calling_config")
    mode = optional(calling.get("mode"), str, "function_calling_config.mode").upper()
    allowed = optional(_either(calling, "allowedFunctionNames", "allowed_function_names"), list, "tool_config")
    if mode in ("ANY", "NONE"):
        conversation.tool_choice = "required" if mode == "ANY" else "none"
    if mode == "ANY" and len(allowed) == 1:
        conversation.forced_tool = required(allowed[0], str, "allowed_function_names")
    elif allowed:
        conversation.tools = [tool for tool in conversation.tools if tool.name in allowed]


def _read_output_schema(conversation: Conversation, settings: Json) -> None:
    if schema := _object(settings, "responseJsonSchema", "response_json_schema"):
        conversation.output_schema = schema
    elif schema := _object(settings, "responseSchema", "response_schema"):
        conversation.output_schema = to_json_schema(schema)
    elif _either(settings, "responseMimeType", "response_mime_type") == "application/json":
        conversation.output_schema = {}
    for output_format in _repeated(_either(settings, "responseFormat", "response_format"), "response_format"):
        text = _object(output_format, "text", "text")
        if _either(text, "mimeType", "mime_type") in ("application/json", "APPLICATION_JSON"):
            conversation.output_schema = _object(text, "schema", "jsonSchema")


class _ContentReader(TurnReader):
    """Turns into neutral messages. Gemini pairs calls and results by count, since ids are optional."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__(conversation)
        self.model_spoke_last = False
        self.user_has_spoken = False
        self.waiting: list[WireCall] = []
        self.signed: list[tuple[str, object]] = []
        """The name and signature of each step's first call since the user last wrote."""

    def read_turn(self, turn: Json, index: int) -> None:
        parts = _repeated(turn.get("parts"), "contents.parts")
        if not parts:
            where = f"* GenerateContentRequest.contents[{index}].parts"
            reject(self.conversation, f"{where}: contents.parts must not be empty.")
        role = turn.get("role")
        if role in ("model", "assistant"):
            self._read_model_turn(parts)
        elif role in ("user", "function", "tool", "", None):
            self._read_user_turn(parts)
        else:
            raise Unreadable(f"contents[{index}].role", "a valid role: user, model")

    def _read_model_turn(self, parts: list[Json]) -> None:
        texts, calls = [], []
        for part in parts:
            function = _either(part, "functionCall", "function_call")
            if function is None:
                texts.append(_text(part))
                continue
            call_id, name = _identify(function, "function_call")
            call = WireCall(call_id, name, json_text(optional(function.get("args"), dict, "function_call.args")))
            if not self.waiting:
                self.signed.append((name, _either(part, "thoughtSignature", "thought_signature")))
            calls.append(call)
            self.waiting.append(call)
        if calls and not self.user_has_spoken:
            message = "function call turn comes immediately after a user turn or after a function response turn."
            reject(self.conversation, f"Please ensure that {message}")
        messages = self.conversation.messages
        # The SDK's chat keeps each chunk of a streamed reply as a turn of its own.
        if self.model_spoke_last:
            start = messages.pop()
            texts, calls = [start.text, *texts], [*start.calls, *calls]
        messages.append(WireMessage("assistant", "".join(texts), tuple(calls)))
        self.model_spoke_last = True

    def _read_user_turn(self, parts: list[Json]) -> None:
        messages = self.conversation.messages
        expected, results, texts = len(self.waiting), 0, []
        for part in parts:
            function = _either(part, "functionResponse", "function_response")
            if function is None:
                texts.append(_text(part))
                continue
            call_id, name = _identify(function, "function_response")
            response = optional(function.get("response"), dict, "function_response.response")
            failed = response.get("error") is not None
            messages.append(WireMessage("tool", json_text(response), (), self._claim(call_id, name), failed))
            results += 1
        if results and not expected:
            message = "Please ensure that function response turn comes immediately after a function call turn."
            reject(self.conversation, message)
        elif results != expected:
            reject(self.conversation, _COUNTS_DIFFER)
        if texts or not results:
            messages.append(WireMessage("user", "\n".join(filter(None, texts))))
            self.signed = []
        self.waiting = []
        self.model_spoke_last, self.user_has_spoken = False, True

    def _claim(self, call_id: str, name: str) -> str:
        """A result with no id answers the first waiting call of its name."""
        for index, call in enumerate(self.waiting):
            if call.id == call_id if call_id else call.name == name:
                return self.waiting.pop(index).id
        return call_id


def _identify(function: object, where: str) -> tuple[str, str]:
    if type(function) is dict:
        call_id, name = function.get("id") or "", function.get("name")
        if type(call_id) is str and type(name) is str:
            return call_id, name
    raise Unreadable(where, "an object with a name")
