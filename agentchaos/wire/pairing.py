"""The rule that every tool call is answered, once, straight after the turn that made it."""

from typing import Literal, NamedTuple

from agentchaos.message import WireMessage


class Mismatch(NamedTuple):
    kind: Literal["orphan", "unanswered", "repeated"]
    """A result with no call, calls with no result, or a second result for one call."""
    at: int
    """The index of the result, or of the turn whose calls went unanswered."""
    ids: str


def find_mismatch(messages: list[WireMessage], *, merge_turns: bool = False) -> Mismatch | None:
    """With `merge_turns`, neighbouring assistant messages count as one turn."""
    answered: dict[str, bool] = {}
    waiting = asked_at = 0
    previous_role = ""
    for index, message in enumerate(messages):
        if (role := message.role) == "tool":
            call_id = message.call_id
            state = answered.get(call_id)
            if state is not False:
                return Mismatch("repeated" if state else "orphan", index, call_id)
            answered[call_id] = True
            waiting -= 1
        else:
            if answered and not (merge_turns and role == previous_role):
                if waiting:
                    break
                answered = {}
            if message.calls:
                for call in message.calls:
                    answered[call.id] = False
                waiting, asked_at = len(answered), index
        previous_role = role
    if waiting:
        return Mismatch("unanswered", asked_at, ", ".join(key for key, done in answered.items() if not done))
    return None


def first_repeat(ids: list[str]) -> str | None:
    seen = set()
    for item in ids:
        if item in seen:
            return item
        seen.add(item)
    return None
