"""From a conversation to the plan behind it: the fake model retries by itself, so tries fold into one step."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agentchaos.message import WireCall, WireMessage
from agentchaos.profile.legend import Legend
from agentchaos.traces.files import parsed
from agentchaos.traces.recording import Recording
from agentchaos.world.model.outcome import Account, Reader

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
class TracedMove:
    text: str = ""
    uses: list[Use] = field(default_factory=list)
    mishaps: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class TracedTurn:
    task: str
    moves: list[TracedMove] = field(default_factory=list)
    answer: TracedMove = field(default_factory=TracedMove)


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
                turn.answer = TracedMove(answers[0] if answers else message.text, [], turn.answer.mishaps + mishaps)
                mishaps = []
                continue
            results = paired(message.calls, _results_after(recording.messages, index), recording.notes)
            uses = _uses(message.calls, results, known, mishaps)
            if uses:
                _add_move(turn, TracedMove(message.text, uses, turn.answer.mishaps + mishaps))
                turn.answer, mishaps = TracedMove(), []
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


def paired(calls: Sequence[WireCall], results: list[WireMessage], notes: list[str]) -> list[list[WireMessage]]:
    """For each call, its results. Some tracers give a call and its result different ids, and then their order tells."""
    by_id: defaultdict[str, list[WireMessage]] = defaultdict(list)
    for result in results:
        by_id[result.call_id].append(result)
    ids, found = Counter(call.id for call in calls), []
    for call in calls:
        taken = 1 if ids[call.id] > 1 else len(results)  # Calls that share an id get one result each.
        found.append(by_id[call.id][:taken])
        del by_id[call.id][:taken]
    strays, unanswered = [result for rest in by_id.values() for result in rest], [own for own in found if not own]
    if len(strays) == len(unanswered):
        for own, stray in zip(unanswered, strays, strict=True):
            own.append(stray)
        if len(strays) > 1:
            notes.append("Some results do not carry the ids of their calls, and were matched by their order.")
    elif strays:
        notes.append("Some results match no call, and were left out. Check each tool's `returns`.")
    return found


def _uses(
    calls: Sequence[WireCall], results: list[list[WireMessage]], known: set[str], mishaps: list[dict[str, Any]]
) -> list[Use]:
    uses = []
    for call, own in zip(calls, results, strict=True):
        arguments = parsed(call.arguments or "{}")
        refused = known and call.name not in known and all(map(_failed, own))
        if refused or not isinstance(arguments, dict):
            mishaps.append({"fault": "unknown-tool" if refused else "bad-json"})
            continue
        failures = [result.text for result in own if _failed(result)]
        uses.append(Use(call.name, arguments, own[-1].text if own and not _failed(own[-1]) else None, failures))
    return uses


def _failed(result: WireMessage) -> bool:
    outcome = Reader(Legend()).read_undoubled(Account(result.text, None, flagged=result.is_error))
    return is_blank(result.text) or outcome.meanings != ("success",)


def _add_move(turn: TracedTurn, move: TracedMove) -> None:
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
