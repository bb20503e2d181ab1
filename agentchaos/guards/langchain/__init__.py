"""The guards for LangChain's `create_agent`, and for a LangGraph built by hand."""

from agentchaos.guards.langchain.middleware import GuardMiddleware

__all__ = ["GuardMiddleware"]
