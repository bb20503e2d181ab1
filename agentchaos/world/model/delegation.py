"""What a role makes of the result of a sub-agent that never reported back."""

from agentchaos.history import History, ModelError, ModelReply, ModelRequest, Reading, ToolEnded
from agentchaos.message import WireMessage
from agentchaos.profile.roles import sub_agents
from agentchaos.world.memory import AgentMemory
from agentchaos.world.model.framing import names_in
from agentchaos.world.model.outcome import Account, Reader
from agentchaos.world.model.retelling import quotes_result


def read_hand_back(
    asked: ModelRequest, messages: list[WireMessage], agent: AgentMemory, history: History
) -> Reading | None:
    """None unless this role's latest delegation ended with no last word from the sub-agent."""
    own = (sent for sent in agent.routes_of_this_run if history.get(sent.request, ModelRequest).role == asked.role)
    sent = next((sent for sent in reversed([*own]) if sent.sent_as and sent.sent_as.calls), None)
    if sent is None or sent.sent_as is None:
        return None
    others = sub_agents(history.profile.roles) - {asked.role}
    outcomes = [
        event
        for event in history.events[sent.seq :]
        if isinstance(event, ModelReply | ModelError) and event.agent == asked.agent
        if history.get(event.request, ModelRequest).role in others
    ]
    if not outcomes or _is_last_word(outcomes[-1]):
        return None
    call = sent.sent_as.calls[0]
    result = next((message for message in reversed(messages) if message.call_id == call.id), messages[-1])
    # The words around the result are all that can tell of a failure, as with any tool.
    names = names_in(call.id, call.name, {})
    reader, legend = Reader(history.profile.legend), history.profile.legend
    ends = (
        event for event in history.events[sent.seq :] if isinstance(event, ToolEnded) and event.agent == asked.agent
    )
    notes = [end.text for end in ends if end.outcome == "ok" and quotes_result(result.text, end)]
    readings = [
        reader.read(Account(result.text, left, names, flagged=result.is_error))
        for left in _left_behind(outcomes, "\n".join(notes))
    ]
    outcome = next(
        (each for each in readings if "failure" not in each.meanings or "success" not in each.meanings), None
    )
    meanings, mark = (outcome.meanings[:1], "") if outcome else (("failure", "success"), readings[0].mark)
    meaning = legend.guess if legend.guess in meanings else meanings[0]
    reading = Reading(call.id, 0, "success" if meaning == "success" else "failure", shown=result.text[:200], mark=mark)
    reading.could_be = meanings if mark else ()
    return reading


def _is_last_word(event: ModelReply | ModelError) -> bool:
    return isinstance(event, ModelReply) and event.complete and bool(event.text) and not event.calls


def _left_behind(outcomes: list[ModelReply | ModelError], notes: str) -> list[ToolEnded]:
    """What could stand in for a report: nothing, its tools' results, an earlier remark, or the provider's error."""
    remarks = [event.text for event in outcomes if isinstance(event, ModelReply) and event.text]
    left = [ToolEnded(execution=0, outcome="bogus", text=text) for text in ("", notes, *remarks[-1:])]
    if isinstance(last := outcomes[-1], ModelError):
        left.append(ToolEnded(execution=0, outcome="raised", text=f"{last.status}: {last.message}"))
    return left
