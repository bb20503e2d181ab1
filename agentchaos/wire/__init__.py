"""Provider dialects: a request to a neutral conversation, a neutral reply or problem to bytes."""

from functools import cache
from importlib import import_module

from agentchaos.wire.neutral import Wire

__all__ = ["find_wire"]

# How a path ends is enough to pick the one module worth importing; its wire has the last word.
_DIALECTS = {
    ("/chat/completions",): ("openai.chat", "ChatWire"),
    ("/responses",): ("openai.responses", "ResponsesWire"),
    ("/v1/messages", ":rawPredict", ":streamRawPredict"): ("anthropic.messages", "AnthropicWire"),
    (":generateContent", ":streamGenerateContent"): ("gemini.generate", "GeminiWire"),
    ("/converse", "/converse-stream"): ("bedrock.converse", "BedrockWire"),
    ("/invoke", "/invoke-with-response-stream"): ("bedrock.invoke", "InvokeWire"),
    ("/api/chat", "/api/generate"): ("ollama", "OllamaWire"),
}


def find_wire(path: str) -> Wire | None:
    """The dialect that serves a POST to this URL path (no query), if any does."""
    for endings, (module, class_name) in _DIALECTS.items():
        if path.endswith(endings):
            wire = _load(module, class_name)
            if wire.serves(path):
                return wire
    return None


@cache
def _load(module: str, class_name: str) -> Wire:
    wire: Wire = getattr(import_module(f"{__name__}.{module}"), class_name)()
    return wire
