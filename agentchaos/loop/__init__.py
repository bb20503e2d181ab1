"""An agent loop made of the guards, on the providers' own SDKs."""

from agentchaos.guards.run.guard_set import Guards
from agentchaos.loop.agent import Agent
from agentchaos.loop.anthropic_messages import AnthropicMessages
from agentchaos.loop.model import Model, Request
from agentchaos.loop.openai_chat import OpenAIChat
from agentchaos.loop.openai_responses import OpenAIResponses
from agentchaos.loop.team import Role, supervised

__all__ = [
    "Agent",
    "AnthropicMessages",
    "Guards",
    "Model",
    "OpenAIChat",
    "OpenAIResponses",
    "Request",
    "Role",
    "supervised",
]
