"""Telling the user why no route was found, and which setting would give one."""

import json

from agentchaos.containment import how_to_allow
from agentchaos.history import Blocked, ModelError
from agentchaos.profile.roles import ANY_READ, ANY_WRITE, KnownRole
from agentchaos.rehearsal.stage import Stage
from agentchaos.rehearsal.takes import Take
from agentchaos.text import excerpt
from agentchaos.world.model.structured import decisions_in


def diagnose(stage: Stage, best: Take, runs: int) -> str:
    """It is the reason of every scenario, so that the terminal gives it once."""
    where, remedy = _obstacle(stage, best)
    refused = [event.address for event in best.result.history.of(Blocked)]
    if refused and "allow_hosts" not in where:
        remedy = f"It was refused {how_to_allow(refused)}. {remedy}"
    tried = f"{runs} calm runs" if runs > 1 else "a calm run"
    return f"rehearsal found no route in {tried}: {where}, and the agent {how_it_ended(best)}. {remedy}".rstrip()


def how_it_ended(take: Take) -> str:
    if take.halt:
        return f"was stopped ({take.halt.detail})"
    return f"{take.end.outcome} {excerpt(take.end.text, 300)}" if take.end else "never ended"


def _obstacle(stage: Stage, take: Take) -> tuple[str, str]:
    history = take.result.history
    last_reply = take.replies[-1][1].seq if take.replies else 0
    if errors := [error for error in history.of(ModelError) if error.seq > last_reply]:
        return f"the provider refused a request ({errors[-1].message or errors[-1].problem})", ""
    if blocked := [event.address for event in history.of(Blocked) if event.seq > last_reply]:
        return "the network is blocked", f"It needed {how_to_allow(blocked)}."
    if not take.replies:
        return "no model request was made", "Run with --show-output to see what it printed."
    request, reply = take.replies[-1]
    role = stage.profile.roles.get(request.role, KnownRole())
    last = f"the model last replied to the role that begins {excerpt(role.opening)}"
    script = f"roles = [{{ prompt = {json.dumps(_passage(take, request.role), ensure_ascii=False)}, "
    if take.answered_at is not None and request.purpose == "main":
        forms = '`answer_tool = "NAME"` or `answer = "{answer} DONE"`'
        advice = f"Have it return the model's answer. If it expects that in a form of its own, set {forms}."
        return "the model's final answer never came back", advice + _closing_call(stage, take, request.role)
    if take.answered_at is None and (called := [each.calls[0].name for _, each in take.replies if each.calls]):
        what = "the model was never shown that it worked" if take.hit else "the tool's double never ran"
        advice = "If the tool is your own, declare it under `reads` or `writes`, with `args` and `returns`."
        return f"the model called {called[0]}, but {what}", advice
    if not take.hit and (tools := [name for name in role.tools if name not in (ANY_READ, ANY_WRITE)]):
        untried = (
            "" if stage.may_call_real_tools else "Tools that have no double were not tried, as the run is not sealed. "
        )
        advice = f'If one leads to the plan\'s tools, set `{script}call = "NAME", reply = {{ ARGUMENT = "..." }} }}]`.'
        return f"no request offered a tool of the plan; {last}, which offers {', '.join(tools[:12])}", untried + advice
    said = excerpt(reply.text.replace(f" ({request.role})", ""), 120)
    lead = "" if take.hit or not take.wants_a_call else "no request offered tools in a form that the fake model knows; "
    return f"{lead}{last} with {said}", f'To say what it should reply, set `{script}reply = "..." }}]`.'


def _closing_call(stage: Stage, take: Take, key: str) -> str:
    """The search never sends the answer through a tool of the plan, since that tool's real body would have to run."""
    tools = take.roles[key]["tools"] if key in take.roles else {}
    if len(tools) != 1 or stage.project.answer is not None:
        return ""
    ((name, tool),) = tools.items()
    if name not in stage.project.tool_names or not (texts := decisions_in(tool["schema"]).texts):
        return ""
    settings = f'`answer_tool = "{name}"` and `answer = {{ {texts[0]} = "... {{answer}}" }}`'
    return f" If a certain call of {name} ends its work, give that call, which really runs, with {settings}."


def _passage(take: Take, key: str) -> str:
    """The first words of a role's prompt."""
    return " ".join(take.roles[key]["prompt"].strip().partition("\n")[0].split()[:8]) if key in take.roles else "..."
