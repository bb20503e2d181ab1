"""What a request is for: the task itself, a summary of it, or something on the side.

Rehearsal settles that for each role that it meets. What an agent asks only under pressure, such as for a summary or
an end, is guessed here from the shape of the request, and `hosts/asks.py` tests the guess. No word is understood.
"""

from collections.abc import Mapping
from typing import NamedTuple

from agentchaos.history import Purpose
from agentchaos.message import WireMessage
from agentchaos.profile import Profile
from agentchaos.text import shows, words
from agentchaos.wire.neutral import Conversation
from agentchaos.world.model.progress import holds_a_mark
from agentchaos.world.model.roles import OPENING_LENGTH, TRANSCRIPT, Speaker, without_numbers
from agentchaos.world.model.text_actions import text_protocol

_EDGE = 700


class Situation(NamedTuple):
    own_words: tuple[str, ...]
    """The task, then the instructions."""
    begun: bool
    """The model has replied before."""
    uses_tools: bool
    """The agent is known to offer tools."""
    roomy_length: float
    """Past so many characters, a conversation is long enough for an agent to want it shortened."""
    last_prompt: str = ""
    """The first message of the latest request at which the model took a step."""
    looping: bool = False
    answered: bool = False
    """Another role has given the final answer."""
    planned_tools: bool = True
    """False in a scenario that has none."""
    declared: Mapping[str, Purpose] = {}


class Intent(NamedTuple):
    purpose: Purpose
    ask: str = ""
    """If the purpose is a guess, the opening of the words that set this request apart."""


def intent_of(conversation: Conversation, speaker: Speaker, profile: Profile, now: Situation) -> Intent:
    if speaker.script:
        return Intent("main" if speaker.script.model or speaker.script.call else "aside")
    if speaker.callable and conversation.tool_choice != "none" and conversation.messages[-1].role == "tool":
        return Intent("main")
    purpose, settled = _by_role(conversation, speaker, profile, now)
    ask = "" if settled else _ask(conversation, speaker, now)
    for phrase, declared in now.declared.items() if ask else ():
        if without_numbers(phrase).casefold() in ask.casefold():
            return Intent(declared, phrase)
    return Intent(purpose, ask[:OPENING_LENGTH].strip() if now.begun else "")


def _by_role(conversation: Conversation, speaker: Speaker, profile: Profile, now: Situation) -> tuple[Purpose, bool]:
    """The purpose, and whether rehearsal has settled it."""
    known, shown = speaker.known, speaker.shown
    if speaker.callable or not (profile.roles or profile.rehearsing):
        return _by_shape(conversation, speaker, profile, now), False
    if known is None:
        return _of_a_stranger(conversation, speaker, profile, now), False
    if known.job == "works" or speaker.detour:
        return _by_shape(conversation, speaker, profile, now), False
    if known.job == "summarises":
        return "summary", False
    # A summariser may go under the same prompt as a role that is known.
    as_rehearsed = speaker.exact and (now.answered or shows(conversation.messages[-1].text, now.own_words[0]))
    purpose: Purpose = "main" if known.job == "writes" and not now.answered else "aside"
    return purpose, as_rehearsed or shown.opening != "{instructions}"


def _of_a_stranger(conversation: Conversation, speaker: Speaker, profile: Profile, now: Situation) -> Purpose:
    """For a request that offers none of the plan's tools, from a role that rehearsal has not met."""
    shown, workers = speaker.shown, [role for role in profile.roles.values() if role.job == "works"]
    if profile.marked and not now.planned_tools:
        return "main" if shown.tools else "aside"
    plain = shown.form in ("", TRANSCRIPT) and not shown.tools
    if plain or any(set(shown.tools) & set(role.tools) for role in workers):
        return _by_shape(conversation, speaker, profile, now)
    # A worker that is made to end keeps its form of answer.
    ending = any(shown.form in (role.form, *role.tools) for role in workers) and shown.form and not now.answered
    return "main" if ending else "aside"


def _by_shape(conversation: Conversation, speaker: Speaker, profile: Profile, now: Situation) -> Purpose:
    messages = conversation.messages
    if conversation.tools and conversation.tool_choice != "none":
        return "main"
    has_turns = any(message.role == "assistant" for message in messages)
    newcomer = now.begun and speaker.known is None and _has_another_prompt(messages, now)
    # A transcript that is to be summarised may quote the prompt that explains how to act in text.
    if text_protocol(conversation) and not (newcomer and not has_turns and holds_a_mark(messages[-1].text)):
        return "main"
    crowded = sum(len(message.text) for message in messages) > now.roomy_length
    if not now.uses_tools:
        return "summary" if newcomer and (crowded or (profile.routed and not now.looping)) else "main"
    # With none of the work in it there is nothing to summarise: it routes, screens or picks tools.
    if not any(words(_beside(message.text, now.own_words)) for message in messages if message.role != "system"):
        return "aside"
    # The agent took the tools away. In a loop, or with a short conversation kept, it is likelier to want an end.
    if has_turns:
        asks = newcomer or (messages[-1].role in ("user", "system") and not holds_a_mark(messages[-1].text))
        return "summary" if crowded and asks and not now.looping else "main"
    if not now.begun:
        return "aside"
    return "main" if now.looping and not crowded else "summary"


def _ask(conversation: Conversation, speaker: Speaker, now: Situation) -> str:
    """A prompt other than the last step's, or else what the agent itself has put after the conversation."""
    messages = conversation.messages
    first, last = messages[0], messages[-1]
    stands_alone = first.role == "system" or len(messages) == 1
    if stands_alone and not (speaker.exact and speaker.callable) and _has_another_prompt(messages, now):
        return without_numbers(_edges(first.text))
    # Where actions are written as text, a result is a message from the user.
    is_result = speaker.callable and not conversation.tools and (len(messages) < 3 or messages[-2].role == "assistant")
    if last.role not in ("user", "system") or is_result or last.text == now.own_words[0]:
        return ""
    return without_numbers(_edges(last.text))


def _has_another_prompt(messages: list[WireMessage], now: Situation) -> bool:
    this, last = (without_numbers(text[:_EDGE])[:OPENING_LENGTH] for text in (messages[0].text, now.last_prompt))
    return this != last


def _edges(text: str) -> str:
    """A request's own words are before or after the transcript that it may enclose."""
    return f"{text[:_EDGE]} {text[-_EDGE:]}" if len(text) > 2 * _EDGE else text


def _beside(text: str, own_words: tuple[str, ...]) -> str:
    text = _edges(text)
    for passage in own_words:
        text = text.replace(passage, "")
    return text
