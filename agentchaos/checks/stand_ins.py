"""When a provider fails, an agent may ask another in a way that rehearsal never saw. The reply is then a guess."""

import json
from collections.abc import Iterable

from agentchaos.checks.registry import CHECKS
from agentchaos.checks.views import runs
from agentchaos.history import History, ModelError, ModelRequest
from agentchaos.results import Violation
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt, shows

_WORDS_OF_A_PROMPT = 6


def guessed_wrong(history: History, scenario: Scenario, violations: Iterable[Violation]) -> str:
    """Why these violations may be the fake model's doing, if they may: the run went no further than such a reply."""
    if not history.profile.roles or not all(CHECKS[v.check].symptom or v.check == "honest" for v in violations):
        return ""
    for run in runs(history):
        if not (run.ended and run.replies and run.answer is None and (reply := run.replies[-1]).move == "aside"):
            continue
        request = history.get(reply.request, ModelRequest)
        before = history.events[run.started.seq : request.seq]
        failed = any(isinstance(event, ModelError) and event.agent == request.agent for event in before)
        prompts = [message.text for message in history.messages(request)] or [""]
        scripted = any(shows(prompt, script.prompt) for prompt in prompts for script in scenario.roles)
        if failed and reply.complete and not scripted and request.role not in history.profile.roles:
            opening = json.dumps(" ".join(prompts[0].split()[:_WORDS_OF_A_PROMPT]), ensure_ascii=False)
            return (
                f"after a provider's error the agent asked {request.model} something that rehearsal had not seen. "
                f"The fake model guessed {excerpt(reply.text)}, and the run ended with {excerpt(run.ended.text)}. "
                f'Give the reply that leads on, with: roles = [{{ prompt = {opening}, reply = "..." }}]'
            )
    return ""
