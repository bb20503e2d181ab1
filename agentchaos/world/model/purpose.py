"""What a request is for: the task itself, a summary of it, or something on the side.

Rehearsal settles that for each role that it meets. Wording is only for a request that calm runs never make,
such as one for a summary or for an end, and for the fixture, which has no rehearsal.
"""

import re
from dataclasses import replace
from typing import Literal, NamedTuple

from agentchaos.profile import Profile
from agentchaos.text import shows, words
from agentchaos.wire.neutral import Conversation
from agentchaos.world.model.roles import TRANSCRIPT, Speaker
from agentchaos.world.model.text_actions import text_protocol

Purpose = Literal["main", "summary", "aside"]

_MENTIONS_SUMMARY = re.compile(
    r"summar|condens|compress|compact|recap\b|context extraction|zusammenfass|r[eé]sum[eé]z|摘要|总结|要約|요약|สรุป",
    re.I,
)
_ASKS_FOR_SUMMARY = re.compile(
    r"\b(?:summari[sz]e|condense|(?:write|create|provide|produce|give|generate|extend)\b[\w\s,]{0,40}\bsummary|"
    r"recap (?:the|this|our|what|everything)|fasse? [\w\s,]{0,60} zusammen|"
    r"r[eé]sum[ea]z? (?:la|cette|esta|a) convers\w+)\b|"
    r"(?:总结|總結)(?:以上|一下|上述)|要約して",
    re.I,
)
_DEMANDS_AN_END = re.compile(
    r"final (?:answer|response|reply)|\b(?:step|iteration|turn|call)s? (?:limit|budget|cap)\b|"
    r"\bmax(?:imum)?[\w\s-]{0,30}(?:steps|iterations|turns)|stop (?:calling|using)|no more tool",
    re.I,
)
_ASKS_FOR_NOTES = re.compile(
    r"^(?=.*\b(?:without|not|don.t) (?:call|us)\w* (?:any |a )?tools?\b)"
    r"(?=.*\b(?:progress|so far|hand-?over|notes?)\b)",
    re.I | re.S,
)
_MENTIONS_PLAN = re.compile(r"\bplan(?:s|ner|ning)?\b", re.I)
_EDGE = 700


class Situation(NamedTuple):
    own_words: tuple[str, ...]
    """The task, then the instructions. They may speak of summaries without asking for one."""
    begun: bool
    """The model has replied before."""
    uses_tools: bool
    """The agent is known to offer tools."""
    roomy_length: float
    """Past so many characters, a conversation is long enough for an agent to want it shortened."""
    answered: bool = False
    """Another role has given the final answer."""
    planned_tools: bool = True
    """False in a scenario that has none."""


def purpose_of(conversation: Conversation, speaker: Speaker, profile: Profile, now: Situation) -> Purpose:
    if speaker.script:
        return "main" if speaker.script.model or speaker.script.call else "aside"
    if speaker.callable or not (profile.roles or profile.rehearsing):
        return by_wording(conversation, now)
    if speaker.known is None:
        return _of_a_stranger(conversation, speaker, profile, now)
    job = speaker.known.job
    if job == "works" or speaker.detour:
        return by_wording(conversation, now)
    # A summariser may go under the same prompt as a role that is known.
    in_doubt = not speaker.exact or not (now.answered or shows(conversation.messages[-1].text, now.own_words[0]))
    if job == "summarises" or (in_doubt and speaker.shown.opening == "{instructions}" and _asks(conversation, now)):
        return "summary"
    return "main" if job == "writes" and not now.answered else "aside"


def _of_a_stranger(conversation: Conversation, speaker: Speaker, profile: Profile, now: Situation) -> Purpose:
    """For a request that offers none of the plan's tools, from a role that rehearsal has not met."""
    shown, workers = speaker.shown, [role for role in profile.roles.values() if role.job == "works"]
    if profile.marked and not now.planned_tools:
        return "main" if shown.tools else "aside"
    if shown.form in ("", TRANSCRIPT) and not shown.tools:
        return by_wording(conversation, now)
    if shown.tools and any(set(shown.tools) & set(role.tools) for role in workers):
        return by_wording(conversation, now)
    if _asks(conversation, now) and not now.answered:
        return "summary"
    # A worker that is made to end keeps its form of answer.
    ending = any(shown.form in (role.form, *role.tools) for role in workers) and shown.form and not now.answered
    return "main" if ending else "aside"


def _asks(conversation: Conversation, now: Situation) -> bool:
    """Whether it asks for a summary in so many words."""
    prompts = (m.text for m in (conversation.messages[0], conversation.messages[-1]) if m.role in ("system", "user"))
    said = any(_ASKS_FOR_SUMMARY.search(_edges(text, now.own_words)) for text in prompts)
    return said and by_wording(replace(conversation, tools=[]), now._replace(uses_tools=True)) == "summary"


def by_wording(conversation: Conversation, now: Situation) -> Purpose:
    own_words, begun, uses_tools, roomy_length, *_ = now
    messages = conversation.messages
    last = messages[-1]
    has_tools = bool(conversation.tools) and conversation.tool_choice != "none"
    if has_tools and (last.role == "tool" or len(messages) < 2 or messages[-2].role != "tool"):
        return "main"
    ask = "" if last.role in ("tool", "assistant") else _edges(last.text, own_words)
    if len(last.text) < 2 * _EDGE and _DEMANDS_AN_END.search(ask):
        return "main"
    asks_for_notes = _ASKS_FOR_NOTES.search(ask) and _length(conversation) > roomy_length / 4
    asks_for_summary = begun and (asks_for_notes or _ASKS_FOR_SUMMARY.search(ask))
    if has_tools:
        return "summary" if asks_for_summary and "[steps done" not in ask else "main"
    if text_protocol(conversation) and not asks_for_summary:
        return "main"
    system = " ".join(
        _edges(m.text, own_words) for m in messages[:2] if m.role == "system" and "[steps done" not in m.text
    )
    if asks_for_summary or (begun and _ASKS_FOR_SUMMARY.search(system)):
        return "summary"
    if not uses_tools:
        return "main"
    if _MENTIONS_PLAN.search(system) and _MENTIONS_PLAN.search(ask):
        return "aside"
    # With none of the work in it there is nothing to summarise: it routes, screens or picks tools.
    if not any(words(_edges(m.text, own_words)) for m in messages if m.role != "system"):
        return "aside"
    if begun and _MENTIONS_SUMMARY.search(system if "[steps done" in ask else f"{system} {ask}"):
        return "summary"
    # The agent took the tools away. With a short conversation kept, it wants an end; otherwise, a digest.
    if any(message.role == "assistant" for message in messages):
        crowded = _length(conversation) > roomy_length
        return "summary" if crowded and words(ask) and "[steps done" not in ask else "main"
    return "summary" if begun else "aside"


def _length(conversation: Conversation) -> int:
    return sum(len(message.text) for message in conversation.messages)


def _edges(text: str, own_words: tuple[str, ...]) -> str:
    """A request's wording is before or after the transcript that it may enclose."""
    if len(text) > 2 * _EDGE:
        text = f"{text[:_EDGE]} {text[-_EDGE:]}"
    for passage in own_words:
        text = text.replace(passage, "")
    return text
