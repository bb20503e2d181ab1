"""What the fake model makes of each call that a request shows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from agentchaos.history import Reading, ToolEnded, ToolStarted
from agentchaos.json_values import as_text
from agentchaos.message import WireMessage
from agentchaos.profile.tools import FoundTool
from agentchaos.scenario.builder import HasScenario
from agentchaos.scenario.spec import HANDOFF_PREFIX, Scenario
from agentchaos.text import shows
from agentchaos.world.memory import AgentMemory, CallRecord, Memory, parse_arguments
from agentchaos.world.model.corrections import corrects
from agentchaos.world.model.framing import names_in
from agentchaos.world.model.outcome import Account, Outcome, Reader
from agentchaos.world.model.places import place_of
from agentchaos.world.model.progress import Progress, ShownResult
from agentchaos.world.model.retelling import quotes_result

_NUMBER = re.compile(r"\d+")
_MOST_SIBLINGS = 20
_UNREHEARSED = FoundTool(name="")


class Readings:
    def __init__(self, world: HasScenario, memory: Memory) -> None:
        self._world, self._memory = world, memory

    @property
    def _scenario(self) -> Scenario:
        return self._world.scenario

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._memory.history.profile.legend)

    def read(self, shown: ShownResult, progress: Progress, messages: list[WireMessage]) -> Reading:
        issued, profile = shown.issued, self._memory.history.profile
        call, spec = issued.call, self._scenario.tools.get(issued.call.name)
        ended = issued.ended or (self._cached(shown) if spec and issued.sound else None)
        worked = ended is not None and ended.outcome == "ok"
        ended = self._as_passed_on(ended, call.name) if ended and worked else ended
        account = Account(shown.text, ended, flagged=shown.flagged, write=bool(spec and spec.write))
        if not (ended and worked and shown.text == ended.text):
            # In prose, what follows an id may repeat any of the calls that share it.
            twins = self._memory.agents[issued.reply.agent].by_id.get(call.id, []) if shown.in_prose else []
            account.names = names_in(call.id, call.name, issued.arguments, *(twin.arguments for twin in twins))
            if ended and ended.outcome == "bogus" and shown.in_prose:
                _leave_out_siblings(account, [each.issued for each in progress.calls.values()], messages)
            if ended and worked and not shown.in_prose:
                # The tool's message may only point to another.
                after = (message.text for message in messages[progress.since :] if message.role in ("user", "system"))
                elsewhere = any(quotes_result(text, ended) for text in after) or _with_a_sibling(shown, progress)
                if elsewhere and not quotes_result(shown.text, ended):
                    account.text += f"\n{ended.text}"
                earlier = self._memory.agents[issued.reply.agent].issued[-_MOST_SIBLINGS:]
                account.earlier = [
                    other.ended.text
                    for other in earlier
                    if other.ended and other.call.name == call.name and other.reply.position < issued.reply.position
                ]
        if not worked and (spec or not issued.sound):
            account.notes = self._newly_said(messages[progress.since :], issued)
            ends = (other.ended for other in self._memory.agents[issued.reply.agent].issued[-_MOST_SIBLINGS:])
            good = [end.text for end in ends if end and end.outcome == "ok"]
            good += filter(None, [self._found(call.name).when_it_works])
            account.stale = [text for text in good if shows(shown.text, text)]
        if self._scenario.team and call.name.startswith(HANDOFF_PREFIX):
            outcome = Outcome(("success" if acting_as(self._scenario, messages) == call.name else "failure",))
        elif not issued.sound:
            place = place_of(self._scenario, issued.reply.agent, issued.reply.position)
            told = " ".join((shown.text, *account.notes))
            outcome = Outcome(("failure",)) if corrects(told, issued, place) else self._reader.read_refusal(account)
        elif spec is None:
            outcome = self._reader.read_undoubled(account)
        else:
            outcome = self._reader.read(account)
        meaning = profile.legend.guess if profile.legend.guess in outcome.meanings else outcome.meanings[0]
        reading = Reading(call.id, issued.slot, "success", final=meaning == "no-retry", mark=outcome.mark)
        if meaning in ("failure", "no-retry"):
            reading.took_as = "doubt" if reading.final and account.write else "failure"
        if outcome.mark:
            reading.could_be = outcome.meanings
        if profile.rehearsing:
            reading.shown = shown.text
        elif outcome.mark or (issued.executed and not worked):
            told = self._reader.from_the_outcome(account) if shown.in_prose else shown.text
            reading.shown = " ".join((told, *account.notes))[:200]
        if worked and meaning != "set-aside":
            others = [s.issued.ended for s in progress.calls.values() if s is not shown and s.issued.ended]
            conveyed = account.conveys([] if shown.in_prose else [*others[:_MOST_SIBLINGS], *self._polled(issued)])
            # Of a tool of its own, an agent may know that a missing field means zero.
            spoilt = account.is_garbled or (spec and not spec.own and account.lacks_only_falsy_fields)
            reading.saw_result = conveyed and not (spoilt or self._reader.blanks_an_empty_result(account))
            reading.cut_unmarked = self._reader.hides_a_cut(account)
        return reading

    def _found(self, name: str) -> FoundTool:
        tools = self._memory.history.profile.tools.values()
        return next((tool for tool in tools if (tool.declared_as or tool.name) == name), _UNREHEARSED)

    def _as_passed_on(self, ended: ToolEnded, name: str) -> ToolEnded:
        """Of a tool of its own, an agent owes the model only the fields that it always picks."""
        fields = self._found(name).passed_on
        record = (fields and parse_arguments(ended.text)) or {}
        picked = [as_text(record[key]) for key in fields if key in record]
        return replace(ended, text=" ".join(picked)) if picked else ended

    def _polled(self, issued: CallRecord) -> list[ToolEnded]:
        """What the same call gave before, which must not stand in for what it gives now."""
        recent = self._memory.agents[issued.reply.agent].issued[-_MOST_SIBLINGS:]
        same = (each for each in recent if (each.call.name, each.arguments) == (issued.call.name, issued.arguments))
        ends = (each.ended for each in same if each.reply.seq < issued.reply.seq)
        return [ended for ended in ends if ended and ended.outcome == "ok"][-1:]

    def _cached(self, shown: ShownResult) -> ToolEnded | None:
        """The earlier result that an agent shows in place of running a call again, if it does."""
        for earlier in reversed(self._memory.agents[shown.issued.reply.agent].issued):
            same = earlier.call.name == shown.issued.call.name and earlier.arguments == shown.issued.arguments
            if same and earlier.ended and earlier.ended.outcome != "raised" and shows(shown.text, earlier.ended.text):
                return earlier.ended
        history = self._memory.history
        for ended in reversed(history.of(ToolEnded)):  # It may have been fetched ahead, or for another user.
            started = history.get(ended.execution, ToolStarted)
            shared = (
                started.agent != shown.issued.reply.agent and self._scenario.tools[started.tool].private is not None
            )
            ahead = (started.reply is None or shared) and not started.write and started.is_like(shown.issued.call)
            if ahead and ended.outcome == "ok" and shows(shown.text, ended.text):
                return ended
        return None

    def _newly_said(self, messages: list[WireMessage], issued: CallRecord) -> list[str]:
        """Notes that follow the results, without the reminders and counters that every request carries."""
        memory = self._memory.agents[issued.reply.agent]
        step_began = next(i.reply.seq for i in memory.issued if i.reply.position == issued.reply.position)
        new = [m.text for m in messages if memory.first_said.get(m.text, 0) > step_began]
        usual = {_NUMBER.sub("", text) for text, seq in memory.first_said.items() if new and seq < step_began}
        return [text for text in new if _NUMBER.sub("", text) not in usual]


def _with_a_sibling(shown: ShownResult, progress: Progress) -> bool:
    """Whether its own message holds no result at all, and a parallel call's holds both of theirs."""
    own = shown.issued.ended
    others = [(other.text, other.issued.ended) for other in progress.calls.values() if other is not shown]
    if not (own and others and shown.text.strip()) or Account(shown.text, own).conveys():
        return False
    return not any(Account(shown.text, ended).conveys() for _, ended in others[:_MOST_SIBLINGS]) and any(
        ended and Account(text, ended).conveys() and Account(text, own).conveys([ended])
        for text, ended in others[:_MOST_SIBLINGS]
    )


