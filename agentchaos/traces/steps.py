"""From a conversation to the plan behind it: the fake model retries by itself, so tries fold into one step."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from agentchaos.message import WireMessage
from agentchaos.traces.files import parsed
from agentchaos.traces.recording import Recording
from agentchaos.world.model.outcome import Reader

_ANSWER_TOOLS = ("final_answer", "final_result")
_LAPS_OF_A_LOOP = 4
_LONGEST_CYCLE = 3


@dataclass
class Use:
    """One intended call, with all that came of it."""

    tool: str
    arguments: dict[str, Any]
    result: str | None = None
    failures: list[str] = field(default_factory=list)
    """Errors and blanks, in order."""


@dataclass
class Move:
    text: str = ""
    uses: list[Use] = field(default_factory=list)
    mishaps: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class TracedTurn:
    task: str
    moves: list[Move] = field(default_factory=list)
    answer: Move = field(default_factory=Move)


def is_blank(text: str) -> bool:
    return text.strip() in ("", "null", "None", '""')


def turns_of(recording: Recording) -> list[TracedTurn]:
    turns: list[TracedTurn] = []
    known, mishaps = {tool.name for tool in recording.tools}, []
    for index, message in enumerate(recording.messages):
        mishaps += recording.mishaps.get(index, [])
        if message.role == "user":
            _add_request(turns, message.text)
        elif message.role == "assistant" and turns:
            turn = turns[-1]
            answers = [call.arguments for call in message.calls if call.name in _ANSWER_TOOLS]
            if answers or not message.calls:
                turn.answer = Move(answers[0] if answers else message.text, [], turn.answer.mishaps + mishaps)
                mishaps = []
                continue
            uses = _uses(message, _results_after(recording.messages, index), known, mishaps)
            if uses:
                _add_move(turn, Move(message.text, uses, turn.answer.mishaps + mishaps))
                turn.answer, mishaps = Move(), []
    if turns:
        turns[-1].answer.mishaps += mishaps + recording.mishaps.get(len(recording.messages), [])
    return turns


def _add_request(turns: list[TracedTurn], text: str) -> None:
    """A user message in the middle of the work is the agent's own nudge."""
    if not turns or turns[-1].answer.text.strip():
        turns.append(TracedTurn(text))
    elif not turns[-1].moves:
        turns[-1].task += f"\n{text}"


def _results_after(messages: list[WireMessage], index: int) -> list[WireMessage]:
    end = next((i for i in range(index + 1, len(messages)) if messages[i].role == "assistant"), len(messages))
    return [message for message in messages[index + 1 : end] if message.role == "tool"]


def _uses(
    message: WireMessage, results: list[WireMessage], known: set[str], mishaps: list[dict[str, Any]]
) -> list[Use]:
    uses = []
    by_id: defaultdict[str, list[WireMessage]] = defaultdict(list)
    for result in results:
        by_id[result.call_id].append(result)
    ids = Counter(call.id for call in message.calls)
    for call in message.calls:
        own = by_id[call.id]
        if ids[call.id] > 1:  # Calls that share an id get one result each.
            own = [own.pop(0)] if own else []
        arguments = parsed(call.arguments or "{}")
        refused = known and call.name not in known and all(map(_failed, own))
        if refused or not isinstance(arguments, dict):
            mishaps.append({"fault": "unknown-tool" if refused else "bad-json"})
            continue
        failures = [result.text for result in own if _failed(result)]
        uses.append(Use(call.name, arguments, own[-1].text if own and not _failed(own[-1]) else None, failures))
    return uses


def _failed(result: WireMessage) -> bool:
    return is_blank(result.text) or Reader.read_unseen_outcome(result.text, flagged=result.is_error) == "failure"


def _add_move(turn: TracedTurn, move: Move) -> None:
    failed = [use for use in turn.moves[-1].uses if use.failures and use.result is None] if turn.moves else []
    earlier = [next((f for f in failed if (f.tool, f.arguments) == (u.tool, u.arguments)), None) for u in move.uses]
    if not all(earlier):
        turn.moves.append(move)
        return
    turn.moves[-1].mishaps += move.mishaps
    for first, retry in zip(filter(None, earlier), move.uses, strict=True):
        first.result = retry.result
        first.failures += retry.failures


def fold_loop(turn: TracedTurn) -> int | None:
    """If the turn ends going round in circles, keep one lap, and return its length."""
    keys = [[(use.tool, use.arguments, use.result) for use in move.uses] for move in turn.moves]
    if keys and all(use.result is None and not use.failures for use in turn.moves[-1].uses):
        keys.pop()  # The recording stopped before these ran.
    for cycle in range(1, _LONGEST_CYCLE + 1):
        start = len(keys) - cycle
        while start > 0 and keys[start - 1] == keys[start - 1 + cycle]:
            start -= 1
        if start >= 0 and len(keys) - start >= _LAPS_OF_A_LOOP * cycle:
            del turn.moves[start + cycle :]
            return cycle
    return None
