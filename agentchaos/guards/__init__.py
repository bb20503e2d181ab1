"""Guards for agent loops. Each works alone, in any agent."""

from importlib import import_module
from typing import TYPE_CHECKING

from agentchaos.guards.calls.approval import Approval
from agentchaos.guards.calls.base import Call, CallGuard, Proceed, ReportFailure, protect
from agentchaos.guards.calls.breaker import Breaker
from agentchaos.guards.calls.effect_journal import EffectJournal
from agentchaos.guards.calls.fallback import ModelFallback
from agentchaos.guards.calls.limits import ConcurrencyCap, RateLimit
from agentchaos.guards.calls.offloading import Offloading
from agentchaos.guards.calls.reply_check import ReplyCheck
from agentchaos.guards.calls.result_gate import ResultGate
from agentchaos.guards.calls.retry import Jitter, Retry
from agentchaos.guards.calls.timeouts import ModelTimeout, ToolTimeout, heartbeat
from agentchaos.guards.events import GuardEvent, Stopped, listening
from agentchaos.guards.failures import CallFailed, NoEffect, is_overflow
from agentchaos.guards.messages import Exchange, Message, Reply, ToolCall, as_text, count_tokens
from agentchaos.guards.run.formats import MessageFormat, chat_message, chat_reply
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.functions import RunFunctions
from agentchaos.guards.run.guard_set import Guards
from agentchaos.guards.run.run_guard import RunGuard
from agentchaos.guards.run.sender import Outgoing
from agentchaos.guards.scope import session_scope
from agentchaos.guards.steps.budget import Budget, Price, StepCeiling
from agentchaos.guards.steps.checkpoint import Checkpoint
from agentchaos.guards.steps.compaction import Compaction
from agentchaos.guards.steps.dispatch import Dispatch
from agentchaos.guards.steps.grounding import Grounding
from agentchaos.guards.steps.handoffs import ConflictRule, Handoff, HandoffContract, HandoffLimit
from agentchaos.guards.steps.narrowing import ToolNarrowing
from agentchaos.guards.steps.no_progress import NoProgress
from agentchaos.guards.steps.pinning import Pinning, StickyFacts
from agentchaos.guards.steps.sessions import Sessions
from agentchaos.guards.steps.tasks import Cancellation, EarlyStop
from agentchaos.guards.storage.shared_state import StoreError
from agentchaos.guards.storage.store import Store
from agentchaos.guards.streams import seen_out
from agentchaos.guards.tools import Tool

# Each needs its framework, so it is imported on first use and is not in `__all__`.
_INTEGRATIONS = {"GuardMiddleware": "langchain", "GuardCapability": "pydantic_ai", "GuardedRunner": "openai_agents"}
if TYPE_CHECKING:
    from agentchaos.guards.langchain import GuardMiddleware as GuardMiddleware
    from agentchaos.guards.openai_agents import GuardedRunner as GuardedRunner
    from agentchaos.guards.pydantic_ai import GuardCapability as GuardCapability
else:

    def __getattr__(name: str) -> type:
        if name not in _INTEGRATIONS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_INTEGRATIONS[name]}"), name)


__all__ = [
    "Approval",
    "Breaker",
    "Budget",
    "Call",
    "CallFailed",
    "CallGuard",
    "Cancellation",
    "Checkpoint",
    "Compaction",
    "ConcurrencyCap",
    "ConflictRule",
    "Dispatch",
    "EarlyStop",
    "EffectJournal",
    "Exchange",
    "FrameworkRun",
    "Grounding",
    "GuardEvent",
    "Guards",
    "Handoff",
    "HandoffContract",
    "HandoffLimit",
    "Jitter",
    "Message",
    "MessageFormat",
    "ModelFallback",
    "ModelTimeout",
    "NoEffect",
    "NoProgress",
    "Offloading",
    "Outgoing",
    "Pinning",
    "Price",
    "Proceed",
    "RateLimit",
    "Reply",
    "ReplyCheck",
    "ReportFailure",
    "ResultGate",
    "Retry",
    "RunFunctions",
    "RunGuard",
    "Sessions",
    "StepCeiling",
    "StickyFacts",
    "Stopped",
    "Store",
    "StoreError",
    "Tool",
    "ToolCall",
    "ToolNarrowing",
    "ToolTimeout",
    "as_text",
    "chat_message",
    "chat_reply",
    "count_tokens",
    "heartbeat",
    "is_overflow",
    "listening",
    "protect",
    "seen_out",
    "session_scope",
]