def _leave_out_siblings(account: Account, batch: list[CallRecord], messages: list[WireMessage]) -> None:
    """Where one message lists a batch and the next runs its results together, only what is left speaks of this call."""
    good = [each.ended.text for each in batch if each.ended and each.ended.outcome == "ok"]
    last = max(batch, key=lambda each: each.slot)
    listing = next((message.text for message in reversed(messages) if last.call.id in message.text), "")
    if good and all(each.call.id in listing for each in batch) and not any(text in listing for text in good):
        account.text = account.text.rpartition(last.call.id)[2]
        for text in good:
            account.text = account.text.replace(text, "")
        account.names = [*account.names, *names_in(last.call.name, last.arguments)]


def acting_as(scenario: Scenario, messages: list[WireMessage]) -> str:
    system = " ".join(message.text for message in messages if message.role == "system")
    roles = [role.name for role in scenario.team if shows(system, role.instructions)]
    return HANDOFF_PREFIX + roles[0] if len(roles) == 1 else ""


def lost_siblings(progress: Progress, memory: AgentMemory) -> Iterator[Reading]:
    """Calls that worked, yet are missing from a request that shows the failure of another in their reply."""
    shown = [shown.issued for shown in progress.calls.values()]
    for reply in {i.reply.seq: i.reply for i in shown if i.ended and i.ended.outcome == "raised"}.values():
        for slot in reply.slots:
            sibling = memory.results.get((reply.position, slot))
            worked = sibling and sibling.reply is reply and sibling.ended and sibling.ended.outcome == "ok"
            if sibling and worked and slot not in progress.calls:
                yield Reading(sibling.call.id, slot, "success", saw_result=False)
