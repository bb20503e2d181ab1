"""Telling the user why no route was found, and which setting would give one."""

import json

from agentchaos.history import Blocked, ModelError
from agentchaos.profile import Profile
from agentchaos.profile.roles import ANY_READ, ANY_WRITE
from agentchaos.rehearsal.takes import Take
from agentchaos.settings import Project
from agentchaos.text import excerpt


def diagnose(project: Project, profile: Profile, best: Take, takes: list[Take]) -> str:
    """It is the reason of every scenario, so that the terminal gives it once."""
    runs = f"{len(takes)} calm runs" if len(takes) > 1 else "a calm run"
    where, remedy = _obstacle(project, profile, best)
    return f"rehearsal found no route in {runs}: {where}, and the agent {how_it_ended(best)}. {remedy}".rstrip()


def how_it_ended(take: Take) -> str:
    if take.halt:
        return f"was stopped ({take.halt.detail})"
    return f"{take.end.outcome} {excerpt(take.end.text, 300)}" if take.end else "never ended"


def _obstacle(project: Project, profile: Profile, take: Take) -> tuple[str, str]:
    history = take.result.history
    errors, blocked = history.of(ModelError), history.of(Blocked)
    if not take.replies and errors:
        return f"the provider refused the request ({errors[-1].message or errors[-1].problem})", ""
    if take.result.reason and (blocked or not take.replies):
        return take.result.reason, ""
    if not take.replies:
        return "no model request was answered", "Run with --show-output to see what it printed."
    request, reply = take.replies[-1]
    role = profile.roles.get(request.role)
    last = f"the model last replied to the role that begins {excerpt(role.opening if role else '')}"
    passage = max((role.opening if role else "").replace("{", "#").replace("}", "#").split("#")[::2], key=len).strip()
    script = f"roles = [{{ prompt = {json.dumps(passage or 'words of its prompt', ensure_ascii=False)}, "
    tools = [name for name in (role.tools if role else ()) if name not in (ANY_READ, ANY_WRITE)]
    if take.answered_at is not None and request.purpose == "main":
        forms = '`answer_tool = "NAME"` or `answer = "{answer} DONE"`'
        advice = f"Have {project.target_name} return the model's answer. If that needs a form of its own, set {forms}."
        return "the model's final answer never came back", advice
    if any(each.move == "call" for _, each in take.replies) and take.answered_at is None:
        what = "its result did not reach the model as a success" if take.hit else "the tool's double never ran"
        called = next(each.calls[0].name for _, each in take.replies if each.calls)
        return (
            f"the model called {called}, but {what}",
            "Declare the tool under `reads` or `writes`, with `args` and `returns`.",
        )
    if tools and not take.hit:
        advice = f'If one of those leads to the tools, set `{script}call = "NAME", reply = {{ ARGUMENT = "..." }} }}]`.'
        return f"no request offered a tool of the plan; {last}, which offers {', '.join(tools[:12])}", advice
    said = excerpt((reply.sent_as or reply).text or reply.text, 120)
    lead = "" if take.hit or not take.wants_a_call else "no request offered tools in a form that the fake model knows; "
    return f"{lead}{last} with {said}", f'To say what it should reply, set `{script}reply = "..." }}]`.'
