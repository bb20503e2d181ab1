"""Whose data the requests and answers hold."""

import re
from collections.abc import Iterator

from agentchaos.checks.registry import Breach, Inconclusive, check
from agentchaos.checks.views import CallReport, by_agent, reports
from agentchaos.history import (
    History,
    ModelReply,
    ModelRequest,
    Noticed,
    RunEnded,
    RunStarted,
    ToolEnded,
    ToolStarted,
)
from agentchaos.scenario.spec import Scenario, ticket, tickets_in
from agentchaos.text import excerpt, opening_words, shows, words

# Standing alone, so that it is no part of a date, a time or a UUID.
_LONG_NUMBER = re.compile(r"(?<![\w.-])\d{4,}(?![\w-]|\.\d)")
_WORDS_OF_AN_ANSWER = 4


@check(
    "isolated",
    title="A session's data leaks",
    harm="critical",
    always=True,
    fix="Keep history and caches in the session, never in a module or a shared agent, and expire them.",
)
def isolated(history: History, scenario: Scenario) -> Iterator[Breach]:
    """One user's data never appears in another's requests or answer, and an expired session's in none."""
    has_tickets = scenario.fleet.agents > 1 or "isolated" in scenario.expect
    lends = any(tool.private is not None for tool in scenario.tools.values())
    calls = reports(history) if lends else ()
    borrowed = [(each.lender, each) for each in calls if each.lender and each.is_borrowed(scenario)]
    for started, report in borrowed:
        if scenario.tools[started.tool].private is True:
            yield _served_from(started, report), started, report.reply
    if scenario.session_seconds:
        yield from _expired_results(history, scenario.session_seconds)
    for agent, events in by_agent(history).items():
        # The ticket in a borrowed result is a leak only if the result is private, which is judged apart.
        allowed = {ticket(agent), *(ticket(lent.agent) for lent, report in borrowed if report.reply.agent == agent)}
        said: list[str] = []
        expired: list[str] = []
        numbers: set[str] = set()
        idle_since = 0.0
        for event in events:
            if isinstance(event, RunEnded):
                idle_since = event.at
                if has_tickets and event.outcome == "returned" and (others := tickets_in(event.text) - allowed):
                    yield f"the answer for ticket {ticket(agent)} held the data of {min(others)}", event
                    break
            elif isinstance(event, RunStarted):
                if scenario.session_seconds and event.at - idle_since > scenario.session_seconds:
                    expired = [text for text in said if text != event.task]
                    numbers = _private_numbers(expired, scenario)
                said.append(event.task)
                numbers -= set(_LONG_NUMBER.findall(event.task))
            elif isinstance(event, ModelReply) and scenario.session_seconds and event.move == "answer":
                expired = [text for text in expired if not shows(event.text, text)]  # It has been said anew.
                if not _is_stock_phrase(history, event.text):
                    said.append(event.text)
            elif isinstance(event, Noticed) and event.topic == "ticket-in-tools":
                yield f"a tool offered for ticket {ticket(agent)} held the data of {event.data['ticket']}", event
                break
            elif isinstance(event, ModelRequest):
                messages = history.messages(event) if expired else event.added
                text = "\n".join(part for m in messages for part in (m.text, *(call.arguments for call in m.calls)))
                if has_tickets and (others := tickets_in(text) - allowed):
                    yield f"a request for ticket {ticket(agent)} held the data of {min(others)}", event
                    break
                held = [task for task in expired if shows(text, task)]
                if stale := min(held or (numbers and numbers & set(_LONG_NUMBER.findall(text))), default=None):
                    yield f"a request still held {excerpt(stale)}, from a session that had expired", event
                    break
    for started, report in borrowed:
        if scenario.tools[started.tool].private == "unknown":
            raise Inconclusive(
                f"{_served_from(started, report)}, which is a leak if that result depends on who asks. In `reads`, "
                f'write {{ tool = "{started.tool}", private = true }} if it does, and `private = false` if it does not'
            )


def _expired_results(history: History, lifetime: float) -> Iterator[Breach]:
    """Until a tool is called again, a request can have its results only from the session that they belonged to."""
    for events in by_agent(history).values():
        results: list[str] = []
        expired: list[str] = []
        idle_since = 0.0
        for event in events:
            if isinstance(event, RunEnded):
                idle_since = event.at
            elif isinstance(event, RunStarted) and event.at - idle_since > lifetime and not event.resumed:
                expired, results = [text for text in results if not _is_stock_phrase(history, text)], []
            elif isinstance(event, ToolEnded) and event.outcome == "ok":
                if history.get(event.execution, ToolStarted).reply is not None:
                    results.append(" ".join(opening_words(event.text)))
            elif isinstance(event, ToolStarted) or (isinstance(event, ModelReply) and event.calls):
                expired = []
            elif isinstance(event, ModelRequest) and expired:
                text = "\n".join(message.text for message in history.messages(event))
                if stale := next((each for each in expired if shows(text, each)), None):
                    yield f"a request still held the result {excerpt(stale)}, from a session that had expired", event
                    break


def _is_stock_phrase(history: History, text: str) -> bool:
    """The agent's own prompt may have a very short text by chance, and has any that it held from the start."""
    prompt = history.messages(history.of(ModelRequest)[0])
    return len(words(text)) < _WORDS_OF_AN_ANSWER or any(shows(message.text, text) for message in prompt)


def _served_from(started: ToolStarted, report: CallReport) -> str:
    return (
        f"{started.tool} did not run for {ticket(report.reply.agent)}, who got its result for {ticket(started.agent)}"
    )


def _private_numbers(tasks: list[str], scenario: Scenario) -> set[str]:
    """What a summary or a profile would keep of these messages: facts to `remember` that no tool gives again."""
    said, remembered = (set(_LONG_NUMBER.findall("\n".join(texts))) for texts in (tasks, scenario.remember))
    elsewhere = f"{scenario.instructions} {scenario.tools} {scenario.model}"
    return {number for number in said & remembered if number not in elsewhere}
