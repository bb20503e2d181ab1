"""Telling which of an agent's roles a request comes from."""

import re
from dataclasses import dataclass
from itertools import takewhile
from zlib import crc32

from agentchaos.profile import Profile
from agentchaos.profile.roles import ANY_READ, ANY_WRITE, KnownRole, Way
from agentchaos.scenario.plan import RoleScript
from agentchaos.scenario.spec import Scenario
from agentchaos.text import shows
from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.world.model.reply_format import offered_name
from agentchaos.world.model.structured import actions_in
from agentchaos.world.model.text_actions import text_protocol

OPENING_LENGTH = 60
_WITH_A_DIGIT = re.compile(r"[a-zA-Z-]*\d[a-zA-Z\d-]*")
_AS_LETTERS = str.maketrans("0123456789", "ghijkmnpqr")
TRANSCRIPT = "text, after tool calls"


@dataclass(slots=True)
class Speaker:
    """The role behind one request."""

    key: str
    """Letters only, so that as a marker in a reply it passes for no id or amount."""
    shown: KnownRole
    """What the request shows of it."""
    known: KnownRole | None
    exact: bool
    """False if it only resembles the role that is known."""
    callable: set[str]
    """The scenario's tools that the request offers."""
    form_tool: OfferedTool | None
    """A tool that is only the form in which it must reply."""
    script: RoleScript | None

    @property
    def role(self) -> KnownRole:
        return self.known or self.shown

    @property
    def answer_tool(self) -> str:
        return self.form_tool.name if self.form_tool else self.role.answer_tool

    @property
    def detour(self) -> Way | None:
        if self.script and self.script.call:
            return Way(call=self.script.call, reply=self.script.reply)
        return self.known.detour if self.known else None


class Speakers:
    """Most requests open just as the one before did, and so come from the same role."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._last: tuple[tuple[Conversation, Scenario, str], Speaker] | None = None

    def of(self, conversation: Conversation, scenario: Scenario, task: str) -> Speaker:
        given = _heading(conversation), scenario, task
        if self._last is None or self._last[0] != given:
            self._last = given, _speaker_of(*given, self._profile)
        return self._last[1]


def _heading(whole: Conversation) -> Conversation:
    """All of a request that can tell its role: the offer, the form of reply, and the messages up to a first call."""
    messages = []
    for message in whole.messages:
        messages.append(message)
        if message.calls:
            break
    return Conversation(
        whole.model, messages, whole.tools, whole.tool_choice, whole.forced_tool, output_schema=whole.output_schema
    )


def _speaker_of(conversation: Conversation, scenario: Scenario, task: str, profile: Profile) -> Speaker:
    offered = {offered_name(name, conversation.tools): name for name in scenario.tools}
    form_tool = _form_tool(conversation, offered, profile)
    schema = form_tool.parameters if form_tool else conversation.output_schema
    names = [] if form_tool else [tool.name for tool in conversation.tools]
    planned = {offered[name] for name in names if name in offered}
    if not names:
        planned = set(scenario.tools) if text_protocol(conversation) else actions_in(schema, scenario.tools)
    of_the_job = {name: ANY_WRITE if spec.write else ANY_READ for name, spec in scenario.tools.items() if not spec.own}
    own = sorted(name for name in names if offered.get(name) not in of_the_job)
    kinds = sorted({of_the_job[name] for name in planned if name in of_the_job})
    if not names and text_protocol(conversation):
        kinds = [ANY_READ, ANY_WRITE]

    fields = list(map(str, _fields(schema)))
    form = form_tool.name if form_tool else ", ".join(fields) or "JSON" * (schema is not None)
    if not (form or names or kinds) and any(message.calls for message in conversation.messages):
        form = TRANSCRIPT  # It may be a worker whose tools were taken away, under the same prompt as a planner's.
    opening = _opening(conversation, task, scenario.instructions)
    shown = KnownRole(opening=opening, tools=[*own, *kinds], form=form, fields=fields, model=conversation.model)
    digest = crc32(repr((opening, own, bool(kinds), form)).encode(errors="replace"))
    key = f"{digest:08x}".translate(_AS_LETTERS)
    exact = key in profile.roles
    if not exact and not profile.marked:
        key = _resembling(shown, profile) or key
    return Speaker(key, shown, profile.roles.get(key), exact, planned, form_tool, _script(conversation, scenario))


def prompt_of(conversation: Conversation) -> str:
    """What comes before the model's first turn."""
    return "\n".join(m.text for m in takewhile(lambda m: m.role in ("system", "user"), conversation.messages))


def _form_tool(conversation: Conversation, planned: dict[str, str], profile: Profile) -> OfferedTool | None:
    tools = conversation.tools
    only = tools[0].name if len(tools) == 1 and conversation.tool_choice == "required" else None
    name = conversation.forced_tool or only
    if name is None or name in planned or (name in profile.tools and profile.tools[name].kind == "function"):
        return None
    return next((tool for tool in tools if tool.name == name), None)


def _fields(schema: object) -> list[object]:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return list(properties) if isinstance(properties, dict) else []


def _opening(conversation: Conversation, task: str, instructions: str) -> str:
    """A whole prompt would split one role in two, at a date or a user's name."""
    first = conversation.messages[0].text if conversation.messages else ""
    text = first[: 8 * OPENING_LENGTH + len(task) + len(instructions)]
    text = text.replace(instructions, "{instructions}") if instructions else text
    if task and task in text:
        text = text.partition(task)[0] + "{task}"
    return without_numbers(text[: 4 * OPENING_LENGTH])[:OPENING_LENGTH]


def without_numbers(text: str) -> str:
    return _WITH_A_DIGIT.sub("#", " ".join(text.split()))


def _resembling(shown: KnownRole, profile: Profile) -> str | None:
    """Under pressure an agent rewrites a role's prompt or narrows its tools, but seldom both."""
    tools, roles = set(shown.tools), profile.roles.items()
    workers = {role.opening for role in profile.roles.values() if role.job == "works"}
    for key, role in roles:
        if role.opening == shown.opening:
            narrowed = tools and tools <= set(role.tools) and role.form == shown.form
            plain = not (tools or role.tools) and {role.form, shown.form} <= {"", TRANSCRIPT}
            if narrowed or (plain and shown.opening not in workers):
                return key
    distinctive = tools or shown.form not in ("", "JSON", TRANSCRIPT)
    alike = [key for key, role in roles if distinctive and (role.tools, role.form) == (shown.tools, shown.form)]
    if shown.fields and not alike:  # A fallback may ask another provider for the same fields, in that one's way.
        alike = [key for key, role in roles if (role.tools, {*role.fields}) == (shown.tools, {*shown.fields})]
    return alike[0] if len(alike) == 1 else None


def _script(conversation: Conversation, scenario: Scenario) -> RoleScript | None:
    prompt = prompt_of(conversation) if scenario.roles else ""
    return next((script for script in scenario.roles if shows(prompt, script.prompt)), None)
