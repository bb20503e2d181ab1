"""What OpenAI's two APIs share: errors, headers, content parts and tool settings."""

import re
from collections.abc import Sequence
from math import ceil
from typing import ClassVar

from agentchaos.wire.neutral import Conversation, OfferedTool, Problem, Response
from agentchaos.wire.reading import Json, JsonWire, Unreadable, objects, optional, reject, required
from agentchaos.wire.writing import json_response, overflow_message, variant

_INVALID = "invalid_request_error"
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]+")
_LONGEST_NAME = 128  # The reference says 64, which is no longer enforced.
_LIMITS = {
    "x-ratelimit-limit-requests": "10000",
    "x-ratelimit-limit-tokens": "30000000",
    "x-ratelimit-remaining-requests": "9999",
    "x-ratelimit-remaining-tokens": "29000000",
    "x-ratelimit-reset-requests": "6ms",
    "x-ratelimit-reset-tokens": "2s",
}

MAXIMUM_LENGTH = (
    "This model's maximum context length is {window} tokens. However, your messages resulted in "
    "{tokens} tokens. Please reduce the length of the messages."
)
CONFIGURED_LIMIT = (
    "Input tokens exceed the configured limit of {window} tokens. Your messages resulted in "
    "{tokens} tokens. Please reduce the length of the messages."
)
CONTEXT_WINDOW = "Your input exceeds the context window of this model. Please adjust your input and try again."

_NO_QUOTA = "You exceeded your current quota, please check your plan and billing details."
# Status, type, code and message; several where the provider has several.
_ERRORS: dict[str, Sequence[tuple[int, str, str | None, str]]] = {
    "rate-limit": [
        (429, "tokens", "rate_limit_exceeded", "Rate limit reached for {model} on tokens per min (TPM).{wait}"),
        (429, "rate_limit_error", "slow_down", "Your request rate increased too quickly.{wait}"),
    ],
    "quota": [
        (429, "insufficient_quota", "insufficient_quota", _NO_QUOTA),
        (429, "insufficient_quota", "credit_balance_exhausted", _NO_QUOTA),
        (429, "insufficient_quota", "organization_spend_limit_exceeded", _NO_QUOTA),
        (429, "insufficient_quota", "project_spend_limit_exceeded", _NO_QUOTA),
        (429, "insufficient_quota", "organization_usage_limit_exceeded", _NO_QUOTA),
    ],
    "overloaded": [
        (503, "service_unavailable_error", "server_is_overloaded", "The server is overloaded. Try again later.")
    ],
    "server-error": [
        (500, "server_error", None, "The server had an error while processing your request. Sorry about that!"),
        (502, "cf_bad_gateway", None, "Bad gateway."),
    ],
    "auth": [(401, _INVALID, "invalid_api_key", "Incorrect API key provided.")],
}


class OpenAIWire(JsonWire):
    not_json = "We could not parse the JSON body of your request."
    wrong_shape = "Invalid type for '{where}': expected {expected}."
    history_param: ClassVar[str]
    overflow_wordings: ClassVar[Sequence[str]]

    def write_problem(self, conversation: Conversation, problem: Problem) -> Response:
        status, error = self.describe(conversation, problem)
        headers = response_headers("error")
        wait = None
        if problem.retry_after is not None:
            milliseconds = round(problem.retry_after * 1000)
            wait = milliseconds / 1000
            headers["retry-after"] = str(ceil(wait))
            headers["retry-after-ms"] = str(milliseconds)
        if problem.kind == "rate-limit":
            headers["x-ratelimit-remaining-tokens"] = "0"
            if wait is None:
                del headers["x-ratelimit-reset-tokens"]
            else:
                headers["x-ratelimit-reset-tokens"] = f"{wait:g}s"
        return json_response(status, {"error": error}, headers, wait)

    def describe(self, conversation: Conversation, problem: Problem) -> tuple[int, Json]:
        """The status and the error object, which streams carry too."""
        param = None
        if problem.kind in ("malformed", "unsupported"):
            status, kind, code, message = 400, _INVALID, problem.code, problem.message
            param = problem.param
        elif problem.kind == "context-overflow":
            status, kind, code = 400, _INVALID, "context_length_exceeded"
            message, param = overflow_message(self.overflow_wordings, problem), self.history_param
        else:
            status, kind, code, template = variant(_ERRORS[problem.kind], problem)
            wait = "" if problem.retry_after is None else f" Please try again in {problem.retry_after:g}s."
            message = template.format(model=conversation.model, wait=wait)
        return status, {"message": message, "type": kind, "param": param, "code": code}


def response_headers(request_id: str) -> dict[str, str]:
    return {"x-request-id": f"req_{request_id}", **_LIMITS}


def content_text(content: object, where: str) -> str:
    """The text of a string or of an array of parts. Images, audio and files have none."""
    if type(content) is str:
        return content
    if type(content) is not list:
        raise Unreadable(where, "a string or an array of objects")
    texts = (part.get("text", part.get("refusal")) for part in objects(content, where))
    return "\n".join(required(text, str, where) for text in texts if text is not None)


def read_function(conversation: Conversation, function: Json, where: str) -> None:
    name = required(function.get("name"), str, where)
    if not _TOOL_NAME.fullmatch(name):
        expected = "Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'."
        message = f"Invalid '{where}.name': string does not match pattern. {expected}"
        reject(conversation, message, f"{where}.name", "invalid_value")
    elif len(name) > _LONGEST_NAME:
        message = f"Invalid '{where}.name': string too long. Expected a string with maximum length {_LONGEST_NAME}."
        reject(conversation, message, f"{where}.name", "string_above_max_length")
    description = optional(function.get("description"), str, where)
    conversation.tools.append(OfferedTool(name, description, optional(function.get("parameters"), dict, where)))


def read_tool_choice(conversation: Conversation, request: Json) -> None:
    """Chat nests each setting under its type's name, and Responses does not."""
    conversation.parallel_calls = request.get("parallel_tool_calls") is not False
    choice = request.get("tool_choice")
    if type(choice) is dict:
        kind = required(choice.get("type"), str, "tool_choice.type")
        settings = required(choice.get(kind, choice), dict, "tool_choice")
        if kind == "function" or (kind == "custom" and conversation.private.get("freeform")):
            conversation.forced_tool = required(settings.get("name"), str, "tool_choice")
            choice = "required"
        elif kind == "allowed_tools":
            listed = objects(settings.get("tools"), "tool_choice")
            names = [required(tool.get("function", tool), dict, "tool_choice").get("name") for tool in listed]
            conversation.tools = [tool for tool in conversation.tools if tool.name in names]
            choice = settings.get("mode")
        else:
            choice = None
    if choice in ("auto", "none", "required"):
        conversation.tool_choice = choice
    elif choice is not None:
        raise Unreadable("tool_choice", "one of 'none', 'auto' or 'required', or an object")


def forces_unlisted_tool(conversation: Conversation) -> bool:
    name = conversation.forced_tool
    return name is not None and all(tool.name != name for tool in conversation.tools)


def read_output_format(conversation: Conversation, output_format: object, where: str) -> None:
    settings = optional(output_format, dict, where)
    if settings.get("type") == "json_object":
        conversation.output_schema = {}
    elif settings.get("type") == "json_schema":
        named = required(settings.get("json_schema", settings), dict, where)
        conversation.output_schema = optional(named.get("schema"), dict, where)
