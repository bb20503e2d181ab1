"""From the runs of a search to what each role does, and the ways between them."""

from collections.abc import Mapping
from dataclasses import replace

from agentchaos.profile import Profile
from agentchaos.profile.roles import Way
from agentchaos.rehearsal.diagnosis import how_it_ended
from agentchaos.rehearsal.takes import Take


def settle_jobs(profile: Profile, best: Take, takes: list[Take]) -> None:
    useful = [take for take in takes if take is best or (take.worked and take.answered_at is not None)]
    for take in sorted(useful, key=lambda take: take is best):
        _note_ways(profile, take)
        _follow_markers(profile, take)
    # A branch may need an answer tool or a label of its own. The best run has the last word.
    for take in sorted(useful, key=lambda take: take is best):
        for (key, attribute), value in take.choices.items():
            if attribute == "detour" and not value.carries_calls:
                continue
            if take is best or key not in best.roles:
                setattr(profile.roles[key], attribute, value)


def _note_ways(profile: Profile, take: Take) -> None:
    for key in take.roles:
        role, detour = profile.roles[key], take.choices.get((key, "detour"))
        onward = take.after(key)
        if not any(profile.roles[other].tools for other in onward) or not (detour or not role.tools):
            continue
        way = replace(detour, to=onward) if detour else Way(reply=take.choices.get((key, "reply")), to=onward)
        known = next((old for old in role.ways if (old.call, old.reply) == (way.call, way.reply)), None)
        if known is None:
            role.ways.append(way)
        elif not detour and len(take.choices) <= 1:
            known.to = way.to


def _follow_markers(profile: Profile, take: Take) -> None:
    roles = profile.roles
    workers = [request.role for request, reply in take.replies if request.purpose == "main"]
    heard = {key for key in take.roles if key in take.returned or take.passed_on(key)}
    callers = list(dict.fromkeys(request.role for request, reply in take.replies if reply.move == "call"))
    for key in take.roles:
        role = roles[key]
        if (key, "detour") in take.choices:
            role.job = "works"
        elif key in workers and role.tools:
            others = [other for other in workers if other != key and roles[other].tools]
            # One that nobody listens to, beside one that is heard, keeps notes or the like.
            unheard = key not in heard and heard & set(others) and not take.hit
            if unheard and not any(attribute == "detour" for _, attribute in take.choices):
                role.job = "aside"
            elif key in callers[:-1]:
                role.job = "briefs"  # They work side by side, and the plan is to be carried out once.
        elif take.returned[-1:] == [key] and not set(workers) & set(take.returned) - {key}:
            role.job = "writes"
        elif role.job != "summarises" and key not in workers:
            role.job = "briefs" if take.passed_on(key) else role.job
        elif (key, "reply") in take.choices and key not in workers:
            role.job = "aside"
        last = max(reply.seq for request, reply in take.replies if request.role == key) if key in workers else None
        ended = any(reply.seq == last and reply.move == "answer" for _, reply in take.replies)
        later = [request.role for request, reply in take.replies if ended and reply.seq > (last or 0)]
        role.hands_back |= any(other in workers or roles[other].ways for other in later)


def drop_unusable_tools(profile: Profile, reached: list[str], first_in: Mapping[str, Take]) -> None:
    """No scenario should plan a call of a tool that takes the answer, or that the model cannot get to."""
    roles = profile.roles
    usable = {name for key in reached if roles[key].job == "works" for name in roles[key].tools}
    for key, role in roles.items():
        why = "only a role on the side is offered it"
        if role.job == "works":
            why = "the way to it does not end well" + (
                f": the agent {how_it_ended(first_in[key])}" if key in first_in else ""
            )
        for name in (set(role.tools) - usable) & profile.tools.keys():
            profile.tools[name].flaw = why
        for name in {role.form, role.answer_tool} - usable | {role.answer_tool}:
            profile.tools.pop(name, None)


def double_dead_ends(profile: Profile, takes: list[Take]) -> None:
    """A function that consults an agent with no tools, and then returns to its caller, is a tool like any other."""
    for take in takes:
        for (key, attribute), way in take.choices.items():
            tool = profile.tools.get(way.call) if attribute == "detour" else None
            resumed = sum(request.role == key for request, _ in take.replies) > 1
            if tool and tool.kind == "agent" and resumed and not any(profile.roles[r].tools for r in take.after(key)):
                profile.tools[tool.name] = tool.guessed_again()
