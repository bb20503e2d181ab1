"""Guards for agent loops. Each works alone, in any agent."""

from typing import TYPE_CHECKING, Any

from agentchaos.guards.approval import Approval
from agentchaos.guards.breaker import Breaker
from agentchaos.guards.budget import Budget, Price, StepCeiling
from agentchaos.guards.calls import Call, CallGuard, Proceed, ReportFailure, protect
from agentchaos.guards.checkpoint import Checkpoint
from agentchaos.guards.compaction import Compaction
from agentchaos.guards.dispatch import Dispatch
from agentchaos.guards.effect_journal import EffectJournal
from agentchaos.guards.events import GuardEvent, Stopped, listening
from agentchaos.guards.failures import CallFailed, is_overflow
from agentchaos.guards.fallback import ModelFallback
from agentchaos.guards.grounding import Grounding
from agentchaos.guards.handoffs import ConflictRule, Handoff, HandoffContract, HandoffLimit
from agentchaos.guards.limits import ConcurrencyCap, RateLimit
from agentchaos.guards.messages import Exchange, Message, Reply, ToolCall, as_text, count_tokens
from agentchaos.guards.narrowing import ToolNarrowing
from agentchaos.guards.no_progress import NoProgress
from agentchaos.guards.offloading import Offloading
from agentchaos.guards.pinning import Pinning, StickyFacts
from agentchaos.guards.reply_check import ReplyCheck
from agentchaos.guards.result_gate import ResultGate
from agentchaos.guards.retry import Jitter, Retry
from agentchaos.guards.scope import session_scope
from agentchaos.guards.sessions import Sessions
from agentchaos.guards.shared_state import StoreError
from agentchaos.guards.tasks import Cancellation, EarlyStop
from agentchaos.guards.timeouts import ModelTimeout, ToolTimeout, heartbeat
from agentchaos.guards.tools import Tool

if TYPE_CHECKING:
    from agentchaos.guards.store import Store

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
    "Grounding",
    "GuardEvent",
    "Handoff",
    "HandoffContract",
    "HandoffLimit",
    "Jitter",
    "Message",
    "ModelFallback",
    "ModelTimeout",
    "NoProgress",
    "Offloading",
    "Pinning",
    "Price",
    "Proceed",
    "RateLimit",
    "Reply",
    "ReplyCheck",
    "ReportFailure",
    "ResultGate",
    "Retry",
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
    "count_tokens",
    "heartbeat",
    "is_overflow",
    "listening",
    "protect",
    "session_scope",
]


def __getattr__(name: str) -> Any:
    # SQLAlchemy takes longer to import than all the rest, and most guards do not need it.
    if name != "Store":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from agentchaos.guards.store import Store

    return Store
