"""What a request says came of a call that the agent has put in its own words, with no id."""

from itertools import dropwhile, takewhile

from agentchaos.history import ToolEnded
from agentchaos.message import WireMessage
from agentchaos.text import shows, words
from agentchaos.world.memory import AgentMemory, CallRecord

RETOLD_CALLS = 12


def quotes_result(text: str, ended: ToolEnded) -> bool:
    """Whether it holds the opening of a result that is long enough to be known by it."""
    opening = words(ended.text[:400])[:12]
    return len(opening) >= 3 and shows(text, " ".join(opening))


class Retelling:
    def __init__(self, messages: list[WireMessage], agent: AgentMemory) -> None:
        self._recent = agent.issued[-RETOLD_CALLS:]
        self._turns = [
            (message.role, "" if message.calls else message.text.replace(agent.task, ""))
            for message in messages
            if message.role != "tool"
        ]
        self._prose = "\n".join(text for _, text in self._turns)

    def account_of(self, issued: CallRecord) -> str:
        told, ended = self._last_mention(issued), issued.ended
        if ended is None or ended.outcome != "ok" or not quotes_result(self._prose, ended):
            return told
        # The words around a result are kept where they are surely its own, so that rehearsal learns them.
        return told if len(issued.reply.calls) == 1 and quotes_result(told, ended) else ended.text

    def _last_mention(self, issued: CallRecord) -> str:
        for turn, (role, text) in reversed(list(enumerate(self._turns))):
            lines = text.splitlines() if issued.call.name in text else []
            for number, line in reversed(list(enumerate(lines))):
                if not _names(line, issued):
                    continue
                below = "\n".join(self._outcome(lines[number + 1 :], turn, issued)) if _ends_with(line, issued) else ""
                # A note may only list what is done, and go on to other things.
                listed = role != "assistant" and _lacks_good_result(below, issued.ended)
                return line if listed or not below else f"{line}\n{below}"
        return ""

    def _outcome(self, below: list[str], turn: int, issued: CallRecord) -> list[str]:
        """What follows a call, or the list of calls that it is in, up to the next call or the model's next turn."""
        later = takewhile(lambda each: each[0] != "assistant", self._turns[turn + 1 :])
        lines = [*below, *(line for _, text in later for line in text.splitlines())]
        others = [other for other in self._recent if other is not issued]
        past_list = dropwhile(lambda line: any(_ends_with(line, other) for other in others), lines)
        return list(takewhile(lambda line: not any(_names(line, other) for other in others), past_list))


def _names(line: str, issued: CallRecord) -> bool:
    _, named, rest = line.partition(issued.call.name)
    values = (issued.arguments or {}).values()
    return bool(named and values) and all(shows(rest[:200], str(value)) for value in values)


def _ends_with(line: str, issued: CallRecord) -> bool:
    """Whether the line says nothing after the call. A whole number may have gained a `.0`."""
    rest = line.partition(issued.call.name)[2]
    return _names(line, issued) and set(words(rest)) <= {*words(issued.call.arguments), "0"}


def _lacks_good_result(text: str, ended: ToolEnded | None) -> bool:
    return ended is not None and ended.outcome == "ok" and not (quotes_result(text, ended) or shows(text, ended.text))
