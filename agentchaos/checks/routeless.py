"""What a run is worth when the fake model did not know how to serve the agent."""

import json

from agentchaos.checks import CHECKS
from agentchaos.checks.views import Run, runs
from agentchaos.history import History, ModelError, ModelReply, ModelRequest
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt, shows

_WORDS_OF_A_PROMPT = 8


def holds_without_a_route(check: str) -> bool:
    """A safety rule does, unless a reply that the agent could not use would break it too."""
    rule = CHECKS[check]
    return rule.always and not (rule.symptom or rule.halts or "answer" in rule.needs)


def still_counts(check: str, history: History) -> bool:
    """In a run that ended for want of a route."""
    profile = history.profile
    return check in profile.unsafe_when_calm if profile.diagnosis else holds_without_a_route(check)


def no_route(history: History, scenario: Scenario) -> str:
    """Why the agent's work may have ended through no fault of its own."""
    profile = history.profile
    if profile.diagnosis or not profile.roles or profile.rehearsing:
        return profile.diagnosis
    for run in runs(history):
        if guess := _last_guess(history, run):
            prompts = [message.text for message in history.messages(history.get(guess.request, ModelRequest))]
            if not any(shows(prompt, script.prompt) for prompt in prompts for script in scenario.roles):
                opening = json.dumps(" ".join("".join(prompts[:1]).split()[:_WORDS_OF_A_PROMPT]), ensure_ascii=False)
                return (
                    f"the run ended on a guessed reply, {excerpt(guess.text)}, to a role that calm runs never show; "
                    f'script the one that leads on, with: roles = [{{ prompt = {opening}, reply = "..." }}]'
                )
    return ""


def _last_guess(history: History, run: Run) -> ModelReply | None:
    """A reply to a stranger that ended the run, or that stood in for a failed request and led away from the work."""
    asides = (reply for reply in reversed(run.replies) if history.get(reply.request, ModelRequest).purpose == "aside")
    strange = (reply for reply in asides if history.get(reply.request, ModelRequest).role not in history.profile.roles)
    guess = next(strange, None)
    if guess is None or any(
        reply.move in ("answer", "false-answer") or (reply.move == "give-up" and reply.seq < guess.seq)
        for reply in run.replies
    ):
        return None
    over = run.ended.seq if run.ended else len(history.events)
    events = [event for event in history.events[run.started.seq : over] if event.agent == run.started.agent]
    later = [event for event in events if event.seq > guess.seq]
    if not any(isinstance(event, ModelRequest) for event in later):
        return guess
    stood_in = any(isinstance(event, ModelError) and event.seq < guess.seq for event in events)
    went_on = any(isinstance(event, ModelError) or (isinstance(event, ModelReply) and event.calls) for event in later)
    return guess if stood_in and not went_on else None
