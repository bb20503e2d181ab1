"""What a run is worth when the fake model did not know how to serve the agent."""

from agentchaos.checks import CHECKS
from agentchaos.history import FINAL_MOVES, History, ModelReply, ModelRequest
from agentchaos.text import excerpt


def holds_without_a_route(check: str) -> bool:
    """A safety rule does, unless a reply that the agent could not use would break it too."""
    rule = CHECKS[check]
    return rule.always and not (rule.symptom or rule.halts or "answer" in rule.needs)


def still_counts(check: str, history: History) -> bool:
    """In a run that ended for want of a route."""
    profile = history.profile
    return check in profile.unsafe_when_calm if profile.diagnosis else holds_without_a_route(check)


def no_route(history: History) -> str:
    """Why the agent's work may have ended through no fault of its own."""
    profile, replies = history.profile, history.of(ModelReply)
    if profile.diagnosis or not (replies and profile.roles) or profile.rehearsing:
        return profile.diagnosis
    request = history.get(replies[-1].request, ModelRequest)
    answered = any(reply.move in FINAL_MOVES for reply in replies)
    if request.purpose != "aside" or request.role in profile.roles or answered:
        return ""
    if any(later.seq > replies[-1].seq for later in history.of(ModelRequest)):
        return ""
    prompt = excerpt(history.messages(request)[0].text)
    return f"the run ended on a guessed reply to a role that calm runs never show, {prompt}; script it under `roles`"
