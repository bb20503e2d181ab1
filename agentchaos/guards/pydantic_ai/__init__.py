"""The guards as a capability of a Pydantic AI agent."""

from agentchaos.guards.pydantic_ai.capability import GuardCapability

__all__ = ["GuardCapability"]
