"""Each provider's real SDK behind one neutral interface.

A client given no transport uses its SDK's own, and the base URL in the environment.
"""

from tests.wire.drivers.anthropic_sdk import AnthropicClient
from tests.wire.drivers.base import Answer, Client, Transport
from tests.wire.drivers.bedrock_sdk import BedrockClient
from tests.wire.drivers.gemini_sdk import GeminiClient
from tests.wire.drivers.openai_sdk import ChatClient, ResponsesClient

__all__ = [
    "CLIENTS",
    "Answer",
    "AnthropicClient",
    "BedrockClient",
    "ChatClient",
    "Client",
    "GeminiClient",
    "ResponsesClient",
    "Transport",
]

CLIENTS: dict[str, type[Client]] = {
    client.wire: client for client in (ChatClient, ResponsesClient, AnthropicClient, GeminiClient, BedrockClient)
}
