"""What the model says to a guardrail, a router, a planner or a formatter."""

from agentchaos.faults.base import ModelTurn
from agentchaos.message import WireMessage
from agentchaos.scenario.spec import Scenario
from agentchaos.world.memory import Memory
from agentchaos.world.model.briefs import brief
from agentchaos.world.model.places import place_of
from agentchaos.world.model.reply_format import ReplyForm
from agentchaos.world.model.roles import Speaker
from agentchaos.world.model.routes import as_listed, way_to
from agentchaos.world.model.whereabouts import Whereabouts


def aside(
    messages: list[WireMessage], speaker: Speaker, agent: int, scenario: Scenario, memory: Memory, where: Whereabouts
) -> tuple[ModelTurn, ReplyForm, int]:
    """The reply, its form, and the position in the plan of an answer that it passes on."""
    profile, role, turn = memory.history.profile, speaker.role, ModelTurn("OK.", [], "aside")
    form = ReplyForm(speaker.answer_tool, template=role.reply, unrehearsed=not (speaker.known or profile.marked))
    if final := where.final_of_another(speaker, memory.agents[agent]):
        form.template = role.reply if role.closing is None else role.closing or None
        if role.job != "aside" or not speaker.known:
            turn.text = final.text.removesuffix(f" ({where.role_of(final)})")
        if role.job == "writes" and final.complete:
            turn.move = final.move
    elif role.ways or role.job == "briefs":
        progress = where.progress(messages, memory.agents[agent], speaker)
        position = progress.position + bool(progress.calls)
        if role.job == "briefs":
            turn.text = brief(scenario, messages, agent, position)
        for call in place_of(scenario, agent, position).step.calls[:1]:
            later = [as_listed(str(each.call), scenario) for step in scenario.model for each in step.calls]
            way = way_to(as_listed(str(call.call), scenario), role, profile, later)
            form.template = way.reply if way and not way.call else form.template
    if speaker.script:
        form.template = speaker.script.reply
    return turn, form, final.position if final else 0
