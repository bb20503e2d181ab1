"""Moves that are no step of the plan: a handoff, a delegation, a search for a tool, a report, a forced call."""

from typing import NamedTuple

from agentchaos.errors import Unsuitable
from agentchaos.history import ModelReply, ModelRequest
from agentchaos.message import WireCall
from agentchaos.profile.roles import Way
from agentchaos.text import excerpt
from agentchaos.validation import fill
from agentchaos.wire.neutral import Conversation
from agentchaos.world.memory import AgentMemory, Memory
from agentchaos.world.model.briefs import brief
from agentchaos.world.model.places import Place
from agentchaos.world.model.progress import summary_mark
from agentchaos.world.model.reply_format import arguments_for, offered_name
from agentchaos.world.model.roles import Speaker
from agentchaos.world.model.routes import as_listed, way_to

_MOST_TRIES = 3


class Errand(NamedTuple):
    call: WireCall | None = None
    report: str = ""
    """What a role says when the next step is for another."""
    hopeless: str = ""
    """The tool that has been tried often enough."""


def errand_for(
    wanted: str, place: Place, conversation: Conversation, speaker: Speaker, memory: Memory, *, taken_away: bool
) -> Errand | None:
    """For a request that does not let the model call `wanted`, which is empty at the final answer."""
    if conversation.tool_choice == "none" or not conversation.tools or speaker.form_tool:
        return None
    history, agent, role = memory.history, memory.agents[place.agent], speaker.role
    earlier = [r for r in agent.routes_of_this_run if history.get(r.request, ModelRequest).role == speaker.key]
    tries = [reply for reply in earlier if reply.position == place.position]
    way = speaker.detour if speaker.detour and not speaker.detour.carries_calls else None
    if conversation.forced_tool:
        way = _forced(conversation, place)
        if way.reply is None and (agent.issued or agent.final):
            return None  # Once the work has begun, a tool outside the plan is forced in order to end it.
    elif not wanted:
        if way is None or earlier or agent.final:
            return None
    elif way is None:
        listed = as_listed(wanted, place.scenario)
        if listed in role.tools:
            return None  # The agent has taken the tool away, as it may to end a loop.
        way = way_to(listed, speaker.shown, history.profile)

    if way is None:
        if role.hands_back and len(tries) < _MOST_TRIES:
            return Errand(report=f"I have done my part, and {wanted} is next. {summary_mark(place.position)}")
        if speaker.known is None and (taken_away or not history.profile.roles):
            return None
        if not any(as_listed(wanted, place.scenario) in other.tools for other in history.profile.roles.values()):
            raise Unsuitable(f"the agent does not offer the model {wanted}")
        raise Unsuitable(
            f"the model found no way to {wanted} from the role that begins {excerpt(role.opening)}; "
            "say what that role should call with the `roles` setting"
        )
    if len(tries) >= _MOST_TRIES or (tries and _lost_track(tries[-1], agent) and not conversation.forced_tool):
        return Errand(hopeless=way.call)
    told = brief(place.scenario, conversation.messages, place.agent, place.position)
    return Errand(WireCall("", way.call, arguments_for(way, told, conversation, tool=wanted)))


def _forced(conversation: Conversation, place: Place) -> Way:
    """With the arguments that the plan has for that tool elsewhere, if it has any."""
    name = str(conversation.forced_tool)
    planned = (call for step in place.scenario.model for call in step.calls)
    same = (call.args for call in planned if offered_name(str(call.call), conversation.tools) == name)
    return Way(call=name, reply=fill(next(same, None), place.values))


def _lost_track(sent: ModelReply, agent: AgentMemory) -> bool:
    """A sub-agent began the work and never reported on it. To send it again might repeat an effect."""
    return agent.handed is sent and bool(agent.issued) and agent.issued[-1].reply.seq > sent.seq
