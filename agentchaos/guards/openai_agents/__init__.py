"""The guards as a runner of the OpenAI Agents SDK."""

from agentchaos.guards.openai_agents.runner import GuardedRunner

__all__ = ["GuardedRunner"]
