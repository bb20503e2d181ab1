"""What the guards of a run need of its conversation, whoever keeps it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from agentchaos.guards.messages import Exchange, Message
from agentchaos.guards.steps.checkpoint import Checkpoint
from agentchaos.guards.steps.compaction import Shortening
from agentchaos.guards.steps.handoffs import Handoff
from agentchaos.guards.steps.sessions import Sessions


@dataclass
class TurnState:
    id: str = ""
    task: str = ""
    answer: str | None = None
    model_calls: int = 0
    tokens: int = 0
    usd: float = 0.0
    corrections: int = 0
    exchanges: list[Exchange] = field(default_factory=list)
    handoffs: list[Handoff] = field(default_factory=list)


class RunHistory(ABC):
    def __init__(self, session: str) -> None:
        self.session = session
        self.messages: list[Message] = []
        """What the model is shown. `tasks` and `exchanges` are never compacted."""
        self.tasks: list[str] = []
        self.exchanges: list[Exchange] = []
        self.turn = TurnState()
        self.token_scale = 1.0
        """The provider's count of tokens for each one that we estimate."""

    @abstractmethod
    def add_note(self, text: str, *, correction: bool = False) -> None: ...

    @abstractmethod
    def add_usage(self, tokens: int, usd: float) -> None: ...

    @abstractmethod
    def set_token_scale(self, scale: float) -> None: ...

    @abstractmethod
    def mark_rejected(self) -> None:
        """The unanswered messages cannot be sent. A resumed turn tries them again, and a new one drops them."""

    @abstractmethod
    def set_aside(self, index: int, preview: str) -> None:
        """Show only a preview of the result at this place among the messages."""

    @abstractmethod
    def cut(self, cut: Shortening) -> None: ...

    @abstractmethod
    async def save(self, keeper: Checkpoint | Sessions | None, *, blocking: bool = False) -> None: ...


def withheld(result: Message) -> str:
    """A rejected result keeps its place, so that the model still knows what was done."""
    outcome = "reported an error" if result.failed else "succeeded"
    return f"The call {outcome}, but its result was removed because the model's provider would not accept it."


INTERRUPTED = "Error: it was interrupted, and its outcome is unknown."
