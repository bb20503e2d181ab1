"""Finding, in a request, the furthest step of the plan that it shows."""

import re
from dataclasses import dataclass, field

from agentchaos.message import WireCall, WireMessage
from agentchaos.text import shows
from agentchaos.world.memory import AgentMemory, CallRecord, parse_arguments
from agentchaos.world.model.retelling import RETOLD_CALLS, Retelling

_MARK = re.compile(r"call_[0-9a-f]{6}r\d+c\d+|\[steps done: (\d+)\]")


def summary_mark(position: int) -> str:
    return f"[steps done: {position}]"


def holds_a_mark(text: str) -> bool:
    """Whether it quotes a call or a summary of the model's."""
    return bool(_MARK.search(text))


@dataclass(slots=True)
class ShownResult:
    """A call of the model's, with what the request says came of it."""

    issued: CallRecord
    text: str
    flagged: bool = False
    in_prose: bool = False
    """True if it was found in prose, and not in a tool message."""
    exact: bool = True
    """False if the text may run on past the outcome."""


@dataclass(slots=True)
class Progress:
    position: int = 0
    """The step that `calls` belong to or, with no calls, the next step."""
    calls: dict[int, ShownResult] = field(default_factory=dict)
    """The latest outcome for each of the step's parallel calls."""
    since: int = 0
    """The index of the first message after that evidence."""

    @property
    def rank(self) -> tuple[int, bool]:
        return self.position, bool(self.calls)


def find_progress(messages: list[WireMessage], agent: AgentMemory, *, by_answers: bool) -> Progress:
    """Look back from the end, so that a long conversation costs no more than a short one."""
    best = Progress()
    results: list[WireMessage] = []
    for index in range(len(messages) - 1, -1, -1):
        message = messages[index]
        if message.role == "tool":
            results.append(message)
            # A sub-agent's report comes back as the result of a call.
            if agent.has_routed and (report := _MARK.search(message.text)) and (int(report[1] or 0), False) > best.rank:
                best = Progress(int(report[1]), since=index + 1)
        elif message.calls:
            found = _pair(message.calls, results[::-1], agent)
            if found and not _merge(best, found, index + len(results) + 1):
                break
            results = []
        elif by_answers and message.role == "assistant" and message.text in agent.answers:
            position = agent.answers[message.text].position + 1
            best = max(best, Progress(position, since=index + 1), key=lambda progress: progress.rank)
            break
        elif marks := list(_MARK.finditer(message.text)):
            done = max((int(mark[1]) for mark in marks if mark[1]), default=0)
            if (done, False) > best.rank:
                best = Progress(done, since=index + 1)
            found = _in_prose(marks, messages, index, agent)
            if found and not _merge(best, found, len(messages)):
                break
    return _retold(messages, agent, best) or best


def _merge(best: Progress, found: list[ShownResult], since: int) -> bool:
    """Add what an earlier message shows. False once we have walked back into an earlier step."""
    position = max(shown.issued.reply.position for shown in found)
    if position < best.position:
        return False
    if (position, True) > best.rank:
        best.position, best.calls, best.since = position, {}, since
    for shown in reversed(found):
        if shown.issued.reply.position == position:
            known = best.calls.get(shown.issued.slot)
            # Prose names a call twice: when it is made, and beside its outcome. The first sees both.
            if known is None or (known.in_prose and known.issued is shown.issued):
                best.calls[shown.issued.slot] = shown
    return True


def _pair(calls: tuple[WireCall, ...], results: list[WireMessage], agent: AgentMemory) -> list[ShownResult]:
    found: list[ShownResult] = []
    for call in calls:
        for result in results:
            if result.call_id == call.id and (issued := _identify(call, agent, found)):
                results.remove(result)
                found.append(ShownResult(issued, result.text, result.is_error))
                break
    return found


def _identify(call: WireCall, agent: AgentMemory, taken: list[ShownResult]) -> CallRecord | None:
    """By its id or, where that is shared, changed or dropped, by what it asks for."""
    same_id = agent.by_id.get(call.id, [])
    if len(same_id) == 1 and same_id[0].call == call:
        return same_id[0]
    arguments = parse_arguments(call.arguments or "{}")  # The history records empty arguments as none.
    if len(same_id) == 1:
        # An agent that numbers the ids of a batch may give one call the id that another had.
        batch = (each for each in agent.issued if each.reply is same_id[0].reply and each.call.name == call.name)
        return next((each for each in (*same_id, *batch) if each.arguments == arguments), same_id[0])
    for issued in sorted(same_id, key=lambda each: -each.reply.seq) or reversed(agent.issued):
        sent = issued.reply.sent_as.calls if issued.reply.sent_as else ()  # An agent may offer a tool by another name.
        named = call.name in (issued.call.name, *(each.name for each in sent if each.id == issued.call.id))
        alike = named and (issued.arguments == arguments or not issued.sound)
        if alike and all(issued is not shown.issued for shown in taken):
            return issued
    return None


def _in_prose(
    marks: list[re.Match[str]], messages: list[WireMessage], index: int, agent: AgentMemory
) -> list[ShownResult]:
    """Calls that an agent has written into plain text. What follows each is taken for its outcome."""
    following = []
    for message in messages[index + 1 :]:
        if message.role == "assistant":
            break
        following.append(message.text)
    found = []
    for mark in marks:
        for issued in agent.by_id.get(mark[0], ()):
            rest, sent = mark.string[mark.end() :], issued.reply.sent_as
            # In a text protocol, the outcome begins where the model's own words end.
            action = sent.text.partition(mark[0])[2] if sent else ""
            exact = bool(action) and rest.startswith(action)
            text = "\n".join((rest.removeprefix(action), *following))
            found.append(ShownResult(issued, text.lstrip() if exact else text, in_prose=True, exact=exact))
    return found


def _retold(messages: list[WireMessage], agent: AgentMemory, best: Progress) -> Progress | None:
    """A later step that the agent describes in its own words, in a summary or a note on resuming."""
    later: list[CallRecord] = []
    for issued in reversed(agent.results.values()):
        if (issued.reply.position, True) <= best.rank or len(later) == RETOLD_CALLS:
            break
        later.append(issued)
    if not later:
        return None
    retelling = Retelling(messages, agent)
    accounts = ((issued, retelling.account_of(issued) or _reply_to(issued, messages)) for issued in later)
    told = [ShownResult(issued, text, in_prose=True, exact=False) for issued, text in accounts if text]
    if not told:
        return None
    progress = Progress(since=len(messages))
    _merge(progress, told, len(messages))
    # A wrong call beside these never ran, so it is not among the results.
    latest = {each.slot: each for each in agent.issued[-RETOLD_CALLS:] if each.reply.position == progress.position}
    for slot, issued in latest.items():
        if slot not in progress.calls and not issued.sound and (refusal := retelling.refusal_of(issued)):
            progress.calls[slot] = ShownResult(issued, refusal, in_prose=True, exact=False)
    return progress


def _reply_to(issued: CallRecord, messages: list[WireMessage]) -> str:
    """What came after the model's last turn, if the agent has reworded this call there and dropped its id."""
    latest = max((index for index, message in enumerate(messages) if message.role == "assistant"), default=None)
    if latest is None or messages[latest].calls or _MARK.search(messages[latest].text):
        return ""
    _, named, rest = messages[latest].text.partition(issued.call.name)
    if named and all(shows(rest, str(value)) for value in (issued.arguments or {}).values()):
        return "\n".join(message.text or " " for message in messages[latest + 1 :])
    return ""
