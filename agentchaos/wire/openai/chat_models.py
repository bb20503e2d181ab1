"""What particular models refuse on Chat Completions, and what they add to a reply and want back."""

import re

from agentchaos.wire.neutral import Conversation
from agentchaos.wire.reading import Json, model_version, objects, optional, reject
from agentchaos.wire.thought_signatures import SIGNATURE, check_signature, signs_calls

# Anchored, because a gateway that takes `openai/gpt-5` translates the request.
_OPENAI_MODEL = re.compile(r"gpt-[0-9]|o[0-9]")
_GPT_VERSION = re.compile(r"^gpt-([0-9])(?:\.([0-9]{1,2}))?(?![0-9])")
_ALWAYS_REASONS = re.compile(r"o[0-9]|gpt-6-astra|gpt-6\.(?:1-sol|2-sol|[23]-astra)|gpt-5(?:-mini|-nano)?(?:-20|$)")
_THINKING_DEEPSEEK = re.compile(r"deepseek-(?:reasoner|v4)")
_THOUGHT = "Working out the next step."


def is_openai(model: str) -> bool:
    return _OPENAI_MODEL.match(model) is not None


def check_model_rules(conversation: Conversation, request: Json) -> None:
    model = conversation.model
    if is_openai(model):
        _check_openai(conversation, request)
    elif model.removeprefix("models/").startswith("gemini-") and signs_calls(model):
        conversation.private["on_first_call"] = {"extra_content": {"google": {"thought_signature": SIGNATURE}}}
        for turn in _steps_of_this_turn(request):
            first = turn["tool_calls"][0]
            extra = optional(first.get("extra_content"), dict, "extra_content")
            signature = optional(extra.get("google"), dict, "extra_content.google").get("thought_signature")
            check_signature(conversation, optional(first.get("function"), dict, "function").get("name"), signature)
    elif _THINKING_DEEPSEEK.match(model) and _deepseek_thinks(request):
        conversation.private["on_message"] = {"reasoning_content": _THOUGHT}
        if any(turn.get("reasoning_content") is None for turn in _steps_of_this_turn(request)):
            reject(conversation, "The `reasoning_content` in the thinking mode must be passed back to the API.")


def _check_openai(conversation: Conversation, request: Json) -> None:
    model, effort = conversation.model, request.get("reasoning_effort")
    version, always = model_version(_GPT_VERSION, model), _ALWAYS_REASONS.match(model)
    if request.get("tools") is None:
        for name in ("tool_choice", "parallel_tool_calls"):
            if request.get(name) is not None:
                message = f"Invalid value for '{name}': '{name}' is only allowed when 'tools' are specified."
                reject(conversation, message, name)
    if not (always or version >= (5, 0)) or "-chat" in model:
        return
    reasons = effort != "none" and (effort or always or version >= (5, 5))
    if always and effort == "none":
        message = "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        reject(conversation, message, "reasoning_effort", "unsupported_value")
    if reasons and request.get("tools") and (version == (5, 4) or version >= (5, 6)):
        message = (
            f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
        reject(conversation, message, "reasoning_effort")
    if request.get("max_tokens") is not None:
        message = "Unsupported parameter: 'max_tokens' is not supported with this model."
        reject(conversation, f"{message} Use 'max_completion_tokens' instead.", "max_tokens", "unsupported_parameter")
    if reasons and request.get("temperature") not in (None, 1):
        message = f"Unsupported value: 'temperature' does not support {request['temperature']} with this model."
        reject(conversation, f"{message} Only the default (1) value is supported.", "temperature", "unsupported_value")


def _deepseek_thinks(request: Json) -> bool:
    switched_off = optional(request.get("thinking"), dict, "thinking").get("type") == "disabled"
    return not switched_off and request.get("reasoning_effort") != "none"


def _steps_of_this_turn(request: Json) -> list[Json]:
    """The model's messages with calls, since the user last wrote."""
    steps: list[Json] = []
    for message in objects(request.get("messages"), "messages"):
        if message.get("role") == "user":
            steps.clear()
        elif message.get("role") == "assistant" and message.get("tool_calls"):
            steps.append(message)
    return steps
