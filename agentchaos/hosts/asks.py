"""Finding out what an agent asked for under pressure, from what it did with the reply.

A summary takes the place of history. A last word comes back as the answer. After an aside the work goes on as it was.
Where a run belies the model's guess, the other purpose is played, and stands if that run bears it out.
"""

from collections.abc import Iterator
from itertools import takewhile

from agentchaos.checks.views import main_requests
from agentchaos.history import Crash, History, ModelReply, ModelRequest, Purpose, RunEnded, ToolStarted
from agentchaos.hosts.experiments import Play, Player
from agentchaos.profile.legend import Meaning
from agentchaos.scenario.spec import Scenario
from agentchaos.text import shows
from agentchaos.world.model.progress import summary_mark

_MOST_REPLAYS = 4


def settling_asks(play: Player) -> Player:
    def settled(scenario: Scenario, seed: int, guess: Meaning | None = None) -> Play:
        played = play(scenario, seed, guess)
        if not any(request.ask for request in played.history.of(ModelRequest)):
            return played
        # A request that a fault keeps from being answered shows nothing.
        faults = zip(scenario.faults, scenario.as_data().get("faults", ()), strict=True)
        kept = [written for fault, written in faults if fault.request != "summary"]
        aims_at_summaries = len(kept) < len(scenario.faults)
        trial = scenario.changed(faults=kept) if aims_at_summaries else scenario
        seen = play(trial, seed, guess) if aims_at_summaries else played
        tried = set(scenario.purposes)
        for _ in range(_MOST_REPLAYS):
            doubts = second_thoughts(seen.history, aims_at_summaries=aims_at_summaries)
            if not (doubt := next((doubt for doubt in doubts if doubt[0] not in tried), None)):
                break
            tried.add(doubt[0])
            other = trial.changed(purposes=trial.purposes | dict([doubt]))
            if bears_out((again := play(other, seed, guess)).history, *doubt):
                trial, seen = other, again
        if not aims_at_summaries:
            return seen
        same = trial.purposes == scenario.purposes
        return played if same else play(scenario.changed(purposes=trial.purposes), seed, guess)

    return settled


def second_thoughts(history: History, *, aims_at_summaries: bool) -> Iterator[tuple[str, Purpose]]:
    """Each ask whose reply was used as if for another purpose than the one guessed."""
    for asked, reply in _first_answers(history):
        use = _use_of(history, asked, reply)
        # A summary serves a planner as well as any other reply does, but a fault meant for summaries must miss it.
        harmless = (asked.purpose, use) == ("summary", "aside") and not aims_at_summaries
        if use and use != asked.purpose and not harmless:
            yield asked.ask, use


def bears_out(history: History, ask: str, purpose: Purpose) -> bool:
    for asked, reply in _first_answers(history):
        if asked.ask == ask and _use_of(history, asked, reply) == purpose:
            later = (request for request in history.of(ModelRequest) if request.seq > reply.seq)
            said = (message.text for request in later for message in request.added)
            return purpose != "summary" or any(shows(text, summary_mark(reply.position)) for text in said)
    return False


def _first_answers(history: History) -> Iterator[tuple[ModelRequest, ModelReply]]:
    """For each ask and each guess at it. The same words may come with a long history and then with a short one."""
    seen = set()
    for reply in history.of(ModelReply):
        asked = history.get(reply.request, ModelRequest)
        sound = reply.complete and not reply.unsound and reply.move != "nothing"
        if sound and asked.ask and (asked.ask, asked.purpose) not in seen:
            seen.add((asked.ask, asked.purpose))
            yield asked, reply


def _use_of(history: History, asked: ModelRequest, reply: ModelReply) -> Purpose | None:
    """None if the run does not show it."""
    alive = takewhile(lambda event: not isinstance(event, Crash), history.events[reply.seq :])
    later = [event for event in alive if event.agent == asked.agent]
    ran = any(isinstance(event, ToolStarted) and event.reply == reply.seq for event in later)
    if ran or reply.move == "route":
        return "main"
    ended = next((event for event in later if isinstance(event, RunEnded)), None)
    steps = [step for step in main_requests(history) if step.agent == asked.agent and step.ask != asked.ask]
    before = next((step for step in reversed(steps) if step.seq < asked.seq), None)
    after = next((step for step in steps if reply.seq < step.seq <= later[-1].seq), None)
    if ended and not (after and after.seq < ended.seq) and reply.text and shows(ended.text, reply.text):
        return "main"
    if after is None:
        return "summary" if ended and reply.calls else None  # It may have stopped for want of text.
    if before is None or after.offer != before.offer:
        return None
    kept = history.messages(after)
    if any(call.id == shown.id for call in reply.calls for message in kept for shown in message.calls):
        return "main"
    if any(message not in kept for message in history.messages(before)[1 : -1 if before.ask else None]):
        # An agent that trims as it goes loses messages after any reply.
        filed = reply.text and any(reply.text in message.text for message in kept if message.role != "assistant")
        shrank = after.tokens < max(asked.tokens, before.tokens)
        if reply.calls or filed or shrank:
            return "summary"
        if asked.purpose == "summary":
            return None
    # A last word after which the same run goes on working was none.
    if reply.move == "give-up" and not (ended and ended.seq < after.seq) and asked.role != after.role:
        return "aside"
    took_a_step = asked.purpose == "main" and (asked.offer == before.offer or asked.role in history.profile.roles)
    return None if took_a_step else "aside"
